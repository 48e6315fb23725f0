/* What the optimiser does with a Reshape whose target is computed. */
#include "guards/graph/onnx/runtime/beliefs.h"

enum {
    DEEPEST_TARGET = 8
};

bool sg_only_reshapes(const sg_onnx_step *step) {
    return step && (step->rule == sg_onnx_reshape || step->rule == sg_onnx_squeeze ||
                    step->rule == sg_onnx_unsqueeze);
}

bool sg_follows_reshape(const sg_onnx_step *step) {
    for (const sg_onnx_step *before; sg_only_reshapes(before = sg_true_maker(step->inputs[0])) &&
                                     sg_sole_reader(before->outputs[0]) == step;
         step = before)
        if (before->rule == sg_onnx_reshape)
            return true;
    return false;
}

bool sg_becomes_gemm(const sg_onnx_step *step) {
    const sg_onnx_step *next =
        step->rule == sg_onnx_matmul ? sg_sole_reader(step->outputs[0]) : NULL;
    return next && strcmp(next->node->op, "Add") == 0 && step->inputs[0]->tensor->rank != 2 &&
           step->node->variant == SG_PLAIN_FORM && step->inputs[1]->tensor->rank == 2 &&
           next->inputs[0] && next->inputs[1] &&
           (next->inputs[0]->tensor->rank == 1 || next->inputs[1]->tensor->rank == 1);
}

/* In a target that is joined from constants, the input's own sizes and one more, that one becomes
 * -1. Returns whether the target so becomes a constant; `*wild` is 1 + the axis of a new -1. */
static bool is_rejoined(const sg_onnx_step *step, size_t *wild) {
    const sg_onnx_step *joined = sg_true_maker(step->inputs[1]);
    const sg_tensor *x = sg_in(step->node, 0), *target = sg_in(step->node, 1);
    if (!joined || joined->rule != sg_onnx_concat || !target->items)
        return false;
    size_t computed = 0;
    for (size_t axis = 0; axis < target->item_count; axis++) {
        int64_t number = 0;
        bool is_kept = sg_size_constant(target->items[axis], &number) ||
                       (axis < x->rank && target->items[axis] == x->dims[axis]);
        computed += !is_kept || number < 0;
        *wild = is_kept ? *wild : axis + 1;
    }
    return computed <= 1;
}

static bool is_surely_fixed(const sg_binding *binding) {
    bool is_fixed = sg_is_believed_fixed(binding);
    for (size_t axis = 0; is_fixed && axis < binding->tensor->rank; axis++)
        is_fixed = binding->beliefs[axis].is_certain;
    return is_fixed;
}

/* Whether constant folding may leave the value to a node. */
static bool stays_computed(const sg_binding *binding, unsigned depth) {
    const sg_onnx_step *maker = binding ? binding->maker : NULL;
    if (!binding || binding->is_constant)
        return false;
    if (!maker || !depth)
        return true;
    if (maker->rule == sg_onnx_shape_of)
        return !is_surely_fixed(maker->inputs[0]);
    for (size_t i = 0; i < maker->node->input_count; i++)
        if (stays_computed(maker->inputs[i], depth - 1))
            return true;
    return false;
}

/* The same after the joining, which needs each part that it replaces to be one size alone. */
static bool has_computed_target(const sg_onnx_step *step) {
    const sg_onnx_step *joined = sg_true_maker(step->inputs[1]);
    const sg_tensor *x = sg_in(step->node, 0);
    if (!joined || !stays_computed(step->inputs[1], DEEPEST_TARGET))
        return false;
    const sg_tensor *target = sg_in(step->node, 1);
    size_t open = joined->rule == sg_onnx_concat && target->items ? 0 : 2, axis = 0;
    for (size_t i = 0; open < 2 && i < joined->node->input_count; i++) {
        const sg_onnx_step *maker = sg_true_maker(joined->inputs[i]);
        bool is_computed = stays_computed(joined->inputs[i], DEEPEST_TARGET);
        ptrdiff_t count = sg_static_count(sg_in(joined->node, i), SG_MAX_RANK);
        for (; count > 0 && axis < target->item_count; count--, axis++) {
            bool is_copy = maker && maker->rule == sg_onnx_unsqueeze && axis < x->rank &&
                           target->items[axis] == x->dims[axis];
            open += is_computed ? !is_copy : sg_size_is(target->items[axis], -1);
        }
    }
    return open > 1;
}

static bool has_plain_target(const sg_onnx_step *step) {
    const sg_tensor *target = sg_in(step->node, 1);
    const sg_onnx_step *maker = sg_true_maker(step->inputs[1]);
    bool is_plain = step->inputs[1]->is_constant || (maker && maker->rule == sg_onnx_shape_of);
    for (size_t axis = 0; is_plain && axis < step->outputs[0]->tensor->rank; axis++) {
        int64_t number;
        is_plain = sg_size_constant(sg_known_element(target, sg_number(step->node, (int64_t)axis)),
                                    &number) &&
                   number > 0;
    }
    return is_plain;
}

/* Whether the declaration or the target gives the runtime a number for each axis of the result. */
static bool is_given_fixed(const sg_onnx_step *step) {
    const sg_binding *result = step->outputs[0];
    bool is_fixed =
        sg_is_declared_fixed(result) || (result->declared && sg_is_believed_fixed(result));
    return is_fixed ||
           (step->rule == sg_onnx_reshape && step->node->input_count > 1 && has_plain_target(step));
}

/* A Reshape is fused with the reshapes after it if their results have fixed shapes. The new node
 * inherits the edge of the old target, which it does not read, and the model does not load. */
static void fuse_with_next(const sg_onnx_step *step) {
    const sg_onnx_step *next = sg_sole_reader(step->outputs[0]);
    if (!next || next->outputs[0]->is_result || sg_true_maker(next->inputs[0]) != step)
        return;
    bool is_fixed = is_given_fixed(step), is_fused = is_fixed && sg_becomes_gemm(next);
    if (sg_only_reshapes(next))
        is_fused = is_given_fixed(next) ||
                   (is_fixed &&
                    (!sg_maybe(next->node, 1) || !stays_computed(next->inputs[1], DEEPEST_TARGET)));
    if (is_fused && !(is_fixed && sg_follows_reshape(step)) && has_computed_target(step))
        sg_require_by(next->node, SG_OPTIMISER,
                      sg_size_truth(sg_walk_sizes(step->node->walk), false),
                      "does not load, since it is fused with a Reshape of %T to a computed shape,",
                      sg_in(step->node, 0));
}

/* An empty input has no size for a new -1. */
void sg_rewrite_reshape(const sg_onnx_step *step) {
    const sg_tensor *x = sg_in(step->node, 0), *result = step->outputs[0]->tensor;
    size_t wild = 0;
    if (step->inputs[1]->is_constant)
        return;
    fuse_with_next(step);
    if (sg_size_is(sg_is_empty(x), 0) || !is_rejoined(step, &wild))
        return;
    for (size_t axis = 0; wild && axis < result->rank; axis++)
        if (axis + 1 != wild)
            sg_require_by(step->node, SG_OPTIMISER, sg_gt(result->dims[axis], 0),
                          "gets -1 for a size of %T, and the empty %T,", result, x);
}
