/* `shapeguard shapes`. */
#include "clients/cli/connection.h"
#include "clients/cli/contract_files.h"
#include "clients/cli/terminal.h"
#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"

#include <string.h>

enum {
    WIDEST_NAME = 48, /* to which the others are padded */
    LONGEST_PEAK = 240
};

static const char *text_of(sg_work *work, const cJSON *json) {
    return sg_printable(work, json && json->valuestring ? json->valuestring : "?");
}

static const char *formula_of(sg_work *work, const sg_names *shorter, const cJSON *json) {
    const cJSON *form = json && json->valuestring ? sg_names_get(shorter, json->valuestring) : NULL;
    return text_of(work, form ? form : json);
}

/* Prints the names of repeated parts, and returns the formulas that use them. */
static sg_names print_names(sg_work *work, const cJSON *result) {
    const cJSON *let = sg_json_member(result, "let"), *forms = sg_json_member(result, "short"),
                *item = NULL;
    sg_names shorter = {0};
    cJSON_ArrayForEach (item, let)
        (void)printf("%s  %s = %s\n", item == let->child ? "with:\n" : "", item->string,
                     text_of(work, item));
    cJSON_ArrayForEach (item, forms)
        sg_names_set(work, &shorter, item->string, item);
    return shorter;
}

static void print_shape(sg_work *work, const sg_names *shorter, const cJSON *shape, int width) {
    (void)printf("  %-*s  %s", width, sg_printable(work, shape->string),
                 cJSON_IsArray(shape) ? "(" : "?");
    for (const cJSON *dim = shape->child; dim; dim = dim->next)
        (void)printf("%s%s", dim == shape->child ? "" : ", ", formula_of(work, shorter, dim));
    (void)puts(!cJSON_IsArray(shape) ? "" : sg_json_count(shape) == 1 ? ",)" : ")");
}

static void print_tensors(sg_work *work, const sg_names *shorter, const cJSON *result) {
    const cJSON *tensors = sg_json_member(result, "tensors"),
                *outputs = sg_json_member(result, "outputs");
    sg_names is_output = {0};
    size_t width = 0;
    SG_EACH (name, outputs)
        sg_names_set(work, &is_output, name->valuestring, name);
    for (const cJSON *shape = tensors->child; shape; shape = shape->next)
        if (strlen(shape->string) > width && strlen(shape->string) <= WIDEST_NAME)
            width = strlen(shape->string);
    for (int last = 0; last < 2; last++) {
        (void)puts(last ? "outputs:" : "tensors:");
        for (const cJSON *shape = tensors->child; shape; shape = shape->next)
            if (!sg_names_get(&is_output, shape->string) == !last)
                print_shape(work, shorter, shape, (int)width);
    }
}

static void print_peak(sg_work *work, const sg_names *shorter, const cJSON *peak, const char *title,
                       const char *unit) {
    if (!peak)
        return;
    const char *formula = formula_of(work, shorter, sg_json_member(peak, "formula"));
    if (strlen(formula) > LONGEST_PEAK)
        (void)printf("%s, in %s (--format json has the long formula):\n", title, unit);
    else
        (void)printf("%s: %s %s\n", title, formula, unit);
    const cJSON *most = sg_json_member(peak, "max"), *at = sg_json_member(peak, "at");
    (void)printf("  %s%s", most ? "at most " : "no bound over the range",
                 most ? text_of(work, most) : "");
    if (at)
        (void)printf(", reached by %s", text_of(work, sg_json_member(peak, "node")));
    for (const cJSON *value = at ? at->child : NULL; value; value = value->next)
        (void)printf("%s %s = %s", value == at->child ? " at" : ",",
                     sg_printable(work, value->string), text_of(work, value));
    (void)puts("");
}

static sg_exit_status run(sg_cli *cli) {
    sg_work *work = cli->work;
    bool as_json = sg_wants_json(cli);
    sg_intents intents = sg_cli_intents(cli);
    const cJSON *result = sg_cli_call_here(
        cli, "shapes", sg_model_params(cli, cli->arguments.operands.items[0], &intents));
    if (as_json) {
        (void)puts(sg_json_pretty(work, result));
        return SG_EXIT_OK;
    }
    (void)printf("sizes: %s\n", sg_ranges_text(work, sg_json_member(result, "symbols")));
    sg_names shorter = print_names(work, result);
    print_tensors(work, &shorter, result);
    print_peak(work, &shorter, sg_json_member(result, "largest_tensor"), "largest tensor",
               "elements");
    print_peak(work, &shorter, sg_json_member(result, "peak_bytes"), "live activations", "bytes");
    if (!cJSON_IsTrue(sg_json_member(result, "complete")))
        (void)puts("note: the costs leave out tensors whose sizes are not known");
    static const char *const lists[][2] = {{"unread", "unread"}, {"notes", "note"}};
    for (size_t i = 0; i < SG_COUNT_OF(lists); i++) {
        const cJSON *list = sg_json_member(result, lists[i][0]);
        SG_EACH (sentence, list)
            (void)printf("%s: %s\n", lists[i][1], text_of(work, sentence));
    }
    return SG_EXIT_OK;
}

const sg_command sg_shapes_command = {
    .name = "shapes",
    .operands = "MODEL",
    .summary = "Print each tensor's shape as formulas, and what the model costs",
    .description =
        "Prints the shapes of an ONNX model or a .pt2 archive in terms of its input sizes.\n"
        "They hold wherever the model runs. It also gives the largest tensor and the peak\n"
        "of live activations, each as a formula and as a bound over the range.\n\n"
        "Exit status: 0, even if the model has violations, or 2 for bad input.",
    .example = "shapeguard shapes unet.onnx --dim height=32..512 --dim width=32..512",
    .min_operands = 1,
    .max_operands = 1,
    .options = {sg_intent_options, sg_text_or_json_options},
    .run = run,
};
