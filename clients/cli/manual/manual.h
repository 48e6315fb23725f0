/* The man page and the shell completions. The build writes them from the table of commands, so
 * they list exactly what --help does. */
#ifndef SG_MANUAL_H
#define SG_MANUAL_H

#include "clients/cli/command.h"

typedef SG_VECTOR(const sg_option *) sg_option_list;

/* All of a command's options, with --help last. */
sg_option_list sg_options_of(sg_work *work, const sg_command *command);

void sg_print_man_page(sg_work *work);
void sg_print_bash_completion(sg_work *work);
void sg_print_zsh_completion(sg_work *work);

#endif
