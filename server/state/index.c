#include "server/state/index.h"

#include <stdlib.h>

enum {
    FIRST_SIZE = 1024
};

sg_indexed *sg_index_next(const sg_index *index, uint64_t hash, const sg_indexed *previous) {
    if (!index->buckets)
        return NULL;
    sg_indexed *item = previous ? previous->same_bucket : index->buckets[hash & index->mask];
    while (item && item->hash != hash)
        item = item->same_bucket;
    return item;
}

static void put_in_bucket(sg_index *index, sg_indexed *item) {
    sg_indexed **bucket = &index->buckets[item->hash & index->mask];
    item->same_bucket = *bucket;
    *bucket = item;
}

/* Without memory the chains just get longer. */
static void grow(sg_index *index) {
    size_t size = index->buckets ? 4 * (index->mask + 1) : FIRST_SIZE;
    sg_indexed **buckets = calloc(size, sizeof(sg_indexed *));
    if (!buckets)
        return;
    free(index->buckets);
    index->buckets = buckets;
    index->mask = size - 1;
    for (sg_indexed *item = index->oldest; item; item = item->newer)
        put_in_bucket(index, item);
}

static void append(sg_index *index, sg_indexed *item) {
    item->older = index->newest;
    item->newer = NULL;
    *(index->newest ? &index->newest->newer : &index->oldest) = item;
    index->newest = item;
}

static void detach(sg_index *index, const sg_indexed *item) {
    *(item->older ? &item->older->newer : &index->oldest) = item->newer;
    *(item->newer ? &item->newer->older : &index->newest) = item->older;
}

bool sg_index_add(sg_index *index, sg_indexed *item) {
    if (index->count >= index->mask)
        grow(index);
    if (!index->buckets)
        return false;
    put_in_bucket(index, item);
    append(index, item);
    index->count++;
    return true;
}

void sg_index_remove(sg_index *index, sg_indexed *item) {
    sg_indexed **link = &index->buckets[item->hash & index->mask];
    while (*link != item)
        link = &(*link)->same_bucket;
    *link = item->same_bucket;
    detach(index, item);
    index->count--;
}

void sg_index_touch(sg_index *index, sg_indexed *item) {
    detach(index, item);
    append(index, item);
}

void sg_index_free(sg_index *index) {
    free(index->buckets);
    *index = (sg_index){0};
}
