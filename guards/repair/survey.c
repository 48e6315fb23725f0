#include "guards/repair/survey.h"

#include "guards/contract/ties.h"
#include "guards/graph/state.h"

/* The terms of the wanted scope are valid in a fork of it. */
sg_survey *sg_survey_new(sg_job *job) {
    sg_work *work = job->work;
    sg_survey *self = SG_NEW(work, sg_survey, 1);
    *self = (sg_survey){job, .start = job->start};
    self->contract = (sg_contract){.scope = sg_scope_fork(work, job->wanted.scope),
                                   .assumptions = job->wanted.assumptions,
                                   .framework = SG_ONNX,
                                   .runtime = SG_SPECIFICATION_ALONE};
    self->contract.assumptions.capacity = 0;
    self->start.model = &job->draft->model;
    return self;
}

void sg_survey_at_example(sg_survey *self, size_t symbol) {
    sg_work *work = self->job->work;
    sg_scope *scope = self->contract.scope;
    const sg_term **images = SG_NEW(work, const sg_term *, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++)
        images[i] = i == symbol ? sg_term_int(work, &scope->terms, self->job->example[i])
                                : sg_term_symbol(work, &scope->terms, i);
    sg_names shapes = {0};
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *old = sg_names_get(&self->start.shapes, scope->inputs.items[i].name);
        sg_input *input = sg_copy_in(work, &work->arena, old, sizeof *old);
        input->dims = sg_substitute_each(work, &scope->terms, old->dims, old->rank, images);
        sg_names_set(work, &shapes, input->name, input);
    }
    self->start.shapes = shapes;
}

static bool same_sizes(const sg_size *a, const sg_size *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static void sight(sg_survey *self, const char *name, const sg_tensor *tensor) {
    sg_work *work = self->job->work;
    sg_sighting *known = *name && tensor ? sg_names_get(&self->sightings, name) : NULL;
    if (!*name || !tensor || (known && known->tensor == tensor))
        return;
    if (!known) {
        sg_names_set(
            work, &self->sightings, name,
            sg_copy_in(work, &work->arena, &(sg_sighting){.tensor = tensor}, sizeof *known));
        return;
    }
    const sg_tensor *old = known->tensor;
    known->tensor = tensor;
    known->rank_varies |= !sg_has_shape(old) || !sg_has_shape(tensor) || old->rank != tensor->rank;
    for (size_t axis = 0; !known->rank_varies && axis < old->rank; axis++)
        known->varying_axes |= (uint64_t)(old->dims[axis] != tensor->dims[axis]) << axis;
    known->value_varies |= known->rank_varies || known->varying_axes || !old->items ||
                           !tensor->items || old->item_count != tensor->item_count ||
                           !same_sizes(old->items, tensor->items, old->item_count);
}

/* An If is settled if, each time that it runs, the condition is proved to have one same value. */
static void watch_branch(sg_survey *self, const sg_node *node) {
    const char *key = ((const sg_onnx_node *)node->source)->outputs.items[0];
    const char *before = sg_names_get(&self->branches, key), *taken = "";
    sg_shape items;
    if (sg_known_items(node->inputs[0], &items) && items.count == 1) {
        sg_size holds = sg_ne(items.items[0], 0);
        taken = sg_size_proved(holds)           ? "then_branch"
                : sg_size_proved(sg_not(holds)) ? "else_branch"
                                                : "";
    }
    sg_names_set(node->work, &self->branches, key,
                 !before || strcmp(before, taken) == 0 ? taken : "");
}

static void run_node(sg_node *node, sg_rule_body *rule, void *data) {
    sg_survey *self = data;
    const sg_onnx_node *source = node->source;
    for (size_t i = 0; i < node->input_count; i++)
        sight(self, source->inputs.items[i], node->inputs[i]);
    if (source->outputs.count)
        sg_names_set(node->work, &self->visited, source->outputs.items[0], source);
    if (sg_is_op(source, "If") && node->input_count && node->output_count)
        watch_branch(self, node);
    if (self->visit)
        self->visit(self, node, rule);
    else
        sg_run_node(node, rule);
    for (size_t i = 0; i < node->output_count; i++) {
        sight(self, source->outputs.items[i], node->outputs[i]);
        if (!self->lost && *source->outputs.items[i] && node->outputs[i] == &sg_lost)
            self->lost = source;
    }
}

static void walk_draft(sg_walk *walk, void *data) {
    sg_survey *self = data;
    sg_work *work = self->job->work;
    if (self->paths && self->wants_one_path) {
        sg_obstruct(self->job, sg_place_of(self->job, walk->choices.items[0].source),
                    SG_SEVERAL_READINGS, "gives results whose rank depends on the sizes");
        return;
    }
    self->walk = walk;
    self->symbols.count = 0;
    for (size_t i = 0; i < self->job->wanted.scope->symbols.count; i++)
        SG_PUSH(work, self->symbols,
                sg_walk_import(walk, sg_term_symbol(work, &self->contract.scope->terms, i)));
    sg_walk_onnx(walk, &self->start);
    self->paths++;
    if (self->finish)
        self->finish(self);
}

void sg_run_survey(sg_survey *self) {
    self->start.run_node = run_node;
    self->start.run_data = self;
    sg_walk_graph(self->job->work, &self->contract, NULL, false, walk_draft, self);
}

const sg_tensor *sg_seen(const sg_survey *self, const char *name) {
    const sg_sighting *known = sg_names_get(&self->sightings, name);
    return known && sg_has_shape(known->tensor) ? known->tensor : NULL;
}

sg_draft_graph *sg_only_branch(const sg_survey *self, const sg_onnx_node *node) {
    const char *taken =
        sg_has_run(self, node) ? sg_names_get(&self->branches, node->outputs.items[0]) : NULL;
    return taken && *taken ? sg_branch_of(node, taken) : NULL;
}

bool sg_known_items(const sg_tensor *tensor, sg_shape *items) {
    if (!sg_has_shape(tensor) || !sg_is_integral(tensor->type))
        return false;
    ptrdiff_t count = sg_static_count(tensor, SG_FEW_ELEMENTS);
    if (count < 0 || (!tensor->items && !tensor->is_weight))
        return false;
    *items = (sg_shape){SG_NEW(tensor->maker->work, sg_size, (size_t)count + 1), (size_t)count,
                        (size_t)count};
    for (ptrdiff_t i = 0; i < count; i++)
        if (!(items->items[i] = tensor->items
                                    ? tensor->items[i]
                                    : sg_known_element(tensor, sg_number(tensor->maker, i))))
            return false;
    return true;
}

bool sg_constant_items(const sg_tensor *tensor, sg_integers *values) {
    sg_shape items;
    if (!sg_known_items(tensor, &items))
        return false;
    *values = (sg_integers){SG_NEW(tensor->maker->work, int64_t, items.count + 1), items.count,
                            items.count};
    for (size_t i = 0; i < items.count; i++)
        if (!sg_size_constant(items.items[i], &values->items[i]))
            return false;
    return true;
}
