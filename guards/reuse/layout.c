#include "guards/reuse/layout.h"

#include "solver/base/text.h"
#include "solver/lang/eval.h"

#include <stdlib.h>
#include <string.h>

typedef struct named {
    const char *name;
    size_t index;
} named;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const named *)a)->name, ((const named *)b)->name);
}

sg_layout sg_layout_of(sg_work *work, const sg_scope *scope) {
    size_t count = scope->inputs.count;
    named *names = SG_NEW(work, named, count);
    for (size_t i = 0; i < count; i++)
        names[i] = (named){scope->inputs.items[i].name, i};
    qsort(names, count, sizeof *names, compare_names);

    size_t *inputs = SG_NEW(work, size_t, count);
    sg_layout layout = {.inputs = inputs};
    sg_text key = {0};
    for (size_t i = 0; i < count; i++) {
        inputs[i] = names[i].index;
        const sg_input *input = &scope->inputs.items[inputs[i]];
        /* The length goes first, so that no name can pass for several. */
        sg_text_add_int(work, &key, sg_int_of((int64_t)strlen(input->name)));
        sg_text_add(work, &key, ":");
        sg_text_add(work, &key, input->name);
        for (size_t axis = 0; axis < input->rank; axis++) {
            sg_text_add(work, &key, ".");
            SG_PUSH(work, layout.dims, input->dims[axis]);
        }
        sg_tick(work, 1 + input->rank);
    }
    layout.key = sg_text_string(&key);
    return layout;
}

sg_int *sg_sizes_at(sg_work *work, const sg_term_list *dims, const sg_int *point) {
    sg_int *sizes = SG_NEW(work, sg_int, dims->count);
    for (size_t i = 0; i < dims->count; i++) {
        const sg_term *dim = dims->items[i];
        sizes[i] = dim->op == SG_CONSTANT ? dim->integer : sg_eval(work, dim, point).integer;
    }
    return sizes;
}

static ptrdiff_t find_input(const sg_scope *scope, const char *name) {
    return sg_scope_find_input(scope, name, strlen(name));
}

const char *sg_describe_other_layout(sg_work *work, const sg_scope *given, const sg_scope *taken) {
    for (size_t i = 0; i < given->inputs.count; i++) {
        const sg_input *input = &given->inputs.items[i];
        ptrdiff_t match = find_input(taken, input->name);
        if (match < 0)
            return sg_format(work, "this code has no input %s", input->name);
        if (taken->inputs.items[match].rank != input->rank)
            return sg_format(work, "%s has rank %zu, and this code takes rank %zu", input->name,
                             input->rank, taken->inputs.items[match].rank);
    }
    for (size_t i = 0; i < taken->inputs.count; i++)
        if (find_input(given, taken->inputs.items[i].name) < 0)
            return sg_format(work, "this code needs the input %s", taken->inputs.items[i].name);
    return NULL;
}
