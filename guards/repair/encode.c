/* The messages of onnx.proto that a repair changes. The numbers are those of their fields. */
#include "guards/repair/write.h"

#include "guards/formats/onnx/fields.h"
#include "guards/formats/onnx/inputs.h"
#include "guards/formats/onnx/schema.h"

#include <pb_encode.h>

enum {
    LONGEST_HEAD = 15,
    INTEGER_ATTRIBUTE = 2,
    INTEGERS_ATTRIBUTE = 7,
    FIRST_IR_WITH_PLAIN_WEIGHTS = 4 /* before it, each initializer is an input too */
};

#define FIELD(number) (UINT64_C(1) << (number))

typedef struct encoder {
    sg_work *work;
    const sg_draft *draft;
    const sg_names *shapes;
} encoder;

static void add_piece(sg_work *work, sg_rope *rope, sg_piece_of_file piece) {
    sg_piece_of_file *last =
        rope->pieces.count ? &rope->pieces.items[rope->pieces.count - 1] : NULL;
    rope->length += piece.span.length;
    if (last && last->span.wire && piece.span.wire &&
        last->span.offset + last->span.length == piece.span.offset)
        last->span.length += piece.span.length;
    else if (piece.span.length)
        SG_PUSH(work, rope->pieces, piece);
}

static void add_head(sg_work *work, sg_rope *rope, uint32_t field, pb_wire_type_t type,
                     uint64_t value) {
    pb_byte_t *bytes = sg_alloc(work, LONGEST_HEAD);
    pb_ostream_t stream = pb_ostream_from_buffer(bytes, LONGEST_HEAD);
    pb_encode_tag(&stream, type, field);
    pb_encode_varint(&stream, value);
    add_piece(work, rope,
              (sg_piece_of_file){(const char *)bytes, .span = {.length = stream.bytes_written}});
}

static void add_integer(sg_work *work, sg_rope *rope, uint32_t field, int64_t value) {
    add_head(work, rope, field, PB_WT_VARINT, (uint64_t)value);
}

static void add_bytes(sg_work *work, sg_rope *rope, uint32_t field, const char *bytes,
                      size_t length) {
    add_head(work, rope, field, PB_WT_STRING, length);
    add_piece(work, rope, (sg_piece_of_file){bytes, .span = {.length = length}});
}

static void add_text(sg_work *work, sg_rope *rope, uint32_t field, const char *text) {
    add_bytes(work, rope, field, text, strlen(text));
}

static void add_message(sg_work *work, sg_rope *rope, uint32_t field, sg_rope message) {
    add_head(work, rope, field, PB_WT_STRING, message.length);
    add_piece(work, rope,
              message.pieces.count == 1
                  ? message.pieces.items[0]
                  : (sg_piece_of_file){
                        .span.length = message.length,
                        .inner = sg_copy_in(work, &work->arena, &message, sizeof message)});
}

static sg_rope whole(sg_work *work, sg_byte_span span) {
    sg_piece_of_file piece = {.span = span};
    return (sg_rope){{sg_copy_in(work, &work->arena, &piece, sizeof piece), 1, 1}, span.length};
}

/* Copies a message's fields, but for those with a bit in `left_out`. */
static void add_rest(sg_work *work, sg_rope *rope, sg_byte_span message, uint64_t left_out) {
    for (sg_raw_field field; sg_next_field(&message, &field);)
        if (field.number >= 64 || !(left_out & FIELD(field.number)))
            add_piece(work, rope, (sg_piece_of_file){.span = field.whole});
    if (message.length)
        sg_fail(work, SG_INVALID, "has a field that cannot be copied, at byte %llu",
                (unsigned long long)message.offset);
}

/* The message in a field. One that is given in several parts cannot be changed part by part. */
static sg_byte_span part_of(sg_work *work, sg_byte_span message, uint32_t number) {
    sg_byte_span part = {0};
    for (sg_raw_field field; sg_next_field(&message, &field);) {
        if (field.number == number && part.wire)
            sg_fail(work, SG_INVALID,
                    "has a message in several parts; load and save it with the onnx package first");
        part = field.number == number ? field.value : part;
    }
    return part;
}

static bool is_named(sg_byte_span message, uint32_t number, const char *name) {
    sg_byte_span part = {0};
    for (sg_raw_field field; sg_next_field(&message, &field);)
        part = field.number == number ? field.value : part;
    return part.wire && strcmp(sg_span_bytes(part), name) == 0;
}

static sg_rope tensor_bytes(sg_work *work, const sg_onnx_tensor *tensor) {
    sg_rope rope = {0};
    if (tensor->whole.wire && is_named(tensor->whole, 8, tensor->name))
        return whole(work, tensor->whole);
    add_text(work, &rope, 8, tensor->name);
    if (tensor->whole.wire) {
        add_rest(work, &rope, tensor->whole, FIELD(8));
        return rope;
    }
    sg_integers values = ((const sg_new_tensor *)tensor)->values;
    size_t width = (size_t)sg_onnx_element_type(tensor->type).bits / 8;
    char *raw = sg_alloc(work, values.count * width + 1);
    for (size_t i = 0; i < values.count * width; i++)
        raw[i] = (char)((uint64_t)values.items[i / width] >> i % width * 8);
    for (size_t i = 0; i < tensor->dims.count; i++)
        add_integer(work, &rope, 1, tensor->dims.items[i]);
    add_integer(work, &rope, 2, tensor->type);
    add_bytes(work, &rope, 9, raw, values.count * width);
    return rope;
}

/* A dimension keeps its other fields, such as what it denotes. */
static sg_rope shape_bytes(sg_work *work, sg_byte_span old, const sg_declared_dims *dims) {
    sg_rope rope = {0};
    for (size_t axis = 0; axis < dims->count; axis++) {
        sg_rope dim = {0};
        sg_raw_field field;
        if (dims->items[axis].has_value)
            add_integer(work, &dim, 1, dims->items[axis].value);
        else if (dims->items[axis].name)
            add_text(work, &dim, 2, dims->items[axis].name);
        if (sg_next_field(&old, &field) && field.number == 1 && field.has_length)
            add_rest(work, &dim, field.value, FIELD(1) | FIELD(2));
        add_message(work, &rope, 1, dim);
    }
    return rope;
}

/* A shape that is not known is left out, since the old one may be false now. */
static sg_rope value_bytes(const encoder *self, const sg_onnx_value *value, bool is_weight) {
    sg_work *work = self->work;
    const sg_declared_dims *dims = sg_names_get(self->shapes, value->name);
    sg_byte_span type = part_of(work, value->whole, 2), tensor = part_of(work, type, 1);
    sg_rope rope = {0}, new_type = {0}, new_tensor = {0};
    add_text(work, &rope, 1, value->name);
    bool is_replaced = tensor.wire && !is_weight;
    if (is_replaced) {
        add_rest(work, &new_tensor, tensor, FIELD(2));
        if (dims)
            add_message(work, &new_tensor, 2, shape_bytes(work, part_of(work, tensor, 2), dims));
        add_message(work, &new_type, 1, new_tensor);
        add_rest(work, &new_type, type, FIELD(1));
        add_message(work, &rope, 2, new_type);
    }
    add_rest(work, &rope, value->whole, FIELD(1) | (is_replaced ? FIELD(2) : 0));
    return rope;
}

static sg_rope weight_as_input(sg_work *work, const sg_onnx_tensor *weight) {
    sg_declared_dims dims = {0};
    sg_rope rope = {0}, type = {0}, tensor = {0};
    for (size_t axis = 0; axis < weight->dims.count; axis++)
        SG_PUSH(work, dims, (sg_onnx_dim){weight->dims.items[axis], true, NULL});
    add_integer(work, &tensor, 1, weight->type);
    add_message(work, &tensor, 2, shape_bytes(work, (sg_byte_span){0}, &dims));
    add_message(work, &type, 1, tensor);
    add_text(work, &rope, 1, weight->name);
    add_message(work, &rope, 2, type);
    return rope;
}

static sg_rope graph_bytes(const encoder *self, const sg_draft_graph *graph);

static sg_rope attribute_bytes(const encoder *self, const sg_onnx_attribute *attribute) {
    sg_work *work = self->work;
    sg_rope rope = {0};
    add_text(work, &rope, 1, attribute->name);
    if (attribute->graph)
        add_message(work, &rope, 6, graph_bytes(self, (const sg_draft_graph *)attribute->graph));
    if (attribute->whole.wire) {
        add_rest(work, &rope, attribute->whole, FIELD(1) | FIELD(6));
        return rope;
    }
    for (size_t i = 0; i < attribute->integers.count; i++)
        add_integer(work, &rope, 8, attribute->integers.items[i]);
    if (!attribute->integers.count)
        add_integer(work, &rope, 3, attribute->integer);
    add_integer(work, &rope, 20,
                attribute->integers.count ? INTEGERS_ATTRIBUTE : INTEGER_ATTRIBUTE);
    return rope;
}

static sg_rope node_bytes(const encoder *self, const sg_draft_node *draft_node) {
    sg_work *work = self->work;
    const sg_onnx_node *node = &draft_node->node;
    if (!draft_node->is_changed)
        return whole(work, node->whole);
    sg_rope rope = {0};
    for (size_t i = 0; i < node->inputs.count; i++)
        add_text(work, &rope, 1, node->inputs.items[i]);
    for (size_t i = 0; i < node->outputs.count; i++)
        add_text(work, &rope, 2, node->outputs.items[i]);
    if (draft_node->is_renamed)
        add_text(work, &rope, 3, node->name);
    add_text(work, &rope, 4, node->op);
    for (size_t i = 0; i < node->attributes.count; i++)
        add_message(work, &rope, 5, attribute_bytes(self, node->attributes.items[i]));
    add_rest(work, &rope, node->whole,
             FIELD(1) | FIELD(2) | FIELD(4) | FIELD(5) | (draft_node->is_renamed ? FIELD(3) : 0));
    return rope;
}

static sg_rope graph_bytes(const encoder *self, const sg_draft_graph *draft_graph) {
    sg_work *work = self->work;
    const sg_onnx_graph *graph = &draft_graph->graph;
    const sg_names *weights = &self->draft->weights;
    sg_rope rope = {0};
    sg_names inputs = {0};
    for (size_t i = 0; i < graph->nodes.count; i++)
        add_message(work, &rope, 1, node_bytes(self, (const sg_draft_node *)graph->nodes.items[i]));
    for (size_t i = 0; i < graph->initializers.count; i++)
        add_message(work, &rope, 5, tensor_bytes(work, graph->initializers.items[i]));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const sg_onnx_value *input = graph->inputs.items[i];
        sg_names_set(work, &inputs, input->name, input);
        bool is_unknown = draft_graph->owner && !sg_names_get(self->shapes, input->name);
        add_message(work, &rope, 11,
                    value_bytes(self, input, is_unknown || sg_names_get(weights, input->name)));
    }
    for (size_t i = 0; i < graph->initializers.count; i++)
        if (self->draft->model.ir_version < FIRST_IR_WITH_PLAIN_WEIGHTS && !draft_graph->owner &&
            !sg_names_get(&inputs, graph->initializers.items[i]->name))
            add_message(work, &rope, 11, weight_as_input(work, graph->initializers.items[i]));
    for (size_t i = 0; i < graph->outputs.count; i++)
        add_message(work, &rope, 12,
                    value_bytes(self, graph->outputs.items[i],
                                sg_names_get(weights, graph->outputs.items[i]->name)));
    for (size_t i = 0; i < draft_graph->claims.count; i++) {
        const sg_onnx_value *claim = draft_graph->claims.items[i];
        bool is_weight =
            sg_names_get(weights, claim->name) && !sg_names_get(self->shapes, claim->name);
        if (sg_names_get(weights, claim->name) || sg_names_get(&inputs, claim->name) ||
            sg_names_get(&self->draft->makers, claim->name))
            add_message(work, &rope, 13, value_bytes(self, claim, is_weight));
    }
    add_rest(work, &rope, graph->whole, FIELD(1) | FIELD(5) | FIELD(11) | FIELD(12) | FIELD(13));
    return rope;
}

sg_rope sg_encode_draft(const sg_draft *draft, const sg_names *shapes, const char *record) {
    sg_work *work = draft->work;
    encoder self = {work, draft, shapes};
    sg_rope rope = {0}, entry = {0};
    sg_byte_span rest = draft->old->whole;
    part_of(work, rest, 7);
    for (sg_raw_field field; sg_next_field(&rest, &field);) {
        if (field.number == 7)
            add_message(work, &rope, 7, graph_bytes(&self, draft->main));
        else if (field.number != 14 || !is_named(field.value, 1, SG_SIZES_KEY))
            add_piece(work, &rope, (sg_piece_of_file){.span = field.whole});
    }
    for (size_t i = draft->old->opsets.count; i < draft->model.opsets.count; i++) {
        const sg_onnx_opset *opset = draft->model.opsets.items[i];
        sg_rope imported = {0};
        add_text(work, &imported, 1, opset->domain ? opset->domain : "");
        add_integer(work, &imported, 2, opset->version);
        add_message(work, &rope, 8, imported);
    }
    add_text(work, &entry, 1, SG_SIZES_KEY);
    add_text(work, &entry, 2, record);
    add_message(work, &rope, 14, entry);
    return rope;
}
