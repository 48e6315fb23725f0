#include "clients/cli/contract_files.h"
#include "clients/cli/input/message.h"
#include "clients/cli/report/report.h"
#include "clients/cli/terminal.h"
#include "server/params.h"

#include <string.h>

static const sg_option options[] = {
    {"range", "NAME=RANGE", .help = "A Dim's range, where the message has none: n=1..64.",
     .repeats = true},
    {"example", "NAME=SIZE", .help = "A size that the fix has to keep: n=13.", .repeats = true},
    {0},
};

static sg_strings values_of(sg_cli *cli, const char *option) {
    sg_string_list values = sg_option_values(cli->work, &cli->arguments, option);
    return (sg_strings){values.items, values.count, 0};
}

/* Marks the guard that each item names, and those related to it. */
static void mark_guards(sg_work *work, const cJSON *items, bool *marked, size_t count) {
    SG_EACH (item, items) {
        const cJSON *index = sg_json_member(item, "index");
        if (index)
            marked[sg_read_size(work, index, "a guard's index", count - 1)] = true;
        mark_guards(work, sg_json_member(item, "related"), marked, count);
    }
}

static void print_proved_guards(sg_work *work, const cJSON *guards, const cJSON *result) {
    size_t count = sg_json_count(guards);
    bool *doubted = SG_NEW_ZEROED(work, bool, count + 1);
    mark_guards(work, sg_json_member(result, "violations"), doubted, count);
    mark_guards(work, sg_json_member(result, "unproved"), doubted, count);
    size_t index = 0;
    size_t proved = 0;
    SG_EACH (guard, guards)
        proved += !doubted[index++];
    /* They differ if the check stopped early, as it does at an impossible example. */
    if (!proved ||
        proved != sg_read_size(work, sg_json_member(result, "proved"), "`proved`", count))
        return;
    index = 0;
    SG_EACH (guard, guards)
        if (!doubted[index++])
            printf("  %sholds:%s %s\n", sg_style_code(stdout, SG_GREEN),
                   sg_style_code(stdout, SG_PLAIN), sg_printable(work, guard->valuestring));
    printf("      PyTorch failed to prove %s, and no narrower range is needed for that:\n"
           "      export inside `with shapeguard.torch.assist():`\n",
           proved == 1 ? "this" : "these");
}

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    const char *path = cli->arguments.operands.count ? cli->arguments.operands.items[0] : "-";
    bool as_json = sg_wants_json(cli);
    if (strcmp(path, "-") == 0 && sg_is_terminal(stdin))
        (void)fputs("Paste the error, then press Ctrl-D.\n", stderr);
    sg_message_facts facts = {values_of(cli, "range"), values_of(cli, "example")};
    sg_loaded loaded = sg_read_message_file(work, path, &facts);

    cJSON *params = sg_file_params(work);
    const cJSON *contract = sg_json_put(params, "contract", sg_contract_json(work, &loaded, path));
    sg_checked checked = {.path = path, .result = sg_cli_call(cli, "check", params)};
    if (as_json) {
        puts(sg_json_pretty(work, checked.result));
    } else {
        sg_report_text(work, stdout, &checked);
        print_proved_guards(work, sg_json_member(contract, "guards"), checked.result);
    }
    return sg_checked_status(&checked);
}

const sg_command sg_explain_command = {
    .name = "explain",
    .operands = "[FILE]",
    .summary = "Explain a \"Constraints violated\" error from PyTorch",
    .description =
        "Reads the whole error from FILE or standard input. Says which of its guards hold\n"
        "at every size, where the others fail, and which Dims are proved to pass.\n\n"
        "Exit status: 0 if all hold, 1 if one fails, 2 for bad input, 3 if unproved.",
    .example = "shapeguard explain error.txt\n"
               "shapeguard explain error.txt --range n=1..64 --example n=13",
    .max_operands = 1,
    .options = {options, sg_text_or_json_options, sg_connection_options},
    .run = run,
};
