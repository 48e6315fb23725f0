/* Powers and bit operations. Constant exponents and masks become arithmetic. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    WIDEST_POWER = 2048,
    LARGEST_EXPANDED = 16,
    MOST_MASK_EDGES = 16,
    WIDEST_MASK = 256,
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

sg_poly sg_power(sg_algebra *algebra, sg_poly base, sg_poly exponent) {
    sg_poly power;
    sg_range exponents = sg_poly_range(algebra, exponent);
    if (sg_poly_is(base, 1))
        return base;
    if (sg_range_single(&exponents) && expand_power(algebra, base, exponents.min, &power))
        return power;
    /* b**(e + f) == b**e * b**f for e >= 0 and f >= 0. */
    if (!base.count && exponent.count && exponent.count <= MOST_EXPONENT_PARTS &&
        (exponent.count > 1 || exponent.constant.small)) {
        sg_poly first = {exponent.summands, 1, sg_int_of(0)},
                rest = sg_poly_without(algebra, exponent, 0);
        if (sg_at_least(algebra, first, 0) && sg_at_least(algebra, rest, 0))
            return sg_poly_mul(algebra, sg_power(algebra, base, first),
                               sg_power(algebra, base, rest));
    }
    sg_atom *atom = sg_intern_atom(algebra, SG_POWER, (sg_poly[]){base, exponent}, 2, NULL);
    if (sg_needs_describing(algebra, atom)) {
        describe_power(algebra, atom);
        order_powers(algebra, atom);
    }
    return sg_poly_atom(atom);
}

/* The bits of a from place p up are 2**p * (a // 2**p), for either sign. A mask is a sum and
 * difference of such tails, one for each place where its bits change. */
static bool apply_mask(sg_algebra *algebra, sg_poly a, sg_int mask, sg_poly *masked) {
    sg_work *work = algebra->work;
    sg_int edges = sg_int_bitwise(work, '^', mask, sg_int_add(work, mask, mask)),
           two = sg_int_of(2);
    sg_int places[MOST_MASK_EDGES];
    size_t count = 0;
    if (sg_int_bits(mask) > WIDEST_MASK)
        return false;
    for (sg_int place = sg_int_of(1); !sg_int_less(edges, place);
         place = sg_int_mul(work, place, two)) {
        if (!sg_int_bitwise(work, '&', edges, place).small)
            continue;
        if (count == MOST_MASK_EDGES)
            return false;
        places[count++] = place;
    }
    *masked = sg_poly_small(0);
    for (size_t i = 0; i < count; i++)
        *masked = sg_poly_combine(algebra, sg_int_of(1), *masked,
                                  i % 2 ? sg_int_neg(work, places[i]) : places[i],
                                  sg_quotient(algebra, a, sg_poly_int(places[i])));
    return true;
}

/* a & b has only bits of a. So it is in [0, a] if a >= 0, and at most a if b < 0, because then it
 * keeps the sign of a. Likewise a | b, which is a + b - (a & b), is negative if either is. */
static void describe_bits(sg_algebra *algebra, sg_atom *atom) {
    sg_poly both = sg_poly_atom(atom);
    sg_poly either = sg_poly_sub(algebra, sg_poly_add(algebra, atom->args[0], atom->args[1]), both);
    sg_range ranges[2] = {sg_poly_tight_range(algebra, atom->args[0]),
                          sg_poly_tight_range(algebra, atom->args[1])};
    for (size_t i = 0; i < 2; i++) {
        if (ranges[i].min.small >= 0) {
            sg_range range = sg_range_between(sg_int_of(0), ranges[i].max);
            sg_narrow(algebra, &atom->form, &range, SG_DERIVED);
        }
        if (ranges[i].min.small >= 0 || ranges[1 - i].max.small < 0)
            sg_learn_at_least(algebra, sg_poly_sub(algebra, atom->args[i], both), 0, SG_DERIVED);
        if (ranges[i].max.small < 0)
            sg_learn_at_least(algebra, sg_poly_neg(algebra, either), 1, SG_DERIVED);
    }
    sg_int most = sg_int_max(ranges[0].max, ranges[1].max);
    if (ranges[0].min.small >= 0 && ranges[1].min.small >= 0 && sg_int_finite(most) &&
        sg_int_bits(most) <= WIDEST_MASK) {
        sg_poly limit = sg_poly_int(sg_int_pow(algebra->work, sg_int_of(2), sg_int_bits(most)));
        sg_learn_at_least(algebra, sg_poly_sub(algebra, limit, either), 1, SG_DERIVED);
    }
}

static sg_int lowest_bit(sg_work *work, sg_int a) {
    return sg_int_bitwise(work, '&', a, sg_int_neg(work, a));
}

static bool is_power_of_two(sg_algebra *algebra, sg_poly p) {
    if (p.count != 1 || p.constant.small ||
        !sg_int_equal(lowest_bit(algebra->work, p.summands->coefficient), p.summands->coefficient))
        return false;
    for (size_t i = 0; i < p.summands->monomial->degree; i++) {
        const sg_atom *factor = p.summands->monomial->atoms[i];
        if (factor->kind != SG_POWER || !sg_poly_is(factor->args[0], 2))
            return false;
    }
    return true;
}

/* What the shape of `mask` alone allows, for either sign of `a`. */
static bool simplify_by_mask(sg_algebra *algebra, sg_poly a, sg_poly mask, sg_poly *result) {
    if (!mask.count)
        return apply_mask(algebra, a, mask.constant, result);
    sg_poly next = sg_poly_plus(algebra, mask, 1);
    if (is_power_of_two(algebra, next)) { /* a & (2**s - 1) == a % 2**s */
        *result =
            sg_poly_sub(algebra, a, sg_poly_mul(algebra, next, sg_quotient(algebra, a, next)));
        return true;
    }
    /* The low bits of 2**k * m + c are those of c, and bits above and below do not mix. */
    sg_int unit = lowest_bit(algebra->work, sg_poly_content(algebra, mask));
    if (sg_int_is(unit, 1) || sg_int_bits(unit) > WIDEST_MASK ||
        !apply_mask(algebra, a, sg_int_mod(algebra->work, mask.constant, unit), result))
        return false;
    sg_poly high = sg_bit_and(algebra, sg_quotient(algebra, a, sg_poly_int(unit)),
                              sg_poly_shrink(algebra, mask, unit));
    *result = sg_poly_combine(algebra, unit, high, sg_int_of(1), *result);
    return true;
}

sg_poly sg_bit_and(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_poly result;
    if (!a.count && !b.count)
        return sg_poly_int(sg_int_bitwise(algebra->work, '&', a.constant, b.constant));
    if (sg_poly_equal(a, b))
        return a;
    if ((a.count && simplify_by_mask(algebra, a, b, &result)) ||
        simplify_by_mask(algebra, b, a, &result))
        return result;
    /* a & ~b == a - (a & b), where ~b == -1 - b. */
    for (int side = 0; side < 2; side++) {
        sg_poly kept = side ? b : a, inverted = side ? a : b;
        if (sg_poly_leading_sign(inverted) < 0)
            return sg_poly_sub(
                algebra, kept,
                sg_bit_and(algebra, kept, sg_poly_sub(algebra, sg_poly_small(-1), inverted)));
    }
    uint64_t hash_a = sg_poly_hash(a), hash_b = sg_poly_hash(b);
    bool swapped = hash_a == hash_b ? sg_int_less(b.constant, a.constant) : hash_b < hash_a;
    sg_atom *atom =
        sg_intern_atom(algebra, SG_BITS, (sg_poly[]){swapped ? b : a, swapped ? a : b}, 2, NULL);
    if (sg_needs_describing(algebra, atom))
        describe_bits(algebra, atom);
    return sg_poly_atom(atom);
}
