#include "clients/cli/contract_files.h"

#include "clients/cli/terminal.h"
#include "guards/base/blame.h"
#include "guards/base/strings.h"
#include "guards/bytes/file.h"
#include "guards/bytes/json/utf8.h"
#include "guards/bytes/json/values.h"

#include <fcntl.h>
#include <string.h>

enum {
    DEFAULT_EFFORT = 10000
};

const sg_option sg_intent_options[] = {
    {"dim", "SIZE=RANGE",
     .help = "A size's range or formula: x.0=4..64, batch=1..8, total=past+seq.", .repeats = true},
    {"assume", "FACT", .help = "Any other fact about the sizes: 'past + seq <= 4096'.",
     .repeats = true},
    {"values", "INPUT=SPEC", .help = "What an integer input holds: LO..HI, mask or full.",
     .repeats = true},
    {"runtime", "NAME", .help = "What an ONNX model must run on: onnxruntime (default) or spec."},
    {"dims", "FILE", .help = "A file of such ranges, or of TensorRT's flags.", .repeats = true},
    {"minShapes", "SHAPES", .help = "As for TensorRT: x:1x3x224x224,y:1x8."},
    {"optShapes", "SHAPES", .help = "As for TensorRT; gives the example."},
    {"maxShapes", "SHAPES", .help = "As for TensorRT."},
    {"max-elements", "N", .help = "Require that no tensor of a model has more elements."},
    {"max-bytes", "N", .help = "Require that a model's live activations never take more."},
    {0},
};

const sg_option sg_text_or_json_options[] = {
    {"format", "FORMAT", .help = "text (default) or json."},
    {0},
};

typedef struct range_file {
    sg_intents *intents;
    const char *text;
} range_file;

static void read_ranges(sg_work *work, void *data) {
    const range_file *file = data;
    sg_intend_text(work, file->intents, file->text);
}

sg_intents sg_cli_intents(sg_cli *cli) {
    const sg_arguments *arguments = &cli->arguments;
    sg_intents intents = {0};
    sg_strings files = sg_option_values(cli->work, arguments, "dims");
    for (size_t i = 0; i < files.count; i++)
        sg_in_place(cli->work, sg_file_label(files.items[i]), read_ranges,
                    &(range_file){&intents, sg_read_text(cli->work, files.items[i])});
    sg_intend_shapes(cli->work, &intents, sg_option_value(arguments, "minShapes"),
                     sg_option_value(arguments, "optShapes"),
                     sg_option_value(arguments, "maxShapes"));
    sg_strings dims = sg_option_values(cli->work, arguments, "dim");
    for (size_t i = 0; i < dims.count; i++)
        sg_intend_dim(cli->work, &intents, dims.items[i]);
    sg_strings facts = sg_option_values(cli->work, arguments, "assume");
    for (size_t i = 0; i < facts.count; i++)
        sg_intend_fact(cli->work, &intents, facts.items[i]);
    return intents;
}

bool sg_wants_json(sg_cli *cli) {
    static const char *const formats[] = {"text", "json", NULL};
    return sg_option_choice(cli->work, &cli->arguments, "format", formats) == 1;
}

/* JSON cannot spell a name that is not UTF-8, so such a file is named by a descriptor. */
static const char *spelt_in_json(sg_work *work, const char *path) {
    uint32_t code;
    const char *at = path;
    for (size_t length; *at && (length = sg_utf8_decode(at, strnlen(at, 4), &code));)
        at += length;
    int descriptor = *at ? open(path, O_PATH | O_CLOEXEC) : -1;
    return descriptor < 0 ? path : sg_format(work, "/proc/self/fd/%d", descriptor);
}

/* A limit on the command line goes before the model's own. */
static void put_limit(sg_cli *cli, cJSON *model, const char *option, const char *member,
                      sg_int own) {
    int64_t given = sg_option_integer(cli->work, &cli->arguments, option, 1, INT64_MAX, 0);
    if (given || sg_int_sign(own))
        sg_json_put(model, member, sg_json_int(cli->work, given ? sg_int_of(given) : own));
}

/* Of two that name one input, the later stands. */
static void put_values(sg_work *work, cJSON *values, sg_strings given) {
    for (size_t i = 0; i < given.count; i++) {
        char *input = sg_duplicate(work, given.items[i]), *spec = strrchr(input, '=');
        if (!spec)
            sg_fail(work, SG_INVALID, "--values %s should look like ids=0..255 or mask=full",
                    input);
        *spec++ = '\0';
        sg_json_remove(values, input);
        sg_json_put(values, input, sg_json_string(work, spec));
    }
}

static cJSON *model_params(sg_cli *cli, const char *path, const sg_read_options *options) {
    cJSON *model = sg_json_object(cli->work);
    sg_json_put(model, "path", sg_json_string(cli->work, spelt_in_json(cli->work, path)));
    sg_json_put(model, "name", sg_json_string(cli->work, sg_file_label(path)));
    sg_put_intents(cli->work, model, &options->intents);
    cJSON *values = sg_json_put(model, "values", sg_json_object(cli->work));
    put_values(cli->work, values, options->values);
    put_values(cli->work, values, sg_option_values(cli->work, &cli->arguments, "values"));
    size_t runtime = sg_option_value(&cli->arguments, "runtime")
                         ? sg_option_choice(cli->work, &cli->arguments, "runtime", sg_runtime_names)
                         : options->runtime;
    sg_json_put(model, "runtime", sg_json_string(cli->work, sg_runtime_names[runtime]));
    put_limit(cli, model, "max-elements", "max_elements", options->limits.elements);
    put_limit(cli, model, "max-bytes", "max_bytes", options->limits.bytes);
    return model;
}

static sg_read_options options_with(const sg_intents *intents) {
    return (sg_read_options){.intents = intents ? *intents : (sg_intents){0}};
}

cJSON *sg_model_params(sg_cli *cli, const char *path, const sg_intents *intents) {
    sg_read_options options = options_with(intents);
    return model_params(cli, path, &options);
}

cJSON *sg_import_contract(sg_cli *cli, const char *path, const sg_intents *intents) {
    return sg_cli_call_here(cli, "import", sg_model_params(cli, path, intents));
}

cJSON *sg_load_model(sg_cli *cli, const char *path, const sg_read_options *options) {
    cJSON *model = model_params(cli, path, options);
    if (!sg_socket_option(cli))
        return model;
    cJSON *contract = sg_cli_call_here(cli, "import", model);
    sg_json_remove(contract, "name");
    sg_json_put(contract, "name", sg_json_string(cli->work, sg_file_label(path)));
    return contract;
}

cJSON *sg_load_contract(sg_cli *cli, const char *path, const sg_intents *intents) {
    sg_read_options options = options_with(intents);
    return sg_load_model(cli, path, &options);
}

cJSON *sg_load_contracts(sg_cli *cli, const sg_intents *intents) {
    cJSON *contracts = sg_json_array(cli->work);
    for (size_t i = 0; i < cli->arguments.operands.count; i++)
        sg_json_append(contracts, sg_load_contract(cli, cli->arguments.operands.items[i], intents));
    return contracts;
}

cJSON *sg_file_params(sg_work *work) {
    cJSON *params = sg_json_object(work);
    sg_json_put(params, "effort", sg_json_size(work, DEFAULT_EFFORT));
    return params;
}

const char *sg_entry_path(sg_cli *cli, const cJSON *entry) {
    const sg_strings *paths = &cli->arguments.operands;
    return sg_printable(cli->work,
                        paths->items[sg_read_size(cli->work, entry, "an entry", paths->count - 1)]);
}

const char *sg_shapes_text(sg_work *work, const cJSON *shapes) {
    sg_text text = {0};
    const cJSON *shape = NULL, *size = NULL;
    cJSON_ArrayForEach (shape, shapes) {
        sg_text_printf(work, &text, "%s%s: (", text.length ? ", " : "", shape->string);
        cJSON_ArrayForEach (size, shape)
            sg_text_printf(work, &text, "%s%s", size == shape->child ? "" : ", ",
                           size->valuestring);
        sg_text_add(work, &text, sg_json_count(shape) == 1 ? ",)" : ")");
    }
    return sg_printable(work, text.length ? text.data : "no inputs");
}

const char *sg_ranges_text(sg_work *work, const cJSON *symbols) {
    sg_text text = {0};
    const cJSON *symbol = NULL;
    cJSON_ArrayForEach (symbol, symbols) {
        const char *min = sg_json_member_text(symbol, "min"),
                   *max = sg_json_member_text(symbol, "max");
        sg_text_printf(work, &text, "%s%s=%s", text.length ? " " : "", symbol->string,
                       min ? min : "");
        if (!min || !max || strcmp(min, max) != 0)
            sg_text_printf(work, &text, "..%s", max ? max : "");
    }
    return sg_printable(work, sg_text_string(&text));
}
