#include "clients/cli/command.h"

/* Each stands for `sg_NAME_command`, in the order of the help. */
// clang-format off
#define COMMANDS(COMMAND) \
    COMMAND(decide) \
    COMMAND(bounds) \
    COMMAND(simplify) \
    COMMAND(fits) \
    COMMAND(point) \
    COMMAND(check) \
    COMMAND(sizes) \
    COMMAND(shapes) \
    COMMAND(repair) \
    COMMAND(guard) \
    COMMAND(reuse) \
    COMMAND(coverage) \
    COMMAND(diff) \
    COMMAND(import) \
    COMMAND(explain) \
    COMMAND(serve) \
    COMMAND(call) \
    COMMAND(manual) \
    COMMAND(worker)
// clang-format on

#define DECLARE(name) extern const sg_command sg_##name##_command;
#define LIST(name) &sg_##name##_command,

COMMANDS(DECLARE)

const sg_command *const sg_commands[] = {COMMANDS(LIST) NULL};
