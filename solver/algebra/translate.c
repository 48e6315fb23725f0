#include "solver/algebra/translate.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"
#include "solver/algebra/floats.h"

enum {
    NEEDS_NOTHING,
    NEEDS_VALUE,
    NEEDS_TRUE,
    NEEDS_FALSE
};
enum {
    MOST_DIGITS_ROUNDED = 40
};

static void pass_needs(const sg_step *step, uint8_t need, uint8_t *needs) {
    sg_op op = step->term->op;
    bool all_alike = (op == SG_AND && need == NEEDS_TRUE) || (op == SG_OR && need == NEEDS_FALSE);
    size_t reached = op == SG_HAS_VALUE                 ? 0
                     : sg_op_branches(op) && !all_alike ? 1
                                                        : step->term->count;
    uint8_t passed = all_alike ? need : NEEDS_VALUE;
    if (op == SG_NOT && need != NEEDS_VALUE)
        passed = need == NEEDS_TRUE ? NEEDS_FALSE : NEEDS_TRUE;
    for (size_t i = 0; i < reached; i++)
        if (needs[step->args[i]] < passed)
            needs[step->args[i]] = passed;
}

sg_translation *sg_translation_new(sg_algebra *algebra, const sg_tape *tape, size_t hypotheses) {
    sg_work *work = algebra->work;
    uint8_t *needs = SG_NEW_ZEROED(work, uint8_t, tape->count);
    for (size_t i = tape->root_count; i--;)
        needs[tape->roots[i]] = i < hypotheses ? NEEDS_TRUE : NEEDS_VALUE;
    for (size_t i = tape->count; i--;)
        if (needs[i] && tape->steps[i].term->may_raise)
            pass_needs(&tape->steps[i], needs[i], needs);
    sg_translation *translation = SG_NEW(work, sg_translation, 1);
    *translation = (sg_translation){algebra, tape, SG_NEW(work, sg_meaning, tape->count), needs, 0};
    return translation;
}

static sg_meaning of_truth(sg_formula *truth) {
    return (sg_meaning){.truth = truth};
}

/* Multiplying out hides what plain intervals see, such as (a - b)*(a - b) >= 0. So the range of
 * the operation is recorded, where it says more than the range of the polynomial. */
static sg_meaning within(sg_algebra *algebra, sg_poly p, const sg_range *range) {
    sg_meaning meaning = sg_meaning_of(algebra, p);
    if (sg_int_less(meaning.range.min, range->min) || sg_int_less(range->max, meaning.range.max)) {
        sg_learn(algebra, p, range, SG_DERIVED);
        meaning.range = sg_poly_range(algebra, p);
    }
    return meaning;
}

static const sg_meaning *value_of(sg_translation *translation, size_t step) {
    sg_meaning *meaning = &translation->meanings[step];
    if (!meaning->has_poly && !meaning->real) {
        sg_formula *truth = meaning->truth;
        *meaning =
            sg_meaning_of(translation->algebra, sg_choice(translation->algebra, truth,
                                                          sg_poly_small(1), sg_poly_small(0)));
        meaning->truth = truth;
    }
    return meaning;
}

static sg_formula *truth_of(sg_translation *translation, size_t step) {
    sg_meaning *meaning = &translation->meanings[step];
    if (!meaning->truth)
        meaning->truth = meaning->real
                             ? sg_float_truth(translation->algebra, meaning)
                             : sg_formula_compare(translation->algebra, meaning->poly, SG_NE);
    return meaning->truth;
}

static sg_poly *polys_of(sg_algebra *algebra, const sg_meaning *const *args, size_t count) {
    sg_poly *polys = SG_NEW(algebra->work, sg_poly, count);
    for (size_t i = 0; i < count; i++)
        polys[i] = args[i]->poly;
    return polys;
}

static sg_meaning sum(sg_algebra *algebra, const sg_meaning *const *args, size_t count) {
    sg_range range = args[0]->range;
    for (size_t i = 1; i < count; i++)
        range = sg_range_add(algebra->work, &range, &args[i]->range);
    return within(algebra, sg_poly_sum(algebra, polys_of(algebra, args, count), count), &range);
}

/* No integer lies strictly between 0 and 1 or -1, so x*(x - 1) and x*(x + 1) are at least 0. */
static void describe_square(sg_algebra *algebra, sg_poly root, sg_poly square) {
    if (root.count < 2)
        return;
    sg_learn_at_least(algebra, sg_poly_sub(algebra, square, root), 0, SG_DERIVED);
    sg_learn_at_least(algebra, sg_poly_add(algebra, square, root), 0, SG_DERIVED);
}

static sg_meaning product(sg_algebra *algebra, const sg_term *term, const sg_meaning *const *args,
                          size_t count) {
    sg_poly p = args[0]->poly;
    sg_range range = args[0]->range;
    bool expanded = true;
    for (size_t i = 1; i < count; i++) {
        sg_poly factor = args[i]->poly;
        bool is_square = expanded && factor.count && sg_poly_equal(p, factor);
        range = is_square ? sg_range_pow(algebra->work, &range, 2)
                          : sg_range_mul(algebra->work, &range, &args[i]->range);
        expanded = expanded && sg_poly_can_multiply(p, factor);
        if (expanded && p.count && factor.count) {
            sg_remember_factor(algebra, p);
            sg_remember_factor(algebra, factor);
        }
        if (expanded)
            p = sg_poly_mul(algebra, p, factor);
        if (expanded && is_square)
            describe_square(algebra, factor, p);
        sg_tick(algebra->work, 2);
    }
    return expanded ? within(algebra, p, &range) : sg_unknown_integer(algebra, term, range);
}

static sg_meaning extreme(sg_algebra *algebra, sg_op op, const sg_meaning *const *args,
                          size_t count) {
    sg_int (*pick)(sg_int, sg_int) = op == SG_MAX ? sg_int_max : sg_int_min;
    sg_range range = args[0]->range;
    for (size_t i = 1; i < count; i++)
        range = sg_range_between(pick(range.min, args[i]->range.min),
                                 pick(range.max, args[i]->range.max));
    return within(
        algebra,
        (op == SG_MAX ? sg_maximum : sg_minimum)(algebra, polys_of(algebra, args, count), count),
        &range);
}

/* Ranges are recorded only for a divisor that is never 0: elsewhere the polynomial is arbitrary. */
static sg_meaning division(sg_algebra *algebra, const sg_term *term, bool remainder,
                           const sg_meaning *a, sg_poly b) {
    sg_work *work = algebra->work;
    sg_poly p = sg_quotient_if_defined(algebra, a->poly, b);
    if (!remainder && sg_poly_is(b, 2))
        p = sg_join_halves(algebra, p);
    if (remainder && !sg_poly_can_multiply(b, p))
        return sg_unknown_integer(algebra, term, sg_range_all());
    if (remainder)
        p = sg_poly_sub(algebra, a->poly, sg_poly_mul(algebra, b, p));
    if (remainder && !b.count)
        sg_note_low_bits(algebra, a->poly, b.constant, p);
    sg_range divisor = sg_poly_range(algebra, b);
    if (!p.count || (sg_range_contains(work, &divisor, sg_int_of(0)) && !sg_nonzero(algebra, b)))
        return sg_meaning_of(algebra, p);
    sg_range range =
        remainder ? sg_range_between(sg_int_min(sg_int_plus(work, divisor.min, 1), sg_int_of(0)),
                                     sg_int_max(sg_int_plus(work, divisor.max, -1), sg_int_of(0)))
                  : sg_range_floor_div(work, &a->range, &divisor);
    /* Of a digit `i // s % b` no one quotient says this, because the divisions are merged. */
    if (remainder && b.count && divisor.min.small > 0)
        sg_learn_at_least(algebra, sg_poly_sub(algebra, b, p), 1, SG_DERIVED);
    if (remainder && a->range.min.small >= 0 && divisor.min.small > 0)
        range = sg_range_between(range.min, sg_int_min(range.max, a->range.max));
    return within(algebra, p, &range);
}

static sg_meaning power(sg_algebra *algebra, const sg_meaning *base, sg_poly exponent) {
    sg_poly p = sg_power(algebra, base->poly, exponent);
    if (exponent.count || exponent.constant.big || exponent.constant.small < 0 ||
        exponent.constant.small > UINT16_MAX)
        return sg_meaning_of(algebra, p);
    if (sg_poly_is(exponent, 2))
        describe_square(algebra, base->poly, p);
    sg_range range = sg_range_pow(algebra->work, &base->range, (uint32_t)exponent.constant.small);
    return within(algebra, p, &range);
}

static sg_meaning absolute(sg_algebra *algebra, const sg_meaning *a) {
    sg_range range = sg_range_between(
        sg_int_of(0), sg_int_max(sg_int_neg(algebra->work, a->range.min), a->range.max));
    return within(algebra, sg_magnitude(algebra, a->poly), &range);
}

static sg_meaning bitwise(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b) {
    sg_poly p =
        sg_bitwise(algebra, op, sg_with_known_powers(algebra, a), sg_with_known_powers(algebra, b));
    sg_range range = sg_poly_tight_range(algebra, p);
    return within(algebra, p, &range);
}

static sg_meaning round_digits(sg_algebra *algebra, const sg_term *term,
                               const sg_meaning *const *args) {
    sg_poly digits = args[1]->poly;
    if (args[1]->range.min.small >= 0)
        return sg_meaning_of(algebra, args[0]->poly);
    if (digits.count || sg_int_less(digits.constant, sg_int_of(-MOST_DIGITS_ROUNDED)))
        return sg_unknown_integer(algebra, term, sg_range_all());
    sg_int unit = sg_int_pow(algebra->work, sg_int_of(10), (uint64_t)-digits.constant.small);
    return sg_meaning_of(
        algebra, sg_poly_scale(
                     algebra, sg_round_half_even(algebra, args[0]->poly, sg_poly_int(unit)), unit));
}

#define TRANSLATE(kind, op, function)                                                              \
    case op:                                                                                       \
        return sg_meaning_of(algebra, function(algebra, a));

static sg_meaning integer_operation(sg_algebra *algebra, const sg_term *term,
                                    const sg_meaning *const *args) {
    sg_poly a = args[0]->poly, b = args[term->count > 1]->poly;
    switch (term->op) {
    case SG_ADD:
        return sum(algebra, args, term->count);
    case SG_MUL:
        return product(algebra, term, args, term->count);
    case SG_MIN:
    case SG_MAX:
        return extreme(algebra, term->op, args, term->count);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return division(algebra, term, term->op == SG_MOD, args[0], b);
    case SG_POW:
        return power(algebra, args[0], b);
    case SG_SHIFT_LEFT: {
        sg_meaning factor = sg_meaning_of(algebra, sg_power(algebra, sg_poly_small(2), b));
        return product(algebra, term, (const sg_meaning *[]){args[0], &factor}, 2);
    }
    case SG_SHIFT_RIGHT:
        return division(algebra, term, false, args[0], sg_power(algebra, sg_poly_small(2), b));
    case SG_BIT_AND:
    case SG_BIT_OR:
    case SG_BIT_XOR:
        return bitwise(algebra, term->op, a, b);
    case SG_GCD:
    case SG_LCM:
        return sg_meaning_of(algebra, sg_factored(algebra, term->op, a, b));
        SG_FUNCTION_ATOMS(TRANSLATE)
    case SG_ROUND_DIGITS:
        return round_digits(algebra, term, args);
    case SG_NEG:
        return (sg_meaning){.has_poly = true,
                            .poly = sg_poly_neg(algebra, a),
                            .range = sg_range_scale(algebra->work, &args[0]->range, sg_int_of(-1))};
    case SG_ABS:
        return absolute(algebra, args[0]);
    case SG_FLOOR:
    case SG_CEIL:
    case SG_TRUNC:
    case SG_ROUND:
        return sg_meaning_of(algebra, a);
        SG_COMPARISON_OPS(SG_CASE)
        if (term->op == SG_EQ || term->op == SG_NE)
            sg_cancel_bits(algebra, &a, &b);
        return of_truth(sg_formula_compare(algebra, sg_poly_sub(algebra, a, b), term->op));
    case SG_TRUE_DIV:
    case SG_TO_FLOAT:
    case SG_MATH:
    case SG_NOT:
        SG_LEAF_OPS(SG_CASE)
        SG_LAZY_OPS(SG_CASE)
        break;
    }
    SG_UNREACHABLE(algebra->work);
}

/* When an operator on integers that gives an integer has a value. */
static sg_formula *integer_condition(sg_algebra *algebra, const sg_term *term,
                                     const sg_meaning *const *args) {
    if (term->op == SG_FLOOR_DIV || term->op == SG_MOD)
        return sg_formula_compare(algebra, args[1]->poly, SG_NE);
    if (sg_op_has(term->op, SG_NATURAL))
        return sg_formula_compare(algebra, args[term->count - 1]->poly, SG_GE);
    return sg_formula_constant(algebra, true);
}

/* A multiple of two numbers that are not 0 is a multiple of their lcm, for any signs. */
static void describe_remainder_by_lcm(sg_translation *translation, const sg_step *step,
                                      sg_poly rest) {
    sg_algebra *algebra = translation->algebra;
    const uint32_t *divisors = translation->tape->steps[step->args[1]].args;
    sg_formula *cases[3] = {sg_formula_compare(algebra, rest, SG_EQ)};
    for (size_t i = 0; i < 2; i++) {
        const sg_meaning *divisor = &translation->meanings[divisors[i]];
        if (!divisor->has_poly || !sg_nonzero(algebra, divisor->poly))
            return;
        cases[i + 1] = sg_formula_compare(
            algebra,
            sg_remainder(algebra, translation->meanings[step->args[0]].poly, divisor->poly), SG_NE);
    }
    sg_assume(algebra, sg_formula_join(algebra, SG_F_ANY, cases, 3), SG_FROM_FACT);
}

/* An operator that needs the values of all its arguments. */
static sg_meaning strict_operation(sg_translation *translation, size_t index) {
    sg_algebra *algebra = translation->algebra;
    const sg_step *step = &translation->tape->steps[index];
    const sg_term *term = step->term;
    const sg_meaning **args = SG_NEW(algebra->work, const sg_meaning *, term->count);
    bool integers = sg_operators[term->op].result != SG_GIVES_FLOAT;
    for (size_t i = 0; i < term->count; i++) {
        args[i] = value_of(translation, step->args[i]);
        integers &= !args[i]->real;
    }
    if (!integers || (term->op == SG_POW && !sg_at_least(algebra, args[1]->poly, 0)))
        return sg_float_operation(algebra, term, args, translation->needs[index] != NEEDS_NOTHING);
    sg_formula *defined =
        sg_operator_may_raise(term) ? integer_condition(algebra, term, args) : NULL;
    if (defined && translation->needs[index])
        sg_assume(algebra, defined, SG_FROM_FACT);
    sg_meaning meaning = integer_operation(algebra, term, args);
    meaning.defined = defined;
    if (term->op == SG_MOD && term->args[1]->op == SG_LCM)
        describe_remainder_by_lcm(translation, step, meaning.poly);
    return meaning;
}

static sg_meaning choose(sg_algebra *algebra, sg_formula *condition, const sg_meaning *yes,
                         const sg_meaning *no) {
    if (yes->real || no->real)
        return sg_float_choice(algebra, condition, yes, no);
    return sg_meaning_of(algebra, sg_choice(algebra, condition, yes->poly, no->poly));
}

/* `and`, `or`, and the bit operators on truths. */
static sg_meaning connective(sg_translation *translation, const sg_step *step) {
    sg_algebra *algebra = translation->algebra;
    const sg_term *term = step->term;
    sg_formula **parts = SG_NEW(algebra->work, sg_formula *, term->count);
    for (size_t i = 0; i < term->count; i++)
        parts[i] = truth_of(translation, step->args[i]);
    bool all = term->op == SG_AND || term->op == SG_BIT_AND;
    sg_meaning meaning = {0};
    if (term->type != SG_TRUTH) { /* the value is that of the argument that ends the chain */
        meaning = *value_of(translation, step->args[term->count - 1]);
        for (size_t i = term->count - 1; i--;)
            meaning = choose(algebra, all ? parts[i] : sg_formula_not(algebra, parts[i]), &meaning,
                             value_of(translation, step->args[i]));
    }
    meaning.truth = sg_formula_join(algebra, all ? SG_F_ALL : SG_F_ANY, parts, term->count);
    return meaning;
}

static sg_meaning conditional(sg_translation *translation, const sg_step *step) {
    sg_algebra *algebra = translation->algebra;
    sg_formula *condition = truth_of(translation, step->args[0]);
    if (step->term->type == SG_TRUTH)
        return of_truth(sg_formula_if(algebra, condition, truth_of(translation, step->args[1]),
                                      truth_of(translation, step->args[2])));
    return choose(algebra, condition, value_of(translation, step->args[1]),
                  value_of(translation, step->args[2]));
}

/* For `==`, `!=` and `^` on two truths. */
static sg_meaning equivalence(sg_translation *translation, const sg_step *step) {
    sg_algebra *algebra = translation->algebra;
    sg_formula *b = truth_of(translation, step->args[1]);
    sg_formula *same =
        sg_formula_if(algebra, truth_of(translation, step->args[0]), b, sg_formula_not(algebra, b));
    return of_truth(step->term->op == SG_EQ ? same : sg_formula_not(algebra, same));
}

static sg_meaning symbol(sg_algebra *algebra, const sg_term *term) {
    const sg_atom *atom = sg_symbol_atom(algebra, term);
    const sg_range *range = &atom->form.known.range;
    return (sg_meaning){.has_poly = true,
                        .range = *range,
                        .poly =
                            sg_range_single(range) ? sg_poly_int(range->min) : sg_poly_atom(atom)};
}

static sg_meaning translate_step(sg_translation *translation, size_t index) {
    sg_algebra *algebra = translation->algebra;
    const sg_step *step = &translation->tape->steps[index];
    const sg_term *term = step->term;
    bool on_truths =
        term->count == 2 && term->args[0]->type == SG_TRUTH && term->args[1]->type == SG_TRUTH;
    switch (term->op) {
    case SG_CONSTANT:
        return (sg_meaning){.has_poly = true,
                            .poly = sg_poly_int(term->integer),
                            .range = sg_range_of(term->integer)};
    case SG_REAL:
        return sg_float_constant(algebra, term->real);
    case SG_SYMBOL:
        return symbol(algebra, term);
    case SG_NOT:
        return of_truth(sg_formula_not(algebra, truth_of(translation, step->args[0])));
    case SG_AND:
    case SG_OR:
        return connective(translation, step);
    case SG_IF:
        return conditional(translation, step);
    case SG_HAS_VALUE: { /* sg_defined asks this only where the arguments' arguments have values */
        sg_formula *defined = translation->meanings[step->args[0]].defined;
        return of_truth(defined ? defined : sg_unknown_truth(algebra, term));
    }
    case SG_BIT_AND:
    case SG_BIT_OR:
        return on_truths ? connective(translation, step) : strict_operation(translation, index);
    case SG_EQ:
    case SG_NE:
    case SG_BIT_XOR:
        return on_truths ? equivalence(translation, step) : strict_operation(translation, index);
    default:
        return strict_operation(translation, index);
    }
}

static void translate_through(sg_translation *translation, size_t step) {
    for (; translation->done <= step; translation->done++) {
        translation->meanings[translation->done] = translate_step(translation, translation->done);
        sg_tick(translation->algebra->work, 2);
    }
}

sg_formula *sg_step_truth(sg_translation *translation, size_t step) {
    translate_through(translation, step);
    return truth_of(translation, step);
}

const sg_meaning *sg_step_meaning(sg_translation *translation, size_t step) {
    translate_through(translation, step);
    return value_of(translation, step);
}
