/* Interval arithmetic on terms, in machine words. It is far weaker than the algebra, and settles
 * most real questions in a tenth of the time. */
#ifndef SG_INTERVALS_H
#define SG_INTERVALS_H

#include "solver/lang/scope.h"
#include "solver/lang/tape.h"

/* Whether the tape's first root is shown to be true nowhere within the bounds of the symbols. */
bool sg_intervals_refute(sg_work *work, const sg_scope *scope, const sg_tape *tape);

/* The same for each root of the tape. */
const bool *sg_intervals_refute_each(sg_work *work, const sg_scope *scope, const sg_tape *tape);

#endif
