#include "solver/algebra/assume.h"

#include "solver/algebra/estimate.h"

/* Bounds can creep toward each other for ever. So one assumption is followed only so far, and one
 * form takes only so many bounds from others. */
enum {
    REACH = 6,
    MOST_PASSED_ON = 5,
    MOST_SUMMANDS = 64
};

static void propagate(sg_algebra *algebra, const sg_form *form, sg_source source, int reach);

static void restrict_form(sg_algebra *algebra, sg_form *form, const sg_range *range,
                          sg_source source, int reach) {
    bool passed_on = reach < REACH;
    if ((passed_on && form->known.passed_on >= MOST_PASSED_ON && !sg_range_single(range)) ||
        !sg_narrow(algebra, form, range, source))
        return;
    form->known.passed_on += passed_on;
    if (reach)
        propagate(algebra, form, source, reach - 1);
}

static void restrict_poly(sg_algebra *algebra, sg_poly p, sg_range range, sg_source source,
                          int reach) {
    if (sg_range_empty(&range)) {
        algebra->contradiction = true;
        return;
    }
    sg_range before = sg_poly_range(algebra, p),
             after = sg_range_meet(algebra->work, &before, &range);
    algebra->contradiction |= sg_range_empty(&after);
    if (algebra->contradiction || !p.count ||
        (sg_int_equal(before.min, after.min) && sg_int_equal(before.max, after.max) &&
         sg_int_equal(before.modulus, after.modulus)))
        return;
    sg_scaled_form scaled = sg_form_of(algebra, p);
    sg_range solved = sg_range_solve(algebra->work, sg_range_single(&after) ? &after : &range,
                                     scaled.scale, p.constant);
    restrict_form(algebra, scaled.form, &solved, source, reach);
}

static sg_range at_least(sg_int least) {
    return sg_range_between(least, SG_INFINITY);
}

static sg_range at_most(sg_int most) {
    return sg_range_between(SG_MINUS_INFINITY, most);
}

/* For b > 0 and integers: a // b >= x exactly when a >= b*x, and a // b <= x exactly when
 * a < b*(x + 1). Here the quotient plus `others` lies in `range`. */
static void undo_division(sg_algebra *algebra, const sg_atom *quotient, sg_poly others,
                          const sg_range *range, sg_source source, int reach) {
    sg_poly a = quotient->args[0], b = quotient->args[1];
    if (!sg_poly_can_multiply(b, others) || !sg_at_least(algebra, b, 1))
        return;
    a = sg_poly_add(algebra, a, sg_poly_mul(algebra, b, others));
    sg_int one = sg_int_of(1), low = sg_int_neg(algebra->work, range->min);
    sg_int high = sg_int_neg(algebra->work, sg_int_plus(algebra->work, range->max, 1));
    if (sg_int_finite(low))
        restrict_poly(algebra, sg_poly_combine(algebra, one, a, low, b), at_least(sg_int_of(0)),
                      source, reach);
    if (sg_int_finite(high))
        restrict_poly(algebra, sg_poly_combine(algebra, one, a, high, b), at_most(sg_int_of(-1)),
                      source, reach);
}

/* No argument exceeds a maximum, and max(d, 0) >= least > 0 needs d >= least. */
static void undo_maximum(sg_algebra *algebra, const sg_atom *maximum, sg_source source, int reach) {
    sg_range range = maximum->form.known.range;
    for (size_t i = 0; i < maximum->count && sg_int_finite(range.max); i++)
        restrict_poly(algebra, maximum->args[i], at_most(range.max), source, reach);
    if (maximum->count == 2 && sg_poly_is(maximum->args[1], 0) && range.min.small > 0)
        restrict_poly(algebra, maximum->args[0], at_least(range.min), source, reach);
}

/* 2**e >= x > 1 needs e >= (x - 1).bit_length(), and 2**e <= x needs e < x.bit_length(). */
static void undo_shift(sg_algebra *algebra, const sg_atom *power, sg_source source, int reach) {
    const sg_range *range = &power->form.known.range;
    sg_range exponents = sg_range_all();
    if (sg_int_less(sg_int_of(1), range->min))
        exponents.min = sg_int_of((int64_t)sg_int_bits(sg_int_plus(algebra->work, range->min, -1)));
    if (sg_int_finite(range->max))
        exponents.max = sg_int_of((int64_t)sg_int_bits(range->max) - 1);
    restrict_poly(algebra, power->args[1], sg_range_between(exponents.min, exponents.max), source,
                  reach);
}

/* A product that is not 0 has no factor 0. Where the other factors are at least 1, dividing by
 * them bounds the one that is left, between the floor and the ceiling of the quotient. */
static void propagate_to_factors(sg_algebra *algebra, const sg_form *form, sg_source source,
                                 int reach) {
    sg_work *work = algebra->work;
    const sg_monomial *product = form->poly.summands->monomial;
    sg_range range = form->known.range, negated = sg_range_scale(work, &range, sg_int_of(-1));
    for (size_t i = 0; i < product->degree && !algebra->contradiction; i++) {
        sg_atom *factor = product->atoms[i];
        if (!sg_range_contains(work, &range, sg_int_of(0)) &&
            sg_exclude(algebra, &factor->form, sg_int_of(0), source) && reach)
            propagate(algebra, &factor->form, source, reach - 1);
        sg_monomial *others = NULL;
        sg_monomial_divide(algebra, product, factor->monomial, &others);
        sg_range divisor = sg_monomial_range(algebra, others);
        if (divisor.min.small <= 0)
            continue;
        sg_range bounds =
            sg_range_between(sg_int_neg(work, sg_range_floor_div(work, &negated, &divisor).max),
                             sg_range_floor_div(work, &range, &divisor).max);
        restrict_form(algebra, &factor->form, &bounds, source, reach);
    }
}

/* Each summand lies in the range of the form less the range of the others. */
static void propagate_to_summands(sg_algebra *algebra, const sg_form *form, sg_source source,
                                  int reach) {
    sg_work *work = algebra->work;
    sg_poly p = form->poly;
    sg_range *parts = SG_NEW(work, sg_range, p.count), *later = SG_NEW(work, sg_range, p.count + 1);
    later[p.count] = form->known.range;
    for (size_t i = p.count; i--;) {
        parts[i] = sg_monomial_range(algebra, p.summands[i].monomial);
        later[i] = sg_range_add_multiple(work, &later[i + 1],
                                         sg_int_neg(work, p.summands[i].coefficient), &parts[i]);
    }
    sg_range earlier = sg_range_of(sg_int_of(0));
    for (size_t i = 0; i < p.count && !algebra->contradiction; i++) {
        sg_range own = sg_range_add(work, &earlier, &later[i + 1]);
        restrict_poly(algebra, (sg_poly){&p.summands[i], 1, sg_int_of(0)}, own, source, reach);
        earlier = sg_range_add_multiple(work, &earlier, sg_int_neg(work, p.summands[i].coefficient),
                                        &parts[i]);
    }
}

static void propagate(sg_algebra *algebra, const sg_form *form, sg_source source, int reach) {
    sg_poly p = form->poly;
    const sg_atom *top = sg_lone_atom(p.summands);
    sg_range range = form->known.range;
    sg_tick(algebra->work, 4);
    /* Linear elimination finds as much where the divisor is a constant and there are others. */
    if (top && top->kind == SG_QUOTIENT && sg_int_is(p.summands->coefficient, 1) &&
        (p.count == 1 || top->args[1].count))
        undo_division(algebra, top, sg_poly_without(algebra, p, 0), &range, source, reach);
    if (p.count == 1 && p.summands->monomial->degree > 1)
        propagate_to_factors(algebra, form, source, reach);
    else if (p.count == 1 && top && top->kind == SG_MAXIMUM)
        undo_maximum(algebra, top, source, reach);
    else if (p.count == 1 && top && top->kind == SG_POWER && sg_poly_is(top->args[0], 2))
        undo_shift(algebra, top, source, reach);
    else if (p.count > 1 && p.count <= MOST_SUMMANDS)
        propagate_to_summands(algebra, form, source, reach);
}

void sg_propagate(sg_algebra *algebra, const sg_form *form, sg_source source) {
    propagate(algebra, form, source, REACH - 1);
}

static void exclude(sg_algebra *algebra, sg_poly p, sg_int value, sg_source source) {
    sg_work *work = algebra->work;
    p = sg_poly_shift(algebra, p, sg_int_neg(work, value));
    if (!p.count) {
        algebra->contradiction |= !p.constant.small;
    } else if (sg_at_least(algebra, p, 0)) {
        restrict_poly(algebra, p, at_least(sg_int_of(1)), source, REACH);
    } else if (sg_at_most(algebra, p, 0)) {
        restrict_poly(algebra, p, at_most(sg_int_of(-1)), source, REACH);
    } else {
        sg_scaled_form scaled = sg_form_of(algebra, p);
        sg_int root = sg_int_neg(work, sg_int_floor_div(work, p.constant, scaled.scale));
        if (sg_int_divides(work, scaled.scale, p.constant) &&
            sg_exclude(algebra, scaled.form, root, source))
            sg_propagate(algebra, scaled.form, source);
    }
}

void sg_assume_knowledge(sg_algebra *algebra, sg_poly p, const sg_knowledge *known,
                         sg_source source) {
    const sg_hole *holes = known->holes;
    restrict_poly(algebra, p, known->range, source, REACH);
    for (; holes && !algebra->contradiction; holes = holes->next)
        exclude(algebra, p, holes->value, source);
}

/* `h*w == 16*(h // 4)*(w // 4)` is how a view into windows says that 4 divides both. If something
 * is 0 and at least a remainder by a positive number, then so is that remainder, whatever the
 * signs. */
static void find_exact_divisions(sg_algebra *algebra, sg_poly zero, sg_source source) {
    if (zero.count != 2 || zero.summands->monomial->degree < 2)
        return;
    if (sg_poly_leading_sign(zero) > 0)
        zero = sg_poly_neg(algebra, zero);
    const sg_monomial *product = zero.summands->monomial;
    for (size_t i = 0; i < product->degree && !algebra->contradiction; i++) {
        const sg_atom *quotient = product->atoms[i];
        if (quotient->kind != SG_QUOTIENT || quotient->args[1].count ||
            quotient->args[1].constant.small <= 0)
            continue;
        sg_poly rest = sg_poly_sub(algebra, quotient->args[0],
                                   sg_poly_mul(algebra, quotient->args[1], sg_poly_atom(quotient)));
        if (sg_at_least(algebra, sg_poly_sub(algebra, zero, rest), 0))
            restrict_poly(algebra, rest, sg_range_of(sg_int_of(0)), source, REACH);
    }
}

static void assume(sg_algebra *algebra, sg_formula *formula, sg_source source, uint32_t mark) {
    if (algebra->contradiction || formula->assumed_at == mark)
        return;
    formula->assumed_at = mark;
    switch (formula->kind) {
    case SG_F_TRUE:
        break;
    case SG_F_FALSE:
        algebra->contradiction = true;
        break;
    case SG_F_ALL:
        for (size_t i = 0; i < formula->count; i++)
            assume(algebra, formula->parts[i], source, mark);
        break;
    case SG_F_ANY:
        SG_PUSH(algebra->work, algebra->clauses, (sg_clause){formula, source});
        break;
    case SG_F_UNEQUAL:
        exclude(algebra, formula->form->poly, formula->value, source);
        break;
    default:
        restrict_poly(
            algebra, formula->form->poly,
            sg_range_between(formula->kind == SG_F_AT_MOST ? SG_MINUS_INFINITY : formula->value,
                             formula->kind == SG_F_AT_LEAST ? SG_INFINITY : formula->value),
            source, REACH);
        if (formula->kind == SG_F_EQUAL && !formula->value.small)
            find_exact_divisions(algebra, formula->form->poly, source);
    }
}

void sg_assume(sg_algebra *algebra, sg_formula *formula, sg_source source) {
    assume(algebra, formula, source, sg_new_mark(algebra));
}
