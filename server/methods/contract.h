/* Contracts and caches as the methods read them, and shapes as they write them. */
#ifndef SG_METHODS_CONTRACT_H
#define SG_METHODS_CONTRACT_H

#include "guards/contract/contract_json.h"
#include "guards/reuse/cache.h"
#include "server/rpc/method.h"

#define SG_CONTRACTS_SCHEMA "{'anyOf':[@code,{'type':'array','items':@code}]}"
#define SG_STRINGS_SCHEMA "{'type':'array','items':{'type':'string'}}"
#define SG_INDICES_SCHEMA "{'type':'array','items':{'type':'integer'}}"

#define SG_CACHE_PARAM(required)                                                                   \
    { "cache", "{'type':'string'}", "The name of a cache.", required }
#define SG_ALLOW_PARAM                                                                             \
    {                                                                                              \
        "allow", "{'type':['string','array']}",                                                    \
            "The kinds of what was not examined that are taken on trust.", false                   \
    }
#define SG_BRIEF_PARAM(summary)                                                                    \
    { "brief", "{'type':'boolean'}", summary, false }

extern const sg_kind sg_cache_kind;

typedef void sg_contract_user(sg_work *work, const sg_contract *contract, void *data);

/* Reads a contract, or the model that stands for one, and runs `use` on it. The message of an error
 * in either starts with the model's or the contract's name, or else with `label`. If that is NULL,
 * only a model is named. */
void sg_with_contract(sg_call *call, const cJSON *json, const char *label, sg_contract_user *use,
                      void *data);

/* The contract without what the call's param `allow` waives. */
sg_contract sg_call_waive(sg_call *call, const sg_contract *contract);

/* Lasts as long as the request. */
const sg_acceptor *sg_read_acceptor(sg_call *call, const cJSON *json, const char *label);

typedef cJSON *sg_view_user(sg_call *call, sg_cache_view *view, void *data);

/* Runs `use` on a view of the cache, without holding the cache meanwhile. The result must not
 * borrow strings from the view. */
cJSON *sg_with_cache(sg_call *call, const char *name, sg_view_user *use, void *data);

/* The contracts of a list, numbered from 0. */
sg_variants sg_read_variants(sg_call *call, const cJSON *list);

/* The value of the param `cache`, or NULL. Fails unless either it or the param `list` is given. */
const char *sg_cache_or(sg_call *call, const char *list);

/* The shapes of the scope's inputs at a point. */
cJSON *sg_shapes_json(sg_work *work, const sg_scope *scope, const sg_int *point);

#endif
