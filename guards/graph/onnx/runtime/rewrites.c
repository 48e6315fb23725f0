/* The optimiser's rewrites that are right at some sizes only, whatever is declared. */
#include "guards/graph/onnx/runtime/beliefs.h"

enum {
    MOST_PASSED = 8 /* nodes, on the way back from an operand */
};

static bool passes_on(const sg_onnx_step *step) {
    const sg_node *node = step->node;
    bool keeps_type = step->rule == sg_onnx_cast && sg_is_tensor(step->outputs[0]) &&
                      node->inputs[0]->type.kind == node->outputs[0]->type.kind &&
                      node->inputs[0]->type.bits == node->outputs[0]->type.bits;
    return node->input_count && node->output_count && step->inputs[0] && step->outputs[0] &&
           (step->rule == sg_onnx_identity || step->rule == sg_onnx_dropout || keeps_type);
}

const sg_onnx_step *sg_sole_reader(const sg_binding *binding) {
    while (binding && !binding->is_result) {
        const sg_onnx_step *sole = NULL;
        for (size_t i = 0; i < binding->readers.count; i++) {
            const sg_onnx_step *reader = binding->readers.items[i];
            if (reader->rule == sg_onnx_shape_of && reader->outputs[0] &&
                (reader->outputs[0]->is_constant || sg_is_believed_fixed(binding)))
                continue;
            if (sole)
                return NULL;
            sole = reader;
        }
        if (!sole || !passes_on(sole))
            return sole && sole->node->output_count && sg_is_tensor(sole->outputs[0]) ? sole : NULL;
        binding = sole->outputs[0];
    }
    return NULL;
}

const sg_onnx_step *sg_true_maker(const sg_binding *binding) {
    while (binding->maker && passes_on(binding->maker))
        binding = binding->maker->inputs[0];
    return binding->maker;
}

static bool pads_with_zeros(const sg_onnx_step *step) {
    const sg_node *node = step->node;
    const sg_onnx_attribute *old = sg_attribute(node, "value");
    bool is_plain = node->input_count <= 3 && (!old || old->real == 0) &&
                    (!sg_attribute(node, "mode") || sg_attribute_is(node, "mode", "constant"));
    for (size_t i = 1; i < node->input_count; i++)
        is_plain &= !step->inputs[i] || step->inputs[i]->is_constant;
    sg_size fill = is_plain && sg_maybe(node, 2)
                       ? sg_whole_number(sg_known_element(sg_in(node, 2), sg_number(node, 0)))
                       : NULL;
    bool is_read = fill || (sg_maybe(node, 2) && sg_in(node, 2)->type.kind != SG_OTHER_ELEMENTS);
    return is_plain && (!is_read || sg_size_is(fill, 0));
}

static bool takes_padding(const sg_node *window) {
    sg_integers own = sg_integers_attribute(window, "pads");
    bool has_pads = false;
    for (size_t i = 0; i < own.count; i++)
        has_pads |= own.items[i] != 0;
    bool skips_pads = strcmp(window->op, "AveragePool") == 0 && has_pads &&
                      !sg_integer_attribute(window, "count_include_pad", 0);
    return window->variant == SG_PLAIN_FORM && window->output_count == 1 && !skips_pads &&
           strcmp(window->op, "LpPool") != 0 &&
           (!sg_attribute(window, "auto_pad") || sg_attribute_is(window, "auto_pad", "NOTSET"));
}

/* Beyond its bounds, through the nodes that only pick, move or round their inputs' elements.
 * One failure ends the search, so what is in `passed` need not be looked at again. */
static bool is_never_negative(const sg_binding *binding, unsigned depth, sg_names *passed) {
    sg_work *work = binding->tensor->maker->work;
    const char *key = sg_format(work, "%p", (const void *)binding);
    if (sg_names_get(passed, key))
        return true;
    sg_names_set(work, passed, key, binding);
    const sg_onnx_step *maker = depth ? sg_true_maker(binding) : NULL;
    if (binding->tensor->has_bounds && binding->tensor->low >= 0)
        return true;
    if (maker && maker->rule == sg_onnx_dequantize) {
        maker = sg_true_maker(maker->inputs[0]);
        return maker && maker->rule == sg_onnx_quantize &&
               is_never_negative(maker->inputs[0], depth - 1, passed);
    }
    if (maker && maker->rule == sg_onnx_resize)
        return !sg_attribute_is(maker->node, "mode", "cubic") &&
               !sg_attribute_is(maker->node, "coordinate_transformation_mode",
                                "tf_crop_and_resize") &&
               is_never_negative(maker->inputs[0], depth - 1, passed);
    bool is_never =
        maker && (maker->rule == sg_onnx_concat ||
                  (maker->rule == sg_onnx_pool && maker->node->variant == SG_PLAIN_FORM) ||
                  maker->rule == sg_onnx_transpose);
    for (size_t i = 0; is_never && i < maker->node->input_count; i++)
        is_never = maker->inputs[i] && is_never_negative(maker->inputs[i], depth - 1, passed);
    return is_never;
}

/* A Pad with zeros becomes the padding of the pool or the convolution after it. */
static void fuse_pad(const sg_onnx_step *step) {
    const sg_onnx_step *next = sg_sole_reader(step->outputs[0]);
    next = next && next->rule == sg_onnx_cast ? sg_sole_reader(next->outputs[0]) : next;
    if (!next || (next->rule != sg_onnx_pool && next->rule != sg_onnx_conv) ||
        !takes_padding(next->node) || !pads_with_zeros(step))
        return;
    const sg_tensor *x = sg_in(step->node, 0);
    sg_shape pads = sg_list_operand(step->node, 1, "pads");
    bool is_spatial = x->rank == sg_in(next->node, 0)->rank, is_idle = true;
    for (size_t i = 0; i < pads.count; i++) {
        is_spatial &=
            i % x->rank < 2 ? sg_size_is(pads.items[i], 0) : sg_size_holds(sg_ge(pads.items[i], 0));
        is_idle &= sg_size_is(pads.items[i], 0);
    }
    if (!is_spatial || is_idle)
        return;
    if (next->rule == sg_onnx_pool)
        sg_require_fused_padding(next->node, x, pads);
    if (strcmp(next->node->op, "MaxPool") == 0 &&
        !is_never_negative(step->inputs[0], MOST_PASSED, &(sg_names){0}))
        sg_require_by(
            next->node, SG_OPTIMISER, sg_is_empty(next->outputs[0]->tensor),
            "loses the zeros of the Pad before it, which changes the result where %T is negative,",
            x);
}

/* Range and Gather become a Slice, whose bounds count from the back if they are negative. */
static void make_slice(const sg_onnx_step *step) {
    const sg_onnx_step *next = sg_sole_reader(step->outputs[0]);
    if (!next || next->rule != sg_onnx_gather || step->outputs[0]->is_constant ||
        sg_true_maker(next->inputs[1]) != step)
        return;
    const sg_node *range = step->node, *gather = next->node;
    const sg_tensor *x = sg_in(gather, 0);
    for (size_t i = 0; i < 3; i++)
        sg_require_by(gather, SG_OPTIMISER,
                      sg_size_truth(sg_walk_sizes(range->walk), !sg_in(range, i)->rank),
                      "becomes a Slice, which needs a scalar in place of %T,", sg_in(range, i));
    sg_size start = sg_single(range, sg_in(range, 0)), end = sg_single(range, sg_in(range, 1));
    sg_size count = sg_slice_length(x->dims[sg_axis_attribute(gather, 0, x->rank)], start, end,
                                    sg_single(range, sg_in(range, 2)));
    if (!sg_size_proved(sg_and(sg_ge(start, 0), sg_ge(end, 0))))
        sg_require_by(gather, SG_OPTIMISER, sg_eq(count, step->outputs[0]->tensor->dims[0]),
                      "becomes a Slice of %T from %S to %S, which counts from the back,", x, start,
                      end);
}

/* Whether the optimiser moves a Transpose through the node, if that leaves fewer of them. */
static bool lets_transposes_pass(const sg_onnx_step *step) {
    static sg_rule_body *const passed[] = {
        sg_onnx_unary,  sg_onnx_fraction, sg_onnx_combine, sg_onnx_cast,   sg_onnx_clip,
        sg_onnx_pad,    sg_onnx_slice,    sg_onnx_concat,  sg_onnx_resize, sg_onnx_softmax,
        sg_onnx_reduce, sg_onnx_where,    sg_onnx_split,   sg_onnx_tile};
    bool passes = false;
    for (size_t k = 0; k < SG_COUNT_OF(passed); k++)
        passes |= passed[k] == step->rule;
    return passes;
}

static bool follows_transpose(const sg_binding *binding, const int64_t *order, unsigned depth) {
    const sg_onnx_step *maker = binding ? sg_true_maker(binding) : NULL;
    if (maker && maker->rule == sg_onnx_transpose) {
        sg_integers own = sg_integers_attribute(maker->node, "perm");
        return !order || (own.count == 4 && memcmp(own.items, order, 4 * sizeof *order) == 0);
    }
    bool passes = maker && depth && lets_transposes_pass(maker);
    for (size_t i = 0; passes && i < maker->node->input_count && i < 2; i++)
        if (follows_transpose(maker->inputs[i], order, depth - 1))
            return true;
    return false;
}

bool sg_follows_transpose(const sg_binding *binding, const int64_t *order) {
    return follows_transpose(binding, order, MOST_PASSED);
}

/* How a fused product would read its operand, whose axes are these of the stored one. */
static unsigned turn_for(const size_t *order, size_t rank) {
    bool keeps_batch = rank > 1, moves_batch = rank > 2;
    for (size_t axis = 0; axis + 2 < rank; axis++) {
        keeps_batch &= order[axis] == axis;
        moves_batch &= order[axis] == axis + 1;
    }
    return moves_batch                                  ? SG_MOVES_BATCH
           : keeps_batch && order[rank - 1] != rank - 1 ? SG_SWAPS_MATRIX
                                                        : 0;
}

/* The same for each Transpose, or row of them, that may come to stand before the product. `order`
 * has the operand's axes among those of this value. */
static unsigned turns_before(const sg_binding *binding, const size_t *order, size_t rank,
                             unsigned depth) {
    const sg_onnx_step *maker =
        depth && sg_is_tensor(binding) && binding->tensor->rank == rank && !binding->is_constant
            ? sg_true_maker(binding)
            : NULL;
    if (maker && maker->rule == sg_onnx_transpose) {
        sg_integers own = sg_integers_attribute(maker->node, "perm");
        size_t joined[SG_MAX_RANK];
        for (size_t axis = 0; axis < rank; axis++)
            joined[axis] =
                own.count == rank ? (size_t)own.items[order[axis]] : rank - 1 - order[axis];
        return turn_for(joined, rank) | turns_before(maker->inputs[0], joined, rank, depth - 1);
    }
    unsigned turns = 0;
    bool passes = maker && lets_transposes_pass(maker);
    for (size_t i = 0; passes && i < maker->node->input_count && i < 2; i++)
        turns |= turns_before(maker->inputs[i], order, rank, depth - 1);
    return turns;
}

/* A product of floats takes over the Transpose of an operand. */
static void fuse_transposes(const sg_onnx_step *step) {
    const sg_node *node = step->node;
    if (node->variant != SG_PLAIN_FORM || sg_is_integral(sg_in(node, 0)->type))
        return;
    const sg_tensor *a = sg_in(node, 0), *b = sg_in(node, 1);
    if (a->rank < 2 || b->rank < 2)
        return;
    size_t plain[SG_MAX_RANK];
    for (size_t axis = 0; axis < SG_MAX_RANK; axis++)
        plain[axis] = axis;
    unsigned fused = SG_SWAPS_MATRIX | (a->rank == b->rank ? SG_MOVES_BATCH : 0U);
    sg_require_of_turned_product(
        node, SG_OPTIMISER, a, fused & turns_before(step->inputs[0], plain, a->rank, MOST_PASSED),
        b, fused & turns_before(step->inputs[1], plain, b->rank, MOST_PASSED));
}

bool sg_is_beside_quantization(const sg_onnx_step *step) {
    const sg_onnx_step *maker = sg_true_maker(step->inputs[0]);
    bool is_beside = maker && maker->rule == sg_onnx_dequantize;
    for (size_t i = 0; i < step->outputs[0]->readers.count; i++)
        is_beside |= step->outputs[0]->readers.items[i]->rule == sg_onnx_quantize;
    return is_beside;
}

/* Quantised convolutions get their channels last too. The cubic kernel can then only enlarge an
 * image, unless it keeps the height, which it takes for the channels. */
static void move_resize(const sg_onnx_step *step) {
    const sg_node *node = step->node;
    const sg_tensor *x = sg_in(node, 0), *result = step->outputs[0]->tensor;
    if (x->rank != 4 || !sg_attribute_is(node, "mode", "cubic") ||
        sg_integer_attribute(node, "antialias", 0) ||
        (!sg_follows_transpose(step->inputs[0], (const int64_t[]){0, 3, 1, 2}) &&
         !sg_is_beside_quantization(step)))
        return;
    sg_size enlarges =
        sg_and(sg_ge(result->dims[2], x->dims[2]), sg_ge(result->dims[3], x->dims[3]));
    sg_require_by(node, SG_OPTIMISER, sg_or(enlarges, sg_eq(result->dims[2], x->dims[2])),
                  "shrinks %T to %T with its channels moved to the back", x, result);
}

static const sg_rewrite rewrites[] = {{sg_onnx_pad, NULL, fuse_pad},
                                      {sg_onnx_range, NULL, make_slice},
                                      {sg_onnx_resize, NULL, move_resize},
                                      {sg_onnx_matmul, NULL, fuse_transposes},
                                      {sg_onnx_reshape, NULL, sg_rewrite_reshape},
                                      {0}};

static void require_of_step(const sg_onnx_step *step, const sg_rewrite *row) {
    for (; row->rule; row++)
        if (row->rule == step->rule && (!row->op || strcmp(row->op, step->node->op) == 0))
            row->require(step);
}

void sg_require_of_rewrites(const sg_graph_run *graph) {
    for (size_t i = 0; i < graph->steps.count; i++) {
        const sg_onnx_step *step = graph->steps.items[i];
        if (!step->node->output_count || !sg_is_tensor(step->outputs[0]))
            continue;
        require_of_step(step, rewrites);
        require_of_step(step, sg_fusions);
    }
}
