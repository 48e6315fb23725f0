#include "guards/graph/onnx/regrouping.h"

#include "guards/base/terms.h"

/* Two or more sizes of the input, after the place of the -1, stand against numbers. The code was
 * then written for one grid, and runs on others only if their elements happen to divide. */
static sg_size baked_grid(const sg_node *node, const sg_tensor *x, sg_shape target, size_t wild) {
    sg_size meant = NULL, rest = sg_number(node, 1), fixed = rest;
    int64_t number;
    size_t varying = 0, back = 1;
    for (size_t axis = wild + 1; axis < x->rank; axis++)
        varying += !sg_size_constant(x->dims[axis], &number);
    for (size_t axis = wild + 1; axis < target.count; axis++)
        varying *= sg_size_constant(target.items[axis], &number);
    if (varying < 2)
        return NULL;
    for (; back + wild < x->rank && back + wild + 1 < target.count; back++) {
        sg_size same = sg_eq(x->dims[x->rank - back], target.items[target.count - back]);
        if (sg_size_is(same, 0))
            break;
        meant = meant ? sg_and(meant, same) : same;
    }
    for (size_t axis = wild + 1; axis + back <= target.count; axis++)
        fixed = sg_mul(fixed, target.items[axis]);
    sg_size whole = sg_eq(sg_extent_between(x, wild + 1, x->rank + 1 - back), fixed);
    return meant && !sg_size_is(whole, 0) ? sg_and(meant, whole) : NULL;
}

static sg_size product_between(const sg_node *node, sg_shape shape, size_t first, size_t end) {
    sg_size product = sg_number(node, 1);
    while (first < end)
        product = sg_mul(product, shape.items[first++]);
    return product;
}

/* A height and a width that alone are cut into numbers were each cut into some of those; and if
 * they can be, into equally many. */
static sg_size cut_grid(const sg_node *node, const sg_tensor *x, sg_shape target) {
    size_t first = 0, back = 0;
    int64_t number;
    while (first < x->rank && first < target.count && x->dims[first] == target.items[first])
        first++;
    while (first + back < x->rank && first + back < target.count &&
           x->dims[x->rank - 1 - back] == target.items[target.count - 1 - back])
        back++;
    size_t end = target.count - back, count = end - first;
    bool is_grid = x->rank == first + 2 + back && count >= 2 &&
                   !sg_size_constant(x->dims[first], &number) &&
                   !sg_size_constant(x->dims[first + 1], &number);
    for (size_t axis = first; axis < end; axis++)
        is_grid &= sg_size_constant(target.items[axis], &number);
    sg_size meant = NULL;
    for (size_t cut = first + 1; is_grid && cut < end; cut++) {
        sg_size same = sg_eq(x->dims[first], product_between(node, target, first, cut));
        if (count % 2 || cut == first + count / 2)
            meant = meant ? sg_or(meant, same) : same;
    }
    return meant;
}

/* A size that both shapes have, and have once, stays where it is. So the axes before it and those
 * after it are regrouped each by themselves. */
static sg_size around_kept_size(const sg_node *node, const sg_tensor *x, sg_shape target,
                                size_t wild) {
    sg_shape own = sg_shape_of(x);
    for (size_t axis = 1; axis < x->rank; axis++) {
        size_t places = 0, place = 0;
        for (size_t i = 0; i < x->rank; i++)
            places += x->dims[i] == x->dims[axis];
        for (size_t i = 0; i < target.count; i++) {
            place = target.items[i] == x->dims[axis] ? i : place;
            places += target.items[i] == x->dims[axis];
        }
        if (places != 2 || !place || sg_size_is(x->dims[axis], 1))
            continue;
        sg_size before =
            sg_eq(product_between(node, own, 0, axis), product_between(node, target, 0, place));
        sg_size after = sg_eq(product_between(node, own, axis + 1, own.count),
                              product_between(node, target, place + 1, target.count));
        sg_size meant = wild < place ? after : wild != SIZE_MAX ? before : sg_and(before, after);
        if (!sg_size_is(meant, 0) &&
            !sg_size_holds(wild == SIZE_MAX ? sg_or(before, after) : meant))
            return meant;
    }
    return NULL;
}

/* The first size is a number on one side and varies on the other, so a batch would be dealt out
 * among the other axes, or made of them. */
static sg_size same_first_size(const sg_tensor *x, sg_shape target, size_t wild) {
    if (!x->rank || !target.count || !wild ||
        (!sg_size_is(x->dims[0], 1) && !sg_size_is(target.items[0], 1)))
        return NULL;
    sg_size varying = sg_size_is(x->dims[0], 1) ? target.items[0] : x->dims[0];
    sg_size others = sg_size_is(x->dims[0], 1) ? sg_element_count(x)
                                               : product_between(x->maker, target, 0, target.count);
    sg_index_list own = sg_size_symbols(varying), rest = sg_size_symbols(others);
    return own.count == 1 && !sg_list_has(&rest, own.items[0]) ? sg_eq(varying, 1) : NULL;
}

sg_size sg_meant_regrouping(const sg_node *node, const sg_tensor *x, sg_shape target, size_t wild) {
    sg_size parts[] = {wild == SIZE_MAX ? cut_grid(node, x, target)
                                        : baked_grid(node, x, target, wild),
                       NULL, same_first_size(x, target, wild)},
            meant = NULL;
    parts[1] = parts[0] ? NULL : around_kept_size(node, x, target, wild);
    for (size_t i = 0; i < SG_COUNT_OF(parts); i++)
        meant = meant && parts[i] ? sg_and(meant, parts[i]) : meant ? meant : parts[i];
    return meant;
}

static sg_shape factors_of(const sg_node *node, sg_shape shape) {
    sg_shape factors = {0};
    for (size_t i = 0; i < shape.count; i++)
        sg_add_factors(node, shape.items[i], &factors);
    return factors;
}

/* The product of those that mention this symbol alone, which become 1. */
static sg_size take_factors(const sg_node *node, sg_shape factors, size_t symbol) {
    sg_size product = sg_number(node, 1);
    for (size_t i = 0; i < factors.count; i++) {
        sg_index_list symbols = sg_size_symbols(factors.items[i]);
        if (symbols.count == 1 && symbols.items[0] == symbol) {
            product = sg_mul(product, factors.items[i]);
            factors.items[i] = sg_number(node, 1);
        }
    }
    return product;
}

/* If each of some positive factors is at least its counterpart, the products are equal exactly
 * where all of those are. That spares the solver a product of two padded sizes. */
sg_size sg_equal_by_factors(const sg_node *node, const sg_tensor *x, sg_shape target) {
    sg_index_list symbols = sg_size_symbols(sg_element_count(x));
    if (symbols.count < 2)
        return NULL;
    sg_shape own = factors_of(node, sg_shape_of(x)), other = factors_of(node, target);
    sg_size all = sg_size_truth(sg_walk_sizes(node->walk), true);
    bool are_larger = true, are_smaller = true;
    for (size_t i = 0; i <= symbols.count && (are_larger || are_smaller); i++) {
        sg_size a = i < symbols.count ? take_factors(node, own, symbols.items[i])
                                      : product_between(node, own, 0, own.count);
        sg_size b = i < symbols.count ? take_factors(node, other, symbols.items[i])
                                      : product_between(node, other, 0, other.count);
        are_larger = are_larger && sg_size_proved(sg_and(sg_ge(a, b), sg_gt(b, 0)));
        are_smaller = are_smaller && sg_size_proved(sg_and(sg_le(a, b), sg_gt(a, 0)));
        all = sg_and(all, sg_eq(a, b));
    }
    return are_larger || are_smaller ? all : NULL;
}
