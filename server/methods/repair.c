/* The method `repair`. */
#include "guards/repair/repair.h"

#include "guards/base/blame.h"
#include "guards/contract/contract_json.h"
#include "guards/read/project.h"
#include "server/methods/contract.h"
#include "server/methods/model.h"

#include <string.h>

typedef struct repairing {
    sg_call *call;
    sg_repair_options options;
    sg_repair result;
} repairing;

static void repair_file(sg_work *work, const sg_file *file, void *data) {
    repairing *job = data;
    job->result = sg_repair_onnx(work, file, &job->options);
}

static void repair_model(sg_work *work, void *data) {
    (void)work;
    repairing *job = data;
    sg_with_model_file(job->call, job->call->params, repair_file, job);
}

static cJSON *item_of(sg_work *work, cJSON *list, const char *kind, const sg_origin *origin) {
    cJSON *json = sg_json_append(list, sg_json_object(work));
    sg_json_put(json, "kind", sg_json_string(work, kind));
    sg_json_put(json, "origin", sg_place_json(work, origin));
    return json;
}

static cJSON *result_json(sg_work *work, const sg_repair *repair, bool is_dry) {
    cJSON *json = sg_json_object(work);
    bool is_refused = false;
    for (size_t i = 0; i < repair->obstacles.count; i++)
        is_refused |= repair->obstacles.items[i].kind != SG_NOT_PROVED &&
                      repair->obstacles.items[i].kind != SG_NO_RULE;
    sg_json_put(json, "status",
                sg_json_string(work, is_refused                ? "refused"
                                     : repair->obstacles.count ? "unproved"
                                                               : "ok"));
    sg_json_put(json, "written", sg_json_bool(work, !is_dry && !repair->obstacles.count));
    cJSON *changes = sg_json_put(json, "changes", sg_json_array(work));
    for (size_t i = 0; i < repair->changes.count; i++) {
        const sg_change *change = &repair->changes.items[i];
        cJSON *item = item_of(work, changes, sg_change_names[change->kind], &change->origin);
        sg_json_put(item, "old", sg_json_string(work, change->before));
        sg_json_put(item, "new", sg_json_string(work, change->after));
    }
    cJSON *obstacles = sg_json_put(json, "obstacles", sg_json_array(work));
    for (size_t i = 0; i < repair->obstacles.count; i++) {
        const sg_obstacle *obstacle = &repair->obstacles.items[i];
        cJSON *item =
            item_of(work, obstacles, sg_obstacle_names[obstacle->kind], &obstacle->origin);
        sg_json_put(item, "message", sg_json_string(work, obstacle->message));
        sg_json_put(item, "remedies", sg_json_strings(work, &obstacle->remedies));
    }
    sg_json_put(json, "notes", sg_json_strings(work, &repair->notes));
    if (repair->obstacles.count)
        return json;
    sg_json_put(json, "sizes", sg_json_strings(work, &repair->sizes));
    sg_json_put(json, "old_nodes", sg_json_size(work, repair->old_nodes));
    sg_json_put(json, "new_nodes", sg_json_size(work, repair->new_nodes));
    return json;
}

static const char *optional_text(sg_call *call, const char *name) {
    const cJSON *json = sg_call_param(call, name);
    return json ? sg_read_string(call->work, json, sg_format(call->work, "`%s`", name)) : NULL;
}

static cJSON *run(sg_call *call) {
    sg_work *work = call->work;
    const char *output = optional_text(call, "output");
    bool is_dry = sg_read_flag(work, sg_call_param(call, "dry_run"), "`dry_run`");
    if (!is_dry && (!output || !*output))
        sg_fail(work, SG_INVALID, "give an `output`, or ask for a `dry_run`");
    if (work->defer_at)
        sg_fail(work, SG_DEFERRED, "a file may be slow to write");
    repairing job = {
        call,
        .options = {
            sg_read_model_options(work, call->params),
            is_dry ? NULL : sg_callers_path(call, output), optional_text(call, "batch"),
            sg_read_strings(work, sg_call_param(call, "keep"), "an item of `keep`", sg_read_string),
            sg_read_strings(work, sg_call_param(call, "set"), "an item of `set`", sg_read_string),
            sg_read_allowed(work, call->params)}};
    sg_in_place(work, sg_model_label(call->params), repair_model, &job);
    return result_json(work, &job.result, is_dry);
}

#define TEXT "{'type':'string'}"
#define TEXTS "{'type':['string','array']}"
#define ORIGIN "'origin':{'type':'object'}"

const sg_method sg_repair_method = {
    .name = "repair",
    .summary = "Writes an ONNX model that is proved to run at other sizes, or lists what stands in "
               "the way.",
    .params =
        (const sg_param[]){
            SG_MODEL_PARAMS,
            {"output", TEXT, "The path of the new model.", false},
            {"dry_run", "{'type':'boolean'}", "Prove and report, but write nothing.", false},
            {"batch", TEXT, "The size that counts rows, or none.", false},
            {"keep", TEXTS, "Patterns for the nodes whose constants are no sizes.", false},
            {"set", TEXTS, "Formulas for constants, as NODE=FORMULA,...", false},
            {"allow", TEXTS, "The kinds of what was not examined that may pass.", false},
            {0}},
    .result =
        "{'type':'object','required':['status','written','changes','obstacles'],'properties':{"
        "'status':{'enum':['ok','refused','unproved']},'written':{'type':'boolean'},"
        "'changes':{'type':'array','items':{'type':'object','properties':{"
        "'kind':{'enum':['operand','operator','repeated','folded','declared']}," ORIGIN
        ",'old':" TEXT ",'new':" TEXT "}}},"
        "'obstacles':{'type':'array','items':{'type':'object','properties':{"
        "'kind':{'enum':['maybe_a_size','made_for_example','several_readings','mixes_rows',"
        "'no_rule','fails','unproved']}," ORIGIN ",'message':" TEXT ",'remedies':" SG_STRINGS_SCHEMA
        "}}},"
        "'notes':" SG_STRINGS_SCHEMA ",'sizes':" SG_STRINGS_SCHEMA ","
        "'old_nodes':{'type':'integer'},'new_nodes':{'type':'integer'}}}",
    .stateful = true,
    .thorough = true,
    .run = run,
};
