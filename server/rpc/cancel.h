/* Lets one thread cancel the requests of a message that another is answering. They are named by
 * `sg_id_hash`, and may be cancelled before they have been read. */
#ifndef SG_CANCEL_H
#define SG_CANCEL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SG_CANCELLED_IDS_KEPT = 16
};

typedef struct sg_cancellation {
    atomic_bool current_is_cancelled;
    pthread_mutex_t mutex;
    bool all;
    uint64_t current, ids[SG_CANCELLED_IDS_KEPT];
    size_t id_count;
} sg_cancellation;

void sg_cancellation_init(sg_cancellation *cancellation);
void sg_cancellation_destroy(sg_cancellation *cancellation);

/* The request with this id is about to run. */
void sg_cancellation_begin(sg_cancellation *cancellation, uint64_t id);

void sg_cancel_request(sg_cancellation *cancellation, uint64_t id);
void sg_cancel_all(sg_cancellation *cancellation);

#endif
