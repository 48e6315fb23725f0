/* Making and reading trees. As in cJSON, the first child's `prev` is the last child. */
#include "guards/bytes/json/json.h"

#include <string.h>

static cJSON *new_node(sg_work *work, int type, const char *text) {
    cJSON *node = SG_NEW(work, cJSON, 1);
    *node = (cJSON){.type = type, .valuestring = (char *)text};
    return node;
}

cJSON *sg_json_object(sg_work *work) {
    return new_node(work, cJSON_Object, NULL);
}

cJSON *sg_json_array(sg_work *work) {
    return new_node(work, cJSON_Array, NULL);
}

cJSON *sg_json_null(sg_work *work) {
    return new_node(work, cJSON_NULL, NULL);
}

cJSON *sg_json_bool(sg_work *work, bool value) {
    return new_node(work, value ? cJSON_True : cJSON_False, NULL);
}

cJSON *sg_json_string(sg_work *work, const char *text) {
    return new_node(work, text ? cJSON_String : cJSON_NULL, text);
}

cJSON *sg_json_raw(sg_work *work, const char *json) {
    return new_node(work, cJSON_Raw, json);
}

cJSON *sg_json_int(sg_work *work, sg_int value) {
    return sg_int_finite(value) ? sg_json_raw(work, sg_int_string(work, value))
                                : sg_json_null(work);
}

cJSON *sg_json_size(sg_work *work, uint64_t value) {
    sg_int half = sg_int_of((int64_t)(value / 2));
    return sg_json_int(work, sg_int_plus(work, sg_int_add(work, half, half), (int64_t)(value % 2)));
}

cJSON *sg_json_strings(sg_work *work, const sg_strings *strings) {
    cJSON *list = sg_json_array(work);
    for (size_t i = 0; i < strings->count; i++)
        sg_json_append(list, sg_json_string(work, strings->items[i]));
    return list;
}

static char *copy_text(sg_work *work, const char *text) {
    return text ? sg_copy_string(work, &work->arena, text, strlen(text)) : NULL;
}

cJSON *sg_json_copy(sg_work *work, const cJSON *json) {
    cJSON *copy = new_node(work, json->type, copy_text(work, json->valuestring));
    for (const cJSON *child = json->child; child; child = child->next)
        sg_json_put(copy, copy_text(work, child->string), sg_json_copy(work, child));
    return copy;
}

cJSON *sg_json_append(cJSON *array, cJSON *value) {
    cJSON *first = array->child;
    value->next = NULL;
    value->prev = first ? first->prev : value;
    if (first)
        first->prev = first->prev->next = value;
    else
        array->child = value;
    return value;
}

cJSON *sg_json_put(cJSON *object, const char *name, cJSON *value) {
    value->string = (char *)name;
    return sg_json_append(object, value);
}

static cJSON *find(const cJSON *object, const char *name) {
    if (!object || object->type != cJSON_Object)
        return NULL;
    cJSON *member = object->child;
    while (member && (member->string[0] != name[0] || strcmp(member->string, name) != 0))
        member = member->next;
    return member;
}

cJSON *sg_json_remove(cJSON *object, const char *name) {
    return cJSON_DetachItemViaPointer(object, find(object, name));
}

cJSON *sg_json_member(const cJSON *object, const char *name) {
    cJSON *member = find(object, name);
    return member && member->type != cJSON_NULL ? member : NULL;
}

const char *sg_json_member_text(const cJSON *object, const char *name) {
    const cJSON *member = find(object, name);
    return member ? member->valuestring : NULL;
}

size_t sg_json_count(const cJSON *json) {
    size_t count = 0;
    for (const cJSON *child = json ? json->child : NULL; child; child = child->next)
        count++;
    return count;
}
