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

/* Links are followed before the two paths are compared, so none leads out of the folder. */
static const char *inside_folder(sg_work *work, const char *model, const char *location) {
    char folder[PATH_MAX], path[PATH_MAX];
    const char *slash = strrchr(model, '/');
    const char *stem = sg_format(work, "%.*s.", slash ? (int)(slash - model + 1) : 0, model);
    if (!realpath(stem, folder) || !realpath(sg_format(work, "%s/%s", stem, location), path))
        return NULL;
    const char *rest = sg_after(path, folder);
    return rest && (*rest == '/' || !folder[1]) ? sg_duplicate(work, path) : NULL;
}

static const char *external_bytes(sg_work *work, const sg_file *model,
                                  const sg_onnx_entries *entries, size_t length) {
    const char *location = sg_entry_value(entries, "location");
    const char *start = sg_entry_value(entries, "offset");
    sg_int offset = sg_int_of(0);
    if (!location || !model->path || (start && !sg_parse_integer(work, start, &offset)) ||
        offset.big || offset.small < 0)
        return NULL;
    outside job = {inside_folder(work, model->path, location), (uint64_t)offset.small, length,
                   NULL};
    return job.path && sg_attempt(work, open_outside, &job) ? job.bytes : NULL;
}

sg_numbers sg_load_onnx_numbers(sg_work *work, const void *source, size_t count) {
    const sg_onnx_tensor *tensor = source;
    sg_element_type type = sg_onnx_element_type(tensor->type);
    const sg_onnx_contents *contents = sg_decode(tensor->whole, &sg_contents_schema);
    size_t length = count * (size_t)type.bits / 8;
    const char *bytes = NULL;
    if (contents->external.count)
        bytes = external_bytes(work, sg_wire_file(tensor->whole.wire), &contents->external, length);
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
