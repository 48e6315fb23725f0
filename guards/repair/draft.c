/* Changing a draft. */
#include "guards/repair/draft.h"

bool sg_is_among(const sg_onnx_node *node, const char *ops) {
    size_t length = strlen(node->op);
    for (const char *at = ops; (at = strstr(at + 1, node->op));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

int64_t sg_integer_of(const sg_onnx_node *node, const char *attribute, int64_t otherwise) {
    const sg_onnx_attribute *found = sg_find_attribute(&node->attributes, attribute);
    return found ? found->integer : otherwise;
}

int64_t sg_type_code(sg_element_type type) {
    for (int64_t code = 1; type.kind != SG_OTHER_ELEMENTS && code <= SG_NEWEST_ELEMENT_TYPE; code++)
        if (sg_onnx_element_type(code).kind == type.kind &&
            sg_onnx_element_type(code).bits == type.bits)
            return code;
    return 0;
}

sg_draft_graph *sg_branch_of(const sg_onnx_node *node, const char *attribute) {
    const sg_onnx_attribute *found = sg_find_attribute(&node->attributes, attribute);
    return found ? (sg_draft_graph *)found->graph : NULL;
}

const sg_onnx_tensor *sg_stored(const sg_draft *self, const char *name) {
    const sg_onnx_node *maker = sg_names_get(&self->makers, name);
    while (maker && sg_is_op(maker, "Identity"))
        maker = sg_names_get(&self->makers, name = sg_operand_name(maker, 0));
    if (!maker)
        return sg_names_get(&self->weights, name);
    return sg_is_op(maker, "Constant") && maker->attributes.count
               ? maker->attributes.items[0]->tensor
               : NULL;
}

static void list_nodes(sg_work *work, const sg_onnx_graph *graph, sg_draft_nodes *all) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        sg_onnx_node *node = graph->nodes.items[i];
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j]->graph)
                list_nodes(work, node->attributes.items[j]->graph, all);
        SG_PUSH(work, *all, (sg_draft_node *)node);
    }
}

sg_draft_nodes sg_all_nodes(const sg_draft *self) {
    sg_draft_nodes all = {0};
    list_nodes(self->work, self->model.graph, &all);
    return all;
}

const char *sg_new_name(sg_draft *self, const char *stem) {
    const char *name;
    do
        name = sg_format(self->work, "shapeguard/%s_%zu", stem, ++self->serial);
    while (sg_names_get(&self->taken, name) || sg_names_get(&self->node_names, name));
    sg_names_set(self->work, &self->taken, name, name);
    return name;
}

static sg_integers copy_of(sg_work *work, sg_integers list) {
    sg_integers copy = {SG_NEW(work, int64_t, list.count + 1), list.count, list.count};
    for (size_t i = 0; i < list.count; i++)
        copy.items[i] = list.items[i];
    return copy;
}

const char *sg_add_constant(sg_draft *self, int64_t type, sg_integers dims, sg_integers values) {
    sg_work *work = self->work;
    sg_text key = {0};
    sg_text_printf(work, &key, "%lld %zu", (long long)type, dims.count);
    for (size_t i = 0; i < dims.count + values.count; i++)
        sg_text_printf(work, &key, " %lld",
                       (long long)(i < dims.count ? dims.items[i] : values.items[i - dims.count]));
    const char *name = sg_names_get(&self->constants, key.data);
    if (name)
        return name;
    name = sg_new_name(self, "sizes");
    sg_new_tensor *made = SG_NEW(work, sg_new_tensor, 1);
    *made = (sg_new_tensor){{.name = name, .type = type, .dims = copy_of(work, dims)},
                            copy_of(work, values)};
    SG_PUSH(work, self->main->graph.initializers, &made->tensor);
    sg_names_set(work, &self->weights, name, made);
    sg_names_set(work, &self->constants, key.data, name);
    return name;
}

const char *sg_add_list(sg_draft *self, sg_integers values) {
    return sg_add_constant(self, SG_INT64_CODE, SG_NUMBERS((int64_t)values.count), values);
}

static sg_strings names_of(sg_work *work, sg_strings names) {
    sg_strings copy = {0};
    for (size_t i = 0; i < names.count; i++)
        SG_PUSH(work, copy, names.items[i]);
    return copy;
}

static void add_attribute(sg_work *work, sg_onnx_node *node, sg_onnx_attribute attribute) {
    SG_PUSH(work, node->attributes, sg_copy_in(work, &work->arena, &attribute, sizeof attribute));
}

const char *sg_add_node(sg_draft *self, sg_onnx_nodes *list, const char *op, sg_strings inputs,
                        const char *attribute, int64_t value) {
    sg_work *work = self->work;
    const char *name = sg_new_name(self, op);
    sg_draft_node *made = SG_NEW(work, sg_draft_node, 1);
    *made = (sg_draft_node){{.name = name,
                             .op = op,
                             .inputs = names_of(work, inputs),
                             .outputs = names_of(work, SG_NAMES(name))},
                            .is_changed = true,
                            .is_renamed = true};
    if (attribute)
        add_attribute(work, &made->node, (sg_onnx_attribute){.name = attribute, .integer = value});
    SG_PUSH(work, *list, &made->node);
    return name;
}

const char *sg_add_slice(sg_draft *self, sg_onnx_nodes *list, const char *input, size_t axis,
                         int64_t start, int64_t end) {
    static const char *const names[] = {"starts", "ends", "axes"};
    const int64_t values[] = {start, end, (int64_t)axis};
    const char *result = sg_add_node(self, list, "Slice", SG_NAMES(input), NULL, 0);
    sg_onnx_node *node = list->items[list->count - 1];
    for (size_t i = 0; i < SG_COUNT_OF(names); i++) {
        sg_integers one = copy_of(self->work, SG_NUMBERS(values[i]));
        if (self->opset < 10)
            add_attribute(self->work, node, (sg_onnx_attribute){.name = names[i], .integers = one});
        else
            SG_PUSH(self->work, node->inputs, sg_add_list(self, one));
    }
    return result;
}

void sg_set_operand(sg_draft *self, sg_draft_node *node, size_t index, const char *name) {
    while (node->node.inputs.count <= index)
        SG_PUSH(self->work, node->node.inputs, "");
    node->node.inputs.items[index] = name;
    node->is_changed = true;
}

void sg_set_listed(sg_draft *self, sg_draft_node *node, const char *attribute, size_t index,
                   int64_t value) {
    sg_onnx_attributes old = node->node.attributes;
    node->node.attributes = (sg_onnx_attributes){0};
    for (size_t i = 0; i < old.count; i++) {
        sg_onnx_attribute copy = *old.items[i];
        if (strcmp(copy.name, attribute) == 0) {
            copy = (sg_onnx_attribute){.name = attribute,
                                       .integers = copy_of(self->work, copy.integers)};
            copy.integers.items[index] = value;
        }
        add_attribute(self->work, &node->node, copy);
    }
    node->is_changed = true;
}

void sg_replace_operator(sg_draft *self, sg_draft_node *node, const char *op, sg_strings inputs) {
    node->node.op = op;
    node->node.inputs = names_of(self->work, inputs);
    node->node.attributes = (sg_onnx_attributes){0};
    node->is_changed = true;
}

void sg_take_branch(sg_draft *self, sg_draft_node *node, sg_draft_graph *branch) {
    sg_work *work = self->work;
    sg_onnx_graph *outer = &node->graph->graph;
    if (branch->graph.sparse_initializers.count)
        return;
    for (size_t i = 0; i < branch->graph.initializers.count; i++)
        SG_PUSH(work, outer->initializers, branch->graph.initializers.items[i]);
    for (size_t i = 0; i < branch->graph.nodes.count; i++) {
        sg_draft_node *moved = (sg_draft_node *)branch->graph.nodes.items[i];
        moved->is_changed = moved->is_renamed = true;
        moved->node.name = sg_format(work, "%s/%s", node->node.name, moved->node.name);
        SG_PUSH(work, node->before, &moved->node);
    }
    for (size_t i = 0; i < node->node.outputs.count; i++) {
        if (!*node->node.outputs.items[i])
            continue;
        sg_add_node(self, &node->before, "Identity", SG_NAMES(branch->graph.outputs.items[i]->name),
                    NULL, 0);
        node->before.items[node->before.count - 1]->outputs.items[0] = node->node.outputs.items[i];
    }
    node->is_removed = true;
}

static void settle_graph(sg_draft *self, sg_draft_graph *graph);

static void place(sg_draft *self, sg_draft_graph *graph, sg_onnx_nodes *pending) {
    sg_onnx_nodes nodes = *pending;
    *pending = (sg_onnx_nodes){0};
    for (size_t i = 0; i < nodes.count; i++) {
        sg_draft_node *next = (sg_draft_node *)nodes.items[i];
        place(self, graph, &next->before);
        for (size_t j = 0; j < next->node.outputs.count; j++)
            if (*next->node.outputs.items[j] &&
                (next->is_removed ? sg_names_get(&self->makers, next->node.outputs.items[j]) == next
                                  : !next->is_placed))
                sg_names_set(self->work, &self->makers, next->node.outputs.items[j],
                             next->is_removed ? NULL : next);
        if (!next->is_removed) {
            next->graph = graph;
            next->is_placed = true;
            SG_PUSH(self->work, graph->graph.nodes, &next->node);
            for (size_t j = 0; j < next->node.attributes.count; j++)
                if (next->node.attributes.items[j]->graph)
                    settle_graph(self, (sg_draft_graph *)next->node.attributes.items[j]->graph);
        }
        place(self, graph, &next->after);
    }
}

static void settle_graph(sg_draft *self, sg_draft_graph *graph) {
    sg_onnx_nodes nodes = graph->graph.nodes;
    size_t room = nodes.count + self->front.count + 1;
    graph->graph.nodes = (sg_onnx_nodes){SG_NEW(self->work, sg_onnx_node *, room), 0, room};
    if (!graph->owner)
        place(self, graph, &self->front);
    place(self, graph, &nodes);
}

void sg_settle_draft(sg_draft *self) {
    settle_graph(self, self->main);
}

/* A weight stays unless it is a few numbers, such as the old target of a Reshape. */
static bool stays(const sg_draft *self, const sg_onnx_tensor *weight, const sg_names *inputs) {
    return weight->whole.wire &&
           (!sg_names_get(&self->was_read, weight->name) || sg_names_get(inputs, weight->name) ||
            weight->type != SG_INT64_CODE || weight->dims.count > 1 ||
            (weight->dims.count && weight->dims.items[0] > SG_MAX_RANK));
}

static void sweep_graph(sg_draft *self, sg_onnx_graph *graph, sg_names *needed) {
    sg_work *work = self->work;
    for (size_t i = 0; i < graph->outputs.count; i++)
        sg_names_set(work, needed, graph->outputs.items[i]->name, graph);
    for (size_t i = graph->nodes.count; i--;) {
        sg_onnx_node *node = graph->nodes.items[i];
        bool is_needed = false;
        for (size_t j = 0; j < node->outputs.count; j++)
            is_needed |= *node->outputs.items[j] && sg_names_get(needed, node->outputs.items[j]);
        ((sg_draft_node *)node)->is_removed = !is_needed;
        if (!is_needed)
            continue;
        for (size_t j = 0; j < node->inputs.count; j++)
            sg_names_set(work, needed, node->inputs.items[j], node);
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j]->graph)
                sweep_graph(self, node->attributes.items[j]->graph, needed);
    }
    sg_names inputs = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        sg_names_set(work, &inputs, graph->inputs.items[i]->name, graph);
    size_t kept = 0;
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const sg_onnx_tensor *weight = graph->initializers.items[i];
        if (sg_names_get(needed, weight->name) || stays(self, weight, &inputs))
            graph->initializers.items[kept++] = weight;
        else
            sg_names_set(work, &self->weights, weight->name, NULL);
    }
    graph->initializers.count = kept;
}

void sg_sweep_draft(sg_draft *self) {
    sg_settle_draft(self);
    sweep_graph(self, self->model.graph, &(sg_names){0});
    self->constants = (sg_names){0};
    sg_settle_draft(self);
}
