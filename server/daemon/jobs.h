/* The messages of one client, from their text to their replies. What cannot be answered at once
 * becomes a job. Jobs that touch state run one at a time and in order; others may overtake. */
#ifndef SG_JOBS_H
#define SG_JOBS_H

#include "server/daemon/loop.h"
#include "server/rpc/framing.h"

/* Replies are framed and added to the daemon's `output`, which the caller sends. */
typedef struct sg_client {
    sg_daemon *daemon;
    sg_framer framer;
    sg_peer peer;
    struct sg_job *jobs; /* oldest first */
    size_t count, bytes, running, ordered;
    bool has_news; /* a job has been added or cancelled */
} sg_client;

void sg_client_take(sg_client *client, const char *text, size_t length, int64_t now);

/* Replies to a message that could not be read. */
void sg_client_refuse(sg_client *client, sg_status status, const char *cause);

bool sg_client_has_room(const sg_client *client);

/* Each job is still answered, and soon. */
void sg_client_cancel_all(sg_client *client);

/* Takes back a task that the crew has done, or one that has `lapsed`. Returns whose it was. */
sg_client *sg_job_finish(sg_task *task, bool lapsed);

#endif
