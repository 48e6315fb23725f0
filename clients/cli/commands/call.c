#include "clients/cli/connection.h"
#include "guards/bytes/json/values.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static sg_text read_standard_input(sg_work *work) {
    sg_text text = {0};
    char bytes[16384];
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, stdin));)
        sg_text_add_bytes(work, &text, bytes, count);
    if (ferror(stdin))
        sg_fail(work, SG_INVALID, "cannot read standard input: %s", strerror(errno));
    return text;
}

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    const sg_strings *operands = &cli->arguments.operands;
    const char *given = operands->count > 1 ? operands->items[1] : "{}";
    sg_text text = {0};
    if (strcmp(given, "-") == 0)
        text = read_standard_input(work);
    else
        sg_text_add(work, &text, given);
    cJSON *params = sg_json_parse(work, sg_text_string(&text), text.length);
    sg_read_object(work, params, "PARAMS");
    puts(sg_json_pretty(work, sg_cli_call(cli, operands->items[0], params)));
    return SG_EXIT_OK;
}

const sg_command sg_call_command = {
    .name = "call",
    .operands = "METHOD [PARAMS]",
    .summary = "Call any method, and print its result as JSON",
    .description =
        "Calls a method and prints its result. PARAMS is a JSON object, or - to read it\n"
        "from standard input. The method rpc.discover lists all methods.\n\n"
        "Exit status: 0 for a result, 2 for an error.",
    .example =
        "shapeguard call decide '{\"symbols\": {\"n\": {\"min\": 2}}, \"expr\": \"n > 1\"}'\n"
        "shapeguard call status",
    .min_operands = 1,
    .max_operands = 2,
    .options = {sg_connection_options},
    .run = run,
};
