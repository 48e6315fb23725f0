#include "solver/lang/print.h"

#include "solver/base/limits.h"
#include "solver/base/text.h"
#include "solver/lang/precedence.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_IN_FULL = 500 /* operators and leaves */
};

/* Something still to be written: a term, which needs brackets if it binds more loosely than
 * `loosest`, or else a text. */
typedef struct {
    const sg_term *term;
    sg_precedence loosest;
    const char *text;
} piece;

typedef struct {
    sg_work *work;
    const sg_scope *scope;
    const char *const *names;
    SG_VECTOR(piece) pending; /* a stack, because terms may be too deep for recursion */
    sg_text out;
    size_t open_brackets;
    const char **defined; /* by the id of a term: the name that stands for it, or NULL; or NULL */
} printer;

static void queue_text(printer *p, const char *text) {
    SG_PUSH(p->work, p->pending, (piece){.text = text});
}

static void queue_term(printer *p, const sg_term *term, sg_precedence loosest) {
    SG_PUSH(p->work, p->pending, (piece){term, loosest, ""});
}

static bool is_negative_integer(const sg_term *term) {
    return term->op == SG_CONSTANT && term->integer.small < 0;
}

static bool is_negative_literal(const sg_term *term) {
    return is_negative_integer(term) || (term->op == SG_REAL && signbit(term->real));
}

/* `a < b and b < c`, which reads better as `a < b < c`. */
static bool is_chain(const sg_term *term) {
    if (term->op != SG_AND)
        return false;
    for (size_t i = 0; i < term->count; i++) {
        const sg_term *link = term->args[i];
        if ((link->op != SG_LT && link->op != SG_LE) ||
            (i && link->args[0] != term->args[i - 1]->args[1]))
            return false;
    }
    return true;
}

static sg_precedence precedence_of(const sg_term *term) {
    return is_negative_literal(term) ? SG_P_SIGN
           : is_chain(term)          ? SG_P_COMPARISON
                                     : sg_operators[term->op].precedence;
}

static const char *real_text(sg_work *work, double value) {
    if (isinf(value))
        return value < 0 ? "-1e999" : "1e999";
    const char *digits = sg_double_string(work, value);
    return strpbrk(digits, ".e") ? digits : sg_format(work, "%s.0", digits);
}

static const char *leaf_text(const printer *p, const sg_term *term) {
    if (term->op == SG_SYMBOL)
        return p->names ? p->names[term->index] : p->scope->symbols.items[term->index].name;
    if (term->op == SG_REAL)
        return real_text(p->work, term->real);
    if (term->type == SG_TRUTH)
        return term->integer.small ? "True" : "False";
    return sg_int_string(p->work, term->integer);
}

static void queue_call(printer *p, const sg_term *term) {
    if (term->op == SG_HAS_VALUE)
        sg_fail(p->work, SG_LIMIT, "whether a float operation raises cannot be written in Python");
    queue_text(p, sg_operators[term->op].spelling);
    if (term->op == SG_MATH)
        queue_text(p, sg_math_functions[term->index].name);
    for (size_t i = 0; i < term->count; i++) {
        queue_text(p, i ? ", " : "(");
        queue_term(p, term->args[i], SG_P_CONDITIONAL);
    }
    queue_text(p, ")");
}

/* `-k*a*b` on integers, which is how PyTorch writes what it subtracts. */
static bool is_negative_multiple(const sg_term *term) {
    return term->op == SG_MUL && term->type != SG_NUMBER && is_negative_integer(term->args[0]);
}

static bool is_subtracted(const sg_term *term) {
    return term->op == SG_NEG || is_negative_integer(term) || is_negative_multiple(term);
}

static void queue_magnitude(printer *p, const sg_term *negative) {
    queue_text(p, sg_int_string(p->work, negative->integer) + 1);
}

/* A negative multiple, without its sign or a factor of 1. */
static void queue_factors(printer *p, const sg_term *term, sg_precedence first_loosest) {
    size_t first = sg_int_is(term->args[0]->integer, -1);
    if (!first)
        queue_magnitude(p, term->args[0]);
    for (size_t i = 1; i < term->count; i++) {
        queue_text(p, i > first ? "*" : "");
        queue_term(p, term->args[i], i > first ? SG_P_PRODUCT + 1 : first_loosest);
    }
}

static void queue_summand(printer *p, const sg_term *term) {
    queue_text(p, is_subtracted(term) ? " - " : " + ");
    if (is_negative_integer(term))
        queue_magnitude(p, term);
    else if (is_negative_multiple(term))
        queue_factors(p, term, SG_P_PRODUCT);
    else
        queue_term(p, term->op == SG_NEG ? term->args[0] : term, SG_P_PRODUCT);
}

/* Integers add up in any order, so PyTorch's `-1 + n` can be written `n - 1`. */
static void queue_sum(printer *p, const sg_term *term) {
    bool reordered = term->type != SG_NUMBER && term->args[0]->op != SG_NEG;
    size_t first = 0;
    while (reordered && first < term->count && is_subtracted(term->args[first]))
        first++;
    first %= term->count;
    queue_term(p, term->args[first], SG_P_SUM);
    for (size_t i = 0; i < term->count; i++)
        if (i != first)
            queue_summand(p, term->args[i]);
}

static void queue_infix(printer *p, const sg_term *term) {
    sg_precedence own = precedence_of(term);
    bool from_right = term->op == SG_POW, chain = is_chain(term);
    queue_term(p, chain ? term->args[0]->args[0] : term->args[0],
               own + (from_right || own == SG_P_COMPARISON));
    for (size_t i = !chain; i < term->count; i++) {
        const sg_term *arg = term->args[i];
        queue_text(p, sg_operators[chain ? arg->op : term->op].spelling);
        queue_term(p, chain ? arg->args[1] : arg, from_right ? SG_P_SIGN : own + 1);
    }
}

/* `8.bit_length()` is no Python, and only `int.bit_length(x)` gives a TypeError for a float. */
static bool reads_as_method(const sg_term *term) {
    return term->op == SG_BIT_LENGTH && term->args[0]->op != SG_CONSTANT &&
           term->args[0]->type != SG_NUMBER;
}

static void queue_parts(printer *p, const sg_term *term) {
    if (!term->count) {
        queue_text(p, leaf_text(p, term));
    } else if (reads_as_method(term)) {
        queue_term(p, term->args[0], SG_P_ATOM);
        queue_text(p, ".bit_length()");
    } else if (sg_operators[term->op].precedence == SG_P_ATOM) {
        queue_call(p, term);
    } else if (term->op == SG_IF) {
        queue_term(p, term->args[1], SG_P_OR);
        queue_text(p, " if ");
        queue_term(p, term->args[0], SG_P_OR);
        queue_text(p, " else ");
        queue_term(p, term->args[2], SG_P_CONDITIONAL);
    } else if (term->count == 1) {
        queue_text(p, sg_operators[term->op].spelling);
        queue_term(p, term->args[0], sg_operators[term->op].precedence);
    } else if (is_negative_multiple(term)) {
        queue_text(p, "-");
        queue_factors(p, term, SG_P_SIGN);
    } else if (term->op == SG_ADD) {
        queue_sum(p, term);
    } else {
        queue_infix(p, term);
    }
}

static void expand(printer *p, piece next) {
    if (p->defined && p->defined[next.term->id]) {
        queue_text(p, p->defined[next.term->id]);
        return;
    }
    size_t first = p->pending.count;
    bool brackets = precedence_of(next.term) < next.loosest;
    if (brackets)
        queue_text(p, "(");
    queue_parts(p, next.term);
    if (brackets)
        queue_text(p, ")");
    for (piece *a = p->pending.items + first, *b = p->pending.items + p->pending.count - 1; a < b;
         a++, b--) {
        piece swapped = *a;
        *a = *b;
        *b = swapped;
    }
}

static const char *print(printer *p, const sg_term *term) {
    queue_term(p, term, SG_P_CONDITIONAL);
    while (p->pending.count) {
        piece next = p->pending.items[--p->pending.count];
        sg_tick(p->work, 1);
        if (next.term) {
            expand(p, next);
            continue;
        }
        p->open_brackets += next.text[0] == '(';
        p->open_brackets -= next.text[0] == ')';
        if (p->open_brackets > SG_MAX_NESTING)
            sg_fail(p->work, SG_LIMIT, "the expression is nested too deeply to be printed");
        sg_text_add(p->work, &p->out, next.text);
    }
    return sg_text_string(&p->out);
}

/* A subterm that is shared is written each time, so this can be exponential in the term's size. */
static bool is_long_in_full(sg_work *work, const sg_term *term) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    size_t *sizes = SG_NEW(work, size_t, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        sizes[i] = 1;
        for (size_t k = 0; k < tape.steps[i].term->count; k++)
            sizes[i] += sizes[tape.steps[i].args[k]];
        if (sizes[i] > LONGEST_IN_FULL)
            return true;
    }
    return false;
}

static void allow_name(printer *p, const sg_definition *definition, size_t ids) {
    if (!definition->bottom && definition->top->count && definition->top->id < ids &&
        !p->defined[definition->top->id])
        p->defined[definition->top->id] = definition->name;
}

const char *sg_print(sg_work *work, const sg_scope *scope, const sg_term *term) {
    printer p = {.work = work, .scope = scope};
    if (scope->definitions.count && is_long_in_full(work, term)) {
        p.defined = SG_NEW_ZEROED(work, const char *, term->id + 1);
        for (size_t i = 0; i < scope->definitions.count; i++)
            allow_name(&p, &scope->definitions.items[i], term->id + 1);
        sg_tick(work, scope->definitions.count);
    }
    return print(&p, term);
}

static const char *print_next(printer *p, const sg_term *term) {
    p->out = (sg_text){0};
    return print(p, term);
}

sg_strings sg_print_definitions(sg_work *work, const sg_scope *scope) {
    sg_strings texts = {0};
    size_t ids = scope->definitions.count ? scope->terms.next_id : 0;
    printer p = {.work = work, .scope = scope, .defined = SG_NEW_ZEROED(work, const char *, ids)};
    for (size_t i = 0; i < scope->definitions.count; i++) {
        const sg_definition *definition = &scope->definitions.items[i];
        const char *text = print_next(&p, definition->top);
        if (definition->bottom)
            text = sg_format(work, "Rational(%s, %s)", text, print_next(&p, definition->bottom));
        SG_PUSH(work, texts, text);
        allow_name(&p, definition, ids);
    }
    return texts;
}

const char *sg_print_with_names(sg_work *work, const char *const *names, const sg_term *term) {
    return print(&(printer){.work = work, .names = names}, term);
}
