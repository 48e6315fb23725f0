/* Text to cJSON trees: each node is made as the scanner passes it. */
#include "guards/bytes/json/scan.h"
#include "solver/base/table.h"

#include <stdlib.h>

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

const char *sg_span_string(sg_work *work, sg_span span) {
    char *text = sg_copy_string(work, &work->arena, span.start + 1, span.length - 2);
    if (!memchr(span.start, '\\', span.length))
        return text;
    cJSON *unescaped = cJSON_ParseWithLength(span.start, span.length);
    if (!unescaped) /* the text is valid */
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    memcpy(text, unescaped->valuestring, strlen(unescaped->valuestring) + 1);
    cJSON_Delete(unescaped);
    return text;
}

static cJSON *read_leaf(sg_work *work, sg_span span) {
    switch (span.start[0]) {
    case '"':
        return sg_json_string(work, sg_span_string(work, span));
    case 'n':
        return sg_json_null(work);
    case 't':
    case 'f':
        return sg_json_bool(work, span.start[0] == 't');
    default:
        return sg_json_raw(work, sg_copy_string(work, &work->arena, span.start, span.length));
    }
}

static cJSON *read_value(sg_scanner *scanner) {
    sg_work *work = scanner->work;
    int opening = sg_scan_peek(scanner);
    sg_tick(work, 2);
    if (opening != '[' && opening != '{')
        return read_leaf(work, sg_scan_value(scanner));
    if (opening == '[') {
        cJSON *array = sg_json_array(work);
        while (sg_scan_item(scanner, !array->child))
            sg_json_append(array, read_value(scanner));
        return array;
    }
    cJSON *object = sg_json_object(work);
    for (sg_span name; sg_scan_member(scanner, !object->child, &name);)
        sg_json_put(object, sg_span_string(work, name), read_value(scanner));
    check_names(work, object);
    return object;
}

cJSON *sg_span_json(sg_work *work, sg_span span) {
    if (span.start[0] != '[' && span.start[0] != '{')
        return read_leaf(work, span);
    return sg_json_parse(work, span.start, span.length);
}

cJSON *sg_json_parse(sg_work *work, const char *text, size_t length) {
    sg_scanner scanner = sg_scan_start(work, text, length);
    scanner.most_values = SIZE_MAX; /* the arena has a limit of its own */
    cJSON *json = read_value(&scanner);
    sg_scan_finish(&scanner);
    return json;
}
