/* Moving one symbol until one comparison changes its truth. */
#ifndef SG_LINE_H
#define SG_LINE_H

#include "solver/base/range.h"
#include "solver/lang/eval.h"

typedef struct sg_line {
    sg_work *work;
    const sg_tape *tape; /* of the comparison; any other term is compared with 0 */
    sg_value *values;    /* scratch, for as many steps */
    sg_int *point;
    size_t symbol;
    const sg_range *range; /* that the symbol stays in */
    bool wanted;
} sg_line;

/* For each step of a tape up to `culprit`, whose truth is not as wanted at `values`: 1 or -1 if
 * moving it that way seems to help, 0 if that is unclear, or SG_NO_PULL if it plays no part. */
enum {
    SG_NO_PULL = 2
};
const int *sg_pulls(sg_work *work, const sg_tape *tape, const sg_value *values, size_t culprit,
                    bool wanted);

/* Looks in `direction`, 1 or -1, first. If it finds nothing, the point is as it was. */
bool sg_search_line(const sg_line *line, int direction);

#endif
