/* The memory planner. It gives a tensor the freed buffer of one that it believes to have the same
 * shape, and the run fails if that is too small. It also allocates the results of If and Scan
 * before they run. */
#include "guards/graph/onnx/runtime/beliefs.h"

#include <stdlib.h>

enum {
    MOST_READINGS = 64, /* of one tensor's believed shape */
    MOST_ORDERS_TRIED =
        16 /* for one pair of counts; beyond them the buffer is taken to be shared */
};

/* Tensors that are believed alike, and have one number of elements. */
typedef struct peers {
    sg_size count;
    sg_bindings members;
} peers;

typedef SG_VECTOR(peers) look_alikes;

static bool is_view(const sg_onnx_step *step) {
    sg_rule_body *rule = step->rule;
    return rule == sg_onnx_reshape || rule == sg_onnx_squeeze || rule == sg_onnx_unsqueeze ||
           rule == sg_onnx_flatten || rule == sg_onnx_identity;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Where Transposes are moved about, a result may become the input of one. */
static bool is_planned(const sg_binding *binding, bool has_transposes) {
    return binding && binding->beliefs && binding->tensor->rank && !is_view(binding->maker) &&
           binding->maker->rule != sg_onnx_constant &&
           (!binding->is_result || (has_transposes && sg_follows_transpose(binding, NULL)));
}

/* One of the shapes that it may be believed to have, or NULL if there is no such one. The bits of
 * `choice` pick the name of each axis that also has a number. Transposes may leave any order. */
static const char *believed_shape(sg_work *work, const sg_binding *binding, unsigned choice,
                                  bool in_any_order) {
    const sg_tensor *tensor = binding->tensor;
    const char *axes[SG_MAX_RANK];
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        const sg_belief *belief = &binding->beliefs[axis];
        const void *unknown = belief->basis == tensor->dims[axis] ? NULL : tensor->dims[axis];
        if (!belief->name && !belief->basis)
            return NULL;
        axes[axis] = belief->name && (!belief->basis || choice & 1)
                         ? sg_format(work, "%zu:%s", strlen(belief->name), belief->name)
                         : sg_format(work, "%lld@%p", (long long)belief->number, unknown);
        choice >>= belief->name && belief->basis;
    }
    if (in_any_order)
        qsort(axes, tensor->rank, sizeof *axes, compare_texts);
    sg_text key = {0};
    sg_text_printf(work, &key, "%d", tensor->type.bits);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        sg_text_printf(work, &key, " %s", axes[axis]);
    return choice ? NULL : key.data;
}

/* Whether a node that is marked reads the buffer, or it is never freed. */
static bool is_alive(const sg_binding *binding, const bool *marked, unsigned depth) {
    for (size_t i = 0; i < binding->readers.count; i++) {
        const sg_onnx_step *reader = binding->readers.items[i];
        const sg_binding *view =
            is_view(reader) && reader->inputs[0] == binding ? reader->outputs[0] : NULL;
        if (marked[reader->index] ||
            (view && !view->is_result && depth && is_alive(view, marked, depth - 1)))
            return true;
    }
    return marked[binding->maker->index];
}

/* Marks the node, and each that can run only after it. */
static const bool *not_before(const sg_graph_run *graph, const sg_onnx_step *first) {
    bool *marked = SG_NEW_ZEROED(first->node->work, bool, graph->steps.count);
    marked[first->index] = true;
    sg_tick(first->node->work, graph->steps.count / 8);
    for (size_t i = first->index; i < graph->steps.count; i++) {
        const sg_onnx_step *step = graph->steps.items[i];
        for (size_t j = 0; marked[i] && j < step->node->output_count; j++)
            for (size_t k = 0; step->outputs[j] && k < step->outputs[j]->readers.count; k++)
                marked[step->outputs[j]->readers.items[k]->index] = true;
    }
    return marked;
}

/* The optimiser changes the order of nodes, so every order that the graph allows is reckoned with.
 */
static void require_room(const sg_graph_run *graph, const peers *freed, const peers *made) {
    sg_size fits = sg_le(made->count, freed->count);
    if (sg_size_proved(fits))
        return;
    for (size_t i = 0; i < made->members.count; i++) {
        const sg_binding *later = made->members.items[made->members.count - 1 - i];
        const bool *marked = not_before(graph, later->maker);
        for (size_t j = 0; j < freed->members.count; j++) {
            const sg_binding *earlier = freed->members.items[j];
            bool may_move = earlier->maker->rule == sg_onnx_transpose && earlier->readers.count > 1;
            if (i < MOST_ORDERS_TRIED && !may_move && is_alive(earlier, marked, 8))
                continue;
            sg_require_by(later->maker->node, SG_PLANNER, fits,
                          "may get for %T the buffer of a %T, since they are declared alike,",
                          later->tensor, earlier->tensor);
            return;
        }
    }
}

static void join(sg_work *work, look_alikes *group, sg_binding *binding) {
    sg_size count = sg_element_count(binding->tensor);
    size_t index = 0;
    while (index < group->count && group->items[index].count != count)
        index++;
    if (index == group->count)
        SG_PUSH(work, *group, (peers){.count = count});
    SG_PUSH(work, group->items[index].members, binding);
}

static void require_shared_buffers(const sg_graph_run *graph) {
    sg_work *work = graph->steps.items[0]->node->work;
    sg_names by_shape = {0};
    SG_VECTOR(look_alikes *) groups = {0};
    bool has_transposes = false;
    for (size_t i = 0; i < graph->steps.count; i++)
        has_transposes |= graph->steps.items[i]->rule == sg_onnx_transpose;
    for (size_t i = 0; i < graph->steps.count; i++) {
        const sg_onnx_step *step = graph->steps.items[i];
        for (size_t j = 0; j < step->node->output_count; j++) {
            const char *key = is_planned(step->outputs[j], has_transposes) ? "" : NULL;
            for (unsigned choice = 0; key && choice < MOST_READINGS; choice++) {
                key = believed_shape(work, step->outputs[j], choice, has_transposes);
                look_alikes *group = key ? sg_names_get(&by_shape, key) : NULL;
                if (key && !group) {
                    group = SG_NEW_ZEROED(work, look_alikes, 1);
                    sg_names_set(work, &by_shape, key, group);
                    SG_PUSH(work, groups, group);
                }
                if (key)
                    join(work, group, step->outputs[j]);
            }
        }
    }
    for (size_t i = 0; i < groups.count; i++)
        for (size_t made = 0; made < groups.items[i]->count; made++)
            for (size_t freed = 0; freed < groups.items[i]->count; freed++)
                if (freed != made)
                    require_room(graph, &groups.items[i]->items[freed],
                                 &groups.items[i]->items[made]);
}

/* If allocates a result whose whole shape is believed. Scan takes each number that there is. */
static void require_results(const sg_graph_run *graph) {
    const sg_node *owner = graph->owner;
    bool is_scan = owner && strcmp(owner->op, "Scan") == 0,
         is_branch = owner && strcmp(owner->op, "If") == 0;
    for (size_t i = 0; i < graph->results.count; i++) {
        const sg_binding *result = graph->results.items[i];
        for (size_t axis = 0; (is_scan || (is_branch && sg_is_believed_fixed(result))) &&
                              axis < result->tensor->rank;
             axis++)
            sg_require_belief(owner, SG_PLANNER, result, axis, "allocates its result from");
        if ((is_scan || (is_branch && (!result->declared || sg_is_declared_fixed(result)))) &&
            sg_is_tensor(result) && !result->beliefs)
            sg_remark_on(owner->walk, owner, SG_UNFOLLOWED,
                         "its result is declared with another rank than it has");
    }
}

void sg_require_of_buffers(const sg_graph_run *graph) {
    require_results(graph);
    require_shared_buffers(graph);
}
