/* How many experts a mixture of experts uses: the count of `one_hot(top_k(scores)).sum(...) > 0`.
 * Each token picks k different ones, so k are used at the least, and all if there are only k. */
#include "guards/graph/onnx/rules.h"

static bool is_from(const sg_tensor *tensor, const char *op) {
    return tensor->maker && tensor->maker->op && strcmp(tensor->maker->op, op) == 0 &&
           tensor->maker->input_count;
}

static bool has_element(const sg_node *node, const sg_tensor *tensor, int64_t index,
                        int64_t value) {
    sg_size element = sg_static_count(tensor, 2) > index
                          ? sg_known_element(tensor, sg_number(node, index))
                          : NULL;
    return element && sg_size_holds(sg_eq(element, value));
}

/* The axis of a ReduceSum's operand that is left in its result of rank 1. */
static size_t kept_axis(const sg_node *sum) {
    size_t rank = sum->inputs[0]->rank, axis = 0;
    uint64_t summed = sg_axis_set(sum, sg_fixed_operand(sum, 1, "axes"), rank, true);
    while (axis + 1 < rank && summed >> axis & 1)
        axis++;
    return axis;
}

/* The OneHot whose results `votes` adds up for each class, or NULL. The sums cannot wrap. */
static const sg_node *encoder_of(const sg_tensor *votes) {
    if (votes->rank != 1 || votes->type.bits != 64 || !is_from(votes, "ReduceSum"))
        return NULL;
    size_t axis = kept_axis(votes->maker);
    const sg_tensor *marks = votes->maker->inputs[0];
    for (; is_from(marks, "Transpose"); marks = marks->maker->inputs[0]) {
        sg_integers order = sg_integers_attribute(marks->maker, "perm");
        axis = order.count ? sg_axis(marks->maker, order.items[axis], marks->rank)
                           : marks->rank - 1 - axis;
    }
    bool is_by_class = is_from(marks, "OneHot") && marks->rank > 1 &&
                       sg_axis_attribute(marks->maker, -1, marks->rank) == axis &&
                       votes->dims[0] == marks->dims[axis];
    return is_by_class ? marks->maker : NULL;
}

sg_size sg_count_experts(const sg_node *node, const sg_tensor *used) {
    if (used->rank != 1 || !used->from_data || !is_from(used, "Greater"))
        return NULL;
    const sg_tensor *votes = used->maker->inputs[0], *threshold = used->maker->inputs[1];
    const sg_node *encoder = encoder_of(votes);
    if (!encoder || sg_static_count(threshold, 1) != 1 || !has_element(node, threshold, 0, 0) ||
        !has_element(node, encoder->inputs[2], 0, 0) ||
        !has_element(node, encoder->inputs[2], 1, 1))
        return NULL;
    const sg_tensor *picks = encoder->inputs[0];
    if (!is_from(picks, "TopK") || picks->maker->output_count < 2 ||
        picks != picks->maker->outputs[1])
        return NULL;
    size_t axis = sg_axis_attribute(picks->maker, -1, picks->rank);
    sg_size experts = picks->maker->inputs[0]->dims[axis];
    int64_t k;
    if (!sg_size_constant(picks->dims[axis], &k) || !sg_size_holds(sg_le(experts, votes->dims[0])))
        return NULL;
    sg_size most = sg_size_is(experts, k) ? experts : sg_min(experts, sg_element_count(picks));
    return sg_if(sg_is_empty(picks), 0, sg_unknown(node, SG_FREE, sg_int_of(k), most));
}
