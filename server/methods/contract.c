#include "server/methods/contract.h"

#include "solver/lang/eval.h"

static void check_version(sg_work *work, const cJSON *json) {
    const cJSON *member = sg_json_member(json, "version");
    sg_int version = member ? sg_read_integer(work, member, "`version`") : sg_int_of(1);
    if (sg_int_less(sg_int_of(SG_CONTRACT_VERSION), version))
        sg_fail(work, SG_INVALID,
                "the contract has version %s, and this release reads version %d: it needs a newer "
                "shapeguard",
                sg_int_string(work, version), SG_CONTRACT_VERSION);
    if (sg_int_sign(version) <= 0)
        sg_fail(work, SG_INVALID, "there is no contract version %s: the first is 1",
                sg_int_string(work, version));
}

static sg_sentences read_list(sg_work *work, const cJSON *list, const char *what,
                              const char *(*read)(sg_work *, const cJSON *, const char *)) {
    sg_sentences items = {0};
    SG_EACH (item, list)
        SG_PUSH(work, items, read(work, item, what));
    return items;
}

sg_contract sg_read_contract(sg_work *work, const cJSON *json) {
    static const char *const members[] = {"version", SG_SCOPE_MEMBERS, "guards", "name",
                                          "notes",   "unread",         NULL};
    /* The version goes first, since a newer one explains members that are unknown here. */
    check_version(work, sg_read_object(work, json, "a contract"));
    sg_check_members(work, json, "a contract", members);
    const cJSON *name = sg_json_member(json, "name");
    sg_contract_spec spec = {
        .scope = sg_read_scope(work, json),
        .guards = read_list(work, sg_json_member(json, "guards"), "a guard", sg_read_expression),
        .notes = read_list(work, sg_json_member(json, "notes"), "a note", sg_read_string),
        .unread =
            read_list(work, sg_json_member(json, "unread"), "an item of `unread`", sg_read_string),
        .name = name ? sg_read_string(work, name, "`name`") : NULL};
    return sg_parse_contract(work, &spec);
}

static void fail_with_label(sg_work *work, void *label) {
    sg_fail(work, work->error.status, "%s: %s", (const char *)label, work->error.message);
}

void sg_in_contract(sg_work *work, const cJSON *json, const char *label,
                    void (*body)(sg_work *, void *), void *data) {
    sg_status status = sg_try(work, body, data);
    if (status == SG_OK)
        return;
    if (status <= SG_LIMIT) {
        const char *name = sg_json_member_text(json, "name");
        sg_error cause = work->error;
        sg_try(work, fail_with_label, (void *)(name ? name : label));
        work->error.expression = cause.expression;
        work->error.column = cause.column;
        work->error.suggestion = cause.suggestion;
    }
    sg_fail_again(work);
}

typedef struct reading {
    const cJSON *json;
    const sg_acceptor *acceptor;
} reading;

static void read_acceptor(sg_work *work, void *data) {
    reading *job = data;
    sg_contract contract = sg_read_contract(work, job->json);
    job->acceptor = sg_acceptor_new(work, &work->arena, &contract);
}

const sg_acceptor *sg_read_acceptor(sg_work *work, const cJSON *json, const char *label) {
    reading job = {json, NULL};
    sg_in_contract(work, json, label, read_acceptor, &job);
    return job.acceptor;
}

sg_variants sg_read_variants(sg_work *work, const cJSON *list) {
    SG_VECTOR(sg_variant) variants = {0};
    SG_EACH (json, list) {
        size_t entry = variants.count;
        const char *label = sg_format(work, "contract %zu", entry);
        SG_PUSH(work, variants, (sg_variant){sg_read_acceptor(work, json, label), entry});
    }
    return (sg_variants){variants.items, variants.count, NULL};
}

const char *sg_cache_or(sg_call *call, const char *list) {
    const cJSON *cache = sg_call_param(call, "cache");
    if (!cache == !sg_call_param(call, list))
        sg_fail(call->work, SG_INVALID, "give either `%s` or `cache`", list);
    return cache ? sg_read_string(call->work, cache, "`cache`") : NULL;
}

typedef struct viewing {
    sg_call *call;
    sg_cache_view *view;
    sg_view_user *use;
    void *data;
    cJSON *result;
} viewing;

static void use_view(sg_work *work, void *data) {
    (void)work;
    viewing *job = data;
    job->result = job->use(job->call, job->view, job->data);
}

cJSON *sg_with_cache(sg_call *call, const char *name, sg_view_user *use, void *data) {
    const sg_cache *cache = sg_call_hold(call, &sg_cache_kind, name, SG_READ);
    viewing job = {call, sg_cache_view_open(cache), use, data, NULL};
    sg_call_release(call);
    sg_status status = sg_try(call->work, use_view, &job);
    sg_cache_view_close(job.view);
    if (status != SG_OK)
        sg_fail_again(call->work);
    return job.result;
}

cJSON *sg_shapes_json(sg_work *work, const sg_scope *scope, const sg_int *point) {
    cJSON *shapes = sg_json_object(work);
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        cJSON *sizes = sg_json_put(shapes, input->name, sg_json_array(work));
        for (size_t axis = 0; axis < input->rank; axis++)
            sg_json_append(sizes,
                           sg_json_int(work, sg_eval(work, input->dims[axis], point).integer));
    }
    return shapes;
}

cJSON *sg_sentences_json(sg_work *work, const sg_sentences *sentences) {
    cJSON *list = sg_json_array(work);
    for (size_t i = 0; i < sentences->count; i++)
        sg_json_append(list, sg_json_string(work, sentences->items[i]));
    return list;
}
