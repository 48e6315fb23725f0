/* Follows the types of values through every graph and every call of a function. */
#include "guards/graph/onnx/load/loader.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    NEWEST_IR_VERSION = 13,
    NEWEST_LEARNING_OPSET = 5,
    OPSET_OF_OLDER_RUNTIME = 25
};

/* The names of one graph, or of one call of a function. */
typedef struct names {
    sg_loader *loader;
    const struct names *outer; /* or NULL */
    const sg_onnx_opsets *opsets;
    const sg_loaded_node *call; /* of the enclosing function, or NULL */
    sg_names types, declared, nodes, weights;
} names;

static void load_nodes(names *self, const sg_onnx_nodes *nodes);

void sg_refuse_loading(sg_work *work, sg_contract *contract, sg_source source, const char *op,
                       const char *node, const char *action) {
    const sg_term *never = sg_term_truth(work, &contract->scope->terms, false);
    if ((source > SG_TOLERATED && contract->runtime != SG_ONNX_RUNTIME) ||
        (contract->guards.count && contract->guards.items[0].term == never))
        return;
    sg_origin *origin = SG_NEW(work, sg_origin, 1);
    *origin = (sg_origin){node, op, .action = action, .source = source,
                          .advice = "The model does not load, so no size can help."};
    sg_guard guard = {never, .origin = origin};
    sg_contract_require(work, contract, guard);
    memmove(contract->guards.items + 1, contract->guards.items,
            (contract->guards.count - 1) * sizeof guard);
    contract->guards.items[0] = guard;
}

void sg_refuse_node(const sg_loaded_node *node, sg_source source, const char *format, ...) {
    char action[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    sg_work *work = node->loader->work;
    sg_refuse_loading(work, node->loader->contract, source, node->source->op, node->source->name,
                      sg_duplicate(work, action));
}

static void refuse(const names *self, const char *op, const char *name, const char *action) {
    sg_refuse_loading(self->loader->work, self->loader->contract, SG_SPECIFICATION, op, name,
                      action);
}

static const sg_value_type *find_type(const names *self, const char *name) {
    const sg_value_type *type = NULL;
    for (; *name && self && !type; self = self->outer)
        type = sg_names_get(&self->types, name);
    return type;
}

static sg_value_type type_of(const names *self, const char *name) {
    const sg_value_type *type = find_type(self, name);
    return type ? *type : SG_ANY_TYPE;
}

static sg_value_type declared_type(const sg_onnx_value *value) {
    return value && value->type && value->type->tensor ? sg_tensor_of(value->type->tensor->element)
                                                       : SG_ANY_TYPE;
}

static bool differ(sg_value_type a, sg_value_type b) {
    return a.letter != '?' && b.letter != '?' && a.letter != b.letter;
}

static void bind(names *self, const char *op, const char *maker, const char *name,
                 sg_value_type type) {
    sg_work *work = self->loader->work;
    if (!*name)
        return;
    sg_value_type declared = declared_type(sg_names_get(&self->declared, name));
    if (differ(type, declared))
        refuse(self, op, maker,
               sg_format(work, "gives %s, where `%s` is declared as %s,", sg_type_name(type.letter),
                         name, sg_type_name(declared.letter)));
    type = type.letter == '?' ? declared : type;
    sg_names_set(work, &self->types, name, sg_copy_in(work, &work->arena, &type, sizeof type));
}

static void declare(names *self, const sg_onnx_values *values) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i]->name && declared_type(values->items[i]).letter != '?')
            sg_names_set(self->loader->work, &self->declared, values->items[i]->name,
                         values->items[i]);
}

/* Returns the types of the graph's outputs. */
static sg_value_types load_graph(names *self, const sg_onnx_graph *graph, sg_value_types passed) {
    sg_work *work = self->loader->work;
    declare(self, &graph->claims);
    declare(self, &graph->outputs);
    declare(self, &graph->inputs);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const sg_onnx_value *input = graph->inputs.items[i];
        if (sg_names_get(&self->types, input->name))
            refuse(self, "Input", input->name, "is declared twice");
        if (!self->outer && input->type && input->type->tensor &&
            declared_type(input).letter == '?')
            refuse(self, "Input", input->name, "has no type");
        bind(self, "Input", input->name, input->name,
             i < passed.count ? passed.items[i] : SG_ANY_TYPE);
    }
    for (size_t i = 0; i < graph->initializers.count + graph->sparse_initializers.count; i++) {
        const sg_onnx_tensor *weight =
            i < graph->initializers.count
                ? graph->initializers.items[i]
                : graph->sparse_initializers.items[i - graph->initializers.count]->values;
        sg_names_set(work, &self->weights, weight->name, weight);
        self->loader->has_external_data |= weight->is_external != 0;
        bind(self, "Initializer", weight->name, weight->name, sg_tensor_of(weight->type));
    }
    load_nodes(self, &graph->nodes);
    sg_value_types results = {0};
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const char *name = graph->outputs.items[i]->name;
        if (!sg_names_get(&self->types, name))
            refuse(self, "Output", name, "is made outside of the graph that returns it");
        SG_PUSH(work, results, type_of(self, name));
    }
    return results;
}

static void merge_result(sg_loaded_node *node, size_t index, sg_value_type type) {
    if (index >= node->source->outputs.count || type.letter == '?')
        return;
    if (differ(node->outputs[index], type))
        sg_refuse_node(node, SG_SPECIFICATION, "gives both %s and %s",
                       sg_type_name(node->outputs[index].letter), sg_type_name(type.letter));
    node->outputs[index] = type;
}

/* If, Loop and Scan pass their operands on as they are, and give what their graphs do. */
static void load_subgraph(const names *self, sg_loaded_node *node, const sg_onnx_graph *graph) {
    const sg_onnx_node *source = node->source;
    bool is_loop = strcmp(source->op, "Loop") == 0,
         is_scan = strcmp(source->op, "Scan") == 0 && node->version > 8;
    bool is_branch = strcmp(source->op, "If") == 0;
    sg_value_types passed = {0};
    for (size_t i = 0; (is_loop || is_scan) && i < source->inputs.count; i++)
        SG_PUSH(self->loader->work, passed,
                is_loop && i < 2 ? sg_tensor_of(i ? 9 : 7) : node->inputs[i]);
    if ((is_branch || is_loop || is_scan) && graph->inputs.count != passed.count &&
        !graph->initializers.count)
        sg_refuse_node(node, SG_SPECIFICATION, "passes %zu values to a graph that takes %zu",
                       passed.count, graph->inputs.count);
    names inner = {self->loader, self, self->opsets, .call = self->call};
    sg_value_types results = load_graph(&inner, graph, passed);
    for (size_t i = is_loop; (is_branch || is_loop || is_scan) && i < results.count; i++) {
        merge_result(node, i - is_loop, results.items[i]);
        if (is_loop && i + 1 < passed.count && passed.items[i + 1].letter != 'p')
            merge_result(node, i - 1, passed.items[i + 1]);
    }
    if (is_loop && results.count && differ(results.items[0], sg_tensor_of(9)))
        sg_refuse_node(node, SG_SPECIFICATION, "gets no bool from its body");
}

static void load_call(const names *self, sg_loaded_node *node) {
    const sg_onnx_function *function = node->source->callee;
    names inner = {self->loader, NULL, function->opsets.count ? &function->opsets : self->opsets,
                   .call = node};
    for (size_t i = 0; i < function->inputs.count && i < node->source->inputs.count; i++)
        bind(&inner, "Input", node->source->name, function->inputs.items[i], node->inputs[i]);
    load_nodes(&inner, &function->nodes);
    for (size_t i = 0; i < function->outputs.count; i++)
        merge_result(node, i, type_of(&inner, function->outputs.items[i]));
}

static sg_onnx_attributes attributes_of(const names *self, const sg_onnx_node *source) {
    sg_work *work = self->loader->work;
    if (!self->call)
        return source->attributes;
    sg_onnx_attributes all = {0};
    for (size_t i = 0; i < source->attributes.count; i++) {
        const sg_onnx_attribute *own = source->attributes.items[i], *passed = own;
        if (own->reference && *own->reference) {
            passed = sg_find_attribute(&self->call->attributes, own->reference);
            passed = passed
                         ? passed
                         : sg_find_attribute(&self->call->source->callee->defaults, own->reference);
        }
        if (!passed)
            continue;
        sg_onnx_attribute *named = sg_copy_in(work, &work->arena, passed, sizeof *passed);
        named->name = own->name;
        named->graph = own->graph; /* one that is passed uses its caller's names */
        SG_PUSH(work, all, named);
    }
    return all;
}

/* The inference cannot open external data, and the model then does not load. Of a Slice or a Range
 * it reads nothing unless it can have all. */
static void require_inline_operands(const names *self, const sg_loaded_node *node) {
    const sg_onnx_node *source = node->source;
    const char *external = NULL;
    for (size_t i = 0; i < source->inputs.count; i++) {
        const sg_onnx_tensor *weight = sg_names_get(&self->weights, source->inputs.items[i]);
        if (!sg_is_read_by_inference(source, i))
            continue;
        if (!weight && (strcmp(source->op, "Slice") == 0 || strcmp(source->op, "Range") == 0))
            return;
        external = weight && weight->is_external ? weight->name : external;
    }
    if (external)
        sg_refuse_node(node, SG_KERNEL, "cannot have its operand `%.100s` in external data",
                       external);
}

static void load_node(names *self, const sg_onnx_node *source) {
    sg_work *work = self->loader->work;
    size_t inputs = source->inputs.count, outputs = source->outputs.count;
    sg_value_type *types = SG_NEW(work, sg_value_type, inputs + outputs + 1);
    sg_loaded_node node = {self->loader,
                           source,
                           sg_opset_of(self->opsets, source->domain),
                           attributes_of(self, source),
                           types,
                           types + inputs};
    sg_tick(work, 2);
    for (size_t i = 0; i < inputs + outputs; i++)
        types[i] = i < inputs ? type_of(self, source->inputs.items[i]) : SG_ANY_TYPE;
    if (source->is_named && !self->call && sg_names_get(&self->nodes, source->name))
        sg_refuse_node(&node, SG_KERNEL, "has the name of another node");
    if (source->is_named && strcmp(source->op, "Constant") != 0)
        sg_names_set(work, &self->nodes, source->name, source);
    for (size_t i = 0; i < node.attributes.count && !source->callee; i++)
        if (node.attributes.items[i]->graph)
            load_subgraph(self, &node, node.attributes.items[i]->graph);
    if (source->callee)
        load_call(self, &node);
    else
        sg_match_signature(&node);
    if (self->loader->has_external_data)
        require_inline_operands(self, &node);
    for (size_t i = 0; i < outputs; i++) {
        if (self->outer && strcmp(source->op, "Constant") != 0 &&
            find_type(self->outer, source->outputs.items[i]))
            sg_refuse_node(&node, SG_SPECIFICATION, "makes `%.100s`, as the graph around it does,",
                           source->outputs.items[i]);
        bind(self, source->op, source->name, source->outputs.items[i], node.outputs[i]);
    }
}

static void load_nodes(names *self, const sg_onnx_nodes *nodes) {
    for (size_t i = 0; i < nodes->count; i++)
        load_node(self, nodes->items[i]);
}

static void require_versions(sg_work *work, sg_contract *contract, const sg_onnx_model *model) {
    int64_t opset = sg_opset_of(&model->opsets, "");
    bool is_tested = opset < SG_NEWEST_OPSET;
    const char *problem = !model->ir_version ? "has no IR version"
                          : model->ir_version > NEWEST_IR_VERSION && is_tested
                              ? "has too new an IR version"
                          : sg_opset_of(&model->opsets, "com.microsoft") > 1 ||
                                  sg_opset_of(&model->opsets, "ai.onnx.ml") > NEWEST_LEARNING_OPSET
                              ? "has too new an opset"
                              : NULL;
    if (problem)
        sg_refuse_loading(work, contract, SG_KERNEL, "The", "model", problem);
    if (opset > OPSET_OF_OLDER_RUNTIME && opset <= SG_NEWEST_OPSET &&
        contract->runtime == SG_ONNX_RUNTIME)
        SG_PUSH(work, contract->notes,
                sg_format(work, "opset %lld needs ONNX Runtime %s", (long long)opset,
                          is_tested
                              ? "1.26 or newer"
                              : "newer than 1.26, so the rules for it go by the specification"));
}

void sg_require_loading(sg_work *work, sg_contract *contract, const sg_onnx_model *model) {
    int64_t opset = sg_opset_of(&model->opsets, "");
    if (opset < SG_OLDEST_OPSET || opset > SG_NEWEST_OPSET)
        return;
    sg_loader loader = {work, .contract = contract};
    require_versions(work, contract, model);
    load_graph(&(names){&loader, .opsets = &model->opsets}, model->graph, (sg_value_types){0});
}
