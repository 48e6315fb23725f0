/* The model's inputs as the contract's: a symbol for each `dim_param`, and the ranges. */
#include "guards/formats/onnx/onnx.h"

#include "guards/base/blame.h"
#include "guards/base/terms.h"
#include "guards/contract/retarget.h"
#include "guards/contract/ties.h"
#include "guards/formats/onnx/inputs.h"
#include "guards/formats/onnx/schema.h"
#include "solver/lang/lexer.h"
#include "solver/lang/parse.h"
#include "solver/lang/print.h"

typedef struct declarer {
    sg_work *work;
    sg_contract *contract;
    sg_scope *scope;
    sg_symbol_facts facts;
    sg_onnx_values inputs; /* those whose shapes are known */
    sg_strings labels;     /* the `dim_param`s, each once */
    sg_strings scalars;    /* the inputs whose values are sizes */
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

/* `past + 1` becomes `past_1`. */
static const char *stem_of(sg_work *work, const char *label) {
    sg_text stem = {0};
    for (const char *at = label; *at; at++)
        if (*at != ' ' || (at > label && sg_is_word(at[-1]) && sg_is_word(at[1])))
            sg_text_add_bytes(work, &stem, at, 1);
    return sg_text_string(&stem);
}

static void declare_names(declarer *self, bool plain) {
    for (size_t i = 0; i < self->inputs.count; i++) {
        const sg_onnx_shape *shape = sg_declared_shape(self->inputs.items[i]);
        for (size_t axis = 0; axis < shape->dims.count; axis++) {
            const char *name = sg_name_of_dim(shape->dims.items[axis]);
            if (!name || sg_is_identifier(name) != plain || sg_names_get(&self->facts.names, name))
                continue;
            sg_names_set(self->work, &self->facts.names, name,
                         declare_like(self, stem_of(self->work, name)));
            SG_PUSH(self->work, self->labels, name);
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
        else if (sg_name_of_dim(dim))
            dims[axis] = sg_names_get(&self->facts.names, dim->name);
        else
            dims[axis] = declare_like(self, sg_format(work, "%s_%zu", input->name, axis));
    }
    sg_scope_add_input(work, self->scope, input->name, dims, shape->dims.count);
}

/* A size that is declared as a number is enforced. Names are not: where intended ranges set two
 * dimensions of one name apart, the nodes decide whether they must agree. */
static void enforce_fixed_sizes(declarer *self, sg_input *input, const sg_onnx_shape *declared) {
    sg_work *work = self->work;
    const sg_term *const *given = input->dims;
    const sg_term **dims = sg_copy_in(work, &work->arena, given, input->rank * sizeof *dims);
    for (size_t axis = 0; axis < input->rank; axis++) {
        const sg_onnx_dim *dim = declared->dims.items[axis];
        if (dim->has_value && dim->value >= 0)
            dims[axis] = sg_term_small(work, &self->scope->terms, dim->value);
        if (dims[axis] == given[axis])
            continue;
        sg_origin *origin = SG_NEW(work, sg_origin, 1);
        *origin = (sg_origin){input->name, "Input", .action = "is given {}, and declared as {}"};
        SG_PUSH(work, origin->operands, (sg_operand){given, input->rank, false});
        SG_PUSH(work, origin->operands, (sg_operand){dims, input->rank, false});
        const sg_term *same =
            sg_term_binary(work, &self->scope->terms, SG_EQ, given[axis], dims[axis]);
        sg_contract_require(work, self->contract, (sg_guard){same, .origin = origin});
    }
    input->dims = dims;
}

static void note_open_ranges(const declarer *self, int64_t least) {
    sg_text names = {0};
    size_t count = 0;
    for (size_t i = 0; i < self->scope->symbols.count; i++) {
        const sg_symbol *symbol = &self->scope->symbols.items[i];
        if (!sg_names_get(&self->facts.given, symbol->name) &&
            !sg_names_get(&self->facts.recorded, symbol->name) && sg_int_is(symbol->min, least))
            sg_text_printf(self->work, &names, "%s%s", count++ ? ", " : "", symbol->name);
    }
    if (count)
        SG_PUSH(self->work, self->contract->notes,
                sg_format(self->work, "no range is given for %s, so %s %lld or more", names.data,
                          count == 1 ? "it is" : "each is", (long long)least));
}

static bool is_scalar_integer(const sg_onnx_value *input) {
    const sg_onnx_shape *shape = sg_declared_shape(input);
    for (size_t axis = 0; axis < shape->dims.count; axis++)
        if (!shape->dims.items[axis]->has_value || shape->dims.items[axis]->value != 1)
            return false;
    return sg_is_integral(sg_onnx_element_type(input->type->tensor->element));
}

/* A scalar input has a symbol for its value only if something is said of it. */
static void declare_scalars(declarer *self, const sg_intents *intents) {
    sg_work *work = self->work;
    for (size_t i = 0; i < self->inputs.count; i++) {
        const char *name = self->inputs.items[i]->name;
        if (!is_scalar_integer(self->inputs.items[i]) || sg_names_get(&self->facts.names, name))
            continue;
        const char *own = sg_fresh_name(work, self->scope, sg_format(work, "%s_value", name));
        if (!sg_intents_mention(intents, name) && !sg_intents_mention(intents, own))
            continue;
        bool is_truth =
            sg_onnx_element_type(self->inputs.items[i]->type->tensor->element).kind == SG_BOOLEANS;
        const sg_term *value = declare(self, own);
        sg_scope_set_bounds(work, self->scope, value->index, sg_int_of(0),
                            is_truth ? sg_int_of(1) : SG_INFINITY);
        sg_names_set(work, &self->facts.names, name, value);
        SG_PUSH(work, self->scalars, name);
    }
}

/* Each label has a symbol of its own. */
static declarer declare_plainly(sg_work *work, sg_contract *contract, const sg_onnx_model *model) {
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
    sg_index_list lengths = sg_cache_lengths(work, model, self.scope);
    for (size_t i = 0; i < lengths.count; i++)
        sg_scope_set_bounds(work, self.scope, lengths.items[i], sg_int_of(0), SG_INFINITY);
    return self;
}

static sg_onnx_start start_of(declarer *self, const sg_onnx_model *model, bool frees_numbers) {
    sg_work *work = self->work;
    const sg_term *const *images = sg_drop_tied_symbols(work, self->contract);
    self->scope = self->contract->scope;
    sg_onnx_start start = {.model = model};
    for (size_t i = 0; i < self->labels.count + self->scalars.count; i++) {
        bool is_label = i < self->labels.count;
        const char *name =
            is_label ? self->labels.items[i] : self->scalars.items[i - self->labels.count];
        const sg_term *term = sg_names_get(&self->facts.names, name);
        sg_names_set(work, is_label ? &start.sizes : &start.values, name,
                     images ? sg_substitute(work, &self->scope->terms, term, images) : term);
    }
    for (size_t i = 0; i < self->inputs.count; i++) {
        sg_input *input =
            sg_copy_in(work, &work->arena, &self->scope->inputs.items[i], sizeof *input);
        if (!frees_numbers)
            enforce_fixed_sizes(self, input, sg_declared_shape(self->inputs.items[i]));
        sg_names_set(work, &start.shapes, input->name, input);
    }
    return start;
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
    return sg_attempt(work, parse_size, &job) && job.term->type == SG_INTEGER &&
                   sg_symbols_of(work, job.term).count
               ? job.term
               : NULL;
}

/* A label may leave out a size that the graph ties it to, as `past + 1` does where the step has any
 * length. `probe` has the guards of the graph with a symbol for each label. */
static bool graph_disputes(const declarer *probe, const char *label) {
    sg_work *work = probe->work;
    sg_terms *terms = &probe->scope->terms;
    const sg_term *own = sg_names_get(&probe->facts.names, label);
    const sg_term *tie = sg_term_binary(work, terms, SG_EQ, own, parsed(work, probe->scope, label));
    sg_index_list named = sg_symbols_of(work, tie);
    for (size_t i = 0; i < probe->contract->guards.count; i++) {
        const sg_term *guard = probe->contract->guards.items[i].term;
        sg_index_list symbols = sg_symbols_of(work, guard);
        if (!sg_list_has(&symbols, own->index))
            continue;
        bool has_others = false;
        for (size_t j = 0; j < symbols.count; j++)
            has_others |= !sg_list_has(&named, symbols.items[j]);
        const sg_term *goal = sg_term_binary(work, terms, SG_AND, tie,
                                             has_others ? sg_fails(work, terms, guard) : guard);
        if (sg_search_within(work, probe->scope, goal, 5).outcome ==
            (has_others ? SG_FOUND : SG_NONE))
            return true;
    }
    return false;
}

/* `8*h` says that the size is a multiple, though `h` is new. `batch-size` is only a name. */
static const char *formula_with_new_name(const declarer *self, const char *label) {
    sg_work *work = self->work;
    sg_scope *trial = sg_scope_fork(work, self->scope);
    if (sg_declare_new_names(work, trial, &(sg_names){0}, label) != 1 || !strpbrk(label, "+* "))
        return NULL;
    const sg_term *term = parsed(work, trial, label);
    return term && sg_int_sign(
                       sg_linear_in(work, &trial->terms, term, trial->symbols.count - 1).factor) > 0
               ? sg_print(work, trial, term)
               : NULL;
}

static void intend_labels(declarer *self, const sg_onnx_model *model, sg_intents *intents) {
    sg_work *work = self->work;
    sg_contract probed = sg_contract_new(work);
    declarer probe = {0};
    for (size_t i = 0; i < self->labels.count; i++) {
        const char *label = self->labels.items[i];
        if (sg_is_identifier(label))
            continue;
        const sg_term *term = parsed(work, self->scope, label);
        const char *formula =
            term ? sg_print(work, self->scope, term) : formula_with_new_name(self, label);
        if (term && !probe.work) {
            probe = declare_plainly(work, &probed, model);
            sg_onnx_start start = start_of(&probe, model, false);
            sg_walk_graph(work, &probed, NULL, false, sg_walk_onnx, &start);
        }
        if (term && graph_disputes(&probe, label))
            SG_PUSH(work, self->contract->notes,
                    sg_format(work,
                              "the graph does not bear out the label `%s`, so it is only a name",
                              label));
        else if (formula)
            SG_PUSH(
                work, *intents,
                (sg_intent){label, .kind = SG_MEANT_FORMULA, .text = formula, .is_default = true});
    }
}

typedef struct record {
    const char *text;
    sg_intents intents;
} record;

static void read_record(sg_work *work, void *data) {
    static const char *const members[] = {"version", "dims", "assume", NULL};
    record *job = data;
    const cJSON *json =
        sg_read_object(work, sg_json_parse(work, job->text, strlen(job->text)), "it");
    sg_int version = sg_read_integer(work, sg_json_member(json, "version"), "`version`");
    if (!sg_int_is(version, SG_SIZES_VERSION))
        sg_fail(work, SG_INVALID, "it has version %s, and this release reads version %d",
                sg_int_string(work, version), SG_SIZES_VERSION);
    sg_check_members(work, json, "it", members);
    sg_intend_members(work, &job->intents, json);
}

static sg_intents recorded_intents(declarer *self, const sg_onnx_model *model) {
    sg_work *work = self->work;
    record job = {.text = sg_entry_value(&model->metadata, SG_SIZES_KEY)};
    if (!job.text)
        return job.intents;
    if (!sg_attempt(work, read_record, &job)) {
        SG_PUSH(
            work, self->contract->notes,
            sg_format(work, "the metadata `" SG_SIZES_KEY "` is ignored: %s", work->error.message));
        return (sg_intents){0};
    }
    sg_strings arguments = sg_intent_arguments(work, &job.intents);
    sg_text said = {0};
    for (size_t i = 1; i < arguments.count; i += 2)
        sg_text_printf(work, &said, "%s%s", i > 1 ? ", " : "", arguments.items[i]);
    if (said.length)
        SG_PUSH(work, self->contract->notes,
                sg_format(work, "the model records its sizes: %s", said.data));
    for (size_t i = 0; i < job.intents.count; i++)
        job.intents.items[i].is_default = true;
    return job.intents;
}

static sg_onnx_start declare_inputs(sg_work *work, sg_contract *contract,
                                    const sg_onnx_model *model, const sg_intents *given,
                                    bool frees_numbers) {
    declarer self = declare_plainly(work, contract, model);
    sg_intents intents = recorded_intents(&self, model);
    if (!intents.count)
        intend_labels(&self, model, &intents);
    for (size_t i = 0; i < given->count; i++)
        SG_PUSH(work, intents, given->items[i]);
    declare_scalars(&self, &intents);
    sg_apply_intents(work, contract, &intents, &self.facts);
    contract->guards.count = 0;
    sg_onnx_start start = start_of(&self, model, frees_numbers);
    note_open_ranges(&self, 0);
    note_open_ranges(&self, 1);
    return start;
}

sg_onnx_start sg_declare_onnx_inputs(sg_work *work, sg_contract *contract,
                                     const sg_onnx_model *model, const sg_intents *intents) {
    return declare_inputs(work, contract, model, intents, false);
}

sg_onnx_start sg_declare_freed_inputs(sg_work *work, sg_contract *contract,
                                      const sg_onnx_model *model, const sg_intents *intents) {
    return declare_inputs(work, contract, model, intents, true);
}
