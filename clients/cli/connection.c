#include "clients/cli/connection.h"

#include "clients/c/link.h"
#include "server/base/limits.h"

#include <stdlib.h>
#include <string.h>

const sg_option sg_connection_options[] = {
    {"socket", "PATH",
     .help =
         "Ask the daemon on this socket (default: SHAPEGUARD_SOCKET, or else work without one)."},
    {"effort", "N", .help = "The work that each question may take, in units of about 1 ms."},
    {"timeout-ms", "N", .help = "A budget by the clock. Results may then depend on the load."},
    {0},
};

const sg_option sg_allow_options[] = {
    {"allow", "KIND", .help = "Take this kind of what was not examined on trust, as in `check`.",
     .repeats = true},
    {0},
};

void sg_put_allowed(sg_cli *cli, cJSON *params) {
    sg_strings kinds = sg_option_values(cli->work, &cli->arguments, "allow");
    if (kinds.count)
        sg_json_put(params, "allow", sg_json_strings(cli->work, &kinds));
}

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

typedef struct calling {
    sg_link *link;
    const char *method;
    cJSON *params, *result;
} calling;

static void send_call(sg_work *work, void *data) {
    calling *job = data;
    job->result = sg_link_call(work, job->link, job->method, job->params);
}

/* A daemon that has run since before an upgrade refuses the methods and members that are new. */
_Noreturn static void fail_with_version(sg_work *work, sg_link *link) {
    sg_error error = work->error;
    calling status = {link, "status", sg_json_object(work), NULL};
    const char *version = error.status == SG_INVALID && !link->unreachable &&
                                  sg_try(work, send_call, &status) == SG_OK
                              ? sg_json_member_text(status.result, "version")
                              : NULL;
    if (version && strverscmp(version, SG_VERSION) < 0)
        sg_fail(work, SG_INVALID,
                "the daemon may be too old for this: it is shapeguard %s, and this command "
                "is " SG_VERSION ". It said: %s",
                version, error.message);
    work->error = error;
    sg_fail_again(work);
}

static cJSON *call(sg_cli *cli, const char *path, const char *method, cJSON *params) {
    sg_work *work = cli->work;
    int64_t ms = sg_option_integer(work, &cli->arguments, "timeout-ms", 0, SG_MAX_TIMEOUT_MS, -1);
    int64_t effort = sg_option_integer(work, &cli->arguments, "effort", 0, SG_MAX_TIMEOUT_MS, -1);
    if (ms >= 0 || effort >= 0) {
        sg_json_remove(params, "timeout_ms");
        sg_json_remove(params, "effort");
    }
    if (ms >= 0)
        sg_json_put(params, "timeout_ms", sg_json_int(work, sg_int_of(ms)));
    if (effort >= 0)
        sg_json_put(params, "effort", sg_json_int(work, sg_int_of(effort)));
    calling job = {link_of(cli, path), method, params, NULL};
    if (!path)
        send_call(work, &job);
    else if (sg_try(work, send_call, &job) != SG_OK)
        fail_with_version(work, job.link);
    return job.result;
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
