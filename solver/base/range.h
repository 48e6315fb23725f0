/* An interval and a congruence, as one value. */
#ifndef SG_RANGE_H
#define SG_RANGE_H

#include "solver/base/integer.h"

/* The integers x with min <= x <= max and x % modulus == remainder. The bounds may be infinite;
 * finite ones are members. A single value has modulus 0 and itself as the remainder. */
typedef struct sg_range {
    sg_int min, max;
    sg_int modulus, remainder;
} sg_range;

sg_range sg_range_between(sg_int min, sg_int max);

static inline sg_range sg_range_all(void) {
    return sg_range_between(SG_MINUS_INFINITY, SG_INFINITY);
}
static inline sg_range sg_range_of(sg_int value) {
    return (sg_range){value, value, sg_int_of(0), value};
}
static inline bool sg_range_empty(const sg_range *range) {
    return sg_int_less(range->max, range->min);
}
static inline bool sg_range_single(const sg_range *range) {
    return sg_int_equal(range->min, range->max);
}

bool sg_range_contains(sg_work *work, const sg_range *range, sg_int value);

/* The values in both; possibly empty. */
sg_range sg_range_meet(sg_work *work, const sg_range *a, const sg_range *b);

/* These take ranges that are not empty, and return one that holds every possible result. */
sg_range sg_range_join(sg_work *work, const sg_range *a, const sg_range *b);
sg_range sg_range_add(sg_work *work, const sg_range *a, const sg_range *b);
sg_range sg_range_add_multiple(sg_work *work, const sg_range *a, sg_int factor, const sg_range *b);
sg_range sg_range_mul(sg_work *work, const sg_range *a, const sg_range *b);
sg_range sg_range_scale(sg_work *work, const sg_range *a, sg_int factor);
sg_range sg_range_pow(sg_work *work, const sg_range *a, uint32_t exponent);

/* Floor division, where a divisor of 0 gives 0. */
sg_range sg_range_floor_div(sg_work *work, const sg_range *a, const sg_range *b);

/* Gives back the memory taken since `mark`, unless a large number of `range` may lie in it. */
static inline void sg_release_all_but(sg_work *work, sg_arena_mark mark, const sg_range *range) {
    const sg_int parts[] = {range->min, range->max, range->modulus, range->remainder};
    if (sg_ints_stand_alone(parts, SG_COUNT_OF(parts)))
        sg_arena_release(&work->arena, mark);
}

#endif
