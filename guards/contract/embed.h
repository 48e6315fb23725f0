/* Says what one contract requires in the symbols of another, which has the same inputs. */
#ifndef SG_EMBED_H
#define SG_EMBED_H

#include "guards/contract/contract.h"

typedef struct sg_embedding {
    sg_contract *whole;
    const sg_term **symbols; /* what each symbol of the part is in the whole */
    sg_term_list declared;   /* all hold where the part declares the whole's shapes */
    sg_term_list promises;   /* the part's assumptions about the data */
} sg_embedding;

/* Inputs are matched by position; it fails with SG_INVALID if their number or ranks differ. A
 * symbol that cannot be read off them joins the whole as one that depends on the data. */
sg_embedding sg_embed(sg_work *work, sg_contract *whole, const sg_scope *part);

const sg_term *sg_embedded(sg_work *work, const sg_embedding *embedding, const sg_term *term);

/* A guard that holds where `unless` does, or else the part's. It keeps its origin. */
sg_guard sg_embedded_guard(sg_work *work, const sg_embedding *embedding, const sg_term *unless,
                           const sg_guard *guard);

#endif
