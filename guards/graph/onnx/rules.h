/* What the rules of ONNX's operators work with. A rule states what ONNX Runtime's CPU provider
 * requires of a node, and then whatever more the specification does. */
#ifndef SG_ONNX_RULES_H
#define SG_ONNX_RULES_H

#include "guards/graph/onnx/frame.h"
#include "guards/graph/onnx/operators.h"

/* Runs the graph in the node's attribute on these inputs, and returns its outputs. */
sg_tensor_list sg_run_subgraph(const sg_node *node, const char *attribute, sg_tensor_list inputs);
const sg_onnx_graph *sg_subgraph(const sg_node *node, const char *attribute);

/* The same for `body`, which must give `count` outputs. Gives up if one is lost. */
sg_tensor_list sg_run_body(const sg_node *node, sg_tensor_list inputs, size_t count);

sg_tensor *sg_constant(const sg_node *node, const sg_onnx_tensor *source);
sg_tensor *sg_sparse_constant(const sg_node *node, const sg_onnx_sparse *source);

/* Operands. One that breaks the operator's schema makes the file bad input. */

_Noreturn void sg_malformed(const sg_node *node, const char *problem);

const sg_tensor *sg_in(const sg_node *node, size_t index);
/* NULL if it is left out. */
const sg_tensor *sg_maybe(const sg_node *node, size_t index);
/* The input, which must have this many dimensions, or at least so many. */
const sg_tensor *sg_in_of_rank(const sg_node *node, size_t index, size_t rank);
const sg_tensor *sg_in_of_least_rank(const sg_node *node, size_t index, size_t rank);
/* Every `step`-th input from `first` on. */
sg_tensor_list sg_ins(const sg_node *node, size_t first, size_t step);

static inline int64_t sg_version(const sg_node *node) {
    return sg_frame_of(node)->version;
}

const sg_onnx_attribute *sg_attribute(const sg_node *node, const char *name);
int64_t sg_integer_attribute(const sg_node *node, const char *name, int64_t otherwise);
/* Without a default, and at least 1. */
int64_t sg_positive_attribute(const sg_node *node, const char *name);
sg_integers sg_integers_attribute(const sg_node *node, const char *name);
bool sg_attribute_is(const sg_node *node, const char *name, const char *text);
sg_element_type sg_type_attribute(const sg_node *node, const char *name, sg_element_type otherwise);

/* Counts a negative axis from the end. The node fails if there is no such axis. */
size_t sg_axis(const sg_node *node, int64_t axis, size_t rank);
size_t sg_axis_attribute(const sg_node *node, int64_t otherwise, size_t rank);
/* Bit i is set if axis i is listed. The node fails if one is listed twice, unless `may_repeat`. */
uint64_t sg_axis_set(const sg_node *node, sg_integers axes, size_t rank, bool may_repeat);

/* The elements of a small tensor. Floats that are not known are NULL. */
sg_shape sg_list(const sg_node *node, const sg_tensor *tensor);
/* The one element of a tensor. */
sg_size sg_single(const sg_node *node, const sg_tensor *tensor);
/* A list that is an attribute in old opsets, and an input in new ones. Empty if it is neither. */
sg_shape sg_list_operand(const sg_node *node, size_t index, const char *attribute);
sg_integers sg_fixed_operand(const sg_node *node, size_t index, const char *attribute);
/* The node fails if one of the sizes is negative. */
void sg_require_sizes(const sg_node *node, sg_shape sizes);

/* For the operators that ONNX Runtime does not run reliably on an empty input. */
void sg_require_elements(const sg_node *node, const sg_tensor *tensor);

/* A tensor of this shape, for a message. */
const sg_tensor *sg_shown(const sg_node *node, sg_shape shape);
/* The node's output `index` has the type and shape of `like`. */
sg_tensor *sg_give_like(sg_node *node, size_t index, const sg_tensor *like);
/* The node's first output is `source` in another shape. */
sg_tensor *sg_give_view(sg_node *node, const sg_tensor *source, sg_shape shape);
/* An optional scale or zero point has one element, or else a vector of `count`, unless NULL. */
void sg_require_parameter(const sg_node *node, size_t index, sg_size count);

/* Parts of rules that others use. */

/* The count of nonzeros in `used`, if it marks the experts that some token picks; or NULL. */
sg_size sg_count_experts(const sg_node *node, const sg_tensor *used);

sg_tensor *sg_concatenation(sg_node *node, sg_tensor_list parts, int64_t axis);
/* The sizes are as many as there must be, and add up to that axis of `x`. */
void sg_require_parts(const sg_node *node, const sg_tensor *x, size_t axis, sg_shape sizes,
                      bool has_as_many);
/* The pool's result must keep its shape when these pads of `x` are added to its own. */
void sg_require_fused_padding(const sg_node *pool, const sg_tensor *x, sg_shape pads);
/* Whether no window of a pool that has run reaches past the padding, as with `ceil_mode` it may. */
sg_size sg_has_whole_windows(const sg_node *pool);
/* How a fused product reads an operand in place of a Transpose. Several ways are a set of bits. */
enum {
    SG_SWAPS_MATRIX = 1,
    SG_MOVES_BATCH = 2
};
/* `a` and `b` are the operands as they are multiplied. */
void sg_require_of_turned_product(const sg_node *node, sg_source source, const sg_tensor *a,
                                  unsigned turns_a, const sg_tensor *b, unsigned turns_b);
/* Of a Slice along an axis of this extent. */
sg_size sg_slice_length(sg_size extent, sg_size start, sg_size end, sg_size step);
sg_shape sg_matrix_product(const sg_node *node, const sg_tensor *a, const sg_tensor *b);

/* A sequence is some known tensors, and then `count` more, which are all like `repeated` or else
 * are the pieces of `whole`. An optional is a sequence of at most one value. */
typedef struct sg_sequence {
    sg_tensor_list items;
    sg_size count;
    const sg_tensor *repeated, *whole;
    size_t axis;
    sg_size step; /* the length of a piece, or NULL if pieces lose the axis */
    bool is_optional;
} sg_sequence;

sg_tensor *sg_sequence_value(const sg_node *node, sg_sequence sequence);
/* `yes` where the condition holds, and else `no`. NULL if the two do not have one form. */
const sg_tensor *sg_either(const sg_node *node, sg_size condition, const sg_tensor *yes,
                           const sg_tensor *no);

#endif
