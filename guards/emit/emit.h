/* Plans as code that stands alone. docs/guards.md describes it. */
#ifndef SG_EMIT_H
#define SG_EMIT_H

#include "guards/emit/plan.h"

typedef struct sg_emission {
    const sg_plan *plans;
    size_t count;
    /* What the dispatcher returns for each plan. If NULL, there is one plan and no dispatcher. */
    const size_t *entries;
    const char *accepts, *contains, *dispatch; /* the functions' names; see names.h */
    int64_t searching;                         /* the deadline for searches */
} sg_emission;

/* These fail with SG_LIMIT if a test cannot be written exactly. */
const char *sg_emit_python(sg_work *work, const sg_emission *emission);
const char *sg_emit_c(sg_work *work, const sg_emission *emission);

#endif
