#include "server/methods/environment.h"

#include "server/base/limits.h"
#include "server/state/state.h"

#include <inttypes.h>
#include <stdlib.h>

static void destroy(void *object) {
    sg_environment_free(((sg_open_environment *)object)->environment);
    free(object);
}

static void *create(void) {
    sg_open_environment *open = calloc(1, sizeof *open);
    if (open)
        open->environment = sg_environment_new();
    if (open && open->environment)
        return open;
    free(open);
    return NULL;
}

static size_t bytes(const void *object) {
    return sg_environment_bytes(((const sg_open_environment *)object)->environment);
}

static const sg_kind kind = {SG_ENVIRONMENTS, "environment", SG_MAX_ENVIRONMENTS,
                             create,          destroy,       bytes};

sg_open_environment *sg_call_environment(sg_call *call, sg_access access) {
    const cJSON *id = sg_call_param(call, "env");
    if (!id)
        return NULL;
    if (!call->hold.entry) {
        sg_service_expire(call->service);
        sg_call_hold(call, &kind, sg_read_string(call->work, id, "`env`"), access);
    }
    return call->hold.object;
}

static cJSON *contract_of(sg_work *work, const sg_environment *environment) {
    cJSON *contract = sg_json_object(work);
    sg_json_put(contract, "version", sg_json_size(work, 1));
    cJSON *scope = sg_scope_json(work, sg_environment_scope(environment), NULL);
    while (scope->child) {
        const char *name = scope->child->string;
        sg_json_put(contract, name, sg_json_remove(scope, name));
    }
    cJSON *guards = sg_json_put(contract, "guards", sg_json_array(work));
    for (size_t i = 0; i < sg_environment_guard_count(environment); i++)
        sg_json_append(guards, sg_json_string(work, sg_environment_guard(environment, i)));
    return contract;
}

static const cJSON *param_or_environment(sg_call *call, const char *name, bool with_guards) {
    const cJSON *given = sg_call_param(call, name);
    if (!given == !sg_call_param(call, "env"))
        sg_fail(call->work, SG_INVALID, "give either `%s` or `env`", name);
    if (given)
        return given;
    const sg_environment *environment = sg_call_environment(call, SG_READ)->environment;
    cJSON *json = with_guards ? contract_of(call->work, environment)
                              : sg_scope_json(call->work, sg_environment_scope(environment), NULL);
    json = sg_json_copy(call->work, json); /* it borrows the environment's strings */
    sg_call_release(call);
    return json;
}

const cJSON *sg_call_contract_param(sg_call *call, const char *name) {
    return param_or_environment(call, name, true);
}

const cJSON *sg_call_scope_param(sg_call *call, const char *name) {
    return param_or_environment(call, name, false);
}

static cJSON *open_environment(sg_call *call) {
    sg_work *work = call->work;
    sg_scope_spec spec = sg_read_scope(work, call->params);
    sg_service_expire(call->service);
    const char *id = sg_format(work, "%016" PRIx64 "-%" PRIu64, call->service->nonce,
                               ++call->service->counters.environment_ids);
    sg_open_environment *open = sg_call_hold(call, &kind, id, SG_CREATE);
    open->dialect = spec.dialect;
    sg_environment_extend(work, open->environment, &spec);
    cJSON *result = sg_json_object(work);
    sg_json_put(result, "env", sg_json_string(work, id));
    return result;
}

static cJSON *summary(sg_work *work, const sg_environment *environment) {
    cJSON *result = sg_json_object(work);
    sg_json_put(result, "depth", sg_json_size(work, sg_environment_depth(environment)));
    return result;
}

static cJSON *extend(sg_call *call) {
    sg_scope_spec spec = sg_read_scope(call->work, call->params);
    sg_open_environment *open = sg_call_environment(call, SG_WRITE);
    sg_registry_check_room(call->work, call->service->registry, &kind);
    if (!sg_call_param(call, "dialect"))
        spec.dialect = open->dialect;
    sg_environment_extend(call->work, open->environment, &spec);
    return summary(call->work, open->environment);
}

static cJSON *push(sg_call *call) {
    sg_environment *environment = sg_call_environment(call, SG_WRITE)->environment;
    sg_environment_push(call->work, environment);
    return summary(call->work, environment);
}

static cJSON *pop(sg_call *call) {
    sg_environment *environment = sg_call_environment(call, SG_WRITE)->environment;
    sg_environment_pop(call->work, environment);
    return summary(call->work, environment);
}

static cJSON *close_environment(sg_call *call) {
    sg_call_environment(call, SG_WRITE);
    sg_call_remove_held(call);
    return sg_json_object(call->work);
}

static cJSON *contract(sg_call *call) {
    cJSON *result = sg_json_object(call->work);
    sg_json_put(result, "contract",
                contract_of(call->work, sg_call_environment(call, SG_READ)->environment));
    return result;
}

#define ENV                                                                                        \
    { "env", "{'type':'string'}", "The id that env.open gave.", true }

static const sg_param env_alone[] = {ENV, {0}};
static const char depth_result[] = "{'type':'object','required':['depth'],'properties':{"
                                   "'depth':{'type':'integer','description':'Open pushes.'}}}";

const sg_method sg_env_open_method = {
    .name = "env.open",
    .summary = "Opens an environment: a scope that lasts across requests and connections.",
    .params = (const sg_param[]){SG_SYMBOLS_PARAM,
                                 SG_INPUTS_PARAM,
                                 SG_LET_PARAM,
                                 SG_ASSUME_PARAM(false),
                                 SG_DIALECT_PARAM,
                                 {0}},
    .result = "{'type':'object','required':['env'],'properties':{'env':{'type':'string'}}}",
    .stateful = true,
    .run = open_environment,
};

const sg_method sg_env_declare_method = {
    .name = "env.declare",
    .summary = "Adds symbols, inputs and named expressions to an environment.",
    .params = (const sg_param[]){ENV,
                                 SG_SYMBOLS_PARAM,
                                 SG_INPUTS_PARAM,
                                 SG_LET_PARAM,
                                 SG_ASSUME_PARAM(false),
                                 SG_DIALECT_PARAM,
                                 {0}},
    .result = depth_result,
    .run = extend,
};

const sg_method sg_env_assume_method = {
    .name = "env.assume",
    .summary = "Adds assumptions to an environment. A contradiction changes nothing.",
    .params = (const sg_param[]){ENV,
                                 SG_ASSUME_PARAM(true),
                                 SG_SYMBOLS_PARAM,
                                 SG_INPUTS_PARAM,
                                 SG_LET_PARAM,
                                 SG_DIALECT_PARAM,
                                 {0}},
    .result = depth_result,
    .run = extend,
};

const sg_method sg_env_push_method = {
    .name = "env.push",
    .summary = "Marks the state of an environment, for env.pop to return to.",
    .params = env_alone,
    .result = depth_result,
    .run = push,
};

const sg_method sg_env_pop_method = {
    .name = "env.pop",
    .summary = "Undoes what was declared and assumed since the last env.push.",
    .params = env_alone,
    .result = depth_result,
    .run = pop,
};

const sg_method sg_env_close_method = {
    .name = "env.close",
    .summary = "Closes an environment. Its id is never used again.",
    .params = env_alone,
    .result = "{'type':'object','properties':{}}",
    .run = close_environment,
};

const sg_method sg_env_contract_method = {
    .name = "env.contract",
    .summary = "Gives an environment as a contract, with the guards that use_hints produced.",
    .params = env_alone,
    .result = "{'type':'object','required':['contract'],'properties':{'contract':@contract}}",
    .run = contract,
};
