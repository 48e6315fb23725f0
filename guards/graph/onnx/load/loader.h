/* What the files behind load.h share. */
#ifndef SG_ONNX_LOADER_H
#define SG_ONNX_LOADER_H

#include "guards/graph/onnx/load/load.h"
#include "guards/graph/onnx/load/signature.h"

/* A letter of SG_TYPE_LETTERS, and for a sequence or an optional that of its tensors. What is not
 * known is `?`, and passes every test. */
typedef struct sg_value_type {
    char letter, element;
} sg_value_type;

#define SG_ANY_TYPE ((sg_value_type){'?', '?'})

typedef SG_VECTOR(sg_value_type) sg_value_types;

static inline sg_value_type sg_tensor_of(int64_t code) {
    char letter = SG_TYPE_LETTERS[(uint64_t)code < sizeof SG_TYPE_LETTERS - 1 ? code : 0];
    return (sg_value_type){letter, letter};
}

typedef struct sg_loader {
    sg_work *work;
    sg_contract *contract;
    sg_names signatures[SG_DOMAIN_COUNT];
    bool has_external_data;
} sg_loader;

/* A node, with the attributes that it takes from its function's caller filled in. */
typedef struct sg_loaded_node {
    sg_loader *loader;
    const sg_onnx_node *source;
    int64_t version; /* of its domain */
    sg_onnx_attributes attributes;
    sg_value_type *inputs, *outputs;
} sg_loaded_node;

void sg_refuse_node(const sg_loaded_node *node, sg_source source, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

const char *sg_type_name(char letter);

/* Holds the node to its signature, and gives each output that is still unknown its type. */
void sg_match_signature(sg_loaded_node *node);

/* What is refused of a node whose parts each suit its signature. */
void sg_match_combinations(const sg_loaded_node *node);

#endif
