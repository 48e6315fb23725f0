#include "solver/base/range.h"

#include "solver/base/limits.h"

static const sg_int ZERO = {0, NULL}, ONE = {1, NULL};

/* Beyond this a bound counts as open and a congruence as unknown, so ranges never fail. */
enum {
    WIDEST = SG_MAX_INTEGER_BITS / 16
};

static bool too_wide(sg_int a) {
    return a.big && sg_int_finite(a) && sg_int_bits(a) > WIDEST;
}

sg_range sg_range_between(sg_int min, sg_int max) {
    return sg_int_equal(min, max) ? sg_range_of(min) : (sg_range){min, max, ONE, ZERO};
}

/* Moves the bounds inward to members. A modulus of 0 allows only the remainder. */
static sg_range tidy(sg_work *work, sg_int min, sg_int max, sg_int modulus, sg_int remainder) {
    if (sg_int_less(max, min))
        return sg_range_between(ONE, ZERO);
    if (too_wide(min))
        min = min.small > 0 ? sg_int_of(INT64_MAX) : SG_MINUS_INFINITY;
    if (too_wide(max))
        max = max.small < 0 ? sg_int_of(INT64_MIN) : SG_INFINITY;
    if (sg_int_is(modulus, 1) || too_wide(modulus) || too_wide(remainder))
        return sg_range_between(min, max);
    if (sg_int_is(modulus, 0))
        return sg_range_between(sg_int_max(min, remainder), sg_int_min(max, remainder));
    if (sg_int_finite(min))
        min = sg_int_add(work, min, sg_int_mod(work, sg_int_sub(work, remainder, min), modulus));
    if (sg_int_finite(max))
        max = sg_int_sub(work, max, sg_int_mod(work, sg_int_sub(work, max, remainder), modulus));
    if (!sg_int_less(min, max))
        return sg_range_between(min, max);
    return (sg_range){min, max, modulus, sg_int_mod(work, remainder, modulus)};
}

/* Operands are narrowed first, so that their products stay far below the limit on width. */
static sg_range narrow(sg_work *work, const sg_range *a) {
    if (!a->min.big && !a->max.big)
        return *a;
    return tidy(work, a->min, a->max, a->modulus, a->remainder);
}

bool sg_range_contains(sg_work *work, const sg_range *range, sg_int value) {
    return !sg_int_less(value, range->min) && !sg_int_less(range->max, value) &&
           (sg_int_is(range->modulus, 1) ||
            sg_int_divides(work, range->modulus, sg_int_sub(work, value, range->remainder)));
}

/* Two congruences combine by the Chinese remainder theorem. */
sg_range sg_range_meet(sg_work *work, const sg_range *a, const sg_range *b) {
    sg_int min = sg_int_max(a->min, b->min), max = sg_int_min(a->max, b->max);
    if (sg_int_is(a->modulus, 1) || sg_int_is(b->modulus, 1)) {
        const sg_range *known = sg_int_is(a->modulus, 1) ? b : a;
        return tidy(work, min, max, known->modulus, known->remainder);
    }
    sg_int common = sg_int_gcd(work, a->modulus, b->modulus);
    sg_int gap = sg_int_sub(work, b->remainder, a->remainder);
    if (!sg_int_divides(work, common, gap))
        return sg_range_between(ONE, ZERO);
    if (sg_int_is(a->modulus, 0) || sg_int_is(b->modulus, 0))
        return tidy(work, min, max, ZERO, sg_int_is(a->modulus, 0) ? a->remainder : b->remainder);
    sg_int rest = sg_int_floor_div(work, b->modulus, common);
    sg_int steps =
        sg_int_mul(work, sg_int_floor_div(work, gap, common),
                   sg_int_inverse(work, sg_int_floor_div(work, a->modulus, common), rest));
    sg_int remainder =
        sg_int_add(work, a->remainder, sg_int_mul(work, a->modulus, sg_int_mod(work, steps, rest)));
    return tidy(work, min, max, sg_int_mul(work, a->modulus, rest), remainder);
}

sg_range sg_range_join(sg_work *work, const sg_range *a, const sg_range *b) {
    sg_int modulus = sg_int_gcd(work, sg_int_gcd(work, a->modulus, b->modulus),
                                sg_int_sub(work, a->remainder, b->remainder));
    return tidy(work, sg_int_min(a->min, b->min), sg_int_max(a->max, b->max), modulus,
                a->remainder);
}

sg_range sg_range_add(sg_work *work, const sg_range *a, const sg_range *b) {
    return tidy(work, sg_int_add(work, a->min, b->min), sg_int_add(work, a->max, b->max),
                sg_int_gcd(work, a->modulus, b->modulus),
                sg_int_add(work, a->remainder, b->remainder));
}

sg_range sg_range_add_multiple(sg_work *work, const sg_range *a, sg_int factor, const sg_range *b) {
    if (factor.big || b->modulus.big) {
        sg_range multiple = sg_range_scale(work, b, factor);
        return sg_range_add(work, a, &multiple);
    }
    sg_int low = sg_int_mul(work, factor, factor.small < 0 ? b->max : b->min);
    sg_int high = sg_int_mul(work, factor, factor.small < 0 ? b->min : b->max);
    return tidy(work, sg_int_add(work, a->min, low), sg_int_add(work, a->max, high),
                sg_int_gcd(work, a->modulus, sg_int_mul(work, factor, b->modulus)),
                sg_int_add(work, a->remainder, sg_int_mul(work, factor, b->remainder)));
}

/* (m*i + r)*(n*j + s) differs from r*s by a combination of m*n, m*s and n*r. */
static sg_range multiply(sg_work *work, sg_range a, sg_range b) {
    sg_int min = sg_int_mul(work, a.min, b.min), max = sg_int_mul(work, a.max, b.max);
    if (a.min.small < 0 || b.min.small < 0) {
        sg_int across = sg_int_mul(work, a.min, b.max), back = sg_int_mul(work, a.max, b.min);
        sg_int least = sg_int_min(sg_int_min(min, max), sg_int_min(across, back));
        max = sg_int_max(sg_int_max(min, max), sg_int_max(across, back));
        min = least;
    }
    sg_int modulus = sg_int_gcd(work, sg_int_mul(work, a.modulus, b.modulus),
                                sg_int_gcd(work, sg_int_mul(work, a.modulus, b.remainder),
                                           sg_int_mul(work, b.modulus, a.remainder)));
    return tidy(work, min, max, modulus, sg_int_mul(work, a.remainder, b.remainder));
}

sg_range sg_range_mul(sg_work *work, const sg_range *a, const sg_range *b) {
    return multiply(work, narrow(work, a), narrow(work, b));
}

sg_range sg_range_scale(sg_work *work, const sg_range *a, sg_int factor) {
    if (sg_int_is(factor, 1))
        return *a;
    sg_range constant = sg_range_of(factor);
    return sg_range_mul(work, a, &constant);
}

sg_range sg_range_pow(sg_work *work, const sg_range *a, uint32_t exponent) {
    if (exponent <= 1)
        return exponent ? *a : sg_range_of(ONE);
    sg_range half = sg_range_pow(work, a, exponent / 2);
    sg_range square = sg_range_mul(work, &half, &half);
    if (half.min.small < 0 && half.max.small > 0)
        square = tidy(work, ZERO, square.max, square.modulus, square.remainder);
    if (exponent % 2 == 0)
        return square;
    /* An odd power keeps the order of its base. */
    sg_range power = sg_range_mul(work, &square, a);
    if (a->min.small >= 0 || a->max.small <= 0)
        return power;
    sg_range below = sg_range_between(a->min, ZERO), above = sg_range_between(ZERO, a->max);
    return tidy(work, sg_range_pow(work, &below, exponent).min,
                sg_range_pow(work, &above, exponent).max, power.modulus, power.remainder);
}

/* As the divisor grows without bound, the quotient goes to 0 or -1. */
static sg_int quotient(sg_work *work, sg_int a, sg_int divisor) {
    return sg_int_finite(divisor) ? sg_int_floor_div(work, a, divisor) : sg_int_of(-(a.small < 0));
}

/* For divisors in [least, most] with least >= 1. The quotient grows with the dividend, and moves
 * toward zero as the divisor grows. */
static sg_range divide_by_positive(sg_work *work, const sg_range *a, sg_int least, sg_int most) {
    sg_int min = quotient(work, a->min, a->min.small < 0 ? least : most);
    sg_int max = quotient(work, a->max, a->max.small < 0 ? most : least);
    if (sg_int_equal(least, most) && sg_int_divides(work, least, a->modulus))
        return tidy(work, min, max, sg_int_floor_div(work, a->modulus, least),
                    sg_int_floor_div(work, a->remainder, least));
    return sg_range_between(min, max);
}

sg_range sg_range_floor_div(sg_work *work, const sg_range *a, const sg_range *b) {
    sg_range parts[3];
    size_t count = 0;
    if (b->max.small > 0)
        parts[count++] = divide_by_positive(work, a, sg_int_max(b->min, ONE), b->max);
    if (b->min.small < 0) { /* a // b == -a // -b */
        sg_range negated = sg_range_scale(work, a, sg_int_of(-1));
        parts[count++] = divide_by_positive(
            work, &negated, sg_int_max(sg_int_neg(work, b->max), ONE), sg_int_neg(work, b->min));
    }
    if (!count || sg_range_contains(work, b, ZERO))
        parts[count++] = sg_range_of(ZERO);
    for (size_t i = 1; i < count; i++)
        parts[0] = sg_range_join(work, &parts[0], &parts[i]);
    return parts[0];
}
