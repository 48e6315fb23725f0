#include "solver/base/integer.h"

#include "solver/base/limits.h"

#include <float.h>
#include <gmp.h>
#include <math.h>
#include <string.h>

_Static_assert(GMP_NUMB_BITS == 64, "a limb must hold the magnitude of an int64_t");

enum {
    MAX_LIMBS = SG_MAX_INTEGER_BITS / 64
};

struct sg_big {
    size_t count;
    mp_limb_t limbs[];
};

const sg_big sg_infinite_magnitude = {0};

/* A read-only GMP view of an sg_int. */
typedef struct {
    mpz_t value;
    mp_limb_t word;
} operand;

/* A GMP integer with room for any result of two operands. GMP aborts when an allocation fails, so
 * it is never given a reason to allocate. */
typedef struct {
    mpz_t value;
    mp_limb_t limbs[2 * MAX_LIMBS + 4];
} result;

static uint64_t magnitude(int64_t value) {
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

static mpz_srcptr view(operand *holder, sg_int a) {
    if (a.big)
        return mpz_roinit_n(holder->value, a.big->limbs, (mp_size_t)a.big->count * a.small);
    holder->word = magnitude(a.small);
    return mpz_roinit_n(holder->value, &holder->word, sg_int_sign(a));
}

static mpz_ptr prepare(result *out) {
    out->limbs[0] = 0;
    out->value->_mp_alloc = (int)SG_COUNT_OF(out->limbs);
    out->value->_mp_size = 0;
    out->value->_mp_d = out->limbs;
    return out->value;
}

_Noreturn static void too_wide(sg_work *work) {
    sg_fail(work, SG_LIMIT, "an integer is wider than the limit of %d bits", SG_MAX_INTEGER_BITS);
}

static const sg_big *store(sg_work *work, sg_arena *arena, const mp_limb_t *limbs, size_t count) {
    sg_big *big = sg_alloc_in(work, arena, sizeof *big + count * sizeof *limbs);
    big->count = count;
    memcpy(big->limbs, limbs, count * sizeof *limbs);
    return big;
}

static sg_int keep(sg_work *work, mpz_srcptr value) {
    if (mpz_fits_slong_p(value))
        return sg_int_of(mpz_get_si(value));
    size_t count = mpz_size(value);
    if (count > MAX_LIMBS)
        too_wide(work);
    work->steps += count + count * count / 64; /* the caller's next tick pays for it */
    return (sg_int){mpz_sgn(value), store(work, &work->arena, mpz_limbs_read(value), count)};
}

static sg_int apply(sg_work *work, void (*operation)(mpz_ptr, mpz_srcptr, mpz_srcptr), sg_int a,
                    sg_int b) {
    operand left, right;
    result out;
    mpz_srcptr x = view(&left, a), y = view(&right, b);
    operation(prepare(&out), x, y);
    work->steps += (mpz_size(x) + 1) * (mpz_size(y) + 1) / 16;
    return keep(work, out.value);
}

static sg_int infinity_with_sign(int sign) {
    return sign ? (sg_int){sign, &sg_infinite_magnitude} : sg_int_of(0);
}

int sg_big_compare(sg_int a, sg_int b) {
    int64_t rank_a = a.small * (sg_int_finite(a) ? 1 : 2),
            rank_b = b.small * (sg_int_finite(b) ? 1 : 2);
    if (rank_a != rank_b || !sg_int_finite(a))
        return (rank_a > rank_b) - (rank_a < rank_b);
    operand left, right;
    int order = mpz_cmp(view(&left, a), view(&right, b));
    return (order > 0) - (order < 0);
}

sg_int sg_big_neg(sg_work *work, sg_int a) {
    if (a.big && (a.big->count != 1 || a.big->limbs[0] != magnitude(INT64_MIN)))
        return (sg_int){-a.small, a.big};
    return apply(work, mpz_sub, sg_int_of(0), a);
}

sg_int sg_big_add(sg_work *work, sg_int a, sg_int b) {
    if (!sg_int_finite(a))
        return a;
    return sg_int_finite(b) ? apply(work, mpz_add, a, b) : b;
}

sg_int sg_big_mul(sg_work *work, sg_int a, sg_int b) {
    if (!sg_int_finite(a) || !sg_int_finite(b))
        return infinity_with_sign(sg_int_sign(a) * sg_int_sign(b));
    return apply(work, mpz_mul, a, b);
}

static bool divides_in_a_word(sg_int a, sg_int b) {
    return !a.big && !b.big && (a.small != INT64_MIN || b.small != -1);
}

sg_int sg_int_floor_div(sg_work *work, sg_int a, sg_int b) {
    if (divides_in_a_word(a, b)) {
        int64_t rest = a.small % b.small;
        return sg_int_of(a.small / b.small - (rest && (rest < 0) != (b.small < 0)));
    }
    if (!sg_int_finite(a))
        return infinity_with_sign(sg_int_sign(a) * sg_int_sign(b));
    return apply(work, mpz_fdiv_q, a, b);
}

sg_int sg_int_ceil_div(sg_work *work, sg_int a, sg_int b) {
    return sg_int_neg(work, sg_int_floor_div(work, sg_int_neg(work, a), b));
}

sg_int sg_int_mod(sg_work *work, sg_int a, sg_int b) {
    if (!divides_in_a_word(a, b))
        return apply(work, mpz_fdiv_r, a, b);
    int64_t rest = a.small % b.small;
    return sg_int_of(rest && (rest < 0) != (b.small < 0) ? rest + b.small : rest);
}

bool sg_int_divides(sg_work *work, sg_int divisor, sg_int a) {
    return sg_int_is(sg_int_is(divisor, 0) ? a : sg_int_mod(work, a, divisor), 0);
}

sg_int sg_int_gcd(sg_work *work, sg_int a, sg_int b) {
    if (sg_int_is(a, 1) || sg_int_is(b, 1))
        return sg_int_of(1);
    if (a.big || b.big || a.small == INT64_MIN || b.small == INT64_MIN)
        return apply(work, mpz_gcd, a, b);
    uint64_t x = magnitude(a.small), y = magnitude(b.small);
    while (y) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    return sg_int_of((int64_t)x);
}

static void square_root(mpz_ptr out, mpz_srcptr a, mpz_srcptr unused) {
    (void)unused;
    mpz_sqrt(out, a);
}

sg_int sg_int_sqrt(sg_work *work, sg_int a) {
    return sg_int_finite(a) ? apply(work, square_root, a, a) : a;
}

/* Euclid's algorithm, since GMP's own takes heap memory for wide numbers. Each remainder is its
 * factor times `a`, modulo the modulus. */
sg_int sg_int_inverse(sg_work *work, sg_int a, sg_int modulus) {
    operand left, right;
    result rests[2], factors[2], times;
    mpz_srcptr whole = view(&right, modulus);
    mpz_set(prepare(&rests[0]), whole);
    mpz_fdiv_r(prepare(&rests[1]), view(&left, a), whole);
    prepare(&factors[0]);
    mpz_set_ui(prepare(&factors[1]), 1);
    size_t older = 0;
    for (; mpz_sgn(rests[!older].value); older = !older) {
        mpz_tdiv_qr(prepare(&times), rests[older].value, rests[older].value, rests[!older].value);
        mpz_submul(factors[older].value, times.value, factors[!older].value);
        work->steps += mpz_size(whole) / 8;
    }
    mpz_fdiv_r(prepare(&times), factors[older].value, whole);
    return keep(work, times.value);
}

sg_int sg_int_pow(sg_work *work, sg_int base, uint64_t exponent) {
    sg_int power = sg_int_of(1);
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            power = sg_int_mul(work, power, base);
        if (exponent > 1)
            base = sg_int_mul(work, base, base);
    }
    return power;
}

sg_int sg_int_bitwise(sg_work *work, char operation, sg_int a, sg_int b) {
    if (a.big || b.big)
        return apply(work, operation == '&' ? mpz_and : operation == '|' ? mpz_ior : mpz_xor, a, b);
    if (operation == '&')
        return sg_int_of(a.small & b.small);
    return sg_int_of(operation == '|' ? a.small | b.small : a.small ^ b.small);
}

size_t sg_int_bits(sg_int a) {
    if (!sg_int_finite(a))
        return SIZE_MAX;
    if (a.big)
        return 64 * a.big->count - (size_t)__builtin_clzl(a.big->limbs[a.big->count - 1]);
    return a.small ? 64 - (size_t)__builtin_clzl(magnitude(a.small)) : 0;
}

uint64_t sg_int_hash(sg_int a) {
    uint64_t hash = (uint64_t)a.small;
    for (size_t i = 0; a.big && i < a.big->count; i++)
        hash = (hash ^ a.big->limbs[i]) * 0x9E3779B97F4A7C15U + i;
    return hash;
}

/* Rounds (digits + a fraction that is nonzero if `sticky`) * 2^exponent, where `digits` has 55 or
 * 56 bits. Rounding once, at the bit that a subnormal result keeps, avoids rounding twice. */
static double round_to_double(uint64_t digits, bool sticky, long exponent) {
    long dropped = (digits >> 55 ? 56 : 55) - DBL_MANT_DIG;
    long least_exponent = DBL_MIN_EXP - DBL_MANT_DIG;
    if (least_exponent - exponent > dropped)
        dropped = least_exponent - exponent;
    if (dropped > 57)
        return 0;
    uint64_t half = (uint64_t)1 << (dropped - 1), rest = digits & (2 * half - 1);
    uint64_t kept = digits >> dropped;
    kept += rest > half || (rest == half && (sticky || (kept & 1)));
    return ldexp((double)kept, (int)(exponent + dropped));
}

double sg_int_ratio(sg_work *work, sg_int a, sg_int b) {
    size_t bits_a = sg_int_bits(a), bits_b = sg_int_bits(b);
    if (bits_a <= DBL_MANT_DIG && bits_b <= DBL_MANT_DIG)
        return (double)a.small / (double)b.small; /* both convert exactly */
    if (!bits_a)
        return 0;
    work->steps += (bits_a + bits_b) / 16;
    long exponent = (long)bits_a - (long)bits_b - 55;
    operand left, right;
    result top, bottom, quotient;
    mpz_mul_2exp(prepare(&top), view(&left, a), exponent < 0 ? (mp_bitcnt_t)-exponent : 0);
    mpz_mul_2exp(prepare(&bottom), view(&right, b), exponent > 0 ? (mp_bitcnt_t)exponent : 0);
    mpz_tdiv_qr(prepare(&quotient), top.value, top.value, bottom.value);
    double size = round_to_double(mpz_get_ui(quotient.value), mpz_sgn(top.value) != 0, exponent);
    return sg_int_sign(a) == sg_int_sign(b) ? size : -size;
}

sg_int sg_int_from_double(sg_work *work, double value) {
    if (fabs(value) < 0x1p63)
        return sg_int_of((int64_t)value);
    result out;
    mpz_set_d(prepare(&out), value);
    return keep(work, out.value);
}

static int digit_value(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

bool sg_int_parse(sg_work *work, const char *text, size_t length, int base, sg_int *value) {
    bool negative = length && text[0] == '-';
    if (length == negative)
        return false;
    for (size_t i = negative; i < length; i++)
        if (digit_value(text[i]) >= base)
            return false;
    if (length <= 15) {
        int64_t small = 0;
        for (size_t i = negative; i < length; i++)
            small = small * base + digit_value(text[i]);
        *value = sg_int_of(negative ? -small : small);
        return true;
    }
    result out;
    mpz_ptr sum = prepare(&out);
    for (size_t i = negative; i < length; i++) {
        mpz_mul_ui(sum, sum, (unsigned long)base);
        mpz_add_ui(sum, sum, (unsigned long)digit_value(text[i]));
        if (mpz_size(sum) > MAX_LIMBS)
            too_wide(work);
    }
    if (negative)
        mpz_neg(sum, sum);
    sg_tick(work, length * mpz_size(sum) / 16);
    *value = keep(work, sum);
    return true;
}

/* Writes digits backwards until what is left fits a word, and returns that. GMP's own conversion
 * takes heap memory for wide numbers. */
static uint64_t write_low_digits(sg_int a, char **digit) {
    operand in;
    result rest;
    mpz_abs(prepare(&rest), view(&in, a));
    while (mpz_size(rest.value) > 1) {
        uint64_t low = mpz_tdiv_q_ui(rest.value, rest.value, 1000000000000000000U);
        for (int i = 0; i < 18; i++, low /= 10)
            *--*digit = (char)('0' + low % 10);
    }
    return mpz_get_ui(rest.value);
}

const char *sg_int_string(sg_work *work, sg_int a) {
    if (!sg_int_finite(a))
        return a.small < 0 ? "-inf" : "inf";
    size_t room = a.big ? 20 * a.big->count + 4 : 24;
    char *digit = (char *)sg_alloc(work, room) + room - 1;
    *digit = '\0';
    uint64_t rest = a.big ? write_low_digits(a, &digit) : magnitude(a.small);
    do {
        *--digit = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (a.small < 0)
        *--digit = '-';
    return digit;
}

sg_int sg_int_copy(sg_work *work, sg_arena *arena, sg_int a) {
    if (a.big && sg_int_finite(a))
        a.big = store(work, arena, a.big->limbs, a.big->count);
    return a;
}
