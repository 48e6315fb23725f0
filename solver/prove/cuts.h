/* What only integers make true of an inequality with a symbolic stride: `s*x < s*n` is `x < n`. */
#ifndef SG_CUTS_H
#define SG_CUTS_H

#include "solver/prove/linear.h"

/* Assumes what follows in that way from one of the inequalities, or from the sum of two. Returns
 * whether anything was new. The first `of_goal` are the goal's. */
bool sg_assume_cuts(sg_algebra *algebra, const sg_inequalities *inequalities, size_t of_goal);

#endif
