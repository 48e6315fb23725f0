/* `shapeguard sizes`. */
#include "clients/cli/chart.h"
#include "clients/cli/contract_files.h"
#include "clients/cli/output.h"
#include "clients/cli/terminal.h"
#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"

#include <string.h>

static const sg_option options[] = {
    {"near", "INPUT=SHAPE", .help = "Give the sizes to pad and to crop this to: image=1x3x300x300.",
     .repeats = true},
    {"format", "FORMAT", .help = "text (default), json or svg."},
    {"output", "FILE", .help = "Write it there.", .letter = 'o'},
    {0},
};

static cJSON *read_shapes(sg_work *work, const sg_strings *given) {
    cJSON *shapes = sg_json_object(work);
    for (size_t i = 0; i < given->count; i++) {
        char *name = sg_duplicate(work, given->items[i]), *sizes = strrchr(name, '=');
        if (!sizes || sizes == name)
            sg_fail(work, SG_INVALID, "--near %s should look like image=1x3x300x300", name);
        *sizes++ = '\0';
        if (sg_json_member(shapes, name))
            sg_fail(work, SG_INVALID, "--near gives %s twice", name);
        cJSON *dims = sg_json_put(shapes, name, sg_json_array(work));
        for (sizes = *sizes ? sizes : NULL; sizes;)
            sg_json_append(
                dims,
                sg_json_string(work, sg_trim(sg_cut(&sizes, strchr(sizes, ',') ? "," : "x"))));
    }
    return shapes;
}

/* As --near takes them. Inputs that were not given are left out, unless there are few. */
static const char *shapes_text(sg_work *work, const cJSON *shapes, const cJSON *given) {
    enum {
        FEW_INPUTS = 4
    };
    sg_text text = {0};
    for (const cJSON *shape = shapes->child; shape; shape = shape->next) {
        if (!sg_json_member(given, shape->string) &&
            (!shape->child || sg_json_count(shapes) > FEW_INPUTS))
            continue;
        sg_text_printf(work, &text, "%s%s=", text.length ? " " : "", shape->string);
        for (const cJSON *size = shape->child; size; size = size->next)
            sg_text_printf(work, &text, "%s%s", size->valuestring, size->next ? "x" : "");
    }
    return sg_printable(work, sg_text_string(&text));
}

static void add_nearest(sg_work *work, sg_strings *lines, const cJSON *nearest,
                        const cJSON *given) {
    static const char *const sides[][3] = {{"above", "pad to", "larger"},
                                           {"below", "crop to", "smaller"}};
    const char *asked = shapes_text(work, given, given);
    bool works = sg_json_member(nearest, "above");
    for (const cJSON *shape = given->child; works && shape; shape = shape->next) {
        const cJSON *found =
            sg_first_item(sg_json_member(sg_json_member(nearest, "above"), shape->string));
        for (const cJSON *size = shape->child; size && found;
             size = size->next, found = found->next)
            works &= sg_int_equal(sg_read_integer(work, size, "a size"),
                                  sg_read_integer(work, found, "a size"));
    }
    SG_PUSH(work, *lines,
            sg_format(work, "%s %s", asked, works ? "works as it is" : "is not one of these"));
    for (size_t i = 0; !works && i < SG_COUNT_OF(sides); i++) {
        const cJSON *side = cJSON_GetObjectItemCaseSensitive(nearest, sides[i][0]);
        SG_PUSH(work, *lines,
                cJSON_IsObject(side)
                    ? sg_format(work, "  %s %s", sides[i][1], shapes_text(work, side, given))
                : side ? sg_format(work, "  nothing %s works", sides[i][2])
                       : sg_format(work, "  nothing %s was found in time", sides[i][2]));
    }
    if (!works && !cJSON_IsTrue(sg_json_member(nearest, "exact")))
        SG_PUSH(work, *lines, "  nearer sizes may exist");
}

static void add_lines(sg_work *work, sg_strings *lines, const cJSON *list, const char *label) {
    SG_EACH (item, list)
        SG_PUSH(work, *lines,
                sg_format(work, "%s%s", label,
                          sg_printable(work, sg_read_string(work, item, "a sentence"))));
}

static const char *page(sg_cli *cli, const cJSON *result, const cJSON *given, bool as_svg) {
    sg_work *work = cli->work;
    const cJSON *chart = sg_json_member(result, "chart");
    sg_strings lines = {0};
    add_lines(work, &lines, sg_json_member(result, "sentences"), "");
    size_t above_chart = lines.count;
    add_lines(work, &lines, sg_json_member(result, "doubts"), "not examined: ");
    if (given)
        add_nearest(work, &lines, sg_json_member(result, "nearest"), given);
    if (as_svg)
        return sg_chart_svg(work, &lines, chart);
    sg_text text = {0};
    for (size_t i = 0; i < lines.count; i++) {
        sg_text_printf(work, &text, "%s\n", lines.items[i]);
        if (chart && i + 1 == above_chart)
            sg_text_printf(work, &text, "\n%s%s",
                           sg_chart_text(work,
                                         sg_option_value(&cli->arguments, "output") ? NULL : stdout,
                                         chart),
                           above_chart < lines.count ? "\n" : "");
    }
    return sg_text_string(&text);
}

static sg_exit_status run(sg_cli *cli) {
    static const char *const formats[] = {"text", "json", "svg", NULL};
    sg_work *work = cli->work;
    size_t format = sg_option_choice(work, &cli->arguments, "format", formats);
    sg_check_output(cli);
    sg_strings near = sg_option_values(work, &cli->arguments, "near");
    sg_intents intents = sg_cli_intents(cli);
    cJSON *params = sg_file_params(work);
    const cJSON *given = near.count ? sg_json_put(params, "near", read_shapes(work, &near)) : NULL;
    sg_put_allowed(cli, params);
    sg_json_put(params, "contract",
                sg_load_contract(cli, cli->arguments.operands.items[0], &intents));
    const cJSON *result = sg_cli_call(cli, "sizes", params);
    sg_write_output(cli, format == 1 ? sg_format(work, "%s\n", sg_json_pretty(work, result))
                                     : page(cli, result, given, format == 2));
    const char *status = sg_read_string(work, sg_json_member(result, "status"), "the status");
    return strcmp(status, "ok") == 0     ? SG_EXIT_OK
           : strcmp(status, "none") == 0 ? SG_EXIT_VIOLATED
                                         : SG_EXIT_UNPROVED;
}

const sg_command sg_sizes_command = {
    .name = "sizes",
    .operands = "MODEL",
    .summary = "Say which sizes a model works at, and draw them",
    .description =
        "Says in a sentence or two which sizes work, and draws a strip for one size or a\n"
        "grid for two. With --near it gives the sizes to pad and to crop a shape to. It\n"
        "also takes a contract file.\n\n"
        "Exit status: 0, 1 if no size works, 2 for bad input, 3 if not all was examined.",
    .example = "shapeguard sizes unet.onnx --near image=1x3x300x300\n"
               "shapeguard sizes unet.onnx --format svg --output sizes.svg",
    .min_operands = 1,
    .max_operands = 1,
    .options = {options, sg_intent_options, sg_allow_options, sg_connection_options},
    .run = run,
};
