/* Makes a contract declare the intended ranges, and turns what it declared before into guards. So
 * what it accepts does not grow. */
#ifndef SG_RETARGET_H
#define SG_RETARGET_H

#include "guards/base/strings.h"
#include "guards/contract/contract.h"
#include "guards/contract/intents.h"

/* What a reader knows of its contract's symbols beyond their declarations. */
typedef struct sg_symbol_facts {
    sg_names names;         /* the size that each of the file's own names stands for */
    sg_names soft_minimums; /* symbols whose minimum is not enforced, and so makes no guard */
    sg_names given;         /* filled with the symbols whose range an intent has set */
    sg_names recorded;      /* and with those whose range a default has */
} sg_symbol_facts;

/* Fails with SG_INVALID if an intent names nothing, or contradicts another. A symbol that is tied
 * to a formula stays, as equal to it, until `sg_drop_tied_symbols`. */
void sg_apply_intents(sg_work *work, sg_contract *contract, const sg_intents *intents,
                      sg_symbol_facts *facts);

#endif
