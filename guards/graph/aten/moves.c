/* Operators that move elements without changing them. */
#include "guards/graph/aten/rules.h"

#include <string.h>

/* The result, if it has the rank that the rule expects. */
static sg_tensor *result_of_rank(const sg_node *node, size_t rank) {
    if (!node->output_count || node->outputs[0]->rank != rank)
        sg_give_up(node, "its result does not have the rank that was expected");
    return node->outputs[0];
}

/* `view` also takes a type, and then reads the same bytes anew. */
static void reshape(sg_node *node) {
    if (node->output_count && !sg_argument(node, "dtype"))
        sg_follow_reshape(node->outputs[0], sg_self(node));
}

static void expand(sg_node *node) {
    if (node->output_count)
        sg_follow_broadcast(node->outputs[0], sg_self(node));
}

static void repeat(sg_node *node) {
    if (node->output_count)
        sg_follow_tile(node->outputs[0], sg_self(node));
}

static void permute(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_shape order = sg_numbers_named(node, "dims");
    sg_stride *strides = sg_plain_strides(x);
    for (size_t axis = 0; x->rank && axis < order.count; axis++)
        strides[sg_axis_of(node, order.items[axis], x->rank)].axis = (ptrdiff_t)axis;
    if (!order.count && x->rank > 1) {
        size_t a = sg_dim_named(node, "dim0", -1, x->rank),
               b = sg_dim_named(node, "dim1", -2, x->rank);
        strides[a].axis = (ptrdiff_t)b;
        strides[b].axis = (ptrdiff_t)a;
    }
    sg_follow_strides(result_of_rank(node, x->rank), x, strides);
}

static sg_size from_either_end(sg_size index, sg_size extent) {
    return sg_if(sg_lt(index, 0), sg_max(sg_add(index, extent), 0), index);
}

static void slice(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    size_t axis = sg_dim_named(node, "dim", 0, x->rank);
    sg_stride *strides = sg_plain_strides(x);
    if (!x->rank)
        return;
    strides[axis].start = from_either_end(sg_number_named(node, "start", 0), x->dims[axis]);
    strides[axis].step = sg_number_named(node, "step", 1);
    sg_follow_strides(result_of_rank(node, x->rank), x, strides);
}

static void flip(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_shape axes = sg_numbers_named(node, "dims");
    sg_stride *strides = sg_plain_strides(x);
    for (size_t i = 0; x->rank && i < axes.count; i++) {
        size_t axis = sg_axis_of(node, axes.items[i], x->rank);
        strides[axis].start = sg_sub(x->dims[axis], 1);
        strides[axis].step = sg_number(node, -1);
    }
    sg_follow_strides(result_of_rank(node, x->rank), x, strides);
}

/* One piece at an index, or consecutive pieces; each has the axis or has lost it. */
static void pieces(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    size_t axis = sg_dim_named(node, "dim", 0, x->rank);
    sg_size start =
        x->rank ? from_either_end(sg_number_named(node, "index", 0), x->dims[axis]) : NULL;
    for (size_t i = 0; start && i < node->output_count; i++) {
        sg_tensor *piece = node->outputs[i];
        sg_size length = piece->rank == x->rank ? piece->dims[axis] : NULL;
        sg_follow_reshape(piece, sg_piece(node, x, axis, start, length));
        start = length ? sg_add(start, length) : sg_add(start, 1);
    }
}

static const sg_tensor *reshaped(const sg_node *node, const sg_tensor *x, sg_shape shape) {
    sg_tensor *view = sg_tensor_new(node, x->type, shape);
    sg_follow_reshape(view, x);
    return view;
}

/* `cat` passes over an empty vector. */
static void join(sg_node *node) {
    sg_tensor_list given = sg_tensors_named(node, "tensors"), parts = {0};
    sg_tensor *result = result_of_rank(node, node->output_count ? node->outputs[0]->rank : 0);
    size_t axis = sg_dim_named(node, "dim", 0, result->rank);
    for (size_t i = 0; i < given.count && given.items[i]; i++) {
        const sg_tensor *part = given.items[i];
        sg_shape shape = sg_shape_of(part);
        if (node->variant && axis <= part->rank)
            sg_shape_insert(node->work, &shape, axis, sg_number(node, 1));
        if (node->variant || sg_static_count(part, 0) != 0)
            SG_PUSH(node->work, parts, node->variant ? reshaped(node, part, shape) : part);
    }
    sg_follow_concat(result, parts, axis);
}

static void grid(sg_node *node) {
    sg_tensor_list lines = sg_tensors_named(node, "tensors");
    const char *order = sg_json_member_text(sg_argument(node, "indexing"), "as_string");
    bool swaps = order && strcmp(order, "xy") == 0 && lines.count > 1;
    for (size_t i = 0; i < lines.count && i < node->output_count && lines.items[i]; i++) {
        sg_stride *strides = sg_plain_strides(lines.items[i]);
        if (lines.items[i]->rank == 1)
            strides->axis = (ptrdiff_t)(swaps && i < 2 ? 1 - i : i);
        sg_follow_strides(node->outputs[i], lines.items[i], strides);
    }
}

static void pad(sg_node *node) {
    const sg_tensor *x = sg_self(node), *value = sg_operand_named(node, "value");
    const char *mode = sg_json_member_text(sg_argument(node, "mode"), "as_string");
    sg_shape pads = sg_numbers_named(node, "pad"), before = sg_shape_of(x);
    sg_tensor *result = result_of_rank(node, x->rank),
              *fill = sg_tensor_new(node, x->type, SG_SCALAR);
    for (size_t back = 1; back <= x->rank; back++)
        before.items[x->rank - back] =
            2 * back <= pads.count ? pads.items[2 * back - 2] : sg_number(node, 0);
    sg_follow_arithmetic(fill, SG_CONVERTED,
                         value ? value : sg_scalar(node, SG_INT64, sg_number(node, 0)), NULL);
    if (mode && strcmp(mode, "constant") != 0)
        sg_follow_mixture(result, x, NULL);
    else
        sg_follow_pad(result, x, before.items, fill);
}

static sg_size interleaved_element(const sg_tensor *tensor, const sg_size *at) {
    const sg_node *node = tensor->maker;
    const sg_tensor *x = *(const sg_tensor *const *)tensor->recipe;
    sg_size repeats = sg_number_named(node, "repeats", 1);
    if (!sg_argument(node, "dim"))
        return sg_flat_element(x, sg_div(at[0], repeats));
    sg_size *from = sg_copy_in(node->work, &node->work->arena, at, x->rank * sizeof *at);
    size_t axis = sg_dim_named(node, "dim", 0, x->rank);
    from[axis] = sg_div(at[axis], repeats);
    return sg_element(x, from);
}

static void mix(sg_node *node) {
    if (node->output_count && sg_argument(node, "self"))
        sg_follow_mixture(node->outputs[0], sg_self(node), sg_operand_named(node, "src"));
}

static void interleave(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    if (!sg_argument(node, "self")) /* it gives the places to take */
        sg_follow_choice_of_place(result_of_rank(node, 1), x, sg_element_count(x));
    else if (!x->rank || !sg_number_of(node, sg_argument(node, "repeats")))
        mix(node);
    else
        sg_follow(result_of_rank(node, sg_argument(node, "dim") ? x->rank : 1), x->from_data,
                  interleaved_element, &x, sizeof(const sg_tensor *));
}

const sg_aten_row sg_aten_move_rows[] = {
    {"view _unsafe_view view_as reshape reshape_as flatten unflatten squeeze unsqueeze ravel",
     reshape, 0, SG_VIEWS},
    {"view_copy squeeze_copy unsqueeze_copy", reshape, 0, SG_MAKES},
    {"expand expand_as broadcast_to", expand, 0, SG_VIEWS},
    {"repeat tile", repeat, 0, SG_MAKES},
    {"permute transpose t mT", permute, 0, SG_VIEWS},
    {"slice narrow", slice, 0, SG_VIEWS},
    {"flip", flip, 0, SG_MAKES},
    {"select split split_with_sizes chunk unbind", pieces, 0, SG_VIEWS},
    {"cat concat concatenate", join, false, SG_MAKES},
    {"stack", join, true, SG_MAKES},
    {"meshgrid", grid, 0, SG_MAY_VIEW},
    {"pad constant_pad_nd", pad, 0, SG_MAKES},
    {"repeat_interleave", interleave, 0, SG_MAKES},
    {"roll masked_select slice_scatter select_scatter", mix, 0, SG_MAKES},
    {"unfold diagonal movedim numpy_T", mix, 0, SG_VIEWS},
    {0}};
