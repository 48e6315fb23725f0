/* Finding the value of one element. */
#include "guards/graph/state.h"
#include "guards/graph/values.h"

#include <math.h>
#include <string.h>

enum {
    DEEPEST_PULL = 200,
    FEW_FLOATS = 8,
    LONGEST_LOOKUP = 32 /* the elements among which a variable position chooses */
};

void sg_follow(sg_tensor *tensor, bool from_data, sg_element_rule *rule, const void *recipe,
               size_t recipe_size) {
    sg_work *work = tensor->maker->work;
    tensor->from_data = from_data;
    if (tensor->type.kind == SG_OTHER_ELEMENTS || (tensor->type.kind == SG_FLOATS && from_data))
        return;
    tensor->rule = rule;
    tensor->recipe = sg_copy_in(work, &work->arena, recipe, recipe_size);
}

static sg_size flat_index(const sg_tensor *tensor, const sg_size *at) {
    sg_size index = tensor->rank ? at[0] : sg_number(tensor->maker, 0);
    for (size_t axis = 1; axis < tensor->rank; axis++)
        index = sg_add(sg_mul(index, tensor->dims[axis]), at[axis]);
    return index;
}

static sg_size look_up(const sg_tensor *tensor, const sg_size *at) {
    sg_size index = flat_index(tensor, at);
    ptrdiff_t count = (ptrdiff_t)tensor->item_count;
    int64_t constant;
    if (sg_size_constant(index, &constant))
        return constant >= 0 && constant < count ? tensor->items[constant] : NULL;
    if (count < 1 || count > LONGEST_LOOKUP)
        return NULL;
    sg_size step = count > 1 ? sg_sub(tensor->items[1], tensor->items[0]) : NULL;
    for (ptrdiff_t i = 2; step && i < count; i++)
        step = sg_sub(tensor->items[i], tensor->items[i - 1]) == step ? step : NULL;
    if (step && tensor->type.kind != SG_BOOLEANS)
        return sg_add(tensor->items[0], sg_mul(step, index));
    sg_size value = tensor->items[count - 1];
    for (ptrdiff_t i = count - 1; i--;)
        value = sg_if(sg_le(index, i), tensor->items[i], value);
    return value;
}

static sg_size stand_in(const sg_tensor *tensor) {
    const sg_node *node = tensor->maker;
    if (tensor->type.kind == SG_BOOLEANS)
        return sg_ne(sg_unknown(node, tensor->from_data ? SG_FREE : SG_VAGUE, sg_int_of(0),
                                sg_number(node, 1)),
                     0);
    if (!sg_is_integral(tensor->type))
        return NULL;
    if (tensor->has_bounds && isfinite(tensor->low))
        return sg_unknown(node, SG_COMPUTED, sg_int_of((int64_t)tensor->low),
                          isfinite(tensor->high) ? sg_number(node, (int64_t)tensor->high) : NULL);
    return sg_unknown(node, tensor->from_data ? SG_COMPUTED : SG_VAGUE,
                      tensor->type.kind == SG_UNSIGNED ? sg_int_of(0) : SG_MINUS_INFINITY, NULL);
}

/* An element that was asked for. Asking again must give the same unknown. */
typedef struct visit {
    const sg_tensor *tensor;
    const sg_size *at;
    sg_size value;
    sg_stamp stamp;
    sg_pull_mode mode;
} visit;

static visit *visit_of(sg_walk *walk, const sg_tensor *tensor, const sg_size *at) {
    sg_work *work = walk->work;
    size_t bytes = tensor->rank * sizeof(sg_size);
    uint64_t hash = sg_hash_step(1, (uintptr_t)tensor);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        hash = sg_hash_step(hash, (uintptr_t)at[axis]);
    sg_probe probe = sg_table_probe(&walk->elements, hash);
    for (visit *known; (known = (visit *)sg_probe_next(&probe));)
        if (known->tensor == tensor && (!bytes || memcmp(known->at, at, bytes) == 0))
            return known;
    visit *fresh = SG_NEW(work, visit, 1);
    *fresh = (visit){tensor, .at = bytes ? sg_copy_in(work, &work->arena, at, bytes) : NULL};
    sg_table_add(work, &work->arena, &walk->elements, hash, fresh);
    return fresh;
}

sg_size sg_element(const sg_tensor *tensor, const sg_size *at) {
    sg_walk *walk = tensor->maker->walk;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        if (!at[axis])
            return stand_in(tensor);
    sg_size value = tensor->items ? look_up(tensor, at) : NULL;
    if (value || (!tensor->rule && !sg_is_integral(tensor->type)))
        return value;
    visit *known = visit_of(walk, tensor, at);
    if (sg_sizes_current(walk->sizes, known->stamp) && (known->value || known->mode == walk->mode))
        return known->value;
    sg_tick(walk->work, 4);
    if (tensor->rule && walk->pull_depth < DEEPEST_PULL) {
        walk->pull_depth++;
        value = tensor->rule(tensor, at);
        walk->pull_depth--;
    }
    value = value ? value : stand_in(tensor);
    *known = (visit){tensor, known->at, value, sg_sizes_stamp(walk->sizes), walk->mode};
    return value;
}

sg_size sg_flat_element(const sg_tensor *tensor, sg_size index) {
    sg_size at[SG_MAX_RANK];
    for (size_t axis = tensor->rank; axis--;) {
        at[axis] = axis ? sg_mod(index, tensor->dims[axis]) : index;
        index = axis ? sg_div(index, tensor->dims[axis]) : index;
    }
    return sg_element(tensor, at);
}

sg_size sg_known_element(const sg_tensor *tensor, sg_size index) {
    sg_walk *walk = tensor->maker->walk;
    sg_pull_mode mode = walk->mode;
    walk->mode = SG_AS_NOTHING;
    sg_size value = sg_flat_element(tensor, index);
    walk->mode = mode;
    return value;
}

/* Weights are read only when they are needed. */
void sg_settle_elements(sg_tensor *tensor) {
    if (!tensor->rule || tensor->items || (tensor->is_weight && !sg_is_integral(tensor->type)))
        return;
    ptrdiff_t count =
        sg_static_count(tensor, sg_is_integral(tensor->type) ? SG_FEW_ELEMENTS : FEW_FLOATS);
    if (count < 0)
        return;
    sg_size *items = SG_NEW(tensor->maker->work, sg_size, (size_t)count);
    for (ptrdiff_t i = 0; i < count; i++)
        items[i] = sg_known_element(tensor, sg_number(tensor->maker, i));
    tensor->items = items;
    tensor->item_count = (size_t)count;
}

typedef struct pull {
    sg_place place;
    sg_size value;
} pull;

static void pull_element(sg_walk *walk, void *data) {
    (void)walk;
    pull *job = data;
    job->value = sg_element(job->place.tensor, job->place.at);
}

/* Shape arithmetic needs no case: only a variable's bounds gain from one. */
sg_size sg_element_where(sg_size condition, sg_place yes, sg_place no) {
    sg_walk *walk = yes.tensor->maker->walk;
    if (sg_size_holds(condition) || sg_size_is(condition, 0))
        return sg_size_holds(condition) ? sg_element(yes.tensor, yes.at)
                                        : sg_element(no.tensor, no.at);
    if (!condition || walk->mode != SG_AS_VARIABLE)
        return sg_if(condition, sg_element(yes.tensor, yes.at), sg_element(no.tensor, no.at));
    pull first = {yes, NULL}, second = {no, NULL};
    bool may_hold = sg_in_case(walk, condition, pull_element, &first);
    bool may_fail = sg_in_case(walk, sg_not(condition), pull_element, &second);
    if (!may_hold || !may_fail)
        return sg_size_refreshed(may_hold ? first.value : second.value);
    return sg_if(condition, sg_size_refreshed(first.value), sg_size_refreshed(second.value));
}

const sg_size *sg_broadcast_position(const sg_tensor *source, const sg_tensor *result,
                                     const sg_size *at) {
    if (source->rank > result->rank)
        sg_give_up(result->maker, "its operands do not have the ranks that were recorded");
    sg_size *position = SG_NEW(result->maker->work, sg_size, source->rank);
    for (size_t axis = 0, outer = result->rank - source->rank; axis < source->rank; axis++, outer++)
        position[axis] = source->dims[axis] == result->dims[outer]
                             ? at[outer]
                             : sg_if(sg_eq(source->dims[axis], 1), 0, at[outer]);
    return position;
}
