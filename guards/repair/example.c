/* The sizes that the old model was made for. Its inputs say so where they have numbers. Where they
 * have names, the graph may still run at one size only, or declare its other tensors for one. */
#include "guards/repair/survey.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "solver/lang/eval.h"

#include <ctype.h>

enum {
    LARGEST_EXAMPLE = 1 << 20,
    SHARES = 16
};

static const sg_onnx_shape *declared_shape(const sg_job *job, const char *name) {
    const sg_onnx_values *inputs = &job->draft->old->graph->inputs;
    size_t i = 0;
    while (strcmp(inputs->items[i]->name, name) != 0)
        i++;
    return sg_declared_shape(inputs->items[i]);
}

static void open_symbol(sg_work *work, sg_scope *scope, size_t index) {
    const sg_symbol *symbol = &scope->symbols.items[index];
    sg_int most = sg_int_of(LARGEST_EXAMPLE);
    sg_scope_set_bounds(work, scope, index, sg_int_min(symbol->min, sg_int_of(1)),
                        sg_int_finite(symbol->max) ? sg_int_max(symbol->max, most) : most);
}

/* Solves the formulas that are asked for where the file has numbers. */
static void read_numbers(sg_job *job) {
    sg_work *work = job->work;
    sg_scope *scope = sg_scope_fork(work, job->wanted.scope);
    sg_scope_forget_assumptions(work, scope);
    sg_term_list equations = {0};
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        const sg_onnx_shape *shape = declared_shape(job, input->name);
        for (size_t axis = 0; axis < input->rank; axis++) {
            const sg_onnx_dim *dim = shape->dims.items[axis];
            sg_index_list symbols = sg_symbols_of(work, input->dims[axis]);
            if (!dim->has_value || dim->value < 0 || !symbols.count)
                continue;
            for (size_t j = 0; j < symbols.count; j++) {
                job->is_baked[symbols.items[j]] = true;
                sg_scope_set_bounds(work, scope, symbols.items[j], sg_int_of(0), SG_INFINITY);
            }
            SG_PUSH(
                work, equations,
                sg_term_with(work, &scope->terms, SG_EQ, input->dims[axis], sg_int_of(dim->value)));
        }
    }
    sg_finding found =
        sg_search(work, scope, sg_term_join(work, &scope->terms, SG_AND, &equations));
    if (found.outcome != SG_FOUND)
        sg_fail(work, SG_INVALID,
                "the sizes that its inputs declare do not have the form that is asked for");
    job->example = sg_copy_point(work, scope, found.point);
}

/* The optimal shapes of a whole profile say nothing of how the model was made. Alone, they do. */
static void read_given_example(sg_job *job) {
    const sg_intents *intents = &job->options->sizes.intents;
    bool is_given = false;
    for (size_t i = 0; i < intents->count; i++)
        is_given |= intents->items[i].kind == SG_MEANT_EXAMPLE;
    for (size_t i = 0; is_given && i < job->wanted.scope->symbols.count; i++) {
        const sg_symbol *symbol = &job->wanted.scope->symbols.items[i];
        if (job->is_baked[i] || !symbol->has_hint || sg_symbol_fixed(symbol))
            continue;
        job->is_baked[i] = true;
        job->example[i] = symbol->hint;
    }
}

typedef struct probe {
    const sg_onnx_node *merger; /* the first Reshape that puts a number in the batch's place */
    sg_term_list claims;        /* what the declared shapes say of the sizes */
} probe;

/* With a -1 beside it, such a Reshape runs at any batch, and deals the rows out anew. */
static void watch_reshape(sg_survey *survey, sg_node *node, sg_rule_body *rule) {
    const sg_job *job = survey->job;
    const sg_onnx_node *source = node->source;
    probe *self = survey->data;
    sg_run_node(node, rule);
    int64_t number;
    if (self->merger || job->batch < 0 || !sg_is_op(source, "Reshape") ||
        node->outputs[0] == &sg_lost || sg_is_kept(job, source->name))
        return;
    const sg_tensor *x = node->inputs[0], *result = node->outputs[0];
    if (x->from_data && x->rank && result->rank > 1 &&
        x->dims[0] == survey->symbols.items[job->batch] && !sg_size_constant(x->dims[0], &number) &&
        sg_size_constant(result->dims[0], &number) && (number > 1 || result->dims[1] != x->dims[0]))
        self->merger = source;
}

static void hear(sg_survey *survey, const sg_onnx_value *value, const char *name, bool is_output) {
    sg_work *work = survey->job->work;
    const sg_onnx_shape *shape = sg_declared_shape(value);
    const sg_tensor *tensor = sg_seen(survey, name);
    for (size_t axis = 0;
         shape && tensor && shape->dims.count == tensor->rank && axis < tensor->rank; axis++) {
        const sg_onnx_dim *dim = shape->dims.items[axis];
        const sg_term *named =
            is_output && dim->name ? sg_names_get(&survey->start.sizes, dim->name) : NULL;
        int64_t fixed;
        bool is_fixed = sg_size_constant(tensor->dims[axis], &fixed);
        sg_size claimed = dim->has_value && dim->value > 0 ? sg_number(tensor->maker, dim->value)
                          : named && is_fixed              ? sg_walk_import(survey->walk, named)
                                                           : NULL;
        sg_size claim = sg_eq(tensor->dims[axis], claimed);
        if (claim && !sg_size_constant(claim, &fixed) && sg_follows_inputs(survey, claim))
            SG_PUSH(work, ((probe *)survey->data)->claims, sg_formula_term(survey, claim));
    }
}

static void hear_claims(sg_survey *survey) {
    const sg_draft_graph *main = survey->job->draft->main;
    for (size_t i = 0; i < main->claims.count; i++)
        hear(survey, main->claims.items[i], main->claims.items[i]->name, false);
    for (size_t i = 0; i < main->old->outputs.count; i++)
        hear(survey, main->old->outputs.items[i], main->old->outputs.items[i]->name, true);
}

/* One value, or the few that strides round to one; 1 may run beside them by broadcasting. A limit
 * such as a table's leaves far more. */
static bool only_value(sg_work *work, sg_scope *scope, const sg_term *goal, size_t symbol,
                       sg_int *value) {
    sg_terms *terms = &scope->terms;
    const sg_term *own = sg_term_symbol(work, terms, symbol);
    const sg_term *larger = sg_term_binary(work, terms, SG_AND, goal,
                                           sg_term_with(work, terms, SG_GT, own, sg_int_of(1)));
    sg_finding found = sg_search_on(work, sg_share(work, SHARES), scope, larger);
    *value = sg_int_of(1);
    if (found.outcome != SG_FOUND)
        return found.outcome == SG_NONE &&
               sg_search_on(work, sg_share(work, SHARES), scope, goal).outcome == SG_FOUND;
    sg_range range = sg_tight_range(work, scope, larger, symbol, found.point);
    *value = range.max;
    return sg_int_less(range.max, sg_int_mul(work, range.min, sg_int_of(2))) &&
           !sg_int_equal(range.max, scope->symbols.items[symbol].max) &&
           (sg_int_equal(range.min, range.max) || sg_int_less(sg_int_of(2), range.min));
}

/* A batch of 1 is baked in, though others run by accident, if the first node that restricts the
 * batch meets a shape that starts with a 1, and the model runs there. */
static bool meets_one_row(sg_job *job, sg_survey *survey, const sg_term *goal) {
    sg_work *work = job->work;
    sg_scope *scope = survey->contract.scope;
    const sg_origin *first = NULL;
    for (size_t i = 0; !first && i < survey->contract.guards.count; i++) {
        sg_index_list symbols = sg_symbols_of(work, survey->contract.guards.items[i].term);
        first = sg_list_has(&symbols, (size_t)job->batch) ? survey->contract.guards.items[i].origin
                                                          : NULL;
    }
    bool has_one = false;
    for (size_t i = 0; first && i < first->operands.count; i++) {
        const sg_operand *shape = &first->operands.items[i];
        has_one |= shape->rank > 1 && shape->dims[0]->op == SG_CONSTANT &&
                   sg_int_is(shape->dims[0]->integer, 1);
    }
    const sg_term *is_one =
        sg_term_with(work, &scope->terms, SG_EQ,
                     sg_term_symbol(work, &scope->terms, (size_t)job->batch), sg_int_of(1));
    return has_one && sg_search_on(work, sg_share(work, SHARES), scope,
                                   sg_term_binary(work, &scope->terms, SG_AND, goal, is_one))
                              .outcome == SG_FOUND;
}

/* Marks the symbols that the failing ones among the conditions leave one value. */
static bool bake_by(sg_survey *survey, const sg_term_list *conditions, sg_term_list *known) {
    sg_job *job = survey->job;
    sg_work *work = job->work;
    sg_scope *scope = survey->contract.scope;
    size_t count = job->wanted.scope->symbols.count;
    sg_scope *asked = sg_scope_fork(work, scope);
    for (size_t i = 0; i < count; i++)
        if (!job->is_baked[i])
            sg_scope_set_bounds(work, asked, i, job->wanted.scope->symbols.items[i].min,
                                job->wanted.scope->symbols.items[i].max);
    bool *is_suspect = SG_NEW_ZEROED(work, bool, scope->symbols.count), any_fails = false;
    sg_table seen = {0};
    for (size_t i = 0; i < conditions->count; i++) {
        const sg_term *condition = conditions->items[i];
        if (!sg_term_set_add(work, &seen, condition))
            continue;
        SG_PUSH(work, *known, condition);
        if (sg_search_on(work, sg_share(work, SHARES), asked,
                         sg_fails(work, &asked->terms, condition))
                .outcome == SG_NONE)
            continue;
        any_fails = true;
        sg_index_list symbols = sg_symbols_of(work, condition);
        for (size_t j = 0; j < symbols.count; j++)
            is_suspect[symbols.items[j]] = true;
    }
    const sg_term *goal = sg_term_join(work, &scope->terms, SG_AND, known);
    for (size_t i = 0; i < count; i++) {
        sg_int value;
        if (job->is_baked[i] || !is_suspect[i])
            continue;
        if (!only_value(work, scope, goal, i, &value)) {
            value = sg_int_of(1);
            if ((ptrdiff_t)i != job->batch || !meets_one_row(job, survey, goal))
                continue;
        }
        job->is_baked[i] = true;
        job->example[i] = value;
        sg_scope_set_bounds(work, scope, i, value, value);
    }
    return any_fails;
}

/* The other symbols get values at which the graph runs, and above 1 where it lets them. */
static void complete_example(sg_job *job, sg_scope *scope, sg_term_list *guards) {
    sg_work *work = job->work;
    size_t count = job->wanted.scope->symbols.count, given = guards->count;
    for (size_t i = 0; i < count; i++)
        if (!job->is_baked[i])
            SG_PUSH(work, *guards,
                    sg_term_with(work, &scope->terms, SG_GT, sg_term_symbol(work, &scope->terms, i),
                                 sg_int_of(1)));
    for (int attempt = 0; attempt < 2; attempt++, guards->count = given) {
        sg_finding found = sg_search_on(work, sg_share(work, SHARES), scope,
                                        sg_term_join(work, &scope->terms, SG_AND, guards));
        if (found.outcome != SG_FOUND)
            continue;
        for (size_t i = 0; i < count; i++)
            job->example[i] = found.point[i];
        return;
    }
}

/* A walk assumes each guard from there on, so the claims are heard under them. A model that is
 * pinned where it runs keeps what it computes there, even if it was meant for another grid. */
static void probe_named_sizes(sg_job *job) {
    sg_work *work = job->work;
    sg_survey *survey = sg_survey_new(job);
    sg_scope *scope = survey->contract.scope;
    probe heard = {0};
    bool is_pinned = true;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        is_pinned &= sg_symbol_fixed(&scope->symbols.items[i]);
        if (job->is_baked[i])
            sg_scope_set_bounds(work, scope, i, job->example[i], job->example[i]);
        else
            open_symbol(work, scope, i);
    }
    sg_keep_facts_of_example(survey);
    survey->visit = watch_reshape;
    survey->finish = hear_claims;
    survey->data = &heard;
    sg_run_survey(survey);
    sg_term_list guards = {0}, meant = {0}, known = {0};
    for (size_t i = 0; i < survey->contract.guards.count; i++) {
        const sg_guard *guard = &survey->contract.guards.items[i];
        SG_PUSH(work, guards, guard->term);
        if (guard->origin && guard->origin->meant)
            SG_PUSH(work, meant, guard->origin->meant);
    }
    job->has_failing_guards = bake_by(survey, &guards, &known);
    if (job->has_failing_guards || !is_pinned)
        job->has_failing_guards |= bake_by(survey, &meant, &known);
    sg_term_list with_claims = {known.items, known.count, 0};
    size_t count = job->wanted.scope->symbols.count;
    memcpy(job->is_only_declared, job->is_baked, count * sizeof(bool));
    bake_by(survey, &heard.claims, &with_claims);
    for (size_t i = 0; i < count; i++)
        job->is_only_declared[i] = job->is_baked[i] && !job->is_only_declared[i];
    complete_example(job, scope, &known);
    if (!heard.merger || job->is_baked[job->batch] ||
        sg_symbol_fixed(&job->wanted.scope->symbols.items[job->batch]))
        return;
    sg_obstacle *obstacle = sg_obstruct(
        job, sg_place_of(job, heard.merger), SG_MAYBE_A_SIZE,
        "puts a number in the place of the batch, which may be the batch that it was made for");
    sg_suggest(job, obstacle, "--optShapes SHAPES");
    sg_suggest(job, obstacle, "--keep %s", sg_shell_word(work, heard.merger->name));
}

static bool has_word(sg_work *work, const char *name, const char *const *words) {
    char *lower = sg_duplicate(work, name);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    while (*words && !strstr(lower, *words))
        words++;
    return *words;
}

/* A batch is a whole dimension, once in each input that has it. Returns its first axis, or -1. */
static ptrdiff_t axis_of_rows(sg_work *work, const sg_scope *scope, size_t symbol) {
    ptrdiff_t first = -1;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        size_t count = 0;
        for (size_t axis = 0; axis < scope->inputs.items[i].rank; axis++) {
            const sg_term *dim = scope->inputs.items[i].dims[axis];
            sg_index_list symbols = sg_symbols_of(work, dim);
            if (!sg_list_has(&symbols, symbol))
                continue;
            if (dim->op != SG_SYMBOL || count++)
                return -1;
            first = first < 0 ? (ptrdiff_t)axis : first;
        }
    }
    return first;
}

/* Taking a length for the batch would settle doubts about it wrongly, so a name counts too. */
static ptrdiff_t find_batch(sg_job *job) {
    static const char *const rows[] = {"batch", NULL};
    static const char *const lengths[] = {"seq",   "len",    "time",   "step",  "frame",
                                          "token", "sample", "height", "width", NULL};
    sg_work *work = job->work;
    const sg_scope *scope = job->wanted.scope;
    const char *given = job->options->batch;
    if (given) {
        ptrdiff_t symbol = sg_scope_find_symbol(scope, given, strlen(given));
        if (symbol < 0 || axis_of_rows(work, scope, (size_t)symbol) < 0)
            sg_fail(work, SG_INVALID,
                    "the batch `%s` must be `none`, or a size that is one whole dimension of the "
                    "inputs that have it",
                    given);
        return symbol;
    }
    for (size_t i = 0; i < scope->symbols.count; i++)
        if (has_word(work, scope->symbols.items[i].name, rows) && axis_of_rows(work, scope, i) >= 0)
            return (ptrdiff_t)i;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        if (!input->rank)
            continue;
        const sg_term *first = input->dims[0];
        if (first->op == SG_SYMBOL && axis_of_rows(work, scope, first->index) == 0) {
            const char *name = scope->symbols.items[first->index].name;
            bool is_ours =
                strcmp(name + strcspn(name, "_"), "_0") == 0 || sg_after(name, input->name);
            return input->rank > 1 && (is_ours || !has_word(work, name, lengths))
                       ? (ptrdiff_t)first->index
                       : -1;
        }
    }
    return -1;
}

void sg_keep_facts_of_example(sg_survey *survey) {
    sg_job *job = survey->job;
    const sg_scope *wanted = job->wanted.scope;
    sg_scope_forget_assumptions(job->work, survey->contract.scope);
    survey->contract.assumptions = (sg_strings){0};
    for (size_t i = 0; i < wanted->facts.count; i++) {
        const sg_term *fact = wanted->facts.items[i].term;
        if (wanted->facts.items[i].assumption != SG_IMPLICIT &&
            sg_value_true(sg_eval(job->work, fact, job->example)))
            sg_contract_assume(job->work, &survey->contract, (sg_guard){.term = fact});
    }
}

void sg_find_example(sg_job *job) {
    const sg_scope *scope = job->wanted.scope;
    job->is_baked = SG_NEW_ZEROED(job->work, bool, scope->symbols.count + 1);
    job->counts_rows = SG_NEW_ZEROED(job->work, bool, scope->symbols.count + 1);
    job->is_only_declared = SG_NEW_ZEROED(job->work, bool, scope->symbols.count + 1);
    job->batch = job->lets_rows_mix ? -1 : find_batch(job);
    read_numbers(job);
    read_given_example(job);
    bool has_names = false;
    for (size_t i = 0; i < scope->symbols.count; i++)
        has_names |= !job->is_baked[i];
    if (has_names || !scope->symbols.count)
        probe_named_sizes(job);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        job->is_baked[i] &= !sg_symbol_fixed(symbol) || !sg_int_equal(symbol->min, job->example[i]);
    }
    if (job->batch >= 0 &&
        (!job->is_baked[job->batch] || sg_int_sign(job->example[job->batch]) <= 0))
        job->batch = -1;
    for (size_t i = 0; job->batch >= 0 && i < scope->symbols.count; i++) {
        const sg_symbol *own = &scope->symbols.items[i], *batch = &scope->symbols.items[job->batch];
        job->counts_rows[i] =
            own == batch || (job->is_baked[i] && sg_symbol_fixed(own) && sg_symbol_fixed(batch) &&
                             sg_int_equal(own->min, batch->min) &&
                             sg_int_equal(job->example[i], job->example[job->batch]) &&
                             axis_of_rows(job->work, scope, i) == 0);
    }
}
