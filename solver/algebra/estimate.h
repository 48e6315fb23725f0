/* Bounds on polynomials, from what is known. All are sound; none is complete. */
#ifndef SG_ESTIMATE_H
#define SG_ESTIMATE_H

#include "solver/algebra/knowledge.h"

sg_range sg_monomial_range(sg_algebra *algebra, const sg_monomial *monomial);

/* Interval and congruence arithmetic on the summands, and what is known of the whole. */
sg_range sg_poly_range(sg_algebra *algebra, sg_poly p);

/* These also follow how atoms depend on each other, within `algebra->effort`. */
sg_range sg_poly_tight_range(sg_algebra *algebra, sg_poly p);
bool sg_at_least(sg_algebra *algebra, sg_poly p, int64_t least);
bool sg_at_most(sg_algebra *algebra, sg_poly p, int64_t most);
bool sg_nonzero(sg_algebra *algebra, sg_poly p);

#endif
