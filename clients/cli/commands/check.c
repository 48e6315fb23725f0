/* `shapeguard check`. */
#include "clients/cli/contract_files.h"
#include "clients/cli/output.h"
#include "clients/cli/report/report.h"
#include "clients/cli/terminal.h"
#include "guards/bytes/file.h"
#include "guards/read/project.h"
#include <unistd.h>

typedef enum format {
    TEXT,
    JSON,
    SARIF,
    JUNIT
} format;

typedef struct checking {
    sg_cli *cli;
    const sg_listed_model *model;
    sg_checked checked;
} checking;

static void check_file(sg_work *work, void *data) {
    checking *job = data;
    cJSON *params = sg_file_params(work);
    sg_json_put(params, "contract",
                sg_load_model(job->cli, job->model->path, &job->model->options));
    if (job->model->is_strict || sg_option_value(&job->cli->arguments, "strict"))
        sg_json_put(params, "strict", sg_json_bool(work, true));
    sg_strings kinds = sg_option_values(work, &job->cli->arguments, "allow");
    for (size_t i = 0; i < job->model->allow.count; i++)
        SG_PUSH(work, kinds, job->model->allow.items[i]);
    sg_json_put(params, "allow", sg_json_strings(work, &kinds));
    job->checked.result = sg_cli_call(job->cli, "check", params);
}

/* Most errors name the file already. */
static void report_error(sg_work *work, checking *job) {
    const sg_error *error = &work->error;
    const char *place = sg_file_label(job->checked.path);
    place = sg_after(error->message, sg_format(work, "%s: ", place)) ? NULL : place;
    sg_text text = {0};
    sg_text_printf(work, &text, "%s%s%s", place ? place : "", place ? ": " : "", error->message);
    if (error->expression)
        sg_text_printf(work, &text, " (column %zu of `%s`)", error->column, error->expression);
    job->checked.error = text.data;
    (void)fflush(stdout);
    sg_print_error(work, place);
}

/* One line that rewrites itself, so it stays short enough not to wrap. */
static void show_progress(const sg_cli *cli, size_t done) {
    if (cli->arguments.operands.count > 1 && sg_is_terminal(stderr))
        (void)fprintf(stderr, "checking %zu of %zu\r", done + 1, cli->arguments.operands.count);
}

static void hide_progress(const sg_cli *cli) {
    enum {
        WIDEST = 40
    };
    if (cli->arguments.operands.count > 1 && sg_is_terminal(stderr))
        (void)fprintf(stderr, "%*s\r", WIDEST, "");
}

static const char *whole_report(sg_work *work, format chosen, const sg_checked_files *files) {
    if (chosen != TEXT)
        return (chosen == JSON    ? sg_json_report
                : chosen == SARIF ? sg_sarif_report
                                  : sg_junit_report)(work, files);
    sg_text text = {0};
    for (size_t i = 0; i < files->count; i++)
        sg_text_add(work, &text, sg_plain_report(work, &files->items[i]));
    sg_text_add(work, &text, files->count > 1 ? sg_summary_line(work, files) : "");
    return text.data;
}

/* A project's models become the operands. */
static sg_project models_to_check(sg_cli *cli) {
    sg_work *work = cli->work;
    sg_strings *operands = &cli->arguments.operands;
    sg_intents intents = sg_cli_intents(cli);
    sg_project models = {0};
    for (size_t i = 0; i < operands->count; i++)
        SG_PUSH(work, models,
                (sg_listed_model){operands->items[i], .options = {.intents = intents}});
    if (models.count)
        return models;
    if (access(SG_PROJECT_FILE, F_OK) != 0)
        sg_fail(work, SG_INVALID,
                "check needs a FILE, or a " SG_PROJECT_FILE
                " in this folder that lists the models");
    if (intents.count)
        sg_fail(work, SG_INVALID,
                "ranges on the command line need a FILE; those of a project belong "
                "in " SG_PROJECT_FILE);
    models = sg_read_project(work, SG_PROJECT_FILE);
    for (size_t i = 0; i < models.count; i++)
        SG_PUSH(work, *operands, models.items[i].path);
    return models;
}

static sg_exit_status run(sg_cli *cli) {
    static const char *const formats[] = {"text", "json", "sarif", "junit", NULL};
    sg_work *work = cli->work;
    format chosen = (format)sg_option_choice(work, &cli->arguments, "format", formats);
    bool to_file = sg_option_value(&cli->arguments, "output"), talks = to_file || chosen == TEXT;
    sg_project models = models_to_check(cli);
    sg_check_output(cli);
    sg_checked_files files = {0};
    for (size_t i = 0; i < cli->arguments.operands.count; i++) {
        checking job = {cli, &models.items[i], {.path = cli->arguments.operands.items[i]}};
        show_progress(cli, i);
        sg_status status = sg_try(work, check_file, &job);
        hide_progress(cli);
        if (status != SG_OK)
            report_error(work, &job);
        else if (talks)
            sg_report_text(work, stdout, &job.checked);
        SG_PUSH(work, files, job.checked);
    }
    if (talks && files.count > 1)
        (void)fputs(sg_summary_line(work, &files), stdout);
    if (to_file || chosen != TEXT)
        sg_write_output(cli, whole_report(work, chosen, &files));
    return sg_overall_status(&files);
}

static const sg_option options[] = {
    {"format", "FORMAT", .help = "text (default), json, sarif or junit."},
    {"output", "FILE", .help = "Write the report there, and show the text as well.", .letter = 'o'},
    {"allow", "KIND", .help = "Let this kind of what was not examined pass, such as small_sizes.",
     .repeats = true},
    {"strict", .help = "Ignore every --allow, and those of the project."},
    {0},
};

const sg_command sg_check_command = {
    .name = "check",
    .operands = "[FILE]...",
    .summary = "Check ONNX models, .pt2 archives and contracts, and propose fixes",
    .description =
        "Proves each file's guards over all the sizes that it declares, or over those\n"
        "that --dim says were meant. A violation comes with the smallest failing shapes\n"
        "and the widest ranges that pass. Each file has a budget of 10 seconds.\n"
        "Without a file, it checks the models that shapeguard.json lists.\n"
        "\n"
        "Exit status: 0 ok, 1 violated, 2 bad input or usage, 3 unproved.",
    .example = "shapeguard check unet.onnx --dim height=32..512 --dim width=32..512\n"
               "shapeguard check model.pt2 --dim x.0=4..64\n"
               "shapeguard check *.pt2 --format sarif --output shapes.sarif",
    .min_operands = 0,
    .max_operands = SIZE_MAX,
    .options = {options, sg_intent_options, sg_connection_options},
    .run = run,
};
