/* The accepted shapes to pad to, and to crop to. */
#ifndef SG_NEAREST_H
#define SG_NEAREST_H

#include "guards/reuse/acceptor.h"

typedef struct sg_nearest_sizes {
    sg_finding finding; /* its point is a row of the acceptor's dimensions */
    bool exact;         /* it is proved that no accepted row on that side is nearer */
} sg_nearest_sizes;

/* Among the accepted rows with no size below the given one, that with the fewest elements; or,
 * unless `above`, with none above it and the most. `given` is a row that is negative for the inputs
 * that it leaves open. Those do not count, and come out as small as they can be. */
sg_nearest_sizes sg_find_nearest(sg_work *work, const sg_acceptor *acceptor, const sg_int *given,
                                 bool above);

#endif
