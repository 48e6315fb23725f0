/* A fix as a scope, and in words. */
#include "guards/check/fix.h"

#include "solver/base/text.h"
#include "solver/lang/print.h"
#include "solver/lang/rewrite.h"

const sg_term *sg_own_term(sg_work *work, sg_scope *scope, const sg_term *term) {
    const sg_term **symbols = SG_NEW(work, const sg_term *, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++)
        symbols[i] = sg_term_symbol(work, &scope->terms, i);
    return sg_substitute(work, &scope->terms, term, symbols);
}

sg_scope *sg_fixed_scope(sg_work *work, const sg_scope *scope, const sg_fix *fix) {
    sg_scope *fixed = sg_scope_fork(work, scope);
    for (size_t i = 0; i < fix->bounds.count; i++) {
        const sg_new_bounds *bounds = &fix->bounds.items[i];
        sg_scope_set_bounds(work, fixed, bounds->symbol, bounds->min, bounds->max);
    }
    for (size_t i = 0; i < fix->rules.count; i++)
        sg_scope_assume(work, fixed, sg_rule_term(work, &fixed->terms, &fix->rules.items[i]));
    for (size_t i = 0; i < fix->ties.count; i++) {
        const sg_term *symbol = sg_term_symbol(work, &fixed->terms, fix->ties.items[i].symbol);
        sg_scope_assume(work, fixed,
                        sg_term_binary(work, &fixed->terms, SG_EQ, symbol,
                                       sg_own_term(work, fixed, fix->ties.items[i].value)));
    }
    for (size_t i = 0; i < fix->facts.count; i++)
        sg_scope_assume(work, fixed, sg_own_term(work, fixed, fix->facts.items[i]));
    return fixed;
}

static const char *bounds_text(sg_work *work, const sg_symbol *symbol, const sg_new_bounds *new) {
    const char *min = sg_int_string(work, new->min), *max = sg_int_string(work, new->max);
    if (sg_int_equal(new->min, new->max))
        return sg_format(work, "%s == %s", symbol->name, min);
    if (sg_int_equal(new->min, symbol->min))
        return sg_format(work, "%s <= %s", symbol->name, max);
    if (sg_int_equal(new->max, symbol->max))
        return sg_format(work, "%s >= %s", symbol->name, min);
    return sg_format(work, "%s <= %s <= %s", min, symbol->name, max);
}

sg_strings sg_fix_assumptions(sg_work *work, const sg_scope *scope, const sg_fix *fix) {
    sg_strings texts = {0};
    for (size_t i = 0; i < fix->ties.count; i++)
        SG_PUSH(work, texts,
                sg_format(work, "%s == %s", scope->symbols.items[fix->ties.items[i].symbol].name,
                          sg_print(work, scope, fix->ties.items[i].value)));
    for (size_t i = 0; i < fix->rules.count; i++)
        SG_PUSH(work, texts, sg_rule_text(work, scope, &fix->rules.items[i]));
    for (size_t i = 0; i < fix->facts.count; i++)
        SG_PUSH(work, texts,
                sg_format(work, fix->facts.items[i]->op == SG_OR ? "(%s)" : "%s",
                          sg_print(work, scope, fix->facts.items[i])));
    return texts;
}

const char *sg_fix_summary(sg_work *work, const sg_scope *scope, const sg_fix *fix) {
    sg_text text = {0};
    for (size_t i = 0; i < fix->bounds.count; i++) {
        const sg_new_bounds *bounds = &fix->bounds.items[i];
        sg_text_add(work, &text, text.length ? " and " : "");
        sg_text_add(work, &text, bounds_text(work, &scope->symbols.items[bounds->symbol], bounds));
    }
    sg_strings assumptions = sg_fix_assumptions(work, scope, fix);
    for (size_t i = 0; i < assumptions.count; i++)
        sg_text_printf(work, &text, "%s%s", text.length ? " and " : "", assumptions.items[i]);
    return sg_text_string(&text);
}
