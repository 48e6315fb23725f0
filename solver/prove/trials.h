/* Looking for a point by trying some, and moving one symbol at a time to mend what fails. */
#ifndef SG_TRIALS_H
#define SG_TRIALS_H

#include "solver/base/random.h"
#include "solver/base/range.h"
#include "solver/lang/eval.h"
#include "solver/prove/problem.h"

typedef struct sg_trials {
    sg_work *work;
    const sg_problem *problem;
    sg_int *point;    /* the one being tried */
    sg_range *ranges; /* where to look, for each of the problem's symbols; within its bounds */
    uint32_t *slots;  /* for a symbol of the scope that the problem has, its place there */
    sg_value *values;
    sg_tape *root_tapes; /* made when first needed */
    sg_random random;
    unsigned done;
} sg_trials;

sg_trials *sg_trials_new(sg_work *work, const sg_problem *problem);

/* Makes `count` more trials. If it returns true, `point` solves the problem. */
bool sg_try_points(sg_trials *trials, unsigned count);

/* Tries to reach a solution from `point`, which the caller has set. */
bool sg_mend_point(sg_trials *trials);

#endif
