#include "guards/check/check.h"

#include "guards/base/budget.h"
#include "guards/base/limits.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "guards/base/words.h"
#include "guards/check/causes.h"
#include "guards/check/dim_lines.h"
#include "guards/check/nodes.h"
#include "solver/lang/eval.h"

typedef struct checker {
    const sg_contract *contract;
    const sg_contract *meant; /* which causes and fixes go by */
    sg_check result;
    sg_scope *declared; /* with static symbols at their hints */
    sg_scope *scope;    /* and narrowed by the guards on relaxed symbols */
    sg_index_list narrowing, judged;
    sg_index_list relaxed; /* the relaxed symbols that have two values in `scope` */
    sg_finding *findings;  /* of a failure, for each judged guard */
    bool *proved;          /* for each guard */
    sg_violations lone, grouped;
    bool fixable;
    sg_violation *current;
    const sg_fix *fix;
} checker;

static void leave_open(sg_work *work, checker *c, ptrdiff_t guard, sg_reason reason,
                       const char *what) {
    const char *message =
        sg_format(work, "could not prove %s: %s", what, sg_describe_reason(reason));
    SG_PUSH(work, c->result.unproved, (sg_open_question){guard, sg_reason_name(reason), message});
}

static void report_example(sg_work *work, checker *c, const sg_scope *scope) {
    SG_PUSH(work, c->result.violations, (sg_violation){.kind = SG_BAD_EXAMPLE, .scope = scope});
    c->fixable = false;
}

static bool is_relaxed(const sg_symbol *symbol) {
    return symbol->mode == SG_RELAXED && !symbol->data_dependent;
}

static bool narrows(sg_work *work, const sg_scope *scope, const sg_term *guard) {
    sg_index_list symbols = sg_symbols_of(work, guard);
    for (size_t i = 0; i < symbols.count; i++)
        if (!is_relaxed(&scope->symbols.items[symbols.items[i]]))
            return false;
    return symbols.count > 0;
}

/* The narrowing guards that fail `elsewhere` are to blame for the symbol's one value. */
static void report_pinned_relaxed(sg_work *work, checker *c, size_t symbol, const sg_int *point,
                                  const sg_int *elsewhere) {
    sg_violation violation = {
        .kind = SG_SPECIALIZED, .scope = c->declared, .at = elsewhere, .pinned = point};
    SG_PUSH(work, violation.symbols, symbol);
    for (size_t i = 0; i < c->narrowing.count; i++) {
        size_t guard = c->narrowing.items[i];
        if (!sg_value_true(sg_eval(work, c->contract->guards.items[guard].term, elsewhere))) {
            SG_PUSH(work, violation.guards, guard);
            c->proved[guard] = false;
        }
    }
    if (violation.guards.count)
        SG_PUSH(work, c->result.violations, violation);
}

static void require_two_values(sg_work *work, checker *c, const sg_int *point) {
    for (size_t i = 0; i < c->scope->symbols.count; i++) {
        if (!is_relaxed(&c->scope->symbols.items[i]))
            continue;
        sg_finding other = sg_search_other_value(work, c->scope, i, point[i]);
        if (other.outcome == SG_FOUND) {
            SG_PUSH(work, c->relaxed, i);
            continue;
        }
        if (other.outcome == SG_NONE)
            other = sg_search_other_value(work, c->declared, i, point[i]);
        c->fixable &= other.outcome == SG_NONE;
        if (other.outcome == SG_FOUND) {
            report_pinned_relaxed(work, c, i, point, other.point);
        } else if (other.outcome == SG_UNSETTLED) {
            const char *name = c->scope->symbols.items[i].name;
            leave_open(work, c, -1, other.reason,
                       sg_format(work, "that %s keeps two values", name));
        }
    }
}

static void check_example(sg_work *work, checker *c) {
    if (!sg_has_example(c->scope))
        return;
    sg_finding example = sg_search_example(work, c->scope);
    if (example.outcome == SG_NONE)
        report_example(work, c, c->scope);
    else if (example.outcome == SG_UNSETTLED)
        leave_open(work, c, -1, example.reason, "that the example is declared");
    c->fixable &= example.outcome == SG_FOUND;
}

/* Guards that would narrow the scope to nothing are judged like any other. */
static void narrow(sg_work *work, checker *c) {
    sg_finding some = {.outcome = SG_NONE};
    if (c->narrowing.count)
        some = sg_search_point(work, sg_share(work, 2), c->scope);
    if (some.outcome == SG_NONE) {
        for (size_t i = 0; i < c->narrowing.count; i++)
            SG_PUSH(work, c->judged, c->narrowing.items[i]);
        c->narrowing.count = 0;
        c->scope = sg_scope_fork(work, c->declared);
    }
    for (size_t i = 0; i < c->narrowing.count; i++)
        c->proved[c->narrowing.items[i]] = true;
    if (some.outcome == SG_UNSETTLED) {
        leave_open(work, c, -1, some.reason, "that the guards leave the relaxed symbols a value");
        c->fixable = false;
    } else if (sg_settle(work, c->scope)) {
        require_two_values(work, c, c->scope->point.items);
    } else if (some.outcome == SG_FOUND) {
        require_two_values(work, c, some.point);
    }
}

static void settle_scope(sg_work *work, void *data) {
    checker *c = data;
    sg_settle(work, c->contract->scope);
    sg_scope *declared = sg_scope_fork(work, c->contract->scope);
    bool has_points = sg_fix_at_hints(work, declared, SG_STATIC);
    if (!has_points || (!declared->settled &&
                        sg_search_point(work, sg_share(work, 2), declared).outcome == SG_NONE)) {
        report_example(work, c, c->contract->scope);
        c->judged.count = c->narrowing.count = 0;
        return;
    }
    sg_settle(work, declared);
    c->declared = declared;
    sg_term_list narrowing = sg_guards_at(work, c->contract, &c->narrowing);
    c->scope = sg_scope_where(work, c->declared, &narrowing);
    check_example(work, c);
    narrow(work, c);
}

static void judge_guards(sg_work *work, void *data) {
    checker *c = data;
    sg_scope *fork = sg_scope_fork(work, c->scope);
    sg_term_list failures = sg_guards_at(work, c->contract, &c->judged);
    for (size_t i = 0; i < failures.count; i++)
        failures.items[i] = sg_fails(work, &fork->terms, failures.items[i]);
    sg_search_each(work, fork, &failures, c->findings);
    sg_judge_in_order(work, c->contract, c->scope, &c->judged, c->findings);
}

static void collect_findings(sg_work *work, checker *c) {
    for (size_t i = 0; i < c->judged.count; i++) {
        size_t guard = c->judged.items[i];
        const sg_finding *finding = &c->findings[i];
        if (finding->outcome == SG_NONE)
            c->proved[guard] = true;
        else if (finding->outcome == SG_FOUND)
            SG_PUSH(work, c->lone,
                    sg_lone_violation(work, c->contract, c->scope, guard, finding->point));
        else
            leave_open(
                work, c, (ptrdiff_t)guard, finding->reason,
                sg_describe_term(work, c->contract->scope, c->contract->guards.items[guard].term));
    }
    for (size_t i = 0; i < c->contract->guards.count; i++)
        c->result.proved += c->proved[i];
}

static void group(sg_work *work, void *data) {
    checker *c = data;
    c->meant = sg_as_meant(work, c->contract, c->scope);
    c->grouped = sg_group_by_cause(work, c->meant, &c->lone);
}

static void put_limits_first(sg_work *work, void *data) {
    checker *c = data;
    sg_put_small_sizes_last(work, c->contract, &c->result.violations);
}

static bool is_allowed(const checker *c, const sg_unchecked *item) {
    return c->result.allowed >> item->kind & 1;
}

/* Adds the conditions under which all that counts was examined. */
static void add_unchecked(sg_work *work, const checker *c, sg_term_list *guards) {
    for (size_t i = 0; i < c->contract->unexamined.count; i++) {
        const sg_unchecked *item = &c->contract->unexamined.items[i];
        if (item->unless && !is_allowed(c, item))
            SG_PUSH(work, *guards, item->unless);
    }
}

static void shrink_current(sg_work *work, void *data) {
    checker *c = data;
    sg_check_room(work);
    if (sg_guard_waits(&c->contract->guards.items[c->current->guards.items[0]]))
        sg_shrink_to_first_node(work, c->contract, c->proved, c->current);
    else
        sg_shrink_violation(work, c->contract, c->current);
}

static sg_term_list guards_to_meet(sg_work *work, const checker *c, const sg_contract *contract) {
    sg_term_list guards = {0};
    for (size_t i = 0; i < c->judged.count; i++)
        if (c->findings[i].outcome != SG_NONE)
            SG_PUSH(work, guards, contract->guards.items[c->judged.items[i]].term);
    add_unchecked(work, c, &guards);
    return guards;
}

/* If what the nodes were meant for cannot all hold, what they need still may. */
static void find_fix(sg_work *work, void *data) {
    checker *c = data;
    for (const sg_contract *by = c->meant; by && !c->fix;
         by = by == c->contract ? NULL : c->contract) {
        sg_term_list guards = guards_to_meet(work, c, by);
        if (c->contract->framework == SG_ONNX) {
            sg_find_model_fix(work, c->scope, &guards, &c->fix);
            continue;
        }
        sg_finding example = sg_search_example(work, sg_scope_where(work, c->scope, &guards));
        if (example.outcome == SG_FOUND)
            sg_find_fix(work, c->scope, &guards, example.point, &c->fix);
    }
}

/* What the fix cannot settle is waived, in the open. */
static sg_strings all_flags(sg_work *work, const checker *c, const sg_scope *fixed) {
    sg_strings flags = c->contract->declared_by, own = sg_fix_flags(work, fixed, c->fix);
    unsigned waived = 0;
    flags.capacity = 0;
    for (size_t i = 0; i < own.count; i++)
        SG_PUSH(work, flags, own.items[i]);
    for (size_t i = 0; i < c->contract->unexamined.count; i++) {
        const sg_unchecked *item = &c->contract->unexamined.items[i];
        waived |= (unsigned)(!item->unless || is_allowed(c, item)) << item->kind;
    }
    for (size_t kind = 0; sg_unchecked_names[kind]; kind++)
        if (waived >> kind & 1)
            SG_PUSH(work, flags, sg_format(work, "--allow=%s", sg_unchecked_names[kind]));
    return flags;
}

static void publish_fix(sg_work *work, void *data) {
    checker *c = data;
    sg_scope *fixed = sg_fixed_scope(work, c->scope, c->fix);
    for (size_t i = 0; i < c->relaxed.count; i++) {
        size_t symbol = c->relaxed.items[i];
        if (sg_search_other_value(work, fixed, symbol, c->fix->anchor[symbol]).outcome != SG_FOUND)
            return;
    }
    c->result.flags = all_flags(work, c, fixed);
    c->result.fix = c->fix;
    c->result.dim_lines = c->contract->framework == SG_ONNX
                              ? sg_flag_lines(work, fixed, c->fix)
                              : sg_dim_lines(work, fixed, c->fix->anchor);
}

static void move_to_edges(sg_work *work, void *data) {
    checker *c = data;
    sg_move_to_edges(work, c->contract, &c->result);
}

static void find_what_holds(sg_work *work, void *data) {
    checker *c = data;
    sg_violation *violation = c->current;
    sg_check_room(work);
    sg_term_list guards = sg_guards_at(work, c->meant, &violation->guards);
    const sg_int *anchor = sg_find_anchor(work, sg_scope_where(work, violation->scope, &guards));
    if (anchor)
        sg_find_fix(work, violation->scope, &guards, anchor, &violation->holds);
}

/* Each violation gets an equal share of the time, and `spare` more shares are kept back. */
static void for_each_violation(sg_work *work, checker *c, size_t spare, bool cheap,
                               void (*body)(sg_work *, void *)) {
    sg_violations *violations = &c->result.violations;
    for (size_t i = 0; i < violations->count; i++) {
        sg_budget budget = {sg_share(work, violations->count - i + spare).deadline, cheap};
        c->current = &violations->items[i];
        if (c->current->kind != SG_BAD_EXAMPLE)
            sg_run_on(work, budget, body, c);
    }
}

/* What holds of one violation need not be the widest, so it is found without Z3. The fix stands in
 * where that fails, and for a model, whose other nodes may fail where one holds. */
static void explain_violations(sg_work *work, checker *c) {
    sg_violations *violations = &c->result.violations;
    for_each_violation(work, c, 3 * violations->count, false, shrink_current);
    sg_term_list unchecked = {0};
    add_unchecked(work, c, &unchecked);
    if (c->fixable && (c->lone.count || unchecked.count)) {
        sg_budget most = {work->deadline - (work->deadline - sg_clock(work)) / 8, false};
        sg_run_on(work, most, find_fix, c);
    }
    if (c->fix)
        sg_run_on(work, sg_share(work, 1), publish_fix, c);
    if (c->result.fix && c->contract->framework == SG_ONNX)
        sg_run_on(work, sg_share(work, 1), move_to_edges, c);
    if (c->contract->framework != SG_ONNX &&
        (!c->result.fix || violations->count > 1 || c->result.unproved.count))
        for_each_violation(work, c, 0, true, find_what_holds);
    for (size_t i = 0; i < violations->count; i++)
        if (!violations->items[i].holds)
            violations->items[i].holds = c->result.fix;
}

/* Each violation carries a whole point, so a contract with very many symbols gets fewer. */
static void omit_surplus(checker *c) {
    size_t most = 1 + SG_MAX_VALUES_IN_VIOLATIONS / (1 + c->contract->scope->symbols.count);
    most = most < SG_MAX_VIOLATIONS ? most : SG_MAX_VIOLATIONS;
    if (c->result.violations.count > most) {
        c->result.omitted = c->result.violations.count - most;
        c->result.violations.count = most;
    }
}

static void add_notes(sg_work *work, checker *c) {
    const sg_contract *contract = c->contract;
    for (size_t i = 0; i < contract->unread.count; i++)
        SG_PUSH(work, c->result.unproved,
                (sg_open_question){-1, "unread", contract->unread.items[i]});
    for (size_t i = 0; i < contract->unexamined.count; i++)
        if (!is_allowed(c, &contract->unexamined.items[i]))
            SG_PUSH(work, c->result.unproved,
                    (sg_open_question){-1, "unchecked", contract->unexamined.items[i].message});
    for (size_t i = 0; i < contract->notes.count; i++)
        SG_PUSH(work, c->result.notes, contract->notes.items[i]);
    for (size_t i = 0; i < c->narrowing.count; i++) {
        const sg_term *guard = c->contract->guards.items[c->narrowing.items[i]].term;
        if (c->proved[c->narrowing.items[i]])
            SG_PUSH(work, c->result.notes,
                    sg_format(work, "relaxed symbols are narrowed to %s",
                              sg_describe_term(work, c->contract->scope, guard)));
    }
}

sg_check sg_check_contract(sg_work *work, const sg_contract *contract, sg_check_options options) {
    checker c = {.contract = contract,
                 .meant = contract,
                 .result.allowed = options.allowed,
                 .fixable = !contract->unread.count};
    c.result.is_proved = c.proved = SG_NEW_ZEROED(work, bool, contract->guards.count);
    c.findings = SG_NEW(work, sg_finding, contract->guards.count);
    for (size_t i = 0; i < contract->guards.count; i++) {
        bool narrowing = narrows(work, contract->scope, contract->guards.items[i].term);
        sg_index_list *list = narrowing ? &c.narrowing : &c.judged;
        SG_PUSH(work, *list, i);
        c.findings[i] = (sg_finding){.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME};
    }
    sg_leave_time_to_report(work, contract->guards.count + contract->scope->symbols.count);
    bool settled = sg_run_on(work, sg_share(work, 2), settle_scope, &c);
    if (c.scope)
        sg_run_on(work, sg_share(work, 1), judge_guards, &c);

    int64_t deadline = work->deadline;
    sg_allow_reporting(work);
    if (!settled) {
        leave_open(work, &c, -1, SG_OUT_OF_TIME, "that the scope and its example are sound");
        c.fixable = false;
    }
    collect_findings(work, &c);
    work->deadline = deadline;

    c.grouped = c.lone;
    if (c.lone.count)
        sg_run_on(work, sg_share(work, 2), group, &c);
    for (size_t i = 0; i < c.grouped.count; i++)
        SG_PUSH(work, c.result.violations, c.grouped.items[i]);
    if (contract->framework == SG_ONNX && !options.brief)
        sg_run_on(work, sg_share(work, 8), put_limits_first, &c);
    omit_surplus(&c);
    if (!options.brief)
        explain_violations(work, &c);

    sg_allow_reporting(work);
    for (size_t i = 0; i < c.result.violations.count; i++)
        sg_word_violation(work, contract, &c.result.violations.items[i]);
    add_notes(work, &c);
    return c.result;
}

const char *sg_check_status(const sg_check *check) {
    return check->violations.count ? "violated" : check->unproved.count ? "unproved" : "ok";
}
