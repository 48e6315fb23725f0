#include "guards/contract/embed.h"

#include "guards/base/points.h"
#include "guards/base/terms.h"

const sg_term *sg_embedded(sg_work *work, const sg_embedding *embedding, const sg_term *term) {
    return sg_substitute(work, &embedding->whole->scope->terms, term, embedding->symbols);
}

static void check_layout(sg_work *work, const sg_scope *whole, const sg_scope *part) {
    if (part->inputs.count != whole->inputs.count)
        sg_fail(work, SG_INVALID, "it has %zu inputs, and %zu are declared", part->inputs.count,
                whole->inputs.count);
    for (size_t i = 0; i < part->inputs.count; i++)
        if (part->inputs.items[i].rank != whole->inputs.items[i].rank)
            sg_fail(work, SG_INVALID, "its input %s has rank %zu, and is declared with rank %zu",
                    part->inputs.items[i].name, part->inputs.items[i].rank,
                    whole->inputs.items[i].rank);
}

/* The value that `factor*symbol + offset == size` gives the symbol, if it gives any. */
static const sg_term *solved(sg_work *work, sg_terms *terms, const sg_affine *line,
                             const sg_term *size) {
    sg_affine own;
    if (sg_match_affine(work, terms, size, &own) && sg_int_equal(own.factor, line->factor) &&
        sg_int_equal(own.offset, line->offset))
        return sg_term_symbol(work, terms, own.symbol);
    if (sg_int_sign(line->offset))
        size = sg_term_sub(work, terms, size, sg_term_int(work, terms, line->offset));
    return sg_int_is(line->factor, 1) ? size
                                      : sg_term_with(work, terms, SG_FLOOR_DIV, size, line->factor);
}

static void read_off(sg_work *work, sg_embedding *self, const sg_scope *part) {
    sg_scope *scope = self->whole->scope, *scratch = sg_scope_fork(work, part);
    for (size_t i = 0; i < part->inputs.count; i++) {
        const sg_input *input = &part->inputs.items[i];
        for (size_t axis = 0; axis < input->rank; axis++) {
            sg_affine line;
            if (sg_match_increasing(work, &scratch->terms, input->dims[axis], &line) &&
                !self->symbols[line.symbol])
                self->symbols[line.symbol] =
                    solved(work, &scope->terms, &line, scope->inputs.items[i].dims[axis]);
        }
    }
}

/* Leaves out the bounds that the whole declares anyway. */
static void add_bounds(sg_work *work, sg_embedding *self, const sg_term *term,
                       const sg_symbol *symbol) {
    sg_scope *scope = self->whole->scope;
    sg_int min = symbol->min, max = symbol->max;
    if (term->op == SG_SYMBOL) {
        const sg_symbol *known = &scope->symbols.items[term->index];
        min = sg_int_less(known->min, min) ? min : SG_MINUS_INFINITY;
        max = sg_int_less(max, known->max) ? max : SG_INFINITY;
    }
    sg_add_bound_tests(work, &scope->terms, term, min, max, &self->declared);
}

static const sg_term *adopted(sg_work *work, sg_scope *scope, const sg_symbol *symbol) {
    if (sg_symbol_fixed(symbol) && !symbol->data_dependent)
        return sg_term_int(work, &scope->terms, symbol->min);
    sg_symbol copy = {sg_fresh_name(work, scope, symbol->name), symbol->min, symbol->max,
                      .data_dependent = true};
    return sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &copy));
}

sg_embedding sg_embed(sg_work *work, sg_contract *whole, const sg_scope *part) {
    sg_scope *scope = whole->scope;
    check_layout(work, scope, part);
    sg_embedding self = {.whole = whole,
                         .symbols = SG_NEW_ZEROED(work, const sg_term *, part->symbols.count)};
    read_off(work, &self, part);
    for (size_t i = 0; i < part->symbols.count; i++) {
        if (self.symbols[i])
            add_bounds(work, &self, self.symbols[i], &part->symbols.items[i]);
        else
            self.symbols[i] = adopted(work, scope, &part->symbols.items[i]);
    }
    for (size_t i = 0; i < part->inputs.count; i++) {
        for (size_t axis = 0; axis < part->inputs.items[i].rank; axis++) {
            const sg_term *own = sg_embedded(work, &self, part->inputs.items[i].dims[axis]);
            const sg_term *size = scope->inputs.items[i].dims[axis];
            if (own != size)
                SG_PUSH(work, self.declared, sg_term_binary(work, &scope->terms, SG_EQ, size, own));
        }
    }
    for (size_t i = 0; i < part->facts.count; i++) {
        if (part->facts.items[i].assumption == SG_IMPLICIT)
            continue;
        const sg_term *fact = sg_embedded(work, &self, part->facts.items[i].term);
        if (sg_mentions_data_dependent(work, scope, fact))
            SG_PUSH(work, self.promises, fact);
        else
            SG_PUSH(work, self.declared, fact);
    }
    return self;
}

static const sg_origin *embedded_origin(sg_work *work, const sg_embedding *self,
                                        const sg_origin *given) {
    sg_origin *origin = SG_NEW(work, sg_origin, 1);
    *origin = (sg_origin){.node = given->node,
                          .op = given->op,
                          .file = given->file,
                          .line = given->line,
                          .action = given->action,
                          .advice = given->advice};
    for (size_t i = 0; i < given->operands.count; i++) {
        sg_operand operand = given->operands.items[i];
        const sg_term **dims = SG_NEW(work, const sg_term *, operand.rank);
        for (size_t axis = 0; axis < operand.rank; axis++)
            dims[axis] = sg_embedded(work, self, operand.dims[axis]);
        operand.dims = dims;
        SG_PUSH(work, origin->operands, operand);
    }
    return origin;
}

sg_guard sg_embedded_guard(sg_work *work, const sg_embedding *embedding, const sg_term *unless,
                           const sg_guard *guard) {
    const sg_term *term = sg_embedded(work, embedding, guard->term);
    return (sg_guard){
        .term = sg_term_binary(work, &embedding->whole->scope->terms, SG_OR, unless, term),
        .origin = guard->origin ? embedded_origin(work, embedding, guard->origin) : NULL};
}
