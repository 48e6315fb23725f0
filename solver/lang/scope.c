#include "solver/lang/scope.h"

#include "solver/base/limits.h"
#include "solver/base/text.h"
#include "solver/lang/eval.h"
#include "solver/lang/lexer.h"

#include <string.h>

/* An item of the name tables. */
typedef struct {
    size_t index, length;
    char text[];
} name_entry;

sg_scope *sg_scope_new(sg_work *work, sg_arena *arena) {
    sg_scope *scope = sg_alloc_in(work, arena, sizeof *scope);
    *scope = (sg_scope){.terms.arena = arena};
    return scope;
}

sg_scope *sg_scope_fork(sg_work *work, const sg_scope *parent) {
    return sg_scope_fork_in(work, &work->arena, parent);
}

sg_scope *sg_scope_fork_in(sg_work *work, sg_arena *arena, const sg_scope *parent) {
    sg_scope *fork = sg_copy_in(work, arena, parent, sizeof *parent);
    fork->terms = (sg_terms){arena, &parent->terms, {0}, parent->terms.next_id};
    fork->parent = parent;
    fork->symbol_names = fork->input_names = fork->definition_names = (sg_table){0};
    fork->symbols.capacity = fork->inputs.capacity = fork->definitions.capacity = 0;
    fork->facts.capacity = fork->point.capacity = fork->protected_values = 0;
    fork->mentions.extensible = false;
    return fork;
}

/* `table` is the offset of a table of names in a scope, and `count` the number of such things. */
static ptrdiff_t find_name(const sg_scope *scope, size_t table, size_t count, const char *name,
                           size_t length) {
    uint64_t hash = sg_hash_bytes(name, length);
    for (; scope; scope = scope->parent) {
        sg_probe probe = sg_table_probe((const sg_table *)((const char *)scope + table), hash);
        for (const name_entry *entry; (entry = sg_probe_next(&probe));)
            if (entry->length == length && entry->index < count &&
                memcmp(entry->text, name, length) == 0)
                return (ptrdiff_t)entry->index;
    }
    return -1;
}

ptrdiff_t sg_scope_find_symbol(const sg_scope *scope, const char *name, size_t length) {
    return find_name(scope, offsetof(sg_scope, symbol_names), scope->symbols.count, name, length);
}

ptrdiff_t sg_scope_find_input(const sg_scope *scope, const char *name, size_t length) {
    return find_name(scope, offsetof(sg_scope, input_names), scope->inputs.count, name, length);
}

ptrdiff_t sg_scope_find_definition(const sg_scope *scope, const char *name, size_t length) {
    size_t count = scope->definitions.count;
    return count ? find_name(scope, offsetof(sg_scope, definition_names), count, name, length) : -1;
}

/* Returns the scope's own copy of the name. */
static const char *add_name(sg_work *work, sg_scope *scope, sg_table *names, const char *name,
                            size_t index) {
    size_t length = strlen(name);
    name_entry *entry = sg_alloc_in(work, scope->terms.arena, sizeof *entry + length + 1);
    *entry = (name_entry){index, length};
    memcpy(entry->text, name, length + 1);
    sg_table_add(work, scope->terms.arena, names, sg_hash_bytes(name, length), entry);
    sg_tick(work, 4);
    return entry->text;
}

size_t sg_scope_declare(sg_work *work, sg_scope *scope, const sg_symbol *symbol) {
    if (symbol->origin == SG_DECLARED && !sg_is_identifier(symbol->name))
        sg_fail(work, SG_INVALID,
                "'%s' cannot name a symbol: use letters, digits and underscores, and no keyword",
                symbol->name);
    if (sg_scope_find_symbol(scope, symbol->name, strlen(symbol->name)) >= 0)
        sg_fail(work, SG_INVALID, "the symbol '%s' is already declared", symbol->name);
    if (sg_scope_find_definition(scope, symbol->name, strlen(symbol->name)) >= 0)
        sg_fail(work, SG_INVALID, "'%s' already names an expression", symbol->name);
    if (sg_int_less(symbol->max, symbol->min))
        sg_fail(work, SG_CONTRADICTION, "'%s' has no value: its min %s is above its max %s",
                symbol->name, sg_int_string(work, symbol->min), sg_int_string(work, symbol->max));
    if (scope->symbols.count >= SG_MAX_SYMBOLS)
        sg_fail(work, SG_LIMIT, "a scope may have at most %d symbols", SG_MAX_SYMBOLS);
    sg_arena *arena = scope->terms.arena;
    sg_symbol kept = *symbol;
    kept.name = add_name(work, scope, &scope->symbol_names, symbol->name, scope->symbols.count);
    kept.min = sg_int_copy(work, arena, symbol->min);
    kept.max = sg_int_copy(work, arena, symbol->max);
    kept.hint = symbol->has_hint ? sg_int_copy(work, arena, symbol->hint) : sg_int_of(0);
    SG_PUSH_IN(work, arena, scope->symbols, kept);
    scope->settled = false;
    return scope->symbols.count - 1;
}

void sg_scope_define(sg_work *work, sg_scope *scope, const sg_definition *definition) {
    sg_definition kept = *definition;
    if (!sg_is_identifier(kept.name))
        sg_fail(
            work, SG_INVALID,
            "'%s' cannot name an expression: use letters, digits and underscores, and no keyword",
            kept.name);
    if (sg_scope_find_symbol(scope, kept.name, strlen(kept.name)) >= 0 ||
        sg_scope_find_definition(scope, kept.name, strlen(kept.name)) >= 0)
        sg_fail(work, SG_INVALID, "`let` cannot use the name '%s', which is taken", kept.name);
    if (scope->definitions.count >= SG_MAX_SYMBOLS)
        sg_fail(work, SG_LIMIT, "a scope may name at most %d expressions", SG_MAX_SYMBOLS);
    kept.name =
        add_name(work, scope, &scope->definition_names, kept.name, scope->definitions.count);
    kept.text = sg_copy_string(work, scope->terms.arena, kept.text, strlen(kept.text));
    SG_PUSH_IN(work, scope->terms.arena, scope->definitions, kept);
}

/* A symbol to change in place. Borrowed symbols are copied first. */
static sg_symbol *own_symbol(sg_work *work, sg_scope *scope, size_t index) {
    if (!scope->symbols.capacity)
        scope->symbols.items =
            sg_grow(work, scope->terms.arena, scope->symbols.items, scope->symbols.count,
                    sizeof(sg_symbol), &scope->symbols.capacity);
    scope->settled = false;
    return &scope->symbols.items[index];
}

void sg_scope_redeclare(sg_work *work, sg_scope *scope, size_t index, const sg_symbol *symbol) {
    sg_symbol changed = *symbol, *own = own_symbol(work, scope, index);
    changed.is_size = own->is_size;
    changed.name = strcmp(own->name, symbol->name) == 0
                       ? own->name
                       : add_name(work, scope, &scope->symbol_names, symbol->name, index);
    *own = changed;
    scope->point.count = scope->facts_at_point = 0;
}

static void add_fact(sg_work *work, sg_scope *scope, sg_fact fact) {
    if (scope->facts.count >= SG_MAX_FACTS)
        sg_fail(work, SG_LIMIT, "a scope may have at most %d assumptions", SG_MAX_FACTS);
    if (scope->mentions.facts > scope->facts.count) /* some were dropped */
        scope->mentions = (sg_mentions){0};
    SG_PUSH_IN(work, scope->terms.arena, scope->facts, fact);
    scope->settled = false;
}

static void require_size(sg_work *work, sg_scope *scope, const sg_term *dim) {
    if (dim->op == SG_SYMBOL) {
        if (!scope->symbols.items[dim->index].is_size) {
            own_symbol(work, scope, dim->index)->is_size = true;
            scope->sizes_marked++;
        }
        return;
    }
    if (dim->op == SG_CONSTANT && !dim->integer.big && dim->integer.small >= 0)
        return;
    sg_terms *terms = &scope->terms;
    const sg_term *low = sg_term_binary(work, terms, SG_LE, sg_term_small(work, terms, 0), dim);
    const sg_term *high =
        sg_term_binary(work, terms, SG_LE, dim, sg_term_small(work, terms, INT64_MAX));
    add_fact(work, scope, (sg_fact){sg_term_binary(work, terms, SG_AND, low, high), SG_IMPLICIT});
}

const char *sg_input_expression(sg_work *work, const char *input, const char *attribute) {
    if (sg_is_identifier(input))
        return sg_format(work, "%s%s", input, attribute);
    sg_text text = {0};
    sg_text_add(work, &text, "L['");
    for (const char *c = input; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7F || *c == '\'' || *c == '\\')
            sg_text_printf(work, &text, "\\x%02x", (unsigned)*c);
        else
            sg_text_add_bytes(work, &text, c, 1);
    }
    sg_text_printf(work, &text, "']%s", attribute);
    return text.data;
}

static const sg_term *any_size(sg_work *work, sg_scope *scope, const char *input, size_t axis) {
    sg_symbol symbol = {.name =
                            sg_input_expression(work, input, sg_format(work, ".shape[%zu]", axis)),
                        .min = sg_int_of(0),
                        .max = SG_INFINITY,
                        .origin = SG_ANY_SIZE};
    return sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &symbol));
}

void sg_scope_add_input(sg_work *work, sg_scope *scope, const char *name,
                        const sg_term *const *dims, size_t rank) {
    if (sg_scope_find_input(scope, name, strlen(name)) >= 0)
        sg_fail(work, SG_INVALID, "the input '%s' is already declared", name);
    sg_arena *arena = scope->terms.arena;
    const sg_term **kept = sg_alloc_in(work, arena, rank * sizeof(const sg_term *));
    for (size_t axis = 0; axis < rank; axis++) {
        kept[axis] = dims[axis] ? dims[axis] : any_size(work, scope, name, axis);
        require_size(work, scope, kept[axis]);
        sg_tick(work, 1);
    }
    name = add_name(work, scope, &scope->input_names, name, scope->inputs.count);
    SG_PUSH_IN(work, arena, scope->inputs, (sg_input){name, kept, rank});
}

void sg_scope_reshape(sg_work *work, sg_scope *scope, const sg_input *inputs) {
    sg_scope before = *scope;
    scope->inputs.items =
        sg_copy_in(work, scope->terms.arena, inputs, before.inputs.count * sizeof *inputs);
    scope->inputs.capacity = scope->facts.count = scope->facts.capacity = 0;
    scope->point.count = scope->facts_at_point = 0;
    for (size_t i = 0; i < scope->symbols.count; i++)
        own_symbol(work, scope, i)->is_size = false;
    for (size_t i = 0; i < scope->inputs.count; i++)
        for (size_t axis = 0; axis < inputs[i].rank; axis++)
            require_size(work, scope, inputs[i].dims[axis]);
    for (size_t i = 0; i < before.facts.count; i++)
        if (before.facts.items[i].assumption != SG_IMPLICIT)
            add_fact(work, scope, before.facts.items[i]);
}

void sg_scope_assume(sg_work *work, sg_scope *scope, const sg_term *fact) {
    add_fact(work, scope, (sg_fact){fact, (ptrdiff_t)scope->assumption_count});
    scope->assumption_count++;
}

void sg_scope_set_bounds(sg_work *work, sg_scope *scope, size_t symbol, sg_int min, sg_int max) {
    sg_symbol *changed = own_symbol(work, scope, symbol);
    changed->min = sg_int_copy(work, scope->terms.arena, min);
    changed->max = sg_int_copy(work, scope->terms.arena, max);
}

void sg_scope_fix_at_hint(sg_work *work, sg_scope *scope, size_t symbol) {
    sg_symbol old = scope->symbols.items[symbol];
    if (old.has_hint)
        sg_scope_set_bounds(work, scope, symbol, sg_int_max(old.min, old.hint),
                            sg_int_min(old.max, old.hint));
}

void sg_scope_forget_assumptions(sg_work *work, sg_scope *scope) {
    sg_scope before = *scope;
    scope->facts.count = scope->facts.capacity = scope->assumption_count = 0;
    scope->facts_at_point = 0;
    for (size_t i = 0; i < before.facts.count; i++) {
        if (before.facts.items[i].assumption != SG_IMPLICIT)
            continue;
        add_fact(work, scope, before.facts.items[i]);
        scope->facts_at_point += i < before.facts_at_point;
    }
    scope->settled = false;
}

static void mark_sizes(sg_scope *scope) {
    for (size_t i = 0; i < scope->symbols.count; i++)
        scope->symbols.items[i].is_size = false;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        for (size_t axis = 0; axis < input->rank; axis++)
            if (input->dims[axis]->op == SG_SYMBOL)
                scope->symbols.items[input->dims[axis]->index].is_size = true;
    }
}

void sg_scope_roll_back(sg_scope *scope, const sg_scope *earlier) {
    sg_table_roll_back(&scope->terms.table, &earlier->terms.table);
    sg_table_roll_back(&scope->symbol_names, &earlier->symbol_names);
    sg_table_roll_back(&scope->input_names, &earlier->input_names);
    sg_table_roll_back(&scope->definition_names, &earlier->definition_names);
    sg_mentions_roll_back(&scope->mentions, &earlier->mentions);
    for (size_t i = scope->old_values.count; i-- > earlier->old_values.count;)
        if (scope->old_values.items[i].symbol < earlier->point.count)
            earlier->point.items[scope->old_values.items[i].symbol] =
                scope->old_values.items[i].value;
    bool has_more_sizes = scope->sizes_marked > earlier->sizes_marked;
    *scope = *earlier;
    if (has_more_sizes && scope->symbols.capacity) /* a later input may have marked them in place */
        mark_sizes(scope);
}

bool sg_scope_has_point(sg_work *work, const sg_scope *scope, const sg_int *point) {
    for (size_t i = 0; i < scope->symbols.count; i++)
        if (!sg_symbol_allows(&scope->symbols.items[i], point[i]))
            return false;
    return sg_scope_facts_hold(work, scope, 0, point);
}

bool sg_scope_facts_hold(sg_work *work, const sg_scope *scope, size_t first, const sg_int *point) {
    size_t count = scope->facts.count - first;
    if (!count)
        return true;
    sg_arena_mark mark = sg_arena_here(&work->arena);
    const sg_term **facts = SG_NEW(work, const sg_term *, count);
    for (size_t i = 0; i < count; i++)
        facts[i] = scope->facts.items[first + i].term;
    sg_tape tape = sg_tape_of(work, facts, count);
    sg_value *values = SG_NEW(work, sg_value, tape.count);
    sg_eval_steps(work, &tape, 0, tape.count, point, values);
    bool all = true;
    for (size_t i = 0; i < count; i++)
        all &= sg_value_true(values[tape.roots[i]]);
    sg_arena_release(&work->arena, mark);
    return all;
}
