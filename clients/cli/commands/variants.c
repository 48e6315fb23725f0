/* `shapeguard reuse`, `coverage` and `diff`: what compiled variants accept. */
#include "clients/cli/contract_files.h"
#include "clients/cli/terminal.h"
#include "guards/bytes/json/values.h"

#include <string.h>

static const char *text_of(sg_work *work, const cJSON *json, const char *name) {
    return sg_printable(work, sg_read_string(work, sg_json_member(json, name), name));
}

static void print_verdict(sg_exit_status status, const char *verdict, const char *detail) {
    sg_style style = status == SG_EXIT_OK         ? SG_GREEN
                     : status == SG_EXIT_VIOLATED ? SG_RED
                                                  : SG_YELLOW;
    printf("%s%s%s%s%s\n", sg_style_code(stdout, style), verdict, sg_style_code(stdout, SG_PLAIN),
           *detail ? ": " : "", detail);
}

static bool printed_as_json(sg_cli *cli, const cJSON *result) {
    bool wanted = sg_wants_json(cli);
    if (wanted)
        printf("%s\n", sg_json_pretty(cli->work, result));
    return wanted;
}

static void print_misses(sg_cli *cli, const cJSON *result) {
    sg_work *work = cli->work;
    const cJSON *misses = sg_json_member(result, "misses");
    SG_EACH (miss, misses)
        printf("  %s: %s\n", sg_entry_path(cli, sg_json_member(miss, "entry")),
               text_of(work, miss, "reason"));
    const cJSON *suggestion = sg_json_member(result, "suggestion");
    if (!suggestion)
        return;
    const char *ranges = sg_ranges_text(work, sg_json_member(suggestion, "symbols"));
    printf("  compile for %s%s%s", sg_shapes_text(work, sg_json_member(suggestion, "inputs")),
           *ranges ? " with " : "", ranges);
    const cJSON *assume = sg_json_member(suggestion, "assume");
    SG_EACH (fact, assume)
        printf(" and %s", sg_printable(work, sg_read_string(work, fact, "an assumption")));
    printf("\n");
}

static sg_exit_status run_reuse(sg_cli *cli) {
    const cJSON *result = sg_cli_call(cli, "reuse", sg_variant_params(cli));
    const cJSON *entry = sg_json_member(result, "entry");
    sg_exit_status status = entry ? SG_EXIT_OK : SG_EXIT_VIOLATED;
    if (printed_as_json(cli, result))
        return status;
    const char *reason =
        sg_json_member(result, "reason") ? text_of(cli->work, result, "reason") : "";
    print_verdict(status, text_of(cli->work, result, "action"),
                  entry ? sg_entry_path(cli, entry) : reason);
    print_misses(cli, result);
    return status;
}

static sg_exit_status run_coverage(sg_cli *cli) {
    sg_work *work = cli->work;
    const cJSON *result = sg_cli_call(cli, "coverage", sg_variant_params(cli));
    const cJSON *unknown = sg_json_member(result, "unknown_inputs");
    if (unknown && sg_option_value(&cli->arguments, "input"))
        sg_fail(work, SG_INVALID, "--input names `%s`, which is an input of none of the files",
                sg_read_string(work, unknown->child, "a name"));
    const cJSON *covered = sg_json_member(result, "covered"), *gap = sg_json_member(result, "gap");
    sg_exit_status status = !covered ? SG_EXIT_UNPROVED : gap ? SG_EXIT_VIOLATED : SG_EXIT_OK;
    if (printed_as_json(cli, result))
        return status;
    if (gap)
        print_verdict(status, "not covered",
                      sg_format(work, "nothing accepts %s", sg_shapes_text(work, gap)));
    else
        print_verdict(status, covered ? "covered" : "unproved",
                      covered ? "" : text_of(work, result, "reason"));
    const cJSON *boxes = sg_json_member(result, "uncovered"),
                *unused = sg_json_member(result, "unused");
    SG_EACH (box, boxes)
        if (box->child)
            printf("  uncovered: %s\n", sg_ranges_text(work, box));
    if (sg_json_count(boxes) && cJSON_IsFalse(sg_json_member(result, "uncovered_complete")))
        printf("  there may be other gaps\n");
    SG_EACH (entry, unused)
        printf("  never chosen: %s\n", sg_entry_path(cli, entry));
    return status;
}

static sg_exit_status run_diff(sg_cli *cli) {
    sg_work *work = cli->work;
    const char *const *paths = cli->arguments.operands.items;
    sg_intents intents = sg_cli_intents(cli);
    cJSON *params = sg_file_params(work);
    sg_put_allowed(cli, params);
    sg_json_put(params, "old", sg_load_contract(cli, paths[0], &intents));
    sg_json_put(params, "new", sg_load_contract(cli, paths[1], &intents));
    const cJSON *result = sg_cli_call(cli, "diff", params);
    const cJSON *lost = sg_json_member(result, "lost"), *gained = sg_json_member(result, "gained");
    const char *verdict = text_of(work, result, "status"), *new = sg_printable(work, paths[1]);
    sg_exit_status status = strcmp(verdict, "compatible") == 0 ? SG_EXIT_OK
                            : lost                             ? SG_EXIT_VIOLATED
                                                               : SG_EXIT_UNPROVED;
    if (printed_as_json(cli, result))
        return status;
    if (status == SG_EXIT_OK)
        print_verdict(
            status, verdict,
            sg_format(work, "%s accepts all that %s does", new, sg_printable(work, paths[0])));
    else if (lost)
        print_verdict(status, verdict,
                      sg_format(work, "%s no longer accepts %s\n  %s", new,
                                sg_shapes_text(work, lost), text_of(work, result, "reason")));
    else
        print_verdict(status, verdict, text_of(work, result, "reason"));
    if (gained)
        printf("  it now also accepts %s\n", sg_shapes_text(work, gained));
    return status;
}

#define REQUEST_HELP                                                                               \
    "Give the shapes with --input, or with --request, or as the first file's\n"                    \
    "inputs with the ranges of --dim.\n\n"

const sg_command sg_reuse_command = {
    .name = "reuse",
    .operands = "FILE...",
    .summary = "Find compiled code that serves a whole range of shapes",
    .description = "Finds the first file that accepts every shape asked about. If there is none,\n"
                   "says why not, and which ranges to compile for.\n" REQUEST_HELP
                   "Exit status: 0 reuse, 1 recompile or reject, 2 bad input or usage.",
    .example = "shapeguard reuse small.json large.json --input x=6..10,3",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {sg_request_options, sg_text_or_json_options, sg_intent_options, sg_allow_options,
                sg_connection_options},
    .run = run_reuse,
};

const sg_command sg_coverage_command = {
    .name = "coverage",
    .operands = "FILE...",
    .summary = "Find the shapes that no compiled variant serves",
    .description = "Says whether the files together accept every shape asked about, which ranges\n"
                   "they leave out, and which files are never the first to accept.\n" REQUEST_HELP
                   "Exit status: 0 covered, 1 not covered, 2 bad input or usage, 3 unproved.",
    .example = "shapeguard coverage small.json large.json --dim x.0=1..4096",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {sg_request_options, sg_text_or_json_options, sg_intent_options, sg_allow_options,
                sg_connection_options},
    .run = run_coverage,
};

const sg_command sg_diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Say whether a new export accepts all that the old one did",
    .description =
        "Compares the shapes that two contracts or archives accept. With --dim, only\n"
        "those within the given ranges count.\n"
        "\n"
        "Exit status: 0 compatible, 1 a shape is lost, 2 bad input or usage, 3 unproved.",
    .example = "shapeguard diff released.pt2 candidate.pt2",
    .min_operands = 2,
    .max_operands = 2,
    .options = {sg_text_or_json_options, sg_intent_options, sg_allow_options,
                sg_connection_options},
    .run = run_diff,
};
