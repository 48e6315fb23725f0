/* Inequalities that link the monomials of a nonlinear problem, for linear elimination to use. */
#ifndef SG_PRODUCTS_H
#define SG_PRODUCTS_H

#include "solver/prove/linear.h"

/* Appends squares, and products of two things that are at least 0: an inequality or a bound on an
 * atom, and a bound on a monomial. Returns whether it added any. */
bool sg_add_products(sg_algebra *algebra, sg_inequalities *inequalities);

#endif
