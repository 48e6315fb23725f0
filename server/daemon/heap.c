#include "server/daemon/heap.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 4096,
    WARM_BYTES = 4 << 20,
    KEPT_BYTES = 32 << 20,
    HEAPS = 3
};

void sg_heap_prepare(void) {
#ifdef __GLIBC__
    /* A large request is spared its page faults if the one before has left it memory. Each heap
     * may keep that much, so there are few. */
    mallopt(M_ARENA_MAX, HEAPS);
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    volatile char *pages = malloc(WARM_BYTES);
    for (size_t at = 0; pages && at < WARM_BYTES; at += PAGE_BYTES)
        pages[at] = 0;
    free((void *)pages);
#endif
}

void sg_heap_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
