#include "clients/cli/connection.h"

#include "server/limits.h"
#include "server/rpc/address.h"
#include "server/rpc/errors.h"
#include "server/service.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const sg_option sg_connection_options[] = {
    {"socket", "PATH",
     .help =
         "Ask the daemon on this socket (default: SHAPEGUARD_SOCKET, or else work without one)."},
    {"timeout-ms", "N", .help = "The budget of each question."},
    {0},
};

/* Has a service or a stream. */
struct sg_link {
    sg_service *service;
    FILE *stream;
    char *reply;
};

const char *sg_socket_option(const sg_cli *cli) {
    const char *path = sg_option_value(&cli->arguments, "socket");
    if (!path)
        path = getenv("SHAPEGUARD_SOCKET");
    return path && *path ? path : NULL;
}

static void open_link(sg_work *work, struct sg_link *link, const char *path) {
    if (path) {
        struct sockaddr_un address = sg_socket_address(work, path);
        int connection = sg_socket_connect(&address, 0);
        if (connection < 0)
            sg_fail(work, SG_INVALID, "cannot reach a daemon on %s: %s", path, strerror(errno));
        link->stream = fdopen(connection, "r");
        if (!link->stream)
            close(connection);
    } else {
        sg_service_options options = sg_service_defaults();
        options.worker_program = SG_THIS_PROGRAM;
        link->service = sg_service_new(&options);
    }
    if (!link->stream && !link->service)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
}

/* If the daemon stops listening halfway, its reply may still say why. */
static char *ask_daemon(FILE *stream, const sg_text *request) {
    for (size_t sent = 0; sent < request->length;) {
        ssize_t count =
            send(fileno(stream), request->data + sent, request->length - sent, MSG_NOSIGNAL);
        if (count < 0)
            break;
        sent += (size_t)count;
    }
    char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, stream) > 0)
        return line;
    free(line);
    return NULL;
}

static cJSON *exchange(sg_cli *cli, const sg_text *request) {
    sg_work *work = cli->work;
    if (!cli->link)
        cli->link = calloc(1, sizeof *cli->link);
    struct sg_link *link = cli->link;
    if (!link)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    if (!link->service && !link->stream)
        open_link(work, link, sg_socket_option(cli));
    free(link->reply);
    link->reply = link->stream ? ask_daemon(link->stream, request)
                               : sg_service_answer(link->service, request->data, request->length);
    if (!link->reply)
        sg_fail(work, SG_INVALID, link->stream ? "the daemon hung up" : "out of memory");
    return sg_json_parse(work, link->reply, strlen(link->reply));
}

cJSON *sg_cli_call(sg_cli *cli, const char *method, cJSON *params) {
    sg_work *work = cli->work;
    int64_t ms = sg_option_integer(work, &cli->arguments, "timeout-ms", 0, SG_MAX_TIMEOUT_MS, -1);
    if (ms >= 0) {
        sg_json_remove(params, "timeout_ms");
        sg_json_put(params, "timeout_ms", sg_json_int(work, sg_int_of(ms)));
    }
    sg_text request = {0};
    sg_text_add(work, &request, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":");
    sg_json_write(work, &request, sg_json_string(work, method));
    sg_text_add(work, &request, ",\"params\":");
    sg_json_write(work, &request, params);
    sg_text_add(work, &request, "}\n");
    for (size_t i = 0; i + 1 < request.length; i++)
        if (request.data[i] == '\n') /* white space in raw JSON */
            request.data[i] = ' ';
    cJSON *reply = exchange(cli, &request), *result = sg_json_remove(reply, "result");
    if (!result)
        sg_fail_with_json(work, sg_json_member(reply, "error"));
    return result;
}

void sg_cli_disconnect(sg_cli *cli) {
    if (!cli->link)
        return;
    if (cli->link->stream)
        (void)fclose(cli->link->stream);
    sg_service_free(cli->link->service);
    free(cli->link->reply);
    free(cli->link);
    cli->link = NULL;
}
