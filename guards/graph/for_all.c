/* Conditions that must hold at every position of a tensor, or in every round of a loop.
 *
 * Such a condition implies each of its instances. Instances are required until the solver proves
 * that they imply it in turn, so the guards are exact. The corners are usually enough. */
#include "guards/graph/state.h"

#include "guards/base/terms.h"
#include "solver/lang/eval.h"

enum {
    MOST_CORNER_VARIABLES = 5,
    MOST_COUNTEREXAMPLES = 40
};

typedef struct elimination {
    sg_walk *walk;
    sg_requirement general;
    sg_index_list variables; /* oldest first; a bound may mention older ones */
} elimination;

static sg_size lowest(const sg_walk *walk, size_t variable) {
    return sg_size_int(walk->sizes, walk->scope->symbols.items[variable].min);
}

/* A variable whose value is NULL stays. */
static sg_size instance_of(const elimination *e, sg_size size, const sg_size *values) {
    for (size_t i = e->variables.count; i--;)
        size = values[i] ? sg_size_substitute(size, e->variables.items[i], values[i]) : size;
    return size;
}

static sg_requirement instance_at(const elimination *e, const sg_size *values) {
    sg_work *work = e->walk->work;
    sg_requirement instance = {instance_of(e, e->general.truth, values), .node = e->general.node,
                               .action = e->general.action, .source = e->general.source};
    instance.core = instance.truth;
    for (size_t i = 0; i < e->general.operands.count && !sg_size_proved(instance.truth); i++) {
        sg_shown_operand operand = e->general.operands.items[i];
        sg_size *dims = SG_NEW(work, sg_size, operand.rank);
        for (size_t axis = 0; axis < operand.rank; axis++)
            dims[axis] = instance_of(e, operand.dims[axis], values);
        operand.dims = dims;
        SG_PUSH(work, instance.operands, operand);
    }
    return instance;
}

static void require_instance(const elimination *e, const sg_size *values) {
    sg_requirement instance = instance_at(e, values);
    if (!sg_size_proved(instance.truth))
        sg_add_requirement(e->walk, instance);
}

/* The last corner goes first, since an index is more often too large than too small. */
static void require_corners(const elimination *e) {
    sg_walk *walk = e->walk;
    sg_index_list matter = sg_size_symbols(e->general.core), moving = {0};
    sg_size *values = SG_NEW(walk->work, sg_size, e->variables.count);
    for (size_t i = 0; i < e->variables.count; i++) {
        size_t variable = e->variables.items[i];
        values[i] = lowest(walk, variable);
        if (walk->variables.items[variable].most && moving.count < MOST_CORNER_VARIABLES &&
            sg_list_has(&matter, variable))
            SG_PUSH(walk->work, moving, i);
    }
    for (size_t corner = (size_t)1 << moving.count; corner--;) {
        for (size_t k = 0; k < moving.count; k++) {
            size_t variable = e->variables.items[moving.items[k]];
            sg_size low = lowest(walk, variable);
            values[moving.items[k]] =
                corner >> k & 1 ? sg_max(walk->variables.items[variable].most, low) : low;
        }
        require_instance(e, values);
    }
}

/* Each value is counted from the start of its range, or else from the end. */
static void require_counterexample(const elimination *e, const sg_int *point, bool from_end) {
    sg_walk *walk = e->walk;
    sg_size *values = SG_NEW(walk->work, sg_size, e->variables.count);
    for (size_t i = 0; i < e->variables.count; i++) {
        size_t variable = e->variables.items[i];
        sg_size most = walk->variables.items[variable].most;
        values[i] = sg_size_int(walk->sizes, point[variable]);
        sg_value end = most && from_end ? sg_eval(walk->work, sg_size_term(most), point)
                                        : (sg_value){.kind = SG_VALUE_UNKNOWN};
        if (end.kind == SG_VALUE_INTEGER && !sg_int_less(end.integer, point[variable]))
            values[i] =
                sg_max(sg_sub(most, sg_sub(sg_size_int(walk->sizes, end.integer), values[i])),
                       lowest(walk, variable));
    }
    require_instance(e, values);
}

static void eliminate(const elimination *e) {
    sg_size fails = sg_not(e->general.truth);
    if (sg_size_proved(e->general.truth))
        return;
    require_corners(e);
    for (size_t round = 0; round < MOST_COUNTEREXAMPLES; round++) {
        sg_finding finding = sg_size_search(fails);
        if (finding.outcome == SG_NONE)
            return;
        if (finding.outcome == SG_UNSETTLED)
            break;
        require_counterexample(e, finding.point, round % 2);
    }
    sg_remark_on(e->walk, e->general.node, SG_UNFOLLOWED,
                 "no exact condition was found for all of its elements or rounds");
}

sg_size sg_any_position(sg_walk *walk, sg_size extent) {
    sg_size most = sg_sub(extent, 1);
    if (sg_size_is(most, 0))
        return most;
    sg_int last = sg_int_max(sg_size_range(most).max, sg_int_of(1)); /* lets a search enumerate */
    sg_size position = sg_bind_variable(walk, (sg_variable){SG_FREE, .most = most}, sg_int_of(0),
                                        sg_int_bits(last) > 16 ? SG_INFINITY : last);
    sg_size inside = sg_le(position, most);
    walk->premise = sg_and(walk->premise, inside);
    if (!sg_size_assume(inside))
        sg_fail(walk->work, SG_CONTRADICTION, "there is no such position");
    return position;
}

typedef struct quantified {
    sg_walk *walk;
    sg_walk_body *body;
    void *data;
    bool ends;
} quantified;

static void run_and_eliminate(sg_work *work, void *data) {
    quantified *job = data;
    sg_walk *walk = job->walk;
    size_t first = walk->requirements.count, outer = walk->bound.count;
    job->ends = sg_in_case(walk, walk->premise, job->body, job->data);
    sg_requirements inner = sg_take_requirements(walk, first);
    elimination e = {.walk = walk};
    for (size_t i = outer; i < walk->bound.count; i++)
        if (walk->variables.items[walk->bound.items[i]].freedom == SG_FREE)
            SG_PUSH(work, e.variables, walk->bound.items[i]);
    for (size_t i = 0; i < inner.count; i++) {
        e.general = inner.items[i];
        e.general.truth = sg_or(sg_not(walk->premise), e.general.truth);
        eliminate(&e);
    }
}

bool sg_for_all(sg_walk *walk, sg_walk_body *body, void *data) {
    sg_size premise = walk->premise;
    size_t outer = walk->bound.count;
    quantified job = {walk, body, data, false};
    walk->premise = sg_size_truth(walk->sizes, true);
    sg_status status = sg_try(walk->work, run_and_eliminate, &job);
    walk->premise = premise;
    while (walk->bound.count > outer)
        walk->variables.items[walk->bound.items[--walk->bound.count]].in_use = false;
    if (status != SG_OK)
        sg_fail_again(walk->work);
    return job.ends;
}
