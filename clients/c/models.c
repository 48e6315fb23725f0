/* Reading models and errors. */
#include "clients/c/handle.h"
#include "guards/bytes/file.h"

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
    sg_text result = {0};
    sg_json_write(work, &result, sg_handle_call(work, handle, job->method, params));
    job->result = result.data;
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
