/* The method `explain`. */
#include "guards/bytes/file.h"
#include "guards/explain/model.h"
#include "server/methods/check.h"
#include "server/methods/contract.h"

#include <string.h>

/* Each item like `n=4..64`, from a list of those or from an object. */
static sg_strings read_facts(sg_call *call, const char *name) {
    sg_work *work = call->work;
    const cJSON *json = sg_call_param(call, name);
    const char *what = sg_format(work, "an item of `%s`", name);
    if (!cJSON_IsObject(json))
        return sg_read_strings(work, json, what, sg_read_string);
    sg_strings facts = {0};
    for (const cJSON *item = json->child; item; item = item->next)
        SG_PUSH(work, facts,
                sg_format(work, "%s=%s", item->string, sg_read_expression(work, item, what)));
    return facts;
}

typedef struct {
    sg_explained error;
    cJSON *result;
} explaining;

static void explain_in_model(sg_work *work, const sg_contract *model, void *data) {
    explaining *job = data;
    sg_explained explained = sg_explain_in_model(work, &job->error, model);
    job->result = sg_check_json(work, &explained.contract, &explained.check);
}

static cJSON *explain(sg_call *call) {
    sg_work *work = call->work;
    const char *text = sg_read_string(work, sg_call_param(call, "text"), "`text`");
    sg_message_facts facts = {read_facts(call, "ranges"), read_facts(call, "examples")};
    explaining job = {
        sg_explain_message(work, sg_decode_text(work, (sg_bytes){text, strlen(text)}), &facts),
        NULL};
    const sg_contract *stated = &job.error.contract;
    sg_strings holding = {0};
    for (size_t i = 0; i < stated->guards.count; i++)
        if (job.error.check.is_proved[i])
            SG_PUSH(work, holding, sg_guard_text(work, stated, i));
    if (sg_call_param(call, "model"))
        sg_with_contract(call, sg_call_param(call, "model"), NULL, explain_in_model, &job);
    else
        job.result = sg_check_json(work, stated, &job.error.check);
    sg_json_put(job.result, "holding", sg_json_strings(work, &holding));
    sg_json_put(job.result, "source", sg_json_string(work, job.error.source));
    return job.result;
}

#define FACTS_SCHEMA "{'type':['object','array','string']}"

const sg_method sg_explain_method = {
    .name = "explain",
    .summary = "Explains an error about shapes: PyTorch's, ONNX Runtime's, TensorRT's or JAX's.",
    .params =
        (const sg_param[]){
            {"text", "{'type':'string'}", "The error, with whatever surrounds it.", true},
            {"model", "@code", "The model that failed, in which to check the node.", false},
            {"ranges", FACTS_SCHEMA, "The ranges of Dims that the text lacks, as n=1..64.", false},
            {"examples", FACTS_SCHEMA, "Sizes that a fix has to keep, as n=13.", false},
            {0}},
    .result = sg_check_schema,
    .run = explain,
    .out_of_time = sg_check_out_of_time,
};
