/* Problems as SMT-LIB. Symbol i of the problem is the constant v<i>. What has no exact encoding is
 * left free, so "unsat" can be trusted, and a model must be confirmed. */
#ifndef SG_SMTLIB_H
#define SG_SMTLIB_H

#include "solver/algebra/algebra.h"
#include "solver/base/text.h"
#include "solver/prove/problem.h"

/* Straight from the terms, so it owes nothing to the algebra and can check it. */
void sg_smtlib_from_terms(sg_work *work, const sg_problem *problem, sg_text *script);

/* All that the algebra knows, after the problem was assumed in it. */
void sg_smtlib_from_algebra(sg_algebra *algebra, const sg_problem *problem, sg_text *script);

/* These serve both. */
void sg_smtlib_declare_symbols(sg_work *work, const sg_problem *problem, sg_text *script);
void sg_smtlib_add_int(sg_work *work, sg_text *script, sg_int value);

#endif
