/* What the daemon's files share. Only the event loop's thread touches it. */
#ifndef SG_LOOP_H
#define SG_LOOP_H

#include "server/daemon/crew.h"
#include "server/daemon/daemon.h"
#include "server/daemon/listener.h"
#include "server/daemon/streams.h"
#include "server/state/state.h"

#include <uv.h>

enum {
    SG_READ_BYTES = 256 << 10
};

typedef struct sg_daemon {
    uv_loop_t loop;
    sg_daemon_options options;
    sg_service *service;
    sg_crew *crew;
    sg_listener listener;
    sg_streams streams;

    uv_pipe_t server;
    uv_signal_t signals[3];
    uv_async_t jobs_done;
    uv_idle_t next_round; /* runs while some client has had its turn and has more to ask */
    uv_idle_t spin;       /* runs until `spin_until` */
    int64_t spin_until;
    uv_timer_t watch;      /* runs while there are jobs */
    uv_timer_t sweep, end; /* for idle environments; for being idle, and later for draining */

    struct sg_connection *connections;
    size_t connection_limit;
    bool client_is_waiting; /* there was no memory to accept it */
    size_t held_bytes;      /* in the buffers and jobs of all connections */
    enum {
        SG_SERVING,
        SG_DRAINING,
        SG_CANCELLING
    } phase;

    /* Scratch for whichever client has its turn, so that a cheap request allocates nothing. */
    sg_work work;
    sg_buffer reply, output;
    char input[SG_READ_BYTES];
} sg_daemon;

/* Starts the watch for clients that have vanished and jobs that have lapsed. */
void sg_daemon_keep_watch(sg_daemon *daemon);

/* Keeps the loop awake for a moment, since a client that has asked tends to ask again. */
void sg_daemon_expect_more(sg_daemon *daemon);

void sg_daemon_lost_connection(sg_daemon *daemon, bool was_stdio);

#endif
