/* What to compile next, so that the new code also serves all that the old code did. */
#include "guards/reuse/reuse.h"

#include "guards/base/terms.h"
#include "solver/base/text.h"
#include "solver/bounds.h"
#include "solver/lang/lexer.h"

#include <string.h>

typedef struct suggester {
    sg_work *work;
    const sg_demand *demand;
    SG_VECTOR(const sg_acceptor *) earlier;
    sg_scope *scope;
    const sg_term **dims; /* those made so far */
} suggester;

static sg_range widened_range(const suggester *s, size_t dim) {
    sg_work *work = s->work;
    const sg_demand *demand = s->demand;
    sg_range sizes = sg_all_sizes();
    sg_range range = demand->concrete && demand->sizes
                         ? sg_range_of(demand->sizes[dim])
                         : sg_estimate(work, demand->scope, demand->layout.dims.items[dim]);
    range = sg_range_meet(work, &range, &sizes);
    range = sg_range_empty(&range) ? sizes : range;
    bool stepped = sg_range_has_gaps(&range);
    for (size_t i = 0; i < s->earlier.count; i++) {
        const sg_range *hull = &s->earlier.items[i]->dims[dim].hull;
        stepped |= sg_range_has_gaps(hull);
        range = sg_range_join(work, &range, hull);
    }
    sg_tick(work, s->earlier.count);
    /* That a few single sizes share a divisor is chance. */
    return stepped ? range : sg_range_between(range.min, range.max);
}

static bool always_equal(const suggester *s, size_t a, size_t b) {
    const sg_demand *demand = s->demand;
    sg_tick(s->work, 1);
    if (demand->layout.dims.items[a] != demand->layout.dims.items[b])
        return false;
    for (size_t i = 0; i < s->earlier.count; i++) {
        const sg_dimension *left = &s->earlier.items[i]->dims[a];
        const sg_dimension *right = &s->earlier.items[i]->dims[b];
        if (left->same_as != right->same_as &&
            !(sg_range_single(&left->hull) && sg_range_single(&right->hull) &&
              sg_int_equal(left->hull.min, right->hull.min)))
            return false;
    }
    return true;
}

static bool is_taken(const suggester *s, const char *name) {
    return sg_scope_find_symbol(s->scope, name, strlen(name)) >= 0;
}

/* The name that the request or some earlier code has for the dimension, or else one like `x_0`. */
static const char *name_for(const suggester *s, size_t dim, const sg_input *input, size_t axis) {
    const sg_term *term = input->dims[axis];
    const char *name = NULL;
    if (term->op == SG_SYMBOL && s->demand->scope->symbols.items[term->index].origin == SG_DECLARED)
        name = s->demand->scope->symbols.items[term->index].name;
    for (size_t i = 0; !name && i < s->earlier.count; i++)
        name = s->earlier.items[i]->dims[dim].name;
    if (!name || is_taken(s, name))
        name = sg_format(s->work, "%s_%zu", input->name, axis);
    if (!sg_is_identifier(name))
        name = sg_format(s->work, "s%zu", dim);
    while (is_taken(s, name))
        name = sg_format(s->work, "%s_", name);
    return name;
}

static sg_mode mode_of(const sg_demand *demand, size_t dim) {
    for (size_t i = 0; i < demand->marks.count; i++)
        if (sg_list_has(&demand->marks.items[i].dims, dim))
            return demand->marks.items[i].mode;
    return SG_STRICT;
}

/* A static mark rules out every other size, and a relaxed one needs a second. */
static const sg_term *suggest_dim(suggester *s, size_t dim, const sg_input *input, size_t axis) {
    sg_work *work = s->work;
    const sg_demand *demand = s->demand;
    sg_mode mode = mode_of(demand, dim);
    if (demand->sizes && mode == SG_STATIC)
        return sg_term_int(work, &s->scope->terms, demand->sizes[dim]);
    sg_range range = widened_range(s, dim);
    if (sg_range_single(&range) && mode == SG_RELAXED)
        range = sg_range_between(sg_int_min(range.min, sg_int_of(2)), sg_int_of(INT64_MAX));
    if (sg_range_single(&range))
        return sg_term_int(work, &s->scope->terms, range.min);
    for (size_t other = 0; other < dim; other++)
        if (always_equal(s, other, dim) && mode_of(demand, other) == mode)
            return s->dims[other];

    if (sg_range_open_above(work, &range))
        range.max = SG_INFINITY;
    sg_symbol symbol = {.name = name_for(s, dim, input, axis),
                        .min = range.min,
                        .max = range.max,
                        .hint = demand->sizes ? demand->sizes[dim] : range.min,
                        .has_hint = true};
    size_t index = sg_scope_declare(work, s->scope, &symbol);
    sg_confine(work, s->scope, index, &range);
    return sg_term_symbol(work, &s->scope->terms, index);
}

const sg_scope *sg_suggest_ranges(sg_work *work, const sg_variants *variants,
                                  const sg_demand *demand) {
    suggester s = {.work = work,
                   .demand = demand,
                   .scope = sg_scope_new(work, &work->arena),
                   .dims = SG_NEW(work, const sg_term *, demand->layout.dims.count)};
    for (size_t i = 0; i < variants->count; i++)
        if (sg_same_layout(demand, variants->items[i].acceptor))
            SG_PUSH(work, s.earlier, variants->items[i].acceptor);

    size_t count = demand->scope->inputs.count, *starts = SG_NEW(work, size_t, count);
    for (size_t i = 0, dim = 0; i < count; i++) {
        const sg_input *input = &demand->scope->inputs.items[demand->layout.inputs[i]];
        starts[demand->layout.inputs[i]] = dim;
        for (size_t axis = 0; axis < input->rank; axis++, dim++)
            s.dims[dim] = suggest_dim(&s, dim, input, axis);
    }
    for (size_t i = 0; i < count; i++) {
        const sg_input *input = &demand->scope->inputs.items[i];
        sg_scope_add_input(work, s.scope, input->name, s.dims + starts[i], input->rank);
    }
    return s.scope;
}
