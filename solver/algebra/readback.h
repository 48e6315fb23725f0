/* From polynomials and formulas back to terms, spelt as shortly as we can find. */
#ifndef SG_READBACK_H
#define SG_READBACK_H

#include "solver/algebra/algebra.h"

/* A term, and about how many characters it prints as. The term is NULL if there is none. */
typedef struct sg_spelling {
    const sg_term *term;
    size_t length;
} sg_spelling;

typedef struct sg_readback {
    sg_algebra *algebra;
    sg_scope *scope;              /* gains the terms; has the algebra's symbols */
    SG_VECTOR(sg_spelling) atoms; /* by id, where known */
    unsigned depth;
} sg_readback;

/* An operator on spellings. */
sg_spelling sg_spell(sg_readback *readback, const sg_term *term, const sg_spelling *args);
sg_spelling sg_spell_leaf(sg_readback *readback, const sg_term *leaf);

/* These have the value of their argument wherever they do not raise. */
sg_spelling sg_read_poly(sg_readback *readback, sg_poly p);
sg_spelling sg_read_formula(sg_readback *readback, const sg_formula *formula);

static inline sg_spelling sg_shorter(sg_spelling a, sg_spelling b) {
    return b.term && (!a.term || b.length < a.length) ? b : a;
}

#endif
