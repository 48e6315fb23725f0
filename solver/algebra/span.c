#include "solver/algebra/span.h"

#include <float.h>
#include <math.h>

sg_span sg_span_all(void) {
    return (sg_span){-INFINITY, INFINITY, true};
}

/* From 2^53 on, the number may be an integer that no double equals, so the ends move outward. */
static sg_span widened(double low, double high, bool may_be_nan) {
    if (isnan(low) || isnan(high))
        return sg_span_all();
    return (sg_span){fabs(low) < 0x1p53 ? low : nextafter(low, -INFINITY),
                     fabs(high) < 0x1p53 ? high : nextafter(high, INFINITY), may_be_nan};
}

static double nearest(sg_work *work, sg_int value) {
    return sg_int_finite(value) ? sg_int_ratio(work, value, sg_int_of(1))
                                : (double)value.small * INFINITY;
}

sg_span sg_span_of_range(sg_work *work, const sg_range *range) {
    return widened(nearest(work, range->min), nearest(work, range->max), false);
}

sg_span sg_span_join(sg_span a, sg_span b) {
    return (sg_span){fmin(a.low, b.low), fmax(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

bool sg_span_finite(sg_span a) {
    return isfinite(a.low) && isfinite(a.high) && !a.may_be_nan;
}

static bool holds_zero(sg_span a) {
    return a.low <= 0 && a.high >= 0;
}

static bool is_open(sg_span a) {
    return isinf(a.low) || isinf(a.high);
}

/* At a corner that is NaN the nearby results have one sign and any size, which 0 and the
 * neighbouring corners span. */
static sg_span from_corners(sg_op op, sg_span a, sg_span b, bool may_be_nan) {
    double low = INFINITY, high = -INFINITY;
    for (unsigned corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
        double value = op == SG_MUL ? x * y : x / y;
        low = fmin(low, isnan(value) ? 0 : value);
        high = fmax(high, isnan(value) ? 0 : value);
    }
    return widened(low, high, may_be_nan);
}

sg_span sg_span_apply(const sg_term *term, sg_span a, sg_span b) {
    bool nan = a.may_be_nan || b.may_be_nan;
    switch (term->op) {
    case SG_TO_FLOAT:
        return a;
    case SG_NEG:
        return (sg_span){-a.high, -a.low, nan};
    case SG_ABS:
        return (sg_span){fmax(0, fmax(a.low, -a.high)), fmax(-a.low, a.high), nan};
    case SG_ADD:
        return widened(a.low + b.low, a.high + b.high,
                       nan || (isinf(a.high) && isinf(b.low)) || (isinf(a.low) && isinf(b.high)));
    case SG_MUL:
        return from_corners(SG_MUL, a, b,
                            nan || (is_open(a) && holds_zero(b)) || (is_open(b) && holds_zero(a)));
    case SG_TRUE_DIV:
        return holds_zero(b) ? sg_span_all()
                             : from_corners(SG_TRUE_DIV, a, b, nan || (is_open(a) && is_open(b)));
    case SG_MIN: /* beside a NaN, either argument may be the result */
        return nan ? sg_span_join(a, b)
                   : (sg_span){fmin(a.low, b.low), fmin(a.high, b.high), false};
    case SG_MAX:
        return nan ? sg_span_join(a, b)
                   : (sg_span){fmax(a.low, b.low), fmax(a.high, b.high), false};
    case SG_MATH:
        if (term->index != SG_MATH_SQRT)
            return sg_span_all();
        return widened(sqrt(fmax(a.low, 0)), sqrt(fmax(a.high, 0)), nan);
    default:
        return sg_span_all();
    }
}

static bool is_monotone_on(const sg_term *term, sg_span a, sg_span b) {
    if (!sg_span_finite(a) || !sg_span_finite(b))
        return false;
    if (term->op == SG_POW)
        return a.low > 0 || (a.low >= 0 && b.low > 0);
    return term->index == SG_MATH_EXP ||
           ((term->index == SG_MATH_LOG || term->index == SG_MATH_LOG2) && a.low > 0);
}

static sg_span library_value(const sg_term *term, double x, double y, double error) {
    double value = term->op == SG_POW ? pow(x, y) : sg_math_functions[term->index].compute(x);
    double low = fmin(value, DBL_MAX);
    if (error > 0) {
        low -= fabs(low) * error + DBL_MIN;
        value += fabs(value) * error + DBL_MIN;
    }
    bool signless = term->op == SG_POW || term->index == SG_MATH_EXP;
    return widened(signless ? fmax(low, 0) : low, value, false);
}

/* The true function is monotone in each argument, so it is extreme at a corner; both that and the
 * value in question are computed with an error. At the ends of a range of integers the computed
 * value itself counts, so the error matters only from the next integer on. */
sg_span sg_span_of_library(const sg_term *term, sg_span a, sg_span b, bool whole) {
    if (whole)
        a = (sg_span){ceil(a.low), floor(a.high), a.may_be_nan};
    if (a.low > a.high || !is_monotone_on(term, a, b))
        return sg_span_all();
    bool computed = term->op != SG_POW || (!(b.low < b.high) && floor(b.low) < b.low);
    sg_span result = {INFINITY, -INFINITY, false};
    for (unsigned corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
        if (whole && computed && fabs(x) < 0x1p53) {
            result = sg_span_join(result, library_value(term, x, y, 0));
            x += corner & 1 ? -1 : 1;
        }
        if (x >= a.low && x <= a.high)
            result = sg_span_join(result, library_value(term, x, y, ldexp(4, -SG_LIBRARY_BITS)));
    }
    return result;
}

static sg_int round_end(sg_work *work, sg_op op, double end, sg_int open) {
    if (!isfinite(end))
        return open;
    return sg_int_from_double(work, op == SG_FLOOR   ? floor(end)
                                    : op == SG_CEIL  ? ceil(end)
                                    : op == SG_ROUND ? nearbyint(end)
                                                     : end);
}

sg_range sg_span_rounded(sg_work *work, sg_op op, sg_span a) {
    return sg_range_between(round_end(work, op, a.low, SG_MINUS_INFINITY),
                            round_end(work, op, a.high, SG_INFINITY));
}
