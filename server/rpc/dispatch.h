/* Runs the method of one valid request. */
#ifndef SG_DISPATCH_H
#define SG_DISPATCH_H

#include "server/rpc/message.h"
#include "server/rpc/method.h"
#include "server/rpc/request.h"

/* Fails, naming the nearest method, if there is none of this name. */
const sg_method *sg_find_method(sg_work *work, const char *name);

bool sg_touches_state(const sg_method *method, const sg_request *request);

/* Gives the call's work the request's `effort` and `timeout_ms`, or else the service's. Time counts
 * from `started`. */
void sg_set_budget(sg_call *call, int64_t started);

/* State may have changed by the time of the reply, so that is written however late it is. */
void sg_lift_budget(sg_work *work);

typedef struct sg_result {
    sg_text text;
    bool remembered;
} sg_result;

/* `call` has its work, service, request and conditions. Whatever happens, end it afterwards. */
sg_result sg_dispatch(sg_call *call, const sg_method *method);
void sg_call_end(sg_call *call, bool succeeded);

#endif
