#include "clients/cli/command.h"
#include "server/daemon/daemon.h"

static sg_exit_status run(sg_cli *cli) {
    sg_daemon_work();
    sg_fail(cli->work, SG_INVALID, "only shapeguard itself starts a worker");
}

const sg_command sg_worker_command = {
    .name = "worker",
    .description = "Runs Z3 for the process that started it.",
    .run = run,
};
