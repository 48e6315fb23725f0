#include "guards/reuse/demand.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/words.h"

#include <string.h>

enum {
    SHARES = 4
};

bool sg_same_layout(const sg_demand *demand, const sg_acceptor *acceptor) {
    return strcmp(demand->layout.key, acceptor->layout) == 0;
}

/* The scope's only candidate for a point, or NULL if it has several. */
static const sg_int *only_candidate(sg_work *work, const sg_scope *scope) {
    sg_int *point = SG_NEW(work, sg_int, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        if (!sg_symbol_fixed(&scope->symbols.items[i]))
            return NULL;
        point[i] = sg_symbol_low(&scope->symbols.items[i]);
    }
    return point;
}

static bool has_hints(const sg_scope *scope, const sg_int *point) {
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (symbol->has_hint && !sg_int_equal(symbol->hint, point[i]))
            return false;
    }
    return true;
}

/* Whether the dimension has a second size. Assumptions may leave a strict symbol only one value. */
static sg_outcome varies(sg_work *work, const sg_demand *demand, size_t dim,
                         const sg_index_list *mentioned) {
    bool fixed = true;
    for (size_t i = 0; i < mentioned->count; i++)
        fixed &= sg_symbol_fixed(&demand->scope->symbols.items[mentioned->items[i]]);
    if (fixed || !demand->sizes)
        return fixed ? SG_NONE : SG_UNSETTLED;
    sg_scope *fork = sg_scope_fork(work, demand->scope);
    const sg_term *other =
        sg_term_with(work, &fork->terms, SG_NE, demand->layout.dims.items[dim], demand->sizes[dim]);
    return sg_search_on(work, sg_share(work, SHARES), fork, other).outcome;
}

/* A dimension that a strict symbol moves has no one size. One with a relaxed symbol in it is meant
 * to vary, whatever else it has. */
static void mark_dim(sg_work *work, sg_demand *demand, const size_t *marks, size_t dim) {
    const sg_symbol *symbols = demand->scope->symbols.items;
    sg_index_list mentioned = sg_symbols_of(work, demand->layout.dims.items[dim]);
    sg_mode mode = SG_STRICT;
    for (size_t i = 0; i < mentioned.count; i++)
        if (mode != SG_RELAXED && symbols[mentioned.items[i]].mode != SG_STRICT)
            mode = symbols[mentioned.items[i]].mode;
    if (mode == SG_STRICT)
        return;
    sg_outcome second = varies(work, demand, dim, &mentioned);
    for (size_t i = 0; i < mentioned.count; i++) {
        if (symbols[mentioned.items[i]].mode != mode)
            continue;
        sg_mark *mark = &demand->marks.items[marks[mentioned.items[i]]];
        mark->unsettled |= second == SG_UNSETTLED;
        if (second == SG_NONE)
            SG_PUSH(work, mark->dims, dim);
    }
}

static void find_marks(sg_work *work, sg_demand *demand) {
    const sg_scope *scope = demand->scope;
    size_t *marks = SG_NEW(work, size_t, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        marks[i] = demand->marks.count;
        if (scope->symbols.items[i].mode != SG_STRICT)
            SG_PUSH(work, demand->marks, (sg_mark){.mode = scope->symbols.items[i].mode});
    }
    for (size_t dim = 0; demand->marks.count && dim < demand->layout.dims.count; dim++)
        mark_dim(work, demand, marks, dim);
}

sg_demand sg_demand_of(sg_work *work, const sg_scope *scope) {
    sg_scope *marked = sg_scope_fork(work, scope);
    bool in_range = sg_fix_at_hints(work, marked, SG_STATIC);
    in_range &= sg_fix_at_hints(work, marked, SG_RELAXED);
    const sg_int *only = only_candidate(work, marked);
    sg_demand demand = {.scope = marked, .layout = sg_layout_of(work, marked), .concrete = only};

    sg_finding example = {.outcome = SG_NONE}, some = example;
    if (only && sg_scope_has_point(work, marked, only)) {
        demand.point = only;
        example.outcome = has_hints(marked, only) ? SG_FOUND : SG_NONE;
    } else if (!only && in_range) {
        example = sg_search_example(work, marked);
        some = example.outcome == SG_FOUND ? example
                                           : sg_search_point(work, sg_share(work, 2), marked);
        demand.point = some.outcome == SG_FOUND ? some.point : NULL;
    }
    demand.empty = !demand.point && some.outcome == SG_NONE;
    if (demand.point)
        demand.sizes = sg_sizes_at(work, &demand.layout.dims, demand.point);
    if (!demand.point || !only)
        sg_settle_on(work, (sg_budget){sg_share(work, 2).deadline, demand.concrete},
                     demand.point ? marked : sg_scope_fork(work, scope));
    if (example.outcome == SG_NONE || demand.empty)
        demand.rejection = sg_describe_bad_example(work, scope);
    find_marks(work, &demand);
    return demand;
}

sg_demand sg_demand_all_of(sg_work *work, const sg_acceptor *acceptor) {
    sg_scope *scope = sg_accepted_scope(work, acceptor);
    sg_demand demand = {.scope = scope, .layout = sg_layout_of(work, scope)};
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        demand.layout.dims.items[dim] =
            sg_term_symbol(work, &scope->terms, acceptor->dims[dim].same_as);
    sg_finding some = sg_search_point(work, sg_share(work, 2), scope);
    if (some.outcome == SG_FOUND) {
        demand.point = some.point;
        demand.sizes = sg_sizes_at(work, &demand.layout.dims, some.point);
        sg_settle_on(work, sg_share(work, 2), scope);
    }
    return demand;
}

/* Goals in `fork`, of which one is true exactly where the demand is not served. */
static sg_term_list unserved(sg_work *work, const sg_demand *demand, const sg_acceptor *acceptor,
                             sg_scope *fork) {
    if (sg_same_layout(demand, acceptor))
        return sg_objections(work, acceptor, fork, &demand->layout.dims);
    sg_term_list everywhere = {0};
    SG_PUSH(work, everywhere, sg_term_truth(work, &fork->terms, true));
    return everywhere;
}

sg_finding sg_search_unserved(sg_work *work, const sg_demand *demand, const sg_acceptor *acceptor) {
    if (demand->point) {
        sg_outcome outcome = sg_same_layout(demand, acceptor)
                                 ? sg_object_to(work, acceptor, demand->sizes).outcome
                                 : SG_FOUND;
        if (outcome == SG_FOUND || demand->concrete)
            return (sg_finding){outcome, demand->point, SG_UNSUPPORTED, SG_BY_TRIAL_POINTS};
    }
    sg_scope *fork = sg_scope_fork(work, demand->scope);
    sg_term_list goals = unserved(work, demand, acceptor, fork);
    return sg_search_any(work, fork, &goals);
}

typedef struct shrinking {
    const sg_demand *demand;
    const sg_acceptor *acceptor;
    const sg_int **point;
} shrinking;

static void shrink(sg_work *work, void *data) {
    const shrinking *job = data;
    sg_scope *fork = sg_scope_fork(work, job->demand->scope);
    sg_term_list goals = unserved(work, job->demand, job->acceptor, fork);
    sg_shrink(work, fork, sg_term_join(work, &fork->terms, SG_OR, &goals), job->point);
}

void sg_shrink_unserved(sg_work *work, const sg_demand *demand, const sg_acceptor *acceptor,
                        const sg_int **point) {
    if (!demand->concrete)
        sg_run_on(work, sg_cheap_share(work, 4), shrink, &(shrinking){demand, acceptor, point});
}

const char *sg_describe_unserved(sg_work *work, const sg_demand *demand,
                                 const sg_acceptor *acceptor, const sg_int *point) {
    if (!sg_same_layout(demand, acceptor))
        return sg_describe_other_layout(work, demand->scope, acceptor->scope);
    const sg_term_list *dims = &demand->layout.dims;
    const sg_int *sizes = sg_sizes_at(work, dims, point);
    sg_objection objection = sg_object_to(work, acceptor, sizes);
    bool certain =
        demand->concrete || (!objection.clause && dims->items[objection.dim]->op == SG_CONSTANT);
    return sg_describe_objection(work, acceptor, sizes, certain ? "is" : "may be");
}
