#include "server/base/limits.h"
#include "server/rpc/method.h"
#include "server/rpc/record.h"
#include "server/state/state.h"
#include "solver/z3/process.h"
#include "solver/z3/threads.h"

#include <inttypes.h>
#include <unistd.h>

static void put_count(sg_work *work, cJSON *object, const char *name, uint64_t count) {
    sg_json_put(object, name, sg_json_size(work, count));
}

static void put_percentile(sg_work *work, cJSON *object, const char *name,
                           const sg_latency *latency, unsigned percent) {
    uint64_t tenths = (sg_latency_percentile(latency, percent) + 99) / 100;
    const char *number = sg_format(work, "%" PRIu64 ".%" PRIu64, tenths / 10, tenths % 10);
    sg_json_put(object, name, sg_json_raw(work, number));
}

static cJSON *stages(sg_work *work, const sg_counters *counters) {
    cJSON *json = sg_json_object(work);
    for (int i = 0; i < SG_ANSWERER_COUNT; i++) {
        const sg_latency *latency = &counters->latency[i];
        uint64_t count = sg_latency_count(latency);
        if (!count)
            continue;
        cJSON *stage = sg_json_put(json, sg_answerer_name(i), sg_json_object(work));
        put_count(work, stage, "count", count);
        put_percentile(work, stage, "p50_us", latency, 50);
        put_percentile(work, stage, "p90_us", latency, 90);
        put_percentile(work, stage, "p99_us", latency, 99);
        put_percentile(work, stage, "max_us", latency, 100);
    }
    return json;
}

static cJSON *requests(sg_work *work, const sg_counters *counters) {
    uint64_t answered = 0;
    for (int i = 0; i < SG_ANSWERER_COUNT; i++)
        answered += sg_latency_count(&counters->latency[i]);
    cJSON *json = sg_json_object(work);
    put_count(work, json, "answered", answered);
    put_count(work, json, "errors", sg_latency_count(&counters->latency[SG_BY_ERROR]));
    put_count(work, json, "malformed", counters->malformed);
    put_count(work, json, "deferred", counters->deferred);
    put_count(work, json, "cut_short", counters->cut_short);
    put_count(work, json, "cancelled", counters->cancelled);
    put_count(work, json, "busy", counters->refused);
    put_count(work, json, "pending", counters->jobs);
    return json;
}

static cJSON *workers(sg_work *work, const sg_service *service) {
    sg_pool_counts counts = service->pool ? sg_pool_count(service->pool) : (sg_pool_counts){0};
    cJSON *json = sg_json_object(work);
    const char *version = counts.z3_version[0] ? sg_format(work, "%s", counts.z3_version) : NULL;
    sg_json_put(json, "z3_version", sg_json_string(work, version));
    put_count(work, json, "limit", service->pool ? service->options.workers : 0);
    put_count(work, json, "running", counts.running);
    put_count(work, json, "started", counts.started);
    put_count(work, json, "checks", counts.checks);
    put_count(work, json, "killed", counts.killed);
    put_count(work, json, "failed", counts.failed);
    return json;
}

static cJSON *memo(sg_work *work, const sg_service *service) {
    sg_memo_usage used = sg_memo_used(service->memo);
    cJSON *json = sg_json_object(work);
    put_count(work, json, "count", used.count);
    put_count(work, json, "bytes", used.bytes);
    put_count(work, json, "limit_bytes", service->options.memo_bytes);
    put_count(work, json, "result_hits",
              sg_latency_count(&service->counters.latency[SG_BY_MEMORY]));
    put_count(work, json, "scope_hits", service->counters.scope_hits);
    put_count(work, json, "scope_misses", service->counters.scope_misses);
    return json;
}

static cJSON *pair(sg_work *work, const char *first, uint64_t a, const char *second, uint64_t b) {
    cJSON *json = sg_json_object(work);
    put_count(work, json, first, a);
    put_count(work, json, second, b);
    return json;
}

static cJSON *shelf(sg_work *work, const sg_service *service, sg_shelf which) {
    sg_shelf_usage usage = sg_registry_usage(service->registry, which);
    return pair(work, "count", usage.count, "bytes", usage.bytes);
}

static cJSON *status(sg_call *call) {
    sg_work *work = call->work;
    const sg_service *service = call->service;
    const sg_counters *counters = &service->counters;
    sg_service_expire(call->service);
    call->never_remember = true;
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "version", sg_json_string(work, SG_VERSION));
    put_count(work, json, "pid", (uint64_t)getpid());
    put_count(work, json, "uptime_ms",
              (uint64_t)(sg_now() - service->started) / SG_NANOSECONDS_PER_MS);
    put_count(work, json, "resident_bytes", sg_resident_bytes());
    const sg_service_options *options = &service->options;
    put_count(work, json, "timeout_ms",
              (uint64_t)(options->timeout_ms
                             ? options->timeout_ms
                             : SG_BACKSTOP_MS + SG_BACKSTOP_FACTOR * options->effort));
    if (!options->timeout_ms)
        put_count(work, json, "effort", (uint64_t)options->effort);
    put_count(work, json, "log_lines_lost", sg_log_lines_lost(service->log));
    sg_json_put(json, "connections",
                pair(work, "open", counters->connections, "accepted", counters->accepted));
    sg_json_put(json, "requests", requests(work, counters));
    sg_json_put(json, "stages", stages(work, counters));
    sg_json_put(json, "workers", workers(work, service));
    sg_json_put(json, "memo", memo(work, service));
    sg_json_put(json, "environments", shelf(work, service, SG_ENVIRONMENTS));
    sg_json_put(json, "caches", shelf(work, service, SG_CACHES));
    if (service->options.verify)
        sg_json_put(json, "verify",
                    pair(work, "confirmed", counters->verified, "disputed", counters->disputed));
    return json;
}

#define COUNTERS "{'type':'object','additionalProperties':{'type':'integer'}}"

/* It is not `stateful`, so that it does not wait behind the slow request that it is to show. */
const sg_method sg_status_method = {
    .name = "status",
    .summary = "Gives the version, counters, and latency percentiles by stage.",
    .result = "{'type':'object','required':['version'],'properties':{'version':{'type':'string'},"
              "'pid':{'type':'integer'},'uptime_ms':{'type':'integer'},"
              "'resident_bytes':{'type':'integer'},'timeout_ms':{'type':'integer'},"
              "'effort':{'type':'integer'},"
              "'log_lines_lost':{'type':'integer'},'connections':" COUNTERS ",'requests':" COUNTERS
              ",'stages':{'type':'object','additionalProperties':{'type':'object',"
              "'additionalProperties':{'type':'number'}}},"
              "'workers':{'type':'object','properties':{'z3_version':{'type':['string','null']}},"
              "'additionalProperties':{'type':'integer'}},"
              "'memo':" COUNTERS ",'environments':" COUNTERS ",'caches':" COUNTERS
              ",'verify':" COUNTERS "}}",
    .run = status,
};
