/* What an environment costs as it grows, in steps and bytes. */
#include "solver/base/limits.h"
#include "solver/decide.h"
#include "solver/environment.h"
#include "tests/unit/solver/support.h"

#include <string.h>

/* Puts the newest symbol for N, and the one before it for O. */
static const char *about(sg_work *work, const char *pattern, unsigned newest) {
    sg_text text = {0};
    for (; *pattern; pattern++) {
        if (strchr("NO", *pattern))
            sg_text_printf(work, &text, "s%u", newest - (*pattern == 'O'));
        else
            sg_text_add_bytes(work, &text, pattern, 1);
    }
    return text.data;
}

/* Pushes, learns and asks as often as pushes are allowed. Late turns cost what early ones do. */
static void learn_and_ask(sg_work *work, const char *addition, const char *question) {
    enum {
        EARLY = 100
    };
    sg_environment *environment = sg_environment_new();
    sg_scope_spec spec = spec_of(work, "s0=1..1000000");
    sg_environment_extend(work, environment, &spec);
    uint64_t early_steps = 0;
    for (unsigned turn = 1; turn <= SG_MAX_PUSHES; turn++) {
        sg_arena_mark mark = sg_arena_here(&work->arena);
        uint64_t start = work->steps;
        sg_environment_push(work, environment);
        spec = spec_of(work, about(work, addition, turn));
        sg_environment_extend(work, environment, &spec);
        sg_scope *fork = sg_scope_fork(work, sg_environment_scope(environment));
        assert_int_equal(
            sg_decide(work, fork, term_of(work, fork, about(work, question, turn))).verdict,
            SG_TRUE);
        if (turn == EARLY)
            early_steps = work->steps - start;
        assert_true(turn <= EARLY || work->steps - start <= 2 * early_steps);
        sg_arena_release(&work->arena, mark);
    }
    assert_true(sg_environment_bytes(environment) < (size_t)SG_MAX_PUSHES * 4096);
    while (sg_environment_depth(environment) > EARLY)
        sg_environment_pop(work, environment);
    const sg_scope *scope = sg_environment_scope(environment);
    assert_int_equal(scope->point.count, EARLY + 1);
    assert_true(sg_scope_has_point(work, scope, scope->point.items));
    sg_environment_free(environment);
}

static void unrelated_facts(sg_work *work) {
    learn_and_ask(work, "N=1..1000000; N % 6 == 0", "N % 3 == 0");
}

static void facts_that_move_older_symbols(sg_work *work) {
    learn_and_ask(work, "N=1..1000000; O % 6 == 0", "O % 3 == 0");
}

static void chains(sg_work *work) {
    learn_and_ask(work, "N=1..1000000; N >= O", "N + 1 > O");
    learn_and_ask(work, "N=1..1000000; N == O + 2", "N > O");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(unrelated_facts),
        SOLVER_TEST(facts_that_move_older_symbols),
        SOLVER_TEST(chains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
