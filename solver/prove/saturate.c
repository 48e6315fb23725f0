#include "solver/prove/saturate.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"
#include "solver/prove/equations.h"

enum {
    MOST_ROUNDS = 6
};

typedef struct {
    sg_algebra *algebra;
    uint32_t mark;
    unsigned depth;
} pass;

static sg_poly refresh_poly(pass *p, sg_poly old);

static sg_formula *refresh_formula(pass *p, sg_formula *old) {
    sg_algebra *algebra = p->algebra;
    if (old->mark == p->mark)
        return old->image;
    sg_formula *image = old;
    if (old->form) {
        sg_poly side = sg_poly_shift(algebra, refresh_poly(p, old->form->poly),
                                     sg_int_neg(algebra->work, old->value));
        image = sg_formula_compare(algebra, side, sg_literal_comparison(old));
    } else if (old->count) {
        sg_formula **parts = SG_NEW(algebra->work, sg_formula *, old->count);
        for (size_t i = 0; i < old->count; i++)
            parts[i] = refresh_formula(p, old->parts[i]);
        image = sg_formula_join(algebra, old->kind, parts, old->count);
    }
    old->mark = p->mark;
    old->image = image;
    return image;
}

#define REBUILD(kind, op, function)                                                                \
    case kind:                                                                                     \
        return function(algebra, args[0]);

static sg_poly rebuild(pass *p, sg_atom *atom) {
    sg_algebra *algebra = p->algebra;
    const sg_knowledge *known = &atom->form.known;
    if (known->replacement)
        return refresh_poly(p, *known->replacement);
    if (atom->kind == SG_VARIABLE)
        return sg_range_single(&known->range) ? sg_poly_int(known->range.min) : sg_poly_atom(atom);
    sg_poly *args = SG_NEW(algebra->work, sg_poly, atom->count);
    for (size_t i = 0; i < atom->count; i++)
        args[i] = refresh_poly(p, atom->args[i]);
    switch (atom->kind) {
    case SG_QUOTIENT:
        return sg_quotient(algebra, args[0], args[1]);
    case SG_MAXIMUM:
        return sg_maximum(algebra, args, atom->count);
    case SG_CHOICE:
        return sg_choice(algebra, refresh_formula(p, atom->condition), args[0], args[1]);
    case SG_POWER:
        return sg_power(algebra, args[0], args[1]);
    case SG_BITS:
        return sg_bit_and(algebra, args[0], args[1]);
    case SG_COMMON_DIVISOR:
        return sg_common_divisor(algebra, args[0], args[1]);
        SG_FUNCTION_ATOMS(REBUILD)
    case SG_VARIABLE:
        break;
    }
    SG_UNREACHABLE(algebra->work);
}

/* Returns whether the atom's image differs from it. */
static bool refresh_atom(pass *p, sg_atom *atom) {
    if (atom->mark != p->mark) {
        if (p->depth++ > SG_MAX_ALGEBRA_DEPTH)
            sg_fail(p->algebra->work, SG_GAVE_UP, "the substitutions are too deep");
        atom->image = rebuild(p, atom);
        atom->mark = p->mark;
        p->depth--;
    }
    return !sg_poly_equal(atom->image, sg_poly_atom(atom));
}

static sg_poly refresh_poly(pass *p, sg_poly old) {
    sg_algebra *algebra = p->algebra;
    bool changed = false;
    for (size_t i = 0; i < old.count; i++)
        for (size_t k = 0; k < old.summands[i].monomial->degree; k++)
            changed |= refresh_atom(p, old.summands[i].monomial->atoms[k]);
    sg_tick(algebra->work, 1 + old.count);
    if (!changed)
        return old;
    sg_poly *parts = SG_NEW(algebra->work, sg_poly, old.count);
    for (size_t i = 0; i < old.count; i++) {
        const sg_monomial *monomial = old.summands[i].monomial;
        parts[i] = sg_poly_int(old.summands[i].coefficient);
        for (size_t k = 0; k < monomial->degree; k++) {
            if (monomial->degree > 1)
                sg_remember_factor(algebra, monomial->atoms[k]->image);
            parts[i] = sg_poly_mul(algebra, parts[i], monomial->atoms[k]->image);
        }
    }
    return sg_poly_shift(algebra, sg_poly_sum(algebra, parts, old.count), old.constant);
}

sg_poly sg_refresh(sg_algebra *algebra, sg_poly p) {
    return refresh_poly(&(pass){algebra, sg_new_mark(algebra), 0}, p);
}

/* What was assumed of an outdated form stays true, but now counts as derived from its image. */
static void refresh_form(pass *p, sg_form *form) {
    sg_poly image = refresh_poly(p, form->poly);
    sg_knowledge known = form->known;
    if (sg_poly_equal(image, form->poly)) {
        sg_propagate(p->algebra, form, known.source);
    } else {
        sg_revise(p->algebra, form)->source = SG_DERIVED;
        sg_assume_knowledge(p->algebra, image, &known, known.source);
    }
}

static void refresh_all(sg_algebra *algebra) {
    pass p = {algebra, sg_new_mark(algebra), 0};
    for (size_t i = 0, count = algebra->forms.count; i < count && !algebra->contradiction; i++)
        if (algebra->forms.items[i]->known.source != SG_DERIVED)
            refresh_form(&p, algebra->forms.items[i]);
    sg_clause_list clauses = algebra->clauses;
    algebra->clauses = (sg_clause_list){0};
    for (size_t i = 0; i < clauses.count && !algebra->contradiction; i++)
        sg_assume(algebra, refresh_formula(&p, clauses.items[i].formula), clauses.items[i].source);
    sg_tick(algebra->work, algebra->forms.count / 4);
}

void sg_saturate(sg_algebra *algebra) {
    for (int round = 0; round < MOST_ROUNDS && !algebra->contradiction; round++) {
        uint32_t before = algebra->epoch;
        sg_solve_equations(algebra);
        refresh_all(algebra);
        if (algebra->epoch == before)
            break;
    }
}
