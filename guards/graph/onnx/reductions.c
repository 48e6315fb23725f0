/* Operators that combine the elements along axes, and normalisations. */
#include "guards/graph/onnx/rules.h"

/* ONNX Runtime overlooks a negative axis of an empty input, and gives another shape. */
static sg_shape reduced_shape(const sg_node *node, const sg_tensor *x, sg_integers listed,
                              uint64_t axes) {
    bool keeps = sg_integer_attribute(node, "keepdims", 1);
    for (size_t i = 0; i < listed.count; i++) {
        sg_size extent = x->dims[sg_axis(node, listed.items[i], x->rank)];
        if (listed.items[i] < 0)
            sg_require_by(node, SG_UNRELIABLE,
                          sg_or(sg_not(sg_is_empty(x)), sg_eq(extent, keeps ? 1 : -1)),
                          "overlooks a negative axis of the empty %T", x);
    }
    sg_shape shape = {0};
    for (size_t axis = 0; axis < x->rank; axis++)
        if (keeps || !(axes >> axis & 1))
            SG_PUSH(node->work, shape, axes >> axis & 1 ? sg_number(node, 1) : x->dims[axis]);
    return shape;
}

void sg_onnx_reduce(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_integers listed = sg_fixed_operand(node, 1, "axes");
    uint64_t axes = sg_axis_set(node, listed, x->rank, true);
    /* ONNX Runtime overlooks `noop_with_empty_axes` on an empty input. */
    if (!axes && x->rank &&
        (!sg_integer_attribute(node, "noop_with_empty_axes", 0) ||
         (sg_follows_runtime(node) && sg_split_on(node, sg_is_empty(x)))))
        axes = UINT64_MAX >> (SG_MAX_RANK - x->rank);
    sg_follow_reduction(sg_give(node, 0, x->type, reduced_shape(node, x, listed, axes)),
                        (sg_arithmetic)node->variant, x, axes);
}

void sg_onnx_arg_extreme(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    int64_t listed = sg_integer_attribute(node, "axis", 0);
    size_t axis = sg_axis(node, listed, x->rank);
    sg_shape shape = reduced_shape(node, x, (sg_integers){&listed, 1, 0}, (uint64_t)1 << axis);
    sg_tensor *result = sg_give(node, 0, SG_INT64, shape);
    sg_require(node, sg_or(sg_gt(x->dims[axis], 0), sg_is_empty(result)),
               "looks along an empty axis of %T", x);
    sg_follow_choice_of_place(result, x, x->dims[axis]);
}

void sg_onnx_cumulate(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_integers axes = sg_fixed_operand(node, 1, "axes");
    if (axes.count != 1)
        sg_malformed(node, "it needs one axis");
    size_t axis = sg_axis(node, axes.items[0], x->rank);
    sg_tensor *result = sg_give_like(node, 0, x);
    if (node->variant == SG_PLUS && !sg_integer_attribute(node, "reverse", 0))
        sg_follow_running_sum(result, x, axis, sg_integer_attribute(node, "exclusive", 0));
}

void sg_onnx_softmax(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    bool is_norm = strcmp(node->op, "LpNormalization") == 0;
    bool is_old = sg_version(node) < 13 && !is_norm;
    size_t axis = sg_axis_attribute(node, is_old && !sg_attribute(node, "opset") ? 1 : -1, x->rank);
    if (node->variant == SG_QUANTIZED_FORM)
        sg_require_elements(node, x);
    if (is_norm)
        sg_require_by(node, SG_KERNEL, sg_gt(x->dims[axis], 0), "normalises an empty axis of %T",
                      x);
    sg_give_like(node, 0, x);
}

static void require_channels(const sg_node *node, size_t first, size_t end, sg_size channels) {
    for (size_t i = first; i < end; i++)
        sg_require_shape(node, sg_maybe(node, i), SG_SHAPE(channels), "weights");
}

void sg_onnx_batch_norm(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    sg_shape shape = x->rank > 1 ? sg_dims_between(x, 1, 2) : SG_SHAPE(sg_number(node, 1));
    if (!sg_integer_attribute(node, "spatial", 1))
        shape = sg_dims_between(x, 1, x->rank);
    sg_give_like(node, 0, x);
    for (size_t i = 1; i < 5; i++) {
        sg_require_shape(node, sg_in(node, i), shape, "weights");
        sg_give(node, i, sg_in(node, 3)->type, shape);
    }
}

void sg_onnx_instance_norm(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 3);
    require_channels(node, 1, 3, x->dims[1]);
    sg_give_like(node, 0, x);
}

/* ONNX Runtime runs it as the function that defines it, whose reshapes refuse an empty input. */
void sg_onnx_group_norm(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2);
    sg_size groups = sg_number(node, sg_positive_attribute(node, "num_groups"));
    sg_require(node, sg_and(sg_eq(sg_mod(x->dims[1], groups), 0), sg_not(sg_is_empty(x))),
               "cuts %T into %S groups", x, groups);
    require_channels(node, 1, 3, sg_version(node) < 21 ? groups : x->dims[1]);
    sg_give_like(node, 0, x);
}

void sg_onnx_layer_norm(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    size_t axis = sg_axis_attribute(node, -1, x->rank);
    sg_shape shape = sg_shape_of(x);
    sg_require_by(node, SG_KERNEL, sg_gt(sg_extent_between(x, axis, x->rank), 0),
                  "normalises the empty %T", x);
    sg_require_broadcasts_to(node, sg_in(node, 1), shape);
    sg_require_broadcasts_to(node, sg_maybe(node, 2), shape);
    sg_give_like(node, 0, x);
    while (axis < x->rank)
        shape.items[axis++] = sg_number(node, 1);
    for (size_t i = 1; i < node->output_count; i++)
        sg_give(node, i, SG_FLOAT32, shape);
}

void sg_onnx_local_response_norm(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 4);
    sg_require_by(node, SG_UNRELIABLE, sg_or(sg_gt(x->dims[1], 0), sg_eq(x->dims[0], 0)),
                  "gets the empty %T", x);
    sg_give_like(node, 0, x);
}

void sg_onnx_mean_variance_norm(sg_node *node) {
    sg_integers axes = sg_integers_attribute(node, "axes");
    const sg_tensor *x = sg_in_of_least_rank(node, 0, axes.count ? 1 : 4);
    sg_axis_set(node, axes, x->rank, true);
    sg_give_like(node, 0, x);
}

/* The skip may lack the batch, or have a batch of 1. */
void sg_onnx_skip_layer_norm(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2), *skip = sg_in_of_least_rank(node, 1, 2);
    sg_shape shape = sg_shape_of(x);
    sg_size hidden = x->dims[x->rank - 1];
    sg_size fits = sg_size_truth(sg_walk_sizes(node->walk), x->rank <= 3 && skip->rank <= x->rank);
    fits = sg_and(fits, sg_eq(skip->dims[skip->rank - 1], hidden));
    fits = sg_and(fits, sg_eq(skip->dims[skip->rank - 2], x->dims[x->rank - 2]));
    sg_require(node, fits, "adds %T to %T", skip, x);
    sg_require_by(node, SG_TOLERATED, sg_broadcasts_to(skip, shape), "adds %T to %T", skip, x);
    require_channels(node, 2, 5, hidden);
    sg_give_like(node, 0, x);
    sg_give_like(node, 3, x);
    shape.items[x->rank - 1] = sg_number(node, 1);
    sg_give(node, 1, SG_FLOAT32, shape);
    sg_give(node, 2, SG_FLOAT32, shape);
}
