#include "solver/prove/cuts.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/estimate.h"
#include "solver/algebra/knowledge.h"
#include "solver/prove/multiples.h"

enum {
    MOST_GIVEN = 48,
    LONGEST_CUT = 8,
    LONGEST_SUM = 4
};

static void assume_at_least(sg_algebra *algebra, sg_poly p, int64_t least) {
    sg_knowledge above = {.range = sg_range_between(sg_int_of(least), SG_INFINITY)};
    sg_assume_knowledge(algebra, p, &above, SG_FROM_FACT);
}

/* A positive factor does not change the sign. */
static sg_poly without_positive_factors(sg_algebra *algebra, sg_poly p) {
    const sg_monomial *common = !p.count || p.constant.small
                                    ? NULL
                                    : sg_poly_common_monomial(algebra, p, p.summands->monomial);
    for (size_t i = 0; common && i < common->degree; i++)
        if (common->atoms[i]->form.known.range.min.small > 0)
            p = sg_poly_cofactor(algebra, p, common->atoms[i]->monomial);
    return p;
}

/* Whether p < 0 follows from a sum of multiples of the inequalities. */
static bool is_negative_given(sg_algebra *algebra, sg_poly p, const sg_inequalities *given) {
    sg_inequalities rows = {0};
    SG_PUSH(algebra->work, rows, p);
    for (size_t i = 0; i < given->count; i++)
        SG_PUSH(algebra->work, rows, given->items[i]);
    return sg_multiples_refute(algebra, &rows, 1);
}

/* Take s*x + r >= 0 with s >= 1. If r < k*s then s*(x + k) > 0, so x > -k, for any signs. */
static void cut_by(sg_algebra *algebra, sg_poly p, const sg_atom *stride,
                   const sg_inequalities *given) {
    sg_poly s = sg_poly_atom(stride), x = sg_poly_cofactor(algebra, p, stride->monomial);
    sg_poly r = sg_poly_sub(algebra, p, sg_poly_mul(algebra, s, x)),
            excess = sg_poly_sub(algebra, r, s);
    if (sg_at_most(algebra, r, -1))
        assume_at_least(algebra, without_positive_factors(algebra, x), 1);
    else if (sg_at_most(algebra, excess, -1) ||
             (given && x.count == 2 && sg_poly_is_linear(x) && !sg_poly_is_linear(r) &&
              !sg_at_least(algebra, x, 0) && is_negative_given(algebra, excess, given)))
        assume_at_least(algebra, without_positive_factors(algebra, x), 0);
}

/* With `given`, it tries harder where the stride multiplies a difference of two indices. */
static void cut(sg_algebra *algebra, sg_poly p, const sg_inequalities *given) {
    const sg_atom *tried[LONGEST_CUT];
    size_t count = 0;
    for (size_t i = 0; i < p.count; i++) {
        const sg_monomial *monomial = p.summands[i].monomial;
        for (size_t k = 0; monomial->degree > 1 && k < monomial->degree && count < LONGEST_CUT;
             k++) {
            const sg_atom *atom = monomial->atoms[k];
            size_t place = 0;
            while (place < count && tried[place] != atom)
                place++;
            if (place < count || atom->form.known.range.min.small <= 0 || algebra->contradiction)
                continue;
            tried[count++] = atom;
            cut_by(algebra, p, atom, given);
        }
    }
}

/* Cuts the sum in which the first monomial that has opposite signs in the two cancels. */
static void cut_sum(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_work *work = algebra->work;
    sg_tick(work, 1 + a.count * b.count / 8);
    for (size_t i = 0; i < a.count; i++) {
        for (size_t k = 0; k < b.count; k++) {
            sg_int x = a.summands[i].coefficient, y = b.summands[k].coefficient;
            if (a.summands[i].monomial != b.summands[k].monomial ||
                sg_int_sign(x) == sg_int_sign(y))
                continue;
            sg_poly sum = sg_poly_combine(algebra, sg_int_abs(work, y), a, sg_int_abs(work, x), b);
            if (sum.count == 2 && sg_poly_is_linear(sum) &&
                !sg_int_divides(work, sg_poly_content(algebra, sum), sum.constant))
                assume_at_least(algebra, sum, 0); /* which rounds, as to `n//4 >= 2*(n//8)` */
            else if (sum.count <= LONGEST_SUM)
                cut(algebra, sum, NULL);
            return;
        }
    }
}

bool sg_assume_cuts(sg_algebra *algebra, const sg_inequalities *inequalities, size_t of_goal) {
    uint32_t before = algebra->epoch;
    for (size_t i = 0; i < inequalities->count && i < MOST_GIVEN; i++) {
        if (inequalities->items[i].count > LONGEST_CUT)
            continue;
        cut(algebra, inequalities->items[i], i < of_goal ? inequalities : NULL);
        for (size_t k = 0; k < i; k++)
            cut_sum(algebra, inequalities->items[i], inequalities->items[k]);
    }
    return algebra->epoch != before || algebra->contradiction;
}
