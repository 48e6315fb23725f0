/* What the solver settles without Z3. */
#include "solver/bounds.h"
#include "solver/decide.h"
#include "solver/simplify.h"
#include "tests/unit/solver/support.h"

#include <string.h>

typedef struct {
    const char *scope, *expression, *expected;
} row;

static void check_rows(sg_work *work, const row *rows, size_t count,
                       const char *(*answer)(sg_work *, sg_scope *, const sg_term *)) {
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        sg_scope *scope = scope_of(work, rows[i].scope);
        const char *found = answer(work, scope, term_of(work, scope, rows[i].expression));
        if (strcmp(found, rows[i].expected) != 0) {
            print_error("[%s] %s: %s, not %s\n", rows[i].scope, rows[i].expression, found,
                        rows[i].expected);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

#define CHECK_ROWS(work, answer, ...)                                                              \
    do {                                                                                           \
        static const row rows[] = {__VA_ARGS__};                                                   \
        check_rows(work, rows, SG_COUNT_OF(rows), answer);                                         \
    } while (0)

static const char *verdict(sg_work *work, sg_scope *scope, const sg_term *term) {
    sg_decision decision = sg_decide(work, scope, term);
    return decision.verdict == SG_UNDECIDABLE ? sg_reason_name(decision.reason)
                                              : sg_verdict_name(decision.verdict);
}

static void reshapes_and_padding(sg_work *work) {
    CHECK_ROWS(
        work, verdict, {"a b", "a//b*b + a % b == a", "true"},
        {"a b c", "a*b*c % (a*c) == 0", "true"}, {"a b c", "(a*b + c) % b == c % b", "true"},
        {"a b", "(a*a - b*b) % (a + b) == 0", "true"}, {"a b=1..", "(a + b - 1)//b*b >= a", "true"},
        {"a b=1..", "(a + b - 1)//b == -(-a//b)", "true"},
        {"a b=1..", "(a + b - 1)//b*b < a + b", "true"},
        {"a b", "(a + (b - a % b) % b) % b == 0", "true"},
        {"a b c=1..", "a//b//c == a//(b*c)", "true"}, {"a b c", "a//b//c == a//(b*c)", "varies"},
        {"a b=1.. c=1..", "a//b % c == a % (b*c)//b", "true"},
        {"a b c", "a % (b*c) % b == a % b", "true"},
        {"i h=1.. w=1..", "i//(h*w)*h*w + i//w % h*w + i % w == i", "true"},
        {"x", "x//32*32 + x % 32//4*4 + x % 4 == x", "true"},
        {"x", "x//2 + (x + 1)//2 == x", "true"},
        {"x", "x//3 + (x + 1)//3 + (x + 2)//3 == x", "true"},
        {"n=1..", "((((n + 1)//2 + 1)//2 + 1)//2 + 1)//2 == (n + 15)//16", "true"},
        {"i=0.. j=0.. w; j < w", "(i*w + j)//w == i and (i*w + j) % w == j", "true"},
        {"i=0.. j=0.. k=0.. h w; j < h; k < w", "((i*h + j)*w + k)//(h*w) == i", "true"},
        {"i=0.. j=0.. k=0.. h w; j < h; k < w", "((i*h + j)*w + k)//w % h == j", "true"},
        {"i=0.. j=0.. h w; i < h; j < w", "i*w + j < h*w", "true"},
        {"i=0.. h=1.. w=1..; i < h*w", "i//w < h", "true"},
        {"n=1.. k=1..", "(n + k - 1)//k <= n", "true"},
        {"n=1.. k=1..", "(n + (n + k - 1)//k - 1)//((n + k - 1)//k) <= k", "true"},
        {"a b c=1..", "(a + b)//c - a//c - b//c in (0, 1)", "true"},
        {"x p=1..", "(x + 1) % p == (0 if x % p == p - 1 else x % p + 1)", "true"},
        {"a b c", "(a % c + b) % c == (a + b) % c", "true"},
        {"a b c", "(a % c)*(b % c) % c == a*b % c", "true"},
        {"a b=1..", "a % b % b == a % b and a % b//b == 0", "true"},
        {"n=1.. k=1..; k <= n", "n//(n//(n//k)) == n//k", "true"},
        {"a=0.. b=1..; b <= a", "2*(a % b) < a", "true"});
}

static void divisibility_and_equations(sg_work *work) {
    CHECK_ROWS(work, verdict, {"a b c; a % b == 0; b % c == 0", "a % c == 0", "true"},
               {"a b c; a % b == 0", "c*a//b == c*(a//b)", "true"},
               {"a b; a % 6 == 0; b % 4 == 0", "a*b % 24 == 0", "true"},
               {"a; a % 4 == 0; a % 6 == 0", "a % 12 == 0", "true"},
               {"a; a % 4 == 1; a % 3 == 2", "a % 12 == 5", "true"},
               {"a; 3*a % 8 == 0", "a % 8 == 0", "true"},
               {"a b; (a + b) % 5 == 0; b % 5 == 2", "a % 5 == 3", "true"},
               {"a b c; a*b % 8 == 0", "a*b*c % 4 == 0", "true"},
               {"a b; 2*a == 3*b", "a % 3 == 0 and b % 2 == 0", "true"},
               {"a b c d; a*b == c*d", "a*b % c == 0", "true"},
               {"a b=1.. c; a*b == c*b", "a == c", "true"},
               {"n h d; n == h*d", "n//h == d", "true"}, {"a", "a*(a + 1) % 2 == 0", "true"},
               {"a", "a*(a + 1)*(a + 2) % 6 == 0", "true"}, {"a", "a*a % 4 < 2", "true"},
               {"a", "(a % 3)*(a % 3 + 1) % 2 == 0", "true"}, {"c", "c*c != 2*c + 2", "true"},
               {"a b=3..4", "a % (b//-2*b) % (b//-2) == a % (b//-2)", "true"},
               {"a=2..", "a*a//-2//-2 == a*a//4", "true"}, {"a b", "6*a + 9*b != 4", "true"},
               {"n; n in (224, 384, 512)", "n % 32 == 0", "true"},
               {"n=0.. k=1..; n % k == 0; n != 0", "n >= k", "true"},
               {"n; n % 2 != 0", "n*n % 8 == 1", "true"},
               {"n; n % 1000 == 777; n % 37 == 5", "n > 100000", "varies"});
}

static void orders_signs_and_cases(sg_work *work) {
    CHECK_ROWS(
        work, verdict, {"a b c d; a + 2 <= b; b + 3 <= c; c <= d - 1", "a + 6 <= d", "true"},
        {"a b; 2*a + 3*b <= 12; a >= b; b >= 1", "a <= 4", "true"},
        {"a b c=0..; a <= b", "a*c <= b*c", "true"},
        {"a=0.. b c=0.. d; a <= b; c <= d", "a*c <= b*d", "true"},
        {"a b c=1..; a <= b", "a//c <= b//c", "true"},
        {"a=0.. b=1.. c; b <= c", "a//c <= a//b", "true"},
        {"a=0.. b=0.. c=1..", "a*(b//c) <= a*b//c", "true"},
        {"a=2.. b=2..", "a*b >= a + b", "true"},
        {"a=1.. b=1.. c=1.. d=2..", "a*b*c*d != a*b*c", "true"}, {"a", "a*a >= a", "true"},
        {"a b", "(a % b)*(a % b) >= a % b", "true"}, {"a b", "a*a + b*b >= 2*a*b", "true"},
        {"a b", "(a - b)**2 >= 0", "true"}, {"a=0.. b=0..; a < b", "a*a < b*b", "true"},
        {"a b; a*b > 0", "(a > 0) == (b > 0)", "true"},
        {"a b", "abs(a*b) == abs(a)*abs(b)", "true"},
        {"a b", "abs(a + b) <= abs(a) + abs(b)", "true"}, {"a b", "abs(a % b) < abs(b)", "true"},
        {"a b", "max(a, b) - a == max(b - a, 0)", "true"},
        {"a b c", "max(a, min(b, c)) == min(max(a, b), max(a, c))", "true"},
        {"a b c", "max(a, b, c) == max(c, a, b)", "true"},
        {"a b c d e", "max(a, b, c, d, e) == max(e, max(d, c), max(b, a))", "true"},
        {"a b c=0..", "min(a, b)*c == min(a*c, b*c)", "true"},
        {"a b", "max(a, b)//3 == max(a//3, b//3)", "true"},
        {"a b=-9..4000 c=1..8; a + b == c; a < b*c", "max(a, b)//3 == max(a//3, b//3)", "true"},
        {"n=0.. s e", "max(0, min(e, n) - min(max(s, 0), n)) <= n", "true"},
        {"n=0.. k", "min(n, max(k, 0)) + max(0, n - max(k, 0)) == n", "true"},
        {"a b", "b == 0 or a % b != b", "true"},
        {"a b=0..", "a % b < b if a > 3 else True", "true"});
}

#define TRUNC(a, b) "(-(-(" a ")//" b ") if ((" a ") < 0) != (" b " < 0) else (" a ")//" b ")"

static void truncating_division(sg_work *work) {
    CHECK_ROWS(work, verdict, {"x", TRUNC("-x", "4") " == -" TRUNC("x", "4"), "true"},
               {"x", TRUNC(TRUNC("x", "2"), "3") " == " TRUNC("x", "6"), "true"},
               {"x y", TRUNC("x*y", "y") " == x", "true"},
               {"x y", "abs(x - " TRUNC("x", "y") "*y) < abs(y)", "true"},
               {"x y", "abs(" TRUNC("x", "y") ") <= abs(x)", "true"},
               {"x y", "(x - " TRUNC("x", "y") "*y)*x >= 0", "true"},
               {"x y", TRUNC("4*x + y", "2") " == 2*x + " TRUNC("y", "2"), "varies"},
               {"x=0.. y=0..", TRUNC("4*x + y", "2") " == 2*x + " TRUNC("y", "2"), "true"},
               {"x y",
                "min(" TRUNC("x", "10") ", " TRUNC("y", "10") ") == " TRUNC("min(x, y)", "10"),
                "true"},
               {"x y", "abs(x)//abs(y)*(1 if x*y >= 0 else -1) == " TRUNC("x", "y"), "true"},
               {"x=-1000000..1000000 y=-1000..1000", "int(x/y) == " TRUNC("x", "y"), "true"});
}

static void shifts_masks_and_floats(sg_work *work) {
    CHECK_ROWS(
        work, verdict, {"x", "(x >> 3 << 3) + (x & 7) == x", "true"},
        {"x", "(x + 15) & ~15 == (x + 15)//16*16", "true"}, {"x", "x | 7 == x//8*8 + 7", "true"},
        {"x", "x ^ 5 ^ 5 == x", "true"}, {"x y", "x ^ y ^ y == x and x & (x | y) == x", "true"},
        {"x y z", "x & (y | z) == x & y | x & z and ~(x & y) == ~x | ~y", "true"},
        {"x y z", "x ^ y ^ z == x ^ (y ^ z)", "true"}, {"x y", "x & 255 | y & 255 < 256", "true"},
        {"x=0..7 y=0..1000000 z=0..1000000", "x | y | z < 1048576", "true"},
        {"x",
         "x & 0x55555555 & 0xAAAAAAAA == 0 and (x & 0x55555555) + (x & 0xAAAAAAAA) == x % 2**32",
         "true"},
        {"x s=0..", "x & 1 << s == (x >> s & 1) << s", "true"},
        {"n=0..", "4**n == 2**(2*n) and 2**n*3**n == 6**n and 3**n % 2 == 1", "true"},
        {"n=0..", "(-1)**(2*n) == 1", "true"},
        {"p=1.. n=0..", "2**p == 2*2**(p - 1) and p**(n + 1) == p*p**n", "true"},
        {"x", "x & 12 & 6 == x & 4", "true"}, {"x y=0..15", "x << 4 | y == 16*x + y", "true"},
        {"x y=0..15", "(x << 4) & y == 0", "true"},
        {"x y", "(x & y) + (x | y) == x + y and x ^ y == y ^ x", "true"},

        {"x y s=0..", "(x & y) << s == (x << s) & (y << s)", "true"},
        {"x", "x & (x + 1) & 1 == 0", "true"},
        {"x y=0..127", "(x ^ y)//128 == x//128 and x & y == x % 128 & y", "true"},
        {"r=0.. c=0..63", "(64*r + c ^ r % 8*8)//64 == r", "true"},
        {"x=0.. y=0..", "x & y <= x <= x | y", "true"},
        {"x=0..255 y=0..255", "0 <= x ^ y <= 255", "true"},
        {"x=0.. s", "x >> s <= x <= x << s", "true"}, {"x s", "x << s >> s == x", "true"},
        {"x s=0..", "x & ((1 << s) - 1) == x % (1 << s)", "true"},
        {"s=0..", "2**(s + 1) == 2*2**s and 2**s > s", "true"},
        {"s=0.. t=0..", "2**(s + t) == 2**s*2**t", "true"},
        {"s=0.. t; s <= t", "2**s <= 2**t", "true"}, {"s=3..", "(1 << s) % 8 == 0", "true"},
        {"a=0..1000000000 b=1..4096", "math.ceil(a/b) == (a + b - 1)//b", "true"},
        {"a=0.. b=1..4096", "math.ceil(a/b) == (a + b - 1)//b", "varies"},
        {"n=0..4294967296", "int(n*0.5) == n//2", "true"},
        {"n k=-99..99", "math.floor(n % k*0.5) == n % k//2", "true"},
        {"n=0..9223372036854775807", "int(n*0.5) == n//2", "varies"},
        {"n=1..", "1 <= math.ceil(n/8) <= n", "true"}, {"n=0..", "0 <= int(n*0.7) <= n", "true"},
        {"n=0..1000000000", "int(math.sqrt(n))**2 <= n", "true"},
        {"n=0..1000000000", "math.floor(n*2.0) == 2*n", "true"},
        {"n=0..1000000000", "int(n*0.3) <= int(n*0.6)", "true"},
        {"n=0..1000000000", "n*0.1 <= n", "true"}, {"n=2..", "n/2 >= 1", "true"});
}

static void resizing_through_floats(sg_work *work) {
    CHECK_ROWS(
        work, verdict, {"n=1..100000 m=1..100000", "round(n*(m/n)) == m", "true"},
        {"n=1..100000 m=1..100000", "m - 1 <= int(n*(m/n)) <= m", "true"},
        {"n=1..100000 m=1..100000", "int(n*(m/n)) == m", "varies"},
        {"h=1..10000 w=1..10000", "int(w*(1024/max(h, w)) + 0.5) <= 1024", "true"},
        {"h=1..10000 w=1..10000", "int(h*min(800/min(h, w), 1333/max(h, w))) <= 1333", "true"},
        {"n=1..100000 m=1..100000 i=0..; i < m", "math.floor((i + 0.5)*(n/m)) < n", "true"},
        {"n=1..1000000 e=1..64", "math.ceil(n/e*1.25)*e >= n", "true"},
        {"n=4..9223372036854775807", "2 <= int(float(n)**0.5) < n", "true"},
        {"n=0..1000000000", "int(n**0.5)**2 <= n", "true"},
        {"n=0..9223372036854775807", "int(n**0.5)**2 <= n", "varies"},
        {"n=2..1073741824", "1 <= math.ceil(math.log2(n)) <= 30", "true"},
        {"n=0..1000000000", "int(n*0.8) == 4*n//5", "true"},
        {"n=0..1000000000", "int(n*0.7) == 7*n//10", "varies"},
        {"n=0..1000000000", "math.floor(n*(1/3)) <= n//3", "true"});
}

static const char *range(sg_work *work, sg_scope *scope, const sg_term *term) {
    sg_bounds bounds = sg_find_bounds(work, scope, term);
    return sg_format(work, "%s..%s mod %s%s", sg_int_string(work, bounds.range.min),
                     sg_int_string(work, bounds.range.max),
                     sg_int_string(work, bounds.range.modulus), bounds.exact ? "" : " or tighter");
}

static void bounds_are_tight(sg_work *work) {
    CHECK_ROWS(
        work, range, {"n=2..4096", "n - n % 8", "0..4096 mod 8"},
        {"n=2..~4", "16*n", "32..inf mod 16"}, {"n", "n*n - 6*n", "-9..inf mod 1"},
        {"n=0..", "-n % 128", "0..127 mod 1"},
        {"a=0.. b=0..; 3*a + 5*b <= 100", "a + 2*b", "0..40 mod 1"},
        {"a=1..64 b=1..64; a*b <= 1000", "a + b", "2..79 mod 1"},
        {"n=0..100; n % 6 == 0", "n + 1", "1..97 mod 6"},
        {"n=1..9223372036854775807", "n*n", "1..85070591730234615847396907784232501249 mod 1"},
        {"a b", "a < b", "0..1 mod 1"}, {"a=-5..5", "100//a", "-100..100 mod 1"},
        {"n=0..10", "2**n", "1..1024 mod 1"}, {"n=0..99", "n*2.0", "0..198 mod 2"},
        {"n=1..9", "n/2", "0..5 mod 1 or tighter"},
        {"n=0..", "n*1e308*10", "-inf..inf mod 1 or tighter"});
}

static const char *simplified(sg_work *work, sg_scope *scope, const sg_term *term) {
    return sg_print(work, scope, sg_simplify(work, scope, term));
}

static void simplifying_shortens(sg_work *work) {
    CHECK_ROWS(
        work, simplified, {"a b", "a//b*b + a % b", "a"}, {"a b", "a - a//b*b", "a % b"},
        {"n=1..", "max(1, n)*max(1, 2*n)", "2*n*n"},
        {"n", "(n + (16 - n % 16) % 16)//16", "(n + 15)//16"},
        {"n", "(16 - n % 16) % 16", "-n % 16"}, {"n", "((n + 1)//2 + 1)//2", "(n + 3)//4"},
        {"n; n % 8 == 0", "(n + 7)//8*8", "n"}, {"n=1..", "(n + 7)//8 >= 1", "True"},
        {"k=1..", "(6*k - 1)//(2*k)", "2"}, {"a b", "a + b - min(a, b)", "max(a, b)"},
        {"a b", "3*a + 6 <= 3*b + 6", "b >= a"}, {"a=0..1000", "math.ceil(a/4)", "(a + 3)//4"},
        {"a b", "a//b if b != 0 else 0", "a//b if b != 0 else 0"},
        {"max b", "max if max > b else b", "max if max > b else b"}, {"a", "a*0.5", "a*0.5"});
}

static void very_wide_bounds_are_kept(sg_work *work) {
    sg_int wide = sg_int_pow(work, sg_int_of(10), 1300);
    sg_scope *scope =
        scope_of(work, sg_format(work, "n=%s..%s; n %% 2 == 1", sg_int_string(work, wide),
                                 sg_int_string(work, sg_int_plus(work, wide, 9))));
    assert_string_equal(verdict(work, scope, term_of(work, scope, "n > 10**1300")), "true");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOLVER_TEST(reshapes_and_padding),    SOLVER_TEST(divisibility_and_equations),
        SOLVER_TEST(orders_signs_and_cases),  SOLVER_TEST(truncating_division),
        SOLVER_TEST(shifts_masks_and_floats), SOLVER_TEST(resizing_through_floats),
        SOLVER_TEST(bounds_are_tight),        SOLVER_TEST(very_wide_bounds_are_kept),
        SOLVER_TEST(simplifying_shortens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
