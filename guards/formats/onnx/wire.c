#include "guards/formats/onnx/wire.h"

#include "guards/base/limits.h"
#include "solver/base/limits.h"

#include <pb_decode.h>

enum {
    WINDOW = 16 << 10
};

struct sg_wire {
    sg_work *work;
    const sg_file *file;
    uint64_t position, window_start;
    size_t window_length;
    unsigned depth;
    char window[WINDOW];
};

sg_byte_span sg_open_wire(sg_work *work, const sg_file *file) {
    sg_wire *wire = SG_NEW_ZEROED(work, sg_wire, 1);
    wire->work = work;
    wire->file = file;
    return (sg_byte_span){wire, 0, file->length};
}

const sg_file *sg_wire_file(const sg_wire *wire) {
    return wire->file;
}

/* The caller knows that the file has these bytes. */
static void take(sg_wire *wire, void *into, size_t count) {
    uint64_t at = wire->position, left = wire->file->length - at;
    wire->position += count;
    if (count > WINDOW) {
        sg_file_read(wire->work, wire->file, at, into, count);
        return;
    }
    if (at < wire->window_start || at + count > wire->window_start + wire->window_length) {
        wire->window_start = at;
        wire->window_length = left < WINDOW ? left : WINDOW;
        sg_file_read(wire->work, wire->file, at, wire->window, wire->window_length);
    }
    if (count == 1)
        *(char *)into = wire->window[at - wire->window_start];
    else
        memcpy(into, wire->window + (at - wire->window_start), count);
}

static bool feed(pb_istream_t *stream, pb_byte_t *into, size_t count) {
    take(stream->state, into, count);
    return true;
}

char *sg_span_bytes(sg_byte_span span) {
    sg_wire *wire = span.wire;
    if (span.length >= SG_MAX_TEXT_BYTES)
        sg_fail(wire->work, SG_LIMIT, "has a text of over %d MiB", SG_MAX_TEXT_BYTES >> 20);
    char *bytes = sg_alloc(wire->work, span.length + 1);
    wire->position = span.offset;
    take(wire, bytes, span.length);
    bytes[span.length] = '\0';
    return bytes;
}

typedef struct decoder {
    sg_wire *wire;
    pb_istream_t stream;
    const sg_schema *schema;
} decoder;

static decoder decoder_of(sg_byte_span span, const sg_schema *schema) {
    span.wire->position = span.offset;
    return (decoder){span.wire, {feed, span.wire, span.length, NULL}, schema};
}

static void expect(const decoder *self, bool holds, const char *problem) {
    if (holds)
        return;
    bool at_end = self->wire->position + self->stream.bytes_left == self->wire->file->length;
    const char *own = self->stream.errmsg;
    bool ran_out = !problem && (!own || strcmp(own, "end-of-stream") == 0);
    if (ran_out && at_end)
        sg_fail(self->wire->work, SG_INVALID,
                "is cut short, or no ONNX model: it ends inside %s, after %llu bytes",
                self->schema->name, (unsigned long long)self->wire->file->length);
    sg_fail(self->wire->work, SG_INVALID, "is damaged, or no ONNX model: %s in %s, at byte %llu",
            ran_out   ? "a field is too long"
            : problem ? problem
                      : own,
            self->schema->name, (unsigned long long)self->wire->position);
}

static sg_byte_span pass_over(decoder *self) {
    uint64_t length;
    expect(self, pb_decode_varint(&self->stream, &length), NULL);
    expect(self, length <= self->stream.bytes_left, NULL);
    sg_byte_span span = {self->wire, self->wire->position, length};
    self->stream.bytes_left -= length;
    self->wire->position += length;
    return span;
}

/* Vectors of all types have one layout. */
static void append(sg_work *work, void *place, const void *item, size_t size) {
    SG_VECTOR(char) vector;
    memcpy(&vector, place, sizeof vector);
    if (vector.count == vector.capacity)
        vector.items =
            sg_grow(work, &work->arena, vector.items, vector.count, size, &vector.capacity);
    memcpy(vector.items + size * vector.count++, item, size);
    memcpy(place, &vector, sizeof vector);
}

static void store(const decoder *self, sg_field_kind kind, void *place, const void *item,
                  size_t size) {
    if (kind >= SG_INTEGER_FIELDS)
        append(self->wire->work, place, item, size);
    else
        memcpy(place, item, size);
}

static pb_wire_type_t wire_type_of(sg_field_kind kind) {
    switch (kind) {
    case SG_INTEGER_FIELD:
    case SG_OPTIONAL_FIELD:
    case SG_INTEGER_FIELDS:
        return PB_WT_VARINT;
    case SG_FLOAT_FIELD:
    case SG_FLOAT_FIELDS:
        return PB_WT_32BIT;
    case SG_DOUBLE_FIELDS:
        return PB_WT_64BIT;
    default:
        return PB_WT_STRING;
    }
}

static void read_number(decoder *self, sg_field_kind kind, char *place) {
    pb_wire_type_t type = wire_type_of(kind);
    uint64_t bits;
    sg_tick(self->wire->work, 1);
    if (type == PB_WT_32BIT) {
        float narrow;
        expect(self, pb_decode_fixed32(&self->stream, &narrow), NULL);
        store(self, kind, place, &(double){narrow}, sizeof(double));
        return;
    }
    expect(self,
           type == PB_WT_VARINT ? pb_decode_varint(&self->stream, &bits)
                                : pb_decode_fixed64(&self->stream, &bits),
           NULL);
    store(self, kind, place, &bits, sizeof bits);
    if (kind == SG_OPTIONAL_FIELD)
        place[sizeof bits] = true;
}

static void decode_into(sg_byte_span span, const sg_schema *schema, char *message);

/* A message that is given twice is the two merged. */
static void read_span(const decoder *self, const sg_field *field, sg_byte_span span, char *place) {
    sg_work *work = self->wire->work;
    void *item = NULL;
    if (field->kind == SG_SPAN_FIELD) {
        memcpy(place, &span, sizeof span);
    } else if (field->schema) {
        if (field->kind == SG_MESSAGE_FIELD)
            memcpy(&item, place, sizeof item);
        item = item ? item : sg_alloc_zeroed(work, field->schema->size);
        decode_into(span, field->schema, item);
        store(self, field->kind, place, &item, sizeof item);
    } else if (wire_type_of(field->kind) == PB_WT_STRING) {
        item = sg_span_bytes(span);
        store(self, field->kind, place, &item, sizeof item);
    } else {
        for (decoder packed = decoder_of(span, self->schema); packed.stream.bytes_left;)
            read_number(&packed, field->kind, place);
    }
}

static void tally(decoder *self, sg_field_kind kind, pb_wire_type_t type, uint64_t *total) {
    uint64_t start = self->wire->position, length = 0;
    if (type == PB_WT_STRING)
        length = pass_over(self).length;
    else
        expect(self, pb_skip_field(&self->stream, type), NULL);
    *total += kind == SG_COUNTED_FIELD ? 1
              : type == PB_WT_STRING   ? length
                                       : self->wire->position - start;
}

static void read_field(decoder *self, char *message) {
    static const sg_field unknown = {SG_SKIPPED, 0, NULL};
    pb_wire_type_t type;
    uint32_t number;
    bool ended;
    expect(self, pb_decode_tag(&self->stream, &type, &number, &ended), NULL);
    expect(self, number != 0, "a field has the number 0");
    const sg_field *field = number < SG_FIELD_NUMBERS ? &self->schema->fields[number] : &unknown;
    if (field->kind == SG_MEASURED_FIELD || field->kind == SG_COUNTED_FIELD) {
        tally(self, field->kind, type, (uint64_t *)(message + field->offset));
        return;
    }
    bool is_packed = type == PB_WT_STRING && field->kind >= SG_INTEGER_FIELDS;
    expect(self, field->kind == SG_SKIPPED || is_packed || type == wire_type_of(field->kind),
           "a field has the wrong type");
    if (type == PB_WT_STRING) {
        sg_byte_span span = pass_over(self);
        if (field->kind != SG_SKIPPED)
            read_span(self, field, span, message + field->offset);
    } else if (field->kind == SG_SKIPPED) {
        expect(self, pb_skip_field(&self->stream, type), NULL);
    } else {
        read_number(self, field->kind, message + field->offset);
    }
}

static void decode_into(sg_byte_span span, const sg_schema *schema, char *message) {
    sg_wire *wire = span.wire;
    if (++wire->depth > SG_MAX_MESSAGE_DEPTH)
        sg_fail(wire->work, SG_LIMIT, "is nested too deeply: the limit is %d messages",
                SG_MAX_MESSAGE_DEPTH);
    if (schema->fields[0].kind == SG_SPAN_FIELD)
        memcpy(message + schema->fields[0].offset, &span, sizeof span);
    for (decoder self = decoder_of(span, schema); self.stream.bytes_left;) {
        sg_tick(wire->work, 1);
        read_field(&self, message);
    }
    wire->depth--;
}

void *sg_decode(sg_byte_span span, const sg_schema *schema) {
    void *message = sg_alloc_zeroed(span.wire->work, schema->size);
    span.wire->depth = 0;
    decode_into(span, schema, message);
    return message;
}
