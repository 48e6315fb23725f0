/* Which facts of a scope mention each symbol, so that a question costs what it touches. */
#ifndef SG_MENTIONS_H
#define SG_MENTIONS_H

#include "solver/lang/rewrite.h"

typedef struct sg_scope sg_scope;

/* The mentions of one fact lie side by side. */
typedef struct sg_mention {
    uint32_t fact, symbol;
    uint32_t earlier; /* 1 + the place of the symbol's mention before this one, or 0 */
} sg_mention;

/* All zeros covers no fact. A fork borrows its parent's. */
typedef struct sg_mentions {
    size_t facts; /* it covers the first so many */
    SG_VECTOR(sg_mention) all;
    SG_VECTOR(uint32_t) latest; /* for each symbol: 1 + the place of its last mention, or 0 */
    sg_index_list sprawling;    /* facts with too many symbols to list, or with none */
    bool extensible; /* it grows in place, which no fork may outlive. Otherwise it is rebuilt. */
} sg_mentions;

/* Covers the scope's later facts too, if it has enough facts for that to pay. */
void sg_update_mentions(sg_work *work, sg_scope *scope);

/* Undoes what was changed in the arrays of an earlier copy of the struct. */
void sg_mentions_roll_back(const sg_mentions *mentions, const sg_mentions *earlier);

/* In order, the facts from `first_loose` on, and all that are linked through symbols to those or
 * to `symbols`. It may give some more. */
sg_index_list sg_linked_facts(sg_work *work, const sg_scope *scope, sg_index_list symbols,
                              size_t first_loose);

/* In order, at most `most` facts that are few links away from `symbols`, the newer the better. */
sg_index_list sg_nearest_facts(sg_work *work, const sg_scope *scope, sg_index_list symbols,
                               size_t most);

#endif
