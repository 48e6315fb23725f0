/* --output: a file that is replaced whole or not at all. */
#ifndef SG_OUTPUT_H
#define SG_OUTPUT_H

#include "clients/cli/command.h"

/* Fails if --output names a file that the command reads. Call it before the work. */
void sg_check_output(sg_cli *cli);

/* Writes to the file that --output names, or else to standard output. */
void sg_write_output(sg_cli *cli, const char *text);

#endif
