/* A test that is monotone in each size holds all over a box if it holds at its worst corner: from
 * there, every other point is reached by moving one size at a time in the direction that is safe.
 * A size in which the test wavers has to be a single one. */
#include "guards/emit/corners.h"

#include "guards/base/terms.h"
#include "guards/emit/trend.h"
#include "solver/base/text.h"

enum {
    MAX_SPLITS = 4
};

typedef struct translator {
    sg_work *work;
    int64_t searching;
    const sg_plan *plan;
    sg_scope *box;   /* the plan's bounds without its moduli */
    sg_terms *terms; /* of the result */
    const sg_term **corner;
} translator;

static const sg_term *end_of(const translator *t, size_t dim, bool greatest) {
    return sg_term_symbol(t->work, t->terms, greatest ? t->plan->acceptor->dim_count + dim : dim);
}

/* The test at its worst corner, after the demands for single sizes. Returns how many those are. */
static size_t add_at_corner(translator *t, const sg_term *test, sg_term_list *parts) {
    sg_index_list dims = sg_symbols_of(t->work, test);
    size_t singles = 0;
    for (size_t i = 0; i < dims.count; i++) {
        size_t dim = dims.items[i];
        const sg_range *range = &t->plan->ranges[dim];
        sg_trend trend = sg_range_single(range) || sg_range_has_gaps(range)
                             ? SG_FLAT
                             : sg_trend_of(t->work, t->searching, t->box, test, dim);
        t->corner[dim] = end_of(t, dim, trend == SG_FALLING);
        if (trend == SG_WAVERING) {
            singles++;
            SG_PUSH(t->work, *parts,
                    sg_term_binary(t->work, t->terms, SG_EQ, t->corner[dim], end_of(t, dim, true)));
        }
    }
    SG_PUSH(t->work, *parts, sg_substitute(t->work, t->terms, test, t->corner));
    return singles;
}

/* `a == b` is `a <= b and a >= b`, and `a != b` is `a < b or a > b`. NULL unless both halves are
 * monotone. */
static const sg_term *by_halves(translator *t, const sg_term *test) {
    bool equal = test->op == SG_EQ;
    const sg_op halves[] = {equal ? SG_LE : SG_LT, equal ? SG_GE : SG_GT};
    sg_term_list parts = {0};
    for (size_t i = 0; i < 2; i++)
        if (add_at_corner(t, sg_term_apply(t->work, &t->box->terms, halves[i], test->args, 2),
                          &parts))
            return NULL;
    return sg_term_join(t->work, t->terms, equal ? SG_AND : SG_OR, &parts);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_SPLITS deep. */
static const sg_term *everywhere(translator *t, const sg_term *test, size_t splits) {
    sg_term_list parts = {0};
    if (!add_at_corner(t, test, &parts) || test->may_raise)
        return sg_term_join(t->work, t->terms, SG_AND, &parts);
    if ((test->op == SG_OR || test->op == SG_AND) && splits < MAX_SPLITS) {
        parts.count = 0;
        for (size_t i = 0; i < test->count; i++) {
            const sg_term *part = everywhere(t, test->args[i], splits + 1);
            SG_PUSH(t->work, parts, part);
        }
        return sg_term_join(t->work, t->terms, test->op, &parts);
    }
    bool equation = (test->op == SG_EQ || test->op == SG_NE) && test->args[0]->type != SG_NUMBER &&
                    test->args[1]->type != SG_NUMBER;
    const sg_term *halves = equation ? by_halves(t, test) : NULL;
    return halves ? halves : sg_term_join(t->work, t->terms, SG_AND, &parts);
}

sg_box_tests sg_test_corners(sg_work *work, int64_t searching, const sg_plan *plan) {
    size_t dims = plan->acceptor->dim_count;
    sg_box_tests result = {.scope = sg_scope_new(work, &work->arena)};
    for (size_t i = 0; i < 2 * dims; i++) {
        const sg_range *range = &plan->ranges[i % dims];
        sg_symbol end = {.name = sg_format(work, "v%zu", i), .min = range->min, .max = range->max};
        sg_scope_declare(work, result.scope, &end);
    }
    translator t = {work,
                    searching,
                    plan,
                    sg_scope_fork(work, plan->scope),
                    &result.scope->terms,
                    SG_NEW(work, const sg_term *, dims)};
    sg_scope_forget_assumptions(work, t.box);
    for (size_t i = 0; i < plan->tests.count; i++)
        sg_add_conjuncts(work, everywhere(&t, plan->tests.items[i], 0), &result.tests);
    return result;
}
