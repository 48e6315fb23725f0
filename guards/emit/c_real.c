/* Floats are doubles, which round as Python's do. Bounds on their magnitudes rule out overflow. */
#include "guards/emit/c_value.h"

#include "solver/lang/print.h"

#include <math.h>

static const double EXACT = 9007199254740992.0; /* 2^53: every integer up to it is a double */
static const double LARGEST = 1e300;
static const double SLACK = 1 + 1e-12; /* covers the rounding of the bounds themselves */

static sg_c_value real(sg_work *work, sg_code code, double most, double least, bool mixed) {
    if (!(most < LARGEST))
        sg_fail_in_c(work, "a float that can overflow");
    if (mixed && most >= EXACT)
        sg_fail_in_c(work, "a value beyond 2^53 that can be an integer or a float");
    return (sg_c_value){.code = code,
                        .type = SG_C_DOUBLE,
                        .most = most * SLACK,
                        .least = least / SLACK,
                        .mixed = mixed};
}

static sg_code math_call(sg_work *work, const char *name, sg_code a, const sg_code *b) {
    sg_code code = sg_code_call(work, SG_MATH_H, a, b);
    code.text = sg_format(work, "%s%s", name, code.text);
    return code;
}

/* An integer converts as in Python, to the nearest double. */
static sg_c_value as_real(sg_work *work, const sg_c_value *a, bool mixed) {
    if (a->type == SG_C_DOUBLE)
        return *a;
    if (a->type == SG_C_WIDE)
        sg_fail_in_c(work, "a float made from a number that can pass 2^63");
    double low = fabs((double)a->min.small), high = fabs((double)a->max.small);
    bool one_sign = a->min.small > 0 || a->max.small < 0;
    return real(work, sg_code_prefix(work, "(double)", sg_c_as_int64(work, a)), fmax(low, high),
                one_sign ? fmin(low, high) : 1, mixed);
}

static bool converts_exactly(sg_work *work, const sg_c_value *a) {
    return a->type == SG_C_DOUBLE || as_real(work, a, false).most < EXACT;
}

sg_c_value sg_c_real_constant(sg_work *work, const sg_term *term) {
    sg_code code = {sg_print_with_names(work, NULL, term),
                    signbit(term->real) ? SG_C_PREFIX : SG_C_ATOM,
                    {0, 0}};
    return real(work, code, fabs(term->real), fabs(term->real), false);
}

static sg_c_value to_integer(sg_work *work, const char *rounding, const sg_c_value *a) {
    sg_code whole = math_call(work, rounding, a->code, NULL);
    sg_int most = sg_int_from_double(work, ceil(a->most));
    bool is_wide = most.big;
    sg_code code = is_wide ? sg_code_call(work, SG_WIDE_OF_REAL, whole, NULL)
                           : sg_code_prefix(work, "(int64_t)", whole);
    return sg_c_integer(work, code, is_wide, sg_int_neg(work, most), most);
}

sg_c_value sg_c_real_unary(sg_work *work, const sg_term *term, const sg_c_value *a) {
    sg_c_value x = as_real(work, a, false);
    switch (term->op) {
    case SG_FLOOR:
        return to_integer(work, "floor", &x);
    case SG_CEIL:
        return to_integer(work, "ceil", &x);
    case SG_TRUNC:
        return to_integer(work, "trunc", &x);
    case SG_ROUND:
        return to_integer(work, "nearbyint", &x);
    case SG_NEG:
        x.code = sg_code_prefix(work, "-", x.code);
        return x;
    case SG_ABS:
        x.code = math_call(work, "fabs", x.code, NULL);
        return x;
    case SG_MATH:
        if (term->index != SG_MATH_SQRT)
            sg_fail_in_c(work, sg_format(work, "math.%s", sg_math_functions[term->index].name));
        return real(work, math_call(work, "sqrt", x.code, NULL), sqrt(x.most), sqrt(x.least),
                    false);
    case SG_TO_FLOAT:
        x.mixed = false;
        return x;
    default:
        sg_fail_in_c(work, "a function of integers on a float");
    }
}

/* Python divides two integers exactly, and rounds once. */
static sg_c_value quotient(sg_work *work, const sg_c_value *a, const sg_c_value *b) {
    sg_c_value x = as_real(work, a, b->mixed), y = as_real(work, b, a->mixed);
    sg_code code = sg_code_infix(work, x.code, "/", y.code, SG_C_PRODUCT);
    if (a->type != SG_C_DOUBLE && b->type != SG_C_DOUBLE &&
        (y.most == 0 || !converts_exactly(work, a) || !converts_exactly(work, b))) {
        sg_code divisor = sg_c_as_int64(work, b);
        code = sg_code_call(work, SG_TRUE_DIVIDE, sg_c_as_int64(work, a), &divisor);
    }
    return real(work, code, x.most / y.least, y.most > 0 ? x.least / y.most : 0, false);
}

static sg_code summand(sg_work *work, const sg_c_value *a) {
    return a->fusable ? sg_code_call(work, SG_ROUNDED, a->code, NULL) : a->code;
}

sg_c_value sg_c_real_binary(sg_work *work, sg_op op, const sg_c_value *a, const sg_c_value *b) {
    if (op == SG_TRUE_DIV)
        return quotient(work, a, b);
    bool picks = op == SG_MIN || op == SG_MAX;
    sg_c_value x = as_real(work, a, picks || b->mixed), y = as_real(work, b, picks || a->mixed);
    bool mixed = picks ? x.mixed || y.mixed : x.mixed && y.mixed;
    if (picks)
        return real(work, math_call(work, op == SG_MIN ? "fmin" : "fmax", x.code, &y.code),
                    fmax(x.most, y.most), fmin(x.least, y.least), mixed);
    if (op == SG_ADD)
        return real(work, sg_code_infix(work, summand(work, &x), "+", summand(work, &y), SG_C_SUM),
                    x.most + y.most, 0, mixed);
    if (op != SG_MUL)
        sg_fail_in_c(work, "an operation on floats other than + - * /, rounding and math.sqrt");
    sg_c_value product = real(work, sg_code_infix(work, x.code, "*", y.code, SG_C_PRODUCT),
                              x.most * y.most, x.least * y.least, mixed);
    product.fusable = true;
    return product;
}

sg_c_value sg_c_real_choice(sg_work *work, sg_code condition, const sg_c_value *yes,
                            const sg_c_value *no) {
    sg_c_value x = as_real(work, yes, true), y = as_real(work, no, true);
    sg_c_value either = real(work, sg_code_choice(work, condition, x.code, y.code),
                             fmax(x.most, y.most), fmin(x.least, y.least), x.mixed || y.mixed);
    either.fusable = x.fusable || y.fusable;
    return either;
}

/* Python compares an integer with a float exactly. */
sg_code sg_c_real_comparison(sg_work *work, const char *symbol, const sg_c_value *a,
                             const sg_c_value *b) {
    if (converts_exactly(work, a) && converts_exactly(work, b))
        return sg_code_infix(work, as_real(work, a, false).code, symbol,
                             as_real(work, b, false).code, SG_C_COMPARISON);
    bool first = a->type != SG_C_DOUBLE;
    sg_code order = sg_code_call(work, SG_COMPARE_REAL, sg_c_as_int64(work, first ? a : b),
                                 first ? &b->code : &a->code);
    sg_code zero = sg_code_atom("0");
    return sg_code_infix(work, first ? order : zero, symbol, first ? zero : order, SG_C_COMPARISON);
}
