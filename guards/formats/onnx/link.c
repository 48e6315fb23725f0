/* Names and order: each value is made once, and before it is used. */
#include "guards/formats/onnx/onnx.h"

#include "guards/base/limits.h"

typedef enum progress {
    WAITING,
    OPEN,
    PLACED
} progress;

typedef struct vertex {
    sg_onnx_node *node;
    sg_strings reads; /* what its subgraphs read included */
    size_t next;      /* among those */
    progress state;
} vertex;

typedef struct callee {
    sg_onnx_function *function;
    progress state;
    size_t nodes; /* that one call runs */
} callee;

typedef struct linker {
    sg_work *work;
    sg_names functions;
    unsigned depth;
    size_t nodes,
        called_nodes; /* in the graph or function that is open: all, and those that calls add */
} linker;

/* Stands for the maker of an input or a weight. */
static const vertex given = {.state = PLACED};

static sg_strings link_graph(linker *self, sg_onnx_graph *graph);
static void link_function(linker *self, callee *called);

static const char *function_key(sg_work *work, const char *domain, const char *name,
                                const char *overload) {
    return sg_format(work, "%s\n%s\n%s", sg_is_default_domain(domain) ? "" : domain,
                     name ? name : "", overload ? overload : "");
}

static const char *named(sg_work *work, const char *name, const char *what) {
    if (!name || !*name)
        sg_fail(work, SG_INVALID, "is damaged: %s has no name", what);
    return name;
}

static vertex vertex_of(linker *self, sg_onnx_node *node) {
    sg_work *work = self->work;
    vertex made = {node, {node->inputs.items, node->inputs.count, 0}, 0, WAITING};
    named(work, node->op, "an operator");
    node->is_named = node->name && *node->name;
    if (!node->is_named)
        node->name = node->outputs.count ? node->outputs.items[0] : node->op;
    for (size_t i = 0; i < node->attributes.count; i++) {
        const sg_onnx_attribute *attribute = node->attributes.items[i];
        named(work, attribute->name, "an attribute");
        sg_strings outer = attribute->graph ? link_graph(self, attribute->graph) : (sg_strings){0};
        for (size_t j = 0; j < outer.count; j++)
            SG_PUSH(work, made.reads, outer.items[j]);
    }
    callee *called = self->functions.table.count
                         ? sg_names_get(&self->functions,
                                        function_key(work, node->domain, node->op, node->overload))
                         : NULL;
    if (called) {
        link_function(self, called);
        node->callee = called->function;
        self->called_nodes += called->nodes;
    }
    self->nodes++;
    if (self->called_nodes > SG_MAX_CALLED_NODES)
        sg_fail(work, SG_LIMIT, "has functions whose calls come to over %d nodes",
                SG_MAX_CALLED_NODES);
    return made;
}

typedef struct sorter {
    sg_work *work;
    sg_names makers;
    sg_onnx_nodes sorted;
    SG_VECTOR(vertex *) stack;
    sg_strings outer; /* what is read here and made elsewhere */
} sorter;

static vertex *maker_of(sorter *self, const char *name) {
    vertex *maker = *name ? sg_names_get(&self->makers, name) : (vertex *)&given;
    if (maker)
        return maker;
    SG_PUSH(self->work, self->outer, name);
    sg_names_set(self->work, &self->makers, name, &given);
    return (vertex *)&given;
}

/* Nodes that are in order already keep that order. */
static void place(sorter *self, vertex *first) {
    SG_PUSH(self->work, self->stack, first);
    while (self->stack.count) {
        vertex *top = self->stack.items[self->stack.count - 1];
        sg_tick(self->work, 1);
        top->state = OPEN;
        if (top->next == top->reads.count) {
            top->state = PLACED;
            self->stack.count--;
            SG_PUSH(self->work, self->sorted, top->node);
            continue;
        }
        vertex *maker = maker_of(self, top->reads.items[top->next++]);
        if (maker->state == OPEN)
            sg_fail(self->work, SG_INVALID, "has a cycle: %s %s depends on its own result",
                    maker->node->op, maker->node->name);
        if (maker->state == WAITING)
            SG_PUSH(self->work, self->stack, maker);
    }
}

static sg_strings link_nodes(linker *self, sg_onnx_nodes *nodes, sg_strings inputs,
                             sg_strings outputs) {
    sg_work *work = self->work;
    sorter order = {.work = work};
    if (++self->depth > SG_MAX_GRAPH_DEPTH)
        sg_fail(work, SG_LIMIT, "is nested too deeply: the limit is %d graphs and functions",
                SG_MAX_GRAPH_DEPTH);
    for (size_t i = 0; i < inputs.count; i++)
        sg_names_set(work, &order.makers, inputs.items[i], &given);
    vertex *vertices = SG_NEW(work, vertex, nodes->count);
    for (size_t i = 0; i < nodes->count; i++) {
        vertices[i] = vertex_of(self, nodes->items[i]);
        for (size_t j = 0; j < nodes->items[i]->outputs.count; j++) {
            const char *name = nodes->items[i]->outputs.items[j];
            if (*name && sg_names_get(&order.makers, name))
                sg_fail(work, SG_INVALID, "is damaged: `%s` is made twice", name);
            sg_names_set(work, &order.makers, name, &vertices[i]);
        }
    }
    for (size_t i = 0; i < nodes->count; i++)
        if (vertices[i].state == WAITING)
            place(&order, &vertices[i]);
    for (size_t i = 0; i < outputs.count; i++)
        maker_of(&order, outputs.items[i]);
    *nodes = order.sorted;
    self->depth--;
    return order.outer;
}

static void add_names(sg_work *work, sg_strings *names, const sg_onnx_values *values,
                      const char *what) {
    for (size_t i = 0; i < values->count; i++)
        SG_PUSH(work, *names, named(work, values->items[i]->name, what));
}

static sg_strings link_graph(linker *self, sg_onnx_graph *graph) {
    sg_work *work = self->work;
    sg_strings inputs = {0}, outputs = {0};
    add_names(work, &inputs, &graph->inputs, "an input");
    add_names(work, &outputs, &graph->outputs, "an output");
    for (size_t i = 0; i < graph->initializers.count; i++)
        SG_PUSH(work, inputs, named(work, graph->initializers.items[i]->name, "a weight"));
    for (size_t i = 0; i < graph->sparse_initializers.count; i++) {
        const sg_onnx_tensor *values = graph->sparse_initializers.items[i]->values;
        SG_PUSH(work, inputs, named(work, values ? values->name : NULL, "a weight"));
    }
    return link_nodes(self, &graph->nodes, inputs, outputs);
}

static void require_closed(sg_work *work, sg_strings outer) {
    if (outer.count)
        sg_fail(work, SG_INVALID, "is damaged: `%s` is used, but nothing makes it", outer.items[0]);
}

static void link_function(linker *self, callee *called) {
    sg_onnx_function *function = called->function;
    if (called->state == OPEN)
        sg_fail(self->work, SG_INVALID, "has a cycle: the function %s calls itself",
                function->name);
    if (called->state == PLACED)
        return;
    called->state = OPEN;
    function->is_called = true;
    size_t nodes = self->nodes, called_nodes = self->called_nodes;
    self->nodes = self->called_nodes = 0;
    for (size_t i = 0; i < function->defaults.count; i++) {
        const sg_onnx_attribute *attribute = function->defaults.items[i];
        named(self->work, attribute->name, "an attribute");
        if (attribute->graph)
            link_graph(self, attribute->graph);
    }
    require_closed(self->work,
                   link_nodes(self, &function->nodes, function->inputs, function->outputs));
    called->state = PLACED;
    called->nodes = self->nodes + self->called_nodes;
    self->nodes = nodes;
    self->called_nodes = called_nodes;
}

void sg_link_onnx(sg_work *work, sg_onnx_model *model) {
    linker self = {.work = work};
    callee *callees = SG_NEW(work, callee, model->functions.count);
    for (size_t i = 0; i < model->functions.count; i++) {
        sg_onnx_function *function = model->functions.items[i];
        callees[i] = (callee){function, WAITING, 0};
        sg_names_set(work, &self.functions,
                     function_key(work, function->domain, function->name, function->overload),
                     &callees[i]);
    }
    if (!model->graph->outputs.count)
        sg_fail(work, SG_INVALID, "is damaged: its graph has no outputs");
    require_closed(work, link_graph(&self, model->graph));
}
