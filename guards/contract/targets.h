/* The dimensions and symbols that intended ranges name. */
#ifndef SG_TARGETS_H
#define SG_TARGETS_H

#include "guards/base/strings.h"
#include "guards/contract/contract.h"
#include "guards/contract/intents.h"

typedef struct sg_target {
    const sg_intent *intent;
    const sg_term *term;
    ptrdiff_t input; /* -1 if the intent names a size, and no one dimension */
    size_t axis;
} sg_target;

typedef SG_VECTOR(sg_target) sg_targets;

/* `names` has terms for names that are no symbols. As in trtexec, an input that is named outright
 * is left out of those that a `*` matches. Intents that name nothing are added to `unknown`. */
sg_targets sg_find_targets(sg_work *work, sg_contract *contract, const sg_intents *intents,
                           const sg_names *names, sg_intents *unknown);

/* Says that the intent names nothing, and what it could name. */
_Noreturn void sg_refuse_intent(sg_work *work, const sg_scope *scope, const sg_intent *intent);

#endif
