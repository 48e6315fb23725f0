/* What the methods that take a scope and an expression share. */
#ifndef SG_QUESTION_H
#define SG_QUESTION_H

#include "server/rpc/method.h"
#include "solver/lang/parse.h"

typedef struct sg_question {
    sg_scope *scope;
    const sg_term *term;
    const char *text;
    sg_dialect dialect;
} sg_question;

sg_question sg_call_question(sg_call *call, sg_use use);

/* A search may use up the budget, and what it found still has to be printed. */
void sg_allow_time_to_print(sg_work *work);

/* Adds `may_raise` and `raises_at` to a result, unless the expression is proved not to raise. */
void sg_put_raising(sg_work *work, cJSON *result, sg_question question);

#define SG_RAISING_PROPERTIES                                                                      \
    "'may_raise':{'type':'boolean','description':'It is not proved that no divisor is 0.'},"       \
    "'raises_at':@point"

#define SG_EXPR_PARAM                                                                              \
    { "expr", "@expression", "The expression that is asked about.", true }

#endif
