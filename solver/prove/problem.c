#include "solver/prove/problem.h"

#include "solver/lang/eval.h"

static const uint32_t NO_SYMBOLS = UINT32_MAX;

const sg_int *sg_starting_point(sg_work *work, const sg_scope *scope) {
    if (scope->settled && scope->has_point)
        return scope->point.items;
    sg_int *point = SG_NEW(work, sg_int, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        sg_int wanted = i < scope->point.count ? scope->point.items[i] : symbol->hint;
        point[i] = sg_int_max(sg_symbol_low(symbol), sg_int_min(sg_symbol_high(symbol), wanted));
        if (!sg_symbol_allows(symbol, point[i]))
            return NULL;
    }
    sg_tick(work, scope->symbols.count / 4);
    return point;
}

static uint32_t find_group(uint32_t *groups, uint32_t step) {
    while (groups[step] != step)
        step = groups[step] = groups[groups[step]];
    return step;
}

/* Union-find over the steps. Constants join nothing. */
static uint32_t *group_steps(sg_work *work, const sg_tape *tape) {
    uint32_t *groups = SG_NEW(work, uint32_t, tape->count);
    for (uint32_t i = 0; i < tape->count; i++) {
        const sg_step *step = &tape->steps[i];
        groups[i] = step->term->op == SG_SYMBOL ? i : NO_SYMBOLS;
        for (size_t k = 0; k < step->term->count; k++) {
            if (groups[step->args[k]] == NO_SYMBOLS)
                continue;
            uint32_t group = find_group(groups, step->args[k]);
            if (groups[i] == NO_SYMBOLS)
                groups[i] = group;
            else
                groups[group] = find_group(groups, groups[i]);
        }
    }
    sg_tick(work, tape->count / 2);
    return groups;
}

/* For each root of a tape of the goal and facts, whether it must be part of the problem. */
static bool *select_roots(sg_work *work, const sg_scope *scope, const sg_tape *tape,
                          const sg_int *start) {
    bool *selected = SG_NEW_ZEROED(work, bool, tape->root_count);
    selected[0] = true;
    if (start != scope->point.items) {
        sg_value *values = SG_NEW(work, sg_value, tape->count);
        sg_eval_steps(work, tape, 0, tape->count, start, values);
        for (size_t i = 1; i < tape->root_count; i++)
            selected[i] = !sg_value_true(values[tape->roots[i]]);
    }
    uint32_t *groups = group_steps(work, tape);
    bool *wanted = SG_NEW_ZEROED(work, bool, tape->count);
    for (size_t i = 0; i < tape->root_count; i++)
        if (selected[i] && groups[tape->roots[i]] != NO_SYMBOLS)
            wanted[find_group(groups, tape->roots[i])] = true;
    for (size_t i = 0; i < tape->root_count; i++)
        selected[i] |=
            groups[tape->roots[i]] != NO_SYMBOLS && wanted[find_group(groups, tape->roots[i])];
    return selected;
}

/* The goal with these facts. Its symbols are not listed yet. */
static sg_problem problem_with(sg_work *work, const sg_scope *scope, const sg_term *goal,
                               sg_index_list facts) {
    const sg_term **roots = SG_NEW(work, const sg_term *, facts.count + 1);
    roots[0] = goal;
    for (size_t i = 0; i < facts.count; i++)
        roots[i + 1] = scope->facts.items[facts.items[i]].term;
    return (sg_problem){
        .scope = scope, .tape = sg_tape_of(work, roots, facts.count + 1), .facts = facts};
}

/* All facts that `select_roots` could want, and often few others. */
static sg_index_list candidate_facts(sg_work *work, const sg_scope *scope, const sg_term *goal,
                                     const sg_int *start) {
    sg_index_list symbols = {0};
    if (!scope->mentions.facts)
        return sg_linked_facts(work, scope, symbols, 0);
    symbols = sg_symbols_of(work, goal);
    for (size_t i = 0; start != scope->point.items && i < scope->point.count; i++)
        if (!sg_int_equal(start[i], scope->point.items[i]))
            SG_PUSH(work, symbols, i);
    return sg_linked_facts(work, scope, symbols, scope->facts_at_point);
}

sg_problem sg_problem_of(sg_work *work, const sg_scope *scope, const sg_term *goal,
                         const sg_int *start) {
    sg_problem problem = problem_with(work, scope, goal, candidate_facts(work, scope, goal, start));
    if (problem.facts.count) {
        const bool *selected = select_roots(work, scope, &problem.tape, start);
        sg_index_list facts = {problem.facts.items, 0, 0};
        for (size_t i = 0; i < problem.facts.count; i++)
            if (selected[i + 1])
                facts.items[facts.count++] = problem.facts.items[i];
        if (facts.count < problem.facts.count)
            problem = problem_with(work, scope, goal, facts);
    }
    problem.start = start;
    for (size_t i = 0; i < problem.tape.count; i++) {
        if (problem.tape.steps[i].term->op == SG_SYMBOL) {
            SG_PUSH(work, problem.symbols, problem.tape.steps[i].term->index);
            problem.goal_symbols += i <= problem.tape.roots[0];
        }
    }
    return problem;
}

sg_problem sg_problem_near(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t most) {
    return problem_with(work, scope, goal,
                        sg_nearest_facts(work, scope, sg_symbols_of(work, goal), most));
}
