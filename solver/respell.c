#include "solver/respell.h"

#include "solver/search.h"

#include <string.h>

enum {
    MOST_STEPS = 2000,
    HIGHEST_POWER = 8,
    PERCENT_FOR_A_SIGN = 10
};

/* Loosest first. C's bit operators bind more loosely than its comparisons, and MLIR's, which are
 * Python's, more tightly; so both are bracketed wherever they meet another operator. */
typedef enum {
    BRACKETED,
    EITHER,
    BOTH,
    COMPARISON,
    SUM,
    PRODUCT,
    PREFIX,
    ATOM
} binding;

typedef struct {
    const char *text; /* NULL if there is none */
    binding binding;
} spelling;

typedef struct {
    sg_work *work;
    sg_scope *scope;
    bool in_c;
    size_t longest;
    sg_tape tape;
    spelling *done;
} speller;

static const spelling NONE = {NULL, ATOM};

static const char *operand(const speller *s, spelling a, binding loosest) {
    return a.binding < loosest ? sg_format(s->work, "(%s)", a.text) : a.text;
}

/* The operands bind at least as tightly as `left` and `right`. */
static spelling joined(const speller *s, spelling a, binding left, const char *between, spelling b,
                       binding right, binding own) {
    if (!a.text || !b.text || strlen(a.text) + strlen(b.text) > s->longest)
        return NONE;
    return (spelling){
        sg_format(s->work, "%s%s%s", operand(s, a, left), between, operand(s, b, right)), own};
}

static spelling infix(const speller *s, spelling a, const char *symbol, spelling b, binding own) {
    if (own == BRACKETED)
        return joined(s, a, PREFIX, symbol, b, PREFIX, own);
    return joined(s, a, own + (own == COMPARISON), symbol, b, own + 1, own);
}

static spelling prefix(const speller *s, const char *symbol, spelling a, binding own) {
    return joined(s, (spelling){"", ATOM}, ATOM, symbol, a, ATOM, own);
}

static spelling call(const speller *s, const char *name, spelling arguments) {
    return arguments.text ? (spelling){sg_format(s->work, "%s(%s)", name, arguments.text), ATOM}
                          : NONE;
}

/* Whether C's operator on the operands of `division` gives `term`, wherever that has a value. */
static bool is_as_in_c(const speller *s, const sg_term *term, const sg_term *division) {
    sg_work *work = s->work;
    sg_terms *terms = &s->scope->terms;
    const sg_term *in_c =
        sg_truncated(work, terms, division->op, division->args[0], division->args[1]);
    const sg_term *differs = sg_term_binary(
        work, terms, SG_OR, sg_term_negate(work, terms, sg_defined(work, terms, in_c)),
        sg_term_binary(work, terms, SG_NE, term, in_c));
    const sg_term *goal =
        sg_term_binary(work, terms, SG_AND, sg_defined(work, terms, term), differs);
    return term == in_c ||
           sg_search_within(work, s->scope, goal, PERCENT_FOR_A_SIGN).outcome == SG_NONE;
}

static spelling divided_as_in_c(const speller *s, const sg_step *step) {
    return infix(s, s->done[step->args[0]], step->term->op == SG_MOD ? " % " : " / ",
                 s->done[step->args[1]], PRODUCT);
}

/* For any signs, (a % b + b) % b is Python's remainder, and taking that off leaves a multiple. */
static spelling division(const speller *s, const sg_step *step) {
    spelling a = s->done[step->args[0]], b = s->done[step->args[1]];
    if (!s->in_c)
        return infix(s, a, step->term->op == SG_MOD ? " mod " : " floordiv ", b, PRODUCT);
    if (is_as_in_c(s, step->term, step->term))
        return divided_as_in_c(s, step);
    spelling rest =
        infix(s, infix(s, infix(s, a, " % ", b, PRODUCT), " + ", b, SUM), " % ", b, PRODUCT);
    return step->term->op == SG_MOD ? rest
                                    : infix(s, infix(s, a, " - ", rest, SUM), " / ", b, PRODUCT);
}

static spelling conditional(const speller *s, const sg_step *step) {
    const sg_step *taken = &s->tape.steps[step->args[1]];
    spelling test = s->done[step->args[0]], yes = s->done[step->args[1]],
             no = s->done[step->args[2]];
    if (!s->in_c)
        return joined(s, joined(s, yes, EITHER, " if ", test, EITHER, ATOM), ATOM, " else ", no,
                      EITHER, BRACKETED);
    if (sg_op_has(taken->term->op, SG_DIVIDES) && taken->term->type != SG_NUMBER &&
        is_as_in_c(s, step->term, taken->term))
        return divided_as_in_c(s, taken);
    return joined(s, joined(s, test, EITHER, " ? ", yes, EITHER, ATOM), ATOM, " : ", no, EITHER,
                  BRACKETED);
}

static spelling negation(const speller *s, const sg_step *step) {
    const sg_step *inner = &s->tape.steps[step->args[0]];
    if (!s->in_c && inner->term->op == SG_FLOOR_DIV && inner->term->args[0]->op == SG_NEG)
        return infix(s, s->done[s->tape.steps[inner->args[0]].args[0]], " ceildiv ",
                     s->done[inner->args[1]], PRODUCT);
    return prefix(s, "-", s->done[step->args[0]], PREFIX);
}

static spelling sum(const speller *s, const sg_step *step) {
    spelling all = s->done[step->args[0]];
    for (size_t i = 1; i < step->term->count; i++) {
        const sg_step *next = &s->tape.steps[step->args[i]];
        spelling own = s->done[step->args[i]];
        bool subtracts = own.text && own.text[0] == '-' && own.binding == PREFIX;
        if (subtracts)
            own =
                next->term->op == SG_NEG ? s->done[next->args[0]] : (spelling){own.text + 1, ATOM};
        all = infix(s, all, subtracts ? " - " : " + ", own, SUM);
    }
    return all;
}

static spelling power(const speller *s, const sg_step *step) {
    const sg_term *exponent = step->term->args[1];
    if (exponent->op != SG_CONSTANT || exponent->integer.big || exponent->integer.small < 1 ||
        exponent->integer.small > HIGHEST_POWER)
        return NONE;
    spelling base = s->done[step->args[0]], all = base;
    for (int64_t i = 1; i < exponent->integer.small; i++)
        all = infix(s, all, " * ", base, PRODUCT);
    return all;
}

static spelling folded(const speller *s, const sg_step *step, const char *symbol, binding own) {
    spelling all = s->done[step->args[0]];
    for (size_t i = 1; i < step->term->count; i++)
        all = own == ATOM
                  ? call(s, symbol,
                         joined(s, all, BRACKETED, ", ", s->done[step->args[i]], BRACKETED, ATOM))
                  : infix(s, all, symbol, s->done[step->args[i]], own);
    return all;
}

static spelling leaf(const speller *s, const sg_term *term) {
    if (term->op == SG_SYMBOL)
        return (spelling){s->scope->symbols.items[term->index].name, ATOM};
    if (term->type == SG_TRUTH && !s->in_c)
        return (spelling){term->integer.small ? "true" : "false", ATOM};
    return (spelling){sg_int_string(s->work, term->integer),
                      term->integer.small < 0 ? PREFIX : ATOM};
}

static spelling spell(const speller *s, const sg_step *step) {
    const sg_term *term = step->term;
    const sg_operator *row = &sg_operators[term->op];
    if (term->type == SG_NUMBER)
        return NONE;
    if (!term->count)
        return leaf(s, term);
    if (sg_op_compares(term->op))
        return folded(s, step, row->spelling, COMPARISON);
    if (row->precedence >= SG_P_BIT_OR && row->precedence <= SG_P_SHIFT)
        return folded(s, step, row->spelling, BRACKETED);
    switch (term->op) {
    case SG_ADD:
        return sum(s, step);
    case SG_MUL:
        return folded(s, step, " * ", PRODUCT);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return division(s, step);
    case SG_POW:
        return power(s, step);
    case SG_NEG:
        return negation(s, step);
    case SG_NOT:
        return prefix(s, s->in_c ? "!" : "not ", s->done[step->args[0]], s->in_c ? PREFIX : BOTH);
    case SG_AND:
        return term->type == SG_TRUTH ? folded(s, step, s->in_c ? " && " : " and ", BOTH) : NONE;
    case SG_OR:
        return term->type == SG_TRUTH ? folded(s, step, s->in_c ? " || " : " or ", EITHER) : NONE;
    case SG_IF:
        return conditional(s, step);
    case SG_MIN:
    case SG_MAX:
        return folded(s, step, row->spelling, ATOM);
    case SG_ABS:
        return call(s, row->spelling, s->done[step->args[0]]);
    default:
        return sg_op_has(term->op, SG_ROUNDS) ? s->done[step->args[0]] : NONE;
    }
}

const char *sg_respell(sg_work *work, sg_scope *scope, const sg_term *term, sg_dialect dialect,
                       size_t longest) {
    speller s = {work, scope, dialect == SG_C, longest, sg_tape_of(work, &term, 1), NULL};
    if (s.tape.size > MOST_STEPS)
        return NULL;
    s.done = SG_NEW(work, spelling, s.tape.count);
    for (size_t i = 0; i < s.tape.count; i++)
        s.done[i] = spell(&s, &s.tape.steps[i]);
    const char *text = s.done[s.tape.roots[0]].text;
    return text && strlen(text) <= longest ? text : NULL;
}
