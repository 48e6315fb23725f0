#include "guards/check/nodes.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "guards/base/words.h"
#include "guards/check/causes.h"
#include "solver/lang/eval.h"

#include <stdlib.h>
#include <string.h>

enum {
    USUAL_SIZE = 1024, /* no model needs more at the least */
    MOST_SYMBOLS_SHOWN = 4
};

static bool all_hold(sg_work *work, const sg_term_list *guards, const sg_int *point) {
    for (size_t i = 0; i < guards->count; i++)
        if (!sg_value_true(sg_eval(work, guards->items[i], point)))
            return false;
    return true;
}

void sg_judge_in_order(sg_work *work, const sg_contract *contract, const sg_scope *scope,
                       const sg_index_list *judged, sg_finding *findings) {
    sg_term_list earlier = {0};
    const sg_guard *on_data = NULL; /* the latest that fails; its instances are no new causes */
    for (size_t i = 0; i < judged->count; i++) {
        const sg_guard *guard = &contract->guards.items[judged->items[i]];
        sg_finding *finding = &findings[i];
        if (on_data && sg_same_complaint(on_data, guard) &&
            strcmp(on_data->origin->node, guard->origin->node) == 0 &&
            !sg_mentions_data_dependent(work, scope, guard->term))
            finding->outcome = SG_NONE;
        if (finding->outcome != SG_NONE && sg_guard_waits(guard) && earlier.count &&
            (finding->outcome != SG_FOUND || !all_hold(work, &earlier, finding->point))) {
            sg_check_room(work);
            sg_scope *reached = sg_scope_where(work, scope, &earlier);
            *finding = (sg_finding){.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME};
            *finding = sg_search_on(work, sg_share(work, 8), reached,
                                    sg_fails(work, &reached->terms, guard->term));
        }
        if (finding->outcome != SG_NONE)
            SG_PUSH(work, earlier, guard->term);
        if (finding->outcome == SG_FOUND && sg_mentions_data_dependent(work, scope, guard->term))
            on_data = guard;
    }
}

const sg_contract *sg_as_meant(sg_work *work, const sg_contract *contract, const sg_scope *scope) {
    sg_contract *meant = NULL;
    for (size_t i = 0; i < contract->guards.count; i++) {
        const sg_guard *guard = &contract->guards.items[i];
        if (!guard->origin || !guard->origin->meant)
            continue;
        sg_scope *where = sg_scope_fork(work, scope);
        sg_scope_assume(work, where, guard->origin->meant);
        const sg_term *fails = sg_fails(work, &where->terms, guard->term);
        if (sg_search_point(work, sg_share(work, 8), where).outcome != SG_FOUND ||
            sg_search_on(work, sg_share(work, 8), where, fails).outcome != SG_NONE)
            continue;
        if (!meant) {
            meant = sg_copy_in(work, &work->arena, contract, sizeof *meant);
            meant->guards.items = sg_copy_in(work, &work->arena, contract->guards.items,
                                             contract->guards.count * sizeof *guard);
        }
        meant->guards.items[i].term = guard->origin->meant;
    }
    return meant ? meant : contract;
}

bool sg_same_complaint(const sg_guard *a, const sg_guard *b) {
    return sg_guard_waits(a) && sg_guard_waits(b) &&
           strcmp(a->origin->action, b->origin->action) == 0;
}

typedef struct shrinking {
    const sg_scope *scope;
    const sg_term *goal;
    const sg_int *point;
} shrinking;

static void shrink(sg_work *work, void *data) {
    shrinking *job = data;
    sg_shrink_in_order(work, job->scope, job->goal, &job->point, true);
}

/* True where one of the violation's nodes is the first to fail; NULL if it has none. */
static const sg_term *first_failure(sg_work *work, sg_terms *terms, const sg_contract *contract,
                                    const bool *is_proved, const sg_violation *violation) {
    const sg_term *goal = NULL;
    for (size_t i = contract->guards.count; i--;) {
        const sg_guard *guard = &contract->guards.items[i];
        if (sg_list_has(&violation->guards, i)) {
            const sg_term *fails = sg_fails(work, terms, guard->term);
            goal = goal ? sg_term_binary(work, terms, SG_OR, fails, goal) : fails;
        } else if (goal && !is_proved[i]) {
            goal = sg_term_binary(work, terms, SG_AND, guard->term, goal);
        }
    }
    return goal;
}

/* Whether it fails only while one of its sizes is below those that people use. */
static bool is_about_small_sizes(sg_work *work, const sg_contract *contract,
                                 const sg_violation *violation) {
    sg_scope *usual = sg_scope_fork(work, violation->scope);
    sg_term_list guards = sg_guards_at(work, contract, &violation->guards);
    for (size_t i = 0; i < violation->symbols.count; i++) {
        const sg_symbol *symbol = &usual->symbols.items[violation->symbols.items[i]];
        if (!sg_int_finite(symbol->max) && sg_int_less(symbol->min, sg_int_of(USUAL_SIZE)))
            sg_scope_set_bounds(work, usual, violation->symbols.items[i], sg_int_of(USUAL_SIZE),
                                symbol->max);
    }
    const sg_term *fails =
        sg_fails(work, &usual->terms, sg_term_join(work, &usual->terms, SG_AND, &guards));
    return guards.count &&
           sg_search_on(work, sg_cheap_share(work, 8), usual, fails).outcome == SG_NONE;
}

void sg_put_small_sizes_last(sg_work *work, const sg_contract *contract,
                             sg_violations *violations) {
    sg_violations first = {0}, last = {0};
    for (size_t i = 0; i < violations->count && violations->count > 1; i++) {
        sg_violations *list =
            is_about_small_sizes(work, contract, &violations->items[i]) ? &last : &first;
        SG_PUSH(work, *list, violations->items[i]);
    }
    for (size_t i = 0; i < last.count; i++)
        SG_PUSH(work, first, last.items[i]);
    *violations = first.count ? first : *violations;
}

static void lead_with_first_node(sg_work *work, const sg_contract *contract,
                                 sg_violation *violation, const sg_int *point) {
    size_t *guards = violation->guards.items, lead = SIZE_MAX;
    for (size_t i = 0; i < violation->guards.count; i++)
        if ((lead == SIZE_MAX || guards[i] < guards[lead]) &&
            !sg_value_true(sg_eval(work, contract->guards.items[guards[i]].term, point)))
            lead = i;
    size_t first = guards[lead];
    memmove(guards + 1, guards, lead * sizeof *guards);
    guards[0] = first;
    violation->at = point;
}

void sg_shrink_to_first_node(sg_work *work, const sg_contract *contract, const bool *is_proved,
                             sg_violation *violation) {
    sg_scope *fork = sg_scope_fork(work, violation->scope);
    const sg_term *goal = first_failure(work, &fork->terms, contract, is_proved, violation);
    shrinking job = {fork, goal, violation->at};
    if (!goal || !sg_value_true(sg_eval(work, goal, job.point)))
        return;
    sg_run_on(work, sg_share(work, 2), shrink, &job);
    lead_with_first_node(work, contract, violation, job.point);
}

static bool lacks_a_range(const sg_violation *violation) {
    for (size_t i = 0; i < violation->symbols.count; i++) {
        const sg_symbol *symbol = &violation->scope->symbols.items[violation->symbols.items[i]];
        if (!sg_int_finite(symbol->max) && sg_int_is(symbol->min, 1))
            return true;
    }
    return false;
}

/* A point where the violation's node fails first, one step past a bound of the fix; or NULL. */
static const sg_int *edge_of(sg_work *work, const sg_contract *contract, const sg_check *check,
                             const sg_violation *violation) {
    const sg_fix *fix = check->fix;
    sg_scope *fork = sg_scope_fork(work, violation->scope);
    const sg_term *goal = first_failure(work, &fork->terms, contract, check->is_proved, violation);
    sg_int *point = sg_copy_point(work, fork, violation->at);
    for (size_t i = 0; i < fix->bounds.count; i++)
        point[fix->bounds.items[i].symbol] = fix->bounds.items[i].min;
    for (size_t i = 0; goal && i < 2 * fix->bounds.count; i++) {
        const sg_new_bounds *bounds = &fix->bounds.items[i / 2];
        sg_int inside = point[bounds->symbol], end = i % 2 ? bounds->max : bounds->min;
        if (!sg_int_finite(end) || sg_int_less(sg_int_of(USUAL_SIZE), end))
            continue;
        point[bounds->symbol] = sg_int_add(work, end, sg_int_of(i % 2 ? 1 : -1));
        if (sg_scope_has_point(work, fork, point) && sg_value_true(sg_eval(work, goal, point)))
            return point;
        point[bounds->symbol] = inside;
    }
    return NULL;
}

void sg_move_to_edges(sg_work *work, const sg_contract *contract, sg_check *check) {
    sg_violations first = {0}, last = {0};
    for (size_t i = 0; i < check->violations.count; i++) {
        sg_violation *violation = &check->violations.items[i];
        sg_check_room(work);
        const sg_int *edge = edge_of(work, contract, check, violation);
        if (edge && lacks_a_range(violation) && !violation->pinned)
            lead_with_first_node(work, contract, violation, edge);
        sg_violations *list = edge ? &first : &last;
        SG_PUSH(work, *list, *violation);
    }
    for (size_t i = 0; i < last.count; i++)
        SG_PUSH(work, first, last.items[i]);
    check->violations = first;
}

static void add_operand(sg_work *work, sg_text *text, const sg_operand *operand,
                        const sg_int *point) {
    sg_text_add(work, text, operand->is_number ? "" : "(");
    for (size_t axis = 0; axis < operand->rank; axis++) {
        sg_value size = sg_eval(work, operand->dims[axis], point);
        sg_text_printf(work, text, "%s%s", axis ? ", " : "",
                       size.kind == SG_VALUE_INTEGER ? sg_int_string(work, size.integer) : "?");
    }
    sg_text_add(work, text, operand->is_number ? "" : operand->rank == 1 ? ",)" : ")");
}

static int compare_indices(const void *a, const void *b) {
    return *(const size_t *)a < *(const size_t *)b ? -1 : 1;
}

const char *sg_node_failure(sg_work *work, const sg_contract *contract,
                            const sg_violation *violation) {
    const sg_guard *guard = &contract->guards.items[violation->guards.items[0]];
    const sg_origin *origin = guard->origin;
    if (!sg_guard_waits(guard))
        return NULL;
    sg_text text = {0};
    sg_text_printf(work, &text, "%s %s ", origin->op ? origin->op : "node", origin->node);
    const char *rest = origin->action;
    for (size_t i = 0; i < origin->operands.count && strstr(rest, "{}"); i++) {
        sg_text_add_bytes(work, &text, rest, (size_t)(strstr(rest, "{}") - rest));
        add_operand(work, &text, &origin->operands.items[i], violation->at);
        rest = strstr(rest, "{}") + 2;
    }
    sg_text_add(work, &text, rest);
    sg_scope *fork = sg_scope_fork(work, violation->scope);
    sg_term_list guards = sg_guards_at(work, contract, &violation->guards);
    sg_index_list symbols = sg_symbols_of(work, sg_term_join(work, &fork->terms, SG_AND, &guards));
    if (symbols.count > MOST_SYMBOLS_SHOWN)
        symbols = sg_symbols_of(work, guard->term);
    if (!symbols.count)
        return sg_format(work, "%s at every size", text.data);
    qsort(symbols.items, symbols.count, sizeof *symbols.items, compare_indices);
    return sg_format(work, "%s at %s", text.data,
                     sg_describe_values(work, violation->scope, &symbols, violation->at));
}
