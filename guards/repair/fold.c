/* Folds what the wanted ranges settle, and works out the shapes to declare. */
#include "guards/repair/survey.h"

#include "solver/bounds.h"
#include "solver/lang/print.h"

enum {
    LONGEST_LABEL = 200
};

/* The name of a constant that equals the value wherever it is made, or NULL. */
static const char *as_constant(sg_survey *survey, const char *name, sg_shape *items) {
    const sg_sighting *known = sg_names_get(&survey->sightings, name);
    sg_integers values, dims = {0};
    if (!known || known->value_varies || !known->tensor->items ||
        !sg_constant_items(known->tensor, &values))
        return NULL;
    sg_known_items(known->tensor, items);
    for (size_t axis = 0; axis < known->tensor->rank; axis++) {
        SG_PUSH(survey->job->work, dims, 0);
        sg_size_constant(known->tensor->dims[axis], &dims.items[axis]);
    }
    return sg_add_constant(survey->job->draft, sg_type_code(known->tensor->type), dims, values);
}

typedef struct folding {
    sg_survey *survey;
    sg_names from_sizes; /* the values that are computed from shapes, and not from data */
    sg_names constants;  /* the one that stands for each folded value */
    sg_names results;    /* of graphs */
} folding;

static void fold_node(folding *self, sg_draft_node *draft_node) {
    sg_job *job = self->survey->job;
    sg_onnx_node *node = &draft_node->node;
    bool is_shape = sg_is_among(node, " Shape Size "), from_sizes = is_shape;
    const sg_onnx_tensor *stored =
        sg_is_op(node, "Identity") ? sg_stored(job->draft, node->inputs.items[0]) : NULL;
    from_sizes |= stored && !stored->whole.wire;
    for (size_t i = 0; i < node->inputs.count; i++)
        from_sizes |= sg_names_get(&self->from_sizes, node->inputs.items[i]) != NULL;
    if (!from_sizes || !sg_has_run(self->survey, node))
        return;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (sg_seen(self->survey, node->outputs.items[i]) &&
            (is_shape || !sg_seen(self->survey, node->outputs.items[i])->from_data))
            sg_names_set(job->work, &self->from_sizes, node->outputs.items[i], node);
    sg_shape items;
    const char *result = node->outputs.items[0];
    const char *constant = node->outputs.count == 1 && sg_names_get(&self->from_sizes, result)
                               ? as_constant(self->survey, result, &items)
                               : NULL;
    if (constant) {
        sg_names_set(job->work, &self->constants, result, constant);
        if (sg_names_get(&self->results, result))
            sg_replace_operator(job->draft, draft_node, "Identity", SG_NAMES(constant));
        return;
    }
    for (size_t i = 0; i < node->inputs.count; i++) {
        const char *name = node->inputs.items[i];
        if (!(constant = sg_names_get(&self->constants, name)))
            continue;
        sg_set_operand(job->draft, draft_node, i, constant);
        sg_known_items(sg_seen(self->survey, name), &items);
        if (node->whole.wire && !sg_after(name, "shapeguard/"))
            sg_note_change(job, SG_FOLDED, node, name, sg_sizes_text(self->survey, items));
    }
}

void sg_take_settled_branches(sg_survey *survey) {
    sg_draft_nodes nodes = sg_all_nodes(survey->job->draft);
    for (size_t i = 0; i < nodes.count; i++) {
        sg_draft_graph *branch = sg_only_branch(survey, &nodes.items[i]->node);
        if (!branch)
            continue;
        sg_take_branch(survey->job->draft, nodes.items[i], branch);
        sg_note_change(survey->job, SG_FOLDED, &nodes.items[i]->node, "two branches",
                       branch == sg_branch_of(&nodes.items[i]->node, "then_branch")
                           ? "its then_branch"
                           : "its else_branch");
    }
    sg_settle_draft(survey->job->draft);
}

/* In a loop, a size that follows the inputs alone is the same in each round. */
static void declare(sg_survey *survey, sg_names *shapes, const char *name) {
    sg_work *work = survey->job->work;
    const sg_sighting *known = sg_names_get(&survey->sightings, name);
    const sg_tensor *tensor = sg_seen(survey, name);
    if (!tensor || known->rank_varies || sg_names_get(shapes, name))
        return;
    sg_declared_dims *dims = SG_NEW_ZEROED(work, sg_declared_dims, 1);
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        sg_onnx_dim dim = {0};
        if (!(known->varying_axes >> axis & 1)) {
            dim.has_value = sg_size_constant(tensor->dims[axis], &dim.value);
            dim.name = dim.has_value ? NULL : sg_formula_text(survey, tensor->dims[axis]);
        }
        if (dim.name && (*dim.name == '?' || strlen(dim.name) > LONGEST_LABEL))
            dim.name = NULL;
        SG_PUSH(work, *dims, dim);
    }
    sg_names_set(work, shapes, name, dims);
}

static void declare_all(sg_survey *survey, sg_names *shapes, sg_names *results,
                        const sg_draft_graph *graph) {
    for (size_t i = 0; i < graph->claims.count; i++)
        declare(survey, shapes, graph->claims.items[i]->name);
    for (size_t i = 0; graph->owner && i < graph->graph.inputs.count; i++)
        declare(survey, shapes, graph->graph.inputs.items[i]->name);
    for (size_t i = 0; i < graph->graph.outputs.count; i++) {
        declare(survey, shapes, graph->graph.outputs.items[i]->name);
        sg_names_set(survey->job->work, results, graph->graph.outputs.items[i]->name, graph);
    }
    for (size_t i = 0; i < graph->graph.nodes.count; i++) {
        const sg_onnx_attributes *attributes = &graph->graph.nodes.items[i]->attributes;
        for (size_t j = 0; j < attributes->count; j++)
            if (attributes->items[j]->graph)
                declare_all(survey, shapes, results,
                            (const sg_draft_graph *)attributes->items[j]->graph);
    }
}

static void declare_inputs(sg_survey *survey, sg_names *shapes) {
    sg_work *work = survey->job->work;
    const sg_scope *scope = survey->job->wanted.scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        sg_declared_dims *dims = SG_NEW_ZEROED(work, sg_declared_dims, 1);
        for (size_t axis = 0; axis < input->rank; axis++) {
            sg_range range = sg_estimate(work, scope, input->dims[axis]);
            SG_PUSH(work, *dims,
                    sg_int_equal(range.min, range.max)
                        ? (sg_onnx_dim){range.min.small, true, NULL}
                        : (sg_onnx_dim){.name = sg_print(work, scope, input->dims[axis])});
        }
        sg_names_set(work, shapes, input->name, dims);
    }
}

/* ONNX's checker wants a shape for each output, so one that is not known keeps its rank. */
static void declare_ranks(sg_job *job, sg_names *shapes) {
    const sg_onnx_values *outputs = &job->draft->old->graph->outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const sg_onnx_shape *old = sg_declared_shape(outputs->items[i]);
        if (!old || sg_names_get(shapes, outputs->items[i]->name) ||
            sg_names_get(&job->draft->weights, outputs->items[i]->name))
            continue;
        sg_declared_dims blank = {SG_NEW_ZEROED(job->work, sg_onnx_dim, old->dims.count + 1),
                                  old->dims.count, 0};
        sg_names_set(job->work, shapes, outputs->items[i]->name,
                     sg_copy_in(job->work, &job->work->arena, &blank, sizeof blank));
    }
}

/* A value is folded under the guards before it, whose nodes may then be swept away. So they are
 * proved here, and not only of the written file. */
sg_names sg_fold_sizes(sg_job *job) {
    sg_survey *survey = sg_survey_new(job);
    folding self = {.survey = survey};
    sg_names shapes = {0};
    sg_run_survey(survey);
    sg_require_proof(job, survey, &survey->contract);
    if (job->result.obstacles.count)
        return shapes;
    sg_take_settled_branches(survey);
    declare_inputs(survey, &shapes);
    declare_all(survey, &shapes, &self.results, job->draft->main);
    declare_ranks(job, &shapes);
    sg_draft_nodes nodes = sg_all_nodes(job->draft);
    for (size_t i = 0; i < nodes.count; i++)
        fold_node(&self, nodes.items[i]);
    sg_sweep_draft(job->draft);
    return shapes;
}
