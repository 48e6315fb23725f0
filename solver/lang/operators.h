/* Every operator of the language, described once.
 *
 * A switch that gives operators a meaning has no `default`. It names those that it handles, and
 * dismisses whole families with `SG_UNARY_OPS(SG_CASE)`, so the compiler finds a forgotten one.
 * Only one whose `default` is "nothing is known", or a refusal, may have one. */
#ifndef SG_OPERATORS_H
#define SG_OPERATORS_H

#include <stdbool.h>

#include "solver/lang/precedence.h"

/* Each means what it does in Python. `a - b` is SG_ADD of `a` and SG_NEG of `b`; `~a` is `a ^ -1`;
 * a chained comparison is SG_AND. A row has the name in a guard's JSON form, the spelling in
 * Python, the precedence (that of an atom for a call), the type of the result, and traits. The
 * parser reads a call by its spelling here, so calls.c needs only the names that others give it. */
// clang-format off
#define SG_LEAF_OPS(X) \
    X(SG_CONSTANT,     "int",      "",           ATOM,        OWN,        0) \
    X(SG_REAL,         "real",     "",           ATOM,        OWN,        0) \
    X(SG_SYMBOL,       "size",     "",           ATOM,        OWN,        0)
/* These may leave an argument unevaluated, or look at whether it raises. SG_IF takes a condition
 * and the values if true and if false. Only `sg_defined` may make an SG_HAS_VALUE. */
#define SG_LAZY_OPS(X) \
    X(SG_AND,          "and",      " and ",      AND,         WIDEST,     SG_FOLDS | SG_BRANCHES) \
    X(SG_OR,           "or",       " or ",       OR,          WIDEST,     SG_FOLDS | SG_BRANCHES) \
    X(SG_IF,           "if",       "",           CONDITIONAL, BRANCH,     SG_BRANCHES) \
    X(SG_HAS_VALUE,    "",         "",           ATOM,        TRUTH,      0)
#define SG_COMPARISON_OPS(X) \
    X(SG_EQ,           "eq",       " == ",       COMPARISON,  TRUTH,      0) \
    X(SG_NE,           "ne",       " != ",       COMPARISON,  TRUTH,      0) \
    X(SG_LT,           "lt",       " < ",        COMPARISON,  TRUTH,      0) \
    X(SG_LE,           "le",       " <= ",       COMPARISON,  TRUTH,      0) \
    X(SG_GT,           "gt",       " > ",        COMPARISON,  TRUTH,      0) \
    X(SG_GE,           "ge",       " >= ",       COMPARISON,  TRUTH,      0)
#define SG_BINARY_OPS(X) \
    X(SG_ADD,          "add",      " + ",        SUM,         ARITHMETIC, SG_FOLDS | SG_CONVERTS) \
    X(SG_MUL,          "mul",      "*",          PRODUCT,     ARITHMETIC, SG_FOLDS | SG_CONVERTS) \
    X(SG_MIN,          "min",      "min",        ATOM,        WIDEST,     SG_FOLDS) \
    X(SG_MAX,          "max",      "max",        ATOM,        WIDEST,     SG_FOLDS) \
    X(SG_FLOOR_DIV,    "floordiv", "//",         PRODUCT,     ARITHMETIC, SG_CONVERTS | SG_DIVIDES) \
    X(SG_MOD,          "mod",      " % ",        PRODUCT,     ARITHMETIC, SG_CONVERTS | SG_DIVIDES) \
    X(SG_TRUE_DIV,     "truediv",  "/",          PRODUCT,     FLOAT,      SG_CONVERTS | SG_DIVIDES) \
    X(SG_POW,          "pow",      "**",         POWER,       POWER,      SG_CONVERTS) \
    X(SG_SHIFT_LEFT,   "lshift",   " << ",       SHIFT,       INTEGER,    SG_CONVERTS | SG_NATURAL | SG_ON_INTEGERS) \
    X(SG_SHIFT_RIGHT,  "rshift",   " >> ",       SHIFT,       INTEGER,    SG_CONVERTS | SG_NATURAL | SG_ON_INTEGERS) \
    X(SG_BIT_AND,      "bitand",   " & ",        BIT_AND,     BITS,       SG_CONVERTS | SG_ON_INTEGERS) \
    X(SG_BIT_OR,       "bitor",    " | ",        BIT_OR,      BITS,       SG_CONVERTS | SG_ON_INTEGERS) \
    X(SG_BIT_XOR,      "bitxor",   " ^ ",        BIT_XOR,     BITS,       SG_CONVERTS | SG_ON_INTEGERS) \
    X(SG_GCD,          "gcd",      "math.gcd",   ATOM,        INTEGER,    SG_CONVERTS | SG_ON_INTEGERS) \
    X(SG_LCM,          "lcm",      "math.lcm",   ATOM,        INTEGER,    SG_CONVERTS | SG_ON_INTEGERS) \
    X(SG_ROUND_DIGITS, "round",    "round",      ATOM,        ARITHMETIC, SG_CONVERTS)
/* SG_MATH has an `index` into `sg_math_functions`. */
#define SG_UNARY_OPS(X) \
    X(SG_NEG,          "neg",      "-",          SIGN,        ARITHMETIC, 0) \
    X(SG_NOT,          "not",      "not ",       NOT,         TRUTH,      0) \
    X(SG_ABS,          "abs",      "abs",        ATOM,        ARITHMETIC, 0) \
    X(SG_TO_FLOAT,     "float",    "float",      ATOM,        FLOAT,      SG_CONVERTS) \
    X(SG_FLOOR,        "floor",    "math.floor", ATOM,        INTEGER,    SG_CONVERTS | SG_ROUNDS) \
    X(SG_CEIL,         "ceil",     "math.ceil",  ATOM,        INTEGER,    SG_CONVERTS | SG_ROUNDS) \
    X(SG_TRUNC,        "trunc",    "int",        ATOM,        INTEGER,    SG_CONVERTS | SG_ROUNDS) \
    X(SG_ROUND,        "round",    "round",      ATOM,        INTEGER,    SG_CONVERTS | SG_ROUNDS) \
    X(SG_ISQRT,        "isqrt",    "math.isqrt", ATOM,        INTEGER,    SG_CONVERTS | SG_NATURAL | SG_ON_INTEGERS | SG_RISES) \
    X(SG_BIT_LENGTH,   "bit_length", "int.bit_length", ATOM,  INTEGER,    SG_CONVERTS | SG_ON_INTEGERS) \
    X(SG_MATH,         "",         "math.",      ATOM,        FLOAT,      SG_CONVERTS)
// clang-format on

#define SG_OPS(X)                                                                                  \
    SG_LEAF_OPS(X)                                                                                 \
    SG_LAZY_OPS(X)                                                                                 \
    SG_COMPARISON_OPS(X)                                                                           \
    SG_BINARY_OPS(X)                                                                               \
    SG_UNARY_OPS(X)
#define SG_CASE(op, ...) case op:
#define SG_ENUMERATOR(op, ...) op,
#define SG_ONE_MORE(...) +1 /* NOLINT(bugprone-macro-parentheses) */

typedef enum sg_op {
    SG_OPS(SG_ENUMERATOR)
} sg_op;

enum {
    SG_OP_COUNT = 0 SG_OPS(SG_ONE_MORE)
};

typedef enum sg_trait {
    SG_FOLDS = 1,        /* takes any number of arguments, from the left */
    SG_BRANCHES = 2,     /* only the first argument is always evaluated */
    SG_CONVERTS = 4,     /* may raise where an argument or the result is a float */
    SG_DIVIDES = 8,      /* raises if the second argument is 0 */
    SG_NATURAL = 16,     /* raises if the last argument is negative */
    SG_ROUNDS = 32,      /* turns a float into an integer, and leaves an integer alone */
    SG_ON_INTEGERS = 64, /* raises unless its arguments are integers */
    SG_RISES = 128,      /* has one argument, and never falls as that grows */
} sg_trait;

typedef enum sg_result_rule {
    SG_GIVES_OWN, /* a leaf has its own type */
    SG_GIVES_TRUTH,
    SG_GIVES_INTEGER,
    SG_GIVES_FLOAT,
    SG_GIVES_WIDEST,     /* one of the arguments */
    SG_GIVES_BRANCH,     /* one of the arguments after the first */
    SG_GIVES_ARITHMETIC, /* a float if an argument is one, or else an integer */
    SG_GIVES_BITS,       /* a truth of truths, or else an integer */
    SG_GIVES_POWER,      /* as arithmetic, but a negative exponent gives a float */
} sg_result_rule;

typedef struct sg_operator {
    const char *name, *spelling;
    sg_precedence precedence;
    sg_result_rule result;
    unsigned traits;
} sg_operator;

extern const sg_operator sg_operators[];

static inline bool sg_op_has(sg_op op, sg_trait trait) {
    return sg_operators[op].traits & trait;
}

/* 1 or 2, for an operator that is neither a leaf nor lazy, and does not fold. */
static inline unsigned sg_op_arity(sg_op op) {
    return op >= SG_NEG ? 1 : 2;
}

static inline bool sg_op_branches(sg_op op) {
    return sg_op_has(op, SG_BRANCHES);
}

static inline bool sg_op_compares(sg_op op) {
    return sg_operators[op].precedence == SG_P_COMPARISON;
}

/* Whether the comparison holds of two values in this order: negative for less, 0 for equal. */
bool sg_op_holds(sg_op comparison, int order);

/* `>=` for `<`: the comparison of integers that holds where this one does not. */
sg_op sg_op_opposite(sg_op comparison);

/* `>` for `<`: the comparison that holds of the operands swapped. */
sg_op sg_op_mirrored(sg_op comparison);

/* `&`, `|` or `^`. */
static inline char sg_bit_op_character(sg_op op) {
    return sg_operators[op].spelling[1];
}

#endif
