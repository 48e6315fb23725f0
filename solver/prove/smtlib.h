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

/* Exact, with each step as a bit-vector that is wide enough for its range, and symbol i within
 * `ranges[i]`. False if the problem has a float, an open range or no operation on bits. */
bool sg_smtlib_as_bit_vectors(sg_work *work, const sg_problem *problem, const sg_range *ranges,
                              sg_text *script);

/* The problem's roots, and then the conditions under which they have values. It starts as the
 * problem's tape does, so it meets the symbols in the same order. */
sg_tape sg_smtlib_tape(sg_work *work, const sg_problem *problem);

/* These serve the encodings in integers. */
void sg_smtlib_declare_symbols(sg_work *work, const sg_problem *problem, sg_text *script);
void sg_smtlib_add_int(sg_work *work, sg_text *script, sg_int value);

#endif
