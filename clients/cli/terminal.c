#include "clients/cli/terminal.h"

#include "guards/bytes/json/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SHOWN_AROUND_CARET = 60
};

/* Adds the character at `text`, and returns its length in bytes. */
static size_t add_printable(sg_work *work, sg_text *shown, const char *text) {
    uint32_t code;
    size_t length = sg_utf8_decode(text, strnlen(text, 4), &code);
    if (length && !sg_is_control(code))
        sg_text_add_bytes(work, shown, text, length);
    else if (length > 1)
        sg_text_printf(work, shown, "\\u%04x", code);
    else if (*text == '\n')
        sg_text_add(work, shown, "\\n");
    else
        sg_text_printf(work, shown, "\\x%02x", (unsigned char)*text);
    return length ? length : 1;
}

const char *sg_printable(sg_work *work, const char *text) {
    sg_text shown = {0};
    while (*text)
        text += add_printable(work, &shown, text);
    return sg_text_string(&shown);
}

bool sg_is_terminal(FILE *stream) {
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

const char *sg_style_code(FILE *stream, sg_style style) {
    static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m",
                                        "\033[31m", "\033[32m", "\033[33m"};
    const char *no_colour = getenv("NO_COLOR");
    return sg_is_terminal(stream) && !(no_colour && *no_colour) ? codes[style] : "";
}

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static void print_caret(sg_work *work, const char *text, size_t column) {
    sg_text before = {0}, after = {0}, hidden = {0};
    size_t at = 1;
    if (column > SHOWN_AROUND_CARET + 1)
        sg_text_add(work, &before, "...");
    for (; *text && at < column + SHOWN_AROUND_CARET; at++)
        text += add_printable(work,
                              at + SHOWN_AROUND_CARET < column ? &hidden
                              : at < column                    ? &before
                                                               : &after,
                              text);
    (void)fprintf(stderr, "  %s%s%s\n  %*s%s^%s\n", sg_text_string(&before), sg_text_string(&after),
                  *text ? "..." : "", count_characters(sg_text_string(&before)), "",
                  sg_style_code(stderr, SG_RED), sg_style_code(stderr, SG_PLAIN));
}

typedef struct {
    sg_error error;
    const char *place;
} report;

static void print_report(sg_work *work, void *data) {
    const report *what = data;
    const sg_error *error = &what->error;
    (void)fprintf(stderr, "%s%s%serror:%s %s\n", what->place ? sg_printable(work, what->place) : "",
                  what->place ? ": " : "", sg_style_code(stderr, SG_RED),
                  sg_style_code(stderr, SG_PLAIN), sg_printable(work, error->message));
    if (error->expression && error->column)
        print_caret(work, error->expression, error->column);
}

void sg_print_error(sg_work *work, const char *place) {
    report what = {work->error, place};
    sg_work scratch = {0}; /* the error may be that `work` has no more room */
    sg_work_begin(&scratch, INT64_MAX);
    (void)fflush(stdout);
    if (sg_try(&scratch, print_report, &what) != SG_OK)
        (void)fputs("error: out of memory\n", stderr);
    sg_work_free(&scratch);
}

/* XML has no spelling for U+FFFE and U+FFFF. */
const char *sg_xml_text(sg_work *work, const char *text) {
    static const char specials[] = "&<>\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
    sg_text xml = {0};
    for (; *text; text++) {
        const char *special = strchr(specials, *text);
        if (special) {
            sg_text_add(work, &xml, entities[special - specials]);
        } else if (strncmp(text, "\xEF\xBF\xBE", 3) == 0 || strncmp(text, "\xEF\xBF\xBF", 3) == 0) {
            sg_text_add(work, &xml, "\xEF\xBF\xBD");
            text += 2;
        } else {
            sg_text_add_bytes(work, &xml, text, 1);
        }
    }
    return sg_text_string(&xml);
}
