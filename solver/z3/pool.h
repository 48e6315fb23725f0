/* The oracle: Z3 in worker processes, which start on demand and are killed when they overrun. No
 * limit of Z3's own really bounds its time or memory. Any thread may use a pool. */
#ifndef SG_POOL_H
#define SG_POOL_H

#include "solver/base/oracle.h"

typedef struct sg_pool sg_pool;

typedef struct sg_pool_options {
    const char *program; /* run as `PROGRAM worker`: a path, or a name on PATH */
    size_t size;
    /* Told why a worker failed, on the thread that asked. May be NULL. */
    void (*on_failure)(void *context, const char *cause);
    void *context;
} sg_pool_options;

typedef struct sg_pool_counts {
    uint64_t running, started, checks;
    uint64_t killed;     /* by the pool: late, cancelled, or in the way of a more urgent check */
    uint64_t failed;     /* died, or could not start */
    char z3_version[28]; /* empty until a worker has started */
} sg_pool_counts;

/* NULL if there is no memory. */
sg_pool *sg_pool_new(const sg_pool_options *options);

/* Kills the workers. No check may be running. */
void sg_pool_free(sg_pool *pool);

sg_oracle *sg_pool_oracle(sg_pool *pool);
sg_pool_counts sg_pool_count(sg_pool *pool);

#endif
