/* What the files behind the public headers share. */
#ifndef SG_HANDLE_H
#define SG_HANDLE_H

#include "clients/c/link.h"

#include <shapeguard/client.h>

struct shapeguard {
    sg_link link;
    int64_t effort, timeout_ms; /* negative for the service's own */
    /* Of the last call. */
    shapeguard_limit limit;
    bool may_raise;
    const char *raises_at;
    /* Calls use them in turn, so that a result can be an argument of the next call. */
    sg_work works[2];
    unsigned current;
};

/* Makes a handle, and runs `body` on it. */
typedef void sg_handle_body(sg_work *work, shapeguard *handle, void *data);
shapeguard_status sg_handle_new(shapeguard **handle, sg_handle_body *body, void *data);

/* Runs `body` as one call of the public interface, and keeps the error if it fails. */
shapeguard_status sg_handle_run(shapeguard *handle, sg_handle_body *body, void *data);

cJSON *sg_handle_call(sg_work *work, shapeguard *handle, const char *method, cJSON *params);

/* NULL for NULL. */
const char *sg_json_text(sg_work *work, const cJSON *json);

#endif
