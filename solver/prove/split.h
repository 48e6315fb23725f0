/* Choosing what to split cases on. The choice affects only how much is proved, never soundness. */
#ifndef SG_SPLIT_H
#define SG_SPLIT_H

#include "solver/prove/survey.h"

/* A literal that is not settled yet, or NULL if no split is promising. */
sg_formula *sg_choose_split(sg_algebra *algebra, const sg_survey *survey);

#endif
