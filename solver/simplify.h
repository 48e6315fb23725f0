/* Shorter ways to say the same. */
#ifndef SG_SIMPLIFY_H
#define SG_SIMPLIFY_H

#include "solver/lang/scope.h"

/* A term that prints no longer than `term`, or a constant. It has the same value at every point
 * where `term` has one; elsewhere it may or may not raise. Settles the scope and adds terms to it,
 * and fails with SG_CONTRADICTION as `sg_decide` does. */
const sg_term *sg_simplify(sg_work *work, sg_scope *scope, const sg_term *term);

#endif
