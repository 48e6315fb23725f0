/* The messages of onnx.proto, with the fields that decide shapes. */
#ifndef SG_ONNX_SCHEMA_H
#define SG_ONNX_SCHEMA_H

#include "guards/formats/onnx/wire.h"

/* The numbers of a tensor, in whichever form it has them. */
typedef struct sg_onnx_contents {
    sg_byte_span raw;
    sg_integers integers;
    sg_doubles reals;
    sg_onnx_entries external;
} sg_onnx_contents;

/* What the exporter says about a node. */
typedef struct sg_onnx_comments {
    const char *text;
    sg_onnx_entries entries;
} sg_onnx_comments;

/* The second and third read again what the first passed over. */
extern const sg_schema sg_model_schema, sg_contents_schema, sg_comments_schema;

/* The value with this key, or NULL. */
const char *sg_entry_value(const sg_onnx_entries *entries, const char *key);

#endif
