#include "tests/support/failing_memory.h"

#include "solver/base/arena.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_long countdown;
static atomic_bool has_failed, counts_arenas, tells;

void fail_allocation(long number, bool in_arenas) {
    countdown = number;
    counts_arenas = in_arenas;
    has_failed = false;
}

bool allocation_has_failed(void) {
    return has_failed;
}

__attribute__((constructor)) static void read_environment(void) {
    const char *number = getenv("FAIL_ALLOCATION");
    tells = number != NULL;
    countdown = number ? strtol(number, NULL, 10) : 0;
    unsetenv("FAIL_ALLOCATION"); /* for the workers */
}

static bool must_fail(void) {
    if (countdown-- != 1)
        return false;
    if (tells)
        (void)fputs("failing an allocation\n", stderr);
    has_failed = true;
    return true;
}

#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, malloc, (size_t size)) {
    return must_fail() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return must_fail() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, (void *memory, size_t size)) {
    return must_fail() ? NULL : __real_realloc(memory, size);
}

/* An arena that seems full sends every allocation past its inline path, to the function below. */
WRAP(void, sg_arena_release, (sg_arena * arena, sg_arena_mark mark)) {
    __real_sg_arena_release(arena, mark);
    if (counts_arenas)
        arena->end = arena->cursor;
}

WRAP(void *, sg_arena_alloc_in_new_block, (sg_arena * arena, size_t size)) {
    if (!counts_arenas)
        return __real_sg_arena_alloc_in_new_block(arena, size);
    if (must_fail())
        return NULL;
    __real_sg_arena_release(arena, sg_arena_here(arena)); /* finds the block's real end again */
    bool fits = arena->cursor && size < (size_t)(arena->end - arena->cursor);
    void *memory =
        fits ? sg_arena_alloc(arena, size) : __real_sg_arena_alloc_in_new_block(arena, size);
    arena->end = arena->cursor;
    return memory;
}
