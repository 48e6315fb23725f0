/* What a test of shapes alone can promise of a model.
 *
 * A contract's guard on the data is checked while the code runs, and plays no part in accepting
 * shapes. A model has no such checks: it runs at some shapes only if it does for all valid data. */
#ifndef SG_VOUCH_H
#define SG_VOUCH_H

#include "guards/contract/contract.h"

typedef struct sg_vouched {
    /* For each guard on the data: a condition on the sizes under which it holds for all data, given
     * the other guards; or NULL if it needs none. NULL for every other guard. */
    const sg_term **guards;
    sg_term_list examined; /* where these hold, nothing is left unexamined */
    sg_strings doubts;     /* a sentence for each thing that no such condition was found for */
} sg_vouched;

/* The terms are added to `scope`, a fork of the contract's. Only an ONNX model gets any. */
sg_vouched sg_vouch(sg_work *work, const sg_contract *contract, sg_scope *scope);

/* A copy without the unexamined items whose kind has its bit in `allowed`. */
sg_contract sg_waive(sg_work *work, const sg_contract *contract, unsigned allowed);

#endif
