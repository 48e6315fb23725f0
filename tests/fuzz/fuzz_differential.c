/* Holds decide, bounds and simplify against the evaluator. The bytes choose the ranges, the
 * assumptions and the expression. FUZZ_SHOW=1 prints them. */
#include "solver/base/text.h"
#include "solver/bounds.h"
#include "solver/decide.h"
#include "solver/lang/parse.h"
#include "solver/lang/print.h"
#include "solver/simplify.h"
#include "tests/fuzz/fuzz.h"

enum {
    SYMBOLS = 3,
    SAMPLES = 7, /* of each symbol */
    BUDGET_NS = 10000000
};

#define PICK(input, choices) (choices)[take_byte(input) % SG_COUNT_OF(choices)]

static const char *const ranges[] = {
    "VR[0, 6]",      "VR[-3, 3]",      "VR[1, 7]",        "VR[-7, -1]",
    "VR[0, int_oo]", "VR[1, int_oo]",  "VR[2, int_oo]",   "VR[-int_oo, int_oo]",
    "VR[2, 4096]",   "VR[-100, 5000]", "VR[-int_oo, -1]", "VR[0, 9223372036854775807]",
};

static const char *const leaves[] = {"a",    "b",    "c",       "a",      "b",  "0",  "1",
                                     "2",    "3",    "4",       "7",      "8",  "16", "(-1)",
                                     "(-2)", "(-3)", "(-8)",    "255",    "12", "5",  "0.5",
                                     "2.0",  "True", "(2**53)", "(2**63)"};

/* `@` is a new part, and `$` repeats an earlier one, which is what makes identities likely. */
static const char *const forms[] = {
    "(@ + @)",        "(@ - @)",      "(@*@)",        "(@//@)",
    "(@ % @)",        "(@ + $)",      "(@*$)",        "(@//$)",
    "(@ % $)",        "($ - @)",      "($//@)",       "($ % @)",
    "(-@)",           "min(@, @)",    "max(@, @)",    "abs(@)",
    "(@**2)",         "(@**(@ % 4))", "(@ >> @)",     "(@ << (@ % 70))",
    "(@ & @)",        "(@ | @)",      "(@ ^ @)",      "(~(@ + 0))",
    "(@/@)",          "int(@)",       "round(@)",     "math.floor(@/@)",
    "math.ceil(@/@)", "float(@)",     "math.sqrt(@)", "(@ if @ else @)",
    "(@ and @)",      "(@ or @)",     "(not @)",      "(@ == @)",
    "(@ != @)",       "(@ < @)",      "(@ <= @)",     "(@ >= $)",
    "(@ == $)",
};

static const char *const relations[] = {"@ == @", "@ != @", "@ < @", "@ <= @", "@ % @ == @", "@"};

typedef struct {
    fuzz_input *input;
    sg_strings parts;
    sg_scope *scope;
    const sg_term *term;
    SG_VECTOR(const sg_int *) points; /* at which `term` has a value */
    bool are_all_points;
} problem;

static const char *fill(sg_work *work, problem *it, const char *form, int depth);

static const char *new_part(sg_work *work, problem *it, int depth) {
    unsigned choice = take_byte(it->input);
    const char *part = choice < 128 || !depth
                           ? leaves[choice % SG_COUNT_OF(leaves)]
                           : fill(work, it, forms[choice % SG_COUNT_OF(forms)], depth - 1);
    SG_PUSH(work, it->parts, part);
    return part;
}

static const char *fill(sg_work *work, problem *it, const char *form, int depth) {
    sg_text text = {0};
    for (; *form; form++) {
        if (*form == '$' && it->parts.count)
            sg_text_add(work, &text, it->parts.items[take_byte(it->input) % it->parts.count]);
        else if (*form == '@' || *form == '$')
            sg_text_add(work, &text, new_part(work, it, depth));
        else
            sg_text_add_bytes(work, &text, form, 1);
    }
    return text.data;
}

static const char *shown(const char *label, const char *text) {
    if (getenv("FUZZ_SHOW"))
        (void)fprintf(stderr, "%s: %s\n", label, text);
    return text;
}

static void pose(sg_work *work, problem *it) {
    static const char *const names[SYMBOLS] = {"a", "b", "c"};
    it->scope = sg_scope_new(work, &work->arena);
    for (size_t i = 0; i < SYMBOLS; i++) {
        sg_symbol symbol = {.name = names[i]};
        REQUIRE(sg_parse_range(work, shown(names[i], PICK(it->input, ranges)), &symbol.min,
                               &symbol.max));
        sg_scope_declare(work, it->scope, &symbol);
    }
    for (unsigned count = take_byte(it->input) % 4; count; count--) {
        const char *fact = shown("assume", fill(work, it, PICK(it->input, relations), 2));
        sg_scope_assume(work, it->scope, sg_parse(work, it->scope, fact, SG_PYTHON, SG_AS_TRUTH));
    }
    const char *text = shown("expr", fill(work, it, PICK(it->input, relations), 4));
    it->term = sg_parse(work, it->scope, text, SG_PYTHON, SG_AS_VALUE);
}

/* Every value of a small range; of a wide one, its ends and some values near 0 and far from it. */
static bool sample_symbol(sg_work *work, problem *it, const sg_symbol *symbol, sg_int *values) {
    static const int64_t far[] = {63, 64, 1000, 4095, 65537, (1LL << 53) + 1, INT64_MAX - 1};
    bool is_small = sg_int_is(sg_int_sub(work, symbol->max, symbol->min), SAMPLES - 1);
    int64_t near = take_byte(it->input) % 32, distant = PICK(it->input, far);
    const int64_t wide[SAMPLES] = {-distant, -near - 1, 0,        near % 4 + 1,
                                   near + 5, distant,   INT64_MAX};
    for (int64_t i = 0; i < SAMPLES; i++)
        values[i] = is_small ? sg_int_plus(work, symbol->min, i)
                             : sg_int_max(symbol->min, sg_int_min(symbol->max, sg_int_of(wide[i])));
    return is_small;
}

static void sample(sg_work *work, problem *it) {
    sg_int values[SYMBOLS][SAMPLES];
    it->are_all_points = true;
    for (size_t i = 0; i < SYMBOLS; i++)
        it->are_all_points &= sample_symbol(work, it, &it->scope->symbols.items[i], values[i]);
    for (size_t n = 0; n < SAMPLES * SAMPLES * SAMPLES; n++) {
        sg_int point[SYMBOLS] = {values[0][n % SAMPLES], values[1][n / SAMPLES % SAMPLES],
                                 values[2][n / SAMPLES / SAMPLES]};
        if (!sg_scope_has_point(work, it->scope, point))
            continue;
        sg_value value = sg_eval(work, it->term, point);
        it->are_all_points &= value.kind != SG_VALUE_UNKNOWN;
        if (sg_value_exists(value))
            SG_PUSH(work, it->points, sg_copy_in(work, &work->arena, point, sizeof point));
    }
}

static sg_value value_at(sg_work *work, const problem *it, const sg_int *point) {
    work->deadline = INT64_MAX;
    REQUIRE(sg_scope_has_point(work, it->scope, point));
    return sg_eval(work, it->term, point);
}

static void check_decision(sg_work *work, void *data) {
    const problem *it = data;
    sg_decision found = sg_decide(work, sg_scope_fork(work, it->scope), it->term);
    shown("verdict", sg_verdict_name(found.verdict));
    if (found.verdict == SG_UNDECIDABLE && found.reason == SG_VARIES) {
        REQUIRE(sg_value_true(value_at(work, it, found.true_at)));
        REQUIRE(sg_value_false(value_at(work, it, found.false_at)));
    }
    for (size_t i = 0; found.verdict != SG_UNDECIDABLE && i < it->points.count; i++)
        REQUIRE(sg_value_true(value_at(work, it, it->points.items[i])) ==
                (found.verdict == SG_TRUE));
}

static void check_bounds(sg_work *work, void *data) {
    const problem *it = data;
    sg_bounds found = sg_find_bounds(work, sg_scope_fork(work, it->scope), it->term);
    sg_int least = SG_INFINITY, most = SG_MINUS_INFINITY;
    for (size_t i = 0; i < it->points.count; i++) {
        sg_value value = value_at(work, it, it->points.items[i]);
        bool is_real = value.kind == SG_VALUE_REAL;
        if (is_real && !isfinite(value.real))
            return;
        REQUIRE(is_real || sg_range_contains(work, &found.range, value.integer));
        least = sg_int_min(least,
                           is_real ? sg_int_from_double(work, floor(value.real)) : value.integer);
        most =
            sg_int_max(most, is_real ? sg_int_from_double(work, ceil(value.real)) : value.integer);
    }
    REQUIRE(!sg_int_less(least, found.range.min) && !sg_int_less(found.range.max, most));
    if (found.exact && it->are_all_points && it->points.count)
        REQUIRE(sg_int_equal(least, found.range.min) && sg_int_equal(most, found.range.max));
    if (found.min_at && it->term->type != SG_NUMBER)
        REQUIRE(sg_int_equal(value_at(work, it, found.min_at).integer, found.range.min));
    if (found.max_at && it->term->type != SG_NUMBER)
        REQUIRE(sg_int_equal(value_at(work, it, found.max_at).integer, found.range.max));
}

static void check_simplified(sg_work *work, void *data) {
    const problem *it = data;
    sg_scope *scope = sg_scope_fork(work, it->scope);
    const sg_term *simple = sg_simplify(work, scope, it->term);
    work->deadline = INT64_MAX;
    simple = sg_parse(work, scope, shown("simplified", sg_print(work, scope, simple)), SG_PYTHON,
                      SG_AS_VALUE);
    for (size_t i = 0; i < it->points.count; i++) {
        sg_value value = sg_eval(work, simple, it->points.items[i]);
        REQUIRE(value.kind == SG_VALUE_UNKNOWN ||
                (sg_value_exists(value) &&
                 same_value(work, value, value_at(work, it, it->points.items[i]))));
    }
}

static void compare(sg_work *work, void *data) {
    static void (*const checks[])(sg_work *, void *) = {check_decision, check_bounds,
                                                        check_simplified};
    problem it = {.input = data};
    pose(work, &it);
    sample(work, &it);
    for (size_t i = 0; i < SG_COUNT_OF(checks); i++) {
        work->deadline = sg_now() + BUDGET_NS;
        sg_status status = sg_try(work, checks[i], &it);
        REQUIRE(status == SG_OK || status == SG_TIMEOUT || status == SG_LIMIT ||
                (status == SG_CONTRADICTION && !it.points.count));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(compare, data, size);
}
