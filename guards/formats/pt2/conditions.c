/* What an exported program requires of its symbols, sorted into guards and promises. */
#include "guards/base/blame.h"
#include "guards/base/terms.h"
#include "guards/formats/pt2/program.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/print.h"
#include "solver/search.h"

#include <string.h>

/* A run-time assert on data-dependent symbols. */
typedef struct promise {
    const sg_term *term;
    const char *choice; /* that of its graph */
} promise;

typedef struct conditions {
    sg_program *program;
    const char *text;   /* the one being read */
    const char *choice; /* that of its graph */
    const cJSON *node;  /* that asserts it, or NULL */
    SG_VECTOR(promise) promises;
    sg_table seen; /* the terms that were added */
    size_t float_asserts;
} conditions;

/* Guards that PyTorch has turned into shared or constant dimensions are left as `n == n`. */
static bool is_trivial(sg_work *work, const sg_term *term) {
    if (term->op == SG_EQ && term->args[0] == term->args[1] && !term->may_raise)
        return true;
    return !sg_symbols_of(work, term).count && sg_value_true(sg_eval(work, term, NULL));
}

static void add_guard(sg_work *work, conditions *self, const sg_term *term) {
    if (is_trivial(work, term) || !sg_term_set_add(work, &self->seen, term))
        return;
    sg_origin *origin = self->node ? SG_NEW(work, sg_origin, 1) : NULL;
    if (origin)
        *origin = sg_origin_of_saved_node(work, self->node);
    sg_contract_require(work, &self->program->contract,
                        (sg_guard){sg_program_show(work, self->program, term), .origin = origin});
}

/* The guard with each source, such as `L['flat_args'][2]`, under its name in the contract. */
static const char *with_input_names(sg_work *work, const sg_program *program, const char *guard) {
    sg_text text = {0};
    const char *at = guard;
    for (const char *source = strstr(at, "L["); source; source = strstr(at, "L[")) {
        sg_text_add_bytes(work, &text, at, (size_t)(source - at));
        at = source;
        const sg_leaf *leaf = sg_resolve_source(work, &program->signature, &at);
        if (!leaf)
            sg_fail(work, SG_INVALID, "it mentions something that is not among the inputs");
        bool is_number = sg_json_member(leaf->argument, "as_sym_int") != NULL;
        sg_text_printf(work, &text, "L['%s']%s", leaf->name, is_number ? ".size()[0]" : "");
    }
    sg_text_add(work, &text, at);
    return sg_text_string(&text);
}

static void read_guard(sg_work *work, void *data) {
    conditions *self = data;
    const char *text = with_input_names(work, self->program, self->text);
    const sg_term *term = sg_program_parse(work, self->program, text, SG_PYTHON);
    add_guard(work, self, term);
    /* A dimension that was static from the start has no guard at all. */
    if (term->op == SG_EQ && term->args[0]->op == SG_CONSTANT && term->args[0] == term->args[1])
        SG_PUSH(work, self->program->contract.notes,
                sg_format(work,
                          "tracing fixed a size that was left free (%s); if it should vary, "
                          "check it with --dim",
                          text));
}

static bool depends_on_data(sg_work *work, const sg_program *program, const sg_term *term) {
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++)
        if (!program->symbols.items[symbols.items[i]].in_inputs)
            return true;
    return false;
}

/* `count*width == 24` is what a reshape to a literal size leaves. A sum is no such sign: the parts
 * of a split rightly add up to a constant. */
static bool pins_product(const sg_term *term) {
    if (term->op != SG_EQ)
        return false;
    sg_op left = term->args[0]->op;
    sg_op right = term->args[1]->op;
    return (left == SG_MUL && right == SG_CONSTANT) || (left == SG_CONSTANT && right == SG_MUL);
}

static void read_assert(sg_work *work, void *data) {
    conditions *self = data;
    if (strstr(self->text, "Symbol('zuf")) {
        self->float_asserts++;
        return;
    }
    const sg_term *term = sg_program_parse(work, self->program, self->text, SG_SYMPY);
    bool is_joint = sg_symbols_of(work, term).count > 1;
    if (!depends_on_data(work, self->program, term) || (is_joint && pins_product(term)))
        add_guard(work, self, term);
    else if (sg_program_show(work, self->program, term) && sg_term_set_add(work, &self->seen, term))
        SG_PUSH(work, self->promises, (promise){term, self->choice});
}

static void read_or_list(sg_work *work, conditions *self, const char *text,
                         void (*read)(sg_work *, void *)) {
    self->text = text;
    if (!sg_attempt(work, read, self))
        SG_PUSH(work, self->program->contract.unread,
                sg_format(work, "%s: %s", text, work->error.message));
}

/* The condition of an `_assert_scalar` node, or NULL. */
static const char *asserted(const cJSON *graph, const cJSON *node) {
    const cJSON *argument =
        sg_json_member(cJSON_GetArrayItem(sg_json_member(node, "inputs"), 0), "arg");
    const cJSON *value = sg_json_member(argument, "as_sym_bool");
    const char *name = sg_json_member_text(value, "as_name");
    if (name)
        value = sg_json_member(sg_json_member(graph, "sym_bool_values"), name);
    const cJSON *constant = sg_json_member(value ? value : argument, "as_bool");
    if (cJSON_IsBool(constant))
        return cJSON_IsTrue(constant) ? "True" : "False";
    return sg_saved_expression(value);
}

static void read_asserts(sg_work *work, conditions *self, const cJSON *graph) {
    const cJSON *nodes = sg_json_member(graph, "nodes");
    SG_EACH (node, nodes) {
        const char *target = sg_json_member_text(node, "target");
        if (!target || !strstr(target, "._assert_scalar"))
            continue;
        const char *condition = asserted(graph, node);
        if (!condition)
            sg_fail(work, SG_INVALID, "the condition of a run-time assert is missing");
        self->node = node;
        read_or_list(work, self, condition, read_assert);
    }
}

/* The values of a data-dependent symbol that its range and the asserts on it alone leave. */
static sg_range promised_range(sg_work *work, const conditions *self, size_t index,
                               const sg_term_list *own) {
    const sg_program_symbol *symbol = &self->program->symbols.items[index];
    sg_range declared = sg_range_between(symbol->min, symbol->max);
    if (!own->count || sg_range_empty(&declared) || sg_range_single(&declared))
        return declared;
    sg_scope *scope = sg_scope_fork(work, self->program->scope);
    sg_scope_set_bounds(work, scope, index, symbol->min, symbol->max);
    for (size_t i = 0; i < own->count; i++)
        sg_scope_assume(work, scope, own->items[i]);
    return sg_estimate(work, scope, sg_term_symbol(work, &scope->terms, index));
}

static bool is_plain_bound(const sg_term *term) {
    return sg_op_compares(term->op) && term->op != SG_EQ && term->op != SG_NE &&
           term->args[0]->op == SG_SYMBOL && term->args[1]->op == SG_CONSTANT;
}

/* `unless` is NULL, or where the promise says nothing. */
static void add_promise(sg_work *work, sg_contract *contract, sg_guard said,
                        const sg_term *unless) {
    const char *text = said.text ? said.text : sg_print(work, contract->scope, said.term);
    SG_PUSH(work, contract->notes, sg_format(work, "assumed, and asserted at run time: %s", text));
    if (unless)
        said = (sg_guard){
            .term = sg_term_binary(work, &contract->scope->terms, SG_OR, unless, said.term)};
    sg_contract_assume(work, contract, said);
}

/* `own` are the asserts that mention no other symbol. Returns the values that they leave. */
static sg_range settle_count(sg_work *work, conditions *self, size_t index,
                             const sg_term_list *own) {
    sg_program *program = self->program;
    sg_contract *contract = &program->contract;
    const sg_program_symbol *symbol = &program->symbols.items[index];
    sg_range range = promised_range(work, self, index, own);
    bool pinned = sg_range_single(&range);
    if (!program->shown.items[index] && !symbol->name && !pinned)
        return range; /* left over from an earlier trace */
    const sg_term *count =
        sg_program_show(work, program, sg_term_symbol(work, &program->scope->terms, index));
    if (symbol->origin)
        SG_PUSH(work, contract->notes,
                sg_format(work, "%s is %s, which depends on the data (%s in PyTorch)",
                          contract->scope->symbols.items[count->index].name, symbol->origin,
                          program->scope->symbols.items[index].name));
    if (!pinned && sg_int_is(range.min, 2) && sg_require_nms_count(work, program, index))
        range.min = sg_int_of(0);
    bool says_more =
        sg_int_finite(range.max) || (sg_int_finite(range.min) && !sg_int_is(range.min, 0));
    if (pinned)
        sg_contract_require(work, contract,
                            sg_range_condition(work, contract->scope, count, range.min, range.max));
    else if (says_more)
        add_promise(work, contract,
                    sg_range_condition(work, contract->scope, count, range.min, range.max), NULL);
    for (size_t i = 0; !pinned && i < own->count; i++)
        if (!is_plain_bound(own->items[i]))
            add_promise(work, contract,
                        (sg_guard){.term = sg_program_show(work, program, own->items[i])}, NULL);
    return range;
}

/* `small <= large` with each count at the end of its range that favours it: a condition on the
 * input sizes without which no data keep it. NULL if there is no such end. */
static const sg_term *at_best(sg_work *work, sg_program *program, const sg_range *ranges, sg_op op,
                              const sg_term *small, const sg_term *large) {
    sg_terms *terms = &program->scope->terms;
    const sg_term *slack = sg_term_sub(work, terms, large, small);
    const sg_term **ends = SG_NEW(work, const sg_term *, program->symbols.count);
    sg_index_list symbols = sg_symbols_of(work, slack);
    for (size_t i = 0; i < symbols.count; i++) {
        size_t symbol = symbols.items[i];
        ends[symbol] = sg_term_symbol(work, terms, symbol);
        if (program->symbols.items[symbol].in_inputs)
            continue;
        int sign = sg_int_sign(sg_linear_in(work, terms, slack, symbol).factor);
        sg_int end = sign > 0 ? ranges[symbol].max : ranges[symbol].min;
        if (!sign || !sg_int_finite(end))
            return NULL;
        ends[symbol] = sg_term_int(work, terms, end);
    }
    return sg_substitute(work, terms, sg_term_binary(work, terms, op, small, large), ends);
}

/* Sizes at which no data keep a promise must be violations, and not fall out of the scope. Adds the
 * guard for that unless the archive's ranges prove it, and returns where it fails, or NULL. */
static const sg_term *require_room(sg_work *work, sg_program *program, const sg_range *ranges,
                                   const sg_term *term) {
    sg_contract *contract = &program->contract;
    sg_op op = term->op;
    sg_term_list failures = {0};
    for (size_t small = 0; small < 2; small++) {
        bool bounds =
            op == SG_EQ || (small ? op == SG_GE || op == SG_GT : op == SG_LE || op == SG_LT);
        const sg_term *room =
            bounds ? at_best(work, program, ranges, op == SG_LT || op == SG_GT ? SG_LT : SG_LE,
                             term->args[small], term->args[!small])
                   : NULL;
        if (!room || !sg_symbols_of(work, room).count)
            continue;
        room = sg_program_show(work, program, room);
        const sg_term *failure = sg_fails(work, &contract->scope->terms, room);
        sg_scope *bare = sg_scope_fork(work, contract->scope);
        sg_scope_forget_assumptions(work, bare);
        if (sg_search_within(work, bare, failure, 10).outcome == SG_NONE)
            continue;
        sg_contract_require(work, contract, (sg_guard){.term = room});
        SG_PUSH(work, failures, failure);
    }
    return failures.count ? sg_term_join(work, &contract->scope->terms, SG_OR, &failures) : NULL;
}

/* A promise in a region says nothing of the runs that do not enter it. */
static const sg_term *not_entered(sg_work *work, sg_contract *contract, sg_names *choices,
                                  const char *choice) {
    sg_scope *scope = contract->scope;
    if (!sg_names_get(choices, choice)) {
        sg_symbol runs = {sg_fresh_name(work, scope, choice), sg_int_of(0), sg_int_of(1),
                          .data_dependent = true};
        const sg_term *symbol =
            sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &runs));
        sg_names_set(work, choices, choice,
                     sg_term_with(work, &scope->terms, SG_EQ, symbol, sg_int_of(0)));
    }
    return sg_names_get(choices, choice);
}

static void settle_counts(sg_work *work, conditions *self) {
    sg_program *program = self->program;
    sg_term_list *own = SG_NEW_ZEROED(work, sg_term_list, program->symbols.count);
    sg_range *ranges = SG_NEW(work, sg_range, program->symbols.count);
    SG_VECTOR(promise) joint = {0};
    for (size_t i = 0; i < self->promises.count; i++) {
        sg_index_list symbols = sg_symbols_of(work, self->promises.items[i].term);
        if (symbols.count == 1)
            SG_PUSH(work, own[symbols.items[0]], self->promises.items[i].term);
        else
            SG_PUSH(work, joint, self->promises.items[i]);
    }
    for (size_t i = 0; i < program->symbols.count; i++)
        if (!program->symbols.items[i].in_inputs)
            ranges[i] = settle_count(work, self, i, &own[i]);
    sg_names choices = {0};
    for (size_t i = 0; i < joint.count; i++) {
        promise next = joint.items[i];
        const sg_term *unless = next.choice
                                    ? not_entered(work, &program->contract, &choices, next.choice)
                                    : require_room(work, program, ranges, next.term);
        add_promise(work, &program->contract,
                    (sg_guard){.term = sg_program_show(work, program, next.term)}, unless);
    }
}

void sg_read_conditions(sg_work *work, sg_program *program) {
    conditions self = {.program = program};
    const cJSON *guards = sg_json_member(program->model, "guards_code");
    if (guards)
        sg_read_array(work, guards, "`guards_code`");
    SG_EACH (guard, guards)
        read_or_list(work, &self, sg_read_string(work, guard, "an item of `guards_code`"),
                     read_guard);
    if (!guards)
        SG_PUSH(work, program->contract.unread,
                "the program's guards: it was saved without `guards_code`, as before PyTorch 2.9");
    for (int conditional = 0; conditional < 2; conditional++) {
        for (size_t i = 0; i < program->graphs.count; i++) {
            self.choice = program->graphs.items[i].choice;
            if (conditional == (self.choice != NULL))
                read_asserts(work, &self, program->graphs.items[i].json);
        }
    }
    settle_counts(work, &self);
    if (self.float_asserts)
        SG_PUSH(work, program->contract.notes,
                sg_format(work, "run-time asserts on floats from the data, left out: %zu",
                          self.float_asserts));
}
