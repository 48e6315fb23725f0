#include "server/rpc/errors.h"

#include "guards/bytes/json/values.h"

#include <string.h>

enum {
    LONGEST_ECHOED_EXPRESSION = 16384
};

const sg_error_kind sg_error_kinds[] = {
    {SG_SYNTAX, 1001, "syntax", "An expression cannot be read."},
    {SG_UNKNOWN_SYMBOL, 1002, "unknown_symbol", "An expression uses a name that is not declared."},
    {SG_CONTRADICTION, 1003, "contradiction", "It is proved that no point exists."},
    {SG_LIMIT, 1004, "limit", "The request passes a limit."},
    {SG_NOT_FOUND, 1005, "not_found", "There is no such environment, cache or entry."},
    {SG_BUSY, 1006, "busy", "The daemon has too much to do; try again."},
    {SG_DISPUTED, 1007, "disputed", "Under --verify, Z3 refuted what a cheap stage proved."},
    {SG_CANCELLED, -32800, "cancelled", "The request was cancelled."},
    {SG_OK, 0, NULL, NULL},
};

static const sg_error_kind *kind_of(sg_status status) {
    const sg_error_kind *kind = sg_error_kinds;
    while (kind->name && kind->status != (status == SG_TIMEOUT ? SG_LIMIT : status))
        kind++;
    return kind->name ? kind : NULL;
}

static cJSON *details(sg_work *work, const sg_error *error, const sg_error_kind *kind) {
    cJSON *data = sg_json_object(work);
    sg_json_put(data, "kind", sg_json_string(work, kind->name));
    if (error->status == SG_TIMEOUT)
        sg_json_put(data, "limit", sg_json_string(work, sg_limit_met(work)));
    if (error->column)
        sg_json_put(data, "column", sg_json_size(work, error->column));
    if (error->expression && strlen(error->expression) <= LONGEST_ECHOED_EXPRESSION)
        sg_json_put(data, "expression", sg_json_string(work, error->expression));
    if (error->suggestion)
        sg_json_put(data, "suggestion", sg_json_string(work, error->suggestion));
    if (error->unknown)
        sg_json_put(data, "unknown", sg_json_string(work, error->unknown));
    if (error->dialect)
        sg_json_put(data, "dialect", sg_json_string(work, error->dialect));
    return data;
}

cJSON *sg_error_json(sg_work *work, const sg_error *error, int code) {
    const sg_error_kind *kind = code ? NULL : kind_of(error->status);
    if (kind)
        code = kind->code;
    else if (!code)
        code = error->status == SG_INVALID ? SG_INVALID_PARAMS : SG_INTERNAL_ERROR;
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "code", sg_json_int(work, sg_int_of(code)));
    sg_json_put(json, "message", sg_json_string(work, error->message));
    if (kind)
        sg_json_put(json, "data", details(work, error, kind));
    return json;
}

static void fail_with_message(sg_work *work, void *message) {
    sg_fail(work, SG_INVALID, "%s", (const char *)message);
}

void sg_fail_with_json(sg_work *work, const cJSON *error) {
    const cJSON *data = sg_json_member(error, "data"), *column = sg_json_member(data, "column");
    const char *message = sg_json_member_text(error, "message");
    const char *name = sg_json_member_text(data, "kind");
    size_t place = column ? sg_read_size(work, column, "the error's column", SIZE_MAX) : 0;
    sg_try(work, fail_with_message, (void *)(message ? message : "the error has no message"));
    for (const sg_error_kind *kind = sg_error_kinds; name && kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            work->error.status = kind->status;
    work->error.column = place;
    work->error.expression = sg_json_member_text(data, "expression");
    work->error.suggestion = sg_json_member_text(data, "suggestion");
    work->error.unknown = sg_json_member_text(data, "unknown");
    work->error.dialect = sg_json_member_text(data, "dialect");
    sg_fail_again(work);
}
