/* --help, from the table of commands. */
#ifndef SG_HELP_H
#define SG_HELP_H

#include "clients/cli/command.h"

#include <stdio.h>

void sg_print_overview(FILE *stream);
void sg_print_help(sg_work *work, const sg_command *command);

#endif
