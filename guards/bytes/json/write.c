/* Trees to text. cJSON's printer would pass on bad UTF-8 and terminal controls. */
#include "guards/bytes/json/json.h"
#include "guards/bytes/json/utf8.h"

#include <string.h>

enum {
    LINE_WIDTH = 100,
    INDENT = 2
};

static void add(sg_work *work, sg_text *text, const char *bytes, size_t length) {
    if (text->length + length >= text->capacity) {
        sg_text_add_bytes(work, text, bytes, length);
        return;
    }
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

/* Returns how many bytes of `at` it wrote. */
static size_t write_special(sg_work *work, sg_text *text, const char *at) {
    uint32_t code;
    size_t length = sg_utf8_decode(at, strnlen(at, 4), &code);
    if (!length)
        sg_text_add(work, text, "\\ufffd");
    else if (code == '"' || code == '\\' || code == '\n')
        add(work, text, (char[]){'\\', (char)(code == '\n' ? 'n' : code)}, 2);
    else if (sg_is_control(code))
        sg_text_printf(work, text, "\\u%04x", code);
    else
        add(work, text, at, length);
    return length ? length : 1;
}

static void write_string(sg_work *work, sg_text *text, const char *at) {
    add(work, text, "\"", 1);
    while (*at) {
        const char *start = at;
        while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
            at++;
        add(work, text, start, (size_t)(at - start));
        if (*at)
            at += write_special(work, text, at);
    }
    add(work, text, "\"", 1);
}

static void write_name(sg_work *work, sg_text *text, const cJSON *member, bool spaced) {
    write_string(work, text, member->string);
    add(work, text, ": ", spaced ? 2 : 1);
}

static void write_line(sg_work *work, sg_text *text, const cJSON *json, bool spaced) {
    bool is_object = json->type == cJSON_Object;
    if (json->type == cJSON_String) {
        write_string(work, text, json->valuestring);
    } else if (json->type == cJSON_Raw) {
        add(work, text, json->valuestring, strlen(json->valuestring));
    } else if (is_object || json->type == cJSON_Array) {
        add(work, text, is_object ? "{" : "[", 1);
        for (const cJSON *child = json->child; child; child = child->next) {
            if (is_object)
                write_name(work, text, child, spaced);
            write_line(work, text, child, spaced);
            if (child->next)
                add(work, text, ", ", spaced ? 2 : 1);
        }
        add(work, text, is_object ? "}" : "]", 1);
    } else {
        sg_text_add(work, text,
                    json->type == cJSON_True    ? "true"
                    : json->type == cJSON_False ? "false"
                                                : "null");
    }
}

void sg_json_write(sg_work *work, sg_text *text, const cJSON *json) {
    write_line(work, text, json, false);
}

/* What is left of `room` after the value, roughly; negative as soon as it does not fit. */
static ptrdiff_t room_after(const cJSON *json, ptrdiff_t room) {
    room -= json->valuestring ? (ptrdiff_t)strnlen(json->valuestring, LINE_WIDTH) + 2 : 4;
    for (const cJSON *child = json->child; child && room >= 0; child = child->next) {
        size_t name = json->type == cJSON_Object ? strnlen(child->string, LINE_WIDTH) + 4 : 0;
        room = room_after(child, room - (ptrdiff_t)name - 2);
    }
    return room;
}

static void write_indented(sg_work *work, sg_text *text, const cJSON *json, int indent,
                           size_t column) {
    if (!json->child || room_after(json, LINE_WIDTH - (ptrdiff_t)column) >= 0) {
        write_line(work, text, json, true);
        return;
    }
    bool is_object = json->type == cJSON_Object;
    add(work, text, is_object ? "{" : "[", 1);
    for (const cJSON *child = json->child; child; child = child->next) {
        size_t line_start = text->length + 1;
        sg_text_printf(work, text, "\n%*s", indent + INDENT, "");
        if (is_object)
            write_name(work, text, child, true);
        write_indented(work, text, child, indent + INDENT, text->length - line_start);
        if (child->next)
            add(work, text, ",", 1);
    }
    sg_text_printf(work, text, "\n%*s%c", indent, "", is_object ? '}' : ']');
}

const char *sg_json_pretty(sg_work *work, const cJSON *json) {
    sg_text text = {0};
    write_indented(work, &text, json, 0, 0);
    return text.data;
}
