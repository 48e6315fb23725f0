/* Operators that slide a window: convolutions and pooling. */
#include "guards/graph/onnx/rules.h"

/* Along one spatial axis. */
typedef struct window {
    sg_size kernel;
    sg_size reach; /* from its first element to its last, with dilation */
    sg_size stride, before, pads;
} window;

static sg_size listed(const sg_node *node, const char *name, size_t index, size_t count,
                      int64_t least) {
    sg_integers list = sg_integers_attribute(node, name);
    if (list.count && (list.count != count || list.items[index] < least))
        sg_refuse(node, "has `%s` that do not suit %T", name, sg_in(node, 0));
    return sg_number(node, list.count ? list.items[index] : least);
}

static bool pads_to_same(const sg_node *node) {
    return sg_attribute_is(node, "auto_pad", "SAME_UPPER") ||
           sg_attribute_is(node, "auto_pad", "SAME_LOWER");
}

/* `kernel` is NULL if only the attribute gives it. */
static window window_of(const sg_node *node, size_t index, size_t count, sg_size kernel) {
    sg_size stated = listed(node, "kernel_shape", index, count, 1), zero = sg_number(node, 0);
    if (kernel && sg_attribute(node, "kernel_shape"))
        sg_require(node, sg_eq(kernel, stated), "has a kernel of %S, and weights for %S", stated,
                   kernel);
    window result = {kernel ? kernel : stated, NULL, listed(node, "strides", index, count, 1), zero,
                     zero};
    result.reach =
        sg_add(sg_mul(sg_sub(result.kernel, 1), listed(node, "dilations", index, count, 1)), 1);
    sg_size before = listed(node, "pads", index, 2 * count, 0);
    if (!pads_to_same(node) && !sg_attribute_is(node, "auto_pad", "VALID")) {
        result.before = before;
        result.pads = sg_add(result.before, listed(node, "pads", count + index, 2 * count, 0));
    }
    return result;
}

/* The input with its channels in front of the spatial axes. */
static const sg_tensor *image_of(const sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 3);
    if (!sg_integer_attribute(node, "channels_last", 0))
        return x;
    sg_shape shape = sg_dims_between(x, 0, x->rank - 1);
    sg_shape_insert(node->work, &shape, 1, x->dims[x->rank - 1]);
    return sg_tensor_new(node, x->type, shape);
}

static sg_tensor *give_image(sg_node *node, sg_element_type type, sg_shape shape) {
    if (sg_integer_attribute(node, "channels_last", 0)) {
        sg_size channels = shape.items[1];
        sg_shape_remove(&shape, 1);
        SG_PUSH(node->work, shape, channels);
    }
    return sg_give(node, 0, type, shape);
}

static sg_size groups_of(const sg_node *node) {
    return sg_number(node, sg_attribute(node, "group") ? sg_positive_attribute(node, "group") : 1);
}

static sg_size positions_of(const sg_node *node, const sg_tensor *x, sg_size extent, window w) {
    if (pads_to_same(node)) {
        sg_require_by(node, SG_KERNEL, sg_gt(extent, 0), "slides over the empty %T", x);
        sg_require_by(node, SG_KERNEL, sg_eq(w.reach, w.kernel),
                      "pads %T to the same size, with dilation", x);
        return sg_ceil_div(extent, w.stride);
    }
    sg_size room = sg_sub(sg_add(extent, w.pads), w.reach);
    sg_require(node, sg_ge(room, 0), "slides a window of %S over %T", w.reach, x);
    return sg_add(sg_div(room, w.stride), 1);
}

static sg_shape convolved_shape(const sg_node *node, const sg_tensor *x, const sg_tensor *weights) {
    if (weights->rank != x->rank)
        sg_refuse(node, "convolves %T with %T", x, weights);
    sg_size groups = groups_of(node), maps = weights->dims[0];
    sg_require(
        node,
        sg_and(sg_eq(x->dims[1], sg_mul(weights->dims[1], groups)), sg_eq(sg_mod(maps, groups), 0)),
        "convolves %T with %T", x, weights);
    sg_shape shape = sg_shape_of(x);
    shape.items[1] = maps;
    for (size_t axis = 2; axis < x->rank; axis++)
        shape.items[axis] = positions_of(
            node, x, x->dims[axis], window_of(node, axis - 2, x->rank - 2, weights->dims[axis]));
    return shape;
}

void sg_onnx_conv(sg_node *node) {
    int form = node->variant;
    const sg_tensor *x = image_of(node);
    sg_shape shape = convolved_shape(node, x, sg_in(node, form == SG_QUANTIZED_FORM ? 3 : 1));
    if (form != SG_INTEGER_FORM)
        sg_require_shape(node, sg_maybe(node, form == SG_QUANTIZED_FORM ? 8 : 2),
                         SG_SHAPE(shape.items[1]), "bias");
    for (size_t i = 4; form == SG_QUANTIZED_FORM && i < 6; i++) {
        sg_size count = sg_element_count(sg_in(node, i));
        sg_require(node, sg_or(sg_eq(count, 1), sg_eq(count, sg_in(node, 3)->dims[0])),
                   "quantises the weights %T by %T", sg_in(node, 3), sg_in(node, i));
    }
    if (form == SG_FUSED_FORM)
        sg_require_shape_by(node, SG_TOLERATED, sg_maybe(node, 3), shape, "summand");
    if (form == SG_FUSED_FORM && sg_maybe(node, 3))
        sg_require_by(node, SG_OPTIMISER, sg_size_truth(sg_walk_sizes(node->walk), x->rank != 4),
                      "has its channels put in blocks, but not those of its summand %T,",
                      sg_in(node, 3));
    give_image(node,
               form == SG_INTEGER_FORM     ? SG_INT32
               : form == SG_QUANTIZED_FORM ? sg_in(node, 7)->type
                                           : x->type,
               shape);
}

void sg_onnx_deform_conv(sg_node *node) {
    const sg_tensor *x = image_of(node), *weights = sg_in(node, 1);
    sg_shape shape = convolved_shape(node, x, weights);
    sg_size taps = sg_mul(sg_extent_between(weights, 2, weights->rank),
                          sg_integer_attribute(node, "offset_group", 1));
    sg_give(node, 0, x->type, shape);
    sg_require_shape(node, sg_maybe(node, 3), SG_SHAPE(shape.items[1]), "bias");
    shape.items[1] = taps;
    sg_require_shape(node, sg_maybe(node, 4), shape, "mask");
    shape.items[1] = sg_mul(taps, (int64_t)x->rank - 2);
    sg_require_shape(node, sg_in(node, 2), shape, "offsets");
}

void sg_onnx_conv_transpose(sg_node *node) {
    const sg_tensor *x = image_of(node), *weights = sg_in_of_rank(node, 1, x->rank);
    sg_size groups = groups_of(node);
    sg_integers stated = sg_integers_attribute(node, "output_shape");
    sg_require(node,
               sg_and(sg_eq(x->dims[1], weights->dims[0]), sg_eq(sg_mod(x->dims[1], groups), 0)),
               "convolves %T with %T", x, weights);
    if (stated.count && stated.count != x->rank && stated.count != x->rank - 2)
        sg_refuse(node, "has an `output_shape` that does not suit %T", x);
    sg_shape shape = sg_shape_of(x);
    shape.items[1] = sg_mul(weights->dims[1], groups);
    sg_require_shape(node, sg_maybe(node, 2), SG_SHAPE(shape.items[1]), "bias");
    for (size_t axis = 2, count = x->rank - 2; axis < x->rank; axis++) {
        window w = window_of(node, axis - 2, count, weights->dims[axis]);
        sg_size size = sg_add(sg_mul(sg_sub(x->dims[axis], 1), w.stride), w.reach);
        size = sg_sub(sg_add(size, listed(node, "output_padding", axis - 2, count, 0)), w.pads);
        sg_size extra = listed(node, "output_padding", axis - 2, count, 0);
        if (stated.count) {
            sg_size wanted = sg_number(node, stated.items[stated.count - x->rank + axis]);
            extra = sg_add(extra, sg_max(sg_sub(wanted, sg_add(size, w.pads)), 0));
            size = wanted;
        } else if (pads_to_same(node)) {
            size = sg_min(size, sg_mul(x->dims[axis], w.stride));
        }
        /* The kernel finds the input's size again from the output's, and a whole stride more
         * makes it read beyond its buffer. */
        sg_require_by(node, SG_UNRELIABLE, sg_lt(extra, w.stride), "spreads %T to a size of %S", x,
                      size);
        sg_require(node, sg_gt(size, 0), "spreads %T to a size of %S", x, size);
        sg_require_by(node, SG_UNRELIABLE, sg_gt(x->dims[axis], 0), "spreads the empty %T", x);
        shape.items[axis] = size;
    }
    sg_give(node, 0, x->type, shape);
}

/* With `ceil_mode`, a last window that would start in the padding is dropped, unless `keeps_all`.
 */
static sg_size windows_in(const sg_node *node, sg_size extent, window w, bool keeps_all) {
    sg_size room = sg_sub(sg_add(extent, w.pads), w.reach);
    if (!sg_integer_attribute(node, "ceil_mode", 0) || pads_to_same(node))
        return sg_add(sg_div(room, w.stride), 1);
    sg_size steps = sg_ceil_div(room, w.stride),
            last = sg_div(sg_sub(sg_add(extent, w.before), 1), w.stride);
    return sg_add(keeps_all ? steps : sg_min(steps, last), 1);
}

/* ONNX Runtime pads to the same size as if there were no dilation. ONNX's inference does not, and
 * before opset 22 it keeps every window. */
static sg_size pooled_size(const sg_node *node, const sg_tensor *x, sg_size extent, window w,
                           sg_size *inferred) {
    *inferred = sg_ceil_div(extent, w.stride);
    if (pads_to_same(node)) {
        sg_size covered = sg_mul(sg_sub(*inferred, 1), w.stride);
        w.pads = sg_sub(sg_add(covered, sg_follows_runtime(node) ? w.kernel : w.reach), extent);
    } else {
        sg_require_by(node, SG_KERNEL, sg_lt(sg_max(w.before, sg_sub(w.pads, w.before)), w.kernel),
                      "has pads as wide as its window");
        *inferred = windows_in(node, extent, w, sg_version(node) < 22);
    }
    sg_require(node, sg_gt(sg_sub(sg_add(extent, w.pads), w.reach), sg_mul(w.stride, -2)),
               "slides a window of %S over %T", w.reach, x);
    sg_require_by(node, SG_TOLERATED, sg_gt(windows_in(node, extent, w, true), 0),
                  "slides a window of %S over %T", w.reach, x);
    return windows_in(node, extent, w, false);
}

void sg_require_fused_padding(const sg_node *pool, const sg_tensor *x, sg_shape pads) {
    for (size_t axis = 2; axis < x->rank; axis++) {
        window w = window_of(pool, axis - 2, x->rank - 2, NULL);
        w.before = sg_add(w.before, pads.items[axis]);
        w.pads = sg_add(w.pads, sg_add(pads.items[axis], pads.items[x->rank + axis]));
        sg_size widest = sg_max(w.before, sg_sub(w.pads, w.before));
        sg_require_by(
            pool, SG_OPTIMISER, sg_lt(widest, w.kernel),
            "is fused with the Pad before it, and does not load with %S pads for a window of %S,",
            widest, w.kernel);
        sg_size fused = windows_in(pool, x->dims[axis], w, false);
        sg_require_by(pool, SG_OPTIMISER,
                      sg_and(sg_eq(fused, pool->outputs[0]->dims[axis]),
                             sg_or(sg_gt(x->dims[axis], 0), sg_eq(x->dims[0], 0))),
                      "is fused with the Pad of %T before it, and no longer gives %T,", x,
                      pool->outputs[0]);
    }
}

sg_size sg_has_whole_windows(const sg_node *pool) {
    const sg_tensor *x = sg_in(pool, 0), *result = pool->outputs[0];
    sg_size has = sg_size_truth(sg_walk_sizes(pool->walk), true);
    bool rounds_up = sg_integer_attribute(pool, "ceil_mode", 0) && !pads_to_same(pool);
    for (size_t axis = 2; rounds_up && axis < x->rank; axis++) {
        window w = window_of(pool, axis - 2, x->rank - 2, NULL);
        sg_size end = sg_add(sg_mul(sg_sub(result->dims[axis], 1), w.stride), w.reach);
        has = sg_and(has, sg_le(end, sg_add(x->dims[axis], w.pads)));
    }
    return has;
}

/* The quantised kernel for a whole image sums in 32 bits. */
static void require_small_image(const sg_node *node, const sg_tensor *x, sg_size is_whole) {
    if (node->variant == SG_QUANTIZED_FORM)
        sg_require_by(node, SG_KERNEL,
                      sg_or(sg_not(is_whole), sg_lt(sg_extent_between(x, 2, x->rank), 1 << 24)),
                      "pools the 2**24 or more pixels of %T", x);
}

static const sg_tensor *pooled_input(const sg_node *node) {
    const sg_tensor *x = image_of(node);
    if (node->variant == SG_QUANTIZED_FORM)
        sg_require_elements(node, x);
    for (size_t axis = 1; axis < x->rank; axis++)
        sg_require_by(node, SG_KERNEL, sg_or(sg_gt(x->dims[axis], 0), sg_eq(x->dims[0], 0)),
                      "pools the empty %T", x);
    return x;
}

void sg_onnx_pool(sg_node *node) {
    const sg_tensor *x = pooled_input(node);
    sg_shape shape = sg_shape_of(x), inferred = sg_shape_of(x);
    sg_size is_whole = sg_size_truth(sg_walk_sizes(node->walk), true);
    bool is_misread = false;
    if (sg_integers_attribute(node, "kernel_shape").count != x->rank - 2)
        sg_refuse(node, "has a kernel that does not suit %T", x);
    sg_require_by(node, SG_KERNEL, sg_size_truth(sg_walk_sizes(node->walk), x->rank <= 5),
                  "pools more than three axes of %T", x);
    for (size_t axis = 2; axis < x->rank; axis++) {
        window w = window_of(node, axis - 2, x->rank - 2, NULL);
        int64_t number;
        shape.items[axis] = pooled_size(node, x, x->dims[axis], w, &inferred.items[axis]);
        is_misread |= sg_size_constant(inferred.items[axis], &number) &&
                      !sg_size_is(shape.items[axis], number);
        if (node->variant == SG_QUANTIZED_FORM)
            is_whole = sg_and(is_whole, sg_eq(w.kernel, x->dims[axis]));
    }
    require_small_image(node, x, is_whole);
    sg_follow_choice_of_place(sg_give(node, 1, SG_INT64, shape), x, sg_element_count(x));
    give_image(node, x->type, shape)->inferred_dims =
        is_misread && node->variant == SG_PLAIN_FORM ? inferred.items : NULL;
}

void sg_onnx_global_pool(sg_node *node) {
    const sg_tensor *x = pooled_input(node);
    sg_shape shape = sg_shape_of(x);
    for (size_t axis = 2; axis < x->rank; axis++)
        shape.items[axis] = sg_number(node, 1);
    require_small_image(node, x, sg_size_truth(sg_walk_sizes(node->walk), true));
    give_image(node, x->type, shape);
}

void sg_onnx_max_unpool(sg_node *node) {
    const sg_tensor *x = image_of(node), *indices = sg_in(node, 1);
    sg_shape shape = sg_shape_of(x);
    sg_require_shape(node, indices, shape, "indices");
    for (size_t axis = 2; axis < x->rank; axis++) {
        window w = window_of(node, axis - 2, x->rank - 2, NULL);
        shape.items[axis] =
            sg_sub(sg_add(sg_mul(sg_sub(x->dims[axis], 1), w.stride), w.kernel), w.pads);
        sg_require_by(node, SG_UNRELIABLE, sg_gt(shape.items[axis], 0), "spreads %T to nothing", x);
    }
    if (sg_maybe(node, 2)) {
        const sg_tensor *least = sg_shown(node, shape);
        shape = sg_list(node, sg_in(node, 2));
        sg_require_sizes(node, shape);
        sg_require(node, sg_ge(sg_element_count(sg_shown(node, shape)), sg_element_count(least)),
                   "spreads %T to %T", x, sg_shown(node, shape));
    }
    sg_require_indices(node, indices, sg_element_count(sg_give(node, 0, x->type, shape)), false);
}

void sg_onnx_col2im(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 3);
    sg_shape image = sg_list(node, sg_in(node, 1)), block = sg_list(node, sg_in(node, 2));
    const sg_tensor *shown = sg_shown(node, image);
    if (image.count != block.count)
        sg_refuse(node, "folds %T into %T", x, shown);
    sg_size area = sg_element_count(sg_shown(node, block)), blocks = sg_number(node, 1);
    sg_require_sizes(node, image);
    sg_size fits = sg_and(sg_gt(area, 0), sg_eq(sg_mod(x->dims[1], area), 0));
    for (size_t i = 0; i < image.count; i++) {
        window w = window_of(node, i, image.count, block.items[i]);
        sg_size room = sg_sub(sg_add(image.items[i], w.pads), w.reach);
        fits = sg_and(fits, sg_ge(room, 0));
        blocks = sg_mul(blocks, sg_add(sg_div(room, w.stride), 1));
    }
    sg_require_by(node, SG_TOLERATED, sg_and(fits, sg_eq(x->dims[2], blocks)), "folds %T into %T",
                  x, shown);
    sg_shape shape = sg_dims_between(x, 0, 2);
    shape.items[1] = sg_div(x->dims[1], area);
    sg_shape_append(node->work, &shape, image);
    sg_give(node, 0, x->type, shape);
}

void sg_onnx_causal_conv(sg_node *node) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 3), *weights = sg_in_of_rank(node, 1, 3);
    sg_shape state = SG_SHAPE(x->dims[0], x->dims[1], sg_sub(weights->dims[2], 1));
    sg_require_shape(node, weights, SG_SHAPE(x->dims[1], sg_number(node, 1), NULL), "weights");
    sg_require_sizes(node, state);
    sg_require(node, sg_gt(x->dims[2], 0), "slides over the empty %T", x);
    sg_require_shape(node, sg_maybe(node, 2), SG_SHAPE(x->dims[1]), "bias");
    sg_require_shape(node, sg_maybe(node, 3), state, "past");
    sg_give_like(node, 0, x);
    sg_give(node, 1, x->type, state);
}
