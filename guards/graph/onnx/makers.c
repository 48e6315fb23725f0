/* Operators that make a tensor from sizes and attributes. */
#include "guards/graph/onnx/rules.h"

static sg_numbers listed_numbers(sg_work *work, const void *source, size_t count) {
    const sg_onnx_attribute *list = source;
    (void)work, (void)count;
    return (sg_numbers){list->integers.items, list->reals.items};
}

static sg_tensor *constant_of(const sg_node *node, const sg_onnx_attribute *value,
                              const char *name) {
    const char *kind = sg_after(name, "value_");
    if (value->tensor)
        return sg_constant(node, value->tensor);
    if (value->sparse)
        return sg_sparse_constant(node, value->sparse);
    if (!kind || !*kind)
        sg_malformed(node, "it has no value");
    sg_element_type type = *kind == 'i' ? SG_INT64 : sg_onnx_element_type(*kind == 'f' ? 1 : 8);
    if (kind[strlen(kind) - 1] != 's')
        return sg_scalar(node, type,
                         *kind == 'i' ? sg_number(node, value->integer)
                                      : sg_size_real(sg_walk_sizes(node->walk), value->real));
    size_t count = value->integers.count + value->reals.count + value->texts.count;
    if (count != (*kind == 'i' ? value->integers.count : *kind == 'f' ? value->reals.count : count))
        sg_malformed(node, "its value has the wrong type");
    sg_tensor *list = sg_tensor_new(node, type, SG_SHAPE(sg_number(node, (int64_t)count)));
    sg_follow_constant(list, listed_numbers, value);
    return list;
}

void sg_onnx_constant(sg_node *node) {
    const sg_onnx_attributes *attributes = &((const sg_onnx_node *)node->source)->attributes;
    const char *name = attributes->count == 1 ? attributes->items[0]->name : "";
    const sg_onnx_attribute *value = sg_attribute(node, name);
    if (!value || !node->output_count)
        sg_malformed(node, "it needs one value and an output");
    node->outputs[0] = constant_of(node, value, name);
    node->outputs[0]->is_weight = true;
}

void sg_onnx_constant_of_shape(sg_node *node) {
    const sg_onnx_attribute *value = sg_attribute(node, "value");
    const sg_tensor *fill = value && value->tensor
                                ? sg_constant(node, value->tensor)
                                : sg_scalar(node, SG_FLOAT32, sg_number(node, 0));
    sg_shape shape = sg_list(node, sg_in(node, 0));
    sg_require_sizes(node, shape);
    sg_follow_fill(sg_give(node, 0, fill->type, shape), sg_single(node, fill));
}

static int64_t clamped_axis(int64_t axis, int64_t rank) {
    axis = axis < 0 ? axis + rank : axis;
    return axis < 0 ? 0 : axis > rank ? rank : axis;
}

void sg_onnx_shape_of(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    int64_t rank = (int64_t)x->rank;
    int64_t start = clamped_axis(sg_integer_attribute(node, "start", 0), rank);
    int64_t end = clamped_axis(sg_integer_attribute(node, "end", rank), rank);
    end = end < start ? start : end;
    sg_follow_list(sg_give(node, 0, SG_INT64, SG_SHAPE(sg_number(node, end - start))),
                   sg_dims_between(x, (size_t)start, (size_t)end));
}

void sg_onnx_size(sg_node *node) {
    sg_follow_fill(sg_give(node, 0, SG_INT64, SG_SCALAR), sg_element_count(sg_in(node, 0)));
}

/* The difference is taken in the operands' type, and the quotient in doubles. */
static sg_size steps_between(const sg_node *node, sg_size start, sg_size limit, sg_size step) {
    const sg_tensor *first = sg_in(node, 0);
    sg_size span = sg_calculate(first, SG_MINUS, limit, start);
    if (sg_whole_number(span) && sg_whole_number(step))
        return sg_ceil_div(sg_whole_number(span), sg_whole_number(step));
    return sg_real_to_integer(SG_CEIL, sg_real_apply(SG_TRUE_DIV, span, step, 53));
}

void sg_onnx_range(sg_node *node) {
    sg_size start = sg_single(node, sg_in(node, 0)), limit = sg_single(node, sg_in(node, 1));
    sg_size step = sg_single(node, sg_in(node, 2));
    if (sg_whole_number(step))
        sg_require(node, sg_ne(sg_whole_number(step), 0), "has a step of 0");
    sg_size count = sg_max(steps_between(node, start, limit, step), 0);
    if (!count && step && (sg_in(node, 0)->from_data || sg_in(node, 1)->from_data))
        count = sg_unknown(node, SG_COMPUTED, sg_int_of(0), NULL);
    sg_follow_range(sg_give(node, 0, sg_in(node, 0)->type, SG_SHAPE(count)), start, step);
}

void sg_onnx_eye_like(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 2);
    sg_give(node, 0, sg_type_attribute(node, "dtype", x->type), sg_shape_of(x))->from_data = false;
}

void sg_onnx_one_hot(sg_node *node) {
    const sg_tensor *indices = sg_in(node, 0), *values = sg_in(node, 2);
    sg_size depth = sg_single(node, sg_in(node, 1));
    depth = sg_size_is_real(depth) ? sg_real_to_integer(SG_TRUNC, depth) : depth;
    sg_require_shape(node, values, SG_SHAPE(sg_number(node, 2)), "values");
    sg_require(node, sg_gt(depth, 0), "has a depth of %S", depth);
    sg_shape shape = sg_shape_of(indices);
    size_t axis = sg_axis_attribute(node, -1, indices->rank + 1);
    sg_require_by(node, SG_KERNEL, sg_gt(sg_extent_between(indices, 0, axis), 0),
                  "encodes the empty %T", indices);
    sg_shape_insert(node->work, &shape, axis, depth);
    sg_follow_one_hot(sg_give(node, 0, values->type, shape), indices, values, axis);
}

/* Chance decides the values, as the data would. */
void sg_onnx_random(sg_node *node) {
    sg_shape shape = sg_list_operand(node, 0, "shape");
    sg_require_sizes(node, shape);
    sg_give(node, 0, sg_type_attribute(node, "dtype", SG_FLOAT32), shape)->from_data = true;
}

void sg_onnx_random_like(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_give(node, 0, sg_type_attribute(node, "dtype", x->type), sg_shape_of(x))->from_data = true;
}

void sg_onnx_multinomial(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 2);
    sg_size samples = sg_number(node, sg_integer_attribute(node, "sample_size", 1));
    sg_require(node, sg_and(sg_not(sg_is_empty(x)), sg_gt(samples, 0)), "samples from %T", x);
    sg_tensor *result =
        sg_give(node, 0, sg_type_attribute(node, "dtype", SG_INT32), SG_SHAPE(x->dims[0], samples));
    result->from_data = true;
    sg_follow_choice_of_place(result, result, x->dims[1]);
}

void sg_onnx_window_function(sg_node *node) {
    sg_size length = sg_single(node, sg_in(node, 0));
    sg_require_sizes(node, SG_SHAPE(length));
    sg_give(node, 0, sg_type_attribute(node, "output_datatype", SG_FLOAT32), SG_SHAPE(length));
}

void sg_onnx_mel_weights(sg_node *node) {
    sg_size bins = sg_single(node, sg_in(node, 0)), length = sg_single(node, sg_in(node, 1));
    sg_require_sizes(node, SG_SHAPE(bins, length));
    sg_give(node, 0, sg_type_attribute(node, "output_datatype", SG_FLOAT32),
            SG_SHAPE(sg_add(sg_div(length, 2), 1), bins));
}

void sg_onnx_affine_grid(sg_node *node) {
    sg_shape size = sg_list(node, sg_in(node, 1)), shape = {0};
    if (size.count != 4 && size.count != 5)
        sg_refuse(node, "makes a grid for %T", sg_shown(node, size));
    sg_size space = sg_number(node, (int64_t)size.count - 2);
    sg_require_sizes(node, size);
    sg_require_shape_by(node, SG_TOLERATED, sg_in(node, 0),
                        SG_SHAPE(size.items[0], space, sg_add(space, 1)), "theta");
    for (size_t axis = 2; axis < size.count; axis++)
        sg_require_by(node, SG_UNRELIABLE, sg_gt(size.items[axis], 0),
                      "makes a grid for the empty %T", sg_shown(node, size));
    sg_shape_append(node->work, &shape, size);
    sg_shape_remove(&shape, 1);
    SG_PUSH(node->work, shape, space);
    sg_give(node, 0, sg_in(node, 0)->type, shape);
}
