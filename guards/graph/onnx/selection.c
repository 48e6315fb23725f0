/* Operators that choose elements by their values, so that a count may depend on the data. */
#include "guards/graph/onnx/rules.h"

/* From 1 to `most`, unless that is 0. */
static sg_size some_of(const sg_node *node, bool from_data, sg_size most) {
    sg_size count = sg_unknown(node, from_data ? SG_FREE : SG_VAGUE, sg_int_of(1), most);
    return sg_if(sg_gt(most, 0), count, 0);
}

/* ONNX Runtime gives a scalar one axis. */
void sg_onnx_non_zero(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    if (!x->rank) {
        sg_tensor *vector = sg_tensor_new(node, x->type, SG_SHAPE(sg_number(node, 1)));
        sg_follow_reshape(vector, x);
        x = vector;
    }
    sg_size experts = sg_count_experts(node, x);
    sg_shape shape =
        SG_SHAPE(sg_number(node, (int64_t)x->rank), experts ? experts : sg_count_nonzero(node, x));
    sg_follow_nonzero(sg_give(node, 0, SG_INT64, shape), x, 1);
}

void sg_onnx_compress(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *condition = sg_in_of_rank(node, 1, 1);
    bool has_axis = sg_attribute(node, "axis");
    size_t axis = has_axis ? sg_axis_attribute(node, 0, x->rank) : 0;
    sg_shape shape = has_axis ? sg_shape_of(x) : SG_SHAPE(sg_element_count(x));
    sg_require_by(node, SG_TOLERATED, sg_le(condition->dims[0], shape.items[axis]),
                  "selects from %T by %T", x, condition);
    shape.items[axis] = sg_count_nonzero(node, condition);
    sg_follow_mixture(sg_give(node, 0, x->type, shape), x, NULL);
}

void sg_onnx_unique(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    bool has_axis = sg_attribute(node, "axis");
    size_t axis = has_axis ? sg_axis_attribute(node, 0, x->rank) : 0;
    sg_shape shape = has_axis ? sg_shape_of(x) : SG_SHAPE(sg_element_count(x));
    sg_size all = shape.items[axis];
    sg_require_by(node, SG_KERNEL, sg_or(sg_eq(all, 0), sg_not(sg_is_empty(x))),
                  "compares the empty parts of %T", x);
    sg_size count = some_of(node, x->from_data, shape.count == 1 ? sg_most_distinct(x, all) : all);
    shape.items[axis] = count;
    sg_follow_mixture(sg_give(node, 0, x->type, shape), x, NULL);
    sg_follow_choice_of_place(sg_give(node, 1, SG_INT64, SG_SHAPE(count)), x, all);
    sg_follow_choice_of_place(sg_give(node, 2, SG_INT64, SG_SHAPE(all)), x, count);
    sg_give(node, 3, SG_INT64, SG_SHAPE(count));
}

/* Without a threshold on scores, the best box of each image and class is always kept. */
void sg_onnx_non_max_suppression(sg_node *node) {
    const sg_tensor *boxes = sg_in_of_rank(node, 0, 3), *scores = sg_in(node, 1);
    sg_size images = boxes->dims[0], count = boxes->dims[1];
    sg_require_shape(node, boxes, SG_SHAPE(NULL, NULL, sg_number(node, 4)), "boxes");
    sg_require_shape(node, scores, SG_SHAPE(images, NULL, count), "scores");
    sg_size limit = sg_maybe(node, 2) ? sg_single(node, sg_in(node, 2)) : sg_number(node, 0);
    sg_size lists = sg_mul(images, scores->dims[1]), each = sg_max(sg_min(limit, count), 0);
    sg_freedom freedom = boxes->from_data || scores->from_data ? SG_FREE : SG_VAGUE;
    sg_size least = sg_maybe(node, 4) ? sg_number(node, 0) : sg_mul(lists, sg_min(each, 1));
    sg_size more = sg_unknown(node, freedom, sg_int_of(0), sg_sub(sg_mul(lists, each), least));
    sg_size kept = sg_add(least, more), one = sg_number(node, 1);
    sg_tensor *result = sg_give(node, 0, SG_INT64, SG_SHAPE(kept, sg_number(node, 3)));
    sg_tensor_list columns = {0};
    for (size_t axis = 0; axis < 3; axis++) {
        sg_tensor *column = sg_tensor_new(node, SG_INT64, SG_SHAPE(kept, one));
        sg_follow_choice_of_place(column, column, scores->dims[axis]);
        SG_PUSH(node->work, columns, column);
    }
    sg_follow_concat(result, columns, 1);
}

/* Where the data leave nothing to choose from, ONNX Runtime's result is the only sensible one. */
void sg_onnx_top_k(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    size_t axis = sg_axis_attribute(node, -1, x->rank);
    sg_size k = sg_maybe(node, 1) ? sg_single(node, sg_in_of_rank(node, 1, 1))
                                  : sg_number(node, sg_integer_attribute(node, "k", 0));
    sg_require(node, sg_and(sg_ge(k, 0), sg_le(k, x->dims[axis])), "takes the top %S of %T", k, x);
    sg_require_by(node, SG_KERNEL, sg_or(sg_eq(k, 0), sg_gt(sg_extent_between(x, 0, axis), 0)),
                  "takes the top %S of the empty %T", k, x);
    if (!(sg_freedoms_of(node->walk, k) & ~(1U << SG_INPUT_SIZE)))
        sg_require_by(node, SG_TOLERATED, sg_gt(k, 0), "takes the top %S of %T", k, x);
    sg_shape shape = sg_shape_of(x);
    shape.items[axis] = k;
    sg_follow_mixture(sg_give(node, 0, x->type, shape), x, NULL);
    sg_follow_choice_of_place(sg_give(node, 1, SG_INT64, shape), x, x->dims[axis]);
}

static sg_size size_from_data(const sg_node *node, int64_t least) {
    return sg_unknown(node, SG_COMPUTED, sg_int_of(least), NULL);
}

void sg_onnx_image_decoder(sg_node *node) {
    sg_size channels = sg_number(node, sg_attribute_is(node, "pixel_format", "Grayscale") ? 1 : 3);
    sg_give(node, 0, SG_UINT8,
            SG_SHAPE(size_from_data(node, 1), size_from_data(node, 1), channels));
}

/* If every string is a stop word, an empty one is left. */
void sg_onnx_string_normalizer(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    const sg_onnx_attribute *stop_words = sg_attribute(node, "stopwords");
    sg_shape shape = sg_shape_of(x);
    sg_size *last = &shape.items[x->rank - 1];
    sg_require(node, sg_and(sg_eq(sg_element_count(x), *last), sg_gt(*last, 0)), "normalises %T",
               x);
    if (stop_words && stop_words->texts.count)
        *last = some_of(node, x->from_data, *last);
    sg_give(node, 0, x->type, shape);
}

void sg_onnx_string_split(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_shape shape = sg_shape_of(x);
    sg_give(node, 1, SG_INT64, shape);
    SG_PUSH(node->work, shape, size_from_data(node, 0));
    sg_give(node, 0, x->type, shape);
}

void sg_onnx_tf_idf(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_integers places = sg_integers_attribute(node, "ngram_indexes");
    sg_size width = sg_number(node, 0);
    for (size_t i = 0; i < places.count; i++)
        width = sg_max(width, sg_add(sg_number(node, places.items[i]), 1));
    if (x->rank < 2) {
        sg_give(node, 0, SG_FLOAT32, SG_SHAPE(width));
        return;
    }
    sg_require_by(node, SG_KERNEL, sg_gt(sg_in_of_rank(node, 0, 2)->dims[0], 0), "counts in %T", x);
    sg_give(node, 0, SG_FLOAT32, SG_SHAPE(x->dims[0], width));
}
