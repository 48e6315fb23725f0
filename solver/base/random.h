/* A seeded generator, so that the same question always gets the same trial points. */
#ifndef SG_RANDOM_H
#define SG_RANDOM_H

#include "solver/base/table.h"

typedef struct sg_random {
    uint64_t state;
} sg_random;

/* Nearly uniform in [0, bound), for a positive bound. */
static inline uint64_t sg_random_below(sg_random *random, uint64_t bound) {
    random->state += 0x632BE59BD9B4E019U;
    return sg_hash_step(sg_hash_step(random->state, 0), 0) % bound;
}

#endif
