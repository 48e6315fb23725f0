/* Taking formulas to be true, and drawing the consequences that cost little. */
#ifndef SG_ASSUME_H
#define SG_ASSUME_H

#include "solver/algebra/formula.h"

/* Literals become knowledge; a disjunction waits among the clauses. */
void sg_assume(sg_algebra *algebra, sg_formula *formula, sg_source source);

/* Assumes of `p` all that `known` says. */
void sg_assume_knowledge(sg_algebra *algebra, sg_poly p, const sg_knowledge *known,
                         sg_source source);

/* Passes the bounds of a form on to its atoms. */
void sg_propagate(sg_algebra *algebra, const sg_form *form, sg_source source);

#endif
