/* Loading a problem into the algebra. */
#ifndef SG_HYPOTHESES_H
#define SG_HYPOTHESES_H

#include "solver/algebra/translate.h"
#include "solver/prove/problem.h"

/* Assumes the problem's facts in a new algebra, and that its goal has a value; whether the goal is
 * true is left to the caller. The goal is the last root of the translation's tape. */
sg_translation *sg_assume_facts(sg_work *work, const sg_problem *problem);

static inline size_t sg_goal_step(const sg_translation *translation) {
    return translation->tape->roots[translation->tape->root_count - 1];
}

#endif
