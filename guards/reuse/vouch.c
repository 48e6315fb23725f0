#include "guards/reuse/vouch.h"

#include "guards/base/budget.h"
#include "guards/base/terms.h"
#include "guards/base/words.h"

enum {
    SHARES = 8,
    DEEPEST = 32,
    MOST_VARIED = 3 /* symbols of the data in one comparison, whose corners are tried */
};

typedef struct {
    sg_work *work;
    sg_scope *given; /* with the guards that can be counted on */
} prover;

static bool never(const prover *p, const sg_term *goal) {
    return sg_search_on(p->work, sg_share(p->work, SHARES), p->given, goal).outcome == SG_NONE;
}

/* The test at every corner of the data's ranges, if that is proved to be enough; or NULL. */
static const sg_term *at_corners(const prover *p, const sg_term *test) {
    sg_work *work = p->work;
    sg_terms *terms = &p->given->terms;
    sg_index_list symbols = sg_symbols_of(work, test), data = {0};
    const sg_term **values = SG_NEW(work, const sg_term *, p->given->symbols.count);
    for (size_t i = 0; i < symbols.count; i++) {
        values[symbols.items[i]] = sg_term_symbol(work, terms, symbols.items[i]);
        if (p->given->symbols.items[symbols.items[i]].data_dependent)
            SG_PUSH(work, data, symbols.items[i]);
    }
    if (data.count > MOST_VARIED || data.count == symbols.count)
        return NULL;
    sg_term_list corners = {0};
    for (size_t corner = 0; corner < (size_t)1 << data.count; corner++) {
        bool exists = true;
        for (size_t i = 0; i < data.count; i++) {
            const sg_symbol *symbol = &p->given->symbols.items[data.items[i]];
            sg_int end = corner >> i & 1 ? sg_symbol_high(symbol) : sg_symbol_low(symbol);
            exists &= sg_int_finite(end);
            values[data.items[i]] = exists ? sg_term_int(work, terms, end) : NULL;
        }
        if (exists)
            SG_PUSH(work, corners, sg_holds(work, terms, sg_substitute(work, terms, test, values)));
    }
    const sg_term *all = sg_term_join(work, terms, SG_AND, &corners);
    return never(p, sg_term_binary(work, terms, SG_AND, all, sg_fails(work, terms, test))) ? all
                                                                                           : NULL;
}

/* A condition without the data that implies the test, or NULL. The parts of an `or` may be taken
 * one by one only if none can raise. */
static const sg_term *without_data(const prover *p, const sg_term *test, int depth) {
    sg_work *work = p->work;
    sg_terms *terms = &p->given->terms;
    if (!sg_mentions_data_dependent(work, p->given, test))
        return test;
    if (never(p, sg_fails(work, terms, test)))
        return sg_term_truth(work, terms, true);
    if (depth == DEEPEST || (test->op != SG_AND && (test->op != SG_OR || test->may_raise)))
        return at_corners(p, test);
    sg_term_list parts = {0};
    for (size_t i = 0; i < test->count; i++) {
        const sg_term *part = without_data(p, test->args[i], depth + 1);
        if (part)
            SG_PUSH(work, parts, part);
        else if (test->op == SG_AND)
            return NULL;
    }
    return parts.count ? sg_term_join(work, terms, test->op, &parts) : NULL;
}

static void vouch_for_guards(sg_work *work, const sg_contract *contract, sg_scope *scope,
                             sg_vouched *found) {
    sg_index_list on_data = {0};
    for (size_t i = 0; i < contract->guards.count; i++)
        if (sg_mentions_data_dependent(work, scope, contract->guards.items[i].term))
            SG_PUSH(work, on_data, i);
    if (!on_data.count)
        return;
    prover p = {work, sg_scope_fork(work, scope)};
    for (size_t i = 0, next = 0; i < contract->guards.count; i++) {
        if (next < on_data.count && on_data.items[next] == i)
            next++;
        else
            sg_scope_assume(work, p.given, contract->guards.items[i].term);
    }
    for (size_t i = 0; i < on_data.count; i++) {
        const sg_guard *guard = &contract->guards.items[on_data.items[i]];
        const sg_term *enough = without_data(&p, guard->term, 0);
        if (!enough)
            SG_PUSH(
                work, found->doubts,
                sg_format(work, "%s needs %s, which the data decide",
                          guard->origin && guard->origin->node ? guard->origin->node : "the model",
                          sg_describe_term(work, scope, guard->term)));
        else if (enough->op != SG_CONSTANT || !enough->integer.small)
            found->guards[on_data.items[i]] = enough;
        sg_scope_assume(work, p.given, guard->term);
    }
    const sg_term **same = SG_NEW(work, const sg_term *, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++)
        same[i] = sg_term_symbol(work, &scope->terms, i);
    for (size_t i = 0; i < contract->guards.count; i++)
        if (found->guards[i])
            found->guards[i] = sg_substitute(work, &scope->terms, found->guards[i], same);
}

sg_vouched sg_vouch(sg_work *work, const sg_contract *contract, sg_scope *scope) {
    sg_vouched found = {.guards = SG_NEW_ZEROED(work, const sg_term *, contract->guards.count)};
    if (contract->framework != SG_ONNX)
        return found;
    vouch_for_guards(work, contract, scope, &found);
    for (size_t i = 0; i < contract->unexamined.count; i++) {
        const sg_unchecked *item = &contract->unexamined.items[i];
        if (item->unless && !sg_mentions_data_dependent(work, scope, item->unless))
            SG_PUSH(work, found.examined, item->unless);
        else if (item->kind != SG_NEWER_RUNTIME) /* which is the same at every size */
            SG_PUSH(work, found.doubts,
                    sg_format(work, "%s (--allow %s waives that)", item->message,
                              sg_unchecked_names[item->kind]));
    }
    return found;
}

sg_contract sg_waive(sg_work *work, const sg_contract *contract, unsigned allowed) {
    sg_contract waived = *contract;
    waived.unexamined.count = waived.unexamined.capacity = 0;
    for (size_t i = 0; i < contract->unexamined.count; i++)
        if (!(allowed >> contract->unexamined.items[i].kind & 1))
            SG_PUSH(work, waived.unexamined, contract->unexamined.items[i]);
    return waived;
}
