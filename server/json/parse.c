/* Checked text to cJSON trees. */
#include "server/json/scan.h"

#include "solver/base/table.h"

#include <stdlib.h>

/* cJSON would round a number to a double, so it gets each as a string that starts with this byte.
 * No string of checked text can, because the byte is not UTF-8. */
static const char number_mark = '\xFF';

static bool hooks_taken;
static _Thread_local sg_work *parsing_for;

/* The hook may fail by jumping out of cJSON, which then holds nothing but arena memory. */
static void *allocate(size_t size) {
    sg_work *work = parsing_for;
    if (!work)
        return malloc(size);
    sg_tick(work, 1 + size / 64);
    return sg_alloc(work, size);
}

static void release(void *memory) {
    if (!parsing_for)
        free(memory);
}

void sg_json_take_hooks(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
    hooks_taken = true;
}

static bool continues_number(char c) {
    return (c >= '0' && c <= '9') || c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-';
}

static sg_span with_numbers_quoted(sg_work *work, sg_span span) {
    char *copy = sg_alloc(work, span.length + 3 * span.numbers), *out = copy;
    const char *at = span.start, *end = at + span.length;
    while (at < end) {
        if (*at == '"') {
            for (*out++ = *at++; *at != '"'; *out++ = *at++)
                if (*at == '\\')
                    *out++ = *at++;
            *out++ = *at++;
        } else if (*at == '-' || (*at >= '0' && *at <= '9')) {
            *out++ = '"';
            *out++ = number_mark;
            while (at < end && continues_number(*at))
                *out++ = *at++;
            *out++ = '"';
        } else {
            *out++ = *at++;
        }
    }
    return (sg_span){copy, (size_t)(out - copy), 0};
}

_Noreturn static void refuse_twin(sg_work *work, const cJSON *member) {
    sg_fail(work, SG_INVALID, "the member `%s` is given twice", member->string);
}

static void check_names_by_hash(sg_work *work, const cJSON *object) {
    sg_arena_mark mark = sg_arena_here(&work->arena);
    sg_table names = {0};
    for (const cJSON *member = object->child; member; member = member->next) {
        uint64_t hash = sg_hash_bytes(member->string, strlen(member->string));
        sg_probe probe = sg_table_probe(&names, hash);
        for (const char *name; (name = sg_probe_next(&probe));)
            if (strcmp(name, member->string) == 0)
                refuse_twin(work, member);
        sg_table_add(work, &work->arena, &names, hash, member->string);
        sg_tick(work, 1);
    }
    sg_arena_release(&work->arena, mark);
}

static void check_names(sg_work *work, const cJSON *object) {
    enum {
        MOST_COMPARED_IN_PAIRS = 8
    };
    if (sg_json_count(object) > MOST_COMPARED_IN_PAIRS) {
        check_names_by_hash(work, object);
        return;
    }
    for (const cJSON *member = object->child; member; member = member->next)
        for (const cJSON *later = member->next; later; later = later->next)
            if (strcmp(member->string, later->string) == 0)
                refuse_twin(work, member);
}

static void restore_numbers_and_check_names(sg_work *work, cJSON *json) {
    if (json->type == cJSON_String && json->valuestring[0] == number_mark) {
        json->type = cJSON_Raw;
        json->valuestring++;
    } else if (json->type == cJSON_Object) {
        check_names(work, json);
    }
    for (cJSON *child = json->child; child; child = child->next)
        restore_numbers_and_check_names(work, child);
}

typedef struct {
    sg_span text;
    cJSON *on_heap, *in_arena;
} parsing;

static void parse(sg_work *work, void *data) {
    parsing *job = data;
    cJSON *tree = cJSON_ParseWithLength(job->text.start, job->text.length);
    if (!tree) /* the text is valid */
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    job->on_heap = hooks_taken ? NULL : tree;
    job->in_arena = hooks_taken ? tree : sg_json_copy(work, tree);
}

static cJSON *parse_into_arena(sg_work *work, sg_span text) {
    parsing job = {.text = text};
    parsing_for = work;
    sg_status status = sg_try(work, parse, &job);
    parsing_for = NULL;
    if (job.on_heap)
        cJSON_Delete(job.on_heap);
    if (status != SG_OK)
        sg_fail_again(work);
    return job.in_arena;
}

const char *sg_span_string(sg_work *work, sg_span span) {
    if (memchr(span.start, '\\', span.length))
        return parse_into_arena(work, span)->valuestring;
    return sg_copy_string(work, &work->arena, span.start + 1, span.length - 2);
}

/* Assumptions are most of a long request, and cJSON reads strings a byte at a time. NULL unless the
 * span is an array of strings without escapes. */
static cJSON *plain_strings(sg_work *work, sg_span span) {
    if (span.start[0] != '[' || span.numbers || memchr(span.start, '\\', span.length))
        return NULL;
    cJSON *array = sg_json_array(work);
    char *at = sg_copy_string(work, &work->arena, span.start + 1, span.length - 1);
    for (; *(at += strspn(at, ", \t\r\n")) == '"'; *at++ = '\0') {
        sg_json_append(array, sg_json_string(work, at + 1));
        at = strchr(at + 1, '"');
        sg_tick(work, 2);
    }
    return *at == ']' ? array : NULL;
}

cJSON *sg_span_json(sg_work *work, sg_span span) {
    if (span.start[0] == '"')
        return sg_json_string(work, sg_span_string(work, span));
    cJSON *json = plain_strings(work, span);
    if (json)
        return json;
    json = parse_into_arena(work, span.numbers ? with_numbers_quoted(work, span) : span);
    restore_numbers_and_check_names(work, json);
    return json;
}

cJSON *sg_json_parse(sg_work *work, const char *text, size_t length) {
    sg_scanner scanner = sg_scan_start(work, text, length);
    sg_span span = sg_scan_value(&scanner);
    sg_scan_finish(&scanner);
    return sg_span_json(work, span);
}
