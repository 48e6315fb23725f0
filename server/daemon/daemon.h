/* The daemon: a service behind a Unix socket, standard input and output, or both. */
#ifndef SG_DAEMON_H
#define SG_DAEMON_H

#include "server/service.h"
#include "solver/base/work.h"

#include <sys/types.h>

typedef struct sg_daemon_options {
    const char *socket_path; /* or NULL */
    mode_t socket_mode;
    bool stdio;                      /* the daemon then ends with its standard input */
    int64_t idle_exit_ms;            /* end after this long without a client, unless it is 0 */
    int64_t spin_us;                 /* poll for this long after a request, before going to sleep */
    void (*on_ready)(void *context); /* called once clients can connect */
    void *context;
} sg_daemon_options;

/* Serves until a signal or one of the options ends it. Fails with SG_INVALID if it cannot start. */
void sg_daemon_run(sg_work *work, sg_service *service, const sg_daemon_options *options);

/* Runs Z3 for the process that started this one. Returns only if there is no such process. */
void sg_daemon_work(void);

#endif
