/* Joins the shapes and costs of each path into the summary. */
#include "guards/graph/state.h"

typedef struct sg_path_record {
    sg_size path;
    sg_named_tensors named;
    sg_path_costs costs;
} sg_path_record;

void sg_tally_path(sg_walk *walk) {
    if (!walk->summary)
        return;
    sg_path_record *record = SG_NEW(walk->work, sg_path_record, 1);
    *record = (sg_path_record){walk->path, walk->named, sg_costs_of_path(walk)};
    walk->named = (sg_named_tensors){0};
    SG_PUSH(walk->work, walk->records, record);
}

/* The paths exclude each other, so the first needs no condition. */
static void merge_shape(sg_size path, sg_shape *shape, const sg_tensor *tensor) {
    if (tensor == &sg_lost || tensor->sequence || tensor->rank != shape->count)
        shape->items = NULL;
    for (size_t axis = 0; shape->items && axis < shape->count; axis++)
        shape->items[axis] = sg_if(path, tensor->dims[axis], shape->items[axis]);
}

static void add_shapes(sg_walk *walk) {
    sg_work *work = walk->work;
    sg_names shapes = {0};
    sg_strings names = {0};
    for (size_t i = 0; i < walk->records.count; i++) {
        const sg_path_record *record = walk->records.items[i];
        for (size_t j = 0; j < record->named.count; j++) {
            sg_named_tensor next = record->named.items[j];
            sg_shape *shape = sg_names_get(&shapes, next.name);
            if (!shape) {
                shape = SG_NEW(work, sg_shape, 1);
                *shape = next.tensor == &sg_lost ? SG_SCALAR : sg_shape_of(next.tensor);
                sg_names_set(work, &shapes, next.name, shape);
                SG_PUSH(work, names, next.name);
            }
            merge_shape(record->path, shape, next.tensor);
        }
    }
    for (size_t i = 0; i < names.count; i++) {
        const sg_shape *shape = sg_names_get(&shapes, names.items[i]);
        const sg_term **dims =
            shape->items ? SG_NEW(work, const sg_term *, shape->count + 1) : NULL;
        for (size_t axis = 0; dims && axis < shape->count; axis++)
            dims[axis] = sg_walk_export(walk, shape->items[axis]);
        SG_PUSH(work, walk->summary->tensors, (sg_named_shape){names.items[i], dims, shape->count});
    }
}

static void add_costs(sg_walk *walk, sg_size path, const sg_candidates *found, sg_costs *costs) {
    for (size_t i = 0; i < found->count; i++) {
        const sg_candidate *next = &found->items[i];
        SG_PUSH(walk->work, *costs,
                (sg_cost){sg_walk_export(walk, sg_if(path, next->size, 0)),
                          sg_origin_of_node(next->node)});
    }
}

void sg_finish_summary(sg_walk *walk) {
    sg_summary *summary = walk->summary;
    if (!summary)
        return;
    if (summary->wants_shapes)
        add_shapes(walk);
    summary->is_whole = !walk->has_lost_tensors;
    for (size_t i = 0; i < walk->records.count; i++) {
        const sg_path_record *record = walk->records.items[i];
        add_costs(walk, record->path, &record->costs.elements, &summary->elements);
        add_costs(walk, record->path, &record->costs.bytes, &summary->bytes);
        summary->is_whole &= record->costs.is_whole;
    }
}

void sg_name_output(sg_walk *walk, const char *name) {
    if (walk->summary)
        sg_say_once(walk->work, &walk->summary->outputs, name);
}
