/* Operators that move elements without changing them. */
#include "guards/graph/values.h"

/* Each rule uses the members that it needs. */
typedef struct move {
    const sg_tensor *source, *other;
    const sg_stride *strides;
    const sg_size *before;
    sg_tensor_list parts;
    size_t axis;
} move;

static void follow(sg_tensor *tensor, sg_element_rule *rule, move self) {
    bool from_data =
        (self.source && self.source->from_data) || (self.other && self.other->from_data);
    for (size_t i = 0; i < self.parts.count; i++)
        from_data |= self.parts.items[i]->from_data;
    if (self.source && self.source->has_bounds && !self.before)
        sg_bound_floats(tensor, self.source->low, self.source->high);
    sg_follow(tensor, from_data, rule, &self, sizeof self);
    tensor->callers = self.source ? self.source->callers : NULL;
    for (size_t i = 0; i < self.parts.count && !self.source && !tensor->callers; i++)
        tensor->callers = self.parts.items[i]->callers;
}

static sg_size *copy_position(const sg_tensor *tensor, const sg_size *at) {
    sg_size *copy = SG_NEW(tensor->maker->work, sg_size, tensor->rank);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        copy[axis] = at[axis];
    return copy;
}

sg_stride *sg_plain_strides(const sg_tensor *source) {
    const sg_node *node = source->maker;
    sg_stride *strides = SG_NEW(node->work, sg_stride, source->rank);
    for (size_t axis = 0; axis < source->rank; axis++)
        strides[axis] = (sg_stride){(ptrdiff_t)axis, sg_number(node, 0), sg_number(node, 1)};
    return strides;
}

static sg_size strided_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    sg_size *from = SG_NEW(tensor->maker->work, sg_size, self->source->rank);
    for (size_t axis = 0; axis < self->source->rank; axis++) {
        sg_stride stride = self->strides[axis];
        if (stride.axis >= (ptrdiff_t)tensor->rank)
            return NULL;
        from[axis] = stride.axis < 0 ? stride.start
                                     : sg_add(stride.start, sg_mul(stride.step, at[stride.axis]));
    }
    return sg_element(self->source, from);
}

void sg_follow_strides(sg_tensor *tensor, const sg_tensor *source, const sg_stride *strides) {
    follow(tensor, strided_element, (move){source, .strides = strides});
}

static sg_size broadcast_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    return sg_element(self->source, sg_broadcast_position(self->source, tensor, at));
}

void sg_follow_broadcast(sg_tensor *tensor, const sg_tensor *source) {
    follow(tensor, broadcast_element, (move){.source = source});
    if (!sg_is_integral(source->type) || !source->from_data || source->rank > tensor->rank)
        return;
    size_t added = tensor->rank - source->rank;
    sg_size copies = sg_extent_between(tensor, 0, added);
    for (size_t axis = 0; axis < source->rank; axis++)
        if (source->dims[axis] != tensor->dims[added + axis])
            copies = sg_size_is(source->dims[axis], 1) ? sg_mul(copies, tensor->dims[added + axis])
                                                       : NULL;
    if (copies) {
        tensor->rearranged = source->rearranged;
        tensor->rearranged.copies =
            source->rearranged.copies ? sg_mul(copies, source->rearranged.copies) : copies;
    }
}

/* Axes that both shapes start or end with keep their positions; only those between are merged. */
static sg_size reshaped_element(const sg_tensor *tensor, const sg_size *at) {
    const sg_tensor *source = ((const move *)tensor->recipe)->source;
    sg_size *from = SG_NEW(tensor->maker->work, sg_size, source->rank);
    sg_size zero = sg_number(tensor->maker, 0), index = zero;
    size_t first = 0, end = tensor->rank, own_first = 0, own_end = source->rank;
    while (first < end && own_first < own_end) {
        if (tensor->dims[first] == source->dims[own_first])
            from[own_first++] = at[first++];
        else if (tensor->dims[end - 1] == source->dims[own_end - 1])
            from[--own_end] = at[--end];
        else if (sg_size_is(tensor->dims[first], 1))
            first++;
        else if (sg_size_is(tensor->dims[end - 1], 1))
            end--;
        else if (sg_size_is(source->dims[own_first], 1))
            from[own_first++] = zero;
        else if (sg_size_is(source->dims[own_end - 1], 1))
            from[--own_end] = zero;
        else
            break;
    }
    for (; first < end; first++)
        index = sg_add(sg_mul(index, tensor->dims[first]), at[first]);
    for (size_t axis = own_end; axis-- > own_first;) {
        from[axis] = axis > own_first ? sg_mod(index, source->dims[axis]) : index;
        index = axis > own_first ? sg_div(index, source->dims[axis]) : index;
    }
    return sg_element(source, from);
}

void sg_follow_reshape(sg_tensor *tensor, const sg_tensor *source) {
    follow(tensor, reshaped_element, (move){.source = source});
    tensor->rearranged = source->rearranged;
}

static sg_size tiled_element(const sg_tensor *tensor, const sg_size *at) {
    const sg_tensor *source = ((const move *)tensor->recipe)->source;
    sg_size *from = SG_NEW(tensor->maker->work, sg_size, source->rank);
    for (size_t axis = 0, outer = tensor->rank - source->rank; axis < source->rank; axis++, outer++)
        from[axis] = source->dims[axis] == tensor->dims[outer]
                         ? at[outer]
                         : sg_mod(at[outer], source->dims[axis]);
    return sg_element(source, from);
}

void sg_follow_tile(sg_tensor *tensor, const sg_tensor *source) {
    if (source->rank <= tensor->rank)
        follow(tensor, tiled_element, (move){.source = source});
}

/* The parts after the first, as one tensor. */
static const sg_tensor *rest_of(const sg_tensor *tensor, sg_tensor_list parts, size_t axis) {
    sg_shape shape = sg_shape_of(tensor);
    sg_tensor *rest = sg_tensor_new(tensor->maker, tensor->type, shape);
    sg_follow_concat(rest, (sg_tensor_list){parts.items + 1, parts.count - 1, 0}, axis);
    return rest;
}

static sg_size joined_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    sg_tensor_list parts = self->parts;
    sg_size *from = copy_position(tensor, at), *place = &from[self->axis], is_first = NULL;
    for (; parts.count > 1; parts.items++, parts.count--) {
        is_first = sg_lt(*place, parts.items[0]->dims[self->axis]);
        if (!sg_size_is(is_first, 0))
            break;
        *place = sg_sub(*place, parts.items[0]->dims[self->axis]);
    }
    if (parts.count == 1 || sg_size_holds(is_first))
        return sg_calculate(tensor, SG_CONVERTED, sg_element(parts.items[0], from), NULL);
    sg_size *later = copy_position(tensor, from);
    later[self->axis] = sg_sub(*place, parts.items[0]->dims[self->axis]);
    sg_size value = sg_element_where(is_first, (sg_place){parts.items[0], from},
                                     (sg_place){rest_of(tensor, parts, self->axis), later});
    return sg_calculate(tensor, SG_CONVERTED, value, NULL);
}

void sg_follow_concat(sg_tensor *tensor, sg_tensor_list parts, size_t axis) {
    bool fits = parts.count && axis < tensor->rank;
    for (size_t i = 0; i < parts.count; i++)
        fits &= parts.items[i]->rank == tensor->rank;
    if (fits)
        follow(tensor, joined_element, (move){.parts = parts, .axis = axis});
}

static sg_size padded_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    sg_size *from = copy_position(tensor, at);
    sg_size inside = sg_size_truth(sg_walk_sizes(tensor->maker->walk), true);
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        sg_size place = sg_sub(at[axis], self->before[axis]), extent = self->source->dims[axis];
        inside = sg_and(inside, sg_and(sg_ge(place, 0), sg_lt(place, extent)));
        from[axis] = self->other ? place : sg_max(sg_min(place, sg_sub(extent, 1)), 0);
    }
    if (!self->other)
        return sg_element(self->source, from);
    return sg_element_where(inside, (sg_place){self->source, from}, (sg_place){self->other, at});
}

void sg_follow_pad(sg_tensor *tensor, const sg_tensor *source, const sg_size *before,
                   const sg_tensor *fill) {
    if (source->rank == tensor->rank && (!fill || !fill->rank))
        follow(tensor, padded_element, (move){source, fill, .before = before});
}

static sg_size from_either_end(sg_size index, sg_size extent) {
    return sg_if(sg_lt(index, 0), sg_add(index, extent), index);
}

static sg_size taken_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    const sg_tensor *source = self->source;
    sg_size *from = SG_NEW(tensor->maker->work, sg_size, source->rank);
    for (size_t axis = 0; axis < source->rank; axis++)
        if (axis != self->axis)
            from[axis] = at[axis < self->axis ? axis : axis + self->other->rank - 1];
    from[self->axis] =
        from_either_end(sg_element(self->other, at + self->axis), source->dims[self->axis]);
    return sg_element(source, from);
}

static sg_size element_taken_along(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    sg_size *from = copy_position(tensor, at);
    from[self->axis] = from_either_end(sg_element(self->other, at), self->source->dims[self->axis]);
    return sg_element(self->source, from);
}

void sg_follow_take(sg_tensor *tensor, const sg_tensor *source, const sg_tensor *indices,
                    size_t axis, bool along) {
    bool fits = along ? source->rank == tensor->rank && indices->rank == tensor->rank
                      : source->rank + indices->rank == tensor->rank + 1;
    if (fits && axis < source->rank)
        follow(tensor, along ? element_taken_along : taken_element,
               (move){source, indices, .axis = axis});
}

static sg_size element_at_positions(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    const sg_tensor *source = self->source;
    sg_size *from = SG_NEW(tensor->maker->work, sg_size, source->rank);
    for (size_t axis = 0; axis < source->rank; axis++) {
        size_t column = axis - self->axis;
        from[axis] =
            axis < self->axis ? at[axis]
            : column < self->parts.count
                ? from_either_end(sg_element(self->parts.items[column], at), source->dims[axis])
                : at[tensor->rank - (source->rank - axis)];
    }
    return sg_element(source, from);
}

void sg_follow_positions(sg_tensor *tensor, const sg_tensor *source, sg_tensor_list columns,
                         size_t batch) {
    follow(tensor, element_at_positions, (move){source, .parts = columns, .axis = batch});
}

static sg_size triangle_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    sg_size above = sg_sub(sg_sub(at[tensor->rank - 1], at[tensor->rank - 2]), *self->before);
    sg_size value = sg_element(self->source, at);
    return sg_if(self->axis ? sg_ge(above, 0) : sg_le(above, 0), value,
                 sg_calculate(tensor, SG_CONVERTED, sg_number(tensor->maker, 0), NULL));
}

void sg_follow_triangle(sg_tensor *tensor, const sg_tensor *source, sg_size offset, bool upper) {
    sg_work *work = tensor->maker->work;
    if (tensor->rank >= 2 && tensor->rank == source->rank)
        follow(tensor, triangle_element,
               (move){source, .before = sg_copy_in(work, &work->arena, &offset, sizeof(sg_size)),
                      .axis = upper});
}

/* Where the data choose the class, each element can be on or off. */
static sg_size hot_element(const sg_tensor *tensor, const sg_size *at) {
    const move *self = tensor->recipe;
    const sg_node *node = tensor->maker;
    sg_shape from = {copy_position(tensor, at), tensor->rank, 0};
    sg_shape_remove(&from, self->axis);
    sg_size class = sg_whole_number(sg_element(self->other, from.items));
    sg_size is_on =
        self->other->from_data && !class ? sg_unknown(node, SG_COMPUTED, sg_int_of(0),
                                                      sg_number(node, 1))
                                         : sg_eq(from_either_end(class, tensor->dims[self->axis]),
                                                 at[self->axis]);
    return sg_if(is_on, sg_flat_element(self->source, sg_number(node, 1)),
                 sg_flat_element(self->source, sg_number(node, 0)));
}

void sg_follow_one_hot(sg_tensor *tensor, const sg_tensor *indices, const sg_tensor *values,
                       size_t axis) {
    if (indices->rank + 1 == tensor->rank)
        follow(tensor, hot_element, (move){values, indices, .axis = axis});
}

static sg_size some_element(const sg_tensor *tensor, const sg_tensor *source) {
    sg_size *at = SG_NEW(tensor->maker->work, sg_size, source->rank);
    for (size_t axis = 0; axis < source->rank; axis++)
        at[axis] = sg_unknown(tensor->maker, tensor->from_data ? SG_COMPUTED : SG_VAGUE,
                              sg_int_of(0), sg_sub(source->dims[axis], 1));
    return sg_calculate(tensor, SG_CONVERTED, sg_element(source, at), NULL);
}

static sg_size mixed_element(const sg_tensor *tensor, const sg_size *at) {
    (void)at;
    const move *self = tensor->recipe;
    const sg_node *node = tensor->maker;
    sg_size first = some_element(tensor, self->source);
    if (!self->other || !first)
        return first;
    sg_size which = sg_unknown(node, tensor->from_data ? SG_COMPUTED : SG_VAGUE, sg_int_of(0),
                               sg_number(node, 1));
    return sg_if(sg_eq(which, 0), first, some_element(tensor, self->other));
}

/* What chooses the elements may be the data too, so the tensor keeps its own mark. */
void sg_follow_mixture(sg_tensor *tensor, const sg_tensor *a, const sg_tensor *b) {
    sg_follow(tensor, tensor->from_data, mixed_element, &(move){a, .other = b}, sizeof(move));
}

sg_tensor *sg_piece(const sg_node *node, const sg_tensor *source, size_t axis, sg_size start,
                    sg_size length) {
    sg_shape shape = sg_shape_of(source);
    sg_stride *strides = sg_plain_strides(source);
    strides[axis].start = start;
    shape.items[axis] = length;
    if (!length) {
        sg_shape_remove(&shape, axis);
        for (size_t later = axis; later < source->rank; later++)
            strides[later].axis = later == axis ? -1 : (ptrdiff_t)later - 1;
    }
    sg_tensor *piece = sg_tensor_new(node, source->type, shape);
    sg_follow_strides(piece, source, strides);
    return piece;
}

typedef struct choice {
    sg_size condition;
    const sg_tensor *yes, *no;
} choice;

static sg_size chosen_element(const sg_tensor *tensor, const sg_size *at) {
    const choice *self = tensor->recipe;
    return sg_element_where(self->condition, (sg_place){self->yes, at}, (sg_place){self->no, at});
}

void sg_follow_choice(sg_tensor *tensor, sg_size condition, const sg_tensor *yes,
                      const sg_tensor *no) {
    if (yes->rank == tensor->rank && no->rank == tensor->rank)
        sg_follow(tensor, tensor->from_data || yes->from_data || no->from_data, chosen_element,
                  &(choice){condition, yes, no}, sizeof(choice));
}
