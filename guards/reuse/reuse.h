/* May compiled code be used for these shapes? */
#ifndef SG_REUSE_H
#define SG_REUSE_H

#include "guards/reuse/demand.h"
#include "guards/reuse/index.h"

typedef enum sg_action {
    SG_REUSE,
    SG_RECOMPILE,
    SG_REJECT
} sg_action;

const char *sg_action_name(sg_action action);

typedef struct sg_miss {
    const char *reason;
    const sg_int *point; /* of the demand, and not accepted; or NULL */
} sg_miss;

typedef struct sg_reuse {
    sg_action action;
    size_t position;       /* SG_REUSE: of the variant */
    const sg_miss *misses; /* SG_RECOMPILE, unless brief: one for each variant */
} sg_reuse;

/* Running out of time gives SG_RECOMPILE. With misses, the deadline is moved on to leave time for
 * reporting them. A concrete demand never reaches Z3. */
sg_reuse sg_decide_reuse(sg_work *work, const sg_variants *variants, const sg_demand *demand,
                         bool brief);

/* The narrowest ranges that hold the demand, and all that the variants with its inputs accept. It
 * keeps the moduli and shared sizes that all of them have. It does not search. */
const sg_scope *sg_suggest_ranges(sg_work *work, const sg_variants *variants,
                                  const sg_demand *demand);

#endif
