/* All that shapeguard remembers, behind one call: JSON-RPC text in, JSON-RPC text out. The daemon,
 * the command and the C library all go through it. It needs no event loop. */
#ifndef SG_SERVICE_H
#define SG_SERVICE_H

#include "server/log.h"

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

/* No Z3, no log, and otherwise what docs/operation.md gives for `serve`. */
sg_service_options sg_service_defaults(void);

/* Copies the options. NULL if there is no memory. A service must not be used across `fork`. */
sg_service *sg_service_new(const sg_service_options *options);

/* Ends the workers too. No call may be running. */
void sg_service_free(sg_service *service);

/* Answers one message, which may be a batch. Blocks, and may be called by many threads at once.
 * Returns one line without a newline, to be released with `free`: empty if the message calls for
 * no reply, and NULL if there is no memory even for an error. */
char *sg_service_answer(sg_service *service, const char *message, size_t length);

#endif
