/* Groups of nodes that the optimiser gives to one kernel, or drops, though that takes less than the
 * nodes did: it does not broadcast, or it mistakes an empty tensor. */
#include "guards/graph/onnx/runtime/runtime.h"

enum {
    CHANNEL_BLOCK = 8 /* the least in which a vector unit takes an image's channels */
};

static bool is_op(const sg_onnx_step *step, const char *op) {
    return step && strcmp(step->node->op, op) == 0 && sg_is_tensor(step->outputs[0]);
}

/* The node that makes this operand, if it is such an operator. `step` may be NULL. */
static const sg_onnx_step *made_by(const sg_onnx_step *step, size_t operand, const char *op) {
    const sg_binding *value =
        step && operand < step->node->input_count ? step->inputs[operand] : NULL;
    const sg_onnx_step *maker = value ? sg_true_maker(value) : NULL;
    return is_op(maker, op) ? maker : NULL;
}

static const sg_onnx_step *either_made_by(const sg_onnx_step *step, const char *op) {
    return made_by(step, 0, op) ? made_by(step, 0, op) : made_by(step, 1, op);
}

static const sg_onnx_step *read_by(const sg_onnx_step *step, const char *op) {
    const sg_onnx_step *reader = step ? sg_sole_reader(step->outputs[0]) : NULL;
    return is_op(reader, op) ? reader : NULL;
}

/* Of a node with two operands, the one that `maker` does not make. */
static const sg_binding *other_operand(const sg_onnx_step *step, const sg_onnx_step *maker) {
    return step->inputs[sg_true_maker(step->inputs[0]) == maker];
}

static const sg_tensor *result_of(const sg_onnx_step *step) {
    return step->outputs[0]->tensor;
}

static sg_size truth(const sg_onnx_step *step, bool value) {
    return sg_size_truth(sg_walk_sizes(step->node->walk), value);
}

static bool adds_alike(const sg_onnx_step *sum) {
    return sg_size_holds(sg_has_sizes(sg_in(sum->node, 0), sg_shape_of(sg_in(sum->node, 1))));
}

/* `fate` says what becomes of the node. */
static void require_shape_kept(const sg_onnx_step *step, const sg_tensor *x, const char *fate) {
    sg_require_by(step->node, SG_OPTIMISER, sg_has_sizes(result_of(step), sg_shape_of(x)),
                  "%s, and gives %T in place of %T", fate, x, result_of(step));
}

/* An Add of two stacks of matrices goes into the normalisation after it. */
static void fuse_skip(const sg_onnx_step *step) {
    const sg_onnx_step *sum = made_by(step, 0, "Add");
    const sg_tensor *x = sg_in(step->node, 0);
    if (!sum || x->rank != 3 || sg_sole_reader(sum->outputs[0]) != step || !adds_alike(sum))
        return;
    sg_size fits = sg_eq(sg_extent_between(x, sg_axis_attribute(step->node, -1, 3), 2), 1);
    for (size_t i = 1; i < 3 && sg_maybe(step->node, i); i++)
        fits = sg_and(fits, sg_has_sizes(sg_in(step->node, i), SG_SHAPE(x->dims[2])));
    sg_require_by(step->node, SG_OPTIMISER, fits,
                  "is fused with the Add before it, and then takes only the last axis of %T, with "
                  "one weight for each place,",
                  x);
}

/* A normalisation that is spelt out takes in its scale and its bias. */
static void fuse_norm(const sg_onnx_step *step) {
    const sg_onnx_step *scaling = read_by(step, "Mul"), *shifting = read_by(scaling, "Add");
    if (!scaling || !either_made_by(made_by(made_by(step, 1, "Sqrt"), 0, "Add"), "ReduceMean") ||
        other_operand(scaling, step)->tensor->rank != 1)
        return;
    require_shape_kept(scaling, result_of(step), "is fused into a normalisation");
    if (shifting && other_operand(shifting, scaling)->tensor->rank == 1)
        require_shape_kept(shifting, result_of(step), "is fused into a normalisation");
}

/* `1/x * z` becomes `z/x`, without the axes of the 1. */
static void fuse_reciprocal(const sg_onnx_step *step) {
    const sg_onnx_step *product = read_by(step, "Mul");
    const sg_tensor *one = sg_in(step->node, 0);
    if (product && step->inputs[0]->is_constant && sg_static_count(one, 1) == 1)
        sg_require_by(product->node, SG_OPTIMISER,
                      truth(step, one->rank <= sg_in(step->node, 1)->rank ||
                                      one->rank <= other_operand(product, step)->tensor->rank),
                      "is fused with the Div before it, and loses the axes of %T", one);
}

/* The scales and the bias after a product of integers go into it. It has a scale for each column.
 */
static void fuse_scales(const sg_onnx_step *step) {
    const sg_onnx_step *cast = read_by(step, "Cast"), *scaling = read_by(cast, "Mul");
    const sg_onnx_step *scales = scaling ? sg_true_maker(other_operand(scaling, cast)) : NULL;
    const sg_onnx_step *shifting = read_by(scaling, "Add");
    if (!is_op(scales, "Mul"))
        return;
    require_shape_kept(scaling, result_of(step), "is fused into a product");
    for (size_t i = 0; i < 2; i++) {
        const sg_tensor *scale = sg_in(scales->node, i);
        if (scales->inputs[i]->is_constant && scale->rank > 1)
            sg_require_by(scaling->node, SG_OPTIMISER, sg_eq(scale->dims[scale->rank - 2], 1),
                          "is fused into a product, which takes %T for the scales of its columns,",
                          scale);
    }
    if (shifting && other_operand(shifting, scaling)->is_constant)
        require_shape_kept(shifting, result_of(step), "is fused into a product");
}

/* BERT's attention, as it is spelt up to opset 12, needs a row of its mask for each of its own. */
static void fuse_attention(const sg_onnx_step *step) {
    const sg_onnx_step *sum = made_by(step, 0, "Add"), *penalty = either_made_by(sum, "Mul");
    const sg_onnx_step *hidden = either_made_by(penalty, "Sub"), *cast = made_by(hidden, 1, "Cast");
    const sg_onnx_step *first =
        made_by(made_by(cast ? cast : hidden, !cast, "Unsqueeze"), 0, "Unsqueeze");
    if (!first || sg_version(step->node) >= 13)
        return;
    const sg_tensor *scores = other_operand(sum, penalty)->tensor, *mask = sg_in(first->node, 0);
    if (mask->rank == 2 && scores->rank == 4)
        sg_require_by(
            step->node, SG_OPTIMISER,
            sg_and(sg_eq(mask->dims[0], scores->dims[0]), sg_eq(mask->dims[1], scores->dims[3])),
            "is fused into an attention, which does not broadcast the mask %T with %T,", mask,
            scores);
}

static void fuse_bias(const sg_onnx_step *step) {
    const sg_onnx_step *sum = made_by(step, 0, "Add");
    const sg_tensor *x = result_of(step);
    if (sum && x->rank && (sg_in(sum->node, 0)->rank == 1 || sg_in(sum->node, 1)->rank == 1))
        sg_require_by(step->node, SG_OPTIMISER, sg_gt(x->dims[x->rank - 1], 0),
                      "is fused with the empty bias of %T", x);
}

/* An empty constant is taken for the one that changes nothing. */
static void drop_idle(const sg_onnx_step *step) {
    for (size_t i = 0; step->node->input_count == 2 && i < 2; i++)
        if (step->inputs[i]->is_constant && !step->inputs[1 - i]->is_constant &&
            sg_static_count(sg_in(step->node, i), 0) == 0)
            require_shape_kept(step, sg_in(step->node, 1 - i), "is dropped");
}

/* So is an Expand to a constant shape that lengthens no axis. */
static void drop_expand(const sg_onnx_step *step) {
    const sg_tensor *x = sg_in(step->node, 0), *result = result_of(step);
    bool is_dropped = step->inputs[1]->is_constant && !step->inputs[0]->is_constant &&
                      x->rank == result->rank && sg_size_is(sg_element_count(result), 0);
    for (size_t axis = 0; is_dropped && axis < x->rank; axis++)
        is_dropped = sg_size_proved(sg_le(result->dims[axis], x->dims[axis]));
    if (is_dropped)
        require_shape_kept(step, x, "is dropped");
}

static bool may_have_blocks(const sg_tensor *image) {
    int64_t channels;
    return image->rank == 4 && image->type.kind != SG_SIGNED && image->type.kind != SG_UNSIGNED &&
           sg_size_constant(image->dims[1], &channels) && channels % CHANNEL_BLOCK == 0;
}

/* Convolutions' results are added with their channels in blocks. Unless they plainly have one
 * shape, that takes a Reshape with -1. */
static void block_sum(const sg_onnx_step *step) {
    const sg_tensor *result = result_of(step);
    if (step->node->variant != SG_PLUS || step->node->input_count != 2 || result->rank != 4 ||
        !either_made_by(step, "Conv") || step->inputs[0]->is_constant ||
        step->inputs[1]->is_constant)
        return;
    int64_t area;
    if (!sg_size_constant(sg_extent_between(result, 2, 4), &area) || !adds_alike(step))
        sg_require_by(step->node, SG_OPTIMISER, sg_gt(result->dims[0], 0),
                      "has its channels put in blocks, and gives the empty %T,", result);
}

static void block_global_pool(const sg_onnx_step *step) {
    const sg_tensor *x = sg_in(step->node, 0);
    if (may_have_blocks(x))
        sg_require_by(step->node, SG_OPTIMISER, sg_gt(sg_extent_between(x, 2, 4), 0),
                      "has its channels put in blocks, and pools the empty %T,", x);
}

static void replace_average(const sg_onnx_step *step) {
    const sg_node *node = step->node;
    bool is_quantized = made_by(step, 0, "DequantizeLinear") && read_by(step, "QuantizeLinear");
    if (is_quantized)
        sg_require_by(node, SG_OPTIMISER, truth(step, !sg_attribute(node, "dilations")),
                      "is quantised, and then does not load with `dilations`,");
    if ((sg_is_beside_quantization(step) || may_have_blocks(sg_in(node, 0))) &&
        sg_version(node) >= 19 && sg_integer_attribute(node, "count_include_pad", 0))
        sg_require_by(
            node, SG_OPTIMISER, sg_has_whole_windows(node),
            "gets another kernel, which divides a window that overhangs %T by its whole size,",
            sg_in(node, 0));
}

static void quantize(const sg_onnx_step *step) {
    const sg_tensor *x = sg_in(step->node, 0);
    bool may_give_nothing =
        step->rule == sg_onnx_matmul || step->rule == sg_onnx_gemm || step->rule == sg_onnx_reduce;
    if (sg_is_beside_quantization(step))
        sg_require_by(step->node, SG_OPTIMISER,
                      sg_or(sg_not(sg_is_empty(x)),
                            sg_and(truth(step, may_give_nothing), sg_is_empty(result_of(step)))),
                      "is quantised, and gets the empty %T,", x);
}

const sg_rewrite sg_fusions[] = {{sg_onnx_layer_norm, "LayerNormalization", fuse_skip},
                                 {sg_onnx_combine, "Div", fuse_norm},
                                 {sg_onnx_combine, "Div", fuse_reciprocal},
                                 {sg_onnx_matmul, "MatMulInteger", fuse_scales},
                                 {sg_onnx_softmax, "Softmax", fuse_attention},
                                 {sg_onnx_unary, "Gelu", fuse_bias},
                                 {sg_onnx_combine, NULL, drop_idle},
                                 {sg_onnx_expand, NULL, drop_expand},
                                 {sg_onnx_combine, NULL, block_sum},
                                 {sg_onnx_global_pool, NULL, block_global_pool},
                                 {sg_onnx_pool, "AveragePool", replace_average},
                                 {sg_onnx_softmax, "Softmax", quantize},
                                 {sg_onnx_pool, "AveragePool", quantize},
                                 {sg_onnx_global_pool, "GlobalAveragePool", quantize},
                                 {sg_onnx_matmul, "MatMul", quantize},
                                 {sg_onnx_gemm, "Gemm", quantize},
                                 {sg_onnx_reduce, "ReduceMin", quantize},
                                 {sg_onnx_reduce, "ReduceMax", quantize},
                                 {0}};
