#include "guards/emit/trend.h"

#include "guards/base/terms.h"
#include "solver/bounds.h"
#include "solver/lang/tape.h"

enum {
    SHARES = 8
};

static sg_trend reversed(sg_trend trend) {
    return trend == SG_RISING ? SG_FALLING : trend == SG_FALLING ? SG_RISING : trend;
}

/* The trend of a multiple, where a sign of 0 is unknown. */
static sg_trend times_sign(sg_trend trend, int sign) {
    return trend == SG_FLAT || sign > 0 ? trend : sign < 0 ? reversed(trend) : SG_WAVERING;
}

/* 1 if the term is never negative, -1 if it is never positive, and otherwise 0. */
static int sign_of(sg_work *work, const sg_scope *box, const sg_term *term) {
    sg_range range = sg_estimate(work, box, term);
    return sg_int_sign(range.min) >= 0 ? 1 : sg_int_sign(range.max) <= 0 ? -1 : 0;
}

/* Change the factors one at a time: each change is scaled by the product of the others. */
static sg_trend product_trend(sg_work *work, const sg_scope *box, const sg_step *step,
                              const sg_trend *trends) {
    size_t count = step->term->count, unknown = 0;
    int *signs = SG_NEW(work, int, count), known = 1;
    for (size_t i = 0; i < count; i++) {
        signs[i] = sign_of(work, box, step->term->args[i]);
        unknown += !signs[i];
        known *= signs[i] ? signs[i] : 1;
    }
    sg_trend trend = SG_FLAT;
    for (size_t i = 0; i < count; i++) {
        int others = signs[i] ? (unknown ? 0 : known * signs[i]) : (unknown > 1 ? 0 : known);
        trend |= times_sign(trends[step->args[i]], others);
    }
    return trend;
}

/* Rounding down keeps the trend of the exact quotient, which the signs decide. */
static sg_trend quotient_trend(sg_work *work, const sg_scope *box, const sg_step *step,
                               const sg_trend *trends) {
    int divisor = sign_of(work, box, step->term->args[1]);
    int dividend = divisor ? sign_of(work, box, step->term->args[0]) : 0;
    return times_sign(trends[step->args[0]], divisor) |
           times_sign(trends[step->args[1]], -dividend);
}

/* For a step that mentions the symbol, has only integers and does not raise. */
static sg_trend step_trend(sg_work *work, const sg_scope *box, const sg_step *step,
                           const sg_trend *trends, sg_trend all) {
    const sg_term *term = step->term;
    sg_trend first = trends[step->args[0]], second = trends[step->args[term->count > 1]];
    switch (term->op) {
    case SG_ADD:
    case SG_MIN:
    case SG_MAX:
        return all;
    case SG_AND:
    case SG_OR:
        return term->type == SG_TRUTH ? all : SG_WAVERING;
    case SG_NOT:
        return term->args[0]->type == SG_TRUTH ? reversed(all) : SG_WAVERING;
    case SG_NEG:
        return reversed(all);
    case SG_LT:
    case SG_LE:
        return reversed(first) | second;
    case SG_GT:
    case SG_GE:
        return first | reversed(second);
    case SG_IF:
        return first == SG_FLAT ? all : SG_WAVERING;
    case SG_SHIFT_LEFT:
    case SG_SHIFT_RIGHT:
        return second == SG_FLAT ? first : SG_WAVERING;
    case SG_POW:
        return second == SG_FLAT && sign_of(work, box, term->args[0]) > 0 ? first : SG_WAVERING;
    case SG_BIT_LENGTH:
    case SG_ABS:
        return times_sign(first, sign_of(work, box, term->args[0]));
    case SG_MUL:
        return product_trend(work, box, step, trends);
    case SG_FLOOR_DIV:
        return quotient_trend(work, box, step, trends);
    default:
        return sg_op_has(term->op, SG_RISES) ? first : SG_WAVERING;
    }
}

static sg_trend trend_by_form(sg_work *work, const sg_scope *box, const sg_term *test,
                              size_t symbol) {
    sg_tape tape = sg_tape_of(work, &test, 1);
    sg_trend *trends = SG_NEW(work, sg_trend, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_step *step = &tape.steps[i];
        if (step->term->type == SG_NUMBER)
            return SG_WAVERING;
        sg_trend all = SG_FLAT;
        for (size_t arg = 0; arg < step->term->count; arg++)
            all |= trends[step->args[arg]];
        if (step->term->op == SG_SYMBOL)
            trends[i] = step->term->index == symbol ? SG_RISING : SG_FLAT;
        else
            trends[i] = all == SG_FLAT ? all : step_trend(work, box, step, trends, all);
    }
    return test->type == SG_TRUTH ? trends[tape.roots[0]] : SG_WAVERING;
}

typedef struct question {
    const sg_scope *box;
    const sg_term *test;
    size_t symbol;
    sg_trend trend;
} question;

static bool is_impossible(sg_work *work, sg_scope *scope, const sg_term *holding,
                          const sg_term *failing) {
    const sg_term *goal = sg_term_binary(work, &scope->terms, SG_AND, holding,
                                         sg_fails(work, &scope->terms, failing));
    return sg_search_on(work, sg_share(work, SHARES), scope, goal).outcome == SG_NONE;
}

/* Compares the test with itself one step further on. */
static void search_trend(sg_work *work, void *data) {
    question *q = data;
    sg_check_room(work);
    sg_scope *scope = sg_scope_fork(work, q->box);
    sg_terms *terms = &scope->terms;
    if (q->test->may_raise && is_impossible(work, scope, sg_term_truth(work, terms, true),
                                            sg_defined(work, terms, q->test)))
        q->trend = trend_by_form(work, scope, q->test, q->symbol);
    if (q->trend != SG_WAVERING)
        return;
    const sg_term **moved = SG_NEW(work, const sg_term *, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++)
        moved[i] = sg_term_symbol(work, terms, i);
    moved[q->symbol] = sg_term_with(work, terms, SG_ADD, moved[q->symbol], sg_int_of(1));
    const sg_term *next = sg_substitute(work, terms, q->test, moved);
    const sg_symbol *symbol = &q->box->symbols.items[q->symbol];
    sg_scope_set_bounds(work, scope, q->symbol, symbol->min, sg_int_plus(work, symbol->max, -1));
    if (is_impossible(work, scope, q->test, next))
        q->trend = SG_RISING;
    else if (is_impossible(work, scope, next, q->test))
        q->trend = SG_FALLING;
}

sg_trend sg_trend_of(sg_work *work, int64_t searching, const sg_scope *box, const sg_term *test,
                     size_t symbol) {
    sg_arena_mark mark = sg_arena_here(&work->arena);
    question q = {box, test, symbol, SG_WAVERING};
    if (!test->may_raise)
        q.trend = trend_by_form(work, box, test, symbol);
    bool equates_sizes =
        test->op == SG_EQ && test->depth == 1 && test->args[0]->op == test->args[1]->op;
    if (q.trend == SG_WAVERING && !equates_sizes)
        sg_run_on(work, (sg_budget){searching, false}, search_trend, &q);
    sg_arena_release(&work->arena, mark);
    return q.trend;
}
