/* A hash table of items on the heap that also knows which was used longest ago. It has no lock. */
#ifndef SG_INDEX_H
#define SG_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of each item. */
typedef struct sg_indexed {
    struct sg_indexed *same_bucket, *older, *newer;
    uint64_t hash;
} sg_indexed;

/* All zeros is empty. */
typedef struct sg_index {
    sg_indexed **buckets;
    size_t mask, count;
    sg_indexed *oldest, *newest;
} sg_index;

/* The next item with this hash after `previous`, which is NULL at first. */
sg_indexed *sg_index_next(const sg_index *index, uint64_t hash, const sg_indexed *previous);

/* False if there is no memory. The item's `hash` must be set. */
bool sg_index_add(sg_index *index, sg_indexed *item);
void sg_index_remove(sg_index *index, sg_indexed *item);

/* Makes the item the newest. */
void sg_index_touch(sg_index *index, sg_indexed *item);

/* Frees the table, not the items. */
void sg_index_free(sg_index *index);

#endif
