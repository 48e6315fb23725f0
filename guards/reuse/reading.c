/* Makes an acceptor, by reading a contract's symbols off its input dimensions. */
#include "guards/reuse/acceptor.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "guards/base/words.h"
#include "guards/reuse/vouch.h"
#include "solver/bounds.h"

#include <string.h>

enum {
    MANY_CLAUSES = 32
};

typedef struct reader {
    sg_work *work;
    sg_arena *arena;
    sg_scope *declared; /* a fork of the contract's scope */
    sg_layout layout;
    sg_acceptor *acceptor;
    sg_terms *terms;           /* the acceptor's */
    const sg_term **values;    /* of each symbol that has been read, in the acceptor's terms */
    const sg_term **stand_ins; /* scratch, with an item for each symbol */
    size_t *sources;           /* for each symbol: 1 + the dimension that it was read off, or 0 */
    bool *spent;               /* dimensions that have been read, or that depend on the data */
} reader;

static const char *keep(const reader *r, const char *text) {
    return text ? sg_copy_string(r->work, r->arena, text, strlen(text)) : NULL;
}

static sg_range keep_range(const reader *r, sg_range range) {
    sg_int *parts[] = {&range.min, &range.max, &range.modulus, &range.remainder};
    for (size_t i = 0; i < SG_COUNT_OF(parts); i++)
        *parts[i] = sg_int_copy(r->work, r->arena, *parts[i]);
    return range;
}

static void require(reader *r, const sg_term *term, ptrdiff_t guard) {
    SG_PUSH_IN(r->work, r->arena, r->acceptor->clauses, (sg_clause){term, guard, false});
}

static void require_range(reader *r, size_t dim, sg_range range) {
    sg_range sizes = sg_all_sizes();
    range = sg_range_meet(r->work, &sizes, &range);
    if (sg_range_empty(&range))
        require(r, sg_term_truth(r->work, r->terms, false), -1);
    else
        r->acceptor->dims[dim].range = keep_range(r, range);
}

static const sg_term *translate(const reader *r, const sg_term *term) {
    return sg_substitute(r->work, r->terms, term, r->values);
}

static void require_bounds(reader *r, size_t index) {
    const sg_symbol *symbol = &r->declared->symbols.items[index];
    sg_term_list tests = {0};
    sg_add_bound_tests(r->work, r->terms, r->values[index], symbol->min, symbol->max, &tests);
    for (size_t i = 0; i < tests.count; i++)
        require(r, tests.items[i], -1);
}

/* The values of `factor*symbol + offset`. With a 64-bit factor and offset, the part of it that lies
 * among the sizes is exact. */
static sg_range image_of(const reader *r, size_t index, sg_int factor, sg_int offset) {
    const sg_symbol *symbol = &r->declared->symbols.items[index];
    sg_int far = sg_int_pow(r->work, sg_int_of(2), 66), far_below = sg_int_neg(r->work, far);
    sg_range range = sg_range_between(sg_int_min(sg_int_max(symbol->min, far_below), far),
                                      sg_int_max(sg_int_min(symbol->max, far), far_below));
    sg_range shift = sg_range_of(offset);
    range = sg_range_scale(r->work, &range, factor);
    return sg_range_add(r->work, &range, &shift);
}

static void record_reading(reader *r, size_t dim, size_t index, const sg_term *value) {
    const sg_symbol *symbol = &r->declared->symbols.items[index];
    r->values[index] = value;
    r->sources[index] = dim + 1;
    r->spent[dim] = true;
    if (value->op != SG_SYMBOL)
        SG_PUSH_IN(r->work, r->arena, r->acceptor->readings,
                   (sg_reading){keep(r, symbol->name), value});
    else if (symbol->origin == SG_DECLARED)
        r->acceptor->dims[dim].name = keep(r, symbol->name);
}

/* From size == factor*symbol + known: the symbol is (size - known)/factor, which must be whole. */
static void read_symbol(reader *r, size_t dim, size_t symbol, sg_linear_form form) {
    sg_work *work = r->work;
    const sg_term *size = sg_term_symbol(work, r->terms, dim), *multiple;
    const sg_term *known = form.rest ? translate(r, form.rest) : sg_term_small(work, r->terms, 0);
    sg_int offset, step = sg_int_abs(work, form.factor);
    bool constant = sg_constant_value(work, known, &offset), unit = sg_int_is(step, 1);
    if (sg_int_sign(form.factor) < 0)
        multiple = sg_term_sub(work, r->terms, known, size);
    else if (constant)
        multiple = sg_term_linear(work, r->terms, sg_int_of(1), size, sg_int_neg(work, offset));
    else
        multiple = sg_term_sub(work, r->terms, size, known);
    record_reading(r, dim, symbol,
                   unit ? multiple : sg_term_with(work, r->terms, SG_FLOOR_DIV, multiple, step));
    if (constant && !step.big && !offset.big) {
        require_range(r, dim, image_of(r, symbol, form.factor, offset));
        return;
    }
    /* The remainder is also what rejects a `known` that raises. */
    if (!unit || multiple->may_raise) {
        const sg_term *remainder = sg_term_with(work, r->terms, SG_MOD, multiple, step);
        require(r, sg_term_with(work, r->terms, SG_EQ, remainder, sg_int_of(0)), -1);
    }
    require_bounds(r, symbol);
}

/* A symbol with one value is a constant, and so may be the factor of another. */
static const sg_term *with_constants(reader *r, const sg_term *term, const sg_index_list *symbols) {
    sg_terms *terms = &r->declared->terms;
    for (size_t i = 0; i < symbols->count; i++) {
        size_t index = symbols->items[i];
        const sg_symbol *symbol = &r->declared->symbols.items[index];
        r->stand_ins[index] = r->values[index] && sg_symbol_fixed(symbol)
                                  ? sg_term_int(r->work, terms, sg_symbol_low(symbol))
                                  : sg_term_symbol(r->work, terms, index);
    }
    return sg_substitute(r->work, terms, term, r->stand_ins);
}

static bool try_to_read(reader *r, size_t dim) {
    const sg_term *term = r->layout.dims.items[dim];
    sg_index_list symbols = sg_symbols_of(r->work, term);
    size_t unknown = 0, symbol = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        if (!r->values[symbols.items[i]]) {
            symbol = symbols.items[i];
            unknown++;
        }
    }
    if (unknown != 1)
        return false;
    sg_linear_form form = sg_linear_in(r->work, &r->declared->terms, term, symbol);
    if (sg_int_is(form.factor, 0))
        form =
            sg_linear_in(r->work, &r->declared->terms, with_constants(r, term, &symbols), symbol);
    if (sg_int_is(form.factor, 0))
        return false;
    read_symbol(r, dim, symbol, form);
    return true;
}

/* `order` lists the dimensions as the contract does, so that a symbol is read where it is first
 * seen. Dimensions that are just a symbol go first. */
static void read_symbols(reader *r, const sg_index_list *order) {
    for (size_t i = 0; i < order->count; i++)
        if (!r->spent[order->items[i]] && r->layout.dims.items[order->items[i]]->op == SG_SYMBOL)
            try_to_read(r, order->items[i]);
    for (size_t i = 0; i < r->declared->symbols.count; i++) {
        const sg_symbol *symbol = &r->declared->symbols.items[i];
        if (!r->values[i] && sg_symbol_fixed(symbol))
            r->values[i] = sg_term_int(r->work, r->terms, sg_symbol_low(symbol));
    }
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t i = 0; i < order->count; i++)
            progress |= !r->spent[order->items[i]] && try_to_read(r, order->items[i]);
    }
    for (size_t i = 0; i < r->declared->symbols.count; i++)
        if (!r->values[i] && !r->declared->symbols.items[i].data_dependent)
            sg_fail(r->work, SG_INVALID,
                    "the symbol '%s' cannot be read off the inputs: no dimension is a constant "
                    "times it, plus symbols that can",
                    r->declared->symbols.items[i].name);
}

/* The size of a dimension that nothing is read off: that of an equal one, if that has been met.
 * `met` holds, by the id of a dimension's term, 1 + the first such dimension. */
static const sg_term *size_of(const reader *r, size_t *met, size_t dim) {
    const sg_term *term = r->layout.dims.items[dim];
    if (met[term->id])
        return sg_term_symbol(r->work, r->terms, met[term->id] - 1);
    const sg_term *value = translate(r, term);
    if (value->op != SG_SYMBOL && sg_symbols_of(r->work, value).count)
        met[term->id] = dim + 1;
    return value;
}

static void require_other_dims(reader *r, const sg_index_list *order) {
    size_t *met = SG_NEW_ZEROED(r->work, size_t, r->declared->terms.next_id);
    for (size_t i = 0; i < r->declared->symbols.count; i++)
        if (r->sources[i])
            met[r->layout.dims.items[r->sources[i] - 1]->id] = r->sources[i];
    for (size_t i = 0; i < order->count; i++) {
        size_t dim = order->items[i];
        if (r->spent[dim])
            continue;
        const sg_term *value = size_of(r, met, dim);
        const sg_term *size = sg_term_symbol(r->work, r->terms, dim);
        sg_int constant;
        if (sg_constant_value(r->work, value, &constant))
            require_range(r, dim, sg_range_of(constant));
        else
            SG_PUSH_IN(r->work, r->arena, r->acceptor->clauses,
                       (sg_clause){sg_term_binary(r->work, r->terms, SG_EQ, size, value), -1,
                                   value->op == SG_SYMBOL});
        if (value->op == SG_SYMBOL)
            r->acceptor->dims[dim].same_as = value->index;
    }
}

static void require_conditions(reader *r, const sg_contract *contract) {
    for (size_t i = 0; i < contract->scope->facts.count; i++) {
        const sg_fact *fact = &contract->scope->facts.items[i];
        if (fact->assumption != SG_IMPLICIT &&
            !sg_mentions_data_dependent(r->work, r->declared, fact->term))
            require(r, translate(r, fact->term), -1);
    }
    sg_vouched vouched = sg_vouch(r->work, contract, r->declared);
    for (size_t i = 0; i < contract->guards.count; i++) {
        const sg_term *guard = contract->guards.items[i].term;
        SG_PUSH_IN(r->work, r->arena, r->acceptor->guards,
                   keep(r, sg_guard_text(r->work, contract, i)));
        if (!sg_mentions_data_dependent(r->work, r->declared, guard))
            require(r, translate(r, guard), (ptrdiff_t)i);
        else if (vouched.guards[i])
            require(r, translate(r, vouched.guards[i]), (ptrdiff_t)i);
    }
    for (size_t i = 0; i < vouched.examined.count; i++)
        require(r, translate(r, vouched.examined.items[i]), -1);
    const sg_strings *doubts = contract->unread.count ? &contract->unread : &vouched.doubts;
    r->acceptor->unread = contract->unread.count + vouched.doubts.count;
    r->acceptor->doubt = doubts->count ? keep(r, doubts->items[0]) : NULL;
}

/* Returns the dimensions in the contract's order. */
static sg_index_list declare_dims(reader *r) {
    sg_work *work = r->work;
    sg_acceptor *acceptor = r->acceptor;
    sg_scope *scope = sg_scope_new(work, r->arena);
    size_t inputs = r->declared->inputs.count, count = r->layout.dims.count;
    const sg_term **any_sizes = SG_NEW_ZEROED(work, const sg_term *, count);
    acceptor->input_order = sg_alloc_in(work, r->arena, inputs * sizeof(size_t));
    for (size_t i = 0; i < inputs; i++) {
        const sg_input *input = &r->declared->inputs.items[r->layout.inputs[i]];
        sg_scope_add_input(work, scope, input->name, any_sizes, input->rank);
        acceptor->input_order[r->layout.inputs[i]] = i;
    }
    acceptor->scope = scope;
    r->terms = &scope->terms;
    acceptor->dim_count = count;
    acceptor->dims = sg_alloc_in(work, r->arena, count * sizeof(sg_dimension));
    for (size_t dim = 0; dim < count; dim++) {
        acceptor->dims[dim] = (sg_dimension){.range = sg_all_sizes(), .same_as = dim};
        r->spent[dim] = sg_mentions_data_dependent(work, r->declared, r->layout.dims.items[dim]);
    }
    sg_index_list order = {0};
    for (size_t i = 0; i < inputs; i++) {
        const sg_input *input = &scope->inputs.items[acceptor->input_order[i]];
        for (size_t axis = 0; axis < input->rank; axis++)
            SG_PUSH(work, order, input->dims[axis]->index);
    }
    return order;
}

static void narrow_hull(const reader *r, size_t dim, sg_range range) {
    sg_range *hull = &r->acceptor->dims[dim].hull;
    range = sg_range_meet(r->work, hull, &range);
    if (!sg_range_empty(&range))
        *hull = keep_range(r, range);
}

/* From the symbols' bounds first, and then from the clauses. */
static void estimate_hulls(sg_work *work, void *data) {
    const reader *r = data;
    sg_acceptor *acceptor = r->acceptor;
    sg_scope *bounded = sg_scope_fork(work, r->declared);
    bounded->facts.count = bounded->facts_at_point = 0; /* some may be about the data */
    for (size_t dim = 0; dim < acceptor->dim_count; dim++) {
        const sg_term *term = r->layout.dims.items[dim];
        if (term->count && acceptor->dims[dim].same_as == dim &&
            !sg_mentions_data_dependent(work, bounded, term))
            narrow_hull(r, dim, sg_estimate(work, bounded, term));
    }
    sg_scope *accepted = sg_accepted_scope(work, acceptor);
    if (accepted->facts.count >= MANY_CLAUSES &&
        sg_search_point(work, sg_share(work, 2), accepted).outcome == SG_FOUND)
        sg_settle_on(work, sg_share(work, 2), accepted); /* an estimate meets only its clauses */
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        if (acceptor->dims[dim].same_as == dim && !sg_range_single(&acceptor->dims[dim].hull))
            narrow_hull(r, dim,
                        sg_estimate(work, accepted, sg_term_symbol(work, &accepted->terms, dim)));
}

static sg_acceptor *acceptor_of(sg_work *work, sg_arena *arena, const sg_contract *contract) {
    sg_settle_on(work, sg_cheap_share(work, 2), contract->scope);
    reader r = {.work = work, .arena = arena, .declared = sg_scope_fork(work, contract->scope)};
    if (!sg_fix_at_hints(work, r.declared, SG_STATIC))
        sg_fail(work, SG_CONTRADICTION, "the contract accepts nothing: %s",
                sg_describe_bad_example(work, contract->scope));
    r.layout = sg_layout_of(work, r.declared);
    r.values = SG_NEW_ZEROED(work, const sg_term *, r.declared->symbols.count);
    r.stand_ins = SG_NEW(work, const sg_term *, r.declared->symbols.count);
    r.sources = SG_NEW_ZEROED(work, size_t, r.declared->symbols.count);
    r.spent = SG_NEW(work, bool, r.layout.dims.count);
    r.acceptor = sg_alloc_in(work, arena, sizeof *r.acceptor);
    *r.acceptor = (sg_acceptor){.layout = keep(&r, r.layout.key), .name = keep(&r, contract->name)};
    sg_index_list order = declare_dims(&r);
    read_symbols(&r, &order);
    require_other_dims(&r, &order);
    require_conditions(&r, contract);
    for (size_t dim = 0; dim < r.acceptor->dim_count; dim++)
        r.acceptor->dims[dim].hull = r.acceptor->dims[dim].range;
    if (r.acceptor->clauses.count)
        sg_run_on(work, sg_cheap_share(work, 2), estimate_hulls, &r);
    for (size_t dim = 0; dim < r.acceptor->dim_count; dim++)
        r.acceptor->dims[dim].hull = r.acceptor->dims[r.acceptor->dims[dim].same_as].hull;
    return r.acceptor;
}

const sg_acceptor *sg_acceptor_new(sg_work *work, sg_arena *arena, const sg_contract *contract) {
    sg_acceptor *acceptor = acceptor_of(work, arena, contract);
    if (!contract->aliases.count)
        return acceptor;
    sg_contract renamed = *contract;
    renamed.scope = sg_scope_fork(work, contract->scope);
    size_t count = renamed.scope->inputs.count;
    sg_input *inputs =
        sg_copy_in(work, &work->arena, renamed.scope->inputs.items, count * sizeof *inputs);
    for (size_t i = 0; i < count; i++)
        inputs[i].name = contract->aliases.items[i];
    renamed.scope->inputs.items = inputs;
    acceptor->twin = acceptor_of(work, arena, &renamed);
    return acceptor;
}
