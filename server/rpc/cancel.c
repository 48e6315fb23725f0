#include "server/rpc/cancel.h"

void sg_cancellation_init(sg_cancellation *cancellation) {
    *cancellation = (sg_cancellation){0};
    pthread_mutex_init(&cancellation->mutex, NULL);
}

void sg_cancellation_destroy(sg_cancellation *cancellation) {
    pthread_mutex_destroy(&cancellation->mutex);
}

void sg_cancellation_begin(sg_cancellation *cancellation, uint64_t id) {
    pthread_mutex_lock(&cancellation->mutex);
    bool cancelled = cancellation->all;
    for (size_t i = 0; i < cancellation->id_count && i < SG_CANCELLED_IDS_KEPT; i++)
        cancelled |= cancellation->ids[i] == id;
    cancellation->current = id;
    cancellation->current_is_cancelled = cancelled;
    pthread_mutex_unlock(&cancellation->mutex);
}

void sg_cancel_request(sg_cancellation *cancellation, uint64_t id) {
    pthread_mutex_lock(&cancellation->mutex);
    cancellation->ids[cancellation->id_count++ % SG_CANCELLED_IDS_KEPT] = id;
    if (cancellation->current == id)
        cancellation->current_is_cancelled = true;
    pthread_mutex_unlock(&cancellation->mutex);
}

void sg_cancel_all(sg_cancellation *cancellation) {
    pthread_mutex_lock(&cancellation->mutex);
    cancellation->all = true;
    cancellation->current_is_cancelled = true;
    pthread_mutex_unlock(&cancellation->mutex);
}
