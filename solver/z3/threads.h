/* What POSIX threads leave to be written each time. */
#ifndef SG_THREADS_H
#define SG_THREADS_H

#include <pthread.h>
#include <stdint.h>

enum {
    SG_NANOSECONDS_PER_MS = 1000000,
    /* Nobody signals a cancellation, so a thread that waits looks at its budget this often. */
    SG_WAIT_STEP = 10 * SG_NANOSECONDS_PER_MS
};

/* Starts a thread that takes no signals. `stack_bytes` may be 0. Returns 0 or the error number. */
int sg_thread_start(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *data);

/* Waits for a signal, or until `time` on the clock of `sg_now`. */
void sg_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t time);

/* A condition that `sg_wait_until` can be used with. */
void sg_condition_init(pthread_cond_t *condition);

/* How many cores this process may run on. */
size_t sg_core_count(void);

#endif
