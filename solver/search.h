/* The one question that all others reduce to: is there a point at which this term is true? */
#ifndef SG_SEARCH_H
#define SG_SEARCH_H

#include "solver/lang/scope.h"

/* Cheapest first. */
typedef enum sg_stage {
    SG_BY_NOTHING,
    SG_BY_NORMAL_FORM,
    SG_BY_INTERVALS,
    SG_BY_TRIAL_POINTS,
    SG_BY_LINEAR,
    SG_BY_CASE_SPLIT,
    SG_BY_ENUMERATION,
    SG_BY_Z3,
    SG_STAGE_COUNT,
} sg_stage;

typedef enum sg_reason {
    SG_NO_REASON,
    SG_VARIES,
    SG_OUT_OF_TIME,
    SG_UNSUPPORTED,
    SG_WORKER_FAILED,
} sg_reason;

/* As the protocol spells them. */
const char *sg_stage_name(sg_stage stage);
const char *sg_reason_name(sg_reason reason);

typedef enum sg_outcome {
    SG_FOUND,
    SG_NONE,
    SG_UNSETTLED
} sg_outcome;

typedef struct sg_finding {
    sg_outcome outcome;
    const sg_int *point; /* SG_FOUND: evaluated, with a value for every symbol */
    sg_reason reason;    /* SG_UNSETTLED: why the search stopped */
    sg_stage by;
} sg_finding;

/* Looks for a point of `scope` at which `goal` has a true value; where it raises, it is not true.
 * The scope need not be settled, but then the search has to satisfy all of its facts itself.
 *
 * Running out of time is an outcome, not a failure. To share a budget among several searches,
 * bring `work->deadline` forward for each and restore it afterwards. Scratch memory is released
 * on return, so a loop of searches does not grow. */
sg_finding sg_search(sg_work *work, const sg_scope *scope, const sg_term *goal);

/* The same, in at most this share of the time that is left. */
sg_finding sg_search_within(sg_work *work, const sg_scope *scope, const sg_term *goal, int percent);

/* Searches the scope for a point, once, and remembers it; the hints are tried first. Fails with
 * SG_CONTRADICTION if it is proved that there is none. Returns whether it has one. */
bool sg_settle(sg_work *work, sg_scope *scope);

/* The same for a scope that has gained symbols, inputs and facts since it was `before`. It costs as
 * much as was added and what is linked to that, unless it ends in a contradiction. */
void sg_settle_additions(sg_work *work, sg_scope *scope, const sg_scope *before);

/* Looks for a point at which every symbol that has a hint takes it. */
sg_finding sg_search_example(sg_work *work, const sg_scope *scope);

#endif
