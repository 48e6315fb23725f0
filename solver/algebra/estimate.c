#include "solver/algebra/estimate.h"

enum {
    MOST_SUMMANDS = 96,
    MOST_ALTERNATIVES = 4,
    MOST_FORMS_TRIED = 12
};

/* Where two sound ranges do not meet, there is no point, and either will do. */
static sg_range both(sg_algebra *algebra, const sg_range *a, const sg_range *b) {
    sg_range met = sg_range_empty(b) ? *b : sg_range_meet(algebra->work, a, b);
    algebra->contradiction |= sg_range_empty(&met);
    return sg_range_empty(&met) ? *a : met;
}

sg_range sg_monomial_range(sg_algebra *algebra, const sg_monomial *monomial) {
    if (monomial->degree == 1)
        return monomial->form->known.range;
    sg_range product = {0};
    for (uint32_t i = 0, run; i < monomial->degree; i += run) {
        const sg_atom *atom = monomial->atoms[i];
        for (run = 1; i + run < monomial->degree && monomial->atoms[i + run] == atom;)
            run++;
        sg_range power = sg_range_pow(algebra->work, &atom->form.known.range, run);
        product = i ? sg_range_mul(algebra->work, &product, &power) : power;
    }
    sg_tick(algebra->work, monomial->degree);
    return monomial->form ? both(algebra, &product, &monomial->form->known.range) : product;
}

sg_range sg_poly_range(sg_algebra *algebra, sg_poly p) {
    sg_work *work = algebra->work;
    sg_range sum = sg_range_of(p.constant);
    for (size_t i = 0; i < p.count; i++) {
        sg_range part = sg_monomial_range(algebra, p.summands[i].monomial);
        sum = sg_range_add_multiple(work, &sum, p.summands[i].coefficient, &part);
    }
    sg_tick(work, p.count + 1);
    sg_scaled_form whole = p.count > 1 ? sg_find_form(algebra, p) : (sg_scaled_form){0};
    if (!whole.form)
        return sum;
    sg_range known = sg_range_of(p.constant);
    known = sg_range_add_multiple(work, &known, whole.scale, &whole.form->known.range);
    return both(algebra, &sum, &known);
}

static sg_int lower_bound(sg_algebra *algebra, sg_poly p, sg_int enough, int *fuel);

static int sign_of(sg_algebra *algebra, sg_poly p, int *fuel) {
    sg_range range = sg_poly_range(algebra, p);
    if (range.min.small >= 0 || range.max.small <= 0)
        return range.min.small >= 0 ? 1 : -1;
    if (lower_bound(algebra, p, sg_int_of(0), fuel).small >= 0)
        return 1;
    return lower_bound(algebra, sg_poly_neg(algebra, p), sg_int_of(0), fuel).small >= 0 ? -1 : 0;
}

/* Cancels the form's first monomial: scale*p == times*form + rest, with scale > 0. Where `times`
 * has one sign, putting the form's bound on that side for the form can only lower the sum. */
static sg_int bound_through(sg_algebra *algebra, sg_poly p, const sg_form *form, sg_int enough,
                            int *fuel) {
    sg_work *work = algebra->work;
    const sg_summand *lead = &form->poly.summands[0];
    const sg_range *known = &form->known.range;
    if (form->poly.count > MOST_SUMMANDS ||
        (!sg_int_finite(known->min) && !sg_int_finite(known->max)) ||
        !sg_monomial_divide(algebra, p.summands[0].monomial, lead->monomial, NULL))
        return SG_MINUS_INFINITY;
    sg_poly times = sg_poly_cofactor(algebra, p, lead->monomial);
    int sign = times.count ? sign_of(algebra, times, fuel) : sg_int_sign(times.constant);
    sg_int bound = sign > 0 ? known->min : known->max;
    if (!sign || !sg_int_finite(bound))
        return SG_MINUS_INFINITY;
    sg_poly slack = sg_poly_shift(algebra, form->poly, sg_int_neg(work, bound));
    if (!sg_poly_can_multiply(times, slack))
        return SG_MINUS_INFINITY;
    sg_int scale = lead->coefficient;
    sg_poly lowered =
        sg_poly_combine(algebra, scale, p, sg_int_of(-1), sg_poly_mul(algebra, times, slack));
    /* p is an integer, so scale*p > scale*(enough - 1) is enough. */
    sg_int needed = sg_int_plus(work, sg_int_mul(work, sg_int_plus(work, enough, -1), scale), 1);
    return sg_int_ceil_div(work, lower_bound(algebra, lowered, needed, fuel), scale);
}

/* A maximum or a choice equals one of its arguments. */
static sg_int bound_by_cases(sg_algebra *algebra, sg_poly p, sg_int to_beat, sg_int enough,
                             int *fuel) {
    const sg_atom *top = sg_poly_top(p);
    if ((top->kind != SG_MAXIMUM && top->kind != SG_CHOICE) || top->count > MOST_ALTERNATIVES)
        return SG_MINUS_INFINITY;
    for (size_t i = 0; i < top->count; i++)
        if (top->args[i].count > MOST_SUMMANDS ||
            p.summands[0].monomial->degree > MOST_ALTERNATIVES)
            return SG_MINUS_INFINITY;
    sg_int worst = SG_INFINITY;
    for (size_t i = 0; i < top->count && sg_int_less(to_beat, worst); i++)
        worst = sg_int_min(
            worst,
            lower_bound(algebra, sg_poly_substitute(algebra, p, top, top->args[i]), enough, fuel));
    return worst;
}

static bool is_independent(const sg_summand *summand) {
    const sg_atom *atom = sg_lone_atom(summand);
    return atom && atom->kind == SG_VARIABLE && !atom->forms;
}

/* Eliminates atoms, newest first, by what is known of them in older ones. Stops at `enough`. */
static sg_int lower_bound(sg_algebra *algebra, sg_poly p, sg_int enough, int *fuel) {
    sg_work *work = algebra->work;
    for (; p.count && is_independent(p.summands); p = sg_poly_without(algebra, p, 0)) {
        const sg_range *range = &p.summands->monomial->form->known.range;
        sg_int bound = p.summands->coefficient.small > 0 ? range->min : range->max;
        if (!sg_int_finite(bound))
            return SG_MINUS_INFINITY;
        p.constant = sg_int_add(work, p.constant, sg_int_mul(work, p.summands->coefficient, bound));
    }
    if (!p.count)
        return p.constant;
    sg_range range = sg_poly_range(algebra, p);
    sg_int best = range.min;
    if (!sg_int_less(best, enough) || p.count > MOST_SUMMANDS || --*fuel < 0 ||
        (sg_int_finite(enough) && sg_int_less(range.max, enough)))
        return best;
    const sg_atom *top = sg_poly_top(p);
    int tried = 0;
    for (const sg_form *form = top->forms;
         form && sg_int_less(best, enough) && tried++ < MOST_FORMS_TRIED;
         form = form->next_of_atom) {
        /* Each way gets a share of the fuel, so that one dead end cannot use it all. */
        int share = (*fuel + 1) / 2;
        *fuel -= share;
        best = sg_int_max(best, bound_through(algebra, p, form, enough, &share));
        *fuel += share > 0 ? share : 0;
    }
    if (sg_int_less(best, enough))
        best = sg_int_max(best, bound_through(algebra, p, &top->form, enough, fuel));
    if (sg_int_less(best, enough))
        best = sg_int_max(best, bound_by_cases(algebra, p, best, enough, fuel));
    if (sg_int_finite(best) && range.modulus.small) /* up to the next value that p can take */
        best = sg_int_add(work, best,
                          sg_int_mod(work, sg_int_sub(work, range.remainder, best), range.modulus));
    return best;
}

sg_range sg_poly_tight_range(sg_algebra *algebra, sg_poly p) {
    sg_range range = sg_poly_range(algebra, p);
    if (sg_range_single(&range))
        return range;
    int fuel_below = algebra->effort, fuel_above = algebra->effort;
    sg_int min = lower_bound(algebra, p, SG_INFINITY, &fuel_below);
    sg_int negated_max = lower_bound(algebra, sg_poly_neg(algebra, p), SG_INFINITY, &fuel_above);
    sg_range tight = sg_range_between(min, sg_int_neg(algebra->work, negated_max));
    return both(algebra, &range, &tight);
}

bool sg_at_least(sg_algebra *algebra, sg_poly p, int64_t least) {
    int fuel = algebra->effort;
    return !sg_int_less(lower_bound(algebra, p, sg_int_of(least), &fuel), sg_int_of(least));
}

bool sg_at_most(sg_algebra *algebra, sg_poly p, int64_t most) {
    return sg_at_least(algebra, sg_poly_neg(algebra, p), -most);
}

static bool known_nonzero(sg_algebra *algebra, sg_poly p) {
    sg_work *work = algebra->work;
    sg_range range = sg_poly_range(algebra, p);
    if (!p.count || !sg_range_contains(work, &range, sg_int_of(0)))
        return p.count || p.constant.small;
    sg_scaled_form whole = sg_find_form(algebra, p);
    return whole.form && whole.form->known.holes && sg_int_divides(work, whole.scale, p.constant) &&
           sg_is_hole(whole.form,
                      sg_int_neg(work, sg_int_floor_div(work, p.constant, whole.scale)));
}

bool sg_nonzero(sg_algebra *algebra, sg_poly p) {
    if (known_nonzero(algebra, p))
        return true;
    if (p.count != 1 || p.constant.small)
        return sg_at_least(algebra, p, 1) || sg_at_most(algebra, p, -1);
    for (size_t i = 0; i < p.summands->monomial->degree; i++)
        if (!known_nonzero(algebra, sg_poly_atom(p.summands->monomial->atoms[i])))
            return false;
    return true;
}
