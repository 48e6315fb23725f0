/* Terms as C: picks integer or float arithmetic for each operator, and keeps Python's logic. */
#include "guards/emit/c_value.h"

#include "solver/lang/tape.h"

#include <string.h>

enum {
    DEEPEST = 60, /* C promises only 63 levels of brackets */
    LONGEST_CHAIN = 256,
    SHORT_TEXT = 256
};

/* `and` and `or` are plainer where only their truth matters, so they are kept both ways. */
typedef struct translation {
    sg_c_value value;
    sg_code condition; /* or no text */
} translation;

static bool is_real(const sg_c_value *a) {
    return a->type == SG_C_DOUBLE;
}

static sg_code truth_code(bool truth) {
    return sg_code_atom(truth ? "true" : "false");
}

static bool is_true(sg_code code) {
    return strcmp(code.text, "true") == 0;
}

static sg_code comparison(sg_work *work, sg_op op, const sg_c_value *a, const sg_c_value *b) {
    static const char *const symbols[] = {[SG_EQ] = "==", [SG_NE] = "!=", [SG_LT] = "<",
                                          [SG_LE] = "<=", [SG_GT] = ">",  [SG_GE] = ">="};
    return is_real(a) || is_real(b) ? sg_c_real_comparison(work, symbols[op], a, b)
                                    : sg_c_integer_comparison(work, symbols[op], a, b);
}

static sg_code compare_with_zero(sg_work *work, sg_op op, const sg_c_value *a) {
    sg_c_value zero = sg_c_constant(work, sg_int_of(0));
    return comparison(work, op, a, &zero);
}

static sg_code condition_of(sg_work *work, const translation *a) {
    if (a->condition.text)
        return a->condition;
    return a->value.type == SG_C_BOOL ? a->value.code : compare_with_zero(work, SG_NE, &a->value);
}

static sg_c_value choice(sg_work *work, sg_code condition, const sg_c_value *yes,
                         const sg_c_value *no) {
    return is_real(yes) || is_real(no) ? sg_c_real_choice(work, condition, yes, no)
                                       : sg_c_integer_choice(work, condition, yes, no);
}

static translation logic(sg_work *work, const sg_step *step, const translation *done) {
    bool all = step->term->op == SG_AND, truths = true;
    translation result = {.condition = condition_of(work, &done[step->args[0]])};
    for (size_t i = 0; i < step->term->count; i++) {
        sg_code next = condition_of(work, &done[step->args[i]]);
        truths &= done[step->args[i]].value.type == SG_C_BOOL;
        if (i && all && is_true(result.condition))
            result.condition = next;
        else if (i && !(all && is_true(next)))
            result.condition = sg_code_infix(work, result.condition, all ? "&&" : "||", next,
                                             all ? SG_C_AND : SG_C_OR);
    }
    result.value =
        truths ? sg_c_truth(result.condition) : done[step->args[step->term->count - 1]].value;
    for (size_t i = step->term->count - 1; !truths && i--;) {
        const translation *arg = &done[step->args[i]];
        sg_code condition = condition_of(work, arg);
        result.value = all ? choice(work, condition, &result.value, &arg->value)
                           : choice(work, condition, &arg->value, &result.value);
    }
    return result;
}

/* Operators on any number of operands fold from the left. */
static sg_c_value fold(sg_work *work, const sg_tape *tape, const sg_step *step,
                       const translation *done) {
    sg_op op = step->term->op;
    sg_c_value result = done[step->args[0]].value;
    for (size_t i = 1; i < step->term->count; i++) {
        const sg_step *arg = &tape->steps[step->args[i]];
        const sg_c_value *next = &done[step->args[i]].value;
        if (op == SG_TRUE_DIV || is_real(&result) || is_real(next)) {
            result = sg_c_real_binary(work, op, &result, next);
        } else if (op == SG_ADD && arg->term->op == SG_NEG) {
            result = sg_c_integer_difference(work, &result, &done[arg->args[0]].value);
        } else if (op == SG_ADD && arg->term->op == SG_CONSTANT && arg->term->integer.small < 0) {
            sg_c_value amount = sg_c_constant(work, sg_int_neg(work, arg->term->integer));
            result = sg_c_integer_difference(work, &result, &amount);
        } else {
            result = sg_c_integer_binary(work, op, &result, next);
        }
    }
    return result;
}

/* The operation has been translated, so it cannot overflow. That leaves few ways to raise. */
static sg_code has_value(sg_work *work, const sg_step *operation, const translation *done) {
    if (operation->term->op == SG_TRUE_DIV) {
        const sg_term *divisor = operation->term->args[1];
        if (divisor->op == SG_CONSTANT && !sg_int_is(divisor->integer, 0))
            return truth_code(true);
        return compare_with_zero(work, SG_NE, &done[operation->args[1]].value);
    }
    /* The exponent of a power may have made these look like operations on floats. */
    sg_op op = operation->term->op;
    const sg_c_value *last = &done[operation->args[operation->term->count - 1]].value;
    if (op == SG_MATH || sg_op_has(op, SG_NATURAL))
        return compare_with_zero(work, SG_GE, last);
    if (sg_op_has(op, SG_DIVIDES))
        return compare_with_zero(work, SG_NE, last);
    return truth_code(true);
}

static sg_c_value operation(sg_work *work, const sg_tape *tape, const sg_step *step,
                            const translation *done) {
    const sg_term *term = step->term;
    const translation *first = &done[step->args[0]];
    /* Compilers warn of a value that is compared with itself, and of one that is never used. */
    if (sg_op_compares(term->op) && step->args[0] == step->args[1])
        return sg_c_truth(sg_code_infix(
            work, sg_code_call(work, SG_AS_INT, condition_of(work, first), NULL),
            sg_op_holds(term->op, 0) ? ">=" : "<", sg_code_atom("0"), SG_C_COMPARISON));
    if (term->op == SG_NOT)
        return sg_c_truth(sg_code_prefix(work, "!", condition_of(work, first)));
    switch (term->op) {
        SG_COMPARISON_OPS(SG_CASE)
        return sg_c_truth(comparison(work, term->op, &first->value, &done[step->args[1]].value));
        SG_BINARY_OPS(SG_CASE)
        return fold(work, tape, step, done);
        SG_UNARY_OPS(SG_CASE)
        if (is_real(&first->value) || sg_operators[term->op].result == SG_GIVES_FLOAT)
            return sg_c_real_unary(work, term, &first->value);
        return sg_op_has(term->op, SG_ROUNDS) ? first->value
                                              : sg_c_integer_unary(work, term->op, &first->value);
    case SG_IF:
        return choice(work, condition_of(work, first), &done[step->args[1]].value,
                      &done[step->args[2]].value);
    case SG_HAS_VALUE:
        return sg_c_truth(has_value(work, &tape->steps[step->args[0]], done));
    case SG_AND:
    case SG_OR:
        SG_LEAF_OPS(SG_CASE)
        break;
    }
    SG_UNREACHABLE(work);
}

static sg_c_value leaf(sg_work *work, const sg_term *term, const sg_c_value *variables) {
    if (term->op == SG_SYMBOL)
        return variables[term->index];
    if (term->op == SG_REAL)
        return sg_c_real_constant(work, term);
    return term->type == SG_TRUTH ? sg_c_truth(truth_code(term->integer.small))
                                  : sg_c_constant(work, term->integer);
}

static translation translate(sg_work *work, const sg_term *term, const sg_c_value *variables) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    translation *done = SG_NEW_ZEROED(work, translation, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_step *step = &tape.steps[i];
        if (step->term->depth > DEEPEST || step->term->count > LONGEST_CHAIN)
            sg_fail(work, SG_LIMIT, "a guard is too large for C, and cannot be split");
        if (!step->term->count)
            done[i].value = leaf(work, step->term, variables);
        else if (step->term->op == SG_AND || step->term->op == SG_OR)
            done[i] = logic(work, step, done);
        else
            done[i].value = operation(work, &tape, step, done);
    }
    return done[tape.roots[0]];
}

sg_c_value sg_c_expression(sg_work *work, const sg_term *term, const sg_c_value *variables) {
    return translate(work, term, variables).value;
}

/* A decoder has thousands of short conditions, and each takes kilobytes to translate. */
sg_code sg_c_condition(sg_work *work, const sg_term *term, const sg_c_value *variables) {
    sg_arena_mark mark = sg_arena_here(&work->arena);
    translation whole = translate(work, term, variables);
    sg_code code = condition_of(work, &whole);
    char kept[SHORT_TEXT];
    size_t length = strlen(code.text);
    if (length < sizeof kept) {
        memcpy(kept, code.text, length + 1);
        sg_arena_release(&work->arena, mark);
        code.text = sg_duplicate(work, kept);
    }
    return code;
}
