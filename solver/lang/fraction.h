/* SymPy's exact fractions, lowered to integer terms while they are parsed. */
#ifndef SG_FRACTION_H
#define SG_FRACTION_H

#include "solver/lang/scope.h"

/* `top/bottom`, which raises where `bottom` is 0. Without a bottom it is the plain term `top`. */
typedef struct sg_fraction {
    const sg_term *top, *bottom;
} sg_fraction;

static inline sg_fraction sg_whole(const sg_term *term) {
    return (sg_fraction){term, NULL};
}

/* Applies an operator exactly. One that cannot be, or that meets a float, gets the nearest float
 * of each fraction, as in Python. `/` on two plain integers is Python's too. */
sg_fraction sg_fraction_apply(sg_work *work, sg_terms *terms, sg_op op, const sg_fraction *args,
                              size_t count);

/* Like SG_TRUE_DIV and SG_POW, but integers give an exact fraction. */
sg_fraction sg_fraction_divide(sg_work *work, sg_terms *terms, sg_fraction a, sg_fraction b);
sg_fraction sg_fraction_power(sg_work *work, sg_scope *scope, sg_fraction base,
                              sg_fraction exponent);

/* A plain term that is true where the fraction is; that is nearest to it; and that equals it where
 * it is whole and raises elsewhere. */
const sg_term *sg_fraction_truth(sg_work *work, sg_terms *terms, sg_fraction a);
const sg_term *sg_fraction_nearest(sg_work *work, sg_terms *terms, sg_fraction a);
const sg_term *sg_fraction_if_whole(sg_work *work, sg_terms *terms, sg_fraction a);

#endif
