#include "guards/base/budget.h"

enum {
    CHEAP_SHARES = 4,
    REPORTING_NANOSECONDS = 60000000,
    NANOSECONDS_AFTER_A_STALL = 15000000,
    NANOSECONDS_TO_REPORT_AN_ITEM = 15000
};

static const sg_finding out_of_time = {.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME};

sg_budget sg_share(const sg_work *work, size_t parts) {
    int64_t now = sg_clock(work);
    if (parts <= 1 || now >= work->deadline)
        return (sg_budget){work->deadline, false};
    return (sg_budget){now + (work->deadline - now) / (int64_t)parts, false};
}

sg_budget sg_cheap_share(const sg_work *work, size_t parts) {
    return (sg_budget){sg_share(work, parts).deadline, true};
}

void sg_check_room(sg_work *work) {
    sg_check_budget(work);
    if (work->arena.limit && work->arena.bytes > work->arena.limit / 2)
        sg_fail(work, SG_TIMEOUT, "the request ran out of memory for searching");
}

bool sg_run_on(sg_work *work, sg_budget budget, void (*body)(sg_work *, void *), void *data) {
    int64_t deadline = work->deadline;
    sg_oracle *oracle = work->oracle;
    if (budget.deadline < deadline)
        work->deadline = budget.deadline;
    if (budget.cheap)
        work->oracle = NULL;
    sg_status status = sg_try(work, body, data);
    work->deadline = deadline;
    work->oracle = oracle;
    if (status == SG_TIMEOUT)
        sg_note_ran_out(work);
    else if (status != SG_OK)
        sg_fail_again(work);
    return status == SG_OK;
}

typedef struct search {
    const sg_scope *scope;
    const sg_term *goal;
    sg_finding finding;
} search;

static void run_search(sg_work *work, void *data) {
    search *wanted = data;
    wanted->finding = sg_search(work, wanted->scope, wanted->goal);
}

/* A search that needs too much memory gives it back, and is unsettled. */
static void run_search_in_bounds(sg_work *work, void *data) {
    search *wanted = data;
    sg_check_room(work);
    sg_arena_mark mark = sg_arena_here(&work->arena);
    sg_status status = sg_try(work, run_search, wanted);
    if (status == SG_LIMIT) {
        sg_arena_release(&work->arena, mark);
        wanted->finding.reason = SG_UNSUPPORTED;
    } else if (status != SG_OK) {
        sg_fail_again(work);
    }
}

sg_finding sg_search_on(sg_work *work, sg_budget budget, const sg_scope *scope,
                        const sg_term *goal) {
    search wanted = {scope, goal, out_of_time};
    sg_run_on(work, budget, run_search_in_bounds, &wanted);
    return wanted.finding;
}

static void settle(sg_work *work, void *scope) {
    sg_settle(work, scope);
    sg_update_mentions(work, scope);
}

void sg_settle_on(sg_work *work, sg_budget budget, sg_scope *scope) {
    sg_run_on(work, budget, settle, scope);
}

sg_finding sg_search_point(sg_work *work, sg_budget budget, const sg_scope *scope) {
    sg_scope *fork = sg_scope_fork(work, scope);
    return sg_search_on(work, budget, fork, sg_term_truth(work, &fork->terms, true));
}

/* Returns the index of the goal that stopped it, or the number of goals. */
static size_t search_goals(sg_work *work, const sg_scope *scope, const sg_term_list *goals,
                           sg_finding *findings, bool stop_at_first) {
    /* A lone goal has nobody to starve, and under `verify` cheap proofs need Z3 as well. */
    bool cheap_first = goals->count > 1 && !work->verify;
    size_t open = 0;
    for (size_t i = 0; i < goals->count; i++) {
        findings[i] = cheap_first ? sg_search_on(work, sg_cheap_share(work, CHEAP_SHARES), scope,
                                                 goals->items[i])
                                  : out_of_time;
        if (stop_at_first && findings[i].outcome == SG_FOUND)
            return i;
        open += findings[i].outcome == SG_UNSETTLED;
    }
    for (size_t i = 0; open && i < goals->count; i++) {
        if (findings[i].outcome != SG_UNSETTLED)
            continue;
        if (work->oracle || findings[i].reason == SG_OUT_OF_TIME)
            findings[i] = sg_search_on(work, sg_share(work, open), scope, goals->items[i]);
        if (stop_at_first && findings[i].outcome == SG_FOUND)
            return i;
        open--;
    }
    return goals->count;
}

void sg_search_each(sg_work *work, const sg_scope *scope, const sg_term_list *goals,
                    sg_finding *findings) {
    search_goals(work, scope, goals, findings, false);
}

sg_finding sg_search_any(sg_work *work, const sg_scope *scope, sg_term_list *goals) {
    sg_arena_mark mark = sg_arena_here(&work->arena);
    sg_finding *findings = SG_NEW(work, sg_finding, goals->count);
    size_t found = search_goals(work, scope, goals, findings, true);
    if (found < goals->count) {
        const sg_term *first = goals->items[0];
        goals->items[0] = goals->items[found];
        goals->items[found] = first;
        return findings[found];
    }
    sg_finding overall = {.outcome = SG_NONE};
    for (size_t i = 0; i < goals->count; i++)
        if (findings[i].outcome == SG_UNSETTLED)
            overall = findings[i];
    sg_arena_release(&work->arena, mark);
    return overall;
}

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

void sg_allow_reporting(sg_work *work) {
    int64_t now = sg_clock(work), from = later(now, work->deadline);
    if (!work->report_by)
        work->report_by =
            from < INT64_MAX - REPORTING_NANOSECONDS ? from + REPORTING_NANOSECONDS : INT64_MAX;
    work->deadline = later(later(work->deadline, work->report_by), now + NANOSECONDS_AFTER_A_STALL);
}

void sg_leave_time_to_report(sg_work *work, size_t items) {
    int64_t deadline = work->deadline, half = later(deadline - sg_clock(work), 0) / 2;
    int64_t needed = (int64_t)items * NANOSECONDS_TO_REPORT_AN_ITEM;
    sg_allow_reporting(work);
    work->deadline = deadline - (needed < half ? needed : half);
}
