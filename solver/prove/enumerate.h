/* Settling a problem by evaluating it at every point of a small box. */
#ifndef SG_ENUMERATE_H
#define SG_ENUMERATE_H

#include "solver/prove/finding.h"
#include "solver/prove/trials.h"

/* `trials->ranges` must hold every solution. With SG_FOUND, `trials->point` is one. It does
 * nothing if the box would take more than about `steps` steps. */
sg_outcome sg_enumerate(sg_trials *trials, uint64_t steps);

#endif
