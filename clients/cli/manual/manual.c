#include "clients/cli/manual/manual.h"

#include "guards/bytes/json/values.h"

sg_option_list sg_options_of(sg_work *work, const sg_command *command) {
    static const sg_option help = {"help", NULL, "Show the help.", .letter = 'h'};
    sg_option_list options = {0};
    for (size_t group = 0; group < SG_MAX_OPTION_GROUPS; group++)
        for (const sg_option *option = command->options[group]; option && option->name; option++)
            SG_PUSH(work, options, option);
    SG_PUSH(work, options, &help);
    return options;
}

static sg_exit_status run(sg_cli *cli) {
    static const char *const kinds[] = {"man", "bash", "zsh", NULL};
    static void (*const printers[])(sg_work *) = {sg_print_man_page, sg_print_bash_completion,
                                                  sg_print_zsh_completion};
    const sg_strings *operands = &cli->arguments.operands;
    const cJSON *kind = sg_json_string(cli->work, operands->items[0]);
    size_t chosen = sg_read_choice(cli->work, kind, "the kind of manual", kinds);
    printers[chosen](cli->work);
    return SG_EXIT_OK;
}

const sg_command sg_manual_command = {
    .name = "manual",
    .operands = "man|bash|zsh",
    .description = "Writes the man page or a shell's completion. The build runs it.",
    .example = "shapeguard manual bash",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
