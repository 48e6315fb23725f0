/* Showing that what is assumed holds at no point. False always means "not shown". */
#ifndef SG_REFUTE_H
#define SG_REFUTE_H

#include "solver/algebra/algebra.h"

/* By substitution, estimates and linear elimination. */
bool sg_refute_directly(sg_algebra *algebra);

/* The same, and then with the dearer methods for products: cuts.h and multiples.h. */
bool sg_refute_thoroughly(sg_algebra *algebra);

typedef bool sg_refuter(sg_algebra *algebra);

/* By splitting into cases, after `sg_refute_directly` has failed. It stops at the first case that
 * it cannot refute, and leaves that open: its ranges are where a point is likely to be. */
bool sg_refute_by_cases(sg_algebra *algebra, sg_refuter *refute);

#endif
