#include "server/service.h"

#include "server/rpc/message.h"
#include "server/state/state.h"
#include "solver/z3/threads.h"

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

sg_service_options sg_service_defaults(void) {
    return (sg_service_options){
        .workers = sg_core_count(),
        .effort = 250,
        .memo_bytes = (size_t)32 << 20,
        .environment_idle_ms = (int64_t)60 * 60 * 1000,
        .slow_ms = 100,
    };
}

static void log_worker_failure(void *service, const char *cause) {
    SG_LOG(((sg_service *)service)->log, SG_LOG_WARNING, "worker_failed", {"cause", .text = cause});
}

sg_service *sg_service_new(const sg_service_options *options) {
    sg_service *service = calloc(1, sizeof *service);
    if (!service)
        return NULL;
    service->options = *options;
    service->options.worker_program = NULL; /* the pool has the copy */
    service->started = sg_now();
    if (getrandom(&service->nonce, sizeof service->nonce, GRND_NONBLOCK) < 0)
        service->nonce = (uint64_t)service->started ^ (uint64_t)getpid() << 40;
    service->log = sg_log_new(options->log_level);
    service->memo = sg_memo_new(options->memo_bytes);
    service->registry = sg_registry_new();
    if (options->worker_program)
        service->pool = sg_pool_new(&(sg_pool_options){options->worker_program, options->workers,
                                                       log_worker_failure, service});
    if (service->log && service->memo && service->registry &&
        (service->pool || !options->worker_program))
        return service;
    sg_service_free(service);
    return NULL;
}

static void free_work(sg_work *work) {
    if (work)
        sg_work_free(work);
    free(work);
}

void sg_service_free(sg_service *service) {
    if (!service)
        return;
    free_work(service->spare_work);
    sg_pool_free(service->pool);
    sg_registry_free(service->registry);
    sg_memo_free(service->memo);
    sg_log_free(service->log);
    free(service);
}

void sg_service_expire(sg_service *service) {
    int64_t idle = service->options.environment_idle_ms * SG_NANOSECONDS_PER_MS;
    sg_registry_expire(service->registry, SG_ENVIRONMENTS, sg_now() - idle);
}

char *sg_service_answer(sg_service *service, const char *message, size_t length) {
    sg_work *work = atomic_exchange(&service->spare_work, NULL);
    if (!work)
        work = calloc(1, sizeof *work);
    if (!work)
        return NULL;
    sg_buffer reply = {0};
    sg_answer(service, work, &(sg_message){.text = message, .length = length}, &(sg_conditions){0},
              &reply);
    free_work(atomic_exchange(&service->spare_work, work));
    sg_buffer_add(&reply, "", 1);
    if (reply.failed)
        sg_buffer_free(&reply);
    return reply.data;
}
