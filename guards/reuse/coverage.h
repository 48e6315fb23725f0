/* Do these variants together serve every shape of a demand? */
#ifndef SG_COVERAGE_H
#define SG_COVERAGE_H

#include "guards/reuse/demand.h"
#include "guards/reuse/index.h"

typedef struct sg_extent {
    sg_int min, max;
} sg_extent;

/* A box has an extent for each symbol of the demand. */
typedef SG_VECTOR(sg_extent *) sg_boxes;

typedef struct sg_coverage {
    sg_outcome gap;      /* SG_NONE if all is served */
    const sg_int *point; /* SG_FOUND: in the gap */
    const char *reason;  /* SG_UNSETTLED: as the protocol spells it */

    sg_boxes uncovered;   /* no point of the demand in these is served */
    bool boxes_complete;  /* and every other point is */
    sg_index_list unused; /* the positions of variants that are proved never to be first */
    bool unused_complete; /* and all others are shown to be first somewhere */
} sg_coverage;

/* Running out of time is an outcome. If `brief`, it only looks for a gap. */
sg_coverage sg_find_coverage(sg_work *work, const sg_variants *variants, const sg_demand *demand,
                             bool brief);

#endif
