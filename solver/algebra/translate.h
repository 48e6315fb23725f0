/* From terms to polynomials and formulas. */
#ifndef SG_TRANSLATE_H
#define SG_TRANSLATE_H

#include "solver/algebra/meaning.h"
#include "solver/lang/tape.h"

typedef struct sg_translation {
    sg_algebra *algebra;
    const sg_tape *tape;
    sg_meaning *meanings;
    uint8_t *needs; /* for each step, what the hypotheses need of it */
    size_t done;    /* steps that have a meaning */
} sg_translation;

/* The first `hypotheses` roots are true, and the others have a value, at the points of interest.
 * Translating therefore assumes that the divisors which they always reach are not 0. Each step is
 * translated once, so that a value which cannot be expressed gets one variable. */
sg_translation *sg_translation_new(sg_algebra *algebra, const sg_tape *tape, size_t hypotheses);

/* These translate all steps up to this one, under what is known by now. */
sg_formula *sg_step_truth(sg_translation *translation, size_t step);
const sg_meaning *sg_step_meaning(sg_translation *translation, size_t step);

#endif
