/* `shapeguard guard`. */
#include "clients/cli/contract_files.h"
#include "clients/cli/output.h"
#include "clients/cli/terminal.h"
#include "guards/base/words.h"
#include "guards/bytes/json/values.h"

#include <string.h>

static const char *fate_in_words(const char *reason) {
    static const char *const words[][2] = {{"data_dependent", "it is about the data"},
                                           {"implied_by_ranges", "the ranges imply it"},
                                           {"implied_by_guards", "other tests imply it"},
                                           {"made_into_range", "it became part of a range"}};
    for (size_t i = 0; i < SG_COUNT_OF(words); i++)
        if (strcmp(reason, words[i][0]) == 0)
            return words[i][1];
    return reason;
}

/* The entries after the first of a single file are its programs. */
static const char *entry_name(sg_cli *cli, const cJSON *entry) {
    size_t index = sg_read_size(cli->work, entry, "an entry", SIZE_MAX >> 1);
    return index && cli->arguments.operands.count == 1 ? sg_format(cli->work, "program %zu", index)
                                                       : sg_entry_path(cli, entry);
}

static void list_dropped(sg_cli *cli, const cJSON *result) {
    sg_work *work = cli->work;
    const cJSON *dropped = sg_json_member(result, "dropped");
    SG_EACH (item, dropped) {
        const cJSON *entry = sg_json_member(item, "entry");
        const char *guard = sg_read_string(work, sg_json_member(item, "guard"), "a guard");
        const char *reason = sg_read_string(work, sg_json_member(item, "reason"), "a reason");
        (void)fprintf(stderr, "%s%sdropped %s: %s\n", entry ? entry_name(cli, entry) : "",
                      entry ? ": " : "", sg_printable(work, sg_abridged(work, guard)),
                      sg_printable(work, fate_in_words(reason)));
    }
    if (cJSON_IsFalse(sg_json_member(result, "minimal")))
        (void)fputs("the code is exact, but some of its tests may be needless\n", stderr);
}

static cJSON *names_json(sg_cli *cli) {
    static const char *const functions[] = {"accepts", "contains", "dispatch"};
    cJSON *names = sg_json_object(cli->work);
    for (size_t i = 0; i < SG_COUNT_OF(functions); i++) {
        const char *name = sg_option_value(&cli->arguments, functions[i]);
        if (name)
            sg_json_put(names, functions[i], sg_json_string(cli->work, name));
    }
    return names;
}

static sg_exit_status run(sg_cli *cli) {
    static const char *const formats[] = {"python", "c", "json", NULL};
    sg_work *work = cli->work;
    const sg_arguments *arguments = &cli->arguments;
    const char *format = formats[sg_option_choice(work, arguments, "format", formats)];
    sg_check_output(cli);
    sg_intents intents = sg_cli_intents(cli);
    cJSON *params = sg_file_params(work);
    sg_json_put(params, "format", sg_json_string(work, format));
    sg_put_allowed(cli, params);
    sg_json_put(params, "names", names_json(cli));
    if (arguments->operands.count > 1 || sg_option_value(arguments, "dispatch"))
        sg_json_put(params, "contracts", sg_load_contracts(cli, &intents));
    else
        sg_json_put(params, "contract",
                    sg_load_contract(cli, arguments->operands.items[0], &intents));
    const cJSON *result = sg_cli_call(cli, "guard", params);
    sg_write_output(cli, sg_read_string(work, sg_json_member(result, "code"), "the code"));
    (void)fflush(stdout);
    if (!sg_option_value(arguments, "quiet"))
        list_dropped(cli, result);
    return SG_EXIT_OK;
}

static const sg_option options[] = {
    {"format", "FORMAT", .help = "python (default), c or json."},
    {"output", "FILE", .help = "Write the code there.", .letter = 'o'},
    {"accepts", "NAME", .help = "Another name for `accepts`."},
    {"contains", "NAME", .help = "Another name for `contains`."},
    {"dispatch", "NAME", .help = "Emit a dispatcher with this name, even for one file."},
    {"quiet", .help = "Do not list the dropped guards.", .letter = 'q'},
    {0},
};

const sg_command sg_guard_command = {
    .name = "guard",
    .operands = "FILE...",
    .summary = "Emit Python or C that tests shapes against contracts",
    .description =
        "For one file, emits `accepts`, which tests input shapes, and `contains`, which\n"
        "tests ranges of them. For several, emits `dispatch`, which gives the index of\n"
        "the first that accepts, or -1; and so for the programs in an archive from\n"
        "shapeguard.torch.export. The code needs no library. The guards that it does\n"
        "without are listed on standard error.\n\n"
        "Exit status: 0, 2 for bad input, or 3 if no code can vouch for a model.",
    .example = "shapeguard guard model.pt2 --format c --output guard.c\n"
               "shapeguard guard small.json large.json --dispatch pick_variant",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {options, sg_intent_options, sg_allow_options, sg_connection_options},
    .run = run,
};
