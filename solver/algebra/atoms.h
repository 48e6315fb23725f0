/* The operations that are not polynomial. Each gives a canonical polynomial in new atoms, and
 * records what those atoms mean as knowledge. Results are exact at every point of the open case. */
#ifndef SG_ATOMS_H
#define SG_ATOMS_H

#include "solver/algebra/formula.h"
#include "solver/algebra/poly.h"

/* a // b, and 0 where b is 0. */
sg_poly sg_quotient(sg_algebra *algebra, sg_poly a, sg_poly b);

/* a % b, and a where b is 0. */
static inline sg_poly sg_remainder(sg_algebra *algebra, sg_poly a, sg_poly b) {
    return sg_poly_sub(algebra, a, sg_poly_mul(algebra, b, sg_quotient(algebra, a, b)));
}

/* a // b, and anything where b is 0. */
sg_poly sg_quotient_if_defined(sg_algebra *algebra, sg_poly a, sg_poly b);

/* a/b to the nearest integer, ties to even, for b > 0. */
sg_poly sg_round_half_even(sg_algebra *algebra, sg_poly a, sg_poly b);

/* Notes a factor of a product, so that a later division can cancel it. */
void sg_remember_factor(sg_algebra *algebra, sg_poly factor);

sg_poly sg_maximum(sg_algebra *algebra, const sg_poly *args, size_t count);
sg_poly sg_minimum(sg_algebra *algebra, const sg_poly *args, size_t count);
sg_poly sg_magnitude(sg_algebra *algebra, sg_poly a);
sg_poly sg_choice(sg_algebra *algebra, sg_formula *condition, sg_poly yes, sg_poly no);

/* base ** max(exponent, 0) */
sg_poly sg_power(sg_algebra *algebra, sg_poly base, sg_poly exponent);

/* math.gcd(a, b) */
sg_poly sg_common_divisor(sg_algebra *algebra, sg_poly a, sg_poly b);

/* The gcd or, for SG_LCM, the lcm, with `a` and `b` recorded as multiples of the gcd. */
sg_poly sg_factored(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b);

/* Where the operator would raise, these give its value at 0. */
#define SG_DECLARE_FUNCTION(kind, op, function) sg_poly function(sg_algebra *algebra, sg_poly a);
SG_FUNCTION_ATOMS(SG_DECLARE_FUNCTION)

/* `a & (a - 1)` for an `a` that is never 0. `both` is the atom of that. */
sg_poly sg_without_lowest_bit(sg_algebra *algebra, sg_poly a, const sg_atom *both);

/* `p`, with each number that is assumed to be a power of two written as one. */
sg_poly sg_with_known_powers(sg_algebra *algebra, sg_poly p);

/* `p` with fewer quotients, if it holds what is left of a number after halving it. */
sg_poly sg_join_halves(sg_algebra *algebra, sg_poly p);

/* Whether `p` is `2**exponent`. If not, it is still a multiple of that. The exponent is >= 0. */
bool sg_twos_in(sg_algebra *algebra, sg_poly p, sg_poly *exponent);

/* `op` is SG_BIT_AND, SG_BIT_OR or SG_BIT_XOR. */
sg_poly sg_bitwise(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b);

/* Takes from two values what they have in common under `^`. That keeps whether they are equal. */
void sg_cancel_bits(sg_algebra *algebra, sg_poly *a, sg_poly *b);

/* Finds `a // unit` by shifting the operands, if `a` was made by `&`, `|` and `^`. */
bool sg_shift_bits(sg_algebra *algebra, sg_poly a, sg_int unit, sg_poly *shifted);

/* Records how `rest`, which is `a % unit`, follows from the low bits of the operands of `a`. */
void sg_note_low_bits(sg_algebra *algebra, sg_poly a, sg_int unit, sg_poly rest);

/* The same for `&`, without looking at how `a` and `b` were made. */
sg_poly sg_bit_and(sg_algebra *algebra, sg_poly a, sg_poly b);

/* Records the bounds on `both`, which equals `a & b`. */
void sg_describe_bit_and(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly both);

/* Records that `either`, which equals `a | b`, stays below each power of two at hand that both are
 * below. Returns whether there is one. Neither is negative. */
bool sg_bound_by_powers(sg_algebra *algebra, sg_poly a, sg_poly b, sg_poly either);

/* Whether an operand is better taken as `~q`. This is never so of both `p` and `~p`. */
bool sg_reads_as_inverted(sg_algebra *algebra, sg_poly p);

/* Whether the atom's meaning has yet to be recorded under the present assumptions. */
static inline bool sg_needs_describing(const sg_algebra *algebra, sg_atom *atom) {
    bool stale = atom->described_at != algebra->epoch;
    atom->described_at = algebra->epoch;
    return stale;
}

#endif
