/* Contracts and caches as the methods read them, and shapes as they write them. */
#ifndef SG_METHODS_CONTRACT_H
#define SG_METHODS_CONTRACT_H

#include "guards/reuse/cache.h"
#include "server/method.h"

#define SG_CONTRACTS_SCHEMA "{'anyOf':[@contract,{'type':'array','items':@contract}]}"
#define SG_STRINGS_SCHEMA "{'type':'array','items':{'type':'string'}}"
#define SG_INDICES_SCHEMA "{'type':'array','items':{'type':'integer'}}"

#define SG_CACHE_PARAM(required)                                                                   \
    { "cache", "{'type':'string'}", "The name of a cache.", required }
#define SG_BRIEF_PARAM(summary)                                                                    \
    { "brief", "{'type':'boolean'}", summary, false }

extern const sg_kind sg_cache_kind;

sg_contract sg_read_contract(sg_work *work, const cJSON *json);

/* Runs `body`, and starts the message of any error in the contract with its name, or else with
 * `label`. */
void sg_in_contract(sg_work *work, const cJSON *json, const char *label,
                    void (*body)(sg_work *, void *), void *data);

/* Lasts as long as the request. Errors name the contract as `sg_in_contract` does. */
const sg_acceptor *sg_read_acceptor(sg_work *work, const cJSON *json, const char *label);

typedef cJSON *sg_view_user(sg_call *call, sg_cache_view *view, void *data);

/* Runs `use` on a view of the cache, without holding the cache meanwhile. The result must not
 * borrow strings from the view. */
cJSON *sg_with_cache(sg_call *call, const char *name, sg_view_user *use, void *data);

/* The contracts of a list, numbered from 0. */
sg_variants sg_read_variants(sg_work *work, const cJSON *list);

/* The value of the param `cache`, or NULL. Fails unless either it or the param `list` is given. */
const char *sg_cache_or(sg_call *call, const char *list);

/* The shapes of the scope's inputs at a point. */
cJSON *sg_shapes_json(sg_work *work, const sg_scope *scope, const sg_int *point);

cJSON *sg_sentences_json(sg_work *work, const sg_sentences *sentences);

#endif
