#include "clients/cli/input/input.h"

#include "clients/cli/input/archive.h"
#include "clients/cli/input/draft.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct loading {
    const char *path; /* NULL if `bytes` are given */
    sg_bytes bytes;
    const sg_intents *intents;
    sg_loaded loaded;
} loading;

static void refuse_other_formats(sg_work *work, sg_bytes bytes) {
    static const char *const signs[][2] = {
        {"version https://git-lfs", "is a Git LFS pointer; fetch the file with `git lfs pull`"},
        {"\x1F\x8B", "is compressed with gzip; unpack it first"},
        {"\x80", "is a pickle, and not a contract or a .pt2 archive"},
        {"\x08", "looks like an ONNX model; the Python module shapeguard.onnx reads those"},
    };
    for (size_t i = 0; i < SG_COUNT_OF(signs); i++) {
        size_t length = strlen(signs[i][0]);
        if (bytes.length >= length && memcmp(bytes.data, signs[i][0], length) == 0)
            sg_fail(work, SG_INVALID, "%s", signs[i][1]);
    }
}

static bool is_numeral(const cJSON *json) {
    if (!cJSON_IsString(json) && !cJSON_IsRaw(json))
        return false;
    const char *text = json->valuestring;
    char *end = NULL;
    (void)strtod(text, &end);
    return end != text && !*end && strspn(text, "0123456789+-.eE") == strlen(text);
}

/* Respells `"64"` and `64.0` as 64. `place` names the value. */
static void normalise_integer(sg_work *work, cJSON *json, const char *place) {
    if (!is_numeral(json))
        return;
    const cJSON *exact = sg_json_int(work, sg_read_integer(work, json, place));
    json->type = (json->type & ~cJSON_String) | cJSON_Raw;
    json->valuestring = exact->valuestring;
}

static void normalise_groups(sg_work *work, cJSON *groups, const char *kind) {
    if (!cJSON_IsObject(groups))
        return;
    cJSON *group = NULL;
    cJSON_ArrayForEach (group, groups) {
        cJSON *item = NULL;
        cJSON_ArrayForEach (item, group) {
            const char *what = item->string ? sg_format(work, "`%s`", item->string) : "a dimension";
            normalise_integer(work, item,
                              sg_format(work, "%s of %s `%s`", what, kind, group->string));
        }
    }
}

static sg_strings take_strings(sg_work *work, cJSON *contract, const char *member) {
    sg_strings strings = {0};
    const char *what = sg_format(work, "an item of `%s`", member);
    SG_EACH (item, sg_json_member(contract, member))
        SG_PUSH(work, strings, sg_read_string(work, item, what));
    sg_json_remove(contract, member);
    return strings;
}

static sg_draft read_contract(sg_work *work, cJSON *json) {
    if (!sg_json_member(json, "symbols") && !sg_json_member(json, "inputs") &&
        !sg_json_member(json, "guards"))
        sg_fail(work, SG_INVALID,
                "is JSON, but no contract: it has no `symbols`, `inputs` or `guards`");
    sg_draft draft = {.contract = json};
    normalise_integer(work, sg_json_member(json, "version"), "`version`");
    normalise_groups(work, sg_json_member(json, "symbols"), "symbol");
    normalise_groups(work, sg_json_member(json, "inputs"), "input");
    draft.notes = take_strings(work, json, "notes");
    draft.unread = take_strings(work, json, "unread");
    return draft;
}

static cJSON *read_json_file(sg_work *work, sg_bytes bytes) {
    refuse_other_formats(work, bytes);
    const char *text = sg_decode_text(work, bytes);
    char first = text[strspn(text, " \t\n")];
    if (!first)
        sg_fail(work, SG_INVALID, "is empty");
    if (first != '{' && strstr(text, "Constraints violated"))
        sg_fail(work, SG_INVALID, "is an error message; give it to `shapeguard explain`");
    if (first != '{')
        sg_fail(work, SG_INVALID,
                "is neither a .pt2 archive nor a contract: line 1 should start a JSON object");
    return sg_json_parse(work, text, strlen(text));
}

/* The program in the archive at `path`, which may end in #NAME. No data if it is no archive. */
static sg_bytes program_on_disk(sg_work *work, const char *path) {
    if (strcmp(path, "-") != 0 && sg_is_archive_file(path))
        return sg_archive_file_program(work, path, NULL);
    const char *mark = strrchr(path, '#');
    if (mark && access(path, F_OK) != 0) {
        const char *file = sg_copy_string(work, &work->arena, path, (size_t)(mark - path));
        if (sg_is_archive_file(file))
            return sg_archive_file_program(work, file, mark + 1);
    }
    return (sg_bytes){0};
}

static void load(sg_work *work, void *data) {
    loading *self = data;
    sg_bytes program = self->path ? program_on_disk(work, self->path) : (sg_bytes){0};
    if (self->path && !program.data)
        self->bytes = sg_read_bytes(work, self->path);
    if (sg_is_archive(self->bytes))
        program = sg_archive_program(work, self->bytes);

    cJSON *json = program.data ? sg_json_parse(work, program.data, program.length)
                               : read_json_file(work, self->bytes);
    bool is_program = program.data || sg_json_member(json, "graph_module");
    sg_draft draft = is_program ? sg_read_program(work, json) : read_contract(work, json);
    if (self->intents && self->intents->count)
        sg_apply_intents(work, &draft, self->intents);
    self->loaded = sg_draft_finish(work, &draft, is_program);
}

sg_loaded sg_load_file(sg_work *work, const char *path, const sg_intents *intents) {
    loading self = {.path = path, .intents = intents};
    sg_in_file(work, sg_file_label(path), load, &self);
    return self.loaded;
}

sg_loaded sg_load_bytes(sg_work *work, const char *name, const void *bytes, size_t length,
                        const sg_intents *intents) {
    loading self = {.bytes = {bytes, length}, .intents = intents};
    sg_in_file(work, name, load, &self);
    return self.loaded;
}
