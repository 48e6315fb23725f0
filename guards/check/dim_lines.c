#include "guards/check/dim_lines.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/words.h"
#include "guards/check/rules.h"
#include "solver/bounds.h"

#include <string.h>

enum {
    SHARES = 4,
    OPEN_BITS = 48 /* an undeclared max this wide only says that sizes are 64-bit */
};

typedef struct writer {
    sg_work *work;
    sg_scope *scope;
    const sg_int *example;
    sg_affine *ties;       /* each symbol in terms of its root, which may be itself */
    sg_range *ranges;      /* of the roots */
    sg_budget searching;   /* for all of those ranges */
    sg_scope *inner_names; /* has a symbol for each root that is made up */
    sg_strings lines;
} writer;

static bool is_declarable(const sg_symbol *symbol) {
    return symbol->origin == SG_DECLARED && !symbol->data_dependent;
}

static const char *name_of(const writer *w, size_t symbol) {
    const char *name = w->scope->symbols.items[symbol].name;
    if (strcmp(name, "Dim") != 0)
        return name;
    while (sg_scope_find_symbol(w->scope, name, strlen(name)) >= 0)
        name = sg_format(w->work, "%s_", name);
    return name;
}

static sg_affine compose(sg_work *work, const sg_affine *outer, const sg_affine *inner) {
    return (sg_affine){
        inner->symbol, sg_int_mul(work, outer->factor, inner->factor),
        sg_int_add(work, sg_int_mul(work, outer->factor, inner->offset), outer->offset)};
}

static bool read_tie(writer *w, const sg_term *left, const sg_term *right) {
    const sg_symbol *symbols = w->scope->symbols.items;
    sg_affine form;
    if (left->op != SG_SYMBOL || !sg_match_affine(w->work, &w->scope->terms, right, &form))
        return false;
    form = compose(w->work, &form, &w->ties[form.symbol]);
    size_t tied = left->index;
    if (sg_int_sign(form.factor) < 0 || w->ties[tied].symbol != tied || form.symbol == tied ||
        !is_declarable(&symbols[tied]) || !is_declarable(&symbols[form.symbol]))
        return false;
    sg_tick(w->work, w->scope->symbols.count / 8);
    for (size_t i = 0; i < w->scope->symbols.count; i++)
        if (w->ties[i].symbol == tied)
            w->ties[i] = compose(w->work, &w->ties[i], &form);
    return true;
}

static sg_range estimate_of(const writer *w, sg_scope *scope, size_t root) {
    return sg_estimate(w->work, scope, sg_term_symbol(w->work, &scope->terms, root));
}

/* An open lower bound may follow from a dimension, as -5 does from `n + 5`. */
static sg_int least_value(const writer *w, size_t root) {
    sg_int low = sg_symbol_low(&w->scope->symbols.items[root]);
    if (sg_int_finite(low))
        return low;
    low = estimate_of(w, w->scope, root).min;
    return sg_int_bits(low) <= OPEN_BITS ? low : sg_int_min(w->example[root], sg_int_of(0));
}

typedef struct tightening {
    sg_scope *scope;
    size_t root;
    const sg_int *example;
    sg_range range;
} tightening;

static void tighten(sg_work *work, void *data) {
    tightening *job = data;
    const sg_term *anywhere = sg_term_truth(work, &job->scope->terms, true);
    job->range = sg_tight_range(work, job->scope, anywhere, job->root, job->example);
}

/* Once the time for searching is up an estimate will do, since comments say what it leaves out. */
static sg_range range_of_root(const writer *w, size_t root) {
    sg_check_room(w->work);
    sg_int low = least_value(w, root), high = sg_symbol_high(&w->scope->symbols.items[root]);
    high = sg_int_finite(high) ? high : sg_int_max(w->example[root], sg_int_of(INT64_MAX));
    tightening job = {sg_scope_fork(w->work, w->scope), root, w->example,
                      sg_range_between(low, high)};
    sg_scope_set_bounds(w->work, job.scope, root, low, high);
    if (sg_run_on(w->work, w->searching, tighten, &job))
        return job.range;
    sg_range estimate = estimate_of(w, job.scope, root);
    return sg_range_meet(w->work, &job.range, &estimate);
}

static bool is_open(const writer *w, size_t root) {
    return !sg_int_less(w->scope->symbols.items[root].max, sg_int_of(INT64_MAX)) &&
           sg_int_bits(w->ranges[root].max) > OPEN_BITS;
}

static void add_dim(writer *w, const char *name, sg_int min, sg_int max) {
    sg_work *work = w->work;
    const char *upper =
        sg_int_finite(max) ? sg_format(work, ", max=%s", sg_int_string(work, max)) : "";
    SG_PUSH(
        work, w->lines,
        sg_format(work, "%s = Dim(\"%s\", min=%s%s)", name, name, sg_int_string(work, min), upper));
}

static const char *new_inner_name(writer *w, const char *name) {
    do
        name = sg_format(w->work, "_%s", name);
    while (sg_scope_find_symbol(w->scope, name, strlen(name)) >= 0 ||
           sg_scope_find_symbol(w->inner_names, name, strlen(name)) >= 0);
    sg_scope_declare(w->work, w->inner_names, &(sg_symbol){.name = name});
    return name;
}

/* A modulus needs a root of its own, as does a negative value. PyTorch specializes a root whose
 * example is 0 or 1, so the offset keeps it above those. */
static void declare_root(writer *w, size_t root) {
    sg_work *work = w->work;
    const sg_range *range = &w->ranges[root];
    const char *name = name_of(w, root);
    sg_int max = is_open(w, root) ? SG_INFINITY : range->max, step = range->modulus;
    if (sg_range_single(range)) {
        SG_PUSH(work, w->lines, sg_format(work, "%s = %s", name, sg_int_string(work, range->min)));
        return;
    }
    if (!sg_range_has_gaps(range) && sg_int_sign(range->min) >= 0) {
        add_dim(w, name, range->min, max);
        return;
    }
    sg_int offset = sg_int_min(range->remainder, range->min);
    offset = sg_int_min(offset, sg_int_sub(work, w->example[root], sg_int_add(work, step, step)));
    const char *inner = new_inner_name(w, name);
    add_dim(w, inner, sg_int_floor_div(work, sg_int_sub(work, range->min, offset), step),
            sg_int_floor_div(work, sg_int_sub(work, max, offset), step));
    SG_PUSH(work, w->lines,
            sg_format(work, "%s = %s", name, sg_linear_text(work, step, inner, offset)));
}

/* The scope that the lines so far declare. */
static sg_scope *declared_scope(const writer *w) {
    sg_work *work = w->work;
    sg_scope *scope = sg_scope_fork(work, w->scope);
    sg_scope_forget_assumptions(work, scope);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_range *range = &w->ranges[i];
        sg_rule rule = {i, w->ties[i].symbol, w->ties[i].factor, w->ties[i].offset};
        if (!is_declarable(&scope->symbols.items[i]))
            continue;
        if (!sg_rule_ties(&rule)) {
            sg_scope_set_bounds(work, scope, i, range->min, range->max);
            rule = (sg_rule){i, i, range->modulus, range->remainder};
        } else {
            sg_scope_set_bounds(work, scope, i, SG_MINUS_INFINITY, SG_INFINITY);
        }
        if (sg_rule_ties(&rule) || sg_range_has_gaps(range))
            sg_scope_assume(work, scope, sg_rule_term(work, &scope->terms, &rule));
    }
    return scope;
}

/* A tied symbol has no bounds but those that its root's give it. */
static void add_bounds_of_tied(writer *w, size_t index, sg_term_list *assumptions) {
    const sg_symbol *symbol = &w->scope->symbols.items[index];
    sg_terms *terms = &w->scope->terms;
    const sg_term *term = sg_term_symbol(w->work, terms, index);
    sg_add_bound_tests(w->work, terms, term, symbol->min, symbol->max, assumptions);
}

static void comment_on_the_rest(writer *w, const sg_term_list *assumptions) {
    sg_work *work = w->work;
    sg_scope *scope = declared_scope(w);
    for (size_t i = 0; i < assumptions->count; i++) {
        const sg_term *term = assumptions->items[i];
        const sg_term *failure = sg_fails(work, &scope->terms, term);
        if (sg_search_on(work, sg_share(work, SHARES), scope, failure).outcome != SG_NONE)
            SG_PUSH(
                work, w->lines,
                sg_format(work, "# Dim cannot declare %s", sg_describe_term(work, scope, term)));
    }
}

/* NULL for a constant. */
static const char *dim_text(writer *w, const sg_term *dim) {
    sg_affine form;
    if (!sg_symbols_of(w->work, dim).count)
        return NULL;
    if (!sg_match_affine(w->work, &w->scope->terms, dim, &form) || sg_int_sign(form.factor) < 0 ||
        !is_declarable(&w->scope->symbols.items[form.symbol]))
        return "Dim.AUTO";
    return sg_linear_text(w->work, form.factor, name_of(w, form.symbol), form.offset);
}

/* `"x": {0: n}`. */
static const char *input_text(writer *w, const sg_input *input) {
    sg_text text = {0};
    size_t shown = 0;
    sg_text_add_python_string(w->work, &text, input->name);
    for (size_t axis = 0; axis < input->rank; axis++) {
        const char *dim = dim_text(w, input->dims[axis]);
        if (dim)
            sg_text_printf(w->work, &text, "%s%zu: %s", shown++ ? ", " : ": {", axis, dim);
    }
    sg_text_add(w->work, &text, shown ? "}" : ": None");
    return text.data;
}

/* A name with a dot is a path into containers whose kinds are not known here. With any, each input
 * gets a comment instead. */
static void add_dynamic_shapes(writer *w) {
    sg_work *work = w->work;
    bool nested = false;
    for (size_t i = 0; i < w->scope->inputs.count; i++)
        nested |= strchr(w->scope->inputs.items[i].name, '.') != NULL;
    sg_text all = {0};
    for (size_t i = 0; i < w->scope->inputs.count; i++) {
        const char *text = input_text(w, &w->scope->inputs.items[i]);
        if (nested)
            SG_PUSH(work, w->lines, sg_format(work, "# %s", text));
        else
            sg_text_printf(work, &all, "%s%s", i ? ", " : "", text);
    }
    if (!nested)
        SG_PUSH(work, w->lines, sg_format(work, "dynamic_shapes = {%s}", all.data));
}

static sg_term_list assumptions_on_inputs(sg_work *work, const sg_scope *scope) {
    sg_term_list assumptions = {0};
    for (size_t i = 0; i < scope->facts.count; i++) {
        const sg_fact *fact = &scope->facts.items[i];
        if (fact->assumption != SG_IMPLICIT && !sg_mentions_data_dependent(work, scope, fact->term))
            sg_add_conjuncts(work, fact->term, &assumptions);
    }
    return assumptions;
}

sg_strings sg_dim_lines(sg_work *work, const sg_scope *scope, const sg_int *example) {
    size_t count = scope->symbols.count;
    writer w = {.work = work,
                .scope = sg_scope_fork(work, scope),
                .example = example,
                .ties = SG_NEW(work, sg_affine, count),
                .ranges = SG_NEW_ZEROED(work, sg_range, count),
                .searching = sg_share(work, 2),
                .inner_names = sg_scope_new(work, &work->arena)};
    for (size_t i = 0; i < count; i++)
        w.ties[i] = (sg_affine){i, sg_int_of(1), sg_int_of(0)};
    sg_term_list assumptions = assumptions_on_inputs(work, scope);
    for (size_t i = 0; i < assumptions.count; i++) {
        const sg_term *term = assumptions.items[i];
        if (term->op == SG_EQ && !read_tie(&w, term->args[0], term->args[1]))
            read_tie(&w, term->args[1], term->args[0]);
    }
    for (size_t i = 0; i < count; i++) {
        if (is_declarable(&scope->symbols.items[i]) && w.ties[i].symbol == i) {
            w.ranges[i] = range_of_root(&w, i);
            declare_root(&w, i);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const sg_affine *tie = &w.ties[i];
        if (tie->symbol == i)
            continue;
        const char *value =
            sg_linear_text(work, tie->factor, name_of(&w, tie->symbol), tie->offset);
        SG_PUSH(work, w.lines, sg_format(work, "%s = %s", name_of(&w, i), value));
        add_bounds_of_tied(&w, i, &assumptions);
    }
    comment_on_the_rest(&w, &assumptions);
    if (scope->inputs.count)
        add_dynamic_shapes(&w);
    return w.lines;
}
