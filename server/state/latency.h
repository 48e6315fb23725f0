/* A histogram of durations that any thread may add to. */
#ifndef SG_LATENCY_H
#define SG_LATENCY_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    SG_LATENCY_BUCKETS = 320
};

/* All zeros is empty. */
typedef struct sg_latency {
    _Atomic uint64_t buckets[SG_LATENCY_BUCKETS];
} sg_latency;

void sg_latency_add(sg_latency *latency, int64_t nanoseconds);
uint64_t sg_latency_count(const sg_latency *latency);

/* Nanoseconds that `percent` of the durations stay within. It is too high by at most an eighth, or
 * by 64 ns. */
uint64_t sg_latency_percentile(const sg_latency *latency, unsigned percent);

#endif
