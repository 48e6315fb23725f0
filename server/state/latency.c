#include "server/state/latency.h"

#include <stddef.h>

/* Buckets are a small float format: a power of two, and the three bits after the leading one. */
enum {
    UNIT_NS = 64,
    FRACTION_BITS = 3,
    PER_OCTAVE = 1 << FRACTION_BITS
};

static size_t bucket_of(uint64_t units) {
    int shift = 63 - __builtin_clzll(units | PER_OCTAVE) - FRACTION_BITS;
    size_t bucket = (size_t)shift * PER_OCTAVE + (units >> shift);
    return bucket < SG_LATENCY_BUCKETS ? bucket : SG_LATENCY_BUCKETS - 1;
}

static uint64_t start_of(size_t bucket) {
    if (bucket < PER_OCTAVE)
        return bucket;
    return (uint64_t)(PER_OCTAVE + bucket % PER_OCTAVE) << (bucket / PER_OCTAVE - 1);
}

void sg_latency_add(sg_latency *latency, int64_t nanoseconds) {
    atomic_fetch_add_explicit(&latency->buckets[bucket_of((uint64_t)nanoseconds / UNIT_NS)], 1,
                              memory_order_relaxed);
}

uint64_t sg_latency_count(const sg_latency *latency) {
    uint64_t count = 0;
    for (size_t i = 0; i < SG_LATENCY_BUCKETS; i++)
        count += latency->buckets[i];
    return count;
}

uint64_t sg_latency_percentile(const sg_latency *latency, unsigned percent) {
    uint64_t wanted = (sg_latency_count(latency) * percent + 99) / 100, seen = 0;
    size_t end = 0;
    while (seen < wanted && end < SG_LATENCY_BUCKETS)
        seen += latency->buckets[end++];
    return start_of(end) * UNIT_NS;
}
