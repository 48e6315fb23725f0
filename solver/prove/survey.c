#include "solver/prove/survey.h"

#include "solver/algebra/formula.h"

typedef struct {
    sg_algebra *algebra;
    sg_survey found;
    uint32_t mark;
    sg_source source;
} walk;

static void visit_poly(walk *w, sg_poly p);

static void visit_formula(walk *w, sg_formula *formula) {
    if (formula->mark == w->mark)
        return;
    formula->mark = w->mark;
    if (formula->form)
        visit_poly(w, formula->form->poly);
    for (size_t i = 0; i < formula->count; i++)
        visit_formula(w, formula->parts[i]);
}

static void visit_atom(walk *w, sg_atom *atom) {
    atom->mark = w->mark;
    atom->relevance = w->source;
    for (size_t i = 0; i < atom->count; i++)
        visit_poly(w, atom->args[i]);
    if (atom->condition)
        visit_formula(w, atom->condition);
    SG_PUSH(w->algebra->work, w->found.atoms, atom);
}

static void visit_poly(walk *w, sg_poly p) {
    sg_tick(w->algebra->work, 1 + p.count / 2);
    for (size_t i = 0; i < p.count; i++)
        for (size_t k = 0; k < p.summands[i].monomial->degree; k++)
            if (p.summands[i].monomial->atoms[k]->mark != w->mark)
                visit_atom(w, p.summands[i].monomial->atoms[k]);
}

static bool all_visited(const walk *w, sg_poly p) {
    for (size_t i = 0; i < p.count; i++)
        for (size_t k = 0; k < p.summands[i].monomial->degree; k++)
            if (p.summands[i].monomial->atoms[k]->mark != w->mark)
                return false;
    return true;
}

static bool says_something(const sg_knowledge *known) {
    return sg_int_finite(known->range.min) || sg_int_finite(known->range.max) || known->holes ||
           !sg_int_is(known->range.modulus, 1);
}

sg_survey sg_take_survey(sg_algebra *algebra) {
    walk w = {.algebra = algebra, .mark = sg_new_mark(algebra)};
    for (w.source = SG_FROM_GOAL; w.source != SG_DERIVED; w.source--) {
        for (size_t i = 0; i < algebra->forms.count; i++)
            if (algebra->forms.items[i]->known.source == w.source)
                visit_poly(&w, algebra->forms.items[i]->poly);
        for (size_t i = 0; i < algebra->clauses.count; i++)
            if (algebra->clauses.items[i].source == w.source)
                visit_formula(&w, algebra->clauses.items[i].formula);
    }
    for (size_t i = 0; i < algebra->forms.count; i++) {
        const sg_form *form = algebra->forms.items[i];
        if (says_something(&form->known) && all_visited(&w, form->poly))
            SG_PUSH(algebra->work, w.found.forms, form);
    }
    sg_tick(algebra->work, algebra->forms.count);
    return w.found;
}
