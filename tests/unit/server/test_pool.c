/* The pool, with the program that the build made as its worker. */
#include "solver/z3/pool.h"
#include "solver/z3/threads.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define V0 "(declare-const v0 Int)"
#define CUBES                                                                                      \
    V0 "(declare-const v1 Int)(declare-const v2 Int)(assert (and (> v0 0) (> v1 0) (> v2 0)))"     \
       "(assert (= (+ (* v0 v0 v0) (* v1 v1 v1)) (* v2 v2 v2)))"

static const int64_t patience_ms = 60000;

typedef struct {
    sg_pool *pool;
    sg_smt_query query;
    int64_t budget_ms;
    const atomic_bool *cancelled;
    sg_smt_answer answer;
    sg_status status;
    char value[64]; /* of v0 */
} check;

static check check_of(sg_pool *pool, const char *script) {
    return (check){
        pool, {script, strlen(script), 1, SG_SMT_SIMPLE, INT64_MAX}, .budget_ms = patience_ms};
}

static void ask_pool(sg_work *work, void *data) {
    check *it = data;
    sg_oracle *oracle = sg_pool_oracle(it->pool);
    sg_int model;
    it->answer = oracle->check(oracle, work, &it->query, &model);
    if (it->answer == SG_SMT_SAT)
        strncpy(it->value, sg_int_string(work, model), sizeof it->value - 1);
}

static void *run(void *data) {
    check *it = data;
    sg_work work = {0};
    sg_work_begin(&work, sg_now() + it->budget_ms * SG_NANOSECONDS_PER_MS);
    work.cancelled = it->cancelled;
    it->status = sg_try(&work, ask_pool, it);
    sg_work_free(&work);
    return NULL;
}

static sg_smt_answer answer(sg_pool *pool, const char *script) {
    check it = check_of(pool, script);
    run(&it);
    return it.answer;
}

static int open_pool(void **state) {
    *state = sg_pool_new(&(sg_pool_options){SG_PROGRAM, .size = 1});
    return !*state;
}

static int close_pool(void **state) {
    sg_pool_free(*state);
    return 0;
}

static void every_strategy_gives_exact_models(void **state) {
    for (int strategy = SG_SMT_SIMPLE; strategy <= SG_SMT_OLD_ARITHMETIC; strategy++) {
        check it = check_of(*state, V0 "(assert (= (+ v0 100000000000000000000001) 0))");
        it.query.strategy = (sg_smt_strategy)strategy;
        run(&it);
        assert_string_equal(it.value, "-100000000000000000000001");
        assert_int_equal(answer(*state, V0 "(assert (< 5 v0 3))"), SG_SMT_UNSAT);
    }
    assert_int_equal(answer(*state, ""), SG_SMT_SAT);
    assert_int_equal(sg_pool_count(*state).started, 1);
}

static void an_error_is_never_an_answer(void **state) {
    assert_int_equal(answer(*state, V0 "(assert (undeclared v0))(assert false)"), SG_SMT_FAILED);
    assert_int_equal(answer(*state, "(assert false)"), SG_SMT_UNSAT);
}

static void a_program_that_is_no_worker_fails(void **state) {
    (void)state;
    static const char *const programs[] = {"/no/such/program", "true"};
    for (size_t i = 0; i < SG_COUNT_OF(programs); i++) {
        sg_pool *pool = sg_pool_new(&(sg_pool_options){programs[i], .size = 1});
        assert_int_equal(answer(pool, ""), SG_SMT_FAILED);
        assert_int_equal(sg_pool_count(pool).running, 0);
        sg_pool_free(pool);
    }
}

static void the_slice_the_deadline_and_cancelling_each_end_a_check(void **state) {
    check sliced = check_of(*state, CUBES), late = sliced, cancelled = sliced;
    sliced.query.slice = SG_NANOSECONDS_PER_MS;
    late.budget_ms = 1;
    static const atomic_bool yes = true;
    cancelled.cancelled = &yes;
    run(&sliced);
    run(&late);
    run(&cancelled);
    assert_int_equal(sliced.answer, SG_SMT_TIMEOUT);
    assert_int_equal(late.answer, SG_SMT_TIMEOUT);
    assert_int_equal(cancelled.status, SG_CANCELLED);
    assert_int_equal(answer(*state, "(assert false)"), SG_SMT_UNSAT);
}

static void a_worker_outlives_the_thread_that_needed_it(void **state) {
    for (int i = 0; i < 20; i++) {
        check it = check_of(*state, "(assert false)");
        pthread_t thread;
        pthread_create(&thread, NULL, run, &it);
        pthread_join(thread, NULL);
        assert_int_equal(it.answer, SG_SMT_UNSAT);
    }
    assert_int_equal(sg_pool_count(*state).started, 1);
}

static void a_worker_retires_without_losing_an_answer(void **state) {
    int checks = 0;
    for (; sg_pool_count(*state).started < 2 && checks < 6000; checks++)
        assert_int_equal(answer(*state, "(assert false)"), SG_SMT_UNSAT);
    assert_in_range(checks, 2, 5001);
    assert_int_equal(sg_pool_count(*state).failed, 0);
}

#define WITH_POOL(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_POOL(every_strategy_gives_exact_models),
        WITH_POOL(an_error_is_never_an_answer),
        cmocka_unit_test(a_program_that_is_no_worker_fails),
        WITH_POOL(the_slice_the_deadline_and_cancelling_each_end_a_check),
        WITH_POOL(a_worker_outlives_the_thread_that_needed_it),
        WITH_POOL(a_worker_retires_without_losing_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
