/* A dimension stays tied to the others wherever the intended ranges allow that. Where they do not,
 * it gets a symbol of its own, and the tie becomes a guard. */
#include "guards/contract/retarget.h"

#include "guards/base/terms.h"
#include "guards/contract/targets.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/print.h"

typedef struct retargeting {
    sg_work *work;
    sg_contract *contract;
    sg_scope *scope;
    sg_symbol_facts *facts;
    sg_input *inputs; /* as they are to be */
} retargeting;

static bool within(sg_int value, sg_int min, sg_int max) {
    return !sg_int_less(value, min) && !sg_int_less(max, value);
}

static void require_range(retargeting *self, const sg_term *term, sg_int min, sg_int max) {
    sg_contract_require(self->work, self->contract,
                        sg_range_condition(self->work, self->scope, term, min, max));
}

static sg_value at_hints(sg_work *work, const sg_scope *scope, const sg_term *term) {
    sg_int *point = SG_NEW_ZEROED(work, sg_int, scope->symbols.count);
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[symbols.items[i]];
        if (!symbol->has_hint)
            return (sg_value){.kind = SG_VALUE_UNKNOWN};
        point[symbols.items[i]] = symbol->hint;
    }
    return sg_eval(work, term, point);
}

/* Gives the dimension a symbol of its own, which a guard ties to what the dimension was. */
static void detach(retargeting *self, const sg_target *place) {
    sg_work *work = self->work;
    sg_scope *scope = self->scope;
    const sg_intent *intent = place->intent;
    const sg_term *old = place->term;
    if (place->input < 0)
        sg_fail(work, SG_INVALID, "the range given for %s does not agree with the others",
                intent->key);
    sg_input *input = &self->inputs[place->input];
    sg_symbol symbol = {
        sg_fresh_name(work, scope, sg_format(work, "%s_%zu", input->name, place->axis)),
        intent->min, intent->max, intent->hint, .has_hint = intent->has_hint};
    sg_value example = at_hints(work, scope, old);
    if (!symbol.has_hint && example.kind == SG_VALUE_INTEGER) {
        symbol.hint = example.integer;
        symbol.has_hint = within(example.integer, intent->min, intent->max);
    }
    sg_names_set(work, &self->facts->given, symbol.name, intent);
    if (old->op == SG_SYMBOL && scope->symbols.items[old->index].origin == SG_ANY_SIZE) {
        sg_scope_redeclare(work, scope, old->index, &symbol);
        return;
    }
    const sg_term **dims = sg_copy_in(work, &work->arena, input->dims, input->rank * sizeof *dims);
    const sg_term *own =
        sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &symbol));
    dims[place->axis] = own;
    input->dims = dims;
    sg_contract_require(work, self->contract,
                        (sg_guard){.term = sg_term_binary(work, &scope->terms, SG_EQ, own, old)});
}

/* Guards the bounds of a symbol that the new ones reach past. */
static void keep_old_range(retargeting *self, size_t index, sg_int min, sg_int max) {
    const sg_symbol *symbol = &self->scope->symbols.items[index];
    const sg_term *term = sg_term_symbol(self->work, &self->scope->terms, index);
    bool fixed = symbol->mode == SG_STATIC && symbol->has_hint;
    sg_int low = fixed ? symbol->hint : symbol->min;
    sg_int high = fixed ? symbol->hint : symbol->max;
    if (sg_int_less(min, low) && sg_names_get(&self->facts->soft_minimums, symbol->name))
        low = SG_MINUS_INFINITY;
    if (sg_int_equal(low, high) && !sg_int_equal(min, max)) {
        require_range(self, term, low, high);
        return;
    }
    if (sg_int_less(min, low))
        require_range(self, term, low, SG_INFINITY);
    if (sg_int_less(high, max))
        require_range(self, term, SG_MINUS_INFINITY, high);
}

static void set_range(retargeting *self, const sg_intent *intent, const sg_affine *affine,
                      sg_int min, sg_int max) {
    keep_old_range(self, affine->symbol, min, max);
    sg_symbol symbol = self->scope->symbols.items[affine->symbol];
    sg_int least = intent->hint, most = intent->hint;
    sg_affine_invert(self->work, affine, &least, &most);
    if (intent->has_hint && sg_int_equal(least, most)) {
        symbol.hint = least;
        symbol.has_hint = true;
    }
    symbol.has_hint = symbol.has_hint && within(symbol.hint, min, max);
    symbol.mode = SG_STRICT;
    symbol.min = min;
    symbol.max = max;
    sg_scope_redeclare(self->work, self->scope, affine->symbol, &symbol);
    sg_names_set(self->work, &self->facts->given, symbol.name, intent);
}

static void retarget_affine(retargeting *self, const sg_target *place, const sg_affine *affine) {
    sg_work *work = self->work;
    const sg_symbol *symbol = &self->scope->symbols.items[affine->symbol];
    sg_int min = place->intent->min, max = place->intent->max;
    sg_affine_invert(work, affine, &min, &max);
    bool given = sg_names_get(&self->facts->given, symbol->name);
    bool agrees = sg_int_equal(min, symbol->min) && sg_int_equal(max, symbol->max);
    if (symbol->origin != SG_DECLARED || symbol->data_dependent || sg_int_less(max, min) ||
        (given && !agrees)) {
        detach(self, place);
        return;
    }
    if (!given)
        set_range(self, place->intent, affine, min, max);
    if (!sg_int_is(affine->factor, 1) && place->input >= 0)
        SG_PUSH(work, self->contract->notes,
                sg_format(work, "%s.shape[%zu] is declared as %s, so only sizes of that form count",
                          self->inputs[place->input].name, place->axis,
                          sg_print(work, self->scope, place->term)));
}

/* A constant, or a dimension such as `a + b` that other dimensions determine. */
static void retarget_derived(retargeting *self, const sg_target *place) {
    sg_work *work = self->work;
    const sg_intent *intent = place->intent;
    sg_range range = sg_range_of(place->term->integer);
    if (place->term->op != SG_CONSTANT) {
        sg_scope *bare = sg_scope_fork(work, self->scope);
        sg_scope_forget_assumptions(work, bare);
        range = sg_estimate(work, bare, place->term);
    }
    bool reaches_past = sg_int_less(intent->min, range.min) || sg_int_less(range.max, intent->max);
    if (reaches_past && place->input >= 0)
        detach(self, place);
    else if (sg_int_less(range.min, intent->min) || sg_int_less(intent->max, range.max))
        sg_contract_assume(
            work, self->contract,
            sg_range_condition(work, self->scope, place->term, intent->min, intent->max));
}

void sg_apply_intents(sg_work *work, sg_contract *contract, const sg_intents *intents,
                      sg_symbol_facts *facts) {
    if (!intents->count)
        return;
    for (size_t i = 0; i < contract->variants.count; i++)
        sg_apply_intents(work, contract->variants.items[i], intents, &(sg_symbol_facts){0});
    sg_scope *scope = contract->scope;
    retargeting self = {work, contract, scope, facts,
                        sg_copy_in(work, &work->arena, scope->inputs.items,
                                   scope->inputs.count * sizeof(sg_input))};
    sg_targets targets = sg_find_targets(work, contract, intents, &facts->names);
    /* Symbols first, so that what derives from them is compared with their new ranges. */
    enum {
        NAMED_SYMBOLS,
        SYMBOLS,
        MULTIPLES,
        OTHERS
    };
    for (int pass = NAMED_SYMBOLS; pass <= OTHERS; pass++) {
        for (size_t i = 0; i < targets.count; i++) {
            const sg_target *place = &targets.items[i];
            sg_affine affine;
            int kind = !sg_match_increasing(work, &scope->terms, place->term, &affine) ? OTHERS
                       : place->term->op != SG_SYMBOL                                  ? MULTIPLES
                       : place->input < 0 ? NAMED_SYMBOLS
                                          : SYMBOLS;
            if (kind == pass && kind == OTHERS)
                retarget_derived(&self, place);
            else if (kind == pass)
                retarget_affine(&self, place, &affine);
        }
    }
    sg_scope_reshape(work, scope, self.inputs);
}
