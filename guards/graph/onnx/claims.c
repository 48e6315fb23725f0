/* The shapes that a model declares for its outputs and in `value_info`. No rule relies on them. */
#include "guards/graph/onnx/rules.h"

enum {
    MOST_NOTES = 3,
    MOST_SEARCHES = 24
};

typedef struct audit {
    sg_walk *walk;
    const sg_onnx_start *start;
    sg_shape examined; /* the claims that took a search */
    size_t notes;
} audit;

static void note(audit *self, const char *sentence) {
    self->notes++;
    sg_remark_on(self->walk, NULL, SG_NOTE, sentence);
}

static bool can_be_false(audit *self, sg_size claim) {
    if (sg_size_holds(claim) || self->examined.count == MOST_SEARCHES)
        return false;
    for (size_t i = 0; i < self->examined.count; i++)
        if (self->examined.items[i] == claim)
            return false;
    SG_PUSH(sg_walk_work(self->walk), self->examined, claim);
    return sg_size_search(sg_not(claim)).outcome == SG_FOUND;
}

static void check_claim(audit *self, const char *name, const sg_onnx_shape *shape,
                        const sg_tensor *tensor) {
    sg_work *work = sg_walk_work(self->walk);
    if (shape->dims.count != tensor->rank) {
        note(self, sg_format(work, "`%s` is declared with %zu dimensions, but has %zu", name,
                             shape->dims.count, tensor->rank));
        return;
    }
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        const sg_onnx_dim *dim = shape->dims.items[axis];
        const sg_term *named = dim->name ? sg_names_get(&self->start->sizes, dim->name) : NULL;
        sg_size size = tensor->dims[axis], claimed = NULL;
        if (dim->has_value && dim->value >= 0)
            claimed = sg_number(tensor->maker, dim->value);
        else if (named)
            claimed = sg_walk_import(self->walk, named);
        if (!claimed || claimed == size ||
            sg_freedoms_of(self->walk, size) & ~(1U << SG_INPUT_SIZE | 1U << SG_FREE) ||
            !can_be_false(self, sg_eq(claimed, size)))
            continue;
        note(self, sg_format(work, "axis %zu of `%s` is declared as %s, but is %s", axis, name,
                             sg_size_text(self->walk, claimed), sg_size_text(self->walk, size)));
        return;
    }
}

static void check_claims(audit *self, const sg_frame *frame, const sg_onnx_values *values) {
    for (size_t i = 0; i < values->count && self->notes < MOST_NOTES; i++) {
        const sg_onnx_value *value = values->items[i];
        const sg_tensor *tensor = value->name ? sg_names_get(&frame->values, value->name) : NULL;
        if (tensor && tensor != &sg_lost && !tensor->sequence && sg_declared_shape(value))
            check_claim(self, value->name, sg_declared_shape(value), tensor);
    }
}

void sg_check_claims(sg_walk *walk, const sg_onnx_start *start, const sg_frame *frame) {
    audit self = {walk, .start = start};
    check_claims(&self, frame, &start->model->graph->outputs);
    check_claims(&self, frame, &start->model->graph->claims);
}
