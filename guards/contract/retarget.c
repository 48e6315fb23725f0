/* A dimension stays tied to the others wherever the intended ranges allow that. Where they do not,
 * it gets a symbol of its own, and the tie becomes a guard. */
#include "guards/contract/retarget.h"

#include "guards/base/terms.h"
#include "guards/contract/ties.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/print.h"

typedef struct retargeting {
    sg_work *work;
    sg_contract *contract;
    sg_scope *scope;
    sg_symbol_facts *facts;
    sg_input *inputs; /* as they are to be */
    sg_ties ties;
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
    /* A size that tracing fixed has left a note. */
    static const sg_origin never_dynamic = {
        .advice = "This dimension was exported as a plain number. Export again with a Dim for it "
                  "in dynamic_shapes."};
    bool is_static = old->op == SG_CONSTANT && self->contract->framework == SG_PYTORCH &&
                     !self->contract->notes.count;
    sg_contract_require(work, self->contract,
                        (sg_guard){sg_term_binary(work, &scope->terms, SG_EQ, own, old),
                                   .origin = is_static ? &never_dynamic : NULL});
}

/* Guards the bounds of a symbol that the new ones reach past. */
static void keep_old_range(retargeting *self, size_t index, sg_int min, sg_int max) {
    if (index >= self->ties.first_new)
        return;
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
    sg_int low = sg_int_max(min, symbol->min), high = sg_int_min(max, symbol->max);
    if (given && place->input < 0 && !sg_int_less(high, low)) {
        set_range(self, place->intent, affine, low, high);
        return;
    }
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

static void retarget(retargeting *self, const sg_target *place) {
    sg_affine affine;
    if (sg_match_increasing(self->work, &self->scope->terms, place->term, &affine))
        retarget_affine(self, place, &affine);
    else
        retarget_derived(self, place);
}

/* Beside a range an example is only the hint. */
static void set_example(retargeting *self, sg_target place) {
    sg_work *work = self->work;
    sg_affine affine;
    if (place.input >= 0)
        place.term = self->inputs[place.input].dims[place.axis];
    sg_index_list symbols = sg_symbols_of(work, place.term);
    bool has_range = false;
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_intent *given =
            sg_names_get(&self->facts->given, self->scope->symbols.items[symbols.items[i]].name);
        has_range |= given && given->kind == SG_MEANT_RANGE && !given->is_default;
    }
    if (!has_range) {
        retarget(self, &place);
    } else if (sg_match_increasing(work, &self->scope->terms, place.term, &affine)) {
        sg_symbol symbol = self->scope->symbols.items[affine.symbol];
        sg_int least = place.intent->hint, most = least;
        sg_affine_invert(work, &affine, &least, &most);
        if (!sg_int_equal(least, most) || !within(least, symbol.min, symbol.max))
            sg_fail(work, SG_INVALID, "--optShapes puts %s outside the range that is given for it",
                    place.intent->key);
        symbol.hint = least;
        symbol.has_hint = true;
        sg_scope_redeclare(work, self->scope, affine.symbol, &symbol);
    }
}

/* Symbols go first, so that what derives from them is compared with their new ranges. */
typedef enum turn {
    NAMED_SYMBOLS,
    SYMBOLS,
    MULTIPLES,
    NARROWINGS, /* by name, of what an earlier intent has given a range */
    OTHERS,
    EXAMPLES
} turn;

static turn turn_of(retargeting *self, const sg_target *place, bool *is_ranged) {
    sg_affine affine;
    if (place->intent->kind == SG_MEANT_EXAMPLE)
        return EXAMPLES;
    if (!sg_match_increasing(self->work, &self->scope->terms, place->term, &affine))
        return OTHERS;
    bool is_second = is_ranged[affine.symbol];
    is_ranged[affine.symbol] = true;
    if (is_second && place->input < 0)
        return NARROWINGS;
    return place->term->op != SG_SYMBOL ? MULTIPLES : place->input < 0 ? NAMED_SYMBOLS : SYMBOLS;
}

static void set_ranges(retargeting *self, const sg_intents *intents, sg_intents *unknown) {
    sg_work *work = self->work;
    sg_scope *scope = self->scope;
    self->inputs =
        sg_copy_in(work, &work->arena, scope->inputs.items, scope->inputs.count * sizeof(sg_input));
    sg_targets targets =
        sg_find_targets(work, self->contract, intents, &self->facts->names, unknown);
    bool *is_ranged = SG_NEW_ZEROED(work, bool, scope->symbols.count);
    turn *turns = SG_NEW(work, turn, targets.count);
    for (size_t i = 0; i < targets.count; i++) {
        sg_resolve_target(&self->ties, &targets.items[i]);
        turns[i] = turn_of(self, &targets.items[i], is_ranged);
    }
    for (turn now = NAMED_SYMBOLS; now <= EXAMPLES; now++) {
        for (size_t i = 0; i < targets.count; i++) {
            if (turns[i] == now && now == EXAMPLES)
                set_example(self, targets.items[i]);
            else if (turns[i] == now)
                retarget(self, &targets.items[i]);
        }
    }
    sg_scope_reshape(work, scope, self->inputs);
}

/* A tied symbol takes the range of its formula. Its own is a guard, unless the user gave it. */
static void release_tied_symbols(retargeting *self) {
    sg_work *work = self->work;
    for (size_t i = 0; i < self->ties.images.count; i++) {
        const sg_term *image = self->ties.images.items[i];
        if (image->op == SG_SYMBOL && image->index == i)
            continue;
        sg_symbol symbol = self->scope->symbols.items[i];
        sg_scope *bare = sg_scope_fork(work, self->scope);
        sg_scope_forget_assumptions(work, bare);
        sg_range range = sg_estimate(work, bare, image);
        range.min = sg_int_max(range.min, sg_int_of(0));
        range.max = sg_int_less(range.max, sg_int_of(INT64_MAX)) ? range.max : SG_INFINITY;
        if (sg_names_get(&self->facts->given, symbol.name))
            sg_contract_assume(
                work, self->contract,
                sg_range_condition(work, self->scope, image, symbol.min, symbol.max));
        else
            keep_old_range(self, i, range.min, range.max);
        symbol = (sg_symbol){symbol.name, range.min, sg_int_max(range.min, range.max),
                             .origin = symbol.origin};
        sg_scope_redeclare(work, self->scope, i, &symbol);
        sg_terms *terms = &self->scope->terms;
        const sg_term *tie =
            sg_term_binary(work, terms, SG_EQ, sg_term_symbol(work, terms, i), image);
        sg_contract_assume(work, self->contract, (sg_guard){.term = tie});
    }
}

static sg_intents of_kinds(sg_work *work, const sg_intents *intents, bool formulas, bool defaults) {
    sg_intents some = {0};
    for (size_t i = 0; i < intents->count; i++) {
        const sg_intent *intent = &intents->items[i];
        if (intent->kind != SG_MEANT_FACT && (intent->kind == SG_MEANT_FORMULA) == formulas &&
            intent->is_default == defaults)
            SG_PUSH(work, some, *intent);
    }
    return some;
}

/* Ties and ranges make new symbols, which an intent that named nothing may then name. */
static void apply_all(retargeting *self, const sg_intents *intents) {
    sg_work *work = self->work;
    sg_intents formulas = of_kinds(work, intents, true, false),
               ranges = of_kinds(work, intents, false, false),
               own_formulas = of_kinds(work, intents, true, true),
               own_ranges = of_kinds(work, intents, false, true);
    sg_tie(&self->ties, &formulas);
    sg_tie(&self->ties, &own_formulas);
    sg_tie(&self->ties, &formulas);
    set_ranges(self, &own_ranges, &(sg_intents){0});
    self->facts->recorded = self->facts->given;
    self->facts->given = (sg_names){0};
    for (size_t before = SIZE_MAX; formulas.count + ranges.count < before;) {
        before = formulas.count + ranges.count;
        sg_intents unknown = {0};
        set_ranges(self, &ranges, &unknown);
        ranges = unknown;
        sg_tie(&self->ties, &formulas);
    }
    if (formulas.count || ranges.count)
        sg_refuse_intent(work, self->scope, formulas.count ? formulas.items : ranges.items);
}

void sg_apply_intents(sg_work *work, sg_contract *contract, const sg_intents *intents,
                      sg_symbol_facts *facts) {
    if (!intents->count)
        return;
    for (size_t i = 0; i < contract->variants.count; i++)
        sg_apply_intents(work, contract->variants.items[i], intents, &(sg_symbol_facts){0});
    retargeting self = {work, contract, contract->scope, facts,
                        .ties = sg_ties_new(work, contract, &facts->names)};
    apply_all(&self, intents);
    release_tied_symbols(&self);
    for (size_t i = 0; i < intents->count; i++)
        if (intents->items[i].kind == SG_MEANT_FACT)
            sg_assume_intent(&self.ties, &intents->items[i]);
    contract->declared_by = sg_intent_arguments(work, intents);
}
