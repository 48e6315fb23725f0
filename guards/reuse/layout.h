/* The dimensions of a scope's inputs as one row: inputs in the order of their names, then axes.
 * Scopes with the same names and ranks have the same key, and their rows line up. */
#ifndef SG_LAYOUT_H
#define SG_LAYOUT_H

#include "solver/lang/scope.h"

typedef struct sg_layout {
    const char *key;
    const size_t *inputs; /* indices into the scope's, in the order of their names */
    sg_term_list dims;
} sg_layout;

sg_layout sg_layout_of(sg_work *work, const sg_scope *scope);

/* The value of each dimension at a point of the scope. */
sg_int *sg_sizes_at(sg_work *work, const sg_term_list *dims, const sg_int *point);

/* The first difference between the inputs that are given and those that code takes. */
const char *sg_describe_other_layout(sg_work *work, const sg_scope *given, const sg_scope *taken);

#endif
