/* The model's inputs as the contract's: a symbol for each `dim_param`, and the ranges. */
#include "guards/formats/onnx/onnx.h"

#include "guards/base/blame.h"
#include "guards/base/terms.h"
#include "guards/contract/retarget.h"
#include "solver/lang/lexer.h"
#include "solver/lang/parse.h"

typedef struct declarer {
    sg_work *work;
    sg_contract *contract;
    sg_scope *scope;
    sg_symbol_facts facts;
    sg_onnx_values inputs; /* those whose shapes are known */
} declarer;

static const sg_term *declare(declarer *self, const char *name) {
    sg_symbol symbol = {name, sg_int_of(1), .max = SG_INFINITY};
    size_t index = sg_scope_declare(self->work, self->scope, &symbol);
    sg_names_set(self->work, &self->facts.soft_minimums, name, name);
    return sg_term_symbol(self->work, &self->scope->terms, index);
}

static const sg_term *declare_like(declarer *self, const char *text) {
    return declare(self, sg_fresh_name(self->work, self->scope, text));
}

/* NULL for a fixed size, and for what converters write where a size has no name. */
static const char *name_of(const sg_onnx_dim *dim) {
    const char *name = dim->has_value && dim->value >= 0 ? NULL : dim->name;
    bool is_blank = !name || !*name || strcmp(name, "?") == 0 || strcmp(name, "None") == 0 ||
                    strcmp(name, "-1") == 0;
    return is_blank ? NULL : name;
}

typedef struct reading {
    sg_scope *scope;
    const char *text;
    const sg_term *term;
} reading;

static void parse_size(sg_work *work, void *data) {
    reading *job = data;
    job->term = sg_parse(work, job->scope, job->text, SG_SYMPY, SG_AS_SIZE);
}

static const sg_term *parsed(sg_work *work, sg_scope *scope, const char *text) {
    reading job = {scope, text, NULL};
    return sg_attempt(work, parse_size, &job) && job.term->type == SG_INTEGER ? job.term : NULL;
}

/* The first name in the text that is no symbol and no function, or NULL. */
static const char *new_name_in(const declarer *self, const char *text) {
    for (size_t length; *text; text += length ? length : 1) {
        length = sg_word_length(text);
        if (length && !sg_is_digit(*text) && text[length] != '(' &&
            sg_scope_find_symbol(self->scope, text, length) < 0)
            return sg_copy_string(self->work, &self->work->arena, text, length);
    }
    return NULL;
}

/* `past + seq` and `8*h` are expressions, even if one name is new. `batch-size` is a name. */
static const sg_term *expression_of(declarer *self, const char *text) {
    sg_work *work = self->work;
    const char *name = new_name_in(self, text);
    if (!name)
        return parsed(work, self->scope, text);
    if (!sg_is_identifier(name) || !strpbrk(text, "+* "))
        return NULL;
    sg_scope *trial = sg_scope_fork(work, self->scope);
    size_t index =
        sg_scope_declare(work, trial, &(sg_symbol){name, sg_int_of(1), .max = SG_INFINITY});
    const sg_term *term = parsed(work, trial, text);
    if (!term || sg_int_sign(sg_linear_in(work, &trial->terms, term, index).factor) <= 0)
        return NULL;
    declare(self, name);
    return parsed(work, self->scope, text);
}

static void declare_names(declarer *self, bool plain) {
    for (size_t i = 0; i < self->inputs.count; i++) {
        const sg_onnx_shape *shape = sg_declared_shape(self->inputs.items[i]);
        for (size_t axis = 0; axis < shape->dims.count; axis++) {
            const char *name = name_of(shape->dims.items[axis]);
            if (!name || sg_is_identifier(name) != plain || sg_names_get(&self->facts.names, name))
                continue;
            const sg_term *term = plain ? NULL : expression_of(self, name);
            sg_names_set(self->work, &self->facts.names, name,
                         term ? term : declare_like(self, name));
        }
    }
}

static void add_input(declarer *self, const sg_onnx_value *input) {
    sg_work *work = self->work;
    const sg_onnx_shape *shape = sg_declared_shape(input);
    const sg_term **dims = SG_NEW(work, const sg_term *, shape->dims.count);
    for (size_t axis = 0; axis < shape->dims.count; axis++) {
        const sg_onnx_dim *dim = shape->dims.items[axis];
        if (dim->has_value && dim->value >= 0)
            dims[axis] = sg_term_small(work, &self->scope->terms, dim->value);
        else if (name_of(dim))
            dims[axis] = sg_names_get(&self->facts.names, dim->name);
        else
            dims[axis] = declare_like(self, sg_format(work, "%s_%zu", input->name, axis));
    }
    sg_scope_add_input(work, self->scope, input->name, dims, shape->dims.count);
}

/* A size that is declared as a number is enforced. Names are not: where intended ranges set two
 * dimensions of one name apart, the nodes decide whether they must agree. */
static sg_input *enforce_fixed_sizes(declarer *self, const sg_input *declared) {
    sg_work *work = self->work;
    sg_input *input = SG_NEW(work, sg_input, 1);
    *input = self->scope->inputs
                 .items[sg_scope_find_input(self->scope, declared->name, strlen(declared->name))];
    const sg_term *const *given = input->dims;
    const sg_term **dims = sg_copy_in(work, &work->arena, given, input->rank * sizeof *dims);
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (declared->dims[axis]->op != SG_CONSTANT || dims[axis] == declared->dims[axis])
            continue;
        dims[axis] = declared->dims[axis];
        sg_origin *origin = SG_NEW(work, sg_origin, 1);
        *origin = (sg_origin){input->name, "Input", .action = "is given {}, and declared as {}"};
        SG_PUSH(work, origin->operands, (sg_operand){given, input->rank, false});
        SG_PUSH(work, origin->operands, (sg_operand){dims, input->rank, false});
        const sg_term *same =
            sg_term_binary(work, &self->scope->terms, SG_EQ, given[axis], dims[axis]);
        sg_contract_require(work, self->contract, (sg_guard){same, .origin = origin});
    }
    input->dims = dims;
    return input;
}

static void note_open_ranges(const declarer *self) {
    sg_text names = {0};
    size_t count = 0;
    for (size_t i = 0; i < self->scope->symbols.count; i++) {
        const char *name = self->scope->symbols.items[i].name;
        if (!sg_names_get(&self->facts.given, name))
            sg_text_printf(self->work, &names, "%s%s", count++ ? ", " : "", name);
    }
    if (count)
        SG_PUSH(self->work, self->contract->notes,
                sg_format(self->work, "no range is given for %s, so %s 1 or more", names.data,
                          count == 1 ? "it is" : "each is"));
}

sg_onnx_start sg_declare_onnx_inputs(sg_work *work, sg_contract *contract,
                                     const sg_onnx_model *model, const sg_intents *intents) {
    declarer self = {work, contract, .scope = contract->scope};
    const sg_onnx_graph *graph = model->graph;
    sg_names weights = {0};
    for (size_t i = 0; i < graph->initializers.count; i++)
        sg_names_set(work, &weights, graph->initializers.items[i]->name, graph);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const sg_onnx_value *input = graph->inputs.items[i];
        if (sg_declared_shape(input) && !sg_names_get(&weights, input->name))
            SG_PUSH(work, self.inputs, input);
    }
    declare_names(&self, true);
    declare_names(&self, false);
    for (size_t i = 0; i < self.inputs.count; i++)
        add_input(&self, self.inputs.items[i]);
    const sg_input *declared = sg_copy_in(work, &work->arena, self.scope->inputs.items,
                                          self.inputs.count * sizeof *declared);
    sg_apply_intents(work, contract, intents, &self.facts);
    contract->guards.count = 0;
    sg_onnx_start start = {model, .sizes = self.facts.names};
    for (size_t i = 0; i < self.inputs.count; i++)
        sg_names_set(work, &start.shapes, declared[i].name,
                     enforce_fixed_sizes(&self, &declared[i]));
    note_open_ranges(&self);
    return start;
}
