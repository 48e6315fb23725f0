/* A monomial of the goal has to be cancelled by the opposite one in a multiple of some inequality,
 * whose other monomials have to be cancelled in their turn. Every row is a product of two things
 * that are at least 0, so it holds for any signs. */
#include "solver/prove/multiples.h"

#include "solver/algebra/estimate.h"
#include "solver/base/limits.h"
#include "solver/prove/simplex.h"

enum {
    MOST_GIVEN = 120,
    FIRST_BATCH = 48,
    LAST_BATCH = 432,
    LONGEST_MULTIPLIED = 16,
    WIDEST_BOUND = 34
};

typedef struct {
    sg_algebra *algebra;
    sg_inequalities factors, rows;
    SG_VECTOR(sg_summand) open; /* to be cancelled, oldest first */
    sg_table seen;              /* hashes of rows and of summands; a clash only loses a proof */
    uint32_t highest_degree;
} search;

static bool is_new(search *s, uint64_t hash) {
    sg_probe probe = sg_table_probe(&s->seen, hash);
    if (sg_probe_next(&probe))
        return false;
    sg_table_add(s->algebra->work, &s->algebra->work->arena, &s->seen, hash, s);
    return true;
}

static uint32_t degree_of(sg_poly p) {
    uint32_t degree = 0;
    for (size_t i = 0; i < p.count; i++)
        if (p.summands[i].monomial->degree > degree)
            degree = p.summands[i].monomial->degree;
    return degree;
}

static bool add_row(search *s, sg_poly p) {
    if (!is_new(s, sg_hash_step(sg_poly_hash(p), sg_int_hash(p.constant))))
        return false;
    SG_PUSH(s->algebra->work, s->rows, p);
    return true;
}

static void open_summands(search *s, sg_poly p) {
    for (size_t i = 0; i < p.count; i++)
        if (is_new(s, sg_hash_step(2 + (p.summands[i].coefficient.small > 0),
                                   p.summands[i].monomial->id)))
            SG_PUSH(s->algebra->work, s->open, p.summands[i]);
}

/* How far the monomial is above its least value, or for a negative `sign` below its greatest. */
static bool slack_of(sg_algebra *algebra, sg_monomial *monomial, int sign, sg_poly *slack) {
    sg_range range = sg_monomial_range(algebra, monomial);
    sg_int bound = sign > 0 ? sg_int_neg(algebra->work, range.min) : range.max;
    *slack = sg_poly_shift(algebra, sg_poly_summand(algebra, sg_int_of(sign), monomial), bound);
    return sg_int_bits(bound) <= WIDEST_BOUND;
}

static void cancel_with(search *s, sg_summand target, sg_poly factor) {
    sg_algebra *algebra = s->algebra;
    for (size_t i = 0; i < factor.count; i++) {
        int sign = -sg_int_sign(target.coefficient) * sg_int_sign(factor.summands[i].coefficient);
        sg_monomial *rest = NULL;
        sg_poly slack;
        if (!sg_monomial_divide(algebra, target.monomial, factor.summands[i].monomial, &rest))
            continue;
        if (!rest && sign > 0)
            open_summands(s, factor);
        if (!rest || rest->degree + degree_of(factor) > s->highest_degree ||
            !slack_of(algebra, rest, sign, &slack))
            continue;
        sg_poly product = sg_poly_mul(algebra, factor, slack);
        if (add_row(s, product))
            open_summands(s, product);
    }
    sg_tick(algebra->work, 1 + factor.count / 4);
}

static void add_factor(search *s, sg_poly p) {
    if (add_row(s, p) && p.count <= LONGEST_MULTIPLIED)
        SG_PUSH(s->algebra->work, s->factors, p);
}

/* The inequality, and the bounds of its atoms. */
static void add_given(search *s, sg_poly p) {
    add_factor(s, p);
    if (degree_of(p) >= s->highest_degree && degree_of(p) < SG_MAX_DEGREE)
        s->highest_degree = degree_of(p) + 1;
    for (size_t i = 0; i < p.count; i++) {
        const sg_monomial *monomial = p.summands[i].monomial;
        for (size_t k = 0; k < 2 * (size_t)monomial->degree; k++) {
            sg_poly slack;
            if (slack_of(s->algebra, monomial->atoms[k / 2]->monomial, k % 2 ? -1 : 1, &slack))
                add_factor(s, slack);
        }
    }
}

bool sg_multiples_refute(sg_algebra *algebra, const sg_inequalities *inequalities, size_t of_goal) {
    search s = {.algebra = algebra};
    for (size_t i = 0; i < inequalities->count && i < MOST_GIVEN; i++) {
        add_given(&s, inequalities->items[i]);
        if (i < of_goal || !of_goal)
            open_summands(&s, inequalities->items[i]);
    }
    size_t given = s.rows.count, next = 0;
    for (size_t batch = FIRST_BATCH; batch <= LAST_BATCH && next < s.open.count; batch *= 3) {
        for (; next < s.open.count && s.rows.count < given + batch; next++)
            for (size_t i = 0; i < s.factors.count; i++)
                cancel_with(&s, s.open.items[next], s.factors.items[i]);
        sg_inequalities conflict = sg_guess_conflict(algebra, &s.rows);
        if (conflict.count && sg_linear_refutes(algebra, &conflict))
            return true;
    }
    return false;
}
