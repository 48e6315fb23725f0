#include "solver/algebra/readback.h"

#include "solver/algebra/formula.h"
#include "solver/algebra/poly.h"

#include <string.h>

enum {
    DEEPEST = 40,
    MOST_REGROUPED = 8,
    DEEPEST_REGROUPING = 4
};

static const sg_spelling NONE = {NULL, 0};
static const size_t LONGEST = (size_t)1 << 40;

sg_spelling sg_spell_leaf(sg_readback *r, const sg_term *leaf) {
    if (leaf->op == SG_SYMBOL)
        return (sg_spelling){leaf, strlen(r->scope->symbols.items[leaf->index].name)};
    return (sg_spelling){leaf, leaf->type == SG_INTEGER
                                   ? strlen(sg_int_string(r->algebra->work, leaf->integer))
                                   : 4};
}

/* Roughly: only the order of lengths matters. */
static size_t operator_length(sg_op op) {
    const sg_operator *row = &sg_operators[op];
    if (row->precedence < SG_P_SUM && row->precedence >= SG_P_COMPARISON)
        return 3; /* so that `a >= 4` is no worse than `a > 3` */
    return op == SG_IF ? 5 : strlen(row->spelling) + (row->precedence == SG_P_ATOM ? 2 : 0);
}

static bool brackets_operands(sg_op op) {
    sg_precedence precedence = sg_operators[op].precedence;
    return op != SG_ADD && precedence > SG_P_COMPARISON && precedence < SG_P_ATOM;
}

static sg_spelling apply(sg_readback *r, sg_op op, const sg_term *like, const sg_spelling *args,
                         size_t count) {
    sg_work *work = r->algebra->work;
    if (!like && (op == SG_MIN || op == SG_MAX) &&
        sg_scope_find_symbol(r->scope, op == SG_MIN ? "min" : "max", 3) >= 0)
        return NONE; /* in Python the symbol would hide the function */
    const sg_term **terms = SG_NEW(work, const sg_term *, count);
    size_t length = count == 1 && sg_op_has(op, SG_FOLDS)
                        ? 0
                        : operator_length(op) * (count > 2 ? count - 1 : 1);
    for (size_t i = 0; i < count; i++) {
        if (!args[i].term || args[i].length > LONGEST)
            return NONE;
        terms[i] = args[i].term;
        bool bracketed = count > 1 && brackets_operands(op) && terms[i]->count > 1 &&
                         (i || terms[i]->op == SG_ADD);
        length +=
            args[i].length + (bracketed ? 2 : 0) - (op == SG_ADD && i && terms[i]->op == SG_NEG);
    }
    sg_tick(work, 4 + count);
    return (sg_spelling){like ? sg_term_rebuild(work, &r->scope->terms, like, terms)
                              : sg_term_apply(work, &r->scope->terms, op, terms, count),
                         length};
}

sg_spelling sg_spell(sg_readback *r, const sg_term *term, const sg_spelling *args) {
    return apply(r, term->op, term, args, term->count);
}

static sg_spelling binary(sg_readback *r, sg_op op, sg_spelling a, sg_spelling b) {
    return apply(r, op, NULL, (sg_spelling[]){a, b}, 2);
}

static sg_spelling number(sg_readback *r, sg_int value) {
    return sg_spell_leaf(r, sg_term_int(r->algebra->work, &r->scope->terms, value));
}

static sg_spelling read_atom(sg_readback *r, const sg_atom *atom);

#define SPELL(kind, op, function)                                                                  \
    case kind:                                                                                     \
        return apply(r, op, NULL, args + 1, 1);

static sg_spelling spell_atom(sg_readback *r, const sg_atom *atom) {
    if (atom->kind == SG_VARIABLE) {
        if (atom->term && atom->term->op == SG_SYMBOL)
            return sg_spell_leaf(r, atom->term);
        return atom->alias ? read_atom(r, atom->alias) : NONE;
    }
    sg_spelling *args = SG_NEW(r->algebra->work, sg_spelling, atom->count + 1);
    for (size_t i = 0; i < atom->count; i++)
        args[i + 1] = sg_read_poly(r, atom->args[i]);
    switch (atom->kind) {
    case SG_QUOTIENT: /* `a // (1 << b)` would compute a power that `a >> b` does not */
        if (args[2].term && args[2].term->op == SG_SHIFT_LEFT && atom->args[1].count == 1 &&
            sg_poly_equal(atom->args[1], sg_poly_atom(sg_poly_top(atom->args[1]))))
            return binary(r, SG_SHIFT_RIGHT, args[1],
                          sg_read_poly(r, sg_poly_top(atom->args[1])->args[1]));
        return binary(r, SG_FLOOR_DIV, args[1], args[2]);
    case SG_MAXIMUM:
        return apply(r, SG_MAX, NULL, args + 1, atom->count);
    case SG_BITS:
        return binary(r, SG_BIT_AND, args[1], args[2]);
    case SG_CHOICE:
        args[0] = sg_read_formula(r, atom->condition);
        return apply(r, SG_IF, NULL, args, 3);
    case SG_COMMON_DIVISOR:
        return binary(r, SG_GCD, args[1], args[2]);
        SG_FUNCTION_ATOMS(SPELL)
    case SG_POWER: /* a shift raises for a negative count, where a power would give a float */
        return sg_poly_is(atom->args[0], 2)
                   ? binary(r, SG_SHIFT_LEFT, number(r, sg_int_of(1)), args[2])
                   : NONE;
    case SG_VARIABLE:
        break;
    }
    SG_UNREACHABLE(r->algebra->work);
}

static sg_spelling read_atom(sg_readback *r, const sg_atom *atom) {
    while (r->atoms.count <= atom->id)
        SG_PUSH(r->algebra->work, r->atoms, NONE);
    if (!r->atoms.items[atom->id].length && r->depth < DEEPEST) {
        r->depth++;
        sg_spelling spelling = spell_atom(r, atom);
        r->depth--;
        r->atoms.items[atom->id] = spelling.term ? spelling : (sg_spelling){NULL, 1};
    }
    return r->atoms.items[atom->id];
}

/* Without the sign of its coefficient. */
static sg_spelling read_summand(sg_readback *r, const sg_summand *summand) {
    const sg_monomial *monomial = summand->monomial;
    sg_spelling *factors = SG_NEW(r->algebra->work, sg_spelling, monomial->degree + 1);
    size_t count = 0;
    if (sg_int_bits(summand->coefficient) > 1)
        factors[count++] = number(r, sg_int_abs(r->algebra->work, summand->coefficient));
    for (size_t end = monomial->degree, run; end; end -= run) {
        const sg_atom *atom = monomial->atoms[end - 1];
        for (run = 1; run < end && monomial->atoms[end - 1 - run] == atom;)
            run++;
        sg_spelling base = read_atom(r, atom);
        factors[count++] =
            run > 1 ? binary(r, SG_POW, base, number(r, sg_int_of((int64_t)run))) : base;
    }
    return apply(r, SG_MUL, NULL, factors, count);
}

static sg_spelling negated(sg_readback *r, sg_spelling a) {
    return apply(r, SG_NEG, NULL, &a, 1);
}

/* Added summands come first, oldest first; the constant goes last unless it is all that is added.
 */
static sg_spelling read_plainly(sg_readback *r, sg_poly p) {
    sg_spelling *parts = SG_NEW(r->algebra->work, sg_spelling, p.count + 1);
    size_t count = 0;
    bool constant_left = p.constant.small || !p.count;
    for (int sign = 1; sign >= -1; sign -= 2) {
        for (size_t i = p.count; i--;)
            if (sg_int_sign(p.summands[i].coefficient) == sign)
                parts[count++] = sign > 0 ? read_summand(r, &p.summands[i])
                                          : negated(r, read_summand(r, &p.summands[i]));
        if (constant_left && (sign < 0 || (!count && p.constant.small > 0))) {
            parts[count++] = number(r, p.constant);
            constant_left = false;
        }
    }
    return apply(r, SG_ADD, NULL, parts, count);
}

static sg_spelling read_regrouped(sg_readback *r, sg_poly p, int depth);

/* rest + factor*part */
static sg_spelling read_combination(sg_readback *r, sg_poly rest, sg_poly factor, sg_spelling part,
                                    int depth) {
    bool subtracted = sg_poly_leading_sign(factor) < 0;
    if (subtracted)
        factor = sg_poly_neg(r->algebra, factor);
    if (!sg_poly_is(factor, 1))
        part = binary(r, SG_MUL, read_regrouped(r, factor, depth), part);
    if (subtracted)
        part = negated(r, part);
    if (sg_poly_is(rest, 0))
        return part;
    sg_spelling other = read_regrouped(r, rest, depth);
    bool rest_first = subtracted || (rest.count && sg_poly_leading_sign(rest) > 0);
    return binary(r, SG_ADD, rest_first ? other : part, rest_first ? part : other);
}

/* The ways to write p = factor*atom + rest that the atom's kind allows. */
static sg_spelling read_around(sg_readback *r, sg_poly p, const sg_atom *atom, int depth) {
    sg_algebra *algebra = r->algebra;
    sg_poly factor = sg_poly_cofactor(algebra, p, atom->monomial), times;
    sg_poly rest = sg_poly_sub(algebra, p, sg_poly_mul(algebra, factor, sg_poly_atom(atom)));
    sg_spelling best =
        factor.count ? read_combination(r, rest, factor, read_atom(r, atom), depth) : NONE;
    bool is_unit = !factor.count && sg_int_bits(factor.constant) == 1;
    if (atom->kind == SG_MAXIMUM && atom->count == 2 && !factor.count) {
        sg_poly first = sg_poly_add(algebra, rest, sg_poly_mul(algebra, factor, atom->args[0]));
        sg_poly second = sg_poly_add(algebra, rest, sg_poly_mul(algebra, factor, atom->args[1]));
        best = binary(r, factor.constant.small > 0 ? SG_MAX : SG_MIN,
                      read_regrouped(r, second, depth), read_regrouped(r, first, depth));
    }
    if (atom->kind != SG_QUOTIENT)
        return best;
    sg_poly a = atom->args[0], b = atom->args[1];
    if (is_unit && factor.constant.small > 0) /* a//b + rest == (a + b*rest)//b */
        best =
            binary(r, SG_FLOOR_DIV,
                   read_regrouped(r, sg_poly_add(algebra, a, sg_poly_mul(algebra, b, rest)), depth),
                   sg_read_poly(r, b));
    bool divisible =
        b.count ? sg_poly_divide_exactly(algebra, factor, b, &times)
                : sg_poly_equal(
                      sg_poly_mul(algebra, times = sg_poly_shrink(algebra, factor, b.constant), b),
                      factor);
    if (!divisible)
        return best;
    /* b*(a//b) == a - a % b; and for b > 0 that is also a - (b - 1) + (-1 - a) % b. */
    sg_spelling divisor = sg_read_poly(r, b);
    rest = sg_poly_add(algebra, rest, sg_poly_mul(algebra, times, a));
    best =
        sg_shorter(best, read_combination(r, rest, sg_poly_neg(algebra, times),
                                          binary(r, SG_MOD, sg_read_poly(r, a), divisor), depth));
    if (b.count || b.constant.small <= 0)
        return best;
    sg_poly below = sg_poly_plus(algebra, b, -1);
    return sg_shorter(
        best,
        read_combination(
            r, sg_poly_sub(algebra, rest, sg_poly_mul(algebra, times, below)), times,
            binary(r, SG_MOD, sg_read_poly(r, sg_poly_sub(algebra, below, a)), divisor), depth));
}

static sg_spelling read_regrouped(sg_readback *r, sg_poly p, int depth) {
    sg_spelling best = read_plainly(r, p);
    if (!p.count || p.count > MOST_REGROUPED || !depth)
        return best;
    return sg_shorter(best, read_around(r, p, sg_poly_top(p), depth - 1));
}

sg_spelling sg_read_poly(sg_readback *r, sg_poly p) {
    return read_regrouped(r, p, DEEPEST_REGROUPING);
}

/* With the constant alone on the right, or with no minus signs. */
static sg_spelling read_comparison(sg_readback *r, sg_op op, sg_poly form, sg_int value) {
    sg_algebra *algebra = r->algebra;
    sg_poly added = sg_poly_small(0);
    for (size_t i = 0; i < form.count && form.count <= MOST_REGROUPED; i++)
        if (form.summands[i].coefficient.small > 0)
            added = sg_poly_add(algebra, added, (sg_poly){&form.summands[i], 1, sg_int_of(0)});
    sg_poly other = sg_poly_shift(algebra, sg_poly_sub(algebra, added, form), value);
    sg_spelling best = binary(r, op, sg_read_poly(r, form), number(r, value));
    best =
        sg_shorter(best, binary(r, sg_op_mirrored(op), sg_read_poly(r, sg_poly_neg(algebra, form)),
                                number(r, sg_int_neg(algebra->work, value))));
    return sg_shorter(best, binary(r, op, sg_read_poly(r, added), sg_read_poly(r, other)));
}

sg_spelling sg_read_formula(sg_readback *r, const sg_formula *formula) {
    sg_work *work = r->algebra->work;
    if (formula->form) {
        sg_op op = sg_literal_comparison(formula);
        sg_spelling best = read_comparison(r, op, formula->form->poly, formula->value);
        if (op != SG_GE && op != SG_LE)
            return best;
        return sg_shorter(best,
                          read_comparison(r, op == SG_GE ? SG_GT : SG_LT, formula->form->poly,
                                          sg_int_plus(work, formula->value, op == SG_GE ? -1 : 1)));
    }
    if (!formula->count)
        return sg_spell_leaf(r, sg_term_truth(work, &r->scope->terms, formula->kind == SG_F_TRUE));
    sg_spelling *parts = SG_NEW(work, sg_spelling, formula->count);
    for (size_t i = 0; i < formula->count; i++)
        parts[i] = sg_read_formula(r, formula->parts[i]);
    return apply(r, formula->kind == SG_F_ALL ? SG_AND : SG_OR, NULL, parts, formula->count);
}
