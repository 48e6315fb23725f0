/* The bit-vector encoding against the evaluator, through the real Z3. */
#include "solver/prove/smtlib.h"
#include "solver/z3/pool.h"
#include "tests/unit/solver/generate.h"

static const char *const scopes[] = {"a=-7..7 b=-8..8 c=0..3", "a=0..255 b=1..16 c=-1..0",
                                     "a=-300..-2 b=-3..40 c=0..0",
                                     "a=-65536..65535 b=0..40 c=-2..9"};
static const char *const patterns[] = {"A & B",
                                       "A | B ^ C",
                                       "~A*B ^ C",
                                       "(A ^ M) << b",
                                       "A >> b ^ J",
                                       "(A | B)//C",
                                       "(A ^ J) % B",
                                       "int.bit_length(A - B)",
                                       "2**abs(b) - (A & c)",
                                       "abs(A ^ B) R -C",
                                       "(A and B or C) & M",
                                       "min(A, B) ^ max(B, C)",
                                       "(A//c if c else B) ^ (not C)"};

/* Whether Z3 finds the goal true at the point, with the widths that the whole ranges give. */
static sg_smt_answer holds_at(sg_work *work, const sg_scope *scope, const char *goal,
                              const sg_int *point) {
    sg_scope *fork = sg_scope_fork(work, scope);
    const sg_term *term = term_of(
        work, fork,
        sg_format(work, "a == %s and b == %s and c == %s and %s", sg_int_string(work, point[0]),
                  sg_int_string(work, point[1]), sg_int_string(work, point[2]), goal));
    sg_problem problem = sg_problem_of(work, fork, term, sg_starting_point(work, fork));
    sg_range ranges[3];
    for (size_t i = 0; i < 3; i++)
        ranges[i] = sg_range_between(scope->symbols.items[i].min, scope->symbols.items[i].max);
    sg_text script = {0};
    if (!sg_smtlib_as_bit_vectors(work, &problem, ranges, &script))
        return SG_SMT_UNKNOWN;
    sg_int model[3], wrap = sg_int_pow(work, sg_int_of(2), SG_SMT_VECTOR_BITS);
    sg_smt_query query = {script.data, script.length, 3, SG_SMT_BIT_VECTORS,
                          (int64_t)60 * 1000000000};
    sg_smt_answer answer = work->oracle->check(work->oracle, work, &query, model);
    assert_true(answer == SG_SMT_SAT || answer == SG_SMT_UNSAT);
    for (size_t i = 0; answer == SG_SMT_SAT && i < 3; i++)
        assert_true(sg_int_equal(model[i], sg_int_mod(work, point[i], wrap)));
    return answer;
}

static void every_step_has_the_evaluators_value(sg_work *work) {
    sg_pool *pool = sg_pool_new(&(sg_pool_options){.program = SG_PROGRAM, .size = 1});
    work->oracle = sg_pool_oracle(pool);
    generator g = {work, {test_seed()}};
    unsigned rounds = test_rounds(156), compared = 0;
    for (unsigned round = 0; round < rounds; round++) {
        const char *scope_text = scopes[round % SG_COUNT_OF(scopes)];
        const char *text = fill(&g, patterns[round % SG_COUNT_OF(patterns)]);
        sg_scope *scope = scope_of(work, scope_text);
        sg_int point[3];
        random_values(&g, scope, point);
        sg_value value = sg_eval(work, term_of(work, scope, text), point);
        bool raises = value.kind == SG_VALUE_RAISES;
        const char *number = raises ? "0" : sg_int_string(work, value.integer);
        sg_smt_answer equal =
            holds_at(work, scope, sg_format(work, "(%s) == %s", text, number), point);
        if (equal == SG_SMT_UNKNOWN)
            continue;
        if ((equal == SG_SMT_SAT) == raises ||
            holds_at(work, scope, sg_format(work, "(%s) != %s", text, number), point) !=
                SG_SMT_UNSAT)
            fail_msg("%s is encoded wrongly in [%s] at %s", text, scope_text,
                     point_text(work, point));
        compared++;
    }
    sg_pool_free(pool);
    assert_true(compared > rounds * 3 / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {SOLVER_TEST(every_step_has_the_evaluators_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
