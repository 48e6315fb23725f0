/* Sequences of tensors, and optional values. */
#include "guards/graph/onnx/rules.h"

sg_tensor *sg_sequence_value(const sg_node *node, sg_sequence sequence) {
    sg_tensor *value = sg_tensor_new(node, sg_onnx_element_type(0), SG_SCALAR);
    sequence.items.capacity = 0;
    sequence.count = sequence.count ? sequence.count : sg_number(node, 0);
    value->sequence = sg_copy_in(node->work, &node->work->arena, &sequence, sizeof sequence);
    return value;
}

static void give_value(sg_node *node, const sg_tensor *value) {
    if (node->output_count)
        node->outputs[0] = (sg_tensor *)value;
}

static const sg_sequence *sequence_in(const sg_node *node, size_t index) {
    if (index >= node->input_count || !node->inputs[index] || !node->inputs[index]->sequence)
        sg_malformed(node, "it needs a sequence");
    return node->inputs[index]->sequence;
}

static sg_size length_of(const sg_sequence *sequence) {
    return sg_add(sequence->count, (int64_t)sequence->items.count);
}

/* The one with this index among those that follow the known tensors. */
static const sg_tensor *later_item(const sg_node *node, const sg_sequence *self, sg_size index) {
    if (self->repeated)
        return self->repeated;
    if (!self->step)
        return sg_piece(node, self->whole, self->axis, index, NULL);
    sg_size start = sg_mul(index, self->step);
    return sg_piece(node, self->whole, self->axis, start,
                    sg_min(self->step, sg_sub(self->whole->dims[self->axis], start)));
}

static sg_tensor_list all_items(const sg_node *node, const sg_sequence *self) {
    sg_tensor_list items = self->items;
    int64_t count;
    if (!sg_size_constant(self->count, &count) || count > 1 << 12)
        sg_give_up(node, "the length of its sequence varies");
    for (int64_t i = 0; i < count; i++)
        SG_PUSH(node->work, items, later_item(node, self, sg_number(node, i)));
    return items;
}

/* Optional takes any value, and SequenceEmpty none. */
void sg_onnx_sequence_construct(sg_node *node) {
    sg_tensor_list items = {0};
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            SG_PUSH(node->work, items, node->inputs[i]);
    give_value(node, sg_sequence_value(
                         node, (sg_sequence){.items = items, .is_optional = *node->op == 'O'}));
}

static const sg_tensor *optional_content(const sg_node *node) {
    const sg_tensor *value = node->input_count ? node->inputs[0] : NULL;
    if (!value || !value->sequence || !value->sequence->is_optional)
        return value;
    return value->sequence->items.count ? value->sequence->items.items[0] : NULL;
}

void sg_onnx_optional_has_element(sg_node *node) {
    sg_follow_fill(sg_give(node, 0, SG_BOOL, SG_SCALAR),
                   sg_number(node, optional_content(node) != NULL));
}

void sg_onnx_optional_element(sg_node *node) {
    if (!optional_content(node))
        sg_refuse(node, "takes the value of an empty optional");
    give_value(node, optional_content(node));
}

void sg_onnx_sequence_length(sg_node *node) {
    sg_follow_fill(sg_give(node, 0, SG_INT64, SG_SCALAR), length_of(sequence_in(node, 0)));
}

/* `room` is 1 where a position may be the one after the last. */
static sg_size position_in(const sg_node *node, size_t index, sg_size length, int64_t room) {
    sg_size position =
        sg_maybe(node, index) ? sg_single(node, sg_in(node, index)) : sg_sub(length, 1 - room);
    sg_require(node,
               sg_and(sg_ge(position, sg_sub(0, length)), sg_lt(position, sg_add(length, room))),
               "uses the position %S in a sequence of %S", position, length);
    return sg_size_proved(sg_ge(position, 0))
               ? position
               : sg_if(sg_lt(position, 0), sg_add(position, length), position);
}

void sg_onnx_sequence_at(sg_node *node) {
    const sg_sequence *self = sequence_in(node, 0);
    sg_size position = position_in(node, 1, length_of(self), 0);
    const sg_tensor *item = NULL;
    if (!sg_size_is(self->count, 0))
        item = later_item(node, self, sg_sub(position, (int64_t)self->items.count));
    for (size_t i = self->items.count; i--;) {
        const sg_tensor *own = self->items.items[i];
        sg_size is_here = sg_eq(position, (int64_t)i);
        const sg_tensor *either = item ? sg_either(node, is_here, own, item) : own;
        item = either ? either : sg_split_on(node, is_here) ? own : item;
    }
    if (!item)
        sg_give_up(node, "its sequence is empty");
    give_value(node, item);
}

static size_t fixed_position(const sg_node *node, size_t index, size_t count, int64_t room) {
    int64_t position;
    if (!sg_size_constant(position_in(node, index, sg_number(node, (int64_t)count), room),
                          &position))
        sg_give_up(node, "its position is not constant");
    return (size_t)position;
}

static bool has_one_shape(const sg_tensor *a, const sg_tensor *b) {
    bool is_same = a->rank == b->rank;
    for (size_t axis = 0; is_same && axis < a->rank; axis++)
        is_same = sg_size_proved(sg_eq(a->dims[axis], b->dims[axis]));
    return is_same;
}

void sg_onnx_sequence_insert(sg_node *node) {
    sg_sequence self = *sequence_in(node, 0);
    const sg_tensor *item = sg_in(node, 1);
    if (self.repeated && !sg_maybe(node, 2) && has_one_shape(self.repeated, item)) {
        self.count = sg_add(self.count, 1);
        give_value(node, sg_sequence_value(node, self));
        return;
    }
    sg_tensor_list old = all_items(node, &self), items = {0};
    size_t position = fixed_position(node, 2, old.count, 1);
    for (size_t i = 0; i <= old.count; i++)
        SG_PUSH(node->work, items, i == position ? item : old.items[i - (i > position)]);
    sg_tick(node->work, items.count);
    give_value(node, sg_sequence_value(node, (sg_sequence){.items = items}));
}

void sg_onnx_sequence_erase(sg_node *node) {
    sg_tensor_list old = all_items(node, sequence_in(node, 0)), items = {0};
    size_t position = fixed_position(node, 1, old.count, 0);
    for (size_t i = 0; i < old.count; i++)
        if (i != position)
            SG_PUSH(node->work, items, old.items[i]);
    give_value(node, sg_sequence_value(node, (sg_sequence){.items = items}));
}

void sg_onnx_split_to_sequence(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *split = sg_maybe(node, 1);
    sg_sequence self = {.whole = x, .axis = sg_axis_attribute(node, 0, x->rank)};
    if (split && split->rank) {
        sg_shape sizes = sg_list(node, split);
        sg_size start = sg_number(node, 0);
        sg_require_parts(node, x, self.axis, sizes, true);
        for (size_t i = 0; i < sizes.count; start = sg_add(start, sizes.items[i++]))
            SG_PUSH(node->work, self.items, sg_piece(node, x, self.axis, start, sizes.items[i]));
    } else {
        sg_size step = split ? sg_single(node, split) : sg_number(node, 1);
        sg_require(node, sg_gt(step, 0), "splits %T into parts of %S", x, step);
        self.count = sg_ceil_div(x->dims[self.axis], step);
        self.step = split || sg_integer_attribute(node, "keepdims", 1) ? step : NULL;
    }
    give_value(node, sg_sequence_value(node, self));
}

static const sg_tensor *with_new_axis(const sg_node *node, const sg_tensor *item, int64_t axis) {
    sg_shape shape = sg_shape_of(item);
    sg_shape_insert(node->work, &shape, sg_axis(node, axis, item->rank + 1), sg_number(node, 1));
    sg_tensor *longer = sg_tensor_new(node, item->type, shape);
    sg_follow_reshape(longer, item);
    return longer;
}

/* The tensors after the known ones, joined. Where there are none, it stands for a first one. */
static const sg_tensor *joined_rest(const sg_node *node, const sg_sequence *self, int64_t listed,
                                    bool stacks) {
    if (!self->repeated && self->step && !stacks &&
        sg_axis(node, listed, self->whole->rank) == self->axis)
        return self->whole;
    if (!self->repeated && self->step)
        sg_require(node,
                   sg_or(sg_le(self->count, 1),
                         sg_eq(sg_mod(self->whole->dims[self->axis], self->step), 0)),
                   "joins unequal parts of %T", self->whole);
    const sg_tensor *first = later_item(node, self, sg_number(node, 0));
    first = stacks ? with_new_axis(node, first, listed) : first;
    sg_shape shape = sg_shape_of(first);
    size_t axis = sg_axis(node, listed, first->rank);
    shape.items[axis] = sg_mul(shape.items[axis], self->count);
    sg_tensor *rest = sg_tensor_new(node, first->type, shape);
    rest->from_data = first->from_data;
    return rest;
}

void sg_onnx_concat_from_sequence(sg_node *node) {
    const sg_sequence *self = sequence_in(node, 0);
    int64_t axis = sg_integer_attribute(node, "axis", 0), count;
    bool stacks = sg_integer_attribute(node, "new_axis", 0);
    bool is_known = sg_size_constant(self->count, &count) && count <= SG_FEW_ELEMENTS;
    sg_tensor_list items = is_known ? all_items(node, self) : self->items, parts = {0};
    sg_require(node, sg_gt(length_of(self), 0), "joins an empty sequence");
    for (size_t i = 0; i < items.count; i++) {
        if (items.items[i]->sequence)
            sg_malformed(node, "its sequence holds no tensors");
        SG_PUSH(node->work, parts,
                stacks ? with_new_axis(node, items.items[i], axis) : items.items[i]);
    }
    if (!is_known && (!parts.count || sg_split_on(node, sg_gt(self->count, 0))))
        SG_PUSH(node->work, parts, joined_rest(node, self, axis, stacks));
    if (!parts.count)
        sg_give_up(node, "its sequence is empty");
    sg_concatenation(node, parts, axis);
}

void sg_onnx_sequence_map(sg_node *node) {
    size_t count = all_items(node, sequence_in(node, 0)).count;
    sg_tensor_list *results = SG_NEW_ZEROED(node->work, sg_tensor_list, node->output_count);
    for (size_t i = 0; i < count; i++) {
        sg_tensor_list inputs = {0};
        for (size_t j = 0; j < node->input_count; j++) {
            bool is_mapped = node->inputs[j] && node->inputs[j]->sequence;
            sg_tensor_list own = is_mapped ? all_items(node, sequence_in(node, j)) : inputs;
            if (is_mapped && own.count != count)
                sg_refuse(node, "maps sequences of different lengths");
            SG_PUSH(node->work, inputs, is_mapped ? own.items[i] : sg_in(node, j));
        }
        sg_tensor_list outputs = sg_run_body(node, inputs, node->output_count);
        for (size_t j = 0; j < node->output_count; j++)
            SG_PUSH(node->work, results[j], outputs.items[j]);
    }
    for (size_t j = 0; j < node->output_count; j++)
        node->outputs[j] = sg_sequence_value(node, (sg_sequence){.items = results[j]});
}
