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

/* All that can fail comes before the first change, so a failure leaves the old point whole. */
static void remember(sg_work *work, sg_scope *scope, const sg_int *point) {
    size_t count = scope->symbols.count;
    if (point != scope->point.items) {
        sg_arena *arena = scope->terms.arena;
        sg_int *copy = SG_NEW(work, sg_int, count);
        for (size_t i = 0; i < count; i++) {
            bool unchanged = i < scope->point.count && point[i].big == scope->point.items[i].big;
            copy[i] = unchanged ? point[i] : sg_int_copy(work, arena, point[i]);
        }
        if (!scope->point.items || count > scope->point.capacity) {
            size_t capacity = scope->point.count ? 2 * count : count;
            scope->point.items = sg_alloc_in(work, arena, capacity * sizeof *copy);
            scope->point.capacity = capacity;
        }
        memcpy(scope->point.items, copy, count * sizeof *copy);
    }
    scope->point.count = count;
    scope->facts_at_point = scope->facts.count;
}

bool sg_settle(sg_work *work, sg_scope *scope) {
    if (!scope->settled) {
        sg_finding finding = search_any(work, scope, 50);
        if (finding.outcome == SG_NONE)
            report_contradiction(work, scope);
        if (finding.outcome == SG_FOUND)
            remember(work, scope, finding.point);
        scope->has_point = finding.outcome == SG_FOUND;
        scope->settled = true;
    }
    return scope->has_point;
}

sg_finding sg_search_example(sg_work *work, const sg_scope *scope) {
    sg_scope *fork = sg_scope_fork(work, scope);
    for (size_t i = 0; i < scope->symbols.count; i++)
        sg_scope_fix_at_hint(work, fork, i);
    return search_any(work, fork, 100);
}
