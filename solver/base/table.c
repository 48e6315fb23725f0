#include "solver/base/table.h"

#include <string.h>

enum {
    FIRST_SIZE = 16
};

uint64_t sg_hash_bytes(const void *bytes, size_t length) {
    const unsigned char *next = bytes;
    uint64_t hash = length, word = 0;
    /* Four words at a time, so that no multiplication waits for the one before. */
    uint64_t lanes[4] = {1, 2, 3, 4}, words[4];
    for (; length >= 2 * sizeof words; length -= sizeof words, next += sizeof words) {
        memcpy(words, next, sizeof words);
        for (size_t i = 0; i < 4; i++)
            lanes[i] = sg_hash_step(lanes[i], words[i]);
    }
    for (size_t i = 0; next != bytes && i < 4; i++)
        hash = sg_hash_step(hash, lanes[i]);
    for (; length >= sizeof word; length -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = sg_hash_step(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *next++;
    return sg_hash_step(sg_hash_step(hash, word), 0);
}

/* The slot after the last holds, as its hash, how many items the slots have. It leads the chain
 * of their positions, newest first. */
static sg_slot *ledger_of(const sg_table *table) {
    return &table->slots[(size_t)table->mask + 1];
}

static void place(sg_table *table, const void *item, uint32_t hash) {
    uint32_t position = hash & table->mask;
    while (table->slots[position].item)
        position = (position + 1) & table->mask;
    sg_slot *ledger = ledger_of(table);
    table->slots[position] = (sg_slot){item, hash, ledger->previous};
    ledger->previous = position;
    ledger->hash++;
}

static void grow(sg_work *work, sg_arena *arena, sg_table *table) {
    size_t old_size = table->slots ? (size_t)table->mask + 1 : 0;
    size_t size = !old_size ? FIRST_SIZE : old_size < 4096 ? 4 * old_size : 2 * old_size;
    sg_table grown = {sg_alloc_in(work, arena, (size + 1) * sizeof(sg_slot)), (uint32_t)size - 1,
                      table->count};
    memset(grown.slots, 0, (size + 1) * sizeof(sg_slot));
    for (size_t i = 0; i < old_size; i++)
        if (table->slots[i].item)
            place(&grown, table->slots[i].item, table->slots[i].hash);
    *table = grown;
}

void sg_table_add(sg_work *work, sg_arena *arena, sg_table *table, uint64_t hash,
                  const void *item) {
    if (2 * table->count >= table->mask)
        grow(work, arena, table);
    place(table, item, (uint32_t)hash);
    table->count++;
}

/* The later items were placed after all the earlier ones, so no earlier probe runs over them. */
void sg_table_roll_back(sg_table *table, const sg_table *earlier) {
    *table = *earlier;
    if (!table->slots)
        return;
    for (sg_slot *ledger = ledger_of(table); ledger->hash > table->count; ledger->hash--) {
        sg_slot *newest = &table->slots[ledger->previous];
        ledger->previous = newest->previous;
        *newest = (sg_slot){0};
    }
}
