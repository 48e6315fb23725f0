/* Every step keeps the ranges and the kept conditions together equivalent to the acceptor, so the
 * work may stop anywhere. */
#include "guards/emit/plan.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "solver/lang/tape.h"
#include "solver/simplify.h"

#include <stdlib.h>

enum {
    SHARES = 4,
    DIVISION_COST = 8
};

/* One operand of a clause's `and`. */
typedef struct condition {
    const sg_term *term;
    ptrdiff_t guard;
    sg_index_list dims;
    size_t cost, order;
    sg_fate fate;
} condition;

typedef struct planner {
    sg_work *work;
    const sg_acceptor *acceptor;
    sg_scope *home; /* holds the conditions' terms; it has no bounds and no facts */
    sg_range *ranges;
    SG_VECTOR(condition) conditions;
    SG_VECTOR(condition) ties; /* needed in any case, and with no bearing on the others */
    const sg_int *point;       /* accepted; or NULL */
    bool never, minimal;
} planner;

const char *sg_fate_name(sg_fate fate) {
    static const char *const names[] = {"data_dependent", "implied_by_ranges", "implied_by_guards",
                                        "made_into_range", "kept"};
    return names[fate];
}

static size_t cost_of(sg_work *work, const sg_term *term) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    size_t cost = 0;
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *step = tape.steps[i].term;
        bool divides = sg_op_has(step->op, SG_DIVIDES) || step->op == SG_POW;
        cost += divides || step->type == SG_NUMBER ? DIVISION_COST : step->count;
    }
    return cost;
}

static sg_scope *ranged_scope(const planner *p) {
    sg_scope *scope = sg_scope_fork(p->work, p->home);
    sg_tick(p->work, p->acceptor->dim_count);
    for (size_t dim = 0; dim < p->acceptor->dim_count; dim++)
        sg_confine(p->work, scope, dim, &p->ranges[dim]);
    return scope;
}

/* Enough for a question about these dimensions alone. */
static sg_scope *scope_for(const planner *p, const size_t *dims, size_t count) {
    sg_scope *scope = sg_scope_fork(p->work, p->home);
    sg_tick(p->work, p->acceptor->dim_count / 8);
    for (size_t i = 0; i < count; i++)
        sg_confine(p->work, scope, dims[i], &p->ranges[dims[i]]);
    return scope;
}

static bool is_on(const condition *c, size_t dim) {
    return c->dims.count == 1 && c->dims.items[0] == dim;
}

static sg_outcome search_failure(const planner *p, const sg_scope *scope, const sg_term *term,
                                 sg_budget budget) {
    sg_scope *fork = sg_scope_fork(p->work, scope);
    return sg_search_on(p->work, budget, fork, sg_fails(p->work, &fork->terms, term)).outcome;
}

/* Drops the conditions that the ranges imply: all of them, or only those on the dimension `only`.
 */
static void drop_implied_by_ranges(planner *p, const size_t *only, sg_fate fate) {
    sg_scope *scope = only ? scope_for(p, only, 1) : ranged_scope(p);
    sg_term_list failures = {0};
    sg_index_list asked = {0};
    for (size_t i = 0; i < p->conditions.count; i++) {
        const condition *c = &p->conditions.items[i];
        if (c->fate == SG_KEPT && (!only || is_on(c, *only))) {
            SG_PUSH(p->work, failures, sg_fails(p->work, &scope->terms, c->term));
            SG_PUSH(p->work, asked, i);
        }
    }
    sg_finding *findings = SG_NEW(p->work, sg_finding, asked.count);
    sg_search_each(p->work, scope, &failures, findings);
    for (size_t i = 0; i < asked.count; i++)
        if (findings[i].outcome == SG_NONE)
            p->conditions.items[asked.items[i]].fate = fate;
}

/* Takes a looser range for the dimension if, with its kept conditions, that still gives `needed`.
 * Conditions that may raise are left out, since the tight range spares them a test for zero. */
static void try_looser(planner *p, size_t dim, sg_range looser, const sg_term *needed) {
    sg_scope *scope = sg_scope_fork(p->work, p->home);
    sg_confine(p->work, scope, dim, &looser);
    for (size_t i = 0; i < p->conditions.count; i++) {
        const condition *c = &p->conditions.items[i];
        if (c->fate == SG_KEPT && is_on(c, dim) && !c->term->may_raise)
            sg_scope_assume(p->work, scope, c->term);
    }
    if (search_failure(p, scope, needed, sg_cheap_share(p->work, SHARES)) == SG_NONE)
        p->ranges[dim] = looser;
}

/* Turns `all`, the conditions on one dimension, into bounds and a modulus, as far as they say no
 * more. */
static void absorb_into_range(planner *p, size_t dim, const sg_term *all) {
    sg_work *work = p->work;
    sg_range declared = p->ranges[dim], *range = &p->ranges[dim];
    sg_range tight = sg_tight_range(work, scope_for(p, &dim, 1), all, dim, p->point);
    *range = sg_range_meet(work, &declared, &tight);
    drop_implied_by_ranges(p, &dim, SG_MADE_INTO_RANGE);
    if (sg_range_single(range))
        return;

    /* A modulus or an upper bound that replaces no condition would only be one test more. */
    if (!sg_int_equal(range->modulus, declared.modulus)) {
        sg_range bounds = sg_range_between(range->min, range->max);
        try_looser(p, dim, sg_range_meet(work, &declared, &bounds), all);
    }
    if (sg_range_open_above(work, &declared) && !sg_range_open_above(work, range)) {
        sg_range open = *range, sizes = sg_all_sizes();
        open.max = SG_INFINITY;
        try_looser(p, dim, sg_range_meet(work, &open, &sizes), all);
    }
}

static sg_scope *scope_without(const planner *p, const condition *left_out) {
    sg_scope *scope = ranged_scope(p);
    sg_tick(p->work, p->conditions.count);
    for (size_t i = 0; i < p->conditions.count; i++)
        if (p->conditions.items[i].fate == SG_KEPT && &p->conditions.items[i] != left_out)
            sg_scope_assume(p->work, scope, p->conditions.items[i].term);
    return scope;
}

/* A lower bound is tested in any case, so the tightest is free. It often says all that a condition
 * on several dimensions adds to the others, such as that a divisor is not 0. */
static void raise_lower_bounds(sg_work *work, void *data) {
    planner *p = data;
    bool *done = SG_NEW_ZEROED(work, bool, p->acceptor->dim_count);
    sg_scope *accepted = scope_without(p, NULL);
    const sg_term *anywhere = sg_term_truth(work, &accepted->terms, true);
    for (size_t i = 0; i < p->conditions.count; i++) {
        const condition *c = &p->conditions.items[i];
        for (size_t j = 0; c->fate == SG_KEPT && c->term->depth > 1 && j < c->dims.count; j++) {
            size_t dim = c->dims.items[j];
            if (done[dim] || c->dims.count == 1)
                continue;
            done[dim] = true;
            sg_check_room(work);
            sg_range above = sg_range_between(sg_tight_min(work, accepted, anywhere, dim, p->point),
                                              SG_INFINITY);
            p->ranges[dim] = sg_range_meet(work, &p->ranges[dim], &above);
        }
    }
}

static bool never_raises(const planner *p, sg_scope *scope, const sg_term *term) {
    return !term->may_raise || search_failure(p, scope, sg_defined(p->work, &scope->terms, term),
                                              sg_cheap_share(p->work, SHARES)) == SG_NONE;
}

static condition condition_of(const planner *p, const sg_term *term, ptrdiff_t guard,
                              size_t order) {
    return (condition){term,  guard,  sg_symbols_of(p->work, term), cost_of(p->work, term),
                       order, SG_KEPT};
}

/* Each operand of an `and` is a condition of its own, since it may follow from the others. The old
 * term goes last, so that nothing is lost if the work stops in between. */
static void replace_condition(planner *p, size_t index, const sg_term *term) {
    condition old = p->conditions.items[index];
    sg_term_list parts = {0};
    sg_add_conjuncts(p->work, term, &parts);
    for (size_t i = 1; i < parts.count; i++) {
        condition part =
            condition_of(p, parts.items[i], old.guard, p->conditions.count + p->ties.count);
        SG_PUSH(p->work, p->conditions, part);
    }
    condition first = condition_of(p, parts.items[0], old.guard, old.order);
    p->conditions.items[index] = first;
}

static size_t count_powers(sg_work *work, const sg_term *term) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    size_t count = 0;
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *step = tape.steps[i].term;
        count +=
            (step->op == SG_SHIFT_LEFT || step->op == SG_POW) && step->args[1]->op != SG_CONSTANT;
    }
    return count;
}

/* Simplifying may bring in a power, which can exhaust memory where a right shift would not. It may
 * also add or remove a raise, so both forms must be proved to have none. */
static void simplify_conditions(sg_work *work, void *data) {
    planner *p = data;
    size_t dims = p->acceptor->dim_count;
    const sg_term **symbols = SG_NEW(work, const sg_term *, dims);
    for (size_t dim = 0; dim < dims; dim++)
        symbols[dim] = sg_term_symbol(work, &p->home->terms, dim);
    for (size_t i = 0, count = p->conditions.count; i < count; i++) {
        const condition *c = &p->conditions.items[i];
        if (c->fate != SG_KEPT || c->term->depth < 2)
            continue;
        sg_check_room(work);
        sg_scope *scope = scope_for(p, c->dims.items, c->dims.count);
        if (!never_raises(p, scope, c->term))
            continue;
        const sg_term *simpler = sg_simplify(work, scope, c->term);
        if (cost_of(work, simpler) < c->cost &&
            count_powers(work, simpler) <= count_powers(work, c->term) &&
            never_raises(p, scope, simpler))
            replace_condition(p, i, sg_substitute(work, &p->home->terms, simpler, symbols));
    }
}

static int compare_costs(const void *left, const void *right) {
    const condition *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static void sort_by_cost(planner *p) {
    if (p->conditions.count)
        qsort(p->conditions.items, p->conditions.count, sizeof(condition), compare_costs);
}

/* The dearest go first. What is kept stays needed, since the others only get fewer. */
static bool drop_implied_by_others(planner *p) {
    size_t left = 0;
    bool settled = true;
    sort_by_cost(p);
    for (size_t i = 0; i < p->conditions.count; i++)
        left += p->conditions.items[i].fate == SG_KEPT;
    for (size_t i = p->conditions.count; i--;) {
        condition *c = &p->conditions.items[i];
        if (c->fate != SG_KEPT)
            continue;
        sg_budget budget = sg_share(p->work, left < SHARES ? left : SHARES);
        sg_arena_mark mark = sg_arena_here(&p->work->arena);
        sg_outcome outcome = search_failure(p, scope_without(p, c), c->term, budget);
        sg_arena_release(&p->work->arena, mark);
        if (outcome == SG_NONE)
            c->fate = SG_IMPLIED_BY_GUARDS;
        settled &= outcome != SG_UNSETTLED;
        left--;
    }
    return settled;
}

/* Of two sizes that are tested to be equal, only one needs the bounds that they share. */
static void unbind_equal_sizes(planner *p) {
    sg_range sizes = sg_all_sizes();
    size_t *uses = SG_NEW_ZEROED(p->work, size_t, p->acceptor->dim_count);
    for (size_t i = 0; i < p->conditions.count; i++)
        for (size_t j = 0; j < p->conditions.items[i].dims.count; j++)
            uses[p->conditions.items[i].dims.items[j]] += p->conditions.items[i].fate == SG_KEPT;
    for (size_t i = 0; i < p->conditions.count; i++) {
        const condition *c = &p->conditions.items[i];
        if (c->fate != SG_KEPT || c->term->op != SG_EQ || c->term->depth != 1 || c->dims.count != 2)
            continue;
        size_t a = c->dims.items[0], b = c->dims.items[1];
        if (uses[a < b ? b : a] > 1)
            continue;
        sg_range *earlier = &p->ranges[a < b ? a : b], *later = &p->ranges[a < b ? b : a];
        sg_range both = sg_range_meet(p->work, earlier, later);
        if (!sg_range_empty(&both)) {
            *earlier = both;
            *later = sizes;
        }
    }
}

static void drop_implied_by_declared_ranges(sg_work *work, void *data) {
    (void)work;
    drop_implied_by_ranges(data, NULL, SG_IMPLIED_BY_RANGES);
}

static void absorb_into_ranges(sg_work *work, void *data) {
    planner *p = data;
    sg_term_list *own = SG_NEW_ZEROED(work, sg_term_list, p->acceptor->dim_count);
    for (size_t i = 0; i < p->conditions.count; i++) {
        const condition *c = &p->conditions.items[i];
        if (c->fate == SG_KEPT && c->dims.count == 1)
            SG_PUSH(work, own[c->dims.items[0]], c->term);
    }
    for (size_t dim = 0; dim < p->acceptor->dim_count; dim++) {
        if (!own[dim].count)
            continue;
        sg_check_room(work);
        const sg_term *all = sg_term_join(work, &p->home->terms, SG_AND, &own[dim]);
        sg_arena_mark mark = sg_arena_here(&work->arena);
        absorb_into_range(p, dim, all);
        sg_release_all_but(work, mark, &p->ranges[dim]);
    }
}

static void minimise(sg_work *work, void *data) {
    planner *p = data;
    sg_finding some = sg_search_point(work, sg_share(work, SHARES), scope_without(p, NULL));
    p->never = p->minimal = some.outcome == SG_NONE;
    if (p->never)
        return;
    sg_run_on(work, sg_share(work, SHARES), drop_implied_by_declared_ranges, p);
    bool whole = some.outcome == SG_FOUND;
    if (whole) {
        p->point = some.point;
        whole = sg_run_on(work, sg_share(work, 2), absorb_into_ranges, p);
        sg_run_on(work, sg_cheap_share(work, SHARES), raise_lower_bounds, p);
    }
    sg_run_on(work, sg_cheap_share(work, SHARES), simplify_conditions, p);
    bool settled = drop_implied_by_others(p);
    p->minimal = settled && whole;
}

static void add_conditions(planner *p, const sg_clause *clause) {
    sg_term_list terms = {0};
    sg_add_conjuncts(p->work, clause->term, &terms);
    for (size_t i = 0; i < terms.count; i++) {
        condition c =
            condition_of(p, terms.items[i], clause->guard, p->conditions.count + p->ties.count);
        if (clause->ties)
            SG_PUSH(p->work, p->ties, c);
        else
            SG_PUSH(p->work, p->conditions, c);
    }
}

static sg_plan plan_of(planner *p) {
    sg_work *work = p->work;
    sg_plan plan = {.acceptor = p->acceptor,
                    .ranges = p->ranges,
                    .scope = ranged_scope(p),
                    .fates = SG_NEW_ZEROED(work, sg_fate, p->acceptor->guards.count),
                    .minimal = p->minimal};
    sort_by_cost(p);
    if (p->never)
        SG_PUSH(work, plan.tests, sg_term_truth(work, &plan.scope->terms, false));
    for (size_t i = 0; i < p->conditions.count; i++) {
        const condition *c = &p->conditions.items[i];
        if (c->fate == SG_KEPT && !p->never)
            SG_PUSH(work, plan.tests, c->term);
        if (c->guard >= 0 && c->fate > plan.fates[c->guard])
            plan.fates[c->guard] = c->fate;
    }
    return plan;
}

sg_plan sg_make_plan(sg_work *work, const sg_acceptor *acceptor) {
    sg_require_whole(work, acceptor, "no code");
    int64_t deadline = work->deadline;
    sg_allow_reporting(work);
    planner p = {.work = work,
                 .acceptor = acceptor,
                 .home = sg_scope_fork(work, acceptor->scope),
                 .ranges = SG_NEW(work, sg_range, acceptor->dim_count)};
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        p.ranges[dim] = acceptor->dims[dim].range;
    for (size_t i = 0; i < acceptor->clauses.count; i++)
        add_conditions(&p, &acceptor->clauses.items[i]);
    p.minimal = !p.conditions.count;
    if (p.conditions.count)
        sg_run_on(work, (sg_budget){deadline, false}, minimise, &p);
    for (size_t i = 0; i < p.ties.count; i++)
        SG_PUSH(work, p.conditions, p.ties.items[i]);
    unbind_equal_sizes(&p);
    sg_plan plan = plan_of(&p);
    work->deadline = deadline;
    return plan;
}
