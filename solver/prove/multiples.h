/* Refutes polynomial inequalities by a sum of their multiples, as the bounds of an index with
 * symbolic strides need. It goes further than products.h, and costs more. */
#ifndef SG_MULTIPLES_H
#define SG_MULTIPLES_H

#include "solver/prove/linear.h"

/* The first `of_goal` inequalities are those that the others are to cancel. */
bool sg_multiples_refute(sg_algebra *algebra, const sg_inequalities *inequalities, size_t of_goal);

#endif
