#include "solver/lang/rewrite.h"

#include "solver/lang/eval.h"

static const sg_term *copy_constant(sg_work *work, sg_terms *terms, const sg_term *term) {
    if (term->op == SG_REAL)
        return sg_term_real(work, terms, term->real);
    if (term->type == SG_TRUTH)
        return sg_term_truth(work, terms, term->integer.small);
    return sg_term_int(work, terms, term->integer);
}

const sg_term *sg_copy_step(sg_work *work, sg_terms *terms, const sg_step *step,
                            const sg_term *const *copies) {
    size_t count = step->term->count;
    sg_tick(work, 2);
    if (!count)
        return copy_constant(work, terms, step->term);
    const sg_term **args = SG_NEW(work, const sg_term *, count);
    for (size_t k = 0; k < count; k++)
        args[k] = copies[step->args[k]];
    return sg_term_rebuild(work, terms, step->term, args);
}

const sg_term *sg_substitute(sg_work *work, sg_terms *terms, const sg_term *term,
                             const sg_term *const *replacements) {
    if (term->op == SG_SYMBOL)
        return replacements[term->index];
    sg_tape tape = sg_tape_of(work, &term, 1);
    const sg_term **copies = SG_NEW(work, const sg_term *, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_step *step = &tape.steps[i];
        copies[i] = step->term->op == SG_SYMBOL ? replacements[step->term->index]
                                                : sg_copy_step(work, terms, step, copies);
    }
    return copies[tape.roots[0]];
}

/* In the conditions below, NULL stands for True. */
static const sg_term *both(sg_work *work, sg_terms *terms, const sg_term *a, const sg_term *b) {
    return !a || a == b ? b : !b ? a : sg_term_binary(work, terms, SG_AND, a, b);
}

static const sg_term *or_true(sg_work *work, sg_terms *terms, const sg_term *condition) {
    return condition ? condition : sg_term_truth(work, terms, true);
}

/* When the operator has a value, given that its arguments have. */
static const sg_term *own_condition(sg_work *work, sg_terms *terms, const sg_term *term) {
    if (!sg_operator_may_raise(term))
        return NULL;
    const sg_term *last = term->args[term->count - 1];
    bool divides = term->op == SG_FLOOR_DIV || term->op == SG_MOD;
    if (!(divides || sg_op_has(term->op, SG_NATURAL)) || term->args[0]->type == SG_NUMBER ||
        last->type == SG_NUMBER)
        return sg_term_unary(work, terms, SG_HAS_VALUE, term);
    return sg_term_binary(work, terms, divides ? SG_NE : SG_GE, last,
                          sg_term_small(work, terms, 0));
}

static const sg_term *own_domain(sg_work *work, sg_terms *terms, const sg_term *term) {
    const sg_term *last = term->args[term->count - 1], *zero = sg_term_small(work, terms, 0);
    if (!sg_operator_may_raise(term))
        return NULL;
    if (sg_op_has(term->op, SG_DIVIDES))
        return sg_term_binary(work, terms, SG_NE, last, zero);
    if (sg_op_has(term->op, SG_NATURAL) || (term->op == SG_MATH && term->index == SG_MATH_SQRT))
        return sg_term_binary(work, terms, SG_GE, last, zero);
    if (term->op == SG_MATH && (term->index == SG_MATH_LOG || term->index == SG_MATH_LOG2))
        return sg_term_binary(work, terms, SG_GT, last, zero);
    if (term->op == SG_POW)
        return sg_term_binary(work, terms, SG_OR,
                              sg_term_binary(work, terms, SG_NE, term->args[0], zero),
                              sg_term_binary(work, terms, SG_GE, last, zero));
    return NULL;
}

typedef const sg_term *condition_rule(sg_work *work, sg_terms *terms, const sg_term *term);

/* An argument of `and` or `or` needs a value only if the one before does not end the chain. */
static const sg_term *short_circuit_condition(sg_work *work, sg_terms *terms, const sg_step *step,
                                              const sg_term *const *conditions) {
    const sg_term *rest = NULL;
    for (size_t k = step->term->count; k--;) {
        if (rest) {
            const sg_term *ends = step->term->args[k];
            if (step->term->op == SG_AND)
                ends = sg_term_negate(work, terms, ends);
            else if (ends->type != SG_TRUTH)
                ends = sg_term_binary(work, terms, SG_NE, ends, sg_term_small(work, terms, 0));
            rest = sg_term_binary(work, terms, SG_OR, ends, rest);
        }
        rest = both(work, terms, conditions[step->args[k]], rest);
    }
    return rest;
}

static const sg_term *condition_of(sg_work *work, sg_terms *terms, const sg_step *step,
                                   const sg_term *const *conditions, condition_rule *own) {
    const sg_term *term = step->term;
    if (term->op == SG_AND || term->op == SG_OR)
        return short_circuit_condition(work, terms, step, conditions);
    if (term->op == SG_IF) {
        const sg_term *yes = conditions[step->args[1]], *no = conditions[step->args[2]];
        const sg_term *branch =
            yes == no ? yes
                      : sg_term_if(work, terms, term->args[0], or_true(work, terms, yes),
                                   or_true(work, terms, no));
        return both(work, terms, conditions[step->args[0]], branch);
    }
    const sg_term *condition = NULL;
    for (size_t k = 0; k < term->count; k++)
        condition = both(work, terms, condition, conditions[step->args[k]]);
    return both(work, terms, condition, own(work, terms, term));
}

static const sg_term *condition_by(sg_work *work, sg_terms *terms, const sg_term *term,
                                   condition_rule *own) {
    if (!term->may_raise)
        return sg_term_truth(work, terms, true);
    sg_tape tape = sg_tape_of(work, &term, 1);
    const sg_term **conditions = SG_NEW(work, const sg_term *, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_step *step = &tape.steps[i];
        conditions[i] =
            step->term->may_raise ? condition_of(work, terms, step, conditions, own) : NULL;
        sg_tick(work, 2);
    }
    return or_true(work, terms, conditions[tape.roots[0]]);
}

const sg_term *sg_defined(sg_work *work, sg_terms *terms, const sg_term *term) {
    return condition_by(work, terms, term, own_condition);
}

const sg_term *sg_in_domain(sg_work *work, sg_terms *terms, const sg_term *term) {
    return condition_by(work, terms, term, own_domain);
}

/* Where the signs differ, the quotient or remainder of the opposite dividend has the other sign. */
const sg_term *sg_truncated(sg_work *work, sg_terms *terms, sg_op op, const sg_term *a,
                            const sg_term *b) {
    const sg_term *zero = sg_term_small(work, terms, 0);
    const sg_term *alike = sg_term_binary(work, terms, SG_GE, a, zero);
    if (b->op != SG_CONSTANT || b->integer.small <= 0)
        alike =
            sg_term_binary(work, terms, SG_EQ, alike, sg_term_binary(work, terms, SG_GT, b, zero));
    const sg_term *opposite =
        sg_term_binary(work, terms, op, sg_term_unary(work, terms, SG_NEG, a), b);
    return sg_term_if(work, terms, alike, sg_term_binary(work, terms, op, a, b),
                      sg_term_unary(work, terms, SG_NEG, opposite));
}

const sg_term *sg_holds(sg_work *work, sg_terms *terms, const sg_term *term) {
    return term->may_raise ? both(work, terms, sg_defined(work, terms, term), term) : term;
}

sg_index_list sg_symbols_of(sg_work *work, const sg_term *term) {
    sg_index_list symbols = {0};
    if (term->op == SG_SYMBOL) {
        symbols =
            (sg_index_list){sg_copy_in(work, &work->arena, &term->index, sizeof(size_t)), 1, 1};
        sg_tick(work, 1);
    }
    if (!term->count)
        return symbols;
    if (term->depth == 1 && term->count == 2 && term->args[0] != term->args[1]) {
        symbols = (sg_index_list){SG_NEW(work, size_t, 2), 0, 2};
        for (size_t i = 0; i < 2; i++)
            if (term->args[i]->op == SG_SYMBOL)
                SG_PUSH(work, symbols, term->args[i]->index);
        sg_tick(work, 2);
        return symbols;
    }
    sg_tape tape = sg_tape_of(work, &term, 1);
    for (size_t i = 0; i < tape.count; i++)
        if (tape.steps[i].term->op == SG_SYMBOL)
            SG_PUSH(work, symbols, tape.steps[i].term->index);
    return symbols;
}

bool sg_constant_value(sg_work *work, const sg_term *term, sg_int *value) {
    if (term->op == SG_CONSTANT) {
        *value = term->integer;
        return true;
    }
    if (term->op == SG_SYMBOL || sg_symbols_of(work, term).count)
        return false;
    sg_value result = sg_eval(work, term, NULL);
    if (result.kind == SG_VALUE_INTEGER)
        *value = result.integer;
    return result.kind == SG_VALUE_INTEGER;
}
