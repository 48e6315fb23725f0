#include "clients/cli/contract_files.h"

#include "clients/cli/input/bytes.h"
#include "clients/cli/terminal.h"
#include "server/params.h"

#include <errno.h>
#include <string.h>

enum {
    DEFAULT_TIMEOUT_MS = 10000
};

const sg_option sg_intent_options[] = {
    {"dim", "INPUT.AXIS=RANGE", .help = "The sizes that a dimension is meant to take: x.0=4..64.",
     .repeats = true},
    {"dims", "FILE", .help = "A file of such ranges, or of TensorRT's flags.", .repeats = true},
    {"minShapes", "SHAPES", .help = "As for TensorRT: x:1x3x224x224,y:1x8."},
    {"optShapes", "SHAPES", .help = "As for TensorRT; gives the example."},
    {"maxShapes", "SHAPES", .help = "As for TensorRT."},
    {0},
};

const sg_option sg_text_or_json_options[] = {
    {"format", "FORMAT", .help = "text (default) or json."},
    {0},
};

sg_intents sg_cli_intents(sg_cli *cli) {
    const sg_arguments *arguments = &cli->arguments;
    sg_intents intents = {0};
    sg_string_list files = sg_option_values(cli->work, arguments, "dims");
    for (size_t i = 0; i < files.count; i++)
        sg_intend_file(cli->work, &intents, files.items[i]);
    sg_intend_shapes(cli->work, &intents, sg_option_value(arguments, "minShapes"),
                     sg_option_value(arguments, "optShapes"),
                     sg_option_value(arguments, "maxShapes"));
    sg_string_list dims = sg_option_values(cli->work, arguments, "dim");
    for (size_t i = 0; i < dims.count; i++)
        sg_intend_dim(cli->work, &intents, dims.items[i]);
    return intents;
}

bool sg_wants_json(sg_cli *cli) {
    static const char *const formats[] = {"text", "json", NULL};
    return sg_option_choice(cli->work, &cli->arguments, "format", formats) == 1;
}

static void put_strings(sg_work *work, cJSON *contract, const char *name,
                        const sg_strings *strings) {
    if (!strings->count || sg_json_member(contract, name))
        return;
    cJSON *list = sg_json_put(contract, name, sg_json_array(work));
    for (size_t i = 0; i < strings->count; i++)
        sg_json_append(list, sg_json_string(work, strings->items[i]));
}

cJSON *sg_contract_json(sg_work *work, const sg_loaded *loaded, const char *path) {
    cJSON *contract = sg_json_parse(work, loaded->contract, strlen(loaded->contract));
    put_strings(work, contract, "notes", &loaded->notes);
    put_strings(work, contract, "unread", &loaded->unread);
    sg_json_remove(contract, "name");
    sg_json_put(contract, "name", sg_json_string(work, sg_file_label(path)));
    return contract;
}

cJSON *sg_load_contract(sg_work *work, const char *path, const sg_intents *intents) {
    sg_loaded loaded = sg_load_file(work, path, intents);
    return sg_contract_json(work, &loaded, path);
}

cJSON *sg_load_contracts(sg_cli *cli, const sg_intents *intents) {
    cJSON *contracts = sg_json_array(cli->work);
    for (size_t i = 0; i < cli->arguments.operands.count; i++)
        sg_json_append(contracts,
                       sg_load_contract(cli->work, cli->arguments.operands.items[i], intents));
    return contracts;
}

cJSON *sg_file_params(sg_work *work) {
    cJSON *params = sg_json_object(work);
    sg_json_put(params, "timeout_ms", sg_json_size(work, DEFAULT_TIMEOUT_MS));
    return params;
}

const char *sg_entry_path(sg_cli *cli, const cJSON *entry) {
    const sg_string_list *paths = &cli->arguments.operands;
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

void sg_write_output(sg_cli *cli, const char *text) {
    const char *path = sg_option_value(&cli->arguments, "output");
    if (!path) {
        (void)fputs(text, stdout);
        return;
    }
    FILE *stream = fopen(path, "we");
    bool failed = !stream || fputs(text, stream) < 0;
    if ((stream && fclose(stream) != 0) || failed)
        sg_fail(cli->work, SG_INVALID, "cannot write %s: %s", path, strerror(errno));
}
