/* Reading and printing expressions. */
#include "tests/unit/solver/generate.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *text;
    sg_dialect dialect;
    const char *printed;
} reading;

static void read_and_print(sg_work *work, void *data) {
    static const char *const plain[] = {"a", "3", "_"}, *const nested[] = {"2*b", "_"};
    reading *r = data;
    sg_scope_spec spec = spec_of(work, "a b batch größe");
    SG_PUSH(work, spec.inputs, (sg_input_spec){"x", plain, 3});
    SG_PUSH(work, spec.inputs, (sg_input_spec){"d.k.0", nested, 2});
    sg_scope *scope = sg_scope_new(work, &work->arena);
    sg_scope_apply(work, scope, &spec);
    const sg_term *term = sg_parse(work, scope, r->text, r->dialect, SG_AS_VALUE);
    r->printed = sg_print(work, scope, term);
    assert_string_equal(sg_print(work, scope, term_of(work, scope, r->printed)), r->printed);
}

static void spellings_become_python(sg_work *work) {
    static const reading rows[] = {
        {"x.shape[0] + x.size(-2) + L['x'].size()[2]", SG_PYTHON, "a + 3 + x.shape[2]"},
        {"x.numel() > x.dim()", SG_PYTHON, "a*3*x.shape[2] > 3"},
        {"L['d']['k'][0].size()[0] - d.k[0].shape[1]", SG_PYTHON, "2*b - L['d.k.0'].shape[1]"},
        {"L['x'].stride()[1] == x.stride(-2) + x.storage_offset()", SG_PYTHON,
         "x.stride(1) == x.stride(1) + x.storage_offset()"},
        {"a > 12 (unhinted: a > b)", SG_PYTHON, "a > b"},
        {"1 <= a < 0x10  # a comment", SG_PYTHON, "1 <= a < 16"},
        {"a not in (1, -2)", SG_PYTHON, "a != 1 and a != -2"},
        {"~Eq(a, 4) | (b < int_oo)", SG_PYTHON, "(not a == 4) | (b < 1e999)"},
        {"NegativeIntInfinity() < a <= IntInfinity()", SG_PYTHON, "-1e999 < a <= 1e999"},
        {"~a", SG_PYTHON, "a ^ -1"},
        {"-2**-a**2", SG_PYTHON, "-2**-a**2"},
        {"(-2)**a - (a - b) - -(a*b)", SG_PYTHON, "(-2)**a - (a - b) - -(a*b)"},
        {"(-1 + a)//2 + (-1)*(b % 4) + (-2)*a*(b//3)", SG_PYTHON,
         "(a - 1)//2 - b % 4 - 2*a*(b//3)"},
        {"-1*b*(a + 1) - a + 3", SG_PYTHON, "3 - b*(a + 1) - a"},
        {"-1 - a", SG_PYTHON, "-1 - a"},
        {"(-1)*(a//3) < (-1)*a*b//2", SG_PYTHON, "-(a//3) < -a*b//2"},
        {"-1 + a + 0.5 + -1*a*0.0", SG_PYTHON, "-1 + a + 0.5 + -1*a*0.0"},
        {"2*a^2", SG_JAX, "2*a**2"},
        {"floor(a/2 - 1/2)", SG_SYMPY, "(a - 1)//2"},
        {"floor(Mul(Rational(1, 3), Symbol('a', integer=True)))", SG_PYTHON, "1*a//3"},
        {"CeilDiv(a, b) + torch.sym_sum([a, b]) + größe", SG_PYTHON,
         "(a + b - 1)//b + (a + b) + größe"},
        {"OpaqueUnaryFn_log2(Float('-1.50000000000000', precision=53))", SG_PYTHON,
         "math.log2(-1.5)"},
    };
    for (size_t i = 0; i < SG_COUNT_OF(rows); i++) {
        reading r = rows[i];
        read_and_print(work, &r);
        assert_string_equal(r.printed, rows[i].printed);
    }
}

static void errors_name_their_place_and_cause(sg_work *work) {
    static const struct {
        const char *text;
        sg_status status;
        size_t column;
        const char *words;
    } rows[] = {
        {"", SG_SYNTAX, 1, "the text ends"},
        {"a >", SG_SYNTAX, 4, "expected a value"},
        {"(a + b", SG_SYNTAX, 7, "')'"},
        {"a = 1", SG_SYNTAX, 3, "'=='"},
        {"2a", SG_SYNTAX, 1, "'*'"},
        {"größe $ 1", SG_SYNTAX, 7, "'$'"},
        {"a \x1b", SG_SYNTAX, 3, "U+001B"},
        {"010", SG_SYNTAX, 1, "start with 0"},
        {"a if b", SG_SYNTAX, 7, "'else'"},
        {"abs(a, b)", SG_SYNTAX, 1, "2 arguments"},
        {"max(a)", SG_SYNTAX, 1, "1 argument"},
        {"a in (b,)", SG_SYNTAX, 6, "integers"},
        {"Symbol('a", SG_SYNTAX, 8, "never closed"},
        {"1 + btach", SG_UNKNOWN_SYMBOL, 5, "did you mean 'batch'"},
        {"mx(a, b)", SG_UNKNOWN_SYMBOL, 1, "did you mean 'max'"},
        {"x > 1", SG_UNKNOWN_SYMBOL, 1, "x.shape[0]"},
        {"X.shape[0]", SG_UNKNOWN_SYMBOL, 1, "unknown input"},
        {"x.shape[3]", SG_UNKNOWN_SYMBOL, 9, "rank is 3"},
    };
    for (size_t i = 0; i < SG_COUNT_OF(rows); i++) {
        sg_status status = sg_try(work, read_and_print, &(reading){.text = rows[i].text});
        if (status != rows[i].status || work->error.column != rows[i].column ||
            !strstr(work->error.message, rows[i].words))
            fail_msg("%s: column %zu: %s", rows[i].text, work->error.column, work->error.message);
    }
}

static const char *repeated(sg_work *work, const char *before, const char *after, size_t count) {
    sg_text text = {0};
    for (size_t i = 0; i <= 2 * count; i++)
        sg_text_add(work, &text, i < count ? before : i == count ? "a" : after);
    return text.data;
}

static void nesting_has_a_limit_and_chains_have_none(sg_work *work) {
    assert_int_equal(
        sg_try(work, read_and_print, &(reading){.text = repeated(work, "abs(1 + ", ")", 2000)}),
        SG_OK);
    assert_int_equal(
        sg_try(work, read_and_print, &(reading){.text = repeated(work, "(", ")", 2002)}), SG_LIMIT);
    static const char *const links[] = {" - b", "//b*2", " < b",        " and b",
                                        " | 1", "**b",   " if b else 1"};
    for (size_t i = 0; i < SG_COUNT_OF(links); i++)
        assert_int_equal(
            sg_try(work, read_and_print, &(reading){.text = repeated(work, "", links[i], 50000)}),
            SG_OK);
}

static void printing_keeps_the_value(sg_work *work) {
    static const char *const patterns[] = {"A R F or (P) == Q", "A**B - F if P else not C",
                                           "K*A + -1*B*C + K + K*D", "K + -1*(P) + K*A*F + B",
                                           "-1*A*B % C R (-1*D)**2"};
    generator g = {work, {test_seed()}};
    sg_scope *scope = scope_of(work, "a b c");
    for (unsigned round = test_rounds(5000); round--;) {
        const sg_term *term =
            term_of(work, scope, fill(&g, patterns[round % SG_COUNT_OF(patterns)]));
        const char *text = sg_print(work, scope, term);
        sg_int point[3];
        random_values(&g, scope, point);
        sg_value before = sg_eval(work, term, point),
                 after = sg_eval(work, term_of(work, scope, text), point);
        if (before.kind != after.kind ||
            (before.kind == SG_VALUE_INTEGER && !sg_int_equal(before.integer, after.integer)) ||
            (before.kind == SG_VALUE_REAL && islessgreater(before.real, after.real)))
            fail_msg("%s changed at %s", text, point_text(work, point));
    }
}

static void the_dense_indicator_follows_the_order_of_strides(sg_work *work) {
    static const struct {
        const char *sizes_and_strides;
        int64_t dense;
    } rows[] = {{"", 1},
                {"0, 7", 1},
                {"5, 2", 0},
                {"2, 3, 3, 1", 1},
                {"2, 3, 1, 2", 1},
                {"2, 3, 4, 1", 0},
                {"2, 2, 1, 1", 0},
                {"4, 1, 3, 3, 99, 1", 1},
                {"2, 3, 4, 4, 8, 1", 1},
                {"2, 3, 4, 4, 9, 1", 0}};
    sg_scope *scope = scope_of(work, "");
    for (size_t i = 0; i < SG_COUNT_OF(rows); i++) {
        const char *text =
            sg_format(work, "IsNonOverlappingAndDenseIndicator(%s)", rows[i].sizes_and_strides);
        assert_int_equal(sg_eval(work, term_of(work, scope, text), NULL).integer.small,
                         rows[i].dense);
    }
}

static void ranges_are_read_as_pytorch_prints_them(sg_work *work) {
    sg_int min, max;
    assert_true(sg_parse_range(work, "VR[2, int_oo]", &min, &max) && sg_int_is(min, 2) &&
                !sg_int_finite(max));
    assert_true(sg_parse_range(work, "VR[-int_oo, -3]", &min, &max) && !sg_int_finite(min) &&
                sg_int_is(max, -3));
    assert_false(sg_parse_range(work, "VR[int_oo, 3]", &min, &max));
    assert_false(sg_parse_range(work, "VR[2, 3] 4", &min, &max));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(spellings_become_python),
        SOLVER_TEST(errors_name_their_place_and_cause),
        SOLVER_TEST(nesting_has_a_limit_and_chains_have_none),
        SOLVER_TEST(printing_keeps_the_value),
        SOLVER_TEST(the_dense_indicator_follows_the_order_of_strides),
        SOLVER_TEST(ranges_are_read_as_pytorch_prints_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
