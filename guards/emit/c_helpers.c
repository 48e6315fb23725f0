#include "guards/emit/c_helpers.h"

#define CALLS(helper) ((uint64_t)1 << (helper))

/* The callers make sure that no divisor is 0 and that no operand is INT64_MIN. */
static const struct {
    const char *name;
    uint64_t calls;
    const char *text;
} helpers[SG_HELPER_COUNT] = {
    [SG_MATH_H] = {"", 0, ""},
    [SG_AS_INT] = {"as_int", 0, "static int64_t as_int(bool truth) { return truth ? 1 : 0; }\n"},
    [SG_SMALLER] = {"smaller", 0,
                    "static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }\n"},
    [SG_LARGER] = {"larger", 0,
                   "static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }\n"},
    [SG_MAGNITUDE] = {"magnitude", 0,
                      "static int64_t magnitude(int64_t a) { return a < 0 ? -a : a; }\n"},
    [SG_FLOOR_DIV_64] = {"floor_div", 0,
                         "/* a / b, rounded down. */\n"
                         "static int64_t floor_div(int64_t a, int64_t b) {\n"
                         "    return a / b - (a % b != 0 && (a < 0) != (b < 0));\n"
                         "}\n"},
    [SG_FLOOR_MOD_64] = {"floor_mod", 0,
                         "/* The remainder that has the sign of b. */\n"
                         "static int64_t floor_mod(int64_t a, int64_t b) {\n"
                         "    const int64_t rest = a % b;\n"
                         "    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;\n"
                         "}\n"},
    [SG_POWER_64] = {"power", 0,
                     "static int64_t power(int64_t base, int64_t exponent) {\n"
                     "    int64_t result = 1;\n"
                     "    for (; exponent > 0; exponent--)\n"
                     "        result *= base;\n"
                     "    return result;\n"
                     "}\n"},
    [SG_GCD_64] = {"common_divisor", CALLS(SG_MAGNITUDE),
                   "static int64_t common_divisor(int64_t a, int64_t b) {\n"
                   "    return b == 0 ? magnitude(a) : common_divisor(b, a % b);\n"
                   "}\n"},
    [SG_ISQRT_64] = {"whole_root", 0,
                     "/* The square root, rounded down. */\n"
                     "static int64_t whole_root(int64_t a) {\n"
                     "    int64_t root = 0;\n"
                     "    for (int64_t bit = (int64_t)1 << 31; bit != 0; bit /= 2)\n"
                     "        if (root + bit <= a / (root + bit))\n"
                     "            root += bit;\n"
                     "    return root;\n"
                     "}\n"},
    [SG_BIT_LENGTH_64] = {"bits_in", 0,
                          "static int64_t bits_in(int64_t a) {\n"
                          "    int64_t count = 0;\n"
                          "    for (; a != 0; a /= 2)\n"
                          "        count++;\n"
                          "    return count;\n"
                          "}\n"},
    [SG_CAPPED_ADD] = {"capped_add", 0,
                       "/* a + b, or INT64_MAX if that is less. Neither is negative. */\n"
                       "static int64_t capped_add(int64_t a, int64_t b) {\n"
                       "    return a > INT64_MAX - b ? INT64_MAX : a + b;\n"
                       "}\n"},
    [SG_CAPPED_MUL] =
        {"capped_mul", 0,
         "/* a * b, or INT64_MAX if that is less. Neither is negative. */\n"
         "static int64_t capped_mul(int64_t a, int64_t b) {\n"
         "    return (a | b) > INT32_MAX && b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;\n"
         "}\n"},
    [SG_ROUNDED] = {"rounded", 0,
                    "/* Keeps the compiler from fusing a product into a sum. */\n"
                    "static double rounded(double product) {\n"
                    "    volatile double stored = product;\n"
                    "    return stored;\n"
                    "}\n"},
    [SG_TRUE_DIVIDE] =
        {"true_divide", CALLS(SG_MATH_H) | CALLS(SG_MAGNITUDE),
         "/* The double nearest to a / b, which converting a and b first could miss. */\n"
         "static double true_divide(int64_t a, int64_t b) {\n"
         "    const uint64_t divisor = (uint64_t)magnitude(b);\n"
         "    uint64_t digits = (uint64_t)magnitude(a) / divisor, rest = (uint64_t)magnitude(a) % "
         "divisor;\n"
         "    int exponent = 0;\n"
         "    for (; a != 0 && digits >> 62 == 0; exponent--) {\n"
         "        digits = 2 * digits + (2 * rest >= divisor);\n"
         "        rest = 2 * rest % divisor;\n"
         "    }\n"
         "    const double quotient = ldexp((double)(digits | (rest != 0)), exponent);\n"
         "    return (a < 0) != (b < 0) ? -quotient : quotient;\n"
         "}\n"},
    [SG_COMPARE_REAL] = {"compare_real", 0,
                         "/* The sign of a - b, without rounding a. */\n"
                         "static int compare_real(int64_t a, double b) {\n"
                         "    if ((double)a < b || b >= 9223372036854775808.0)\n"
                         "        return -1;\n"
                         "    return (double)a > b ? 1 : (a > (int64_t)b) - (a < (int64_t)b);\n"
                         "}\n"},
    [SG_WIDE_OF] = {"wide_of", 0,
                    "static wide wide_of(int64_t a) {\n"
                    "    wide result;\n"
                    "    for (int i = 0; i < WIDE_LIMBS; i++)\n"
                    "        result.limb[i] = i < 2 ? (uint32_t)((uint64_t)a >> 32 * i) : a < 0 ? "
                    "UINT32_MAX : 0;\n"
                    "    return result;\n"
                    "}\n"},
    [SG_WIDE_NARROW] = {"wide_narrow", 0,
                        "/* For a value that is known to fit. */\n"
                        "static int64_t wide_narrow(wide a) {\n"
                        "    const uint64_t bits = (uint64_t)a.limb[1] << 32 | a.limb[0];\n"
                        "    return bits >> 63 ? -(int64_t)~bits - 1 : (int64_t)bits;\n"
                        "}\n"},
    [SG_WIDE_ADD] = {"wide_add", 0,
                     "static wide wide_add(wide a, wide b) {\n"
                     "    uint64_t carry = 0;\n"
                     "    for (int i = 0; i < WIDE_LIMBS; i++, carry >>= 32) {\n"
                     "        carry += (uint64_t)a.limb[i] + b.limb[i];\n"
                     "        a.limb[i] = (uint32_t)carry;\n"
                     "    }\n"
                     "    return a;\n"
                     "}\n"},
    [SG_WIDE_NEG] = {"wide_neg", CALLS(SG_WIDE_OF) | CALLS(SG_WIDE_ADD),
                     "static wide wide_neg(wide a) {\n"
                     "    for (int i = 0; i < WIDE_LIMBS; i++)\n"
                     "        a.limb[i] = ~a.limb[i];\n"
                     "    return wide_add(a, wide_of(1));\n"
                     "}\n"},
    [SG_WIDE_MUL] =
        {"wide_mul", CALLS(SG_WIDE_OF),
         "static wide wide_mul(wide a, wide b) {\n"
         "    wide product = wide_of(0);\n"
         "    for (int i = 0; i < WIDE_LIMBS; i++) {\n"
         "        uint64_t carry = 0;\n"
         "        for (int j = 0; b.limb[i] != 0 && i + j < WIDE_LIMBS; j++, carry >>= 32) {\n"
         "            carry += (uint64_t)a.limb[j] * b.limb[i] + product.limb[i + j];\n"
         "            product.limb[i + j] = (uint32_t)carry;\n"
         "        }\n"
         "    }\n"
         "    return product;\n"
         "}\n"},
    [SG_WIDE_COMPARE] = {"wide_compare", 0,
                         "/* The sign of a - b. */\n"
                         "static int wide_compare(wide a, wide b) {\n"
                         "    a.limb[WIDE_LIMBS - 1] ^= 0x80000000u;\n"
                         "    b.limb[WIDE_LIMBS - 1] ^= 0x80000000u;\n"
                         "    for (int i = WIDE_LIMBS - 1; i >= 0; i--)\n"
                         "        if (a.limb[i] != b.limb[i])\n"
                         "            return a.limb[i] < b.limb[i] ? -1 : 1;\n"
                         "    return 0;\n"
                         "}\n"},
    [SG_WIDE_MIN] =
        {"wide_min", CALLS(SG_WIDE_COMPARE),
         "static wide wide_min(wide a, wide b) { return wide_compare(a, b) < 0 ? a : b; }\n"},
    [SG_WIDE_MAX] =
        {"wide_max", CALLS(SG_WIDE_COMPARE),
         "static wide wide_max(wide a, wide b) { return wide_compare(a, b) > 0 ? a : b; }\n"},
    [SG_WIDE_ABS] = {"wide_abs", CALLS(SG_WIDE_NEG),
                     "static wide wide_abs(wide a) { return a.limb[WIDE_LIMBS - 1] >> 31 ? "
                     "wide_neg(a) : a; }\n"},
    [SG_WIDE_AND] = {"wide_and", 0,
                     "static wide wide_and(wide a, wide b) {\n"
                     "    for (int i = 0; i < WIDE_LIMBS; i++)\n"
                     "        a.limb[i] &= b.limb[i];\n"
                     "    return a;\n"
                     "}\n"},
    [SG_WIDE_OR] = {"wide_or", 0,
                    "static wide wide_or(wide a, wide b) {\n"
                    "    for (int i = 0; i < WIDE_LIMBS; i++)\n"
                    "        a.limb[i] |= b.limb[i];\n"
                    "    return a;\n"
                    "}\n"},
    [SG_WIDE_XOR] = {"wide_xor", 0,
                     "static wide wide_xor(wide a, wide b) {\n"
                     "    for (int i = 0; i < WIDE_LIMBS; i++)\n"
                     "        a.limb[i] ^= b.limb[i];\n"
                     "    return a;\n"
                     "}\n"},
    [SG_WIDE_DIVIDE] =
        {"wide_divide", CALLS(SG_WIDE_NARROW) | CALLS(SG_WIDE_COMPARE) | CALLS(SG_WIDE_ABS),
         "/* Divides magnitudes, and leaves the remainder in *a. */\n"
         "static wide wide_divide(wide *a, wide b) {\n"
         "    wide quotient = wide_of(0), rest = quotient;\n"
         "    const wide dividend = wide_abs(*a), divisor = wide_abs(b), fits = "
         "wide_of(INT64_MAX);\n"
         "    if (wide_compare(dividend, fits) <= 0 && wide_compare(divisor, fits) <= 0) {\n"
         "        *a = wide_of(wide_narrow(dividend) % wide_narrow(divisor));\n"
         "        return wide_of(wide_narrow(dividend) / wide_narrow(divisor));\n"
         "    }\n"
         "    for (int bit = 32 * WIDE_LIMBS - 1; bit >= 0; bit--) {\n"
         "        rest = wide_add(rest, rest);\n"
         "        rest.limb[0] |= dividend.limb[bit / 32] >> bit % 32 & 1u;\n"
         "        if (wide_compare(rest, divisor) >= 0) {\n"
         "            rest = wide_add(rest, wide_neg(divisor));\n"
         "            quotient.limb[bit / 32] |= (uint32_t)1 << bit % 32;\n"
         "        }\n"
         "    }\n"
         "    *a = rest;\n"
         "    return quotient;\n"
         "}\n"},
    [SG_WIDE_DIV] =
        {"wide_div", CALLS(SG_WIDE_DIVIDE),
         "/* a / b, rounded down. */\n"
         "static wide wide_div(wide a, wide b) {\n"
         "    const bool opposite = (a.limb[WIDE_LIMBS - 1] ^ b.limb[WIDE_LIMBS - 1]) >> 31 != 0;\n"
         "    const wide quotient = wide_divide(&a, b);\n"
         "    return opposite ? wide_neg(wide_add(quotient, wide_of(wide_compare(a, "
         "wide_of(0)))))\n"
         "                    : quotient;\n"
         "}\n"},
    [SG_WIDE_MOD] = {"wide_mod", CALLS(SG_WIDE_DIV) | CALLS(SG_WIDE_MUL),
                     "/* The remainder that has the sign of b. */\n"
                     "static wide wide_mod(wide a, wide b) {\n"
                     "    return wide_add(a, wide_neg(wide_mul(wide_div(a, b), b)));\n"
                     "}\n"},
    [SG_WIDE_SHIFT] =
        {"wide_bit", CALLS(SG_WIDE_OF),
         "/* 2 to the power of place. */\n"
         "static wide wide_bit(int64_t place) {\n"
         "    wide result = wide_of(0);\n"
         "    for (int i = 0; i < WIDE_LIMBS; i++)\n"
         "        result.limb[i] = i == place / 32 ? (uint32_t)1 << (place & 31) : 0;\n"
         "    return result;\n"
         "}\n"},
    [SG_WIDE_GCD] = {"wide_gcd", CALLS(SG_WIDE_DIVIDE),
                     "static wide wide_gcd(wide a, wide b) {\n"
                     "    if (wide_compare(b, wide_of(0)) == 0)\n"
                     "        return wide_abs(a);\n"
                     "    wide_divide(&a, b);\n"
                     "    return wide_gcd(b, a);\n"
                     "}\n"},
    [SG_WIDE_BIT_LENGTH] =
        {"wide_bits_in", CALLS(SG_WIDE_ABS),
         "static int64_t wide_bits_in(wide a) {\n"
         "    int count = 32 * WIDE_LIMBS;\n"
         "    a = wide_abs(a);\n"
         "    while (count > 0 && (a.limb[(count - 1) / 32] >> (count - 1) % 32 & 1u) == 0)\n"
         "        count--;\n"
         "    return count;\n"
         "}\n"},
    [SG_WIDE_ISQRT] =
        {"wide_root",
         CALLS(SG_WIDE_SHIFT) | CALLS(SG_WIDE_BIT_LENGTH) | CALLS(SG_WIDE_MUL) |
             CALLS(SG_WIDE_COMPARE),
         "/* The square root, rounded down. */\n"
         "static wide wide_root(wide a) {\n"
         "    wide root = wide_of(0);\n"
         "    for (int64_t place = (wide_bits_in(a) - 1) / 2; place >= 0; place--) {\n"
         "        const wide next = wide_add(root, wide_bit(place));\n"
         "        if (wide_compare(wide_mul(next, next), a) <= 0)\n"
         "            root = next;\n"
         "    }\n"
         "    return root;\n"
         "}\n"},
    [SG_WIDE_OF_REAL] =
        {"wide_of_real", CALLS(SG_MATH_H) | CALLS(SG_WIDE_OF) | CALLS(SG_WIDE_ADD),
         "/* For a whole number. */\n"
         "static wide wide_of_real(double a) {\n"
         "    int exponent;\n"
         "    const double fraction = frexp(a, &exponent);\n"
         "    wide result = wide_of((int64_t)(exponent > 53 ? ldexp(fraction, 53) : a));\n"
         "    for (; exponent > 53; exponent--)\n"
         "        result = wide_add(result, result);\n"
         "    return result;\n"
         "}\n"},
};

const char *sg_helper_name(sg_helper helper) {
    return helpers[helper].name;
}

void sg_write_c_prelude(sg_work *work, sg_text *text, sg_needs needs) {
    for (size_t i = SG_HELPER_COUNT; i--;)
        if (needs.helpers & CALLS(i))
            needs.helpers |= helpers[i].calls;
    if (needs.helpers & CALLS(SG_MATH_H))
        sg_text_add(work, text, "#include <math.h>\n");
    sg_text_add(work, text, "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n");
    /* One bit holds the sign, and long division doubles a remainder. */
    if (needs.helpers >= CALLS(SG_WIDE_OF))
        sg_text_printf(work, text,
                       "\n/* Two's complement, and wide enough for every value below. */\n"
                       "enum { WIDE_LIMBS = %zu };\n"
                       "typedef struct { uint32_t limb[WIDE_LIMBS]; } wide;\n",
                       ((needs.bits > 64 ? needs.bits : 64) + 2 + 31) / 32);
    for (size_t i = SG_MATH_H + 1; i < SG_HELPER_COUNT; i++)
        if (needs.helpers & CALLS(i))
            sg_text_printf(work, text, "\n%s", helpers[i].text);
}
