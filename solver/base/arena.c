#include "solver/base/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    SMALLEST_BLOCK = 2048,
    LARGEST_SHARED_BLOCK = 1 << 20
};

struct sg_block {
    sg_block *next;
    size_t size;
    char data[];
};

static sg_block *take_spare(sg_arena *arena, size_t size) {
    for (sg_block **link = &arena->spare; *link; link = &(*link)->next) {
        sg_block *block = *link;
        if (block->size >= size) {
            *link = block->next;
            return block;
        }
    }
    return NULL;
}

static void free_spare(sg_arena *arena, size_t keep_bytes) {
    size_t kept = 0;
    for (sg_block **link = &arena->spare; *link;) {
        sg_block *block = *link;
        if (kept + block->size <= keep_bytes) {
            kept += block->size;
            link = &block->next;
        } else {
            *link = block->next;
            arena->bytes -= block->size;
            free(block);
        }
    }
}

static sg_block *new_block(sg_arena *arena, size_t size) {
    size_t usual = arena->bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : arena->bytes;
    if (usual > LARGEST_SHARED_BLOCK)
        usual = LARGEST_SHARED_BLOCK;
    if (size < usual)
        size = usual;
    if (arena->limit && arena->bytes + size > arena->limit) {
        free_spare(arena, 0);
        if (arena->bytes + size > arena->limit)
            return NULL;
    }
    sg_block *block = malloc(sizeof *block + size);
    if (block) {
        block->size = size;
        arena->bytes += size;
    }
    return block;
}

void *sg_arena_alloc_in_new_block(sg_arena *arena, size_t size) {
    if (size > SIZE_MAX / 4)
        return NULL;
    size = (size + 7) & ~(size_t)7;
    sg_block *block = take_spare(arena, size);
    if (!block)
        block = new_block(arena, size);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->cursor = block->data + size;
    arena->end = block->data + block->size;
    return block->data;
}

void sg_arena_release(sg_arena *arena, sg_arena_mark mark) {
    while (arena->blocks != mark.block) {
        sg_block *block = arena->blocks;
        arena->blocks = block->next;
        block->next = arena->spare;
        arena->spare = block;
    }
    arena->cursor = mark.cursor;
    arena->end = mark.block ? mark.block->data + mark.block->size : NULL;
}

void sg_arena_reset(sg_arena *arena, size_t keep_bytes) {
    sg_arena_release(arena, (sg_arena_mark){0});
    if (arena->bytes > keep_bytes)
        free_spare(arena, keep_bytes);
}

void sg_arena_free(sg_arena *arena) {
    sg_arena_reset(arena, 0);
}
