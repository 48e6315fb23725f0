/* The methods `reuse` and `coverage`: compiled variants against a request. */
#include "guards/reuse/reuse.h"

#include "guards/reuse/coverage.h"
#include "server/methods/contract.h"
#include "server/methods/model.h"
#include "solver/lang/parse.h"

typedef struct question {
    sg_demand demand;
    bool brief;
} question;

static void take_scope(sg_work *work, const sg_contract *contract, void *scope) {
    (void)work;
    *(sg_scope **)scope = contract->scope;
}

static question read_question(sg_call *call) {
    static const char *const members[] = {SG_SCOPE_MEMBERS, NULL};
    sg_work *work = call->work;
    const cJSON *json = sg_call_scope_param(call, "request");
    bool brief = sg_read_flag(work, sg_call_param(call, "brief"), "`brief`");
    if (sg_is_model(json)) {
        sg_scope *declared = NULL;
        sg_with_contract(call, json, NULL, take_scope, &declared);
        return (question){sg_demand_of(work, declared), brief};
    }
    sg_check_members(work, json, "`request`", members);
    if (!sg_json_member(json, "inputs"))
        sg_fail(work, SG_INVALID, "the request has no `inputs`, so it declares no shapes");
    sg_scope_spec spec = sg_read_scope(work, json);
    sg_scope *scope = sg_scope_new(work, &work->arena);
    sg_scope_apply(work, scope, &spec);
    return (question){sg_demand_of(work, scope), brief};
}

static cJSON *miss_json(sg_work *work, size_t entry, const char *reason) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "entry", sg_json_size(work, entry));
    sg_json_put(json, "reason", sg_json_string(work, reason));
    return json;
}

static cJSON *reuse_json(sg_work *work, const sg_variants *variants, const question *q,
                         const sg_reuse *reuse) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "action", sg_json_string(work, sg_action_name(reuse->action)));
    if (reuse->action == SG_REUSE)
        sg_json_put(json, "entry", sg_json_size(work, variants->items[reuse->position].entry));
    if (reuse->action == SG_REJECT)
        sg_json_put(json, "reason", sg_json_string(work, q->demand.rejection));
    if (reuse->action != SG_RECOMPILE || q->brief)
        return json;
    cJSON *misses = sg_json_put(json, "misses", sg_json_array(work));
    for (size_t i = 0; i < variants->count; i++) {
        const sg_miss *miss = &reuse->misses[i];
        cJSON *item =
            sg_json_append(misses, miss_json(work, variants->items[i].entry, miss->reason));
        if (miss->point)
            sg_json_put(item, "shapes", sg_shapes_json(work, q->demand.scope, miss->point));
    }
    sg_json_put(json, "suggestion",
                sg_scope_json(work, sg_suggest_ranges(work, variants, &q->demand), NULL));
    return json;
}

static cJSON *reuse_from_cache(sg_call *call, sg_cache_view *view, void *data) {
    const question *q = data;
    sg_variants variants = sg_cache_indexed_variants(call->work, view);
    variants = sg_variants_for(call->work, &variants, q->demand.layout.key);
    sg_reuse reuse = sg_decide_reuse(call->work, &variants, &q->demand, q->brief);
    cJSON *json = reuse_json(call->work, &variants, q, &reuse);
    if (reuse.action == SG_REUSE)
        sg_cache_count_hit(view, reuse.position);
    else if (reuse.action == SG_RECOMPILE)
        sg_cache_count_miss(view);
    return json;
}

static cJSON *run_reuse(sg_call *call) {
    const char *cache = sg_cache_or(call, "compiled");
    question q = read_question(call);
    if (cache)
        return sg_with_cache(call, cache, reuse_from_cache, &q);
    sg_variants variants = sg_read_variants(call, sg_call_param(call, "compiled"));
    variants = sg_variants_for(call->work, &variants, q.demand.layout.key);
    sg_reuse reuse = sg_decide_reuse(call->work, &variants, &q.demand, q.brief);
    return reuse_json(call->work, &variants, &q, &reuse);
}

static cJSON *reuse_out_of_time(sg_call *call) {
    const char *reason = "could not prove that this code fits: the time ran out";
    cJSON *json = sg_json_object(call->work);
    sg_json_put(json, "action", sg_json_string(call->work, sg_action_name(SG_RECOMPILE)));
    sg_json_put(json, "reason", sg_json_string(call->work, "the time ran out"));
    cJSON *misses = sg_json_put(json, "misses", sg_json_array(call->work));
    const cJSON *compiled = sg_call_param(call, "compiled");
    size_t entry = 0;
    SG_EACH (contract, compiled)
        sg_json_append(misses, miss_json(call->work, entry++, reason));
    return json;
}

static cJSON *box_json(sg_work *work, const sg_scope *scope, const sg_extent *box) {
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        cJSON *range = sg_json_put(json, symbol->name, sg_json_object(work));
        if (sg_int_finite(box[i].min))
            sg_json_put(range, "min", sg_json_int(work, box[i].min));
        if (sg_int_finite(symbol->max) || sg_int_less(box[i].max, sg_symbol_high(symbol)))
            sg_json_put(range, "max", sg_json_int(work, box[i].max));
    }
    return json;
}

static cJSON *unsettled_coverage(sg_work *work, const char *reason) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "covered", sg_json_null(work));
    sg_json_put(json, "reason", sg_json_string(work, reason));
    return json;
}

static bool has_input(const sg_acceptor *acceptor, const char *name) {
    return acceptor && (sg_scope_find_input(acceptor->scope, name, strlen(name)) >= 0 ||
                        has_input(acceptor->twin, name));
}

/* A misspelt name would otherwise look like a gap in the sizes. */
static void put_unknown_inputs(sg_work *work, cJSON *json, const sg_variants *variants,
                               const sg_scope *scope) {
    sg_strings unknown = {0};
    for (size_t i = 0; variants->count && i < scope->inputs.count; i++) {
        size_t position = 0;
        while (position < variants->count &&
               !has_input(variants->items[position].acceptor, scope->inputs.items[i].name))
            position++;
        if (position == variants->count)
            SG_PUSH(work, unknown, scope->inputs.items[i].name);
    }
    if (unknown.count)
        sg_json_put(json, "unknown_inputs", sg_json_strings(work, &unknown));
}

static cJSON *cover(sg_work *work, const sg_variants *given, const question *q) {
    const sg_variants named = sg_variants_for(work, given, q->demand.layout.key),
                      *variants = &named;
    const sg_scope *scope = q->demand.scope;
    if (q->demand.empty)
        sg_fail(work, SG_CONTRADICTION, "the request declares nothing: %s", q->demand.rejection);
    sg_coverage coverage = sg_find_coverage(work, variants, &q->demand, q->brief);
    if (coverage.gap == SG_UNSETTLED)
        return unsettled_coverage(work, coverage.reason);
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "covered", sg_json_bool(work, coverage.gap == SG_NONE));
    if (coverage.gap == SG_FOUND)
        sg_json_put(json, "gap", sg_shapes_json(work, scope, coverage.point));
    if (q->brief)
        return json;
    if (coverage.gap == SG_FOUND) {
        put_unknown_inputs(work, json, given, scope);
        cJSON *boxes = sg_json_put(json, "uncovered", sg_json_array(work));
        for (size_t i = 0; i < coverage.uncovered.count; i++)
            sg_json_append(boxes, box_json(work, scope, coverage.uncovered.items[i]));
        sg_json_put(json, "uncovered_complete", sg_json_bool(work, coverage.boxes_complete));
    }
    cJSON *unused = sg_json_put(json, "unused", sg_json_array(work));
    for (size_t i = 0; i < coverage.unused.count; i++)
        sg_json_append(unused, sg_json_size(work, variants->items[coverage.unused.items[i]].entry));
    sg_json_put(json, "unused_complete", sg_json_bool(work, coverage.unused_complete));
    return json;
}

static cJSON *cover_from_cache(sg_call *call, sg_cache_view *view, void *data) {
    sg_variants variants = sg_cache_variants(view);
    return cover(call->work, &variants, data);
}

static cJSON *run_coverage(sg_call *call) {
    const char *cache = sg_cache_or(call, "compiled");
    question q = read_question(call);
    if (cache)
        return sg_with_cache(call, cache, cover_from_cache, &q);
    sg_variants variants = sg_read_variants(call, sg_call_param(call, "compiled"));
    return cover(call->work, &variants, &q);
}

static cJSON *coverage_out_of_time(sg_call *call) {
    return unsettled_coverage(call->work, sg_reason_name(SG_OUT_OF_TIME));
}

#define PARAMS(brief)                                                                              \
    (const sg_param[]) {                                                                           \
        {"compiled", SG_CONTRACTS_SCHEMA, "The contracts of the compiled variants.", false},       \
            SG_CACHE_PARAM(false),                                                                 \
            {"request", "{'anyOf':[@scope,@model]}", "The shapes that code is wanted for.",        \
             false},                                                                               \
            SG_ENV_PARAM, SG_ALLOW_PARAM, SG_BRIEF_PARAM(brief), {                                 \
            0                                                                                      \
        }                                                                                          \
    }

const sg_method sg_reuse_method = {
    .name = "reuse",
    .summary = "Finds the first compiled variant that accepts every shape of a request.",
    .params =
        PARAMS("Leave out `misses` and `suggestion`, so that a miss costs as little as a hit."),
    .result = "{'type':'object','required':['action'],'properties':{"
              "'action':{'enum':['reuse','recompile','reject']},'entry':{'type':'integer'},"
              "'reason':{'type':'string'},'suggestion':@scope,"
              "'misses':{'type':'array','items':{'type':'object','required':['entry','reason'],"
              "'properties':{'entry':{'type':'integer'},'reason':{'type':'string'},"
              "'shapes':@shapes}}}}}",
    .run = run_reuse,
    .out_of_time = reuse_out_of_time,
};

const sg_method sg_coverage_method = {
    .name = "coverage",
    .summary = "Says whether compiled variants together accept every shape of a request.",
    .params = PARAMS("Leave out `uncovered` and `unused`."),
    .result = "{'type':'object','required':['covered'],'properties':{"
              "'covered':{'type':['boolean','null']},'gap':@shapes,"
              "'reason':{'enum':['timeout','unsupported','worker_failed','unread']},"
              "'uncovered':{'type':'array','items':@symbols},"
              "'uncovered_complete':{'type':'boolean'},'unknown_inputs':" SG_STRINGS_SCHEMA ","
              "'unused':" SG_INDICES_SCHEMA ",'unused_complete':{'type':'boolean'}}}",
    .thorough = true,
    .run = run_coverage,
    .out_of_time = coverage_out_of_time,
};
