#include "guards/base/terms.h"

#include "solver/lang/eval.h"

const sg_term *sg_fails(sg_work *work, sg_terms *terms, const sg_term *guard) {
    return sg_term_negate(work, terms, sg_holds(work, terms, guard));
}

const sg_term *sg_term_with(sg_work *work, sg_terms *terms, sg_op op, const sg_term *term,
                            sg_int value) {
    return sg_term_binary(work, terms, op, term, sg_term_int(work, terms, value));
}

const sg_term *sg_term_linear(sg_work *work, sg_terms *terms, sg_int factor, const sg_term *term,
                              sg_int offset) {
    if (!sg_int_is(factor, 1))
        term = sg_term_binary(work, terms, SG_MUL, sg_term_int(work, terms, factor), term);
    if (sg_int_sign(offset) < 0)
        return sg_term_sub(work, terms, term, sg_term_int(work, terms, sg_int_neg(work, offset)));
    return sg_int_is(offset, 0) ? term : sg_term_with(work, terms, SG_ADD, term, offset);
}

void sg_add_bound_tests(sg_work *work, sg_terms *terms, const sg_term *term, sg_int min, sg_int max,
                        sg_term_list *tests) {
    if (sg_int_finite(min))
        SG_PUSH(work, *tests, sg_term_with(work, terms, SG_GE, term, min));
    if (sg_int_finite(max))
        SG_PUSH(work, *tests, sg_term_with(work, terms, SG_LE, term, max));
}

void sg_add_range_tests(sg_work *work, sg_terms *terms, const sg_term *term, const sg_range *range,
                        sg_term_list *tests) {
    if (sg_range_single(range)) {
        SG_PUSH(work, *tests, sg_term_with(work, terms, SG_EQ, term, range->min));
        return;
    }
    if (sg_int_sign(range->min) > 0)
        SG_PUSH(work, *tests, sg_term_with(work, terms, SG_GE, term, range->min));
    if (!sg_range_open_above(work, range))
        SG_PUSH(work, *tests, sg_term_with(work, terms, SG_LE, term, range->max));
    if (sg_range_has_gaps(range)) {
        const sg_term *remainder = sg_term_with(work, terms, SG_MOD, term, range->modulus);
        SG_PUSH(work, *tests, sg_term_with(work, terms, SG_EQ, remainder, range->remainder));
    }
}

void sg_add_conjuncts(sg_work *work, const sg_term *term, sg_term_list *conjuncts) {
    sg_term_list stack = {0};
    SG_PUSH(work, stack, term);
    while (stack.count) {
        const sg_term *next = stack.items[--stack.count];
        sg_tick(work, 1);
        if (next->op != SG_AND)
            SG_PUSH(work, *conjuncts, next);
        for (size_t i = next->op == SG_AND ? next->count : 0; i--;)
            SG_PUSH(work, stack, next->args[i]);
    }
}

typedef struct part {
    sg_linear_form form;
    bool mentions; /* the symbol */
    bool curved;   /* it mentions the symbol in some other way than `form` can say */
} part;

static part sum_of(sg_work *work, sg_terms *terms, const sg_step *step, const part *parts) {
    part sum = {.mentions = true};
    sg_term_list rests = {0};
    for (size_t i = 0; i < step->term->count; i++) {
        const part *arg = &parts[step->args[i]];
        sum.curved |= arg->curved;
        sum.form.factor = sg_int_add(work, sum.form.factor, arg->form.factor);
        if (arg->form.rest)
            SG_PUSH(work, rests, arg->form.rest);
    }
    sum.form.rest = rests.count ? sg_term_join(work, terms, SG_ADD, &rests) : NULL;
    return sum;
}

/* A product or a negation. */
static part multiple_of(sg_work *work, sg_terms *terms, const sg_step *step, const part *parts) {
    sg_int scale = sg_int_of(step->term->op == SG_NEG ? -1 : 1), value;
    part product = {0};
    for (size_t i = 0; i < step->term->count; i++) {
        const part *arg = &parts[step->args[i]];
        if (arg->mentions && !product.mentions)
            product = *arg;
        else if (!arg->mentions && sg_constant_value(work, step->term->args[i], &value))
            scale = sg_int_mul(work, scale, value);
        else
            return (part){.mentions = true, .curved = true};
    }
    product.form.factor = sg_int_mul(work, product.form.factor, scale);
    if (product.form.rest)
        product.form.rest = sg_term_linear(work, terms, scale, product.form.rest, sg_int_of(0));
    return product;
}

sg_linear_form sg_linear_in(sg_work *work, sg_terms *terms, const sg_term *term, size_t symbol) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    part *parts = SG_NEW(work, part, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_step *step = &tape.steps[i];
        sg_op op = step->term->op;
        bool mentions = op == SG_SYMBOL && step->term->index == symbol;
        for (size_t arg = 0; arg < step->term->count; arg++)
            mentions |= parts[step->args[arg]].mentions;
        if (!mentions)
            parts[i] = (part){.form.rest = step->term};
        else if (op == SG_SYMBOL)
            parts[i] = (part){.form.factor = sg_int_of(1), .mentions = true};
        else if (op == SG_ADD)
            parts[i] = sum_of(work, terms, step, parts);
        else if (op == SG_MUL || op == SG_NEG)
            parts[i] = multiple_of(work, terms, step, parts);
        else
            parts[i] = (part){.mentions = true, .curved = true};
    }
    const part *whole = &parts[tape.roots[0]];
    return whole->curved || term->type == SG_NUMBER ? (sg_linear_form){0} : whole->form;
}

bool sg_match_affine(sg_work *work, sg_terms *terms, const sg_term *term, sg_affine *affine) {
    if (term->op == SG_SYMBOL) {
        *affine = (sg_affine){term->index, sg_int_of(1), sg_int_of(0)};
        return true;
    }
    sg_index_list symbols = sg_symbols_of(work, term);
    if (symbols.count != 1)
        return false;
    sg_linear_form form = sg_linear_in(work, terms, term, symbols.items[0]);
    *affine = (sg_affine){symbols.items[0], form.factor, sg_int_of(0)};
    return !sg_int_is(form.factor, 0) &&
           (!form.rest || sg_constant_value(work, form.rest, &affine->offset));
}

bool sg_match_increasing(sg_work *work, sg_terms *terms, const sg_term *term, sg_affine *affine) {
    return sg_match_affine(work, terms, term, affine) && sg_int_sign(affine->factor) > 0;
}

void sg_affine_invert(sg_work *work, const sg_affine *affine, sg_int *min, sg_int *max) {
    *min = sg_int_ceil_div(work, sg_int_sub(work, *min, affine->offset), affine->factor);
    *max = sg_int_floor_div(work, sg_int_sub(work, *max, affine->offset), affine->factor);
}

bool sg_term_set_add(sg_work *work, sg_table *set, const sg_term *term) {
    uint64_t hash = sg_hash_step(0, term->id);
    sg_probe probe = sg_table_probe(set, hash);
    for (const void *item; (item = sg_probe_next(&probe));)
        if (item == term)
            return false;
    sg_table_add(work, &work->arena, set, hash, term);
    return true;
}

bool sg_list_has(const sg_index_list *list, size_t index) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == index)
            return true;
    return false;
}
