/* What ONNX Runtime does with a graph as a whole under its default options. docs/onnx.md lists
 * what is modelled. */
#ifndef SG_ONNX_RUNTIME_H
#define SG_ONNX_RUNTIME_H

#include "guards/graph/onnx/rules.h"

/* Takes note of a binding's declared shape. Nothing more is done about any while all are true. */
void sg_hear_claim(sg_run *run, const sg_binding *binding);

/* Requires what the optimiser and the memory planner do of a graph whose nodes have run. */
void sg_require_of_graph(sg_run *run, const sg_graph_run *graph);

/* Of the main graph: an output follows the input that it is named after, and each other false
 * claim gets a note. */
void sg_check_claims(sg_run *run, const sg_graph_run *graph);

/* The one node that reads the value once the optimiser has removed those that only pass it on; or
 * NULL. */
const sg_onnx_step *sg_sole_reader(const sg_binding *binding);

/* The node that makes the value, in the same sense; or NULL. */
const sg_onnx_step *sg_true_maker(const sg_binding *binding);

/* Whether the optimiser may move a Transpose down to this value, through the operators that do not
 * care for the order of axes. `order` is its four axes, or NULL for any. */
bool sg_follows_transpose(const sg_binding *binding, const int64_t *order);

/* Whether the node is a Reshape, a Squeeze or an Unsqueeze. It may be NULL. */
bool sg_only_reshapes(const sg_onnx_step *step);

/* Whether such nodes alone lead to this one from a Reshape, and are read by nothing else. */
bool sg_follows_reshape(const sg_onnx_step *step);

/* Whether the node is a MatMul that, with the Add after it, becomes a Gemm between two Reshapes if
 * its input has a fixed shape. */
bool sg_becomes_gemm(const sg_onnx_step *step);

/* Whether the node's first input is dequantised, or its result is quantised. */
bool sg_is_beside_quantization(const sg_onnx_step *step);

/* What a rewrite needs of each node that has this rule and, unless it is NULL, this operator. */
typedef struct sg_rewrite {
    sg_rule_body *rule;
    const char *op;
    void (*require)(const sg_onnx_step *step);
} sg_rewrite;

/* It ends with a NULL rule. */
extern const sg_rewrite sg_fusions[];

/* Rewrites that change what a graph needs of its sizes. The first is for one Reshape. */
void sg_rewrite_reshape(const sg_onnx_step *step);
void sg_require_of_rewrites(const sg_graph_run *graph);

#endif
