/* Intervals of doubles. Rounding to nearest never reverses an order, so computing at the ends with
 * the same rounding bounds every result. */
#ifndef SG_SPAN_H
#define SG_SPAN_H

#include "solver/base/range.h"
#include "solver/lang/term.h"

/* Bounds a float, or an integer of any size; an infinite end is open. */
typedef struct sg_span {
    double low, high;
    bool may_be_nan;
} sg_span;

sg_span sg_span_all(void);
sg_span sg_span_of_range(sg_work *work, const sg_range *range);
sg_span sg_span_join(sg_span a, sg_span b);

/* Whether the number is finite, and converts to a float without overflow. */
bool sg_span_finite(sg_span a);

/* Bounds `a op b`, or `op a` for an operator on one number, where that does not raise. */
sg_span sg_span_apply(const sg_term *term, sg_span a, sg_span b);

/* The C library's `pow`, `exp`, `log` and `log2` are not rounded exactly. They are trusted to a
 * relative error of 2^-SG_LIBRARY_BITS, a thousand units in the last place. */
enum {
    SG_LIBRARY_BITS = 42
};

/* Bounds `a ** b`, or an SG_MATH function of `a`. If the bounds are finite, it does not raise.
 * `whole` says that `a` is an integer. */
sg_span sg_span_of_library(const sg_term *term, sg_span a, sg_span b, bool whole);

/* Bounds the result of SG_FLOOR, SG_CEIL, SG_TRUNC or SG_ROUND. */
sg_range sg_span_rounded(sg_work *work, sg_op op, sg_span a);

#endif
