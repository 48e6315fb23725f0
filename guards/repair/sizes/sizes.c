#include "guards/repair/sizes/sizes.h"

#include "guards/base/terms.h"
#include "guards/formats/onnx/inputs.h"
#include "solver/lang/eval.h"

/* Positions that count up are at least their first however many there are, which is how an exporter
 * spells a mask that hides nothing. A mask that is only all true in the example is not trusted. */
static bool hides_nothing(sg_freeing *self, const sg_node *node) {
    const sg_onnx_node *source = node->source;
    const sg_onnx_tensor *stored = sg_is_op(source, "GreaterOrEqual")
                                       ? sg_stored(self->job->draft, source->inputs.items[0])
                                       : NULL;
    ptrdiff_t count = stored ? sg_static_count(node->inputs[0], SG_MOST_NUMBERS) : -1;
    sg_integers least;
    if (count < 2 || !sg_constant_items(node->inputs[1], &least) || least.count != 1 ||
        least.items[0] > 0)
        return false;
    const int64_t *numbers =
        self->job->draft->model.load(self->work, stored, (size_t)count).integers;
    for (ptrdiff_t i = 0; numbers && i < count; i++)
        if (numbers[i] != i)
            return false;
    return numbers;
}

static void pass_traits_on(sg_freeing *self, const sg_node *node) {
    const sg_onnx_node *source = node->source;
    const sg_tensor *result = node->outputs[0];
    bool expands = sg_is_op(source, "Expand"), broadcasts = expands || sg_is_elementwise(source);
    sg_traits *traits = sg_traits_of(self, source->outputs.items[0]);
    bool is_even = sg_is_op(source, "ConstantOfShape") || hides_nothing(self, node);
    traits->even_axes =
        is_even || (broadcasts && !strstr(source->op, "Random") && !sg_is_op(source, "Bernoulli"))
            ? UINT64_MAX
            : 0;
    for (size_t i = 0; !is_even && broadcasts && i < (expands ? 1 : node->input_count); i++) {
        const sg_tensor *input = sg_seen(self->survey, source->inputs.items[i]);
        uint64_t even = input ? sg_traits_of(self, source->inputs.items[i])->even_axes : 0;
        for (size_t axis = 0; input && axis < input->rank && input->rank <= result->rank; axis++)
            if (!(even >> axis & 1) && !sg_size_is(input->dims[axis], 1))
                traits->even_axes &= ~(UINT64_C(1) << (axis + result->rank - input->rank));
    }
    if (sg_is_among(source, " Cast Identity Reshape Squeeze Unsqueeze Flatten Transpose Sqrt ")) {
        traits->summed = sg_traits_of(self, source->inputs.items[0])->summed;
        traits->is_averaged = sg_traits_of(self, source->inputs.items[0])->is_averaged;
    }
    sg_inherit_factors(self, node);
}

static void look_at_inputs(sg_freeing *self, const sg_node *node) {
    const sg_scope *scope = self->job->wanted.scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input =
            sg_names_get(&self->survey->start.shapes, scope->inputs.items[i].name);
        sg_shape shape = {0};
        for (size_t axis = 0; axis < input->rank; axis++)
            SG_PUSH(self->work, shape, sg_walk_import(node->walk, input->dims[axis]));
        sg_look_at(self, sg_tensor_new(node, SG_FLOAT32, shape));
    }
    self->has_begun = true;
}

static void visit(sg_survey *survey, sg_node *node, sg_rule_body *rule) {
    sg_freeing *self = survey->data;
    const sg_onnx_node *source = node->source;
    bool is_followed = node->output_count;
    if (!self->has_begun)
        look_at_inputs(self, node);
    for (size_t i = 0; i < node->input_count; i++) {
        is_followed &= !node->inputs[i] || sg_has_shape(node->inputs[i]);
        sg_look_at(self, node->inputs[i]);
    }
    if (is_followed && !sg_apply_settings(self, node) && !sg_is_kept(self->job, source->name)) {
        if (sg_is_op(source, "Reshape"))
            sg_read_reshape(self, node);
        sg_question_constants(self, node);
        sg_question_numbers(self, node);
    }
    if (is_followed)
        sg_meet_operands(self, node);
    sg_run_node(node, rule);
    if (is_followed)
        sg_settle_doubts(self, node);
    for (size_t i = 0; i < node->output_count; i++)
        sg_look_at(self, node->outputs[i]);
    if (is_followed && sg_has_shape(node->outputs[0]))
        pass_traits_on(self, node);
}

/* A result that owes nothing to the data, such as a detector's anchors, would not grow. */
static void question_outputs(sg_freeing *self) {
    const sg_onnx_values *outputs = &self->job->draft->model.graph->outputs;
    bool frees_any = false;
    for (size_t i = 0; i < self->moves.count; i++)
        frees_any |= self->moves.items[i];
    for (size_t i = 0; i < outputs->count; i++) {
        const char *name = outputs->items[i]->name;
        const sg_tensor *tensor = sg_seen(self->survey, name);
        bool is_fixed = sg_stored(self->job->draft, name) ||
                        (tensor && !tensor->from_data && tensor->rank > 1 &&
                         !sg_moves(self, sg_element_count(tensor)));
        if (is_fixed && frees_any && !sg_is_kept(self->job, name))
            sg_suggest(self->job,
                       sg_obstruct(self->job, (sg_origin){name, .op = "Output"},
                                   SG_MADE_FOR_EXAMPLE,
                                   "is a constant, which may have been made for the example"),
                       "--keep %s", sg_shell_word(self->work, name));
    }
}

static void finish(sg_survey *survey) {
    sg_freeing *self = survey->data;
    sg_report_doubts(self);
    question_outputs(self);
    if (!self->job->result.obstacles.count)
        sg_apply_edits(self);
}

/* A table for one position looks like a bias, and a division by 1 leaves no node. */
static void question_small_examples(sg_freeing *self) {
    const sg_scope *scope = self->job->wanted.scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        for (size_t axis = self->job->lets_rows_mix; axis < input->rank; axis++) {
            sg_index_list symbols = sg_symbols_of(self->work, input->dims[axis]);
            sg_value example = sg_eval(self->work, input->dims[axis], self->job->example);
            bool moves = false;
            for (size_t j = 0; j < symbols.count; j++)
                moves |= self->moves.items[symbols.items[j]];
            if (!moves || sg_int_less(sg_int_of(1), example.integer) ||
                sg_is_kept(self->job, input->name))
                continue;
            sg_obstacle *obstacle = sg_obstruct(
                self->job, (sg_origin){input->name, .op = "Input"}, SG_MADE_FOR_EXAMPLE,
                "had the size %s on axis %zu, which hides whatever was computed from it",
                sg_int_string(self->work, example.integer), axis);
            if (!axis && self->job->batch >= 0)
                sg_suggest(self->job, obstacle, "--dim %s",
                           sg_shell_word(self->work,
                                         sg_format(self->work, "%s.0=%s", input->name,
                                                   scope->symbols.items[self->job->batch].name)));
            sg_suggest(self->job, obstacle, "--keep %s", sg_shell_word(self->work, input->name));
        }
    }
}

/* A decoder's positions start at its cache's length, and leave no axis of that length behind. */
static void question_caches(sg_freeing *self) {
    sg_job *job = self->job;
    const sg_scope *scope = job->wanted.scope;
    sg_index_list lengths = sg_cache_lengths(self->work, &job->draft->model, scope);
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        for (size_t axis = 0; axis < input->rank; axis++) {
            const sg_term *dim = input->dims[axis];
            if (dim->op != SG_SYMBOL || !self->moves.items[dim->index] ||
                !sg_list_has(&lengths, dim->index) || sg_is_kept(job, input->name))
                continue;
            sg_suggest(
                job,
                sg_obstruct(
                    job, (sg_origin){input->name, .op = "Input"}, SG_MADE_FOR_EXAMPLE,
                    "is a cache, so constants may hold the positions that follow its %s entries",
                    sg_int_string(self->work, job->example[dim->index])),
                "--keep %s", sg_shell_word(self->work, input->name));
        }
    }
}

/* The walk covers the example too, so that each size can be worked out there. */
void sg_free_sizes(sg_job *job) {
    sg_work *work = job->work;
    sg_survey *survey = sg_survey_new(job);
    sg_scope *scope = survey->contract.scope;
    size_t count = scope->symbols.count;
    sg_freeing self = {job, work, survey,
                       .example = {SG_NEW(work, sg_int, count + 1), count, count},
                       .moves = {SG_NEW(work, bool, count + 1), count, count}};
    for (size_t i = 0; i < count; i++) {
        self.example.items[i] = job->example[i];
        self.moves.items[i] = job->is_baked[i] && !sg_is_batch(job, i);
        sg_scope_set_bounds(work, scope, i,
                            sg_int_min(scope->symbols.items[i].min, job->example[i]),
                            sg_int_max(scope->symbols.items[i].max, job->example[i]));
        if (sg_is_batch(job, i))
            sg_survey_at_example(survey, i);
    }
    sg_keep_facts_of_example(survey);
    question_small_examples(&self);
    question_caches(&self);
    survey->visit = visit;
    survey->finish = finish;
    survey->data = &self;
    survey->wants_one_path = true;
    sg_run_survey(survey);
    sg_settle_draft(job->draft);
    if (job->result.obstacles.count || !survey->paths)
        sg_report_failures(job, survey);
}
