/* Reading models and errors. */
#include "clients/c/handle.h"
#include "guards/bytes/file.h"

#include <string.h>

typedef struct {
    const char *method, *param, *text; /* `text` is NULL if `bytes` are given */
    sg_bytes bytes;
    const char *dims, *result;
} reading;

static void run_reading(sg_work *work, shapeguard *handle, void *data) {
    reading *job = data;
    cJSON *params = sg_json_object(work);
    const char *text = job->bytes.data ? sg_encode_base64(work, job->bytes) : job->text;
    sg_json_put(params, job->param, sg_json_string(work, text));
    if (job->dims)
        sg_json_put(params, "dims", sg_json_string(work, job->dims));
    job->result = sg_json_text(work, sg_handle_call(work, handle, job->method, params));
}

static shapeguard_status run(shapeguard *handle, reading job, const char **result) {
    shapeguard_status status = sg_handle_run(handle, run_reading, &job);
    if (result)
        *result = job.result;
    return status;
}

shapeguard_status shapeguard_import(shapeguard *handle, const char *path, const char *dims,
                                    const char **contract) {
    return run(handle, (reading){"import", "path", path, .dims = dims}, contract);
}

shapeguard_status shapeguard_import_bytes(shapeguard *handle, const void *bytes, size_t length,
                                          const char *dims, const char **contract) {
    return run(handle, (reading){"import", "bytes", .bytes = {bytes, length}, .dims = dims},
               contract);
}

shapeguard_status shapeguard_explain(shapeguard *handle, const char *error, const char **result) {
    return run(handle, (reading){"explain", "text", .text = error}, result);
}

typedef struct {
    const char *contract, *shapes, *result;
} nearing;

static void find_nearest(sg_work *work, shapeguard *handle, void *data) {
    nearing *job = data;
    if (!job->contract || !job->shapes)
        sg_fail(work, SG_INVALID, "a string argument is NULL");
    cJSON *params = sg_json_object(work);
    sg_json_put(params, "contract", sg_json_parse(work, job->contract, strlen(job->contract)));
    sg_json_put(params, "shapes", sg_json_parse(work, job->shapes, strlen(job->shapes)));
    job->result = sg_json_text(work, sg_handle_call(work, handle, "nearest", params));
}

shapeguard_status shapeguard_nearest(shapeguard *handle, const char *contract, const char *shapes,
                                     const char **result) {
    nearing job = {contract, shapes, NULL};
    shapeguard_status status = sg_handle_run(handle, find_nearest, &job);
    if (result)
        *result = job.result;
    return status;
}
