/* The inside of a service, for the server's own files. */
#ifndef SG_STATE_H
#define SG_STATE_H

#include "server/state/latency.h"
#include "server/state/memo.h"
#include "server/state/options.h"
#include "server/state/registry.h"
#include "solver/search.h"
#include "solver/z3/pool.h"

/* Requests are timed by the stage that answered, or else under one of these. */
enum {
    SG_BY_MEMORY = SG_STAGE_COUNT,
    SG_BY_ERROR,
    SG_ANSWERER_COUNT
};

typedef struct sg_counters {
    _Atomic uint64_t deferred, cut_short, cancelled, refused, malformed;
    _Atomic uint64_t scope_hits, scope_misses;
    _Atomic uint64_t verified, disputed;
    _Atomic uint64_t environment_ids;
    _Atomic uint64_t connections, accepted, jobs; /* kept by the daemon */
    sg_latency latency[SG_ANSWERER_COUNT];
} sg_counters;

struct sg_service {
    sg_service_options options;
    int64_t started;
    uint64_t nonce; /* sets this run's environment ids apart from those of earlier runs */
    sg_log *log;
    sg_memo *memo;
    sg_registry *registry;
    sg_pool *pool; /* NULL without Z3 */
    _Atomic(sg_work *) spare_work;
    sg_counters counters;
};

/* Closes the environments that have been idle for too long. */
void sg_service_expire(sg_service *service);

#endif
