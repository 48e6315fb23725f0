/* Standard input and output, made fit for an event loop. A pipe or a socket is used as it is.
 * Anything else cannot be polled, or must not be made non-blocking, so a thread relays it. */
#ifndef SG_STREAMS_H
#define SG_STREAMS_H

#include <pthread.h>
#include <stdbool.h>

/* Indexed by STDIN_FILENO and STDOUT_FILENO. All zeros is not open. */
typedef struct sg_streams {
    bool is_open[2], is_relayed[2];
    int flags[2];
    pthread_t relays[2];
    int write_error; /* the `errno` with which a reply was lost, or 0 */
} sg_streams;

/* A descriptor that stands for the stream and that the caller closes, or -1 with `errno` set. */
int sg_stream_open(sg_streams *streams, int stream);

/* Waits for the output to be written, and leaves the streams as they were found. */
void sg_streams_restore(sg_streams *streams);

#endif
