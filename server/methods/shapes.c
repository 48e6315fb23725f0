/* The method `shapes`. */
#include "guards/base/blame.h"
#include "guards/base/words.h"
#include "guards/contract/scope_json.h"
#include "server/methods/contract.h"
#include "server/methods/model.h"

/* Null for a formula that is too long to print. */
static cJSON *formula_json(sg_work *work, const sg_scope *scope, const sg_term *term) {
    return term->op == SG_CONSTANT ? sg_json_int(work, term->integer)
                                   : sg_json_string(work, sg_print_or(work, scope, term, NULL));
}

static cJSON *tensors_json(sg_work *work, const sg_scope *scope, const sg_summary *summary) {
    cJSON *tensors = sg_json_object(work);
    const cJSON **printed = SG_NEW_ZEROED(work, const cJSON *, scope->terms.next_id);
    for (size_t i = 0; i < summary->tensors.count; i++) {
        const sg_named_shape *shape = &summary->tensors.items[i];
        cJSON *dims = sg_json_put(tensors, shape->name,
                                  shape->dims ? sg_json_array(work) : sg_json_null(work));
        for (size_t axis = 0; shape->dims && axis < shape->rank; axis++) {
            const sg_term *dim = shape->dims[axis];
            if (!printed[dim->id])
                printed[dim->id] = formula_json(work, scope, dim);
            sg_json_append(dims, sg_json_copy(work, printed[dim->id]));
        }
    }
    return tensors;
}

static cJSON *peak_json(sg_work *work, const sg_contract *contract, const sg_costs *costs) {
    if (!costs->count)
        return sg_json_null(work);
    sg_peak peak = sg_find_peak(work, contract, costs);
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "formula", formula_json(work, contract->scope, peak.formula));
    sg_json_put(json, "max", sg_json_int(work, peak.bound));
    if (peak.at) {
        sg_json_put(json, "at", sg_point_json(work, contract->scope, peak.at));
        sg_json_put(json, "node", sg_json_string(work, peak.cost->origin.node));
    }
    return json;
}

typedef struct describing {
    sg_call *call;
    cJSON *result;
} describing;

static void describe(sg_work *work, void *data) {
    describing *job = data;
    sg_model model = sg_call_model(job->call, job->call->params, true);
    const sg_contract *contract = &model.contract;
    const sg_summary *summary = model.summary;
    if (!summary)
        sg_fail(work, SG_INVALID, "is a contract, and has no graph with tensors");
    cJSON *json = job->result = sg_json_object(work);
    cJSON *symbols = sg_json_remove(sg_scope_json(work, contract->scope, NULL), "symbols");
    sg_json_put(json, "symbols", symbols ? symbols : sg_json_object(work));
    sg_json_put(json, "outputs", sg_json_strings(work, &summary->outputs));
    sg_json_put(json, "tensors", tensors_json(work, contract->scope, summary));
    sg_json_put(json, "largest_tensor", peak_json(work, contract, &summary->elements));
    sg_json_put(json, "peak_bytes", peak_json(work, contract, &summary->bytes));
    sg_json_put(json, "complete", sg_json_bool(work, summary->is_whole));
    sg_json_put(json, "notes", sg_json_strings(work, &contract->notes));
    sg_json_put(json, "unread", sg_json_strings(work, &contract->unread));
}

static cJSON *run(sg_call *call) {
    describing job = {call, NULL};
    sg_in_place(call->work, sg_model_label(call->params), describe, &job);
    return job.result;
}

#define PEAK_SCHEMA                                                                                \
    "{'type':['object','null'],'properties':{'formula':{'type':['integer','string','null']},"      \
    "'max':{'type':['integer','null']},'at':@point,'node':{'type':'string'}}}"

const sg_method sg_shapes_method = {
    .name = "shapes",
    .summary = "Gives the shape of each tensor of a model as formulas, and what the model costs.",
    .params = sg_model_param_list,
    .result = "{'type':'object','required':['symbols','outputs','tensors'],'properties':{"
              "'symbols':@symbols,'outputs':" SG_STRINGS_SCHEMA ",'tensors':{'type':'object'},"
              "'largest_tensor':" PEAK_SCHEMA ",'peak_bytes':" PEAK_SCHEMA ","
              "'complete':{'type':'boolean'},'notes':" SG_STRINGS_SCHEMA
              ",'unread':" SG_STRINGS_SCHEMA "}}",
    .run = run,
};
