#include "clients/cli/contract_files.h"
#include "clients/cli/output.h"
#include "clients/cli/terminal.h"

#include <string.h>

static const char *text_of(sg_work *work, const cJSON *object, const char *member) {
    return sg_printable(work, sg_json_member_text(object, member));
}

static void print_changes(sg_work *work, const cJSON *result) {
    const cJSON *changes = sg_json_member(result, "changes");
    SG_EACH (change, changes) {
        const cJSON *origin = sg_json_member(change, "origin");
        printf("  %s %s: %s -> %s\n", text_of(work, origin, "op"), text_of(work, origin, "node"),
               text_of(work, change, "old"), text_of(work, change, "new"));
    }
}

static void print_obstacles(sg_work *work, const cJSON *result) {
    const cJSON *obstacles = sg_json_member(result, "obstacles");
    SG_EACH (obstacle, obstacles) {
        const cJSON *origin = sg_json_member(obstacle, "origin"),
                    *remedies = sg_json_member(obstacle, "remedies");
        printf("  %s\n", text_of(work, obstacle, "message"));
        if (sg_json_member(origin, "file"))
            printf("      at %s:%s\n", text_of(work, origin, "file"),
                   text_of(work, origin, "line"));
        SG_EACH (remedy, remedies)
            printf("      %s %s\n", remedy == remedies->child ? "settle it with" : "or with",
                   sg_printable(work, remedy->valuestring));
    }
}

static void print_report(sg_work *work, const char *path, const char *output, const cJSON *result) {
    const cJSON *sizes = sg_json_member(result, "sizes"), *notes = sg_json_member(result, "notes");
    size_t count = sg_json_count(sg_json_member(result, "obstacles"));
    printf("%s: %s%s%s", sg_printable(work, sg_file_label(path)),
           sg_style_code(stdout, count ? SG_RED : SG_GREEN),
           count    ? "not repaired"
           : output ? "repaired"
                    : "can be repaired",
           sg_style_code(stdout, SG_PLAIN));
    if (count)
        printf(" (%zu obstacle%s)", count, count == 1 ? "" : "s");
    else if (output)
        printf(" as %s", sg_printable(work, output));
    SG_EACH (size, sizes)
        printf("%s%s", size == sizes->child ? ", proved for " : ", ",
               sg_printable(work, size->valuestring));
    printf("\n");
    print_changes(work, result);
    print_obstacles(work, result);
    SG_EACH (note, notes)
        printf("  note: %s\n", sg_printable(work, note->valuestring));
}

static sg_exit_status run(sg_cli *cli) {
    static const char *const lists[] = {"keep", "set", "allow"};
    sg_work *work = cli->work;
    const sg_arguments *arguments = &cli->arguments;
    bool is_json = sg_wants_json(cli), is_dry = sg_option_value(arguments, "dry-run");
    const char *path = arguments->operands.items[0],
               *output = is_dry ? NULL : sg_option_value(arguments, "output");
    if (!is_dry && !output)
        sg_fail(work, SG_INVALID, "repair needs --output FILE, or --dry-run");
    sg_check_output(cli);
    sg_intents intents = sg_cli_intents(cli);
    cJSON *params = sg_model_params(cli, path, &intents);
    sg_json_put(params, "output", sg_json_string(work, output));
    sg_json_put(params, "dry_run", sg_json_bool(work, is_dry));
    sg_json_put(params, "batch", sg_json_string(work, sg_option_value(arguments, "batch")));
    for (size_t i = 0; i < SG_COUNT_OF(lists); i++) {
        sg_strings values = sg_option_values(work, arguments, lists[i]);
        sg_json_put(params, lists[i], sg_json_strings(work, &values));
    }
    const cJSON *result = sg_cli_call_here(cli, "repair", params);
    if (is_json)
        puts(sg_json_pretty(work, result));
    else
        print_report(work, path, output, result);
    const char *status = sg_json_member_text(result, "status");
    return strcmp(status, "ok") == 0        ? SG_EXIT_OK
           : strcmp(status, "refused") == 0 ? SG_EXIT_VIOLATED
                                            : SG_EXIT_UNPROVED;
}

static const sg_option options[] = {
    {"output", "FILE", .help = "Write the new model here.", .letter = 'o'},
    {"dry-run", .help = "Prove the new model and list the changes, but write nothing."},
    {"keep", "NODE", .help = "The node's constants are no sizes. A * matches any text.",
     .repeats = true},
    {"set", "NODE=FORMULA,...", .help = "The node's constant follows the sizes in this way.",
     .repeats = true},
    {"batch", "SIZE", .help = "The size that counts rows, or none to let operators mix them."},
    {"allow", "KIND", .help = "Let this kind of what was not examined pass.", .repeats = true},
    {0},
};

const sg_command sg_repair_command = {
    .name = "repair",
    .operands = "MODEL",
    .summary = "Free, mend or pin the sizes of an ONNX model, with a proof",
    .description =
        "Rewrites the constants that hold the sizes which a model was exported at, so\n"
        "that it takes those that --dim gives. The new model is written only if `check`\n"
        "proves it. A constant that may or may not be a size is never guessed at: each\n"
        "such obstacle is listed, with the flags that would settle it.\n\n"
        "Exit status: 0 repaired, 1 refused, 2 bad input or usage, 3 unproved.",
    .example = "shapeguard repair fixed.onnx --dim input.0=batch --dim batch=1..8 -o free.onnx\n"
               "shapeguard repair free.onnx --dim batch=4 -o pinned.onnx",
    .min_operands = 1,
    .max_operands = 1,
    .options = {options, sg_intent_options, sg_text_or_json_options},
    .run = run,
};
