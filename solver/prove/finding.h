/* What a search finds, and by which stage. */
#ifndef SG_FINDING_H
#define SG_FINDING_H

#include "solver/base/integer.h"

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

#endif
