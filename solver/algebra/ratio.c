#include "solver/algebra/ratio.h"

#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

#include <float.h>
#include <math.h>

enum {
    WIDEST_TAME = 400,
    LONGEST_TAME = 8,
    WIDEST_SHARP = DBL_MANT_DIG - 6 /* 2*top*roundings stays below 2^52 */
};

bool sg_narrower_than(sg_algebra *algebra, sg_poly p, size_t bits) {
    sg_range range = sg_poly_tight_range(algebra, p);
    return sg_int_bits(range.min) <= bits && sg_int_bits(range.max) <= bits;
}

bool sg_is_tame(sg_algebra *algebra, const sg_float *a) {
    return sg_is_ratio(a) && sg_span_finite(a->span) && a->top.count <= LONGEST_TAME &&
           a->bottom.count <= LONGEST_TAME && sg_at_least(algebra, a->bottom, 1) &&
           sg_narrower_than(algebra, a->top, WIDEST_TAME) &&
           sg_narrower_than(algebra, a->bottom, WIDEST_TAME);
}

/* A ratio that is no multiple of 1/unit lies at least 1/(unit*bottom) from one. While
 * |unit*top| < 2^53, rounding moves it by less, so it keeps its side of every such multiple. */
bool sg_keeps_its_side(sg_algebra *algebra, const sg_float *a, sg_int unit) {
    return a->model == SG_EXACT || a->model == SG_WHOLE ||
           (a->model == SG_NEAREST &&
            sg_narrower_than(algebra, sg_poly_scale(algebra, a->top, unit), DBL_MANT_DIG) &&
            sg_narrower_than(algebra, a->bottom, SG_WIDEST_BOTTOM));
}

static sg_poly round_ratio(sg_algebra *algebra, sg_op op, sg_poly top, sg_poly bottom) {
    if (op == SG_FLOOR)
        return sg_quotient_if_defined(algebra, top, bottom);
    if (op == SG_CEIL)
        return sg_poly_neg(algebra,
                           sg_quotient_if_defined(algebra, sg_poly_neg(algebra, top), bottom));
    if (op == SG_ROUND)
        return sg_round_half_even(algebra, top, bottom);
    sg_poly floor = round_ratio(algebra, SG_FLOOR, top, bottom);
    sg_formula *nonnegative = sg_formula_compare(algebra, floor, SG_GE);
    return nonnegative->kind == SG_F_TRUE
               ? floor
               : sg_choice(algebra, nonnegative, floor, round_ratio(algebra, SG_CEIL, top, bottom));
}

/* Rounding a float f moves it up by at most 0, 1/2 or 1, and down by at most the rest of 1; a whole
 * step is never reached. These facts follow for f in [x*(1 - error/unit), x*(1 + error/unit)],
 * where x = top/bottom >= 0. They are scaled by 2*unit*bottom, and `strict` is 1 or 0. */
static void bound_within(sg_algebra *algebra, sg_op op, const sg_float *a, sg_poly result,
                         int64_t unit, int64_t error, int strict) {
    sg_poly half = sg_poly_scale(algebra, a->bottom, sg_int_of(unit));
    int halves_up = op == SG_CEIL ? 2 : op == SG_ROUND;
    sg_poly lowered = sg_poly_mul(
        algebra, half,
        sg_poly_plus(algebra, sg_poly_scale(algebra, result, sg_int_of(2)), -halves_up));
    sg_poly raised = sg_poly_combine(algebra, sg_int_of(1), lowered, sg_int_of(2), half);
    sg_learn_at_least(
        algebra,
        sg_poly_combine(algebra, sg_int_of(2 * (unit + error)), a->top, sg_int_of(-1), lowered),
        halves_up == 2 ? strict : 0, SG_FROM_FACT);
    sg_learn_at_least(
        algebra,
        sg_poly_combine(algebra, sg_int_of(1), raised, sg_int_of(-2 * (unit - error)), a->top),
        halves_up == 0 ? strict : 0, SG_FROM_FACT);
}

/* Where the float overflows, rounding raises, and the rounded ratio stands in. With a narrow top,
 * the error is less than 1/(2*bottom). So only a ratio that is exactly where the result changes
 * can be rounded the other way. */
static void bound_by_ratio(sg_algebra *algebra, sg_op op, const sg_float *a, sg_poly result) {
    bound_within(algebra, op, a, result, (int64_t)1 << (DBL_MANT_DIG - 1), a->roundings, 1);
    if (sg_narrower_than(algebra, a->top, WIDEST_SHARP))
        bound_within(algebra, op, a, result, 1, 0, 0);
}

/* Below 2^53 the integers on both sides of a ratio are doubles, and the nearest double lies between
 * them. So the result is less than 1 from the ratio, for either sign. */
static void bound_by_neighbours(sg_algebra *algebra, const sg_float *a, sg_poly result) {
    sg_poly excess = sg_poly_sub(algebra, sg_poly_mul(algebra, result, a->bottom), a->top);
    sg_learn_at_least(algebra, sg_poly_sub(algebra, a->bottom, excess), 1, SG_FROM_FACT);
    sg_learn_at_least(algebra, sg_poly_add(algebra, a->bottom, excess), 1, SG_FROM_FACT);
}

/* Below 2^52 a root that is not whole is too far from an integer to be rounded to one. Any other
 * root has a square within 1/unit of the true one, relatively. */
static void bound_by_root(sg_algebra *algebra, sg_op op, const sg_float *a, sg_poly result) {
    bool up = op == SG_CEIL, exact = a->model == SG_ROOT;
    int64_t unit = exact ? 1 : (int64_t)1 << (SG_LIBRARY_BITS - 3);
    sg_poly lower = sg_poly_plus(algebra, result, -up), upper = sg_poly_plus(algebra, result, !up);
    if (!up || sg_at_least(algebra, a->top, 1))
        sg_learn_at_least(algebra,
                          sg_poly_combine(algebra, sg_int_of(unit + !exact), a->top,
                                          sg_int_of(-unit), sg_poly_mul(algebra, lower, lower)),
                          exact && up, SG_FROM_FACT);
    sg_learn_at_least(algebra,
                      sg_poly_combine(algebra, sg_int_of(unit), sg_poly_mul(algebra, upper, upper),
                                      sg_int_of(!exact - unit), a->top),
                      exact && !up, SG_FROM_FACT);
}

/* For n >= 1, log2(n) rounds up to the length of n - 1, and down to one less than that of n.
 * Elsewhere it raises. */
static sg_poly round_logarithm(sg_algebra *algebra, sg_op op, sg_poly n) {
    n = sg_maximum(algebra, (sg_poly[]){n, sg_poly_small(1)}, 2);
    return op == SG_CEIL ? sg_bit_length(algebra, sg_poly_plus(algebra, n, -1))
                         : sg_poly_plus(algebra, sg_bit_length(algebra, n), -1);
}

sg_meaning sg_round_float(sg_algebra *algebra, const sg_term *term, const sg_float *a) {
    sg_op op = term->op;
    if (sg_keeps_its_side(algebra, a, sg_int_of(op == SG_ROUND ? 2 : 1)) &&
        (op != SG_ROUND || sg_at_least(algebra, a->bottom, 1)))
        return sg_meaning_of(algebra, round_ratio(algebra, op, a->top, a->bottom));
    if (a->model == SG_ROOT && (op == SG_FLOOR || op == SG_TRUNC))
        return sg_meaning_of(algebra, sg_square_root(algebra, a->top));
    if (a->model == SG_LOGARITHM && op != SG_ROUND)
        return sg_meaning_of(algebra, round_logarithm(algebra, op, a->top));
    sg_meaning result =
        sg_unknown_integer(algebra, term, sg_span_rounded(algebra->work, op, a->span));
    if ((a->model == SG_ROOT || a->model == SG_NEAR_ROOT) && op != SG_ROUND)
        bound_by_root(algebra, op, a, result.poly);
    if (!sg_is_ratio(a) || (a->bottom.count && !sg_is_tame(algebra, a)))
        return result;
    if (sg_at_least(algebra, a->top, 0))
        bound_by_ratio(algebra, op, a, result.poly);
    if (a->model == SG_NEAREST && fmax(-a->span.low, a->span.high) < 0x1p53)
        bound_by_neighbours(algebra, a, result.poly);
    return result;
}
