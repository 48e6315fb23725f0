/* Text to terms. docs/expressions.md describes the language. */
#ifndef SG_PARSE_H
#define SG_PARSE_H

#include "solver/lang/scope.h"

/* What the expression stands for. It matters to an exact fraction of the SymPy dialect. */
typedef enum sg_use {
    SG_AS_TRUTH,
    SG_AS_VALUE, /* a fraction becomes an `sg_term_fraction` */
    SG_AS_SIZE,  /* a fraction must be whole, and a float is an error */
} sg_use;

/* Fails with SG_SYNTAX, SG_UNKNOWN_SYMBOL or SG_LIMIT, and sets the error's column. A stride that
 * the text mentions is declared as a symbol, so the scope may gain symbols. */
const sg_term *sg_parse(sg_work *work, sg_scope *scope, const char *text, sg_dialect dialect,
                        sg_use use);

/* A part of an expression, as it was written. `a + b + c` has the part `a + b`. */
typedef struct sg_subexpression {
    const sg_term *term;
    const char *text; /* not terminated */
    size_t length;
} sg_subexpression;

typedef SG_VECTOR(sg_subexpression) sg_subexpressions;

/* Every part of the text, and of the definitions that it rests on: inner ones first, and the whole
 * last. An exact fraction gives its numerator and its denominator. Fails as `sg_parse` does. */
sg_subexpressions sg_parse_parts(sg_work *work, sg_scope *scope, const char *text,
                                 sg_dialect dialect);

/* Reads a range as PyTorch prints it, such as `VR[2, int_oo]`. Returns false for other text. */
bool sg_parse_range(sg_work *work, const char *text, sg_int *min, sg_int *max);

/* Declares the symbols, then adds the inputs and definitions, then the assumptions. Keeps no
 * pointer into `spec`.
 */
void sg_scope_apply(sg_work *work, sg_scope *scope, const sg_scope_spec *spec);

#endif
