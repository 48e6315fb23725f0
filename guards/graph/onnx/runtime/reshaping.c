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

/* The tensor from whose Shape one size is picked and unsqueezed; or NULL. */
static const sg_binding *measured_for(const sg_binding *part) {
    static sg_rule_body *const path[] = {sg_onnx_unsqueeze, sg_onnx_gather, sg_onnx_shape_of};
    for (size_t i = 0; part && i < SG_COUNT_OF(path); i++) {
        const sg_onnx_step *maker = sg_true_maker(part);
        part = maker && maker->rule == path[i] ? maker->inputs[0] : NULL;
    }
    return part;
}

/* A target that is joined from constants, the input's own sizes and one more becomes a constant,
 * with -1 for that one. A size of another tensor of its rank may be taken for the input's own. */
typedef struct joining {
    bool stays_computed;
    size_t wild; /* the axis that may get a new -1, or SIZE_MAX */
} joining;

static joining join_target(const sg_onnx_step *step) {
    const sg_onnx_step *joined = sg_true_maker(step->inputs[1]);
    const sg_tensor *x = sg_in(step->node, 0), *target = sg_in(step->node, 1);
    if (!joined || !stays_computed(step->inputs[1], DEEPEST_TARGET))
        return (joining){false, SIZE_MAX};
    if (joined->rule != sg_onnx_concat || !target->items)
        return (joining){true, SIZE_MAX};
    size_t open = 0, foreign = 0, axis = 0, wild = SIZE_MAX, doubted = SIZE_MAX;
    for (size_t i = 0; i < joined->node->input_count; i++) {
        const sg_binding *measured = measured_for(joined->inputs[i]);
        bool is_computed = stays_computed(joined->inputs[i], DEEPEST_TARGET);
        ptrdiff_t count = sg_static_count(sg_in(joined->node, i), SG_MAX_RANK);
        for (; count > 0 && axis < target->item_count; count--, axis++) {
            bool is_copy = measured && measured->tensor->rank == x->rank && axis < x->rank &&
                           target->items[axis] == x->dims[axis];
            open += is_computed ? !is_copy : sg_size_is(target->items[axis], -1);
            wild = is_computed && !is_copy ? axis : wild;
            if (is_computed && is_copy && measured != step->inputs[0]) {
                foreign++;
                doubted = axis;
            }
        }
    }
    return (joining){open > 1, open == 1 ? wild : !open && foreign == 1 ? doubted : SIZE_MAX};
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
    if (is_fused && !(is_fixed && sg_follows_reshape(step)))
        sg_require_by(next->node, SG_OPTIMISER,
                      sg_size_truth(sg_walk_sizes(step->node->walk), false),
                      "does not load, since it is fused with a Reshape of %T to a computed shape,",
                      sg_in(step->node, 0));
}

/* An empty input has no size for a new -1. */
void sg_rewrite_reshape(const sg_onnx_step *step) {
    const sg_tensor *x = sg_in(step->node, 0), *result = step->outputs[0]->tensor;
    joining target = join_target(step);
    if (target.stays_computed)
        fuse_with_next(step);
    if (target.wild == SIZE_MAX || sg_size_is(sg_is_empty(x), 0))
        return;
    for (size_t axis = 0; axis < result->rank; axis++)
        if (axis != target.wild)
            sg_require_by(step->node, SG_OPTIMISER, sg_gt(result->dims[axis], 0),
                          "gets -1 for a size of %T, and the empty %T,", result, x);
}
