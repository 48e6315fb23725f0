/* Assumed equations, solved for a variable. */
#ifndef SG_EQUATIONS_H
#define SG_EQUATIONS_H

#include "solver/algebra/algebra.h"

/* Gives variables a `replacement`. No replacement ever depends on its own variable. */
void sg_solve_equations(sg_algebra *algebra);

#endif
