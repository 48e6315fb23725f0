/* Integers against 128-bit arithmetic, and ranges against their members. */
#include "solver/algebra/knowledge.h"
#include "solver/base/limits.h"
#include "solver/base/random.h"
#include "tests/unit/solver/support.h"

#include <gmp.h>
#include <string.h>

__extension__ typedef __int128 wide;

static sg_int from_wide(sg_work *work, wide value) {
    sg_int result = sg_int_of((int64_t)(value >> 64));
    for (int shift = 32; shift >= 0; shift -= 32)
        result = sg_int_plus(work, sg_int_mul(work, result, sg_int_of((int64_t)1 << 32)),
                             (uint32_t)(value >> shift));
    return result;
}

static void assert_is(sg_work *work, sg_int found, wide wanted) {
    assert_string_equal(sg_int_string(work, found), sg_int_string(work, from_wide(work, wanted)));
    assert_int_equal(found.big == NULL, wanted >= INT64_MIN && wanted <= INT64_MAX);
}

static void arithmetic_is_exact_across_the_word_boundary(sg_work *work) {
    const wide edge = (wide)1 << 63;
    const wide values[] = {0,        1,    -1,       2,         -7,    3037000500,
                           edge - 1, edge, edge + 1, -edge + 1, -edge, -edge - 1};
    assert_string_equal(sg_int_string(work, from_wide(work, -edge - 1)), "-9223372036854775809");
    for (size_t i = 0; i < SG_COUNT_OF(values) * SG_COUNT_OF(values); i++) {
        wide x = values[i / SG_COUNT_OF(values)], y = values[i % SG_COUNT_OF(values)];
        sg_int a = from_wide(work, x), b = from_wide(work, y);
        assert_int_equal(sg_int_compare(a, b), (x > y) - (x < y));
        assert_is(work, sg_int_sub(work, a, b), x - y);
        assert_is(work, sg_int_mul(work, a, b), x * y);
        assert_is(work, sg_int_bitwise(work, '^', a, b), x ^ y);
        assert_is(work, sg_int_bitwise(work, '&', a, b), x & y);
        if (!y)
            continue;
        wide floor = x / y - (x % y && (x < 0) != (y < 0));
        assert_is(work, sg_int_floor_div(work, a, b), floor);
        assert_is(work, sg_int_mod(work, a, b), x - floor * y);
    }
}

static void an_infinity_is_wider_than_any_integer(sg_work *work) {
    assert_int_equal(sg_int_bits(sg_int_of(INT64_MIN)), 64);
    assert_int_equal(sg_int_bits(sg_int_pow(work, sg_int_of(2), 200)), 201);
    assert_true(sg_int_bits(SG_INFINITY) == SIZE_MAX);
    assert_true(sg_int_bits(SG_MINUS_INFINITY) == SIZE_MAX);
}

static void ratios_round_once_to_even(sg_work *work) {
    sg_int one = sg_int_of(1), two = sg_int_of(2);
    assert_true(sg_int_ratio(work, int_of(work, "9007199254740993"), one) == 0x1p53);
    assert_true(sg_int_ratio(work, int_of(work, "9007199254740995"), one) == 0x1p53 + 4);
    assert_true(sg_int_ratio(work, int_of(work, "-27021597764222980"), sg_int_of(3)) ==
                -0x1p53 - 2);
    assert_true(sg_int_ratio(work, one, sg_int_pow(work, two, 1075)) == 0);
    assert_true(sg_int_ratio(work, sg_int_of(3), sg_int_pow(work, two, 1076)) == 0x1p-1074);
    assert_true(sg_int_ratio(work, sg_int_pow(work, two, 1024), one) > 0x1.fffffffffffffp1023);
}

static int64_t between(sg_random *random, int64_t least, int64_t most) {
    return least + (int64_t)sg_random_below(random, (uint64_t)(most - least + 1));
}

/* A range around `member`, with either side open or not. */
static sg_range range_around(sg_work *work, sg_random *random, int64_t member) {
    int64_t modulus = between(random, 1, 6);
    sg_range class = {SG_MINUS_INFINITY, SG_INFINITY, sg_int_of(modulus),
                      sg_int_mod(work, sg_int_of(member), sg_int_of(modulus))};
    sg_range bounds = sg_range_between(
        between(random, 0, 4) ? sg_int_of(member - between(random, 0, 9)) : SG_MINUS_INFINITY,
        between(random, 0, 4) ? sg_int_of(member + between(random, 0, 9)) : SG_INFINITY);
    return sg_range_meet(work, &class, &bounds);
}

static bool holds(sg_work *work, sg_range range, int64_t value) {
    return sg_range_contains(work, &range, sg_int_of(value));
}

static void ranges_hold_every_result(sg_work *work) {
    sg_random random = {test_seed()};
    for (unsigned round = test_rounds(50000); round--;) {
        int64_t x = between(&random, -12, 12), y = between(&random, -12, 12),
                k = between(&random, -5, 5);
        sg_range a = range_around(work, &random, x), b = range_around(work, &random, y);
        assert_true(holds(work, a, x) && holds(work, sg_range_join(work, &a, &b), y));
        assert_true(holds(work, sg_range_add(work, &a, &b), x + y));
        assert_true(holds(work, sg_range_add_multiple(work, &a, sg_int_of(k), &b), x + k * y));
        assert_true(holds(work, sg_range_mul(work, &a, &b), x * y));
        uint32_t exponent = round % 7;
        assert_true(holds(work, sg_range_pow(work, &a, exponent),
                          sg_int_pow(work, sg_int_of(x), exponent).small));
        assert_true(holds(work, sg_range_floor_div(work, &a, &b),
                          y ? sg_int_floor_div(work, sg_int_of(x), sg_int_of(y)).small : 0));
        assert_int_equal(holds(work, sg_range_meet(work, &a, &b), k),
                         holds(work, a, k) && holds(work, b, k));
        if (k)
            assert_int_equal(holds(work, sg_range_solve(work, &a, sg_int_of(k), sg_int_of(3)), y),
                             holds(work, a, k * y + 3));
    }
}

static void *refuse_memory(size_t size) {
    fail_msg("GMP asked for %zu bytes", size);
    return NULL;
}

static void wide_numbers_take_nothing_from_the_heap(sg_work *work) {
    static const uint64_t limbs[] = {1, 3, 40, 300, 1023};
    mp_set_memory_functions(refuse_memory, NULL, NULL);
    for (size_t i = 0; i < SG_COUNT_OF(limbs) * SG_COUNT_OF(limbs); i++) {
        sg_int a =
            sg_int_neg(work, sg_int_pow(work, sg_int_of(3), 40 * limbs[i / SG_COUNT_OF(limbs)]));
        sg_int b = sg_int_pow(work, sg_int_of(5), 27 * limbs[i % SG_COUNT_OF(limbs)]), back;
        sg_int inverse = sg_int_inverse(work, a, b);
        assert_true(sg_int_sign(inverse) > 0 && sg_int_less(inverse, b));
        if (sg_int_bits(a) + sg_int_bits(b) < SG_MAX_INTEGER_BITS)
            assert_true(sg_int_is(sg_int_mod(work, sg_int_mul(work, a, inverse), b), 1));
        assert_true(sg_int_is(sg_int_gcd(work, a, b), 1));
        assert_true(sg_int_less(sg_int_sqrt(work, b), b));
        const char *digits = sg_int_string(work, a);
        assert_true(sg_int_parse(work, digits, strlen(digits), 10, &back) && sg_int_equal(back, a));
    }
    mp_set_memory_functions(NULL, NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(arithmetic_is_exact_across_the_word_boundary),
        SOLVER_TEST(an_infinity_is_wider_than_any_integer),
        SOLVER_TEST(ratios_round_once_to_even),
        SOLVER_TEST(ranges_hold_every_result),
        SOLVER_TEST(wide_numbers_take_nothing_from_the_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
