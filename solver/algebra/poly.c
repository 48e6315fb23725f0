#include "solver/algebra/poly.h"

#include "solver/base/limits.h"

#include <string.h>

static sg_monomial *intern_monomial(sg_algebra *algebra, sg_atom *const *atoms, uint32_t degree) {
    if (degree <= 1)
        return degree ? atoms[0]->monomial : NULL;
    uint64_t hash = 1;
    for (size_t i = 0; i < degree; i++)
        hash = sg_hash_step(hash, atoms[i]->id);
    size_t size = degree * sizeof(sg_atom *);
    sg_probe probe = sg_table_probe(&algebra->monomial_table, hash);
    for (const sg_monomial *known; (known = sg_probe_next(&probe));)
        if (known->degree == degree && memcmp(known->atoms, atoms, size) == 0)
            return (sg_monomial *)known;
    sg_monomial *monomial = sg_alloc(algebra->work, sizeof *monomial + size);
    *monomial = (sg_monomial){.id = algebra->monomial_count++, .degree = degree};
    memcpy(monomial->atoms, atoms, size);
    sg_table_add(algebra->work, &algebra->work->arena, &algebra->monomial_table, hash, monomial);
    return monomial;
}

int sg_monomial_order(const sg_monomial *a, const sg_monomial *b) {
    if (a == b)
        return 0;
    for (size_t i = 0; i < a->degree && i < b->degree; i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i]->id > b->atoms[i]->id ? 1 : -1;
    return a->degree > b->degree ? 1 : -1;
}

static sg_monomial *multiply_monomials(sg_algebra *algebra, const sg_monomial *a,
                                       const sg_monomial *b) {
    sg_atom *atoms[SG_MAX_DEGREE];
    uint32_t degree = a->degree + b->degree;
    if (degree > SG_MAX_DEGREE)
        sg_fail(algebra->work, SG_GAVE_UP, "the degree is too high");
    for (size_t i = 0, k = 0; i + k < degree;) {
        if (k == b->degree || (i < a->degree && a->atoms[i]->id > b->atoms[k]->id)) {
            atoms[i + k] = a->atoms[i];
            i++;
        } else {
            atoms[i + k] = b->atoms[k];
            k++;
        }
    }
    return intern_monomial(algebra, atoms, degree);
}

/* Sorts the atoms of `a` into those that `b` has too, and the rest. Returns how many are shared. */
static uint32_t partition(const sg_monomial *a, const sg_monomial *b, sg_atom **shared,
                          sg_atom **rest) {
    uint32_t count = 0;
    for (size_t i = 0, k = 0; i < a->degree; i++) {
        while (k < b->degree && b->atoms[k]->id > a->atoms[i]->id)
            k++;
        if (k < b->degree && b->atoms[k] == a->atoms[i])
            shared[count++] = b->atoms[k++];
        else
            rest[i - count] = a->atoms[i];
    }
    return count;
}

bool sg_monomial_divide(sg_algebra *algebra, const sg_monomial *monomial,
                        const sg_monomial *divisor, sg_monomial **quotient) {
    sg_atom *shared[SG_MAX_DEGREE], *rest[SG_MAX_DEGREE];
    if (monomial->degree < divisor->degree ||
        partition(monomial, divisor, shared, rest) < divisor->degree)
        return false;
    if (quotient)
        *quotient = intern_monomial(algebra, rest, monomial->degree - divisor->degree);
    return true;
}

sg_monomial *sg_poly_common_monomial(sg_algebra *algebra, sg_poly p, sg_monomial *start) {
    sg_atom *shared[SG_MAX_DEGREE], *rest[SG_MAX_DEGREE];
    for (size_t i = 0; start && i < p.count; i++)
        start = intern_monomial(algebra, shared,
                                partition(start, p.summands[i].monomial, shared, rest));
    return start;
}

sg_poly sg_poly_summand(sg_algebra *algebra, sg_int coefficient, sg_monomial *monomial) {
    if (!monomial || !coefficient.small)
        return sg_poly_int(coefficient);
    sg_summand *summand = SG_NEW(algebra->work, sg_summand, 1);
    *summand = (sg_summand){coefficient, monomial};
    return (sg_poly){summand, 1, sg_int_of(0)};
}

/* Multiplying by a monomial keeps the order. */
static sg_poly times_summand(sg_algebra *algebra, sg_poly p, sg_int factor, sg_monomial *monomial) {
    sg_work *work = algebra->work;
    sg_summand *summands = SG_NEW(work, sg_summand, p.count + 1);
    for (size_t i = 0; i < p.count; i++) {
        sg_monomial *own = p.summands[i].monomial;
        summands[i] = (sg_summand){sg_int_mul(work, p.summands[i].coefficient, factor),
                                   monomial ? multiply_monomials(algebra, own, monomial) : own};
    }
    sg_tick(work, p.count + 1);
    sg_int constant = sg_int_mul(work, p.constant, factor);
    if (!monomial || !constant.small)
        return (sg_poly){summands, p.count, constant};
    summands[p.count] = (sg_summand){constant, monomial};
    return (sg_poly){summands, p.count + 1, sg_int_of(0)};
}

sg_poly sg_poly_scale(sg_algebra *algebra, sg_poly p, sg_int factor) {
    if (!p.count || !factor.small)
        return sg_poly_int(sg_int_mul(algebra->work, p.constant, factor));
    return sg_int_is(factor, 1) ? p : times_summand(algebra, p, factor, NULL);
}

sg_poly sg_poly_combine(sg_algebra *algebra, sg_int x, sg_poly a, sg_int y, sg_poly b) {
    sg_work *work = algebra->work;
    if (!b.count || !y.small)
        return sg_poly_shift(algebra, sg_poly_scale(algebra, a, x),
                             sg_int_mul(work, y, b.constant));
    if (!a.count || !x.small)
        return sg_poly_shift(algebra, sg_poly_scale(algebra, b, y),
                             sg_int_mul(work, x, a.constant));
    sg_summand *summands = SG_NEW(work, sg_summand, a.count + b.count);
    size_t count = 0;
    for (size_t i = 0, k = 0; i < a.count || k < b.count;) {
        int order = i == a.count ? -1
                    : k == b.count
                        ? 1
                        : sg_monomial_order(a.summands[i].monomial, b.summands[k].monomial);
        sg_summand next = {sg_int_of(0),
                           order >= 0 ? a.summands[i].monomial : b.summands[k].monomial};
        if (order >= 0)
            next.coefficient = sg_int_mul(work, x, a.summands[i++].coefficient);
        if (order <= 0)
            next.coefficient = sg_int_add(work, next.coefficient,
                                          sg_int_mul(work, y, b.summands[k++].coefficient));
        if (next.coefficient.small)
            summands[count++] = next;
    }
    sg_tick(work, 1 + (a.count + b.count) / 2);
    return (sg_poly){
        summands, count,
        sg_int_add(work, sg_int_mul(work, x, a.constant), sg_int_mul(work, y, b.constant))};
}

sg_poly sg_poly_sum(sg_algebra *algebra, const sg_poly *parts, size_t count) {
    if (count <= 1)
        return count ? parts[0] : sg_poly_small(0);
    sg_poly first = sg_poly_sum(algebra, parts, count / 2);
    return sg_poly_add(algebra, first, sg_poly_sum(algebra, parts + count / 2, count - count / 2));
}

static uint32_t degree_of(sg_poly p) {
    uint32_t degree = 0;
    for (size_t i = 0; i < p.count; i++)
        if (p.summands[i].monomial->degree > degree)
            degree = p.summands[i].monomial->degree;
    return degree;
}

static size_t size_of(sg_poly p) {
    return p.count + (p.constant.small != 0);
}

bool sg_poly_can_multiply(sg_poly a, sg_poly b) {
    if (!a.count || !b.count)
        return true;
    return degree_of(a) + degree_of(b) <= SG_MAX_DEGREE &&
           (size_of(a) == 1 || size_of(b) == 1 ||
            size_of(a) * size_of(b) <= SG_MAX_PRODUCT_MONOMIALS);
}

static sg_poly times_summands(sg_algebra *algebra, sg_poly p, const sg_summand *summands,
                              size_t count) {
    if (count == 1)
        return times_summand(algebra, p, summands->coefficient, summands->monomial);
    sg_poly first = times_summands(algebra, p, summands, count / 2);
    return sg_poly_add(algebra, first,
                       times_summands(algebra, p, summands + count / 2, count - count / 2));
}

sg_poly sg_poly_mul(sg_algebra *algebra, sg_poly a, sg_poly b) {
    if (a.count < b.count)
        return sg_poly_mul(algebra, b, a);
    if (!b.count)
        return sg_poly_scale(algebra, a, b.constant);
    if (!sg_poly_can_multiply(a, b))
        sg_fail(algebra->work, SG_GAVE_UP, "the product is too large");
    return sg_poly_combine(algebra, sg_int_of(1), times_summands(algebra, a, b.summands, b.count),
                           b.constant, a);
}

sg_int sg_poly_content(sg_algebra *algebra, sg_poly p) {
    sg_int content = sg_int_of(0);
    for (size_t i = 0; i < p.count && !sg_int_is(content, 1); i++)
        content = i ? sg_int_gcd(algebra->work, content, p.summands[i].coefficient)
                    : sg_int_abs(algebra->work, p.summands[i].coefficient);
    return content;
}

sg_poly sg_poly_shrink(sg_algebra *algebra, sg_poly p, sg_int divisor) {
    if (sg_int_is(divisor, 1) || sg_int_is(divisor, -1))
        return sg_poly_scale(algebra, p, divisor);
    sg_work *work = algebra->work;
    sg_summand *summands = SG_NEW(work, sg_summand, p.count);
    for (size_t i = 0; i < p.count; i++)
        summands[i] = (sg_summand){sg_int_floor_div(work, p.summands[i].coefficient, divisor),
                                   p.summands[i].monomial};
    sg_tick(work, p.count);
    return (sg_poly){summands, p.count, sg_int_floor_div(work, p.constant, divisor)};
}

sg_poly sg_poly_cofactor(sg_algebra *algebra, sg_poly p, const sg_monomial *monomial) {
    sg_summand *summands = SG_NEW(algebra->work, sg_summand, p.count);
    sg_poly cofactor = {summands, 0, sg_int_of(0)};
    for (size_t i = 0; i < p.count; i++) {
        sg_monomial *rest = NULL;
        if (!sg_monomial_divide(algebra, p.summands[i].monomial, monomial, &rest))
            continue;
        if (rest)
            summands[cofactor.count++] = (sg_summand){p.summands[i].coefficient, rest};
        else
            cofactor.constant = p.summands[i].coefficient;
    }
    sg_tick(algebra->work, 1 + p.count / 2);
    return cofactor;
}

/* Each step changes only the summand at `index` and later ones. With `exactly`, it stops at the
 * first summand that stays. */
static sg_poly long_division(sg_algebra *algebra, sg_poly *rest, sg_poly divisor, bool exactly) {
    enum {
        MOST_STEPS = 256
    };
    sg_work *work = algebra->work;
    const sg_summand *lead = &divisor.summands[0];
    sg_poly quotient = sg_poly_small(0);
    for (size_t index = 0, steps = 0; index < rest->count && steps < MOST_STEPS;) {
        const sg_summand *next = &rest->summands[index];
        sg_monomial *monomial = NULL;
        sg_int times = sg_int_of(0);
        if (sg_monomial_divide(algebra, next->monomial, lead->monomial, &monomial))
            times = sg_int_floor_div(work, next->coefficient, lead->coefficient);
        if (times.small) {
            quotient = sg_poly_add(algebra, quotient, sg_poly_summand(algebra, times, monomial));
            *rest = sg_poly_sub(algebra, *rest, times_summand(algebra, divisor, times, monomial));
            steps++;
        } else if (exactly) {
            break;
        } else {
            index++;
        }
    }
    return quotient;
}

sg_poly sg_poly_divide(sg_algebra *algebra, sg_poly p, sg_poly divisor, sg_poly *remainder) {
    *remainder = p;
    return long_division(algebra, remainder, divisor, false);
}

bool sg_poly_divide_exactly(sg_algebra *algebra, sg_poly p, sg_poly divisor, sg_poly *quotient) {
    *quotient = long_division(algebra, &p, divisor, true);
    return sg_poly_is(p, 0);
}

sg_poly sg_poly_substitute(sg_algebra *algebra, sg_poly p, const sg_atom *atom, sg_poly value) {
    sg_poly cofactor = sg_poly_cofactor(algebra, p, atom->monomial);
    if (sg_poly_is(cofactor, 0))
        return p;
    sg_poly rest = sg_poly_sub(algebra, p, sg_poly_mul(algebra, cofactor, sg_poly_atom(atom)));
    return sg_poly_add(
        algebra, rest,
        sg_poly_mul(algebra, sg_poly_substitute(algebra, cofactor, atom, value), value));
}

sg_poly sg_poly_without(sg_algebra *algebra, sg_poly p, size_t index) {
    if (index == 0)
        return (sg_poly){p.summands + 1, p.count - 1, p.constant};
    return sg_poly_sub(algebra, p, (sg_poly){&p.summands[index], 1, sg_int_of(0)});
}

bool sg_poly_same_summands(sg_poly a, sg_poly b) {
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count && a.summands != b.summands; i++)
        if (a.summands[i].monomial != b.summands[i].monomial ||
            !sg_int_equal(a.summands[i].coefficient, b.summands[i].coefficient))
            return false;
    return true;
}

uint64_t sg_poly_hash(sg_poly p) {
    uint64_t hash = 1;
    for (size_t i = 0; i < p.count; i++)
        hash = sg_hash_step(hash, (uint64_t)p.summands[i].monomial->id << 32 ^
                                      (uint64_t)p.summands[i].coefficient.small);
    return hash;
}

uint32_t sg_poly_depth(sg_poly p) {
    uint32_t depth = 0;
    for (size_t i = 0; i < p.count; i++)
        for (size_t k = 0; k < p.summands[i].monomial->degree; k++)
            if (p.summands[i].monomial->atoms[k]->depth > depth)
                depth = p.summands[i].monomial->atoms[k]->depth;
    return depth;
}
