#include "clients/cli/manual/manual.h"

#include <stdio.h>

/* Prints text so that roff takes none of it for a request, and keeps its dashes and quotes. */
static void print_text(const char *text) {
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            printf("\\&");
        const char *escape = *c == '-'    ? "\\-"
                             : *c == '\\' ? "\\e"
                             : *c == '\'' ? "\\(aq"
                             : *c == '`'  ? "\\(ga"
                                          : NULL;
        if (escape)
            printf("%s", escape);
        else
            putchar(*c);
    }
    putchar('\n');
}

static void print_option(const sg_option *option) {
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    printf("\\fB\\-\\-");
    for (const char *c = option->name; *c; c++)
        printf("%s%c", *c == '-' ? "\\" : "", *c);
    printf("\\fR%s", option->value ? " " : "");
    print_text(option->value ? option->value : "");
    print_text(option->help);
}

static void print_command(sg_work *work, const sg_command *command) {
    printf(".SS shapeguard %s [OPTION]... ", command->name);
    print_text(command->operands ? command->operands : "");
    puts(".nf");
    print_text(command->description ? command->description : command->summary);
    puts(".fi");
    sg_option_list options = sg_options_of(work, command);
    for (size_t i = 0; i < options.count; i++)
        print_option(options.items[i]);
    if (command->example) {
        puts(".PP\nExamples:\n.RS\n.nf");
        print_text(command->example);
        puts(".fi\n.RE");
    }
}

void sg_print_man_page(sg_work *work) {
    puts(".TH SHAPEGUARD 1 \"\" \"shapeguard " SG_VERSION "\" \"User Commands\"\n"
         ".nh\n"
         ".ad l\n"
         ".SH NAME\n"
         "shapeguard \\- decide questions about tensor shapes\n"
         ".SH SYNOPSIS\n"
         "\\fBshapeguard\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR]...\n"
         ".br\n"
         "\\fBshapeguard\\fR \\fB\\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
         ".SH DESCRIPTION\n"
         "Decides questions about tensor shapes, checks compiled code against the sizes that it\n"
         "is meant for, and emits the guards that decide recompilation.\n"
         "Each command works by itself, and uses a running daemon when given its socket.\n"
         ".SH COMMANDS");
    for (size_t i = 0; sg_commands[i]; i++)
        if (sg_commands[i]->summary)
            print_command(work, sg_commands[i]);
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B SHAPEGUARD_SOCKET\nThe daemon's socket, unless \\-\\-socket is given.\n"
         ".TP\n.B NO_COLOR\nTurns colour off.\n"
         ".SH EXIT STATUS\n"
         ".TP\n.B 0\nSuccess.\n"
         ".TP\n.B 1\nA violation was found.\n"
         ".TP\n.B 2\nBad input or usage.\n"
         ".TP\n.B 3\nThe result could not be proved.");
}
