/* May an expression be computed in signed integers of some width? */
#ifndef SG_FITS_H
#define SG_FITS_H

#include "solver/lang/parse.h"
#include "solver/search.h"

typedef struct sg_fit {
    sg_finding overflow;          /* SG_NONE if every part fits at every point */
    const sg_subexpression *part; /* SG_FOUND: the first that overflows at the point */
} sg_fit;

/* A part counts wherever it has a value, even on a branch that is not taken there. Settles the
 * scope and adds terms to it. */
sg_fit sg_find_overflow(sg_work *work, sg_scope *scope, const sg_subexpressions *parts,
                        size_t bits);

/* A fork of the scope that has a point, and bounds within which every part is proved to fit; or
 * NULL. The symbols are first given one common limit, and each is then widened as far as it goes.
 */
const sg_scope *sg_widest_fit(sg_work *work, sg_scope *scope, const sg_subexpressions *parts,
                              size_t bits);

#endif
