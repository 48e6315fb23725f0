#include "solver/search.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/knowledge.h"
#include "solver/prove/consult.h"
#include "solver/prove/enumerate.h"
#include "solver/prove/hypotheses.h"
#include "solver/prove/intervals.h"
#include "solver/prove/reduce.h"
#include "solver/prove/refute.h"

#include <string.h>

enum {
    NEAR_FACTS = 6,
    /* Reducing looks at every fact, so it is for scopes that say much of few symbols. */
    FEWEST_REDUCED = 4,
    MOST_REDUCED = 512,
    MOST_SYMBOLS_REDUCED = 64
};

const char *sg_stage_name(sg_stage stage) {
    static const char *const names[] = {"none",   "normal_form", "intervals",   "trial_points",
                                        "linear", "case_split",  "enumeration", "z3"};
    return names[stage];
}

const char *sg_reason_name(sg_reason reason) {
    static const char *const names[] = {"none", "varies", "timeout", "unsupported",
                                        "worker_failed"};
    return names[reason];
}

typedef struct {
    const sg_scope *scope;
    const sg_term *goal;
    const sg_int *start;
    sg_tape goal_tape;
    sg_reduction *reduction; /* or NULL */
    sg_tape reduced_tape;    /* of the goal, in the reduction's scope; or else `goal_tape` */
    sg_problem problem;
    sg_trials *trials;
    sg_algebra *algebra; /* holds the whole problem, or is NULL */
    uint64_t quota;      /* of the running stage */
    sg_finding finding;
} search;

/* The stages evaluate the goal and the facts, and are meant to keep within the bounds. */
static bool within_bounds(const search *s) {
    for (size_t i = 0; i < s->problem.symbols.count; i++) {
        size_t index = s->problem.symbols.items[i];
        if (!sg_symbol_allows(&s->scope->symbols.items[index], s->trials->point[index]))
            return false;
    }
    return true;
}

static void conclude(search *s, sg_outcome outcome, sg_stage by) {
    if (outcome == SG_FOUND && !within_bounds(s))
        return;
    s->finding = (sg_finding){
        .outcome = outcome, .by = by, .point = outcome == SG_FOUND ? s->trials->point : NULL};
}

static void set_up(sg_work *work, search *s) {
    if (s->trials)
        return;
    s->problem = sg_problem_of(work, s->scope, s->goal, s->start);
    s->trials = sg_trials_new(work, &s->problem);
}

/* Whether the goal is true at one other point of its box: with each symbol at its least, or a
 * little above the start if it is there already. */
static bool true_in_a_corner(sg_work *work, const search *s) {
    const sg_tape *tape = &s->reduced_tape;
    sg_int *corner = SG_NEW(work, sg_int, s->scope->symbols.count);
    for (size_t i = 0; i < tape->count; i++) {
        if (tape->steps[i].term->op != SG_SYMBOL)
            continue;
        size_t index = tape->steps[i].term->index;
        sg_int low = sg_symbol_low(&s->scope->symbols.items[index]), start = s->start[index];
        corner[index] = sg_int_finite(low) && sg_int_less(low, start)
                            ? low
                            : sg_int_min(sg_int_plus(work, start, 2),
                                         sg_symbol_high(&s->scope->symbols.items[index]));
    }
    sg_value *values = SG_NEW(work, sg_value, tape->count);
    sg_eval_steps(work, tape, 0, tape->count, corner, values);
    return sg_value_true(values[tape->roots[0]]);
}

/* Most questions need only the ranges of their own symbols. */
static void normalise_alone(sg_work *work, void *data) {
    search *s = data;
    sg_arena_mark mark = sg_arena_here(&work->arena);
    if (true_in_a_corner(work, s))
        return;
    sg_algebra *algebra =
        sg_algebra_new(work, s->reduction ? sg_reduced_scope(s->reduction) : s->scope);
    sg_formula *goal =
        sg_step_truth(sg_translation_new(algebra, &s->reduced_tape, 1), s->reduced_tape.roots[0]);
    if (goal->kind == SG_F_FALSE || algebra->contradiction)
        conclude(s, SG_NONE, algebra->used_ranges ? SG_BY_INTERVALS : SG_BY_NORMAL_FORM);
    sg_arena_release(&work->arena, mark);
}

/* A compiler often asks what it has just assumed. */
static void look_among_facts(sg_work *work, void *data) {
    search *s = data;
    if (!s->scope->facts.count)
        return;
    const sg_term *opposite = sg_term_negate(work, &sg_scope_fork(work, s->scope)->terms, s->goal);
    for (size_t i = 0; i < s->scope->facts.count; i++)
        if (s->scope->facts.items[i].term == opposite)
            conclude(s, SG_NONE, SG_BY_NORMAL_FORM);
}

static const sg_term *reduced_goal(const search *s) {
    return s->reduced_tape.steps[s->reduced_tape.roots[0]].term;
}

static void reduce_goal(sg_work *work, void *data) {
    search *s = data;
    if (s->scope->facts.count < FEWEST_REDUCED || s->scope->facts.count > MOST_REDUCED ||
        s->scope->symbols.count > MOST_SYMBOLS_REDUCED || s->goal->op == SG_CONSTANT)
        return;
    sg_reduction *reduction = sg_reduction_of(work, s->scope);
    const sg_term *goal = sg_reduce(reduction, &s->goal_tape);
    if (goal != s->goal)
        s->reduced_tape = sg_tape_of(work, &goal, 1);
    s->reduction = reduction;
    if (goal->op == SG_CONSTANT && !goal->integer.small)
        conclude(s, SG_NONE, SG_BY_INTERVALS);
}

static void try_points(search *s, unsigned count) {
    if (sg_try_points(s->trials, count))
        conclude(s, SG_FOUND, SG_BY_TRIAL_POINTS);
}

static void try_first_points(sg_work *work, void *data) {
    set_up(work, data);
    try_points(data, 2);
}

static void try_more_points(sg_work *work, void *data) {
    set_up(work, data);
    try_points(data, UINT32_MAX);
}

static void adopt_ranges(search *s) {
    for (size_t i = 0; i < s->problem.symbols.count; i++)
        s->trials->ranges[i] =
            sg_find_symbol_atom(s->algebra, s->problem.symbols.items[i])->form.known.range;
}

/* Returns the algebra that holds the problem, or NULL if that has no point. */
static sg_algebra *reason_about(sg_work *work, search *s, const sg_problem *problem) {
    sg_translation *translation = sg_assume_facts(work, problem);
    sg_algebra *algebra = translation->algebra;
    if (!algebra->contradiction)
        sg_assume(algebra, sg_step_truth(translation, sg_goal_step(translation)), SG_FROM_GOAL);
    if (algebra->contradiction)
        conclude(s, SG_NONE, SG_BY_INTERVALS);
    else if (sg_refute_directly(algebra))
        conclude(s, SG_NONE, SG_BY_LINEAR);
    return s->finding.outcome == SG_NONE ? NULL : algebra;
}

/* Among many facts, a proof seldom needs more than the nearest few. */
static void reason_with_near_facts(sg_work *work, void *data) {
    search *s = data;
    if (s->reduction || !s->scope->mentions.facts || s->goal->op == SG_CONSTANT)
        return;
    sg_problem near = sg_problem_near(work, s->scope, s->goal, NEAR_FACTS);
    if (near.facts.count)
        reason_about(work, s, &near);
}

static void reason_with_reduced_facts(sg_work *work, void *data) {
    search *s = data;
    if (!s->reduction)
        return;
    sg_reduce_facts(s->reduction);
    const sg_scope *scope = sg_reduced_scope(s->reduction);
    sg_problem problem = sg_problem_of(work, scope, reduced_goal(s), s->start);
    reason_about(work, s, &problem);
}

static void reason_with_facts(sg_work *work, void *data) {
    search *s = data;
    set_up(work, s);
    s->algebra = reason_about(work, s, &s->problem);
    if (s->algebra)
        adopt_ranges(s);
}

static void split_and_try(sg_work *work, void *data) {
    search *s = data;
    (void)work;
    if (sg_refute_by_cases(s->algebra, sg_refute_directly)) {
        conclude(s, SG_NONE, SG_BY_CASE_SPLIT);
    } else if (!s->algebra->contradiction) {
        adopt_ranges(s);
        s->trials->done = 0;
        try_points(s, 8);
    }
}

/* What `body` assumes is taken back, however it ends. */
static void run_in_a_case(sg_work *work, search *s, void (*body)(sg_work *, void *)) {
    if (!s->algebra)
        return;
    unsigned done = s->trials->done;
    sg_case outermost = sg_open_case(s->algebra);
    sg_status status = sg_try(work, body, s);
    sg_close_case(s->algebra, &outermost);
    adopt_ranges(s);
    s->trials->done = done;
    if (status != SG_OK)
        sg_fail_again(work);
}

static void split_cases(sg_work *work, void *data) {
    run_in_a_case(work, data, split_and_try);
}

static void refute_with_products(sg_work *work, void *data) {
    search *s = data;
    (void)work;
    if (sg_refute_thoroughly(s->algebra))
        conclude(s, SG_NONE, SG_BY_LINEAR);
    else if (sg_refute_by_cases(s->algebra, sg_refute_thoroughly))
        conclude(s, SG_NONE, SG_BY_CASE_SPLIT);
}

static void reason_with_products(sg_work *work, void *data) {
    search *s = data;
    if (s->algebra && s->algebra->monomial_count > s->algebra->atoms.count)
        run_in_a_case(work, s, refute_with_products);
}

static void enumerate(sg_work *work, void *data) {
    search *s = data;
    set_up(work, s);
    sg_outcome outcome = sg_enumerate(s->trials, s->quota / 2);
    if (outcome != SG_UNSETTLED)
        conclude(s, outcome, SG_BY_ENUMERATION);
}

static void consult(sg_work *work, void *data) {
    search *s = data;
    if (!work->oracle)
        return;
    set_up(work, s);
    s->finding = sg_consult(s->trials, s->algebra);
    s->finding.point = s->finding.outcome == SG_FOUND ? s->trials->point : NULL;
}

/* Quotas are in steps, so that what a stage settles does not depend on the load of the machine. */
static const struct {
    void (*run)(sg_work *, void *);
    uint64_t steps, steps_per_term;
} stages[] = {
    {look_among_facts, 1000, 100},
    {reduce_goal, 1000, 100},
    {normalise_alone, 100000, 400},
    {reason_with_near_facts, 10000, 0},
    {try_first_points, 4000, 100},
    {reason_with_reduced_facts, 50000, 100},
    {reason_with_facts, 200000, 1000},
    {try_more_points, 4000, 20},
    {enumerate, 20000, 0},
    {split_cases, 150000, 100},
    {try_more_points, 60000, 100},
    {reason_with_products, 500000, 100},
    {enumerate, 2000000, 0},
    {consult, UINT32_MAX, 10000},
};

static bool starts_at_solution(sg_work *work, const search *s) {
    const sg_scope *scope = s->scope;
    sg_value *values = SG_NEW(work, sg_value, s->goal_tape.count);
    sg_eval_steps(work, &s->goal_tape, 0, s->goal_tape.count, s->start, values);
    if (!sg_value_true(values[s->goal_tape.roots[0]]))
        return false;
    bool moved = false;
    for (size_t i = 0; s->start != scope->point.items && i < scope->point.count; i++)
        moved |= !sg_int_equal(s->start[i], scope->point.items[i]);
    return sg_scope_facts_hold(work, scope, moved ? 0 : scope->facts_at_point, s->start);
}

static void run_stages(sg_work *work, void *data) {
    search *s = data;
    s->start = sg_starting_point(work, s->scope);
    if (!s->start) {
        conclude(s, SG_NONE, SG_BY_INTERVALS);
        return;
    }
    s->reduced_tape = s->goal_tape = sg_tape_of(work, &s->goal, 1);
    if (sg_intervals_refute(work, s->scope, &s->goal_tape))
        conclude(s, SG_NONE, SG_BY_INTERVALS);
    else if (starts_at_solution(work, s))
        s->finding = (sg_finding){.outcome = SG_FOUND, .point = s->start, .by = SG_BY_TRIAL_POINTS};
    for (size_t i = 0; i < SG_COUNT_OF(stages) && s->finding.outcome == SG_UNSETTLED; i++) {
        size_t terms =
            s->trials ? s->problem.tape.size / 2
                      : s->goal_tape.size / 2 + s->scope->terms.next_id + s->scope->facts.count;
        s->quota = stages[i].steps + stages[i].steps_per_term * terms;
        sg_try_within(work, s->quota, stages[i].run, s);
    }
    if (work->verify && work->oracle && s->finding.outcome == SG_NONE &&
        s->finding.by != SG_BY_Z3) {
        set_up(work, s);
        sg_verify_none(s->trials, s->finding.by);
    }
}

/* Moves the point to memory from before the search. False if it needs limbs from after. */
static bool keep_point(search *s, sg_int *kept) {
    const sg_int *point = s->finding.point;
    if (!point || point == s->scope->point.items)
        return true;
    if (!sg_ints_stand_alone(point, s->scope->symbols.count))
        return false;
    s->finding.point = memcpy(kept, point, s->scope->symbols.count * sizeof *point);
    return true;
}

sg_finding sg_search(sg_work *work, const sg_scope *scope, const sg_term *goal) {
    sg_arena_mark before = sg_arena_here(&work->arena);
    sg_int *kept = SG_NEW(work, sg_int, scope->symbols.count);
    sg_arena_mark after = sg_arena_here(&work->arena);
    search s = {.scope = scope,
                .goal = goal,
                .finding = {.outcome = SG_UNSETTLED, .reason = SG_UNSUPPORTED}};
    uint64_t outer_limit = work->step_limit;
    work->step_limit = UINT64_MAX;
    sg_status status = sg_try(work, run_stages, &s);
    work->step_limit = outer_limit;
    if (status != SG_OK && status != SG_TIMEOUT)
        sg_fail_again(work);
    if (status == SG_TIMEOUT && s.finding.outcome == SG_UNSETTLED)
        s.finding.reason = SG_OUT_OF_TIME;
    assert((s.finding.outcome == SG_FOUND) == (s.finding.point != NULL));
    if (s.finding.outcome == SG_UNSETTLED && s.finding.reason != SG_UNSUPPORTED)
        work->cut_short = true;
    work->ran_out |= s.finding.outcome == SG_UNSETTLED && s.finding.reason == SG_OUT_OF_TIME;
    if (keep_point(&s, kept))
        sg_arena_release(&work->arena, s.finding.point == kept ? after : before);
    return s.finding;
}

sg_finding sg_search_within(sg_work *work, const sg_scope *scope, const sg_term *goal,
                            int percent) {
    int64_t deadline = work->deadline, now = sg_clock(work);
    if (deadline > now)
        work->deadline = now + (deadline - now) / 100 * percent;
    sg_finding finding = sg_search(work, scope, goal);
    work->deadline = deadline;
    return finding;
}
