/* The log: one JSON object a line, on standard error. A thread of its own writes it, so a reader
 * that stalls loses lines and holds up no request. */
#ifndef SG_LOG_H
#define SG_LOG_H

#include <stddef.h>
#include <stdint.h>

typedef enum sg_log_level {
    SG_LOG_OFF,
    SG_LOG_ERROR,
    SG_LOG_WARNING,
    SG_LOG_INFO,
    SG_LOG_DEBUG
} sg_log_level;

extern const char *const sg_log_level_names[]; /* ends with NULL */

typedef struct sg_log sg_log;

/* The value is the first of `text` and `json` that is not NULL, or else `number`. */
typedef struct sg_log_field {
    const char *name;
    const char *text;
    const struct cJSON *json;
    int64_t number;
} sg_log_field;

/* NULL if there is no memory. */
sg_log *sg_log_new(sg_log_level level);

/* Gives the last lines a moment to get out. */
void sg_log_free(sg_log *log);

/* `fields` ends with a NULL name. Does nothing for a level that is off. */
void sg_log_write(sg_log *log, sg_log_level level, const char *event, const sg_log_field *fields);

#define SG_LOG(log, level, event, ...)                                                             \
    sg_log_write(log, level, event, (const sg_log_field[]){__VA_ARGS__, {.name = NULL}})

uint64_t sg_log_lines_lost(sg_log *log);

#endif
