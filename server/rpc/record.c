#include "server/rpc/record.h"

#include "server/rpc/request.h"
#include "server/state/state.h"
#include "solver/z3/threads.h"

enum {
    LONGEST_LOGGED_REQUEST = 1 << 20,
    LONGEST_LOGGING_MS = 20
};

const char *sg_answerer_name(int answerer) {
    return answerer == SG_BY_MEMORY    ? "memory"
           : answerer == SG_BY_ERROR   ? "error"
           : answerer == SG_BY_NOTHING ? "other"
                                       : sg_stage_name((sg_stage)answerer);
}

/* An environment will have changed or gone by the time of a replay, so its scope is written out.
 * That is printed in Python's syntax, and so suits only an expression in the same. */
static void inline_environment(sg_work *work, cJSON *params, const sg_scope *scope) {
    static const char *const replaced[] = {"env", SG_SCOPE_MEMBERS};
    cJSON *members = sg_scope_json(work, scope, NULL);
    for (size_t i = 0; i < SG_COUNT_OF(replaced); i++) {
        cJSON *member = sg_json_remove(members, replaced[i]);
        sg_json_remove(params, replaced[i]);
        if (member)
            sg_json_put(params, replaced[i], member);
    }
}

typedef struct {
    const sg_call *call;
    cJSON *request;
} replay;

static void make_replay(sg_work *work, void *data) {
    replay *out = data;
    const sg_call *call = out->call;
    if (call->request->text.length > LONGEST_LOGGED_REQUEST)
        return;
    out->request = sg_span_json(work, call->request->text);
    cJSON *params = sg_json_member(out->request, "params");
    if (call->scope && call->dialect == SG_PYTHON && sg_json_member(params, "env"))
        inline_environment(work, params, call->scope);
}

static void log_with_request(sg_call *call, sg_log_level level, const char *event, int answerer,
                             int64_t nanoseconds) {
    sg_work *work = call->work;
    sg_error error = work->error;
    replay out = {call, NULL};
    work->deadline = sg_clock(work) + (int64_t)LONGEST_LOGGING_MS * SG_NANOSECONDS_PER_MS;
    sg_try(work, make_replay, &out);
    work->deadline = INT64_MAX;
    work->error = error;
    sg_log_field fields[6] = {{"method", .text = call->request->method},
                              {"us", .number = nanoseconds / 1000},
                              {"by", .text = sg_answerer_name(answerer)}};
    size_t count = 3;
    if (answerer == SG_BY_ERROR)
        fields[count++] = (sg_log_field){"error", .text = error.message};
    if (out.request)
        fields[count] = (sg_log_field){"request", .json = out.request};
    sg_log_write(call->service->log, level, event, fields);
}

static void count(_Atomic uint64_t *counter, uint64_t more) {
    if (more)
        *counter += more;
}

void sg_record(sg_call *call, sg_status status, int answerer, int64_t started) {
    sg_counters *counters = &call->service->counters;
    const sg_service_options *options = &call->service->options;
    int64_t nanoseconds = sg_now() - started;
    sg_latency_add(&counters->latency[answerer], nanoseconds);
    count(&counters->cut_short, call->work->cut_short);
    count(&counters->verified, call->work->verified);
    count(&counters->cancelled, status == SG_CANCELLED);
    count(&counters->refused, status == SG_BUSY);
    count(&counters->disputed, status == SG_DISPUTED);

    if (status == SG_DISPUTED && options->log_level >= SG_LOG_ERROR)
        log_with_request(call, SG_LOG_ERROR, "disputed", answerer, nanoseconds);
    else if (nanoseconds >= options->slow_ms * SG_NANOSECONDS_PER_MS &&
             options->log_level >= SG_LOG_WARNING)
        log_with_request(call, SG_LOG_WARNING, "slow", answerer, nanoseconds);
    else if (options->log_level >= SG_LOG_DEBUG)
        log_with_request(call, SG_LOG_DEBUG, "request", answerer, nanoseconds);
}
