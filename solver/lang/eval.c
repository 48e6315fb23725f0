#include "solver/lang/eval.h"

#include "solver/base/limits.h"

#include <math.h>

static const sg_value RAISES = {.kind = SG_VALUE_RAISES};
static const sg_value UNKNOWN = {.kind = SG_VALUE_UNKNOWN};

/* Leaves room for the carry of a sum and the rounding of a quotient. */
enum {
    WIDEST = SG_MAX_INTEGER_BITS - 2,
    UNORDERED = 2
};

static sg_value integer(sg_int value) {
    if (value.big && sg_int_bits(value) > WIDEST)
        return UNKNOWN;
    return (sg_value){.kind = SG_VALUE_INTEGER, .integer = value};
}

static sg_value small(int64_t value) {
    return (sg_value){.kind = SG_VALUE_INTEGER, .integer = sg_int_of(value)};
}

static sg_value real(double value) {
    return (sg_value){.kind = SG_VALUE_REAL, .real = value};
}

static sg_value real_unless_overflow(double value) {
    return isinf(value) ? RAISES : real(value);
}

static sg_value to_real(sg_work *work, sg_value a) {
    if (a.kind != SG_VALUE_INTEGER)
        return a;
    return real_unless_overflow(sg_int_ratio(work, a.integer, sg_int_of(1)));
}

/* Python compares an integer with a float exactly, without converting it. */
static int order_integer_and_real(sg_work *work, sg_int a, double b) {
    if (isnan(b))
        return UNORDERED;
    if (isinf(b))
        return b > 0 ? -1 : 1;
    int order = sg_int_compare(a, sg_int_from_double(work, floor(b)));
    return order ? order : -(b != floor(b));
}

static int order_of(sg_work *work, sg_value a, sg_value b) {
    if (a.kind == SG_VALUE_INTEGER)
        return b.kind == SG_VALUE_INTEGER ? sg_int_compare(a.integer, b.integer)
                                          : order_integer_and_real(work, a.integer, b.real);
    if (b.kind == SG_VALUE_REAL)
        return isunordered(a.real, b.real) ? UNORDERED : (a.real > b.real) - (a.real < b.real);
    int order = order_integer_and_real(work, b.integer, a.real);
    return order == UNORDERED ? order : -order;
}

/* Rounds as Python does: the quotient comes from the exact remainder, not from a/b. */
static sg_value real_division(sg_op op, double a, double b) {
    double rest = fmod(a, b), quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) {
        rest += b;
        quotient -= 1;
    }
    double whole = floor(quotient);
    return real(op == SG_MOD ? rest : quotient - whole > 0.5 ? whole + 1 : whole);
}

static sg_value real_power(double base, double exponent) {
    if (!isfinite(base) || !isfinite(exponent))
        return real(pow(base, exponent));
    if (base < 0 && exponent != floor(exponent))
        return UNKNOWN;
    return real_unless_overflow(pow(base, exponent));
}

static sg_value real_binary(sg_work *work, sg_op op, sg_value left, sg_value right) {
    left = to_real(work, left);
    right = to_real(work, right);
    if (!sg_value_exists(left) || !sg_value_exists(right))
        return RAISES;
    double a = left.real, b = right.real;
    switch (op) {
    case SG_ADD:
        return real(a + b);
    case SG_MUL:
        return real(a * b);
    case SG_TRUE_DIV:
        return b == 0 ? RAISES : real(a / b);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return b == 0 ? RAISES : real_division(op, a, b);
    case SG_POW:
        return real_power(a, b);
    case SG_SHIFT_LEFT:
    case SG_SHIFT_RIGHT:
    case SG_BIT_AND:
    case SG_BIT_OR:
    case SG_BIT_XOR:
    case SG_GCD:
    case SG_LCM:
    case SG_ROUND_DIGITS:
        return RAISES;
    case SG_MIN:
    case SG_MAX:
        SG_LEAF_OPS(SG_CASE)
        SG_LAZY_OPS(SG_CASE)
        SG_COMPARISON_OPS(SG_CASE)
        SG_UNARY_OPS(SG_CASE)
        break;
    }
    SG_UNREACHABLE(work);
}

static sg_value integer_power(sg_work *work, sg_int base, sg_int exponent) {
    if (exponent.small < 0)
        return real_binary(work, SG_POW, integer(base), integer(exponent));
    size_t bits = sg_int_bits(base);
    if (bits <= 1) {
        bool even = sg_int_divides(work, sg_int_of(2), exponent);
        return sg_int_is(exponent, 0) ? small(1) : even ? small((int64_t)bits) : integer(base);
    }
    if (exponent.big || (uint64_t)exponent.small > WIDEST / bits)
        return UNKNOWN;
    return integer(sg_int_pow(work, base, (uint64_t)exponent.small));
}

static sg_value shift(sg_work *work, sg_op op, sg_int a, sg_int places) {
    if (places.small < 0)
        return RAISES;
    size_t bits = sg_int_bits(a);
    if (!bits || (op == SG_SHIFT_RIGHT && (places.big || (uint64_t)places.small >= bits)))
        return small(-(a.small < 0));
    if (op == SG_SHIFT_LEFT && (places.big || (uint64_t)places.small + bits > WIDEST))
        return UNKNOWN;
    sg_int factor = sg_int_pow(work, sg_int_of(2), (uint64_t)places.small);
    return integer(op == SG_SHIFT_LEFT ? sg_int_mul(work, a, factor)
                                       : sg_int_floor_div(work, a, factor));
}

/* a/b to the nearest integer, ties to even, for a positive b. */
static sg_int round_ratio(sg_work *work, sg_int a, sg_int b) {
    sg_int below = sg_int_floor_div(work, a, b), rest = sg_int_mod(work, a, b);
    int order = sg_int_compare(rest, sg_int_sub(work, b, rest));
    bool up = order > 0 || (order == 0 && !sg_int_divides(work, sg_int_of(2), below));
    return sg_int_plus(work, below, up);
}

static sg_value round_integer_digits(sg_work *work, sg_int a, sg_int digits) {
    if (digits.small >= 0)
        return integer(a);
    if (digits.big || digits.small < -(int64_t)sg_int_bits(a))
        return small(0);
    if (digits.small < -WIDEST / 4)
        return UNKNOWN;
    sg_int unit = sg_int_pow(work, sg_int_of(10), (uint64_t)-digits.small);
    return integer(sg_int_mul(work, round_ratio(work, a, unit), unit));
}

/* Rounds the exact value of the double to a decimal, and that to the nearest double. */
static sg_value round_real_digits(sg_work *work, double a, sg_int digits) {
    enum {
        BEYOND_ANY_DOUBLE = 400
    };
    if (!isfinite(a) || sg_int_less(sg_int_of(BEYOND_ANY_DOUBLE), digits))
        return real(a);
    if (sg_int_less(digits, sg_int_of(-BEYOND_ANY_DOUBLE)))
        return real(0);
    sg_int top, bottom, one = sg_int_of(1);
    sg_real_as_ratio(work, a, &top, &bottom);
    sg_int unit = sg_int_pow(work, sg_int_of(10), (uint64_t)sg_int_abs(work, digits).small);
    sg_int up = digits.small > 0 ? unit : one, down = digits.small > 0 ? one : unit;
    sg_int units = round_ratio(work, sg_int_mul(work, top, up), sg_int_mul(work, bottom, down));
    return real_unless_overflow(sg_int_ratio(work, sg_int_mul(work, units, down), up));
}

void sg_real_as_ratio(sg_work *work, double value, sg_int *top, sg_int *bottom) {
    int places = 0;
    while (value != floor(value)) {
        value *= 2;
        places++;
    }
    *top = sg_int_from_double(work, value);
    *bottom = sg_int_pow(work, sg_int_of(2), (uint64_t)places);
}

static sg_value product(sg_work *work, sg_int a, sg_int b) {
    if ((a.big || b.big) && sg_int_bits(a) + sg_int_bits(b) > WIDEST)
        return UNKNOWN;
    return integer(sg_int_mul(work, a, b));
}

static sg_value least_common_multiple(sg_work *work, sg_int a, sg_int b) {
    if (!a.small)
        return small(0);
    sg_int cofactor = sg_int_floor_div(work, sg_int_abs(work, a), sg_int_gcd(work, a, b));
    return product(work, cofactor, sg_int_abs(work, b));
}

static sg_value integer_binary(sg_work *work, sg_op op, sg_int a, sg_int b) {
    switch (op) {
    case SG_ADD:
        return integer(sg_int_add(work, a, b));
    case SG_MUL:
        return product(work, a, b);
    case SG_GCD:
        return integer(sg_int_gcd(work, a, b));
    case SG_LCM:
        return least_common_multiple(work, a, b);
    case SG_FLOOR_DIV:
        return b.small ? integer(sg_int_floor_div(work, a, b)) : RAISES;
    case SG_MOD:
        return b.small ? integer(sg_int_mod(work, a, b)) : RAISES;
    case SG_TRUE_DIV:
        return b.small ? real_unless_overflow(sg_int_ratio(work, a, b)) : RAISES;
    case SG_POW:
        return integer_power(work, a, b);
    case SG_SHIFT_LEFT:
    case SG_SHIFT_RIGHT:
        return shift(work, op, a, b);
    case SG_ROUND_DIGITS:
        return round_integer_digits(work, a, b);
    case SG_BIT_AND:
    case SG_BIT_OR:
    case SG_BIT_XOR:
        return integer(sg_int_bitwise(work, sg_bit_op_character(op), a, b));
    case SG_MIN:
    case SG_MAX:
        SG_LEAF_OPS(SG_CASE)
        SG_LAZY_OPS(SG_CASE)
        SG_COMPARISON_OPS(SG_CASE)
        SG_UNARY_OPS(SG_CASE)
        break;
    }
    SG_UNREACHABLE(work);
}

static sg_value binary(sg_work *work, sg_op op, sg_value a, sg_value b) {
    if (op == SG_MIN || op == SG_MAX)
        return order_of(work, b, a) == (op == SG_MIN ? -1 : 1) ? b : a;
    if (sg_op_compares(op)) {
        int order = order_of(work, a, b);
        return small(order == UNORDERED ? op == SG_NE : sg_op_holds(op, order));
    }
    if (a.kind == SG_VALUE_INTEGER && b.kind == SG_VALUE_INTEGER)
        return integer_binary(work, op, a.integer, b.integer);
    if (op == SG_ROUND_DIGITS && b.kind == SG_VALUE_INTEGER)
        return round_real_digits(work, a.real, b.integer);
    return real_binary(work, op, a, b);
}

static sg_value math_function(sg_work *work, size_t function, sg_value a) {
    a = to_real(work, a);
    if (a.kind != SG_VALUE_REAL) /* Python's logarithms do take such integers */
        return function == SG_MATH_SQRT ? RAISES : UNKNOWN;
    double result = sg_math_functions[function].compute(a.real);
    bool out_of_domain = isnan(result) ? !isnan(a.real) : isinf(result) && isfinite(a.real);
    return out_of_domain ? RAISES : real(result);
}

static sg_value rounded(sg_work *work, double (*to_whole)(double), sg_value a) {
    if (a.kind == SG_VALUE_INTEGER)
        return a;
    return isfinite(a.real) ? integer(sg_int_from_double(work, to_whole(a.real))) : RAISES;
}

static sg_value unary(sg_work *work, const sg_term *term, sg_value a) {
    bool whole = a.kind == SG_VALUE_INTEGER;
    switch (term->op) {
    case SG_NEG:
        return whole ? integer(sg_int_neg(work, a.integer)) : real(-a.real);
    case SG_ABS:
        return whole ? integer(sg_int_abs(work, a.integer)) : real(fabs(a.real));
    case SG_NOT:
        return small(!sg_value_true(a));
    case SG_ISQRT:
        return whole && a.integer.small >= 0 ? integer(sg_int_sqrt(work, a.integer)) : RAISES;
    case SG_BIT_LENGTH:
        return whole ? small((int64_t)sg_int_bits(a.integer)) : RAISES;
    case SG_TO_FLOAT:
        return to_real(work, a);
    case SG_MATH:
        return math_function(work, term->index, a);
    case SG_FLOOR:
        return rounded(work, floor, a);
    case SG_CEIL:
        return rounded(work, ceil, a);
    case SG_TRUNC:
        return rounded(work, trunc, a);
    case SG_ROUND:
        return rounded(work, nearbyint, a);
        SG_LEAF_OPS(SG_CASE)
        SG_LAZY_OPS(SG_CASE)
        SG_COMPARISON_OPS(SG_CASE)
        SG_BINARY_OPS(SG_CASE)
        break;
    }
    SG_UNREACHABLE(work);
}

/* An operator that needs the value of every argument. */
static sg_value strict(sg_work *work, const sg_term *term, const sg_value *values,
                       const uint32_t *args) {
    sg_value result = values[args[0]];
    if (term->count == 1)
        return sg_value_exists(result) ? unary(work, term, result) : result;
    for (size_t i = 1; i < term->count && result.kind != SG_VALUE_RAISES; i++) {
        sg_value next = values[args[i]];
        if (!sg_value_exists(next))
            result = next;
        else if (sg_value_exists(result))
            result = binary(work, term->op, result, next);
        sg_tick(work, 1);
    }
    return result;
}

sg_value sg_eval_operator(sg_work *work, const sg_term *term, const sg_value *values,
                          const uint32_t *args) {
    switch (term->op) {
    case SG_CONSTANT:
        return integer(term->integer);
    case SG_REAL:
        return real(term->real);
    case SG_AND:
    case SG_OR:
        for (size_t i = 0; i + 1 < term->count; i++) {
            sg_value value = values[args[i]];
            if (!sg_value_exists(value) || sg_value_true(value) == (term->op == SG_OR))
                return value;
        }
        return values[args[term->count - 1]];
    case SG_IF:
        if (!sg_value_exists(values[args[0]]))
            return values[args[0]];
        return values[args[sg_value_true(values[args[0]]) ? 1 : 2]];
    case SG_HAS_VALUE:
        if (values[args[0]].kind == SG_VALUE_UNKNOWN)
            return UNKNOWN;
        return small(sg_value_exists(values[args[0]]));
        SG_COMPARISON_OPS(SG_CASE)
        SG_BINARY_OPS(SG_CASE)
        SG_UNARY_OPS(SG_CASE)
        return strict(work, term, values, args);
    case SG_SYMBOL:
        break;
    }
    SG_UNREACHABLE(work);
}

static bool is_word(const sg_value *value) {
    return value->kind == SG_VALUE_INTEGER && !value->integer.big;
}

/* The usual case: two machine words, and a result that is one too. False for any other. */
static inline bool eval_words(const sg_step *step, const sg_value *values, int64_t *result) {
    if (step->term->count != 2 || !is_word(&values[step->args[0]]) ||
        !is_word(&values[step->args[1]]))
        return false;
    int64_t a = values[step->args[0]].integer.small, b = values[step->args[1]].integer.small;
    sg_op op = step->term->op;
    if (op == SG_ADD)
        return !__builtin_add_overflow(a, b, result);
    if (op == SG_MUL)
        return !__builtin_mul_overflow(a, b, result);
    if (sg_op_compares(op))
        *result = sg_op_holds(op, (a > b) - (a < b));
    else if ((op == SG_FLOOR_DIV || op == SG_MOD) && a >= 0 && b > 0)
        *result = op == SG_MOD ? a % b : a / b;
    else
        return false;
    return true;
}

/* Branches that Python would skip are evaluated too. That is harmless, as raising is a value. */
void sg_eval_steps(sg_work *work, const sg_tape *tape, size_t first, size_t end,
                   const sg_int *point, sg_value *values) {
    for (size_t i = first; i < end; i++) {
        const sg_step *step = &tape->steps[i];
        int64_t word = 0;
        if (step->term->op == SG_SYMBOL)
            values[i] = integer(point[step->term->index]);
        else if (step->term->op == SG_CONSTANT)
            values[i] = integer(step->term->integer);
        else if (eval_words(step, values, &word))
            values[i] = small(word);
        else
            values[i] = sg_eval_operator(work, step->term, values, step->args);
        sg_tick(work, 1);
    }
}

sg_value sg_eval(sg_work *work, const sg_term *term, const sg_int *point) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    sg_value *values = SG_NEW(work, sg_value, tape.count);
    sg_eval_steps(work, &tape, 0, tape.count, point, values);
    return values[tape.roots[0]];
}
