/* Does new code still accept all that the old code did? */
#ifndef SG_DIFF_H
#define SG_DIFF_H

#include "guards/reuse/acceptor.h"

/* Whether one acceptor takes shapes that another does not. */
typedef struct sg_excess {
    sg_outcome outcome;
    const sg_int *sizes; /* SG_FOUND: a point of the first one's scope, as small as was found */
    const char *reason;  /* why the other does not take them, or why it is unsettled */
} sg_excess;

typedef struct sg_diff {
    sg_excess lost, gained;
} sg_diff;

/* Running out of time is an outcome. */
sg_diff sg_diff_acceptors(sg_work *work, const sg_acceptor *old, const sg_acceptor *new);

#endif
