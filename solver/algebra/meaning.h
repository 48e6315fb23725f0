/* A term as the algebra sees it. */
#ifndef SG_MEANING_H
#define SG_MEANING_H

#include "solver/algebra/formula.h"

typedef struct sg_float sg_float;

/* What a term means wherever it is evaluated without raising. */
typedef struct sg_meaning {
    bool has_poly;
    sg_poly poly;
    sg_range range;       /* of the polynomial, at every point */
    sg_formula *truth;    /* or NULL until it is needed */
    const sg_float *real; /* instead of the polynomial, for what may be a float */
    sg_formula *defined;  /* when the operator itself does not raise, or NULL if that is unknown */
} sg_meaning;

sg_meaning sg_meaning_of(sg_algebra *algebra, sg_poly p);

/* New variables, for what the algebra cannot express. `term` may be NULL. */
sg_meaning sg_unknown_integer(sg_algebra *algebra, const sg_term *term, sg_range range);
sg_formula *sg_unknown_truth(sg_algebra *algebra, const sg_term *term);

#endif
