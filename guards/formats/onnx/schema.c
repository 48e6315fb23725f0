#include "guards/formats/onnx/schema.h"

#include <stddef.h>

#define SCHEMA(name, type, ...)                                                                    \
    {                                                                                              \
        name, sizeof(type), {                                                                      \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define FIELD(kind, type, member)                                                                  \
    { SG_##kind, offsetof(sg_onnx_##type, member), NULL }
#define MESSAGE(kind, type, member, schema)                                                        \
    { SG_MESSAGE_##kind, offsetof(sg_onnx_##type, member), &schema }

static const sg_schema graph;

// clang-format off
static const sg_schema entry = SCHEMA("an entry", sg_onnx_entry,
    [1] = FIELD(TEXT_FIELD, entry, key),
    [2] = FIELD(TEXT_FIELD, entry, value));

static const sg_schema tensor = SCHEMA("a tensor", sg_onnx_tensor,
    [0] = FIELD(SPAN_FIELD, tensor, whole),
    [1] = FIELD(INTEGER_FIELDS, tensor, dims),
    [2] = FIELD(INTEGER_FIELD, tensor, type),
    [4] = FIELD(MEASURED_FIELD, tensor, float_bytes),
    [5] = FIELD(MEASURED_FIELD, tensor, varint_bytes),
    [6] = FIELD(COUNTED_FIELD, tensor, string_count),
    [7] = FIELD(MEASURED_FIELD, tensor, varint_bytes),
    [8] = FIELD(TEXT_FIELD, tensor, name),
    [9] = FIELD(SPAN_FIELD, tensor, raw),
    [10] = FIELD(MEASURED_FIELD, tensor, float_bytes),
    [11] = FIELD(MEASURED_FIELD, tensor, varint_bytes),
    [13] = MESSAGE(FIELDS, tensor, external, entry),
    [14] = FIELD(INTEGER_FIELD, tensor, is_external));

const sg_schema sg_contents_schema = SCHEMA("a tensor", sg_onnx_contents,
    [4] = FIELD(FLOAT_FIELDS, contents, reals),
    [5] = FIELD(INTEGER_FIELDS, contents, integers),
    [7] = FIELD(INTEGER_FIELDS, contents, integers),
    [9] = FIELD(SPAN_FIELD, contents, raw),
    [10] = FIELD(DOUBLE_FIELDS, contents, reals),
    [11] = FIELD(INTEGER_FIELDS, contents, integers),
    [13] = MESSAGE(FIELDS, contents, external, entry));

static const sg_schema sparse = SCHEMA("a sparse tensor", sg_onnx_sparse,
    [1] = MESSAGE(FIELD, sparse, values, tensor),
    [3] = FIELD(INTEGER_FIELDS, sparse, dims));

static const sg_schema dim = SCHEMA("a dimension", sg_onnx_dim,
    [1] = FIELD(OPTIONAL_FIELD, dim, value),
    [2] = FIELD(TEXT_FIELD, dim, name));

static const sg_schema shape = SCHEMA("a shape", sg_onnx_shape,
    [1] = MESSAGE(FIELDS, shape, dims, dim));

static const sg_schema tensor_type = SCHEMA("a type", sg_onnx_tensor_type,
    [1] = FIELD(INTEGER_FIELD, tensor_type, element),
    [2] = MESSAGE(FIELD, tensor_type, shape, shape));

static const sg_schema type = SCHEMA("a type", sg_onnx_type,
    [1] = MESSAGE(FIELD, type, tensor, tensor_type));

static const sg_schema value = SCHEMA("a declaration", sg_onnx_value,
    [0] = FIELD(SPAN_FIELD, value, whole),
    [1] = FIELD(TEXT_FIELD, value, name),
    [2] = MESSAGE(FIELD, value, type, type));

static const sg_schema attribute = SCHEMA("an attribute", sg_onnx_attribute,
    [0] = FIELD(SPAN_FIELD, attribute, whole),
    [1] = FIELD(TEXT_FIELD, attribute, name),
    [2] = FIELD(FLOAT_FIELD, attribute, real),
    [3] = FIELD(INTEGER_FIELD, attribute, integer),
    [4] = FIELD(TEXT_FIELD, attribute, text),
    [5] = MESSAGE(FIELD, attribute, tensor, tensor),
    [6] = MESSAGE(FIELD, attribute, graph, graph),
    [7] = FIELD(FLOAT_FIELDS, attribute, reals),
    [8] = FIELD(INTEGER_FIELDS, attribute, integers),
    [9] = FIELD(TEXT_FIELDS, attribute, texts),
    [20] = FIELD(INTEGER_FIELD, attribute, type),
    [21] = FIELD(TEXT_FIELD, attribute, reference),
    [22] = MESSAGE(FIELD, attribute, sparse, sparse));

static const sg_schema node = SCHEMA("a node", sg_onnx_node,
    [0] = FIELD(SPAN_FIELD, node, whole),
    [1] = FIELD(TEXT_FIELDS, node, inputs),
    [2] = FIELD(TEXT_FIELDS, node, outputs),
    [3] = FIELD(TEXT_FIELD, node, name),
    [4] = FIELD(TEXT_FIELD, node, op),
    [5] = MESSAGE(FIELDS, node, attributes, attribute),
    [7] = FIELD(TEXT_FIELD, node, domain),
    [8] = FIELD(TEXT_FIELD, node, overload));

const sg_schema sg_comments_schema = SCHEMA("a node", sg_onnx_comments,
    [6] = FIELD(TEXT_FIELD, comments, text),
    [9] = MESSAGE(FIELDS, comments, entries, entry));

static const sg_schema graph = SCHEMA("a graph", sg_onnx_graph,
    [0] = FIELD(SPAN_FIELD, graph, whole),
    [1] = MESSAGE(FIELDS, graph, nodes, node),
    [5] = MESSAGE(FIELDS, graph, initializers, tensor),
    [11] = MESSAGE(FIELDS, graph, inputs, value),
    [12] = MESSAGE(FIELDS, graph, outputs, value),
    [13] = MESSAGE(FIELDS, graph, claims, value),
    [15] = MESSAGE(FIELDS, graph, sparse_initializers, sparse));

static const sg_schema opset = SCHEMA("an opset", sg_onnx_opset,
    [1] = FIELD(TEXT_FIELD, opset, domain),
    [2] = FIELD(INTEGER_FIELD, opset, version));

static const sg_schema function = SCHEMA("a function", sg_onnx_function,
    [0] = FIELD(SPAN_FIELD, function, whole),
    [1] = FIELD(TEXT_FIELD, function, name),
    [4] = FIELD(TEXT_FIELDS, function, inputs),
    [5] = FIELD(TEXT_FIELDS, function, outputs),
    [7] = MESSAGE(FIELDS, function, nodes, node),
    [9] = MESSAGE(FIELDS, function, opsets, opset),
    [10] = FIELD(TEXT_FIELD, function, domain),
    [11] = MESSAGE(FIELDS, function, defaults, attribute),
    [13] = FIELD(TEXT_FIELD, function, overload));

const sg_schema sg_model_schema = SCHEMA("the model", sg_onnx_model,
    [0] = FIELD(SPAN_FIELD, model, whole),
    [1] = FIELD(INTEGER_FIELD, model, ir_version),
    [7] = MESSAGE(FIELD, model, graph, graph),
    [8] = MESSAGE(FIELDS, model, opsets, opset),
    [14] = MESSAGE(FIELDS, model, metadata, entry),
    [25] = MESSAGE(FIELDS, model, functions, function));
// clang-format on

const char *sg_entry_value(const sg_onnx_entries *entries, const char *key) {
    for (size_t i = 0; i < entries->count; i++)
        if (entries->items[i]->key && strcmp(entries->items[i]->key, key) == 0)
            return entries->items[i]->value;
    return NULL;
}
