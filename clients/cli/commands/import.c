#include "clients/cli/contract_files.h"
#include "clients/cli/output.h"
#include "clients/cli/terminal.h"
#include "guards/bytes/file.h"

#include <string.h>

static const sg_option options[] = {
    {"output", "FILE", .help = "Write the contract here, not to standard output.", .letter = 'o'},
    {0},
};

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    sg_check_output(cli);
    sg_intents intents = sg_cli_intents(cli);
    const cJSON *contract = sg_import_contract(cli, cli->arguments.operands.items[0], &intents);
    sg_write_output(cli, sg_format(work, "%s\n", sg_json_pretty(work, contract)));
    const cJSON *unread = sg_json_member(contract, "unread");
    SG_EACH (item, unread)
        (void)fprintf(stderr, "unread: %s\n", sg_printable(work, item->valuestring));
    return unread ? SG_EXIT_UNPROVED : SG_EXIT_OK;
}

const sg_command sg_import_command = {
    .name = "import",
    .operands = "FILE",
    .summary = "Print the contract of a model",
    .description =
        "Prints the contract of an ONNX model or a .pt2 archive: its inputs, ranges and\n"
        "guards. The weights are not read. With intended ranges, the contract declares\n"
        "those, and the archive's own become guards. A contract file is printed tidied.\n\n"
        "Exit status: 0, or 2 for bad input, or 3 if a guard could not be read.",
    .example = "shapeguard import model.pt2\n"
               "shapeguard import model.pt2 --dim x.0=4..64 --output model.json",
    .min_operands = 1,
    .max_operands = 1,
    .options = {sg_intent_options, options},
    .run = run,
};
