/* The method `guard`. */
#include "guards/base/budget.h"
#include "guards/base/words.h"
#include "guards/emit/names.h"
#include "server/methods/contract.h"
#include "server/methods/plan_json.h"

#include <string.h>

static const char *const formats[] = {"python", "c", "json", NULL};
static const char *(*const emitters[])(sg_work *, const sg_emission *) = {sg_emit_python, sg_emit_c,
                                                                          sg_emit_json};

typedef struct order {
    size_t format;
    sg_emission emission;
    bool dispatches;
} order;

static void read_names(sg_call *call, sg_emission *emission, bool in_c) {
    static const char *const members[] = {"accepts", "contains", "dispatch", NULL};
    const char **names[] = {&emission->accepts, &emission->contains, &emission->dispatch};
    const cJSON *json = sg_call_param(call, "names");
    if (json)
        sg_check_members(call->work, json, "`names`", members);
    for (size_t i = 0; members[i]; i++) {
        const cJSON *name = sg_json_member(json, members[i]);
        *names[i] = name ? sg_read_string(call->work, name, "a function's name") : members[i];
        sg_check_function_name(call->work, *names[i], in_c);
    }
    if (strcmp(emission->accepts, emission->contains) == 0)
        sg_fail(call->work, SG_INVALID, "two functions cannot both be named '%s'",
                emission->accepts);
}

static cJSON *item_of(sg_work *work, cJSON *list, const size_t *entry) {
    cJSON *item = sg_json_append(list, sg_json_object(work));
    if (entry)
        sg_json_put(item, "entry", sg_json_size(work, *entry));
    return item;
}

static void list_dropped(sg_work *work, cJSON *list, const sg_plan *plan, const size_t *entry) {
    for (size_t i = 0; i < plan->acceptor->guards.count; i++) {
        if (plan->fates[i] == SG_KEPT)
            continue;
        cJSON *item = item_of(work, list, entry);
        const char *text = sg_format(work, "%s", plan->acceptor->guards.items[i]);
        sg_json_put(item, "index", sg_json_size(work, i));
        sg_json_put(item, "guard", sg_json_string(work, text));
        sg_json_put(item, "reason", sg_json_string(work, sg_fate_name(plan->fates[i])));
    }
}

static void list_tests(sg_work *work, cJSON *list, const sg_plan *plan, const size_t *entry) {
    for (size_t i = 0; i < plan->tests.count; i++) {
        const char *text = sg_describe_term(work, plan->scope, plan->tests.items[i]);
        sg_json_put(item_of(work, list, entry), "condition", sg_json_string(work, text));
    }
}

/* The plans share three quarters of the time. The rest is for the searches that writing makes. */
static cJSON *emit(sg_work *work, const sg_variants *variants, order *wanted) {
    sg_plan *plans = SG_NEW(work, sg_plan, variants->count);
    size_t *entries = SG_NEW(work, size_t, variants->count);
    size_t items = 0;
    for (size_t i = 0; i < variants->count; i++)
        items +=
            variants->items[i].acceptor->dim_count + variants->items[i].acceptor->clauses.count;
    sg_leave_time_to_report(work, items);
    int64_t deadline = work->deadline, planning = deadline - (deadline - sg_clock(work)) / 4;
    bool minimal = true;
    for (size_t i = 0; i < variants->count; i++) {
        work->deadline = planning;
        work->deadline = sg_share(work, variants->count - i).deadline;
        plans[i] = sg_make_plan(work, variants->items[i].acceptor);
        entries[i] = variants->items[i].entry;
        minimal &= plans[i].minimal;
    }
    sg_allow_reporting(work);
    sg_emission *emission = &wanted->emission;
    emission->plans = plans;
    emission->count = variants->count;
    emission->entries = wanted->dispatches ? entries : NULL;
    emission->searching = deadline;

    cJSON *json = sg_json_object(work);
    sg_json_put(json, "code", sg_json_string(work, emitters[wanted->format](work, emission)));
    cJSON *tests = sg_json_put(json, "tests", sg_json_array(work));
    cJSON *dropped = sg_json_put(json, "dropped", sg_json_array(work));
    for (size_t i = 0; i < variants->count; i++) {
        list_tests(work, tests, &plans[i], wanted->dispatches ? &entries[i] : NULL);
        list_dropped(work, dropped, &plans[i], wanted->dispatches ? &entries[i] : NULL);
    }
    sg_json_put(json, "minimal", sg_json_bool(work, minimal));
    return json;
}

static cJSON *emit_cache(sg_call *call, sg_cache_view *view, void *wanted) {
    sg_variants variants = sg_cache_variants(view);
    return emit(call->work, &variants, wanted);
}

typedef struct choices {
    sg_call *call;
    SG_VECTOR(sg_variant) variants;
    bool are_programs; /* of one file */
} choices;

static void list_choices(sg_work *work, const sg_contract *contract, void *data) {
    choices *found = data;
    found->are_programs = contract->variants.count;
    for (size_t i = 0; i < (found->are_programs ? contract->variants.count : 1); i++) {
        sg_contract own = sg_call_waive(
            found->call, found->are_programs ? contract->variants.items[i] : contract);
        SG_PUSH(work, found->variants, (sg_variant){sg_acceptor_new(work, &work->arena, &own), i});
    }
}

/* One that is a choice among programs gets the dispatcher for those. */
static cJSON *emit_one(sg_call *call, const cJSON *json, const char *label, order *wanted) {
    choices found = {.call = call};
    sg_with_contract(call, json, label, list_choices, &found);
    wanted->dispatches |= found.are_programs;
    sg_variants variants = {.items = found.variants.items, .count = found.variants.count};
    return emit(call->work, &variants, wanted);
}

static cJSON *run(sg_call *call) {
    sg_work *work = call->work;
    const cJSON *format = sg_call_param(call, "format"), *list = sg_call_param(call, "contracts");
    order wanted = {.format = format ? sg_read_choice(work, format, "`format`", formats) : 0,
                    .dispatches = list || sg_call_param(call, "cache")};
    read_names(call, &wanted.emission, emitters[wanted.format] == sg_emit_c);
    if (!wanted.dispatches)
        return emit_one(call, sg_call_contract_param(call, "contract"), "the contract", &wanted);
    if (sg_call_param(call, "contract") || sg_call_param(call, "env"))
        sg_fail(work, SG_INVALID, "give only one of `contract`, `env`, `contracts` and `cache`");
    const char *cache = sg_cache_or(call, "contracts");
    if (cache)
        return sg_with_cache(call, cache, emit_cache, &wanted);
    const cJSON *first = cJSON_IsArray(list) ? cJSON_GetArrayItem(list, 0) : list;
    if (first == list || sg_json_count(list) == 1)
        return emit_one(call, first, "contract 0", &wanted);
    sg_variants variants = sg_read_variants(call, list);
    return emit(work, &variants, &wanted);
}

const sg_method sg_guard_method = {
    .name = "guard",
    .summary = "Emits code that tests shapes against a contract, or picks among several.",
    .params =
        (const sg_param[]){
            {"contract", "@code", "The contract, for `accepts` and `contains`.", false},
            {"contracts", SG_CONTRACTS_SCHEMA, "Or several, for `dispatch`.", false},
            SG_CACHE_PARAM(false),
            SG_ENV_PARAM,
            SG_ALLOW_PARAM,
            {"format", "{'enum':['python','c','json']}", "The language; Python by default.", false},
            {"names",
             "{'type':'object','additionalProperties':false,'properties':{"
             "'accepts':{'type':'string'},'contains':{'type':'string'},"
             "'dispatch':{'type':'string'}}}",
             "Other names for the functions.", false},
            {0}},
    .result = "{'type':'object','required':['code','tests','dropped','minimal'],'properties':{"
              "'code':{'type':'string'},'minimal':{'type':'boolean'},"
              "'tests':{'type':'array','items':{'type':'object','properties':{"
              "'entry':{'type':'integer'},'condition':{'type':'string'}}}},"
              "'dropped':{'type':'array','items':{'type':'object','properties':{"
              "'entry':{'type':'integer'},'index':{'type':'integer'},'guard':{'type':'string'},"
              "'reason':{'enum':['data_dependent','implied_by_ranges','implied_by_guards',"
              "'made_into_range']}}}}}}",
    .thorough = true,
    .run = run,
};
