/* Picks, from hundreds of inequalities, a few that contradict each other. It computes in floating
 * point, so its choice proves nothing until `sg_linear_refutes` has confirmed it. */
#ifndef SG_SIMPLEX_H
#define SG_SIMPLEX_H

#include "solver/prove/linear.h"

/* Each monomial is an unknown of its own, within its range. Empty if it finds no conflict. */
sg_inequalities sg_guess_conflict(sg_algebra *algebra, const sg_inequalities *inequalities);

#endif
