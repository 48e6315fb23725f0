/* Operators that give the same elements another shape. */
#include "guards/graph/onnx/regrouping.h"

/* The product of the sizes that are left once those which both shapes have, and which are never 0,
 * are struck from `other` too. */
static sg_size uncommon_product(const sg_node *node, sg_shape own, sg_shape other) {
    sg_size product = sg_number(node, 1);
    for (size_t i = 0; i < own.count; i++) {
        size_t j = 0;
        while (j < other.count && other.items[j] != own.items[i])
            j++;
        if (j < other.count && sg_size_holds(sg_gt(own.items[i], 0)))
            other.items[j] = sg_number(node, 1);
        else
            product = sg_kept_product(node, product, own.items[i]);
    }
    return product;
}

/* Any size of the target may turn out to be 0, which copies the input's, or -1. */
void sg_onnx_reshape(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_shape target = sg_list(node, sg_in_of_rank(node, 1, 1)), known = {0}, is_wild = {0};
    const sg_tensor *asked = sg_shown(node, target);
    bool copies = !sg_integer_attribute(node, "allowzero", 0);
    sg_size wilds = sg_number(node, 0), is_valid = sg_eq(wilds, 0);
    size_t wild = SIZE_MAX;
    for (size_t i = 0; i < target.count; i++) {
        sg_size size = target.items[i];
        bool is_size = sg_size_holds(sg_ge(size, 0)) || sg_size_proved(sg_ge(size, 0));
        SG_PUSH(node->work, is_wild,
                is_size ? sg_size_truth(sg_walk_sizes(node->walk), false) : sg_eq(size, -1));
        wild = sg_size_holds(is_wild.items[i]) ? i : wild;
        wilds = sg_add(wilds, is_wild.items[i]);
        is_valid = sg_and(is_valid, sg_ge(size, -1));
        if (copies && i >= x->rank)
            is_valid = sg_and(is_valid, sg_ne(size, 0));
        else if (copies && size != x->dims[i] &&
                 !sg_size_proved(sg_or(sg_ne(size, 0), sg_eq(x->dims[i], 0))))
            size = sg_if(sg_eq(size, 0), x->dims[i], size);
        SG_PUSH(node->work, known, sg_if(is_wild.items[i], 1, size));
    }
    sg_require(node, sg_and(is_valid, sg_le(wilds, 1)), "reshapes %T to %T", x, asked);
    sg_shape left = sg_shape_of(x);
    sg_size has_wild = sg_ge(wilds, 1), divisor = uncommon_product(node, known, left);
    sg_size total = uncommon_product(node, left, SG_SCALAR);
    sg_size divides = sg_size_is(has_wild, 0)
                          ? has_wild
                          : sg_and(sg_gt(divisor, 0), sg_eq(sg_mod(total, divisor), 0));
    sg_size fits =
        sg_if(has_wild, divides, sg_size_holds(has_wild) ? has_wild : sg_eq(total, divisor));
    sg_size plainer = !sg_size_holds(fits) && sg_size_is(has_wild, 0)
                          ? sg_equal_by_factors(node, x, known)
                          : NULL;
    sg_size meant =
        !sg_size_holds(fits) && !plainer && (sg_size_is(has_wild, 0) || wild != SIZE_MAX)
            ? sg_meant_regrouping(node, x, known, wild)
            : NULL;
    if (!sg_size_holds(fits))
        sg_require_meant(node, plainer ? plainer : fits, sg_and(meant, fits), "reshapes %T to %T",
                         x, asked);
    for (size_t i = 0; i < known.count; i++)
        if (!sg_size_is(is_wild.items[i], 0))
            known.items[i] = sg_if(is_wild.items[i], sg_div(total, divisor), known.items[i]);
    sg_give_view(node, x, known);
}

void sg_onnx_flatten(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    int64_t axis = sg_integer_attribute(node, "axis", 1);
    size_t cut = axis == (int64_t)x->rank ? x->rank : sg_axis(node, axis, x->rank);
    sg_give_view(node, x,
                 SG_SHAPE(sg_extent_between(x, 0, cut), sg_extent_between(x, cut, x->rank)));
}

void sg_onnx_squeeze(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    uint64_t axes = sg_axis_set(node, sg_fixed_operand(node, 1, "axes"), x->rank, true);
    sg_shape shape = {0};
    for (size_t axis = 0; axis < x->rank; axis++) {
        sg_size is_one = sg_eq(x->dims[axis], 1);
        if (axes >> axis & 1)
            sg_require(node, is_one, "squeezes axis %S of %T", sg_number(node, (int64_t)axis), x);
        else if (axes || !sg_split_on(node, is_one))
            SG_PUSH(node->work, shape, x->dims[axis]);
    }
    sg_give_view(node, x, shape);
}

void sg_onnx_unsqueeze(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_integers listed = sg_fixed_operand(node, 1, "axes");
    size_t rank = x->rank + listed.count;
    uint64_t axes = sg_axis_set(node, listed, rank, false);
    sg_shape shape = {0};
    for (size_t axis = 0, own = 0; axis < rank; axis++)
        SG_PUSH(node->work, shape, axes >> axis & 1 ? sg_number(node, 1) : x->dims[own++]);
    sg_give_view(node, x, shape);
}

void sg_onnx_transpose(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_integers order = sg_integers_attribute(node, "perm");
    if (order.count && order.count != x->rank)
        sg_refuse(node, "permutes %S axes of %T", sg_number(node, (int64_t)order.count), x);
    sg_axis_set(node, order, x->rank, false);
    sg_shape shape = sg_shape_of(x);
    sg_stride *strides = sg_plain_strides(x);
    for (size_t axis = 0; axis < x->rank; axis++) {
        size_t from = order.count ? sg_axis(node, order.items[axis], x->rank) : x->rank - 1 - axis;
        shape.items[axis] = x->dims[from];
        strides[from].axis = (ptrdiff_t)axis;
    }
    sg_follow_strides(sg_give(node, 0, x->type, shape), x, strides);
}

void sg_onnx_expand(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_shape target = sg_list(node, sg_in(node, 1));
    sg_require_sizes(node, target);
    sg_shape shape = sg_broadcast(node, sg_shape_of(x), target, x, sg_shown(node, target));
    sg_follow_broadcast(sg_give(node, 0, x->type, shape), x);
}

void sg_onnx_tile(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_shape repeats = sg_list(node, sg_in_of_rank(node, 1, 1)), shape = sg_shape_of(x);
    if (repeats.count != x->rank)
        sg_refuse(node, "repeats %T by %T", x, sg_shown(node, repeats));
    for (size_t axis = 0; axis < x->rank; axis++)
        shape.items[axis] = sg_mul(x->dims[axis], repeats.items[axis]);
    sg_require_sizes(node, shape);
    sg_follow_tile(sg_give(node, 0, x->type, shape), x);
}

void sg_onnx_depth_to_space(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 4);
    int64_t block = sg_positive_attribute(node, "blocksize");
    sg_require(node, sg_eq(sg_mod(x->dims[1], block * block), 0),
               "spreads the channels of %T over blocks of %S", x, sg_number(node, block));
    sg_shape shape = SG_SHAPE(x->dims[0], sg_div(x->dims[1], block * block),
                              sg_mul(x->dims[2], block), sg_mul(x->dims[3], block));
    sg_follow_mixture(sg_give(node, 0, x->type, shape), x, NULL);
}

void sg_onnx_space_to_depth(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 4);
    int64_t block = sg_positive_attribute(node, "blocksize");
    for (size_t axis = 2; axis < 4; axis++)
        sg_require(node, sg_eq(sg_mod(x->dims[axis], block), 0), "cuts %T into blocks of %S", x,
                   sg_number(node, block));
    sg_shape shape = SG_SHAPE(x->dims[0], sg_mul(x->dims[1], block * block),
                              sg_div(x->dims[2], block), sg_div(x->dims[3], block));
    sg_follow_mixture(sg_give(node, 0, x->type, shape), x, NULL);
}
