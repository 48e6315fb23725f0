/* Square roots and bit lengths. Each undoes a rising function, which bounds its argument. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    ATOMS_COMPARED = 64
};

static sg_int value_at(sg_work *work, sg_atom_kind kind, sg_int a) {
    if (kind == SG_SQUARE_ROOT)
        return sg_int_sqrt(work, a);
    return sg_int_finite(a) ? sg_int_of((int64_t)sg_int_bits(a)) : a;
}

/* Neither function ever falls. */
static void order_among_its_kind(sg_algebra *algebra, const sg_atom *atom) {
    size_t count = algebra->atoms.count;
    for (size_t i = count > ATOMS_COMPARED ? count - ATOMS_COMPARED : 0; i < count; i++) {
        const sg_atom *other = algebra->atoms.items[i];
        for (int swapped = 0; other != atom && other->kind == atom->kind && swapped < 2;
             swapped++) {
            const sg_atom *high = swapped ? other : atom, *low = swapped ? atom : other;
            if (sg_at_least(algebra, sg_poly_sub(algebra, high->args[0], low->args[0]), 0))
                sg_learn_at_least(algebra,
                                  sg_poly_sub(algebra, sg_poly_atom(high), sg_poly_atom(low)), 0,
                                  SG_DERIVED);
        }
    }
}

/* For a >= 0: r*r <= a <= r*r + 2*r of the root r, and a < 2**n <= 2*a + 1 of the length n. */
static void describe(sg_algebra *algebra, sg_atom *atom) {
    sg_work *work = algebra->work;
    sg_poly a = atom->args[0], own = sg_poly_atom(atom);
    sg_range args = sg_poly_tight_range(algebra, a);
    sg_range range =
        sg_range_between(value_at(work, atom->kind, sg_int_max(args.min, sg_int_of(0))),
                         value_at(work, atom->kind, sg_int_max(args.max, sg_int_of(0))));
    sg_narrow(algebra, &atom->form, &range, SG_DERIVED);
    sg_learn_at_least(algebra, sg_poly_sub(algebra, a, own), 0, SG_DERIVED);
    order_among_its_kind(algebra, atom);
    if (atom->kind == SG_SQUARE_ROOT) {
        sg_poly rest = sg_poly_sub(algebra, a, sg_poly_mul(algebra, own, own));
        sg_learn_at_least(algebra, rest, 0, SG_DERIVED);
        sg_learn_at_least(algebra, sg_poly_combine(algebra, sg_int_of(2), own, sg_int_of(-1), rest),
                          0, SG_DERIVED);
        return;
    }
    sg_poly power = sg_power(algebra, sg_poly_small(2), own);
    sg_learn_at_least(algebra, sg_poly_sub(algebra, power, a), 1, SG_DERIVED);
    sg_learn_at_least(algebra, sg_poly_combine(algebra, sg_int_of(2), a, sg_int_of(-1), power), -1,
                      SG_DERIVED);
}

/* `a` is known to be at least 0. */
static sg_poly inverse_atom(sg_algebra *algebra, sg_atom_kind kind, sg_poly a) {
    if (!a.count)
        return sg_poly_int(value_at(algebra->work, kind, a.constant));
    sg_atom *atom = sg_intern_atom(algebra, kind, &a, 1, NULL);
    if (sg_needs_describing(algebra, atom))
        describe(algebra, atom);
    const sg_knowledge *known = &atom->form.known;
    bool is_fixed = sg_range_single(&known->range) && known->source == SG_DERIVED;
    return is_fixed ? sg_poly_int(known->range.min) : sg_poly_atom(atom);
}

sg_poly sg_square_root(sg_algebra *algebra, sg_poly a) {
    return inverse_atom(algebra, SG_SQUARE_ROOT,
                        sg_maximum(algebra, (sg_poly[]){a, sg_poly_small(0)}, 2));
}

/* 2**e has e + 1 bits, 2**e - 1 has e, and doubling a number that is not 0 adds one. */
sg_poly sg_bit_length(sg_algebra *algebra, sg_poly a) {
    sg_poly exponent;
    a = sg_magnitude(algebra, a);
    if (sg_twos_in(algebra, sg_poly_plus(algebra, a, 1), &exponent))
        return exponent;
    if (sg_twos_in(algebra, a, &exponent))
        return sg_poly_plus(algebra, exponent, 1);
    if (!a.count || exponent.count || !exponent.constant.small || !sg_nonzero(algebra, a))
        return inverse_atom(algebra, SG_LENGTH, a);
    sg_int twos = sg_int_pow(algebra->work, sg_int_of(2), (uint64_t)exponent.constant.small);
    return sg_poly_add(algebra, exponent,
                       inverse_atom(algebra, SG_LENGTH, sg_poly_shrink(algebra, a, twos)));
}
