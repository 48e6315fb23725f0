#include "guards/sizes/summary.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/words.h"
#include "guards/emit/plan.h"
#include "guards/sizes/pattern.h"
#include "solver/bounds.h"
#include "solver/lang/print.h"

enum {
    CONDITIONS_SAID = 3,
    NAMES_SAID = 6,
    FARTHEST_BITS = 48
};

typedef struct {
    const sg_acceptor *acceptor;
    sg_plan plan;
    const char **names;
    sg_summary summary;
} writer;

static bool is_tie(const sg_acceptor *acceptor, const sg_term *test) {
    return test->op == SG_EQ && test->args[0]->op == SG_SYMBOL && test->args[1]->op == SG_SYMBOL &&
           acceptor->dims[test->args[0]->index].same_as ==
               acceptor->dims[test->args[1]->index].same_as;
}

static void add_condition(sg_work *work, writer *w, const sg_term *test) {
    const char *text = sg_abridged(work, sg_print_with_names(work, w->names, test));
    SG_PUSH(work, w->summary.conditions, test->op == SG_OR ? sg_format(work, "(%s)", text) : text);
}

static bool same_range(const sg_range *a, const sg_range *b) {
    return sg_int_equal(a->min, b->min) && sg_int_equal(a->max, b->max) &&
           sg_int_equal(a->modulus, b->modulus);
}

typedef struct {
    sg_scope *accepted;
    sg_free_size *size;
} tightening;

/* A maximum that only the limit on all sizes gives is none. */
static void tighten(sg_work *work, void *data) {
    tightening *job = data;
    const sg_term *size = sg_term_symbol(work, &job->accepted->terms, job->size->dim);
    sg_range found = sg_find_bounds(work, job->accepted, size).range;
    found = sg_range_between(found.min,
                             sg_int_bits(found.max) > FARTHEST_BITS ? SG_INFINITY : found.max);
    job->size->range = sg_range_meet(work, &job->size->range, &found);
}

static void add_size(sg_work *work, writer *w, size_t dim, const sg_term_list *tests,
                     bool is_linked) {
    const sg_dimension *declared = &w->acceptor->dims[dim];
    sg_free_size size = {dim, w->names[dim], w->plan.ranges[dim], 1, false, is_linked, NULL};
    if (declared->same_as != dim || (sg_range_single(&declared->range) && !declared->name))
        return;
    size.is_limited = tests->count || is_linked || sg_range_has_gaps(&size.range) ||
                      !same_range(&size.range, &declared->range);
    if (sg_range_has_gaps(&size.range))
        size.period = size.range.modulus.small;
    if (tests->count)
        size.words = sg_pattern_in_words(work, w->plan.scope, dim, &size.range,
                                         sg_term_join(work, &w->plan.scope->terms, SG_AND, tests),
                                         &size.period);
    for (size_t i = 0; !size.words && i < tests->count; i++)
        add_condition(work, w, tests->items[i]);
    if ((tests->count || is_linked) && w->summary.any == SG_FOUND)
        sg_run_on(work, sg_cheap_share(work, 4 * w->acceptor->dim_count), tighten,
                  &(tightening){sg_accepted_scope(work, w->acceptor), &size});
    size.words = size.words && !sg_range_single(&size.range) ? size.words
                                                             : sg_range_in_words(work, &size.range);
    SG_PUSH(work, w->summary.sizes, size);
}

static void sort_out_tests(sg_work *work, writer *w) {
    sg_term_list *own = SG_NEW_ZEROED(work, sg_term_list, w->acceptor->dim_count);
    bool *is_linked = SG_NEW_ZEROED(work, bool, w->acceptor->dim_count);
    for (size_t i = 0; i < w->plan.tests.count; i++) {
        const sg_term *test = w->plan.tests.items[i];
        sg_index_list dims = sg_symbols_of(work, test);
        if (is_tie(w->acceptor, test))
            continue;
        if (dims.count == 1 && w->acceptor->dims[dims.items[0]].same_as == dims.items[0]) {
            SG_PUSH(work, own[dims.items[0]], test);
            continue;
        }
        add_condition(work, w, test);
        for (size_t k = 0; k < dims.count; k++)
            is_linked[dims.items[k]] = true;
    }
    const sg_scope *scope = w->acceptor->scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[w->acceptor->input_order[i]];
        for (size_t axis = 0; axis < input->rank; axis++)
            add_size(work, w, input->dims[axis]->index, &own[input->dims[axis]->index],
                     is_linked[input->dims[axis]->index]);
    }
}

/* Sizes with the same words share a sentence. Those that the guards limit come first. */
static void write_sentences(sg_work *work, sg_summary *summary) {
    bool *said = SG_NEW_ZEROED(work, bool, summary->sizes.count);
    for (int limited = 1; limited >= 0; limited--) {
        for (size_t i = 0; i < summary->sizes.count; i++) {
            if (said[i] || summary->sizes.items[i].is_limited != limited)
                continue;
            sg_strings names = {0};
            for (size_t k = i; k < summary->sizes.count; k++) {
                if (said[k] ||
                    strcmp(summary->sizes.items[k].words, summary->sizes.items[i].words) != 0)
                    continue;
                said[k] = true;
                SG_PUSH(work, names, summary->sizes.items[k].name);
            }
            if (names.count > NAMES_SAID) {
                names.items[NAMES_SAID - 1] =
                    sg_format(work, "%zu more", names.count - NAMES_SAID + 1);
                names.count = NAMES_SAID;
            }
            SG_PUSH(work, summary->sentences,
                    sg_format(work, "%s: %s", sg_listed(work, &names, " and "),
                              summary->sizes.items[i].words));
        }
    }
    for (size_t i = 0; i < summary->conditions.count && i < CONDITIONS_SAID; i++)
        SG_PUSH(
            work, summary->sentences,
            sg_format(work, "%s %s", i ? "and" : "but only where", summary->conditions.items[i]));
    if (summary->conditions.count > CONDITIONS_SAID)
        SG_PUSH(work, summary->sentences,
                sg_format(work, "and %zu more, which `shapeguard guard` spells out",
                          summary->conditions.count - CONDITIONS_SAID));
}

static const char *fixed_shapes(sg_work *work, const sg_acceptor *acceptor) {
    sg_text text = {0};
    for (size_t i = 0; i < acceptor->scope->inputs.count; i++) {
        const sg_input *input = &acceptor->scope->inputs.items[acceptor->input_order[i]];
        for (size_t axis = 0; axis < input->rank; axis++)
            sg_text_printf(work, &text, "%s%s",
                           axis ? "x"
                                : sg_format(work, "%s %s=", text.length ? "" : ":", input->name),
                           sg_int_string(work, acceptor->dims[input->dims[axis]->index].hull.min));
    }
    return sg_abridged(work, sg_format(work, "every size is fixed%s", sg_text_string(&text)));
}

static void make_plan(sg_work *work, void *data) {
    writer *w = data;
    w->plan = sg_make_plan(work, w->acceptor);
}

typedef struct {
    sg_scope *scope;
    const sg_int **row;
} shrinking;

static void shrink(sg_work *work, void *data) {
    const shrinking *job = data;
    sg_shrink(work, job->scope, sg_term_truth(work, &job->scope->terms, true), job->row);
}

sg_summary sg_summarise(sg_work *work, const sg_acceptor *acceptor) {
    writer w = {acceptor, .names = SG_NEW(work, const char *, acceptor->dim_count)};
    for (size_t dim = 0; dim < acceptor->dim_count; dim++) {
        const char *name = acceptor->dims[acceptor->dims[dim].same_as].name;
        w.names[dim] = name ? name : acceptor->scope->symbols.items[dim].name;
    }
    sg_scope *accepted = sg_accepted_scope(work, acceptor);
    sg_finding some = sg_search_point(work, sg_share(work, 4), accepted);
    w.summary = (sg_summary){.any = some.outcome, .row = some.point};
    if (some.outcome == SG_NONE) {
        SG_PUSH(work, w.summary.sentences,
                "no size in the range works; `shapeguard check` says why");
        return w.summary;
    }
    if (some.outcome == SG_FOUND)
        sg_run_on(work, sg_cheap_share(work, 4), shrink, &(shrinking){accepted, &w.summary.row});
    if (!sg_run_on(work, sg_share(work, 2), make_plan, &w))
        sg_fail(work, SG_TIMEOUT, "the request ran out of time");
    sort_out_tests(work, &w);
    write_sentences(work, &w.summary);
    if (!w.summary.sentences.count)
        SG_PUSH(work, w.summary.sentences, fixed_shapes(work, acceptor));
    return w.summary;
}
