/* The methods `fits` and `point`. */
#include "guards/questions/fits.h"

#include "guards/questions/witness.h"
#include "server/methods/question.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"

enum {
    MOST_BITS = 4096
};

static cJSON *unsettled(sg_work *work, const char *member, sg_reason reason) {
    cJSON *result = sg_json_object(work);
    sg_json_put(result, member, sg_json_null(work));
    sg_json_put(result, "reason", sg_json_string(work, sg_reason_name(reason)));
    return result;
}

/* Only the bounds that differ from the declared ones. */
static cJSON *narrowed_json(sg_work *work, const sg_scope *scope, const sg_scope *narrowed) {
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *old = &scope->symbols.items[i], *new = &narrowed->symbols.items[i];
        if (sg_int_equal(sg_symbol_low(old), sg_symbol_low(new)) &&
            sg_int_equal(sg_symbol_high(old), sg_symbol_high(new)))
            continue;
        cJSON *bounds = sg_json_put(json, old->name, sg_json_object(work));
        sg_json_put(bounds, "min", sg_json_int(work, sg_symbol_low(new)));
        sg_json_put(bounds, "max", sg_json_int(work, sg_symbol_high(new)));
    }
    return json;
}

static void put_overflow(sg_work *work, cJSON *result, const sg_scope *scope, const sg_fit *fit) {
    sg_json_put(result, "at", sg_point_json(work, scope, fit->overflow.point));
    sg_json_put(result, "subexpression",
                sg_json_string(
                    work, sg_copy_string(work, &work->arena, fit->part->text, fit->part->length)));
    sg_value value = sg_eval(work, fit->part->term, fit->overflow.point);
    if (value.kind == SG_VALUE_INTEGER)
        sg_json_put(result, "value", sg_json_int(work, value.integer));
}

static cJSON *fits(sg_call *call) {
    sg_work *work = call->work;
    size_t bits = sg_read_size(work, sg_call_param(call, "bits"), "`bits`", MOST_BITS);
    bool wants_widest = sg_read_flag(work, sg_call_param(call, "widest"), "`widest`");
    if (bits < 2)
        sg_fail(work, SG_INVALID, "`bits` must be at least 2, one of which is the sign");
    sg_question question = sg_call_question(call, SG_AS_VALUE);
    sg_point_with_value(work, question.scope, question.term);
    sg_subexpressions parts = sg_parse_parts(work, question.scope, question.text, question.dialect);
    sg_fit fit = sg_find_overflow(work, question.scope, &parts, bits);
    sg_outcome outcome = fit.overflow.outcome;
    const sg_scope *widest = wants_widest && outcome == SG_FOUND
                                 ? sg_widest_fit(work, question.scope, &parts, bits)
                                 : NULL;
    sg_allow_time_to_print(work);
    cJSON *result = outcome == SG_UNSETTLED ? unsettled(work, "fits", fit.overflow.reason)
                                            : sg_json_object(work);
    if (outcome != SG_UNSETTLED)
        sg_json_put(result, "fits", sg_json_bool(work, outcome == SG_NONE));
    if (outcome == SG_FOUND)
        put_overflow(work, result, question.scope, &fit);
    if (widest)
        sg_json_put(result, "widest", narrowed_json(work, question.scope, widest));
    sg_put_raising(work, result, question);
    return result;
}

static cJSON *fits_too_late(sg_call *call) {
    return unsettled(call->work, "fits", SG_OUT_OF_TIME);
}

static cJSON *point(sg_call *call) {
    sg_work *work = call->work;
    sg_dialect dialect;
    sg_scope *scope = sg_call_scope(call, &dialect);
    sg_least_point least = sg_find_least_point(work, scope);
    if (least.finding.outcome != SG_FOUND)
        return unsettled(work, "at", least.finding.reason);
    cJSON *result = sg_json_object(work);
    sg_json_put(result, "at", sg_point_json(work, scope, least.finding.point));
    sg_json_put(result, "exact", sg_json_bool(work, least.proved));
    return result;
}

static cJSON *point_too_late(sg_call *call) {
    return unsettled(call->work, "at", SG_OUT_OF_TIME);
}

#define REASON_PROPERTY "'reason':{'enum':['timeout','unsupported','worker_failed']}"

const sg_method sg_fits_method = {
    .name = "fits",
    .summary = "Says whether every part of an expression is a signed integer of some width.",
    .params = (const sg_param[]){SG_EXPR_PARAM,
                                 {"bits", "@integer", "The width, such as 32.", true},
                                 {"widest", "{'type':'boolean'}",
                                  "If it does not fit, find ranges in which it does.", false},
                                 {0}},
    .result =
        "{'type':'object','required':['fits'],'properties':{'fits':{'type':['boolean','null']},"
        "'at':@point,'subexpression':{'type':'string'},'value':{'type':'integer'},"
        "'widest':@symbols," REASON_PROPERTY "," SG_RAISING_PROPERTIES "}}",
    .takes_scope = true,
    .run = fits,
    .out_of_time = fits_too_late,
};

const sg_method sg_point_method = {
    .name = "point",
    .summary = "Gives the point of a scope with each symbol in turn as near to 0 as it can be.",
    .result =
        "{'type':'object','required':['at'],'properties':{'at':{'anyOf':[@point,{'type':'null'}]},"
        "'exact':{'type':'boolean','description':'It is proved to be the least.'}," REASON_PROPERTY
        "}}",
    .takes_scope = true,
    .run = point,
    .out_of_time = point_too_late,
};
