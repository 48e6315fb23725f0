#include "guards/contract/targets.h"

#include "solver/lang/rewrite.h"

#include <string.h>

typedef struct finder {
    sg_work *work;
    const sg_contract *contract;
    bool *named; /* by input */
    sg_targets targets;
    sg_names places; /* the intent for each place so far */
} finder;

/* Graphs call the input `d.k.0` `d_k_0`. */
static bool same_when_flattened(const char *name, const char *flat) {
    while (*name && (*name == *flat || (*name == '.' && *flat == '_'))) {
        name++;
        flat++;
    }
    return !*name && !*flat;
}

static ptrdiff_t find_input(const finder *self, const char *name) {
    const sg_scope *scope = self->contract->scope;
    const sg_strings *aliases = &self->contract->aliases;
    ptrdiff_t found = sg_scope_find_input(scope, name, strlen(name));
    for (size_t i = 0; found < 0 && i < scope->inputs.count; i++)
        if (same_when_flattened(scope->inputs.items[i].name, name) ||
            (aliases->count && strcmp(aliases->items[i], name) == 0))
            found = (ptrdiff_t)i;
    return found;
}

static bool matches(const char *pattern, const char *name) {
    const char *star = strchr(pattern, '*');
    size_t head = (size_t)(star - pattern), tail = strlen(star + 1), length = strlen(name);
    return length >= head + tail && memcmp(name, pattern, head) == 0 &&
           strcmp(name + length - tail, star + 1) == 0;
}

void sg_refuse_intent(sg_work *work, const sg_scope *scope, const sg_intent *intent) {
    sg_text names = {0};
    for (size_t i = 0; intent->input && i < scope->inputs.count; i++)
        sg_text_printf(work, &names, "%s%s", i ? ", " : "", scope->inputs.items[i].name);
    if (intent->input)
        sg_fail(work, SG_INVALID, "a range is given for `%s`, but the inputs are: %s",
                intent->input, names.data ? names.data : "none");
    for (size_t i = 0; i < scope->symbols.count; i++)
        if (!scope->symbols.items[i].data_dependent)
            sg_text_printf(work, &names, "%s%s", names.data ? ", " : ", or one of these sizes: ",
                           scope->symbols.items[i].name);
    sg_fail(work, SG_INVALID, "`%s` names no dimension; write INPUT.INDEX, as in x.0=4..64%s",
            intent->key, sg_text_string(&names));
}

/* A place may be given a second range only to narrow the first. */
static void add_target(finder *self, const char *place, sg_target target) {
    const sg_intent *earlier = sg_names_get(&self->places, place), *intent = target.intent;
    if (intent->kind == SG_MEANT_RANGE && earlier) {
        if (sg_int_equal(earlier->min, intent->min) && sg_int_equal(earlier->max, intent->max))
            return;
        if (target.input >= 0 || sg_int_less(intent->min, earlier->min) ||
            sg_int_less(earlier->max, intent->max))
            sg_fail(self->work, SG_INVALID, "two different ranges are given for %s", place);
    }
    if (intent->kind == SG_MEANT_RANGE)
        sg_names_set(self->work, &self->places, place, intent);
    SG_PUSH(self->work, self->targets, target);
}

static void add_dimension(finder *self, const sg_intent *intent, size_t index) {
    sg_work *work = self->work;
    const sg_input *input = &self->contract->scope->inputs.items[index];
    int64_t rank = (int64_t)input->rank;
    if (intent->kind == SG_MEANT_RANK && intent->dim != rank)
        sg_fail(work, SG_INVALID, "`%s` has %zu dimensions, but its intended shapes have %lld",
                input->name, input->rank, (long long)intent->dim);
    if (intent->kind == SG_MEANT_RANK)
        return;
    if (intent->dim < -rank || intent->dim >= rank)
        sg_fail(work, SG_INVALID, "a range is given for dimension %lld of `%s`, whose rank is %zu",
                (long long)intent->dim, input->name, input->rank);
    size_t axis = (size_t)(intent->dim < 0 ? intent->dim + rank : intent->dim);
    add_target(self, sg_format(work, "%s.%zu", input->name, axis),
               (sg_target){intent, input->dims[axis], (ptrdiff_t)index, axis});
}

static bool add_named(finder *self, const sg_intent *intent, const sg_names *names) {
    sg_scope *scope = self->contract->scope;
    ptrdiff_t input = intent->input ? find_input(self, intent->input) : -1;
    if (input >= 0) {
        self->named[input] = true;
        add_dimension(self, intent, (size_t)input);
        return true;
    }
    const sg_term *size = sg_names_get(names, intent->key);
    ptrdiff_t symbol = sg_scope_find_symbol(scope, intent->key, strlen(intent->key));
    if (!size && symbol >= 0 && !scope->symbols.items[symbol].data_dependent)
        size = sg_term_symbol(self->work, &scope->terms, (size_t)symbol);
    if (!size || intent->kind == SG_MEANT_RANK)
        return false;
    add_target(self, intent->key, (sg_target){intent, size, -1, 0});
    return true;
}

static bool add_matches(finder *self, const sg_intent *intent) {
    const sg_scope *scope = self->contract->scope;
    bool any = false;
    for (size_t i = 0; intent->input && strchr(intent->input, '*') && i < scope->inputs.count;
         i++) {
        sg_tick(self->work, 1);
        if (!matches(intent->input, scope->inputs.items[i].name))
            continue;
        any = true;
        if (!self->named[i])
            add_dimension(self, intent, i);
    }
    return any;
}

sg_targets sg_find_targets(sg_work *work, sg_contract *contract, const sg_intents *intents,
                           const sg_names *names, sg_intents *unknown) {
    finder self = {work, contract,
                   .named = SG_NEW_ZEROED(work, bool, contract->scope->inputs.count)};
    sg_index_list others = {0};
    for (size_t i = 0; i < intents->count; i++)
        if (!add_named(&self, &intents->items[i], names))
            SG_PUSH(work, others, i);
    for (size_t i = 0; i < others.count; i++)
        if (!add_matches(&self, &intents->items[others.items[i]]))
            SG_PUSH(work, *unknown, intents->items[others.items[i]]);
    return self.targets;
}
