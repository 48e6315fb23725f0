#include "clients/cli/help.h"

#include <string.h>

enum {
    WIDTH = 80,
    HELP_COLUMN = 26
};

void sg_print_overview(FILE *stream) {
    (void)fputs("Usage: shapeguard COMMAND [ARGUMENT]...\n\n"
                "Decides questions about tensor shapes, checks compiled code against the sizes\n"
                "that it is meant for, and emits the guards that decide recompilation.\n\n"
                "Commands:\n",
                stream);
    for (size_t i = 0; sg_commands[i]; i++)
        if (sg_commands[i]->summary)
            (void)fprintf(stream, "  %-10s%s\n", sg_commands[i]->name, sg_commands[i]->summary);
    (void)fputs("\nExample:\n  shapeguard decide 'n//2 <= n' n=4..64\n\n"
                "'shapeguard COMMAND --help' says more, and 'shapeguard --version' the version.\n",
                stream);
}

static void print_wrapped(const char *text) {
    size_t column = HELP_COLUMN;
    for (text += strspn(text, " \n"); *text; text += strspn(text, " \n")) {
        size_t word = strcspn(text, " \n");
        if (column > HELP_COLUMN && column + 1 + word > WIDTH) {
            printf("\n%*s", HELP_COLUMN, "");
            column = HELP_COLUMN;
        }
        column += (size_t)printf("%s%.*s", column > HELP_COLUMN ? " " : "", (int)word, text);
        text += word;
    }
    putchar('\n');
}

static void print_option(sg_work *work, const sg_option *option) {
    const char *usage = sg_format(
        work, "  %s--%s%s%s", option->letter ? sg_format(work, "-%c, ", option->letter) : "",
        option->name, option->value ? " " : "", option->value ? option->value : "");
    if (strlen(usage) + 2 > HELP_COLUMN)
        printf("%s\n%*s", usage, HELP_COLUMN, "");
    else
        printf("%-*s", HELP_COLUMN, usage);
    print_wrapped(option->help);
}

static void print_lines(const char *indent, const char *text) {
    while (text && *text) {
        size_t line = strcspn(text, "\n");
        printf("%s%.*s\n", indent, (int)line, text);
        text += line + (text[line] != '\0');
    }
}

void sg_print_help(sg_work *work, const sg_command *command) {
    bool has_operands = command->operands && *command->operands;
    printf("Usage: shapeguard %s [OPTION]...%s%s\n\n", command->name, has_operands ? " " : "",
           has_operands ? command->operands : "");
    print_lines("", command->description ? command->description : command->summary);
    puts("\nOptions:");
    for (size_t group = 0; group < SG_MAX_OPTION_GROUPS; group++)
        for (const sg_option *option = command->options[group]; option && option->name; option++)
            print_option(work, option);
    print_option(work, &(sg_option){"help", NULL, "Show this help.", .letter = 'h'});
    if (command->example)
        puts("\nExamples:");
    print_lines("  ", command->example);
}
