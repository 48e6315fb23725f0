/* Makes a contract declare the intended ranges, and turns what it declared before into guards.
 *
 * A dimension stays tied to the others wherever the intended ranges allow that. Where they do not,
 * it gets a symbol of its own, and the tie becomes a guard. */
#include "clients/cli/input/bytes.h"
#include "clients/cli/input/draft.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/parse.h"
#include "solver/lang/rewrite.h"

#include <string.h>

typedef struct target {
    const sg_intent *intent;
    const char *input;
    size_t dim;
    const sg_term *term;
    const char *text; /* the dimension as the contract spells it */
} target;

typedef struct retargeting {
    sg_draft *draft;
    sg_scope *scope; /* without assumptions */
    bool *intended;  /* by symbol: some intent has set its range */
} retargeting;

/* Graphs call the input `d.k.0` `d_k_0`. */
static bool same_when_flattened(const char *name, const char *flat) {
    while (*name && (*name == *flat || (*name == '.' && *flat == '_'))) {
        name++;
        flat++;
    }
    return !*name && !*flat;
}

static size_t find_input(sg_work *work, const sg_scope *scope, const char *name) {
    ptrdiff_t exact = sg_scope_find_input(scope, name, strlen(name));
    if (exact >= 0)
        return (size_t)exact;
    sg_text names = {0};
    for (size_t i = 0; i < scope->inputs.count; i++) {
        if (same_when_flattened(scope->inputs.items[i].name, name))
            return i;
        sg_text_printf(work, &names, "%s%s", i ? ", " : "", scope->inputs.items[i].name);
    }
    sg_fail(work, SG_INVALID, "a range is given for `%s`, but the inputs are: %s", name,
            names.data ? names.data : "none");
}

static target locate(sg_work *work, const sg_scope *scope, const sg_scope_spec *spec,
                     const sg_intent *intent) {
    size_t index = find_input(work, scope, intent->input);
    const sg_input *input = &scope->inputs.items[index];
    int64_t rank = (int64_t)input->rank;
    if (intent->rank && intent->rank != input->rank)
        sg_fail(work, SG_INVALID, "`%s` has %zu dimensions, but its intended shapes have %zu",
                input->name, input->rank, intent->rank);
    if (intent->dim < -rank || intent->dim >= rank)
        sg_fail(work, SG_INVALID, "a range is given for dimension %lld of `%s`, whose rank is %zu",
                (long long)intent->dim, input->name, input->rank);
    size_t dim = (size_t)(intent->dim < 0 ? intent->dim + rank : intent->dim);
    return (target){intent, input->name, dim, input->dims[dim],
                    spec->inputs.items[index].dims[dim]};
}

static bool within(sg_int value, sg_int min, sg_int max) {
    return !sg_int_less(value, min) && !sg_int_less(max, value);
}

static cJSON *symbols_of(sg_work *work, const retargeting *self) {
    cJSON *contract = self->draft->contract;
    if (sg_json_member(contract, "symbols"))
        return sg_json_member(contract, "symbols");
    sg_json_remove(contract, "symbols");
    return sg_json_put(contract, "symbols", sg_json_object(work));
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
static void detach(sg_work *work, retargeting *self, const target *place) {
    const sg_intent *intent = place->intent;
    const char *wanted = sg_format(work, "%s_%zu", place->input, place->dim);
    sg_symbol symbol = {.min = intent->min, .max = intent->max};
    symbol.name = sg_fresh_name(work, self->scope, wanted);
    sg_value example = at_hints(work, self->scope, place->term);
    sg_scope_declare(work, self->scope, &symbol);

    cJSON *json = sg_json_put(symbols_of(work, self), symbol.name, sg_json_object(work));
    sg_set_bound(work, json, "min", intent->min);
    sg_set_bound(work, json, "max", intent->max);
    if (example.kind == SG_VALUE_INTEGER && within(example.integer, intent->min, intent->max))
        sg_set_bound(work, json, "hint", example.integer);
    else if (intent->has_hint)
        sg_set_bound(work, json, "hint", intent->hint);

    cJSON *dims = sg_json_member(sg_json_member(self->draft->contract, "inputs"), place->input);
    cJSON *dim = cJSON_IsArray(dims) ? cJSON_GetArrayItem(dims, (int)place->dim) : dims;
    dim->type = (dim->type & ~0xFF) | cJSON_String;
    dim->valuestring = sg_duplicate(work, symbol.name);
    if (strcmp(place->text, "_") != 0) {
        bool plain = !place->text[sg_word_length(place->text)];
        sg_draft_add(work, self->draft, "guards",
                     sg_format(work, plain ? "%s == %s" : "%s == (%s)", symbol.name, place->text));
    }
}

static bool minimum_is_unchecked(const sg_draft *draft, const char *name) {
    for (size_t i = 0; i < draft->unchecked_minimums.count; i++)
        if (strcmp(draft->unchecked_minimums.items[i], name) == 0)
            return true;
    return false;
}

/* Guards the bounds of `symbol` that the new ones reach past. */
static void keep_old_range(sg_work *work, sg_draft *draft, const sg_symbol *symbol, sg_int min,
                           sg_int max) {
    bool fixed = symbol->mode == SG_STATIC && symbol->has_hint;
    sg_int low = fixed ? symbol->hint : symbol->min;
    sg_int high = fixed ? symbol->hint : symbol->max;
    if (sg_int_less(min, low) && minimum_is_unchecked(draft, symbol->name)) {
        SG_PUSH(work, draft->notes,
                sg_format(work,
                          "PyTorch traced with %s >= %s. It lets smaller sizes run, but any "
                          "branch on them left no guard, so test them yourself",
                          symbol->name, sg_int_string(work, low)));
        low = SG_MINUS_INFINITY;
    }
    if (sg_int_equal(low, high) && !sg_int_equal(min, max)) {
        sg_draft_add(work, draft, "guards", sg_range_condition(work, symbol->name, low, high));
        return;
    }
    if (sg_int_less(min, low))
        sg_draft_add(work, draft, "guards",
                     sg_range_condition(work, symbol->name, low, SG_INFINITY));
    if (sg_int_less(high, max))
        sg_draft_add(work, draft, "guards",
                     sg_range_condition(work, symbol->name, SG_MINUS_INFINITY, high));
}

static void set_range(sg_work *work, retargeting *self, size_t index, sg_int min, sg_int max) {
    sg_symbol symbol = self->scope->symbols.items[index];
    keep_old_range(work, self->draft, &symbol, min, max);
    cJSON *json = sg_json_member(symbols_of(work, self), symbol.name);
    if (!cJSON_IsObject(json)) {
        sg_json_remove(symbols_of(work, self), symbol.name);
        json = sg_json_put(symbols_of(work, self), symbol.name, sg_json_object(work));
    }
    sg_json_remove(json, "mode");
    sg_set_bound(work, json, "min", min);
    sg_set_bound(work, json, "max", max);
    bool keeps_hint = symbol.has_hint && within(symbol.hint, min, max);
    sg_set_bound(work, json, "hint", keeps_hint ? symbol.hint : SG_INFINITY);
    sg_scope_set_bounds(work, self->scope, index, min, max);
    self->intended[index] = true;
}

static void retarget_affine(sg_work *work, retargeting *self, const target *place,
                            const sg_affine *affine) {
    const sg_symbol *symbol = &self->scope->symbols.items[affine->symbol];
    sg_int min = place->intent->min;
    sg_int max = place->intent->max;
    sg_affine_invert(work, affine, &min, &max);
    bool agrees = sg_int_equal(min, symbol->min) && sg_int_equal(max, symbol->max);
    if (symbol->origin != SG_DECLARED || symbol->data_dependent || sg_int_less(max, min) ||
        (self->intended[affine->symbol] && !agrees)) {
        detach(work, self, place);
        return;
    }
    if (!self->intended[affine->symbol])
        set_range(work, self, affine->symbol, min, max);
    if (!sg_int_is(affine->factor, 1))
        SG_PUSH(work, self->draft->notes,
                sg_format(work, "%s.shape[%zu] is declared as %s, so only sizes of that form count",
                          place->input, place->dim, place->text));
}

/* A constant, or a dimension such as `a + b` that other dimensions determine. */
static void retarget_derived(sg_work *work, retargeting *self, const target *place) {
    const sg_intent *intent = place->intent;
    sg_range range = sg_estimate(work, self->scope, place->term);
    if (sg_int_less(intent->min, range.min) || sg_int_less(range.max, intent->max))
        detach(work, self, place);
    else if (sg_int_less(range.min, intent->min) || sg_int_less(intent->max, range.max))
        sg_draft_add(work, self->draft, "assume",
                     sg_range_condition(work, sg_format(work, "(%s)", place->text), intent->min,
                                        intent->max));
}

typedef SG_VECTOR(target) target_list;

static void add_target(sg_work *work, target_list *targets, target place) {
    sg_tick(work, targets->count);
    for (size_t i = 0; i < targets->count; i++) {
        const target *earlier = &targets->items[i];
        if (earlier->input != place.input || earlier->dim != place.dim)
            continue;
        if (!sg_int_equal(earlier->intent->min, place.intent->min) ||
            !sg_int_equal(earlier->intent->max, place.intent->max))
            sg_fail(work, SG_INVALID, "two different ranges are given for %s.%zu", place.input,
                    place.dim);
        return;
    }
    SG_PUSH(work, *targets, place);
}

void sg_apply_intents(sg_work *work, sg_draft *draft, const sg_intents *intents) {
    sg_scope_spec spec = sg_read_scope(work, draft->contract);
    spec.assume.count = 0;
    retargeting self = {draft, sg_scope_new(work, &work->arena), NULL};
    sg_scope_apply(work, self.scope, &spec);
    self.intended = SG_NEW_ZEROED(work, bool, self.scope->symbols.count);
    target_list targets = {0};
    for (size_t i = 0; i < intents->count; i++)
        add_target(work, &targets, locate(work, self.scope, &spec, &intents->items[i]));

    /* Symbols first, so that what derives from them is compared with their new ranges. */
    sg_affine affine;
    for (size_t i = 0; i < targets.count; i++)
        if (targets.items[i].term->op == SG_SYMBOL &&
            sg_match_increasing(work, self.scope, targets.items[i].term, &affine))
            retarget_affine(work, &self, &targets.items[i], &affine);
    for (size_t i = 0; i < targets.count; i++)
        if (targets.items[i].term->op != SG_SYMBOL &&
            sg_match_increasing(work, self.scope, targets.items[i].term, &affine))
            retarget_affine(work, &self, &targets.items[i], &affine);
    for (size_t i = 0; i < targets.count; i++)
        if (!sg_match_increasing(work, self.scope, targets.items[i].term, &affine))
            retarget_derived(work, &self, &targets.items[i]);
}
