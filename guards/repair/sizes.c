#include "guards/repair/sizes.h"

#include "guards/base/blame.h"
#include "guards/base/terms.h"
#include "solver/lang/eval.h"
#include "solver/lang/parse.h"

#include <math.h>

bool sg_moves(const sg_freeing *self, sg_size size) {
    sg_index_list symbols = sg_size_symbols(size);
    for (size_t i = 0; i < symbols.count; i++)
        if (symbols.items[i] < self->moves.count && self->moves.items[symbols.items[i]])
            return true;
    return false;
}

bool sg_example_of(const sg_freeing *self, sg_size size, int64_t *value) {
    if (!size || sg_size_is_real(size))
        return false;
    sg_index_list symbols = sg_size_symbols(size);
    for (size_t i = 0; i < symbols.count; i++)
        if (symbols.items[i] >= self->example.count ||
            !sg_int_finite(self->example.items[symbols.items[i]]))
            return false;
    sg_value result = sg_eval(self->work, sg_size_term(size), self->example.items);
    if (result.kind != SG_VALUE_INTEGER || result.integer.big)
        return false;
    *value = result.integer.small;
    return true;
}

void sg_give_example(sg_freeing *self, size_t symbol, int64_t value) {
    while (self->example.count <= symbol) {
        SG_PUSH(self->work, self->example, SG_INFINITY);
        SG_PUSH(self->work, self->moves, false);
    }
    self->example.items[symbol] = sg_int_of(value);
    self->moves.items[symbol] = true;
}

sg_size sg_size_with_example(const sg_freeing *self, int64_t value) {
    for (size_t i = 0; value > 1 && i < self->seen.count; i++)
        if (self->seen.items[i].example == value)
            return self->seen.items[i].size;
    return NULL;
}

sg_traits *sg_traits_of(sg_freeing *self, const char *name) {
    sg_traits *traits = sg_names_get(&self->traits, name);
    if (!traits)
        sg_names_set(self->work, &self->traits, name,
                     traits = SG_NEW_ZEROED(self->work, sg_traits, 1));
    return traits;
}

static sg_doubt *doubt_in(const sg_freeing *self, sg_size size, bool is_open) {
    sg_index_list symbols = self->doubts.count ? sg_size_symbols(size) : (sg_index_list){0};
    for (size_t i = 0; i < symbols.count; i++)
        for (size_t j = 0;
             symbols.items[i] >= self->survey->symbols.count && j < self->doubts.count; j++)
            if (self->doubts.items[j].symbol == symbols.items[i] &&
                !self->doubts.items[j].meaning == is_open)
                return &self->doubts.items[j];
    return NULL;
}

sg_size sg_as_settled(const sg_freeing *self, sg_size size) {
    for (const sg_doubt *doubt; (doubt = doubt_in(self, size, false));) {
        sg_size before = size;
        if ((size = sg_size_substitute(size, doubt->symbol, doubt->meaning)) == before)
            break;
    }
    return size;
}

/* A size with this value in the example; if possible, one that follows what `axis` does. */
static sg_size guess_for(const sg_freeing *self, int64_t example, sg_size axis) {
    sg_index_list own = axis ? sg_size_symbols(axis) : (sg_index_list){0};
    for (size_t i = 0; own.count && i < self->seen.count; i++) {
        sg_index_list symbols = sg_size_symbols(self->seen.items[i].size);
        if (self->seen.items[i].example == example && sg_list_has(&symbols, own.items[0]))
            return self->seen.items[i].size;
    }
    return sg_size_with_example(self, example);
}

sg_size sg_doubt_about(sg_freeing *self, sg_node *node, int64_t example, sg_size most,
                       sg_size axis) {
    size_t symbol = sg_symbol_count(node->walk);
    sg_size size = sg_unknown(node, SG_INPUT_SIZE, sg_int_of(1), most);
    if (sg_symbol_count(node->walk) == symbol)
        return size;
    sg_give_example(self, symbol, example);
    SG_PUSH(self->work, self->doubts,
            (sg_doubt){sg_source_of(node), symbol, size, NULL, example,
                       guess_for(self, example, axis)});
    return size;
}

sg_size_edit *sg_edit_operand(sg_freeing *self, sg_node *node, size_t operand, sg_shape sizes) {
    const sg_tensor *old = node->inputs[operand];
    sg_tensor *list = sg_tensor_new(node, old->type, sg_shape_of(old));
    if (sg_is_integral(old->type))
        sg_follow_list(list, sizes);
    else if (sizes.count == 1)
        sg_follow_fill(list, sizes.items[0]);
    list->from_data = false;
    node->inputs[operand] = list;
    SG_PUSH(self->work, self->edits,
            (sg_size_edit){sg_source_of(node), operand, .old = old, .sizes = sizes});
    return &self->edits.items[self->edits.count - 1];
}

void sg_doubtful(sg_freeing *self, const sg_onnx_node *node, sg_obstacle_kind kind,
                 const char *message, const char *formulas) {
    sg_obstacle *obstacle =
        sg_obstruct(self->job, sg_place_of(self->job, node), kind, "%s", message);
    sg_suggest(self->job, obstacle, "--keep %s", sg_shell_word(self->work, node->name));
    if (formulas && !strchr(formulas, '?'))
        sg_suggest(self->job, obstacle, "--set %s",
                   sg_shell_word(self->work, sg_format(self->work, "%s=%s", node->name, formulas)));
}

static bool is_tensor(const sg_tensor *tensor) {
    return tensor && tensor != &sg_lost && !tensor->sequence;
}

/* Takes note of the moving sizes, and writes the meanings of doubts into the shape. */
static void look_at(sg_freeing *self, const sg_tensor *tensor) {
    for (size_t axis = 0; is_tensor(tensor) && axis < tensor->rank; axis++) {
        sg_size size = tensor->dims[axis];
        int64_t example;
        if (doubt_in(self, size, false))
            ((sg_size *)tensor->dims)[axis] = size = sg_as_settled(self, size);
        if (sg_size_constant(size, &example))
            continue;
        size_t i = self->seen.count;
        while (i && self->seen.items[i - 1].size != size)
            i--;
        if (!i && sg_moves(self, size) && !doubt_in(self, size, true) &&
            sg_example_of(self, size, &example))
            SG_PUSH(self->work, self->seen, (sg_moving_size){size, example});
    }
}

static void settle(sg_freeing *self, sg_doubt *doubt, sg_size meaning) {
    doubt->meaning = meaning;
    if (!sg_size_assume(sg_eq(doubt->size, meaning)))
        sg_fail(self->work, SG_CONTRADICTION, "what follows is never reached");
}

/* What the nodes have required may leave it the old number, or one of the sizes with that value. */
static void try_to_settle(sg_freeing *self, sg_doubt *doubt) {
    if (!doubt || doubt->meaning)
        return;
    if (sg_size_proved(sg_eq(doubt->size, doubt->example)))
        doubt->meaning = sg_size_small(sg_walk_sizes(self->survey->walk), doubt->example);
    for (size_t i = 0; !doubt->meaning && i < self->seen.count; i++)
        if (self->seen.items[i].example == doubt->example &&
            sg_size_proved(sg_eq(doubt->size, self->seen.items[i].size)))
            doubt->meaning = self->seen.items[i].size;
}

static void replace_size(sg_node *node, size_t operand, size_t axis, sg_size size) {
    const sg_tensor *old = node->inputs[operand];
    sg_shape shape = sg_shape_of(old);
    shape.items[axis] = size;
    sg_tensor *copy = sg_tensor_new(node, old->type, shape);
    copy->from_data = old->from_data;
    node->inputs[operand] = copy;
}

/* Two sizes that were equal in the example, and more than 1, must stay so for the model to run. */
static void meet(sg_freeing *self, sg_node *node, size_t operand, size_t axis, sg_size other) {
    sg_size own = node->inputs[operand]->dims[axis];
    int64_t example, others, number;
    if (own == other || !sg_example_of(self, own, &example) ||
        !sg_example_of(self, other, &others) || example != others || example < 2)
        return;
    sg_doubt *doubt = doubt_in(self, own, true);
    const sg_onnx_node *source = node->source;
    if (doubt && sg_size_constant(other, &number)) {
        settle(self, doubt, sg_number(node, doubt->example));
    } else if (doubt && doubt->size == own && doubt_in(self, other, true) != doubt) {
        settle(self, doubt, other);
    } else if (sg_size_constant(own, &number) && sg_moves(self, other) &&
               !doubt_in(self, other, true)) {
        const char *name = source->inputs.items[operand];
        bool is_even = sg_is_elementwise(source) && sg_traits_of(self, name)->even_axes >> axis & 1;
        if (is_even)
            SG_PUSH(self->work, self->edits,
                    (sg_size_edit){sg_source_of(node), operand, axis, node->inputs[operand],
                                   .is_cut = true});
        else if (!node->inputs[operand]->from_data || !self->job->result.obstacles.count)
            sg_obstruct(self->job, sg_place_of(self->job, source), SG_MADE_FOR_EXAMPLE,
                        "takes `%s`, of shape %s, which was made for the example: its axis %zu "
                        "would have to be %s",
                        name, sg_sizes_text(self->survey, sg_shape_of(sg_seen(self->survey, name))),
                        axis, sg_formula_text(self->survey, other));
        replace_size(node, operand, axis, is_even ? sg_number(node, 1) : other);
    }
    for (size_t i = 0; doubt && i < node->input_count; i++)
        look_at(self, node->inputs[i]);
}

/* The axes that operands share are aligned at the back. */
static void meet_operands(sg_freeing *self, sg_node *node) {
    const sg_onnx_node *source = node->source;
    bool joins = sg_is_op(source, "Concat"), multiplies = sg_is_op(source, "MatMul");
    if (!joins && !multiplies && !sg_is_elementwise(source))
        return;
    for (size_t i = 0; i < node->input_count; i++) {
        for (size_t j = 0; j < node->input_count && node->inputs[i] && (!i || j < 3); j++) {
            for (size_t back = multiplies ? 3 : 1;
                 i != j && node->inputs[j] && back <= node->inputs[i]->rank &&
                 back <= node->inputs[j]->rank;
                 back++) {
                size_t axis = node->inputs[i]->rank - back;
                if (!joins ||
                    axis != sg_axis_from(sg_integer_of(source, "axis", 0), node->inputs[i]->rank))
                    meet(self, node, i, axis, node->inputs[j]->dims[node->inputs[j]->rank - back]);
            }
        }
    }
}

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
    if (sg_is_among(source, " Cast Identity Reshape Squeeze Unsqueeze Flatten Transpose Sqrt "))
        traits->summed = sg_traits_of(self, source->inputs.items[0])->summed;
    sg_inherit_factors(self, node);
}

typedef struct setting {
    sg_freeing *freeing;
    sg_node *node;
    size_t operand;
    const char *formulas;
} setting;

/* The next formula ends at a comma outside of brackets. */
static char *next_formula(char **rest) {
    char *formula = *rest, *at = formula;
    for (int depth = 0; *at && (depth || *at != ','); at++)
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return sg_trim(formula);
}

/* Each formula must give the old number in the example, so that the results there stay. */
static void apply_setting(sg_work *work, void *data) {
    const setting *job = data;
    sg_freeing *self = job->freeing;
    const sg_tensor *old =
        job->operand < job->node->input_count ? job->node->inputs[job->operand] : NULL;
    ptrdiff_t count =
        is_tensor(old) && !old->from_data ? sg_static_count(old, SG_FEW_ELEMENTS) : -1;
    if (count < 0 || old->type.kind == SG_OTHER_ELEMENTS)
        sg_fail(work, SG_INVALID, "operand %zu is no short list of constants", job->operand);
    bool is_inverted = old->type.kind == SG_FLOATS && count == 1 && sg_after(job->formulas, "1/") &&
                       job->formulas[2] != '/';
    sg_shape sizes = {0};
    for (char *rest = sg_duplicate(work, job->formulas + (is_inverted ? 2 : 0)); rest;)
        SG_PUSH(
            work, sizes,
            sg_walk_import(job->node->walk, sg_parse(work, self->survey->contract.scope,
                                                     next_formula(&rest), SG_PYTHON, SG_AS_SIZE)));
    if ((ptrdiff_t)sizes.count != count)
        sg_fail(work, SG_INVALID, "operand %zu has %td elements", job->operand, count);
    for (size_t i = 0; i < sizes.count; i++) {
        sg_size element = sg_known_element(old, sg_number(job->node, (int64_t)i));
        int64_t before = 0, after = 0;
        double low = NAN, high = NAN;
        if (sg_size_is_real(element))
            sg_real_bounds(element, &low, &high);
        else if (sg_example_of(self, element, &before))
            low = (double)before;
        if (!sg_example_of(self, sizes.items[i], &after) ||
            (is_inverted ? (float)low != 1 / (float)after : low != (double)after))
            sg_fail(work, SG_INVALID,
                    "formula %zu gives %lld at the model's own sizes, where the model has %g",
                    i + 1, (long long)after, low);
    }
    sg_edit_operand(self, job->node, job->operand, sizes)->is_inverted = is_inverted;
}

static size_t usual_operand(const sg_node *node) {
    const sg_onnx_node *source = node->source;
    size_t last = node->input_count - 1;
    if (sg_is_among(source, " Resize Slice Range Pad "))
        return sg_is_op(source, "Resize") ? 3 : sg_is_op(source, "Slice") ? 2 : 1;
    while (last && (!node->inputs[last] || node->inputs[last]->from_data))
        last--;
    return last;
}

static bool apply_settings(sg_freeing *self, sg_node *node) {
    const sg_strings *flags = &self->job->options->set;
    bool is_set = false;
    for (size_t i = 0; i < flags->count && node->input_count; i++) {
        setting job = {self, node, usual_operand(node), NULL};
        job.formulas = sg_setting_for(flags->items[i], sg_source_of(node)->node.name, &job.operand);
        if (!job.formulas)
            continue;
        sg_in_place(self->work, sg_format(self->work, "--set %s", flags->items[i]), apply_setting,
                    &job);
        is_set = true;
    }
    return is_set;
}

static void look_at_inputs(sg_freeing *self, const sg_node *node) {
    const sg_scope *scope = self->job->wanted.scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input =
            sg_names_get(&self->survey->start.shapes, scope->inputs.items[i].name);
        sg_shape shape = {0};
        for (size_t axis = 0; axis < input->rank; axis++)
            SG_PUSH(self->work, shape, sg_walk_import(node->walk, input->dims[axis]));
        look_at(self, sg_tensor_new(node, SG_FLOAT32, shape));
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
        is_followed &= !node->inputs[i] || is_tensor(node->inputs[i]);
        look_at(self, node->inputs[i]);
    }
    if (is_followed && !apply_settings(self, node) && !sg_is_kept(self->job, source->name)) {
        if (sg_is_op(source, "Reshape"))
            sg_read_reshape(self, node);
        sg_question_constants(self, node);
        sg_question_numbers(self, node);
    }
    if (is_followed)
        meet_operands(self, node);
    sg_run_node(node, rule);
    for (size_t i = 0; is_followed && self->doubts.count && i < node->input_count; i++)
        for (size_t axis = 0; node->inputs[i] && axis < node->inputs[i]->rank; axis++)
            try_to_settle(self, doubt_in(self, node->inputs[i]->dims[axis], true));
    for (size_t i = 0; i < node->output_count; i++)
        look_at(self, node->outputs[i]);
    if (is_followed && is_tensor(node->outputs[0]))
        pass_traits_on(self, node);
}

static void report_doubt(sg_freeing *self, const sg_doubt *doubt) {
    sg_size guess = doubt->guess;
    sg_text formulas = {0};
    for (size_t i = 0; i < self->edits.count && !formulas.length; i++) {
        const sg_size_edit *edit = &self->edits.items[i];
        for (size_t j = 0; edit->node == doubt->node && j < edit->sizes.count; j++) {
            sg_size size = sg_as_settled(self, edit->sizes.items[j]);
            const sg_doubt *open = doubt_in(self, size, true);
            sg_text_printf(self->work, &formulas, "%s%s", j ? "," : "",
                           sg_formula_text(self->survey, open ? open->guess : size));
        }
    }
    sg_doubtful(self, &doubt->node->node, SG_MAYBE_A_SIZE,
                sg_format(self->work, "has the size %lld, which may be fixed or may follow %s",
                          (long long)doubt->example,
                          guess ? sg_formula_text(self->survey, guess) : "the input"),
                formulas.data);
}

static bool is_idle(const sg_size_edit *edit) {
    for (size_t i = 0; i < edit->sizes.count; i++) {
        int64_t example;
        sg_size old = sg_known_element(edit->old, sg_number(edit->old->maker, (int64_t)i));
        if (edit->sizes.items[i] != old &&
            !(sg_size_is_real(old) && sg_size_constant(edit->sizes.items[i], &example)))
            return false;
    }
    return !edit->is_cut;
}

static bool apply_edit(sg_freeing *self, const sg_size_edit *edit) {
    sg_draft *draft = self->job->draft;
    sg_onnx_node *node = &edit->node->node;
    if (edit->from.items)
        return sg_reshape_instead(self->survey, edit->node, edit->from, edit->sizes);
    const char *old = node->inputs.items[edit->operand];
    const char *name = edit->is_cut
                           ? sg_add_slice(draft, &edit->node->before, old, edit->axis, 0, 1)
                           : sg_build_tensor(self->survey, edit->sizes, edit->old);
    if (!name)
        return false;
    if (edit->is_inverted)
        name = sg_add_node(draft, &edit->node->before, "Reciprocal", SG_NAMES(name), NULL, 0);
    sg_set_operand(draft, edit->node, edit->operand, name);
    sg_shape items;
    if (edit->is_cut)
        sg_note_change(self->job, SG_REPEATED, node,
                       sg_format(self->work, "%s %s", old,
                                 sg_sizes_text(self->survey, sg_shape_of(edit->old))),
                       sg_format(self->work, "the same along all of axis %zu", edit->axis));
    else
        sg_note_change(self->job, SG_NEW_OPERAND, node,
                       sg_known_items(edit->old, &items) ? sg_sizes_text(self->survey, items) : old,
                       sg_format(self->work, "%s%s", edit->is_inverted ? "1/" : "",
                                 sg_sizes_text(self->survey, edit->sizes)));
    return true;
}

/* A node in a loop runs several times, and each time must ask for the same. */
static void apply_edits(sg_freeing *self) {
    sg_names done = {0};
    for (size_t i = 0; i < self->edits.count; i++) {
        sg_size_edit *edit = &self->edits.items[i];
        for (size_t j = 0; j < edit->sizes.count; j++)
            edit->sizes.items[j] = sg_as_settled(self, edit->sizes.items[j]);
        for (size_t j = 0; j < edit->from.count; j++)
            edit->from.items[j] = sg_as_settled(self, edit->from.items[j]);
        const char *key =
            sg_format(self->work, "%p %zu %zu", (void *)edit->node, edit->operand, edit->axis);
        const char *text = sg_sizes_text(self->survey, edit->sizes),
                   *earlier = sg_names_get(&done, key);
        const sg_sighting *operand =
            sg_names_get(&self->survey->sightings, edit->node->node.inputs.items[edit->operand]);
        bool varies = !edit->is_cut && operand && operand->value_varies && operand->tensor->items;
        sg_names_set(self->work, &done, key, text);
        if (earlier ? strcmp(earlier, text) != 0
                    : !is_idle(edit) && (varies || !apply_edit(self, edit)))
            sg_obstruct(self->job, sg_place_of(self->job, &edit->node->node), SG_NO_RULE,
                        "needs sizes that cannot be computed from those of the inputs");
    }
}

/* A result that owes nothing to the data, such as a detector's anchors, would not grow. */
static void question_outputs(sg_freeing *self) {
    const sg_onnx_values *outputs = &self->job->draft->model.graph->outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const char *name = outputs->items[i]->name;
        const sg_onnx_tensor *weight = sg_names_get(&self->job->draft->weights, name);
        const sg_tensor *tensor = sg_seen(self->survey, name);
        bool is_fixed = weight ? weight->dims.count > 1
                               : tensor && !tensor->from_data && tensor->rank > 1 &&
                                     !sg_moves(self, sg_element_count(tensor));
        if (is_fixed && self->seen.count && !sg_is_kept(self->job, name))
            sg_suggest(self->job,
                       sg_obstruct(self->job, (sg_origin){name, .op = "Output"},
                                   SG_MADE_FOR_EXAMPLE,
                                   "is a constant, which may have been made for the example"),
                       "--keep %s", sg_shell_word(self->work, name));
    }
}

static void finish(sg_survey *survey) {
    sg_freeing *self = survey->data;
    for (size_t i = 0; i < self->doubts.count; i++)
        try_to_settle(self, &self->doubts.items[i]);
    for (size_t i = 0; i < self->doubts.count; i++)
        if (doubt_in(self, sg_as_settled(self, self->doubts.items[i].size), true))
            report_doubt(self, &self->doubts.items[i]);
    question_outputs(self);
    if (!self->job->result.obstacles.count)
        apply_edits(self);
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

/* The walk covers the example too, so that each size can be worked out there. */
void sg_free_sizes(sg_job *job) {
    sg_work *work = job->work;
    sg_survey *survey = sg_survey_new(job);
    sg_scope *scope = survey->contract.scope;
    sg_freeing self = {job, work, .survey = survey};
    size_t count = scope->symbols.count;
    for (size_t i = 0; i < count; i++) {
        SG_PUSH(work, self.example, job->example[i]);
        SG_PUSH(work, self.moves, job->is_baked[i] && !sg_is_batch(job, i));
        sg_scope_set_bounds(work, scope, i,
                            sg_int_min(scope->symbols.items[i].min, job->example[i]),
                            sg_int_max(scope->symbols.items[i].max, job->example[i]));
        if (sg_is_batch(job, i))
            sg_survey_at_example(survey, i);
    }
    sg_keep_facts_of_example(survey);
    question_small_examples(&self);
    survey->visit = visit;
    survey->finish = finish;
    survey->data = &self;
    survey->wants_one_path = true;
    sg_run_survey(survey);
    sg_settle_draft(job->draft);
    if (job->result.obstacles.count || !survey->paths)
        sg_report_failures(job, survey);
}
