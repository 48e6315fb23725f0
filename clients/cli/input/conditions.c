/* What an exported program requires of its symbols, sorted into guards and promises. */
#include "clients/cli/input/bytes.h"
#include "clients/cli/input/program.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/rewrite.h"

#include <string.h>

typedef struct conditions {
    sg_program *program;
    const char *text;      /* the one being read */
    sg_term_list promises; /* asserts on data-dependent symbols */
    sg_table seen;         /* the terms that were added */
    size_t float_asserts;
} conditions;

static bool is_new(sg_work *work, conditions *self, const sg_term *term) {
    uint64_t hash = sg_hash_step(0, term->id);
    sg_probe probe = sg_table_probe(&self->seen, hash);
    for (const void *item = sg_probe_next(&probe); item; item = sg_probe_next(&probe))
        if (item == term)
            return false;
    sg_table_add(work, &work->arena, &self->seen, hash, term);
    return true;
}

/* Guards that PyTorch has turned into shared or constant dimensions are left as `n == n`. */
static bool is_trivial(sg_work *work, const sg_term *term) {
    if (term->op == SG_EQ && term->args[0] == term->args[1] && !term->may_raise)
        return true;
    return !sg_symbols_of(work, term).count && sg_value_true(sg_eval(work, term, NULL));
}

static void add_guard(sg_work *work, conditions *self, const sg_term *term) {
    if (!is_trivial(work, term) && is_new(work, self, term))
        sg_draft_add(work, &self->program->draft, "guards",
                     sg_program_print(work, self->program, term));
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
        SG_PUSH(work, self->program->draft.notes,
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
    else if (sg_program_print(work, self->program, term) && is_new(work, self, term))
        SG_PUSH(work, self->promises, term);
}

static void read_or_list(sg_work *work, conditions *self, const char *text,
                         void (*read)(sg_work *, void *)) {
    self->text = text;
    if (!sg_attempt(work, read, self))
        SG_PUSH(work, self->program->draft.unread,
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
        if (condition)
            read_or_list(work, self, condition, read_assert);
        else
            SG_PUSH(work, self->program->draft.unread,
                    "a run-time assert whose condition was not saved");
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
    return term->op >= SG_LT && term->op <= SG_GE && term->args[0]->op == SG_SYMBOL &&
           term->args[1]->op == SG_CONSTANT;
}

static void add_promise(sg_work *work, sg_draft *draft, const char *promise) {
    sg_draft_add(work, draft, "assume", promise);
    SG_PUSH(work, draft->notes, sg_format(work, "assumed, and asserted at run time: %s", promise));
}

/* `own` are the asserts that mention no other symbol. */
static void settle_count(sg_work *work, conditions *self, size_t index, const sg_term_list *own) {
    sg_program *program = self->program;
    sg_range range = promised_range(work, self, index, own);
    bool pinned = sg_range_single(&range);
    if (!program->symbols.items[index].shown && !pinned)
        return; /* left over from an earlier trace */
    const char *name =
        sg_program_print(work, program, sg_term_symbol(work, &program->scope->terms, index));
    const char *origin = program->symbols.items[index].origin;
    if (origin)
        SG_PUSH(work, program->draft.notes,
                sg_format(work, "%s is %s, which depends on the data (%s in PyTorch)", name, origin,
                          program->scope->symbols.items[index].name));
    if (pinned) {
        sg_draft_add(work, &program->draft, "guards",
                     sg_range_condition(work, name, range.min, range.max));
        return;
    }
    bool says_more =
        sg_int_finite(range.max) || (sg_int_finite(range.min) && !sg_int_is(range.min, 0));
    if (says_more)
        add_promise(work, &program->draft, sg_range_condition(work, name, range.min, range.max));
    for (size_t i = 0; i < own->count; i++)
        if (!is_plain_bound(own->items[i]))
            add_promise(work, &program->draft, sg_program_print(work, program, own->items[i]));
}

static void settle_counts(sg_work *work, conditions *self) {
    sg_program *program = self->program;
    sg_term_list *own = SG_NEW_ZEROED(work, sg_term_list, program->symbols.count);
    sg_term_list joint = {0};
    for (size_t i = 0; i < self->promises.count; i++) {
        sg_index_list symbols = sg_symbols_of(work, self->promises.items[i]);
        sg_term_list *list = symbols.count == 1 ? &own[symbols.items[0]] : &joint;
        SG_PUSH(work, *list, self->promises.items[i]);
    }
    for (size_t i = 0; i < program->symbols.count; i++)
        if (!program->symbols.items[i].in_inputs)
            settle_count(work, self, i, &own[i]);
    for (size_t i = 0; i < joint.count; i++)
        add_promise(work, &program->draft, sg_program_print(work, program, joint.items[i]));
}

void sg_read_conditions(sg_work *work, sg_program *program) {
    conditions self = {.program = program};
    const cJSON *guards = sg_json_member(program->model, "guards_code");
    SG_EACH (guard, guards)
        read_or_list(work, &self, sg_read_string(work, guard, "an item of `guards_code`"),
                     read_guard);
    if (!guards)
        SG_PUSH(work, program->draft.unread,
                "the program's guards: it was saved without `guards_code`, as before PyTorch 2.9");
    for (size_t i = 0; i < program->graphs.count; i++)
        read_asserts(work, &self, program->graphs.items[i]);
    settle_counts(work, &self);
    if (self.float_asserts)
        SG_PUSH(work, program->draft.notes,
                sg_format(work, "run-time asserts on floats from the data, left out: %zu",
                          self.float_asserts));
}
