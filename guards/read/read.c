#include "guards/read/read.h"

#include "guards/contract/contract_json.h"
#include "guards/contract/retarget.h"
#include "guards/formats/onnx/onnx.h"
#include "guards/formats/pt2/pt2.h"

#include <string.h>

static sg_model read_contract(sg_work *work, const cJSON *json, const sg_read_options *options) {
    if (!sg_json_member(json, "symbols") && !sg_json_member(json, "inputs") &&
        !sg_json_member(json, "guards"))
        sg_fail(work, SG_INVALID,
                "is JSON, but no contract: it has no `symbols`, `inputs` or `guards`");
    sg_model model = {.contract = sg_read_contract(work, json)};
    sg_apply_intents(work, &model.contract, &options->intents, &(sg_symbol_facts){0});
    return model;
}

static sg_model read_json(sg_work *work, const sg_file *file, const sg_read_options *options) {
    const char *text = sg_decode_text(work, sg_file_bytes(work, file));
    char first = text[strspn(text, " \t\n")];
    if (!first)
        sg_fail(work, SG_INVALID, "is empty");
    if (first != '{' && strstr(text, "Constraints violated"))
        sg_fail(work, SG_INVALID, "is an error message; give it to `shapeguard explain`");
    if (first != '{')
        sg_fail(work, SG_INVALID,
                "is neither a model nor a contract: line 1 should start a JSON object");
    const cJSON *json = sg_json_parse(work, text, strlen(text));
    return sg_json_member(json, "graph_module") ? sg_read_program(work, json, NULL, options)
                                                : read_contract(work, json, options);
}

/* The first row whose `start` the file has is its format. */
static const struct format {
    const char *start;
    sg_model (*read)(sg_work *, const sg_file *, const sg_read_options *);
    const char *refusal; /* of a format that is only recognised */
    bool has_parts;
} formats[] = {
    {"PK\3\4", sg_read_archive, .has_parts = true},
    {"PK\5\6", sg_read_archive, .has_parts = true},
    {"\x08", .read = sg_read_onnx},
    {"version https://git-lfs",
     .refusal = "is a Git LFS pointer; fetch the file with `git lfs pull`"},
    {"\x1F\x8B", .refusal = "is compressed with gzip; unpack it first"},
    {"\x80", .refusal = "is a pickle, and not a contract or a model"},
    {"", .read = read_json},
};

sg_model sg_read_model(sg_work *work, const sg_file *file, const sg_read_options *options) {
    char start[32] = {0};
    sg_file_read(work, file, 0, start,
                 file->length < sizeof start ? file->length : sizeof start - 1);
    const struct format *format = formats;
    while (!sg_after(start, format->start))
        format++;
    if (format->refusal)
        sg_fail(work, SG_INVALID, "%s", format->refusal);
    if (file->part && !format->has_parts)
        sg_fail(work, SG_INVALID, "is no archive, so it has no program `%s`", file->part);
    sg_model model = format->read(work, file, options);
    sg_limit_costs(work, &model.contract, model.summary, &options->limits);
    return model;
}
