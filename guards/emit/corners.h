/* Tests on a box of sizes that are true only if a plan's tests hold all over it. */
#ifndef SG_CORNERS_H
#define SG_CORNERS_H

#include "guards/emit/plan.h"

typedef struct sg_box_tests {
    sg_scope *scope;    /* symbol i is the least size of dimension i, and then come the greatest */
    sg_term_list tests; /* one that raises is false */
} sg_box_tests;

/* They assume a box inside the plan's ranges, with a single size wherever a range has gaps. They
 * are exact for single sizes, and for each test that is proved to be monotone by `searching`. */
sg_box_tests sg_test_corners(sg_work *work, int64_t searching, const sg_plan *plan);

#endif
