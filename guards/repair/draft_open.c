/* Copies a model's graphs into a draft. */
#include "guards/repair/draft.h"

/* The names that one graph or one call of a function gives. */
typedef struct naming {
    const struct naming *outer;
    sg_names renamed;
    const sg_onnx_node *call; /* of the enclosing function, with its attributes resolved; or NULL */
} naming;

static sg_draft_graph *copy_graph(sg_draft *self, const sg_onnx_graph *old, const naming *outer,
                                  sg_draft_node *owner);

static const char *name_now(const naming *names, const char *name) {
    for (; *name && names; names = names->outer) {
        const char *now = sg_names_get(&names->renamed, name);
        if (now)
            return now;
    }
    return name;
}

static const char *define(sg_draft *self, naming *names, const char *name, bool must_stay) {
    const char *now = sg_names_get(&names->renamed, name);
    if (now || !*name)
        return now ? now : name;
    now = !must_stay && (names->call || sg_names_get(&self->taken, name)) ? sg_new_name(self, name)
                                                                          : name;
    sg_names_set(self->work, &self->taken, now, now);
    sg_names_set(self->work, &names->renamed, name, now);
    return now;
}

/* NULL if it stands for an attribute that the call does not have. */
static const sg_onnx_attribute *resolved(sg_draft *self, const sg_onnx_attribute *attribute,
                                         const sg_onnx_node *call) {
    if (!call || !attribute->reference || !*attribute->reference)
        return attribute;
    const sg_onnx_attribute *given = sg_find_attribute(&call->attributes, attribute->reference);
    given = given ? given : sg_find_attribute(&call->callee->defaults, attribute->reference);
    if (!given)
        return NULL;
    sg_onnx_attribute *copy = sg_copy_in(self->work, &self->work->arena, given, sizeof *given);
    copy->name = attribute->name;
    return copy;
}

static void import_opsets(sg_draft *self, const sg_onnx_function *function) {
    for (size_t i = 0; i < function->opsets.count; i++) {
        const sg_onnx_opset *own = function->opsets.items[i];
        bool is_listed = false;
        for (size_t j = 0; j < self->model.opsets.count; j++) {
            const char *domain = self->model.opsets.items[j]->domain;
            is_listed |= sg_is_default_domain(domain)
                             ? sg_is_default_domain(own->domain)
                             : own->domain && strcmp(domain, own->domain) == 0;
        }
        if (!is_listed)
            SG_PUSH(self->work, self->model.opsets, own);
    }
}

static void copy_nodes(sg_draft *self, const sg_onnx_nodes *nodes, naming *names,
                       sg_draft_graph *graph);

static void inline_call(sg_draft *self, const sg_onnx_node *call, sg_draft_graph *graph) {
    sg_work *work = self->work;
    const sg_onnx_function *function = call->callee;
    naming inner = {.call = call};
    self->has_inlined = true;
    import_opsets(self, function);
    for (size_t i = 0; i < function->inputs.count; i++)
        sg_names_set(work, &inner.renamed, function->inputs.items[i], sg_operand_name(call, i));
    size_t count = call->outputs.count < function->outputs.count ? call->outputs.count
                                                                 : function->outputs.count;
    for (size_t i = 0; i < count; i++)
        if (*call->outputs.items[i] && !sg_names_get(&inner.renamed, function->outputs.items[i]))
            sg_names_set(work, &inner.renamed, function->outputs.items[i], call->outputs.items[i]);
    copy_nodes(self, &function->nodes, &inner, graph);
    for (size_t i = 0; i < count; i++) {
        const char *made = name_now(&inner, function->outputs.items[i]);
        if (!*call->outputs.items[i] || made == call->outputs.items[i])
            continue;
        sg_add_node(self, &graph->graph.nodes, "Identity", SG_NAMES(made), NULL, 0);
        graph->graph.nodes.items[graph->graph.nodes.count - 1]->outputs.items[0] =
            call->outputs.items[i];
    }
}

static void copy_node(sg_draft *self, const sg_onnx_node *old, naming *names,
                      sg_draft_graph *graph) {
    sg_work *work = self->work;
    sg_draft_node *copy = SG_NEW(work, sg_draft_node, 1);
    *copy = (sg_draft_node){*old, graph, .is_changed = names->call, .is_renamed = names->call};
    sg_onnx_node *node = &copy->node;
    node->inputs = node->outputs = (sg_strings){0};
    node->attributes = (sg_onnx_attributes){0};
    if (names->call)
        node->name = sg_format(work, "%s/%s", names->call->name, old->name);
    for (size_t i = 0; i < old->inputs.count; i++) {
        const char *name = name_now(names, old->inputs.items[i]);
        SG_PUSH(work, node->inputs, name);
        sg_names_set(work, &self->was_read, name, name);
        copy->is_changed |= strcmp(name, old->inputs.items[i]) != 0;
    }
    for (size_t i = 0; i < old->attributes.count; i++) {
        const sg_onnx_attribute *attribute = resolved(self, old->attributes.items[i], names->call);
        if (attribute && attribute->graph && !old->callee) {
            sg_onnx_attribute *own = sg_copy_in(work, &work->arena, attribute, sizeof *own);
            own->graph = &copy_graph(self, attribute->graph, names, copy)->graph;
            attribute = own;
            copy->is_changed = true;
        }
        if (attribute)
            SG_PUSH(work, node->attributes, attribute);
    }
    for (size_t i = 0; i < old->outputs.count; i++) {
        SG_PUSH(work, node->outputs, define(self, names, old->outputs.items[i], false));
        copy->is_changed |= strcmp(node->outputs.items[i], old->outputs.items[i]) != 0;
    }
    if (old->callee)
        inline_call(self, node, graph);
    else
        SG_PUSH(work, graph->graph.nodes, node);
}

static void copy_nodes(sg_draft *self, const sg_onnx_nodes *nodes, naming *names,
                       sg_draft_graph *graph) {
    for (size_t i = 0; i < nodes->count; i++) {
        sg_tick(self->work, 8);
        copy_node(self, nodes->items[i], names, graph);
    }
}

static sg_onnx_values copy_values(sg_draft *self, const sg_onnx_values *old, const naming *names,
                                  bool keeps_shapes) {
    sg_work *work = self->work;
    sg_onnx_values values = {0};
    for (size_t i = 0; i < old->count; i++) {
        sg_onnx_value *value = sg_copy_in(work, &work->arena, old->items[i], sizeof *value);
        value->name = name_now(names, value->name ? value->name : "");
        value->type = keeps_shapes ? value->type : NULL;
        SG_PUSH(work, values, value);
    }
    return values;
}

/* The main graph's names go first, so that a clash renames those of a subgraph. */
static sg_draft_graph *copy_graph(sg_draft *self, const sg_onnx_graph *old, const naming *outer,
                                  sg_draft_node *owner) {
    sg_work *work = self->work;
    sg_draft_graph *copy = SG_NEW(work, sg_draft_graph, 1);
    *copy = (sg_draft_graph){
        {old->whole, .sparse_initializers = old->sparse_initializers}, old, .owner = owner};
    copy->graph.sparse_initializers.capacity = 0;
    naming names = {outer, .call = outer ? outer->call : NULL};
    for (size_t i = 0; i < old->sparse_initializers.count; i++)
        define(self, &names, old->sparse_initializers.items[i]->values->name, true);
    for (size_t i = 0; i < old->inputs.count; i++)
        define(self, &names, old->inputs.items[i]->name, !owner);
    for (size_t i = 0; i < old->initializers.count; i++) {
        sg_onnx_tensor *weight =
            sg_copy_in(work, &work->arena, old->initializers.items[i], sizeof *weight);
        weight->name = define(self, &names, weight->name, !owner);
        sg_names_set(work, &self->weights, weight->name, weight);
        SG_PUSH(work, copy->graph.initializers, weight);
    }
    for (size_t i = 0; i < old->nodes.count; i++)
        for (size_t j = 0; j < old->nodes.items[i]->outputs.count; j++)
            define(self, &names, old->nodes.items[i]->outputs.items[j], !owner);
    copy_nodes(self, &old->nodes, &names, copy);
    copy->graph.inputs = copy_values(self, &old->inputs, &names, true);
    copy->graph.outputs = copy_values(self, &old->outputs, &names, false);
    copy->claims = copy_values(self, &old->claims, &names, true);
    for (size_t i = 0; i < old->outputs.count; i++)
        sg_names_set(work, &self->was_read, copy->graph.outputs.items[i]->name, copy);
    return copy;
}

static sg_numbers load(sg_work *work, const void *source, size_t count) {
    const sg_onnx_tensor *tensor = source;
    return tensor->whole.wire
               ? sg_load_onnx_numbers(work, source, count)
               : (sg_numbers){.integers = ((const sg_new_tensor *)source)->values.items};
}

/* The runtime wants no two nodes of one name. */
static void reserve_names(sg_draft *self, const sg_onnx_graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const sg_onnx_node *node = graph->nodes.items[i];
        sg_names_set(self->work, &self->node_names, node->name, node);
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j]->graph)
                reserve_names(self, node->attributes.items[j]->graph);
    }
}

sg_draft *sg_open_draft(sg_work *work, const sg_onnx_model *model) {
    sg_draft *self = SG_NEW(work, sg_draft, 1);
    *self = (sg_draft){work, model, *model, .opset = sg_opset_of(&model->opsets, "")};
    self->model.opsets.capacity = 0;
    self->model.load = load;
    self->model.locate = NULL;
    reserve_names(self, model->graph);
    self->main = copy_graph(self, model->graph, NULL, NULL);
    self->model.graph = &self->main->graph;
    sg_settle_draft(self);
    return self;
}
