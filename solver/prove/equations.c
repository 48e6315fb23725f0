#include "solver/prove/equations.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/knowledge.h"

enum {
    MOST_SOLVED = 200,
    MOST_CANDIDATES = 4,
    DEEPEST_LOOK = 64,
    MOST_ALIASES = 6
};

typedef struct {
    sg_algebra *algebra;
    const sg_atom *variable;
    uint32_t mark; /* on what is known not to depend on it */
} look;

static bool poly_depends(const look *l, sg_poly p, int depth);

static bool formula_depends(const look *l, sg_formula *formula, int depth) {
    if (formula->mark == l->mark)
        return false;
    if (!depth || (formula->form && poly_depends(l, formula->form->poly, depth - 1)))
        return true;
    for (size_t i = 0; i < formula->count; i++)
        if (formula_depends(l, formula->parts[i], depth - 1))
            return true;
    formula->mark = l->mark;
    return false;
}

/* True also where it is too deep to tell. */
static bool atom_depends(const look *l, sg_atom *atom, int depth) {
    if (atom->mark == l->mark)
        return false;
    const sg_poly *replacement = atom->form.known.replacement;
    if (atom == l->variable || !depth ||
        (replacement && poly_depends(l, *replacement, depth - 1)) ||
        (atom->condition && formula_depends(l, atom->condition, depth - 1)))
        return true;
    for (size_t i = 0; i < atom->count; i++)
        if (poly_depends(l, atom->args[i], depth - 1))
            return true;
    atom->mark = l->mark;
    return false;
}

static bool poly_depends(const look *l, sg_poly p, int depth) {
    sg_tick(l->algebra->work, 1 + p.count);
    for (size_t i = 0; i < p.count; i++)
        for (size_t k = 0; k < p.summands[i].monomial->degree; k++)
            if (atom_depends(l, p.summands[i].monomial->atoms[k], depth))
                return true;
    return false;
}

/* The one factor of `value` that depends on the variable, if it is a quotient. */
static sg_atom *sole_dependent_quotient(const look *l, sg_poly value) {
    sg_atom *found = NULL;
    for (size_t i = 0; i < value.count; i++) {
        for (size_t k = 0; k < value.summands[i].monomial->degree; k++) {
            sg_atom *atom = value.summands[i].monomial->atoms[k];
            if (atom == found || !atom_depends(l, atom, DEEPEST_LOOK))
                continue;
            if (found || atom->kind != SG_QUOTIENT)
                return NULL;
            found = atom;
        }
    }
    return found;
}

/* `x % b == r` reads x == b*(x // b) + r. A new variable that equals the quotient breaks the cycle,
 * and makes the multiple plain to every later division. */
static bool name_quotient(const look *l, sg_poly *value, sg_source source) {
    sg_algebra *algebra = l->algebra;
    sg_atom *quotient = sole_dependent_quotient(l, *value);
    if (!quotient || poly_depends(l, quotient->args[1], DEEPEST_LOOK) ||
        l->variable->aliases >= MOST_ALIASES)
        return false;
    /* Only a remainder is worth it: anything else would leave the same kind of equation behind. */
    sg_poly factor = sg_poly_cofactor(algebra, *value, quotient->monomial);
    if (!sg_poly_equal(factor, quotient->args[1]) &&
        !sg_poly_equal(sg_poly_neg(algebra, factor), quotient->args[1]))
        return false;
    sg_range all = sg_range_all();
    sg_atom *name = sg_new_variable(algebra, NULL, &all);
    name->alias = quotient;
    name->aliases = l->variable->aliases + 1;
    sg_range zero = sg_range_of(sg_int_of(0));
    sg_narrow(algebra, &name->form, &quotient->form.known.range, SG_DERIVED);
    sg_learn(algebra, sg_poly_sub(algebra, sg_poly_atom(name), sg_poly_atom(quotient)), &zero,
             source);
    *value = sg_poly_substitute(algebra, *value, quotient, sg_poly_atom(name));
    return true;
}

static bool solve_for(sg_algebra *algebra, const sg_form *form, size_t index, bool may_name) {
    const sg_summand *summand = &form->poly.summands[index];
    sg_atom *variable = summand->monomial->atoms[0];
    sg_poly others = sg_poly_shift(algebra, sg_poly_without(algebra, form->poly, index),
                                   sg_int_neg(algebra->work, form->known.range.min));
    sg_poly value = sg_poly_scale(algebra, others, sg_int_neg(algebra->work, summand->coefficient));
    look l = {algebra, variable, sg_new_mark(algebra)};
    sg_source source = form->known.source;
    if (poly_depends(&l, value, DEEPEST_LOOK) && !(may_name && name_quotient(&l, &value, source)))
        return false;
    /* What is known of the variable now counts as assumed, so that it passes to the replacement. */
    sg_knowledge *known = sg_revise(algebra, &variable->form);
    known->replacement = sg_copy_in(algebra->work, &algebra->work->arena, &value, sizeof value);
    known->source = source;
    algebra->epoch++;
    return true;
}

static bool is_solvable(const sg_summand *summand) {
    const sg_atom *atom = sg_lone_atom(summand);
    return atom && atom->kind == SG_VARIABLE && sg_int_bits(summand->coefficient) == 1 &&
           !atom->form.known.replacement && !sg_range_single(&atom->form.known.range);
}

static bool solve(sg_algebra *algebra, const sg_form *form) {
    for (int may_name = 0; may_name < 2; may_name++)
        for (size_t i = 0, tried = 0; i < form->poly.count && tried < MOST_CANDIDATES; i++)
            if (is_solvable(&form->poly.summands[i]) && ++tried &&
                solve_for(algebra, form, i, may_name))
                return true;
    return false;
}

void sg_solve_equations(sg_algebra *algebra) {
    size_t solved = 0;
    for (size_t i = 0, count = algebra->forms.count; i < count && solved < MOST_SOLVED; i++) {
        const sg_form *form = algebra->forms.items[i];
        if (form->known.source != SG_DERIVED && form->poly.count > 1 &&
            sg_range_single(&form->known.range))
            solved += solve(algebra, form);
    }
}
