#include "guards/contract/contract.h"

#include "guards/base/points.h"
#include "guards/base/strings.h"
#include "guards/base/terms.h"
#include "guards/base/words.h"
#include "solver/lang/lexer.h"
#include "solver/lang/print.h"

#include <string.h>

const char *const sg_runtime_names[] = {"onnxruntime", "spec", NULL};
const char *const sg_unchecked_names[] = {"small_sizes", "large_sizes",   "data",  "unfollowed",
                                          "timeout",     "newer_runtime", "other", NULL};

sg_contract sg_contract_new(sg_work *work) {
    return (sg_contract){.scope = sg_scope_new(work, &work->arena)};
}

void sg_contract_require(sg_work *work, sg_contract *contract, sg_guard guard) {
    assert(guard.term->id < contract->scope->terms.next_id); /* or it is of a fork */
    SG_PUSH(work, contract->guards, guard);
}

void sg_contract_assume(sg_work *work, sg_contract *contract, sg_guard fact) {
    sg_scope_assume(work, contract->scope, fact.term);
    SG_PUSH(work, contract->assumptions, fact.text);
}

const char *sg_guard_text(sg_work *work, const sg_contract *contract, size_t index) {
    const sg_guard *guard = &contract->guards.items[index];
    return guard->text
               ? guard->text
               : sg_print_or(work, contract->scope, guard->term, "a condition too long to show");
}

sg_guard sg_range_condition(sg_work *work, sg_scope *scope, const sg_term *term, sg_int min,
                            sg_int max) {
    sg_terms *terms = &scope->terms;
    if (sg_int_equal(min, max))
        return (sg_guard){.term = sg_term_with(work, terms, SG_EQ, term, min)};
    sg_term_list tests = {0};
    sg_add_bound_tests(work, terms, term, min, max, &tests);
    sg_guard condition = {.term = sg_term_join(work, terms, SG_AND, &tests)};
    if (tests.count == 2)
        condition.text = sg_format(work, term->count ? "%s <= (%s) <= %s" : "%s <= %s <= %s",
                                   sg_int_string(work, min), sg_print(work, scope, term),
                                   sg_int_string(work, max));
    return condition;
}

const char *sg_fresh_name(sg_work *work, const sg_scope *scope, const char *wanted) {
    bool needs_prefix = !*wanted || sg_is_digit(*wanted);
    char *stem = sg_duplicate(work, sg_format(work, "%s%s", needs_prefix ? "_" : "", wanted));
    for (char *c = stem; *c; c++)
        if (!sg_is_word(*c))
            *c = '_';
    const char *name = stem;
    for (size_t copy = 2;
         !sg_is_identifier(name) || sg_scope_find_symbol(scope, name, strlen(name)) >= 0 ||
         sg_scope_find_input(scope, name, strlen(name)) >= 0;
         copy = copy < 16 ? copy + 1 : copy + 1 + scope->symbols.count) {
        sg_tick(work, 1);
        name = sg_format(work, "%s_%zu", stem, copy);
    }
    return name;
}

bool sg_fix_at_hints(sg_work *work, sg_scope *scope, sg_mode mode) {
    bool in_range = true;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        sg_symbol symbol = scope->symbols.items[i];
        if (symbol.mode != mode || (!symbol.has_hint && sg_symbol_fixed(&symbol)))
            continue;
        if (!symbol.has_hint)
            sg_fail(work, SG_INVALID, "the symbol '%s' is %s, so it needs a `hint`", symbol.name,
                    mode == SG_STATIC ? "static" : "relaxed");
        in_range &= sg_symbol_allows(&symbol, symbol.hint);
        sg_scope_fix_at_hint(work, scope, i);
    }
    return in_range;
}

bool sg_mentions_data_dependent(sg_work *work, const sg_scope *scope, const sg_term *term) {
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++)
        if (scope->symbols.items[symbols.items[i]].data_dependent)
            return true;
    return false;
}

bool sg_has_example(const sg_scope *scope) {
    for (size_t i = 0; i < scope->symbols.count; i++)
        if (scope->symbols.items[i].has_hint)
            return true;
    return false;
}
