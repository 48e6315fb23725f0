#include "guards/formats/onnx/fields.h"

#include <pb_decode.h>

enum {
    LONGEST_HEAD = 15, /* a tag and a varint */
    GRAPH_FIELD = 7,
    OPSET_FIELD = 8
};

bool sg_next_field(sg_byte_span *rest, sg_raw_field *field) {
    size_t length = rest->length < LONGEST_HEAD ? rest->length : LONGEST_HEAD;
    if (!length)
        return false;
    const char *head = sg_span_bytes((sg_byte_span){rest->wire, rest->offset, length});
    pb_istream_t stream = pb_istream_from_buffer((const pb_byte_t *)head, length);
    pb_wire_type_t type;
    bool ended;
    *field = (sg_raw_field){0};
    if (!pb_decode_tag(&stream, &type, &field->number, &ended) || !field->number)
        return false;
    field->has_length = type == PB_WT_STRING;
    if (field->has_length || type == PB_WT_VARINT ? !pb_decode_varint(&stream, &field->integer)
                                                  : !pb_skip_field(&stream, type))
        return false;
    uint64_t used = length - stream.bytes_left, body = field->has_length ? field->integer : 0;
    if (body > rest->length - used)
        return false;
    field->whole = (sg_byte_span){rest->wire, rest->offset, used + body};
    field->value = (sg_byte_span){rest->wire, rest->offset + used, body};
    rest->offset += used + body;
    rest->length -= used + body;
    return true;
}

bool sg_has_onnx_fields(sg_work *work, const sg_file *file) {
    sg_byte_span rest = sg_open_wire(work, file);
    bool has_graph = false, has_opset = false;
    for (sg_raw_field field; sg_next_field(&rest, &field);) {
        sg_tick(work, 1);
        has_graph |= field.number == GRAPH_FIELD && field.has_length;
        has_opset |= field.number == OPSET_FIELD && field.has_length;
    }
    return !rest.length && has_graph && has_opset;
}
