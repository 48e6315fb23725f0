#include "server/rpc/message.h"
#include "server/rpc/method.h"
#include "server/rpc/request.h"

static cJSON *cancel_request(sg_call *call) {
    const cJSON *id = sg_call_param(call, "id");
    if (!id->valuestring)
        sg_fail(call->work, SG_INVALID, "`id` must be a string or a number");
    if (call->conditions->cancel)
        call->conditions->cancel(call->conditions->client, sg_id_hash(id));
    call->never_remember = true;
    return sg_json_object(call->work);
}

/* It is not `stateful`, because it must overtake the request that it names. */
const sg_method sg_cancel_method = {
    .name = "$/cancelRequest",
    .summary = "Cancels a request of this connection, unless it has been answered.",
    .params =
        (const sg_param[]){{"id", "{'type':['string','number']}", "The request's id.", true}, {0}},
    .result = "{'type':'object','properties':{}}",
    .run = cancel_request,
};
