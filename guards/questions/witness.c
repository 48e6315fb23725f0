#include "guards/questions/witness.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "solver/lang/eval.h"

enum {
    NEAR = 16,
    VALUES_SCANNED = 64,
    SHRINKING_NANOSECONDS = 500000,
    RAISING_NANOSECONDS = 10000000
};

typedef struct {
    const sg_scope *scope;
    const sg_term *goal;
    const sg_int *point;
    bool proved;
} shrinking;

static sg_int nearest_to_zero(const sg_symbol *symbol) {
    return sg_int_min(sg_int_max(sg_symbol_low(symbol), sg_int_of(0)), sg_symbol_high(symbol));
}

static bool are_near(sg_work *work, sg_int a, sg_int b) {
    return sg_int_less(sg_int_abs(work, sg_int_sub(work, a, b)), sg_int_of(NEAR));
}

/* Up to twice its hint, a value is of a size that the caller thinks in. */
static bool is_small(sg_work *work, const sg_symbol *symbol, sg_int value) {
    sg_int hint = sg_int_abs(work, symbol->hint);
    return are_near(work, value, nearest_to_zero(symbol)) ||
           (symbol->has_hint &&
            !sg_int_less(sg_int_add(work, hint, hint), sg_int_abs(work, value)));
}

static bool all_are_small(sg_work *work, const sg_scope *scope, const sg_int *point) {
    for (size_t i = 0; i < scope->symbols.count; i++)
        if (!is_small(work, &scope->symbols.items[i], point[i]))
            return false;
    return true;
}

/* Tries the first few values of one symbol, and returns whether one serves. */
static bool scan(sg_work *work, shrinking *job, const sg_tape *goal, size_t index) {
    const sg_symbol *symbol = &job->scope->symbols.items[index];
    sg_value *values = SG_NEW(work, sg_value, goal->count);
    sg_int *point = sg_copy_point(work, job->scope, job->point);
    point[index] = nearest_to_zero(symbol);
    int step = sg_int_compare(job->point[index], point[index]);
    for (int i = 0; i < VALUES_SCANNED && !sg_int_equal(point[index], job->point[index]); i++) {
        sg_eval_steps(work, goal, 0, goal->count, point, values);
        if (sg_value_true(values[goal->roots[0]]) && sg_scope_has_point(work, job->scope, point)) {
            job->point = point;
            return true;
        }
        point[index] = sg_int_plus(work, point[index], step);
    }
    return sg_int_equal(point[index], job->point[index]);
}

static void make_small(sg_work *work, void *data) {
    shrinking *job = data;
    sg_tape goal = sg_tape_of(work, &job->goal, 1);
    bool done = true;
    for (size_t i = 0; i < job->scope->symbols.count; i++)
        done &= is_small(work, &job->scope->symbols.items[i], job->point[i]) ||
                scan(work, job, &goal, i);
    if (!done)
        sg_shrink(work, job->scope, job->goal, &job->point);
}

/* For what only adds to an answer: that it is cut short is not the request's limit. */
static void run_briefly(sg_work *work, int64_t nanoseconds, void (*body)(sg_work *, void *),
                        void *data) {
    bool cut_short = work->cut_short, ran_out = work->ran_out, counts_work = work->counts_work;
    int64_t deadline = work->deadline;
    if (!counts_work) /* so that the same point is shown on a busy machine */
        sg_count_work(work, nanoseconds, INT64_MAX);
    work->deadline = sg_clock(work) + nanoseconds;
    sg_oracle *oracle = work->oracle;
    work->oracle = NULL;
    sg_status status = sg_try(work, body, data);
    work->oracle = oracle;
    work->deadline = deadline;
    work->counts_work = counts_work;
    work->cut_short = cut_short || work->met_backstop;
    work->ran_out = ran_out;
    if (status != SG_OK && status != SG_TIMEOUT && status != SG_LIMIT)
        sg_fail_again(work);
}

const sg_int *sg_small_witness(sg_work *work, const sg_scope *scope, const sg_term *goal,
                               const sg_int *point) {
    shrinking job = {scope, goal, point, false};
    if (!all_are_small(work, scope, point))
        run_briefly(work, SHRINKING_NANOSECONDS, make_small, &job);
    return job.point;
}

static void make_least(sg_work *work, void *data) {
    shrinking *job = data;
    job->proved = sg_shrink_to_zero(work, job->scope, job->goal, &job->point);
}

sg_least_point sg_find_least_point(sg_work *work, sg_scope *scope) {
    const sg_term *anywhere = sg_term_truth(work, &scope->terms, true);
    sg_settle(work, scope);
    sg_finding finding = sg_search(work, scope, anywhere);
    if (finding.outcome == SG_NONE)
        sg_fail(work, SG_CONTRADICTION,
                "no point exists: the ranges and the assumptions contradict each other");
    shrinking job = {scope, anywhere, finding.point, false};
    if (finding.outcome == SG_FOUND)
        sg_run_on(work, sg_share(work, 1), make_least, &job);
    finding.point = job.point;
    return (sg_least_point){finding, job.proved};
}

typedef struct {
    sg_scope *scope;
    const sg_term *term, *goal;
    sg_finding finding;
} raising;

static void search_raising(sg_work *work, void *data) {
    raising *job = data;
    sg_terms *terms = &job->scope->terms;
    job->goal = sg_term_negate(work, terms, sg_in_domain(work, terms, job->term));
    sg_finding finding = sg_search(work, job->scope, job->goal);
    if (finding.outcome != SG_FOUND ||
        sg_eval(work, job->term, finding.point).kind == SG_VALUE_RAISES)
        job->finding = finding;
}

sg_finding sg_search_raising(sg_work *work, sg_scope *scope, const sg_term *term) {
    if (!term->may_raise)
        return (sg_finding){.outcome = SG_NONE};
    raising job = {scope, term, NULL, {.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME}};
    run_briefly(work, RAISING_NANOSECONDS, search_raising, &job);
    if (job.finding.outcome == SG_FOUND)
        job.finding.point = sg_small_witness(work, scope, job.goal, job.finding.point);
    return job.finding;
}
