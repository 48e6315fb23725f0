/* The numbers of a constant, which are read only when a shape or an index depends on them. */
#include "guards/formats/onnx/onnx.h"

#include "guards/base/blame.h"
#include "guards/bytes/json/values.h"
#include "guards/formats/numbers.h"
#include "guards/formats/onnx/schema.h"

#include <limits.h>
#include <stdlib.h>

typedef struct outside {
    const char *path;
    uint64_t offset;
    size_t length;
    char *bytes;
} outside;

static void read_part(sg_work *work, const sg_file *file, void *data) {
    outside *job = data;
    char *bytes = sg_alloc(work, job->length);
    sg_file_read(work, file, job->offset, bytes, job->length);
    job->bytes = bytes;
}

static void open_outside(sg_work *work, void *data) {
    sg_with_file(work, ((outside *)data)->path, SG_REGULAR_FILES, read_part, data);
}

static const char *folder_of(sg_work *work, const char *path) {
    const char *slash = strrchr(path, '/');
    return sg_format(work, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
}

static bool lies_in(const char *path, const char *folder) {
    char real[PATH_MAX];
    const char *rest = realpath(folder, real) ? sg_after(path, real) : NULL;
    return rest && (*rest == '/' || !real[1]);
}

const char *sg_external_path(sg_work *work, const sg_onnx_tensor *tensor, bool *escapes) {
    const char *model = sg_wire_file(tensor->whole.wire)->path;
    const char *location = sg_entry_value(&tensor->external, "location");
    char path[PATH_MAX], real_model[PATH_MAX];
    *escapes = !location || *location == '/';
    if (*escapes || !model || !realpath(model, real_model) ||
        !realpath(sg_format(work, "%s/%s", folder_of(work, model), location), path))
        return NULL;
    *escapes =
        !lies_in(path, folder_of(work, model)) && !lies_in(path, folder_of(work, real_model));
    return *escapes ? NULL : sg_duplicate(work, path);
}

int64_t sg_external_number(sg_work *work, const sg_onnx_tensor *tensor, const char *key,
                           int64_t otherwise) {
    const char *text = sg_entry_value(&tensor->external, key);
    sg_int number = sg_int_of(otherwise);
    return (text && !sg_parse_integer(work, text, &number)) || number.big || number.small < 0
               ? -1
               : number.small;
}

static const char *external_bytes(sg_work *work, const sg_onnx_tensor *tensor, size_t length) {
    bool escapes;
    int64_t offset = sg_external_number(work, tensor, "offset", 0);
    outside job = {sg_external_path(work, tensor, &escapes), (uint64_t)offset, length, NULL};
    return job.path && offset >= 0 && sg_attempt(work, open_outside, &job) ? job.bytes : NULL;
}

sg_numbers sg_load_onnx_numbers(sg_work *work, const void *source, size_t count) {
    const sg_onnx_tensor *tensor = source;
    sg_element_type type = sg_onnx_element_type(tensor->type);
    const sg_onnx_contents *contents = sg_decode(tensor->whole, &sg_contents_schema);
    size_t length = count * (size_t)type.bits / 8;
    const char *bytes = NULL;
    if (tensor->is_external)
        bytes = external_bytes(work, tensor, length);
    else if (contents->raw.wire && contents->raw.length == length)
        bytes = sg_span_bytes(contents->raw);
    else if (type.kind == SG_FLOATS && contents->reals.count == count)
        return (sg_numbers){.reals = contents->reals.items};
    else if (sg_is_integral(type) && contents->integers.count == count)
        return sg_numbers_if_signed(type, contents->integers.items, count);
    else
        sg_fail(work, SG_INVALID, "is damaged: the tensor `%s` should hold %zu numbers",
                tensor->name ? tensor->name : "", count);
    return bytes ? sg_numbers_of_bytes(work, type, bytes, count) : (sg_numbers){0};
}
