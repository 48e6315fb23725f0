#include "solver/algebra/knowledge.h"

static sg_scaled_form look_up(sg_algebra *algebra, sg_poly p, bool create) {
    sg_work *work = algebra->work;
    sg_monomial *first = p.summands[0].monomial;
    if (p.count == 1 && (first->form || !create))
        return (sg_scaled_form){first->form, p.summands[0].coefficient};
    if (!create && !sg_poly_top(p)->forms)
        return (sg_scaled_form){NULL, sg_int_of(1)};
    sg_int scale = sg_poly_content(algebra, p);
    if (sg_poly_leading_sign(p) < 0)
        scale = sg_int_neg(work, scale);
    p.constant = sg_int_of(0);
    p = sg_poly_shrink(algebra, p, scale);
    uint64_t hash = sg_poly_hash(p);
    sg_probe probe = sg_table_probe(&algebra->form_table, hash);
    for (const sg_form *form; (form = sg_probe_next(&probe));)
        if (sg_poly_same_summands(form->poly, p))
            return (sg_scaled_form){(sg_form *)form, scale};
    if (!create)
        return (sg_scaled_form){NULL, scale};
    sg_form *form = SG_NEW(work, sg_form, 1);
    *form = (sg_form){.poly = p, .known.range = sg_range_all()};
    sg_table_add(work, &work->arena, &algebra->form_table, hash, form);
    if (p.count == 1)
        first->form = form;
    return (sg_scaled_form){form, scale};
}

sg_scaled_form sg_form_of(sg_algebra *algebra, sg_poly p) {
    return look_up(algebra, p, true);
}

sg_scaled_form sg_find_form(sg_algebra *algebra, sg_poly p) {
    return look_up(algebra, p, false);
}

sg_range sg_range_solve(sg_work *work, const sg_range *range, sg_int scale, sg_int offset) {
    sg_int low = sg_int_sub(work, scale.small > 0 ? range->min : range->max, offset);
    sg_int high = sg_int_sub(work, scale.small > 0 ? range->max : range->min, offset);
    sg_range solved =
        sg_range_between(sg_int_ceil_div(work, low, scale), sg_int_floor_div(work, high, scale));
    if (range->modulus.small == 0 || sg_int_is(range->modulus, 1))
        return solved;
    /* scale*x = gap (mod m) has solutions only if g = gcd(scale, m) divides the gap, and they are
     * one class modulo m/g. */
    sg_int gap = sg_int_sub(work, range->remainder, offset);
    sg_int common = sg_int_gcd(work, scale, range->modulus);
    if (!sg_int_divides(work, common, gap))
        return sg_range_between(sg_int_of(1), sg_int_of(0));
    sg_range class = sg_range_all();
    class.modulus = sg_int_floor_div(work, range->modulus, common);
    sg_int inverse = sg_int_inverse(work, sg_int_floor_div(work, scale, common), class.modulus);
    class.remainder = sg_int_mod(
        work, sg_int_mul(work, sg_int_floor_div(work, gap, common), inverse), class.modulus);
    return sg_range_empty(&solved) ? solved : sg_range_meet(work, &solved, &class);
}

sg_knowledge *sg_revise(sg_algebra *algebra, sg_form *form) {
    if (algebra->open_cases)
        SG_PUSH(algebra->work, algebra->trail, (sg_change){form, form->known});
    if (!form->listed) {
        SG_PUSH(algebra->work, algebra->forms, form);
        form->listed = true;
        sg_atom *top = sg_poly_top(form->poly);
        if (form != &top->form) {
            form->next_of_atom = top->forms;
            top->forms = form;
        }
    }
    return &form->known;
}

bool sg_is_hole(const sg_form *form, sg_int value) {
    enum {
        MOST_LOOKED_AT = 256
    }; /* keeps many holes linear; missing one only loses a proof */
    size_t looked_at = 0;
    for (const sg_hole *hole = form->known.holes; hole && looked_at++ < MOST_LOOKED_AT;
         hole = hole->next)
        if (sg_int_equal(hole->value, value))
            return true;
    return false;
}

static sg_range trim_holes(sg_work *work, const sg_form *form, sg_range range) {
    while (form->known.holes && !sg_range_empty(&range)) {
        bool at_min = sg_is_hole(form, range.min), at_max = sg_is_hole(form, range.max);
        if (!at_min && !at_max)
            break;
        sg_range inner = sg_range_between(sg_int_plus(work, range.min, at_min),
                                          sg_int_plus(work, range.max, -at_max));
        range = sg_range_empty(&inner) ? inner : sg_range_meet(work, &range, &inner);
        sg_tick(work, 16);
    }
    return range;
}

static void credit(sg_algebra *algebra, sg_knowledge *known, sg_source source) {
    if (source > known->source)
        known->source = source;
    algebra->epoch += source != SG_DERIVED;
}

bool sg_narrow(sg_algebra *algebra, sg_form *form, const sg_range *range, sg_source source) {
    const sg_range *before = &form->known.range;
    sg_range after = sg_range_empty(range) ? *range : sg_range_meet(algebra->work, before, range);
    after = trim_holes(algebra->work, form, after);
    sg_tick(algebra->work, 2);
    if (sg_range_empty(&after)) {
        algebra->contradiction = true;
        return false;
    }
    if (sg_int_less(after.min, before->min) || sg_int_less(before->max, after.max))
        return false; /* ranges widen bounds of thousands of bits */
    if (!sg_int_less(before->min, after.min) && !sg_int_less(after.max, before->max) &&
        sg_int_equal(after.modulus, before->modulus))
        return false;
    sg_knowledge *known = sg_revise(algebra, form);
    known->range = after;
    if (sg_range_single(&after) && source != SG_DERIVED && !sg_poly_is_linear(form->poly))
        SG_PUSH(algebra->work, algebra->equations, form);
    credit(algebra, known, source);
    return true;
}

bool sg_exclude(sg_algebra *algebra, sg_form *form, sg_int value, sg_source source) {
    if (!sg_range_contains(algebra->work, &form->known.range, value) || sg_is_hole(form, value))
        return false;
    sg_hole *hole = SG_NEW(algebra->work, sg_hole, 1);
    *hole = (sg_hole){value, form->known.holes};
    sg_knowledge *known = sg_revise(algebra, form);
    known->holes = hole;
    credit(algebra, known, source);
    sg_range range = known->range;
    return sg_narrow(algebra, form, &range, source);
}

void sg_learn(sg_algebra *algebra, sg_poly p, const sg_range *range, sg_source source) {
    if (!p.count) {
        algebra->contradiction |= !sg_range_contains(algebra->work, range, p.constant);
        return;
    }
    sg_scaled_form scaled = sg_form_of(algebra, p);
    sg_range solved = sg_range_solve(algebra->work, range, scaled.scale, p.constant);
    sg_narrow(algebra, scaled.form, &solved, source);
}

void sg_learn_at_least(sg_algebra *algebra, sg_poly p, int64_t least, sg_source source) {
    sg_range range = sg_range_between(sg_int_of(least), SG_INFINITY);
    sg_learn(algebra, p, &range, source);
}

sg_case sg_open_case(sg_algebra *algebra) {
    assert(!algebra->contradiction);
    sg_case opened = {algebra->trail.count, algebra->clauses, algebra->open_cases};
    algebra->clauses.capacity = 0;
    algebra->open_cases++;
    return opened;
}

void sg_close_case(sg_algebra *algebra, const sg_case *opened) {
    assert(opened->trail_count <= algebra->trail.count);
    while (algebra->trail.count > opened->trail_count) {
        const sg_change *change = &algebra->trail.items[--algebra->trail.count];
        change->form->known = change->before;
    }
    algebra->clauses = opened->clauses;
    algebra->contradiction = false;
    algebra->open_cases = opened->outer_cases;
    algebra->epoch++;
}
