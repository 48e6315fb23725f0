#include "solver/prove/cuts.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/estimate.h"
#include "solver/algebra/knowledge.h"

enum {
    MOST_GIVEN = 48,
    LONGEST_CUT = 8,
    LONGEST_SUM = 4
};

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

/* Take s*x + r >= 0 with s >= 1. If r < k*s then s*(x + k) > 0, so x > -k, for any signs. */
static void cut_by(sg_algebra *algebra, sg_poly p, const sg_atom *stride) {
    sg_poly s = sg_poly_atom(stride), x = sg_poly_cofactor(algebra, p, stride->monomial);
    sg_poly r = sg_poly_sub(algebra, p, sg_poly_mul(algebra, s, x));
    for (int64_t k = 0; k <= 1; k++) {
        if (sg_at_most(algebra, sg_poly_combine(algebra, sg_int_of(1), r, sg_int_of(-k), s), -1)) {
            sg_knowledge above = {.range = sg_range_between(sg_int_of(1 - k), SG_INFINITY)};
            sg_assume_knowledge(algebra, without_positive_factors(algebra, x), &above,
                                SG_FROM_FACT);
            return;
        }
    }
}

static void cut(sg_algebra *algebra, sg_poly p) {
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
            cut_by(algebra, p, atom);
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
            if (sum.count <= LONGEST_SUM)
                cut(algebra, sum);
            return;
        }
    }
}

bool sg_assume_cuts(sg_algebra *algebra, const sg_inequalities *inequalities) {
    uint32_t before = algebra->epoch;
    for (size_t i = 0; i < inequalities->count && i < MOST_GIVEN; i++) {
        if (inequalities->items[i].count > LONGEST_CUT)
            continue;
        cut(algebra, inequalities->items[i]);
        for (size_t k = 0; k < i; k++)
            cut_sum(algebra, inequalities->items[i], inequalities->items[k]);
    }
    return algebra->epoch != before || algebra->contradiction;
}
