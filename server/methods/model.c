/* Reading a model for any method, and the method `import`. */
#include "server/methods/model.h"

#include "guards/base/blame.h"
#include "guards/contract/contract_json.h"
#include "guards/read/project.h"
#include "server/rpc/message.h"
#include "server/rpc/request.h"
#include "server/state/state.h"

bool sg_is_model(const cJSON *json) {
    return cJSON_IsString(json) || sg_json_member(json, "path") || sg_json_member(json, "bytes");
}

const char *sg_model_label(const cJSON *json) {
    const char *name = sg_json_member_text(json, "name");
    const char *path = cJSON_IsString(json) ? json->valuestring : sg_json_member_text(json, "path");
    return name ? name : path ? sg_file_label(path) : "the model";
}

typedef struct reading {
    sg_read_options options;
    sg_model model;
} reading;

static void read_file(sg_work *work, const sg_file *file, void *data) {
    reading *job = data;
    job->model = sg_read_model(work, file, &job->options);
}

/* A relative path starts from the folder of the process that sent it. */
static const char *path_for_peer(sg_work *work, const sg_peer *peer, const char *path) {
    if (peer->is_stranger)
        sg_fail(work, SG_INVALID, "the daemon opens files only for its own user; send `bytes`");
    if (!peer->is_remote || *path == '/')
        return path;
    if (!peer->process)
        sg_fail(work, SG_INVALID, "the daemon cannot see your folder; give an absolute path");
    return sg_format(work, "/proc/%lld/cwd/%s", (long long)peer->process, path);
}

const char *sg_callers_path(sg_call *call, const char *path) {
    path = path_for_peer(call->work, &call->conditions->peer, path);
    if (call->work->defer_at)
        sg_fail(call->work, SG_DEFERRED, "a file may be slow to read");
    call->never_remember = true;
    return path;
}

void sg_with_model_file(sg_call *call, const cJSON *json, sg_file_user *use, void *data) {
    sg_work *work = call->work;
    const cJSON *path = cJSON_IsString(json) ? json : sg_json_member(json, "path");
    const cJSON *bytes = sg_json_member(json, "bytes");
    if (!path == !bytes)
        sg_fail(work, SG_INVALID, "give either `path` or `bytes`");
    sg_call_allow_for_model(call);
    if (path) {
        sg_with_file(work, sg_callers_path(call, sg_read_string(work, path, "`path`")),
                     call->service->options.opens_any_file ? SG_ANY_FILES : SG_REGULAR_FILES, use,
                     data);
        return;
    }
    sg_file file = sg_file_of(sg_decode_base64(work, sg_read_string(work, bytes, "`bytes`")));
    use(work, &file, data);
}

sg_model sg_call_model(sg_call *call, const cJSON *json, bool wants_shapes) {
    static const char *const members[] = {SG_MODEL_MEMBERS, "bytes", "name", NULL};
    if (!cJSON_IsString(json) && json != call->params)
        sg_check_members(call->work, json, "a model", members);
    reading job = {.options = sg_read_model_options(call->work, json)};
    job.options.wants_shapes = wants_shapes;
    sg_with_model_file(call, json, read_file, &job);
    return job.model;
}

typedef struct importing {
    sg_call *call;
    cJSON *result;
} importing;

static void import_model(sg_work *work, void *data) {
    importing *job = data;
    sg_model model = sg_call_model(job->call, job->call->params, false);
    job->result = sg_contract_json(work, &model.contract);
}

static cJSON *import(sg_call *call) {
    importing job = {call, NULL};
    sg_in_place(call->work, sg_model_label(call->params), import_model, &job);
    return job.result;
}

const sg_param sg_model_param_list[] = {
    SG_MODEL_PARAMS,
    {0},
};

const sg_method sg_import_method = {
    .name = "import",
    .summary = "Gives the contract of a model.",
    .params = sg_model_param_list,
    .result = "@contract",
    .run = import,
};
