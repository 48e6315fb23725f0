/* Printing for people. Text from files and users must not be able to drive their terminal. */
#ifndef SG_TERMINAL_H
#define SG_TERMINAL_H

#include "guards/bytes/json/json.h"

#include <stdio.h>

/* `text` with control characters (newlines included), direction overrides and bytes that are not
 * UTF-8 spelt as escapes. Pass all outside text through it before printing. */
const char *sg_printable(sg_work *work, const char *text);

/* Text that is printable but for newlines, as the content of an XML element or attribute. */
const char *sg_xml_text(sg_work *work, const char *text);

typedef enum sg_style {
    SG_PLAIN, /* ends any other */
    SG_BOLD,
    SG_DIM,
    SG_RED,
    SG_GREEN,
    SG_YELLOW
} sg_style;

bool sg_is_terminal(FILE *stream);

/* The escape sequence for a style, or "" if `stream` is no terminal or NO_COLOR is set. */
const char *sg_style_code(FILE *stream, sg_style style);

/* Prints `work->error` to standard error, after `place` unless that is NULL, and with a caret under
 * its column if it has one. */
void sg_print_error(sg_work *work, const char *place);

#endif
