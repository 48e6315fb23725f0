/* Maxima, minima and conditionals: values that equal one of several polynomials. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

enum {
    MOST_FOLDED = 4,
    MOST_COMPARED = 12,
    LONGEST_DIFFERENCE = 6
};

static sg_poly maximum_atom(sg_algebra *algebra, const sg_poly *args, size_t count) {
    sg_atom *atom = sg_intern_atom(algebra, SG_MAXIMUM, args, count, NULL);
    if (!sg_needs_describing(algebra, atom))
        return sg_poly_atom(atom);
    sg_range hull = {0};
    sg_int least = SG_MINUS_INFINITY;
    for (size_t i = 0; i < count; i++) {
        sg_range range = count <= MOST_FOLDED ? sg_poly_tight_range(algebra, args[i])
                                              : sg_poly_range(algebra, args[i]);
        hull = i ? sg_range_join(algebra->work, &hull, &range) : range;
        least = sg_int_max(least, range.min);
        sg_learn_at_least(algebra, sg_poly_sub(algebra, sg_poly_atom(atom), args[i]), 0,
                          SG_DERIVED);
    }
    sg_range floor = sg_range_between(least, SG_INFINITY);
    sg_narrow(algebra, &atom->form, &hull, SG_DERIVED);
    sg_narrow(algebra, &atom->form, &floor, SG_DERIVED);
    return sg_poly_atom(atom);
}

/* max(a, b) == b + max(a - b, 0), and max(g*d, 0) == g*max(d, 0) for g > 0. So every maximum and
 * minimum of two values with the same difference shares one atom. */
static sg_poly maximum_of_two(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_poly difference = sg_poly_sub(algebra, a, b);
    sg_formula *a_wins = sg_formula_compare(algebra, difference, SG_GE);
    if (a_wins->kind <= SG_F_TRUE)
        return a_wins->kind == SG_F_TRUE ? a : b;
    if (sg_at_most(algebra, difference, 0))
        return b;
    if (difference.count > LONGEST_DIFFERENCE) /* nested clamps would grow without end */
        return maximum_atom(algebra, (sg_poly[]){a, b}, 2);
    sg_int common =
        sg_int_gcd(algebra->work, sg_poly_content(algebra, difference), difference.constant);
    bool swapped = sg_poly_leading_sign(difference) < 0;
    difference =
        sg_poly_shrink(algebra, difference, swapped ? sg_int_neg(algebra->work, common) : common);
    sg_poly excess = maximum_atom(algebra, (sg_poly[]){difference, sg_poly_small(0)}, 2);
    return sg_poly_combine(algebra, sg_int_of(1), swapped ? a : b, common, excess);
}

/* Drops the arguments that are never above one that stays. Returns how many are left in `kept`. */
static size_t drop_dominated(sg_algebra *algebra, const sg_poly *args, size_t count,
                             sg_poly *kept) {
    sg_range *ranges = SG_NEW(algebra->work, sg_range, count);
    size_t best = 0, left = 0;
    for (size_t i = 0; i < count; i++) {
        ranges[i] = sg_poly_range(algebra, args[i]);
        best = sg_int_less(ranges[best].min, ranges[i].min) ? i : best;
    }
    for (size_t i = 0; i < count; i++)
        if (i == best || sg_int_less(ranges[best].min, ranges[i].max))
            kept[left++] = args[i];
    for (size_t i = left; left <= MOST_COMPARED && i--;) {
        for (size_t k = 0; k < left; k++) {
            if (k != i && sg_at_least(algebra, sg_poly_sub(algebra, kept[k], kept[i]), 0)) {
                kept[i] = kept[--left];
                break;
            }
        }
    }
    return left;
}

/* Folding many arguments two at a time would take quadratic space, so they share one atom. */
sg_poly sg_maximum(sg_algebra *algebra, const sg_poly *args, size_t count) {
    if (count > MOST_FOLDED) {
        sg_poly *kept = SG_NEW(algebra->work, sg_poly, count);
        count = drop_dominated(algebra, args, count, kept);
        if (count > MOST_FOLDED)
            return maximum_atom(algebra, kept, count);
        args = kept;
    }
    sg_poly most = args[0];
    for (size_t i = 1; i < count; i++)
        most = maximum_of_two(algebra, most, args[i]);
    return most;
}

sg_poly sg_magnitude(sg_algebra *algebra, sg_poly a) {
    return maximum_of_two(algebra, a, sg_poly_neg(algebra, a));
}

sg_poly sg_minimum(sg_algebra *algebra, const sg_poly *args, size_t count) {
    sg_poly *negated = SG_NEW(algebra->work, sg_poly, count);
    for (size_t i = 0; i < count; i++)
        negated[i] = sg_poly_neg(algebra, args[i]);
    return sg_poly_neg(algebra, sg_maximum(algebra, negated, count));
}

/* The values of the condition's form at which `difference` is 0, if it is linear in that form. */
static bool crossing_point(sg_algebra *algebra, const sg_formula *condition, sg_poly difference,
                           sg_int *crossing, int *slope) {
    if (!condition->form || !difference.count)
        return false;
    sg_scaled_form scaled = sg_form_of(algebra, difference);
    if (scaled.form != condition->form ||
        !sg_int_divides(algebra->work, scaled.scale, difference.constant))
        return false;
    *crossing = sg_int_neg(algebra->work,
                           sg_int_floor_div(algebra->work, difference.constant, scaled.scale));
    *slope = sg_int_sign(scaled.scale);
    return true;
}

sg_poly sg_choice(sg_algebra *algebra, sg_formula *condition, sg_poly yes, sg_poly no) {
    if (condition->kind <= SG_F_TRUE)
        return condition->kind == SG_F_TRUE ? yes : no;
    if (sg_poly_equal(yes, no))
        return yes;
    if (condition->kind % 2) /* a formula and its negation share an atom */
        return sg_choice(algebra, sg_formula_not(algebra, condition), no, yes);

    /* If the branches agree just where the condition turns, the choice is a maximum, a minimum or,
     * for an equation, no choice at all. */
    sg_int crossing;
    int slope;
    if (crossing_point(algebra, condition, sg_poly_sub(algebra, yes, no), &crossing, &slope)) {
        sg_int gap = sg_int_sub(algebra->work, condition->value, crossing);
        if (condition->kind == SG_F_EQUAL && sg_int_is(gap, 0))
            return no;
        if (condition->kind == SG_F_AT_LEAST && (sg_int_is(gap, 0) || sg_int_is(gap, 1)))
            return (slope > 0 ? sg_maximum : sg_minimum)(algebra, (sg_poly[]){yes, no}, 2);
    }
    sg_atom *atom = sg_intern_atom(algebra, SG_CHOICE, (sg_poly[]){yes, no}, 2, condition);
    if (sg_needs_describing(algebra, atom)) {
        sg_range first = sg_poly_tight_range(algebra, yes),
                 second = sg_poly_tight_range(algebra, no);
        sg_range hull = sg_range_join(algebra->work, &first, &second);
        sg_narrow(algebra, &atom->form, &hull, SG_DERIVED);
    }
    return sg_poly_atom(atom);
}
