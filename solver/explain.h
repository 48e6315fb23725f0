/* Why a verdict holds. */
#ifndef SG_EXPLAIN_H
#define SG_EXPLAIN_H

#include "solver/decide.h"
#include "solver/lang/rewrite.h"

typedef struct sg_explanation {
    /* Indices into `scope->facts` of assumptions, never implicit facts. For a proved verdict they
     * suffice to prove it; otherwise they are those that bear on the question. */
    sg_index_list facts;
    /* A whole SMT-LIB script that is unsatisfiable if the verdict holds: it asks for a point at
     * which the question is true under the verdict SG_FALSE, and false otherwise. */
    const char *smtlib;
} sg_explanation;

sg_explanation sg_explain(sg_work *work, sg_scope *scope, const sg_term *question,
                          sg_verdict verdict);

#endif
