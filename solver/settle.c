/* Finding a scope's own point, and the point of its hints. */
#include "solver/base/text.h"
#include "solver/lang/print.h"
#include "solver/search.h"

#include <string.h>

enum {
    LONGEST_QUOTED = 200
};

static sg_finding search_any(sg_work *work, const sg_scope *scope, int percent) {
    sg_scope *fork = sg_scope_fork(work, scope);
    return sg_search_within(work, fork, sg_term_truth(work, &fork->terms, true), percent);
}

typedef struct {
    const sg_scope *scope;
    const char *message;
} blame;

/* Names the first fact that is shown to leave no point, by bisection. */
static void find_blame(sg_work *work, void *data) {
    blame *b = data;
    const sg_scope *scope = b->scope;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (sg_int_less(sg_symbol_high(symbol), sg_symbol_low(symbol))) {
            b->message = sg_format(
                work, "'%s' has no value: its range holds no size that it may take", symbol->name);
            return;
        }
    }
    size_t possible = 0, impossible = scope->facts.count;
    while (possible + 1 < impossible) {
        sg_scope *prefix = sg_scope_fork(work, scope);
        prefix->facts.count = (possible + impossible) / 2;
        prefix->facts_at_point = 0;
        *(search_any(work, prefix, 10).outcome == SG_NONE ? &impossible : &possible) =
            prefix->facts.count;
    }
    const char *fact = sg_print(work, scope, scope->facts.items[impossible - 1].term);
    if (strlen(fact) <= LONGEST_QUOTED)
        b->message = sg_format(work, "no point exists: '%s' cannot hold within the ranges%s", fact,
                               impossible > 1 ? " and the assumptions before it" : "");
}

_Noreturn static void report_contradiction(sg_work *work, const sg_scope *scope) {
    blame b = {scope, "no point exists: the ranges and the assumptions contradict each other"};
    int64_t deadline = work->deadline;
    sg_status status = sg_try(work, find_blame, &b);
    work->deadline = deadline;
    if (status != SG_OK && status != SG_TIMEOUT && status != SG_LIMIT)
        sg_fail_again(work);
    sg_fail(work, SG_CONTRADICTION, "%s", b.message);
}

/* Gives `values` to the listed symbols, or without a list to all. Every symbol that has no value
 * yet is among them. All that can fail comes first, so a failure leaves the old point whole. */
static void remember(sg_work *work, sg_scope *scope, const sg_index_list *symbols,
                     const sg_int *values) {
    size_t count = scope->symbols.count, known = scope->point.count;
    sg_arena *arena = scope->terms.arena;
    SG_VECTOR(sg_value_of) changes = {0};
    for (size_t k = 0; k < (symbols ? symbols->count : count); k++) {
        size_t i = symbols ? symbols->items[k] : k;
        if (i < known && sg_int_equal(values[k], scope->point.items[i]))
            continue;
        SG_PUSH(work, changes, (sg_value_of){i, sg_int_copy(work, arena, values[k])});
        if (i < scope->protected_values)
            SG_PUSH_IN(work, arena, scope->old_values, (sg_value_of){i, scope->point.items[i]});
    }
    if (!scope->point.items || (changes.count && count > scope->point.capacity)) {
        size_t capacity = known ? 2 * count : count;
        sg_int *items = sg_alloc_in(work, arena, capacity * sizeof *items);
        if (scope->point.items)
            memcpy(items, scope->point.items, known * sizeof *items);
        scope->point.items = items;
        scope->point.capacity = capacity;
    }
    for (size_t i = 0; i < changes.count; i++)
        scope->point.items[changes.items[i].symbol] = changes.items[i].value;
    scope->point.count = count;
    scope->facts_at_point = scope->facts.count;
}

static void cover_mentions(sg_work *work, void *scope) {
    sg_update_mentions(work, scope);
}

/* Only a scope that lasts is sure to repay its mentions. They only save time, so a lack of time for
 * them is no failure. */
static void try_to_cover_mentions(sg_work *work, sg_scope *scope) {
    sg_status status = scope->mentions.extensible ? sg_try(work, cover_mentions, scope) : SG_OK;
    if (status != SG_OK && status != SG_TIMEOUT)
        sg_fail_again(work);
}

bool sg_settle(sg_work *work, sg_scope *scope) {
    if (!scope->settled) {
        sg_finding finding = search_any(work, scope, 50);
        if (finding.outcome == SG_NONE)
            report_contradiction(work, scope);
        try_to_cover_mentions(work, scope);
        if (finding.outcome == SG_FOUND)
            remember(work, scope, NULL, finding.point);
        scope->has_point = finding.outcome == SG_FOUND;
        scope->settled = true;
    }
    return scope->has_point;
}

/* A scope of its own for some facts and for the symbols that may move to satisfy them. */
typedef struct {
    sg_scope *scope;
    sg_index_list symbols; /* the index of each in the whole */
} excerpt;

/* A symbol starts from the value that it has. */
static const sg_term *add_symbol(sg_work *work, excerpt *e, const sg_scope *whole, size_t index) {
    sg_symbol symbol = whole->symbols.items[index];
    if (index < whole->point.count) {
        symbol.hint = whole->point.items[index];
        symbol.has_hint = true;
    }
    SG_PUSH(work, e->symbols, index);
    return sg_term_symbol(work, &e->scope->terms, sg_scope_declare(work, e->scope, &symbol));
}

/* It has every symbol that has no value yet. The others in the facts move, or are constants. */
static excerpt excerpt_of(sg_work *work, const sg_scope *whole, sg_index_list facts,
                          bool all_move) {
    excerpt e = {sg_scope_new(work, &work->arena), {0}};
    sg_terms *terms = &e.scope->terms;
    size_t known = whole->point.count;
    for (size_t i = known; i < whole->symbols.count; i++)
        add_symbol(work, &e, whole, i);
    const sg_term **roots = SG_NEW(work, const sg_term *, facts.count);
    for (size_t i = 0; i < facts.count; i++)
        roots[i] = whole->facts.items[facts.items[i]].term;
    sg_tape tape = sg_tape_of(work, roots, facts.count);
    const sg_term **copies = SG_NEW(work, const sg_term *, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *term = tape.steps[i].term;
        if (term->op != SG_SYMBOL)
            copies[i] = sg_copy_step(work, terms, &tape.steps[i], copies);
        else if (term->index >= known)
            copies[i] = sg_term_symbol(work, terms, term->index - known);
        else
            copies[i] = all_move ? add_symbol(work, &e, whole, term->index)
                                 : sg_term_int(work, terms, whole->point.items[term->index]);
    }
    for (size_t i = 0; i < tape.root_count; i++)
        sg_scope_assume(work, e.scope, copies[tape.roots[i]]);
    return e;
}

static void settle_by_excerpt(sg_work *work, sg_scope *scope, sg_index_list facts, bool all_move) {
    excerpt e = excerpt_of(work, scope, facts, all_move);
    sg_oracle *oracle = work->oracle;
    work->oracle = NULL;
    sg_finding finding = search_any(work, e.scope, 25);
    work->oracle = oracle;
    if (finding.outcome != SG_FOUND)
        return;
    try_to_cover_mentions(work, scope);
    remember(work, scope, &e.symbols, finding.point);
    scope->settled = true;
}

/* A new input may make a size of a symbol whose value is none. */
static bool keeps_its_values(const sg_scope *scope, const sg_scope *before) {
    for (size_t i = before->inputs.count; i < scope->inputs.count; i++) {
        for (size_t axis = 0; axis < scope->inputs.items[i].rank; axis++) {
            const sg_term *dim = scope->inputs.items[i].dims[axis];
            if (dim->op == SG_SYMBOL && dim->index < scope->point.count &&
                !sg_symbol_allows(&scope->symbols.items[dim->index],
                                  scope->point.items[dim->index]))
                return false;
        }
    }
    return true;
}

/* First only the new symbols move, then those that are linked to the new facts, and then any. */
void sg_settle_additions(sg_work *work, sg_scope *scope, const sg_scope *before) {
    bool is_local = before->has_point && scope->symbols.count < 2 * before->symbols.count &&
                    scope->facts.count <= 2 * before->facts.count &&
                    keeps_its_values(scope, before);
    sg_index_list facts = {0};
    for (size_t i = before->facts.count; is_local && i < scope->facts.count; i++)
        SG_PUSH(work, facts, i);
    if (is_local && !scope->settled)
        settle_by_excerpt(work, scope, facts, false);
    if (is_local && !scope->settled) {
        facts = sg_linked_facts(work, scope, (sg_index_list){0}, before->facts.count);
        if (facts.count < scope->facts.count / 2)
            settle_by_excerpt(work, scope, facts, true);
    }
    sg_settle(work, scope);
}

sg_finding sg_search_example(sg_work *work, const sg_scope *scope) {
    sg_scope *fork = sg_scope_fork(work, scope);
    for (size_t i = 0; i < scope->symbols.count; i++)
        sg_scope_fix_at_hint(work, fork, i);
    return search_any(work, fork, 100);
}
