#include "solver/prove/products.h"

#include "solver/algebra/estimate.h"

enum {
    MOST_GIVEN = 120,
    MOST_ADDED = 160,
    LONGEST_MULTIPLIED = 8,
    MOST_NEW_MONOMIALS = 1
};

typedef struct {
    sg_algebra *algebra;
    sg_inequalities *rows;
    size_t given;
    uint32_t mark; /* on the monomials of the given rows */
    sg_table added;
} search;

/* What is at least 0 by one bound of a monomial. False if that bound is open. */
static bool slack_of(sg_algebra *algebra, sg_monomial *monomial, bool upper, sg_poly *slack) {
    sg_range range = sg_monomial_range(algebra, monomial);
    sg_int bound = upper ? range.max : range.min;
    *slack = sg_poly_summand(algebra, sg_int_of(upper ? -1 : 1), monomial);
    slack->constant = upper ? bound : sg_int_neg(algebra->work, bound);
    return sg_int_finite(bound);
}

/* A product that brings many monomials of its own can seldom be used, and slows elimination. */
static void add_if_useful(search *s, sg_poly a, sg_poly b) {
    sg_work *work = s->algebra->work;
    if (s->rows->count >= s->given + MOST_ADDED || !sg_poly_can_multiply(a, b))
        return;
    sg_poly product = sg_poly_mul(s->algebra, a, b);
    size_t unseen = 0;
    for (size_t i = 0; i < product.count; i++)
        unseen += product.summands[i].monomial->degree > 1 &&
                  product.summands[i].monomial->mark != s->mark;
    if (unseen > MOST_NEW_MONOMIALS)
        return;
    uint64_t hash = sg_hash_step(sg_poly_hash(product), sg_int_hash(product.constant));
    sg_probe probe = sg_table_probe(&s->added, hash);
    if (sg_probe_next(&probe))
        return;
    sg_table_add(work, &work->arena, &s->added, hash, s);
    SG_PUSH(work, *s->rows, product);
}

static bool has_monomial(sg_poly p, const sg_monomial *monomial) {
    for (size_t i = 0; i < p.count; i++)
        if (p.summands[i].monomial == monomial)
            return true;
    return false;
}

/* The products in which `part` times `rest` appears, with a bound on `rest` as one side. */
static void link_parts(search *s, sg_monomial *part, sg_monomial *rest) {
    for (int upper = 0; upper < 2; upper++) {
        sg_poly rest_slack, part_slack;
        if (!slack_of(s->algebra, rest, upper, &rest_slack))
            continue;
        for (int part_upper = 0; part_upper < 2; part_upper++)
            if (slack_of(s->algebra, part, part_upper, &part_slack))
                add_if_useful(s, part_slack, rest_slack);
        /* Sizes are bounded below by something small and above by something huge. */
        if (upper && sg_monomial_range(s->algebra, rest).min.small >= 0)
            continue;
        for (size_t i = 0; i < s->given; i++)
            if (s->rows->items[i].count <= LONGEST_MULTIPLIED &&
                has_monomial(s->rows->items[i], part))
                add_if_useful(s, s->rows->items[i], rest_slack);
    }
}

/* (x + y)**2 and (x - y)**2, which tie x*y to the squares. */
static void link_squares(search *s, const sg_monomial *product) {
    if (product->degree != 2 || product->atoms[0] == product->atoms[1])
        return;
    for (int sign = -1; sign <= 1; sign += 2) {
        sg_poly side = sg_poly_combine(s->algebra, sg_int_of(1), sg_poly_atom(product->atoms[0]),
                                       sg_int_of(sign), sg_poly_atom(product->atoms[1]));
        add_if_useful(s, side, side);
    }
}

bool sg_add_products(sg_algebra *algebra, sg_inequalities *inequalities) {
    search s = {algebra, inequalities, inequalities->count, sg_new_mark(algebra), {0}};
    SG_VECTOR(sg_monomial *) nonlinear = {0};
    for (size_t i = 0; i < s.given && s.given <= MOST_GIVEN; i++) {
        sg_poly p = inequalities->items[i];
        for (size_t k = 0; k < p.count; k++) {
            sg_monomial *monomial = p.summands[k].monomial;
            if (monomial->degree > 1 && monomial->mark != s.mark)
                SG_PUSH(algebra->work, nonlinear, monomial);
            monomial->mark = s.mark;
        }
    }
    for (size_t i = 0; i < nonlinear.count && inequalities->count < s.given + MOST_ADDED; i++) {
        const sg_monomial *monomial = nonlinear.items[i];
        link_squares(&s, monomial);
        for (size_t k = 0; k < monomial->degree; k++) {
            sg_monomial *factor = monomial->atoms[k]->monomial, *rest = NULL;
            sg_monomial_divide(algebra, monomial, factor, &rest);
            link_parts(&s, factor, rest);
            if (rest->degree > 1)
                link_parts(&s, rest, factor);
        }
    }
    return inequalities->count > s.given;
}
