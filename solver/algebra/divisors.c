/* Greatest common divisors and least common multiples, for any signs. */
#include "solver/algebra/assume.h"
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    MOST_REDUCTIONS = 8
};

/* `a` less some multiple of `b`, which is not 0. */
static sg_poly reduced(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_poly rest = a;
    if (b.count) {
        sg_poly_divide(algebra, a, b, &rest);
        return rest;
    }
    rest = sg_poly_int(sg_int_mod(algebra->work, a.constant, b.constant));
    for (size_t i = 0; i < a.count; i++)
        if (!sg_int_divides(algebra->work, b.constant, a.summands[i].coefficient))
            rest = sg_poly_add(algebra, rest, (sg_poly){&a.summands[i], 1, sg_int_of(0)});
    return rest;
}

/* A divisor of a number that is not 0 lies between 1 and its magnitude. */
static void describe_divisor(sg_algebra *algebra, sg_poly divisor, sg_poly multiple) {
    sg_learn_at_least(algebra, divisor, 0, SG_DERIVED);
    if (!sg_nonzero(algebra, multiple))
        return;
    multiple = sg_magnitude(algebra, multiple);
    sg_range range = sg_range_between(sg_int_of(1), sg_poly_range(algebra, multiple).max);
    sg_learn(algebra, divisor, &range, SG_DERIVED);
    sg_learn_at_least(algebra, sg_poly_sub(algebra, multiple, divisor), 0, SG_DERIVED);
}

static sg_atom *divisor_atom(sg_algebra *algebra, sg_poly a, sg_poly b) {
    a = sg_poly_leading_sign(a) < 0 ? sg_poly_neg(algebra, a) : a;
    b = sg_poly_leading_sign(b) < 0 ? sg_poly_neg(algebra, b) : b;
    bool swapped = !a.count || (b.count && sg_poly_precedes(b, a));
    sg_atom *atom = sg_intern_atom(algebra, SG_COMMON_DIVISOR,
                                   (sg_poly[]){swapped ? b : a, swapped ? a : b}, 2, NULL);
    if (sg_needs_describing(algebra, atom)) {
        describe_divisor(algebra, sg_poly_atom(atom), a);
        describe_divisor(algebra, sg_poly_atom(atom), b);
    }
    return atom;
}

/* A number or a monomial that divides both, which are then divided by it; or 1. */
static sg_poly take_common_factor(sg_algebra *algebra, sg_poly *a, sg_poly *b) {
    sg_work *work = algebra->work;
    sg_int number = sg_int_gcd(work, sg_int_gcd(work, sg_poly_content(algebra, *a), a->constant),
                               sg_int_gcd(work, sg_poly_content(algebra, *b), b->constant));
    *a = sg_poly_shrink(algebra, *a, number);
    *b = sg_poly_shrink(algebra, *b, number);
    sg_monomial *common = a->constant.small || b->constant.small
                              ? NULL
                              : sg_poly_common_monomial(algebra, *a, a->summands->monomial);
    common = common ? sg_poly_common_monomial(algebra, *b, common) : NULL;
    if (!common)
        return sg_poly_int(number);
    *a = sg_poly_cofactor(algebra, *a, common);
    *b = sg_poly_cofactor(algebra, *b, common);
    return sg_poly_summand(algebra, number, common);
}

/* gcd(a, 0) == |a|, gcd(k*a, k*b) == |k|*gcd(a, b), and gcd(a, b) == gcd(a - k*b, b). */
static sg_poly common_divisor(sg_algebra *algebra, sg_poly a, sg_poly b, int reductions) {
    if (!a.count && !b.count)
        return sg_poly_int(sg_int_gcd(algebra->work, a.constant, b.constant));
    if (sg_poly_is(a, 0) || sg_poly_is(b, 0))
        return sg_magnitude(algebra, sg_poly_add(algebra, a, b));
    sg_poly factor = take_common_factor(algebra, &a, &b);
    if (!sg_poly_is(factor, 1))
        return sg_poly_mul(algebra, sg_magnitude(algebra, factor),
                           common_divisor(algebra, a, b, reductions));
    for (int swapped = 0; reductions && swapped < 2; swapped++) {
        sg_poly kept = swapped ? a : b, other = swapped ? b : a;
        sg_poly rest = reduced(algebra, other, kept);
        if (!sg_poly_equal(rest, other))
            return common_divisor(algebra, kept, rest, reductions - 1);
    }
    const sg_atom *atom = divisor_atom(algebra, a, b);
    const sg_knowledge *known = &atom->form.known;
    bool is_fixed = sg_range_single(&known->range) && known->source == SG_DERIVED;
    return is_fixed ? sg_poly_int(known->range.min) : sg_poly_atom(atom);
}

sg_poly sg_common_divisor(sg_algebra *algebra, sg_poly a, sg_poly b) {
    return common_divisor(algebra, a, b, MOST_REDUCTIONS);
}

static void assume_equal(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_knowledge zero = {.range = sg_range_of(sg_int_of(0))};
    sg_assume_knowledge(algebra, sg_poly_sub(algebra, a, b), &zero, SG_FROM_FACT);
}

/* A name for `multiple // divisor`. Where the divisor is 0, so are the multiple and the quotient.
 */
static sg_poly name_cofactor(sg_algebra *algebra, sg_poly multiple, sg_atom *divisor) {
    sg_atom *quotient =
        sg_intern_atom(algebra, SG_QUOTIENT, (sg_poly[]){multiple, sg_poly_atom(divisor)}, 2, NULL);
    sg_poly cofactor = sg_poly_atom(sg_name_of(algebra, quotient));
    sg_range multiples = sg_poly_tight_range(algebra, multiple);
    sg_range range = sg_range_floor_div(algebra->work, &multiples, &divisor->form.known.range);
    sg_learn(algebra, cofactor, &range, SG_DERIVED);
    assume_equal(algebra, multiple, sg_poly_mul(algebra, sg_poly_atom(divisor->name), cofactor));
    return cofactor;
}

/* With g == gcd(a, b) there are x and y such that a == g*x, b == g*y, gcd(x, y) <= 1 and the lcm
 * is g*|x*y|. Solving these for a and b makes plain to every division what divides what. */
sg_poly sg_factored(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b) {
    sg_poly plain = sg_common_divisor(algebra, a, b);
    if (!plain.count || sg_poly_top(plain)->kind != SG_COMMON_DIVISOR)
        return op == SG_GCD ? plain
                            : sg_poly_mul(algebra, sg_magnitude(algebra, a),
                                          sg_quotient(algebra, sg_magnitude(algebra, b), plain));
    sg_poly factor = sg_magnitude(algebra, take_common_factor(algebra, &a, &b));
    sg_atom *atom = divisor_atom(algebra, a, b);
    sg_poly name = sg_poly_atom(sg_name_of(algebra, atom));
    sg_learn(algebra, name, &atom->form.known.range, SG_DERIVED);
    describe_divisor(algebra, name, a);
    describe_divisor(algebra, name, b);
    sg_poly x = name_cofactor(algebra, a, atom), y = name_cofactor(algebra, b, atom);
    sg_range unit = sg_range_between(sg_int_of(0), sg_int_of(1));
    sg_learn(algebra, sg_poly_atom(divisor_atom(algebra, x, y)), &unit, SG_DERIVED);
    sg_poly divisor = sg_poly_mul(algebra, factor, name);
    assume_equal(algebra, divisor, plain);
    if (op == SG_GCD)
        return divisor;
    return sg_poly_mul(algebra, divisor,
                       sg_poly_mul(algebra, sg_magnitude(algebra, x), sg_magnitude(algebra, y)));
}
