/* Running a model's graph, its subgraphs and its functions, node by node. */
#include "guards/graph/onnx/rules.h"

#include "guards/base/limits.h"

typedef struct row {
    const char *name;
    sg_rule_body *rule;
    int variant;
} row;

#define ROW(name, rule, variant) {#name, sg_onnx_##rule, variant},
static const row default_rows[] = {SG_ONNX_OPERATORS(ROW)};
static const row runtime_rows[] = {SG_RUNTIME_OPERATORS(ROW)};

static void run_nodes(sg_frame *frame, const sg_onnx_nodes *nodes);

static sg_work *work_of(const sg_frame *frame) {
    return sg_walk_work(frame->run->walk);
}

static int64_t default_version(const sg_onnx_opsets *opsets, int64_t otherwise) {
    for (size_t i = 0; i < opsets->count; i++)
        if (sg_is_default_domain(opsets->items[i]->domain))
            return opsets->items[i]->version;
    return otherwise;
}

static const sg_tensor *look_up(const sg_frame *frame, const char *name) {
    for (; *name && frame; frame = frame->outer) {
        const sg_tensor *tensor = sg_names_get(&frame->values, name);
        if (tensor)
            return tensor;
    }
    return NULL;
}

static void bind(sg_frame *frame, const char *name, const sg_tensor *tensor) {
    if (!*name || !tensor)
        return;
    sg_names_set(work_of(frame), &frame->values, name, tensor);
    if (!frame->depth)
        sg_name_tensor(frame->run->walk, name, tensor);
}

static sg_node *node_in(sg_frame *frame, const char *name, const char *op, size_t inputs,
                        size_t outputs) {
    sg_work *work = work_of(frame);
    sg_node *node = SG_NEW(work, sg_node, 1);
    *node = (sg_node){frame->run->walk,
                      work,
                      frame->call ? sg_format(work, "%s/%s", frame->call->name, name) : name,
                      op,
                      frame->run->model->locate,
                      SG_NEW(work, const sg_tensor *, inputs),
                      SG_NEW_ZEROED(work, sg_tensor *, outputs),
                      inputs,
                      outputs,
                      .frame = frame};
    return node;
}

static sg_shape fixed_shape(const sg_node *node, sg_integers dims) {
    sg_shape shape = {0};
    for (size_t axis = 0; axis < dims.count; axis++) {
        if (dims.items[axis] < 0 || axis == SG_MAX_RANK)
            sg_malformed(node, "a size is negative, or there are more than 64");
        SG_PUSH(node->work, shape, sg_number(node, dims.items[axis]));
    }
    return shape;
}

sg_tensor *sg_constant(const sg_node *node, const sg_onnx_tensor *source) {
    sg_tensor *tensor =
        sg_tensor_new(node, sg_onnx_element_type(source->type), fixed_shape(node, source->dims));
    sg_follow_constant(tensor, sg_frame_of(node)->run->model->load, source);
    return tensor;
}

sg_tensor *sg_sparse_constant(const sg_node *node, const sg_onnx_sparse *source) {
    sg_element_type type = sg_onnx_element_type(source->values ? source->values->type : 0);
    sg_tensor *tensor = sg_tensor_new(node, type, fixed_shape(node, source->dims));
    tensor->is_weight = true;
    return tensor;
}

static void bind_weights(sg_frame *frame, const sg_onnx_graph *graph) {
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const sg_onnx_tensor *source = graph->initializers.items[i];
        sg_names_set(work_of(frame), &frame->values, source->name,
                     sg_constant(node_in(frame, source->name, "Initializer", 0, 0), source));
    }
    for (size_t i = 0; i < graph->sparse_initializers.count; i++) {
        const sg_onnx_sparse *source = graph->sparse_initializers.items[i];
        const char *name = source->values->name;
        sg_names_set(work_of(frame), &frame->values, name,
                     sg_sparse_constant(node_in(frame, name, "Initializer", 0, 0), source));
    }
}

static sg_frame *frame_inside(const sg_node *node) {
    sg_frame *frame = sg_copy_in(node->work, &node->work->arena, node->frame, sizeof *frame);
    frame->values = (sg_names){0};
    frame->outer = node->frame;
    if (++frame->depth > SG_MAX_GRAPH_DEPTH)
        sg_fail(node->work, SG_LIMIT, "is nested too deeply: the limit is %d graphs and functions",
                SG_MAX_GRAPH_DEPTH);
    return frame;
}

const sg_onnx_graph *sg_subgraph(const sg_node *node, const char *attribute) {
    const sg_onnx_attribute *found = sg_attribute(node, attribute);
    if (!found || !found->graph)
        sg_malformed(node, sg_format(node->work, "it lacks the graph `%s`", attribute));
    return found->graph;
}

sg_tensor_list sg_run_subgraph(const sg_node *node, const char *attribute, sg_tensor_list inputs) {
    const sg_onnx_graph *graph = sg_subgraph(node, attribute);
    if (graph->inputs.count < inputs.count)
        sg_malformed(node, "its graph takes too few inputs");
    sg_frame *frame = frame_inside(node);
    bind_weights(frame, graph);
    for (size_t i = 0; i < inputs.count; i++)
        bind(frame, graph->inputs.items[i]->name, inputs.items[i]);
    run_nodes(frame, &graph->nodes);
    sg_tensor_list outputs = {0};
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const sg_tensor *output = look_up(frame, graph->outputs.items[i]->name);
        if (!output)
            sg_malformed(node, "an output of its graph is never made");
        SG_PUSH(node->work, outputs, output);
    }
    return outputs;
}

static void call_function(sg_node *node) {
    const sg_onnx_function *function = ((const sg_onnx_node *)node->source)->callee;
    sg_frame *frame = frame_inside(node);
    frame->outer = NULL;
    frame->call = node;
    frame->function = function;
    frame->version = default_version(&function->opsets, frame->version);
    if (node->input_count > function->inputs.count || node->output_count > function->outputs.count)
        sg_malformed(node, "it has more inputs or outputs than its function");
    for (size_t i = 0; i < node->input_count; i++)
        bind(frame, function->inputs.items[i], node->inputs[i]);
    run_nodes(frame, &function->nodes);
    for (size_t i = 0; i < node->output_count; i++)
        node->outputs[i] = (sg_tensor *)look_up(frame, function->outputs.items[i]);
}

static void lack_rule(sg_node *node) {
    const char *domain = ((const sg_onnx_node *)node->source)->domain;
    sg_give_up(node, sg_format(node->work, "there is no rule for the operator %s%s%s",
                               sg_is_default_domain(domain) ? "" : domain,
                               sg_is_default_domain(domain) ? "" : ".", node->op));
}

static row row_of(const sg_run *run, const sg_onnx_node *source) {
    if (source->callee)
        return (row){.rule = call_function};
    const row *found = sg_is_default_domain(source->domain)
                           ? sg_names_get(&run->operators[0], source->op)
                       : strcmp(source->domain, "com.microsoft") == 0
                           ? sg_names_get(&run->operators[1], source->op)
                           : NULL;
    return found ? *found : (row){.rule = lack_rule};
}

static void run_nodes(sg_frame *frame, const sg_onnx_nodes *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        const sg_onnx_node *source = nodes->items[i];
        sg_node *node =
            node_in(frame, source->name, source->op, source->inputs.count, source->outputs.count);
        row found = row_of(frame->run, source);
        node->source = source;
        node->variant = found.variant;
        for (size_t j = 0; j < node->input_count; j++) {
            node->inputs[j] = look_up(frame, source->inputs.items[j]);
            if (found.rule == lack_rule) /* which is named even if it follows another */
                node->inputs[j] = node->inputs[j] == &sg_lost ? NULL : node->inputs[j];
        }
        sg_run_node(node, found.rule);
        for (size_t j = 0; j < node->output_count; j++)
            bind(frame, source->outputs.items[j], node->outputs[j]);
    }
}

static const sg_tensor *model_input(sg_frame *frame, const sg_onnx_start *start,
                                    const sg_onnx_value *value) {
    sg_node *node = node_in(frame, value->name, "Input", 0, 1);
    const sg_input *input = sg_names_get(&start->shapes, value->name);
    if (!input) {
        sg_lose_track(node, "it is no tensor of a declared rank");
        return &sg_lost;
    }
    sg_shape shape = {0};
    for (size_t axis = 0; axis < input->rank; axis++)
        SG_PUSH(node->work, shape, sg_walk_import(node->walk, input->dims[axis]));
    sg_tensor *tensor = sg_give(node, 0, sg_onnx_element_type(value->type->tensor->element), shape);
    const sg_term *given = sg_names_get(&start->values, value->name);
    if (given)
        sg_follow_fill(tensor, sg_walk_import(node->walk, given));
    else
        sg_follow_input(tensor, value->name);
    sg_keep_alive(tensor);
    return tensor;
}

static const sg_run *run_of(sg_walk *walk, const sg_onnx_model *model) {
    sg_work *work = sg_walk_work(walk);
    sg_run *run = SG_NEW(work, sg_run, 1);
    *run = (sg_run){walk, .model = model};
    for (size_t i = 0; i < SG_COUNT_OF(default_rows); i++)
        sg_names_set(work, &run->operators[0], default_rows[i].name, &default_rows[i]);
    for (size_t i = 0; i < SG_COUNT_OF(runtime_rows); i++)
        sg_names_set(work, &run->operators[1], runtime_rows[i].name, &runtime_rows[i]);
    return run;
}

void sg_walk_onnx(sg_walk *walk, void *data) {
    const sg_onnx_start *start = data;
    const sg_onnx_graph *graph = start->model->graph;
    sg_work *work = sg_walk_work(walk);
    sg_frame *frame = SG_NEW(work, sg_frame, 1);
    *frame = (sg_frame){run_of(walk, start->model),
                        .version = default_version(&start->model->opsets, SG_NEWEST_OPSET)};
    if (frame->version < SG_OLDEST_OPSET || frame->version > SG_NEWEST_OPSET)
        sg_remark_on(walk, NULL, SG_UNFOLLOWED,
                     sg_format(work, "the model has opset %lld, and the rules are for %d to %d",
                               (long long)frame->version, SG_OLDEST_OPSET, SG_NEWEST_OPSET));
    for (size_t i = 0; i < graph->outputs.count; i++)
        sg_name_output(walk, graph->outputs.items[i]->name);
    if (frame->version < SG_OLDEST_OPSET)
        return;
    bind_weights(frame, graph);
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!look_up(frame, graph->inputs.items[i]->name))
            bind(frame, graph->inputs.items[i]->name,
                 model_input(frame, start, graph->inputs.items[i]));
    run_nodes(frame, &graph->nodes);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const sg_tensor *output = look_up(frame, graph->outputs.items[i]->name);
        sg_name_tensor(walk, graph->outputs.items[i]->name, output);
        sg_keep_alive(output);
    }
    sg_check_claims(walk, start, frame);
}
