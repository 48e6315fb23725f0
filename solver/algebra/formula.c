#include "solver/algebra/formula.h"

#include "solver/algebra/estimate.h"

/* Joins this small are flattened and searched for repeats; larger ones would make that quadratic.
 */
enum {
    SMALL_JOIN = 32
};

static sg_formula *new_formula(sg_algebra *algebra, sg_formula formula) {
    if (formula.depth >= SG_MAX_ALGEBRA_DEPTH)
        sg_fail(algebra->work, SG_GAVE_UP, "the formula is too deep");
    sg_tick(algebra->work, 1 + formula.count);
    return sg_copy_in(algebra->work, &algebra->work->arena, &formula, sizeof formula);
}

sg_formula *sg_formula_constant(sg_algebra *algebra, bool value) {
    return new_formula(algebra, (sg_formula){.kind = value ? SG_F_TRUE : SG_F_FALSE});
}

sg_formula *sg_formula_literal(sg_algebra *algebra, sg_formula_kind kind, sg_form *form,
                               sg_int value) {
    uint64_t hash = sg_hash_step(sg_hash_step(sg_poly_hash(form->poly), sg_int_hash(value)), kind);
    return new_formula(algebra, (sg_formula){.kind = kind,
                                             .depth = sg_poly_depth(form->poly) + 1,
                                             .hash = (uint32_t)hash,
                                             .form = form,
                                             .value = value});
}

sg_op sg_literal_comparison(const sg_formula *literal) {
    static const sg_op comparisons[] = {SG_GE, SG_LE, SG_EQ, SG_NE};
    return comparisons[literal->kind - SG_F_AT_LEAST];
}

static sg_formula *settled(sg_algebra *algebra, bool value) {
    algebra->used_ranges = true;
    return sg_formula_constant(algebra, value);
}

static sg_monomial *common_monomial(sg_algebra *algebra, sg_poly p) {
    sg_monomial *first = p.summands[0].monomial;
    return first->degree > 1 ? sg_poly_common_monomial(algebra, p, first) : NULL;
}

/* For a positive t, both t*q >= 0 and t*q >= 1 say the same of q. */
static sg_poly drop_positive_factors(sg_algebra *algebra, sg_poly p) {
    if (!sg_int_is(p.constant, 0) && !sg_int_is(p.constant, -1))
        return p;
    const sg_monomial *common = common_monomial(algebra, p);
    for (size_t i = 0; common && i < common->degree; i++)
        if (common->atoms[i]->form.known.range.min.small > 0)
            p = sg_poly_shift(algebra, sg_poly_cofactor(algebra, p, common->atoms[i]->monomial),
                              p.constant);
    return p;
}

static sg_formula *nonnegative(sg_algebra *algebra, sg_poly p) {
    sg_work *work = algebra->work;
    sg_range range = sg_poly_range(algebra, p);
    if (range.min.small >= 0 || range.max.small < 0)
        return settled(algebra, range.min.small >= 0);
    p = drop_positive_factors(algebra, p);
    if (sg_at_least(algebra, p, 0))
        return settled(algebra, true);
    if (sg_at_most(algebra, p, -1))
        return settled(algebra, false);
    sg_scaled_form scaled = sg_form_of(algebra, p);
    sg_int bound = sg_int_neg(work, p.constant);
    if (scaled.scale.small > 0)
        return sg_formula_literal(algebra, SG_F_AT_LEAST, scaled.form,
                                  sg_int_ceil_div(work, bound, scaled.scale));
    return sg_formula_literal(algebra, SG_F_AT_MOST, scaled.form,
                              sg_int_floor_div(work, bound, scaled.scale));
}

static sg_formula *zero(sg_algebra *algebra, sg_poly p) {
    sg_work *work = algebra->work;
    if (!p.count)
        return sg_formula_constant(algebra, !p.constant.small);
    if (sg_nonzero(algebra, p))
        return settled(algebra, false);
    const sg_monomial *common = p.constant.small ? NULL : common_monomial(algebra, p);
    if (common) { /* a product is zero when a factor is */
        const sg_atom *factor = common->atoms[0];
        sg_formula *first = zero(algebra, sg_poly_atom(factor));
        return sg_formula_or(algebra, first,
                             zero(algebra, sg_poly_cofactor(algebra, p, factor->monomial)));
    }
    if (sg_at_least(algebra, p, 0) && sg_at_most(algebra, p, 0))
        return settled(algebra, true);
    sg_scaled_form scaled = sg_form_of(algebra, p);
    if (!sg_int_divides(work, scaled.scale, p.constant))
        return settled(algebra, false);
    return sg_formula_literal(algebra, SG_F_EQUAL, scaled.form,
                              sg_int_neg(work, sg_int_floor_div(work, p.constant, scaled.scale)));
}

sg_formula *sg_formula_compare(sg_algebra *algebra, sg_poly p, sg_op comparison) {
    if (!p.count)
        return sg_formula_constant(algebra, sg_op_holds(comparison, sg_int_sign(p.constant)));
    switch (comparison) {
    case SG_LT:
        return nonnegative(algebra, sg_poly_plus(algebra, sg_poly_neg(algebra, p), -1));
    case SG_EQ:
        return zero(algebra, p);
    case SG_NE:
        return sg_formula_not(algebra, zero(algebra, p));
    case SG_GE:
        return nonnegative(algebra, p);
    case SG_GT:
        return nonnegative(algebra, sg_poly_plus(algebra, p, -1));
    case SG_LE:
        return nonnegative(algebra, sg_poly_neg(algebra, p));
        SG_LEAF_OPS(SG_CASE)
        SG_LAZY_OPS(SG_CASE)
        SG_BINARY_OPS(SG_CASE)
        SG_UNARY_OPS(SG_CASE)
        break;
    }
    SG_UNREACHABLE(algebra->work);
}

static bool equal_within(const sg_formula *a, const sg_formula *b, int depth) {
    if (a == b)
        return true;
    if (a->hash != b->hash || a->kind != b->kind || a->count != b->count || a->form != b->form ||
        !sg_int_equal(a->value, b->value) || (a->count && (!depth || a->count > SMALL_JOIN)))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!equal_within(a->parts[i], b->parts[i], depth - 1))
            return false;
    return true;
}

bool sg_formula_equal(const sg_formula *a, const sg_formula *b) {
    return equal_within(a, b, 3);
}

typedef SG_VECTOR(sg_formula *) formula_list;

/* Returns false if the list holds the negation of `part`. */
static bool add_part(sg_algebra *algebra, formula_list *list, sg_formula *part) {
    for (size_t i = 0; list->count <= SMALL_JOIN && i < list->count; i++) {
        sg_formula *other = list->items[i];
        if (sg_formula_equal(other, part))
            return true;
        if (other->negation == part || (part->form && part->form == other->form &&
                                        sg_formula_equal(sg_formula_not(algebra, other), part)))
            return false;
    }
    SG_PUSH(algebra->work, *list, part);
    return true;
}

static sg_formula *new_join(sg_algebra *algebra, sg_formula_kind kind, sg_formula **parts,
                            size_t count) {
    sg_formula join = {.kind = kind, .hash = kind, .parts = parts, .count = count};
    for (size_t i = 0; i < count; i++) {
        join.hash = (uint32_t)sg_hash_step(join.hash, parts[i]->hash);
        if (parts[i]->depth >= join.depth)
            join.depth = parts[i]->depth + 1;
    }
    return new_formula(algebra, join);
}

sg_formula *sg_formula_join(sg_algebra *algebra, sg_formula_kind kind, sg_formula *const *parts,
                            size_t count) {
    bool neutral = kind == SG_F_ALL;
    formula_list list = {0};
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->kind <= SG_F_TRUE) {
            if ((parts[i]->kind == SG_F_TRUE) != neutral)
                return parts[i];
            continue;
        }
        bool flatten = parts[i]->kind == kind && parts[i]->count <= SMALL_JOIN;
        for (size_t k = 0; k < (flatten ? parts[i]->count : 1); k++)
            if (!add_part(algebra, &list, flatten ? parts[i]->parts[k] : parts[i]))
                return sg_formula_constant(algebra, !neutral);
    }
    if (list.count <= 1)
        return list.count ? list.items[0] : sg_formula_constant(algebra, neutral);
    return new_join(algebra, kind, list.items, list.count);
}

sg_formula *sg_formula_and(sg_algebra *algebra, sg_formula *a, sg_formula *b) {
    return sg_formula_join(algebra, SG_F_ALL, (sg_formula *[]){a, b}, 2);
}

sg_formula *sg_formula_or(sg_algebra *algebra, sg_formula *a, sg_formula *b) {
    return sg_formula_join(algebra, SG_F_ANY, (sg_formula *[]){a, b}, 2);
}

sg_formula *sg_formula_not(sg_algebra *algebra, sg_formula *formula) {
    if (formula->negation)
        return formula->negation;
    sg_formula_kind opposite = formula->kind ^ 1U;
    sg_formula *negation;
    if (formula->count) {
        sg_formula **parts = SG_NEW(algebra->work, sg_formula *, formula->count);
        for (size_t i = 0; i < formula->count; i++)
            parts[i] = sg_formula_not(algebra, formula->parts[i]);
        negation = new_join(algebra, opposite, parts, formula->count);
    } else if (formula->form) {
        int step = (opposite == SG_F_AT_LEAST) - (opposite == SG_F_AT_MOST);
        negation = sg_formula_literal(algebra, opposite, formula->form,
                                      sg_int_plus(algebra->work, formula->value, step));
    } else {
        negation = sg_formula_constant(algebra, opposite == SG_F_TRUE);
    }
    negation->negation = formula;
    formula->negation = negation;
    return negation;
}

sg_formula *sg_formula_if(sg_algebra *algebra, sg_formula *condition, sg_formula *yes,
                          sg_formula *no) {
    if (yes->kind == no->kind && sg_formula_equal(yes, no))
        return yes;
    return sg_formula_or(algebra, sg_formula_and(algebra, condition, yes),
                         sg_formula_and(algebra, sg_formula_not(algebra, condition), no));
}
