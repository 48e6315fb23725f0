/* Counts and logs a request that has been answered. */
#ifndef SG_RECORD_H
#define SG_RECORD_H

#include "server/rpc/method.h"

/* `answerer` is a stage, SG_BY_MEMORY or SG_BY_ERROR. The call has not been ended yet. */
void sg_record(sg_call *call, sg_status status, int answerer, int64_t started);

const char *sg_answerer_name(int answerer);

#endif
