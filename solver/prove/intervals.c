#include "solver/prove/intervals.h"

static const int64_t OPEN = SG_OPEN_END;

typedef sg_interval interval;

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static interval clamped(int64_t low, int64_t high) {
    return (interval){least(most(low, -OPEN), OPEN - 1), most(least(high, OPEN), 1 - OPEN)};
}

static int64_t end_of(sg_int bound) {
    return bound.big ? bound.small * OPEN : bound.small;
}

static interval add(interval a, interval b) {
    return clamped(a.low == -OPEN || b.low == -OPEN ? -OPEN : a.low + b.low,
                   a.high == OPEN || b.high == OPEN ? OPEN : a.high + b.high);
}

/* An open end times anything but 0 stays open. */
static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? ((a < 0) == (b < 0) ? OPEN : -OPEN) : product;
}

static interval multiply(interval a, interval b) {
    int64_t lows = times(a.low, b.low), highs = times(a.high, b.high);
    int64_t across = times(a.low, b.high), back = times(a.high, b.low);
    return clamped(least(least(lows, highs), least(across, back)),
                   most(most(lows, highs), most(across, back)));
}

/* For a >= 0 and b >= 0. A divisor of 0 raises, so it counts as 1. */
static interval divide(sg_op op, interval a, interval b) {
    b = (interval){most(b.low, 1), most(b.high, 1)};
    if (op == SG_FLOOR_DIV)
        return (interval){a.low / b.high, a.high == OPEN ? OPEN : a.high / b.low};
    return a.high < b.low ? a : (interval){0, least(a.high, b.high == OPEN ? OPEN : b.high - 1)};
}

static interval truth(bool may_be_false, bool may_be_true) {
    return (interval){!may_be_false, may_be_true};
}

static bool may_be_zero(interval a) {
    return a.low <= 0 && a.high >= 0;
}

static bool may_be_nonzero(interval a) {
    return a.low || a.high;
}

static interval compare(sg_op op, interval a, interval b) {
    bool seen[2] = {false, false};
    seen[sg_op_holds(op, -1)] |= a.low < b.high;
    seen[sg_op_holds(op, 0)] |= a.low <= b.high && a.high >= b.low;
    seen[sg_op_holds(op, 1)] |= a.high > b.low;
    return truth(seen[0], seen[1]);
}

static interval binary(const sg_term *term, interval a, interval b) {
    switch (term->op) {
    case SG_ADD:
        return add(a, b);
    case SG_MUL:
        return multiply(a, b);
    case SG_MIN:
        return (interval){least(a.low, b.low), least(a.high, b.high)};
    case SG_MAX:
        return (interval){most(a.low, b.low), most(a.high, b.high)};
    case SG_FLOOR_DIV:
    case SG_MOD:
        if (a.low >= 0 && b.low >= 0)
            return divide(term->op, a, b);
        break;
    case SG_AND:
    case SG_OR: /* on truths these are the minimum and the maximum */
        if (term->type == SG_TRUTH)
            return term->op == SG_AND ? truth(!a.low || !b.low, a.high && b.high)
                                      : truth(!a.low && !b.low, a.high || b.high);
        break;
    default:
        if (sg_op_compares(term->op))
            return compare(term->op, a, b);
    }
    return term->type == SG_TRUTH ? truth(true, true) : (interval){-OPEN, OPEN};
}

interval sg_interval_of(const sg_scope *scope, const sg_step *step, const interval *known) {
    const sg_term *term = step->term;
    if (term->op == SG_CONSTANT)
        return clamped(end_of(term->integer), end_of(term->integer));
    if (term->op == SG_SYMBOL) {
        const sg_symbol *symbol = &scope->symbols.items[term->index];
        return clamped(end_of(sg_symbol_low(symbol)), end_of(sg_symbol_high(symbol)));
    }
    interval result = known[step->args[0]];
    if (term->op == SG_NEG)
        return (interval){-result.high, -result.low};
    if (term->op == SG_NOT)
        return truth(may_be_nonzero(result), may_be_zero(result));
    if (term->count == 1)
        return binary(term, result, result); /* which knows nothing of it */
    for (size_t i = 1; i < term->count; i++)
        result = binary(term, result, known[step->args[i]]);
    return result;
}

/* NULL if a step may be a float. */
static const interval *of_steps(sg_work *work, const sg_scope *scope, const sg_tape *tape) {
    interval *known = SG_NEW(work, interval, tape->count);
    for (size_t i = 0; i < tape->count; i++) {
        if (tape->steps[i].term->type == SG_NUMBER)
            return NULL;
        known[i] = sg_interval_of(scope, &tape->steps[i], known);
        sg_tick(work, 1);
    }
    return known;
}

bool sg_intervals_refute(sg_work *work, const sg_scope *scope, const sg_tape *tape) {
    const interval *known = of_steps(work, scope, tape);
    return known && !may_be_nonzero(known[tape->roots[0]]);
}

const bool *sg_intervals_refute_each(sg_work *work, const sg_scope *scope, const sg_tape *tape) {
    const interval *known = of_steps(work, scope, tape);
    bool *refuted = SG_NEW(work, bool, tape->root_count);
    for (size_t i = 0; i < tape->root_count; i++)
        refuted[i] = known && !may_be_nonzero(known[tape->roots[i]]);
    return refuted;
}
