/* Turns the requirements of one path into guards of the contract. */
#include "guards/graph/state.h"

#include "guards/base/terms.h"

enum {
    MOST_CHOICES = 4
};

static const sg_origin *origin_of(sg_walk *walk, const sg_requirement *requirement) {
    sg_work *work = walk->work;
    sg_origin origin = sg_origin_of_node(requirement->node);
    origin.action = requirement->action;
    origin.source = walk->contract->framework == SG_ONNX ? requirement->source : SG_NO_SOURCE;
    for (size_t i = 0; i < requirement->operands.count; i++) {
        const sg_shown_operand *operand = &requirement->operands.items[i];
        const sg_term **dims = SG_NEW(work, const sg_term *, operand->rank);
        for (size_t axis = 0; axis < operand->rank; axis++)
            dims[axis] = sg_walk_export(walk, operand->dims[axis]);
        SG_PUSH(work, origin.operands, (sg_operand){dims, operand->rank, operand->is_number});
    }
    if (requirement->meant)
        origin.meant = sg_walk_export(walk, sg_or(sg_not(requirement->path), requirement->meant));
    return sg_copy_in(work, &work->arena, &origin, sizeof origin);
}

static void export_guard(sg_walk *walk, sg_table *seen, const sg_requirement *source,
                         sg_size truth) {
    if (sg_size_holds(truth))
        return;
    const sg_term *term = sg_walk_export(walk, truth);
    if (sg_term_set_add(walk->work, seen, term))
        sg_contract_require(walk->work, walk->contract,
                            (sg_guard){term, .origin = origin_of(walk, source)});
}

/* Where a value without bounds picks the branch, the instances are those at which it can fail. */
static void export_for_each_choice(sg_walk *walk, sg_table *seen, const sg_requirement *source,
                                   sg_size truth) {
    sg_index_list symbols = sg_size_symbols(truth);
    sg_size fails =
        sg_freedoms_of(walk, truth) & ~(1U << SG_INPUT_SIZE | 1U << SG_FREE) ? sg_not(truth) : NULL;
    for (size_t round = 0; fails && round < MOST_CHOICES; round++) {
        sg_finding failure = sg_size_search(fails);
        if (failure.outcome != SG_FOUND)
            return;
        sg_size instance = truth;
        for (size_t i = 0; i < symbols.count; i++)
            if (walk->variables.items[symbols.items[i]].freedom > SG_FREE)
                instance =
                    sg_size_substitute(instance, symbols.items[i],
                                       sg_size_int(walk->sizes, failure.point[symbols.items[i]]));
        export_guard(walk, seen, source, instance);
        fails = sg_and(fails, instance);
    }
}

/* A graph must run for all data, but a guard on data plays no part in accepting shapes. So its
 * instances at the extremes are guards too. They go first if the data only choose the branch. */
void sg_export_guards(sg_walk *walk, sg_table *seen) {
    for (size_t i = 0; i < walk->requirements.count; i++) {
        const sg_requirement *next = &walk->requirements.items[i];
        sg_size truth = sg_or(sg_not(sg_and(next->path, next->followed)), next->truth);
        bool is_about_data = sg_freedoms_of(walk, next->core) & ~(1U << SG_INPUT_SIZE);
        if (is_about_data)
            export_guard(walk, seen, next, truth);
        export_guard(walk, seen, next, sg_with_extreme_data(walk, truth, true));
        export_guard(walk, seen, next, sg_with_extreme_data(walk, truth, false));
        if (!is_about_data) {
            export_for_each_choice(walk, seen, next, truth);
            export_guard(walk, seen, next, truth);
        }
    }
}
