/* Asking Z3, through the work's oracle. No model is believed before it has been evaluated. */
#ifndef SG_CONSULT_H
#define SG_CONSULT_H

#include "solver/algebra/algebra.h"
#include "solver/prove/finding.h"
#include "solver/prove/trials.h"

/* Makes a few short attempts in different ways, which settles more than one long one. `algebra`
 * holds the problem, or is NULL. With SG_FOUND the point is `trials->point`. */
sg_finding sg_consult(sg_trials *trials, sg_algebra *algebra);

/* Rechecks that the problem has no solution, and fails with SG_DISPUTED if Z3 finds one. */
void sg_verify_none(sg_trials *trials, sg_stage claimed_by);

#endif
