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

static sg_link *link_of(sg_cli *cli) {
    if (cli->link && (cli->link->service || cli->link->connected))
        return cli->link;
    cli->link = cli->link ? cli->link : calloc(1, sizeof *cli->link);
    if (!cli->link)
        sg_fail(cli->work, SG_NO_MEMORY, "out of memory");
    const char *path = sg_socket_option(cli);
    sg_service_options options = sg_service_defaults();
    options.worker_program = SG_THIS_PROGRAM;
    if (path)
        sg_link_connect(cli->work, cli->link, path);
    else
        sg_link_open(cli->work, cli->link, &options);
    return cli->link;
}

cJSON *sg_cli_call(sg_cli *cli, const char *method, cJSON *params) {
    sg_work *work = cli->work;
    int64_t ms = sg_option_integer(work, &cli->arguments, "timeout-ms", 0, SG_MAX_TIMEOUT_MS, -1);
    if (ms >= 0) {
        sg_json_remove(params, "timeout_ms");
        sg_json_put(params, "timeout_ms", sg_json_int(work, sg_int_of(ms)));
    }
    return sg_link_call(work, link_of(cli), method, params);
}

void sg_cli_disconnect(sg_cli *cli) {
    if (cli->link)
        sg_link_close(cli->link);
    free(cli->link);
    cli->link = NULL;
}
