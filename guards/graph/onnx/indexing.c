/* Operators that read or write at indices. */
#include "guards/graph/onnx/rules.h"

static sg_shape taken_shape(const sg_node *node, const sg_tensor *x, const sg_tensor *indices,
                            size_t axis) {
    sg_require_indices(node, indices, x->dims[axis], true);
    sg_shape shape = sg_dims_between(x, 0, axis);
    sg_shape_append(node->work, &shape, sg_shape_of(indices));
    sg_shape_append(node->work, &shape, sg_dims_between(x, axis + 1, x->rank));
    return shape;
}

void sg_onnx_gather(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *indices = sg_in(node, 1);
    size_t axis = sg_axis_attribute(node, 0, x->rank);
    sg_follow_take(sg_give(node, 0, x->type, taken_shape(node, x, indices, axis)), x, indices, axis,
                   false);
}

/* A byte holds several of the table's numbers. */
void sg_onnx_gather_quantized(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    size_t axis = sg_axis(node, sg_integer_attribute(node, "gather_axis", 0), x->rank);
    sg_shape shape = taken_shape(node, x, sg_in(node, 1), axis), scales = sg_shape_of(x);
    size_t along = sg_axis(node, sg_integer_attribute(node, "quantize_axis", 1), x->rank);
    sg_size each = sg_div(sg_number(node, x->type.bits),
                          x->type.bits == 8 ? sg_integer_attribute(node, "bits", 4) : x->type.bits);
    if (shape.count)
        shape.items[shape.count - 1] = sg_mul(shape.items[shape.count - 1], each);
    scales.items[along] =
        sg_ceil_div(sg_mul(x->dims[along], each),
                    sg_number(node, sg_integer_attribute(node, "block_size", 128)));
    sg_require_shape(node, sg_in(node, 2), scales, "scales");
    sg_give(node, 0, sg_in(node, 2)->type, shape);
}

static size_t require_along(const sg_node *node, const sg_tensor *x, const sg_tensor *indices) {
    size_t axis = sg_axis_attribute(node, 0, x->rank);
    if (indices->rank != x->rank)
        sg_refuse(node, "indexes %T with %T", x, indices);
    for (size_t i = 0; i < x->rank; i++)
        if (i != axis)
            sg_require(node, sg_le(indices->dims[i], x->dims[i]), "indexes %T with %T", x, indices);
    sg_require_indices(node, indices, x->dims[axis], true);
    return axis;
}

void sg_onnx_gather_elements(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *indices = sg_in(node, 1);
    size_t axis = require_along(node, x, indices);
    sg_follow_take(sg_give(node, 0, x->type, sg_shape_of(indices)), x, indices, axis, true);
}

static void give_scattered(sg_node *node) {
    sg_tensor *result = sg_give_like(node, 0, sg_in(node, 0));
    if (!sg_attribute(node, "reduction") || sg_attribute_is(node, "reduction", "none"))
        sg_follow_mixture(result, sg_in(node, 0), sg_in(node, 2));
}

void sg_onnx_scatter_elements(sg_node *node) {
    sg_require_shape(node, sg_in(node, 2), sg_shape_of(sg_in(node, 1)), "updates");
    require_along(node, sg_in(node, 0), sg_in(node, 1));
    give_scattered(node);
}

/* The last axis of the indices holds a position in `x`, after `batch` axes that the two share. */
static sg_shape selected_shape(const sg_node *node, size_t batch, sg_tensor_list *columns) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, batch + 1);
    const sg_tensor *indices = sg_in_of_least_rank(node, 1, batch + 1);
    size_t last = indices->rank - 1;
    sg_require(node, sg_le(indices->dims[last], (int64_t)(x->rank - batch)), "indexes %T with %T",
               x, indices);
    for (size_t i = 0; i < batch; i++)
        sg_require_by(node, SG_TOLERATED, sg_eq(x->dims[i], indices->dims[i]), "indexes %T with %T",
                      x, indices);
    size_t depth = 0;
    for (; !sg_split_on(node, sg_le(indices->dims[last], (int64_t)depth)); depth++) {
        const sg_tensor *column =
            sg_piece(node, indices, last, sg_number(node, (int64_t)depth), NULL);
        sg_require_indices(node, column, x->dims[batch + depth], true);
        SG_PUSH(node->work, *columns, column);
    }
    sg_shape shape = sg_dims_between(indices, 0, last);
    sg_shape_append(node->work, &shape, sg_dims_between(x, batch + depth, x->rank));
    return shape;
}

void sg_onnx_gather_nd(sg_node *node) {
    int64_t batch = sg_integer_attribute(node, "batch_dims", 0);
    if (batch < 0 || batch > SG_MAX_RANK)
        sg_malformed(node, "`batch_dims` is out of range");
    sg_tensor_list columns = {0};
    sg_shape shape = selected_shape(node, (size_t)batch, &columns);
    sg_follow_positions(sg_give(node, 0, sg_in(node, 0)->type, shape), sg_in(node, 0), columns,
                        (size_t)batch);
}

void sg_onnx_scatter_nd(sg_node *node) {
    sg_require_shape(node, sg_in(node, 2), selected_shape(node, 0, &(sg_tensor_list){0}),
                     "updates");
    give_scattered(node);
}

void sg_onnx_tensor_scatter(sg_node *node) {
    const sg_tensor *cache = sg_in(node, 0), *update = sg_in(node, 1), *starts = sg_maybe(node, 2);
    size_t axis = sg_axis_attribute(node, -2, cache->rank);
    sg_shape shape = sg_shape_of(cache);
    shape.items[axis] = NULL;
    sg_require_shape(node, update, shape, "update");
    sg_require_shape(node, starts, SG_SHAPE(cache->dims[0]), "starts");
    sg_size room = sg_sub(cache->dims[axis], update->dims[axis]);
    sg_require(node, sg_ge(room, 0), "writes %T into %T", update, cache);
    if (starts && !sg_attribute_is(node, "mode", "circular"))
        sg_require_indices(node, starts, sg_add(room, 1), false);
    sg_give_like(node, 0, cache);
}

void sg_onnx_loss(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2), *labels = sg_in(node, 1);
    sg_shape shape = sg_shape_of(x);
    sg_shape_remove(&shape, 1);
    sg_require_elements(node, x);
    sg_require_shape_by(node, SG_TOLERATED, labels, shape, "labels");
    sg_require_shape(node, sg_maybe(node, 2), SG_SHAPE(x->dims[1]), "weights");
    const sg_onnx_attribute *ignored = sg_attribute(node, "ignore_index");
    if (ignored) {
        sg_tensor *skips = sg_tensor_new(node, SG_BOOL, shape);
        sg_tensor *used = sg_tensor_new(node, labels->type, shape);
        sg_follow_arithmetic(skips, SG_EQUAL, labels,
                             sg_scalar(node, SG_INT64, sg_number(node, ignored->integer)));
        sg_follow_where(used, skips, sg_scalar(node, labels->type, sg_number(node, 0)), labels);
        labels = used;
    }
    sg_require_indices(node, labels, x->dims[1], true);
    sg_give(node, 0, x->type, sg_attribute_is(node, "reduction", "none") ? shape : SG_SCALAR);
    sg_give_like(node, 1, x);
}
