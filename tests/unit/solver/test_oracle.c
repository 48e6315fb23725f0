/* How far the solver trusts Z3, with a stand-in that answers as it is told. */
#include "solver/base/oracle.h"
#include "solver/decide.h"
#include "tests/unit/solver/support.h"

typedef struct {
    sg_oracle oracle;
    sg_smt_answer answer;
    int64_t value; /* of every variable in a model */
    unsigned asked;
} stand_in;

static sg_smt_answer reply(sg_oracle *oracle, sg_work *work, const sg_smt_query *query,
                           sg_int *model) {
    (void)work;
    stand_in *self = (stand_in *)oracle;
    self->asked++;
    for (size_t i = 0; i < query->variable_count; i++)
        model[i] = sg_int_of(self->value);
    return self->answer;
}

static sg_decision decide(sg_work *work, stand_in *z3, const char *question) {
    sg_scope *scope = scope_of(work, "a=1.. b=1.. c=1..");
    work->oracle = &z3->oracle;
    work->cut_short = false;
    return sg_decide(work, scope, term_of(work, scope, question));
}

static const char HARD[] = "a**3 + b**3 != c**3";

static void a_wrong_model_is_not_reported(sg_work *work) {
    for (int64_t value = 0; value <= 1; value++) { /* 0 satisfies the equation, out of bounds */
        stand_in z3 = {{reply}, SG_SMT_SAT, value, 0};
        assert_int_equal(decide(work, &z3, HARD).reason, SG_UNSUPPORTED);
        assert_true(z3.asked > 0);
    }
}

static void a_search_that_was_cut_short_says_so(sg_work *work) {
    assert_int_equal(decide(work, &(stand_in){{reply}, .answer = SG_SMT_TIMEOUT}, HARD).reason,
                     SG_OUT_OF_TIME);
    assert_true(work->cut_short);
    stand_in failing = {{reply}, .answer = SG_SMT_FAILED};
    assert_int_equal(decide(work, &failing, HARD).reason, SG_WORKER_FAILED);
    assert_true(work->cut_short && failing.asked == 1);
}

static void cheap_questions_reach_z3_only_to_be_verified(sg_work *work) {
    stand_in z3 = {{reply}, .answer = SG_SMT_UNSAT};
    assert_int_equal(decide(work, &z3, "a*b % a == 0").verdict, SG_TRUE);
    assert_int_equal(z3.asked, 0);
    work->verify = true;
    assert_int_equal(decide(work, &z3, "a*b % a == 0").verdict, SG_TRUE);
    assert_true(z3.asked == 1 && work->verified == 1 && !work->cut_short);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(a_wrong_model_is_not_reported),
        SOLVER_TEST(a_search_that_was_cut_short_says_so),
        SOLVER_TEST(cheap_questions_reach_z3_only_to_be_verified),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
