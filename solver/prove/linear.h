/* Fourier-Motzkin elimination, with each monomial as one integer unknown. */
#ifndef SG_LINEAR_H
#define SG_LINEAR_H

#include "solver/algebra/algebra.h"

/* Each polynomial is at least 0. */
typedef SG_VECTOR(sg_poly) sg_inequalities;

/* True if these, with the ranges of their monomials, have no integer solution. False says nothing:
 * elimination rounds inward but is not complete, and stops when the rows multiply. */
bool sg_linear_refutes(sg_algebra *algebra, const sg_inequalities *inequalities);

#endif
