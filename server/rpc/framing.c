#include "server/rpc/framing.h"

#include "server/base/limits.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static sg_frame skip(size_t count) {
    return (sg_frame){.consumed = count};
}

static sg_frame broken(const char *why) {
    return (sg_frame){SG_FRAME_BROKEN, .text = why};
}

static size_t leading_space(const char *bytes, size_t length) {
    size_t count = 0;
    while (count < length && (bytes[count] == ' ' || bytes[count] == '\n' || bytes[count] == '\r' ||
                              bytes[count] == '\t'))
        count++;
    return count;
}

static sg_frame next_line(sg_framer *framer, const char *bytes, size_t length, bool at_end,
                          size_t longest) {
    const char *newline = memchr(bytes + framer->searched, '\n', length - framer->searched);
    size_t line = newline ? (size_t)(newline - bytes) : length, consumed = line + (newline != NULL);
    bool was_skipping = framer->skipping;
    framer->searched = 0;
    if (was_skipping || line > longest) {
        framer->skipping = !newline;
        return (sg_frame){was_skipping ? SG_FRAME_NONE : SG_FRAME_TOO_LONG, .consumed = consumed};
    }
    if (newline || at_end)
        return (sg_frame){SG_FRAME_MESSAGE, consumed, bytes, line};
    framer->searched = length;
    return skip(0);
}

static bool read_length(const char *text, size_t size, uint64_t *length) {
    enum {
        MOST_DIGITS = 18
    };
    size_t start = leading_space(text, size), at = start;
    for (*length = 0; at < size && at < start + MOST_DIGITS && text[at] >= '0' && text[at] <= '9';)
        *length = *length * 10 + (uint64_t)(text[at++] - '0');
    return at > start && at + leading_space(text + at, size - at) == size;
}

static sg_frame next_headers(sg_framer *framer, const char *bytes, size_t length, bool at_end) {
    static const char name[] = "Content-Length:";
    const size_t name_length = sizeof name - 1;
    const char *end = bytes + (length < SG_MAX_HEADER_BYTES ? length : SG_MAX_HEADER_BYTES);
    bool has_length = false;
    for (const char *line = bytes, *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        size_t size = (size_t)(newline - line);
        if (leading_space(line, size) == size) {
            framer->in_body = has_length;
            return has_length ? skip((size_t)(newline + 1 - bytes))
                              : broken("the headers have no Content-Length");
        }
        if (!memchr(line, ':', size) || *line == '{' || *line == '[')
            return broken("expected a header, such as Content-Length");
        if (size < name_length || strncasecmp(line, name, name_length) != 0)
            continue;
        if (has_length ||
            !read_length(line + name_length, size - name_length, &framer->body_length))
            return broken("Content-Length must be given once, as a number of bytes");
        has_length = true;
    }
    if (length >= SG_MAX_HEADER_BYTES)
        return broken("the headers are too long");
    return at_end ? broken("the stream ends within the headers") : skip(0);
}

static sg_frame next_body(sg_framer *framer, const char *bytes, size_t length, bool at_end,
                          size_t longest) {
    if (framer->skipping) {
        size_t count = length < framer->body_length ? length : framer->body_length;
        framer->body_length -= count;
        framer->skipping = framer->in_body = framer->body_length > 0;
        return skip(count);
    }
    if (framer->body_length > longest) {
        framer->skipping = true;
        return (sg_frame){.kind = SG_FRAME_TOO_LONG};
    }
    if (length < framer->body_length)
        return at_end ? broken("the stream ends within a message") : skip(0);
    framer->in_body = false;
    return (sg_frame){SG_FRAME_MESSAGE, framer->body_length, bytes, framer->body_length};
}

sg_frame sg_next_frame(sg_framer *framer, const char *bytes, size_t length, bool at_end,
                       size_t longest) {
    if (framer->in_body)
        return next_body(framer, bytes, length, at_end, longest);
    size_t space = framer->skipping ? 0 : leading_space(bytes, length);
    if (space || !length)
        return skip(space);
    if (framer->framing == SG_NOT_YET_FRAMED) {
        static const char mark[] = "\xEF\xBB\xBF";
        bool starts_mark = memcmp(bytes, mark, length < 3 ? length : 3) == 0;
        if (starts_mark && (length >= 3 || !at_end))
            return skip(length >= 3 ? 3 : 0);
        framer->framing = bytes[0] == 'C' || bytes[0] == 'c' ? SG_BY_HEADERS : SG_BY_LINES;
    }
    return framer->framing == SG_BY_LINES ? next_line(framer, bytes, length, at_end, longest)
                                          : next_headers(framer, bytes, length, at_end);
}

void sg_add_frame(sg_buffer *stream, sg_framing framing, const char *text, size_t length) {
    if (framing == SG_BY_HEADERS) {
        char header[48];
        int size = snprintf(header, sizeof header, "Content-Length: %zu\r\n\r\n", length);
        sg_buffer_add(stream, header, (size_t)size);
    }
    sg_buffer_add(stream, text, length);
    if (framing != SG_BY_HEADERS)
        SG_BUFFER_ADD_LITERAL(stream, "\n");
}
