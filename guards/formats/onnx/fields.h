/* The fields of a protocol buffer as they lie in the file, whatever they mean. */
#ifndef SG_ONNX_FIELDS_H
#define SG_ONNX_FIELDS_H

#include "guards/formats/onnx/wire.h"

typedef struct sg_raw_field {
    uint32_t number;
    bool has_length;
    uint64_t integer;   /* of a varint */
    sg_byte_span whole; /* with its tag */
    sg_byte_span value; /* if it has a length */
} sg_raw_field;

/* Takes the first field off `rest`. Returns false at the end, and at what is no field. */
bool sg_next_field(sg_byte_span *rest, sg_raw_field *field);

/* Whether the file is a run of fields that holds a model's graph and its opsets. */
bool sg_has_onnx_fields(sg_work *work, const sg_file *file);

#endif
