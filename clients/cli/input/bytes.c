#include "clients/cli/input/bytes.h"

#include "solver/limits.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const char *sg_file_label(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

typedef struct reading {
    FILE *file;
    sg_text text;
} reading;

static void read_stream(sg_work *work, void *data) {
    reading *self = data;
    char block[16384];
    size_t count = sizeof block;
    while (count == sizeof block) {
        count = fread(block, 1, sizeof block, self->file);
        if (ferror(self->file))
            sg_fail(work, SG_INVALID, "cannot be read: %s", strerror(errno));
        if (self->text.length + count >= SG_MAX_TEXT_BYTES)
            sg_fail(work, SG_LIMIT, "is over %d MiB, which only an archive on disk may be",
                    SG_MAX_TEXT_BYTES >> 20);
        sg_text_add_bytes(work, &self->text, block, count);
    }
}

sg_bytes sg_read_bytes(sg_work *work, const char *path) {
    reading self = {.file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe")};
    if (!self.file)
        sg_fail(work, SG_INVALID, "cannot be opened: %s", strerror(errno));
    sg_status status = sg_try(work, read_stream, &self);
    if (self.file != stdin)
        fclose(self.file);
    if (status != SG_OK)
        sg_fail_again(work);
    return (sg_bytes){sg_text_string(&self.text), self.text.length};
}

typedef struct encoding {
    size_t width; /* of a code unit */
    bool big_endian;
} encoding;

static uint32_t unit_at(const char *bytes, encoding form) {
    uint32_t unit = 0;
    for (size_t i = 0; i < form.width; i++)
        unit = unit << 8 | (unsigned char)bytes[form.big_endian ? i : form.width - 1 - i];
    return unit;
}

/* The widest encoding in which the text starts with a byte order mark or an ASCII character. */
static encoding detect(sg_bytes bytes) {
    static const encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (size_t i = 0; i < SG_COUNT_OF(wide); i++) {
        uint32_t first = bytes.length >= wide[i].width ? unit_at(bytes.data, wide[i]) : 0;
        if (first == 0xFEFF || (first >= '\t' && first < 0x80))
            return wide[i];
    }
    return (encoding){1, false};
}

static void add_character(sg_work *work, sg_text *text, uint32_t code) {
    static const unsigned leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3F));
    bytes[0] = (char)(leads[length] | code);
    sg_text_add_bytes(work, text, bytes, length);
}

static sg_bytes to_utf8(sg_work *work, sg_bytes bytes, encoding form) {
    sg_text text = {0};
    if (bytes.length % form.width)
        sg_fail(work, SG_INVALID, "starts as UTF-%zu text, but ends in the middle of a character",
                8 * form.width);
    for (size_t at = 0; at < bytes.length; at += form.width) {
        uint32_t code = unit_at(bytes.data + at, form);
        if (form.width == 2 && code >> 10 == 0x36 && at + 2 < bytes.length &&
            unit_at(bytes.data + at + 2, form) >> 10 == 0x37) {
            at += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(bytes.data + at, form) & 0x3FF));
        }
        if (code > 0x10FFFF || code >> 11 == 0x1B)
            sg_fail(work, SG_INVALID, "is not valid UTF-%zu at byte %zu", 8 * form.width, at + 1);
        add_character(work, &text, code);
    }
    return (sg_bytes){sg_text_string(&text), text.length};
}

char *sg_decode_text(sg_work *work, sg_bytes bytes) {
    encoding form = detect(bytes);
    if (form.width > 1)
        bytes = to_utf8(work, bytes, form);
    char *text = sg_alloc(work, bytes.length + 1);
    size_t length = 0;
    size_t line = 1;
    bool has_mark = bytes.length >= 3 && memcmp(bytes.data, "\xEF\xBB\xBF", 3) == 0;
    for (size_t at = has_mark ? 3 : 0; at < bytes.length; at++) {
        char c = bytes.data[at];
        if (!c)
            sg_fail(work, SG_INVALID, "is not text: line %zu has a NUL byte", line);
        if (c == '\r' && at + 1 < bytes.length && bytes.data[at + 1] == '\n')
            continue;
        if (c == '\r')
            c = '\n';
        line += c == '\n';
        text[length++] = c;
    }
    text[length] = '\0';
    return text;
}

char *sg_cut(char **rest, const char *separator) {
    char *first = *rest;
    char *found = strstr(first, separator);
    if (found)
        *found = '\0';
    *rest = found ? found + strlen(separator) : NULL;
    return first;
}

char *sg_trim(char *text) {
    static const char blanks[] = " \t\n";
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length && strchr(blanks, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *sg_duplicate(sg_work *work, const char *text) {
    return sg_copy_string(work, &work->arena, text, strlen(text));
}

const char *sg_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

size_t sg_word_length(const char *text) {
    size_t length = 0;
    while (sg_is_word(text[length]))
        length++;
    return length;
}
