#include "server/base/buffer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SMALLEST = 256,
    LARGEST_KEPT = 256 << 10
};

bool sg_buffer_reserve(sg_buffer *buffer, size_t more) {
    if (buffer->failed || more <= buffer->capacity - buffer->length)
        return !buffer->failed;
    size_t capacity = buffer->capacity + buffer->capacity / 2 + SMALLEST;
    if (capacity < buffer->length + more)
        capacity = buffer->length + more;
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void sg_buffer_add(sg_buffer *buffer, const void *bytes, size_t length) {
    if (!length || !sg_buffer_reserve(buffer, length))
        return;
    memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
}

void sg_buffer_free(sg_buffer *buffer) {
    free(buffer->data);
    *buffer = (sg_buffer){0};
}

void sg_buffer_clear(sg_buffer *buffer) {
    if (buffer->capacity > LARGEST_KEPT)
        sg_buffer_free(buffer);
    buffer->length = 0;
    buffer->failed = false;
}

bool sg_write_all(int descriptor, const char *bytes, size_t length) {
    while (length) {
        ssize_t count = write(descriptor, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
