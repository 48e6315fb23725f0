#include "clients/cli/connection.h"
#include "clients/cli/help.h"
#include "clients/cli/terminal.h"
#include "guards/bytes/json/values.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char **words;
    sg_cli cli;
    const sg_command *misused; /* the command whose help a failure should point to */
    sg_exit_status status;
} invocation;

static const sg_command *find_command(sg_work *work, const char *name) {
    sg_strings names = {0};
    for (size_t i = 0; sg_commands[i]; i++) {
        if (strcmp(sg_commands[i]->name, name) == 0)
            return sg_commands[i];
        if (sg_commands[i]->summary)
            SG_PUSH(work, names, sg_commands[i]->name);
    }
    SG_PUSH(work, names, NULL);
    sg_refuse_name(work, "there is no command", name, names.items);
}

static void run_command(sg_work *work, invocation *run) {
    const sg_command *command = run->misused = find_command(work, run->words[0]);
    run->cli.arguments =
        sg_parse_arguments(work, run->words + 1, command->options, SG_MAX_OPTION_GROUPS);
    if (run->cli.arguments.wants_help) {
        sg_print_help(work, command);
        return;
    }
    const sg_strings *operands = &run->cli.arguments.operands;
    if (operands->count < command->min_operands)
        sg_fail(work, SG_INVALID, "`%s` needs %s", command->name, command->operands);
    if (operands->count > command->max_operands)
        sg_fail(work, SG_INVALID, "`%s` has no use for `%s`", command->name,
                operands->items[command->max_operands]);
    run->misused = NULL;
    run->status = command->run(&run->cli);
}

static void run_program(sg_work *work, void *data) {
    invocation *run = data;
    const char *first = run->words[0];
    if (!first) {
        sg_print_overview(stderr);
        run->status = SG_EXIT_BAD_INPUT;
    } else if (strcmp(first, "--version") == 0) {
        puts("shapeguard " SG_VERSION);
    } else if (strcmp(first, "help") == 0 && run->words[1]) {
        sg_print_help(work, find_command(work, run->words[1]));
    } else if (strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 ||
               strcmp(first, "-h") == 0) {
        sg_print_overview(stdout);
    } else {
        run_command(work, run);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        sg_fail(work, SG_INVALID, "cannot write to standard output: %s", strerror(errno));
}

/* Otherwise the next socket would take the place of a closed stream, and get what is printed. */
static void fill_closed_streams(void) {
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int main(int count, char **words) {
    fill_closed_streams();
    sg_work work = {0};
    sg_work_begin(&work, INT64_MAX);
    invocation run = {words + (count > 0), .cli.work = &work};
    if (sg_try(&work, run_program, &run) != SG_OK) {
        sg_print_error(&work, NULL);
        if (run.misused)
            (void)fprintf(stderr, "Try 'shapeguard %s --help'.\n", run.misused->name);
        bool is_unproved = work.error.status == SG_LIMIT && work.error.unknown;
        run.status = is_unproved ? SG_EXIT_UNPROVED : SG_EXIT_BAD_INPUT;
    }
    sg_cli_disconnect(&run.cli);
    sg_work_free(&work);
    return (int)run.status;
}
