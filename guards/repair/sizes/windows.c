/* Windows and padding, which an exporter may have fitted to the example's sizes. */
#include "guards/repair/sizes/sizes.h"

#include "guards/formats/onnx/wire.h"
#include "guards/graph/onnx/rules.h"

enum {
    FEW_WINDOWS = 4 /* an axis that is cut into no more may have been meant to have so many */
};

static int64_t listed(const sg_onnx_node *node, const char *attribute, size_t index,
                      int64_t otherwise) {
    const sg_onnx_attribute *list = sg_find_attribute(&node->attributes, attribute);
    return list && index < list->integers.count ? list->integers.items[index] : otherwise;
}

/* Padding that keeps a strided window's result at ceil(size/stride) depends on the size by its
 * remainder. Where that is always the example's, both readings agree. */
static bool may_follow_remainder(sg_freeing *self, const sg_onnx_node *window, size_t index,
                                 sg_size extent, int64_t pads) {
    int64_t example = 0, stride = listed(window, "strides", index, 1),
            kernel = listed(window, "kernel_shape", index, 0);
    if (stride <= 1 || !sg_example_of(self, extent, &example) ||
        sg_size_proved(sg_eq(sg_mod(extent, stride), example % stride)))
        return false;
    sg_size reach =
        sg_add(sg_mul(sg_sub(sg_size_small(sg_walk_sizes(self->survey->walk), kernel), 1),
                      listed(window, "dilations", index, 1)),
               1);
    return !kernel || sg_size_is(sg_max(sg_sub(reach, (example - 1) % stride + 1), 0), pads);
}

/* The one reader, if it has a window; or the first of several whose windows have no stride. */
static const sg_onnx_node *window_after(sg_freeing *self, const sg_onnx_node *node) {
    const sg_onnx_nodes *readers = sg_readers_of(self, node->outputs.items[0]);
    for (size_t i = 0; i < readers->count; i++) {
        bool steps_by_one = true;
        for (size_t axis = 0; axis < 3; axis++)
            steps_by_one &= listed(readers->items[i], "strides", axis, 1) == 1;
        if (!sg_is_among(readers->items[i], " Conv MaxPool AveragePool ") ||
            (readers->count > 1 && !steps_by_one))
            return NULL;
    }
    return readers->count ? readers->items[0] : NULL;
}

/* Whether a window follows once the axes have been moved. */
static bool leads_to_window(sg_freeing *self, const sg_onnx_node *node) {
    const sg_onnx_nodes *readers = sg_readers_of(self, node->outputs.items[0]);
    while (readers->count == 1 &&
           sg_is_among(readers->items[0], " Transpose Reshape Squeeze Unsqueeze Cast Identity "))
        readers = sg_readers_of(self, readers->items[0]->outputs.items[0]);
    for (size_t i = 0; i < readers->count; i++)
        if (sg_is_among(readers->items[i], " Conv ConvTranspose MaxPool AveragePool STFT "))
            return true;
    return false;
}

/* Equal pads on both sides, and pads in front alone, suit a window. Without one, more than a shift
 * or a border of 1 may fill the axis up to a length. */
static bool is_plain_padding(sg_freeing *self, const sg_onnx_node *node, bool fills, int64_t before,
                             int64_t after, int64_t extent) {
    return before > 0 && (after == before || after == 0) && 2 * before < extent &&
           (before == 1 ||
            (!sg_size_with_example(self, before) && (!fills || leads_to_window(self, node))));
}

/* Constants that are joined to a moving axis are padding too, but for a few tokens in front. */
void sg_question_joined(sg_freeing *self, sg_node *node) {
    const sg_onnx_node *source = node->source;
    size_t axis = sg_axis_from(sg_integer_of(source, "axis", 0), node->inputs[0]->rank);
    int64_t added[2] = {0}, extent = 0;
    sg_size moving = NULL;
    bool is_filling = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const sg_tensor *part = node->inputs[i];
        int64_t length;
        if (!part || axis >= part->rank)
            return;
        if (sg_moves(self, part->dims[axis])) {
            moving = part->dims[axis];
        } else if (!part->from_data && sg_size_constant(part->dims[axis], &length)) {
            added[moving != NULL] += length;
            is_filling |= sg_is_uniform(self, source->inputs.items[i]);
        }
    }
    if (!sg_example_of(self, moving, &extent) || (!added[1] && added[0] <= 1) ||
        (!added[1] && !is_filling && !sg_size_like(self, added[0])) ||
        is_plain_padding(self, source, true, added[0], added[1], extent))
        return;
    sg_may_follow(self, node,
                  sg_format(self->work, "joins %lld constant entries to axis %zu",
                            (long long)added[0] + added[1], axis),
                  moving, NULL);
}

/* Pads at the end, even of 0, are how a size is rounded up. */
void sg_question_pad(sg_freeing *self, sg_node *node) {
    const sg_tensor *x = node->inputs[0];
    const sg_onnx_node *window = window_after(self, node->source);
    sg_size pads[SG_MAX_RANK][2];
    if (!sg_read_pads(self->survey, node->source, x->rank, pads))
        return;
    bool is_idle = true,
         fills = !sg_attribute(node, "mode") || sg_attribute_is(node, "mode", "constant");
    for (size_t axis = 0; axis < x->rank; axis++)
        is_idle &= sg_size_is(pads[axis][0], 0) && sg_size_is(pads[axis][1], 0);
    bool is_rounded = false; /* if one axis is, another may just have had the right size */
    for (size_t axis = 0; axis < x->rank; axis++)
        is_rounded |=
            sg_moves(self, x->dims[axis]) && sg_size_proved(sg_gt(pads[axis][1], pads[axis][0]));
    for (size_t axis = 0; axis < x->rank; axis++) {
        int64_t before, after, extent = 0;
        if (!sg_moves(self, x->dims[axis]) || !sg_size_constant(pads[axis][0], &before) ||
            !sg_size_constant(pads[axis][1], &after) ||
            (!before && !after && (!is_idle || !axis) && !is_rounded))
            continue;
        sg_example_of(self, x->dims[axis], &extent);
        bool is_for_window =
            window && axis >= 2 && after <= before + 1 && before >= 0 && after >= 0;
        bool suits =
            is_for_window
                ? (before == after && !fills) ||
                      !may_follow_remainder(self, window, axis - 2, x->dims[axis], before + after)
                : is_plain_padding(self, node->source, fills, before, after, extent);
        if (!suits)
            sg_may_follow(self, node,
                          sg_format(self->work, "pads axis %zu by %lld and %lld", axis,
                                    (long long)before, (long long)after),
                          x->dims[axis], node->input_count > 1 ? "FORMULA,..." : NULL);
    }
}

static bool mentions(const sg_onnx_node *node, const char *text) {
    return node->whole.wire && node->whole.length < 1 << 20 &&
           memmem(sg_span_bytes(node->whole), node->whole.length, text, strlen(text));
}

/* An adaptive pool is exported with windows that tile the example. PyTorch's older exporter then
 * leaves out attributes that it otherwise writes. Its newer one records the module and the line in
 * the node, which mostly show the kind of pool. */
static bool may_adapt(sg_freeing *self, const sg_onnx_node *node, int64_t window, int64_t extent) {
    static const char *const pools[] = {"Pool1d",  "Pool2d",  "Pool3d",
                                        "pool1d(", "pool2d(", "pool3d("};
    if (window != 2 || extent <= 2)
        return extent % window == 0 || extent / window <= FEW_WINDOWS;
    size_t few = sg_is_op(node, "MaxPool") && self->job->draft->opset >= 10 ? 3 : 2;
    bool is_unnamed = mentions(node, "pkg.torch.onnx") && extent % window == 0;
    for (size_t i = 0; i < SG_COUNT_OF(pools); i++)
        is_unnamed &= !mentions(node, pools[i]);
    return is_unnamed || mentions(node, "daptive") ||
           (node->attributes.count <= few && sg_is_from_pytorch(self->job));
}

void sg_question_window(sg_freeing *self, sg_node *node) {
    const sg_onnx_node *source = node->source;
    const sg_tensor *x = node->inputs[0];
    bool pools = strstr(source->op, "Pool");
    size_t first = sg_integer_of(source, "channels_last", 0) ? 1 : 2;
    for (size_t i = 0; i + 2 < x->rank; i++) {
        sg_size size = x->dims[first + i];
        int64_t extent, window = listed(source, "kernel_shape", i, 1),
                        stride = listed(source, "strides", i, 1);
        int64_t before = listed(source, "pads", i, 0),
                after = listed(source, "pads", x->rank - 2 + i, 0);
        if (!sg_moves(self, size) || !sg_example_of(self, size, &extent) || window < 1)
            continue;
        bool is_other_axis = false;
        for (size_t j = 0; j + 2 < x->rank; j++)
            is_other_axis |= window == 1 && listed(source, "kernel_shape", j, 1) > 1;
        if (sg_is_op(source, "ConvTranspose")) {
            if (sg_find_attribute(&source->attributes, "output_shape"))
                sg_may_follow(self, node, "has an `output_shape`", size, NULL);
        } else if (pools && !before && !after && !is_other_axis &&
                   (window == extent || window > 3 ||
                    (window == stride && may_adapt(self, source, window, extent)))) {
            sg_may_follow(self, node,
                          sg_format(self->work, "has a window of %lld", (long long)window), size,
                          NULL);
        } else if (after > before && may_follow_remainder(self, source, i, size, before + after)) {
            sg_may_follow(
                self, node,
                sg_format(self->work, "pads by %lld and %lld", (long long)before, (long long)after),
                size, NULL);
        }
    }
}
