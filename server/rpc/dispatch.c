#include "server/rpc/dispatch.h"

#include "server/base/limits.h"
#include "server/state/state.h"
#include "solver/z3/threads.h"

/* A quick question about a long scope costs less to answer again than to keep with that scope. */
enum {
    SHORT_PARAMS_BYTES = 1024
};

static const char *const scope_members[] = {SG_SCOPE_MEMBERS};

const sg_method *sg_find_method(sg_work *work, const char *name) {
    for (size_t i = 0; sg_methods[i]; i++)
        if (strcmp(sg_methods[i]->name, name) == 0)
            return sg_methods[i];
    sg_strings names = {0};
    for (size_t i = 0; sg_methods[i]; i++)
        SG_PUSH(work, names, sg_methods[i]->name);
    SG_PUSH(work, names, NULL);
    sg_refuse_name(work, "there is no method", name, names.items);
}

bool sg_touches_state(const sg_method *method, const sg_request *request) {
    return method->stateful || sg_request_param(request, "env").start ||
           sg_request_param(request, "cache").start;
}

/* -1 for anything but a number without a sign. */
static double read_number(sg_work *work, const char *text) {
    double number;
    return text && *text >= '0' && *text <= '9' && sg_double_parse(work, text, &number) ? number
                                                                                        : -1;
}

/* In nanoseconds, or -1 if the request does not give this param. */
static int64_t read_milliseconds(sg_work *work, const sg_request *request, const char *name) {
    sg_span given = sg_request_param(request, name);
    if (!given.start)
        return -1;
    sg_int whole;
    double ms = given.length < 10 && sg_int_parse(work, given.start, given.length, 10, &whole)
                    ? (double)whole.small
                    : read_number(work, sg_span_json(work, given)->valuestring);
    if (ms < 0)
        sg_fail(work, SG_INVALID, "`%s` must be a number that is not negative", name);
    return (int64_t)((ms < SG_MAX_TIMEOUT_MS ? ms : SG_MAX_TIMEOUT_MS) * SG_NANOSECONDS_PER_MS);
}

void sg_set_budget(sg_call *call, int64_t started) {
    sg_work *work = call->work;
    const sg_service_options *options = &call->service->options;
    int64_t time = read_milliseconds(work, call->request, "timeout_ms");
    int64_t effort = read_milliseconds(work, call->request, "effort");
    call->has_default_budget = time < 0 && effort < 0;
    if (call->has_default_budget && options->timeout_ms)
        time = options->timeout_ms * SG_NANOSECONDS_PER_MS;
    else if (call->has_default_budget)
        effort = options->effort * SG_NANOSECONDS_PER_MS;
    if (effort >= 0 && time < 0)
        time = (int64_t)SG_BACKSTOP_MS * SG_NANOSECONDS_PER_MS + SG_BACKSTOP_FACTOR * effort;
    work->deadline = started + time;
    if (effort >= 0)
        sg_count_work(work, effort, started + time);
}

void sg_call_allow_for_model(sg_call *call) {
    const int64_t more = (int64_t)SG_MODEL_TIMEOUT_MS * SG_NANOSECONDS_PER_MS;
    sg_work *work = call->work;
    if (call->has_default_budget && !call->reads_models) {
        work->deadline += more;
        work->budget_end += work->counts_work ? more : 0;
        work->backstop += work->counts_work ? SG_BACKSTOP_FACTOR * more : 0;
    }
    call->reads_models = true;
}

void sg_lift_budget(sg_work *work) {
    work->deadline = INT64_MAX;
    work->defer_at = 0;
    work->cancelled = NULL;
}

static bool is_scope_member(const char *name) {
    for (size_t i = 0; i < SG_COUNT_OF(scope_members); i++)
        if (strcmp(scope_members[i], name) == 0)
            return true;
    return false;
}

static bool takes(const sg_method *method, const char *name) {
    for (const sg_param *param = method->params; param && param->name; param++)
        if (strcmp(param->name, name) == 0)
            return true;
    return strcmp(name, "timeout_ms") == 0 || strcmp(name, "effort") == 0 ||
           (method->takes_scope && strcmp(name, "env") == 0);
}

_Noreturn static void refuse_param(sg_work *work, const sg_method *method, const char *name) {
    sg_strings names = {0};
    for (const sg_param *param = method->params; param && param->name; param++)
        SG_PUSH(work, names, param->name);
    for (size_t i = 0; method->takes_scope && i < SG_COUNT_OF(scope_members); i++)
        SG_PUSH(work, names, scope_members[i]);
    if (method->takes_scope)
        SG_PUSH(work, names, "env");
    SG_PUSH(work, names, "timeout_ms");
    SG_PUSH(work, names, "effort");
    SG_PUSH(work, names, NULL);
    sg_refuse_name(work, sg_format(work, "`%s` has no param", method->name), name, names.items);
}

static cJSON *read_params(sg_work *work, const sg_method *method, const sg_request *request) {
    if (request->params.start && request->params.start[0] == '[' &&
        sg_span_json(work, request->params)->child)
        sg_fail(work, SG_INVALID, "params are given by name, in an object");
    cJSON *params = sg_json_object(work);
    for (size_t i = 0; i < request->member_count; i++) {
        const sg_member *member = &request->members[i];
        for (size_t j = 0; j < i; j++)
            if (strcmp(request->members[j].name, member->name) == 0)
                sg_fail(work, SG_INVALID, "the param `%s` is given twice", member->name);
        if (method->takes_scope && is_scope_member(member->name))
            continue;
        if (!takes(method, member->name))
            refuse_param(work, method, member->name);
        sg_json_put(params, member->name, sg_span_json(work, member->value));
    }
    for (const sg_param *param = method->params; param && param->name; param++)
        if (param->required && !sg_json_member(params, param->name))
            sg_fail(work, SG_INVALID, "`%s` needs the param `%s`", method->name, param->name);
    return params;
}

typedef struct {
    sg_call *call;
    const sg_method *method;
    cJSON *result;
} method_run;

static void run_method(sg_work *work, void *data) {
    method_run *run = data;
    if (run->call->conditions->refusal == SG_TIMEOUT) {
        work->met_backstop = true;
        sg_fail(work, SG_TIMEOUT, "the request ran out of time while it waited");
    }
    run->call->params = read_params(work, run->method, run->call->request);
    run->result = run->method->run(run->call);
}

static cJSON *compute(sg_call *call, const sg_method *method) {
    sg_work *work = call->work;
    method_run run = {call, method, NULL};
    sg_status status = sg_try(work, run_method, &run);
    if (status == SG_TIMEOUT)
        sg_note_ran_out(work);
    sg_lift_budget(work);
    if (status == SG_TIMEOUT && method->out_of_time) {
        sg_call_end(call, false);
        run.result = method->out_of_time(call);
    } else if (status != SG_OK) {
        sg_fail_again(work);
    }
    if (work->ran_out && sg_method_searches(method))
        sg_json_put(run.result, "limit", sg_json_string(work, sg_limit_met(work)));
    return run.result;
}

static bool recall(sg_call *call, sg_key *key, sg_text *text) {
    call->memory = sg_memo_find(call->service->memo, key);
    if (call->memory)
        *text = (sg_text){call->memory->value, call->memory->value_bytes, 0};
    return call->memory;
}

static void remember(sg_memo *memo, const sg_key *key, const sg_text *text) {
    sg_memory *memory = sg_memo_draft(memo, key, text->length);
    if (!memory)
        return;
    memcpy(memory->value, text->data, text->length);
    sg_memo_keep(memo, memory);
    sg_memory_release(memory);
}

sg_result sg_dispatch(sg_call *call, const sg_method *method) {
    sg_result result = {0};
    /* No scope's key looks like this one: a method's name is no JSON value. */
    sg_key key = {.parts = {{method->name, strlen(method->name)}, call->request->params}};
    bool repeatable = !sg_touches_state(method, call->request);
    result.remembered = repeatable && recall(call, &key, &result.text);
    if (result.remembered)
        return result;
    sg_json_write(call->work, &result.text, compute(call, method));
    size_t length = call->request->params.length;
    bool is_worth_it =
        !method->takes_scope || length < SHORT_PARAMS_BYTES || call->work->steps > length / 4;
    if (repeatable && is_worth_it && !call->work->cut_short && !call->never_remember)
        remember(call->service->memo, &key, &result.text);
    return result;
}

void sg_call_end(sg_call *call, bool succeeded) {
    sg_registry_release(call->service->registry, &call->hold, succeeded);
    sg_memory_release(call->memory);
    call->memory = NULL;
    call->scope = NULL;
}

void sg_call_release(sg_call *call) {
    sg_registry_release(call->service->registry, &call->hold, true);
}

void *sg_call_hold(sg_call *call, const sg_kind *kind, const char *name, sg_access access) {
    sg_call_release(call);
    return sg_registry_hold(call->work, call->service->registry, kind, name, access, &call->hold);
}

void sg_call_remove_held(sg_call *call) {
    call->hold.removes = call->hold.writes;
}

sg_strings sg_call_names(sg_call *call, const sg_kind *kind) {
    return sg_registry_names(call->work, call->service->registry, kind->shelf);
}
