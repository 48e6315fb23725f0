/* Powers. Constant exponents are multiplied out, and others are split into canonical parts. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    WIDEST_POWER = 2048,
    LARGEST_EXPANDED = 16,
    LARGEST_PRIME_TRIED = 7,
    ATOMS_COMPARED = 64,
    MOST_EXPONENT_PARTS = 4
};

static bool power_fits(sg_int base, sg_int exponent) {
    return sg_int_finite(base) && !exponent.big && exponent.small <= WIDEST_POWER &&
           sg_int_bits(base) * (size_t)exponent.small <= WIDEST_POWER;
}

/* For a base >= 1 the power grows with both arguments. For a base >= 2 it exceeds the exponent,
 * and a constant base divides it as often as the least exponent says. */
static void describe_power(sg_algebra *algebra, sg_atom *atom) {
    sg_work *work = algebra->work;
    sg_range base = sg_poly_tight_range(algebra, atom->args[0]);
    sg_range exponent = sg_poly_tight_range(algebra, atom->args[1]);
    sg_int least = sg_int_max(exponent.min, sg_int_of(0)),
           most = sg_int_max(exponent.max, sg_int_of(0));
    if (base.min.small < 0)
        return;
    sg_range range = sg_range_between(sg_int_of(base.min.small > 0), SG_INFINITY);
    if (base.min.small > 0 && power_fits(base.min, least)) {
        range.min = sg_int_pow(work, base.min, (uint64_t)least.small);
        range.modulus = sg_range_single(&base) ? range.min : sg_int_of(1);
    }
    sg_narrow(algebra, &atom->form, &range, SG_DERIVED);
    if (sg_range_single(&base) && sg_int_less(sg_int_of(2), base.min)) { /* b is 1 modulo b - 1 */
        range = (sg_range){SG_MINUS_INFINITY, SG_INFINITY, sg_int_plus(work, base.min, -1),
                           sg_int_of(1)};
        sg_narrow(algebra, &atom->form, &range, SG_DERIVED);
    }
    if (power_fits(base.max, most)) {
        range = sg_range_between(sg_int_of(0), sg_int_pow(work, sg_int_max(base.max, sg_int_of(1)),
                                                          (uint64_t)most.small));
        sg_narrow(algebra, &atom->form, &range, SG_DERIVED);
    }
    if (sg_int_less(sg_int_of(1), base.min))
        sg_learn_at_least(algebra, sg_poly_sub(algebra, sg_poly_atom(atom), atom->args[1]), 1,
                          SG_DERIVED);
    if (least.small > 0)
        sg_learn_at_least(algebra, sg_poly_sub(algebra, sg_poly_atom(atom), atom->args[0]), 0,
                          SG_DERIVED);
}

/* With one base >= 1, the greater exponent gives the greater power. */
static void order_powers(sg_algebra *algebra, const sg_atom *atom) {
    size_t count = algebra->atoms.count;
    if (!sg_at_least(algebra, atom->args[0], 1))
        return;
    for (size_t i = count > ATOMS_COMPARED ? count - ATOMS_COMPARED : 0; i < count; i++) {
        const sg_atom *other = algebra->atoms.items[i];
        if (other == atom || other->kind != SG_POWER ||
            !sg_poly_equal(other->args[0], atom->args[0]))
            continue;
        for (int swapped = 0; swapped < 2; swapped++) {
            const sg_atom *high = swapped ? other : atom, *low = swapped ? atom : other;
            sg_poly gap = sg_poly_sub(algebra, high->args[1], low->args[1]),
                    least = sg_poly_atom(low);
            if (!sg_at_least(algebra, gap, 0))
                continue;
            if (!low->args[0].count && sg_at_least(algebra, gap, 1) &&
                sg_at_least(algebra, low->args[1], 0))
                least = sg_poly_mul(algebra, least, low->args[0]);
            sg_learn_at_least(algebra, sg_poly_sub(algebra, sg_poly_atom(high), least), 0,
                              SG_DERIVED);
        }
    }
}

static bool expand_power(sg_algebra *algebra, sg_poly base, sg_int exponent, sg_poly *power) {
    exponent = sg_int_max(exponent, sg_int_of(0));
    if (!base.count && power_fits(base.constant, exponent)) {
        *power = sg_poly_int(sg_int_pow(algebra->work, base.constant, (uint64_t)exponent.small));
        return true;
    }
    if (!base.count || sg_int_less(sg_int_of(LARGEST_EXPANDED), exponent))
        return false;
    sg_remember_factor(algebra, base);
    *power = sg_poly_small(1);
    for (int64_t i = 0; i < exponent.small; i++) {
        if (!sg_poly_can_multiply(*power, base))
            return false;
        *power = sg_poly_mul(algebra, *power, base);
    }
    return true;
}

/* (p*q)**e == p**e * q**e, and (-1)**e == 1 - 2*(e % 2) for e >= 0. */
static bool split_base(sg_algebra *algebra, sg_int base, sg_poly exponent, sg_poly *power) {
    sg_work *work = algebra->work;
    int64_t factor = base.small < 0 ? -1 : 2;
    while (factor <= LARGEST_PRIME_TRIED && !sg_int_divides(work, sg_int_of(factor), base))
        factor++;
    if (factor > LARGEST_PRIME_TRIED || !base.small || sg_int_is(base, factor < 0 ? 0 : factor) ||
        sg_int_bits(base) > LARGEST_EXPANDED)
        return false;
    sg_poly parity = sg_poly_combine(algebra, sg_int_of(1), exponent, sg_int_of(-2),
                                     sg_quotient(algebra, exponent, sg_poly_small(2)));
    sg_poly first =
        factor < 0 ? sg_poly_combine(algebra, sg_int_of(1), sg_poly_small(1), sg_int_of(-2), parity)
                   : sg_power(algebra, sg_poly_small(factor), exponent);
    *power = sg_poly_mul(
        algebra, first,
        sg_power(algebra, sg_poly_int(sg_int_floor_div(work, base, sg_int_of(factor))), exponent));
    return true;
}

/* b**(e + f) == b**e * b**f for e >= 0 and f >= 0. What is left of an exponent starts at 0. */
static bool split_exponent(sg_algebra *algebra, sg_poly base, sg_poly exponent, sg_int least,
                           sg_poly *power) {
    sg_poly part = sg_poly_int(least), factor;
    if (!least.small && exponent.count > 1)
        part = (sg_poly){exponent.summands, 1, sg_int_of(0)};
    else if (!least.small && sg_int_less(sg_int_of(1), exponent.summands->coefficient) &&
             sg_int_less(exponent.summands->coefficient, sg_int_of(MOST_EXPONENT_PARTS + 1)))
        part = sg_poly_shrink(algebra, exponent, exponent.summands->coefficient);
    if (part.count) {
        sg_range range = sg_poly_range(algebra, part);
        if (!sg_int_finite(range.min))
            return false;
        part = sg_poly_shift(algebra, part, sg_int_neg(algebra->work, range.min));
    }
    sg_poly rest = sg_poly_sub(algebra, exponent, part);
    if (sg_poly_is(part, 0) || !sg_at_least(algebra, rest, 0) ||
        (!part.count && !expand_power(algebra, base, least, &factor)))
        return false;
    factor = part.count ? sg_power(algebra, base, part) : factor;
    *power = sg_poly_mul(algebra, factor, sg_power(algebra, base, rest));
    return true;
}

sg_poly sg_power(sg_algebra *algebra, sg_poly base, sg_poly exponent) {
    sg_poly power;
    sg_range exponents = sg_poly_range(algebra, exponent);
    if (sg_poly_is(base, 1))
        return base;
    if (sg_range_single(&exponents) && expand_power(algebra, base, exponents.min, &power))
        return power;
    if (exponent.count && exponent.count <= MOST_EXPONENT_PARTS && exponents.min.small >= 0 &&
        ((!base.count && split_base(algebra, base.constant, exponent, &power)) ||
         split_exponent(algebra, base, exponent, exponents.min, &power)))
        return power;
    sg_atom *atom = sg_intern_atom(algebra, SG_POWER, (sg_poly[]){base, exponent}, 2, NULL);
    if (sg_needs_describing(algebra, atom)) {
        describe_power(algebra, atom);
        order_powers(algebra, atom);
    }
    return sg_poly_atom(atom);
}
