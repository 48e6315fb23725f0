/* The heap of a process that runs for long. With another allocator than glibc's these do little. */
#ifndef SG_HEAP_H
#define SG_HEAP_H

/* Sets how much freed memory is kept, and takes the page faults of the first scopes in advance. */
void sg_heap_prepare(void);

/* Gives back to the system what is free. It may take milliseconds. */
void sg_heap_trim(void);

#endif
