/* The log: one JSON object a line, on standard error. */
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

#endif
