/* Terms as text in C's or MLIR's spelling. */
#ifndef SG_RESPELL_H
#define SG_RESPELL_H

#include "solver/lang/scope.h"

/* A text in SG_C or SG_MLIR that has the term's value at every point of the scope where the term
 * has one. NULL if the dialect has no such text, or none of at most `longest` bytes was found. Adds
 * terms to the scope. */
const char *sg_respell(sg_work *work, sg_scope *scope, const sg_term *term, sg_dialect dialect,
                       size_t longest);

#endif
