/* Operators that work on each element by itself. */
#include "guards/graph/onnx/rules.h"

void sg_onnx_unary(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_follow_arithmetic(sg_give_like(node, 0, x), (sg_arithmetic)node->variant, x, NULL);
}

/* Its results lie between 0 and 1. */
void sg_onnx_fraction(sg_node *node) {
    sg_bound_floats(sg_give_like(node, 0, sg_in(node, 0)), 0, 1);
}

void sg_onnx_predicate(sg_node *node) {
    sg_give(node, 0, SG_BOOL, sg_shape_of(sg_in(node, 0)));
}

void sg_onnx_cast(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *like = sg_maybe(node, 1);
    sg_element_type type = like ? like->type : sg_type_attribute(node, "to", x->type);
    sg_follow_arithmetic(sg_give(node, 0, type, sg_shape_of(x)), (sg_arithmetic)node->variant, x,
                         NULL);
}

void sg_onnx_identity(sg_node *node) {
    if (!node->input_count || !node->inputs[0] || !node->output_count)
        sg_malformed(node, "it needs an input and an output");
    node->outputs[0] = (sg_tensor *)node->inputs[0];
}

void sg_onnx_dropout(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    sg_give_like(node, 0, x)->from_data = true;
    sg_give(node, 1, sg_version(node) < 10 ? x->type : SG_BOOL, sg_shape_of(x))->from_data = true;
}

static sg_shape broadcast_pair(const sg_node *node, const sg_tensor *a, const sg_tensor *b) {
    return sg_broadcast(node, (sg_shape){(sg_size *)a->dims, a->rank, 0},
                        (sg_shape){(sg_size *)b->dims, b->rank, 0}, a, b);
}

void sg_onnx_combine(sg_node *node) {
    sg_arithmetic op = (sg_arithmetic)node->variant;
    const sg_tensor *result = sg_in(node, 0);
    if (op == SG_MODULO && sg_integer_attribute(node, "fmod", 0))
        op = SG_REMAINDER;
    if (node->input_count == 1)
        sg_give_view(node, result, sg_shape_of(result));
    for (size_t i = 1; i < node->input_count; i++) {
        const sg_tensor *next = sg_in(node, i);
        if (sg_version(node) < 8 && strstr(" Max Mean Min Sum ", node->op))
            sg_require_shape(node, next, sg_shape_of(result), "operand");
        sg_shape shape = broadcast_pair(node, result, next);
        if ((op == SG_OVER || op == SG_MODULO || op == SG_REMAINDER) && sg_is_integral(next->type))
            sg_require_divisors(node, next, shape);
        sg_tensor *both =
            sg_give(node, i + 1 < node->input_count ? SIZE_MAX : 0, result->type, shape);
        sg_follow_arithmetic(both, op, result, next);
        result = both;
    }
}

void sg_onnx_compare(sg_node *node) {
    const sg_tensor *a = sg_in(node, 0), *b = sg_in(node, 1);
    sg_follow_arithmetic(sg_give(node, 0, SG_BOOL, broadcast_pair(node, a, b)),
                         (sg_arithmetic)node->variant, a, b);
}

void sg_onnx_where(sg_node *node) {
    const sg_tensor *condition = sg_in(node, 0), *yes = sg_in(node, 1);
    const sg_tensor *no = sg_in(node, node->variant == SG_QUANTIZED_FORM ? 4 : 2);
    const sg_tensor *first = sg_shown(node, broadcast_pair(node, condition, yes));
    sg_tensor *result = sg_give(node, 0, yes->type, broadcast_pair(node, first, no));
    if (node->variant == SG_PLAIN_FORM)
        sg_follow_where(result, condition, yes, no);
}

void sg_onnx_clip(sg_node *node) {
    static const char *const names[] = {"min", "max"};
    const sg_tensor *result = sg_in(node, 0);
    for (size_t i = 0; i < 2; i++) {
        const sg_onnx_attribute *attribute = sg_attribute(node, names[i]);
        const sg_tensor *given = sg_maybe(node, i + 1);
        sg_tensor *next = sg_give(node, i ? 0 : SIZE_MAX, result->type, sg_shape_of(result));
        sg_tensor *bound = NULL;
        if (attribute)
            bound = sg_scalar(node, result->type,
                              sg_size_real(sg_walk_sizes(node->walk), attribute->real));
        if (given) {
            sg_require(node, sg_eq(sg_element_count(given), 1), "gets %T as a bound", given);
            bound = sg_tensor_new(node, given->type, SG_SCALAR);
            sg_follow_reshape(bound, given);
        }
        sg_follow_arithmetic(next, !bound ? SG_CONVERTED : i ? SG_LEAST : SG_MOST, result, bound);
        result = next;
    }
}

void sg_onnx_prelu(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *slope = sg_in(node, 1);
    broadcast_pair(node, x, slope);
    sg_require_by(node, SG_TOLERATED, sg_broadcasts_to(slope, sg_shape_of(x)),
                  "broadcasts %T to its slope %T", x, slope);
    sg_give_like(node, 0, x);
}

void sg_onnx_biased(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    sg_require_shape(node, sg_maybe(node, 1), SG_SHAPE(x->dims[x->rank - 1]), "bias");
    if (sg_maybe(node, 1))
        sg_require_by(node, SG_KERNEL, sg_gt(x->dims[x->rank - 1], 0), "has an empty bias");
    sg_give_like(node, 0, x);
}

void sg_onnx_trilu(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2), *offset = sg_maybe(node, 1);
    sg_follow_triangle(sg_give_like(node, 0, x), x,
                       offset ? sg_single(node, offset) : sg_number(node, 0),
                       sg_integer_attribute(node, "upper", 1));
}

/* A scale is one number, a vector along an axis, or a tensor with one for each block. */
static void require_scales(const sg_node *node) {
    const sg_tensor *x = sg_in(node, 0), *scale = sg_in(node, 1);
    int64_t block = sg_integer_attribute(node, "block_size", 0);
    if (!block && sg_static_count(scale, 1) == 1) {
        sg_require_parameter(node, 2, NULL);
        return;
    }
    size_t axis = sg_axis_attribute(node, 1, x->rank);
    sg_shape shape = sg_dims_between(x, block ? 0 : axis, block ? x->rank : axis + 1);
    if (block)
        shape.items[axis] = sg_ceil_div(x->dims[axis], sg_number(node, block));
    sg_require_shape(node, scale, shape, "scale");
    sg_require_shape(node, sg_maybe(node, 2), shape, "zero point");
}

void sg_onnx_quantize(sg_node *node) {
    const sg_tensor *zero = sg_maybe(node, 2);
    require_scales(node);
    sg_give(node, 0, sg_type_attribute(node, "output_dtype", zero ? zero->type : SG_UINT8),
            sg_shape_of(sg_in(node, 0)));
}

void sg_onnx_dequantize(sg_node *node) {
    require_scales(node);
    sg_give(node, 0, sg_type_attribute(node, "output_dtype", sg_in(node, 1)->type),
            sg_shape_of(sg_in(node, 0)));
}

void sg_onnx_dynamic_quantize(sg_node *node) {
    sg_give(node, 0, SG_UINT8, sg_shape_of(sg_in(node, 0)));
    sg_give(node, 1, SG_FLOAT32, SG_SCALAR);
    sg_give(node, 2, SG_UINT8, SG_SCALAR);
}

void sg_onnx_quantized_pair(sg_node *node) {
    sg_give(node, 0, sg_in(node, 0)->type, broadcast_pair(node, sg_in(node, 0), sg_in(node, 3)));
}
