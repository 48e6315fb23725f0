/* Operators that combine many elements: exactly where those are few or alike, and else by bounds.
 */
#include "guards/base/terms.h"
#include "guards/graph/state.h"
#include "guards/graph/values.h"

/* What all the elements of a tensor have in common. */
typedef struct survey {
    const sg_tensor *tensor;
    sg_size uniform; /* their one value, or NULL */
    sg_range range;
    bool is_free; /* the data give each of them any value from 0 to its most */
} survey;

static void look_at_any_element(sg_walk *walk, void *data) {
    survey *found = data;
    const sg_tensor *tensor = found->tensor;
    size_t first = walk->bound.count;
    sg_size *at = SG_NEW(walk->work, sg_size, tensor->rank);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        at[axis] = sg_any_position(walk, tensor->dims[axis]);
    size_t positions_end = walk->bound.count;
    walk->mode = SG_AS_VARIABLE;
    sg_size value = sg_element(tensor, at);
    value = sg_size_is_real(value) ? sg_whole_number(value) : value;
    if (!value)
        return;
    sg_index_list symbols = sg_size_symbols(value);
    bool by_position = false, varies = false;
    for (size_t i = first; i < walk->bound.count; i++) {
        bool is_mentioned = sg_list_has(&symbols, walk->bound.items[i]);
        by_position |= is_mentioned && i < positions_end;
        varies |= is_mentioned;
    }
    found->uniform = varies ? NULL : value;
    found->range = sg_size_range(value);
    found->is_free = varies && !by_position && sg_freedoms_of(walk, value) == 1U << SG_FREE &&
                     sg_int_is(found->range.min, 0) &&
                     (sg_int_is(found->range.max, 1) || sg_size_term(value)->op == SG_SYMBOL);
}

static survey survey_of(const sg_tensor *tensor) {
    survey found = {tensor, .range = sg_range_all()};
    sg_for_all(tensor->maker->walk, look_at_any_element, &found);
    return found;
}

/* A sum of `count` elements that are not all alike. */
static sg_size bounded_sum(const sg_node *node, const survey *found, sg_size count) {
    sg_sizes *sizes = node->walk->sizes;
    if (sg_int_sign(found->range.min) < 0 || !sg_int_finite(found->range.max))
        return NULL;
    sg_freedom freedom = found->is_free             ? SG_FREE
                         : found->tensor->from_data ? SG_COMPUTED
                                                    : SG_VAGUE;
    return sg_unknown(node, freedom, sg_int_of(0),
                      sg_mul(count, sg_size_int(sizes, found->range.max)));
}

typedef struct reduction {
    sg_arithmetic op;
    const sg_tensor *source;
    uint64_t axes;
    size_t axis;
    bool exclusive;
} reduction;

/* The element of the source that is the `index`-th of those that make up the one `at`. */
static sg_size contribution(const sg_tensor *tensor, const sg_size *at, sg_size index) {
    const reduction *self = tensor->recipe;
    const sg_tensor *source = self->source;
    sg_size *from = SG_NEW(tensor->maker->work, sg_size, source->rank);
    bool keeps_axes = tensor->rank == source->rank;
    for (size_t axis = source->rank, outer = tensor->rank; axis--;) {
        bool is_reduced = self->axes >> axis & 1;
        outer -= !is_reduced || keeps_axes;
        from[axis] = is_reduced ? sg_mod(index, source->dims[axis]) : at[outer];
        index = is_reduced ? sg_div(index, source->dims[axis]) : index;
    }
    return sg_element(source, from);
}

typedef struct extreme {
    const sg_tensor *tensor;
    const sg_size *at;
    sg_size count, value;
    bool is_proved;
} extreme;

/* The greatest of a range of positions is its first or its last. */
static void try_ends(sg_walk *walk, void *data) {
    extreme *job = data;
    const sg_tensor *tensor = job->tensor;
    sg_arithmetic op = ((const reduction *)tensor->recipe)->op;
    walk->mode = SG_AS_NOTHING;
    job->value =
        sg_calculate(tensor, op, contribution(tensor, job->at, sg_number(tensor->maker, 0)),
                     contribution(tensor, job->at, sg_sub(job->count, 1)));
    walk->mode = SG_AS_VARIABLE;
    sg_size any = contribution(tensor, job->at, sg_any_position(walk, job->count));
    job->is_proved =
        sg_size_proved(op == SG_MOST ? sg_le(any, job->value) : sg_ge(any, job->value));
}

static sg_size reduced_element(const sg_tensor *tensor, const sg_size *at) {
    const reduction *self = tensor->recipe;
    const sg_node *node = tensor->maker;
    sg_size count = sg_number(node, 1);
    for (size_t axis = 0; axis < self->source->rank; axis++)
        count = self->axes >> axis & 1 ? sg_mul(count, self->source->dims[axis]) : count;
    bool selects = self->op == SG_LEAST || self->op == SG_MOST;
    int64_t few;
    if (sg_size_constant(count, &few) && few <= SG_FEW_ELEMENTS && !self->source->from_data &&
        (few || !selects)) {
        sg_size value = selects ? contribution(tensor, at, sg_number(node, 0))
                                : sg_number(node, self->op == SG_TIMES);
        for (int64_t i = selects; i < few; i++)
            value =
                sg_calculate(tensor, self->op, value, contribution(tensor, at, sg_number(node, i)));
        return sg_calculate(tensor, SG_CONVERTED, value, NULL);
    }
    if (self->op == SG_TIMES || (selects && !sg_size_proved(sg_gt(count, 0))) ||
        (tensor->type.kind == SG_BOOLEANS && tensor->from_data))
        return NULL;
    if (selects) {
        extreme job = {tensor, at, count, NULL, false};
        if (!tensor->from_data && sg_is_integral(tensor->type))
            sg_for_all(node->walk, try_ends, &job);
        if (job.is_proved)
            return sg_size_refreshed(job.value);
        return contribution(tensor, at,
                            sg_unknown(node, tensor->from_data ? SG_COMPUTED : SG_VAGUE,
                                       sg_int_of(0), sg_sub(count, 1)));
    }
    survey found = survey_of(self->source);
    sg_size sum = found.uniform ? sg_mul(found.uniform, count) : bounded_sum(node, &found, count);
    if (found.is_free && sg_is_callers_mask(self->source) &&
        self->axes >> (self->source->rank - 1) & 1)
        sum = sg_max(sum, sg_min(count, 1));
    return sg_calculate(tensor, SG_CONVERTED, sum, NULL);
}

void sg_follow_reduction(sg_tensor *tensor, sg_arithmetic op, const sg_tensor *source,
                         uint64_t axes) {
    size_t kept = source->rank - (size_t)__builtin_popcountll(axes);
    if (op == SG_PLUS)
        sg_use_callers_data(source, SG_AS_MASK);
    if (source->has_bounds && tensor->type.kind == SG_FLOATS)
        sg_bound_arithmetic(tensor, op == SG_PLUS ? SG_TIMES : op, source, source);
    if (op != SG_NOT_FOLLOWED && (tensor->rank == source->rank || tensor->rank == kept))
        sg_follow(tensor, source->from_data, reduced_element,
                  &(reduction){op, source, .axes = axes}, sizeof(reduction));
}

/* An element's own part is kept apart, so that a mask's running sum is at least 1 where it is 1. */
static sg_size running_sum(const sg_tensor *tensor, const sg_size *at) {
    const reduction *self = tensor->recipe;
    const sg_node *node = tensor->maker;
    sg_size own = self->exclusive ? sg_number(node, 0) : sg_element(self->source, at);
    sg_size place = at[self->axis], before = sg_number(node, 0);
    int64_t few;
    if (sg_size_constant(place, &few) && few <= SG_FEW_ELEMENTS && !tensor->from_data) {
        sg_size *from = sg_copy_in(node->work, &node->work->arena, at, tensor->rank * sizeof *at);
        for (int64_t i = 0; i < few; i++) {
            from[self->axis] = sg_number(node, i);
            before = sg_calculate(tensor, SG_PLUS, before, sg_element(self->source, from));
        }
    } else {
        survey found = survey_of(self->source);
        before = found.uniform ? sg_mul(found.uniform, place) : bounded_sum(node, &found, place);
    }
    return sg_calculate(tensor, SG_PLUS, before, own);
}

void sg_follow_running_sum(sg_tensor *tensor, const sg_tensor *source, size_t axis,
                           bool exclusive) {
    sg_use_callers_data(source, SG_AS_MASK);
    if (axis < source->rank && tensor->rank == source->rank)
        sg_follow(tensor, source->from_data, running_sum,
                  &(reduction){.source = source, .axis = axis, .exclusive = exclusive},
                  sizeof(reduction));
}

static const sg_tensor *as_truths(const sg_node *node, const sg_tensor *tensor) {
    sg_tensor *truths = sg_tensor_new(node, SG_BOOL, sg_shape_of(tensor));
    sg_follow_arithmetic(truths, SG_UNEQUAL, tensor, sg_scalar(node, SG_INT64, sg_number(node, 0)));
    return truths;
}

static sg_size count_nonzero(const sg_node *node, const sg_tensor *tensor) {
    sg_size all = sg_element_count(tensor), count = sg_number(node, 0);
    const sg_tensor *truths = as_truths(node, tensor);
    ptrdiff_t few = tensor->from_data ? -1 : sg_static_count(tensor, (size_t)SG_FEW_ELEMENTS << 6);
    for (ptrdiff_t i = 0; i < few && count; i++)
        count = sg_add(count, sg_known_element(truths, sg_number(node, i)));
    if (few >= 0 && count)
        return count;
    survey found = survey_of(truths);
    if (found.uniform)
        return sg_if(found.uniform, all, 0);
    return sg_unknown(node, tensor->from_data ? SG_FREE : SG_VAGUE, sg_int_of(0), all);
}

sg_size sg_count_nonzero(const sg_node *node, const sg_tensor *tensor) {
    sg_tensor *first = tensor->rearranged.first;
    if (!first->nonzeros || !sg_sizes_current(node->walk->sizes, first->nonzeros_known)) {
        first->nonzeros = count_nonzero(node, first);
        first->nonzeros_known = sg_sizes_stamp(node->walk->sizes);
    }
    sg_size copies = tensor->rearranged.copies;
    return copies ? sg_mul(first->nonzeros, copies) : first->nonzeros;
}

sg_size sg_most_distinct(const sg_tensor *tensor, sg_size count) {
    if (!sg_is_integral(tensor->type))
        return count;
    survey found = survey_of(tensor);
    if (found.uniform || sg_range_is_open(&found.range))
        return found.uniform ? sg_min(count, 1) : count;
    return sg_min(count, found.range.max.small - found.range.min.small + 1);
}

/* Where every element counts, the positions are all of them in order. */
static sg_size nonzero_element(const sg_tensor *tensor, const sg_size *at) {
    const reduction *self = tensor->recipe;
    const sg_tensor *source = self->source;
    bool is_all = tensor->dims[self->axis] == sg_element_count(source);
    sg_size value = NULL, index = at[self->axis], which = at[!self->axis];
    for (size_t axis = source->rank; axis--;) {
        sg_size extent = source->dims[axis];
        if (!sg_size_is(sg_eq(which, (int64_t)axis), 0)) {
            sg_size place = !is_all
                                ? sg_unknown(tensor->maker, tensor->from_data ? SG_FREE : SG_VAGUE,
                                             sg_int_of(0), sg_sub(extent, 1))
                            : axis ? sg_mod(index, extent)
                                   : index;
            if (!place)
                return NULL;
            value = value ? sg_if(sg_eq(which, (int64_t)axis), place, value) : place;
        }
        index = is_all && axis ? sg_div(index, extent) : index;
    }
    return value;
}

void sg_follow_nonzero(sg_tensor *tensor, const sg_tensor *source, size_t rows) {
    if (tensor->rank == 2)
        sg_follow(tensor, source->from_data, nonzero_element,
                  &(reduction){.source = source, .axis = rows}, sizeof(reduction));
}
