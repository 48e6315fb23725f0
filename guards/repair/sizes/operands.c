/* Integer operands and attributes that an exporter may have computed from the example's sizes. */
#include "guards/repair/sizes/sizes.h"

#include "guards/graph/onnx/rules.h"

enum {
    FEW_COPIES = 4
};

static const sg_tensor *operand_of(const sg_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

static sg_shape copy_of(sg_work *work, sg_shape list) {
    sg_shape copy = {0};
    sg_shape_append(work, &copy, list);
    return copy;
}

/* Data that are spread over more than a few places may stand for any function of a size. */
static bool may_be_a_size(const sg_freeing *self, const sg_tensor *x, int64_t number) {
    return sg_size_with_example(self, number) || (x && x->from_data && number > FEW_COPIES);
}

/* For an axis that does not move, and has the size `own`. */
static bool may_resize_to_a_size(const sg_freeing *self, const sg_tensor *x, size_t axis,
                                 sg_size own, int64_t number) {
    if (axis < 2 && sg_size_is(own, number))
        return false;
    return may_be_a_size(self, sg_size_is(own, 1) ? x : NULL, number);
}

/* Expand, ConstantOfShape, Tile and Resize: one size or count for each axis. */
static void question_shape(sg_freeing *self, sg_node *node) {
    const sg_onnx_node *source = node->source;
    bool resizes = sg_is_op(source, "Resize"), expands = sg_is_op(source, "Expand");
    size_t operand = resizes ? 3 : !sg_is_op(source, "ConstantOfShape");
    const sg_tensor *x = operand ? node->inputs[0] : NULL;
    const sg_onnx_attribute *axes = sg_find_attribute(&source->attributes, "axes"),
                            *fill = sg_find_attribute(&source->attributes, "value");
    sg_shape old;
    if (!sg_known_items(operand_of(node, operand), &old))
        return;
    if (old.count == 1 &&
        (x ? !x->from_data && x->type.kind == SG_SIGNED
           : fill && fill->tensor && fill->tensor->type == SG_INT64_CODE) &&
        sg_size_proved(sg_le(old.items[0], 8)))
        return; /* a list of sizes, for as many axes */
    sg_shape sizes = copy_of(self->work, old);
    for (size_t i = 0; i < old.count; i++) {
        size_t axis = !x ? SIZE_MAX
                      : axes && i < axes->integers.count
                          ? sg_axis_from(axes->integers.items[i], x->rank)
                          : i + x->rank - old.count;
        sg_size own = x && axis < x->rank ? x->dims[axis] : NULL;
        int64_t number, example = 0;
        if (!sg_size_constant(old.items[i], &number) || number < 1)
            continue;
        bool moves = own && sg_moves(self, own) && sg_example_of(self, own, &example);
        if (expands && moves && number == example)
            sizes.items[i] = sg_number(node, 1);
        else if (resizes && moves && axis == 0 && x->rank > 2 && number == example)
            sizes.items[i] = own;
        else if (resizes
                     ? moves || may_resize_to_a_size(self, x, axis, own, number)
                     : (!expands || !own || sg_size_is(own, 1)) && may_be_a_size(self, x, number))
            sizes.items[i] = sg_doubt_about(self, node, number, NULL, own);
        else if (moves && number > 1)
            sg_may_follow(self, node,
                          sg_format(self->work,
                                    expands ? "expands a size that was 1 to %lld"
                                            : "repeats an axis %lld times",
                                    (long long)number),
                          own, NULL);
    }
    if (old.count && memcmp(sizes.items, old.items, old.count * sizeof(sg_size)) != 0)
        sg_edit_operand(self, node, operand, sizes);
}

/* Old opsets have no target, so an exporter divides it by the size. Other scales are round. */
static void question_resize(sg_freeing *self, sg_node *node) {
    const sg_tensor *x = node->inputs[0],
                    *scales = operand_of(node, self->job->draft->opset < 11 ? 1 : 2);
    for (ptrdiff_t i = 0; scales && i < sg_static_count(scales, SG_MAX_RANK); i++) {
        double low = 0, high = 1;
        sg_real_bounds(sg_known_element(scales, sg_number(node, i)), &low, &high);
        double inverse = 1 / low;
        bool is_round =
            low == high && (4 * low == floor(4 * low) || fabs(inverse - round(inverse)) < 1e-6);
        bool spreads = (size_t)i < x->rank && sg_size_is(x->dims[i], 1) && low > FEW_COPIES;
        if (spreads || (!is_round && sg_moves(self, sg_element_count(x))))
            sg_doubtful(self, node->source, SG_MAYBE_A_SIZE,
                        "has scales that may have been computed from a size of the example", NULL);
    }
    if (sg_is_op(node->source, "Resize"))
        question_shape(self, node);
}

/* The ends of an axis, and the place after the first: a class token. In a short example that may be
 * the middle or the end too. */
static bool is_plain_place(sg_size place, int64_t extent) {
    int64_t number;
    return !sg_size_constant(place, &number) || number == 0 || number >= INT32_MAX ||
           number <= -INT32_MAX || (number == 1 && extent > 3) || (number == -1 && extent > 2);
}

/* Cutting off what was added to a size, such as a window's padding or some extra tokens, leaves a
 * size that has been seen before. */
static bool is_plain_bound(const sg_freeing *self, sg_size place, sg_size extent, int64_t example) {
    int64_t number;
    if (is_plain_place(place, example) || !sg_size_constant(place, &number))
        return true;
    sg_size rest = sg_sub(extent, number < 0 ? -number : number);
    for (size_t i = 0;
         !sg_size_with_example(self, number < 0 ? -number : number) && i < self->seen.count; i++)
        if (self->seen.items[i].size == rest)
            return true;
    return false;
}

static void question_slice(sg_freeing *self, sg_node *node) {
    const sg_tensor *x = node->inputs[0];
    sg_slicing by_axis[SG_MAX_RANK];
    sg_shape old, ends = {0};
    if (!sg_read_slice(self->survey, node->source, x->rank, by_axis))
        return;
    bool can_change = sg_known_items(operand_of(node, 2), &old);
    for (size_t axis = 0; axis < x->rank; axis++) {
        const sg_slicing *slice = &by_axis[axis];
        int64_t extent, end = 0, start = 0, step = 1;
        if (!slice->start || !sg_example_of(self, x->dims[axis], &extent))
            continue;
        bool moves = sg_moves(self, x->dims[axis]), has_end = sg_size_constant(slice->end, &end);
        sg_example_of(self, slice->start, &start);
        sg_example_of(self, slice->step, &step);
        int64_t stop = end < 0 ? end + extent : end < extent ? end : extent;
        bool lists_sizes = x->rank == 1 && x->type.kind == SG_SIGNED && extent <= 8 &&
                           (x->items || sg_source_of(node)->graph->owner);
        bool is_table = !moves && !x->from_data && !lists_sizes;
        sg_size like = sg_size_with_example(self, end);
        like = like    ? like
               : start ? sg_size_with_example(self, stop - (start < 0 ? start + extent : start))
                       : NULL;
        if (moves ? is_plain_bound(self, slice->start, x->dims[axis], extent) &&
                        is_plain_bound(self, slice->end, x->dims[axis], extent) && step <= 2
                  : !is_table || !has_end || !like)
            continue;
        if (can_change && sg_size_is(slice->start, 0) && has_end && stop > 0 && step == 1) {
            ends = ends.count ? ends : copy_of(self->work, old);
            ends.items[slice->place] =
                sg_doubt_about(self, node, stop, x->dims[axis], x->dims[axis]);
        } else {
            sg_may_follow(self, node,
                          sg_format(self->work, "takes %s:%s:%lld of axis %zu",
                                    sg_formula_text(self->survey, slice->start),
                                    sg_reaches_end(slice->end)
                                        ? ""
                                        : sg_formula_text(self->survey, slice->end),
                                    (long long)step, axis),
                          moves ? x->dims[axis] : like, NULL);
        }
    }
    if (ends.count)
        sg_edit_operand(self, node, 2, ends);
}

static void question_range(sg_freeing *self, sg_node *node) {
    sg_size start = sg_whole_number(sg_known_element(node->inputs[0], sg_number(node, 0)));
    sg_size limit = sg_whole_number(sg_known_element(node->inputs[1], sg_number(node, 0)));
    int64_t first = 0, end;
    if (!sg_size_constant(limit, &end) || !start)
        return;
    sg_size like = sg_size_with_example(self, end);
    if (sg_size_is(start, 0) && like)
        sg_edit_operand(self, node, 1,
                        copy_of(self->work, SG_SHAPE(sg_doubt_about(self, node, end, NULL, NULL))));
    else if (like ||
             (sg_size_constant(start, &first) && (like = sg_size_with_example(self, end - first))))
        sg_may_follow(self, node, sg_format(self->work, "counts up to %lld", (long long)end), like,
                      NULL);
}

/* Constant indices into a moving axis, unless they name its ends. */
static void question_indices(sg_freeing *self, sg_node *node) {
    const sg_onnx_node *source = node->source;
    const sg_tensor *x = node->inputs[0], *indices = node->inputs[1];
    size_t first = sg_axis_from(
        sg_integer_of(source, "axis", sg_integer_of(source, "batch_dims", 0)), x->rank);
    int64_t depth = 1, extent = 0;
    if (strstr(source->op, "ND") && indices->rank)
        sg_size_constant(indices->dims[indices->rank - 1], &depth);
    if (indices->from_data || sg_moves(self, sg_element_count(indices)))
        return;
    sg_shape places;
    bool is_known = sg_known_items(indices, &places);
    for (size_t axis = first; axis < first + (size_t)depth && axis < x->rank; axis++) {
        if (!sg_moves(self, x->dims[axis]) || !sg_example_of(self, x->dims[axis], &extent))
            continue;
        bool is_plain = is_known && places.count == (size_t)depth;
        if (!is_plain || !is_plain_place(places.items[axis - first], extent + (extent == 2)) ||
            (extent == 1 && !self->job->lets_rows_mix))
            sg_may_follow(self, node,
                          sg_format(self->work, "has constant indices into axis %zu", axis),
                          x->dims[axis], is_plain && depth == 1 ? "FORMULA" : NULL);
    }
    for (size_t axis = 0; strstr(source->op, "Elements") && axis < x->rank; axis++)
        if (axis != first && sg_moves(self, x->dims[axis]))
            sg_may_follow(self, node,
                          sg_format(self->work, "has constant indices along axis %zu", axis),
                          x->dims[axis], NULL);
}

static void question_split(sg_freeing *self, sg_node *node) {
    const sg_tensor *x = node->inputs[0];
    size_t axis = sg_axis_from(sg_integer_of(node->source, "axis", 0), x->rank);
    sg_shape sizes;
    if (axis >= x->rank || !sg_moves(self, x->dims[axis]) ||
        !sg_listed_sizes(self->survey, node->source, 1, "split", &sizes))
        return;
    sg_size sum = sg_number(node, 0);
    for (size_t i = 0; i < sizes.count; i++)
        sum = sg_add(sum, sizes.items[i]);
    if (sg_moves(self, sum))
        return;
    sg_may_follow(self, node,
                  sg_format(self->work, "cuts axis %zu into %zu parts, each of a length", axis,
                            node->output_count),
                  x->dims[axis], sizes.count ? "FORMULA,..." : NULL);
}

static void question_squeeze(sg_freeing *self, sg_node *node) {
    uint64_t axes;
    int64_t example;
    const sg_tensor *x = node->inputs[0];
    if (!sg_listed_axes(self->survey, node->source, 1, "axes", x->rank, &axes))
        return;
    for (size_t axis = 0; axis < x->rank; axis++)
        if ((!axes || axes >> axis & 1) && sg_moves(self, x->dims[axis]) &&
            sg_example_of(self, x->dims[axis], &example) && example == 1) {
            sg_obstruct(self->job, sg_place_of(self->job, node->source), SG_MADE_FOR_EXAMPLE,
                        "drops axis %zu, which was 1 in the example and is %s", axis,
                        sg_formula_text(self->survey, x->dims[axis]));
            node->inputs[0] = &sg_lost;
        }
}

static void question_top_k(sg_freeing *self, sg_node *node) {
    const sg_tensor *x = node->inputs[0];
    size_t axis = sg_axis_from(sg_integer_of(node->source, "axis", -1), x->rank);
    int64_t count = sg_integer_of(node->source, "k", 0), extent;
    sg_integers given;
    if (sg_constant_items(operand_of(node, 1), &given) && given.count)
        count = given.items[0];
    if (axis < x->rank && count && sg_moves(self, x->dims[axis]) &&
        sg_example_of(self, x->dims[axis], &extent) && (count > 1 || extent <= 3))
        sg_may_follow(self, node, sg_format(self->work, "takes %lld elements", (long long)count),
                      x->dims[axis], operand_of(node, 1) ? "FORMULA" : NULL);
}

static void question_band(sg_freeing *self, sg_node *node) {
    sg_size area = sg_element_count(node->inputs[0]);
    sg_integers offset;
    if (sg_constant_items(operand_of(node, 1), &offset) && offset.count &&
        (offset.items[0] > 1 || offset.items[0] < -1) && sg_moves(self, area))
        sg_may_follow(self, node,
                      sg_format(self->work, "cuts at diagonal %lld", (long long)offset.items[0]),
                      area, "FORMULA");
}

/* Integers that give the result an axis of their own, as the positions of a one-hot code do. */
static void question_positions(sg_freeing *self, sg_node *node) {
    for (size_t i = 0; node->input_count == 2 && i < 2; i++) {
        const sg_tensor *list = node->inputs[i], *other = node->inputs[1 - i];
        if (!list || !other || list->from_data || !other->from_data || !sg_is_integral(list->type))
            continue;
        for (size_t back = 1; back <= list->rank; back++) {
            int64_t length;
            if (sg_size_constant(list->dims[list->rank - back], &length) && length > FEW_COPIES &&
                (back > other->rank || sg_size_is(other->dims[other->rank - back], 1)) &&
                sg_size_with_example(self, length))
                sg_may_follow(
                    self, node,
                    sg_format(self->work, "takes a list of %lld integers", (long long)length),
                    sg_size_with_example(self, length), NULL);
        }
    }
}

static void question_grid(sg_freeing *self, sg_node *node) {
    const sg_tensor *grid = node->inputs[1];
    sg_size area = sg_element_count(node->inputs[0]);
    bool is_like_image = !grid->from_data;
    for (size_t axis = 1; axis + 1 < grid->rank; axis++) {
        int64_t number;
        is_like_image |=
            sg_size_constant(grid->dims[axis], &number) && sg_size_with_example(self, number);
    }
    if (sg_moves(self, area) && !sg_moves(self, sg_element_count(grid)) && is_like_image)
        sg_may_follow(self, node, "samples on a grid of one size", area, NULL);
}

/* Operands that hold sizes, lengths or counts, each as a digit. */
static const struct {
    const char *ops, *operands;
} counting[] = {
    {" OneHot AffineGrid CenterCropPad DFT ReverseSequence SplitToSequence Col2Im ", "1"},
    {" MaxUnpool ", "2"},
    {" LSTM GRU RNN DynamicQuantizeLSTM ", "4"},
    {" Loop HannWindow HammingWindow BlackmanWindow ", "0"},
    {" GroupQueryAttention ", "56"},
};

static void question_counts(sg_freeing *self, const sg_node *node, const char *operands) {
    for (; *operands; operands++) {
        sg_shape items;
        if (!sg_known_items(operand_of(node, (size_t)(*operands - '0')), &items))
            continue;
        for (size_t i = 0; i < items.count; i++) {
            int64_t number;
            if (!sg_size_constant(items.items[i], &number) || number < 2 || number == INT64_MAX)
                continue;
            sg_size like = sg_size_like(self, number);
            like = like ? like : sg_size_with_example(self, number + 1);
            if (like)
                sg_may_follow(self, node,
                              sg_format(self->work, "has %lld in its operand %c", (long long)number,
                                        *operands),
                              like, NULL);
        }
    }
}

static void question_random(sg_freeing *self, sg_node *node) {
    sg_shape sizes;
    int64_t number;
    sg_listed_sizes(self->survey, node->source, SIZE_MAX, "shape", &sizes);
    for (size_t i = 0; i < sizes.count; i++)
        if (sg_size_constant(sizes.items[i], &number) && sg_size_with_example(self, number))
            sg_may_follow(self, node, sg_format(self->work, "has the size %lld", (long long)number),
                          sg_size_with_example(self, number), NULL);
}

static const struct {
    const char *ops;
    void (*question)(sg_freeing *, sg_node *);
} questions[] = {
    {" Conv ConvInteger QLinearConv FusedConv ConvTranspose MaxPool AveragePool LpPool "
     "QLinearAveragePool ",
     sg_question_window},
    {" Expand ConstantOfShape Tile ", question_shape},
    {" Resize Upsample ", question_resize},
    {" Slice ", question_slice},
    {" Range ", question_range},
    {" Gather GatherElements GatherND Scatter ScatterElements ScatterND ", question_indices},
    {" Split ", question_split},
    {" Pad ", sg_question_pad},
    {" Concat ", sg_question_joined},
    {" Squeeze ", question_squeeze},
    {" TopK ", question_top_k},
    {" Trilu ", question_band},
    {" Add Sub Equal Less LessOrEqual Greater GreaterOrEqual ", question_positions},
    {" GridSample ", question_grid},
    {" RandomNormal RandomUniform ", question_random},
};

void sg_question_constants(sg_freeing *self, sg_node *node) {
    for (size_t i = 0; i < SG_COUNT_OF(counting); i++)
        if (sg_is_among(node->source, counting[i].ops))
            question_counts(self, node, counting[i].operands);
    for (size_t i = 0; i < SG_COUNT_OF(questions); i++)
        if (sg_is_among(node->source, questions[i].ops))
            questions[i].question(self, node);
}
