/* The methods `nearest` and `sizes`. */
#include "guards/base/budget.h"
#include "guards/base/terms.h"
#include "guards/check/nodes.h"
#include "guards/reuse/vouch.h"
#include "guards/sizes/chart.h"
#include "guards/sizes/nearest.h"
#include "server/methods/contract.h"

static bool has_inputs(const sg_acceptor *acceptor, const cJSON *shapes) {
    for (const cJSON *shape = shapes->child; shape; shape = shape->next)
        if (sg_scope_find_input(acceptor->scope, shape->string, strlen(shape->string)) < 0)
            return false;
    return true;
}

static const sg_input *input_named(sg_work *work, const sg_scope *scope, const char *name) {
    ptrdiff_t index = sg_scope_find_input(scope, name, strlen(name));
    if (index >= 0)
        return &scope->inputs.items[index];
    const char **names = SG_NEW_ZEROED(work, const char *, scope->inputs.count + 1);
    for (size_t i = 0; i < scope->inputs.count; i++)
        names[i] = scope->inputs.items[i].name;
    sg_refuse_name(work, "there is no input", name, names);
}

static const sg_int *read_row(sg_work *work, const sg_acceptor *acceptor, const cJSON *shapes) {
    sg_int *row = SG_NEW(work, sg_int, acceptor->dim_count);
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        row[dim] = sg_int_of(-1);
    for (const cJSON *shape = shapes->child; shape; shape = shape->next) {
        const sg_input *input = input_named(work, acceptor->scope, shape->string);
        size_t rank = cJSON_IsArray(shape) ? sg_json_count(shape) : 1, axis = 0;
        if (rank != input->rank)
            sg_fail(work, SG_INVALID, "`%s` has %zu dimensions, not %zu", input->name, input->rank,
                    rank);
        SG_EACH (size, shape)
            row[input->dims[axis++]->index] =
                sg_int_of((int64_t)sg_read_size(work, size, "a size", INT64_MAX));
    }
    return row;
}

typedef struct {
    const sg_acceptor *acceptor;
    const sg_int *given;
    bool above;
    sg_nearest_sizes found;
} side;

static void find_side(sg_work *work, void *data) {
    side *job = data;
    job->found = sg_find_nearest(work, job->acceptor, job->given, job->above);
}

/* A side that is not settled is left out, since null says that there is none. */
static cJSON *nearest_json(sg_work *work, const sg_acceptor *acceptor, const cJSON *shapes) {
    if (acceptor->twin && !has_inputs(acceptor, shapes))
        acceptor = acceptor->twin;
    const sg_int *given = read_row(work, acceptor, shapes);
    side sides[2];
    for (size_t i = 0; i < 2; i++) {
        sides[i] = (side){acceptor, given, !i, {{.outcome = SG_UNSETTLED}, false}};
        sg_run_on(work, sg_share(work, 2 - i), find_side, &sides[i]);
    }
    sg_allow_reporting(work);
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < 2; i++) {
        sg_finding found = sides[i].found.finding;
        if (found.outcome != SG_UNSETTLED)
            sg_json_put(json, i ? "below" : "above",
                        found.point ? sg_shapes_json(work, acceptor->scope, found.point)
                                    : sg_json_null(work));
    }
    sg_json_put(json, "exact", sg_json_bool(work, sides[0].found.exact && sides[1].found.exact));
    return json;
}

static cJSON *nearest(sg_call *call) {
    const cJSON *shapes = sg_read_object(call->work, sg_call_param(call, "shapes"), "`shapes`");
    const sg_acceptor *acceptor =
        sg_read_acceptor(call, sg_call_contract_param(call, "contract"), NULL);
    sg_require_whole(call->work, acceptor, "no answer");
    return nearest_json(call->work, acceptor, shapes);
}

typedef struct {
    sg_call *call;
    sg_acceptor exact, meant;
    bool has_accidents;
    sg_strings doubts;
} reading;

/* What was not examined is said beside the sizes, and not taken from them. */
static void read_acceptors(sg_work *work, const sg_contract *contract, void *data) {
    reading *job = data;
    sg_contract waived = sg_call_waive(job->call, contract),
                trusted = sg_waive(work, contract, UINT32_MAX);
    trusted.unread.count = 0;
    job->exact = *sg_acceptor_new(work, &work->arena, &trusted);
    const sg_contract *meant = sg_as_meant(work, &trusted, trusted.scope);
    job->meant = meant == &trusted ? job->exact : *sg_acceptor_new(work, &work->arena, meant);
    job->has_accidents =
        meant != &trusted &&
        sg_search_point(work, sg_share(work, 8), sg_accepted_scope(work, &job->meant)).outcome ==
            SG_FOUND;
    job->meant = job->has_accidents ? job->meant : job->exact;
    for (size_t i = 0; i < contract->unread.count; i++)
        SG_PUSH(work, job->doubts, contract->unread.items[i]);
    for (size_t i = 0; i < waived.unexamined.count; i++)
        SG_PUSH(work, job->doubts,
                sg_format(work, "%s (--allow %s waives that)", waived.unexamined.items[i].message,
                          sg_unchecked_names[waived.unexamined.items[i].kind]));
    if (job->exact.doubt)
        SG_PUSH(work, job->doubts, job->exact.doubt);
    job->exact.unread = job->meant.unread = 0;
}

static cJSON *size_json(sg_work *work, const sg_free_size *size) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "name", sg_json_string(work, size->name));
    sg_json_put(json, "min", sg_json_int(work, size->range.min));
    sg_json_put(
        json, "max",
        sg_json_int(work, sg_range_open_above(work, &size->range) ? SG_INFINITY : size->range.max));
    sg_json_put(json, "modulus", sg_json_int(work, size->range.modulus));
    sg_json_put(json, "remainder", sg_json_int(work, size->range.remainder));
    return json;
}

static cJSON *chart_json(sg_work *work, const sg_chart *chart) {
    cJSON *json = sg_json_object(work), *axes = sg_json_put(json, "axes", sg_json_array(work));
    for (size_t i = 0; i < chart->axis_count; i++) {
        cJSON *axis = sg_json_append(axes, sg_json_object(work));
        sg_json_put(axis, "name", sg_json_string(work, chart->axes[i].size->name));
        sg_json_put(axis, "first", sg_json_int(work, sg_int_of(chart->axes[i].first)));
        sg_json_put(axis, "step", sg_json_int(work, sg_int_of(chart->axes[i].step)));
    }
    sg_json_put(json, "rows", sg_json_strings(work, &chart->rows));
    return json;
}

typedef struct {
    const reading *read;
    const sg_summary *summary;
    sg_chart chart;
} drawing;

static void draw(sg_work *work, void *data) {
    drawing *job = data;
    const sg_acceptor *meant = &job->read->meant;
    job->chart = sg_draw_chart(work, job->read->has_accidents ? &job->read->exact : meant, meant,
                               job->summary);
}

static cJSON *sizes(sg_call *call) {
    sg_work *work = call->work;
    reading read = {.call = call};
    sg_with_contract(call, sg_call_contract_param(call, "contract"), NULL, read_acceptors, &read);
    const cJSON *near = sg_call_param(call, "near");
    sg_leave_time_to_report(work, read.exact.dim_count);
    sg_summary summary = sg_summarise(work, &read.meant);
    drawing drawn = {.read = &read, .summary = &summary};
    sg_run_on(work, sg_share(work, near ? 2 : 1), draw, &drawn);
    cJSON *json = sg_json_object(work);
    const char *status = summary.any == SG_NONE                          ? "none"
                         : summary.any == SG_FOUND && !read.doubts.count ? "ok"
                                                                         : "unproved";
    sg_json_put(json, "status", sg_json_string(work, status));
    if (near)
        sg_json_put(json, "nearest",
                    nearest_json(work, &read.meant, sg_read_object(work, near, "`near`")));
    sg_allow_reporting(work);
    sg_json_put(json, "sentences", sg_json_strings(work, &summary.sentences));
    cJSON *each = sg_json_put(json, "sizes", sg_json_array(work));
    for (size_t i = 0; i < summary.sizes.count; i++)
        sg_json_append(each, size_json(work, &summary.sizes.items[i]));
    sg_json_put(json, "conditions", sg_json_strings(work, &summary.conditions));
    if (drawn.chart.rows.count)
        sg_json_put(json, "chart", chart_json(work, &drawn.chart));
    sg_json_put(json, "doubts", sg_json_strings(work, &read.doubts));
    return json;
}

#define CONTRACT_PARAM                                                                             \
    { "contract", "@code", "The contract or the model.", false }
#define NEAREST_SCHEMA                                                                             \
    "{'type':'object','required':['exact'],'properties':{'above':{'anyOf':[@shapes,{'type':'null'" \
    "}]},"                                                                                         \
    "'below':{'anyOf':[@shapes,{'type':'null'}]},'exact':{'type':'boolean'}}}"

const sg_method sg_nearest_method = {
    .name = "nearest",
    .summary = "Gives the accepted shapes to pad some others to, and to crop them to.",
    .params = (const sg_param[]){{"shapes", "@shapes", "Of some inputs, or of all.", true},
                                 CONTRACT_PARAM,
                                 SG_ENV_PARAM,
                                 SG_ALLOW_PARAM,
                                 {0}},
    .result = NEAREST_SCHEMA,
    .thorough = true,
    .run = nearest,
};

const sg_method sg_sizes_method = {
    .name = "sizes",
    .summary = "Says which sizes a contract or a model accepts, in words and as a chart.",
    .params = (const sg_param[]){CONTRACT_PARAM,
                                 SG_ENV_PARAM,
                                 SG_ALLOW_PARAM,
                                 {"near", "@shapes",
                                  "Also find the nearest of these sizes to some shapes.", false},
                                 {0}},
    .result =
        "{'type':'object','required':['status','sentences','sizes','conditions','doubts'],'"
        "properties':{"
        "'status':{'enum':['ok','none','unproved']},'sentences':" SG_STRINGS_SCHEMA ","
        "'sizes':{'type':'array','items':{'type':'object','properties':{'name':{'type':'string'},"
        "'min':{'type':'integer'},'max':{'type':['integer','null']},'modulus':{'type':'integer'},"
        "'remainder':{'type':'integer'}}}},'conditions':" SG_STRINGS_SCHEMA
        ",'doubts':" SG_STRINGS_SCHEMA ","
        "'chart':{'type':'object','properties':{'rows':" SG_STRINGS_SCHEMA
        ",'axes':{'type':'array','items':{"
        "'type':'object','properties':{'name':{'type':'string'},'first':{'type':'integer'},'step':{"
        "'type':'integer'}}}}}},"
        "'nearest':" NEAREST_SCHEMA "}}",
    .thorough = true,
    .run = sizes,
};
