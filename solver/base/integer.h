/* Exact integers with Python's rounding: a machine word, or GMP limbs in an arena on overflow. */
#ifndef SG_INTEGER_H
#define SG_INTEGER_H

#include "solver/base/work.h"

typedef struct sg_big sg_big;

/* Immutable, and passed by value. A result wider than SG_MAX_INTEGER_BITS fails with SG_LIMIT.
 *
 * Open bounds are the two infinities. Comparison, negation, addition (except of opposite
 * infinities), multiplication (where 0 times infinity is 0) and division by a finite number accept
 * them. Nothing else does, unless it says so. */
typedef struct sg_int {
    int64_t small;     /* the value; with `big`, its sign */
    const sg_big *big; /* NULL exactly when the value fits in `small` */
} sg_int;

extern const sg_big sg_infinite_magnitude;

#define SG_INFINITY ((sg_int){1, &sg_infinite_magnitude})
#define SG_MINUS_INFINITY ((sg_int){-1, &sg_infinite_magnitude})

static inline sg_int sg_int_of(int64_t value) {
    return (sg_int){value, NULL};
}
static inline bool sg_int_is(sg_int a, int64_t value) {
    return !a.big && a.small == value;
}
static inline bool sg_int_finite(sg_int a) {
    return a.big != &sg_infinite_magnitude;
}
static inline int sg_int_sign(sg_int a) {
    return (a.small > 0) - (a.small < 0);
}

/* The slow halves of the inline functions below. */
int sg_big_compare(sg_int a, sg_int b); /* neither is small */
sg_int sg_big_neg(sg_work *work, sg_int a);
sg_int sg_big_add(sg_work *work, sg_int a, sg_int b);
sg_int sg_big_mul(sg_work *work, sg_int a, sg_int b);

/* -1, 0 or 1. */
static inline int sg_int_compare(sg_int a, sg_int b) {
    if (a.big && b.big)
        return sg_big_compare(a, b);
    if (a.big || b.big) /* what is not small lies beyond all that is */
        return (int)(a.big ? a.small : -b.small);
    return (a.small > b.small) - (a.small < b.small);
}
static inline bool sg_int_equal(sg_int a, sg_int b) {
    return sg_int_compare(a, b) == 0;
}
static inline bool sg_int_less(sg_int a, sg_int b) {
    return sg_int_compare(a, b) < 0;
}
static inline sg_int sg_int_min(sg_int a, sg_int b) {
    return sg_int_less(b, a) ? b : a;
}
static inline sg_int sg_int_max(sg_int a, sg_int b) {
    return sg_int_less(a, b) ? b : a;
}

static inline sg_int sg_int_neg(sg_work *work, sg_int a) {
    return a.big || a.small == INT64_MIN ? sg_big_neg(work, a) : sg_int_of(-a.small);
}
static inline sg_int sg_int_abs(sg_work *work, sg_int a) {
    return a.small < 0 ? sg_int_neg(work, a) : a;
}
static inline sg_int sg_int_add(sg_work *work, sg_int a, sg_int b) {
    int64_t sum;
    if (a.big || b.big || __builtin_add_overflow(a.small, b.small, &sum))
        return sg_big_add(work, a, b);
    return sg_int_of(sum);
}
static inline sg_int sg_int_sub(sg_work *work, sg_int a, sg_int b) {
    return sg_int_add(work, a, sg_int_neg(work, b));
}
static inline sg_int sg_int_plus(sg_work *work, sg_int a, int64_t b) {
    return sg_int_add(work, a, sg_int_of(b));
}
static inline sg_int sg_int_mul(sg_work *work, sg_int a, sg_int b) {
    int64_t product;
    if (a.big || b.big || __builtin_mul_overflow(a.small, b.small, &product))
        return sg_big_mul(work, a, b);
    return sg_int_of(product);
}

/* Python's `//` and `%`, and the quotient rounded up. The divisor is not 0. */
sg_int sg_int_floor_div(sg_work *work, sg_int a, sg_int b);
sg_int sg_int_ceil_div(sg_work *work, sg_int a, sg_int b);
sg_int sg_int_mod(sg_work *work, sg_int a, sg_int b);

/* Whether `a` is a multiple of `divisor`. Only 0 is a multiple of 0. */
bool sg_int_divides(sg_work *work, sg_int divisor, sg_int a);

/* Never negative; gcd(0, 0) is 0. */
sg_int sg_int_gcd(sg_work *work, sg_int a, sg_int b);

/* The square root, rounded down, of a number that is not negative. It may be infinite. */
sg_int sg_int_sqrt(sg_work *work, sg_int a);

/* The x in [0, modulus) with a*x = 1 (mod modulus), for a positive modulus coprime to `a`. */
sg_int sg_int_inverse(sg_work *work, sg_int a, sg_int modulus);

sg_int sg_int_pow(sg_work *work, sg_int base, uint64_t exponent);

/* `&`, `|` or `^`, named by its character, on two's complement of unlimited width. */
sg_int sg_int_bitwise(sg_work *work, char operation, sg_int a, sg_int b);

/* The bits in the magnitude: 0 for 0, and SIZE_MAX for an infinity. */
size_t sg_int_bits(sg_int a);
uint64_t sg_int_hash(sg_int a);

/* The double nearest to a/b, ties to even, or an infinity on overflow. `b` is not 0. */
double sg_int_ratio(sg_work *work, sg_int a, sg_int b);

/* A finite double, truncated. */
sg_int sg_int_from_double(sg_work *work, double value);

/* Reads an optional `-` and digits in `base` (2 to 16). Returns false for any other text. */
bool sg_int_parse(sg_work *work, const char *text, size_t length, int base, sg_int *value);

/* Decimal digits; "inf" and "-inf" for the infinities. */
const char *sg_int_string(sg_work *work, sg_int a);

/* The same value with its limbs in `arena`, so that it can outlive the request. */
sg_int sg_int_copy(sg_work *work, sg_arena *arena, sg_int a);

/* Whether none of these values has limbs in an arena, so that they outlive its release. */
static inline bool sg_ints_stand_alone(const sg_int *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i].big && sg_int_finite(values[i]))
            return false;
    return true;
}

#endif
