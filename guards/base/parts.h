/* Splits a scope where no fact and no guard links its symbols, so that each part is solved alone.
 */
#ifndef SG_PARTS_H
#define SG_PARTS_H

#include "solver/lang/scope.h"

typedef struct sg_part {
    sg_scope *scope;       /* its symbols and the facts on them; no inputs */
    sg_index_list symbols; /* the index of each in the whole, ascending */
    sg_term_list guards;
} sg_part;

typedef SG_VECTOR(sg_part) sg_parts;

/* Gives only the parts that have a guard, in the order of their first guards. The scope must have a
 * point. */
sg_parts sg_split_scope(sg_work *work, const sg_scope *scope, const sg_term_list *guards);

/* The values that a point of the whole gives the part's symbols. */
const sg_int *sg_point_in_part(sg_work *work, const sg_part *part, const sg_int *point);

#endif
