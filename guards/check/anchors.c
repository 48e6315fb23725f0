/* Where to start a fix when there is no example to keep. The smallest sizes that run often do so by
 * accident, as 1 does in a broadcast. */
#include "guards/check/fix.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "guards/check/causes.h"
#include "solver/lang/eval.h"

enum {
    MOST_IMAGES = 4,
    USUAL_SIZE = 64 /* stands in for the middle of an open range */
};

/* The smallest point in the scope at which every symbol that can be is at least so far up. */
static const sg_int *point_from(sg_work *work, const sg_scope *scope, int64_t eighths) {
    sg_scope *part = sg_scope_fork(work, scope);
    const sg_term *anywhere = sg_term_truth(work, &part->terms, true);
    const sg_int *point = NULL;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (!sg_symbol_narrowable(symbol))
            continue;
        sg_int low = sg_symbol_low(symbol), high = sg_symbol_high(symbol);
        sg_int width =
            sg_int_finite(symbol->max) ? sg_int_sub(work, high, low) : sg_int_of(2 * USUAL_SIZE);
        sg_int from = sg_int_add(
            work, low,
            sg_int_ceil_div(work, sg_int_mul(work, width, sg_int_of(eighths)), sg_int_of(8)));
        sg_scope_set_bounds(work, part, i, from, symbol->max);
        if (point && !sg_int_less(point[i], from))
            continue;
        sg_finding some = sg_search_point(work, sg_share(work, 8), part);
        if (some.outcome == SG_FOUND)
            point = some.point;
        else
            sg_scope_set_bounds(work, part, i, symbol->min, symbol->max);
    }
    point = point ? point : sg_search_point(work, sg_share(work, 8), part).point;
    if (point)
        sg_shrink(work, part, anywhere, &point);
    return point;
}

static bool keeps(sg_work *work, const sg_scope *scope, const sg_fix *fix, const sg_int *point) {
    return fix && sg_scope_has_point(work, sg_fixed_scope(work, scope, fix), point);
}

/* The scope with one more fact, if that leaves it a point; else as it was. */
static const sg_scope *preferring(sg_work *work, const sg_scope *scope, sg_scope *fork,
                                  const sg_term *fact) {
    sg_scope_assume(work, fork, fact);
    return sg_search_point(work, sg_share(work, 16), fork).outcome == SG_FOUND ? fork : scope;
}

/* Where only the area of an image is fixed, it was most likely a square. */
static const sg_scope *with_squares(sg_work *work, const sg_scope *scope) {
    for (size_t i = 0; i < scope->inputs.count && i < MOST_IMAGES; i++) {
        const sg_input *input = &scope->inputs.items[i];
        for (size_t axis = 2; input->rank >= 4 && axis < input->rank; axis++) {
            if (input->dims[axis - 1]->op != SG_SYMBOL || input->dims[axis]->op != SG_SYMBOL)
                continue;
            sg_scope *fork = sg_scope_fork(work, scope);
            scope = preferring(work, scope, fork,
                               sg_term_binary(work, &fork->terms, SG_EQ, input->dims[axis - 1],
                                              input->dims[axis]));
        }
    }
    return scope;
}

/* Of the remainders that run, people use 0. */
static void prefer_multiples(sg_work *work, const sg_scope *scope, const sg_scope *passing,
                             const sg_term_list *guards, const sg_fix **fix) {
    const sg_scope *round = passing;
    bool has_remainder = false;
    for (size_t i = 0; i < (*fix)->rules.count; i++) {
        sg_rule rule = (*fix)->rules.items[i];
        if (sg_rule_ties(&rule))
            continue;
        const sg_scope *before = round;
        sg_scope *fork = sg_scope_fork(work, round);
        sg_int remainder = rule.offset;
        rule.offset = sg_int_of(0);
        round = preferring(work, round, fork, sg_rule_term(work, &fork->terms, &rule));
        has_remainder |= round != before && !sg_int_is(remainder, 0);
    }
    const sg_int *anchor = has_remainder ? point_from(work, round, 4) : NULL;
    const sg_fix *other = NULL;
    if (anchor)
        sg_find_fix(work, scope, guards, anchor, &other);
    if (other && other->widest >= (*fix)->widest && other->merit > (*fix)->merit - 2)
        *fix = other;
}

void sg_find_fix_anywhere(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                          const sg_fix **fix) {
    static const int64_t eighths[] = {4, 4, 1, 0, 7};
    const sg_scope *passing = sg_scope_where(work, scope, guards);
    for (size_t i = 0; i < SG_COUNT_OF(eighths); i++) {
        const sg_int *anchor =
            point_from(work, i ? passing : with_squares(work, passing), eighths[i]);
        if (!anchor || keeps(work, scope, *fix, anchor))
            continue;
        const sg_fix *other = NULL;
        sg_find_fix(work, scope, guards, anchor, *fix ? &other : fix);
        if (other && other->widest >= (*fix)->widest && other->merit > (*fix)->merit + 0.5)
            *fix = other;
        if (*fix && (!other || other == *fix))
            prefer_multiples(work, scope, passing, guards, fix);
    }
}
