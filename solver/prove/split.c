#include "solver/prove/split.h"

#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    VERY_FEW_VALUES = 4,
    FEW_VALUES = 16,
    FEW_EXPONENTS = 70,
    MOST_COMPARED = 12,
    WIDEST_CUT = 12
};

/* Best first. Those from FEW_FACTOR_VALUES on walk through values, so they come last whatever their
 * source. */
typedef enum {
    CLAUSE,
    EXPONENT_OF_BITS,
    VERY_FEW_FACTOR_VALUES,
    SELECTION,
    DIVISOR_SIGN,
    POWER_ORDER,
    HOLE,
    NEIGHBOUR,
    FACTOR_SIGN,
    EXPONENT,
    FEW_FACTOR_VALUES,
    LINEAR_REMAINDER,
    RESIDUE,
    REMAINDER,
    ANY_FACTOR_VALUES,
    KIND_COUNT
} split_kind;

static sg_formula *if_open(sg_formula *formula) {
    while (formula->count)
        formula = formula->parts[0];
    return formula->form ? formula : NULL;
}

static sg_formula *at_least(sg_algebra *algebra, sg_poly p, sg_int least) {
    return if_open(sg_formula_compare(
        algebra, sg_poly_shift(algebra, p, sg_int_neg(algebra->work, least)), SG_GE));
}

/* Separates negative, zero and positive, in two steps. */
static sg_formula *sign_split(sg_algebra *algebra, sg_poly p) {
    sg_formula *literal = at_least(algebra, p, sg_int_of(1));
    return literal ? literal : at_least(algebra, p, sg_int_of(0));
}

/* Halves a range of at most `most` values. */
static sg_formula *value_split(sg_algebra *algebra, sg_poly p, int64_t most) {
    sg_work *work = algebra->work;
    sg_range range = sg_poly_range(algebra, p);
    if (sg_range_single(&range) || !sg_int_finite(range.min) || !sg_int_finite(range.max))
        return NULL;
    sg_int width = sg_int_sub(work, range.max, range.min);
    if (!sg_int_less(sg_int_floor_div(work, width, range.modulus), sg_int_of(most)))
        return NULL;
    sg_int middle = sg_int_add(work, range.min, sg_int_ceil_div(work, width, sg_int_of(2)));
    return at_least(algebra, p, middle);
}

static sg_formula *remainder_split(sg_algebra *algebra, sg_poly a, sg_poly divisor) {
    return value_split(algebra, sg_remainder(algebra, a, divisor), FEW_VALUES);
}

/* The remainder of a product by a small number follows from those of its factors. So does that of
 * `a & b` by a power of two. */
static sg_formula *residue_split(sg_algebra *algebra, const sg_atom *quotient) {
    sg_poly a = quotient->args[0];
    for (size_t i = 0; i < a.count; i++) {
        const sg_monomial *monomial = a.summands[i].monomial;
        const sg_atom *bits = monomial->degree == 1 && monomial->atoms[0]->kind == SG_BITS
                                  ? monomial->atoms[0]
                                  : NULL;
        size_t parts = bits ? bits->count : monomial->degree;
        for (size_t k = 0; parts > 1 && k < parts; k++) {
            sg_poly divisor = quotient->args[1];
            divisor = sg_poly_shrink(
                algebra, divisor,
                sg_int_gcd(algebra->work, divisor.constant, a.summands[i].coefficient));
            sg_formula *literal = remainder_split(
                algebra, bits ? bits->args[k] : sg_poly_atom(monomial->atoms[k]), divisor);
            if (literal)
                return literal;
        }
    }
    return NULL;
}

static sg_formula *selection_split(sg_algebra *algebra, const sg_atom *atom) {
    if (atom->kind == SG_CHOICE)
        return if_open(atom->condition);
    for (size_t i = 1; atom->kind == SG_MAXIMUM && atom->count <= MOST_COMPARED && i < atom->count;
         i++) {
        sg_formula *literal =
            at_least(algebra, sg_poly_sub(algebra, atom->args[0], atom->args[i]), sg_int_of(0));
        if (literal)
            return literal;
    }
    return NULL;
}

/* Two quotients by one divisor often differ by 0 or 1, and each difference is linear. Two of one
 * dividend are ordered by their divisors. */
static sg_formula *neighbour_split(sg_algebra *algebra, const sg_survey *survey, size_t index) {
    const sg_atom *atom = survey->atoms.items[index];
    for (size_t i = index > MOST_COMPARED ? index - MOST_COMPARED : 0; i < index; i++) {
        const sg_atom *other = survey->atoms.items[i];
        if (other->kind != SG_QUOTIENT)
            continue;
        if (other->args[1].count && sg_poly_equal(other->args[0], atom->args[0])) {
            sg_formula *literal =
                sign_split(algebra, sg_poly_sub(algebra, atom->args[1], other->args[1]));
            if (literal)
                return literal;
        }
        if (!sg_poly_equal(other->args[1], atom->args[1]))
            continue;
        for (int64_t least = 2; least >= -1; least--) {
            sg_formula *literal =
                at_least(algebra, sg_poly_sub(algebra, sg_poly_atom(atom), sg_poly_atom(other)),
                         sg_int_of(least));
            if (literal)
                return literal;
        }
    }
    return NULL;
}

/* Of two powers of two, one divides the other. */
static sg_formula *power_order_split(sg_algebra *algebra, const sg_atom *quotient) {
    sg_poly above, below;
    if (!sg_twos_in(algebra, quotient->args[1], &below) || !below.count)
        return NULL;
    sg_twos_in(algebra, quotient->args[0], &above);
    return above.count ? at_least(algebra, sg_poly_sub(algebra, above, below), sg_int_of(0)) : NULL;
}

/* Once the powers of two before it are numbers, `&` has operands of a known width. */
static sg_formula *first_exponent_split(sg_algebra *algebra, const sg_survey *survey, size_t end) {
    sg_formula *literal = NULL;
    for (size_t i = end > MOST_COMPARED ? end - MOST_COMPARED : 0; !literal && i < end; i++)
        if (survey->atoms.items[i]->kind == SG_POWER)
            literal = value_split(algebra, survey->atoms.items[i]->args[1], FEW_EXPONENTS);
    return literal;
}

static sg_formula *atom_split(sg_algebra *algebra, const sg_survey *survey, size_t index,
                              split_kind kind) {
    const sg_atom *atom = survey->atoms.items[index];
    bool divides = atom->kind == SG_QUOTIENT;
    if (kind == SELECTION)
        return selection_split(algebra, atom);
    if (kind == DIVISOR_SIGN && divides)
        return sign_split(algebra, atom->args[1]);
    if (kind == FACTOR_SIGN && (atom->kind == SG_BITS || atom->kind == SG_POWER)) {
        sg_formula *literal = at_least(algebra, atom->args[0], sg_int_of(0));
        return literal ? literal : at_least(algebra, atom->args[1], sg_int_of(0));
    }
    if (kind == EXPONENT_OF_BITS && atom->kind == SG_BITS)
        return first_exponent_split(algebra, survey, index);
    if (kind == POWER_ORDER && divides)
        return power_order_split(algebra, atom);
    if (kind == EXPONENT && atom->count == 1)
        return value_split(algebra, sg_poly_atom(atom), FEW_EXPONENTS);
    if (kind == NEIGHBOUR && divides && atom->args[1].count)
        return neighbour_split(algebra, survey, index);
    if (kind == EXPONENT && atom->kind == SG_POWER)
        return value_split(algebra, atom->args[1], FEW_EXPONENTS);
    if (!divides || atom->args[1].count ||
        sg_int_less(sg_int_of(FEW_VALUES), atom->args[1].constant))
        return NULL;
    if (kind == RESIDUE)
        return residue_split(algebra, atom);
    if (kind == REMAINDER || (kind == LINEAR_REMAINDER && sg_poly_is_linear(atom->args[0])))
        return remainder_split(algebra, atom->args[0], atom->args[1]);
    return NULL;
}

/* Far from 0 the highest power wins, which estimates can see. So this cuts a range with one sign in
 * two, near the end that is closer to 0. */
static sg_formula *magnitude_split(sg_algebra *algebra, const sg_atom *variable) {
    sg_work *work = algebra->work;
    const sg_range *range = &variable->form.known.range;
    bool positive = range->min.small >= 0;
    sg_int near = positive ? range->min : range->max;
    if (variable->kind != SG_VARIABLE || sg_int_bits(near) > WIDEST_CUT)
        return NULL;
    sg_int cut = sg_int_plus(work, sg_int_mul(work, near, sg_int_of(8)), positive ? 8 : -8);
    sg_formula *literal = at_least(algebra, sg_poly_atom(variable), cut);
    return literal ? literal : value_split(algebra, sg_poly_atom(variable), INT64_MAX);
}

static sg_formula *factor_split(sg_algebra *algebra, const sg_atom *factor, split_kind kind) {
    switch (kind) {
    case FACTOR_SIGN:
        return sign_split(algebra, sg_poly_atom(factor));
    case VERY_FEW_FACTOR_VALUES:
        return factor->kind == SG_VARIABLE
                   ? value_split(algebra, sg_poly_atom(factor), VERY_FEW_VALUES)
                   : NULL;
    case FEW_FACTOR_VALUES:
        return value_split(algebra, sg_poly_atom(factor), FEW_VALUES);
    case ANY_FACTOR_VALUES:
        return magnitude_split(algebra, factor);
    default:
        return NULL;
    }
}

static sg_formula *form_split(sg_algebra *algebra, const sg_form *form, split_kind kind,
                              sg_source source) {
    for (const sg_hole *hole = form->known.holes;
         kind == HOLE && hole && form->known.source >= source; hole = hole->next) {
        sg_formula *literal = sign_split(
            algebra, sg_poly_shift(algebra, form->poly, sg_int_neg(algebra->work, hole->value)));
        if (literal)
            return literal;
    }
    for (size_t i = 0; i < form->poly.count; i++) {
        const sg_monomial *monomial = form->poly.summands[i].monomial;
        for (size_t k = monomial->degree; monomial->degree > 1 && k--;) {
            const sg_atom *factor = monomial->atoms[k];
            sg_formula *literal =
                factor->relevance < source ? NULL : factor_split(algebra, factor, kind);
            if (literal)
                return literal;
        }
    }
    return NULL;
}

static sg_formula *find_split(sg_algebra *algebra, const sg_survey *survey, split_kind kind,
                              sg_source source) {
    sg_formula *literal = NULL;
    for (size_t i = 0; kind == CLAUSE && !literal && i < algebra->clauses.count; i++)
        if (algebra->clauses.items[i].source == source)
            literal = if_open(algebra->clauses.items[i].formula);
    for (size_t i = 0; !literal && i < survey->atoms.count; i++)
        if (survey->atoms.items[i]->relevance == source)
            literal = atom_split(algebra, survey, i, kind);
    for (size_t i = 0; !literal && i < survey->forms.count; i++)
        literal = form_split(algebra, survey->forms.items[i], kind, source);
    sg_tick(algebra->work, (survey->atoms.count + survey->forms.count) / 4);
    return literal;
}

sg_formula *sg_choose_split(sg_algebra *algebra, const sg_survey *survey) {
    static const split_kind tiers[] = {CLAUSE, FEW_FACTOR_VALUES, ANY_FACTOR_VALUES, KIND_COUNT};
    for (size_t tier = 0; tier + 1 < SG_COUNT_OF(tiers); tier++) {
        for (sg_source source = SG_FROM_GOAL; source != SG_DERIVED; source--) {
            for (split_kind kind = tiers[tier]; kind < tiers[tier + 1]; kind++) {
                sg_formula *literal = find_split(algebra, survey, kind, source);
                if (literal)
                    return literal;
            }
        }
    }
    return NULL;
}
