/* The provers and the methods on them, against the evaluator at sampled points. */
#include "solver/algebra/assume.h"
#include "solver/bounds.h"
#include "solver/decide.h"
#include "solver/prove/hypotheses.h"
#include "solver/prove/intervals.h"
#include "solver/prove/reduce.h"
#include "solver/prove/refute.h"
#include "solver/simplify.h"
#include "tests/unit/solver/generate.h"

/* Each holds for some signs or ranges, and fails for others. */
static const char *const claims[] = {
    "P",
    "A R B",
    "A*B R A*C",
    "A//C R B//C",
    "A//B R A//C",
    "A % B R A",
    "A*B//C R A*(B//C)",
    "(A + B)//C R A//C + B//C",
    "(A % C + B) % C R (A + B) % C",
    "max(A, B)*C R max(A*C, B*C)",
    "min(A, B) % J R A % J",
    "A*A + J R B*K",
    "A//J*J + K R A",
    "abs(A + B) R abs(A) + abs(B)",
    "(A & B) R A",
    "(A | M) R A",
    "A << b % 5 R A",
    "A*(A + 1) % 2 R S",
    "not P or Q",
    "math.ceil(A/B)*B R A",
    "int(F) R A",
    "F R B",
    "(A if P else B) R C",
    "A % (B*C) % B R A % B",
    "A//B//C R A//C//B",
    "A % B*C + A//B R B*C",
    "A*B + C % B R D*B",
    "(A + c) % b R A % b",
    "math.gcd(A, B) R A % B",
    "math.lcm(A, B) R A*B",
    "math.isqrt(A)*B R A",
    "1 << int.bit_length(A) R 2*A",
    "B % (A & -A) R S",
    "(A & A - 1) R B",
    "(A ^ B) % 8 R (C ^ B) % 8",
};

typedef struct {
    generator *g;
    const char *scope_text, *text;
    sg_scope *scope;
    const sg_term *term;
    sg_int point[3];
    sg_value value;
    unsigned counted; /* what each test counts, so that it cannot pass by doing nothing */
} trial;

/* Moves to the next sampled point at which the term has a value. */
static bool next_point(sg_work *work, trial *t, int *tries) {
    while (++*tries <= 200) {
        random_values(t->g, t->scope, t->point);
        t->value = sg_eval(work, t->term, t->point);
        if (sg_value_exists(t->value) && sg_scope_has_point(work, t->scope, t->point))
            return true;
    }
    return false;
}

static void require(sg_work *work, const trial *t, bool holds, const char *what) {
    if (!holds)
        fail_msg("%s for %s in [%s] at %s", what, t->text, t->scope_text,
                 point_text(work, t->point));
}

/* A contradiction is right only if no sampled point has a value. */
static unsigned run_trials(sg_work *work, const char *const *patterns, size_t count,
                           unsigned rounds, void (*check)(sg_work *, void *)) {
    generator g = {work, {test_seed()}};
    trial t = {.g = &g};
    for (unsigned round = 0; round < rounds; round++) {
        sg_arena_mark mark = sg_arena_here(&work->arena);
        t.scope_text = random_scope(&g, 3);
        t.text = fill(&g, patterns[round % count]);
        t.scope = scope_of(work, t.scope_text);
        t.term = term_of(work, t.scope, t.text);
        sg_status status = sg_try(work, check, &t);
        int tries = 0;
        require(work, &t,
                status == SG_OK || (status == SG_CONTRADICTION && !next_point(work, &t, &tries)),
                work->error.message);
        sg_arena_release(&work->arena, mark);
    }
    return t.counted;
}

/* With no trial points before them, the provers meet many goals that do have solutions. */
static void refute_alone(sg_work *work, void *data) {
    trial *t = data;
    sg_problem problem = sg_problem_of(work, t->scope, t->term, sg_starting_point(work, t->scope));
    sg_translation *translation = sg_assume_facts(work, &problem);
    sg_algebra *algebra = translation->algebra;
    sg_assume(algebra, sg_step_truth(translation, sg_goal_step(translation)), SG_FROM_GOAL);
    if (!sg_refute_thoroughly(algebra) && !sg_refute_by_cases(algebra, sg_refute_thoroughly))
        return;
    t->counted++;
    for (int tries = 0; next_point(work, t, &tries);)
        require(work, t, !sg_value_true(t->value), "a solution was refuted");
}

static void check_refutation(sg_work *work, void *data) {
    sg_try_within(work, 100000, refute_alone, data);
}

static void what_is_refuted_has_no_solution(sg_work *work) {
    unsigned rounds = test_rounds(4000);
    assert_true(run_trials(work, claims, SG_COUNT_OF(claims), rounds, check_refutation) >
                rounds / 5);
}

static void check_intervals(sg_work *work, void *data) {
    trial *t = data;
    sg_tape tape = sg_tape_of(work, &t->term, 1);
    if (!sg_intervals_refute(work, t->scope, &tape))
        return;
    t->counted++;
    for (int tries = 0; next_point(work, t, &tries);)
        require(work, t, !sg_value_true(t->value), "intervals refuted a solution");
}

static void word_intervals_refute_no_solution(sg_work *work) {
    static const char *const patterns[] = {"P",
                                           "A*B R C",
                                           "A + B R 2305843009213693952",
                                           "A*J R -2305843009213693953",
                                           "A*B//C R J",
                                           "A % B R C",
                                           "A*A*a % 9223372036854775807 R 2305843009213693951*S",
                                           "not (P and Q or A)",
                                           "A*B - C*D"};
    unsigned rounds = test_rounds(20000);
    assert_true(run_trials(work, patterns, SG_COUNT_OF(patterns), rounds, check_intervals) >
                rounds / 20);
}

/* Each fact is about a part of the term, and is made to hold at one sampled point. */
static void assume_things_of_parts(sg_work *work, trial *t) {
    sg_tape tape = sg_tape_of(work, &t->term, 1);
    sg_terms *terms = &t->scope->terms;
    for (int i = 0; i < 4; i++) {
        const sg_term *part = tape.steps[sg_random_below(&t->g->random, tape.count)].term;
        const sg_term *other = term_of(work, t->scope, fill(t->g, i ? "S" : "J*b + S"));
        sg_value value = sg_eval(work, part, t->point);
        if (i == 1 && value.kind == SG_VALUE_INTEGER)
            other = sg_term_int(work, terms, value.integer);
        sg_op op = i < 2 ? SG_EQ : (sg_op)(SG_EQ + sg_random_below(&t->g->random, 6));
        const sg_term *fact = i % 2 ? sg_term_binary(work, terms, op, other, part)
                                    : sg_term_binary(work, terms, op, part, other);
        if (sg_value_true(sg_eval(work, fact, t->point)))
            sg_scope_assume(work, t->scope, fact);
    }
}

static void check_reduction(sg_work *work, void *data) {
    trial *t = data;
    int tries = 0;
    if (!next_point(work, t, &tries))
        return;
    assume_things_of_parts(work, t);
    sg_reduction *reduction = sg_reduction_of(work, t->scope);
    sg_tape tape = sg_tape_of(work, &t->term, 1);
    const sg_term *reduced = sg_reduce(reduction, &tape);
    sg_reduce_facts(reduction);
    t->counted += reduced != t->term;
    do {
        sg_value value = sg_eval(work, reduced, t->point);
        require(work, t,
                value.kind == t->value.kind && (value.kind != SG_VALUE_INTEGER ||
                                                sg_int_equal(value.integer, t->value.integer)),
                "reducing changed the value");
        require(work, t, sg_scope_has_point(work, sg_reduced_scope(reduction), t->point),
                "a reduced fact is false");
    } while (next_point(work, t, &tries));
}

static void reducing_keeps_every_value_and_fact(sg_work *work) {
    static const char *const patterns[] = {"A",
                                           "P",
                                           "max(A, B) + min(A, S)",
                                           "A if P else B",
                                           "a//A + a % B",
                                           "P and A R A",
                                           "int(F) + A",
                                           "P or Q",
                                           "a*b - A"};
    unsigned rounds = test_rounds(6000);
    assert_true(run_trials(work, patterns, SG_COUNT_OF(patterns), rounds, check_reduction) >
                rounds / 4);
}

static void check_decision(sg_work *work, void *data) {
    trial *t = data;
    sg_decision decision = sg_decide(work, t->scope, t->term);
    t->counted += decision.verdict == SG_UNDECIDABLE && decision.reason != SG_VARIES;
    if (decision.reason == SG_VARIES)
        require(work, t,
                sg_scope_has_point(work, t->scope, decision.true_at) &&
                    sg_scope_has_point(work, t->scope, decision.false_at) &&
                    sg_value_true(sg_eval(work, t->term, decision.true_at)) &&
                    sg_value_false(sg_eval(work, t->term, decision.false_at)),
                "a reported point is wrong");
    for (int tries = 0; decision.verdict != SG_UNDECIDABLE && next_point(work, t, &tries);)
        require(work, t, sg_value_true(t->value) == (decision.verdict == SG_TRUE),
                "the verdict is wrong");
}

static void verdicts_hold_and_most_need_no_z3(sg_work *work) {
    unsigned rounds = test_rounds(1000);
    assert_true(run_trials(work, claims, SG_COUNT_OF(claims), rounds, check_decision) <
                rounds / 20);
}

static const char *const values[] = {
    "A",      "A + B",         "A*B % C", "A//B",   "max(A, B) - A", "A - A % J",
    "A*J//K", "A if P else B", "P",       "int(F)", "A & M"};

static void check_bounds(sg_work *work, void *data) {
    trial *t = data;
    sg_bounds bounds = sg_find_bounds(work, t->scope, t->term);
    t->counted += bounds.exact;
    const sg_int *ends[] = {bounds.min_at, bounds.max_at},
                 wanted[] = {bounds.range.min, bounds.range.max};
    for (size_t side = 0; side < 2; side++)
        require(work, t,
                !ends[side] ||
                    (sg_scope_has_point(work, t->scope, ends[side]) &&
                     sg_int_equal(sg_eval(work, t->term, ends[side]).integer, wanted[side])),
                "a bound is not reached");
    for (int tries = 0; next_point(work, t, &tries);)
        require(work, t, sg_range_contains(work, &bounds.range, t->value.integer),
                "a value is out of bounds");
}

static void bounds_hold_every_value(sg_work *work) {
    unsigned rounds = test_rounds(200);
    assert_true(run_trials(work, values, SG_COUNT_OF(values), rounds, check_bounds) > rounds / 2);
}

static void check_simplified(sg_work *work, void *data) {
    trial *t = data;
    const sg_term *simple =
        term_of(work, t->scope, sg_print(work, t->scope, sg_simplify(work, t->scope, t->term)));
    t->counted += simple != t->term;
    for (int tries = 0; next_point(work, t, &tries);) {
        sg_value value = sg_eval(work, simple, t->point);
        require(work, t,
                value.kind == SG_VALUE_INTEGER && sg_int_equal(value.integer, t->value.integer),
                sg_print(work, t->scope, simple));
    }
}

static void simplifying_keeps_every_value(sg_work *work) {
    unsigned rounds = test_rounds(800);
    assert_true(run_trials(work, values, SG_COUNT_OF(values), rounds, check_simplified) >
                rounds / 5);
}

/* Such as a complex root. Only then may it be unknown whether the term has a value. */
static bool has_unknown_part(sg_work *work, const trial *t) {
    sg_tape tape = sg_tape_of(work, &t->term, 1);
    for (size_t i = 0; i < tape.count; i++)
        if (sg_eval(work, tape.steps[i].term, t->point).kind == SG_VALUE_UNKNOWN)
            return true;
    return false;
}

static void check_definedness(sg_work *work, void *data) {
    trial *t = data;
    const sg_term *defined = sg_defined(work, &t->scope->terms, t->term);
    for (int i = 0; i < 30; i++) {
        random_values(t->g, t->scope, t->point);
        bool exists = sg_value_exists(sg_eval(work, t->term, t->point));
        sg_value claim = sg_eval(work, defined, t->point);
        require(work, t,
                sg_value_true(claim) == exists &&
                    (sg_value_exists(claim) || has_unknown_part(work, t)),
                "sg_defined is wrong");
        if (exists || !sg_scope_has_point(work, t->scope, t->point))
            continue;
        t->counted++;
        require(
            work, t,
            sg_search(work, t->scope, sg_term_negate(work, &t->scope->terms, defined)).outcome !=
                SG_NONE,
            "raising was ruled out");
        return;
    }
}

static void raising_is_never_overlooked(sg_work *work) {
    static const char *const patterns[] = {
        "A//B", "P and A % B", "A or B//C", "A//B if P else C >> D % 9 - 2",
        "F",    "int(F)",      "F/A",       "A**(B % 3 - 1)"};
    unsigned rounds = test_rounds(1000);
    assert_true(run_trials(work, patterns, SG_COUNT_OF(patterns), rounds, check_definedness) >
                rounds / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(what_is_refuted_has_no_solution),
        SOLVER_TEST(word_intervals_refute_no_solution),
        SOLVER_TEST(reducing_keeps_every_value_and_fact),
        SOLVER_TEST(verdicts_hold_and_most_need_no_z3),
        SOLVER_TEST(bounds_hold_every_value),
        SOLVER_TEST(simplifying_keeps_every_value),
        SOLVER_TEST(raising_is_never_overlooked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
