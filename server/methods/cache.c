/* The methods `cache.*`. */
#include "server/methods/contract.h"
#include "server/methods/model.h"

static void *create(void) {
    return sg_cache_new();
}

static void destroy(void *cache) {
    sg_cache_free(cache);
}

static size_t bytes(const void *cache) {
    return sg_cache_bytes(cache);
}

const sg_kind sg_cache_kind = {SG_CACHES, "cache", SG_MAX_CACHES, create, destroy, bytes};

static const char *cache_name(sg_call *call) {
    return sg_read_string(call->work, sg_call_param(call, "cache"), "`cache`");
}

static sg_cache *hold(sg_call *call, sg_access access) {
    return sg_call_hold(call, &sg_cache_kind, cache_name(call), access);
}

static cJSON *count_json(sg_work *work, const char *name, size_t count) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, name, sg_json_size(work, count));
    return json;
}

/* Entries are made before the cache is held, and released whatever happens. */
typedef struct addition {
    sg_call *call;
    const cJSON *next; /* the contracts that are still to be read */
    size_t count, made;
    sg_cache_entry **entries;
    size_t first;
} addition;

/* What is kept of a model is its contract, since its file may change. */
static void make_entry(sg_work *work, const sg_contract *contract, void *data) {
    addition *job = data;
    sg_text text = {0};
    sg_json_write(work, &text,
                  sg_is_model(job->next) ? sg_contract_json(work, contract) : job->next);
    job->entries[job->made] = sg_cache_entry_new(work, contract, text.data);
}

static void make_and_add(sg_work *work, void *data) {
    addition *job = data;
    for (; job->made < job->count; job->made++, job->next = job->next->next) {
        sg_arena_mark mark = sg_arena_here(&work->arena);
        if (!cJSON_IsNull(job->next))
            sg_with_contract(job->call, job->next,
                             job->count > 1 ? sg_format(work, "contract %zu", job->made)
                                            : "the contract",
                             make_entry, job);
        sg_arena_release(&work->arena, mark);
    }
    job->first = sg_cache_add(work, hold(job->call, SG_CREATE), job->entries, job->count);
}

static size_t add_contracts(sg_call *call, const cJSON *first, size_t count) {
    addition job = {call, first, count, 0, SG_NEW_ZEROED(call->work, sg_cache_entry *, count), 0};
    sg_status status = sg_try(call->work, make_and_add, &job);
    for (size_t i = 0; i < count; i++)
        sg_cache_entry_release(job.entries[i]);
    if (status != SG_OK)
        sg_fail_again(call->work);
    return job.first;
}

static cJSON *run_add(sg_call *call) {
    const cJSON *contract = sg_call_contract_param(call, "contract");
    return count_json(call->work, "entry", add_contracts(call, contract, 1));
}

static cJSON *run_load(sg_call *call) {
    const cJSON *list = sg_call_param(call, "contracts");
    bool many = cJSON_IsArray(list);
    size_t count = many ? sg_json_count(list) : 1;
    return count_json(call->work, "first", add_contracts(call, many ? list->child : list, count));
}

static cJSON *run_remove(sg_call *call) {
    size_t entry = sg_read_size(call->work, sg_call_param(call, "entry"), "`entry`", INT64_MAX);
    sg_cache_remove(call->work, hold(call, SG_WRITE), entry);
    return count_json(call->work, "removed", 1);
}

static cJSON *run_clear(sg_call *call) {
    return count_json(call->work, "removed", sg_cache_clear(call->work, hold(call, SG_WRITE)));
}

static cJSON *run_drop(sg_call *call) {
    cJSON *result = run_clear(call);
    sg_call_remove_held(call);
    return result;
}

static cJSON *dump(sg_call *call, sg_cache_view *view, void *data) {
    (void)data;
    sg_work *work = call->work;
    sg_variants variants = sg_cache_variants(view);
    cJSON *json = sg_json_object(work), *list = sg_json_put(json, "contracts", sg_json_array(work));
    for (size_t entry = 0, position = 0; entry < sg_cache_next_number(view); entry++) {
        sg_tick(work, 4);
        if (position < variants.count && variants.items[position].entry == entry)
            sg_json_append(
                list, sg_json_raw(work, sg_format(work, "%s", sg_cache_text(view, position++))));
        else
            sg_json_append(list, sg_json_null(work));
    }
    return json;
}

static cJSON *run_dump(sg_call *call) {
    return sg_with_cache(call, cache_name(call), dump, NULL);
}

static cJSON *hull_json(sg_work *work, const sg_acceptor *acceptor) {
    cJSON *json = sg_json_object(work);
    for (size_t place = 0; place < acceptor->scope->inputs.count; place++) {
        const sg_input *input = &acceptor->scope->inputs.items[acceptor->input_order[place]];
        cJSON *dims = sg_json_put(json, sg_format(work, "%s", input->name), sg_json_array(work));
        for (size_t axis = 0; axis < input->rank; axis++) {
            const sg_range *hull = &acceptor->dims[input->dims[axis]->index].hull;
            cJSON *pair = sg_json_append(dims, sg_json_array(work));
            sg_json_append(pair, sg_json_int(work, hull->min));
            sg_json_append(pair, sg_json_int(work, hull->max));
        }
        sg_tick(work, 8 + 8 * input->rank);
    }
    return json;
}

static cJSON *summarise(sg_call *call, sg_cache_view *view, void *name) {
    sg_work *work = call->work;
    sg_cache_counts counts = sg_cache_counts_of(view);
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "name", sg_json_string(work, name));
    sg_json_put(json, "size", sg_json_size(work, sg_cache_variants(view).count));
    sg_json_put(json, "capacity", sg_json_size(work, SG_CACHE_CAPACITY));
    sg_json_put(json, "hits", sg_json_size(work, counts.hits));
    sg_json_put(json, "misses", sg_json_size(work, counts.misses));
    return json;
}

static cJSON *list_entries(sg_call *call, sg_cache_view *view, void *name) {
    sg_work *work = call->work;
    sg_variants variants = sg_cache_variants(view);
    cJSON *json = summarise(call, view, name);
    cJSON *entries = sg_json_put(json, "entries", sg_json_array(work));
    for (size_t i = 0; i < variants.count; i++) {
        const sg_acceptor *acceptor = variants.items[i].acceptor;
        cJSON *item = sg_json_append(entries, count_json(work, "entry", variants.items[i].entry));
        if (acceptor->name)
            sg_json_put(item, "name", sg_json_string(work, sg_format(work, "%s", acceptor->name)));
        sg_json_put(item, "hits", sg_json_size(work, sg_cache_hits_at(view, i)));
        sg_json_put(item, "ranges", hull_json(work, acceptor));
    }
    return json;
}

typedef struct listing {
    sg_call *call;
    const char *name;
    cJSON *list;
} listing;

static void list_one(sg_work *work, void *data) {
    (void)work;
    const listing *job = data;
    sg_json_append(job->list, sg_with_cache(job->call, job->name, summarise, (void *)job->name));
}

static cJSON *run_list(sg_call *call) {
    sg_work *work = call->work;
    if (sg_call_param(call, "cache"))
        return sg_with_cache(call, cache_name(call), list_entries, (void *)cache_name(call));
    cJSON *json = sg_json_object(work), *list = sg_json_put(json, "caches", sg_json_array(work));
    sg_strings names = sg_call_names(call, &sg_cache_kind);
    for (size_t i = 0; i < names.count; i++) {
        sg_status status = sg_try(work, list_one, &(listing){call, names.items[i], list});
        if (status != SG_OK && status != SG_NOT_FOUND) /* another client may have dropped it */
            sg_fail_again(work);
    }
    return json;
}

#define COUNT_SCHEMA(name)                                                                         \
    "{'type':'object','required':['" name "'],'properties':{'" name "':{'type':'integer'}}}"
#define DUMP_SCHEMA "{'type':'array','items':{'anyOf':[@contract,{'type':'null'}]}}"
#define SUMMARY_MEMBERS                                                                            \
    "'name':{'type':'string'},'size':{'type':'integer'},'capacity':{'type':'integer'},"            \
    "'hits':{'type':'integer'},'misses':{'type':'integer'}"

static const sg_param only_cache[] = {SG_CACHE_PARAM(true), {0}};

const sg_method sg_cache_add_method = {
    .name = "cache.add",
    .summary = "Adds a contract to a cache, which is made if it is new.",
    .params = (const sg_param[]){SG_CACHE_PARAM(true),
                                 {"contract", "@code", "The contract of compiled code.", false},
                                 SG_ENV_PARAM,
                                 {0}},
    .result = COUNT_SCHEMA("entry"),
    .stateful = true,
    .run = run_add,
};

const sg_method sg_cache_load_method = {
    .name = "cache.load",
    .summary =
        "Adds what `cache.dump` gave to a cache, which is made if it is new: all or nothing.",
    .params = (const sg_param[]){SG_CACHE_PARAM(true),
                                 {"contracts", "{'anyOf':[@contract," DUMP_SCHEMA "]}",
                                  "The contracts. A null only uses up an index.", true},
                                 {0}},
    .result = COUNT_SCHEMA("first"),
    .stateful = true,
    .run = run_load,
};

const sg_method sg_cache_dump_method = {
    .name = "cache.dump",
    .summary = "Gives a cache's contracts by index, with null for those that were removed.",
    .params = only_cache,
    .result =
        "{'type':'object','required':['contracts'],'properties':{'contracts':" DUMP_SCHEMA "}}",
    .stateful = true,
    .run = run_dump,
};

const sg_method sg_cache_list_method = {
    .name = "cache.list",
    .summary = "Lists a cache's entries and counts, or without a name, all caches.",
    .params = (const sg_param[]){SG_CACHE_PARAM(false), {0}},
    .result =
        "{'type':'object','properties':{" SUMMARY_MEMBERS ","
        "'entries':{'type':'array','items':{'type':'object','properties':{"
        "'entry':{'type':'integer'},'name':{'type':'string'},'hits':{'type':'integer'},"
        "'ranges':{'type':'object'}}}},"
        "'caches':{'type':'array','items':{'type':'object','properties':{" SUMMARY_MEMBERS "}}}}}",
    .stateful = true,
    .run = run_list,
};

const sg_method sg_cache_remove_method = {
    .name = "cache.remove",
    .summary = "Removes one entry from a cache. The others keep their indices.",
    .params = (const sg_param[]){SG_CACHE_PARAM(true),
                                 {"entry", "@integer", "The index of the entry.", true},
                                 {0}},
    .result = COUNT_SCHEMA("removed"),
    .stateful = true,
    .run = run_remove,
};

const sg_method sg_cache_clear_method = {
    .name = "cache.clear",
    .summary = "Removes every entry from a cache. Their indices are not used again.",
    .params = only_cache,
    .result = COUNT_SCHEMA("removed"),
    .stateful = true,
    .run = run_clear,
};

const sg_method sg_cache_drop_method = {
    .name = "cache.drop",
    .summary = "Removes a cache, with its entries and counts.",
    .params = only_cache,
    .result = COUNT_SCHEMA("removed"),
    .stateful = true,
    .run = run_drop,
};
