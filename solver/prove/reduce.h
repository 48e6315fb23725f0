/* A long scope mostly restates a few bounds and equations, such as `h // (h // 4) == 4`, inside
 * ever larger terms. With those put in, most of its facts and most questions are plain. */
#ifndef SG_REDUCE_H
#define SG_REDUCE_H

#include "solver/lang/scope.h"

/* What a scope's facts say outright of single terms. */
typedef struct sg_reduction sg_reduction;

sg_reduction *sg_reduction_of(sg_work *work, const sg_scope *scope);

/* A fork of the scope, which holds the reduced terms. It starts without facts. */
sg_scope *sg_reduced_scope(const sg_reduction *reduction);

/* The first root of the tape, with what is known of its parts put in. At every point of the scope
 * where the root has a value, the result has the same. */
const sg_term *sg_reduce(sg_reduction *reduction, const sg_tape *tape);

/* Gives the fork those of the scope's facts that still say something once they are reduced. They
 * hold at every point of the scope. */
void sg_reduce_facts(sg_reduction *reduction);

#endif
