/* Bytes as text, and as base64. */
#include "guards/bytes/file.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

typedef struct encoding {
    const char *name;
    size_t width; /* of a code unit */
    bool big_endian;
} encoding;

/* The widest encoding in which the text starts with a byte order mark or an ASCII character, or
 * NULL for UTF-8. */
static const encoding *wide_encoding(sg_bytes bytes) {
    static const encoding wide[] = {{"UTF-32LE", 4, false},
                                    {"UTF-32BE", 4, true},
                                    {"UTF-16LE", 2, false},
                                    {"UTF-16BE", 2, true}};
    for (const encoding *form = wide; form < wide + SG_COUNT_OF(wide); form++) {
        uint32_t first = 0;
        for (size_t i = 0; bytes.length >= form->width && i < form->width; i++)
            first =
                first << 8 | (unsigned char)bytes.data[form->big_endian ? i : form->width - 1 - i];
        if (first == 0xFEFF || (first >= '\t' && first < 0x80))
            return form;
    }
    return NULL;
}

static sg_bytes to_utf8(sg_work *work, sg_bytes bytes, const encoding *form) {
    size_t left = bytes.length, room = 2 * bytes.length;
    char *in = (char *)bytes.data, *text = sg_alloc(work, room), *out = text;
    iconv_t converter = iconv_open("UTF-8", form->name);
    if ((intptr_t)converter == -1)
        sg_fail(work, SG_INVALID, "is %s text, which this system cannot convert", form->name);
    int error = iconv(converter, &in, &left, &out, &room) == (size_t)-1 ? errno : 0;
    iconv_close(converter);
    if (error == EINVAL)
        sg_fail(work, SG_INVALID, "starts as UTF-%zu text, but ends in the middle of a character",
                8 * form->width);
    if (error)
        sg_fail(work, SG_INVALID, "is not valid UTF-%zu at byte %zu", 8 * form->width,
                bytes.length - left + 1);
    return (sg_bytes){text, (size_t)(out - text)};
}

char *sg_decode_text(sg_work *work, sg_bytes bytes) {
    const encoding *form = wide_encoding(bytes);
    if (form)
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

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

sg_bytes sg_decode_base64(sg_work *work, const char *text) {
    unsigned char values[256] = {0}; /* each one too high */
    for (unsigned char i = 0; digits[i]; i++)
        values[(unsigned char)digits[i]] = i + 1;
    char *bytes = sg_alloc(work, strlen(text)), *out = bytes;
    uint32_t pending = 0, bits = 0;
    for (const char *at = text; *at; at++) {
        unsigned value = values[(unsigned char)*at];
        if (!value && !strchr("=\r\n", *at))
            sg_fail(work, SG_INVALID, "`bytes` is not base64 at character %td", at - text + 1);
        if (!value)
            continue;
        pending = (pending & 0xFF) << 6 | (value - 1);
        bits += 6;
        if (bits >= 8)
            *out++ = (char)(pending >> (bits -= 8));
    }
    return (sg_bytes){bytes, (size_t)(out - bytes)};
}

const char *sg_encode_base64(sg_work *work, sg_bytes bytes) {
    char *text = sg_alloc(work, bytes.length / 3 * 4 + 5), *out = text;
    for (size_t at = 0; at < bytes.length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < bytes.length ? (unsigned char)bytes.data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(at + i <= bytes.length ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    *out = '\0';
    return text;
}
