/* How far a symbol must move for the roundings in a term to repeat. */
#ifndef SG_PERIOD_H
#define SG_PERIOD_H

#include "solver/lang/eval.h"

enum {
    SG_MAX_PERIOD = 1 << 30
};

/* A guess, from 1 to SG_MAX_PERIOD. `values` are those of the tape's steps at some point, and
 * `moves[i]` says whether symbol i is one of those that move together. */
int64_t sg_period(sg_work *work, const sg_tape *tape, const sg_value *values, const bool *moves);

/* The least common multiple, or `a` if that would pass SG_MAX_PERIOD. */
int64_t sg_common_period(sg_work *work, int64_t a, int64_t b);

#endif
