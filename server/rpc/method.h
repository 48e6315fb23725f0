/* What a JSON-RPC method looks like. methods/table.c lists them all.
 *
 * A method is synchronous, and fails with `sg_fail`. The daemon first runs it on the event loop,
 * and runs it again from the start on a thread if it fails with SG_DEFERRED. So a method changes
 * state only as its last step, after which it may build its result but must not call the solver. */
#ifndef SG_METHOD_H
#define SG_METHOD_H

#include "guards/contract/scope_json.h"
#include "server/state/options.h"
#include "server/state/registry.h"
#include "solver/search.h"

typedef struct sg_call {
    sg_work *work;
    sg_service *service;
    const cJSON *params; /* an object with every required member, and no unknown one */
    sg_stage by;         /* a method sets this to be counted under the stage that answered */
    bool never_remember; /* a method sets this to be run again for the same params */

    /* For the functions below. */
    bool has_default_budget, reads_models;
    sg_hold hold;
    struct sg_memory *memory; /* the remembered scope or result that is in use */
    sg_scope *scope;
    sg_dialect dialect;
    const struct sg_request *request;
    const struct sg_conditions *conditions;
} sg_call;

/* Schemas are JSON Schema with ' in place of ", to keep them readable in C. "@name" stands for a
 * reference to one of the shared schemas in methods/discover.c: integer, expression, point, shapes,
 * scope, contract and more. So a list of contracts is "{'type':'array','items':@contract}". */
typedef struct sg_param {
    const char *name;
    const char *schema;
    const char *summary;
    bool required;
} sg_param;

typedef struct sg_method {
    const char *name;
    const char *summary;
    const sg_param *params; /* ends with a NULL name, or is NULL; the budget is implied */
    const char *result;     /* its schema */

    /* It also takes `env` and SG_SCOPE_MEMBERS, and reads them with `sg_call_scope`. Those members
     * are left out of the call's `params`, so that a scope that is remembered is not parsed. */
    bool takes_scope;
    /* Its result depends on more than its params, or it changes something. Such a request is never
     * answered from memory, and keeps its order among those of its connection. A request with the
     * param `env` or `cache` is treated so whatever this says. */
    bool stateful;
    /* It searches each symbol and guard, so a long request would mostly overrun its turn on the
     * event loop and start again. That goes straight to a thread. */
    bool thorough;

    cJSON *(*run)(sg_call *call);
    /* The result if SG_TIMEOUT escapes from `run`, or strikes before it, in which case `params` is
     * NULL. Without this function the answer is a `limit` error. */
    cJSON *(*out_of_time)(sg_call *call);
} sg_method;

extern const sg_method *const sg_methods[]; /* ends with NULL */

/* Whether a lack of budget may show in its result, which then names the `limit`. */
static inline bool sg_method_searches(const sg_method *method) {
    return method->takes_scope || method->thorough || method->out_of_time;
}

/* The default budget is meant for one question. This adds to it, once, what a whole model needs. */
void sg_call_allow_for_model(sg_call *call);

static inline const cJSON *sg_call_param(const sg_call *call, const char *name) {
    return sg_json_member(call->params, name);
}

/* The request's scope, which is its own to add terms to, and the dialect of its expressions. An
 * environment that the call does not hold already is held for reading. */
sg_scope *sg_call_scope(sg_call *call, sg_dialect *dialect);

/* The param `name`, or else the environment that the param `env` names: as a contract, or as a
 * scope alone. Fails unless exactly one of the two is given. List SG_ENV_PARAM among the method's
 * params, and call these before `sg_call_hold`. */
const cJSON *sg_call_contract_param(sg_call *call, const char *name);
const cJSON *sg_call_scope_param(sg_call *call, const char *name);

#define SG_ENV_PARAM                                                                               \
    { "env", "{'type':'string'}", "An environment that stands in for the scope.", false }

/* What `takes_scope` stands for, with SG_ENV_PARAM. */
#define SG_SYMBOLS_PARAM                                                                           \
    { "symbols", "@symbols", "The integer variables and their bounds.", false }
#define SG_INPUTS_PARAM                                                                            \
    { "inputs", "@inputs", "Tensors and their dimensions.", false }
#define SG_LET_PARAM                                                                               \
    { "let", "@definitions", "Names for expressions. Each may use the earlier ones.", false }
#define SG_ASSUME_PARAM(required)                                                                  \
    { "assume", "@expressions", "What is known to be true.", required }
#define SG_DIALECT_PARAM                                                                           \
    { "dialect", "@dialect", "How to read spellings that clash.", false }

/* Finds a named object and locks it until the call ends or holds another. See `sg_registry_hold`.
 * An object that the call created is removed again if the call fails. */
void *sg_call_hold(sg_call *call, const sg_kind *kind, const char *name, sg_access access);

/* Gives the object up early. What the call did to it stands, even if the call fails later. */
void sg_call_release(sg_call *call);

/* Has the object that is held for writing removed, if the call succeeds. */
void sg_call_remove_held(sg_call *call);

/* The names of all objects of a kind, sorted. */
sg_strings sg_call_names(sg_call *call, const sg_kind *kind);

#endif
