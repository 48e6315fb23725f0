/* Finds the variants whose boxes hold a row of sizes, in time logarithmic in their number. */
#ifndef SG_INDEX_H
#define SG_INDEX_H

#include "guards/reuse/acceptor.h"

typedef struct sg_index sg_index;

typedef struct sg_variant {
    const sg_acceptor *acceptor;
    size_t entry; /* the number by which users know it */
} sg_variant;

/* In rising order of `entry`. */
typedef struct sg_variants {
    const sg_variant *items;
    size_t count;
    const sg_index *index; /* or NULL */
    bool has_twins;
} sg_variants;

/* The variants under the names that this layout gives their inputs. */
sg_variants sg_variants_for(sg_work *work, const sg_variants *variants, const char *layout);

/* Immutable. It borrows from the acceptors. */
const sg_index *sg_index_new(sg_work *work, sg_arena *arena, const sg_variants *variants);

/* The first position from `first` on whose variant may accept the sizes, or the count. Without an
 * index, or without sizes, every variant may. */
size_t sg_next_candidate(const sg_variants *variants, const char *layout, const sg_int *sizes,
                         size_t first);

#endif
