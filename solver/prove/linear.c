#include "solver/prove/linear.h"

#include "solver/algebra/estimate.h"

enum {
    SPARE_ROWS = 600,
    INEXACT_PENALTY = 40,
    FEW_UNKNOWNS = 64,
    WIDEST_COEFFICIENT = 512
};
enum {
    BELOW,
    ABOVE
}; /* which side of an unknown a row bounds */

typedef struct {
    sg_poly poly; /* >= 0, in two or more unknowns, without a common factor */
    bool alive;
} row;

typedef struct {
    sg_monomial *monomial;
    sg_int bound[2];
    SG_VECTOR(row *) rows[2]; /* dead ones too */
    int64_t alive[2],
        scaled[2]; /* counts of live rows, and of those whose coefficient is not 1 or -1 */
} unknown;

typedef struct {
    sg_algebra *algebra;
    uint32_t mark;
    SG_VECTOR(unknown) unknowns;
    sg_table rows;
    size_t rows_left;
    bool refuted;
} tableau;

static unknown *unknown_of(const tableau *t, const sg_summand *summand) {
    return &t->unknowns.items[summand->monomial->index];
}

static int side_of(const sg_summand *summand) {
    return summand->coefficient.small > 0 ? BELOW : ABOVE;
}

static void count_row(tableau *t, row *r, int change) {
    r->alive = change > 0;
    for (size_t i = 0; i < r->poly.count; i++) {
        const sg_summand *summand = &r->poly.summands[i];
        unknown *u = unknown_of(t, summand);
        u->alive[side_of(summand)] += change;
        u->scaled[side_of(summand)] += sg_int_bits(summand->coefficient) > 1 ? change : 0;
        if (r->alive)
            SG_PUSH(t->algebra->work, u->rows[side_of(summand)], r);
    }
}

/* The greatest value of `p` within the bounds if `greatest`, else the least. */
static sg_int extreme(const tableau *t, sg_poly p, bool greatest) {
    sg_work *work = t->algebra->work;
    sg_int sum = p.constant;
    for (size_t i = 0; i < p.count && sg_int_finite(sum); i++)
        sum = sg_int_add(
            work, sum,
            sg_int_mul(work, p.summands[i].coefficient,
                       unknown_of(t, &p.summands[i])->bound[side_of(&p.summands[i]) ^ greatest]));
    return sum;
}

static void add_bound(tableau *t, sg_poly p) {
    unknown *u = unknown_of(t, p.summands);
    if (side_of(p.summands) == BELOW)
        u->bound[BELOW] = sg_int_neg(t->algebra->work, p.constant);
    else
        u->bound[ABOVE] = p.constant;
}

/* Dividing by the common factor and rounding the constant down keeps every integer solution. */
static void add_row(tableau *t, sg_poly p) {
    sg_algebra *algebra = t->algebra;
    sg_tick(algebra->work, 2 + p.count);
    if (p.count)
        p = sg_poly_shrink(algebra, p, sg_poly_content(algebra, p));
    t->refuted |= extreme(t, p, true).small < 0;
    if (t->refuted || extreme(t, p, false).small >= 0 ||
        sg_int_bits(p.summands->coefficient) > WIDEST_COEFFICIENT)
        return;
    if (p.count == 1) {
        add_bound(t, p);
        return;
    }
    uint64_t hash = sg_poly_hash(p);
    sg_probe probe = sg_table_probe(&t->rows, hash);
    for (row *twin; (twin = (row *)sg_probe_next(&probe));) {
        if (twin->alive && sg_poly_same_summands(twin->poly, p)) {
            twin->poly.constant = sg_int_min(twin->poly.constant, p.constant);
            return;
        }
    }
    row *r = SG_NEW(algebra->work, row, 1);
    r->poly = p;
    count_row(t, r, 1);
    sg_table_add(algebra->work, &algebra->work->arena, &t->rows, hash, r);
    t->rows_left -= t->rows_left > 0;
}

/* Puts in the best value for each unknown that no row pulls the other way. Doing all at once keeps
 * a wide row from being copied for each of them. */
static void relax(tableau *t, row *r) {
    sg_work *work = t->algebra->work;
    sg_summand *kept = SG_NEW(work, sg_summand, r->poly.count);
    sg_poly rest = {kept, 0, r->poly.constant};
    for (size_t i = 0; i < r->poly.count; i++) {
        const sg_summand *summand = &r->poly.summands[i];
        const unknown *u = unknown_of(t, summand);
        if (u->alive[!side_of(summand)])
            kept[rest.count++] = *summand;
        else
            rest.constant =
                sg_int_add(work, rest.constant,
                           sg_int_mul(work, summand->coefficient, u->bound[!side_of(summand)]));
    }
    count_row(t, r, -1);
    if (sg_int_finite(rest.constant))
        add_row(t, rest);
}

static sg_int coefficient_in(sg_poly p, const sg_monomial *monomial) {
    size_t i = 0;
    while (p.summands[i].monomial != monomial)
        i++;
    return p.summands[i].coefficient;
}

/* Takes the rows of one side out of the tableau, and adds the bound of that side. */
static sg_inequalities take_side(tableau *t, unknown *u, int side) {
    sg_algebra *algebra = t->algebra;
    sg_inequalities taken = {0};
    for (size_t i = 0; i < u->rows[side].count; i++) {
        row *r = u->rows[side].items[i];
        if (r->alive) {
            SG_PUSH(algebra->work, taken, r->poly);
            count_row(t, r, -1);
        }
    }
    if (sg_int_finite(u->bound[side])) {
        sg_poly excess = sg_poly_shift(algebra, sg_poly_summand(algebra, sg_int_of(1), u->monomial),
                                       sg_int_neg(algebra->work, u->bound[side]));
        SG_PUSH(algebra->work, taken, side == BELOW ? excess : sg_poly_neg(algebra, excess));
    }
    return taken;
}

static void eliminate(tableau *t, unknown *u) {
    sg_algebra *algebra = t->algebra;
    if (!u->alive[BELOW] || !u->alive[ABOVE]) {
        int side = u->alive[BELOW] ? BELOW : ABOVE;
        for (size_t i = 0; i < u->rows[side].count && !t->refuted; i++)
            if (u->rows[side].items[i]->alive)
                relax(t, u->rows[side].items[i]);
        return;
    }
    sg_inequalities below = take_side(t, u, BELOW), above = take_side(t, u, ABOVE);
    for (size_t i = 0; i < below.count; i++) {
        sg_int up = coefficient_in(below.items[i], u->monomial);
        for (size_t k = 0; k < above.count && !t->refuted && t->rows_left; k++) {
            sg_int down = sg_int_neg(algebra->work, coefficient_in(above.items[k], u->monomial));
            add_row(t, sg_poly_combine(algebra, down, below.items[i], up, above.items[k]));
        }
    }
}

/* How many rows eliminating would add. With a coefficient of 1 on one side of every pair it loses
 * nothing about integers, so such unknowns go first. */
static int64_t cost_of(const unknown *u) {
    int64_t below = u->alive[BELOW], above = u->alive[ABOVE];
    if (!below || !above)
        return -1;
    return below * above - (sg_int_finite(u->bound[ABOVE]) ? 0 : below) -
           (sg_int_finite(u->bound[BELOW]) ? 0 : above) +
           (u->scaled[BELOW] && u->scaled[ABOVE] ? INEXACT_PENALTY : 0);
}

/* Eliminates the cheapest unknowns. Among many, "cheapest" is loose, so that few sweeps suffice. */
static bool sweep(tableau *t) {
    int64_t least = INT64_MAX, left = 0;
    for (size_t i = 0; i < t->unknowns.count; i++) {
        const unknown *u = &t->unknowns.items[i];
        if (u->alive[BELOW] || u->alive[ABOVE]) {
            least = cost_of(u) < least ? cost_of(u) : least;
            left++;
        }
    }
    sg_tick(t->algebra->work, 1 + t->unknowns.count / 4);
    for (size_t i = 0; left && i < t->unknowns.count && !t->refuted && t->rows_left; i++) {
        unknown *u = &t->unknowns.items[i];
        if ((u->alive[BELOW] || u->alive[ABOVE]) &&
            cost_of(u) <= least + (left > FEW_UNKNOWNS ? 3 : 0))
            eliminate(t, u);
    }
    return left && !t->refuted && t->rows_left;
}

bool sg_linear_refutes(sg_algebra *algebra, const sg_inequalities *inequalities) {
    tableau t = {.algebra = algebra,
                 .mark = sg_new_mark(algebra),
                 .rows_left = SPARE_ROWS + 6 * inequalities->count};
    for (size_t i = 0; i < inequalities->count; i++) {
        sg_poly p = inequalities->items[i];
        for (size_t k = 0; k < p.count; k++) {
            sg_monomial *monomial = p.summands[k].monomial;
            if (monomial->mark == t.mark)
                continue;
            monomial->mark = t.mark;
            monomial->index = (uint32_t)t.unknowns.count;
            sg_range range = sg_monomial_range(algebra, monomial);
            SG_PUSH(algebra->work, t.unknowns,
                    (unknown){.monomial = monomial, .bound = {range.min, range.max}});
        }
    }
    for (size_t i = 0; i < inequalities->count && !t.refuted; i++)
        add_row(&t, inequalities->items[i]);
    while (!t.refuted && sweep(&t))
        continue;
    return t.refuted;
}
