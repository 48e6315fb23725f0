/* The parts of an ONNX file that decide shapes. A text that the file lacks is NULL. */
#ifndef SG_ONNX_MODEL_H
#define SG_ONNX_MODEL_H

#include "guards/base/strings.h"
#include "guards/graph/values.h"

#include <string.h>

enum {
    SG_OLDEST_OPSET = 7,
    SG_NEWEST_OPSET = 27,
    SG_NEWEST_ELEMENT_TYPE = 26
};

typedef SG_VECTOR(int64_t) sg_integers;
typedef SG_VECTOR(double) sg_doubles;

/* Where some bytes lie in the file. A message's `whole` lets it be read again, or copied. */
typedef struct sg_byte_span {
    struct sg_wire *wire; /* NULL if there are none */
    uint64_t offset, length;
} sg_byte_span;

typedef struct sg_onnx_entry {
    const char *key, *value;
} sg_onnx_entry;

typedef SG_VECTOR(const sg_onnx_entry *) sg_onnx_entries;

typedef struct sg_onnx_tensor {
    sg_byte_span whole;
    const char *name;
    int64_t type;
    sg_integers dims;
    /* Its data, which are only measured. */
    sg_byte_span raw;
    uint64_t float_bytes, varint_bytes, string_count;
    int64_t is_external;
    sg_onnx_entries external;
} sg_onnx_tensor;

typedef struct sg_onnx_sparse {
    const sg_onnx_tensor *values;
    sg_integers dims;
} sg_onnx_sparse;

typedef struct sg_onnx_dim {
    int64_t value;
    bool has_value;
    const char *name;
} sg_onnx_dim;

typedef struct sg_onnx_shape {
    SG_VECTOR(const sg_onnx_dim *) dims;
} sg_onnx_shape;

typedef struct sg_onnx_tensor_type {
    int64_t element;
    const sg_onnx_shape *shape; /* NULL if even the rank is left open */
} sg_onnx_tensor_type;

typedef struct sg_onnx_type {
    const sg_onnx_tensor_type *tensor; /* NULL for sequences, maps and optionals */
} sg_onnx_type;

typedef struct sg_onnx_value {
    sg_byte_span whole;
    const char *name;
    const sg_onnx_type *type;
} sg_onnx_value;

typedef SG_VECTOR(const sg_onnx_value *) sg_onnx_values;
typedef struct sg_onnx_graph sg_onnx_graph;

typedef struct sg_onnx_attribute {
    sg_byte_span whole;
    const char *name;
    int64_t type;
    const char *reference; /* the attribute of the enclosing function that it stands for */
    int64_t integer;
    double real;
    const char *text;
    sg_integers integers;
    sg_doubles reals;
    sg_strings texts;
    const sg_onnx_tensor *tensor;
    const sg_onnx_sparse *sparse;
    sg_onnx_graph *graph;
} sg_onnx_attribute;

typedef SG_VECTOR(const sg_onnx_attribute *) sg_onnx_attributes;

typedef struct sg_onnx_node {
    sg_byte_span whole;
    const char *name, *op, *domain, *overload;
    sg_strings inputs, outputs; /* "" where one is left out */
    sg_onnx_attributes attributes;
    bool is_named; /* otherwise the reader names it after its first output */
    const struct sg_onnx_function *callee; /* set by the reader if it calls a local function */
} sg_onnx_node;

typedef SG_VECTOR(sg_onnx_node *) sg_onnx_nodes;

/* The reader puts the nodes in an order in which they can run. */
struct sg_onnx_graph {
    sg_byte_span whole;
    sg_onnx_nodes nodes;
    SG_VECTOR(const sg_onnx_tensor *) initializers;
    SG_VECTOR(const sg_onnx_sparse *) sparse_initializers;
    sg_onnx_values inputs, outputs, claims;
};

typedef struct sg_onnx_opset {
    const char *domain;
    int64_t version;
} sg_onnx_opset;

typedef SG_VECTOR(const sg_onnx_opset *) sg_onnx_opsets;

typedef struct sg_onnx_function {
    sg_byte_span whole;
    const char *name, *domain, *overload;
    sg_strings inputs, outputs;
    sg_onnx_attributes defaults;
    sg_onnx_nodes nodes;
    sg_onnx_opsets opsets;
    bool is_called; /* set by the reader */
} sg_onnx_function;

typedef struct sg_onnx_model {
    sg_byte_span whole;
    int64_t ir_version;
    sg_onnx_entries metadata;
    sg_onnx_opsets opsets;
    sg_onnx_graph *graph;
    SG_VECTOR(sg_onnx_function *) functions;
    /* Set by the reader. */
    sg_number_loader *load; /* takes an `sg_onnx_tensor` */
    sg_locator *locate;
} sg_onnx_model;

static inline bool sg_is_default_domain(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

typedef enum sg_domain {
    SG_DEFAULT_DOMAIN,
    SG_RUNTIME_DOMAIN,
    SG_LEARNING_DOMAIN,
    SG_DOMAIN_COUNT /* stands for any other */
} sg_domain;

sg_domain sg_domain_of(const char *domain);

/* ONNX Runtime takes the newest version of a domain that is not listed. */
int64_t sg_opset_of(const sg_onnx_opsets *opsets, const char *domain);

/* NULL if there is none of this name. */
const sg_onnx_attribute *sg_find_attribute(const sg_onnx_attributes *attributes, const char *name);

/* NULL for a fixed size, and for what converters write where a size has no name. */
const char *sg_name_of_dim(const sg_onnx_dim *dim);

static inline const sg_onnx_shape *sg_declared_shape(const sg_onnx_value *value) {
    return value->type && value->type->tensor ? value->type->tensor->shape : NULL;
}

sg_element_type sg_onnx_element_type(int64_t code);

/* What a walk over the model starts from. */
typedef struct sg_onnx_start {
    const sg_onnx_model *model;
    sg_names shapes;   /* an `sg_input` for each input of the graph whose shape is known */
    sg_names sizes;    /* the term for each `dim_param` of the inputs */
    sg_names values;   /* the term for the value of each scalar input that was given one */
    sg_strings stated; /* what the user says of the caller's data, each as `INPUT=VALUES` */
    /* If set, runs each operator in place of `sg_run_node`. It may change the node's inputs. */
    void (*run_node)(sg_node *node, sg_rule_body *rule, void *data);
    void *run_data;
} sg_onnx_start;

/* Takes an `sg_onnx_start`. */
sg_walk_body sg_walk_onnx;

#endif
