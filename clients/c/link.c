#include "clients/c/link.h"

#include "server/rpc/address.h"
#include "server/rpc/errors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_AT_ONCE = 16384
};

static void connect_socket(sg_work *work, sg_link *link) {
    link->socket = sg_socket_connect(&link->address, 0);
    link->connected = link->socket >= 0;
    link->unreachable = !link->connected;
    if (link->unreachable)
        sg_fail(work, SG_INVALID, "cannot reach a daemon on %s: %s", link->address.sun_path,
                strerror(errno));
}

static void disconnect(sg_link *link) {
    if (link->connected)
        close(link->socket);
    link->connected = false;
}

void sg_link_connect(sg_work *work, sg_link *link, const char *path) {
    link->address = sg_socket_address(work, path);
    connect_socket(work, link);
}

/* An error is not reported here: if the daemon stops listening halfway, its reply may say why. */
static void send_all(int socket, const sg_text *request) {
    for (size_t sent = 0; sent < request->length;) {
        ssize_t count = send(socket, request->data + sent, request->length - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return;
        sent += count < 0 ? 0 : (size_t)count;
    }
}

static bool read_line(int socket, sg_buffer *line) {
    while (!line->length || line->data[line->length - 1] != '\n') {
        if (!sg_buffer_reserve(line, READ_AT_ONCE))
            return false;
        ssize_t count = read(socket, line->data + line->length, READ_AT_ONCE);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        line->length += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

static void ask_daemon(sg_work *work, sg_link *link, const sg_text *request) {
    if (!link->connected)
        connect_socket(work, link);
    send_all(link->socket, request);
    if (read_line(link->socket, &link->reply))
        return;
    disconnect(link); /* what is left of this reply must not pass for the next */
    link->unreachable = !link->reply.failed;
    if (link->unreachable)
        sg_fail(work, SG_INVALID, "the daemon hung up");
}

static void ask_service(sg_link *link, const sg_text *request) {
    char *reply = link->answer(link->service, request->data, request->length);
    size_t length = reply ? strlen(reply) : 0;
    sg_buffer_free(&link->reply);
    link->reply = (sg_buffer){reply, length, length, .failed = !reply};
}

cJSON *sg_link_call(sg_work *work, sg_link *link, const char *method, const cJSON *params) {
    link->unreachable = false;
    sg_text request = {0};
    sg_text_add(work, &request, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":");
    sg_json_write(work, &request, sg_json_string(work, method));
    sg_text_add(work, &request, ",\"params\":");
    sg_json_write(work, &request, params);
    sg_text_add(work, &request, "}\n");
    for (size_t i = 0; i + 1 < request.length; i++)
        if (request.data[i] == '\n') /* white space in raw JSON */
            request.data[i] = ' ';
    sg_buffer_clear(&link->reply);
    if (link->service)
        ask_service(link, &request);
    else
        ask_daemon(work, link, &request);
    if (link->reply.failed)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    cJSON *reply = sg_json_parse(work, link->reply.data, link->reply.length);
    cJSON *result = sg_json_remove(reply, "result");
    if (!result)
        sg_fail_with_json(work, sg_json_member(reply, "error"));
    return result;
}

void sg_link_close(sg_link *link) {
    disconnect(link);
    if (link->service)
        link->free_service(link->service);
    sg_buffer_free(&link->reply);
}
