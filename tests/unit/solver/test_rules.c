/* Every rule of the algebra against the evaluator: at sampled points, each subterm equals its
 * normal form, and all that the algebra claims to know is true. */
#include "solver/algebra/poly.h"
#include "solver/prove/hypotheses.h"
#include "solver/prove/saturate.h"
#include "tests/unit/solver/generate.h"

enum {
    POINTS = 40
};

typedef struct {
    sg_work *work;
    sg_int *atoms; /* by id */
} valuation;

static sg_int poly_value(const valuation *v, sg_poly p) {
    sg_int sum = p.constant;
    for (size_t i = 0; i < p.count; i++) {
        sg_int product = p.summands[i].coefficient;
        for (size_t k = 0; k < p.summands[i].monomial->degree; k++)
            product = sg_int_mul(v->work, product, v->atoms[p.summands[i].monomial->atoms[k]->id]);
        sum = sg_int_add(v->work, sum, product);
    }
    return sum;
}

static bool formula_value(const valuation *v, const sg_formula *formula) {
    if (formula->form)
        return sg_op_holds(sg_literal_comparison(formula),
                           sg_int_compare(poly_value(v, formula->form->poly), formula->value));
    for (size_t i = 0; i < formula->count; i++)
        if (formula_value(v, formula->parts[i]) == (formula->kind == SG_F_ANY))
            return formula->kind == SG_F_ANY;
    return formula->kind == SG_F_TRUE || formula->kind == SG_F_ALL;
}

/* False where the test cannot tell: for a variable without a value, or a huge power. */
static bool atom_value(const valuation *v, const sg_atom *atom, const sg_int *point,
                       sg_int *value) {
    if (atom->kind == SG_VARIABLE) {
        sg_value known =
            atom->term ? sg_eval(v->work, atom->term, point) : (sg_value){.kind = SG_VALUE_UNKNOWN};
        *value = atom->alias ? v->atoms[atom->alias->id] : known.integer;
        return atom->alias || known.kind == SG_VALUE_INTEGER;
    }
    sg_int a = poly_value(v, atom->args[0]), b = poly_value(v, atom->args[atom->count > 1]);
    if (atom->count == 1) {
        a = sg_int_max(a, sg_int_of(0));
        *value =
            atom->kind == SG_LENGTH ? sg_int_of((int64_t)sg_int_bits(a)) : sg_int_sqrt(v->work, a);
        return true;
    }
    if (atom->kind == SG_POWER && (sg_int_bits(a) > 64 || sg_int_less(sg_int_of(40), b)))
        return false;
    *value = atom->kind == SG_QUOTIENT ? (b.small ? sg_int_floor_div(v->work, a, b) : b)
             : atom->kind == SG_CHOICE ? (formula_value(v, atom->condition) ? a : b)
             : atom->kind == SG_POWER  ? sg_int_pow(v->work, a, b.small > 0 ? (uint64_t)b.small : 0)
             : atom->kind == SG_BITS   ? sg_int_bitwise(v->work, '&', a, b)
             : atom->kind == SG_COMMON_DIVISOR ? sg_int_gcd(v->work, a, b)
                                               : a;
    for (size_t i = 1; atom->kind == SG_MAXIMUM && i < atom->count; i++)
        *value = sg_int_max(*value, poly_value(v, atom->args[i]));
    return true;
}

static bool knowledge_holds(const valuation *v, const sg_form *form) {
    sg_int value = poly_value(v, form->poly);
    for (const sg_hole *hole = form->known.holes; hole; hole = hole->next)
        if (sg_int_equal(hole->value, value))
            return false;
    return sg_range_contains(v->work, &form->known.range, value) &&
           (!form->known.replacement ||
            sg_int_equal(value, poly_value(v, *form->known.replacement)));
}

/* What is wrong at a point, or NULL. */
static const char *fault_at(const valuation *v, const sg_translation *translation,
                            sg_poly refreshed, sg_value value) {
    const sg_algebra *algebra = translation->algebra;
    const sg_meaning *meaning = &translation->meanings[sg_goal_step(translation)];
    for (size_t i = 0; i < algebra->atoms.count; i++)
        if (!knowledge_holds(v, &algebra->atoms.items[i]->form))
            return "the range of an atom";
    for (size_t i = 0; i < algebra->forms.count; i++)
        if (!knowledge_holds(v, algebra->forms.items[i]))
            return "what is known of a form";
    for (size_t i = 0; i < algebra->clauses.count; i++)
        if (!formula_value(v, algebra->clauses.items[i].formula))
            return "a clause";
    if (!sg_int_equal(poly_value(v, meaning->poly), value.integer))
        return "the normal form";
    if (!sg_int_equal(poly_value(v, refreshed), value.integer))
        return "the refreshed normal form";
    return sg_range_contains(v->work, &meaning->range, value.integer) ? NULL : "the range";
}

typedef struct {
    generator *g;
    const char *scope_text, *text;
    unsigned compared;
} trial;

static void check_one(sg_work *work, void *data) {
    trial *t = data;
    sg_scope *scope = scope_of(work, t->scope_text);
    const sg_term *term = term_of(work, scope, t->text);
    sg_problem problem = sg_problem_of(work, scope, term, sg_starting_point(work, scope));
    sg_translation *translation = sg_assume_facts(work, &problem);
    sg_algebra *algebra = translation->algebra;
    const sg_meaning *meaning = sg_step_meaning(translation, sg_goal_step(translation));
    if (!meaning->has_poly)
        return;
    sg_saturate(algebra);
    sg_poly refreshed = sg_refresh(algebra, meaning->poly);
    valuation v = {work, SG_NEW(work, sg_int, algebra->atoms.count)};
    for (int i = 0; i < POINTS; i++) {
        sg_int point[3];
        random_values(t->g, scope, point);
        sg_value value = sg_eval(work, term, point);
        bool usable = value.kind == SG_VALUE_INTEGER && sg_scope_has_point(work, scope, point);
        const char *fault = usable && algebra->contradiction ? "the contradiction" : NULL;
        for (size_t k = 0; usable && k < algebra->atoms.count; k++)
            usable = atom_value(&v, algebra->atoms.items[k], point, &v.atoms[k]);
        fault = usable && !fault ? fault_at(&v, translation, refreshed, value) : fault;
        if (fault)
            fail_msg("%s is wrong for %s in [%s] at %s", fault, t->text, t->scope_text,
                     point_text(work, point));
        t->compared += usable;
    }
}

static void check_patterns(sg_work *work, const char *const *patterns, size_t count) {
    generator g = {work, {test_seed()}};
    for (size_t i = 0; i < count; i++) {
        trial t = {.g = &g};
        unsigned rounds = test_rounds(150);
        for (unsigned round = 0; round < rounds; round++) {
            sg_arena_mark mark = sg_arena_here(&work->arena);
            t.scope_text = random_scope(&g, round % 3);
            t.text = fill(&g, patterns[i]);
            sg_try_within(work, 2000000, check_one, &t);
            sg_arena_release(&work->arena, mark);
        }
        if (t.compared < rounds)
            fail_msg("%s was hardly ever compared", patterns[i]);
    }
}

#define CHECK_PATTERNS(work, ...)                                                                  \
    do {                                                                                           \
        static const char *const patterns[] = {__VA_ARGS__};                                       \
        check_patterns(work, patterns, SG_COUNT_OF(patterns));                                     \
    } while (0)

static void polynomials(sg_work *work) {
    CHECK_PATTERNS(work, "A*B + C*D", "(A - B)*(A - B)", "(A + J)**3", "A*B*C - A*B",
                   "(J*A + K)*(K*B + J)");
}

static void division_by_constants(sg_work *work) {
    CHECK_PATTERNS(work, "(J*A + K*B + S)//K", "(2*J*A + K)//(2*K)", "-A//J", "A//J//K",
                   "(B - A//J)//K", "(A//J + B) % K", "A % (J*K) % K", "(A + -A % J)//J",
                   "(A*B + J)//K", "round(A, -1)", "round(A*J, -2)", "round(A, B % 3)");
}

static void division_by_symbols(sg_work *work) {
    CHECK_PATTERNS(work, "A//B", "A % B", "(A*B + C)//B", "(A*B + C) % B", "(A*C)//(B*C)",
                   "(A*(B + 1))//((B + 1)*(C + 2))", "(A*A - B*B)//(A + B)", "A//B//C",
                   "-(A//B)//C", "A//B//J", "(A + B - 1)//B", "-(-A//B)", "J//B", "(J*A)//(K*B)",
                   "A % (A*B)", "A//B if B != 0 else C", "B == 0 or A*B//B == A", "A % B//B");
}

static void division_under_equations(sg_work *work) {
    static const char *const facts[] = {"a*b == c*J", "a*b == c*c + K", "a*b % J == 0",
                                        "a*a == b*c", "a*b == J"};
    generator g = {work, {test_seed()}};
    trial t = {.g = &g};
    for (unsigned round = 0; round < test_rounds(1000); round++) {
        t.scope_text = sg_format(work, "a=-6..6 b=-6..6 c=-6..6; %s",
                                 fill(&g, facts[round % SG_COUNT_OF(facts)]));
        t.text = fill(&g, round % 2 ? "(a*b*A + J)//B" : "a*b*A % B");
        sg_try_within(work, 2000000, check_one, &t);
    }
    assert_true(t.compared > test_rounds(500));
}

static void windows(sg_work *work) {
    static const char *const facts[] = {"a*b == 4*(a//2)*(b//2)", "a*b*c == 6*c*(a//2)*(b//3)",
                                        "a*b == J*(a//2)*(b//2)", "a*b == 4*((a + 1)//2)*(b//2)",
                                        "a*c == 3*c*(a//3)"};
    static const char *const ranges[] = {"a=2..9 b=3..9 c=1..4", "a=0..6 b=0..6 c=0..2",
                                         "a=-6..6 b=-6..6 c=-2..2"};
    generator g = {work, {test_seed()}};
    trial t = {.g = &g};
    for (unsigned round = 0; round < test_rounds(600); round++) {
        t.scope_text = sg_format(work, "%s; %s", ranges[round % SG_COUNT_OF(ranges)],
                                 fill(&g, facts[round % SG_COUNT_OF(facts)]));
        t.text = fill(&g, round % 2 ? "a % 2 + b % J" : "A//(a//2)");
        sg_try_within(work, 2000000, check_one, &t);
    }
    assert_true(t.compared > test_rounds(600));
}

static void halves(sg_work *work) {
    CHECK_PATTERNS(work, "(A + A % 2)//2", "(2*A - 2*(A//2) + K)//2",
                   "(2*(A//J) - 2*(A//(2*J)) + B)//2", "((a + a % 2)//2 + (a + a % 2)//2 % 2)//2",
                   "(2*A - 2*((A + K)//2))//2");
}

static void assumed_powers_of_two(sg_work *work) {
    static const char *const facts[] = {"a & a - 1 == 0; b & b - 1 == 0",
                                        "a + 1 & a == 0; b & b - 1 == 0", "a + b & a + b - 1 == 0",
                                        "9 - a & 8 - a == 0", "a & a - 1 <= 2"};
    static const char *const terms[] = {
        "a*b & a*b - 1",           "C & a*b - 1", "a//b & a//b - 1",        "A & B", "A | a",
        "J*(b//a) & J*(b//a) - 1", "c ^ a + b",   "(8//a)*b & (8//a)*b - 1"};
    generator g = {work, {test_seed()}};
    trial t = {.g = &g};
    for (unsigned round = 0; round < test_rounds(800); round++) {
        t.scope_text =
            sg_format(work, "a=1..8 b=1..8 c=-20..20; %s", facts[round % SG_COUNT_OF(facts)]);
        t.text = fill(&g, terms[round % SG_COUNT_OF(terms)]);
        sg_try_within(work, 2000000, check_one, &t);
    }
    assert_true(t.compared > test_rounds(800));
}

static void maxima_and_choices(sg_work *work) {
    CHECK_PATTERNS(work, "max(A, B)", "min(J*A, J*B + K)", "max(A, B, C, D, J, a + b)",
                   "min(A, B, C, D, J, K, -b)", "abs(A - B)",
                   "max(A + B*c + a*a, b*b + c*c + a*b + a*c)", "A if A R B else B",
                   "A if A R J else K", "A - J if A R J else 0", "A if P else B", "A and B",
                   "A or B or C", "P + Q", "-(-A//B) if (A < 0) != (B < 0) else A//B");
}

static void comparisons(sg_work *work) {
    CHECK_PATTERNS(work, "A R B", "A*B R 0", "A*B R A*C", "J*A R K", "A % B R B", "A//B R C",
                   "A//B*B R A", "A*B R A + B", "P == Q", "P ^ Q", "P & Q | (A R B)",
                   "P if Q else A R B", "A R B R C", "max(A, B) R min(C, D)", "A//J R B//J");
}

static void bits_and_powers(sg_work *work) {
    CHECK_PATTERNS(work, "A & M", "A | M", "A ^ M", "~A", "A & B", "A | B", "A ^ B", "A & ~B",
                   "A << B % 9", "A >> B % 9", "A >> b", "1 << a + S", "2**(A % 7)", "A**(B % 4)",
                   "int(J**a)", "A**20", "A & B ^ C | A", "~(A | B) & (C ^ ~A)",
                   "(A ^ M) & M ^ (A | J)", "a & b | c ^ D & (A | B)", "A & 2 << b", "-A & -B",
                   "(A & M) | (B & M)", "J**(abs(a) % 9 + S)", "J**(2*a + b + J)", "B**(a + S)",
                   "12**(3*a - J)", "A & (1 << b) - 1", "A & -(4 << b)", "(4*A + J) & B",
                   "2**a*2**b - 2**(a + b)", "3**a - 3**b", "c**a - c**b", "A & B % 8", "A ^ B % J",
                   "(A % 64) | (B & M & 255)", "A & B << c", "(A << c) ^ (B << c + S)");
}

static void divisors_and_multiples(sg_work *work) {
    CHECK_PATTERNS(work, "math.gcd(A, B)", "math.lcm(A, B)", "math.gcd(A, J)", "math.lcm(J*A, K)",
                   "math.gcd(A*B, A*C + J*A)", "math.lcm(a*b, a*c)", "math.gcd(A + J*B, B)",
                   "A % math.gcd(A, B)", "math.gcd(B, A % B)", "math.lcm(A, B) % B",
                   "math.gcd(A, B, C)", "math.lcm(A, B, J)", "math.gcd(a, b) + math.gcd(-b, a)",
                   "math.lcm(A, A*B)", "C % math.lcm(A, B)", "c % math.lcm(a, J)");
}

static void roots_and_lengths(sg_work *work) {
    CHECK_PATTERNS(work, "math.isqrt(A)", "math.isqrt(A*A + S)",
                   "math.isqrt(a) - math.isqrt(a + b)", "math.isqrt(A) if A > 0 else B",
                   "int.bit_length(A)", "int.bit_length(J*A)", "1 << int.bit_length(A - 1)",
                   "a.bit_length() R (a + b).bit_length()", "((J << A % 9) - S).bit_length()",
                   "next_power_of_2(A)", "math.ceil(math.log2(A))", "int(math.log2(A))",
                   "math.floor(math.log2(A % 4099))");
}

static void powers_of_two(sg_work *work) {
    CHECK_PATTERNS(work, "A & A - 1", "A & -A", "A | A + 1", "A ^ A - 1", "B % (A & -A)",
                   "(a & -a) % (b & -b)", "(J << A % 7) % (4 << B % 5)", "(C << A % 7) >> B % 5",
                   "(A ^ B) R (C ^ B)", "(A ^ B) R A", "(A ^ B ^ C) R (B ^ J)", "(A ^ B) R 0",
                   "a | a >> 1 | (a | a >> 1) >> 2", "a % (1 << c % 9) ^ b % (1 << c % 9)",
                   "a.bit_length() + (a//2 | b % 4)", "(a ^ b) == (c ^ b)",
                   "(a ^ b ^ c) != (b ^ J)", "(a | b) == (a ^ b)", "(a ^ b) != a", "(~a ^ b) == ~b",
                   "(a & ~b) == 0", "(A ^ 8*B) >> S", "(A | B % 4) >> S",
                   "(32*C + (A & ~B % 8))//8", "(a ^ b) % 8 == (c ^ b) % 8",
                   "(8*c + (a | ~b)) % 4 ^ a % 4", "(a ^ a >> 3 & 56) >> S & M",
                   "((a ^ b) % 4 ^ c) >> 1", "((a & b) % 4 | c % 4) % 2");
}

static void floats(sg_work *work) {
    CHECK_PATTERNS(work, "math.floor(F)", "math.ceil(F)", "int(F)", "round(F)", "F R A", "F R J",
                   "F R 0.5", "A*0.7 R A", "A R A*1.1", "F R B/K", "math.ceil(A/B)", "round(A/B)",
                   "int(A*0.5)", "int(A*0.7/3)", "math.ceil(A*0.1)", "int(math.sqrt(abs(A)))",
                   "math.ceil(math.sqrt(abs(A)))", "int(A + B + 0.5)", "int(A*B*0.25)",
                   "int(F*1.5)", "int(F//0.5)", "int(4*(F % J))", "1 if F < 1e999 else 0");
}

/* The sizes are positive and bounded, as chains of inexact operations need. */
static void chains_of_floats(sg_work *work) {
    static const char *const chains[] = {"a*(b/a)",
                                         "a/b*c",
                                         "a/b*(c/a)",
                                         "a/(b/c)",
                                         "a*(1/3)",
                                         "a*0.1*b",
                                         "a*(J/b) + 0.5",
                                         "(a + 0.5)*(b/c)",
                                         "a/b + c/J",
                                         "a*min(b/a, J/c)",
                                         "a*max(b/a, 0.7)",
                                         "-(a/b)*c",
                                         "a*0.8",
                                         "-a*0.3",
                                         "a*a*a/b",
                                         "A/b*c",
                                         "A/J + B*0.1",
                                         "a*b*0.1/c/1.1",
                                         "((a + 10**17)/b + -10**17/b)*b",
                                         "a**0.5",
                                         "float(a*a)**0.5",
                                         "(a*a - 1 + S)**0.5",
                                         "math.sqrt(a*a*b*b)",
                                         "math.sqrt(float(a*a - 1 + S))",
                                         "(a*a*a)**(1/3)",
                                         "1000*b**-0.5",
                                         "(a/b)**(c/7000)",
                                         "1.001**c",
                                         "2**(c % 90 - 9)",
                                         "math.log2(b)",
                                         "math.log2(2**(c % 64))",
                                         "100*math.log(b/c)",
                                         "math.exp(c/200)"};
    static const char *const roundings[] = {"math.floor", "math.ceil", "int", "round"};
    static const char *const scopes[] = {"a=1..50 b=1..50 c=1..50", "a=0..9999 b=1..99 c=1..9999",
                                         "a=1..9223372036854775807 b=1..4294967296 c=1..7",
                                         "a=1..70368744177664 b=1..3 c=1..3"};
    generator g = {work, {test_seed()}};
    for (size_t i = 0; i < SG_COUNT_OF(chains); i++) {
        trial t = {.g = &g};
        for (unsigned round = 0; round < test_rounds(160); round++) {
            sg_arena_mark mark = sg_arena_here(&work->arena);
            t.scope_text = scopes[round / 4 % SG_COUNT_OF(scopes)];
            t.text = sg_format(work, "%s(%s)", roundings[round % 4], fill(&g, chains[i]));
            sg_try_within(work, 2000000, check_one, &t);
            sg_arena_release(&work->arena, mark);
        }
        if (t.compared < test_rounds(160))
            fail_msg("%s was hardly ever compared", chains[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(polynomials),
        SOLVER_TEST(division_by_constants),
        SOLVER_TEST(division_by_symbols),
        SOLVER_TEST(division_under_equations),
        SOLVER_TEST(maxima_and_choices),
        SOLVER_TEST(comparisons),
        SOLVER_TEST(bits_and_powers),
        SOLVER_TEST(floats),
        SOLVER_TEST(chains_of_floats),
        SOLVER_TEST(divisors_and_multiples),
        SOLVER_TEST(roots_and_lengths),
        SOLVER_TEST(powers_of_two),
        SOLVER_TEST(halves),
        SOLVER_TEST(windows),
        SOLVER_TEST(assumed_powers_of_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
