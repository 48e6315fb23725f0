#include "clients/cli/contract_files.h"
#include "clients/cli/input/bytes.h"
#include "clients/cli/input/draft.h"
#include "clients/cli/terminal.h"
#include "server/methods/contract.h"

#include <string.h>

static const sg_option options[] = {
    {"output", "FILE", .help = "Write the contract here, not to standard output.", .letter = 'o'},
    {0},
};

static void validate(sg_work *work, void *contract) {
    sg_read_contract(work, contract);
}

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    const char *path = cli->arguments.operands.items[0];
    sg_intents intents = sg_cli_intents(cli);
    sg_loaded loaded = sg_load_file(work, path, &intents);
    cJSON *contract = sg_contract_json(work, &loaded, path);
    /* A name would tie the contract to where its archive lay; keep only one that the file gave. */
    sg_json_remove(contract, "name");
    cJSON *name =
        sg_json_member(sg_json_parse(work, loaded.contract, strlen(loaded.contract)), "name");
    if (name)
        sg_json_put(contract, "name", sg_json_copy(work, name));
    sg_in_file(work, sg_file_label(path), validate, contract);

    sg_write_output(cli, sg_format(work, "%s\n", sg_json_pretty(work, contract)));
    for (size_t i = 0; i < loaded.unread.count; i++)
        (void)fprintf(stderr, "unread: %s\n", sg_printable(work, loaded.unread.items[i]));
    return loaded.unread.count ? SG_EXIT_UNPROVED : SG_EXIT_OK;
}

const sg_command sg_import_command = {
    .name = "import",
    .operands = "FILE",
    .summary = "Print the contract of a .pt2 archive",
    .description =
        "Prints the contract of an archive from torch.export.save: its inputs, ranges and\n"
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
