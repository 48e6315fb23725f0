#include "clients/cli/contract_files.h"
#include "clients/cli/report/report.h"
#include "clients/cli/terminal.h"
#include "guards/base/blame.h"
#include "guards/bytes/json/values.h"

#include <string.h>

static const sg_option options[] = {
    {"model", "FILE", .help = "The model that failed: find the node, its cause and a fix."},
    {"range", "NAME=RANGE", .help = "A Dim's range, where the message has none: n=1..64.",
     .repeats = true},
    {"example", "NAME=SIZE", .help = "A size that the fix has to keep: n=13.", .repeats = true},
    {0},
};

static void print_holding(sg_work *work, const cJSON *guards, bool is_jax) {
    SG_EACH (guard, guards)
        printf("  %sholds:%s %s\n", sg_style_code(stdout, SG_GREEN),
               sg_style_code(stdout, SG_PLAIN),
               sg_printable(work, sg_read_string(work, guard, "a guard")));
    if (sg_json_count(guards))
        printf("      %s failed to prove %s, and no narrower range is needed for that:\n"
               "      export inside `with shapeguard.%s.assist():`\n",
               is_jax ? "JAX" : "PyTorch", sg_json_count(guards) == 1 ? "this" : "these",
               is_jax ? "jax" : "torch");
}

typedef struct explaining {
    sg_cli *cli;
    const char *text;
    cJSON *model; /* or NULL */
    const cJSON *result;
} explaining;

static void explain(sg_work *work, void *data) {
    explaining *job = data;
    sg_strings ranges = sg_option_values(work, &job->cli->arguments, "range");
    sg_strings examples = sg_option_values(work, &job->cli->arguments, "example");
    cJSON *params = sg_file_params(work);
    sg_json_put(params, "text", sg_json_string(work, job->text));
    sg_json_put(params, "ranges", sg_json_strings(work, &ranges));
    sg_json_put(params, "examples", sg_json_strings(work, &examples));
    if (job->model)
        sg_json_put(params, "model", job->model);
    job->result = sg_cli_call(job->cli, "explain", params);
}

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    const char *path = cli->arguments.operands.count ? cli->arguments.operands.items[0] : "-";
    bool as_json = sg_wants_json(cli);
    if (strcmp(path, "-") == 0 && sg_is_terminal(stdin))
        (void)fputs("Paste the error, then press Ctrl-D.\n", stderr);
    const char *model = sg_option_value(&cli->arguments, "model");
    sg_intents intents = sg_cli_intents(cli);
    if (intents.count && !model)
        sg_fail(work, SG_INVALID, "--dim is about the sizes of a model, so it needs --model");
    explaining job = {cli, sg_read_text(work, path),
                      model ? sg_load_contract(cli, model, &intents) : NULL, NULL};
    sg_in_place(work, sg_file_label(path), explain, &job);
    sg_checked checked = {.path = model ? model : path, .result = job.result};
    if (as_json) {
        puts(sg_json_pretty(work, checked.result));
    } else {
        sg_report_text(work, stdout, &checked);
        const char *source = sg_json_member_text(checked.result, "source");
        source = source ? source : "";
        print_holding(work, sg_json_member(checked.result, "holding"), strcmp(source, "jax") == 0);
        if (!model && (strcmp(source, "onnxruntime") == 0 || strcmp(source, "tensorrt") == 0))
            puts("  The error shows no more than that. Add --model MODEL.onnx for the cause, and "
                 "the sizes that work.");
    }
    return sg_checked_status(&checked);
}

const sg_command sg_explain_command = {
    .name = "explain",
    .operands = "[FILE]",
    .summary = "Explain an error about shapes, from PyTorch, ONNX Runtime and others",
    .description =
        "Reads the whole error from FILE or standard input. Says which of its guards hold\n"
        "at every size, where the others fail, and which Dims are proved to pass. It also\n"
        "reads errors about sizes from the data, refused inputs, and recompile logs.\n\n"
        "It reads the errors of ONNX Runtime, TensorRT and JAX too. With --model it finds\n"
        "the node that the error names, and gives its cause and a fix.\n\n"
        "Exit status: 0 if all hold, 1 if one fails, 2 for bad input, 3 if unproved.",
    .example = "shapeguard explain error.txt\n"
               "shapeguard explain error.txt --model model.onnx\n"
               "shapeguard explain error.txt --range n=1..64 --example n=13",
    .max_operands = 1,
    .options = {options, sg_intent_options, sg_text_or_json_options, sg_connection_options},
    .run = run,
};
