#include "guards/read/read.h"

#include "guards/contract/contract_json.h"
#include "guards/contract/retarget.h"
#include "guards/contract/ties.h"
#include "guards/formats/onnx/fields.h"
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

static bool has_formulas(const sg_intents *intents) {
    for (size_t i = 0; i < intents->count; i++)
        if (intents->items[i].kind == SG_MEANT_FORMULA)
            return true;
    return false;
}

static void drop_tied_symbols(sg_work *work, sg_model *model) {
    const sg_term *const *images = sg_drop_tied_symbols(work, &model->contract);
    sg_terms *terms = &model->contract.scope->terms;
    sg_summary *summary = model->summary;
    if (!images || !summary)
        return;
    for (size_t i = 0; i < summary->tensors.count; i++) {
        sg_named_shape *shape = &summary->tensors.items[i];
        if (shape->dims)
            shape->dims = sg_substitute_each(work, terms, shape->dims, shape->rank, images);
    }
    sg_costs *lists[] = {&summary->elements, &summary->bytes};
    for (size_t list = 0; list < SG_COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            lists[list]->items[i].term =
                sg_substitute(work, terms, lists[list]->items[i].term, images);
}

/* What only a file of that kind starts with, by that format's own specification. */
static const struct mark {
    const char *bytes;
    size_t offset;
    const char *refusal;
} marks[] = {
    {"version https://git-lfs", 0, "is a Git LFS pointer; fetch the file with `git lfs pull`"},
    {"\x1F\x8B", 0, "is compressed with gzip; unpack it first"},
    {"\x89HDF", 0, "is an HDF5 file, and not a contract, an ONNX model or a .pt2 archive"},
    {"GGUF", 0, "is a GGUF file, which holds weights and no graph"},
    {"TFL3", 4, "is a TensorFlow Lite model; convert it to ONNX first"},
    {"ORTM", 4, "is in ONNX Runtime's own format; give the .onnx file that it was made from"},
};

typedef sg_model reader(sg_work *, const sg_file *, const sg_read_options *);

/* A zip archive starts with a member's header, or with the end of its directory if it is empty. A
 * protocol buffer has no mark, so ONNX is told by its fields; writers put field 1 first, which is
 * all that is left to go by in a damaged one. */
static reader *reader_of(sg_work *work, const sg_file *file) {
    char start[32] = {0};
    sg_file_read(work, file, 0, start,
                 file->length < sizeof start ? file->length : sizeof start - 1);
    if (sg_after(start, "PK\3\4") || sg_after(start, "PK\5\6"))
        return sg_read_archive;
    if (sg_has_onnx_fields(work, file))
        return sg_read_onnx;
    for (size_t i = 0; i < SG_COUNT_OF(marks); i++)
        if (sg_after(start + marks[i].offset, marks[i].bytes))
            sg_fail(work, SG_INVALID, "%s", marks[i].refusal);
    if (start[0] == '\x80')
        sg_fail(work, SG_INVALID, "is a pickle, and not a contract or a model");
    return start[0] == '\x08' ? sg_read_onnx : read_json;
}

sg_model sg_read_model(sg_work *work, const sg_file *file, const sg_read_options *options) {
    reader *read = reader_of(work, file);
    if (file->part && read != sg_read_archive)
        sg_fail(work, SG_INVALID, "is no archive, so it has no program `%s`", file->part);
    sg_model model = read(work, file, options);
    sg_limit_costs(work, &model.contract, model.summary, &options->limits);
    if (read != sg_read_onnx && has_formulas(&options->intents))
        drop_tied_symbols(work, &model);
    return model;
}
