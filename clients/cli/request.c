/* The request of `reuse` and `coverage`, from the command line. */
#include "clients/cli/contract_files.h"

#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"

#include <string.h>

const sg_option sg_request_options[] = {
    {"request", "FILE", .help = "Ask about all that this contract or archive declares."},
    {"input", "NAME=SIZES", .help = "Or give each input: x=4..16,3 or x=8,_.", .repeats = true},
    {0},
};

static cJSON *dimension_json(sg_work *work, cJSON *symbols, const char *input, size_t axis,
                             const char *text) {
    if (strcmp(text, "_") == 0)
        return sg_json_string(work, text);
    sg_int min, max;
    sg_read_range(work, text, &min, &max);
    if (sg_int_equal(min, max))
        return sg_json_int(work, min);
    bool is_plain = !input[sg_word_length(input)] && !sg_is_digit(*input);
    const char *name = is_plain ? sg_format(work, "%s_%zu", input, axis)
                                : sg_format(work, "s%zu", sg_json_count(symbols));
    while (sg_json_member(symbols, name))
        name = sg_format(work, "%s_", name);
    sg_json_put(symbols, name, sg_json_string(work, text));
    return sg_json_string(work, name);
}

static cJSON *request_from_inputs(sg_work *work, const sg_strings *given) {
    cJSON *request = sg_json_object(work);
    cJSON *symbols = sg_json_put(request, "symbols", sg_json_object(work));
    cJSON *inputs = sg_json_put(request, "inputs", sg_json_object(work));
    for (size_t i = 0; i < given->count; i++) {
        const char *text = given->items[i], *sizes = strrchr(text, '=');
        if (!sizes || sizes == text)
            sg_fail(work, SG_INVALID, "--input %s should look like x=4..16,3", text);
        const char *name = sg_copy_string(work, &work->arena, text, (size_t)(sizes - text));
        if (sg_json_member(inputs, name))
            sg_fail(work, SG_INVALID, "--input gives %s twice", name);
        cJSON *dims = sg_json_put(inputs, name, sg_json_array(work));
        for (size_t axis = 0; *sizes && (axis || sizes[1]); axis++) {
            size_t length = strcspn(++sizes, ",");
            const char *size = sg_copy_string(work, &work->arena, sizes, length);
            sg_json_append(dims, dimension_json(work, symbols, name, axis, size));
            sizes += length;
        }
    }
    return request;
}

static cJSON *scope_of(sg_work *work, cJSON *contract) {
    static const char *const members[] = {"symbols", "inputs", "let", "assume"};
    cJSON *scope = sg_json_object(work);
    for (size_t i = 0; i < SG_COUNT_OF(members); i++)
        if (sg_json_member(contract, members[i]))
            sg_json_put(scope, members[i], sg_json_remove(contract, members[i]));
    return scope;
}

/* The example of a variant says nothing about a request. */
static cJSON *without_examples(cJSON *scope) {
    cJSON *symbols = sg_json_member(scope, "symbols"), *symbol = NULL;
    cJSON_ArrayForEach (symbol, symbols) {
        const char *mode = sg_json_member_text(symbol, "mode");
        if (cJSON_IsObject(symbol) && (!mode || strcmp(mode, "static") != 0)) {
            sg_json_remove(symbol, "hint");
            sg_json_remove(symbol, "mode");
        }
    }
    return scope;
}

static cJSON *read_request(sg_cli *cli) {
    sg_work *work = cli->work;
    const char *path = sg_option_value(&cli->arguments, "request");
    sg_strings inputs = sg_option_values(work, &cli->arguments, "input");
    sg_intents intents = sg_cli_intents(cli);
    if (inputs.count && (path || intents.count))
        sg_fail(work, SG_INVALID, "--input goes with neither --request nor --dim");
    if (inputs.count)
        return request_from_inputs(work, &inputs);
    if (path)
        return scope_of(work, sg_import_contract(cli, path, &intents));
    if (!intents.count)
        sg_fail(work, SG_INVALID,
                "say which shapes to ask about, with --input, --dim or --request");
    path = cli->arguments.operands.items[0];
    return without_examples(scope_of(work, sg_import_contract(cli, path, &intents)));
}

cJSON *sg_variant_params(sg_cli *cli) {
    cJSON *params = sg_file_params(cli->work);
    sg_json_put(params, "request", read_request(cli));
    sg_put_allowed(cli, params);
    sg_json_put(params, "compiled", sg_load_contracts(cli, NULL));
    return params;
}
