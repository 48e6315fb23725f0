#include "guards/reuse/acceptor.h"

#include "guards/base/terms.h"
#include "guards/base/words.h"
#include "solver/lang/eval.h"

void sg_require_whole(sg_work *work, const sg_acceptor *acceptor, const char *wanted) {
    if (!acceptor->unread)
        return;
    sg_describe_failure(
        work, SG_LIMIT,
        "%s could be exact, as there are guards that could not be read or vouched for: %s", wanted,
        acceptor->doubt);
    work->error.unknown = "guards";
    sg_fail_again(work);
}

void sg_confine(sg_work *work, sg_scope *scope, size_t symbol, const sg_range *range) {
    sg_scope_set_bounds(work, scope, symbol, range->min, range->max);
    if (!sg_range_has_gaps(range))
        return;
    sg_terms *terms = &scope->terms;
    const sg_term *remainder =
        sg_term_with(work, terms, SG_MOD, sg_term_symbol(work, terms, symbol), range->modulus);
    sg_scope_assume(work, scope, sg_term_with(work, terms, SG_EQ, remainder, range->remainder));
}

sg_scope *sg_accepted_scope(sg_work *work, const sg_acceptor *acceptor) {
    sg_scope *scope = sg_scope_fork(work, acceptor->scope);
    sg_range unused = sg_range_of(sg_int_of(0));
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        sg_confine(work, scope, dim,
                   acceptor->dims[dim].same_as == dim ? &acceptor->dims[dim].hull : &unused);
    for (size_t i = 0; i < acceptor->clauses.count; i++)
        if (!acceptor->clauses.items[i].ties)
            sg_scope_assume(work, scope, acceptor->clauses.items[i].term);
    return scope;
}

sg_objection sg_object_to(sg_work *work, const sg_acceptor *acceptor, const sg_int *sizes) {
    sg_tick(work, 1 + acceptor->dim_count);
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        if (!sg_range_contains(work, &acceptor->dims[dim].range, sizes[dim]))
            return (sg_objection){SG_FOUND, NULL, dim};
    sg_objection objection = {.outcome = SG_NONE};
    for (size_t i = 0; i < acceptor->clauses.count; i++) {
        const sg_clause *clause = &acceptor->clauses.items[i];
        sg_value value = sg_eval(work, clause->term, sizes);
        if (value.kind == SG_VALUE_UNKNOWN)
            objection = (sg_objection){SG_UNSETTLED, clause, 0};
        else if (!sg_value_true(value))
            return (sg_objection){SG_FOUND, clause, 0};
    }
    return objection;
}

static bool plainly_inside(sg_work *work, const sg_scope *scope, const sg_term *dim,
                           const sg_range *range) {
    if (dim->op == SG_CONSTANT)
        return sg_range_contains(work, range, dim->integer);
    if (dim->op != SG_SYMBOL || sg_range_has_gaps(range))
        return false;
    const sg_symbol *symbol = &scope->symbols.items[dim->index];
    return !sg_int_less(sg_symbol_low(symbol), range->min) &&
           !sg_int_less(range->max, sg_symbol_high(symbol));
}

sg_term_list sg_objections(sg_work *work, const sg_acceptor *acceptor, sg_scope *scope,
                           const sg_term_list *dims) {
    sg_terms *terms = &scope->terms;
    sg_term_list goals = {0};
    for (size_t dim = 0; dim < dims->count; dim++)
        if (!plainly_inside(work, scope, dims->items[dim], &acceptor->dims[dim].range))
            sg_add_range_tests(work, terms, dims->items[dim], &acceptor->dims[dim].range, &goals);
    for (size_t i = 0; i < acceptor->clauses.count; i++) {
        const sg_clause *clause = &acceptor->clauses.items[i];
        const sg_term *const *sides = clause->term->args;
        if (!clause->ties || dims->items[sides[0]->index] != dims->items[sides[1]->index])
            SG_PUSH(work, goals, sg_substitute(work, terms, clause->term, dims->items));
    }
    sg_table seen = {0};
    size_t distinct = 0;
    for (size_t i = 0; i < goals.count; i++)
        if (sg_term_set_add(work, &seen, goals.items[i]))
            goals.items[distinct++] = sg_fails(work, terms, goals.items[i]);
    goals.count = distinct;
    return goals;
}

const char *sg_describe_objection(sg_work *work, const sg_acceptor *acceptor, const sg_int *sizes,
                                  const char *verb) {
    const sg_scope *scope = acceptor->scope;
    sg_objection objection = sg_object_to(work, acceptor, sizes);
    if (!objection.clause)
        return sg_format(work, "%s %s %s, and this code takes %s",
                         scope->symbols.items[objection.dim].name, verb,
                         sg_int_string(work, sizes[objection.dim]),
                         sg_describe_range(work, &acceptor->dims[objection.dim].range));
    const char *needed = sg_describe_term(work, scope, objection.clause->term);
    sg_index_list dims = sg_symbols_of(work, objection.clause->term);
    if (!dims.count)
        return sg_format(work, "this code needs %s, which never holds", needed);
    size_t first = dims.items[0];
    dims.items++;
    dims.count--;
    return sg_format(work, "%s %s %s%s%s, and this code needs %s", scope->symbols.items[first].name,
                     verb, sg_int_string(work, sizes[first]), dims.count ? " with " : "",
                     sg_describe_values(work, scope, &dims, sizes), needed);
}
