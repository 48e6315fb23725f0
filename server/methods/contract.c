#include "server/methods/contract.h"

#include "guards/base/blame.h"
#include "guards/reuse/vouch.h"
#include "server/methods/model.h"
#include "solver/lang/eval.h"

typedef struct using {
    sg_call *call;
    const cJSON *json;
    sg_contract_user *use;
    void *data;
}
using;

static void read_and_use(sg_work *work, void *data) {
    const using *job = data;
    sg_contract contract;
    if (sg_is_model(job->json)) {
        contract = sg_call_model(job->call, job->json, false).contract;
        contract.name = sg_model_label(job->json);
    } else {
        contract = sg_read_contract(work, job->json);
    }
    job->use(work, &contract, job->data);
}

void sg_with_contract(sg_call *call, const cJSON *json, const char *label, sg_contract_user *use,
                      void *data) {
    using job = {call, json, use, data};
    const char *name = sg_is_model(json) ? sg_model_label(json) : sg_json_member_text(json, "name");
    if (label || sg_is_model(json))
        sg_in_place(call->work, name ? name : label, read_and_use, &job);
    else
        read_and_use(call->work, &job);
}

sg_contract sg_call_waive(sg_call *call, const sg_contract *contract) {
    return sg_waive(call->work, contract, sg_read_allowed(call->work, call->params));
}

typedef struct accepting {
    sg_call *call;
    const sg_acceptor *acceptor;
} accepting;

static void make_acceptor(sg_work *work, const sg_contract *contract, void *data) {
    accepting *job = data;
    sg_contract waived = sg_call_waive(job->call, contract);
    job->acceptor = sg_acceptor_new(work, &work->arena, &waived);
}

const sg_acceptor *sg_read_acceptor(sg_call *call, const cJSON *json, const char *label) {
    accepting job = {call, NULL};
    sg_with_contract(call, json, label, make_acceptor, &job);
    return job.acceptor;
}

sg_variants sg_read_variants(sg_call *call, const cJSON *list) {
    SG_VECTOR(sg_variant) variants = {0};
    bool has_twins = false;
    SG_EACH (json, list) {
        size_t entry = variants.count;
        const sg_acceptor *acceptor =
            sg_read_acceptor(call, json, sg_format(call->work, "contract %zu", entry));
        has_twins |= acceptor->twin != NULL;
        SG_PUSH(call->work, variants, (sg_variant){acceptor, entry});
    }
    return (sg_variants){variants.items, variants.count, NULL, has_twins};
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
