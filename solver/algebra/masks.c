/* `a & b` on two's complement of unlimited width. Constant masks become arithmetic. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    MOST_MASK_EDGES = 64,
    NARROW_MASK = 16,
    WIDEST_MASK = 256
};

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
void sg_describe_bit_and(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly both) {
    sg_poly args[] = {a, b}, either = sg_poly_sub(algebra, sg_poly_add(algebra, a, b), both);
    sg_range ranges[] = {sg_poly_tight_range(algebra, a), sg_poly_tight_range(algebra, b)};
    for (size_t i = 0; i < 2; i++) {
        if (ranges[i].min.small >= 0) {
            sg_range range = sg_range_between(sg_int_of(0), ranges[i].max);
            sg_learn(algebra, both, &range, SG_DERIVED);
        }
        if (ranges[i].min.small >= 0 || ranges[1 - i].max.small < 0)
            sg_learn_at_least(algebra, sg_poly_sub(algebra, args[i], both), 0, SG_DERIVED);
        if (ranges[i].max.small < 0)
            sg_learn_at_least(algebra, sg_poly_neg(algebra, either), 1, SG_DERIVED);
    }
    if (ranges[0].min.small >= 0 && ranges[1].min.small >= 0)
        sg_bound_by_powers(algebra, a, b, either);
    sg_int most = sg_int_max(ranges[0].max, ranges[1].max);
    if (ranges[0].min.small >= 0 && ranges[1].min.small >= 0 && sg_int_bits(most) <= WIDEST_MASK) {
        sg_poly limit = sg_poly_int(sg_int_pow(algebra->work, sg_int_of(2), sg_int_bits(most)));
        sg_learn_at_least(algebra, sg_poly_sub(algebra, limit, either), 1, SG_DERIVED);
    }
}

bool sg_reads_as_inverted(sg_algebra *algebra, sg_poly p) {
    sg_range range = sg_poly_range(algebra, p);
    return range.max.small < 0 || (range.min.small < 0 && sg_poly_leading_sign(p) < 0);
}

static sg_int lowest_bit(sg_work *work, sg_int a) {
    return sg_int_bitwise(work, '&', a, sg_int_neg(work, a));
}

static bool is_shift(const sg_atom *atom) {
    return atom->kind == SG_POWER && sg_poly_is(atom->args[0], 2);
}

static bool is_power_of_two(sg_algebra *algebra, sg_poly p) {
    if (p.count != 1 || p.constant.small ||
        !sg_int_equal(lowest_bit(algebra->work, p.summands->coefficient), p.summands->coefficient))
        return false;
    for (size_t i = 0; i < p.summands->monomial->degree; i++)
        if (!is_shift(p.summands->monomial->atoms[i]))
            return false;
    return true;
}

/* A symbolic power of two that divides `p`, or NULL. */
static sg_monomial *common_shift(sg_algebra *algebra, sg_poly p) {
    const sg_monomial *common =
        p.constant.small ? NULL : sg_poly_common_monomial(algebra, p, p.summands->monomial);
    for (size_t i = 0; common && i < common->degree; i++)
        if (is_shift(common->atoms[i]))
            return common->atoms[i]->monomial;
    return NULL;
}

/* What the shape of `mask` alone allows, for either sign of `a`. */
static bool simplify_by_mask(sg_algebra *algebra, sg_poly a, sg_poly mask, sg_poly *result) {
    if (!mask.count)
        return apply_mask(algebra, a, mask.constant, result);
    sg_poly next = sg_poly_plus(algebra, mask, 1);
    if (is_power_of_two(algebra, next)) { /* a & (2**s - 1) == a % 2**s */
        *result = sg_remainder(algebra, a, next);
        return true;
    }
    if (is_power_of_two(algebra, mask)) { /* one bit is the difference of two tails */
        sg_poly twice = sg_poly_scale(algebra, mask, sg_int_of(2));
        *result = sg_poly_sub(algebra, sg_poly_mul(algebra, mask, sg_quotient(algebra, a, mask)),
                              sg_poly_mul(algebra, twice, sg_quotient(algebra, a, twice)));
        return true;
    }
    sg_monomial *shift = common_shift(algebra, mask);
    if (shift) { /* a & (m << s) == ((a >> s) & m) << s */
        sg_poly power = sg_poly_atom(shift->atoms[0]);
        *result = sg_poly_mul(algebra, power,
                              sg_bit_and(algebra, sg_quotient(algebra, a, power),
                                         sg_poly_cofactor(algebra, mask, shift)));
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

/* A mask in [0, 2**k) sees only a % 2**k, for either sign of a. */
static sg_poly seen_through(sg_algebra *algebra, sg_poly a, sg_poly mask) {
    sg_range masks = sg_poly_range(algebra, mask), range = sg_poly_range(algebra, a);
    if (masks.min.small < 0 || sg_int_bits(masks.max) > NARROW_MASK)
        return a;
    sg_int unit = sg_int_of((int64_t)1 << sg_int_bits(masks.max));
    if (range.min.small >= 0 && sg_int_less(range.max, unit))
        return a;
    return sg_remainder(algebra, a, sg_poly_int(unit));
}

/* A power of two divided by another is 0 or a power of two, and so is a product of such. */
static bool has_one_bit_at_most(sg_algebra *algebra, sg_poly p) {
    sg_poly exponent;
    if (p.count != 1 || p.constant.small ||
        !sg_twos_in(algebra, sg_poly_int(p.summands->coefficient), &exponent))
        return false;
    for (size_t i = 0; i < p.summands->monomial->degree; i++) {
        const sg_atom *atom = p.summands->monomial->atoms[i];
        if (!is_shift(atom) &&
            (atom->kind != SG_QUOTIENT ||
             !sg_twos_in(algebra, sg_with_known_powers(algebra, atom->args[0]), &exponent) ||
             !sg_twos_in(algebra, sg_with_known_powers(algebra, atom->args[1]), &exponent)))
            return false;
    }
    return true;
}

static sg_poly bits_atom(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_poly gap = sg_poly_sub(algebra, a, b), greater = sg_poly_is(gap, 1) ? a : b;
    bool adjacent = sg_poly_is(gap, 1) || sg_poly_is(gap, -1);
    if (adjacent && has_one_bit_at_most(algebra, greater))
        return sg_poly_small(0);
    if (!adjacent) {
        a = seen_through(algebra, a, b);
        b = seen_through(algebra, b, a);
    }
    bool swapped = sg_poly_precedes(b, a);
    sg_atom *atom =
        sg_intern_atom(algebra, SG_BITS, (sg_poly[]){swapped ? b : a, swapped ? a : b}, 2, NULL);
    if (adjacent && sg_nonzero(algebra, greater))
        return sg_without_lowest_bit(algebra, greater, atom);
    if (sg_needs_describing(algebra, atom))
        sg_describe_bit_and(algebra, a, b, sg_poly_atom(atom));
    return sg_poly_atom(atom);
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
    bool invert_a = sg_reads_as_inverted(algebra, a), invert_b = sg_reads_as_inverted(algebra, b);
    sg_poly x = invert_a ? sg_poly_sub(algebra, sg_poly_small(-1), a) : a;
    sg_poly y = invert_b ? sg_poly_sub(algebra, sg_poly_small(-1), b) : b;
    if (sg_poly_equal(x, y))
        result = x;
    else if (!(invert_b && simplify_by_mask(algebra, x, y, &result)) &&
             !(invert_a && simplify_by_mask(algebra, y, x, &result)))
        result = bits_atom(algebra, x, y);
    result = invert_b ? sg_poly_sub(algebra, x, result) : result;
    return invert_a ? sg_poly_sub(algebra, b, result) : result;
}
