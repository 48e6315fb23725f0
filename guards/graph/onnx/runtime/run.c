/* Running a model's graph, its subgraphs and its functions, node by node. */
#include "guards/graph/onnx/rules.h"

#include "guards/base/limits.h"
#include "guards/graph/onnx/load/signature.h"
#include "guards/graph/onnx/runtime/runtime.h"

enum {
    MOST_NESTED_STEPS = 300000 /* that the rounds and trials of loops run together */
};

typedef struct row {
    const char *name;
    sg_rule_body *rule;
    int variant;
} row;

#define ROW(name, rule, variant) {#name, sg_onnx_##rule, variant},
static const row default_rows[] = {SG_ONNX_OPERATORS(ROW){0}};
static const row runtime_rows[] = {SG_RUNTIME_OPERATORS(ROW){0}};
static const row learning_rows[] = {SG_LEARNING_OPERATORS(ROW){0}};

/* A row, once a node has used it. */
typedef struct operator_in_use {
    const row *row;
    const char *ranks; /* as `sg_demands` has them; NULL until they are looked up */
} operator_in_use;

static void run_nodes(sg_frame *frame, const sg_onnx_nodes *nodes);

static sg_work *work_of(const sg_frame *frame) {
    return sg_walk_work(frame->run->walk);
}

static sg_binding *look_up(const sg_frame *frame, const char *name) {
    for (; *name && frame; frame = frame->outer) {
        sg_binding *binding = sg_names_get(&frame->values, name);
        if (binding)
            return binding;
    }
    return NULL;
}

static void give_name(sg_frame *frame, const char *name, sg_binding *binding) {
    const sg_onnx_shape *declared = sg_names_get(&frame->declared, name);
    sg_names_set(work_of(frame), &frame->values, name, binding);
    binding->declared = declared ? declared : binding->declared;
    sg_hear_claim(frame->run, binding);
    if (!frame->depth && (binding->maker || !binding->is_constant))
        sg_name_tensor(frame->run->walk, name, binding->tensor);
}

static sg_binding *bind_value(sg_frame *frame, const char *name, sg_binding made) {
    sg_work *work = work_of(frame);
    if (!*name || !made.tensor)
        return NULL;
    made.name = name;
    made.graph = frame->graph;
    sg_binding *binding = sg_copy_in(work, &work->arena, &made, sizeof made);
    SG_PUSH(work, frame->run->bindings, binding);
    give_name(frame, name, binding);
    return binding;
}

static void bind_input(sg_frame *frame, const char *name, const sg_tensor *tensor) {
    sg_binding *binding = bind_value(frame, name, (sg_binding){.tensor = tensor});
    SG_PUSH(work_of(frame), frame->graph->inputs, binding);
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

static void declare(sg_frame *frame, const sg_onnx_values *values) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i]->name && sg_declared_shape(values->items[i]))
            sg_names_set(work_of(frame), &frame->declared, values->items[i]->name,
                         sg_declared_shape(values->items[i]));
}

static void open_graph(sg_frame *frame, const sg_onnx_graph *graph, const sg_node *owner) {
    const sg_graph_run *outer = frame->graph;
    frame->graph = SG_NEW(work_of(frame), sg_graph_run, 1);
    *frame->graph = (sg_graph_run){outer, .owner = owner};
    declare(frame, &graph->claims);
    declare(frame, &graph->outputs);
    declare(frame, &graph->inputs);
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const sg_onnx_tensor *source = graph->initializers.items[i];
        const sg_node *node = node_in(frame, source->name, "Initializer", 0, 0);
        bind_value(frame, source->name,
                   (sg_binding){.tensor = sg_constant(node, source), .is_constant = true});
    }
    for (size_t i = 0; i < graph->sparse_initializers.count; i++) {
        const sg_onnx_sparse *source = graph->sparse_initializers.items[i];
        const sg_node *node = node_in(frame, source->values->name, "Initializer", 0, 0);
        bind_value(frame, node->name,
                   (sg_binding){.tensor = sg_sparse_constant(node, source), .is_constant = true});
    }
}

/* Runs the nodes, and then requires what the runtime does of the graph as a whole. */
static sg_tensor_list finish_graph(sg_frame *frame, const sg_onnx_graph *graph) {
    sg_tensor_list outputs = {0};
    run_nodes(frame, &graph->nodes);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        sg_binding *output = look_up(frame, graph->outputs.items[i]->name);
        if (!output)
            sg_fail(work_of(frame), SG_INVALID, "is damaged: the output `%s` is never made",
                    graph->outputs.items[i]->name);
        output->is_result = true;
        SG_PUSH(work_of(frame), frame->graph->results, output);
        SG_PUSH(work_of(frame), outputs, output->tensor);
    }
    sg_require_of_graph(frame->run, frame->graph);
    return outputs;
}

static sg_frame *frame_inside(const sg_node *node) {
    sg_frame *frame = sg_copy_in(node->work, &node->work->arena, node->frame, sizeof *frame);
    frame->values = frame->declared = (sg_names){0};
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
    if ((frame->run->nested_steps += graph->nodes.count + 1) > MOST_NESTED_STEPS)
        sg_give_up(node, "its loops, one inside the other, take too many steps to follow");
    open_graph(frame, graph, node);
    for (size_t i = 0; i < inputs.count; i++)
        bind_input(frame, graph->inputs.items[i]->name, inputs.items[i]);
    return finish_graph(frame, graph);
}

static void call_function(sg_node *node) {
    const sg_onnx_node *source = node->source;
    const sg_onnx_function *function = source->callee;
    sg_frame *caller = node->frame, *frame = frame_inside(node);
    frame->outer = NULL;
    frame->call = node;
    frame->function = function;
    for (size_t i = 0; i < function->opsets.count; i++)
        if (sg_is_default_domain(function->opsets.items[i]->domain))
            frame->version = function->opsets.items[i]->version;
    if (node->input_count > function->inputs.count || node->output_count > function->outputs.count)
        sg_malformed(node, "it has more inputs or outputs than its function");
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            sg_names_set(node->work, &frame->values, function->inputs.items[i],
                         look_up(caller, source->inputs.items[i]));
    run_nodes(frame, &function->nodes);
    for (size_t i = 0; i < node->output_count; i++) {
        sg_binding *output = look_up(frame, function->outputs.items[i]);
        node->outputs[i] = output ? (sg_tensor *)output->tensor : NULL;
        if (output && *source->outputs.items[i])
            give_name(caller, source->outputs.items[i], output);
    }
}

static void lack_rule(sg_node *node) {
    const char *domain = ((const sg_onnx_node *)node->source)->domain;
    sg_give_up(node, sg_format(node->work, "there is no rule for the operator %s%s%s",
                               sg_is_default_domain(domain) ? "" : domain,
                               sg_is_default_domain(domain) ? "" : ".", node->op));
}

static operator_in_use *operator_of(const sg_run *run, const sg_onnx_node *source) {
    sg_domain domain = sg_domain_of(source->domain);
    operator_in_use *found =
        domain < SG_DOMAIN_COUNT ? sg_names_get(&run->operators[domain], source->op) : NULL;
    if (found && !found->ranks) {
        const sg_demands *demands = sg_find_demands(source->domain, source->op);
        found->ranks = demands ? demands->ranks : "";
    }
    return found;
}

static void run_operator(sg_node *node) {
    const operator_in_use *found = operator_of(sg_frame_of(node)->run, node->source);
    for (size_t i = 0; found->ranks[i]; i++) {
        const sg_tensor *input = found->ranks[i] == '.' ? NULL : sg_maybe(node, i);
        if (input && sg_is_digit(found->ranks[i]))
            sg_in_of_rank(node, i, (size_t)(found->ranks[i] - '0'));
        else if (input && input->rank > 1)
            sg_refuse(node, "gets %T where it needs a scalar or a vector", input);
        else if (input && found->ranks[i] == 's')
            sg_require(node, sg_eq(sg_element_count(input), 1), "gets %T where it needs one number",
                       input);
    }
    found->row->rule(node);
}

/* The node around a subgraph reads what that does. */
static void note_reader(sg_frame *frame, sg_binding *binding) {
    const sg_graph_run *graph = frame->graph;
    while (graph != binding->graph)
        graph = graph->outer;
    if (!binding->readers.count ||
        binding->readers.items[binding->readers.count - 1] != graph->current)
        SG_PUSH(work_of(frame), binding->readers, graph->current);
}

static bool can_be_folded(const sg_onnx_step *step) {
    bool is_constant = !step->node->outputs[0]->from_data;
    for (size_t i = 0; i < step->node->input_count; i++)
        is_constant &= !step->inputs[i] || step->inputs[i]->is_constant;
    const sg_binding *measured = step->rule == sg_onnx_shape_of ? step->inputs[0] : NULL;
    return is_constant ||
           (measured && sg_is_tensor(measured) && sg_static_count(measured->tensor, SIZE_MAX) >= 0);
}

static void run_step(sg_frame *frame, sg_node *node, sg_binding **bindings) {
    sg_work *work = node->work;
    const sg_onnx_node *source = node->source;
    const operator_in_use *found = operator_of(frame->run, source);
    sg_onnx_step *step = SG_NEW(work, sg_onnx_step, 1);
    *step = (sg_onnx_step){node, found ? found->row->rule : lack_rule, bindings,
                           bindings + node->input_count, frame->graph->steps.count};
    SG_PUSH(work, frame->graph->steps, step);
    frame->graph->current = step;
    node->variant = found ? found->row->variant : 0;
    for (size_t i = 0; i < node->input_count; i++) {
        if (bindings[i])
            note_reader(frame, bindings[i]);
        if (!found && node->inputs[i] == &sg_lost) /* so it is named even if it follows another */
            node->inputs[i] = NULL;
    }
    sg_rule_body *rule = found && *found->ranks ? run_operator : step->rule;
    const sg_onnx_start *start = frame->run->start;
    if (start->run_node)
        start->run_node(node, rule, start->run_data);
    else
        sg_run_node(node, rule);
    bool is_constant = node->output_count && node->input_count + (step->rule == sg_onnx_constant) &&
                       can_be_folded(step);
    for (size_t i = 0; i < node->output_count; i++)
        step->outputs[i] = bind_value(
            frame, source->outputs.items[i],
            (sg_binding){.tensor = node->outputs[i], .maker = step, .is_constant = is_constant});
}

static void run_nodes(sg_frame *frame, const sg_onnx_nodes *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        const sg_onnx_node *source = nodes->items[i];
        sg_node *node =
            node_in(frame, source->name, source->op, source->inputs.count, source->outputs.count);
        sg_binding **bindings =
            SG_NEW_ZEROED(node->work, sg_binding *, node->input_count + node->output_count + 1);
        node->source = source;
        for (size_t j = 0; j < node->input_count; j++) {
            bindings[j] = look_up(frame, source->inputs.items[j]);
            node->inputs[j] = bindings[j] ? bindings[j]->tensor : NULL;
        }
        if (!source->callee) {
            run_step(frame, node, bindings);
            continue;
        }
        sg_run_node(node, call_function);
        for (size_t j = 0; j < node->output_count; j++)
            if (!sg_names_get(&frame->values, source->outputs.items[j]))
                bind_value(frame, source->outputs.items[j],
                           (sg_binding){.tensor = node->outputs[j]});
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
    for (size_t i = 0; i < start->stated.count; i++) {
        const char *rest = sg_after(start->stated.items[i], value->name);
        if (rest && rest == strrchr(rest, '='))
            sg_state_values(tensor, rest + 1);
    }
    sg_keep_alive(tensor);
    return tensor;
}

static sg_run *run_of(sg_walk *walk, const sg_onnx_start *start) {
    static const row *const tables[] = {default_rows, runtime_rows, learning_rows};
    sg_work *work = sg_walk_work(walk);
    sg_run *run = SG_NEW(work, sg_run, 1);
    *run = (sg_run){walk, start->model, .start = start};
    for (size_t domain = 0; domain < SG_DOMAIN_COUNT; domain++) {
        for (const row *next = tables[domain]; next->name; next++) {
            operator_in_use entry = {next, NULL};
            sg_names_set(work, &run->operators[domain], next->name,
                         sg_copy_in(work, &work->arena, &entry, sizeof entry));
        }
    }
    return run;
}

void sg_walk_onnx(sg_walk *walk, void *data) {
    const sg_onnx_start *start = data;
    const sg_onnx_graph *graph = start->model->graph;
    sg_work *work = sg_walk_work(walk);
    sg_frame *frame = SG_NEW(work, sg_frame, 1);
    *frame = (sg_frame){run_of(walk, start), .version = sg_opset_of(&start->model->opsets, "")};
    if (frame->version < SG_OLDEST_OPSET || frame->version > SG_NEWEST_OPSET)
        sg_remark_on(walk, NULL, SG_UNFOLLOWED,
                     sg_format(work, "the model has opset %lld, and the rules are for %d to %d",
                               (long long)frame->version, SG_OLDEST_OPSET, SG_NEWEST_OPSET));
    for (size_t i = 0; i < graph->outputs.count; i++)
        sg_name_output(walk, graph->outputs.items[i]->name);
    if (frame->version < SG_OLDEST_OPSET)
        return;
    open_graph(frame, graph, NULL);
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!look_up(frame, graph->inputs.items[i]->name))
            bind_input(frame, graph->inputs.items[i]->name,
                       model_input(frame, start, graph->inputs.items[i]));
    sg_tensor_list outputs = finish_graph(frame, graph);
    for (size_t i = 0; i < outputs.count; i++) {
        sg_name_tensor(walk, graph->outputs.items[i]->name, outputs.items[i]);
        sg_keep_alive(outputs.items[i]);
    }
    sg_check_claims(frame->run, frame->graph);
}
