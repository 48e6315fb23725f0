/* Which sizes move, and what the nodes leave of each doubt. */
#include "guards/repair/sizes/sizes.h"

#include "guards/base/terms.h"
#include "solver/lang/eval.h"

#include <stdlib.h>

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
    int64_t number;
    if (sg_size_constant(size, &number)) {
        *value = number;
        return true;
    }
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

sg_size sg_size_like(const sg_freeing *self, int64_t value) {
    sg_size like = sg_size_with_example(self, value);
    if (value <= 4 || value > INT32_MAX)
        return like;
    int64_t others[] = {value + 1, value - 1, 2 * value, value % 2 ? 0 : value / 2};
    for (size_t i = 0; !like && i < SG_COUNT_OF(others); i++)
        like = sg_size_with_example(self, others[i]);
    return like;
}

sg_traits *sg_traits_of(sg_freeing *self, const char *name) {
    sg_traits *traits = sg_names_get(&self->traits, name);
    if (!traits)
        sg_names_set(self->work, &self->traits, name,
                     traits = SG_NEW_ZEROED(self->work, sg_traits, 1));
    return traits;
}

static int by_symbol(const void *key, const void *doubt) {
    size_t wanted = *(const size_t *)key, own = ((const sg_doubt *)doubt)->symbol;
    return (wanted > own) - (wanted < own);
}

/* Doubts are in the order of their symbols. */
static sg_doubt *doubt_in(const sg_freeing *self, sg_size size, bool is_open) {
    sg_index_list symbols = self->doubts.count ? sg_size_symbols(size) : (sg_index_list){0};
    for (size_t i = 0; i < symbols.count; i++) {
        sg_doubt *doubt = bsearch(&symbols.items[i], self->doubts.items, self->doubts.count,
                                  sizeof *doubt, by_symbol);
        if (doubt && !doubt->meaning == is_open)
            return doubt;
    }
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
                       guess_for(self, example, axis), axis && sg_moves(self, axis)});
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

void sg_may_follow(sg_freeing *self, const sg_node *node, const char *what, sg_size extent,
                   const char *formulas) {
    sg_doubtful(self, node->source, SG_MAYBE_A_SIZE,
                sg_format(self->work, "%s, which may be fixed or may follow %s", what,
                          sg_formula_text(self->survey, extent)),
                formulas);
}

void sg_look_at(sg_freeing *self, const sg_tensor *tensor) {
    for (size_t axis = 0; sg_has_shape(tensor) && axis < tensor->rank; axis++) {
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
        sg_look_at(self, node->inputs[i]);
}

/* The axes that operands share are aligned at the back. */
void sg_meet_operands(sg_freeing *self, sg_node *node) {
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

static void report_doubt(sg_freeing *self, const sg_doubt *doubt) {
    sg_size guess = doubt->guess;
    sg_text formulas = {0};
    for (size_t i = 0; i < self->edits.count && !formulas.length; i++) {
        const sg_size_edit *edit = &self->edits.items[i];
        for (size_t j = 0; edit->node == doubt->node && j < edit->sizes.count; j++) {
            sg_size size = sg_as_settled(self, edit->sizes.items[j]);
            const sg_doubt *open =
                edit->sizes.items[j] == doubt->size ? doubt : doubt_in(self, size, true);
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

/* What holds a size that was cut or resized to its number may be a table made for the example. */
void sg_report_doubts(sg_freeing *self) {
    for (size_t i = 0; i < self->doubts.count; i++)
        try_to_settle(self, &self->doubts.items[i]);
    for (size_t i = 0; i < self->doubts.count; i++) {
        const sg_doubt *doubt = &self->doubts.items[i];
        sg_size meaning = sg_as_settled(self, doubt->size);
        if (doubt_in(self, meaning, true) || (doubt->hides_size && !sg_moves(self, meaning)))
            report_doubt(self, doubt);
    }
}

void sg_settle_doubts(sg_freeing *self, const sg_node *node) {
    for (size_t i = 0; self->doubts.count && i < node->input_count; i++)
        for (size_t axis = 0; node->inputs[i] && axis < node->inputs[i]->rank; axis++)
            try_to_settle(self, doubt_in(self, node->inputs[i]->dims[axis], true));
}
