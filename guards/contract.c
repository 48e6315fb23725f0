#include "guards/contract.h"

#include "guards/base/points.h"
#include "solver/lang/parse.h"
#include "solver/lang/rewrite.h"

sg_contract sg_parse_contract(sg_work *work, const sg_contract_spec *spec) {
    sg_contract contract = {.spec = *spec, .scope = sg_scope_new(work, &work->arena)};
    sg_scope_apply(work, contract.scope, &spec->scope);
    for (size_t i = 0; i < spec->guards.count; i++)
        SG_PUSH(work, contract.guards,
                sg_parse(work, contract.scope, spec->guards.items[i], spec->scope.dialect,
                         SG_AS_TRUTH));
    return contract;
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
