/* If. Where both branches give results of one rank, their sizes become choices; else the rest of
 * the graph is walked once for each. */
#include "guards/graph/onnx/rules.h"

static const sg_tensor *either_sequence(const sg_node *node, sg_size condition,
                                        const sg_sequence *yes, const sg_sequence *no) {
    if (yes->items.count != no->items.count || !sg_size_is(yes->count, 0) ||
        !sg_size_is(no->count, 0))
        return NULL;
    sg_sequence both = {.is_optional = yes->is_optional};
    for (size_t i = 0; i < yes->items.count; i++) {
        const sg_tensor *item = sg_either(node, condition, yes->items.items[i], no->items.items[i]);
        if (!item)
            return NULL;
        SG_PUSH(node->work, both.items, item);
    }
    return sg_sequence_value(node, both);
}

const sg_tensor *sg_either(const sg_node *node, sg_size condition, const sg_tensor *yes,
                           const sg_tensor *no) {
    if (yes == no || sg_size_holds(condition) || sg_size_is(condition, 0))
        return sg_size_is(condition, 0) ? no : yes;
    if (yes == &sg_lost || no == &sg_lost)
        return &sg_lost;
    if (yes->sequence && no->sequence)
        return either_sequence(node, condition, yes->sequence, no->sequence);
    if (yes->sequence || no->sequence || yes->rank != no->rank || yes->type.kind != no->type.kind)
        return NULL;
    /* Lists of two lengths would be the shapes of tensors of two ranks. */
    ptrdiff_t count = sg_static_count(yes, SG_MAX_RANK), other = sg_static_count(no, SG_MAX_RANK);
    if (sg_is_integral(yes->type) && yes->rank == 1 && count >= 0 && other >= 0 && count != other)
        return NULL;
    sg_shape shape = sg_shape_of(yes);
    for (size_t axis = 0; axis < yes->rank; axis++)
        shape.items[axis] = sg_choice_of_sizes(condition, yes->dims[axis], no->dims[axis]);
    sg_tensor *both = sg_tensor_new(node, yes->type, shape);
    sg_follow_choice(both, condition, yes, no);
    return both;
}

typedef struct branch {
    const sg_node *node;
    const char *name;
    sg_tensor_list outputs;
} branch;

static void run_branch(sg_walk *walk, void *data) {
    (void)walk;
    branch *job = data;
    job->outputs = sg_run_subgraph(job->node, job->name, (sg_tensor_list){0});
    if (job->outputs.count != job->node->output_count)
        sg_malformed(job->node, "a branch has another number of outputs");
}

typedef struct fork {
    sg_node *node;
    sg_size condition;
    branch yes, no;
    bool merges, has_two_ranks;
} fork;

static void run_both(sg_walk *walk, void *data) {
    fork *job = data;
    sg_node *node = job->node;
    bool yes_ends = sg_under(walk, job->condition, run_branch, &job->yes);
    bool no_ends = sg_under(walk, sg_not(job->condition), run_branch, &job->no);
    if (!yes_ends && !no_ends)
        sg_fail(node->work, SG_CONTRADICTION, "what follows is never reached");
    for (size_t i = 0; i < node->output_count; i++) {
        const sg_tensor *yes = (yes_ends ? job->yes : job->no).outputs.items[i];
        const sg_tensor *no = (no_ends ? job->no : job->yes).outputs.items[i];
        node->outputs[i] = (sg_tensor *)sg_either(node, job->condition, yes, no);
        job->merges &= node->outputs[i] != NULL;
        job->has_two_ranks |= !node->outputs[i] && yes && no && yes->rank != no->rank;
    }
}

void sg_onnx_branch(sg_node *node) {
    sg_size condition = sg_ne(sg_single(node, sg_in(node, 0)), 0);
    fork job = {node,
                condition,
                {node, .name = "then_branch"},
                {node, .name = "else_branch"},
                .merges = true};
    bool varies = condition && !sg_size_proved(condition) && !sg_size_proved(sg_not(condition));
    if (varies && sg_tentatively(node->walk, run_both, &job, &job.merges))
        return;
    if (job.has_two_ranks && sg_version(node) < 11)
        sg_remark_on(node->walk, node, SG_UNFOLLOWED,
                     "its branches give two ranks, which may not load before opset 11");
    branch *taken = sg_split_on(node, condition) ? &job.yes : &job.no;
    run_branch(node->walk, taken);
    for (size_t i = 0; i < node->output_count; i++)
        node->outputs[i] = (sg_tensor *)taken->outputs.items[i];
}
