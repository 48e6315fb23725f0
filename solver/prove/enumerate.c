#include "solver/prove/enumerate.h"

/* Whether the box of the first `count` symbols has at most `most` points. */
static bool box_fits(const sg_trials *trials, size_t count, uint64_t most) {
    sg_work *work = trials->work;
    for (size_t i = 0; i < count && most; i++) {
        const sg_range *range = &trials->ranges[i];
        if (sg_range_single(range))
            continue;
        if (!sg_int_finite(range->min) || !sg_int_finite(range->max))
            return false;
        sg_int gaps =
            sg_int_floor_div(work, sg_int_sub(work, range->max, range->min), range->modulus);
        most = gaps.big ? 0 : most / ((uint64_t)gaps.small + 1);
    }
    return most > 0;
}

/* Steps the symbols from `first` up to `end` like an odometer. False when it is back at the start.
 */
static bool advance(sg_trials *trials, size_t first, size_t end) {
    for (size_t i = end; i-- > first;) {
        const sg_range *range = &trials->ranges[i];
        sg_int *value = &trials->point[trials->problem->symbols.items[i]];
        bool carries = sg_int_equal(*value, range->max);
        *value = carries ? range->min : sg_int_add(trials->work, *value, range->modulus);
        if (!carries)
            return true;
    }
    return false;
}

/* Evaluates the steps from `first` up to `end`, and looks at the first `roots` roots. */
static sg_outcome judge(sg_trials *trials, size_t first, size_t end, size_t roots) {
    const sg_tape *tape = &trials->problem->tape;
    sg_eval_steps(trials->work, tape, first, end, trials->point, trials->values);
    sg_outcome outcome = SG_FOUND;
    for (size_t i = 0; i < roots; i++) {
        sg_value value = trials->values[tape->roots[i]];
        if (value.kind == SG_VALUE_UNKNOWN)
            outcome = SG_UNSETTLED;
        else if (!sg_value_true(value))
            return SG_NONE;
    }
    return outcome;
}

/* The goal may be true for the present values of its symbols: tries all values of the others. */
static sg_outcome try_other_symbols(sg_trials *trials) {
    const sg_problem *problem = trials->problem;
    sg_outcome outcome = SG_NONE;
    do {
        sg_arena_mark mark = sg_arena_here(&trials->work->arena);
        outcome = judge(trials, problem->tape.roots[0] + 1, problem->tape.count,
                        problem->tape.root_count);
        sg_arena_release(&trials->work->arena, mark);
    } while (outcome == SG_NONE && advance(trials, problem->goal_symbols, problem->symbols.count));
    return outcome;
}

/* If only the goal's own box is small, the goal may still be false all over it. */
sg_outcome sg_enumerate(sg_trials *trials, uint64_t steps) {
    const sg_problem *problem = trials->problem;
    size_t goal_end = problem->tape.roots[0] + 1;
    if (!box_fits(trials, problem->goal_symbols, steps / (2 * goal_end)))
        return SG_UNSETTLED;
    bool whole = box_fits(trials, problem->symbols.count, steps / problem->tape.size);
    for (size_t i = 0; i < (whole ? problem->symbols.count : problem->goal_symbols); i++)
        trials->point[problem->symbols.items[i]] = trials->ranges[i].min;
    do {
        sg_arena_mark mark = sg_arena_here(&trials->work->arena);
        sg_outcome outcome = judge(trials, 0, goal_end, 1);
        if (outcome == SG_NONE) {
            sg_arena_release(&trials->work->arena, mark);
            continue;
        }
        outcome = whole ? try_other_symbols(trials) : SG_UNSETTLED;
        if (outcome != SG_NONE)
            return outcome;
    } while (advance(trials, 0, problem->goal_symbols));
    return SG_NONE;
}
