#include "solver/prove/smtlib.h"

enum {
    LARGEST_EXPONENT = 16,
    LARGEST_SHIFT = 4096
};

typedef struct {
    sg_work *work;
    const sg_tape *tape;
    sg_text *out;
    const char **names;
    bool *nonnegative;
} encoder;

void sg_smtlib_add_int(sg_work *work, sg_text *script, sg_int value) {
    if (value.small < 0)
        sg_text_printf(work, script, "(- %s)", sg_int_string(work, value) + 1);
    else
        sg_text_add_int(work, script, value);
}

static const char *int_text(sg_work *work, sg_int value) {
    sg_text text = {0};
    sg_smtlib_add_int(work, &text, value);
    return text.data;
}

void sg_smtlib_declare_symbols(sg_work *work, const sg_problem *problem, sg_text *script) {
    for (size_t i = 0; i < problem->symbols.count; i++) {
        const sg_symbol *symbol = &problem->scope->symbols.items[problem->symbols.items[i]];
        sg_text_printf(work, script, "(declare-const v%zu Int) ; %s\n", i, symbol->name);
        if (sg_int_finite(sg_symbol_low(symbol)))
            sg_text_printf(work, script, "(assert (>= v%zu %s))\n", i,
                           int_text(work, sg_symbol_low(symbol)));
        if (sg_int_finite(sg_symbol_high(symbol)))
            sg_text_printf(work, script, "(assert (<= v%zu %s))\n", i,
                           int_text(work, sg_symbol_high(symbol)));
        sg_tick(work, 16);
    }
}

/* A step of type SG_INTEGER has the sort Int. Others are Bool: for a float, its truth. */
static const char *as_int(const encoder *e, size_t step) {
    return e->tape->steps[step].term->type == SG_INTEGER
               ? e->names[step]
               : sg_format(e->work, "(ite %s 1 0)", e->names[step]);
}

static const char *as_bool(const encoder *e, size_t step) {
    return e->tape->steps[step].term->type == SG_INTEGER
               ? sg_format(e->work, "(distinct %s 0)", e->names[step])
               : e->names[step];
}

static const char *apply(const encoder *e, const char *head, const sg_step *step,
                         const char *(*convert)(const encoder *, size_t)) {
    sg_text text = {0};
    sg_text_printf(e->work, &text, "(%s", head);
    for (size_t i = 0; i < step->term->count; i++)
        sg_text_printf(e->work, &text, " %s", convert(e, step->args[i]));
    sg_text_add(e->work, &text, ")");
    return text.data;
}

/* Folds from the right, through `let`, so that the text grows linearly. */
static const char *select_among(const encoder *e, const sg_step *step) {
    sg_op op = step->term->op;
    size_t count = step->term->count;
    sg_text text = {0};
    sg_text_printf(e->work, &text, "(let ((r %s)) ", as_int(e, step->args[count - 1]));
    for (size_t i = count - 1; i--;) {
        const char *a = as_int(e, step->args[i]);
        const char *test = op == SG_MIN   ? "<="
                           : op == SG_MAX ? ">="
                           : op == SG_AND ? "="
                                          : "distinct";
        sg_text_printf(e->work, &text, "(let ((r (ite (%s %s %s) %s r))) ", test, a,
                       sg_op_branches(op) ? "0" : "r", a);
    }
    sg_text_add(e->work, &text, "r");
    for (size_t i = 0; i < count; i++)
        sg_text_add(e->work, &text, ")");
    return text.data;
}

/* SMT-LIB's remainder is never negative, so a negative divisor is turned round. */
static const char *division(const encoder *e, const sg_step *step) {
    const char *a = as_int(e, step->args[0]), *b = as_int(e, step->args[1]);
    bool remainder = step->term->op == SG_MOD;
    const char *positive = sg_format(e->work, "(%s %s %s)", remainder ? "mod" : "div", a, b);
    if (e->nonnegative[step->args[1]])
        return positive;
    return sg_format(e->work,
                     remainder ? "(ite (> %s 0) %s (- (mod (- %s) (- %s))))"
                               : "(ite (> %s 0) %s (div (- %s) (- %s)))",
                     b, positive, a, b);
}

/* Powers, shifts and masks by a constant. NULL for others. */
static const char *with_constant(const encoder *e, const sg_step *step) {
    sg_work *work = e->work;
    const sg_term *right = step->term->args[1];
    if (right->op != SG_CONSTANT)
        return NULL;
    const char *a = as_int(e, step->args[0]);
    sg_op op = step->term->op;
    sg_int next = sg_int_plus(work, right->integer, 1);
    if (op == SG_BIT_XOR && sg_int_is(next, 0))
        return sg_format(work, "(- (- %s) 1)", a);
    if (op == SG_BIT_AND && next.small > 0 &&
        !sg_int_bitwise(work, '&', next, right->integer).small)
        return sg_format(work, "(mod %s %s)", a, int_text(work, next));
    if (next.big || next.small <= 0 ||
        right->integer.small > (op == SG_POW ? LARGEST_EXPONENT : LARGEST_SHIFT))
        return NULL;
    if (op == SG_SHIFT_LEFT || op == SG_SHIFT_RIGHT)
        return sg_format(
            work, "(%s %s %s)", op == SG_SHIFT_LEFT ? "*" : "div", a,
            int_text(work, sg_int_pow(work, sg_int_of(2), (uint64_t)right->integer.small)));
    if (op != SG_POW)
        return NULL;
    const char *power = "1";
    for (int64_t i = 0; i < right->integer.small; i++)
        power = i ? sg_format(work, "(* %s %s)", power, a) : a;
    return power;
}

/* The step's definition, or NULL if it has to stay free. */
static const char *definition(const encoder *e, const sg_step *step) {
    static const char *const comparisons[] = {[SG_EQ] = "=",  [SG_NE] = "distinct", [SG_LT] = "<",
                                              [SG_LE] = "<=", [SG_GT] = ">",        [SG_GE] = ">="};
    const sg_term *term = step->term;
    bool truth = term->type == SG_TRUTH;
    for (size_t i = term->op == SG_IF; term->op != SG_NOT && i < term->count; i++)
        if (term->args[i]->type == SG_NUMBER)
            return NULL;
    if (term->type == SG_NUMBER || term->op == SG_HAS_VALUE)
        return NULL;
    switch (term->op) {
    case SG_ADD:
        return apply(e, "+", step, as_int);
    case SG_MUL:
        return apply(e, "*", step, as_int);
    case SG_NEG:
        return apply(e, "-", step, as_int);
    case SG_ABS:
        return apply(e, "abs", step, as_int);
    case SG_NOT:
        return apply(e, "not", step, as_bool);
    case SG_MIN:
    case SG_AND:
        return truth ? apply(e, "and", step, as_bool) : select_among(e, step);
    case SG_MAX:
    case SG_OR:
        return truth ? apply(e, "or", step, as_bool) : select_among(e, step);
    case SG_BIT_AND:
        return truth ? apply(e, "and", step, as_bool) : with_constant(e, step);
    case SG_BIT_OR:
        return truth ? apply(e, "or", step, as_bool) : NULL;
    case SG_BIT_XOR:
        return truth ? apply(e, "xor", step, as_bool) : with_constant(e, step);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return division(e, step);
    case SG_POW:
    case SG_SHIFT_LEFT:
    case SG_SHIFT_RIGHT:
        return with_constant(e, step);
    case SG_FLOOR:
    case SG_CEIL:
    case SG_TRUNC:
    case SG_ROUND:
        return as_int(e, step->args[0]);
    case SG_IF:
        return truth ? apply(e, "ite", step, as_bool)
                     : sg_format(e->work, "(ite %s %s %s)", as_bool(e, step->args[0]),
                                 as_int(e, step->args[1]), as_int(e, step->args[2]));
    default:
        return sg_op_compares(term->op) ? apply(e, comparisons[term->op], step, as_int) : NULL;
    }
}

/* Whether the step is never negative where it has a value. */
static bool is_nonnegative(const encoder *e, const sg_scope *scope, const sg_step *step) {
    const sg_term *term = step->term;
    bool all = true, any = false;
    for (size_t i = 0; i < term->count; i++) {
        all &= e->nonnegative[step->args[i]];
        any |= e->nonnegative[step->args[i]];
    }
    switch (term->op) {
    case SG_CONSTANT:
        return term->integer.small >= 0;
    case SG_SYMBOL:
        return sg_symbol_low(&scope->symbols.items[term->index]).small >= 0;
    case SG_ADD:
    case SG_MUL:
    case SG_MIN:
    case SG_FLOOR_DIV:
        return all;
    case SG_MAX:
        return any && term->type != SG_NUMBER;
    case SG_MOD:
        return e->nonnegative[step->args[1]];
    default:
        return false;
    }
}

static const char *encode_step(const encoder *e, size_t index) {
    const sg_step *step = &e->tape->steps[index];
    const sg_term *term = step->term;
    if (term->op == SG_CONSTANT)
        return term->type == SG_INTEGER ? int_text(e->work, term->integer)
               : term->integer.small    ? "true"
                                        : "false";
    const char *body = definition(e, step), *sort = term->type == SG_INTEGER ? "Int" : "Bool";
    if (body)
        sg_text_printf(e->work, e->out, "(define-fun t%zu () %s %s)\n", index, sort, body);
    else
        sg_text_printf(e->work, e->out, "(declare-const t%zu %s)\n", index, sort);
    return sg_format(e->work, "t%zu", index);
}

sg_tape sg_smtlib_tape(sg_work *work, const sg_problem *problem) {
    sg_scope *scope = sg_scope_fork(work, problem->scope);
    sg_term_list roots = {0};
    for (size_t i = 0; i < problem->tape.root_count; i++)
        SG_PUSH(work, roots, sg_problem_root(problem, i));
    for (size_t i = 0; i < problem->tape.root_count; i++)
        if (sg_problem_root(problem, i)->may_raise)
            SG_PUSH(work, roots, sg_defined(work, &scope->terms, sg_problem_root(problem, i)));
    return sg_tape_of(work, roots.items, roots.count);
}

void sg_smtlib_from_terms(sg_work *work, const sg_problem *problem, sg_text *script) {
    sg_tape tape = sg_smtlib_tape(work, problem);
    encoder e = {work, &tape, script, SG_NEW(work, const char *, tape.count),
                 SG_NEW(work, bool, tape.count)};
    sg_smtlib_declare_symbols(work, problem, script);
    for (size_t i = 0, symbols = 0; i < tape.count; i++) {
        e.names[i] = tape.steps[i].term->op == SG_SYMBOL ? sg_format(work, "v%zu", symbols++)
                                                         : encode_step(&e, i);
        e.nonnegative[i] = is_nonnegative(&e, problem->scope, &tape.steps[i]);
        sg_tick(work, 16 + 4 * (size_t)tape.steps[i].term->count);
    }
    for (size_t i = 0; i < tape.root_count; i++)
        sg_text_printf(work, script, "(assert %s)\n", as_bool(&e, tape.roots[i]));
}
