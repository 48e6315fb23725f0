#include "clients/cli/manual/manual.h"

#include "guards/base/strings.h"

#include <stdio.h>
#include <string.h>

/* The values of an option whose help only lists them, as "text (default), json or sarif." does.
 * NULL for any other. */
static const char *choices_of(sg_work *work, const sg_option *option) {
    sg_text words = {0};
    const char *at = option->help;
    while (option->value && at) {
        size_t length = sg_word_length(at);
        sg_text_printf(work, &words, "%s%.*s", words.length ? " " : "", (int)length, at);
        at += length;
        at = sg_after(at, " (default)") ? sg_after(at, " (default)") : at;
        if (strcmp(at, ".") == 0)
            return words.data;
        at = sg_after(at, ", ") ? sg_after(at, ", ") : sg_after(at, " or ");
    }
    return NULL;
}

static void print_bash_command(sg_work *work, const sg_command *command) {
    sg_option_list options = sg_options_of(work, command);
    for (size_t i = 0; i < options.count; i++) {
        const char *choices = choices_of(work, options.items[i]);
        if (choices)
            printf("        '%s --%s') words='%s' ;;\n", command->name, options.items[i]->name,
                   choices);
    }
    printf("        '%s '*) [[ $word == -* ]] && words='", command->name);
    for (size_t i = 0; i < options.count; i++)
        printf("%s--%s", i ? " " : "", options.items[i]->name);
    puts("' ;;");
}

void sg_print_bash_completion(sg_work *work) {
    printf("# bash completion for shapeguard\n"
           "_shapeguard() {\n"
           "    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
           "    if ((COMP_CWORD == 1)); then\n"
           "        words='--help --version");
    for (size_t i = 0; sg_commands[i]; i++)
        if (sg_commands[i]->summary)
            printf(" %s", sg_commands[i]->name);
    puts("'\n"
         "    else\n"
         "        case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]}\" in");
    for (size_t i = 0; sg_commands[i]; i++)
        if (sg_commands[i]->summary)
            print_bash_command(work, sg_commands[i]);
    puts("        esac\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _shapeguard shapeguard");
}

/* Prints a description inside single quotes, where `_arguments` gives `[]:\` a meaning. */
static void print_zsh_text(const char *text) {
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

static void print_zsh_option(sg_work *work, const sg_option *option) {
    printf("            '%s--%s%s[", option->repeats ? "*" : "", option->name,
           option->value ? "=" : "");
    print_zsh_text(option->help);
    putchar(']');
    const char *choices = choices_of(work, option);
    if (choices)
        printf(":value:(%s)", choices);
    else if (option->value)
        printf(":value:%s",
               strstr(option->value, "FILE") || strstr(option->value, "PATH") ? "_files" : " ");
    puts("' \\");
}

void sg_print_zsh_completion(sg_work *work) {
    puts("#compdef shapeguard\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a subcommands=(");
    for (size_t i = 0; sg_commands[i]; i++) {
        if (!sg_commands[i]->summary)
            continue;
        printf("        '%s:", sg_commands[i]->name);
        print_zsh_text(sg_commands[i]->summary);
        puts("'");
    }
    puts("    )\n"
         "    _describe command subcommands\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (size_t i = 0; sg_commands[i]; i++) {
        if (!sg_commands[i]->summary)
            continue;
        printf("    %s)\n        _arguments \\\n", sg_commands[i]->name);
        sg_option_list options = sg_options_of(work, sg_commands[i]);
        for (size_t j = 0; j < options.count; j++)
            print_zsh_option(work, options.items[j]);
        puts("            '*:file:_files' ;;");
    }
    puts("esac");
}
