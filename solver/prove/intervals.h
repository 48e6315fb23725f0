/* Interval arithmetic on terms, in machine words. It is far weaker than the algebra, and settles
 * most real questions in a tenth of the time. */
#ifndef SG_INTERVALS_H
#define SG_INTERVALS_H

#include "solver/lang/scope.h"
#include "solver/lang/tape.h"

/* An end that reaches this, outward, is open. Two ends add without overflow. */
#define SG_OPEN_END ((int64_t)1 << 61)

/* Holds a step's value wherever it has one. */
typedef struct sg_interval {
    int64_t low, high;
} sg_interval;

/* Of a step that is no float and has none below it, given those of the steps before it. */
sg_interval sg_interval_of(const sg_scope *scope, const sg_step *step, const sg_interval *known);

/* Whether the tape's first root is shown to be true nowhere within the bounds of the symbols. */
bool sg_intervals_refute(sg_work *work, const sg_scope *scope, const sg_tape *tape);

/* The same for each root of the tape. */
const bool *sg_intervals_refute_each(sg_work *work, const sg_scope *scope, const sg_tape *tape);

#endif
