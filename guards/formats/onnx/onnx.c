#include "guards/formats/onnx/onnx.h"

#include "guards/formats/onnx/schema.h"
#include "guards/formats/trace.h"
#include "guards/graph/onnx/load/load.h"

static sg_source_line locate(const sg_node *node) {
    const sg_onnx_node *source = node->source;
    if (!source)
        return (sg_source_line){0};
    const sg_onnx_comments *comments = sg_decode(source->whole, &sg_comments_schema);
    const char *trace = sg_entry_value(&comments->entries, "pkg.torch.onnx.stack_trace");
    return sg_line_in_trace(node->work, trace ? trace : comments->text);
}

static void require_inputs(sg_work *work, const sg_onnx_start *start) {
    for (size_t i = 0; i < start->stated.count; i++) {
        char *name = sg_duplicate(work, start->stated.items[i]), *end = strrchr(name, '=');
        if (end)
            *end = '\0';
        if (!end || !sg_names_get(&start->shapes, name))
            sg_fail(work, SG_INVALID, "values are given for `%s`, which is no input", name);
    }
}

sg_onnx_model *sg_open_onnx(sg_work *work, const sg_file *file) {
    sg_onnx_model *onnx = sg_decode(sg_open_wire(work, file), &sg_model_schema);
    if (!onnx->graph)
        sg_fail(work, SG_INVALID, "is cut short, or no ONNX model: it has no graph");
    if (!onnx->opsets.count)
        sg_fail(work, SG_INVALID, "is cut short, or no ONNX model: it names no opset");
    onnx->load = sg_load_onnx_numbers;
    onnx->locate = locate;
    sg_link_onnx(work, onnx);
    return onnx;
}

sg_model sg_read_onnx(sg_work *work, const sg_file *file, const sg_read_options *options) {
    sg_onnx_model *onnx = sg_open_onnx(work, file);
    sg_model model = sg_model_new(work, options);
    model.contract.framework = SG_ONNX;
    model.contract.runtime = options->runtime;
    sg_onnx_start start = sg_declare_onnx_inputs(work, &model.contract, onnx, &options->intents);
    start.stated = options->values;
    for (size_t i = 0; i < options->values.count; i++)
        SG_PUSH(work, model.contract.declared_by,
                sg_format(work, "--values=%s", options->values.items[i]));
    if (options->runtime != SG_ONNX_RUNTIME)
        SG_PUSH(work, model.contract.declared_by,
                sg_format(work, "--runtime=%s", sg_runtime_names[options->runtime]));
    require_inputs(work, &start);
    sg_require_whole_weights(work, &model.contract, onnx);
    sg_require_loading(work, &model.contract, onnx);
    sg_walk_graph(work, &model.contract, model.summary, false, sg_walk_onnx, &start);
    return model;
}
