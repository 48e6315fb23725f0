#include "solver/algebra/floats.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"
#include "solver/algebra/ratio.h"
#include "solver/lang/eval.h"

#include <float.h>
#include <math.h>

static sg_meaning meaning_of_float(sg_algebra *algebra, sg_float number) {
    return (sg_meaning){
        .real = sg_copy_in(algebra->work, &algebra->work->arena, &number, sizeof number)};
}

static bool is_power_of_two(sg_algebra *algebra, sg_poly p) {
    return !p.count && p.constant.small > 0 &&
           !sg_int_bitwise(algebra->work, '&', p.constant,
                           sg_int_plus(algebra->work, p.constant, -1))
                .small;
}

/* The result of an operation on exact operands, or on operands that took `roundings` already. */
static sg_float rounded(sg_algebra *algebra, sg_poly top, sg_poly bottom, int roundings) {
    if (!bottom.count && bottom.constant.small) {
        sg_int common = sg_int_gcd(
            algebra->work, sg_int_gcd(algebra->work, sg_poly_content(algebra, top), top.constant),
            bottom.constant);
        common = bottom.constant.small < 0 ? sg_int_neg(algebra->work, common) : common;
        top = sg_poly_shrink(algebra, top, common);
        bottom = sg_poly_shrink(algebra, bottom, common);
    }
    sg_float result = {.model = roundings ? SG_CLOSE : SG_NEAREST,
                       .top = top,
                       .bottom = bottom,
                       .roundings = roundings + 1};
    if (sg_poly_is(bottom, 0) || roundings >= SG_MOST_ROUNDINGS ||
        (!bottom.count && sg_int_bits(bottom.constant) > SG_WIDEST_BOTTOM))
        result.model = SG_UNMODELLED;
    else if (!roundings && is_power_of_two(algebra, bottom) &&
             sg_narrower_than(algebra, top, DBL_MANT_DIG))
        result = (sg_float){.model = SG_EXACT, .top = top, .bottom = bottom};
    return result;
}

static sg_float float_of(sg_algebra *algebra, const sg_meaning *meaning) {
    if (meaning->real)
        return *meaning->real;
    bool exact = sg_narrower_than(algebra, meaning->poly, DBL_MANT_DIG);
    sg_range range = sg_poly_tight_range(algebra, meaning->poly);
    return (sg_float){exact ? SG_EXACT : SG_WHOLE, meaning->poly, sg_poly_small(1), !exact,
                      sg_span_of_range(algebra->work, &range)};
}

static sg_float constant(sg_algebra *algebra, double value) {
    sg_float number = {.model = SG_UNMODELLED};
    if (isfinite(value)) {
        sg_int top, bottom;
        sg_real_as_ratio(algebra->work, value, &top, &bottom);
        number = rounded(algebra, sg_poly_int(top), sg_poly_int(bottom), 0);
    }
    number.span = (sg_span){value, value, false};
    return number;
}

sg_meaning sg_float_constant(sg_algebra *algebra, double value) {
    return meaning_of_float(algebra, constant(algebra, value));
}

static bool is_nonzero_constant(const sg_float *a) {
    return a->model == SG_EXACT && !a->top.count && a->top.constant.small;
}

static sg_poly cross(sg_algebra *algebra, const sg_float *a, const sg_float *b) {
    return sg_poly_mul(algebra, a->top, b->bottom);
}

/* Scaling by a constant gives no NaN, and the width of the bottom shows any underflow. */
static bool is_scaled_by(const sg_float *a, const sg_float *factor) {
    return sg_is_ratio(a) && !a->bottom.count && is_nonzero_constant(factor);
}

/* Without overflow and underflow, each rounding is a factor between 1 - 2^-53 and its inverse. So
 * the roundings of the operands of a product or quotient add up, for any signs. */
static sg_float scaled(sg_algebra *algebra, bool divides, const sg_float *a, const sg_float *b) {
    bool plain = (a->model == SG_EXACT && b->model == SG_EXACT) || is_scaled_by(a, b) ||
                 (!divides && is_scaled_by(b, a));
    if (!plain && !(sg_is_tame(algebra, a) && sg_is_tame(algebra, b) &&
                    (!divides || sg_at_least(algebra, b->top, 1))))
        return (sg_float){.model = SG_UNMODELLED};
    sg_poly top = sg_poly_mul(algebra, a->top, divides ? b->bottom : b->top);
    sg_poly bottom = sg_poly_mul(algebra, a->bottom, divides ? b->top : b->bottom), whole;
    if (!plain && bottom.count && sg_poly_divide_exactly(algebra, top, bottom, &whole))
        return rounded(algebra, whole, sg_poly_small(1), a->roundings + b->roundings);
    return rounded(algebra, top, bottom, a->roundings + b->roundings);
}

/* A sum, minimum or maximum of two floats that are not negative is off by a factor that lies
 * between theirs. One of them is inexact. */
static sg_float joined(sg_algebra *algebra, sg_op op, const sg_float *a, const sg_float *b) {
    if ((op != SG_ADD && op != SG_MIN && op != SG_MAX) || !sg_is_tame(algebra, a) ||
        !sg_is_tame(algebra, b) || !sg_at_least(algebra, a->top, 0) ||
        !sg_at_least(algebra, b->top, 0))
        return (sg_float){.model = SG_UNMODELLED};
    sg_poly tops[] = {cross(algebra, a, b), cross(algebra, b, a)};
    sg_poly top = op == SG_ADD ? sg_poly_add(algebra, tops[0], tops[1])
                               : (op == SG_MAX ? sg_maximum : sg_minimum)(algebra, tops, 2);
    return rounded(algebra, top, sg_poly_mul(algebra, a->bottom, b->bottom),
                   a->roundings > b->roundings ? a->roundings : b->roundings);
}

/* Each of these is an exact double if its top is narrow enough. Python's `//` and `%` on floats
 * are exact too while the operands, over one bottom, and their quotient are far below 2^53. */
static sg_float exact_arithmetic(sg_algebra *algebra, sg_op op, const sg_float *a,
                                 const sg_float *b) {
    sg_poly bottom = sg_poly_int(sg_int_max(a->bottom.constant, b->bottom.constant));
    sg_poly x = sg_poly_scale(algebra, a->top,
                              sg_int_floor_div(algebra->work, bottom.constant, a->bottom.constant));
    sg_poly y = sg_poly_scale(algebra, b->top,
                              sg_int_floor_div(algebra->work, bottom.constant, b->bottom.constant));
    if (op == SG_ADD)
        return rounded(algebra, sg_poly_add(algebra, x, y), bottom, 0);
    if (op == SG_MIN || op == SG_MAX)
        return rounded(algebra,
                       (op == SG_MAX ? sg_maximum : sg_minimum)(algebra, (sg_poly[]){x, y}, 2),
                       bottom, 0);
    if ((op != SG_FLOOR_DIV && op != SG_MOD) || !sg_narrower_than(algebra, x, DBL_MANT_DIG - 3) ||
        !sg_narrower_than(algebra, y, DBL_MANT_DIG - 3))
        return (sg_float){.model = SG_UNMODELLED};
    sg_poly quotient = sg_quotient_if_defined(algebra, x, y);
    if (op == SG_FLOOR_DIV)
        return rounded(algebra, quotient, sg_poly_small(1), 0);
    return rounded(algebra, sg_poly_sub(algebra, x, sg_poly_mul(algebra, y, quotient)), bottom, 0);
}

/* Below 2^36 the logarithm of an integer that is no power of two is more than 2^-36 from a whole
 * number, and the library's error is less. At the powers the library has to be exact. */
static bool has_sharp_logarithm(sg_algebra *algebra, sg_poly p) {
    if (!sg_at_most(algebra, p, ((int64_t)1 << SG_WIDEST_LOGARITHM) - 1))
        return false;
    for (int exponent = 0; exponent < SG_WIDEST_LOGARITHM; exponent++)
        if (sg_math_functions[SG_MATH_LOG2].compute(ldexp(1, exponent)) != exponent)
            return false;
    return true;
}

/* `a ** b`, or a function from `math` of `a`. */
static sg_float from_library(sg_algebra *algebra, const sg_term *term, const sg_float *a,
                             const sg_float *b) {
    bool whole = sg_is_ratio(a) && a->model != SG_CLOSE && sg_poly_is(a->bottom, 1);
    bool is_sqrt = term->op == SG_MATH && term->index == SG_MATH_SQRT;
    bool is_root = is_sqrt || (term->op == SG_POW && b->model == SG_EXACT &&
                               sg_poly_is(b->top, 1) && sg_poly_is(b->bottom, 2));
    sg_float result = {.model = SG_UNMODELLED,
                       .top = a->top,
                       .bottom = a->bottom,
                       .span = is_sqrt ? sg_span_apply(term, a->span, a->span)
                                       : sg_span_of_library(term, a->span, b->span, whole)};
    if (is_root && whole && sg_span_finite(a->span) && sg_at_least(algebra, a->top, 0))
        result.model =
            is_sqrt && sg_narrower_than(algebra, a->top, DBL_MANT_DIG - 1) ? SG_ROOT : SG_NEAR_ROOT;
    if (term->op == SG_MATH && term->index == SG_MATH_LOG2 && whole &&
        has_sharp_logarithm(algebra, a->top))
        result.model = SG_LOGARITHM;
    return result;
}

static sg_float binary(sg_algebra *algebra, const sg_term *term, const sg_float *a,
                       const sg_float *b, bool on_integers) {
    if (term->op == SG_POW)
        return from_library(algebra, term, a, b);
    sg_span span = sg_span_apply(term, a->span, b->span);
    if (sg_span_finite(span) && !(span.low < span.high)) /* such as 1/3 */
        return constant(algebra, span.low);
    sg_float result;
    if (term->op == SG_TRUE_DIV && on_integers) /* Python rounds the exact quotient, once */
        result = rounded(algebra, a->top, b->top, 0);
    else if (term->op == SG_MUL || term->op == SG_TRUE_DIV)
        result = scaled(algebra, term->op == SG_TRUE_DIV, a, b);
    else if (a->model == SG_EXACT && b->model == SG_EXACT)
        result = exact_arithmetic(algebra, term->op, a, b);
    else
        result = joined(algebra, term->op, a, b);
    result.span = span;
    return result;
}

static sg_float unary(sg_algebra *algebra, const sg_term *term, sg_float a) {
    if (term->op == SG_MATH)
        return from_library(algebra, term, &a, &a);
    if (term->op == SG_TO_FLOAT)
        a.model = a.model == SG_WHOLE ? SG_NEAREST : a.model;
    else if (term->op == SG_NEG && sg_is_ratio(&a))
        a.top = sg_poly_neg(algebra, a.top);
    else if (term->op == SG_ABS && sg_is_ratio(&a) && !a.bottom.count)
        a.top = sg_maximum(algebra, (sg_poly[]){a.top, sg_poly_neg(algebra, a.top)}, 2);
    else
        a.model = SG_UNMODELLED;
    a.span = sg_span_apply(term, a.span, a.span);
    return a;
}

static bool is_exact(const sg_float *a) {
    return a->model == SG_EXACT || a->model == SG_WHOLE;
}

/* Rounding to nearest cannot carry a value past a double. So if the ratio is on one side of an
 * exact number, the float is not on the other. Returns -1, 1, or 0 if that is unknown. */
static int side_not_crossed(sg_algebra *algebra, const sg_float *a, const sg_float *b) {
    if (a->model == SG_EXACT && b->model == SG_NEAREST)
        return -side_not_crossed(algebra, b, a);
    if (a->model != SG_NEAREST || b->model != SG_EXACT || a->bottom.count)
        return 0;
    sg_poly difference = sg_poly_sub(algebra, cross(algebra, a, b), cross(algebra, b, a));
    return sg_at_most(algebra, difference, 0) ? -1 : sg_at_least(algebra, difference, 0);
}

static sg_formula *compare(sg_algebra *algebra, const sg_term *term, sg_op op, const sg_float *a,
                           const sg_float *b) {
    if ((is_exact(b) && sg_keeps_its_side(algebra, a, b->bottom.constant)) ||
        (is_exact(a) && sg_keeps_its_side(algebra, b, a->bottom.constant))) {
        /* Multiplying by the square of the bottoms keeps the order, whatever their signs. */
        sg_poly bottoms = sg_poly_mul(algebra, a->bottom, b->bottom);
        sg_poly difference = sg_poly_sub(algebra, cross(algebra, a, b), cross(algebra, b, a));
        return sg_formula_compare(algebra,
                                  sg_at_least(algebra, bottoms, 0)
                                      ? difference
                                      : sg_poly_mul(algebra, difference, bottoms),
                                  op);
    }
    if (a->span.may_be_nan || b->span.may_be_nan)
        return sg_unknown_truth(algebra, term);
    bool seen[2] = {false, false};
    int side = side_not_crossed(algebra, a, b);
    seen[sg_op_holds(op, -1)] |= a->span.low < b->span.high && side <= 0;
    seen[sg_op_holds(op, 1)] |= a->span.high > b->span.low && side >= 0;
    seen[sg_op_holds(op, 0)] |= a->span.low <= b->span.high && a->span.high >= b->span.low;
    return seen[0] && seen[1] ? sg_unknown_truth(algebra, term)
                              : sg_formula_constant(algebra, seen[1]);
}

sg_formula *sg_float_truth(sg_algebra *algebra, const sg_meaning *number) {
    sg_float zero = {SG_EXACT, sg_poly_small(0), sg_poly_small(1), 0, {0, 0, false}};
    return compare(algebra, NULL, SG_NE, number->real, &zero);
}

sg_meaning sg_float_choice(sg_algebra *algebra, sg_formula *condition, const sg_meaning *yes,
                           const sg_meaning *no) {
    sg_float a = float_of(algebra, yes), b = float_of(algebra, no),
             result = {.model = SG_UNMODELLED};
    if (a.model == SG_EXACT && b.model == SG_EXACT)
        result = rounded(
            algebra, sg_choice(algebra, condition, cross(algebra, &a, &b), cross(algebra, &b, &a)),
            sg_poly_mul(algebra, a.bottom, b.bottom), 0);
    result.span = sg_span_join(a.span, b.span);
    return meaning_of_float(algebra, result);
}

/* Where the operator does not raise, or NULL if that is unknown. */
static sg_formula *defined_where(sg_algebra *algebra, const sg_term *term, const sg_float *args,
                                 const sg_span *result) {
    for (size_t i = 0; i < term->count; i++)
        if (!sg_span_finite(args[i].span))
            return NULL;
    switch (term->op) {
    case SG_TO_FLOAT:
    case SG_FLOOR:
    case SG_CEIL:
    case SG_TRUNC:
    case SG_ROUND:
        return sg_formula_constant(algebra, true);
    case SG_ADD:
    case SG_MUL:
        return term->count == 2 || sg_span_finite(*result) ? sg_formula_constant(algebra, true)
                                                           : NULL;
    case SG_TRUE_DIV:
    case SG_FLOOR_DIV:
    case SG_MOD:
        return is_exact(&args[1]) ? sg_formula_compare(algebra, args[1].top, SG_NE) : NULL;
    case SG_MATH:
    case SG_POW:
        if (term->op == SG_POW || term->index != SG_MATH_SQRT)
            return sg_span_finite(*result) ? sg_formula_constant(algebra, true) : NULL;
        return args[0].span.low >= 0 ? sg_formula_constant(algebra, true)
               : is_exact(&args[0])  ? sg_formula_compare(algebra, args[0].top, SG_GE)
                                     : NULL;
    default:
        return NULL;
    }
}

/* Leading integers are added or multiplied exactly, before the first float is met. */
static sg_float fold(sg_algebra *algebra, const sg_term *term, const sg_meaning *const *args,
                     const sg_float *numbers) {
    sg_float result = numbers[0];
    bool integers = !args[0]->real;
    for (size_t i = 1; i < term->count; i++) {
        integers &= !args[i]->real;
        if (integers && (term->op == SG_ADD || term->op == SG_MUL)) {
            sg_poly p = (term->op == SG_ADD ? sg_poly_add : sg_poly_mul)(algebra, result.top,
                                                                         numbers[i].top);
            result = float_of(algebra, &(sg_meaning){.has_poly = true, .poly = p});
        } else {
            result = binary(algebra, term, &result, &numbers[i], integers);
        }
    }
    return result;
}

sg_meaning sg_float_operation(sg_algebra *algebra, const sg_term *term,
                              const sg_meaning *const *args, bool always_reached) {
    bool divides = sg_op_has(term->op, SG_DIVIDES);
    if (always_reached && divides && !args[1]->real)
        sg_assume(algebra, sg_formula_compare(algebra, args[1]->poly, SG_NE), SG_FROM_FACT);
    sg_float *numbers = SG_NEW(algebra->work, sg_float, term->count);
    for (size_t i = 0; i < term->count; i++)
        numbers[i] = float_of(algebra, args[i]);
    sg_meaning meaning = {0};
    if (sg_op_compares(term->op))
        meaning.truth = compare(algebra, term, term->op, &numbers[0], &numbers[1]);
    else if (sg_op_has(term->op, SG_ROUNDS))
        meaning = sg_round_float(algebra, term, numbers);
    else if (term->type != SG_NUMBER)
        meaning = sg_unknown_integer(algebra, term, sg_range_all());
    else
        meaning = meaning_of_float(algebra, term->count == 1 ? unary(algebra, term, numbers[0])
                                                             : fold(algebra, term, args, numbers));
    meaning.defined =
        defined_where(algebra, term, numbers, meaning.real ? &meaning.real->span : &numbers->span);
    return meaning;
}
