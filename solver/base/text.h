/* Strings that grow in the request's arena. */
#ifndef SG_TEXT_H
#define SG_TEXT_H

#include "solver/base/integer.h"

typedef SG_VECTOR(const char *) sg_strings;

/* All zeros is empty. Growing past SG_MAX_TEXT_BYTES fails with SG_LIMIT. */
typedef struct sg_text {
    char *data; /* NUL-terminated once anything has been added */
    size_t length, capacity;
} sg_text;

void sg_text_add_bytes(sg_work *work, sg_text *text, const char *bytes, size_t length);
void sg_text_add(sg_work *work, sg_text *text, const char *string);
void sg_text_add_int(sg_work *work, sg_text *text, sg_int value);
void sg_text_printf(sg_work *work, sg_text *text, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline const char *sg_text_string(const sg_text *text) {
    return text->data ? text->data : "";
}

/* A formatted string that lasts as long as the request. */
const char *sg_format(sg_work *work, const char *format, ...) __attribute__((format(printf, 2, 3)));

char *sg_duplicate(sg_work *work, const char *text);

/* What follows `prefix`, or NULL if the text does not start with it. */
const char *sg_after(const char *text, const char *prefix);

/* These two ignore the locale, which a host program may have set to one with a decimal comma. */

/* Whether all of the text is a number, as `strtod` reads them. */
bool sg_double_parse(sg_work *work, const char *text, double *value);

/* The shortest digits that read back as the same finite double. */
const char *sg_double_string(sg_work *work, double value);

/* Finds the known name that a misspelt one most likely stands for. */
typedef struct sg_nearest {
    const char *misspelt;
    const char *best; /* NULL until a name is close enough */
    size_t distance;
} sg_nearest;

void sg_nearest_consider(sg_nearest *nearest, const char *name);

#endif
