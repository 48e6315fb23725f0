/* Sizes as text, and as nodes that compute them from the shapes of the model's inputs. Every value
 * here is a list of one int64. */
#include "guards/repair/survey.h"

#include "guards/base/terms.h"
#include "guards/base/words.h"
#include "solver/bounds.h"
#include "solver/lang/print.h"

enum {
    DEEPEST_FORMULA = 64
};

/* The walk numbers the contract's symbols as the contract does, since it imports them first. */
bool sg_follows_inputs(const sg_survey *self, sg_size size) {
    sg_index_list symbols = sg_size_symbols(size);
    for (size_t i = 0; i < symbols.count; i++)
        if (symbols.items[i] >= self->symbols.count)
            return false;
    return true;
}

const sg_term *sg_formula_term(const sg_survey *self, sg_size size) {
    sg_work *work = self->job->work;
    sg_terms *terms = &self->contract.scope->terms;
    const sg_term **images = SG_NEW(work, const sg_term *, self->symbols.count + 1);
    for (size_t i = 0; i < self->symbols.count; i++)
        images[i] = sg_term_symbol(work, terms, i);
    return sg_substitute(work, terms, sg_size_term(size), images);
}

const char *sg_formula_text(const sg_survey *self, sg_size size) {
    int64_t number;
    if (sg_size_constant(size, &number))
        return sg_format(self->job->work, "%lld", (long long)number);
    return size && sg_follows_inputs(self, size)
               ? sg_print_or(self->job->work, self->contract.scope, sg_formula_term(self, size),
                             "?")
               : "?";
}

const char *sg_sizes_text(const sg_survey *self, sg_shape sizes) {
    sg_work *work = self->job->work;
    sg_text text = {0};
    for (size_t i = 0; i < sizes.count; i++)
        sg_text_printf(work, &text, "%s%s", i ? ", " : "",
                       sg_abridged(work, sg_formula_text(self, sizes.items[i])));
    return sg_format(work, "[%s]", sg_text_string(&text));
}

/* Equal nodes are made once. NULL if an input is. */
static const char *apply(sg_survey *self, const char *op, sg_strings inputs, const char *attribute,
                         int64_t value) {
    sg_work *work = self->job->work;
    sg_text key = {0};
    sg_text_printf(work, &key, "%s %lld", op, (long long)value);
    for (size_t i = 0; i < inputs.count; i++) {
        if (!inputs.items[i])
            return NULL;
        sg_text_printf(work, &key, " %zu %s", strlen(inputs.items[i]), inputs.items[i]);
    }
    const char *name = sg_names_get(&self->built, key.data);
    if (!name) {
        name =
            sg_add_node(self->job->draft, &self->job->draft->front, op, inputs, attribute, value);
        sg_names_set(work, &self->built, key.data, name);
    }
    return name;
}

#define APPLY(op, ...) apply(self, op, SG_NAMES(__VA_ARGS__), NULL, 0)

static const char *number(sg_survey *self, int64_t value) {
    return sg_add_list(self->job->draft, SG_NUMBERS(value));
}

static const char *dimension(sg_survey *self, const sg_input *input, size_t axis) {
    return APPLY("Gather", APPLY("Shape", input->name), number(self, (int64_t)axis));
}

static const char *build(sg_survey *self, const sg_term *term, unsigned depth);

/* From a dimension `factor*symbol + rest`, with the plainest rest first. */
static const char *build_symbol(sg_survey *self, size_t symbol, unsigned depth) {
    sg_work *work = self->job->work;
    sg_scope *scope = self->contract.scope;
    for (size_t most = 1; most <= 2; most++) {
        for (size_t i = 0; i < scope->inputs.count; i++) {
            const sg_input *input = &scope->inputs.items[i];
            for (size_t axis = 0; axis < input->rank; axis++) {
                sg_linear_form form = sg_linear_in(work, &scope->terms, input->dims[axis], symbol);
                if (sg_int_sign(form.factor) <= 0 || form.factor.big ||
                    sg_symbols_of(work, input->dims[axis]).count != most)
                    continue;
                const char *value = dimension(self, input, axis);
                if (form.rest)
                    value =
                        APPLY("Sub", value, build(self, form.rest, depth + DEEPEST_FORMULA / 4));
                return sg_int_is(form.factor, 1)
                           ? value
                           : APPLY("Div", value, number(self, form.factor.small));
            }
        }
    }
    return NULL;
}

static bool is_natural(const sg_survey *self, const sg_term *term) {
    return sg_int_sign(sg_estimate(self->job->work, self->contract.scope, term).min) >= 0;
}

/* ONNX's Div rounds toward 0, which is down only if neither operand is negative. Its Mod has the
 * divisor's sign, as Python's has, and taking it off leaves a quotient that is exact. */
static const char *build_division(sg_survey *self, const sg_term *term, const char *a,
                                  const char *b) {
    if (is_natural(self, term->args[0]) && is_natural(self, term->args[1])) {
        const char *quotient = APPLY("Div", a, b);
        return term->op == SG_MOD ? APPLY("Sub", a, APPLY("Mul", quotient, b)) : quotient;
    }
    const char *rest = self->job->draft->opset >= 10 ? APPLY("Mod", a, b) : NULL;
    return term->op == SG_MOD ? rest : APPLY("Div", APPLY("Sub", a, rest), b);
}

static const char *build_pair(sg_survey *self, const sg_term *term, const char *a, const char *b) {
    bool compares = self->job->draft->opset >= 9;
    if (term->op == SG_ADD || term->op == SG_MUL)
        return APPLY(term->op == SG_ADD ? "Add" : "Mul", a, b);
    if (term->op == SG_FLOOR_DIV || term->op == SG_MOD)
        return build_division(self, term, a, b);
    if (compares && (term->op == SG_MIN || term->op == SG_MAX))
        return APPLY("Where", APPLY(term->op == SG_MIN ? "Less" : "Greater", a, b), a, b);
    return NULL;
}

static const char *build(sg_survey *self, const sg_term *term, unsigned depth) {
    const sg_scope *scope = self->contract.scope;
    sg_tick(self->job->work, 8);
    if (term->op == SG_CONSTANT)
        return term->integer.big ? NULL : number(self, term->integer.small);
    if (depth > DEEPEST_FORMULA || term->type != SG_INTEGER)
        return NULL;
    for (size_t i = 0; i < scope->inputs.count; i++)
        for (size_t axis = 0; axis < scope->inputs.items[i].rank; axis++)
            if (scope->inputs.items[i].dims[axis] == term)
                return dimension(self, &scope->inputs.items[i], axis);
    if (term->op == SG_SYMBOL)
        return build_symbol(self, term->index, depth);
    const char *value = term->count ? build(self, term->args[0], depth + 1) : NULL;
    if (term->op == SG_NEG)
        return APPLY("Mul", value, number(self, -1));
    for (size_t i = 1; i < term->count; i++)
        value = build_pair(self, term, value, build(self, term->args[i], depth + 1));
    return term->count > 1 ? value : NULL;
}

const char *sg_build_list(sg_survey *self, sg_shape sizes) {
    sg_work *work = self->job->work;
    sg_strings parts = {0};
    sg_integers run = {0};
    for (size_t i = 0; i <= sizes.count; i++) {
        int64_t value;
        if (i < sizes.count && sg_size_constant(sizes.items[i], &value)) {
            SG_PUSH(work, run, value);
            continue;
        }
        if (run.count || !sizes.count)
            SG_PUSH(work, parts, sg_add_list(self->job->draft, run));
        run.count = 0;
        if (i < sizes.count)
            SG_PUSH(work, parts,
                    sg_follows_inputs(self, sizes.items[i])
                        ? build(self, sg_formula_term(self, sizes.items[i]), 0)
                        : NULL);
    }
    return parts.count == 1 ? parts.items[0] : apply(self, "Concat", parts, "axis", 0);
}

const char *sg_build_tensor(sg_survey *self, sg_shape sizes, const sg_tensor *like) {
    const char *list = sg_build_list(self, sizes);
    if (like->rank != 1)
        list = APPLY("Reshape", list, sg_build_list(self, sg_shape_of(like)));
    int64_t code = sg_type_code(like->type);
    return code == SG_INT64_CODE ? list
           : code                ? apply(self, "Cast", SG_NAMES(list), "to", code)
                                 : NULL;
}

/* -1 stands for a size only where the others are not 0. */
sg_shape sg_plain_target(const sg_survey *self, sg_shape from, sg_shape to) {
    sg_sizes *sizes = sg_walk_sizes(self->walk);
    sg_shape target = {0};
    size_t wild = SIZE_MAX, empty = 0;
    int64_t value;
    for (size_t i = 0; i < to.count; i++) {
        bool is_fixed = sg_size_constant(to.items[i], &value);
        bool is_copied = !is_fixed && i < from.count && from.items[i] == to.items[i];
        bool may_be_empty = !sg_size_proved(sg_gt(to.items[i], 0));
        SG_PUSH(self->job->work, target, is_copied ? sg_size_small(sizes, 0) : to.items[i]);
        empty += may_be_empty;
        if (!is_fixed && !is_copied &&
            (wild == SIZE_MAX || may_be_empty || !sg_follows_inputs(self, to.items[i])))
            wild = i;
    }
    if (wild != SIZE_MAX && empty == !sg_size_proved(sg_gt(to.items[wild], 0)))
        target.items[wild] = sg_size_small(sizes, -1);
    return target;
}

bool sg_reshape_instead(sg_survey *self, sg_draft_node *node, sg_shape from, sg_shape to) {
    sg_draft *draft = self->job->draft;
    const char *target = sg_build_list(self, sg_plain_target(self, from, to));
    if (!target)
        return false;
    sg_shape old;
    bool is_reshape = sg_is_op(&node->node, "Reshape");
    const char *before = !is_reshape ? node->node.op
                         : sg_known_items(sg_seen(self, sg_operand_name(&node->node, 1)), &old)
                             ? sg_sizes_text(self, old)
                             : "a computed target";
    sg_note_change(
        self->job, is_reshape ? SG_NEW_OPERAND : SG_NEW_OPERATOR, &node->node, before,
        sg_format(draft->work, "%s%s", is_reshape ? "" : "Reshape to ", sg_sizes_text(self, to)));
    sg_replace_operator(draft, node, "Reshape", SG_NAMES(node->node.inputs.items[0], target));
    return true;
}
