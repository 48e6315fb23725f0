/* The power of two in a number. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    ATOMS_SEARCHED = 64
};

bool sg_twos_in(sg_algebra *algebra, sg_poly p, sg_poly *exponent) {
    sg_work *work = algebra->work;
    sg_int content = sg_int_gcd(work, sg_poly_content(algebra, p), p.constant);
    sg_int lowest = sg_int_bitwise(work, '&', content, sg_int_neg(work, content));
    *exponent = sg_poly_small(lowest.small ? (int64_t)sg_int_bits(lowest) - 1 : 0);
    if (!p.count || p.constant.small)
        return !p.count && lowest.small && sg_int_equal(lowest, p.constant);
    const sg_monomial *common = sg_poly_common_monomial(algebra, p, p.summands->monomial);
    bool exact = p.count == 1 && sg_int_equal(lowest, p.summands->coefficient);
    for (size_t i = 0; common && i < common->degree; i++) {
        const sg_atom *atom = common->atoms[i];
        if (atom->kind == SG_POWER && sg_poly_is(atom->args[0], 2) &&
            sg_at_least(algebra, atom->args[1], 0))
            *exponent = sg_poly_add(algebra, *exponent, atom->args[1]);
        else
            exact = false;
    }
    return exact;
}

/* The power of two that an atom is, divides by or measures; or 0. */
static sg_poly power_in(sg_algebra *algebra, const sg_atom *atom) {
    sg_poly exponent, none = sg_poly_small(0);
    if (atom->kind == SG_LENGTH)
        return sg_power(algebra, sg_poly_small(2), sg_poly_atom(atom));
    if (atom->kind != SG_POWER && atom->kind != SG_QUOTIENT)
        return none;
    sg_poly power = atom->kind == SG_POWER ? sg_poly_atom(atom) : atom->args[1];
    return power.count && sg_twos_in(algebra, power, &exponent) ? power : none;
}

bool sg_bound_by_powers(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly either) {
    bool found = false;
    size_t count = algebra->atoms.count;
    for (size_t i = count > ATOMS_SEARCHED ? count - ATOMS_SEARCHED : 0; i < count; i++) {
        sg_poly power = power_in(algebra, algebra->atoms.items[i]);
        if (!power.count || !sg_at_least(algebra, sg_poly_sub(algebra, power, a), 1) ||
            !(sg_at_least(algebra, sg_poly_sub(algebra, a, b), 0) ||
              sg_at_least(algebra, sg_poly_sub(algebra, power, b), 1)))
            continue;
        sg_learn_at_least(algebra, sg_poly_sub(algebra, power, either), 1, SG_DERIVED);
        found = true;
    }
    return found;
}

/* A number of either sign that is not 0 is its lowest bit, 2**(n - 1), times an odd 2*u + 1. With
 * names for n and u that can be solved for the number, so `a & (a - 1) == 0` makes it a power. */
sg_poly sg_without_lowest_bit(sg_algebra *algebra, sg_poly a, const sg_atom *both) {
    sg_work *work = algebra->work;
    sg_int two = sg_int_of(2);
    sg_poly bit = sg_poly_sub(algebra, a, sg_poly_atom(both));
    sg_atom *length = sg_name_of(algebra, sg_intern_atom(algebra, SG_LENGTH, &bit, 1, NULL));
    sg_atom *above = sg_name_of(
        algebra, sg_intern_atom(algebra, SG_QUOTIENT,
                                (sg_poly[]){a, sg_poly_scale(algebra, bit, two)}, 2, NULL));
    sg_range range = sg_poly_tight_range(algebra, a), zero = sg_range_of(sg_int_of(0));
    sg_int most = sg_int_max(sg_int_neg(work, range.min), range.max);
    sg_range lengths = sg_range_between(
        sg_int_of(1), sg_int_finite(most) ? sg_int_of((int64_t)sg_int_bits(most)) : most);
    sg_narrow(algebra, &length->form, &lengths, SG_DERIVED);
    sg_range divisors = sg_range_between(two, SG_INFINITY);
    range = sg_range_floor_div(work, &range, &divisors);
    sg_narrow(algebra, &above->form, &range, SG_DERIVED);
    sg_poly power =
        sg_power(algebra, sg_poly_int(two), sg_poly_plus(algebra, sg_poly_atom(length), -1));
    sg_poly rest = sg_poly_sub(algebra, a, power);
    sg_poly higher_bits =
        sg_poly_scale(algebra, sg_poly_mul(algebra, power, sg_poly_atom(above)), two);
    sg_learn(algebra, sg_poly_sub(algebra, rest, higher_bits), &zero, SG_FROM_FACT);
    SG_PUSH(work, algebra->lowest_bits, (sg_lowest_bit){a, power, above});
    return higher_bits;
}

/* With no bits above its lowest, a number is that bit. If the number is k*x + rest for an atom x
 * and k of 1 or -1, then x is k*(bit - rest). */
sg_poly sg_with_known_powers(sg_algebra *algebra, sg_poly p) {
    size_t count = algebra->lowest_bits.count;
    for (size_t i = count > ATOMS_SEARCHED ? count - ATOMS_SEARCHED : 0; p.count && i < count;
         i++) {
        const sg_lowest_bit *known = &algebra->lowest_bits.items[i];
        const sg_range *above = &known->above->form.known.range;
        const sg_atom *atom = sg_lone_atom(known->number.summands);
        sg_int sign = known->number.summands->coefficient;
        if (!atom || sg_int_bits(sign) != 1 || !sg_range_single(above) || above->min.small)
            continue;
        sg_poly rest = sg_poly_without(algebra, known->number, 0);
        p = sg_poly_substitute(
            algebra, p, atom, sg_poly_scale(algebra, sg_poly_sub(algebra, known->bit, rest), sign));
    }
    return p;
}
