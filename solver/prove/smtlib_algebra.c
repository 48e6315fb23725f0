#include "solver/algebra/estimate.h"
#include "solver/algebra/formula.h"
#include "solver/prove/smtlib.h"
#include "solver/prove/survey.h"

enum {
    MOST_BITS_SPELT = 12
};

typedef struct {
    sg_algebra *algebra;
    sg_work *work;
    sg_text *out;
    uint32_t mark; /* on the atoms and formulas that have been declared */
    uint32_t formula_count;
} encoder;

static void declare_atom(encoder *e, sg_atom *atom);

static const char *poly_text(encoder *e, sg_poly p) {
    sg_work *work = e->work;
    sg_text text = {0};
    sg_text_add(work, &text, p.count ? "(+ " : "");
    sg_smtlib_add_int(work, &text, p.constant);
    for (size_t i = 0; i < p.count; i++) {
        const sg_monomial *monomial = p.summands[i].monomial;
        sg_text_add(work, &text, " (* ");
        sg_smtlib_add_int(work, &text, p.summands[i].coefficient);
        for (size_t k = 0; k < monomial->degree; k++) {
            declare_atom(e, monomial->atoms[k]);
            sg_text_printf(work, &text, " a%u", monomial->atoms[k]->id);
        }
        sg_text_add(work, &text, ")");
        sg_tick(work, 8);
    }
    sg_text_add(work, &text, p.count ? ")" : "");
    return text.data;
}

static const char *int_text(encoder *e, sg_int value) {
    return poly_text(e, sg_poly_int(value));
}

/* Returns the number in the formula's name. */
static uint32_t declare_formula(encoder *e, sg_formula *formula) {
    static const char *const heads[] = {"false", "true", ">=", "<=", "=", "distinct", "and", "or"};
    if (formula->mark == e->mark)
        return formula->index;
    sg_text body = {0};
    sg_text_add(e->work, &body, heads[formula->kind]);
    if (formula->form)
        sg_text_printf(e->work, &body, " %s %s", poly_text(e, formula->form->poly),
                       int_text(e, formula->value));
    for (size_t i = 0; i < formula->count; i++)
        sg_text_printf(e->work, &body, " f%u", declare_formula(e, formula->parts[i]));
    formula->mark = e->mark;
    formula->index = e->formula_count++;
    sg_text_printf(e->work, e->out,
                   formula->kind > SG_F_TRUE ? "(define-fun f%u () Bool (%s))\n"
                                             : "(define-fun f%u () Bool %s)\n",
                   formula->index, body.data);
    return formula->index;
}

static void assert_knowledge(encoder *e, const sg_form *form) {
    const sg_range *range = &form->known.range;
    const char *p = poly_text(e, form->poly);
    if (sg_range_single(range)) {
        sg_text_printf(e->work, e->out, "(assert (= %s %s))\n", p, int_text(e, range->min));
        return;
    }
    if (sg_int_finite(range->min))
        sg_text_printf(e->work, e->out, "(assert (>= %s %s))\n", p, int_text(e, range->min));
    if (sg_int_finite(range->max))
        sg_text_printf(e->work, e->out, "(assert (<= %s %s))\n", p, int_text(e, range->max));
    if (!sg_int_is(range->modulus, 1) && form->known.source != SG_DERIVED)
        sg_text_printf(e->work, e->out, "(assert (= (mod %s %s) %s))\n", p,
                       int_text(e, range->modulus), int_text(e, range->remainder));
    for (const sg_hole *hole = form->known.holes; hole; hole = hole->next)
        sg_text_printf(e->work, e->out, "(assert (distinct %s %s))\n", p, int_text(e, hole->value));
}

/* By its remainder, which keeps the problem polynomial. */
static void define_quotient(encoder *e, const sg_atom *atom) {
    const char *a = poly_text(e, atom->args[0]), *b = poly_text(e, atom->args[1]);
    const char *rest = sg_format(e->work, "(- %s (* %s a%u))", a, b, atom->id);
    const char *positive = sg_format(e->work, "(and (<= 0 %s) (< %s %s))", rest, rest, b);
    if (sg_at_least(e->algebra, atom->args[1], 1))
        sg_text_printf(e->work, e->out, "(assert %s)\n", positive);
    else
        sg_text_printf(
            e->work, e->out,
            "(assert (ite (> %s 0) %s (ite (< %s 0) (and (>= 0 %s) (> %s %s)) (= a%u 0))))\n", b,
            positive, b, rest, rest, b, atom->id);
}

static void define_maximum(encoder *e, const sg_atom *atom) {
    sg_text reached = {0};
    for (size_t i = 0; i < atom->count; i++) {
        const char *arg = poly_text(e, atom->args[i]);
        sg_text_printf(e->work, e->out, "(assert (>= a%u %s))\n", atom->id, arg);
        sg_text_printf(e->work, &reached, " (<= a%u %s)", atom->id, arg);
    }
    sg_text_printf(e->work, e->out, "(assert (or%s))\n", reached.data);
}

/* Bit by bit, where both operands are small and not negative. */
static void define_bits(encoder *e, const sg_atom *atom) {
    size_t count = 0;
    for (size_t side = 0; side < 2; side++) {
        sg_range range = sg_poly_tight_range(e->algebra, atom->args[side]);
        if (range.min.small < 0 || sg_int_bits(range.max) > MOST_BITS_SPELT)
            return;
        count = sg_int_bits(range.max) > count ? sg_int_bits(range.max) : count;
    }
    sg_text sums[3] = {{0}};
    for (size_t bit = 0; bit < count; bit++) {
        const char *x = sg_format(e->work, "x%u_%zu", atom->id, bit),
                   *y = sg_format(e->work, "y%u_%zu", atom->id, bit);
        const char *tests[] = {x, y, sg_format(e->work, "(and %s %s)", x, y)};
        sg_text_printf(e->work, e->out, "(declare-const %s Bool)\n(declare-const %s Bool)\n", x, y);
        for (size_t i = 0; i < SG_COUNT_OF(sums); i++)
            sg_text_printf(e->work, &sums[i], " (ite %s %d 0)", tests[i], 1 << bit);
    }
    for (size_t i = 0; i < SG_COUNT_OF(sums); i++) {
        const char *value = poly_text(e, i < 2 ? atom->args[i] : sg_poly_atom(atom));
        sg_text_printf(e->work, e->out, "(assert (= %s (+ 0 0%s)))\n", value,
                       sg_text_string(&sums[i]));
    }
}

/* Other atoms stay free, but for what is known of them. */
static void declare_atom(encoder *e, sg_atom *atom) {
    if (atom->mark == e->mark)
        return;
    atom->mark = e->mark;
    sg_text_printf(e->work, e->out, "(declare-const a%u Int)\n", atom->id);
    if (atom->kind == SG_QUOTIENT) {
        define_quotient(e, atom);
    } else if (atom->kind == SG_MAXIMUM) {
        define_maximum(e, atom);
    } else if (atom->kind == SG_BITS) {
        define_bits(e, atom);
    } else if (atom->kind == SG_CHOICE) {
        uint32_t condition = declare_formula(e, atom->condition);
        const char *yes = poly_text(e, atom->args[0]), *no = poly_text(e, atom->args[1]);
        sg_text_printf(e->work, e->out, "(assert (= a%u (ite f%u %s %s)))\n", atom->id, condition,
                       yes, no);
    }
    assert_knowledge(e, &atom->form);
}

void sg_smtlib_from_algebra(sg_algebra *algebra, const sg_problem *problem, sg_text *script) {
    sg_work *work = algebra->work;
    sg_survey survey = sg_take_survey(algebra);
    encoder e = {algebra, work, script, sg_new_mark(algebra), 0};
    sg_smtlib_declare_symbols(work, problem, script);
    for (size_t i = 0; i < problem->symbols.count; i++) {
        sg_atom *atom =
            algebra->atoms.items[sg_find_symbol_atom(algebra, problem->symbols.items[i])->id];
        atom->mark = e.mark;
        sg_text_printf(work, script, "(define-fun a%u () Int v%zu)\n", atom->id, i);
        assert_knowledge(&e, &atom->form);
    }
    for (size_t i = 0; i < algebra->atoms.count; i++) {
        const sg_atom *atom = algebra->atoms.items[i];
        if (!atom->form.known.replacement)
            continue;
        const char *name = poly_text(&e, sg_poly_atom(atom)),
                   *value = poly_text(&e, *atom->form.known.replacement);
        sg_text_printf(work, script, "(assert (= %s %s))\n", name, value);
    }
    for (size_t i = 0; i < survey.forms.count; i++) {
        const sg_form *form = survey.forms.items[i];
        if (form == &sg_poly_top(form->poly)->form)
            declare_atom(&e, sg_poly_top(form->poly));
        else
            assert_knowledge(&e, form);
    }
    for (size_t i = 0; i < algebra->clauses.count; i++)
        sg_text_printf(work, script, "(assert f%u)\n",
                       declare_formula(&e, algebra->clauses.items[i].formula));
}
