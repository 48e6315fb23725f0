/* RNN, GRU and LSTM. The variant is the number of gates. */
#include "guards/graph/onnx/rules.h"

static void run_cells(sg_node *node, bool is_quantized) {
    const sg_tensor *x = sg_in_of_rank(node, 0, 3), *recurrence = sg_in_of_rank(node, 2, 3);
    const sg_tensor *lengths = sg_maybe(node, 4);
    bool batch_first = sg_integer_attribute(node, "layout", 0);
    sg_size steps = x->dims[batch_first], batch = x->dims[!batch_first];
    sg_size ways = sg_number(node, sg_attribute_is(node, "direction", "bidirectional") ? 2 : 1);
    sg_size hidden = sg_attribute(node, "hidden_size")
                         ? sg_number(node, sg_positive_attribute(node, "hidden_size"))
                         : recurrence->dims[2];
    sg_size gates = sg_mul(hidden, node->variant);
    for (size_t i = 1; i < 3; i++) {
        sg_size width = i == 1 ? x->dims[2] : hidden;
        sg_require_shape_by(
            node, SG_TOLERATED, sg_in(node, i),
            is_quantized ? SG_SHAPE(ways, width, gates) : SG_SHAPE(ways, gates, width), "weights");
    }
    sg_require_shape(node, sg_maybe(node, 3), SG_SHAPE(ways, sg_mul(gates, 2)), "bias");
    for (size_t i = 8; is_quantized && i < 12; i++) {
        const sg_tensor *given = sg_in(node, i);
        sg_require_shape_by(node, SG_KERNEL, given,
                            given->rank == 2 ? SG_SHAPE(ways, gates) : SG_SHAPE(ways),
                            i % 2 ? "zero points" : "scales");
    }
    sg_require_shape(node, lengths, SG_SHAPE(batch), "lengths");
    if (lengths)
        sg_require_indices(node, lengths, sg_add(steps, 1), false);
    sg_shape state = batch_first ? SG_SHAPE(batch, ways, hidden) : SG_SHAPE(ways, batch, hidden);
    sg_require_shape(node, sg_maybe(node, 5), state, "initial state");
    sg_require_shape(node, sg_maybe(node, 6), state, "initial state");
    sg_require_shape(node, sg_maybe(node, 7), SG_SHAPE(ways, sg_mul(hidden, 3)), "peepholes");
    sg_require_elements(node, x);
    sg_give(node, 0, x->type,
            batch_first ? SG_SHAPE(batch, steps, ways, hidden)
                        : SG_SHAPE(steps, ways, batch, hidden));
    sg_give(node, 1, x->type, state);
    sg_give(node, 2, x->type, state);
}

void sg_onnx_recurrent(sg_node *node) {
    run_cells(node, false);
}

void sg_onnx_quantized_lstm(sg_node *node) {
    run_cells(node, true);
}
