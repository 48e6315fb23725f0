#include "guards/contract/ties.h"

#include "guards/base/blame.h"
#include "guards/base/terms.h"
#include "solver/lang/lexer.h"
#include "solver/lang/parse.h"
#include "solver/lang/print.h"

#include <string.h>

/* The next name from `*at` on that is no function, member or quoted text; or NULL. */
static const char *next_name(const char *text, const char **at, size_t *length) {
    while (**at) {
        const char *word = *at, *closing = strchr("'\"", *word) ? strchr(word + 1, *word) : NULL;
        *length = sg_word_length(word);
        *at = closing ? closing + 1 : word + (*length ? *length : 1);
        if (*length && !sg_is_digit(*word) && **at != '(' && (word == text || word[-1] != '.'))
            return word;
    }
    return NULL;
}

static bool stands_alone(const char *after) {
    return *after != '.' && *after != '[';
}

bool sg_intents_mention(const sg_intents *intents, const char *name) {
    for (size_t i = 0; i < intents->count; i++) {
        const sg_intent *intent = &intents->items[i];
        if (intent->key && intent->kind != SG_MEANT_RANK && strcmp(intent->key, name) == 0)
            return true;
        size_t length;
        for (const char *at = intent->text, *word;
             at && (word = next_name(intent->text, &at, &length));)
            if (stands_alone(at) && length == strlen(name) && memcmp(word, name, length) == 0)
                return true;
    }
    return false;
}

size_t sg_declare_new_names(sg_work *work, sg_scope *scope, const sg_names *names,
                            const char *text) {
    size_t length, before = scope->symbols.count;
    for (const char *at = text, *word; (word = next_name(text, &at, &length));) {
        const char *name = sg_copy_string(work, &work->arena, word, length);
        if (stands_alone(at) && sg_is_identifier(name) && !sg_names_get(names, name) &&
            sg_scope_find_symbol(scope, word, length) < 0 &&
            sg_scope_find_input(scope, word, length) < 0)
            sg_scope_declare(work, scope, &(sg_symbol){name, sg_int_of(1), .max = SG_INFINITY});
    }
    return scope->symbols.count - before;
}

sg_ties sg_ties_new(sg_work *work, sg_contract *contract, sg_names *names) {
    return (sg_ties){work, contract, names, .first_new = contract->scope->symbols.count};
}

/* The term without tied symbols. */
static const sg_term *resolved(sg_ties *self, const sg_term *term) {
    sg_scope *scope = self->contract->scope;
    while (self->images.count < scope->symbols.count)
        SG_PUSH(self->work, self->images,
                sg_term_symbol(self->work, &scope->terms, self->images.count));
    return sg_substitute(self->work, &scope->terms, term, self->images.items);
}

/* Spells out what the language lacks: `x.0`, and names such as a scalar input's. */
static const char *expanded(sg_ties *self, const char *text) {
    sg_work *work = self->work;
    const sg_scope *scope = self->contract->scope;
    sg_text out = {0};
    size_t length;
    const char *copied = text;
    for (const char *at = text, *word; (word = next_name(text, &at, &length));) {
        const char *name = sg_copy_string(work, &work->arena, word, length);
        const sg_term *term = stands_alone(at) && sg_scope_find_symbol(scope, word, length) < 0
                                  ? sg_names_get(self->names, name)
                                  : NULL;
        size_t digits = *at == '.' ? strspn(at + 1, "0123456789") : 0;
        if (!term && !digits)
            continue;
        sg_text_add_bytes(work, &out, copied, (size_t)(word - copied));
        if (term)
            sg_text_printf(work, &out, "(%s)", sg_print(work, scope, term));
        else
            sg_text_printf(work, &out, "%s.shape[%.*s]", name, (int)digits, at + 1);
        copied = at += term ? 0 : digits + 1;
    }
    sg_text_add(work, &out, copied);
    return sg_text_string(&out);
}

typedef struct parsing {
    sg_ties *ties;
    const sg_intent *intent;
    const sg_term *term;
} parsing;

static void parse_text(sg_work *work, void *data) {
    parsing *job = data;
    bool is_fact = job->intent->kind == SG_MEANT_FACT;
    const sg_term *term =
        sg_parse(work, job->ties->contract->scope, expanded(job->ties, job->intent->text),
                 SG_PYTHON, is_fact ? SG_AS_TRUTH : SG_AS_SIZE);
    if (term->type != (is_fact ? SG_TRUTH : SG_INTEGER))
        sg_fail(work, SG_INVALID, is_fact ? "it is no condition" : "it is no integer");
    job->term = resolved(job->ties, term);
}

static const sg_term *parsed(sg_ties *self, const sg_intent *intent) {
    parsing job = {self, intent, NULL};
    sg_in_place(self->work,
                intent->key ? sg_format(self->work, "%s=%s", intent->key, intent->text)
                            : sg_format(self->work, "the assumption `%s`", intent->text),
                parse_text, &job);
    return job.term;
}

void sg_assume_intent(sg_ties *self, const sg_intent *fact) {
    parsing job = {self, fact, NULL};
    if (!fact->is_default || sg_attempt(self->work, parse_text, &job))
        sg_contract_assume(self->work, self->contract, (sg_guard){.term = parsed(self, fact)});
}

static bool mentions(sg_work *work, const sg_term *term, size_t symbol) {
    sg_index_list symbols = sg_symbols_of(work, term);
    return sg_list_has(&symbols, symbol);
}

static size_t dimensions_with(sg_work *work, const sg_scope *scope, size_t symbol) {
    size_t count = 0;
    for (size_t i = 0; i < scope->inputs.count; i++)
        for (size_t axis = 0; axis < scope->inputs.items[i].rank; axis++)
            count += mentions(work, scope->inputs.items[i].dims[axis], symbol);
    return count;
}

/* Writes the dimensions without tied symbols, and `formula` at `place` unless that is NULL. */
static void reshape(sg_ties *self, const sg_target *place, const sg_term *formula) {
    sg_work *work = self->work;
    sg_scope *scope = self->contract->scope;
    sg_input *inputs =
        sg_copy_in(work, &work->arena, scope->inputs.items, scope->inputs.count * sizeof *inputs);
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_term **dims = sg_substitute_each(work, &scope->terms, inputs[i].dims,
                                                  inputs[i].rank, self->images.items);
        if (place && place->input == (ptrdiff_t)i)
            dims[place->axis] = formula;
        inputs[i].dims = dims;
    }
    sg_scope_reshape(work, scope, inputs);
}

/* In `height=32*h` the new symbol starts with the range and the example that `height` had. */
static void inherit(sg_ties *self, const sg_symbol *old, const sg_term *formula, size_t first_new) {
    sg_scope *scope = self->contract->scope;
    sg_affine affine;
    if (!sg_match_increasing(self->work, &scope->terms, formula, &affine) ||
        affine.symbol < first_new)
        return;
    sg_symbol symbol = scope->symbols.items[affine.symbol];
    sg_int min = sg_int_max(old->min, sg_int_of(0)), max = old->max;
    sg_int least = old->hint, most = old->hint;
    sg_affine_invert(self->work, &affine, &min, &max);
    sg_affine_invert(self->work, &affine, &least, &most);
    min = sg_int_max(min, sg_int_of(0));
    if (sg_int_less(max, min))
        return;
    symbol.min = min;
    symbol.max = max;
    symbol.hint = least;
    symbol.has_hint = old->has_hint && sg_int_equal(least, most);
    sg_scope_redeclare(self->work, scope, affine.symbol, &symbol);
}

static void replace_symbol(sg_ties *self, size_t index, const sg_term *formula) {
    sg_scope *scope = self->contract->scope;
    self->images.items[index] = formula;
    for (size_t i = 0; i < self->images.count; i++)
        if (self->images.items[i]->op != SG_SYMBOL || self->images.items[i]->index != i)
            sg_names_set(self->work, self->names, scope->symbols.items[i].name,
                         self->images.items[i] = resolved(self, self->images.items[i]));
    reshape(self, NULL, NULL);
}

/* The dimension alone takes the formula, and a guard ties that to what it was. */
static void set_apart(sg_ties *self, const sg_target *place, const sg_term *old,
                      const sg_term *formula) {
    sg_work *work = self->work;
    sg_scope *scope = self->contract->scope;
    reshape(self, place, formula);
    sg_index_list symbols = sg_symbols_of(work, old);
    for (size_t i = 0; i < symbols.count; i++)
        if (!dimensions_with(work, scope, symbols.items[i]))
            sg_fail(work, SG_INVALID, "%s is declared as %s; give the formula for %s instead",
                    place->intent->key, sg_print(work, scope, old),
                    scope->symbols.items[symbols.items[i]].name);
    sg_contract_require(
        work, self->contract,
        (sg_guard){.term = sg_term_binary(work, &scope->terms, SG_EQ, formula, old)});
}

/* A dimension's formula stands for its symbol everywhere, unless formulas tell the two apart. */
static void tie_one(sg_ties *self, const sg_target *place) {
    sg_work *work = self->work;
    sg_scope *scope = self->contract->scope;
    const sg_intent *intent = place->intent;
    const sg_term *old = resolved(
        self, place->input < 0 ? place->term : scope->inputs.items[place->input].dims[place->axis]);
    const sg_symbol symbol =
        old->op == SG_SYMBOL ? scope->symbols.items[old->index] : (sg_symbol){0};
    if (intent->is_default && (!symbol.name || sg_intents_mention(&self->given, symbol.name)))
        return;
    size_t first_new = scope->symbols.count;
    sg_declare_new_names(work, scope, self->names, intent->text);
    const sg_term *formula = parsed(self, intent);
    if (!intent->is_default)
        SG_PUSH(work, self->formulas, formula);
    if (formula == old)
        return;
    bool is_whole = symbol.name && !mentions(work, formula, old->index);
    if (is_whole && place->input >= 0 && dimensions_with(work, scope, old->index) > 1)
        is_whole = !sg_intents_mention(&self->given, symbol.name);
    if (is_whole) {
        inherit(self, &symbol, formula, first_new);
        replace_symbol(self, old->index, formula);
    } else if (place->input >= 0) {
        set_apart(self, place, old, formula);
    } else if (symbol.name || scope->symbols.count > first_new) {
        sg_fail(work, SG_INVALID, "%s cannot be %s, since it is %s", intent->key, intent->text,
                symbol.name ? "part of that formula" : sg_print(work, scope, old));
    } else {
        sg_contract_assume(
            work, self->contract,
            (sg_guard){.term = sg_term_binary(work, &scope->terms, SG_EQ, old, formula)});
    }
}

void sg_tie(sg_ties *self, sg_intents *formulas) {
    for (size_t i = 0; i < formulas->count; i++)
        if (!formulas->items[i].is_default)
            SG_PUSH(self->work, self->given, formulas->items[i]);
    for (size_t before = SIZE_MAX; formulas->count && formulas->count < before;) {
        before = formulas->count;
        sg_intents unknown = {0};
        sg_targets targets =
            sg_find_targets(self->work, self->contract, formulas, self->names, &unknown);
        for (size_t i = 0; i < targets.count; i++)
            tie_one(self, &targets.items[i]);
        *formulas = unknown;
    }
}

void sg_resolve_target(sg_ties *self, sg_target *place) {
    place->term = resolved(self, place->term);
    for (size_t i = 0; i < self->formulas.count; i++)
        if (resolved(self, self->formulas.items[i]) == place->term)
            place->input = -1;
}

const sg_term **sg_substitute_each(sg_work *work, sg_terms *terms, const sg_term *const *list,
                                   size_t count, const sg_term *const *images) {
    const sg_term **copies = SG_NEW(work, const sg_term *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = list[i] ? sg_substitute(work, terms, list[i], images) : NULL;
    return copies;
}

static const sg_origin *moved_origin(sg_work *work, sg_terms *terms, const sg_origin *old,
                                     const sg_term *const *images) {
    sg_origin *origin = sg_copy_in(work, &work->arena, old, sizeof *old);
    origin->meant = old->meant ? sg_substitute(work, terms, old->meant, images) : NULL;
    origin->operands.count = origin->operands.capacity = 0;
    for (size_t i = 0; i < old->operands.count; i++) {
        sg_operand operand = old->operands.items[i];
        operand.dims = sg_substitute_each(work, terms, operand.dims, operand.rank, images);
        SG_PUSH(work, origin->operands, operand);
    }
    return origin;
}

/* For each symbol, the assumption `symbol == formula` that ties it, or NULL. NULL if none is. */
static const sg_term **find_ties(sg_work *work, const sg_scope *scope) {
    const sg_term **ties = NULL;
    for (size_t i = 0; i < scope->facts.count; i++) {
        const sg_term *fact = scope->facts.items[i].term;
        if (fact->op != SG_EQ || fact->args[0]->op != SG_SYMBOL)
            continue;
        size_t index = fact->args[0]->index;
        sg_index_list others = sg_symbols_of(work, fact->args[1]);
        bool is_tie = scope->symbols.items[index].origin != SG_LAYOUT &&
                      !scope->symbols.items[index].data_dependent && others.count &&
                      fact->args[1]->type == SG_INTEGER && !dimensions_with(work, scope, index) &&
                      !(ties && ties[index]);
        for (size_t j = 0; is_tie && j < others.count; j++)
            is_tie = dimensions_with(work, scope, others.items[j]);
        if (is_tie && !ties)
            ties = SG_NEW_ZEROED(work, const sg_term *, scope->symbols.count);
        if (is_tie)
            ties[index] = fact;
    }
    return ties;
}

const sg_term *const *sg_drop_tied_symbols(sg_work *work, sg_contract *contract) {
    for (size_t i = 0; i < contract->variants.count; i++)
        sg_drop_tied_symbols(work, contract->variants.items[i]);
    const sg_scope *old = contract->scope;
    const sg_term **ties = find_ties(work, old);
    if (!ties)
        return NULL;
    sg_scope *scope = contract->scope = sg_scope_new(work, &work->arena);
    sg_terms *terms = &scope->terms;
    const sg_term **images = SG_NEW_ZEROED(work, const sg_term *, old->symbols.count);
    for (size_t i = 0; i < old->symbols.count; i++)
        if (!ties[i])
            images[i] =
                sg_term_symbol(work, terms, sg_scope_declare(work, scope, &old->symbols.items[i]));
    for (size_t i = 0; i < old->symbols.count; i++)
        if (ties[i])
            images[i] = sg_substitute(work, terms, ties[i]->args[1], images);
    for (size_t i = 0; i < old->inputs.count; i++) {
        const sg_input *input = &old->inputs.items[i];
        sg_scope_add_input(work, scope, input->name,
                           sg_substitute_each(work, terms, input->dims, input->rank, images),
                           input->rank);
    }
    contract->assumptions = (sg_strings){0};
    for (size_t i = 0; i < old->facts.count; i++) {
        const sg_term *fact = sg_substitute(work, terms, old->facts.items[i].term, images);
        bool is_empty = fact->op == SG_EQ && fact->args[0] == fact->args[1];
        if (old->facts.items[i].assumption != SG_IMPLICIT && !is_empty)
            sg_contract_assume(work, contract, (sg_guard){.term = fact});
    }
    for (size_t i = 0; i < contract->guards.count; i++) {
        sg_guard *guard = &contract->guards.items[i];
        *guard =
            (sg_guard){sg_substitute(work, terms, guard->term, images), NULL,
                       guard->origin ? moved_origin(work, terms, guard->origin, images) : NULL};
    }
    for (size_t i = 0; i < contract->unexamined.count; i++) {
        const sg_term **unless = &contract->unexamined.items[i].unless;
        *unless = *unless ? sg_substitute(work, terms, *unless, images) : NULL;
    }
    contract->dialect = SG_PYTHON;
    return images;
}
