#include "guards/bytes/json/scan.h"

#include "guards/base/limits.h"
#include "guards/bytes/json/utf8.h"

_Noreturn static void refuse(const sg_scanner *scanner, const char *problem) {
    size_t line = 1, column = 1;
    for (const char *at = scanner->start; at < scanner->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    sg_fail(scanner->work, SG_SYNTAX, "not JSON at line %zu, column %zu: %s", line, column,
            scanner->at == scanner->end ? "the text ends too soon" : problem);
}

sg_scanner sg_scan_start(sg_work *work, const char *text, size_t length) {
    size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return (sg_scanner){.work = work,
                        .start = text + mark,
                        .at = text + mark,
                        .end = text + length,
                        .most_values = SG_MAX_JSON_VALUES};
}

int sg_scan_peek(sg_scanner *scanner) {
    for (; scanner->at < scanner->end; scanner->at++) {
        unsigned char c = (unsigned char)*scanner->at;
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
    }
    return -1;
}

static bool take(sg_scanner *scanner, char c) {
    bool found = scanner->at < scanner->end && *scanner->at == c;
    scanner->at += found;
    return found;
}

static uint32_t take_code_unit(sg_scanner *scanner) {
    sg_int unit;
    if (scanner->end - scanner->at < 4 || *scanner->at == '-' ||
        !sg_int_parse(scanner->work, scanner->at, 4, 16, &unit))
        refuse(scanner, "\\u needs four hexadecimal digits");
    if (!unit.small)
        refuse(scanner, "a string must not hold a NUL");
    scanner->at += 4;
    return (uint32_t)unit.small;
}

/* The scanner is after the backslash. */
static void scan_escape(sg_scanner *scanner) {
    if (!take(scanner, 'u')) {
        if (scanner->at == scanner->end || !*scanner->at || !strchr("\"\\/bfnrt", *scanner->at))
            refuse(scanner, "unknown escape");
        scanner->at++;
        return;
    }
    uint32_t half = take_code_unit(scanner) & 0xFC00;
    if (half == 0xDC00 || (half == 0xD800 && !(take(scanner, '\\') && take(scanner, 'u') &&
                                               (take_code_unit(scanner) & 0xFC00) == 0xDC00)))
        refuse(scanner, "half of a surrogate pair");
}

static bool is_plain(char c) {
    return (signed char)c >= ' ' && c != '"' && c != '\\';
}

/* Skips printable ASCII other than quotes and backslashes, sixteen bytes at a time. */
static const char *skip_plain(const char *at, const char *end) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    typedef signed char block __attribute__((vector_size(16)));
    for (; end - at >= (ptrdiff_t)sizeof(block); at += sizeof(block)) {
        block bytes;
        uint64_t halves[2];
        memcpy(&bytes, at, sizeof bytes);
        bytes = (bytes < ' ') | (bytes == '"') | (bytes == '\\');
        memcpy(halves, &bytes, sizeof halves);
        if (halves[0])
            return at + __builtin_ctzll(halves[0]) / 8;
        if (halves[1])
            return at + 8 + __builtin_ctzll(halves[1]) / 8;
    }
#endif
    while (at < end && is_plain(*at))
        at++;
    return at;
}

static void scan_string(sg_scanner *scanner) {
    for (scanner->at++;;) {
        scanner->at = skip_plain(scanner->at, scanner->end);
        if (take(scanner, '"'))
            return;
        if (take(scanner, '\\')) {
            scan_escape(scanner);
            continue;
        }
        if (scanner->at == scanner->end || (unsigned char)*scanner->at < ' ')
            refuse(scanner, "a control character in a string");
        uint32_t code;
        size_t length = sg_utf8_decode(scanner->at, (size_t)(scanner->end - scanner->at), &code);
        if (!length)
            refuse(scanner, "the text is not UTF-8");
        scanner->at += length;
    }
}

static void take_digits(sg_scanner *scanner) {
    const char *at = scanner->at;
    while (at < scanner->end && *at >= '0' && *at <= '9')
        at++;
    if (at == scanner->at)
        refuse(scanner, "expected a digit");
    scanner->at = at;
}

static void scan_number(sg_scanner *scanner) {
    take(scanner, '-');
    if (!take(scanner, '0'))
        take_digits(scanner);
    if (take(scanner, '.'))
        take_digits(scanner);
    if (take(scanner, 'e') || take(scanner, 'E')) {
        if (!take(scanner, '+'))
            take(scanner, '-');
        take_digits(scanner);
    }
}

static bool take_word(sg_scanner *scanner, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, word, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static void scan_word(sg_scanner *scanner) {
    if (take_word(scanner, "null") || take_word(scanner, "true") || take_word(scanner, "false"))
        return;
    sg_scanner ahead = *scanner;
    refuse(scanner, take_word(&ahead, "Infinity") ? "JSON has no Infinity; an open bound is null"
                                                  : "expected a value");
}

static bool step(sg_scanner *scanner, bool first, char closing) {
    if (first) {
        scanner->at++;
        if (++scanner->depth > SG_MAX_JSON_DEPTH)
            sg_fail(scanner->work, SG_LIMIT, "the JSON is nested deeper than the limit of %d",
                    SG_MAX_JSON_DEPTH);
    }
    if (sg_scan_peek(scanner) == closing) {
        scanner->at++;
        scanner->depth--;
        return false;
    }
    if (!first && !take(scanner, ','))
        refuse(scanner, closing == ']' ? "expected `,` or `]`" : "expected `,` or `}`");
    return true;
}

bool sg_scan_item(sg_scanner *scanner, bool first) {
    return step(scanner, first, ']');
}

bool sg_scan_member(sg_scanner *scanner, bool first, sg_span *name) {
    if (!step(scanner, first, '}'))
        return false;
    if (sg_scan_peek(scanner) != '"')
        refuse(scanner, "expected a name in double quotes");
    const char *start = scanner->at;
    scan_string(scanner);
    *name = (sg_span){start, (size_t)(scanner->at - start)};
    sg_scan_peek(scanner);
    if (!take(scanner, ':'))
        refuse(scanner, "expected `:`");
    return true;
}

static int next_value(sg_scanner *scanner) {
    if (++scanner->values > scanner->most_values)
        sg_fail(scanner->work, SG_LIMIT, "the JSON has more values than the limit of %zu",
                scanner->most_values);
    return sg_scan_peek(scanner);
}

static void skip_value(sg_scanner *scanner) {
    int c = next_value(scanner);
    sg_span name;
    if (c == '"')
        scan_string(scanner);
    else if (c == '-' || (c >= '0' && c <= '9'))
        scan_number(scanner);
    else if (c == '{')
        for (bool first = true; sg_scan_member(scanner, first, &name); first = false)
            skip_value(scanner);
    else if (c == '[')
        for (bool first = true; sg_scan_item(scanner, first); first = false)
            skip_value(scanner);
    else
        scan_word(scanner);
}

sg_span sg_scan_value(sg_scanner *scanner) {
    sg_scan_peek(scanner);
    const char *start = scanner->at;
    skip_value(scanner);
    return (sg_span){start, (size_t)(scanner->at - start)};
}

void sg_scan_finish(sg_scanner *scanner) {
    if (sg_scan_peek(scanner) != -1)
        refuse(scanner, "more text follows the value");
}
