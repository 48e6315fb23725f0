/* The builder of sizes, against the evaluator and against this machine's floats. */
#include "tests/unit/solver/support.h"

#include "solver/base/random.h"
#include "solver/size.h"

#include <math.h>

enum {
    STEPS = 8,
    SYMBOLS = 2
};

static int64_t value_at(sg_work *work, sg_size size, const sg_int *point) {
    sg_value value = sg_eval(work, sg_size_term(size), point);
    assert_int_equal(value.kind, SG_VALUE_INTEGER);
    return value.integer.small;
}

static void equal_sizes_are_one_pointer(sg_work *work) {
    sg_sizes *sizes = sg_sizes_new(work, scope_of(work, "b=1.. h=1.."));
    sg_size b = sg_size_symbol(sizes, 0), h = sg_size_symbol(sizes, 1);
    assert_ptr_equal(sg_mul(b, h), sg_mul(h, b));
    assert_ptr_equal(sg_div(sg_mul(sg_mul(b, h), 6), sg_mul(b, 3)), sg_mul(h, 2));
    assert_ptr_equal(sg_div(sg_div(h, 2), 2), sg_div(h, 4));
}

static void sizes_have_the_values_of_their_steps(sg_work *work) {
    static const sg_op ops[] = {SG_ADD, SG_MUL, SG_FLOOR_DIV, SG_MOD, SG_MIN, SG_MAX, SG_LT, SG_EQ};
    sg_random random = {test_seed()};
    for (unsigned round = 0; round < test_rounds(1000); round++) {
        sg_arena_mark mark = sg_arena_here(&work->arena);
        sg_scope *scope = scope_of(work, "a=-9..9 b=0..18");
        sg_sizes *sizes = sg_sizes_new(work, scope);
        sg_int point[SYMBOLS] = {sg_int_of((int64_t)sg_random_below(&random, 19) - 9),
                                 sg_int_of((int64_t)sg_random_below(&random, 19))};
        sg_size built[STEPS] = {sg_size_symbol(sizes, 0), sg_size_symbol(sizes, 1),
                                sg_size_small(sizes, (int64_t)sg_random_below(&random, 9) - 4)};
        for (size_t i = SYMBOLS + 1; i < STEPS; i++) {
            sg_size x = built[sg_random_below(&random, i)], y = built[sg_random_below(&random, i)];
            int64_t left = value_at(work, x, point), right = value_at(work, y, point);
            sg_op op = ops[sg_random_below(&random, SG_COUNT_OF(ops))];
            sg_value wanted = sg_eval(work,
                                      sg_term_binary(work, &scope->terms, op,
                                                     sg_term_small(work, &scope->terms, left),
                                                     sg_term_small(work, &scope->terms, right)),
                                      point);
            built[i] = SG_APPLY(op, x, y);
            if (wanted.kind == SG_VALUE_INTEGER)
                assert_int_equal(value_at(work, built[i], point), wanted.integer.small);
            if (right)
                assert_int_equal(value_at(work, sg_trunc_div(x, y), point), left / right);
            assert_true(sg_size_assume(left < right ? sg_lt(x, y) : sg_ge(x, y)));
        }
        sg_arena_release(&work->arena, mark);
    }
}

static void floats_round_as_the_machines_do(sg_work *work) {
    sg_random random = {test_seed()};
    for (unsigned round = 0; round < test_rounds(300); round++) {
        sg_arena_mark mark = sg_arena_here(&work->arena);
        sg_sizes *sizes =
            sg_sizes_new(work, scope_of(work, round % 2 ? "n=1..5000" : "n=1..40000000"));
        float factor =
            (float)(1 + sg_random_below(&random, 40)) / (float)(1 + sg_random_below(&random, 20));
        sg_size n = sg_real_of(sg_size_symbol(sizes, 0), 24), k = sg_size_real(sizes, factor);
        sg_size product = sg_real_to_integer(SG_FLOOR, sg_real_apply(SG_MUL, n, k, 24));
        sg_size quotient = sg_real_to_integer(SG_CEIL, sg_real_apply(SG_TRUE_DIV, n, k, 24));
        for (int i = 0; i < 50; i++) {
            sg_int size =
                sg_int_of(1 + (int64_t)sg_random_below(&random, round % 2 ? 5000 : 40000000));
            assert_int_equal(value_at(work, product, &size),
                             (int64_t)floorf((float)size.small * factor));
            assert_int_equal(value_at(work, quotient, &size),
                             (int64_t)ceilf((float)size.small / factor));
        }
        sg_arena_release(&work->arena, mark);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(equal_sizes_are_one_pointer),
        SOLVER_TEST(sizes_have_the_values_of_their_steps),
        SOLVER_TEST(floats_round_as_the_machines_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
