/* How the daemon leaves whoever started it, and tells them that it is ready. */
#ifndef SG_LAUNCH_H
#define SG_LAUNCH_H

#include "clients/cli/options.h"

/* Descriptors, or -1. */
typedef struct sg_launch {
    int ready, parent, log;
} sg_launch;

/* Acts on --ready-fd, --log-file and --detach. With the last, only the child returns: the parent
 * waits until that is ready or has failed, and exits. Call it before any thread starts. */
sg_launch sg_prepare_launch(sg_work *work, const sg_arguments *arguments);

/* Takes the `sg_launch`. It also tells systemd, if NOTIFY_SOCKET is set. */
void sg_announce_ready(void *launch);

#endif
