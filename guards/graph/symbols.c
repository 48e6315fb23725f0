/* The walk's own symbols: the contract's, those that data decide, and bound variables. */
#include "guards/graph/state.h"

#include "guards/base/terms.h"
#include "solver/bounds.h"

#include "guards/base/words.h"
#include <ctype.h>

/* Only the length of a name matters here, for choosing the shortest spelling. */
static size_t declare(sg_walk *walk, sg_variable variable, sg_int min, sg_int max) {
    sg_work *work = walk->work;
    sg_symbol symbol = {sg_format(work, "size%zu", walk->variables.count), min, .max = max};
    SG_PUSH(work, walk->variables, variable);
    return sg_scope_declare(work, walk->scope, &symbol);
}

static void import_symbols(sg_walk *walk) {
    sg_work *work = walk->work;
    sg_scope *outer = walk->contract->scope;
    while (walk->imported.count < outer->symbols.count) {
        const sg_symbol *symbol = &outer->symbols.items[walk->imported.count];
        sg_variable variable = {symbol->data_dependent ? SG_COMPUTED : SG_INPUT_SIZE,
                                .in_report =
                                    sg_term_symbol(work, &outer->terms, walk->imported.count)};
        size_t index = declare(walk, variable, sg_symbol_low(symbol), sg_symbol_high(symbol));
        SG_PUSH(work, walk->imported, sg_term_symbol(work, &walk->scope->terms, index));
    }
}

sg_size sg_walk_import(sg_walk *walk, const sg_term *term) {
    if (term->op == SG_CONSTANT)
        return sg_size_int(walk->sizes, term->integer);
    while (walk->imports.count <= term->id)
        SG_PUSH(walk->work, walk->imports, (sg_import){0});
    sg_import known = walk->imports.items[term->id];
    if (known.size && sg_sizes_current(walk->sizes, known.stamp))
        return known.size;
    import_symbols(walk);
    sg_size size = sg_size_of_term(
        walk->sizes, sg_substitute(walk->work, &walk->scope->terms, term, walk->imported.items));
    walk->imports.items[term->id] = (sg_import){size, sg_sizes_stamp(walk->sizes)};
    return size;
}

/* The assumption must leave the symbol a value at every size, or it would hide that size. */
static void assume_at_most(sg_walk *walk, const sg_term *symbol, sg_int least, sg_size most) {
    sg_work *work = walk->work;
    const sg_term *bound = sg_walk_export(walk, most);
    sg_scope *scope = walk->contract->scope;
    sg_terms *terms = &scope->terms;
    const sg_term *fact = sg_term_binary(work, terms, SG_LE, symbol, bound);
    sg_scope *bare = sg_scope_fork(work, scope);
    sg_scope_forget_assumptions(work, bare);
    if (bound->may_raise || sg_int_less(sg_estimate(work, bare, bound).min, least))
        fact = sg_term_binary(work, terms, SG_OR, sg_term_with(work, terms, SG_EQ, symbol, least),
                              fact);
    sg_contract_assume(work, walk->contract, (sg_guard){.term = fact});
}

static void export_symbol(sg_walk *walk, size_t index) {
    sg_work *work = walk->work;
    sg_scope *scope = walk->contract->scope;
    sg_variable variable = walk->variables.items[index];
    assert(!variable.is_bound);
    sg_symbol symbol = walk->scope->symbols.items[index];
    const sg_node *maker = variable.maker;
    char *stem = sg_duplicate(work, variable.freedom == SG_CALLERS ? maker->name : maker->op);
    for (char *c = stem; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    symbol.name = sg_fresh_name(
        work, scope,
        sg_format(work, "%s_%s", stem,
                  variable.most && !sg_size_is(variable.most, 1) ? "count" : "value"));
    symbol.data_dependent = true;
    import_symbols(walk);
    const sg_term *term =
        sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &symbol));
    walk->variables.items[index].in_report = term;
    SG_PUSH(work, walk->imported, sg_term_symbol(work, &walk->scope->terms, index));
    if (variable.most && sg_size_symbols(variable.most).count)
        assume_at_most(walk, term, symbol.min, variable.most);
    SG_PUSH(work, walk->contract->notes,
            sg_format(work, "%s comes from %s %s, and %s", symbol.name, maker->op, maker->name,
                      variable.freedom == SG_VAGUE ? "was not followed" : "depends on the data"));
}

const sg_term *sg_walk_export(sg_walk *walk, sg_size size) {
    sg_work *work = walk->work;
    sg_terms *terms = &walk->contract->scope->terms;
    sg_index_list symbols = sg_size_symbols(size);
    for (size_t i = 0; i < symbols.count; i++)
        if (!walk->variables.items[symbols.items[i]].in_report)
            export_symbol(walk, symbols.items[i]);
    const sg_term **images =
        SG_NEW(work, const sg_term *, symbols.count ? walk->variables.count : 0);
    for (size_t i = 0; i < symbols.count; i++)
        images[symbols.items[i]] = walk->variables.items[symbols.items[i]].in_report;
    return sg_substitute(work, terms, sg_size_term(size), images);
}

sg_size sg_bind_variable(sg_walk *walk, sg_variable variable, sg_int min, sg_int max) {
    variable.is_bound = variable.in_use = true;
    size_t index = SIZE_MAX;
    for (size_t i = 0; i < walk->pool.count && index == SIZE_MAX; i++) {
        const sg_symbol *symbol = &walk->scope->symbols.items[walk->pool.items[i]];
        if (!walk->variables.items[walk->pool.items[i]].in_use && sg_int_equal(symbol->min, min) &&
            sg_int_equal(symbol->max, max))
            index = walk->pool.items[i];
    }
    sg_tick(walk->work, walk->pool.count);
    if (index == SIZE_MAX) {
        index = declare(walk, variable, min, max);
        SG_PUSH(walk->work, walk->pool, index);
    }
    walk->variables.items[index] = variable;
    SG_PUSH(walk->work, walk->bound, index);
    return sg_size_symbol(walk->sizes, index);
}

/* A bound that is not constant is built into a variable, which may outlive the case that made it.
 */
sg_size sg_unknown(const sg_node *node, sg_freedom freedom, sg_int least, sg_size most) {
    sg_walk *walk = node->walk;
    assert(sg_int_finite(least) || !most);
    most = most ? sg_max(most, sg_size_int(walk->sizes, least)) : NULL;
    int64_t constant;
    sg_int max = sg_size_constant(most, &constant) ? sg_int_of(constant) : SG_INFINITY;
    if (sg_int_equal(least, max))
        return most;
    if (walk->mode == SG_AS_NOTHING)
        return NULL;
    sg_variable variable = {freedom, .most = most, .maker = node};
    bool is_open = most && !sg_int_finite(max);
    if (walk->mode == SG_AS_VARIABLE) {
        sg_size value = sg_bind_variable(walk, variable, least, max);
        return is_open ? sg_min(value, most) : value;
    }
    if (freedom == SG_VAGUE && !most)
        sg_remark_on(walk, node, SG_UNFOLLOWED, "its value is needed, and could not be followed");
    bool is_local = is_open && sg_varies_in_loop(walk, most);
    variable.most = is_local ? NULL : most;
    sg_size value = sg_size_symbol(walk->sizes, declare(walk, variable, least, max));
    if (is_open && !is_local)
        sg_size_assume(sg_le(value, most));
    return is_local ? sg_min(value, most) : value;
}

unsigned sg_freedoms_of(sg_walk *walk, sg_size size) {
    sg_index_list symbols = sg_size_symbols(size);
    unsigned freedoms = 0;
    for (size_t i = 0; i < symbols.count; i++)
        freedoms |= 1U << walk->variables.items[symbols.items[i]].freedom;
    return freedoms;
}

bool sg_varies_in_loop(sg_walk *walk, sg_size size) {
    sg_index_list symbols = sg_size_symbols(size);
    for (size_t i = 0; i < symbols.count; i++)
        if (walk->variables.items[symbols.items[i]].is_bound)
            return true;
    return false;
}

/* A symbol's bound may mention older ones, so the newest goes first. */
sg_size sg_with_extreme_data(sg_walk *walk, sg_size size, bool most) {
    for (;;) {
        sg_index_list symbols = sg_size_symbols(size);
        ptrdiff_t newest = -1;
        for (size_t i = 0; i < symbols.count; i++) {
            const sg_variable *variable = &walk->variables.items[symbols.items[i]];
            if (variable->freedom == SG_FREE && !variable->is_bound && variable->most &&
                (ptrdiff_t)symbols.items[i] > newest)
                newest = (ptrdiff_t)symbols.items[i];
        }
        if (newest < 0)
            return size;
        sg_size least = sg_size_int(walk->sizes, walk->scope->symbols.items[newest].min);
        size = sg_size_substitute(size, (size_t)newest,
                                  most ? sg_max(walk->variables.items[newest].most, least) : least);
    }
}

size_t sg_symbol_count(const sg_walk *walk) {
    return walk->variables.count;
}

bool sg_differs_by_round(sg_walk *walk, sg_size size, size_t symbols) {
    sg_index_list mentioned = sg_size_symbols(size);
    for (size_t i = 0; i < mentioned.count; i++)
        if (mentioned.items[i] >= symbols)
            return true;
    return sg_varies_in_loop(walk, size);
}

const char *sg_size_text(sg_walk *walk, sg_size size) {
    return sg_describe_term(walk->work, walk->contract->scope, sg_walk_export(walk, size));
}
