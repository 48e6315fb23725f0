/* Calls methods: on the daemon that --socket or SHAPEGUARD_SOCKET names, or else in process. */
#ifndef SG_CLI_CONNECTION_H
#define SG_CLI_CONNECTION_H

#include "clients/cli/command.h"
#include "guards/bytes/json/json.h"

/* --socket, --effort and --timeout-ms, for every command that calls a method. */
extern const sg_option sg_connection_options[];

/* --allow, for a command that turns a model into a test of shapes; and its param. */
extern const sg_option sg_allow_options[];
void sg_put_allowed(sg_cli *cli, cJSON *params);

/* Returns the result. An error reply becomes a failure with its kind as the status, and with its
 * message, expression, column and suggestion. --effort and --timeout-ms replace the budget in
 * `params`, so put the command's own default there. */
cJSON *sg_cli_call(sg_cli *cli, const char *method, cJSON *params);

/* The same in this process, which can read whatever the command can. */
cJSON *sg_cli_call_here(sg_cli *cli, const char *method, cJSON *params);

/* --socket, or else SHAPEGUARD_SOCKET, or else NULL. */
const char *sg_socket_option(const sg_cli *cli);

/* Works even after the program's file has been replaced. */
#define SG_THIS_PROGRAM "/proc/self/exe"

void sg_cli_disconnect(sg_cli *cli);

#endif
