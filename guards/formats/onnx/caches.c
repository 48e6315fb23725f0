/* A cache is an input that the graph only extends, by something that it has computed, and gives
 * back. It is empty before the first step. */
#include "guards/formats/onnx/inputs.h"

#include "guards/base/terms.h"

typedef struct candidate {
    const sg_input *input;
    bool is_used_otherwise, is_returned;
    int64_t axis; /* along which it grows, if `has_axis` */
    bool has_axis;
} candidate;

/* What a tensor is made of. */
typedef struct part {
    candidate *of;
    bool is_moved; /* its axes need not be the input's */
} part;

typedef SG_VECTOR(candidate *) candidates;

typedef struct search {
    sg_work *work;
    sg_names parts;    /* of inputs, by the tensor's name */
    sg_names extended; /* the `candidates` that a tensor holds with their new entries */
    sg_names computed;
} search;

/* The inputs of attention operators that take past keys and values, which have the length at -2. */
static const struct {
    const char *op;
    size_t first, last;
} attentions[] = {{"Attention", 4, 5},
                  {"QAttention", 8, 8},
                  {"GroupQueryAttention", 3, 4},
                  {"MultiHeadAttention", 6, 7}};

static bool is_among(const char *op, const char *const *names) {
    while (*names && strcmp(*names, op) != 0)
        names++;
    return *names;
}

static bool takes_past(const sg_onnx_node *node, size_t index) {
    for (size_t i = 0; i < SG_COUNT_OF(attentions); i++)
        if (strcmp(attentions[i].op, node->op) == 0)
            return attentions[i].first <= index && index <= attentions[i].last;
    return false;
}

static void pass_on(search *self, const sg_onnx_node *node, const candidates *held) {
    for (size_t i = 0; i < node->outputs.count; i++) {
        candidates *list = sg_names_get(&self->extended, node->outputs.items[i]);
        if (!list)
            sg_names_set(self->work, &self->extended, node->outputs.items[i],
                         list = SG_NEW_ZEROED(self->work, candidates, 1));
        for (size_t j = 0; j < held->count && list->count < SG_MAX_RANK * SG_MAX_RANK; j++)
            SG_PUSH(self->work, *list, held->items[j]);
    }
}

static void grow(const part *used, int64_t axis) {
    used->of->has_axis = !used->is_moved;
    used->of->axis = axis;
}

static void read_use(search *self, const sg_onnx_node *node, size_t index) {
    static const char *const copies[] = {"Identity", "Cast", NULL};
    static const char *const moves[] = {"Gather", "Split",     "Squeeze", "Unsqueeze",
                                        "Slice",  "Transpose", NULL};
    const part *used = sg_names_get(&self->parts, node->inputs.items[index]);
    const candidates *held = sg_names_get(&self->extended, node->inputs.items[index]);
    if (!used && !held)
        return;
    bool is_join = strcmp(node->op, "Concat") == 0, is_move = !index && is_among(node->op, moves);
    bool is_view = is_move || is_among(node->op, copies);
    if (held && (is_view || is_join))
        pass_on(self, node, held);
    if (!used || strcmp(node->op, "Shape") == 0)
        return;
    if (is_view) {
        part view = {used->of, used->is_moved || is_move};
        for (size_t i = 0; i < node->outputs.count; i++)
            sg_names_set(self->work, &self->parts, node->outputs.items[i],
                         sg_copy_in(self->work, &self->work->arena, &view, sizeof view));
    } else if (takes_past(node, index)) {
        used->of->is_returned = true;
        grow(used, -2);
    } else if (is_join && node->inputs.count == 2 && node->attributes.count &&
               sg_names_get(&self->computed, node->inputs.items[!index])) {
        grow(used, node->attributes.items[0]->integer);
        pass_on(self, node, &(candidates){&(candidate *){used->of}, 1, 0});
    } else {
        used->of->is_used_otherwise = true;
    }
}

static void read_graph(search *self, const sg_onnx_graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const sg_onnx_node *node = graph->nodes.items[i];
        for (size_t j = 0; j < node->inputs.count; j++)
            read_use(self, node, j);
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j]->graph)
                read_graph(self, node->attributes.items[j]->graph);
        for (size_t j = 0; j < node->outputs.count; j++)
            if (!sg_after(node->op, "Constant") &&
                !sg_names_get(&self->parts, node->outputs.items[j]))
                sg_names_set(self->work, &self->computed, node->outputs.items[j], node);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const candidates *held = sg_names_get(&self->extended, graph->outputs.items[i]->name);
        for (size_t j = 0; held && j < held->count; j++)
            held->items[j]->is_returned = true;
    }
}

/* Where views hide the axis, it is the last one that varies. */
static size_t length_axis(const candidate *cache) {
    const sg_input *input = cache->input;
    if (!cache->is_returned || cache->is_used_otherwise)
        return SIZE_MAX;
    if (cache->has_axis)
        return (size_t)(cache->axis < 0 ? cache->axis + (int64_t)input->rank : cache->axis);
    size_t axis = input->rank - 1;
    while (axis < input->rank && input->dims[axis]->op != SG_SYMBOL)
        axis--;
    return axis;
}

sg_index_list sg_cache_lengths(sg_work *work, const sg_onnx_model *model, const sg_scope *scope) {
    sg_index_list lengths = {0};
    if (scope->inputs.count < 2)
        return lengths;
    search self = {.work = work};
    candidate *all = SG_NEW_ZEROED(work, candidate, scope->inputs.count);
    for (size_t i = 0; i < scope->inputs.count; i++) {
        all[i].input = &scope->inputs.items[i];
        sg_names_set(work, &self.parts, all[i].input->name,
                     sg_copy_in(work, &work->arena, &(part){&all[i], false}, sizeof(part)));
    }
    read_graph(&self, model->graph);
    bool *is_other = SG_NEW_ZEROED(work, bool, scope->symbols.count);
    for (size_t i = 0; i < scope->inputs.count; i++)
        for (size_t axis = 0, own = length_axis(&all[i]); axis < all[i].input->rank; axis++)
            if (axis != own && all[i].input->dims[axis]->op == SG_SYMBOL)
                is_other[all[i].input->dims[axis]->index] = true;
    for (size_t i = 0; i < scope->symbols.count; i++)
        if (!is_other[i])
            SG_PUSH(work, lengths, i);
    return lengths;
}
