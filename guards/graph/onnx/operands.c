/* A node's inputs, attributes and outputs. */
#include "guards/graph/onnx/rules.h"

enum {
    LONGEST_LIST = 1 << 16
};

void sg_malformed(const sg_node *node, const char *problem) {
    sg_fail(node->work, SG_INVALID, "%s %s is malformed: %s", node->op, node->name, problem);
}

const sg_tensor *sg_maybe(const sg_node *node, size_t index) {
    const sg_tensor *tensor = index < node->input_count ? node->inputs[index] : NULL;
    if (tensor && tensor->sequence)
        sg_malformed(node, sg_format(node->work, "its input %zu is no tensor", index));
    return tensor;
}

const sg_tensor *sg_in(const sg_node *node, size_t index) {
    const sg_tensor *tensor = sg_maybe(node, index);
    if (!tensor)
        sg_malformed(node, sg_format(node->work, "its input %zu is missing", index));
    return tensor;
}

const sg_tensor *sg_in_of_rank(const sg_node *node, size_t index, size_t rank) {
    const sg_tensor *tensor = sg_in(node, index);
    if (tensor->rank != rank)
        sg_refuse(node, "gets %T, and needs %S dimensions", tensor, sg_number(node, (int64_t)rank));
    return tensor;
}

const sg_tensor *sg_in_of_least_rank(const sg_node *node, size_t index, size_t rank) {
    const sg_tensor *tensor = sg_in(node, index);
    if (tensor->rank < rank)
        sg_refuse(node, "gets %T, and needs %S or more dimensions", tensor,
                  sg_number(node, (int64_t)rank));
    return tensor;
}

sg_tensor_list sg_ins(const sg_node *node, size_t first, size_t step) {
    sg_tensor_list list = {0};
    for (size_t i = first; i == first || i < node->input_count; i += step)
        SG_PUSH(node->work, list, sg_in(node, i));
    return list;
}

const sg_onnx_attribute *sg_attribute(const sg_node *node, const char *name) {
    const sg_onnx_attribute *own =
        sg_find_attribute(&((const sg_onnx_node *)node->source)->attributes, name);
    const sg_frame *frame = node->frame;
    if (!own || !own->reference || !*own->reference)
        return own;
    if (!frame->call)
        sg_malformed(node, "an attribute refers to a function that it is not in");
    const sg_onnx_attribute *passed = sg_attribute(frame->call, own->reference);
    if (passed && passed->graph)
        sg_give_up(node, "its graph is an argument of a function");
    return passed ? passed : sg_find_attribute(&frame->function->defaults, own->reference);
}

int64_t sg_integer_attribute(const sg_node *node, const char *name, int64_t otherwise) {
    const sg_onnx_attribute *attribute = sg_attribute(node, name);
    return attribute ? attribute->integer : otherwise;
}

int64_t sg_positive_attribute(const sg_node *node, const char *name) {
    int64_t value = sg_integer_attribute(node, name, 0);
    if (value < 1 || value > INT32_MAX)
        sg_malformed(node, sg_format(node->work, "`%s` must be a positive number", name));
    return value;
}

sg_integers sg_integers_attribute(const sg_node *node, const char *name) {
    const sg_onnx_attribute *attribute = sg_attribute(node, name);
    return attribute ? (sg_integers){attribute->integers.items, attribute->integers.count, 0}
                     : (sg_integers){0};
}

bool sg_attribute_is(const sg_node *node, const char *name, const char *text) {
    const sg_onnx_attribute *attribute = sg_attribute(node, name);
    return attribute && attribute->text && strcmp(attribute->text, text) == 0;
}

sg_element_type sg_type_attribute(const sg_node *node, const char *name,
                                  sg_element_type otherwise) {
    int64_t code = sg_integer_attribute(node, name, 0);
    return code ? sg_onnx_element_type(code) : otherwise;
}

size_t sg_axis(const sg_node *node, int64_t axis, size_t rank) {
    if (axis < -(int64_t)rank || axis >= (int64_t)rank)
        sg_refuse(node, "uses the axis %S of %S", sg_number(node, axis),
                  sg_number(node, (int64_t)rank));
    return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

size_t sg_axis_attribute(const sg_node *node, int64_t otherwise, size_t rank) {
    return sg_axis(node, sg_integer_attribute(node, "axis", otherwise), rank);
}

uint64_t sg_axis_set(const sg_node *node, sg_integers axes, size_t rank, bool may_repeat) {
    uint64_t set = 0;
    if (rank > SG_MAX_RANK)
        sg_give_up(node, "it has more than 64 dimensions");
    for (size_t i = 0; i < axes.count; i++) {
        uint64_t bit = (uint64_t)1 << sg_axis(node, axes.items[i], rank);
        if (set & bit && !may_repeat)
            sg_refuse(node, "uses the axis %S twice", sg_number(node, axes.items[i]));
        set |= bit;
    }
    return set;
}

/* A length that depends on the sizes is split into cases. */
static size_t length_of(const sg_node *node, const sg_tensor *tensor) {
    ptrdiff_t count = sg_static_count(tensor, LONGEST_LIST);
    sg_size all = count < 0 ? sg_element_count(tensor) : NULL;
    bool is_short = all && sg_size_proved(sg_le(all, SG_MAX_RANK));
    for (int64_t i = 0; is_short && count < 0; i++)
        count = sg_split_on(node, sg_le(all, i)) ? i : -1;
    if (count < 0)
        sg_give_up(node, "the length of a list that it takes could not be followed");
    return (size_t)count;
}

sg_shape sg_list(const sg_node *node, const sg_tensor *tensor) {
    size_t count = length_of(node, tensor);
    sg_shape list = {SG_NEW(node->work, sg_size, count), count, count};
    for (size_t i = 0; i < count; i++)
        list.items[i] = sg_flat_element(tensor, sg_number(node, (int64_t)i));
    return list;
}

sg_size sg_single(const sg_node *node, const sg_tensor *tensor) {
    sg_require(node, sg_eq(sg_element_count(tensor), 1), "gets %T where it needs one number",
               tensor);
    return sg_flat_element(tensor, sg_number(node, 0));
}

sg_shape sg_list_operand(const sg_node *node, size_t index, const char *attribute) {
    const sg_tensor *tensor = sg_maybe(node, index);
    if (tensor && !sg_is_integral(tensor->type))
        sg_malformed(node, sg_format(node->work, "its %s are no integers", attribute));
    if (tensor)
        return sg_list(node, tensor);
    sg_integers integers = sg_integers_attribute(node, attribute);
    sg_shape list = {0};
    for (size_t i = 0; i < integers.count; i++)
        SG_PUSH(node->work, list, sg_number(node, integers.items[i]));
    return list;
}

sg_integers sg_fixed_operand(const sg_node *node, size_t index, const char *attribute) {
    if (!sg_maybe(node, index))
        return sg_integers_attribute(node, attribute);
    sg_shape list = sg_list_operand(node, index, attribute);
    sg_integers integers = {SG_NEW(node->work, int64_t, list.count), list.count, list.count};
    for (size_t i = 0; i < list.count; i++)
        if (!sg_size_constant(list.items[i], &integers.items[i]))
            sg_give_up(node, sg_format(node->work, "its %s are not constant", attribute));
    return integers;
}

const sg_tensor *sg_shown(const sg_node *node, sg_shape shape) {
    return sg_tensor_new(node, SG_FLOAT32, shape);
}

void sg_require_sizes(const sg_node *node, sg_shape sizes) {
    for (size_t i = 0; i < sizes.count; i++)
        if (!sg_size_holds(sg_ge(sizes.items[i], 0)))
            sg_require(node, sg_ge(sizes.items[i], 0), "asks for the shape %T",
                       sg_shown(node, sizes));
}

sg_tensor *sg_give_like(sg_node *node, size_t index, const sg_tensor *like) {
    return sg_give(node, index, like->type, (sg_shape){(sg_size *)like->dims, like->rank, 0});
}

sg_tensor *sg_give_view(sg_node *node, const sg_tensor *source, sg_shape shape) {
    sg_tensor *view = sg_give(node, 0, source->type, shape);
    sg_follow_reshape(view, source);
    sg_mark_view(view, source);
    return view;
}

void sg_require_parameter(const sg_node *node, size_t index, sg_size count) {
    const sg_tensor *tensor = sg_maybe(node, index);
    if (!tensor)
        return;
    sg_size fits = sg_eq(sg_element_count(tensor), 1);
    if (count && tensor->rank == 1)
        fits = sg_or(fits, sg_eq(tensor->dims[0], count));
    sg_require(node, fits, "gets %T as a scale or a zero point", tensor);
}

void sg_require_elements(const sg_node *node, const sg_tensor *tensor) {
    sg_require_by(node, SG_UNRELIABLE, sg_not(sg_is_empty(tensor)), "gets the empty %T", tensor);
}
