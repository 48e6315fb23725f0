/* The method `check`. */
#include "server/methods/check.h"

#include "guards/base/budget.h"
#include "guards/base/strings.h"
#include "guards/base/words.h"
#include "guards/contract/contract_json.h"
#include "guards/read/project.h"
#include "guards/repair/repair.h"
#include "server/methods/contract.h"
#include "server/methods/model.h"

#include <string.h>

static cJSON *put_guard(sg_work *work, cJSON *json, const sg_contract *contract, size_t index) {
    const char *text = sg_guard_text(work, contract, index);
    const char *condition =
        sg_print_or(work, contract->scope, contract->guards.items[index].term, text);
    sg_json_put(json, "index", sg_json_size(work, index));
    sg_json_put(json, "guard", sg_json_string(work, text));
    sg_json_put(json, "condition", sg_json_string(work, condition));
    return json;
}

/* Violations often fail at the same least point, which is then written out once for them all. */
typedef struct written_point {
    const sg_violation *of;
    sg_text at, shapes;
} written_point;

static bool fail_at_same_point(const sg_violation *a, const sg_violation *b) {
    bool same = a->scope == b->scope;
    for (size_t i = 0; same && i < a->scope->symbols.count; i++)
        same = sg_int_equal(a->at[i], b->at[i]);
    return same;
}

static void put_point(sg_work *work, cJSON *json, const sg_violation *violation,
                      written_point *last) {
    if (!last->of || !fail_at_same_point(last->of, violation)) {
        *last = (written_point){.of = violation};
        sg_json_write(work, &last->at, sg_point_json(work, violation->scope, violation->at));
        sg_json_write(work, &last->shapes, sg_shapes_json(work, violation->scope, violation->at));
    }
    sg_json_put(json, "at", sg_json_raw(work, last->at.data));
    sg_json_put(json, "shapes", sg_json_raw(work, last->shapes.data));
}

static cJSON *violation_json(sg_work *work, const sg_contract *contract,
                             const sg_violation *violation, written_point *last) {
    const sg_scope *scope = violation->scope;
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "kind", sg_json_string(work, sg_violation_kind_name(violation->kind)));
    sg_json_put(json, "message", sg_json_string(work, violation->message));
    if (violation->advice)
        sg_json_put(json, "advice", sg_json_string(work, violation->advice));
    if (violation->origin)
        sg_json_put(json, "origin", sg_place_json(work, violation->origin));
    if (!violation->guards.count)
        return json;
    put_guard(work, json, contract, violation->guards.items[0]);
    cJSON *related = sg_json_put(json, "related", sg_json_array(work));
    for (size_t i = 1; i < violation->guards.count; i++) {
        cJSON *other = sg_json_append(
            related, put_guard(work, sg_json_object(work), contract, violation->guards.items[i]));
        if (i <= violation->related.count &&
            strcmp(violation->related.items[i - 1], sg_json_member_text(other, "condition")) != 0)
            sg_json_put(other, "readable", sg_json_string(work, violation->related.items[i - 1]));
    }
    cJSON *symbols = sg_json_put(json, "symbols", sg_json_array(work));
    for (size_t i = 0; i < violation->symbols.count; i++)
        sg_json_append(
            symbols, sg_json_string(work, scope->symbols.items[violation->symbols.items[i]].name));
    put_point(work, json, violation, last);
    if (violation->holds)
        sg_json_put(json, "holds",
                    sg_json_string(work, sg_fix_summary(work, scope, violation->holds)));
    return json;
}

static cJSON *open_question_json(sg_work *work, const sg_contract *contract,
                                 const sg_open_question *question) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "reason", sg_json_string(work, question->reason));
    sg_json_put(json, "message", sg_json_string(work, question->message));
    return question->guard < 0 ? json : put_guard(work, json, contract, (size_t)question->guard);
}

static cJSON *fix_json(sg_work *work, const sg_scope *scope, const sg_check *check) {
    const sg_fix *fix = check->fix;
    cJSON *json = sg_json_object(work);
    cJSON *symbols = sg_json_put(json, "symbols", sg_json_object(work));
    for (size_t i = 0; i < fix->bounds.count; i++) {
        const sg_new_bounds *bounds = &fix->bounds.items[i];
        cJSON *range =
            sg_json_put(symbols, scope->symbols.items[bounds->symbol].name, sg_json_object(work));
        if (sg_int_finite(bounds->min))
            sg_json_put(range, "min", sg_json_int(work, bounds->min));
        if (sg_int_finite(bounds->max))
            sg_json_put(range, "max", sg_json_int(work, bounds->max));
    }
    sg_strings assumptions = sg_fix_assumptions(work, scope, fix);
    sg_json_put(json, "assume", sg_json_strings(work, &assumptions));
    sg_json_put(json, "summary", sg_json_string(work, sg_fix_summary(work, scope, fix)));
    sg_json_put(json, "flags", sg_json_strings(work, &check->flags));
    sg_json_put(json, "dims", sg_json_strings(work, &check->dim_lines));
    return json;
}

cJSON *sg_check_json(sg_work *work, const sg_contract *contract, const sg_check *check) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "status", sg_json_string(work, sg_check_status(check)));
    sg_json_put(json, "guards", sg_json_size(work, contract->guards.count));
    sg_json_put(json, "proved", sg_json_size(work, check->proved));
    if (contract->framework == SG_ONNX) {
        sg_json_put(json, "framework", sg_json_string(work, "onnx"));
        sg_json_put(json, "runtime", sg_json_string(work, sg_runtime_names[contract->runtime]));
    }
    cJSON *violations = sg_json_put(json, "violations", sg_json_array(work));
    written_point last = {0};
    for (size_t i = 0; i < check->violations.count; i++)
        sg_json_append(violations,
                       violation_json(work, contract, &check->violations.items[i], &last));
    if (check->omitted)
        sg_json_put(json, "omitted", sg_json_size(work, check->omitted));
    cJSON *unproved = sg_json_put(json, "unproved", sg_json_array(work));
    for (size_t i = 0; i < check->unproved.count; i++)
        sg_json_append(unproved, open_question_json(work, contract, &check->unproved.items[i]));
    if (check->fix)
        sg_json_put(json, check->fix->widest ? "fix" : "partial_fix",
                    fix_json(work, contract->scope, check));
    sg_json_put(json, "notes", sg_json_strings(work, &check->notes));
    cJSON *unchecked = sg_json_put(json, "unchecked", sg_json_array(work));
    for (size_t i = 0; i < contract->unexamined.count; i++) {
        const sg_unchecked *item = &contract->unexamined.items[i];
        cJSON *entry = sg_json_append(unchecked, sg_json_object(work));
        sg_json_put(entry, "kind", sg_json_string(work, sg_unchecked_names[item->kind]));
        sg_json_put(entry, "message", sg_json_string(work, item->message));
        sg_json_put(entry, "allowed", sg_json_bool(work, check->allowed >> item->kind & 1));
    }
    return json;
}

typedef struct checking {
    sg_call *call;
    sg_check_options options;
    sg_repair repair;
    cJSON *result;
} checking;

static sg_strings nodes_with_sizes(sg_work *work, const sg_repair *repair) {
    sg_strings nodes = {0};
    sg_names seen = {0};
    for (size_t i = 0; i < repair->changes.count + repair->obstacles.count; i++) {
        const sg_change *change = i < repair->changes.count ? &repair->changes.items[i] : NULL;
        const sg_obstacle *obstacle =
            change ? NULL : &repair->obstacles.items[i - repair->changes.count];
        const char *node = change ? change->origin.node : obstacle->origin.node;
        bool has_size =
            change ? change->kind == SG_NEW_OPERAND || change->kind == SG_REPEATED
                   : obstacle->kind == SG_MADE_FOR_EXAMPLE || obstacle->kind == SG_SEVERAL_READINGS;
        if (has_size && node && !sg_names_get(&seen, node)) {
            sg_names_set(work, &seen, node, node);
            SG_PUSH(work, nodes, node);
        }
    }
    return nodes;
}

static void plan_repair(sg_work *work, const sg_file *file, void *data) {
    checking *job = data;
    const cJSON *model = sg_call_param(job->call, "contract");
    job->repair = sg_repair_onnx(
        work, file, &(sg_repair_options){sg_read_model_options(work, model), .allowed = ~0U});
}

static void open_for_repair(sg_work *work, void *data) {
    checking *job = data;
    work->deadline = sg_share(work, 4).deadline;
    sg_with_model_file(job->call, sg_call_param(job->call, "contract"), plan_repair, job);
}

static bool has_baked_size(const sg_check *check) {
    for (size_t i = 0; i < check->violations.count; i++)
        if (check->violations.items[i].kind == SG_SPECIALIZED)
            return true;
    return false;
}

/* The first node with a baked size hides the others from `check`. A dry run of `repair` meets them
 * all; if that fails, the report just goes without them. */
static sg_strings baked_nodes(sg_work *work, checking *job) {
    int64_t deadline = work->deadline;
    sg_status status = sg_try(work, open_for_repair, job);
    work->deadline = deadline;
    sg_allow_reporting(work);
    if (status == SG_DEFERRED)
        sg_fail_again(work);
    return status == SG_OK ? nodes_with_sizes(work, &job->repair) : (sg_strings){0};
}

static void check_contract(sg_work *work, const sg_contract *contract, void *data) {
    checking *job = data;
    sg_check check = sg_check_contract(work, contract, job->options);
    sg_strings baked = {0};
    if (contract->framework == SG_ONNX && !job->options.brief && has_baked_size(&check) &&
        sg_is_model(sg_call_param(job->call, "contract")))
        baked = baked_nodes(work, job);
    if (baked.count)
        SG_PUSH(work, check.notes,
                sg_format(work,
                          "the example's sizes are baked in at %zu node%s; `shapeguard repair` %s",
                          baked.count, baked.count == 1 ? "" : "s",
                          job->repair.obstacles.count ? "lists what keeps it from freeing them"
                                                      : "can free them"));
    job->result = sg_check_json(work, contract, &check);
    if (baked.count)
        sg_json_put(job->result, "baked_at", sg_json_strings(work, &baked));
}

static cJSON *run(sg_call *call) {
    sg_work *work = call->work;
    checking job = {call, .options = {sg_read_flag(work, sg_call_param(call, "brief"), "`brief`"),
                                      sg_read_allowed(work, call->params)}};
    if (sg_read_flag(work, sg_call_param(call, "strict"), "`strict`"))
        job.options.allowed = 0;
    sg_with_contract(call, sg_call_contract_param(call, "contract"), NULL, check_contract, &job);
    return job.result;
}

cJSON *sg_check_out_of_time(sg_call *call) {
    sg_work *work = call->work;
    sg_contract unread = {0};
    unread.guards.count = sg_json_count(sg_json_member(sg_call_param(call, "contract"), "guards"));
    cJSON *json = sg_check_json(work, &unread, &(sg_check){0});
    sg_json_remove(json, "status");
    sg_json_put(json, "status", sg_json_string(work, "unproved"));
    cJSON *question = sg_json_append(sg_json_member(json, "unproved"), sg_json_object(work));
    sg_json_put(question, "reason", sg_json_string(work, sg_reason_name(SG_OUT_OF_TIME)));
    sg_json_put(question, "message",
                sg_json_string(work, "could not check the contract: the time ran out"));
    return json;
}

#define GUARD_MEMBERS                                                                              \
    "'index':{'type':'integer'},'guard':{'type':'string'},'condition':{'type':'string'}"
#define KIND_SCHEMA                                                                                \
    "{'enum':['small_sizes','large_sizes','data','unfollowed','timeout','newer_runtime','other']}"
#define FIX_SCHEMA                                                                                 \
    "{'type':'object','required':['symbols','assume','summary','dims'],'properties':{"             \
    "'symbols':@symbols,'assume':" SG_STRINGS_SCHEMA ",'summary':{'type':'string'},"               \
    "'flags':" SG_STRINGS_SCHEMA ",'dims':" SG_STRINGS_SCHEMA "}}"

const char sg_check_schema[] =
    "{'type':'object','required':['status','violations','unproved'],'properties':{"
    "'status':{'enum':['ok','violated','unproved']},"
    "'guards':{'type':'integer'},'proved':{'type':'integer'},"
    "'omitted':{'type':'integer'},'framework':{'type':'string'},'runtime':{'enum':['onnxruntime','"
    "spec']},"
    "'violations':{'type':'array','items':{'type':'object',"
    "'required':['kind','message'],'properties':{"
    "'kind':{'enum':['example','data_dependent','specialized','range']},"
    "'message':{'type':'string'},'advice':{'type':'string'}," GUARD_MEMBERS ","
    "'related':{'type':'array','items':{'type':'object','properties':{'readable':{'type':'string'}"
    "," GUARD_MEMBERS "}}},'symbols':" SG_STRINGS_SCHEMA ",'at':@point,'shapes':@shapes,"
    "'holds':{'type':'string'},'origin':{'type':'object','properties':{"
    "'node':{'type':'string'},'op':{'type':'string'},'file':{'type':'string'},"
    "'line':{'type':'integer'},'tolerated':{'type':'boolean'},"
    "'source':{'enum':['specification','kernel','optimiser','memory_planner']}}}}}},"
    "'unchecked':{'type':'array','items':{'type':'object','required':['kind','message'],"
    "'properties':{'kind':" KIND_SCHEMA
    ",'message':{'type':'string'},'allowed':{'type':'boolean'}}}},"
    "'holding':" SG_STRINGS_SCHEMA ","
    "'unproved':{'type':'array','items':{'type':'object','properties':{"
    "'reason':{'enum':['timeout','unsupported','worker_failed','unread','unchecked']},"
    "'message':{'type':'string'}," GUARD_MEMBERS "}}},"
    "'baked_at':" SG_STRINGS_SCHEMA ","
    "'fix':" FIX_SCHEMA ",'partial_fix':" FIX_SCHEMA ",'notes':" SG_STRINGS_SCHEMA "}}";

const sg_method sg_check_method = {
    .name = "check",
    .summary = "Proves a contract's guards over all that it declares, or says where they fail.",
    .params =
        (const sg_param[]){{"contract", "@code", "The contract or the model to check.", false},
                           SG_ENV_PARAM,
                           SG_BRIEF_PARAM("Leave out smallest shapes, `holds` and the fix."),
                           {"allow",
                            "{'anyOf':[" KIND_SCHEMA ",{'type':'array','items':" KIND_SCHEMA "}]}",
                            "The kinds of `unchecked` that leave the status alone.", false},
                           {"strict", "{'type':'boolean'}", "Ignore `allow`.", false},
                           {0}},
    .result = sg_check_schema,
    .thorough = true,
    .run = run,
    .out_of_time = sg_check_out_of_time,
};
