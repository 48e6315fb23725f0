/* Makes one allocation fail. Link with the target `failing_memory`, which wraps the allocators. */
#ifndef SG_FAILING_MEMORY_H
#define SG_FAILING_MEMORY_H

#include <stdbool.h>

/* The allocation with this number, from 1, fails; 0 is none. With `in_arenas`, the small ones that
 * an arena serves count too. FAIL_ALLOCATION in the environment does the same for the heap. */
void fail_allocation(long number, bool in_arenas);

bool allocation_has_failed(void);

#endif
