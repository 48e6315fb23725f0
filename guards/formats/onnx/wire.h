/* Protocol buffers, decoded by nanopb from a window that moves over the file. What a schema does
 * not ask for is passed over without being read. */
#ifndef SG_WIRE_H
#define SG_WIRE_H

#include "guards/bytes/file.h"
#include "guards/graph/onnx/model.h"

typedef struct sg_wire sg_wire;

/* What a field is stored as. Each plural is a vector of its singular. */
typedef enum sg_field_kind {
    SG_SKIPPED,
    SG_INTEGER_FIELD,  /* int64_t */
    SG_OPTIONAL_FIELD, /* int64_t, and after it a bool that says whether it is there */
    SG_FLOAT_FIELD,    /* double */
    SG_TEXT_FIELD,     /* const char * */
    SG_SPAN_FIELD,     /* sg_byte_span */
    SG_MEASURED_FIELD, /* uint64_t: the bytes of all its values together */
    SG_COUNTED_FIELD,  /* uint64_t: how often it is there */
    SG_MESSAGE_FIELD,  /* a pointer */
    SG_INTEGER_FIELDS,
    SG_FLOAT_FIELDS,
    SG_DOUBLE_FIELDS,
    SG_TEXT_FIELDS,
    SG_MESSAGE_FIELDS
} sg_field_kind;

typedef struct sg_field {
    sg_field_kind kind;
    size_t offset;
    const struct sg_schema *schema; /* of a message */
} sg_field;

enum {
    SG_FIELD_NUMBERS = 26
};

typedef struct sg_schema {
    const char *name;
    size_t size;
    /* By number. There is no field 0, so a span there receives the whole message. */
    sg_field fields[SG_FIELD_NUMBERS];
} sg_schema;

/* The whole file. It must stay open while any span of it is in use. */
sg_byte_span sg_open_wire(sg_work *work, const sg_file *file);
const sg_file *sg_wire_file(const sg_wire *wire);

/* Fails with SG_INVALID, the place and the cause, unless the span is such a message. */
void *sg_decode(sg_byte_span span, const sg_schema *schema);

/* Its bytes, with a NUL after them. */
char *sg_span_bytes(sg_byte_span span);

#endif
