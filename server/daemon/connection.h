/* One client's bytes, in and out. It is read only while its replies and jobs have room, and in
 * turns, so that no client can fill the daemon's memory or keep the others waiting. */
#ifndef SG_CONNECTION_H
#define SG_CONNECTION_H

#include "server/daemon/jobs.h"

typedef struct sg_connection {
    sg_client client; /* first, so that it converts back */
    struct sg_connection *previous, *next;
    uv_pipe_t pipes[2];
    uv_stream_t *in, *out; /* the same but for standard input and output */
    int open_handles;

    sg_buffer input;
    size_t input_taken;
    uv_write_t write;
    sg_buffer sending, unsent;
    size_t held_bytes;

    bool is_reading, is_closing;
    bool has_backlog; /* the input may hold whole messages */
    bool is_at_eof;
    bool has_ended; /* no more will be read */
} sg_connection;

/* Takes the client that is waiting at the daemon's socket. False if there is no memory. */
bool sg_connection_accept(sg_daemon *daemon);

/* Takes over both descriptors. Returns 0 or a libuv error. */
int sg_connection_open(sg_daemon *daemon, int in, int out);

/* Sends the daemon's `output`, and then does whatever has become possible: reading on, or closing.
 * The connection may be freed. */
void sg_connection_carry_on(sg_connection *connection);

/* Answers the messages that have been sent, and then closes. */
void sg_connection_drain(sg_connection *connection);

/* Drops its work, and its replies. */
void sg_connection_close(sg_connection *connection);

/* Closes it if the client has gone while it was not being read. */
void sg_connection_check_peer(sg_connection *connection);

/* `visit` may free the connection that it is given. */
void sg_for_each_connection(sg_daemon *daemon, void (*visit)(sg_connection *));

#endif
