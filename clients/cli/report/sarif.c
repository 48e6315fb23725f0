/* The report as SARIF 2.1.0. */
#include "clients/cli/report/report.h"

#include "clients/cli/terminal.h"
#include "guards/base/blame.h"
#include "guards/bytes/file.h"
#include "guards/bytes/json/values.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

// clang-format off
static const struct {
    const char *id, *name, *level, *summary, *description, *help;
} rules[] = {
    {"example", "ExampleNotDeclared", "error", "The example's sizes are outside what is declared.",
     "No point of the declared ranges has the sizes of the example that the code was traced with.",
     "Export with an example that the ranges allow, or widen them."},
    {"data_dependent", "GuardOnData", "error", "A guard on a size that depends on the data can fail.",
     "The code needs something of a count, such as that of nonzero elements, which some data break.",
     "Compute the size from the tensor instead of writing it down, or promise what the data keep."},
    {"specialized", "SpecializedDimension", "error", "A dimension that is declared dynamic takes one size.",
     "The code works at one value of a size whose declared range has several.",
     "Export again without the fixed size, free it with `shapeguard repair`, or declare the one value."},
    {"range", "GuardFailsInRange", "error", "A guard fails for some declared sizes.",
     "The code fails, or does not load, at the declared sizes that the message shows.",
     "Narrow the ranges as the fix says, or change the model where the message points."},
    {"unreadable", "FileNotChecked", "error", "A file could not be read, and so was not checked.",
     "The file is missing, damaged or of another format, or its ranges do not suit it.",
     "The message names the cause. Mend the file or its flags, and check again."},
    {"unproved", "GuardNotProved", "warning", "Something was not examined, or neither proved nor refuted.",
     "No failure was found, but the model is not proved to run at every declared size.",
     "Do what the message says, raise --timeout-ms, or waive its kind with --allow."},
};
// clang-format on

/* A run of text on one line. Columns count code points, from 1. */
typedef struct region {
    size_t line, column, length;
} region;

static cJSON *put_text(sg_work *work, cJSON *json, const char *name, const char *text) {
    sg_json_put(json, name, sg_json_string(work, text));
    return json;
}

static cJSON *put_object(sg_work *work, cJSON *json, const char *name) {
    return sg_json_put(json, name, sg_json_object(work));
}

static cJSON *put_list_of_one(sg_work *work, cJSON *json, const char *name) {
    return sg_json_append(sg_json_put(json, name, sg_json_array(work)), sg_json_object(work));
}

/* A space keeps `[text](target)` from being a link. SARIF spells a brace twice. */
static void put_message(sg_work *work, cJSON *json, const char *raw) {
    sg_text text = {0};
    for (const char *c = raw; *c && strcmp(c, "\n") != 0; c++) {
        sg_text_add_bytes(work, &text, c, 1);
        if (*c == '{' || *c == '}')
            sg_text_add_bytes(work, &text, c, 1);
        else if (c[0] == ']' && c[1] == '(')
            sg_text_add(work, &text, " ");
    }
    put_text(work, put_object(work, json, "message"), "text", sg_text_string(&text));
}

static const char *uri_of(sg_work *work, const char *path) {
    sg_text text = {0};
    sg_text_add(work, &text, *path == '/' ? "file://" : "");
    for (path += strncmp(path, "./", 2) == 0 && path[2] != '/' ? 2 : 0; *path; path++) {
        unsigned char byte = (unsigned char)*path;
        bool plain = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        plain |= strchr("0123456789-._~/", byte) != NULL;
        sg_text_printf(work, &text, plain ? "%c" : "%%%02X", byte);
    }
    return sg_text_string(&text);
}

static void keep_if_text(sg_work *work, const sg_file *file, void *source) {
    char start[2];
    sg_file_read(work, file, 0, start, sizeof start);
    if (memcmp(start, "PK", 2) != 0 && start[0] != '\x08')
        *(sg_bytes *)source = sg_file_bytes(work, file);
}

typedef struct rereading {
    const char *path;
    sg_bytes source;
} rereading;

static void reread(sg_work *work, void *data) {
    rereading *job = data;
    sg_with_file(work, job->path, SG_REGULAR_FILES, keep_if_text, &job->source);
}

/* The text of a contract file. Only a regular file can be read a second time. */
static sg_bytes source_of(sg_work *work, const sg_checked *checked) {
    rereading job = {checked->path, {0}};
    sg_attempt(work, reread, &job);
    return job.source;
}

/* Where the guard stands as a JSON string, or else the file's start. */
static region region_of(sg_work *work, sg_bytes source, const char *guard) {
    sg_text quoted = {0};
    sg_json_write(work, &quoted, sg_json_string(work, guard));
    const char *found = guard && source.length
                            ? memmem(source.data, source.length, quoted.data, quoted.length)
                            : NULL;
    region place = {1, 1, !found};
    for (const char *at = source.data; found && at < found + quoted.length; at++) {
        size_t starts = (*at & 0xC0) != 0x80;
        if (at >= found)
            place.length += starts;
        else
            place = *at == '\n' ? (region){place.line + 1, 1, 0}
                                : (region){place.line, place.column + starts, 0};
    }
    return place;
}

static void put_place(sg_work *work, cJSON *json, const char *list, const char *path, region at) {
    cJSON *place = put_object(work, put_list_of_one(work, json, list), "physicalLocation");
    put_text(work, put_object(work, place, "artifactLocation"), "uri",
             uri_of(work, sg_path_without_part(work, path)));
    cJSON *span = put_object(work, place, "region");
    sg_json_put(span, "startLine", sg_json_size(work, at.line));
    sg_json_put(span, "startColumn", sg_json_size(work, at.column));
    sg_json_put(span, "endLine", sg_json_size(work, at.line));
    sg_json_put(span, "endColumn", sg_json_size(work, at.column + at.length));
}

static void put_location(sg_work *work, cJSON *json, const char *path, size_t line) {
    put_place(work, json, "locations", path, (region){line, 1, 1});
}

/* Viewers look for a file from the repository's root, which is where a job runs. */
static const char *from_this_folder(const char *path) {
    char folder[PATH_MAX];
    const char *rest = getcwd(folder, sizeof folder) ? sg_after(path, folder) : NULL;
    return rest && *rest == '/' ? rest + 1 : path;
}

/* The model's own source goes first, if the item names a line of it. */
static void put_locations(sg_work *work, cJSON *json, const cJSON *item, const char *path,
                          region at) {
    const cJSON *origin = sg_json_member(item, "origin"),
                *own_line = sg_json_member(origin, "line");
    const char *source = own_line ? sg_json_member_text(origin, "file") : NULL;
    if (source)
        put_location(work, json, from_this_folder(source),
                     sg_read_size(work, own_line, "a line", INT32_MAX));
    put_place(work, json, source ? "relatedLocations" : "locations", path, at);
}

static cJSON *result_json(sg_work *work, const char *id, const char *message, const cJSON *item) {
    size_t rule = 0;
    while (rule + 1 < SG_COUNT_OF(rules) && (!id || strcmp(rules[rule].id, id) != 0))
        rule++;
    cJSON *json = put_text(work, sg_json_object(work), "ruleId", rules[rule].id);
    sg_json_put(json, "ruleIndex", sg_json_size(work, rule));
    put_text(work, json, "level", rules[rule].level);
    put_message(work, json, message);
    sg_json_put(json, "properties", sg_json_copy(work, item));
    return json;
}

static void add_results(sg_work *work, cJSON *results, const sg_checked *checked) {
    static const char *const lists[] = {"violations", "unproved"};
    sg_bytes source = source_of(work, checked);
    for (size_t i = 0; i < SG_COUNT_OF(lists); i++) {
        const cJSON *list = sg_json_member(checked->result, lists[i]);
        SG_EACH (item, list) {
            const char *kind = sg_json_member_text(item, "kind");
            const char *said = sg_read_string(work, sg_json_member(item, "message"), "a message");
            const char *message = sg_format(work, "%s\n%s%s", sg_printable(work, said),
                                            sg_violation_details(work, item, ""),
                                            kind ? sg_fix_details(work, checked->result, "") : "");
            cJSON *json = sg_json_append(results, result_json(work, kind, message, item));
            put_locations(work, json, item, checked->path,
                          region_of(work, source, sg_json_member_text(item, "guard")));
        }
    }
}

static void put_tool(sg_work *work, cJSON *run) {
    cJSON *driver = put_object(work, put_object(work, run, "tool"), "driver");
    put_text(work, put_text(work, driver, "name", "shapeguard"), "version", SG_VERSION);
    cJSON *list = sg_json_put(driver, "rules", sg_json_array(work));
    for (size_t i = 0; i < SG_COUNT_OF(rules); i++) {
        cJSON *rule = sg_json_append(list, put_text(work, sg_json_object(work), "id", rules[i].id));
        put_text(work, rule, "name", rules[i].name);
        put_text(work, put_object(work, rule, "shortDescription"), "text", rules[i].summary);
        put_text(work, put_object(work, rule, "fullDescription"), "text", rules[i].description);
        put_text(work, put_object(work, rule, "help"), "text", rules[i].help);
        put_text(work, put_object(work, rule, "defaultConfiguration"), "level", rules[i].level);
    }
}

const char *sg_sarif_report(sg_work *work, const sg_checked_files *files) {
    cJSON *json = put_text(work, sg_json_object(work), "$schema",
                           "https://json.schemastore.org/sarif-2.1.0.json");
    cJSON *run = put_list_of_one(work, put_text(work, json, "version", "2.1.0"), "runs");
    put_tool(work, put_text(work, run, "columnKind", "unicodeCodePoints"));
    cJSON *invocation = put_list_of_one(work, run, "invocations");
    /* GitHub drops the results of a run that failed, so a bad file is a result like any other. */
    sg_json_put(invocation, "executionSuccessful", sg_json_bool(work, true));
    cJSON *errors = sg_json_put(invocation, "toolExecutionNotifications", sg_json_array(work));
    cJSON *results = sg_json_put(run, "results", sg_json_array(work));
    for (size_t i = 0; i < files->count; i++) {
        const sg_checked *checked = &files->items[i];
        if (checked->result) {
            add_results(work, results, checked);
            continue;
        }
        cJSON *error =
            sg_json_append(errors, put_text(work, sg_json_object(work), "level", "error"));
        put_message(work, error, sg_printable(work, checked->error));
        put_location(work, error, checked->path, 1);
        cJSON *result = result_json(work, "unreadable", sg_printable(work, checked->error),
                                    sg_json_object(work));
        put_location(work, sg_json_append(results, result), checked->path, 1);
    }
    return sg_format(work, "%s\n", sg_json_pretty(work, json));
}
