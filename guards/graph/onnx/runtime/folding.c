/* The optimiser's rewrites that go by what it believes of shapes. */
#include "guards/graph/onnx/runtime/beliefs.h"

static void require_all(const sg_node *node, const sg_binding *binding, const char *use) {
    for (size_t axis = 0; sg_is_believed_fixed(binding) && axis < binding->tensor->rank; axis++)
        sg_require_belief(node, SG_OPTIMISER, binding, axis, use);
}

static bool is_among(sg_size size, const sg_tensor *list) {
    bool is_found = !list->items;
    for (size_t i = 0; !is_found && i < list->item_count; i++)
        is_found = !list->items[i] || list->items[i] == size;
    return is_found;
}

/* A size that a Shape gives does no harm if only other sizes are picked from it. */
static bool is_used(sg_size size, const sg_binding *list) {
    bool is_read = list->is_result;
    for (size_t i = 0; i < list->readers.count; i++) {
        const sg_onnx_step *reader = list->readers.items[i];
        bool picks = (reader->rule == sg_onnx_gather || reader->rule == sg_onnx_slice) &&
                     sg_is_tensor(reader->outputs[0]);
        is_read |= !picks || is_among(size, reader->outputs[0]->tensor);
    }
    return is_read && is_among(size, list->tensor);
}

static void fold_shape(const sg_onnx_step *step) {
    const sg_binding *input = step->inputs[0];
    for (size_t axis = 0; sg_is_believed_fixed(input) && axis < input->tensor->rank; axis++)
        if (is_used(input->tensor->dims[axis], step->outputs[0]))
            sg_require_belief(step->node, SG_OPTIMISER, input, axis, "is folded from");
}

/* Reshapes in a row become one, to the last one's believed shape. One beside a Transpose becomes a
 * Transpose if it only moves axes of size 1. A size that is read from a tensor is taken from the
 * Reshape's own input instead, if both have one name. */
static void fuse_reshapes(const sg_run *run, const sg_onnx_step *step) {
    const sg_binding *input = step->inputs[0], *output = step->outputs[0];
    const sg_onnx_step *before = sg_true_maker(input);
    if (sg_follows_reshape(step))
        require_all(step->node, output, "is fused with the reshape before it, from");
    if (step->rule != sg_onnx_reshape || !input->beliefs)
        return;
    if (before && before->rule == sg_onnx_transpose &&
        input->tensor->rank == output->tensor->rank && step->inputs[1]->is_constant)
        require_all(step->node, input, "becomes a Transpose, from");
    const sg_believed_sizes *read = &run->beliefs->read;
    for (size_t axis = 0;
         !step->inputs[1]->is_constant && axis < input->tensor->rank && axis < output->tensor->rank;
         axis++)
        for (size_t i = 0; i < read->count; i++)
            if (read->items[i].size == output->tensor->dims[axis] &&
                sg_same_belief(&read->items[i].belief, &input->beliefs[axis]))
                sg_require_by(step->node, SG_OPTIMISER,
                              sg_eq(input->tensor->dims[axis], output->tensor->dims[axis]),
                              "keeps a size of %T in %T, since they are declared alike,",
                              input->tensor, output->tensor);
}

/* An Expand to a constant shape goes if its input seems to have that shape. */
static void drop_expand(const sg_onnx_step *step) {
    const sg_tensor *input = step->inputs[0]->tensor, *output = step->outputs[0]->tensor;
    for (size_t axis = 0;
         step->inputs[1]->is_constant && input->rank == output->rank && axis < input->rank; axis++)
        if (input->dims[axis] != output->dims[axis])
            sg_require_belief(step->node, SG_OPTIMISER, step->inputs[0], axis, "is dropped, for");
}

/* Constant slices of one tensor that seem to cover an axis become one Split. */
static void make_split(const sg_onnx_step *step) {
    const sg_binding *input = step->inputs[0];
    const sg_tensor *x = input->tensor, *part = step->outputs[0]->tensor;
    size_t cutters = 0;
    for (size_t i = 0; i < input->readers.count; i++)
        cutters += input->readers.items[i]->rule == sg_onnx_slice ||
                   input->readers.items[i]->rule == sg_onnx_gather;
    bool is_constant = cutters > 1;
    for (size_t i = 1; i < step->node->input_count; i++)
        is_constant &= !step->inputs[i] || step->inputs[i]->is_constant;
    for (size_t axis = 0; is_constant && axis < x->rank; axis++)
        if (step->rule == sg_onnx_gather ? axis == sg_axis_attribute(step->node, 0, x->rank)
                                         : x->dims[axis] != part->dims[axis])
            sg_require_belief(step->node, SG_OPTIMISER, input, axis,
                              "becomes part of a Split, from");
}

/* An Add of two tensors that seem alike is fused into a convolution, a Gemm or a normalisation,
 * which does not broadcast. */
static void fuse_sum(const sg_onnx_step *step) {
    const sg_binding *a = step->inputs[0], *b = step->inputs[1];
    const sg_onnx_step *next = sg_sole_reader(step->outputs[0]);
    bool is_fused = next && next->rule == sg_onnx_layer_norm;
    for (size_t i = 0; i < 2; i++) {
        const sg_onnx_step *maker = sg_true_maker(step->inputs[i]);
        is_fused |= maker && (maker->rule == sg_onnx_conv || maker->rule == sg_onnx_batch_norm ||
                              maker->rule == sg_onnx_gemm || maker->rule == sg_onnx_matmul);
    }
    is_fused &= a->beliefs && b->beliefs && a->tensor->rank == b->tensor->rank;
    for (size_t axis = 0; is_fused && axis < a->tensor->rank; axis++)
        is_fused = sg_same_belief(&a->beliefs[axis], &b->beliefs[axis]);
    for (size_t axis = 0; is_fused && axis < a->tensor->rank; axis++)
        sg_require_by(step->node, SG_OPTIMISER, sg_eq(a->tensor->dims[axis], b->tensor->dims[axis]),
                      "is fused without broadcasting %T with %T, since they are declared alike,",
                      a->tensor, b->tensor);
}

typedef struct replay {
    sg_node node;
    sg_rule_body *rule;
    bool is_refused;
} replay;

static void run_replay(sg_walk *walk, void *data) {
    replay *job = data;
    (void)walk;
    job->is_refused = true;
    sg_run_node(&job->node, job->rule);
    job->is_refused = false;
}

/* The inference refuses a node whose inputs' believed shapes do not suit it, and the model then
 * does not load. Only operators whose inference compares sizes are asked. */
static void infer_again(const sg_onnx_step *step) {
    static sg_rule_body *const comparing[] = {sg_onnx_combine, sg_onnx_compare, sg_onnx_where,
                                              sg_onnx_concat,  sg_onnx_matmul,  sg_onnx_reshape,
                                              sg_onnx_squeeze, sg_onnx_split,   sg_onnx_expand,
                                              sg_onnx_top_k,   sg_onnx_gemm};
    const sg_node *node = step->node;
    bool compares = false, is_stale = false;
    for (size_t i = 0; i < SG_COUNT_OF(comparing); i++)
        compares |= comparing[i] == step->rule;
    if (!compares)
        return;
    replay job = {*node, step->rule, false};
    job.node.inputs = sg_copy_in(node->work, &node->work->arena, node->inputs,
                                 node->input_count * sizeof(sg_tensor *));
    job.node.outputs = SG_NEW_ZEROED(node->work, sg_tensor *, node->output_count);
    for (size_t i = 0; i < node->input_count; i++) {
        const sg_binding *input = step->inputs[i];
        sg_shape shape = input && input->beliefs ? sg_shape_of(input->tensor) : SG_SCALAR;
        bool differs = false;
        for (size_t axis = 0; axis < shape.count; axis++) {
            const sg_belief *belief = &input->beliefs[axis];
            if (belief->is_certain && belief->basis == shape.items[axis] &&
                !sg_size_is(belief->basis, belief->number)) {
                shape.items[axis] = sg_number(node, belief->number);
                differs = true;
            }
        }
        if (differs) {
            sg_tensor *seen = sg_tensor_new(node, input->tensor->type, shape);
            seen->from_data = true;
            job.node.inputs[i] = seen;
        }
        is_stale |= differs;
    }
    if (is_stale)
        sg_dry_run(node->walk, sg_size_truth(sg_walk_sizes(node->walk), true), run_replay, &job);
    if (job.is_refused)
        sg_require_by(node, SG_OPTIMISER, sg_size_truth(sg_walk_sizes(node->walk), false),
                      "does not load with the stale declared shape of %T", node->inputs[0]);
}

void sg_require_of_folding(const sg_run *run, const sg_graph_run *graph) {
    for (size_t i = 0; i < graph->steps.count; i++) {
        const sg_onnx_step *step = graph->steps.items[i];
        const sg_node *node = step->node;
        if (!node->input_count || !node->output_count || !sg_is_tensor(step->inputs[0]) ||
            !sg_is_tensor(step->outputs[0]))
            continue;
        infer_again(step);
        if (step->rule == sg_onnx_shape_of)
            fold_shape(step);
        else if (sg_only_reshapes(step))
            fuse_reshapes(run, step);
        else if (step->rule == sg_onnx_expand)
            drop_expand(step);
        else if (sg_becomes_gemm(step))
            require_all(node, step->inputs[0], "becomes a Gemm, from");
        else if (step->rule == sg_onnx_slice || step->rule == sg_onnx_gather)
            make_split(step);
        else if (node->input_count == 2 && step->inputs[1] && step->rule == sg_onnx_combine &&
                 node->variant == SG_PLUS)
            fuse_sum(step);
    }
}
