#include "solver/decide.h"

#include "solver/lang/eval.h"
#include "solver/lang/rewrite.h"

const char *sg_verdict_name(sg_verdict verdict) {
    return verdict == SG_TRUE ? "true" : verdict == SG_FALSE ? "false" : "undecidable";
}

void sg_fail_always_raises(sg_work *work) {
    sg_fail(work, SG_CONTRADICTION,
            "the expression has no value: it raises at every point, as a division by zero does");
}

sg_decision sg_decide(sg_work *work, sg_scope *scope, const sg_term *question) {
    const sg_term *goals[] = {sg_term_negate(work, &scope->terms, question), question};
    sg_finding findings[2]; /* where it is false, and where it is true */
    sg_value value = {.kind = SG_VALUE_UNKNOWN};
    if (sg_settle(work, scope))
        value = sg_eval(work, question, scope->point.items);
    bool first = sg_value_true(value);
    if (sg_value_exists(value))
        findings[first] = (sg_finding){.outcome = SG_FOUND, .point = scope->point.items};
    else
        findings[first] = sg_search_within(work, scope, goals[first], 60);
    findings[!first] = sg_search(work, scope, goals[!first]);

    if (findings[0].outcome == SG_NONE && findings[1].outcome == SG_NONE)
        sg_fail_always_raises(work);
    for (int side = 0; side < 2; side++)
        if (findings[side].outcome == SG_NONE)
            return (sg_decision){.verdict = side ? SG_FALSE : SG_TRUE, .by = findings[side].by};
    sg_stage by = findings[0].by > findings[1].by ? findings[0].by : findings[1].by;
    for (int side = 0; side < 2; side++)
        if (findings[side].outcome == SG_UNSETTLED)
            return (sg_decision){.reason = findings[side].reason, .by = by};
    return (sg_decision){SG_UNDECIDABLE, SG_VARIES, findings[1].point, findings[0].point, by};
}

/* The question's value at a point where its symbols take their hints. */
static sg_value value_at_hints(sg_work *work, const sg_scope *scope, const sg_term *question) {
    sg_value none = {.kind = SG_VALUE_UNKNOWN};
    sg_index_list symbols = sg_symbols_of(work, question);
    sg_scope *hinted = sg_scope_fork(work, scope);
    for (size_t i = 0; i < symbols.count; i++) {
        if (!scope->symbols.items[symbols.items[i]].has_hint)
            return none;
        sg_scope_fix_at_hint(work, hinted, symbols.items[i]);
    }
    sg_finding example = sg_search(work, hinted, sg_term_truth(work, &hinted->terms, true));
    return example.outcome == SG_FOUND ? sg_eval(work, question, example.point) : none;
}

sg_fallback sg_guard_or(sg_work *work, sg_scope *scope, const sg_term *question, bool otherwise,
                        bool use_hints) {
    /* The hints go first, so that a search which uses up the time cannot change the answer. */
    sg_value hinted =
        use_hints ? value_at_hints(work, scope, question) : (sg_value){.kind = SG_VALUE_UNKNOWN};
    sg_fallback fallback = {.value = otherwise, .decision = sg_decide(work, scope, question)};
    if (fallback.decision.verdict != SG_UNDECIDABLE) {
        fallback.value = fallback.decision.verdict == SG_TRUE;
    } else if (sg_value_exists(hinted)) {
        fallback.value = sg_value_true(hinted);
        fallback.guard = fallback.value ? question : sg_term_negate(work, &scope->terms, question);
    }
    return fallback;
}
