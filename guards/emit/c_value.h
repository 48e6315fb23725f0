/* C expressions, with bounds on their values. Each operation picks the plainest arithmetic that
 * those bounds prove to be exact, and fails with SG_LIMIT if there is none. An operation that would
 * raise in Python is never reached, because a test before it rules that out. */
#ifndef SG_C_VALUE_H
#define SG_C_VALUE_H

#include "guards/emit/c_helpers.h"
#include "solver/lang/term.h"

/* Loosest first. Bit operations count as loose, since people bracket them. */
typedef enum sg_binding {
    SG_C_LOOSE,
    SG_C_OR,
    SG_C_AND,
    SG_C_COMPARISON,
    SG_C_SUM,
    SG_C_PRODUCT,
    SG_C_PREFIX,
    SG_C_ATOM
} sg_binding;

typedef struct sg_code {
    const char *text;
    sg_binding binding;
    sg_needs needs;
} sg_code;

typedef enum sg_c_type {
    SG_C_BOOL,
    SG_C_INT64, /* never INT64_MIN, so that it can be negated */
    SG_C_WIDE,
    SG_C_DOUBLE /* always finite */
} sg_c_type;

typedef struct sg_c_value {
    sg_code code;
    sg_c_type type;
    bool literal;       /* C gives it the type `int` */
    sg_int min, max;    /* of an integer */
    sg_code capped;     /* a `wide` that is not negative, as min(it, INT64_MAX); or no text */
    sg_code plain;      /* a `wide` from 0 to 2^64-1, as uint64_t; or no text */
    double most, least; /* bounds on a double's magnitude; `least` leaves out 0, and may be 0 */
    bool mixed;         /* a double that stands for an integer at some sizes */
    bool fusable;       /* a double that may be a product, which a sum could take unrounded */
} sg_c_value;

/* Building blocks. An operand is bracketed if it binds more loosely than it has to. */
const char *sg_code_text(sg_work *work, sg_code code, sg_binding loosest);
sg_code sg_code_infix(sg_work *work, sg_code a, const char *symbol, sg_code b, sg_binding binding);
sg_code sg_code_prefix(sg_work *work, const char *symbol, sg_code a);
sg_code sg_code_call(sg_work *work, sg_helper helper, sg_code a, const sg_code *b);
sg_code sg_code_choice(sg_work *work, sg_code condition, sg_code yes, sg_code no);

static inline sg_code sg_code_atom(const char *text) {
    return (sg_code){text, SG_C_ATOM, {0, 0}};
}

_Noreturn void sg_fail_in_c(sg_work *work, const char *what);

/* Integers, and truths as integers. */
sg_c_value sg_c_constant(sg_work *work, sg_int value);
sg_c_value sg_c_truth(sg_code code);
sg_c_value sg_c_integer(sg_work *work, sg_code code, bool is_wide, sg_int min, sg_int max);
sg_code sg_c_as_int64(sg_work *work, const sg_c_value *a);
sg_c_value sg_c_integer_unary(sg_work *work, sg_op op, const sg_c_value *a);
sg_c_value sg_c_integer_binary(sg_work *work, sg_op op, const sg_c_value *a, const sg_c_value *b);
sg_c_value sg_c_integer_difference(sg_work *work, const sg_c_value *a, const sg_c_value *b);
sg_c_value sg_c_integer_choice(sg_work *work, sg_code condition, const sg_c_value *yes,
                               const sg_c_value *no);
sg_code sg_c_integer_comparison(sg_work *work, const char *symbol, const sg_c_value *a,
                                const sg_c_value *b);

/* Operations that take or give a float. */
sg_c_value sg_c_real_constant(sg_work *work, const sg_term *term);
sg_c_value sg_c_real_unary(sg_work *work, const sg_term *term, const sg_c_value *a);
sg_c_value sg_c_real_binary(sg_work *work, sg_op op, const sg_c_value *a, const sg_c_value *b);
sg_c_value sg_c_real_choice(sg_work *work, sg_code condition, const sg_c_value *yes,
                            const sg_c_value *no);
sg_code sg_c_real_comparison(sg_work *work, const char *symbol, const sg_c_value *a,
                             const sg_c_value *b);

/* Any term, with `variables[i]` for its symbol i: as a value, and as a condition. */
sg_c_value sg_c_expression(sg_work *work, const sg_term *term, const sg_c_value *variables);
sg_code sg_c_condition(sg_work *work, const sg_term *term, const sg_c_value *variables);

#endif
