/* The method `shapes`. */
#include "guards/base/blame.h"
#include "guards/base/words.h"
#include "guards/check/fix.h"
#include "guards/check/naming.h"
#include "guards/contract/scope_json.h"
#include "server/methods/contract.h"
#include "server/methods/model.h"

#include <string.h>

enum {
    READABLE = 100, /* characters of a formula that needs no names */
    WORTH_A_NAME = 32
};

/* Prints each formula once. */
typedef struct printer {
    sg_work *work;
    const sg_scope *scope;
    sg_term_list terms;
    sg_strings texts;     /* NULL for one that is too long to print */
    sg_index_list places; /* by a term's id: its index in those, plus 1 */
    bool has_long;
} printer;

static cJSON *formula_json(printer *self, const sg_term *term) {
    sg_work *work = self->work;
    if (term->op == SG_CONSTANT)
        return sg_json_int(work, term->integer);
    while (self->places.count <= term->id)
        SG_PUSH(work, self->places, 0);
    if (!self->places.items[term->id]) {
        const char *text = sg_print_or(work, self->scope, term, NULL);
        SG_PUSH(work, self->terms, term);
        SG_PUSH(work, self->texts, text);
        self->places.items[term->id] = self->texts.count;
        self->has_long |= text && strlen(text) > READABLE;
    }
    return sg_json_string(work, self->texts.items[self->places.items[term->id] - 1]);
}

static cJSON *tensors_json(printer *self, const sg_summary *summary) {
    sg_work *work = self->work;
    cJSON *tensors = sg_json_object(work);
    for (size_t i = 0; i < summary->tensors.count; i++) {
        const sg_named_shape *shape = &summary->tensors.items[i];
        cJSON *dims = sg_json_put(tensors, shape->name,
                                  shape->dims ? sg_json_array(work) : sg_json_null(work));
        for (size_t axis = 0; shape->dims && axis < shape->rank; axis++)
            sg_json_append(dims, formula_json(self, shape->dims[axis]));
    }
    return tensors;
}

static cJSON *peak_json(printer *self, const sg_contract *contract, const sg_costs *costs) {
    sg_work *work = self->work;
    if (!costs->count)
        return sg_json_null(work);
    sg_peak peak = sg_find_peak(work, contract, costs);
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "formula",
                formula_json(self, sg_own_term(work, contract->scope, peak.formula)));
    sg_json_put(json, "max", sg_json_int(work, peak.bound));
    if (peak.at) {
        sg_json_put(json, "at", sg_point_json(work, contract->scope, peak.at));
        sg_json_put(json, "node", sg_json_string(work, peak.cost->origin.node));
    }
    return json;
}

static void put_short_forms(printer *self, cJSON *json) {
    sg_work *work = self->work;
    sg_scope *named = sg_scope_fork(work, self->scope);
    sg_namings names = sg_name_repeated_parts(work, named, &self->terms, WORTH_A_NAME);
    cJSON *let = sg_json_put(json, "let", sg_json_object(work)),
          *forms = sg_json_put(json, "short", sg_json_object(work));
    for (size_t i = 0; i < names.count; i++)
        sg_json_put(let, names.items[i].name, sg_json_string(work, names.items[i].meaning));
    for (size_t i = 0; i < self->terms.count; i++) {
        const char *text = self->texts.items[i],
                   *shorter = sg_print_or(work, named, self->terms.items[i], text);
        if (text && strcmp(text, shorter) != 0)
            sg_json_put(forms, text, sg_json_string(work, shorter));
    }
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
    printer formulas = {work, .scope = contract->scope};
    sg_json_put(json, "tensors", tensors_json(&formulas, summary));
    sg_json_put(json, "largest_tensor", peak_json(&formulas, contract, &summary->elements));
    sg_json_put(json, "peak_bytes", peak_json(&formulas, contract, &summary->bytes));
    if (formulas.has_long)
        put_short_forms(&formulas, json);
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
              "'let':{'type':'object'},'short':{'type':'object'},'complete':{'type':'boolean'},'"
              "notes':" SG_STRINGS_SCHEMA ",'unread':" SG_STRINGS_SCHEMA "}}",
    .run = run,
};
