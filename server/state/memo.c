#include "server/state/memo.h"

#include "solver/base/table.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FEWEST_THAT_FIT = 4 /* so that one value cannot push out all others */,
    RECENT = 16
};

struct sg_memo {
    pthread_mutex_t mutex;
    sg_index index;
    size_t bytes, limit;
};

sg_memo *sg_memo_new(size_t limit_bytes) {
    sg_memo *memo = calloc(1, sizeof *memo);
    if (memo) {
        pthread_mutex_init(&memo->mutex, NULL);
        memo->limit = limit_bytes;
    }
    return memo;
}

void sg_memory_release(sg_memory *memory) {
    if (memory && atomic_fetch_sub(&memory->holders, 1) == 1) {
        sg_memory_release(memory->base);
        sg_arena_free(&memory->arena);
        free(memory);
    }
}

/* Returns the memories that it took out, linked by `newer`. */
static sg_indexed *shrink_to(sg_memo *memo, size_t bytes) {
    sg_indexed *forgotten = NULL;
    while (memo->bytes > bytes) {
        sg_indexed *oldest = memo->index.oldest;
        sg_index_remove(&memo->index, oldest);
        memo->bytes -= ((sg_memory *)oldest)->bytes;
        oldest->newer = forgotten;
        forgotten = oldest;
    }
    return forgotten;
}

static void release_all(sg_indexed *item) {
    while (item) {
        sg_indexed *next = item->newer;
        sg_memory_release((sg_memory *)item);
        item = next;
    }
}

void sg_memo_free(sg_memo *memo) {
    if (!memo)
        return;
    release_all(shrink_to(memo, 0));
    sg_index_free(&memo->index);
    pthread_mutex_destroy(&memo->mutex);
    free(memo);
}

static size_t key_bytes(const sg_key *key) {
    size_t bytes = 0;
    for (size_t i = 0; i < SG_KEY_PARTS; i++)
        bytes += key->parts[i].length;
    return bytes;
}

static bool fits(const sg_memo *memo, size_t bytes) {
    return bytes < memo->limit / FEWEST_THAT_FIT;
}

static bool has_key(const sg_memory *memory, const sg_key *key) {
    const char *stored = memory->key;
    for (size_t i = 0; i < SG_KEY_PARTS; stored += memory->part_lengths[i++]) {
        sg_span part = key->parts[i];
        if (part.length != memory->part_lengths[i] ||
            (part.length && memcmp(stored, part.start, part.length) != 0))
            return false;
    }
    return true;
}

sg_memory *sg_memo_find(sg_memo *memo, sg_key *key) {
    key->hash = 0;
    if (!fits(memo, key_bytes(key)))
        return NULL;
    for (size_t i = 0; i < SG_KEY_PARTS; i++)
        key->hash =
            sg_hash_step(key->hash, sg_hash_bytes(key->parts[i].start, key->parts[i].length));
    pthread_mutex_lock(&memo->mutex);
    sg_memory *memory = (sg_memory *)sg_index_next(&memo->index, key->hash, NULL);
    if (memory) {
        atomic_fetch_add(&memory->holders, 1);
        sg_index_touch(&memo->index, &memory->indexed);
    }
    pthread_mutex_unlock(&memo->mutex);
    if (!memory || has_key(memory, key))
        return memory;
    sg_memory_release(memory);
    return NULL;
}

static bool begins(const sg_memory *memory, const sg_key *key, size_t list) {
    for (size_t i = 0; i < SG_KEY_PARTS; i++)
        if (i == list
                ? memory->part_lengths[i] < 3 || memory->part_lengths[i] >= key->parts[i].length
                : memory->part_lengths[i] != key->parts[i].length)
            return false;
    const char *stored = memory->key;
    for (size_t i = 0; i < SG_KEY_PARTS; stored += memory->part_lengths[i++]) {
        size_t length = memory->part_lengths[i] - (i == list);
        if ((i == list && (*stored != '[' || key->parts[i].start[length] != ',')) ||
            (length && memcmp(stored, key->parts[i].start, length) != 0))
            return false;
    }
    return true;
}

sg_memory *sg_memo_find_beginning(sg_memo *memo, const sg_key *key, size_t part) {
    sg_memory *recent[RECENT], *found = NULL;
    size_t count = 0, looked_at = 0;
    pthread_mutex_lock(&memo->mutex);
    for (sg_indexed *item = memo->index.newest; item && looked_at++ < RECENT; item = item->older) {
        sg_memory *memory =
            ((sg_memory *)item)->base ? ((sg_memory *)item)->base : (sg_memory *)item;
        if (memory->part_lengths[part]) {
            atomic_fetch_add(&memory->holders, 1);
            recent[count++] = memory;
        }
    }
    pthread_mutex_unlock(&memo->mutex);
    for (size_t i = 0; i < count; i++) {
        if (!found && begins(recent[i], key, part))
            found = recent[i];
        else
            sg_memory_release(recent[i]);
    }
    return found;
}

sg_memory *sg_memo_draft(sg_memo *memo, const sg_key *key, size_t value_bytes) {
    size_t bytes = sizeof(sg_memory) + key_bytes(key) + value_bytes;
    sg_memory *memory = fits(memo, bytes) ? malloc(bytes) : NULL;
    if (!memory)
        return NULL;
    *memory = (sg_memory){
        .indexed.hash = key->hash, .holders = 1, .bytes = bytes, .value_bytes = value_bytes};
    char *stored = memory->key;
    for (size_t i = 0; i < SG_KEY_PARTS; stored += memory->part_lengths[i++]) {
        memory->part_lengths[i] = key->parts[i].length;
        if (key->parts[i].length)
            memcpy(stored, key->parts[i].start, key->parts[i].length);
    }
    memory->value = stored;
    return memory;
}

/* At most one memory has each hash, so a lookup compares keys once, and outside the lock. */
void sg_memo_keep(sg_memo *memo, sg_memory *memory) {
    memory->bytes += memory->arena.bytes + (memory->base ? memory->base->bytes : 0);
    if (!fits(memo, memory->bytes))
        return;
    pthread_mutex_lock(&memo->mutex);
    if (!sg_index_next(&memo->index, memory->indexed.hash, NULL) &&
        sg_index_add(&memo->index, &memory->indexed)) {
        atomic_fetch_add(&memory->holders, 1);
        memo->bytes += memory->bytes;
    }
    sg_indexed *forgotten = shrink_to(memo, memo->limit);
    pthread_mutex_unlock(&memo->mutex);
    release_all(forgotten);
}

sg_memo_usage sg_memo_used(sg_memo *memo) {
    pthread_mutex_lock(&memo->mutex);
    sg_memo_usage usage = {memo->index.count, memo->bytes};
    pthread_mutex_unlock(&memo->mutex);
    return usage;
}
