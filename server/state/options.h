/* How a service is set up. */
#ifndef SG_SERVICE_OPTIONS_H
#define SG_SERVICE_OPTIONS_H

#include "server/base/log.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sg_service sg_service;

typedef struct sg_service_options {
    /* Run as `PROGRAM worker` for Z3: a path, or a name on PATH. NULL does without Z3. */
    const char *worker_program;
    size_t workers;              /* the most that run at once */
    int64_t effort;              /* for a request that gives no budget */
    int64_t timeout_ms;          /* unless 0, such a request has this time instead */
    size_t memo_bytes;           /* for remembered results and scopes; 0 remembers none */
    int64_t environment_idle_ms; /* after which an unused environment expires */
    int64_t slow_ms;             /* a request that takes this long is logged */
    bool verify;                 /* have Z3 recheck what the cheap stages prove */
    bool opens_any_file;    /* pipes and standard input too, for a command that serves itself */
    sg_log_level log_level; /* of the lines written to standard error */
} sg_service_options;

#endif
