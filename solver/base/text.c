#include "solver/base/text.h"

#include "solver/base/limits.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(sg_work *work, sg_text *text, size_t more) {
    size_t needed = text->length + more + 1;
    if (needed <= text->capacity)
        return;
    if (needed > SG_MAX_TEXT_BYTES)
        sg_fail(work, SG_LIMIT, "the text would be longer than the limit of %d MiB",
                SG_MAX_TEXT_BYTES >> 20);
    size_t capacity = needed < 64 ? 128 : 2 * needed;
    char *data = sg_alloc(work, capacity);
    if (text->length)
        memcpy(data, text->data, text->length);
    text->data = data;
    text->capacity = capacity;
}

void sg_text_add_bytes(sg_work *work, sg_text *text, const char *bytes, size_t length) {
    reserve(work, text, length);
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void sg_text_add(sg_work *work, sg_text *text, const char *string) {
    sg_text_add_bytes(work, text, string, strlen(string));
}

void sg_text_add_int(sg_work *work, sg_text *text, sg_int value) {
    sg_text_add(work, text, sg_int_string(work, value));
}

static void add_formatted(sg_work *work, sg_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        sg_fail(work, SG_LIMIT, "the text is too long to format");
    reserve(work, text, (size_t)length);
    (void)vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void sg_text_printf(sg_work *work, sg_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(work, text, format, arguments);
    va_end(arguments);
}

const char *sg_format(sg_work *work, const char *format, ...) {
    sg_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(work, &text, format, arguments);
    va_end(arguments);
    return text.data;
}

static locale_t plain_locale(sg_work *work) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    return plain;
}

bool sg_double_parse(sg_work *work, const char *text, double *value) {
    locale_t plain = plain_locale(work);
    char *end;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && !*end;
}

const char *sg_double_string(sg_work *work, double value) {
    char digits[40];
    locale_t plain = plain_locale(work), before = uselocale(plain);
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    uselocale(before);
    freelocale(plain);
    return sg_format(work, "%s", digits);
}

enum {
    LONGEST_COMPARED = 64
};

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Edit distance in half edits: a change of case is half an edit, and a swap of neighbours one. */
static size_t half_edits(const char *a, size_t length_a, const char *b, size_t length_b) {
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= length_a; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= length_b; j++) {
            if (!i || !j) {
                row[j] = 2 * (i + j);
                continue;
            }
            size_t change = a[i - 1] == b[j - 1] ? 0 : (a[i - 1] ^ b[j - 1]) == 0x20 ? 1 : 2;
            row[j] = least(above[j - 1] + change, least(above[j], row[j - 1]) + 2);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 2);
        }
    }
    return rows[length_a % 3][length_b];
}

void sg_nearest_consider(sg_nearest *nearest, const char *name) {
    size_t typed = strlen(nearest->misspelt), length = strlen(name);
    if (typed > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return;
    size_t distance = half_edits(nearest->misspelt, typed, name, length);
    bool shares_prefix =
        least(typed, length) >= 3 && strncmp(nearest->misspelt, name, least(typed, length)) == 0;
    bool close = shares_prefix || distance <= 2 * ((typed + 2) / 3);
    if (close && (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

char *sg_duplicate(sg_work *work, const char *text) {
    return sg_copy_string(work, &work->arena, text, strlen(text));
}

const char *sg_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}
