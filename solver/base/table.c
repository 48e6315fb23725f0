#include "solver/base/table.h"

#include <string.h>

enum {
    FIRST_SIZE = 16
};

uint64_t sg_hash_bytes(const void *bytes, size_t length) {
    const unsigned char *next = bytes;
    uint64_t hash = length, word = 0;
    for (; length >= sizeof word; length -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = sg_hash_step(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *next++;
    return sg_hash_step(sg_hash_step(hash, word), 0);
}

static void place(sg_table *table, sg_slot slot) {
    uint32_t position = slot.hash;
    while (table->slots[position & table->mask].item)
        position++;
    table->slots[position & table->mask] = slot;
}

static void grow(sg_work *work, sg_arena *arena, sg_table *table) {
    size_t old_size = table->slots ? (size_t)table->mask + 1 : 0;
    size_t size = !old_size ? FIRST_SIZE : old_size < 4096 ? 4 * old_size : 2 * old_size;
    sg_table grown = {sg_alloc_in(work, arena, size * sizeof(sg_slot)), (uint32_t)size - 1,
                      table->count};
    memset(grown.slots, 0, size * sizeof(sg_slot));
    for (size_t i = 0; i < old_size; i++)
        if (table->slots[i].item)
            place(&grown, table->slots[i]);
    *table = grown;
}

void sg_table_add(sg_work *work, sg_arena *arena, sg_table *table, uint64_t hash,
                  const void *item) {
    if (2 * table->count >= table->mask)
        grow(work, arena, table);
    place(table, (sg_slot){item, (uint32_t)hash, table->count++});
}

/* The later items were placed after all the earlier ones, so no earlier probe runs over them. */
void sg_table_roll_back(sg_table *table, const sg_table *earlier) {
    bool changed = table->count != earlier->count;
    *table = *earlier;
    for (size_t i = 0; changed && table->slots && i <= table->mask; i++)
        if (table->slots[i].order >= table->count)
            table->slots[i] = (sg_slot){0};
}
