#include "clients/cli/connection.h"
#include "clients/cli/launch.h"
#include "server/base/limits.h"
#include "server/daemon/daemon.h"
#include "server/state/state.h"

enum {
    MOST_WORKERS = 1024,
    MOST_MEMO_MIB = 1 << 20,
    MOST_SECONDS = 1000000000
};

static const sg_option options[] = {
    {"socket", "PATH", .help = "Listen on this Unix socket (default: SHAPEGUARD_SOCKET)."},
    {"socket-mode", "MODE", .help = "Who may connect, in octal (default: 600, the owner alone)."},
    {"stdio", .help = "Serve standard input and output, and end when the input does."},
    {"detach", .help = "Go on in the background. Returns once ready, and prints the process id."},
    {"ready-fd", "N", .help = "Write a line to this descriptor and close it, once ready."},
    {"idle-exit", "SECONDS", .help = "End when no client has been connected for this long."},
    {"spin-us", "N",
     .help = "Poll for this long after a request (default: 100, or 0 on one core)."},
    {"effort", "N",
     .help = "The work that a request may take, if it gives no budget (default: 250)."},
    {"timeout-ms", "N", .help = "Give such a request this much time instead."},
    {"workers", "N", .help = "The most Z3 processes (default: one a core; 0 does without Z3)."},
    {"memo-mib", "N", .help = "Memory for repeated scopes and questions (default: 32)."},
    {"env-idle", "SECONDS", .help = "Close an environment after this long unused (default: 3600)."},
    {"verify", .help = "Have Z3 recheck what the cheap stages prove."},
    {"log-level", "LEVEL", .help = "off, error, warning, info (default) or debug."},
    {"log-file", "PATH", .help = "Append the log to this file, not to standard error."},
    {"slow-ms", "N", .help = "Log the requests that take this long (default: 100)."},
    {0},
};

static sg_service_options read_service_options(sg_work *work, const sg_arguments *given) {
    sg_service_options chosen = sg_service_defaults();
    chosen.workers =
        (size_t)sg_option_integer(work, given, "workers", 0, MOST_WORKERS, (int64_t)chosen.workers);
    chosen.worker_program = chosen.workers ? SG_THIS_PROGRAM : NULL;
    chosen.effort = sg_option_integer(work, given, "effort", 1, SG_MAX_TIMEOUT_MS, chosen.effort);
    if (sg_option_value(given, "effort") && sg_option_value(given, "timeout-ms"))
        sg_fail(work, SG_INVALID, "give either --effort or --timeout-ms");
    chosen.timeout_ms =
        sg_option_integer(work, given, "timeout-ms", 1, SG_MAX_TIMEOUT_MS, chosen.timeout_ms);
    chosen.memo_bytes = (size_t)sg_option_integer(work, given, "memo-mib", 0, MOST_MEMO_MIB,
                                                  (int64_t)(chosen.memo_bytes >> 20))
                        << 20;
    chosen.environment_idle_ms = 1000 * sg_option_integer(work, given, "env-idle", 1, MOST_SECONDS,
                                                          chosen.environment_idle_ms / 1000);
    chosen.slow_ms =
        sg_option_integer(work, given, "slow-ms", 0, SG_MAX_TIMEOUT_MS, chosen.slow_ms);
    chosen.verify = sg_option_value(given, "verify");
    if (chosen.verify && !chosen.workers)
        sg_fail(work, SG_INVALID, "--verify needs Z3, which --workers 0 turns off");
    chosen.log_level =
        sg_option_value(given, "log-level")
            ? (sg_log_level)sg_option_choice(work, given, "log-level", sg_log_level_names)
            : SG_LOG_INFO;
    return chosen;
}

static mode_t read_mode(sg_work *work, const char *text) {
    sg_int mode = sg_int_of(0600);
    if (text && (!sg_int_parse(work, text, strlen(text), 8, &mode) || mode.big || mode.small < 0 ||
                 mode.small > 0777))
        sg_fail(work, SG_INVALID, "--socket-mode must be an octal mode such as 660, not `%s`",
                text);
    return (mode_t)mode.small;
}

static sg_daemon_options read_daemon_options(const sg_cli *cli) {
    const sg_arguments *given = &cli->arguments;
    sg_daemon_options chosen = {
        .socket_mode = read_mode(cli->work, sg_option_value(given, "socket-mode")),
        .stdio = sg_option_value(given, "stdio"),
        .idle_exit_ms = 1000 * sg_option_integer(cli->work, given, "idle-exit", 1, MOST_SECONDS, 0),
        .spin_us = sg_option_integer(cli->work, given, "spin-us", 0, 1000000,
                                     sg_service_defaults().workers > 1 ? 100 : 0),
    };
    chosen.socket_path = chosen.stdio ? sg_option_value(given, "socket") : sg_socket_option(cli);
    if (!chosen.stdio && !chosen.socket_path)
        sg_fail(cli->work, SG_INVALID, "`serve` needs --socket PATH or --stdio");
    if (chosen.stdio && sg_option_value(given, "detach"))
        sg_fail(cli->work, SG_INVALID, "--detach would cut off what --stdio serves");
    return chosen;
}

typedef struct {
    sg_service *service;
    sg_daemon_options options;
} serving;

static void serve(sg_work *work, void *data) {
    serving *run = data;
    sg_daemon_run(work, run->service, &run->options);
}

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    sg_service_options service_options = read_service_options(work, &cli->arguments);
    serving daemon = {.options = read_daemon_options(cli)};
    sg_launch launch = sg_prepare_launch(work, &cli->arguments);
    daemon.options.on_ready = sg_announce_ready;
    daemon.options.context = &launch;
    daemon.service = sg_service_new(&service_options);
    if (!daemon.service)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    sg_status status = sg_try(work, serve, &daemon);
    bool was_disputed = daemon.service->counters.disputed > 0;
    sg_service_free(daemon.service);
    if (status != SG_OK)
        sg_fail_again(work);
    return was_disputed ? SG_EXIT_VIOLATED : SG_EXIT_OK;
}

const sg_command sg_serve_command = {
    .name = "serve",
    .summary = "Run the daemon",
    .description =
        "Answers JSON-RPC 2.0, one message a line or with Content-Length headers. On\n"
        "SIGTERM it answers what has been sent, removes the socket and exits.\n\n"
        "Exit status: 0, or 1 if --verify found a disagreement, or 2 if it cannot start.",
    .example = "shapeguard serve --socket /tmp/shapeguard.sock\n"
               "shapeguard serve --socket /tmp/shapeguard.sock --detach --idle-exit 600",
    .options = {options},
    .run = run,
};
