/* Integers are int64_t wherever their bounds fit. A sum or product of sizes that is only compared
 * is capped at INT64_MAX, one that fits uint64_t is divided as that, and anything else is a `wide`.
 */
#include "guards/emit/c_value.h"

#include <string.h>

enum {
    DIGIT_BITS = 62,
    LONGEST_PRODUCT_TEXT = 200,
    LONGEST_POWER = 64,
    LONGEST_VARIABLE_SHIFT = 256,
    LONGEST_SHIFT = 4096
};

typedef struct bounds {
    sg_int min, max;
} bounds;

static bool fits(sg_int value) {
    return !value.big && value.small != INT64_MIN;
}

static bool never_negative(const sg_c_value *a) {
    return sg_int_sign(a->min) >= 0;
}

static sg_int magnitude_of(sg_work *work, const sg_c_value *a) {
    return sg_int_max(sg_int_abs(work, a->min), sg_int_abs(work, a->max));
}

sg_c_value sg_c_truth(sg_code code) {
    return (sg_c_value){.code = code, .type = SG_C_BOOL, .max = sg_int_of(1)};
}

sg_c_value sg_c_integer(sg_work *work, sg_code code, bool is_wide, sg_int min, sg_int max) {
    sg_c_value value = {.code = code, .type = SG_C_INT64, .min = min, .max = max};
    if (is_wide && fits(min) && fits(max)) {
        value.code = sg_code_call(work, SG_WIDE_NARROW, code, NULL);
    } else if (is_wide) {
        value.type = SG_C_WIDE;
        sg_needs width = {0, sg_int_bits(magnitude_of(work, &value))};
        value.code.needs = sg_both_needs(code.needs, width);
    }
    return value;
}

static sg_code literal(sg_work *work, sg_int value) {
    return (sg_code){sg_int_string(work, value), value.small < 0 ? SG_C_PREFIX : SG_C_ATOM, {0, 0}};
}

static sg_code wide_literal(sg_work *work, sg_int value) {
    return sg_code_call(work, SG_WIDE_OF, literal(work, value), NULL);
}

sg_c_value sg_c_constant(sg_work *work, sg_int value) {
    if (fits(value)) {
        sg_c_value small = sg_c_integer(work, literal(work, value), false, value, value);
        small.literal = true;
        return small;
    }
    sg_int base = sg_int_of((int64_t)1 << DIGIT_BITS), rest = value;
    SG_VECTOR(sg_int) digits = {0};
    for (; !fits(rest); rest = sg_int_floor_div(work, rest, base))
        SG_PUSH(work, digits, sg_int_mod(work, rest, base));
    sg_code code = wide_literal(work, rest), scale = wide_literal(work, base);
    while (digits.count--) {
        sg_code digit = wide_literal(work, digits.items[digits.count]);
        code =
            sg_code_call(work, SG_WIDE_ADD, sg_code_call(work, SG_WIDE_MUL, code, &scale), &digit);
    }
    return sg_c_integer(work, code, true, value, value);
}

sg_code sg_c_as_int64(sg_work *work, const sg_c_value *a) {
    return a->type == SG_C_BOOL ? sg_code_call(work, SG_AS_INT, a->code, NULL) : a->code;
}

static sg_code as_wide(sg_work *work, const sg_c_value *a) {
    return a->type == SG_C_WIDE ? a->code
                                : sg_code_call(work, SG_WIDE_OF, sg_c_as_int64(work, a), NULL);
}

static sg_code as_capped(sg_work *work, const sg_c_value *a) {
    if (!never_negative(a))
        return sg_code_atom(NULL);
    return a->type == SG_C_WIDE ? a->capped : sg_c_as_int64(work, a);
}

static sg_code as_unsigned(sg_work *work, const sg_c_value *a) {
    if (!never_negative(a) || a->type == SG_C_WIDE)
        return a->plain;
    return a->literal && sg_int_equal(a->min, a->max) && a->code.binding == SG_C_ATOM
               ? sg_code_atom(sg_format(work, "%su", a->code.text))
               : sg_code_prefix(work, "(uint64_t)", sg_c_as_int64(work, a));
}

static bool needs_wide(const sg_c_value *a, const sg_c_value *b, bounds result) {
    return a->type == SG_C_WIDE || b->type == SG_C_WIDE || !fits(result.min) || !fits(result.max);
}

static sg_c_value wide_call(sg_work *work, sg_helper helper, const sg_c_value *a,
                            const sg_c_value *b, bounds result) {
    sg_code right = as_wide(work, b);
    sg_code code = sg_code_call(work, helper, as_wide(work, a), &right);
    return sg_c_integer(work, code, true, result.min, result.max);
}

static sg_c_value call(sg_work *work, sg_helper helper, const sg_c_value *a, const sg_c_value *b,
                       bounds result) {
    sg_code right = sg_c_as_int64(work, b);
    sg_code code = sg_code_call(work, helper, sg_c_as_int64(work, a), &right);
    return sg_c_integer(work, code, false, result.min, result.max);
}

static sg_c_value infix(sg_work *work, const sg_c_value *a, const char *symbol, const sg_c_value *b,
                        sg_binding binding, bounds result) {
    sg_code left = sg_c_as_int64(work, a);
    if (a->literal && b->literal)
        left = sg_code_prefix(work, "(int64_t)", left);
    sg_code code = sg_code_infix(work, left, symbol, sg_c_as_int64(work, b), binding);
    return sg_c_integer(work, code, false, result.min, result.max);
}

static bounds product_bounds(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    bounds all = {SG_INFINITY, SG_MINUS_INFINITY};
    for (int i = 0; i < 4; i++) {
        sg_int corner = sg_int_mul(work, i & 1 ? a->max : a->min, i & 2 ? b->max : b->min);
        all = (bounds){sg_int_min(all.min, corner), sg_int_max(all.max, corner)};
    }
    return all;
}

/* Capping commutes with adding and multiplying numbers that are not negative. */
static sg_c_value sum_or_product(sg_work *work, bool adds, const sg_c_value *a,
                                 const sg_c_value *b) {
    bounds result =
        adds ? (bounds){sg_int_add(work, a->min, b->min), sg_int_add(work, a->max, b->max)}
             : product_bounds(work, a, b);
    if (!needs_wide(a, b, result))
        return infix(work, a, adds ? "+" : "*", b, adds ? SG_C_SUM : SG_C_PRODUCT, result);
    sg_c_value value = wide_call(work, adds ? SG_WIDE_ADD : SG_WIDE_MUL, a, b, result);
    sg_code left = as_capped(work, a), right = as_capped(work, b);
    if (left.text && right.text)
        value.capped = sg_code_call(work, adds ? SG_CAPPED_ADD : SG_CAPPED_MUL, left, &right);
    left = as_unsigned(work, a);
    right = as_unsigned(work, b);
    if (left.text && right.text && sg_int_bits(result.max) <= 64 && !(a->literal && b->literal))
        value.plain =
            sg_code_infix(work, left, adds ? "+" : "*", right, adds ? SG_C_SUM : SG_C_PRODUCT);
    return value;
}

sg_c_value sg_c_integer_difference(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    bounds result = {sg_int_sub(work, a->min, b->max), sg_int_sub(work, a->max, b->min)};
    if (!needs_wide(a, b, result))
        return infix(work, a, "-", b, SG_C_SUM, result);
    sg_c_value negated = sg_c_integer_unary(work, SG_NEG, b);
    return wide_call(work, SG_WIDE_ADD, a, &negated, result);
}

/* With a positive divisor the quotient is extreme at the corners; otherwise it is no larger than
 * the dividend. */
static bounds quotient_bounds(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    sg_int most = magnitude_of(work, a);
    if (!never_negative(b))
        return (bounds){sg_int_neg(work, most), most};
    sg_int near = sg_int_max(b->min, sg_int_of(1)), far = sg_int_max(b->max, near);
    return (bounds){
        sg_int_min(sg_int_floor_div(work, a->min, near), sg_int_floor_div(work, a->min, far)),
        sg_int_max(sg_int_floor_div(work, a->max, near), sg_int_floor_div(work, a->max, far))};
}

static bounds remainder_bounds(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    bounds result = {sg_int_min(sg_int_plus(work, b->min, 1), sg_int_of(0)),
                     sg_int_max(sg_int_plus(work, b->max, -1), sg_int_of(0))};
    if (never_negative(a) && never_negative(b))
        result.max = sg_int_min(result.max, a->max);
    return result;
}

/* C rounds towards 0, which is down if neither operand is negative. */
static sg_c_value division(sg_work *work, bool remainder, const sg_c_value *a,
                           const sg_c_value *b) {
    bounds result = remainder ? remainder_bounds(work, a, b) : quotient_bounds(work, a, b);
    if (a->plain.text && b->type != SG_C_WIDE && sg_int_sign(b->min) > 0 && fits(result.max)) {
        sg_code code = sg_code_infix(work, a->plain, remainder ? "%" : "/", as_unsigned(work, b),
                                     SG_C_PRODUCT);
        return sg_c_integer(work, sg_code_prefix(work, "(int64_t)", code), false, result.min,
                            result.max);
    }
    if (needs_wide(a, b, result))
        return wide_call(work, remainder ? SG_WIDE_MOD : SG_WIDE_DIV, a, b, result);
    if (never_negative(a) && never_negative(b) && sg_int_sign(b->max) > 0)
        return infix(work, a, remainder ? "%" : "/", b, SG_C_PRODUCT, result);
    return call(work, remainder ? SG_FLOOR_MOD_64 : SG_FLOOR_DIV_64, a, b, result);
}

static sg_c_value extreme(sg_work *work, bool least, const sg_c_value *a, const sg_c_value *b) {
    bounds result = least ? (bounds){sg_int_min(a->min, b->min), sg_int_min(a->max, b->max)}
                          : (bounds){sg_int_max(a->min, b->min), sg_int_max(a->max, b->max)};
    if (needs_wide(a, b, result))
        return wide_call(work, least ? SG_WIDE_MIN : SG_WIDE_MAX, a, b, result);
    return call(work, least ? SG_SMALLER : SG_LARGER, a, b, result);
}

/* Takes no negative exponent. */
static sg_c_value power(sg_work *work, const sg_c_value *base, const sg_c_value *exponent) {
    if (sg_int_less(sg_int_of(LONGEST_POWER), exponent->max))
        sg_fail_in_c(work, "a power or a shift that can be very large");
    int64_t highest = sg_int_max(exponent->max, sg_int_of(0)).small;
    sg_int most =
        sg_int_pow(work, sg_int_max(magnitude_of(work, base), sg_int_of(1)), (uint64_t)highest);
    bounds result = {never_negative(base) ? sg_int_of(0) : sg_int_neg(work, most), most};
    bool is_short = strlen(base->code.text) * (size_t)highest <= LONGEST_PRODUCT_TEXT;
    if (sg_int_equal(exponent->min, exponent->max) && exponent->literal && highest > 0 &&
        (is_short || needs_wide(base, exponent, result))) {
        sg_c_value product = *base;
        for (int64_t i = 1; i < highest; i++)
            product = sum_or_product(work, false, &product, base);
        return product;
    }
    if (needs_wide(base, exponent, result))
        sg_fail_in_c(work, "a power or a shift that can pass 2^63");
    return call(work, SG_POWER_64, base, exponent, result);
}

static sg_c_value shift(sg_work *work, bool left, const sg_c_value *a, const sg_c_value *b) {
    sg_c_value two = sg_c_constant(work, sg_int_of(2)), scale;
    if (b->literal && sg_int_equal(b->min, b->max) && never_negative(b) &&
        b->min.small <= LONGEST_SHIFT)
        scale = sg_c_constant(work, sg_int_pow(work, two.min, (uint64_t)b->min.small));
    else if (b->type != SG_C_WIDE && b->max.small > DIGIT_BITS &&
             b->max.small <= LONGEST_VARIABLE_SHIFT)
        scale = sg_c_integer(work, sg_code_call(work, SG_WIDE_SHIFT, sg_c_as_int64(work, b), NULL),
                             true, sg_int_of(1), sg_int_pow(work, two.min, (uint64_t)b->max.small));
    else
        scale = power(work, &two, b);
    return left ? sum_or_product(work, false, a, &scale) : division(work, false, a, &scale);
}

/* The result has no more bits than the wider operand. */
static sg_c_value bitwise(sg_work *work, sg_op op, const sg_c_value *a, const sg_c_value *b) {
    size_t bits = sg_int_bits(sg_int_max(magnitude_of(work, a), magnitude_of(work, b)));
    sg_int top = sg_int_pow(work, sg_int_of(2), bits);
    bounds result = {sg_int_neg(work, top), sg_int_plus(work, top, -1)};
    if (op == SG_BIT_AND && (never_negative(a) || never_negative(b)))
        result = (bounds){sg_int_of(0), never_negative(b) ? b->max : a->max};
    else if (never_negative(a) && never_negative(b))
        result.min = sg_int_of(0);
    static const struct {
        const char *symbol;
        sg_helper wide;
    } spellings[] = {[SG_BIT_AND] = {"&", SG_WIDE_AND},
                     [SG_BIT_OR] = {"|", SG_WIDE_OR},
                     [SG_BIT_XOR] = {"^", SG_WIDE_XOR}};
    if (needs_wide(a, b, result))
        return wide_call(work, spellings[op].wide, a, b, result);
    return infix(work, a, spellings[op].symbol, b, SG_C_LOOSE, result);
}

static sg_c_value common_divisor(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    bool a_is_positive = sg_int_sign(a->min) > 0, b_is_positive = sg_int_sign(b->min) > 0;
    bounds result = {sg_int_of(a_is_positive || b_is_positive),
                     b_is_positive   ? b->max
                     : a_is_positive ? a->max
                                     : sg_int_max(magnitude_of(work, a), magnitude_of(work, b))};
    return needs_wide(a, b, result) ? wide_call(work, SG_WIDE_GCD, a, b, result)
                                    : call(work, SG_GCD_64, a, b, result);
}

/* The gcd is 0 only if the product is. */
static sg_c_value common_multiple(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    sg_c_value divisor = common_divisor(work, a, b), one = sg_c_constant(work, sg_int_of(1));
    if (sg_int_sign(divisor.min) == 0)
        divisor = extreme(work, false, &divisor, &one);
    sg_c_value cofactor = division(work, false, a, &divisor);
    sg_c_value product = sum_or_product(work, false, &cofactor, b);
    return sg_c_integer_unary(work, SG_ABS, &product);
}

static sg_c_value square_root(sg_work *work, const sg_c_value *a) {
    bool is_wide = a->type == SG_C_WIDE;
    sg_code code =
        sg_code_call(work, is_wide ? SG_WIDE_ISQRT : SG_ISQRT_64, sg_c_as_int64(work, a), NULL);
    return sg_c_integer(work, code, is_wide, sg_int_sqrt(work, sg_int_max(a->min, sg_int_of(0))),
                        sg_int_sqrt(work, magnitude_of(work, a)));
}

static sg_c_value bit_length(sg_work *work, const sg_c_value *a) {
    sg_helper helper = a->type == SG_C_WIDE ? SG_WIDE_BIT_LENGTH : SG_BIT_LENGTH_64;
    return sg_c_integer(work, sg_code_call(work, helper, sg_c_as_int64(work, a), NULL), false,
                        sg_int_of(never_negative(a) ? (int64_t)sg_int_bits(a->min) : 0),
                        sg_int_of((int64_t)sg_int_bits(magnitude_of(work, a))));
}

sg_c_value sg_c_integer_binary(sg_work *work, sg_op op, const sg_c_value *a, const sg_c_value *b) {
    switch (op) {
    case SG_ADD:
    case SG_MUL:
        return sum_or_product(work, op == SG_ADD, a, b);
    case SG_MIN:
    case SG_MAX:
        return extreme(work, op == SG_MIN, a, b);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return division(work, op == SG_MOD, a, b);
    case SG_SHIFT_LEFT:
    case SG_SHIFT_RIGHT:
        return shift(work, op == SG_SHIFT_LEFT, a, b);
    case SG_POW:
        if (!never_negative(b))
            sg_fail_in_c(work, "a power whose exponent can be negative");
        return power(work, a, b);
    case SG_ROUND_DIGITS:
        if (!never_negative(b))
            sg_fail_in_c(work, "rounding to tens or more");
        return *a;
    case SG_BIT_AND:
    case SG_BIT_OR:
    case SG_BIT_XOR:
        return bitwise(work, op, a, b);
    case SG_GCD:
        return common_divisor(work, a, b);
    case SG_LCM:
        return common_multiple(work, a, b);
    default:
        sg_fail_in_c(work, sg_operators[op].spelling);
    }
}

sg_c_value sg_c_integer_unary(sg_work *work, sg_op op, const sg_c_value *a) {
    if (op == SG_ISQRT || op == SG_BIT_LENGTH)
        return op == SG_ISQRT ? square_root(work, a) : bit_length(work, a);
    if (op != SG_NEG && op != SG_ABS)
        sg_fail_in_c(work, sg_operators[op].spelling);
    if (op == SG_ABS && never_negative(a))
        return *a;
    bool is_wide = a->type == SG_C_WIDE;
    sg_code code = sg_c_as_int64(work, a);
    if (op == SG_ABS)
        return sg_c_integer(work,
                            sg_code_call(work, is_wide ? SG_WIDE_ABS : SG_MAGNITUDE, code, NULL),
                            is_wide, sg_int_of(0), magnitude_of(work, a));
    code = is_wide ? sg_code_call(work, SG_WIDE_NEG, code, NULL) : sg_code_prefix(work, "-", code);
    sg_c_value value =
        sg_c_integer(work, code, is_wide, sg_int_neg(work, a->max), sg_int_neg(work, a->min));
    value.literal = a->literal;
    return value;
}

sg_c_value sg_c_integer_choice(sg_work *work, sg_code condition, const sg_c_value *yes,
                               const sg_c_value *no) {
    if (yes->type == SG_C_BOOL && no->type == SG_C_BOOL)
        return sg_c_truth(sg_code_choice(work, condition, yes->code, no->code));
    bounds result = {sg_int_min(yes->min, no->min), sg_int_max(yes->max, no->max)};
    bool is_wide = needs_wide(yes, no, result);
    sg_code code = is_wide ? sg_code_choice(work, condition, as_wide(work, yes), as_wide(work, no))
                           : sg_code_choice(work, condition, sg_c_as_int64(work, yes),
                                            sg_c_as_int64(work, no));
    sg_c_value value = sg_c_integer(work, code, is_wide, result.min, result.max);
    value.literal = yes->literal && no->literal;
    return value;
}

/* A capped value compares as the whole one does with anything below the cap. */
static bool cap_is_enough(const sg_c_value *a, const sg_c_value *other) {
    return a->type != SG_C_WIDE || (a->capped.text && other->type != SG_C_WIDE &&
                                    sg_int_less(other->max, sg_int_of(INT64_MAX)));
}

static sg_code as_compared(sg_work *work, const sg_c_value *a, const sg_c_value *other) {
    if (a->type == SG_C_WIDE)
        return a->capped;
    sg_code code = sg_c_as_int64(work, a);
    return a->literal && other->literal ? sg_code_prefix(work, "(int64_t)", code) : code;
}

sg_code sg_c_integer_comparison(sg_work *work, const char *symbol, const sg_c_value *a,
                                const sg_c_value *b) {
    if (cap_is_enough(a, b) && cap_is_enough(b, a))
        return sg_code_infix(work, as_compared(work, a, b), symbol, as_compared(work, b, a),
                             SG_C_COMPARISON);
    sg_code right = as_wide(work, b);
    sg_code order = sg_code_call(work, SG_WIDE_COMPARE, as_wide(work, a), &right);
    return sg_code_infix(work, order, symbol, sg_code_atom("0"), SG_C_COMPARISON);
}
