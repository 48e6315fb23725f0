/* Operators that cut, join and pad. */
#include "guards/graph/onnx/rules.h"

/* The listed axes, or else the first `count`. */
static sg_integers axes_or_first(const sg_node *node, size_t index, size_t count, size_t rank) {
    sg_integers axes = sg_fixed_operand(node, index, "axes");
    for (bool is_listed = axes.count; !is_listed && axes.count < count;)
        SG_PUSH(node->work, axes, (int64_t)axes.count);
    sg_axis_set(node, axes, rank, false);
    return axes;
}

/* No size reaches 2^62, so such a bound is the end of any axis. */
static sg_size position_on(sg_size bound, sg_size extent, int64_t least, sg_size most) {
    int64_t number;
    if (sg_size_constant(bound, &number) && (number >= INT64_MAX / 2 || number <= INT64_MIN / 2))
        return number > 0 ? most : sg_add(sg_mul(most, 0), least);
    sg_size is_forward = sg_ge(bound, 0);
    sg_size forward = sg_min(bound, most), backward = sg_max(sg_add(bound, extent), least);
    return sg_size_proved(is_forward) ? forward : sg_if(is_forward, forward, backward);
}

/* ONNX Runtime takes the largest integer of either width for "to the end", in both directions. */
static sg_size length_from(sg_size extent, sg_size *start, sg_size end, sg_size step,
                           bool is_forward) {
    bool to_the_end = sg_size_is(end, INT64_MAX) || sg_size_is(end, INT32_MAX);
    if (is_forward) {
        *start = position_on(*start, extent, 0, extent);
        end = to_the_end ? extent : position_on(end, extent, 0, extent);
        return sg_max(sg_ceil_div(sg_sub(end, *start), step), 0);
    }
    sg_size last = sg_sub(extent, 1);
    *start = sg_min(position_on(*start, extent, 0, last), last);
    end = to_the_end ? sg_sub(last, extent) : position_on(end, extent, -1, last);
    return sg_max(sg_ceil_div(sg_sub(*start, end), sg_sub(0, step)), 0);
}

sg_size sg_slice_length(sg_size extent, sg_size start, sg_size end, sg_size step) {
    sg_size same_start = start;
    return sg_if(sg_gt(step, 0), length_from(extent, &start, end, step, true),
                 length_from(extent, &same_start, end, step, false));
}

static sg_size slice_axis(const sg_node *node, sg_size extent, sg_size end, sg_stride *stride) {
    sg_require(node, sg_ne(stride->step, 0), "has a step of 0");
    return length_from(extent, &stride->start, end, stride->step,
                       sg_split_on(node, sg_gt(stride->step, 0)));
}

void sg_onnx_slice(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    sg_shape starts = sg_list_operand(node, 1, "starts"), ends = sg_list_operand(node, 2, "ends");
    sg_shape steps = sg_list_operand(node, 4, "steps"), shape = sg_shape_of(x);
    sg_integers axes = axes_or_first(node, 3, starts.count, x->rank);
    if (ends.count != starts.count || axes.count != starts.count ||
        (steps.count && steps.count != starts.count))
        sg_refuse(node, "slices %T with lists of different lengths", x);
    sg_stride *strides = sg_plain_strides(x);
    for (size_t i = 0; i < axes.count; i++) {
        size_t axis = sg_axis(node, axes.items[i], x->rank);
        strides[axis].start = starts.items[i];
        strides[axis].step = steps.count ? steps.items[i] : sg_number(node, 1);
        shape.items[axis] = slice_axis(node, x->dims[axis], ends.items[i], &strides[axis]);
    }
    sg_tensor *result = sg_give(node, 0, x->type, shape);
    bool from_data = result->from_data;
    sg_follow_strides(result, x, strides);
    result->from_data = from_data;
}

static sg_shape equal_parts(const sg_node *node, const sg_tensor *x, sg_size extent) {
    sg_size count = sg_number(node, (int64_t)node->output_count), part = sg_ceil_div(extent, count);
    sg_size last = sg_sub(extent, sg_mul(part, sg_sub(count, 1)));
    bool may_differ = sg_attribute(node, "num_outputs");
    sg_require(node, may_differ ? sg_gt(last, 0) : sg_eq(sg_mod(extent, count), 0),
               "splits %T into %S parts", x, count);
    sg_shape sizes = {0};
    while (sizes.count < node->output_count)
        SG_PUSH(node->work, sizes,
                !may_differ                            ? sg_div(extent, count)
                : sizes.count + 1 < node->output_count ? part
                                                       : last);
    return sizes;
}

void sg_onnx_split(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    size_t axis = sg_axis_attribute(node, 0, x->rank);
    sg_shape sizes = sg_list_operand(node, 1, "split");
    if (!node->output_count)
        sg_malformed(node, "it has no outputs");
    int64_t stated = sg_integer_attribute(node, "num_outputs", 0);
    if (sg_version(node) >= 18 &&
        (sg_maybe(node, 1) ? stated != 0 : (uint64_t)stated != node->output_count))
        sg_refuse(node, "needs either sizes, or `num_outputs` with its number of outputs,");
    if (!sizes.count)
        sizes = equal_parts(node, x, x->dims[axis]);
    else
        sg_require_parts(node, x, axis, sizes, sizes.count == node->output_count);
    sg_size start = sg_number(node, 0);
    for (size_t i = 0; i < sizes.count; i++) {
        sg_adopt(node, i, sg_piece(node, x, axis, start, sizes.items[i]));
        start = sg_add(start, sizes.items[i]);
    }
}

void sg_require_parts(const sg_node *node, const sg_tensor *x, size_t axis, sg_shape sizes,
                      bool has_as_many) {
    sg_size fits = sg_size_truth(sg_walk_sizes(node->walk), has_as_many), sum = sg_number(node, 0);
    for (size_t i = 0; i < sizes.count; i++) {
        fits = sg_and(fits, sg_ge(sizes.items[i], 0));
        sum = sg_add(sum, sizes.items[i]);
    }
    sizes.count = sizes.count < SG_MAX_RANK ? sizes.count : SG_MAX_RANK;
    sg_require(node, sg_and(fits, sg_eq(sum, x->dims[axis])), "splits %T into parts of %T", x,
               sg_shown(node, sizes));
}

static void require_joinable(const sg_node *node, const sg_tensor *a, const sg_tensor *b,
                             size_t axis) {
    sg_size is_empty = NULL;
    for (size_t i = 0; i < a->rank; i++) {
        sg_size same = a->rank != b->rank ? sg_size_truth(sg_walk_sizes(node->walk), false)
                       : i == axis        ? NULL
                                          : sg_eq(a->dims[i], b->dims[i]);
        if (!same || sg_size_holds(same))
            continue;
        is_empty = is_empty ? is_empty : sg_or(sg_is_empty(a), sg_is_empty(b));
        sg_require(node, sg_or(same, is_empty), "joins %T and %T", a, b);
        sg_require_by(node, SG_TOLERATED, same, "joins %T and %T", a, b);
    }
}

sg_tensor *sg_concatenation(sg_node *node, sg_tensor_list parts, int64_t listed_axis) {
    const sg_tensor *first = parts.items[0];
    size_t axis = sg_axis(node, listed_axis, first->rank);
    sg_shape shape = sg_shape_of(first);
    for (size_t i = 1; i < parts.count; i++) {
        const sg_tensor *next = parts.items[i];
        require_joinable(node, first, next, axis);
        for (size_t j = 0; j < shape.count; j++)
            shape.items[j] = j == axis ? sg_add(shape.items[j], next->dims[j])
                                       : sg_size_plainer(shape.items[j], next->dims[j]);
    }
    sg_tensor *result = sg_give(node, 0, first->type, shape);
    if (node->variant == SG_PLAIN_FORM)
        sg_follow_concat(result, parts, axis);
    return result;
}

void sg_onnx_concat(sg_node *node) {
    sg_concatenation(node, node->variant == SG_PLAIN_FORM ? sg_ins(node, 0, 1) : sg_ins(node, 2, 3),
                     sg_integer_attribute(node, "axis", 1));
}

/* Negative pads cut first, and what is left is then continued. */
static void require_edge(const sg_node *node, const sg_tensor *x, size_t axis, sg_size before,
                         sg_size after, const sg_tensor *pads) {
    sg_size extent = x->dims[axis], widest = sg_max(before, after);
    sg_size left = sg_add(extent, sg_add(sg_min(before, 0), sg_min(after, 0)));
    bool reflects = sg_attribute_is(node, "mode", "reflect");
    sg_size idle = sg_le(widest, 0);
    if (sg_attribute_is(node, "mode", "wrap"))
        sg_require_elements(node, x);
    sg_size stays_empty = sg_or(sg_gt(extent, 0), sg_le(sg_add(before, after), 0));
    sg_require(node, sg_if(sg_is_empty(x), stays_empty, sg_gt(left, 0)),
               "pads %T by %T from an empty edge", x, pads);
    if (sg_attribute_is(node, "mode", "wrap"))
        sg_require_by(node, SG_UNRELIABLE, sg_le(widest, left), "wraps %T more than once, by %T,",
                      x, pads);
    if (!reflects)
        return;
    sg_require(node, sg_or(sg_or(idle, sg_gt(left, 1)), sg_is_empty(x)), "reflects %T by %T", x,
               pads);
    sg_require_by(node, SG_TOLERATED, sg_or(idle, sg_lt(widest, left)), "reflects %T by %T", x,
                  pads);
}

static const sg_tensor *fill_of(const sg_node *node, const sg_tensor *x) {
    const sg_tensor *given = sg_maybe(node, 2);
    const sg_onnx_attribute *old = sg_attribute(node, "value");
    if (!given)
        return sg_scalar(node, x->type,
                         sg_size_real(sg_walk_sizes(node->walk), old ? old->real : 0));
    sg_require(node, sg_eq(sg_element_count(given), 1), "gets %T as its value", given);
    sg_tensor *fill = sg_tensor_new(node, given->type, SG_SCALAR);
    sg_follow_reshape(fill, given);
    return fill;
}

void sg_onnx_pad(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    sg_shape pads = sg_list_operand(node, 1, "pads"), shape = sg_shape_of(x),
             before = sg_shape_of(x);
    sg_integers axes = axes_or_first(node, 3, x->rank, x->rank);
    const sg_tensor *shown = sg_shown(node, pads);
    bool fills = !sg_attribute(node, "mode") || sg_attribute_is(node, "mode", "constant");
    if (pads.count != 2 * axes.count)
        sg_refuse(node, "pads %T by %T", x, shown);
    for (size_t axis = 0; axis < x->rank; axis++)
        before.items[axis] = sg_number(node, 0);
    for (size_t i = 0; i < axes.count; i++) {
        size_t axis = sg_axis(node, axes.items[i], x->rank);
        sg_size after = pads.items[axes.count + i];
        before.items[axis] = pads.items[i];
        shape.items[axis] = sg_add(x->dims[axis], sg_add(pads.items[i], after));
        sg_require(node, sg_ge(shape.items[axis], 0), "pads %T by %T", x, shown);
        if (!fills)
            require_edge(node, x, axis, pads.items[i], after, shown);
    }
    sg_tensor *result = sg_give(node, 0, x->type, shape);
    if (fills || sg_attribute_is(node, "mode", "edge"))
        sg_follow_pad(result, x, before.items, fills ? fill_of(node, x) : NULL);
    else
        sg_follow_mixture(result, x, NULL);
}

void sg_onnx_center_crop_pad(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_shape sizes = sg_list(node, sg_in(node, 1)), shape = sg_shape_of(x);
    sg_integers axes = axes_or_first(node, SIZE_MAX, x->rank, x->rank);
    if (sizes.count != axes.count)
        sg_refuse(node, "crops %T to %T", x, sg_shown(node, sizes));
    sg_require_sizes(node, sizes);
    for (size_t i = 0; i < axes.count; i++)
        shape.items[sg_axis(node, axes.items[i], x->rank)] = sizes.items[i];
    sg_give(node, 0, x->type, shape);
}

void sg_onnx_reverse_sequence(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2), *lengths = sg_in(node, 1);
    size_t time = sg_integer_attribute(node, "time_axis", 0) != 0;
    sg_require_shape(node, lengths, SG_SHAPE(x->dims[!time]), "lengths");
    sg_require_indices(node, lengths, sg_add(x->dims[time], 1), false);
    sg_follow_mixture(sg_give_like(node, 0, x), x, NULL);
}
