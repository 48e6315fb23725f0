/* The scope of a request: an environment's, one that is remembered, or a new one. */
#include "server/methods/environment.h"
#include "server/rpc/request.h"
#include "server/state/state.h"
#include "solver/base/limits.h"
#include "solver/lang/parse.h"

static const char *const members[SG_KEY_PARTS] = {SG_SCOPE_MEMBERS};

enum {
    ASSUME = 3, /* among the members */
    /* A scope builds on an earlier one until this part of its assumptions' text is new. */
    NEW_PART = 6
};

static sg_scope *extended(sg_call *call, sg_scope *scope, const sg_key *key) {
    sg_work *work = call->work;
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < SG_KEY_PARTS; i++)
        if (key->parts[i].start)
            sg_json_put(json, members[i], sg_span_json(work, key->parts[i]));
    sg_scope_spec spec = sg_read_scope(work, json);
    spec.dialect = call->dialect;
    if (spec.symbols.count || spec.inputs.count || spec.let.count || spec.assume.count)
        sg_scope_apply(work, scope, &spec);
    return scope;
}

/* Whether the scope's point is the one that a search tries first. */
static bool starts_at_its_point(const sg_scope *scope) {
    for (size_t i = 0; scope->has_point && i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        sg_int start =
            sg_int_max(sg_symbol_low(symbol), sg_int_min(sg_symbol_high(symbol), symbol->hint));
        if (!sg_int_equal(start, scope->point.items[i]))
            return false;
    }
    return scope->has_point;
}

/* A compiler's scope is mostly an earlier one with a few facts added, and then only those are read.
 * The result has the terms and finds the point that reading all of it would. NULL if there is no
 * such scope. */
static sg_scope *built_on_earlier(sg_call *call, const sg_key *key) {
    sg_work *work = call->work;
    sg_span all = key->parts[ASSUME];
    sg_memory *base = sg_memo_find_beginning(call->service->memo, key, ASSUME);
    size_t known = base ? base->part_lengths[ASSUME] : 0;
    if (!base || all.length - known > all.length / NEW_PART) {
        sg_memory_release(base);
        return NULL;
    }
    call->memory->base = base;
    sg_scope *scope = sg_scope_fork_in(work, &call->memory->arena, base->value);
    if (!starts_at_its_point(scope))
        scope->point.count = scope->facts_at_point = 0;
    char *added = sg_copy_string(work, &work->arena, all.start + known - 1, all.length - known + 1);
    added[0] = '[';
    return extended(call, scope, &(sg_key){.parts[ASSUME] = {added, all.length - known + 1}});
}

static sg_scope *remembered_scope(sg_call *call, sg_key *key) {
    sg_work *work = call->work;
    sg_memo *memo = call->service->memo;
    call->memory = sg_memo_find(memo, key);
    if (call->memory) {
        call->service->counters.scope_hits++;
        return sg_scope_fork(work, call->memory->value);
    }
    call->service->counters.scope_misses++;
    call->memory = sg_memo_draft(memo, key, 0);
    if (!call->memory)
        return extended(call, sg_scope_new(work, &work->arena), key);
    call->memory->arena.limit = SG_MAX_REQUEST_BYTES;
    sg_scope *scope = built_on_earlier(call, key);
    scope = scope ? scope : extended(call, sg_scope_new(work, &call->memory->arena), key);
    sg_settle(work, scope);
    call->memory->value = scope;
    if (!work->cut_short)
        sg_memo_keep(memo, call->memory);
    return sg_scope_fork(work, scope);
}

sg_scope *sg_call_scope(sg_call *call, sg_dialect *dialect) {
    sg_work *work = call->work;
    sg_key key;
    for (size_t i = 0; i < SG_KEY_PARTS; i++)
        key.parts[i] = sg_request_param(call->request, members[i]);
    const sg_open_environment *open = sg_call_environment(call, SG_READ);
    sg_span named = sg_request_param(call->request, "dialect");
    call->dialect = open ? open->dialect : SG_PYTHON;
    if (named.start)
        call->dialect = (sg_dialect)sg_read_choice(work, sg_span_json(work, named), "`dialect`",
                                                   sg_dialect_names);
    *dialect = call->dialect;
    uint64_t steps = work->steps;
    if (open)
        call->scope =
            extended(call, sg_scope_fork(work, sg_environment_scope(open->environment)), &key);
    else
        call->scope = remembered_scope(call, &key);
    /* A question has the same work left, whether or not its scope was remembered. */
    if (!work->cut_short)
        sg_refund(work, steps);
    return call->scope;
}
