/* A hash set of pointers in an arena. The caller supplies the hashes and compares the items. */
#ifndef SG_TABLE_H
#define SG_TABLE_H

#include "solver/base/work.h"

typedef struct sg_slot {
    const void *item; /* NULL in a free slot */
    uint32_t hash;
    uint32_t previous; /* the position of the item that was added before this one */
} sg_slot;

/* All zeros is empty. */
typedef struct sg_table {
    sg_slot *slots;
    uint32_t mask, count;
} sg_table;

/* Walks the items that have one hash. */
typedef struct sg_probe {
    const sg_table *table;
    uint32_t hash, position;
} sg_probe;

static inline uint64_t sg_hash_step(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32);
}

uint64_t sg_hash_bytes(const void *bytes, size_t length);

static inline sg_probe sg_table_probe(const sg_table *table, uint64_t hash) {
    return (sg_probe){table, (uint32_t)hash, (uint32_t)hash};
}

/* The next item with the probe's hash, or NULL. */
static inline const void *sg_probe_next(sg_probe *probe) {
    const sg_table *table = probe->table;
    if (!table->slots)
        return NULL;
    for (;;) {
        const sg_slot *slot = &table->slots[probe->position++ & table->mask];
        if (!slot->item || slot->hash == probe->hash)
            return slot->item;
    }
}

void sg_table_add(sg_work *work, sg_arena *arena, sg_table *table, uint64_t hash, const void *item);

/* Returns to an earlier copy of the table's struct, forgetting the items added since, in a step for
 * each. */
void sg_table_roll_back(sg_table *table, const sg_table *earlier);

#endif
