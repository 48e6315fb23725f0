/* Bytes on the heap, for what outlives one request. */
#ifndef SG_BUFFER_H
#define SG_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is empty. */
typedef struct sg_buffer {
    char *data;
    size_t length, capacity;
    bool failed; /* something could not be added for lack of memory */
} sg_buffer;

/* Makes room for `more` bytes. False if there is no memory, now or earlier. */
bool sg_buffer_reserve(sg_buffer *buffer, size_t more);

void sg_buffer_add(sg_buffer *buffer, const void *bytes, size_t length);
void sg_buffer_free(sg_buffer *buffer);

/* Empties it, and frees it if it has grown large. */
void sg_buffer_clear(sg_buffer *buffer);

/* Blocks until all is written. False on an error, with `errno` set. */
bool sg_write_all(int descriptor, const char *bytes, size_t length);

#define SG_BUFFER_ADD_LITERAL(buffer, literal) sg_buffer_add(buffer, literal, sizeof(literal) - 1)

#endif
