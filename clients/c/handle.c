#include "clients/c/handle.h"

#include <stdlib.h>
#include <string.h>

static shapeguard_status public_status(sg_status status) {
    switch (status) {
    case SG_OK:
        return SHAPEGUARD_OK;
    case SG_INVALID:
        return SHAPEGUARD_INVALID;
    case SG_SYNTAX:
        return SHAPEGUARD_SYNTAX;
    case SG_UNKNOWN_SYMBOL:
        return SHAPEGUARD_UNKNOWN_SYMBOL;
    case SG_CONTRADICTION:
        return SHAPEGUARD_CONTRADICTION;
    case SG_LIMIT:
        return SHAPEGUARD_LIMIT;
    case SG_NOT_FOUND:
        return SHAPEGUARD_NOT_FOUND;
    case SG_BUSY:
        return SHAPEGUARD_BUSY;
    default:
        return SHAPEGUARD_INTERNAL;
    }
}

typedef struct {
    shapeguard *handle;
    sg_handle_body *body;
    void *data;
} bound_body;

static void run_bound(sg_work *work, void *data) {
    const bound_body *bound = data;
    bound->body(work, bound->handle, bound->data);
}

shapeguard_status sg_handle_run(shapeguard *handle, sg_handle_body *body, void *data) {
    if (!handle)
        return SHAPEGUARD_INVALID;
    handle->current = !handle->current;
    handle->link.unreachable = handle->may_raise = false;
    handle->limit = SHAPEGUARD_NO_LIMIT;
    handle->raises_at = NULL;
    sg_work *work = &handle->works[handle->current];
    sg_work_begin(work, INT64_MAX);
    sg_status status = sg_try(work, run_bound, &(bound_body){handle, body, data});
    work->error.status = status;
    return handle->link.unreachable ? SHAPEGUARD_UNREACHABLE : public_status(status);
}

shapeguard_status sg_handle_new(shapeguard **handle, sg_handle_body *body, void *data) {
    *handle = calloc(1, sizeof **handle);
    if (!*handle)
        return SHAPEGUARD_INTERNAL;
    (*handle)->effort = (*handle)->timeout_ms = -1;
    return sg_handle_run(*handle, body, data);
}

const char *sg_json_text(sg_work *work, const cJSON *json) {
    sg_text text = {0};
    if (json)
        sg_json_write(work, &text, json);
    return text.data;
}

static void put_default(sg_work *work, cJSON *params, const char *name, int64_t value) {
    if (value < 0 || sg_json_member(params, name))
        return;
    sg_json_remove(params, name);
    sg_json_put(params, name, sg_json_int(work, sg_int_of(value)));
}

cJSON *sg_handle_call(sg_work *work, shapeguard *handle, const char *method, cJSON *params) {
    put_default(work, params, "effort", handle->effort);
    put_default(work, params, "timeout_ms", handle->timeout_ms);
    cJSON *result = sg_link_call(work, &handle->link, method, params);
    const char *limit = sg_json_member_text(result, "limit");
    if (limit)
        handle->limit = strcmp(limit, "effort") == 0 ? SHAPEGUARD_EFFORT : SHAPEGUARD_CLOCK;
    handle->may_raise = sg_json_member(result, "may_raise");
    handle->raises_at = sg_json_text(work, sg_json_member(result, "raises_at"));
    return result;
}

static void connect_to(sg_work *work, shapeguard *handle, void *data) {
    const char *path = *(const char **)data;
    path = path ? path : getenv("SHAPEGUARD_SOCKET");
    if (!path)
        sg_fail(work, SG_INVALID, "no socket was given, and SHAPEGUARD_SOCKET is not set");
    sg_link_connect(work, &handle->link, path);
}

shapeguard_status shapeguard_connect(const char *path, shapeguard **handle) {
    return sg_handle_new(handle, connect_to, &path);
}

void shapeguard_close(shapeguard *handle) {
    if (!handle)
        return;
    sg_link_close(&handle->link);
    sg_work_free(&handle->works[0]);
    sg_work_free(&handle->works[1]);
    free(handle);
}

static const sg_error *last_error(const shapeguard *handle) {
    const sg_error *error = &handle->works[handle->current].error;
    return error->status == SG_OK ? NULL : error;
}

const char *shapeguard_error(const shapeguard *handle) {
    return !handle ? "out of memory" : last_error(handle) ? last_error(handle)->message : "";
}

size_t shapeguard_error_column(const shapeguard *handle) {
    return handle && last_error(handle) ? last_error(handle)->column : 0;
}

void shapeguard_set_effort(shapeguard *handle, int64_t units) {
    handle->effort = units;
}

shapeguard_limit shapeguard_limit_met(const shapeguard *handle) {
    return handle->limit;
}

bool shapeguard_may_raise(const shapeguard *handle, const char **at) {
    if (at)
        *at = handle->raises_at;
    return handle->may_raise;
}

void shapeguard_set_timeout(shapeguard *handle, int64_t milliseconds) {
    handle->timeout_ms = milliseconds;
}

typedef struct {
    const char *method, *params, *result;
} raw_call;

static void call_raw(sg_work *work, shapeguard *handle, void *data) {
    raw_call *call = data;
    cJSON *params = call->params ? sg_json_parse(work, call->params, strlen(call->params))
                                 : sg_json_object(work);
    if (!cJSON_IsObject(params))
        sg_fail(work, SG_INVALID, "the params must be a JSON object");
    call->result = sg_json_text(work, sg_handle_call(work, handle, call->method, params));
}

shapeguard_status shapeguard_call(shapeguard *handle, const char *method, const char *params,
                                  const char **result) {
    raw_call call = {method, params, NULL};
    shapeguard_status status = sg_handle_run(handle, call_raw, &call);
    if (result)
        *result = call.result;
    return status;
}
