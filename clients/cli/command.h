/* What a command looks like. commands/table.c lists them all. */
#ifndef SG_COMMAND_H
#define SG_COMMAND_H

#include "clients/cli/options.h"

typedef enum sg_exit_status {
    SG_EXIT_OK,
    SG_EXIT_VIOLATED,
    SG_EXIT_BAD_INPUT,
    SG_EXIT_UNPROVED
} sg_exit_status;

/* One run of a command. */
typedef struct sg_cli {
    sg_work *work; /* has no deadline, and its memory lasts until the command ends */
    sg_arguments arguments;
    struct sg_link *own, *daemon; /* each made by its first call; see connection.h */
} sg_cli;

enum {
    SG_MAX_OPTION_GROUPS = 5
};

typedef struct sg_command {
    const char *name;
    const char *operands;              /* for the usage line: "FILE..." */
    const char *summary;               /* one line; NULL hides the command */
    const char *description;           /* for --help, in lines of at most 80 characters */
    const char *example;               /* one command a line, each starting with "shapeguard" */
    size_t min_operands, max_operands; /* SIZE_MAX for any number */
    const sg_option *options[SG_MAX_OPTION_GROUPS]; /* such as `sg_connection_options` */

    /* If it fails with `sg_fail`, the error is printed and the status is SG_EXIT_BAD_INPUT, or
     * SG_EXIT_UNPROVED if that is for want of some guards. */
    sg_exit_status (*run)(sg_cli *cli);
} sg_command;

extern const sg_command *const sg_commands[]; /* ends with NULL */

#endif
