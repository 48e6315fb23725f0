/* Truths over polynomials. The constructors fold whatever the estimates settle. */
#ifndef SG_FORMULA_H
#define SG_FORMULA_H

#include "solver/algebra/algebra.h"

/* Each kind is next to its negation. */
typedef enum sg_formula_kind {
    SG_F_FALSE,
    SG_F_TRUE,
    SG_F_AT_LEAST,
    SG_F_AT_MOST,
    SG_F_EQUAL,
    SG_F_UNEQUAL, /* literals: `form` against `value` */
    SG_F_ALL,
    SG_F_ANY,
} sg_formula_kind;

struct sg_formula {
    sg_formula_kind kind;
    uint32_t depth, hash;
    sg_form *form;
    sg_int value;
    sg_formula **parts;
    size_t count;
    sg_formula *negation; /* once it has been asked for */
    uint32_t assumed_at;  /* so that one assumption visits a shared part once */

    uint32_t mark, index; /* these three are scratch for one pass at a time */
    sg_formula *image;
};

sg_formula *sg_formula_constant(sg_algebra *algebra, bool value);

/* `p comparison 0` */
sg_formula *sg_formula_compare(sg_algebra *algebra, sg_poly p, sg_op comparison);

/* A literal as it stands, without folding. */
sg_formula *sg_formula_literal(sg_algebra *algebra, sg_formula_kind kind, sg_form *form,
                               sg_int value);

/* The comparison that a literal makes of its form with its value. */
sg_op sg_literal_comparison(const sg_formula *literal);

/* `kind` is SG_F_ALL or SG_F_ANY. */
sg_formula *sg_formula_join(sg_algebra *algebra, sg_formula_kind kind, sg_formula *const *parts,
                            size_t count);
sg_formula *sg_formula_and(sg_algebra *algebra, sg_formula *a, sg_formula *b);
sg_formula *sg_formula_or(sg_algebra *algebra, sg_formula *a, sg_formula *b);
sg_formula *sg_formula_not(sg_algebra *algebra, sg_formula *formula);
sg_formula *sg_formula_if(sg_algebra *algebra, sg_formula *condition, sg_formula *yes,
                          sg_formula *no);

/* May miss that two deep formulas are equal. */
bool sg_formula_equal(const sg_formula *a, const sg_formula *b);

#endif
