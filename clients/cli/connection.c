#include "clients/cli/connection.h"

#include "clients/c/link.h"
#include "server/limits.h"

#include <stdlib.h>

const sg_option sg_connection_options[] = {
    {"socket", "PATH",
     .help =
         "Ask the daemon on this socket (default: SHAPEGUARD_SOCKET, or else work without one)."},
    {"timeout-ms", "N", .help = "The budget of each question."},
    {0},
};

const char *sg_socket_option(const sg_cli *cli) {
    const char *path = sg_option_value(&cli->arguments, "socket");
    if (!path)
        path = getenv("SHAPEGUARD_SOCKET");
    return path && *path ? path : NULL;
}

/* To the daemon at `path`, or to a service in this process if that is NULL. */
static sg_link *link_of(sg_cli *cli, const char *path) {
    sg_link **link = path ? &cli->daemon : &cli->own;
    if (*link && ((*link)->service || (*link)->connected))
        return *link;
    *link = *link ? *link : calloc(1, sizeof **link);
    if (!*link)
        sg_fail(cli->work, SG_NO_MEMORY, "out of memory");
    sg_service_options options = sg_service_defaults();
    options.worker_program = SG_THIS_PROGRAM;
    options.opens_any_file = true;
    if (path)
        sg_link_connect(cli->work, *link, path);
    else
        sg_link_open(cli->work, *link, &options);
    return *link;
}

static cJSON *call(sg_cli *cli, const char *path, const char *method, cJSON *params) {
    sg_work *work = cli->work;
    int64_t ms = sg_option_integer(work, &cli->arguments, "timeout-ms", 0, SG_MAX_TIMEOUT_MS, -1);
    if (ms >= 0) {
        sg_json_remove(params, "timeout_ms");
        sg_json_put(params, "timeout_ms", sg_json_int(work, sg_int_of(ms)));
    }
    return sg_link_call(work, link_of(cli, path), method, params);
}

cJSON *sg_cli_call(sg_cli *cli, const char *method, cJSON *params) {
    return call(cli, sg_socket_option(cli), method, params);
}

cJSON *sg_cli_call_here(sg_cli *cli, const char *method, cJSON *params) {
    return call(cli, NULL, method, params);
}

static void close_link(sg_link **link) {
    if (*link)
        sg_link_close(*link);
    free(*link);
    *link = NULL;
}

void sg_cli_disconnect(sg_cli *cli) {
    close_link(&cli->own);
    close_link(&cli->daemon);
}
