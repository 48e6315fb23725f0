#include "guards/check/causes.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "solver/lang/eval.h"

#include "guards/check/nodes.h"
#include <stdlib.h>
#include <string.h>

enum {
    SHARES = 4
};

/* How a guard on one symbol fails, seen from a point at which all guards hold. */
typedef enum failure_side {
    UNKNOWN_SIDE = 0,
    BELOW = 1,
    ABOVE = 2,
    PERIODIC = 4
} failure_side;

typedef struct grouping {
    sg_work *work;
    const sg_contract *contract;
    const sg_scope *scope;
    /* Where the guards that are not about data hold, or as many as could be kept; or NULL. */
    const sg_int *anchor;
    bool *pinned; /* the symbols that those guards leave one of several values */
    sg_violations causes;
    SG_VECTOR(unsigned) sides; /* of each cause */
} grouping;

sg_term_list sg_guards_at(sg_work *work, const sg_contract *contract,
                          const sg_index_list *indices) {
    sg_term_list guards = {0};
    for (size_t i = 0; i < indices->count; i++)
        SG_PUSH(work, guards, contract->guards.items[indices->items[i]].term);
    return guards;
}

sg_scope *sg_scope_where(sg_work *work, const sg_scope *scope, const sg_term_list *guards) {
    sg_scope *fork = sg_scope_fork(work, scope);
    for (size_t i = 0; i < guards->count; i++)
        sg_scope_assume(work, fork, guards->items[i]);
    return fork;
}

const sg_int *sg_find_anchor(sg_work *work, const sg_scope *scope) {
    sg_finding finding = sg_search_example(work, scope);
    if (finding.outcome != SG_FOUND && sg_has_example(scope))
        finding = sg_search_point(work, sg_share(work, SHARES), scope);
    return finding.outcome == SG_FOUND ? finding.point : NULL;
}

sg_violation sg_lone_violation(sg_work *work, const sg_contract *contract, const sg_scope *scope,
                               size_t guard, const sg_int *at) {
    const sg_term *term = contract->guards.items[guard].term;
    bool about_data = sg_mentions_data_dependent(work, scope, term);
    sg_violation violation = {
        .kind = about_data ? SG_DATA_DEPENDENT : SG_OUT_OF_RANGE, .scope = scope, .at = at};
    SG_PUSH(work, violation.guards, guard);
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++)
        if (!about_data || scope->symbols.items[symbols.items[i]].data_dependent)
            SG_PUSH(work, violation.symbols, symbols.items[i]);
    return violation;
}

static const sg_term *first_guard(const grouping *g, const sg_violation *violation) {
    return g->contract->guards.items[violation->guards.items[0]].term;
}

static sg_outcome search_failure(sg_work *work, sg_scope *fork, const sg_term *guard) {
    const sg_term *goal = sg_fails(work, &fork->terms, guard);
    return sg_search_on(work, sg_share(work, SHARES), fork, goal).outcome;
}

static bool implies(const grouping *g, const sg_index_list *premises, const sg_term *guard) {
    sg_term_list terms = sg_guards_at(g->work, g->contract, premises);
    return search_failure(g->work, sg_scope_where(g->work, g->scope, &terms), guard) == SG_NONE;
}

static bool is_pinned(const grouping *g, const sg_scope *passing, size_t symbol, sg_int value) {
    sg_check_room(g->work);
    return sg_search_other_value(g->work, passing, symbol, value).outcome == SG_NONE &&
           sg_search_other_value(g->work, g->scope, symbol, value).outcome == SG_FOUND;
}

typedef struct selection {
    const sg_scope *scope;
    sg_term_list left, kept;
} selection;

/* Keeps each guard that can hold together with those before it: first at the example, and then
 * anywhere. */
static void keep_compatible(sg_work *work, void *data) {
    selection *s = data;
    for (int pass = 0; pass < 2; pass++) {
        sg_term_list refused = {0};
        for (size_t i = 0; i < s->left.count; i++) {
            sg_check_room(work);
            sg_scope *with = sg_scope_where(work, s->scope, &s->kept);
            sg_scope_assume(work, with, s->left.items[i]);
            sg_finding some = pass ? sg_search_point(work, sg_share(work, SHARES), with)
                                   : sg_search_example(work, with);
            sg_term_list *list = some.outcome == SG_FOUND ? &s->kept : &refused;
            SG_PUSH(work, *list, s->left.items[i]);
        }
        s->left = refused;
    }
}

static bool holds_at_anchor(const grouping *g, const sg_violation *violation) {
    return g->anchor && sg_value_true(sg_eval(g->work, first_guard(g, violation), g->anchor));
}

/* A guard that can never hold must not hide what the others do to a symbol. */
static void find_pinned(grouping *g, const sg_violations *lone) {
    sg_term_list guards = {0};
    for (size_t i = 0; i < lone->count; i++)
        if (lone->items[i].kind != SG_DATA_DEPENDENT)
            SG_PUSH(g->work, guards, first_guard(g, &lone->items[i]));
    sg_scope *passing = sg_scope_where(g->work, g->scope, &guards);
    g->anchor = sg_find_anchor(g->work, passing);
    if (!g->anchor) {
        selection some = {.scope = g->scope, .left = guards};
        sg_run_on(g->work, sg_cheap_share(g->work, SHARES), keep_compatible, &some);
        guards = some.kept;
        passing = sg_scope_where(g->work, g->scope, &guards);
        g->anchor = guards.count ? sg_find_anchor(g->work, passing) : NULL;
    }
    if (g->anchor) /* so that a search for one symbol meets only the guards on it */
        sg_settle_on(g->work, sg_cheap_share(g->work, SHARES), passing);
    bool *seen = SG_NEW_ZEROED(g->work, bool, g->scope->symbols.count);
    for (size_t i = 0; g->anchor && i < guards.count; i++) {
        sg_index_list symbols = sg_symbols_of(g->work, guards.items[i]);
        for (size_t j = 0; j < symbols.count; j++) {
            size_t symbol = symbols.items[j];
            if (!seen[symbol])
                g->pinned[symbol] = is_pinned(g, passing, symbol, g->anchor[symbol]);
            seen[symbol] = true;
        }
    }
}

/* Finds out whether the guards on data-dependent sizes leave each of them one value. */
static void find_baked_counts(const grouping *g, sg_violation *cause) {
    sg_term_list guards = sg_guards_at(g->work, g->contract, &cause->guards);
    sg_scope *passing = sg_scope_where(g->work, g->scope, &guards);
    const sg_int *point = sg_find_anchor(g->work, passing);
    for (size_t i = 0; point && i < cause->symbols.count; i++)
        if (!is_pinned(g, passing, cause->symbols.items[i], point[cause->symbols.items[i]]))
            return;
    cause->pinned = point;
}

static bool shares_symbol(const sg_violation *a, const sg_violation *b) {
    for (size_t i = 0; i < a->symbols.count; i++)
        if (sg_list_has(&b->symbols, a->symbols.items[i]))
            return true;
    return false;
}

static sg_violation *cause_sharing_symbol(const grouping *g, const sg_violation *violation) {
    sg_tick(g->work, g->causes.count * violation->symbols.count);
    for (size_t i = 0; i < g->causes.count; i++)
        if (g->causes.items[i].kind == violation->kind &&
            shares_symbol(violation, &g->causes.items[i]))
            return &g->causes.items[i];
    return NULL;
}

/* A guard on a pinned symbol is part of that specialisation, unless the symbol's is reported
 * already and the guard fails even at the pinned values. */
static void recognise_specialisation(const grouping *g, sg_violation *violation) {
    sg_violation special = {.kind = SG_SPECIALIZED};
    sg_scope *fork = sg_scope_fork(g->work, g->scope);
    for (size_t i = 0; i < violation->symbols.count; i++) {
        size_t symbol = violation->symbols.items[i];
        if (g->pinned[symbol]) {
            SG_PUSH(g->work, special.symbols, symbol);
            sg_scope_set_bounds(g->work, fork, symbol, g->anchor[symbol], g->anchor[symbol]);
        }
    }
    if (!special.symbols.count ||
        (cause_sharing_symbol(g, &special) &&
         search_failure(g->work, fork, first_guard(g, violation)) == SG_FOUND))
        return;
    violation->kind = SG_SPECIALIZED;
    violation->symbols = special.symbols;
    violation->pinned = g->anchor;
}

static unsigned side_of(const grouping *g, const sg_violation *violation) {
    if (violation->kind != SG_OUT_OF_RANGE || violation->symbols.count != 1 ||
        !holds_at_anchor(g, violation))
        return UNKNOWN_SIDE;
    sg_term_list guard = sg_guards_at(g->work, g->contract, &violation->guards);
    if (sg_propose_rules(g->work, g->scope, &guard, g->anchor, &(sg_rules){0}).count)
        return PERIODIC;
    size_t index = violation->symbols.items[0];
    const sg_symbol *symbol = &g->scope->symbols.items[index];
    bool seen_below = sg_int_less(violation->at[index], g->anchor[index]);
    sg_scope *other = sg_scope_fork(g->work, g->scope);
    sg_scope_set_bounds(g->work, other, index, seen_below ? g->anchor[index] : symbol->min,
                        seen_below ? symbol->max : g->anchor[index]);
    if (search_failure(g->work, other, first_guard(g, violation)) == SG_FOUND)
        return BELOW | ABOVE;
    return seen_below ? BELOW : ABOVE;
}

/* The cause with the same symbol and side; or else one that alone implies the guard; or else, if
 * only several together do, the first of those. */
static sg_violation *range_cause(const grouping *g, const sg_violation *violation, unsigned side) {
    sg_index_list premises = {0};
    sg_violation *first = NULL;
    for (size_t i = 0; i < g->causes.count; i++) {
        sg_violation *cause = &g->causes.items[i];
        sg_tick(g->work, violation->symbols.count);
        if (cause->kind == SG_DATA_DEPENDENT)
            continue;
        const sg_guard *guards = g->contract->guards.items;
        const sg_guard *first_of_cause = &guards[cause->guards.items[0]],
                       *own = &guards[violation->guards.items[0]];
        if (sg_same_complaint(first_of_cause, own) &&
            (shares_symbol(violation, cause) ||
             strcmp(first_of_cause->origin->node, own->origin->node) == 0))
            return cause;
        if (!shares_symbol(violation, cause))
            continue;
        if (side ? g->sides.items[i] == side
                 : implies(g, &cause->guards, first_guard(g, violation)))
            return cause;
        first = first ? first : cause;
        for (size_t j = 0; j < cause->guards.count; j++)
            SG_PUSH(g->work, premises, cause->guards.items[j]);
    }
    return !side && first && implies(g, &premises, first_guard(g, violation)) ? first : NULL;
}

static void place(grouping *g, sg_violation violation) {
    sg_check_room(g->work);
    if (violation.kind == SG_OUT_OF_RANGE && holds_at_anchor(g, &violation))
        recognise_specialisation(g, &violation);
    unsigned side = side_of(g, &violation);
    bool is_range = violation.kind == SG_OUT_OF_RANGE;
    sg_violation *cause =
        is_range ? range_cause(g, &violation, side) : cause_sharing_symbol(g, &violation);
    if (!cause) {
        /* The lists must not grow in place, since the lone violation still owns them. */
        violation.guards.capacity = violation.symbols.capacity = 0;
        SG_PUSH(g->work, g->causes, violation);
        SG_PUSH(g->work, g->sides, side);
        return;
    }
    SG_PUSH(g->work, cause->guards, violation.guards.items[0]);
    bool shares_names =
        !is_range || sg_guard_waits(&g->contract->guards.items[violation.guards.items[0]]);
    for (size_t i = 0; shares_names && cause->kind == violation.kind && i < violation.symbols.count;
         i++)
        if (!sg_list_has(&cause->symbols, violation.symbols.items[i]))
            SG_PUSH(g->work, cause->symbols, violation.symbols.items[i]);
}

/* Guards on few symbols explain those on many, so they go first. */
static int compare_violations(const void *left, const void *right) {
    const sg_violation *a = left, *b = right;
    if (a->symbols.count != b->symbols.count)
        return a->symbols.count < b->symbols.count ? -1 : 1;
    return a->guards.items[0] < b->guards.items[0] ? -1 : 1;
}

sg_violations sg_group_by_cause(sg_work *work, const sg_contract *contract,
                                const sg_violations *lone) {
    const sg_scope *scope = lone->items[0].scope;
    grouping g = {.work = work,
                  .contract = contract,
                  .scope = scope,
                  .pinned = SG_NEW_ZEROED(work, bool, scope->symbols.count)};
    find_pinned(&g, lone);
    sg_violation *sorted =
        sg_copy_in(work, &work->arena, lone->items, lone->count * sizeof *sorted);
    qsort(sorted, lone->count, sizeof *sorted, compare_violations);
    for (size_t i = 0; i < lone->count; i++)
        place(&g, sorted[i]);
    for (size_t i = 0; i < g.causes.count; i++)
        if (g.causes.items[i].kind == SG_DATA_DEPENDENT)
            find_baked_counts(&g, &g.causes.items[i]);
    return g.causes;
}

typedef struct shrinking {
    const sg_scope *scope;
    const sg_term *goal;
    const sg_int *point;
} shrinking;

static void shrink(sg_work *work, void *data) {
    shrinking *job = data;
    sg_shrink(work, job->scope, job->goal, &job->point);
}

void sg_shrink_violation(sg_work *work, const sg_contract *contract, sg_violation *violation) {
    sg_scope *fork = sg_scope_fork(work, violation->scope);
    size_t *guards = violation->guards.items, count = violation->guards.count;
    sg_term_list failures = {0};
    size_t fewest = sg_symbols_of(work, contract->guards.items[guards[0]].term).count;
    for (size_t i = 0; i < count; i++) {
        const sg_term *guard = contract->guards.items[guards[i]].term;
        bool central = sg_symbols_of(work, guard).count <= fewest;
        SG_PUSH(work, failures,
                central ? sg_fails(work, &fork->terms, guard)
                        : sg_term_truth(work, &fork->terms, false));
    }
    shrinking job = {fork, sg_term_join(work, &fork->terms, SG_OR, &failures), violation->at};
    sg_run_on(work, sg_share(work, 2), shrink, &job);

    size_t lead = count, shortest = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (!sg_value_true(sg_eval(work, failures.items[i], job.point)))
            continue;
        size_t length = strlen(sg_guard_text(work, contract, guards[i]));
        lead = length < shortest ? i : lead;
        shortest = length < shortest ? length : shortest;
    }
    if (lead == count)
        return;
    size_t first = guards[lead];
    memmove(guards + 1, guards, lead * sizeof *guards);
    guards[0] = first;
    violation->at = job.point;
}
