#include "guards/read/project.h"

#include "guards/base/blame.h"
#include "guards/contract/contract_json.h"

#include <string.h>

enum {
    VERSION = 1
};

static sg_int read_limit(sg_work *work, const cJSON *model, const char *name) {
    const cJSON *json = sg_json_member(model, name);
    sg_int limit = json ? sg_read_integer(work, json, sg_format(work, "`%s`", name)) : sg_int_of(0);
    if (json && sg_int_sign(limit) <= 0)
        sg_fail(work, SG_INVALID, "`%s` must be positive", name);
    return limit;
}

sg_read_options sg_read_model_options(sg_work *work, const cJSON *model) {
    sg_read_options options = {
        .limits = {read_limit(work, model, "max_elements"), read_limit(work, model, "max_bytes")},
        .runtime = sg_read_runtime(work, model)};
    sg_intend_members(work, &options.intents, model);
    const cJSON *values = sg_json_member(model, "values");
    for (const cJSON *item = values ? sg_read_object(work, values, "`values`")->child : NULL; item;
         item = item->next)
        SG_PUSH(work, options.values,
                sg_format(work, "%s=%s", item->string,
                          sg_read_expression(work, item, "a member of `values`")));
    return options;
}

typedef struct reading {
    const char *text;
    const cJSON *model;
    sg_project project;
} reading;

static void read_model(sg_work *work, void *data) {
    static const char *const members[] = {SG_MODEL_MEMBERS, "strict", "allow", NULL};
    reading *job = data;
    const cJSON *json = job->model;
    if (!cJSON_IsString(json))
        sg_check_members(work, json, "a model", members);
    sg_listed_model model = {
        sg_read_string(work, cJSON_IsString(json) ? json : sg_json_member(json, "path"), "`path`"),
        sg_read_model_options(work, json),
        sg_read_flag(work, sg_json_member(json, "strict"), "`strict`"),
        sg_read_strings(work, sg_json_member(json, "allow"), "a kind to allow", sg_read_string)};
    sg_read_allowed(work, json);
    SG_PUSH(work, job->project, model);
}

static void read_list(sg_work *work, void *data) {
    static const char *const members[] = {"version", "models", "$schema", NULL};
    reading *job = data;
    const cJSON *json =
        sg_read_object(work, sg_json_parse(work, job->text, strlen(job->text)), "a project");
    const cJSON *version = sg_json_member(json, "version"),
                *models = sg_json_member(json, "models");
    if (version && !sg_int_is(sg_read_integer(work, version, "`version`"), VERSION))
        sg_fail(work, SG_INVALID, "has version %s, and this release reads version %d",
                version->valuestring, VERSION);
    sg_check_members(work, json, "a project", members);
    SG_EACH (model, models) {
        job->model = model;
        sg_in_place(work, sg_format(work, "model %zu", job->project.count + 1), read_model, job);
    }
    if (!job->project.count)
        sg_fail(work, SG_INVALID, "lists no `models`");
}

sg_project sg_read_project(sg_work *work, const char *path) {
    reading job = {.text = sg_read_text(work, path)};
    sg_in_place(work, path, read_list, &job);
    return job.project;
}
