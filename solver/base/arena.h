/* Bump allocation: many small objects, released together. */
#ifndef SG_ARENA_H
#define SG_ARENA_H

#include <stddef.h>

typedef struct sg_block sg_block;

/* All zeros is an empty arena without a limit. */
typedef struct sg_arena {
    char *cursor, *end;
    sg_block *blocks; /* in use, newest first */
    sg_block *spare;  /* released, and kept for reuse */
    size_t bytes;     /* taken from the heap, spare blocks included */
    size_t limit;     /* on `bytes`; 0 for none */
} sg_arena;

typedef struct sg_arena_mark {
    sg_block *block;
    char *cursor;
} sg_arena_mark;

void *sg_arena_alloc_in_new_block(sg_arena *arena, size_t size);

/* Uninitialised memory aligned to 8 bytes, or NULL if the heap or the limit refuses it. */
static inline void *sg_arena_alloc(sg_arena *arena, size_t size) {
    /* Room is a multiple of 8, so a size below it still fits when rounded up. */
    if (!arena->cursor || size >= (size_t)(arena->end - arena->cursor))
        return sg_arena_alloc_in_new_block(arena, size);
    void *memory = arena->cursor;
    arena->cursor += (size + 7) & ~(size_t)7;
    return memory;
}

static inline sg_arena_mark sg_arena_here(const sg_arena *arena) {
    return (sg_arena_mark){arena->blocks, arena->cursor};
}

/* Releases what was allocated since the mark. */
void sg_arena_release(sg_arena *arena, sg_arena_mark mark);

/* Releases everything, and keeps at most `keep_bytes` for reuse. */
void sg_arena_reset(sg_arena *arena, size_t keep_bytes);

void sg_arena_free(sg_arena *arena);

#endif
