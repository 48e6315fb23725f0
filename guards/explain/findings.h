/* Errors that state their own cause, and so need no proof: only saying what they mean. */
#ifndef SG_FINDINGS_H
#define SG_FINDINGS_H

#include "guards/check/check.h"

/* Reads the first known error that starts in `line`. `longer` is that line with those that may
 * continue it, or NULL. The violation has a kind, a message and advice. */
bool sg_read_finding(sg_work *work, const char *line, const char *longer, sg_violation *finding);

/* The user's own file and line, if the text names one; PyTorch's files do not count. */
const sg_origin *sg_user_place(sg_work *work, const char *line);

#endif
