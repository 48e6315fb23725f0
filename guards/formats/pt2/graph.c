/* Walks the program's graph, with the buffers and constants that the archive stores beside it. */
#include "guards/formats/pt2/program.h"

#include "guards/base/budget.h"
#include "guards/bytes/json/values.h"
#include "guards/formats/numbers.h"
#include "guards/formats/trace.h"
#include "guards/graph/aten/aten.h"

#include <string.h>

typedef struct reader {
    sg_program *program;
    const sg_archive *archive; /* or NULL */
    sg_summary *summary;
    const cJSON *tables[2]; /* of weights and of constants, once they are read */
} reader;

typedef struct stored_tensor {
    reader *owner;
    const char *name;
} stored_tensor;

static const sg_term *term_of(sg_work *work, void *data, const char *text) {
    sg_program *program = ((reader *)data)->program;
    return sg_program_show(work, program, sg_program_parse(work, program, text, SG_SYMPY));
}

static const void *stored(sg_work *work, void *data, const char *name) {
    return sg_copy_in(work, &work->arena, &(stored_tensor){data, name}, sizeof(stored_tensor));
}

static size_t saved_size(sg_work *work, const cJSON *json) {
    return sg_read_size(work, sg_json_member(json, "as_int"), "a size of a stored tensor",
                        UINT32_MAX);
}

/* The member holds the tensor's whole storage. */
static sg_numbers numbers_in(sg_work *work, const cJSON *description, sg_bytes storage,
                             size_t count) {
    sg_element_type type = sg_aten_element_type(description);
    const cJSON *sizes = sg_json_member(description, "sizes"),
                *strides = sg_json_member(description, "strides");
    size_t width = (size_t)type.bits / 8, rank = sg_json_count(sizes), all = 1;
    size_t extents[SG_MAX_RANK], steps[SG_MAX_RANK];
    for (size_t axis = 0; axis < rank && axis < SG_MAX_RANK; axis++) {
        extents[axis] = saved_size(work, cJSON_GetArrayItem(sizes, (int)axis));
        steps[axis] = saved_size(work, cJSON_GetArrayItem(strides, (int)axis));
        all = all > count ? all : all * extents[axis];
    }
    if (all != count || rank > SG_MAX_RANK || type.kind == SG_OTHER_ELEMENTS)
        return (sg_numbers){0};
    size_t offset = saved_size(work, sg_json_member(description, "storage_offset"));
    char *bytes = sg_alloc(work, count * width);
    for (size_t i = 0; i < count; i++) {
        size_t place = offset;
        for (size_t axis = rank, rest = i; axis--; rest /= extents[axis])
            place += rest % extents[axis] * steps[axis];
        if (place >= storage.length / width)
            return (sg_numbers){0};
        memcpy(bytes + i * width, storage.data + place * width, width);
    }
    return sg_numbers_of_bytes(work, type, bytes, count);
}

static sg_numbers load(sg_work *work, const void *source, size_t count) {
    static const char *const kinds[] = {"weights", "constants"};
    const stored_tensor *tensor = source;
    reader *self = tensor->owner;
    const sg_archive *archive = self->archive;
    sg_bytes order = archive ? sg_archive_member(work, archive, "byteorder") : (sg_bytes){0};
    for (size_t i = 0; archive && !(order.length && *order.data == 'b') && i < SG_COUNT_OF(kinds);
         i++) {
        if (!self->tables[i]) {
            sg_bytes text = sg_archive_member(work, archive,
                                              sg_format(work, "data/%s/%s_%s_config.json", kinds[i],
                                                        sg_archive_program(archive), kinds[i]));
            self->tables[i] =
                text.data ? sg_json_parse(work, text.data, text.length) : sg_json_null(work);
        }
        const cJSON *entry =
            sg_json_member(sg_json_member(self->tables[i], "config"), tensor->name);
        const char *path = sg_json_member_text(entry, "path_name");
        if (path && !cJSON_IsTrue(sg_json_member(entry, "use_pickle")))
            return numbers_in(
                work, sg_json_member(entry, "tensor_meta"),
                sg_archive_member(work, archive, sg_format(work, "data/%s/%s", kinds[i], path)),
                count);
    }
    return (sg_numbers){0};
}

sg_origin sg_origin_of_saved_node(sg_work *work, const cJSON *node) {
    const char *target = sg_json_member_text(node, "target");
    sg_source_line place = sg_line_in_trace(
        work, sg_json_member_text(sg_json_member(node, "metadata"), "stack_trace"));
    return (sg_origin){sg_json_member_text(node, "name"),
                       target ? sg_aten_operator(work, target) : NULL, place.file,
                       .line = place.line};
}

static sg_source_line locate(const sg_node *node) {
    sg_origin origin = sg_origin_of_saved_node(node->work, node->source);
    return (sg_source_line){origin.file, origin.line};
}

static void walk(sg_work *work, void *data) {
    reader *self = data;
    sg_aten_start start = {sg_json_member(self->program->model, "graph_module"),
                           self,
                           term_of,
                           stored,
                           load,
                           locate,
                           self->summary != NULL,
                           self->program->contract.scope->symbols.count > 0};
    sg_walk_graph(work, &self->program->contract, self->summary, true, sg_walk_aten, &start);
}

void sg_read_graph(sg_work *work, sg_program *program, const sg_archive *archive,
                   sg_summary *summary) {
    reader self = {program, archive, .summary = summary};
    if (!sg_run_on(work, sg_share(work, summary ? 1 : 2), walk, &self))
        SG_PUSH(work, program->contract.unexamined,
                (sg_unchecked){SG_NO_TIME_LEFT, "the graph's indices: the time ran out", NULL});
}
