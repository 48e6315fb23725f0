#include "solver/z3/worker.h"
#include "clients/cli/command.h"

static sg_exit_status run(sg_cli *cli) {
    sg_worker_run();
    sg_fail(cli->work, SG_INVALID, "only shapeguard itself starts a worker");
}

const sg_command sg_worker_command = {
    .name = "worker",
    .description = "Runs Z3 for the process that started it.",
    .run = run,
};
