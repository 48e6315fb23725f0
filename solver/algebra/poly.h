/* Polynomials with integer coefficients. Only ring identities are used, so signs do not matter. */
#ifndef SG_POLY_H
#define SG_POLY_H

#include "solver/algebra/algebra.h"

static inline sg_poly sg_poly_int(sg_int value) {
    return (sg_poly){NULL, 0, value};
}
static inline sg_poly sg_poly_small(int64_t value) {
    return sg_poly_int(sg_int_of(value));
}
static inline sg_poly sg_poly_atom(const sg_atom *atom) {
    return atom->form.poly;
}
static inline bool sg_poly_is(sg_poly p, int64_t value) {
    return !p.count && sg_int_is(p.constant, value);
}

/* The newest atom of a polynomial that is not constant. */
static inline sg_atom *sg_poly_top(sg_poly p) {
    return p.summands[0].monomial->atoms[0];
}

/* The sign of the first coefficient, or of the constant if there is none. */
static inline int sg_poly_leading_sign(sg_poly p) {
    return sg_int_sign(p.count ? p.summands[0].coefficient : p.constant);
}

/* The atom of a summand that is linear, or NULL. */
static inline sg_atom *sg_lone_atom(const sg_summand *summand) {
    return summand->monomial->degree == 1 ? summand->monomial->atoms[0] : NULL;
}

static inline bool sg_poly_is_linear(sg_poly p) {
    for (size_t i = 0; i < p.count; i++)
        if (p.summands[i].monomial->degree > 1)
            return false;
    return true;
}

static inline sg_poly sg_poly_shift(sg_algebra *algebra, sg_poly p, sg_int offset) {
    p.constant = sg_int_add(algebra->work, p.constant, offset);
    return p;
}
static inline sg_poly sg_poly_plus(sg_algebra *algebra, sg_poly p, int64_t offset) {
    return sg_poly_shift(algebra, p, sg_int_of(offset));
}

sg_poly sg_poly_summand(sg_algebra *algebra, sg_int coefficient, sg_monomial *monomial);

/* x*a + y*b */
sg_poly sg_poly_combine(sg_algebra *algebra, sg_int x, sg_poly a, sg_int y, sg_poly b);
sg_poly sg_poly_scale(sg_algebra *algebra, sg_poly p, sg_int factor);

static inline sg_poly sg_poly_add(sg_algebra *algebra, sg_poly a, sg_poly b) {
    return sg_poly_combine(algebra, sg_int_of(1), a, sg_int_of(1), b);
}
static inline sg_poly sg_poly_sub(sg_algebra *algebra, sg_poly a, sg_poly b) {
    return sg_poly_combine(algebra, sg_int_of(1), a, sg_int_of(-1), b);
}
static inline sg_poly sg_poly_neg(sg_algebra *algebra, sg_poly p) {
    return sg_poly_scale(algebra, p, sg_int_of(-1));
}

/* Takes n log n steps, where adding one by one would take n^2. */
sg_poly sg_poly_sum(sg_algebra *algebra, const sg_poly *parts, size_t count);

/* Multiplying fails with SG_GAVE_UP where the product would be too large. */
bool sg_poly_can_multiply(sg_poly a, sg_poly b);
sg_poly sg_poly_mul(sg_algebra *algebra, sg_poly a, sg_poly b);

/* The greatest common divisor of the coefficients, without the constant. */
sg_int sg_poly_content(sg_algebra *algebra, sg_poly p);

/* Divides the coefficients exactly, and rounds the constant down. */
sg_poly sg_poly_shrink(sg_algebra *algebra, sg_poly p, sg_int divisor);

/* The largest monomial that divides `start` and every summand; the constant is not looked at. */
sg_monomial *sg_poly_common_monomial(sg_algebra *algebra, sg_poly p, sg_monomial *start);

/* The summands that `monomial` divides, divided by it. */
sg_poly sg_poly_cofactor(sg_algebra *algebra, sg_poly p, const sg_monomial *monomial);

/* Long division by a divisor that is not constant: p == quotient*divisor + remainder. */
sg_poly sg_poly_divide(sg_algebra *algebra, sg_poly p, sg_poly divisor, sg_poly *remainder);
bool sg_poly_divide_exactly(sg_algebra *algebra, sg_poly p, sg_poly divisor, sg_poly *quotient);

/* Puts `value` for each factor `atom`; the arguments of other atoms stay as they are. */
sg_poly sg_poly_substitute(sg_algebra *algebra, sg_poly p, const sg_atom *atom, sg_poly value);

/* `p` without its summand at `index`. */
sg_poly sg_poly_without(sg_algebra *algebra, sg_poly p, size_t index);

bool sg_poly_same_summands(sg_poly a, sg_poly b);
static inline bool sg_poly_equal(sg_poly a, sg_poly b) {
    return sg_int_equal(a.constant, b.constant) && sg_poly_same_summands(a, b);
}
uint64_t sg_poly_hash(sg_poly p); /* of the summands alone */

/* Some fixed order, for the operands of what commutes. */
static inline bool sg_poly_precedes(sg_poly a, sg_poly b) {
    uint64_t hash_a = sg_poly_hash(a), hash_b = sg_poly_hash(b);
    return hash_a == hash_b ? sg_int_less(a.constant, b.constant) : hash_a < hash_b;
}

uint32_t sg_poly_depth(sg_poly p);

/* Negative if `a` comes after `b` in a polynomial. Neither is NULL. */
int sg_monomial_order(const sg_monomial *a, const sg_monomial *b);

/* Whether `divisor` divides `monomial`; if so, `quotient` is set unless it is NULL. */
bool sg_monomial_divide(sg_algebra *algebra, const sg_monomial *monomial,
                        const sg_monomial *divisor, sg_monomial **quotient);

#endif
