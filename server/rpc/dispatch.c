#include "server/rpc/dispatch.h"

#include "server/limits.h"
#include "server/state/state.h"
#include "solver/z3/threads.h"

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

int64_t sg_budget(sg_work *work, const sg_service *service, const sg_request *request) {
    sg_span given = sg_request_param(request, "timeout_ms");
    double ms = (double)service->options.timeout_ms;
    sg_int whole;
    if (given.start && given.length < 10 &&
        sg_int_parse(work, given.start, given.length, 10, &whole))
        ms = (double)whole.small;
    else if (given.start)
        ms = read_number(work, sg_span_json(work, given)->valuestring);
    if (ms < 0)
        sg_fail(work, SG_INVALID, "`timeout_ms` must be a number that is not negative");
    return (int64_t)((ms < SG_MAX_TIMEOUT_MS ? ms : SG_MAX_TIMEOUT_MS) * SG_NANOSECONDS_PER_MS);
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
    return strcmp(name, "timeout_ms") == 0 || (method->takes_scope && strcmp(name, "env") == 0);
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
    if (run->call->conditions->refusal == SG_TIMEOUT)
        sg_fail(work, SG_TIMEOUT, "the request ran out of time while it waited");
    run->call->params = read_params(work, run->method, run->call->request);
    run->result = run->method->run(run->call);
}

static cJSON *compute(sg_call *call, const sg_method *method) {
    sg_work *work = call->work;
    method_run run = {call, method, NULL};
    sg_status status = sg_try(work, run_method, &run);
    work->cut_short |= status == SG_TIMEOUT;
    sg_lift_budget(work);
    if (status == SG_TIMEOUT && method->out_of_time) {
        sg_call_end(call, false);
        return method->out_of_time(call);
    }
    if (status != SG_OK)
        sg_fail_again(work);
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
    if (repeatable && !call->work->cut_short && !call->never_remember)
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
