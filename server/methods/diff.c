/* The method `diff`. */
#include "guards/reuse/diff.h"

#include "guards/base/words.h"
#include "server/methods/contract.h"

static cJSON *verdict_json(sg_work *work, sg_outcome lost, const char *reason) {
    const char *status = lost == SG_NONE    ? "compatible"
                         : lost == SG_FOUND ? "narrowed"
                                            : "unproved";
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "status", sg_json_string(work, status));
    if (reason)
        sg_json_put(json, "reason", sg_json_string(work, reason));
    return json;
}

static cJSON *run(sg_call *call) {
    sg_work *work = call->work;
    const cJSON *new_json = sg_call_contract_param(call, "new");
    const sg_acceptor *old = sg_read_acceptor(call, sg_call_param(call, "old"), "`old`");
    const sg_acceptor *new = sg_read_acceptor(call, new_json, "`new`");
    new = sg_acceptor_for(new, old->layout);
    old = sg_acceptor_for(old, new->layout);
    sg_diff diff = sg_diff_acceptors(work, old, new);
    cJSON *json = verdict_json(work, diff.lost.outcome, diff.lost.reason);
    if (diff.lost.outcome == SG_FOUND)
        sg_json_put(json, "lost", sg_shapes_json(work, old->scope, diff.lost.sizes));
    if (diff.gained.outcome != SG_UNSETTLED)
        sg_json_put(json, "gained",
                    diff.gained.outcome == SG_FOUND
                        ? sg_shapes_json(work, new->scope, diff.gained.sizes)
                        : sg_json_null(work));
    return json;
}

static cJSON *out_of_time(sg_call *call) {
    return verdict_json(call->work, SG_UNSETTLED, sg_describe_reason(SG_OUT_OF_TIME));
}

const sg_method sg_diff_method = {
    .name = "diff",
    .summary = "Says whether a new contract still accepts every shape that an old one did.",
    .params = (const sg_param[]){{"old", "@code", "The contract of the code in use.", true},
                                 {"new", "@code", "That of the code to replace it.", false},
                                 SG_ENV_PARAM,
                                 SG_ALLOW_PARAM,
                                 {0}},
    .result = "{'type':'object','required':['status'],'properties':{"
              "'status':{'enum':['compatible','narrowed','unproved']},'reason':{'type':'string'},"
              "'lost':@shapes,'gained':{'anyOf':[@shapes,{'type':'null'}]}}}",
    .thorough = true,
    .run = run,
    .out_of_time = out_of_time,
};
