/* Checks JSON text and finds its parts. cJSON's own parser rounds numbers, lets bad UTF-8 pass, and
 * cuts a string at a NUL or a bad escape. */
#ifndef SG_SCAN_H
#define SG_SCAN_H

#include "guards/bytes/json/json.h"

#include <string.h>

/* The text of one valid value, or nothing if `start` is NULL. */
typedef struct sg_span {
    const char *start;
    size_t length;
} sg_span;

#define SG_SPAN_IS(span, literal)                                                                  \
    ((span).length == sizeof(literal) - 1 &&                                                       \
     memcmp((span).start, literal, sizeof(literal) - 1) == 0)

/* The functions fail with SG_SYNTAX, or with SG_LIMIT for too many or too deeply nested values. */
typedef struct sg_scanner {
    sg_work *work;
    const char *start, *at, *end;
    size_t values, most_values, depth;
} sg_scanner;

/* Skips a byte order mark. */
sg_scanner sg_scan_start(sg_work *work, const char *text, size_t length);

/* Skips white space, and returns the next byte without taking it, or -1 at the end. */
int sg_scan_peek(sg_scanner *scanner);

sg_span sg_scan_value(sg_scanner *scanner);

/* These step through an array or an object: at first the scanner must be at its bracket, and later
 * after a value. They stop before the next value, or take the closing bracket and return false. */
bool sg_scan_item(sg_scanner *scanner, bool first);
bool sg_scan_member(sg_scanner *scanner, bool first, sg_span *name);

/* Fails if anything but white space is left. */
void sg_scan_finish(sg_scanner *scanner);

/* The tree for a span, as `sg_json_parse` would give it. */
cJSON *sg_span_json(sg_work *work, sg_span span);

/* The contents of a span that is a string. */
const char *sg_span_string(sg_work *work, sg_span span);

#endif
