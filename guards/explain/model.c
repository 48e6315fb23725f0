#include "guards/explain/model.h"

#include "guards/base/budget.h"
#include "guards/base/strings.h"

#include <string.h>

enum {
    MOST_NAMES_SHOWN = 4
};

/* Optimisers name a fused or converted node after the one that it came from, or after its output:
 * "/conv/Conv_output_0_nchwc". So the longest name that begins the error's will do, if no digit
 * follows it. */
static const char *node_named(const sg_contract *model, const sg_origin *named) {
    const char *best = NULL;
    for (size_t i = 0; named && named->node && i < model->guards.count; i++) {
        const sg_origin *origin = model->guards.items[i].origin;
        const char *rest =
            origin && origin->node && *origin->node ? sg_after(named->node, origin->node) : NULL;
        bool is_another =
            rest && (sg_is_digit(rest[0]) || (rest[0] == '_' && sg_is_digit(rest[1])));
        if (rest && !is_another && (!best || strlen(origin->node) > strlen(best)))
            best = origin->node;
    }
    return best;
}

static bool is_of_node(const sg_origin *origin, const char *node) {
    return origin && origin->node && strcmp(origin->node, node) == 0;
}

typedef struct {
    const sg_contract *model;
    sg_check check;
    const char *node;
    sg_violations own;
} job;

static void check_whole(sg_work *work, void *data) {
    job *j = data;
    j->check = sg_check_contract(work, j->model, (sg_check_options){.allowed = SG_ALL_ALLOWED});
}

/* The run got as far as the node, so every guard before it held. Guards keep their indices. */
static void check_node_alone(sg_work *work, void *data) {
    job *j = data;
    sg_contract alone = *j->model;
    alone.scope = sg_scope_fork(work, alone.scope);
    alone.guards.items =
        sg_copy_in(work, &work->arena, alone.guards.items, alone.guards.count * sizeof(sg_guard));
    bool is_reached = false;
    for (size_t i = 0; i < alone.guards.count; i++) {
        sg_guard *guard = &alone.guards.items[i];
        is_reached |= is_of_node(guard->origin, j->node);
        if (!is_reached)
            sg_scope_assume(work, alone.scope, guard->term);
        if (!is_of_node(guard->origin, j->node))
            *guard = (sg_guard){sg_term_truth(work, &alone.scope->terms, true), NULL, NULL};
    }
    if (sg_search_point(work, sg_share(work, 2), alone.scope).outcome != SG_FOUND)
        return;
    j->own =
        sg_check_contract(work, &alone, (sg_check_options){.allowed = SG_ALL_ALLOWED}).violations;
    for (size_t i = 0; i < j->own.count; i++)
        j->own.items[i].holds = NULL; /* other nodes may fail there */
}

static void add_all(sg_work *work, sg_violations *all, const sg_violations *more) {
    for (size_t i = 0; i < more->count; i++)
        SG_PUSH(work, *all, more->items[i]);
}

static const char *repair_advice(const sg_origin *origin) {
    bool takes_a_shape = origin && origin->op &&
                         (strcmp(origin->op, "Reshape") == 0 || strcmp(origin->op, "Expand") == 0);
    return takes_a_shape ? "If the export wrote that shape into the model, `shapeguard repair "
                           "MODEL --output OUT` rewrites it to follow the sizes."
                         : NULL;
}

/* `check` takes one name to be one size, as the runtime does, and a caller may not have. */
static const char *shared_name_advice(sg_work *work, const sg_scope *scope) {
    const char **first = SG_NEW_ZEROED(work, const char *, scope->symbols.count + 1);
    sg_text text = {0};
    for (size_t i = 0, shown = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        for (size_t axis = 0; axis < input->rank && shown < MOST_NAMES_SHOWN; axis++) {
            const sg_term *dim = input->dims[axis];
            if (dim->op != SG_SYMBOL || (first[dim->index] && !*first[dim->index]))
                continue;
            const char *place = sg_format(work, "%s.%zu", input->name, axis);
            if (first[dim->index])
                sg_text_printf(work, &text, "%s%s and %s are both named %s", shown++ ? "; " : "",
                               first[dim->index], place, scope->symbols.items[dim->index].name);
            first[dim->index] = first[dim->index] ? "" : place;
        }
    }
    return text.data
               ? sg_format(work,
                           "In this file %s. The runtime takes one name to be one size. If they "
                           "differed in the run, that is the cause: export with a name for each.",
                           text.data)
               : NULL;
}

sg_explained sg_explain_in_model(sg_work *work, const sg_explained *error,
                                 const sg_contract *model) {
    sg_violations shown = {0}, all = {0};
    job j = {.model = model};
    const sg_origin *named = NULL;
    for (size_t i = 0; i < error->check.violations.count; i++) {
        sg_violation each = error->check.violations.items[i];
        named = named || !each.origin || !each.origin->node ? named : each.origin;
        SG_PUSH(work, shown,
                (sg_violation){each.kind, .message = each.message, .advice = each.advice,
                               .origin = each.origin});
    }
    j.node = node_named(model, named);
    if (!sg_run_on(work, sg_share(work, j.node ? 2 : 1), check_whole, &j))
        sg_fail(work, SG_TIMEOUT, "the request ran out of time");
    sg_violations others = j.check.violations;
    for (size_t i = 0; j.node && i < others.count; i++)
        if (is_of_node(others.items[i].origin, j.node))
            SG_PUSH(work, j.own, others.items[i]);
    if (j.node && !j.own.count)
        sg_run_on(work, sg_share(work, 1), check_node_alone, &j);
    sg_allow_reporting(work);
    for (size_t i = 0; j.own.count && i < shown.count; i++) {
        shown.items[i].message =
            sg_format(work, "in the run that failed, %s", shown.items[i].message);
        shown.items[i].advice = repair_advice(shown.items[i].origin); /* in place of a guess */
    }
    const char *shared = named && !j.own.count ? shared_name_advice(work, model->scope) : NULL;
    if (shared)
        shown.items[0].advice = shared;
    add_all(work, &all, &j.own);
    add_all(work, &all, &shown);
    if (!j.own.count)
        add_all(work, &all, &others);
    j.check.violations = all;
    if (named && !j.own.count)
        SG_PUSH(
            work, j.check.notes,
            others.count
                ? sg_format(work,
                            "no size was found at which %s is the first to fail by itself; what "
                            "does fail is shown",
                            named->node)
                : sg_format(
                      work,
                      "no size in the range was found at which %s fails. Check that this is the "
                      "file that ran, that inputs "
                      "which share a name had one size, and that --dim holds the sizes of the run",
                      named->node));
    return (sg_explained){*model, j.check, error->source};
}
