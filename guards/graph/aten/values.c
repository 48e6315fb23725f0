/* Operators that make values, or compute them. */
#include "guards/graph/aten/rules.h"

#include <string.h>

static sg_tensor *result_of(const sg_node *node, size_t index) {
    if (index >= node->output_count)
        sg_give_up(node, "its result is not described");
    return node->outputs[index];
}

static sg_tensor *like_result(const sg_node *node) {
    return sg_tensor_new(node, result_of(node, 0)->type, sg_shape_of(result_of(node, 0)));
}

static void arange(sg_node *node) {
    sg_follow_range(result_of(node, 0), sg_number_named(node, "start", 0),
                    sg_number_named(node, "step", 1));
}

/* The variant is the value, unless an argument gives that. */
static void fill(sg_node *node) {
    const cJSON *value = sg_argument(node, "fill_value");
    value = value ? value : sg_argument(node, sg_argument(node, "s") ? "s" : "value");
    value = value ? value : sg_argument(node, "src");
    const sg_tensor *source = value ? sg_tensor_of(node, value)
                                    : sg_scalar(node, SG_INT64, sg_number(node, node->variant));
    if (source)
        sg_follow_arithmetic(result_of(node, 0), SG_CONVERTED, source, NULL);
}

static void unary(sg_node *node) {
    if (!sg_argument(node, "decimals") && sg_self(node)->rank == result_of(node, 0)->rank)
        sg_follow_arithmetic(result_of(node, 0), (sg_arithmetic)node->variant, sg_self(node), NULL);
}

static const sg_tensor *second_of(const sg_node *node) {
    const cJSON *inputs = sg_json_member(node->source, "inputs");
    const sg_tensor *other =
        sg_tensor_of(node, sg_json_member(cJSON_GetArrayItem(inputs, 1), "arg"));
    const sg_tensor *factor = sg_operand_named(node, "alpha");
    if (!other || !factor)
        return other;
    sg_tensor *product = like_result(node);
    sg_follow_arithmetic(product, SG_TIMES, other, factor);
    return product;
}

static void binary(sg_node *node) {
    sg_tensor *result = result_of(node, 0);
    const sg_tensor *other = second_of(node);
    const char *mode = sg_json_member_text(sg_argument(node, "rounding_mode"), "as_string");
    sg_arithmetic op =
        mode && strcmp(mode, "floor") == 0 ? SG_FLOOR_OVER : (sg_arithmetic)node->variant;
    if (!other || (mode && op == SG_OVER && !sg_is_integral(result->type)))
        return;
    bool divides = op == SG_OVER || op == SG_FLOOR_OVER || op == SG_MODULO || op == SG_REMAINDER;
    if (divides && sg_is_integral(result->type) && !other->from_data)
        sg_require_divisors(node, other, sg_shape_of(result));
    sg_follow_arithmetic(result, op, sg_self(node), other);
}

static void subtract_from(sg_node *node) {
    if (!sg_argument(node, "alpha") && second_of(node))
        sg_follow_arithmetic(result_of(node, 0), SG_MINUS, second_of(node), sg_self(node));
}

static void clamp(sg_node *node) {
    const sg_tensor *low = sg_operand_named(node, "min"), *high = sg_operand_named(node, "max");
    if ((!low && sg_argument(node, "min")) || (!high && sg_argument(node, "max")))
        return;
    sg_tensor *raised = like_result(node);
    sg_follow_arithmetic(raised, low ? SG_MOST : SG_CONVERTED, sg_self(node), low);
    sg_follow_arithmetic(result_of(node, 0), high ? SG_LEAST : SG_CONVERTED, raised, high);
}

static void where(sg_node *node) {
    bool fills = node->variant;
    const sg_tensor *condition = sg_operand_named(node, fills ? "mask" : "condition");
    const sg_tensor *yes = sg_operand_named(node, fills ? "value" : "self");
    const sg_tensor *no = sg_operand_named(node, fills ? "self" : "other");
    if (condition && yes && no)
        sg_follow_where(result_of(node, 0), condition, yes, no);
    for (size_t axis = 0; condition && !yes && !fills && axis < node->output_count; axis++)
        if (axis < condition->rank)
            sg_follow_choice_of_place(node->outputs[axis], condition, condition->dims[axis]);
}

static void running_sum(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_follow_running_sum(result_of(node, 0), x, sg_dim_named(node, "dim", 0, x->rank), false);
}

static sg_size extent_along(const sg_node *node, const sg_tensor *x, int64_t otherwise) {
    return x->rank ? x->dims[sg_dim_named(node, "dim", otherwise, x->rank)] : sg_number(node, 1);
}

/* `max` and `min` also take a second tensor, and along an axis they give places too. */
static void reduce(sg_node *node) {
    if (sg_argument(node, "other")) {
        binary(node);
        return;
    }
    const sg_tensor *x = sg_self(node);
    sg_shape listed = sg_numbers_named(node, "dim");
    uint64_t axes = listed.count || !x->rank ? 0 : UINT64_MAX >> (SG_MAX_RANK - x->rank);
    for (size_t i = 0; x->rank && i < listed.count; i++)
        axes |= (uint64_t)1 << sg_axis_of(node, listed.items[i], x->rank);
    if (result_of(node, 0)->type.kind == SG_BOOLEANS && x->type.kind != SG_BOOLEANS) {
        sg_tensor *truths = sg_tensor_new(node, SG_BOOL, sg_shape_of(x));
        sg_follow_arithmetic(truths, SG_CONVERTED, x, NULL);
        x = truths;
    }
    sg_follow_reduction(result_of(node, 0), (sg_arithmetic)node->variant, x, axes);
    if (node->output_count > 1)
        sg_follow_choice_of_place(node->outputs[1], x, extent_along(node, x, 0));
}

static void place_of_extreme(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_follow_choice_of_place(result_of(node, 0), x,
                              sg_argument(node, "dim") ? extent_along(node, x, 0)
                                                       : sg_element_count(x));
}

/* The places are the last result. */
static void order(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    if (node->output_count > 1)
        sg_follow_mixture(node->outputs[0], x, NULL);
    sg_follow_choice_of_place(result_of(node, node->output_count - 1), x,
                              extent_along(node, x, -1));
}

static void kept_boxes(sg_node *node) {
    const sg_tensor *boxes = sg_self(node);
    if (boxes->rank)
        sg_follow_choice_of_place(result_of(node, 0), boxes, boxes->dims[0]);
}

static void permutation(sg_node *node) {
    sg_tensor *result = result_of(node, 0);
    sg_follow_choice_of_place(result, result, sg_element_count(result));
}

static sg_size place_below(const sg_tensor *tensor, const sg_size *at) {
    (void)at;
    return sg_unknown(tensor->maker, SG_COMPUTED, sg_int_of(0),
                      sg_sub(*(const sg_size *)tensor->recipe, 1));
}

/* Places in the input's last axes, taken as flat. No window need reach the last of them. */
static void pooled_places(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    if (node->output_count < 2 || x->rank < (size_t)node->variant)
        return;
    sg_size places = sg_extent_between(x, x->rank - (size_t)node->variant, x->rank);
    sg_follow(node->outputs[1], true, place_below, &places, sizeof(sg_size));
}

static void sorted_places(sg_node *node) {
    const sg_tensor *sorted = sg_self(node), *sorter = sg_operand_named(node, "sorter");
    sg_size count = sorted->rank ? sorted->dims[sorted->rank - 1] : sg_number(node, 1);
    sg_size places = sg_add(count, 1);
    if (sorter)
        sg_require_indices(node, sorter, count, false);
    sg_follow(result_of(node, 0), true, place_below, &places, sizeof(sg_size));
}

static void nonzero(sg_node *node) {
    sg_follow_nonzero(result_of(node, 0), sg_self(node), 0);
}

static void triangle(sg_node *node) {
    sg_follow_triangle(result_of(node, 0), sg_self(node), sg_number_named(node, "diagonal", 0),
                       node->variant);
}

/* A trailing `_` of an operator that writes is left out. */
const sg_aten_row sg_aten_value_rows[] = {
    {"arange", arange, 0, SG_MAKES},
    {"zeros new_zeros zeros_like zero full new_full full_like scalar_tensor fill copy", fill, 0,
     SG_IGNORES},
    {"ones new_ones ones_like", fill, 1, SG_IGNORES},
    {"to type_as detach alias lift_fresh", unary, SG_CONVERTED, SG_VIEWS},
    {"_to_copy clone lift_fresh_copy prims.convert_element_type", unary, SG_CONVERTED, SG_MAKES},
    {"contiguous", unary, SG_CONVERTED, SG_MAY_VIEW},
    {"neg", unary, SG_NEGATED, SG_MAKES},
    {"abs", unary, SG_MAGNITUDE_OF, SG_MAKES},
    {"sign", unary, SG_SIGN_OF, SG_MAKES},
    {"relu", unary, SG_RECTIFIED, SG_MAKES},
    {"floor", unary, SG_ROUNDED_DOWN, SG_MAKES},
    {"ceil", unary, SG_ROUNDED_UP, SG_MAKES},
    {"round", unary, SG_ROUNDED, SG_MAKES},
    {"sqrt", unary, SG_ROOT_OF, SG_MAKES},
    {"log", unary, SG_LOGARITHM, SG_MAKES},
    {"exp", unary, SG_EXPONENTIAL, SG_MAKES},
    {"reciprocal", unary, SG_RECIPROCAL, SG_MAKES},
    {"logical_not bitwise_not", unary, SG_INVERTED, SG_MAKES},
    {"add", binary, SG_PLUS, SG_MAKES},
    {"sub", binary, SG_MINUS, SG_MAKES},
    {"rsub", subtract_from, 0, SG_MAKES},
    {"mul", binary, SG_TIMES, SG_MAKES},
    {"div true_divide", binary, SG_OVER, SG_MAKES},
    {"floor_divide", binary, SG_FLOOR_OVER, SG_MAKES},
    {"remainder", binary, SG_MODULO, SG_MAKES},
    {"fmod", binary, SG_REMAINDER, SG_MAKES},
    {"pow", binary, SG_POWER_OF, SG_MAKES},
    {"minimum clamp_max", binary, SG_LEAST, SG_MAKES},
    {"maximum clamp_min", binary, SG_MOST, SG_MAKES},
    {"eq", binary, SG_EQUAL, SG_MAKES},
    {"ne", binary, SG_UNEQUAL, SG_MAKES},
    {"lt", binary, SG_LESS, SG_MAKES},
    {"le", binary, SG_AT_MOST, SG_MAKES},
    {"gt", binary, SG_GREATER, SG_MAKES},
    {"ge", binary, SG_AT_LEAST, SG_MAKES},
    {"logical_and bitwise_and __and__", binary, SG_BOTH, SG_MAKES},
    {"logical_or bitwise_or __or__", binary, SG_EITHER, SG_MAKES},
    {"logical_xor bitwise_xor __xor__", binary, SG_ONE_OF, SG_MAKES},
    {"clamp clip", clamp, 0, SG_MAKES},
    {"where", where, false, SG_MAKES},
    {"masked_fill", where, true, SG_MAKES},
    {"cumsum", running_sum, 0, SG_MAKES},
    {"sum", reduce, SG_PLUS, SG_MAKES},
    {"prod", reduce, SG_TIMES, SG_MAKES},
    {"max amax any _is_any_true", reduce, SG_MOST, SG_MAKES},
    {"min amin all _is_all_true", reduce, SG_LEAST, SG_MAKES},
    {"argmax argmin", place_of_extreme, 0, SG_MAKES},
    {"sort argsort topk multinomial", order, 0, SG_MAKES},
    {"torchvision.nms", kept_boxes, 0, SG_MAKES},
    {"randperm", permutation, 0, SG_DRAWS},
    {"searchsorted", sorted_places, 0, SG_CHECKS},
    {"max_pool1d_with_indices", pooled_places, 1, SG_MAKES},
    {"max_pool2d_with_indices", pooled_places, 2, SG_MAKES},
    {"max_pool3d_with_indices", pooled_places, 3, SG_MAKES},
    {"nonzero", nonzero, 0, SG_MAKES},
    {"tril", triangle, false, SG_MAKES},
    {"triu", triangle, true, SG_MAKES},
    {0}};
