/* Failures that the input is to blame for, and saying where in the input. */
#ifndef SG_BLAME_H
#define SG_BLAME_H

#include "solver/base/work.h"

/* Whether `body` succeeded. Failures that the input is not to blame for are passed on. */
bool sg_attempt(sg_work *work, void (*body)(sg_work *, void *), void *data);

/* Runs `body`, and puts `place` in front of the message of such a failure. */
void sg_in_place(sg_work *work, const char *place, void (*body)(sg_work *, void *), void *data);

#endif
