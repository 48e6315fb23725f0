#include "server/daemon/connection.h"

#include "server/base/limits.h"
#include "solver/z3/threads.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROUND_MS = 1,
    LONGEST_WHEN_BUSY = 64 << 10
};

static bool is_overfull(const sg_daemon *daemon) {
    return daemon->held_bytes > SG_MAX_HELD_BYTES;
}

static void count_held_bytes(sg_connection *connection) {
    size_t bytes = connection->input.length + connection->sending.length +
                   connection->unsent.length + connection->client.bytes;
    connection->client.daemon->held_bytes += bytes - connection->held_bytes;
    connection->held_bytes = bytes;
}

static void free_if_done(sg_connection *connection) {
    if (connection->open_handles || connection->client.count)
        return;
    sg_daemon *daemon = connection->client.daemon;
    *(connection->previous ? &connection->previous->next : &daemon->connections) = connection->next;
    if (connection->next)
        connection->next->previous = connection->previous;
    daemon->held_bytes -= connection->held_bytes;
    daemon->service->counters.connections--;
    bool was_stdio = connection->in != connection->out;
    sg_buffer_free(&connection->input);
    sg_buffer_free(&connection->sending);
    sg_buffer_free(&connection->unsent);
    free(connection);
    sg_daemon_lost_connection(daemon, was_stdio);
}

static void on_closed(uv_handle_t *handle) {
    sg_connection *connection = handle->data;
    connection->open_handles--;
    free_if_done(connection);
}

void sg_connection_close(sg_connection *connection) {
    if (connection->is_closing)
        return;
    connection->is_closing = true;
    for (int i = 0; i < connection->open_handles; i++)
        uv_close((uv_handle_t *)&connection->pipes[i], on_closed);
    sg_client_cancel_all(&connection->client);
    sg_buffer_clear(&connection->client.daemon->output);
}

static void note_lost_replies(sg_connection *connection, int error) {
    if (connection->in != connection->out && error != UV_ECANCELED)
        connection->client.daemon->streams.write_error = -error;
}

static void on_written(uv_write_t *write, int status) {
    sg_connection *connection = write->handle->data;
    sg_buffer_free(&connection->sending);
    if (status < 0) {
        note_lost_replies(connection, status);
        sg_connection_close(connection);
    }
    sg_connection_carry_on(connection);
}

/* One write is under way at a time, and what comes meanwhile gathers in `unsent`. */
static bool send_output(sg_connection *connection, const sg_buffer *output) {
    size_t sent = 0;
    if (output->failed)
        return false;
    if (output->length && !connection->sending.length && !connection->unsent.length) {
        int count = uv_try_write(connection->out, &(uv_buf_t){output->data, output->length}, 1);
        if (count < 0 && count != UV_EAGAIN) {
            note_lost_replies(connection, count);
            return false;
        }
        sent = count < 0 ? 0 : (size_t)count;
    }
    if (sent < output->length)
        sg_buffer_add(&connection->unsent, output->data + sent, output->length - sent);
    if (connection->unsent.failed || connection->sending.length || !connection->unsent.length)
        return !connection->unsent.failed;
    connection->sending = connection->unsent;
    connection->unsent = (sg_buffer){0};
    uv_buf_t bytes = {connection->sending.data, connection->sending.length};
    return uv_write(&connection->write, connection->out, &bytes, 1, on_written) == 0;
}

static bool has_room(const sg_connection *connection) {
    const sg_daemon *daemon = connection->client.daemon;
    size_t unread = connection->sending.length + connection->unsent.length;
    return sg_client_has_room(&connection->client) && !(unread && is_overfull(daemon)) &&
           unread + daemon->output.length < SG_MAX_UNREAD_REPLY_BYTES;
}

static void refuse_long_message(sg_client *client) {
    char cause[80];
    (void)snprintf(cause, sizeof cause, SG_MESSAGE_TOO_LONG, SG_MAX_MESSAGE_BYTES >> 20);
    if (is_overfull(client->daemon))
        sg_client_refuse(client, SG_BUSY, "the daemon has no room for a long message; try again");
    else
        sg_client_refuse(client, SG_LIMIT, cause);
}

/* Takes messages for one turn. Returns how many bytes it is done with. */
static size_t take_messages(sg_connection *connection, const char *bytes, size_t length) {
    sg_client *client = &connection->client;
    size_t longest = is_overfull(client->daemon) ? LONGEST_WHEN_BUSY : SG_MAX_MESSAGE_BYTES;
    size_t taken = 0;
    int64_t now = sg_now(), end = now + (int64_t)ROUND_MS * SG_NANOSECONDS_PER_MS;
    connection->has_backlog = true;
    while (connection->has_backlog && now < end && has_room(connection)) {
        sg_frame frame = sg_next_frame(&client->framer, bytes + taken, length - taken,
                                       connection->is_at_eof, longest);
        taken += frame.consumed;
        if (frame.kind == SG_FRAME_MESSAGE) {
            sg_client_take(client, frame.text, frame.length, now);
        } else if (frame.kind == SG_FRAME_TOO_LONG) {
            refuse_long_message(client);
        } else if (frame.kind == SG_FRAME_BROKEN) {
            sg_client_refuse(client, SG_SYNTAX, frame.text);
            connection->has_ended = true;
            connection->has_backlog = false;
            return length;
        }
        connection->has_backlog = (frame.kind != SG_FRAME_NONE || frame.consumed) &&
                                  (taken < length || client->framer.in_body);
        if (connection->has_backlog)
            now = sg_now();
    }
    return taken;
}

static void take_input(sg_connection *connection) {
    sg_buffer *input = &connection->input;
    size_t taken = connection->input_taken;
    taken +=
        take_messages(connection, input->data ? input->data + taken : "", input->length - taken);
    if (taken == input->length) {
        sg_buffer_free(input);
        taken = 0;
    } else if (taken && !connection->has_backlog) {
        input->length -= taken;
        memmove(input->data, input->data + taken, input->length);
        taken = 0;
    }
    connection->input_taken = taken;
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    sg_connection *connection = handle->data;
    *buffer = (uv_buf_t){connection->client.daemon->input, SG_READ_BYTES};
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    sg_connection *connection = stream->data;
    sg_daemon *daemon = connection->client.daemon;
    sg_buffer *input = &connection->input;
    if (count == UV_EOF) {
        connection->has_ended = connection->is_at_eof = true;
        take_input(connection);
    } else if (count > 0 && input->length) {
        sg_buffer_add(input, buffer->base, (size_t)count);
        take_input(connection);
    } else if (count > 0) {
        size_t taken = take_messages(connection, buffer->base, (size_t)count);
        sg_buffer_add(input, buffer->base + taken, (size_t)count - taken);
    }
    if (input->failed || (count < 0 && count != UV_EOF))
        sg_connection_close(connection);
    sg_connection_carry_on(connection);
    if (count > 0)
        sg_daemon_expect_more(daemon);
}

static void take_backlog(sg_connection *connection) {
    if (connection->has_backlog && !connection->is_closing && has_room(connection)) {
        take_input(connection);
        sg_connection_carry_on(connection);
    }
}

static void on_next_round(uv_idle_t *idle) {
    sg_daemon *daemon = idle->loop->data;
    uv_idle_stop(idle);
    sg_for_each_connection(daemon, take_backlog);
}

static void steer_reading(sg_connection *connection) {
    bool may_take = has_room(connection);
    bool wants_input = may_take && !connection->has_backlog && !connection->has_ended;
    if (may_take && connection->has_backlog)
        uv_idle_start(&connection->client.daemon->next_round, on_next_round);
    if (wants_input == connection->is_reading)
        return;
    connection->is_reading = wants_input;
    if (!wants_input)
        uv_read_stop(connection->in);
    else if (uv_read_start(connection->in, lend_buffer, on_read) != 0)
        sg_connection_close(connection);
}

void sg_connection_carry_on(sg_connection *connection) {
    sg_buffer *output = &connection->client.daemon->output;
    bool sent = !connection->is_closing && send_output(connection, output);
    sg_buffer_clear(output);
    count_held_bytes(connection);
    bool is_done = connection->has_ended && !connection->has_backlog && !connection->client.count &&
                   !connection->sending.length;
    if (sent && !is_done) {
        steer_reading(connection);
        return;
    }
    sg_connection_close(connection);
    free_if_done(connection);
}

/* A socket can be shut, and then read to its end. Standard input can only be left. */
void sg_connection_drain(sg_connection *connection) {
    uv_os_fd_t in;
    if (connection->in != connection->out || uv_fileno((uv_handle_t *)connection->in, &in) != 0 ||
        shutdown(in, SHUT_RD) != 0)
        connection->has_ended = true;
    sg_connection_carry_on(connection);
}

void sg_connection_check_peer(sg_connection *connection) {
    struct pollfd peer = {0};
    if (!connection->is_closing && !connection->is_reading && connection->client.count &&
        uv_fileno((uv_handle_t *)connection->out, &peer.fd) == 0 && poll(&peer, 1, 0) > 0)
        sg_connection_close(connection);
}

static sg_connection *new_connection(sg_daemon *daemon, int handles) {
    sg_connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->client.daemon = daemon;
    connection->open_handles = handles;
    for (int i = 0; i < handles; i++) {
        uv_pipe_init(&daemon->loop, &connection->pipes[i], 0);
        connection->pipes[i].data = connection;
    }
    connection->in = (uv_stream_t *)&connection->pipes[0];
    connection->out = (uv_stream_t *)&connection->pipes[handles - 1];
    connection->next = daemon->connections;
    if (connection->next)
        connection->next->previous = connection;
    daemon->connections = connection;
    daemon->service->counters.connections++;
    daemon->service->counters.accepted++;
    return connection;
}

static sg_peer peer_of(uv_stream_t *stream) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    uv_os_fd_t socket;
    if (uv_fileno((uv_handle_t *)stream, &socket) != 0 ||
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return (sg_peer){.is_stranger = true, .is_remote = true};
    return (sg_peer){peer.uid != geteuid(), true, peer.pid};
}

bool sg_connection_accept(sg_daemon *daemon) {
    sg_connection *connection = new_connection(daemon, 1);
    if (!connection)
        return false;
    if (uv_accept((uv_stream_t *)&daemon->server, connection->in) != 0) {
        sg_connection_close(connection);
    } else if (daemon->service->counters.connections > daemon->connection_limit) {
        sg_client_refuse(&connection->client, SG_BUSY, "the daemon has too many connections");
        connection->has_ended = true;
    } else {
        connection->client.peer = peer_of(connection->in);
    }
    sg_connection_carry_on(connection);
    return true;
}

int sg_connection_open(sg_daemon *daemon, int in, int out) {
    sg_connection *connection = new_connection(daemon, 2);
    if (!connection)
        return UV_ENOMEM;
    int error = uv_pipe_open(&connection->pipes[0], in);
    if (!error)
        error = uv_pipe_open(&connection->pipes[1], out);
    struct stat input; /* a socket may have been accepted from anyone, as inetd does */
    if (!error && fstat(in, &input) == 0 && S_ISSOCK(input.st_mode))
        connection->client.peer = peer_of(connection->in);
    if (error)
        sg_connection_close(connection);
    sg_connection_carry_on(connection);
    return error;
}

void sg_for_each_connection(sg_daemon *daemon, void (*visit)(sg_connection *)) {
    for (sg_connection *each = daemon->connections, *next; each; each = next) {
        next = each->next;
        visit(each);
    }
}
