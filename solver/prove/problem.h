/* A goal, and the facts of the scope that bear on it. */
#ifndef SG_PROBLEM_H
#define SG_PROBLEM_H

#include "solver/lang/rewrite.h"
#include "solver/lang/scope.h"
#include "solver/lang/tape.h"

/* Changing the values of `symbols` in `start` so that every root of `tape` is true, within their
 * bounds, gives a point of the scope. */
typedef struct sg_problem {
    const sg_scope *scope;
    sg_tape tape;          /* the goal is the first root; then the facts */
    sg_index_list facts;   /* their indices in the scope */
    sg_index_list symbols; /* those of the goal come first */
    size_t goal_symbols;
    const sg_int *start;
} sg_problem;

/* The scope's point, as far as it has one and the bounds allow it; then hints; then the values
 * nearest to 0. NULL if the bounds of some symbol allow nothing. */
const sg_int *sg_starting_point(sg_work *work, const sg_scope *scope);

/* Keeps the facts that may not hold at `start`, and all that share symbols with those or the goal,
 * directly or through other facts. */
sg_problem sg_problem_of(sg_work *work, const sg_scope *scope, const sg_term *goal,
                         const sg_int *start);

/* The goal with at most `most` of the facts nearest to it. It serves only to show that there is no
 * point, and has neither `symbols` nor a `start`. */
sg_problem sg_problem_near(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t most);

static inline const sg_term *sg_problem_root(const sg_problem *problem, size_t root) {
    return problem->tape.steps[problem->tape.roots[root]].term;
}

#endif
