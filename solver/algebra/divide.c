/* Floor division. `a % b` is `a - b*(a // b)`, so these rules serve remainders too. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    MOST_FACTORS = 24,
    LARGEST_FACTOR = 16,
    WIDEST_MERGED_DIVISOR = 128,
    MOST_MERGES = 32,
    MOST_EQUATIONS = 8
};

static sg_poly divide(sg_algebra *algebra, sg_poly a, sg_poly b, int merges);

/* A power of two divides every multiple of a greater one, and is at least twice a smaller one. */
static void describe_by_power(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly rest) {
    sg_poly above, below;
    if (b.count != 1 || !sg_twos_in(algebra, b, &below))
        return;
    bool is_power = sg_twos_in(algebra, a, &above);
    sg_poly gap = sg_poly_sub(algebra, above, below);
    sg_range zero = sg_range_of(sg_int_of(0));
    if (sg_at_least(algebra, gap, 0))
        sg_learn(algebra, rest, &zero, SG_DERIVED);
    else if (is_power && sg_at_most(algebra, gap, -1))
        sg_learn_at_least(algebra, sg_poly_combine(algebra, sg_int_of(1), b, sg_int_of(-2), a), 0,
                          SG_DERIVED);
}

/* With q = a // b and b > 0, the remainder a - b*q lies in [0, b - 1]. */
static void describe_by_positive(sg_algebra *algebra, sg_atom *atom, const sg_range *divisor) {
    sg_poly a = atom->args[0], b = atom->args[1], q = sg_poly_atom(atom);
    if (!sg_poly_can_multiply(b, q))
        return;
    sg_poly rest = sg_poly_sub(algebra, a, sg_poly_mul(algebra, b, q));
    sg_range rests = sg_range_between(sg_int_of(0), sg_int_plus(algebra->work, divisor->max, -1));
    sg_learn(algebra, rest, &rests, SG_DERIVED);
    if (!b.count)
        return;
    sg_learn_at_least(algebra, sg_poly_sub(algebra, b, rest), 1, SG_DERIVED);
    describe_by_power(algebra, a, b, rest);
    /* q has the sign of a. So with b >= least: least*q <= b*q <= a where a >= 0, and
     * a < b*(q + 1) <= least*(q + 1) where a < 0, which also holds for a == 0. */
    sg_poly excess =
        sg_poly_combine(algebra, sg_int_of(1), a, sg_int_neg(algebra->work, divisor->min), q);
    if (sg_at_least(algebra, a, 0))
        sg_learn_at_least(algebra, excess, 0, SG_DERIVED);
    else if (sg_at_most(algebra, a, 0))
        sg_learn_at_least(algebra, sg_poly_sub(algebra, sg_poly_int(divisor->min), excess), 1,
                          SG_DERIVED);
    sg_poly difference = sg_poly_sub(algebra, a, b);
    if (sg_at_most(algebra, difference, -1))
        sg_learn_at_least(algebra, sg_poly_neg(algebra, q), 0, SG_DERIVED);
    else if (sg_at_least(algebra, difference, 0))
        sg_learn_at_least(algebra, q, 1, SG_DERIVED);
    if (atom->form.known.range.min.small < 0 && sg_at_least(algebra, sg_poly_add(algebra, a, b), 0))
        sg_learn_at_least(algebra, q, -1, SG_DERIVED);
}

static sg_poly quotient_atom(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_atom *atom = sg_intern_atom(algebra, SG_QUOTIENT, (sg_poly[]){a, b}, 2, NULL);
    if (sg_needs_describing(algebra, atom)) {
        sg_range dividend = sg_poly_tight_range(algebra, a),
                 divisor = sg_poly_tight_range(algebra, b);
        sg_range range = sg_range_floor_div(algebra->work, &dividend, &divisor);
        sg_narrow(algebra, &atom->form, &range, SG_DERIVED);
        if (divisor.min.small > 0)
            describe_by_positive(algebra, atom, &divisor);
    }
    const sg_knowledge *known = &atom->form.known;
    bool is_fixed = sg_range_single(&known->range) && (!b.count || known->source == SG_DERIVED);
    return is_fixed ? sg_poly_int(known->range.min) : sg_poly_atom(atom);
}

/* For b > 0: a // b == -((b - 1 - a) // b), because ceil(x/b) == (x + b - 1) // b. */
static sg_poly mirrored(sg_algebra *algebra, sg_poly a, sg_poly b) {
    return sg_poly_plus(algebra, sg_poly_sub(algebra, b, a), -1);
}

/* For b > 0 and d != 0: (n // d + s) // b == (n + d*s) // (d*b). Adding the integer s commutes with
 * the floor, and floor(floor(x)/b) == floor(x/b) for any real x. */
static bool merge_nested(sg_algebra *algebra, sg_poly *a, sg_poly *b) {
    for (size_t i = 0; i < a->count && a->count <= LARGEST_FACTOR; i++) {
        const sg_atom *inner = sg_lone_atom(&a->summands[i]);
        sg_int sign = a->summands[i].coefficient;
        if (!inner || inner->kind != SG_QUOTIENT || sg_int_bits(sign) != 1)
            continue;
        sg_poly n = inner->args[0], d = inner->args[1], s = sg_poly_without(algebra, *a, i);
        if (sg_int_bits(d.constant) + sg_int_bits(b->constant) > WIDEST_MERGED_DIVISOR ||
            (d.count && s.count) || !sg_poly_is(sg_poly_cofactor(algebra, s, inner->monomial), 0) ||
            !sg_poly_can_multiply(d, *b) ||
            !(sign.small > 0 ? sg_nonzero(algebra, d) : sg_at_least(algebra, d, 1)))
            continue;
        *a = sg_poly_add(algebra, sign.small > 0 ? n : mirrored(algebra, n, d),
                         sg_poly_mul(algebra, d, s));
        *b = sg_poly_mul(algebra, d, *b);
        return true;
    }
    return false;
}

/* Splits a into k*whole + rest. The coefficients of the rest are in (-k/2, k/2], and its constant
 * is in [0, k). Returns the sign of its first coefficient that is not k/2, or 1. */
static int split_multiples(sg_algebra *algebra, sg_poly a, sg_int k, sg_poly *whole,
                           sg_poly *rest) {
    sg_work *work = algebra->work;
    sg_summand *wholes = SG_NEW(work, sg_summand, a.count),
               *rests = SG_NEW(work, sg_summand, a.count);
    *whole = (sg_poly){wholes, 0, sg_int_floor_div(work, a.constant, k)};
    *rest = (sg_poly){rests, 0, sg_int_mod(work, a.constant, k)};
    int sign = 0;
    for (size_t i = 0; i < a.count; i++) {
        sg_int times = sg_int_floor_div(work, a.summands[i].coefficient, k);
        sg_int left = sg_int_mod(work, a.summands[i].coefficient, k);
        int order = sg_int_compare(left, sg_int_sub(work, k, left));
        if (order > 0) {
            times = sg_int_plus(work, times, 1);
            left = sg_int_sub(work, left, k);
        }
        if (times.small)
            wholes[whole->count++] = (sg_summand){times, a.summands[i].monomial};
        if (left.small)
            rests[rest->count++] = (sg_summand){left, a.summands[i].monomial};
        if (!sign && order)
            sign = sg_int_sign(left);
    }
    sg_tick(work, 1 + a.count);
    return sign ? sign : 1;
}

/* (k*w + r) // k == w + r // k. And for g > 0, (g*r + c) // (g*k) == (r + c // g) // k. */
static sg_poly divide_by_constant(sg_algebra *algebra, sg_poly a, sg_int k, int merges) {
    sg_poly whole, rest, b = sg_poly_int(k);
    if (sg_int_is(k, 1))
        return a;
    if (merges && merge_nested(algebra, &a, &b))
        return divide(algebra, a, b, merges - 1);
    int sign = split_multiples(algebra, a, k, &whole, &rest);
    if (!rest.count)
        return whole;
    sg_int common = sg_int_gcd(algebra->work, sg_poly_content(algebra, rest), k);
    sg_poly part;
    if (!sg_int_is(common, 1))
        part = divide(algebra, sg_poly_shrink(algebra, rest, common),
                      sg_poly_shrink(algebra, b, common), merges);
    else if (merges && merge_nested(algebra, &rest, &b))
        part = divide(algebra, rest, b, merges - 1);
    else if (sign < 0)
        part = sg_poly_neg(algebra, divide_by_constant(algebra, mirrored(algebra, rest, b), k, 0));
    else
        part = quotient_atom(algebra, rest, b);
    return sg_poly_add(algebra, whole, part);
}

static sg_int full_content(sg_algebra *algebra, sg_poly p) {
    return sg_int_gcd(algebra->work, sg_poly_content(algebra, p), p.constant);
}

/* Without its common number and monomial. */
static sg_poly primitive_part(sg_algebra *algebra, sg_poly p) {
    sg_monomial *common =
        p.constant.small ? NULL : sg_poly_common_monomial(algebra, p, p.summands->monomial);
    if (common)
        p = sg_poly_cofactor(algebra, p, common);
    return sg_poly_shrink(algebra, p, full_content(algebra, p));
}

void sg_remember_factor(sg_algebra *algebra, sg_poly factor) {
    if (factor.count + (factor.constant.small != 0) < 2 || factor.count > LARGEST_FACTOR)
        return;
    factor = primitive_part(algebra, factor);
    size_t count = algebra->factors.count;
    for (size_t i = count > MOST_FACTORS ? count - MOST_FACTORS : 0; i < count; i++)
        if (sg_poly_equal(algebra->factors.items[i], factor))
            return;
    SG_PUSH(algebra->work, algebra->factors, factor);
}

static bool cancel(sg_algebra *algebra, sg_poly *a, sg_poly *b, sg_poly factor) {
    sg_poly a_part, b_part;
    if (!factor.count || !sg_poly_divide_exactly(algebra, *b, factor, &b_part) ||
        !sg_poly_divide_exactly(algebra, *a, factor, &a_part))
        return false;
    *a = a_part;
    *b = b_part;
    return true;
}

/* (g*a) // (g*b) == a // b for any g, since g*b is not 0. */
static bool cancel_common_factor(sg_algebra *algebra, sg_poly *a, sg_poly *b) {
    sg_int number = sg_int_gcd(algebra->work, full_content(algebra, *a), full_content(algebra, *b));
    *a = sg_poly_shrink(algebra, *a, number);
    *b = sg_poly_shrink(algebra, *b, number);
    if (!a->count)
        return false;
    if (!a->constant.small && !b->constant.small) {
        sg_monomial *common = sg_poly_common_monomial(algebra, *b, b->summands->monomial);
        common = sg_poly_common_monomial(algebra, *a, common);
        if (common) {
            *a = sg_poly_cofactor(algebra, *a, common);
            *b = sg_poly_cofactor(algebra, *b, common);
            return true;
        }
    }
    if (b->count == 1 && !b->constant.small)
        return false;
    if (cancel(algebra, a, b, primitive_part(algebra, *b)) ||
        cancel(algebra, a, b, primitive_part(algebra, *a)))
        return true;
    size_t count = algebra->factors.count;
    for (size_t i = count > MOST_FACTORS ? count - MOST_FACTORS : 0; i < count; i++)
        if (cancel(algebra, a, b, algebra->factors.items[i]))
            return true;
    return false;
}

/* (w*b + r) // b == w + r // b, and a // b == -a // -b. */
static sg_poly divide_by_polynomial(sg_algebra *algebra, sg_poly a, sg_poly b, int merges) {
    if (cancel_common_factor(algebra, &a, &b))
        return divide(algebra, a, b, merges);
    bool positive = sg_at_least(algebra, b, 1);
    bool negative = !positive && sg_at_most(algebra, b, -1);
    if (negative || (!positive && sg_poly_leading_sign(b) < 0)) {
        a = sg_poly_neg(algebra, a);
        b = sg_poly_neg(algebra, b);
        positive = negative;
    }
    if (positive && sg_at_least(algebra, a, 0) &&
        sg_at_least(algebra, sg_poly_sub(algebra, b, a), 1))
        return sg_poly_small(0);
    sg_poly rest, part, whole = sg_poly_divide(algebra, a, b, &rest);
    if (sg_poly_is(rest, 0))
        return whole;
    if (!sg_poly_is(whole, 0) && cancel_common_factor(algebra, &rest, &b))
        part = divide(algebra, rest, b, merges);
    else if (positive && merges && merge_nested(algebra, &rest, &b))
        part = divide(algebra, rest, b, merges - 1);
    else if (positive && sg_poly_leading_sign(rest) < 0) /* the mirror image, less b // b */
        part =
            sg_poly_sub(algebra, sg_poly_small(-1),
                        quotient_atom(algebra, sg_poly_sub(algebra, sg_poly_small(-1), rest), b));
    else
        part = quotient_atom(algebra, rest, b);
    return sg_poly_add(algebra, whole, part);
}

static sg_poly divide(sg_algebra *algebra, sg_poly a, sg_poly b, int merges) {
    if (sg_poly_is(a, 0) || sg_poly_is(b, 0))
        return sg_poly_small(0);
    if (b.count)
        return divide_by_polynomial(algebra, a, b, merges);
    if (b.constant.small < 0)
        return divide_by_constant(algebra, sg_poly_neg(algebra, a),
                                  sg_int_neg(algebra->work, b.constant), merges);
    return divide_by_constant(algebra, a, b.constant, merges);
}

static bool divide_exactly(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly *quotient) {
    if (b.count)
        return sg_poly_divide_exactly(algebra, a, b, quotient);
    if (!sg_int_divides(algebra->work, b.constant, sg_poly_content(algebra, a)))
        return false;
    *quotient = sg_poly_shrink(algebra, a, b.constant);
    return true;
}

/* Any multiple of something that is 0 may be taken from the dividend. With a*b == c*d assumed, that
 * turns a*b // c into c*d // c. Such an equation has no variable to be solved for. */
static bool divide_through_equation(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly *quotient) {
    size_t count = algebra->equations.count;
    for (size_t i = count > MOST_EQUATIONS ? count - MOST_EQUATIONS : 0; i < count; i++) {
        const sg_form *form = algebra->equations.items[i];
        if (!sg_range_single(&form->known.range) || form->poly.count > LARGEST_FACTOR)
            continue;
        sg_poly zero =
            sg_poly_shift(algebra, form->poly, sg_int_neg(algebra->work, form->known.range.min));
        for (size_t k = 0; k < zero.count; k++) {
            if (sg_int_bits(zero.summands[k].coefficient) != 1)
                continue;
            sg_poly times = sg_poly_cofactor(algebra, a, zero.summands[k].monomial);
            if (sg_poly_is(times, 0) || !sg_poly_can_multiply(times, zero))
                continue;
            sg_poly other = sg_poly_combine(algebra, sg_int_of(1), a,
                                            sg_int_neg(algebra->work, zero.summands[k].coefficient),
                                            sg_poly_mul(algebra, times, zero));
            if (divide_exactly(algebra, other, b, quotient))
                return true;
        }
    }
    return false;
}

sg_poly sg_quotient_if_defined(sg_algebra *algebra, sg_poly a, sg_poly b) {
    if (b.count) {
        sg_range divisor = sg_poly_range(algebra, b);
        if (sg_range_single(&divisor))
            b = sg_poly_int(divisor.min);
    }
    sg_poly quotient;
    if (algebra->bit_functions.count && !b.count &&
        sg_shift_bits(algebra, a, b.constant, &quotient))
        return quotient;
    if (algebra->equations.count && !sg_poly_is(b, 0) &&
        (divide_exactly(algebra, a, b, &quotient) ||
         divide_through_equation(algebra, a, b, &quotient)))
        return quotient;
    return divide(algebra, a, b, MOST_MERGES);
}

sg_poly sg_quotient(sg_algebra *algebra, sg_poly a, sg_poly b) {
    if (!b.count || sg_nonzero(algebra, b))
        return sg_quotient_if_defined(algebra, a, b);
    return quotient_atom(algebra, a, b);
}

/* For any n and d > 0, n // d == n // (2*d) + (n + d) // (2*d): these are its lower and its upper
 * half. So `x - x // 2` is one quotient again, and halving it once more can merge with that. */
sg_poly sg_join_halves(sg_algebra *algebra, sg_poly p) {
    for (size_t i = 0; p.count > 1 && p.count <= LARGEST_FACTOR && i < p.count; i++) {
        const sg_atom *half = sg_lone_atom(&p.summands[i]);
        if (!half || half->kind != SG_QUOTIENT || half->args[1].count ||
            !sg_int_is(p.summands[i].coefficient, -1) ||
            !sg_int_divides(algebra->work, sg_int_of(2), half->args[1].constant))
            continue;
        sg_poly n = half->args[0], d = sg_poly_shrink(algebra, half->args[1], sg_int_of(2));
        sg_poly rest =
            sg_poly_sub(algebra, sg_poly_without(algebra, p, i), sg_quotient(algebra, n, d));
        if (rest.count + 1 < p.count)
            return sg_poly_add(algebra, rest,
                               sg_quotient(algebra, sg_poly_add(algebra, n, d), half->args[1]));
    }
    return p;
}

/* Rounding half up and half down differ only at a tie, where they are neighbours. The even one is
 * then the upper one rounded down to even. */
sg_poly sg_round_half_even(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_int one = sg_int_of(1), two = sg_int_of(2);
    sg_poly raised = sg_poly_combine(algebra, two, a, one, b),
            twice = sg_poly_scale(algebra, b, two);
    sg_poly up = sg_quotient_if_defined(algebra, raised, twice);
    sg_poly down = sg_quotient_if_defined(algebra, sg_poly_plus(algebra, raised, -1), twice);
    sg_poly even = sg_poly_scale(algebra, sg_quotient(algebra, up, sg_poly_small(2)), two);
    return sg_choice(algebra, sg_formula_compare(algebra, sg_poly_sub(algebra, up, down), SG_GT),
                     even, up);
}
