/* A model's graph while it is being changed. Each value has a name of its own, across subgraphs
 * too, and calls of local functions are replaced by their nodes. No declared shape is left but
 * those of inputs, so a walk relies on none. */
#ifndef SG_DRAFT_H
#define SG_DRAFT_H

#include "guards/formats/onnx/onnx.h"

/* A value that is made by the repair. Its `tensor.whole` is empty. */
typedef struct sg_new_tensor {
    sg_onnx_tensor tensor;
    sg_integers values;
} sg_new_tensor;

typedef struct sg_draft_node {
    sg_onnx_node node; /* `whole` is empty if it is new */
    struct sg_draft_graph *graph;
    sg_onnx_nodes before, after; /* new ones, until `sg_settle_draft` */
    bool is_changed, is_renamed, is_placed, is_removed, has_detour;
} sg_draft_node;

typedef struct sg_draft_graph {
    sg_onnx_graph graph;
    const sg_onnx_graph *old;
    sg_onnx_values claims; /* the old ones, under today's names */
    sg_draft_node *owner;  /* NULL for the main graph */
} sg_draft_graph;

typedef struct sg_draft {
    sg_work *work;
    const sg_onnx_model *old;
    sg_onnx_model model;
    sg_draft_graph *main;
    int64_t opset;
    sg_names taken, node_names, constants;
    sg_names makers;     /* the node for each value, but for inputs and weights */
    sg_names weights;    /* the `sg_onnx_tensor` of each initializer */
    sg_names was_read;   /* the values that the old model reads */
    sg_onnx_nodes front; /* new nodes that need only the model's inputs */
    size_t serial;
    bool has_inlined;
} sg_draft;

#define SG_NAMES(...)                                                                              \
    ((sg_strings){(const char *[]){__VA_ARGS__}, SG_COUNT_OF(((const char *[]){__VA_ARGS__})), 0})
#define SG_NUMBERS(...)                                                                            \
    ((sg_integers){(int64_t[]){__VA_ARGS__}, SG_COUNT_OF(((int64_t[]){__VA_ARGS__})), 0})

enum {
    SG_INT64_CODE = 7, /* of TensorProto.DataType */
    SG_BOOL_CODE = 9
};

sg_draft *sg_open_draft(sg_work *work, const sg_onnx_model *model);

static inline bool sg_is_op(const sg_onnx_node *node, const char *op) {
    return strcmp(node->op, op) == 0;
}

/* `ops` has names between spaces, as in " Add Mul ". */
bool sg_is_among(const sg_onnx_node *node, const char *ops);

/* "" if it is left out. */
static inline const char *sg_operand_name(const sg_onnx_node *node, size_t index) {
    return index < node->inputs.count ? node->inputs.items[index] : "";
}

/* 0 for a type whose values are not followed. */
int64_t sg_type_code(sg_element_type type);

int64_t sg_integer_of(const sg_onnx_node *node, const char *attribute, int64_t otherwise);
sg_draft_graph *sg_branch_of(const sg_onnx_node *node, const char *attribute);

/* The stored tensor that a value is, as a weight or a Constant's; or NULL. */
const sg_onnx_tensor *sg_stored(const sg_draft *self, const char *name);

/* Every node, each after those of its subgraphs. */
typedef SG_VECTOR(sg_draft_node *) sg_draft_nodes;
sg_draft_nodes sg_all_nodes(const sg_draft *self);

const char *sg_new_name(sg_draft *self, const char *stem);

/* The name of a constant with these values; equal ones are made once. */
const char *sg_add_constant(sg_draft *self, int64_t type, sg_integers dims, sg_integers values);
const char *sg_add_list(sg_draft *self, sg_integers values);

/* Appends a node with one new output to `list`, and returns that. `attribute` is an integer's name
 * or NULL. */
const char *sg_add_node(sg_draft *self, sg_onnx_nodes *list, const char *op, sg_strings inputs,
                        const char *attribute, int64_t value);

/* Slices from `start` to `end` along one axis, as the model's opset spells it. */
const char *sg_add_slice(sg_draft *self, sg_onnx_nodes *list, const char *input, size_t axis,
                         int64_t start, int64_t end);

void sg_set_operand(sg_draft *self, sg_draft_node *node, size_t index, const char *name);

/* Changes one of the integers that an attribute lists. */
void sg_set_listed(sg_draft *self, sg_draft_node *node, const char *attribute, size_t index,
                   int64_t value);

/* The node becomes another operator without attributes. */
void sg_replace_operator(sg_draft *self, sg_draft_node *node, const char *op, sg_strings inputs);

/* The If becomes the nodes of one branch. */
void sg_take_branch(sg_draft *self, sg_draft_node *node, sg_draft_graph *branch);

/* Puts the new nodes in their places, and drops the removed ones. */
void sg_settle_draft(sg_draft *self);

/* Removes what nothing reads. */
void sg_sweep_draft(sg_draft *self);

#endif
