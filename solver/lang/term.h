/* Expressions as hash-consed terms: in one scope, equal structure is an equal pointer. */
#ifndef SG_TERM_H
#define SG_TERM_H

#include "solver/base/integer.h"
#include "solver/base/table.h"
#include "solver/lang/operators.h"

typedef enum sg_type {
    SG_TRUTH,   /* always True or False, which count as 1 and 0 */
    SG_INTEGER, /* always an integer */
    SG_NUMBER,  /* may be a float */
} sg_type;

typedef struct sg_term sg_term;
struct sg_term {
    sg_op op : 8;
    sg_type type : 8;
    bool may_raise;
    bool may_skip_raising; /* a part that may raise is on a branch that is not always taken */
    uint32_t id;           /* greater than the id of any argument */
    uint32_t count;        /* of arguments */
    uint32_t depth; /* 0 for a leaf. It has no limit: walk terms with a tape, not by recursion. */
    union {
        sg_int integer; /* of SG_CONSTANT; True and False have the type SG_TRUTH */
        double real;    /* of SG_REAL */
        size_t index;   /* of SG_SYMBOL, among the scope's symbols; and of SG_MATH */
    };
    const sg_term *args[];
};

typedef SG_VECTOR(const sg_term *) sg_term_list;

/* Where terms live. A table may extend a parent, which it reads and never changes. */
typedef struct sg_terms {
    sg_arena *arena;
    const struct sg_terms *parent;
    sg_table table;
    uint32_t next_id;
} sg_terms;

typedef struct sg_math_function {
    const char *name; /* in Python's `math` */
    double (*compute)(double);
} sg_math_function;

enum {
    SG_MATH_SQRT,
    SG_MATH_EXP,
    SG_MATH_LOG,
    SG_MATH_LOG2
};
extern const sg_math_function sg_math_functions[]; /* ends with a NULL name */

const sg_term *sg_term_int(sg_work *work, sg_terms *terms, sg_int value);
const sg_term *sg_term_small(sg_work *work, sg_terms *terms, int64_t value);
const sg_term *sg_term_truth(sg_work *work, sg_terms *terms, bool value);
const sg_term *sg_term_real(sg_work *work, sg_terms *terms, double value);
const sg_term *sg_term_symbol(sg_work *work, sg_terms *terms, size_t index);
const sg_term *sg_term_math(sg_work *work, sg_terms *terms, size_t function, const sg_term *arg);

/* SG_TRUE_DIV of two integers, marked as a whole expression that stands for the exact fraction.
 * Only bounds and simplifying look at the mark. */
const sg_term *sg_term_fraction(sg_work *work, sg_terms *terms, const sg_term *top,
                                const sg_term *bottom);

static inline bool sg_term_is_fraction(const sg_term *term) {
    return term->op == SG_TRUE_DIV && term->index;
}

/* Arguments belong to `terms` or a parent of it. With one argument, an operator that folds gives
 * that argument; with none, SG_ADD, SG_MUL, SG_AND and SG_OR give 0, 1, True and False. */
const sg_term *sg_term_apply(sg_work *work, sg_terms *terms, sg_op op, const sg_term *const *args,
                             size_t count);
const sg_term *sg_term_unary(sg_work *work, sg_terms *terms, sg_op op, const sg_term *a);
const sg_term *sg_term_binary(sg_work *work, sg_terms *terms, sg_op op, const sg_term *a,
                              const sg_term *b);
const sg_term *sg_term_sub(sg_work *work, sg_terms *terms, const sg_term *a, const sg_term *b);
const sg_term *sg_term_if(sg_work *work, sg_terms *terms, const sg_term *condition,
                          const sg_term *if_true, const sg_term *if_false);

/* The operator of `term`, which is not a leaf, on other arguments. */
const sg_term *sg_term_rebuild(sg_work *work, sg_terms *terms, const sg_term *term,
                               const sg_term *const *args);

/* `not term`, spelt as a person would: `a >= b` for `a < b` on integers. */
const sg_term *sg_term_negate(sg_work *work, sg_terms *terms, const sg_term *term);

/* Whether the operator itself may raise, given values for its arguments. */
bool sg_operator_may_raise(const sg_term *term);

#endif
