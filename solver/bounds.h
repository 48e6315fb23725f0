/* How small and how large a term can be, over the points at which it does not raise. */
#ifndef SG_BOUNDS_H
#define SG_BOUNDS_H

#include "solver/base/range.h"
#include "solver/lang/scope.h"

typedef struct sg_bounds {
    sg_range range; /* rounded outward, for a value that may not be whole */
    bool exact;     /* each finite bound is reached, and each open one is proved to be open */
    const sg_int *min_at, *max_at; /* points that reach the bounds, or NULL */
} sg_bounds;

/* Settles the scope and adds terms to it. Fails with SG_CONTRADICTION as `sg_decide` does. */
sg_bounds sg_find_bounds(sg_work *work, sg_scope *scope, const sg_term *term);

/* A point at which the term has a value, or NULL if none was found in time. Settles the scope and
 * adds terms to it. Fails with SG_CONTRADICTION as `sg_decide` does. */
const sg_int *sg_point_with_value(sg_work *work, sg_scope *scope, const sg_term *term);

/* An integer term that equals `term` wherever that is finite, if `term` is proved to be whole
 * there; or else NULL. Adds terms to the scope. */
const sg_term *sg_as_integer(sg_work *work, sg_scope *scope, const sg_term *term);

/* A range that holds every value of an integer term, from the cheap stages alone. It is empty if
 * they show that the term has no value at any point. */
sg_range sg_estimate(sg_work *work, const sg_scope *scope, const sg_term *term);

#endif
