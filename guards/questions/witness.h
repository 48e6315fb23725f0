/* Points to show: small ones, the least of a scope, and those at which an expression raises. */
#ifndef SG_WITNESS_H
#define SG_WITNESS_H

#include "solver/search.h"

/* A point at which `goal` is true, as it is at `point`, with values near to 0 or to their hints if
 * a little work finds one. */
const sg_int *sg_small_witness(sg_work *work, const sg_scope *scope, const sg_term *goal,
                               const sg_int *point);

typedef struct sg_least_point {
    sg_finding finding; /* never SG_NONE */
    bool proved;        /* to be the least */
} sg_least_point;

/* The point with each symbol in turn as near to 0 as it can be. Settles the scope. */
sg_least_point sg_find_least_point(sg_work *work, sg_scope *scope);

/* Looks, without Z3, for a point at which the term divides by zero or leaves a function's domain.
 */
sg_finding sg_search_raising(sg_work *work, sg_scope *scope, const sg_term *term);

#endif
