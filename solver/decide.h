/* Is this always true? These settle the scope first, and add terms to it: fork a shared one. */
#ifndef SG_DECIDE_H
#define SG_DECIDE_H

#include "solver/search.h"

typedef enum sg_verdict {
    SG_UNDECIDABLE,
    SG_TRUE,
    SG_FALSE
} sg_verdict;

typedef struct sg_decision {
    sg_verdict verdict;
    sg_reason reason;                 /* of SG_UNDECIDABLE */
    const sg_int *true_at, *false_at; /* with SG_VARIES */
    sg_stage by;
} sg_decision;

const char *sg_verdict_name(sg_verdict verdict);

/* The verdict over the points at which `question` does not raise. Fails with SG_CONTRADICTION if
 * it is proved that there are none. */
sg_decision sg_decide(sg_work *work, sg_scope *scope, const sg_term *question);

/* Fails with SG_CONTRADICTION, for an expression that has a value at no point. */
_Noreturn void sg_fail_always_raises(sg_work *work);

typedef struct sg_fallback {
    bool value;
    sg_decision decision;
    const sg_term *guard; /* what `value` rests on if it came from the hints, or NULL */
} sg_fallback;

/* `guard_or_true` and `guard_or_false`: the verdict; else, with `use_hints`, the value at the
 * hints; else `otherwise`. */
sg_fallback sg_guard_or(sg_work *work, sg_scope *scope, const sg_term *question, bool otherwise,
                        bool use_hints);

#endif
