/* Statuses, and the report as JSON. */
#include "clients/cli/report/report.h"

#include <string.h>

sg_exit_status sg_checked_status(const sg_checked *checked) {
    const char *status = sg_json_member_text(checked->result, "status");
    if (!status)
        return SG_EXIT_BAD_INPUT;
    return strcmp(status, "ok") == 0         ? SG_EXIT_OK
           : strcmp(status, "violated") == 0 ? SG_EXIT_VIOLATED
                                             : SG_EXIT_UNPROVED;
}

sg_exit_status sg_overall_status(const sg_checked_files *files) {
    static const int severity[] = {
        [SG_EXIT_UNPROVED] = 1, [SG_EXIT_VIOLATED] = 2, [SG_EXIT_BAD_INPUT] = 3};
    sg_exit_status worst = SG_EXIT_OK;
    for (size_t i = 0; i < files->count; i++)
        if (severity[sg_checked_status(&files->items[i])] > severity[worst])
            worst = sg_checked_status(&files->items[i]);
    return worst;
}

static void put_outcome(sg_work *work, cJSON *json, const sg_checked *checked) {
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, checked->result)
        sg_json_put(json, member->string, sg_json_copy(work, member));
    if (!checked->result) {
        sg_json_put(json, "status", sg_json_string(work, "error"));
        sg_json_put(json, "error", sg_json_string(work, checked->error));
    }
}

const char *sg_json_report(sg_work *work, const sg_checked_files *files) {
    static const char *const statuses[] = {"ok", "violated", "error", "unproved"};
    cJSON *json = sg_json_object(work);
    if (files->count == 1) {
        put_outcome(work, json, &files->items[0]);
        return sg_format(work, "%s\n", sg_json_pretty(work, json));
    }
    sg_json_put(json, "status", sg_json_string(work, statuses[sg_overall_status(files)]));
    cJSON *list = sg_json_put(json, "files", sg_json_array(work));
    for (size_t i = 0; i < files->count; i++) {
        cJSON *item = sg_json_append(list, sg_json_object(work));
        sg_json_put(item, "file", sg_json_string(work, files->items[i].path));
        put_outcome(work, item, &files->items[i]);
    }
    return sg_format(work, "%s\n", sg_json_pretty(work, json));
}
