/* Operators that resample an image or a signal. */
#include "guards/graph/onnx/rules.h"

enum {
    FLOAT_BITS = 24
};

/* Old opsets pass an empty tensor for what is left out. */
static sg_shape list_if_given(const sg_node *node, size_t index) {
    return sg_maybe(node, index) ? sg_list(node, sg_in(node, index)) : SG_SCALAR;
}

static sg_shape scales_of(const sg_node *node) {
    const sg_onnx_attribute *old = sg_attribute(node, "scales");
    sg_shape scales = list_if_given(node, sg_version(node) < 11 ? 1 : 2);
    for (size_t i = 0; old && i < old->reals.count; i++)
        SG_PUSH(node->work, scales, sg_size_real(sg_walk_sizes(node->walk), old->reals.items[i]));
    return scales;
}

static sg_size times_float(sg_size scale, sg_size size) {
    return sg_real_apply(SG_MUL, scale, sg_real_of(size, FLOAT_BITS), FLOAT_BITS);
}

static sg_size compared_with(const sg_node *node, sg_op op, sg_size real, double value) {
    return sg_real_apply(op, real, sg_size_real(sg_walk_sizes(node->walk), value), FLOAT_BITS);
}

/* One scale for all listed axes, and halves round away from 0. */
static void keep_aspect_ratio(const sg_node *node, const sg_tensor *x, const size_t *axes,
                              sg_shape sizes) {
    sg_op op = sg_attribute_is(node, "keep_aspect_ratio_policy", "not_larger") ? SG_MIN : SG_MAX;
    sg_size scale = NULL, half = sg_size_real(sg_walk_sizes(node->walk), 0.5);
    for (size_t i = 0; i < sizes.count; i++) {
        sg_size own = sg_real_apply(SG_TRUE_DIV, sg_real_of(sizes.items[i], FLOAT_BITS),
                                    sg_real_of(x->dims[axes[i]], FLOAT_BITS), FLOAT_BITS);
        scale = i ? sg_real_apply(op, scale, own, FLOAT_BITS) : own;
    }
    for (size_t i = 0; i < sizes.count; i++)
        sizes.items[i] = sg_real_to_integer(
            SG_FLOOR, sg_real_apply(SG_ADD, times_float(scale, x->dims[axes[i]]), half, 53));
}

/* ONNX Runtime interpolates only over the spatial axes of an image or a volume. */
static void require_mode(const sg_node *node, const sg_tensor *x, const sg_tensor *result,
                         const sg_size *keeps) {
    bool is_cubic = sg_attribute_is(node, "mode", "cubic");
    if (!is_cubic && !sg_attribute_is(node, "mode", "linear") &&
        !sg_attribute_is(node, "mode", "bilinear"))
        return;
    sg_size fits =
        sg_size_truth(sg_walk_sizes(node->walk), x->rank == 2 || (x->rank == 3 && !is_cubic));
    if (x->rank == 4)
        fits = sg_and(keeps[0], sg_or(keeps[1], keeps[3]));
    if (x->rank == 4 && is_cubic)
        sg_require_by(node, SG_UNRELIABLE, sg_or(sg_not(fits), keeps[1]),
                      "interpolates the channels of %T", x);
    if (x->rank == 5 && !is_cubic)
        fits = sg_and(keeps[0], keeps[1]);
    sg_require_by(node, SG_KERNEL, fits, "interpolates %T to %T, beyond its spatial axes,", x,
                  result);
}

void sg_onnx_resize(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    sg_shape scales = scales_of(node), sizes = list_if_given(node, 3), shape = sg_shape_of(x);
    sg_integers listed = sg_integers_attribute(node, "axes");
    size_t count = listed.count ? listed.count : x->rank, axes[SG_MAX_RANK] = {0};
    sg_size keeps[SG_MAX_RANK] = {0};
    sg_axis_set(node, listed, x->rank, false);
    if (scales.count + sizes.count != count || (scales.count && sizes.count))
        sg_refuse(node, "has scales or sizes that do not suit %T", x);
    for (size_t i = 0; i < listed.count; i++)
        sg_require_by(node, SG_UNRELIABLE,
                      sg_size_truth(sg_walk_sizes(node->walk), listed.items[i] >= 0),
                      "counts the axes of %T from the back", x);
    for (size_t i = 0; i < x->rank; i++) {
        axes[i] = i < listed.count ? sg_axis(node, listed.items[i], x->rank) : i;
        keeps[i] = sg_size_truth(sg_walk_sizes(node->walk), true);
    }
    if (sg_attribute(node, "keep_aspect_ratio_policy") &&
        !sg_attribute_is(node, "keep_aspect_ratio_policy", "stretch"))
        keep_aspect_ratio(node, x, axes, sizes);
    for (size_t i = 0; i < count; i++) {
        sg_size extent = x->dims[axes[i]], *size = &shape.items[axes[i]];
        if (sizes.count) {
            *size = sizes.items[i];
            keeps[axes[i]] = sg_eq(*size, extent);
            sg_require(node, sg_if(sg_gt(extent, 0), sg_gt(*size, 0), sg_eq(*size, 0)),
                       "resizes %T to %T", x, sg_shown(node, sizes));
            continue;
        }
        sg_require(node, compared_with(node, SG_GT, scales.items[i], 0), "scales %T by 0 or less",
                   x);
        if (*node->op == 'U')
            sg_require(node, compared_with(node, SG_GE, scales.items[i], 1), "shrinks %T", x);
        keeps[axes[i]] = compared_with(node, SG_EQ, scales.items[i], 1);
        *size = sg_size_holds(keeps[axes[i]])
                    ? extent
                    : sg_real_to_integer(SG_TRUNC, times_float(scales.items[i], extent));
    }
    sg_tensor *result = sg_give(node, 0, x->type, shape);
    require_mode(node, x, result, keeps);
}

void sg_onnx_grid_sample(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 3), *grid = sg_in_of_rank(node, 1, x->rank);
    sg_require(node,
               sg_and(sg_eq(grid->dims[0], x->dims[0]),
                      sg_eq(grid->dims[x->rank - 1], (int64_t)x->rank - 2)),
               "samples %T on the grid %T", x, grid);
    sg_shape shape = sg_dims_between(grid, 0, x->rank - 1);
    sg_shape_insert(node->work, &shape, 1, x->dims[1]);
    sg_tensor *result = sg_give(node, 0, x->type, shape);
    sg_require_by(node, SG_UNRELIABLE, sg_or(sg_not(sg_is_empty(x)), sg_is_empty(result)),
                  "samples the empty %T", x);
}

void sg_onnx_roi_align(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 4), *regions = sg_in_of_rank(node, 1, 2);
    sg_require_shape(node, regions, SG_SHAPE(NULL, sg_number(node, 4)), "regions");
    sg_require_shape(node, sg_in(node, 2), SG_SHAPE(regions->dims[0]), "images");
    sg_require_indices(node, sg_in(node, 2), x->dims[0], false);
    sg_shape shape = SG_SHAPE(regions->dims[0], x->dims[1],
                              sg_number(node, sg_integer_attribute(node, "output_height", 1)),
                              sg_number(node, sg_integer_attribute(node, "output_width", 1)));
    sg_require_sizes(node, shape);
    sg_give(node, 0, x->type, shape);
}

void sg_onnx_roi_pool(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 4), *regions = sg_in_of_rank(node, 1, 2);
    sg_shape pooled = sg_list_operand(node, SIZE_MAX, "pooled_shape");
    if (pooled.count != 2)
        sg_malformed(node, "`pooled_shape` needs two sizes");
    sg_require_shape(node, regions, SG_SHAPE(NULL, sg_number(node, 5)), "regions");
    sg_require_sizes(node, pooled);
    sg_give(node, 0, x->type,
            SG_SHAPE(regions->dims[0], x->dims[1], pooled.items[0], pooled.items[1]));
}

static void require_complex(const sg_node *node, const sg_tensor *x) {
    sg_size parts = x->dims[x->rank - 1];
    sg_require(node, sg_or(sg_eq(parts, 1), sg_eq(parts, 2)),
               "gets %T, and needs real or complex numbers", x);
}

void sg_onnx_dft(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 3);
    sg_integers listed = sg_fixed_operand(node, 2, "axes");
    size_t axis = listed.count ? sg_axis(node, listed.items[0], x->rank)
                               : sg_axis_attribute(node, sg_version(node) < 20 ? 1 : -2, x->rank);
    bool is_half = sg_integer_attribute(node, "onesided", 0);
    if (is_half && sg_integer_attribute(node, "inverse", 0))
        sg_give_up(node, "runtimes differ on the inverse of half a spectrum");
    require_complex(node, x);
    if (is_half)
        sg_require_by(node, SG_TOLERATED, sg_eq(x->dims[x->rank - 1], 1),
                      "takes half the spectrum of the complex %T", x);
    sg_size length = sg_maybe(node, 1) ? sg_single(node, sg_in(node, 1)) : x->dims[axis];
    sg_require(node, sg_and(sg_gt(length, 0), sg_gt(x->dims[axis], 0)),
               "transforms %S points of %T", length, x);
    sg_shape shape = sg_shape_of(x);
    shape.items[axis] = is_half ? sg_add(sg_div(length, 2), 1) : length;
    shape.items[x->rank - 1] = sg_number(node, 2);
    sg_give(node, 0, x->type, shape);
}

void sg_onnx_stft(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2), *window = sg_maybe(node, 2);
    if (x->rank > 2)
        require_complex(node, sg_in_of_rank(node, 0, 3));
    sg_size step = sg_single(node, sg_in(node, 1));
    sg_size length = window && !sg_maybe(node, 3) ? sg_in_of_rank(node, 2, 1)->dims[0]
                                                  : sg_single(node, sg_in(node, 3));
    sg_require_shape(node, window, SG_SHAPE(length), "window");
    sg_require_by(node, SG_UNRELIABLE, sg_gt(length, 0), "takes empty frames");
    sg_require(node, sg_and(sg_gt(step, 0), sg_le(length, x->dims[1])),
               "takes frames of %S from %T", length, x);
    sg_size bins =
        sg_integer_attribute(node, "onesided", 1) ? sg_add(sg_div(length, 2), 1) : length;
    sg_give(node, 0, x->type,
            SG_SHAPE(x->dims[0], sg_add(sg_div(sg_sub(x->dims[1], length), step), 1), bins,
                     sg_number(node, 2)));
}
