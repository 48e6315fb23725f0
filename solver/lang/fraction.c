#include "solver/lang/fraction.h"

#include "solver/lang/rewrite.h"

enum {
    MOST_LOOKS = 64
};

typedef struct {
    sg_work *work;
    sg_terms *terms;
} builder;

static const sg_term *number(const builder *b, int64_t value) {
    return sg_term_small(b->work, b->terms, value);
}

static const sg_term *unary(const builder *b, sg_op op, const sg_term *x) {
    return sg_term_unary(b->work, b->terms, op, x);
}

static const sg_term *binary(const builder *b, sg_op op, const sg_term *x, const sg_term *y) {
    return sg_term_binary(b->work, b->terms, op, x, y);
}

/* NULL stands for 1. */
static const sg_term *times(const builder *b, const sg_term *x, const sg_term *y) {
    if (!x || !y)
        return x ? x : y;
    if (x->op == SG_CONSTANT && y->op == SG_CONSTANT)
        return sg_term_int(b->work, b->terms, sg_int_mul(b->work, x->integer, y->integer));
    return binary(b, SG_MUL, x, y);
}

static bool is_positive_constant(const sg_term *bottom) {
    return !bottom || (bottom->op == SG_CONSTANT && bottom->integer.small > 0);
}

/* `x`, but raising where `bottom` is 0: for a bottom that would otherwise be forgotten. */
static const sg_term *needing(const builder *b, const sg_term *x, const sg_term *bottom) {
    if (is_positive_constant(bottom))
        return x;
    return binary(b, SG_ADD, x, binary(b, SG_MOD, number(b, 0), bottom));
}

static sg_fraction negate(const builder *b, sg_fraction x) {
    return (sg_fraction){unary(b, SG_NEG, x.top), x.bottom};
}

static sg_fraction add(const builder *b, sg_fraction x, sg_fraction y) {
    if (x.bottom == y.bottom)
        return (sg_fraction){binary(b, SG_ADD, x.top, y.top), x.bottom};
    const sg_term *x_factor = y.bottom, *y_factor = x.bottom;
    if (x_factor && y_factor && is_positive_constant(x_factor) && is_positive_constant(y_factor)) {
        sg_int common = sg_int_gcd(b->work, x_factor->integer, y_factor->integer);
        x_factor =
            sg_term_int(b->work, b->terms, sg_int_floor_div(b->work, x_factor->integer, common));
        y_factor =
            sg_term_int(b->work, b->terms, sg_int_floor_div(b->work, y_factor->integer, common));
    }
    return (sg_fraction){binary(b, SG_ADD, times(b, x.top, x_factor), times(b, y.top, y_factor)),
                         times(b, x.bottom, x_factor)};
}

static sg_fraction multiply(const builder *b, sg_fraction x, sg_fraction y) {
    return (sg_fraction){times(b, x.top, y.top), times(b, x.bottom, y.bottom)};
}

static sg_fraction divide(const builder *b, sg_fraction x, sg_fraction y) {
    return (sg_fraction){times(b, x.top, y.bottom),
                         needing(b, times(b, x.bottom, y.top), y.bottom)};
}

static const sg_term *floor_of(const builder *b, sg_fraction x) {
    return x.bottom ? binary(b, SG_FLOOR_DIV, x.top, x.bottom) : x.top;
}

static const sg_term *ceiling_of(const builder *b, sg_fraction x) {
    return unary(b, SG_NEG, floor_of(b, negate(b, x)));
}

/* x < 0 exactly when floor(x) < 0, and x > 0 exactly when ceil(x) > 0, for any sign of the bottom.
 */
static const sg_term *compare(const builder *b, sg_op op, sg_fraction x, sg_fraction y) {
    if (is_positive_constant(x.bottom) && is_positive_constant(y.bottom))
        return binary(b, op, times(b, x.top, y.bottom), times(b, y.top, x.bottom));
    sg_fraction difference = add(b, x, negate(b, y));
    const sg_term *side = op == SG_LT || op == SG_GE ? floor_of(b, difference)
                          : op == SG_GT || op == SG_LE
                              ? ceiling_of(b, difference)
                              : needing(b, difference.top, difference.bottom);
    return binary(b, op, side, number(b, 0));
}

static sg_fraction choose(const builder *b, const sg_term *condition, sg_fraction x,
                          sg_fraction y) {
    sg_fraction chosen = {sg_term_if(b->work, b->terms, condition, x.top, y.top), x.bottom};
    if (x.bottom != y.bottom)
        chosen.bottom = sg_term_if(b->work, b->terms, condition, x.bottom ? x.bottom : number(b, 1),
                                   y.bottom ? y.bottom : number(b, 1));
    return chosen;
}

/* floor(x + 1/2), less one where that is a tie and odd. */
static const sg_term *round_to_even(const builder *b, sg_fraction x) {
    sg_fraction raised = add(b, x, (sg_fraction){number(b, 1), number(b, 2)});
    const sg_term *up = floor_of(b, raised);
    const sg_term *tie =
        binary(b, SG_EQ, binary(b, SG_MOD, raised.top, raised.bottom), number(b, 0));
    const sg_term *even = sg_term_sub(b->work, b->terms, up, binary(b, SG_MOD, up, number(b, 2)));
    return sg_term_if(b->work, b->terms, tie, even, up);
}

/* The result has no top if the operator has no exact meaning. */
static sg_fraction apply_unary(const builder *b, sg_op op, sg_fraction x) {
    if (sg_op_has(op, SG_ON_INTEGERS))
        return sg_whole(unary(b, op, sg_fraction_if_whole(b->work, b->terms, x)));
    switch (op) {
    case SG_NEG:
        return negate(b, x);
    case SG_ABS:
        return (sg_fraction){unary(b, SG_ABS, x.top), unary(b, SG_ABS, x.bottom)};
    case SG_NOT:
        return sg_whole(compare(b, SG_EQ, x, sg_whole(number(b, 0))));
    case SG_FLOOR:
        return sg_whole(floor_of(b, x));
    case SG_CEIL:
        return sg_whole(ceiling_of(b, x));
    case SG_ROUND:
        return sg_whole(round_to_even(b, x));
    case SG_TRUNC:
        return choose(b, compare(b, SG_LT, x, sg_whole(number(b, 0))), sg_whole(ceiling_of(b, x)),
                      sg_whole(floor_of(b, x)));
    default:
        return sg_whole(NULL);
    }
}

static sg_fraction apply_binary(const builder *b, sg_op op, sg_fraction x, sg_fraction y) {
    if (sg_op_has(op, SG_ON_INTEGERS))
        return sg_whole(binary(b, op, sg_fraction_if_whole(b->work, b->terms, x),
                               sg_fraction_if_whole(b->work, b->terms, y)));
    switch (op) {
    case SG_ADD:
        return add(b, x, y);
    case SG_MUL:
        return multiply(b, x, y);
    case SG_TRUE_DIV:
        return divide(b, x, y);
    case SG_FLOOR_DIV:
        return sg_whole(floor_of(b, divide(b, x, y)));
    case SG_MOD:
        return add(b, x, negate(b, multiply(b, y, sg_whole(floor_of(b, divide(b, x, y))))));
    case SG_MIN:
        return choose(b, compare(b, SG_LE, x, y), x, y);
    case SG_MAX:
        return choose(b, compare(b, SG_GE, x, y), x, y);
    case SG_AND:
        return choose(b, sg_fraction_truth(b->work, b->terms, x), y, x);
    case SG_OR:
        return choose(b, sg_fraction_truth(b->work, b->terms, x), x, y);
    default:
        return sg_whole(sg_op_compares(op) ? compare(b, op, x, y) : NULL);
    }
}

static sg_fraction apply_exactly(const builder *b, sg_op op, const sg_fraction *args,
                                 size_t count) {
    if (op == SG_IF)
        return choose(b, sg_fraction_truth(b->work, b->terms, args[0]), args[1], args[2]);
    if (count == 1)
        return sg_op_has(op, SG_FOLDS) ? args[0] : apply_unary(b, op, args[0]);
    sg_fraction result = args[0];
    for (size_t i = 1; i < count && result.top; i++) {
        result = apply_binary(b, op, result, args[i]);
        sg_tick(b->work, 8);
    }
    return result;
}

sg_fraction sg_fraction_apply(sg_work *work, sg_terms *terms, sg_op op, const sg_fraction *args,
                              size_t count) {
    const sg_term *few[8];
    const sg_term **plain = count <= SG_COUNT_OF(few) ? few : SG_NEW(work, const sg_term *, count);
    bool has_fraction = false, has_float = false;
    for (size_t i = 0; i < count; i++) {
        plain[i] = args[i].top;
        has_fraction |= args[i].bottom != NULL;
        has_float |= args[i].top->type == SG_NUMBER;
    }
    if (has_fraction) {
        sg_fraction exact =
            has_float ? sg_whole(NULL) : apply_exactly(&(builder){work, terms}, op, args, count);
        if (exact.top)
            return exact;
        for (size_t i = 0; i < count; i++)
            plain[i] = sg_fraction_nearest(work, terms, args[i]);
    }
    return sg_whole(sg_term_apply(work, terms, op, plain, count));
}

sg_fraction sg_fraction_divide(sg_work *work, sg_terms *terms, sg_fraction a, sg_fraction b) {
    if (a.top->type == SG_NUMBER || b.top->type == SG_NUMBER)
        return sg_fraction_apply(work, terms, SG_TRUE_DIV, (sg_fraction[]){a, b}, 2);
    return divide(&(builder){work, terms}, a, b);
}

static sg_fraction natural_power(const builder *b, sg_fraction base, const sg_term *exponent) {
    return (sg_fraction){needing(b, binary(b, SG_POW, base.top, exponent), base.bottom),
                         base.bottom ? binary(b, SG_POW, base.bottom, exponent) : NULL};
}

/* Whether the declared bounds plainly keep an integer term from being negative. */
static bool is_natural(const sg_scope *scope, const sg_term *term, int *looks) {
    if (term->op == SG_CONSTANT)
        return term->integer.small >= 0;
    if (term->op == SG_SYMBOL)
        return scope->symbols.items[term->index].min.small >= 0;
    if (term->op == SG_MAX)
        return --*looks >= 0 && is_natural(scope, term->args[term->count - 1], looks);
    if (term->op != SG_ADD && term->op != SG_MUL && term->op != SG_POW &&
        term->op != SG_FLOOR_DIV && term->op != SG_MOD)
        return false;
    for (size_t i = 0; i < term->count; i++)
        if (--*looks < 0 || !is_natural(scope, term->args[i], looks))
            return false;
    return true;
}

/* An integer or a float. A root is no fraction, so it is left to floats. An exponent that is whole
 * only at some points is an integer there, but its type makes the power Python's. */
static const sg_term *plain_exponent(const builder *b, sg_fraction exponent) {
    sg_int value;
    if (sg_constant_value(b->work, sg_fraction_if_whole(b->work, b->terms, exponent), &value))
        return sg_term_int(b->work, b->terms, value);
    return sg_term_if(b->work, b->terms, binary(b, SG_MOD, exponent.top, exponent.bottom),
                      sg_fraction_nearest(b->work, b->terms, exponent), floor_of(b, exponent));
}

sg_fraction sg_fraction_power(sg_work *work, sg_scope *scope, sg_fraction base,
                              sg_fraction exponent) {
    sg_terms *terms = &scope->terms;
    const builder *b = &(builder){work, terms};
    if (exponent.bottom && exponent.top->type != SG_NUMBER)
        exponent = sg_whole(plain_exponent(b, exponent));
    if (exponent.top->type == SG_NUMBER || base.top->type == SG_NUMBER)
        return sg_fraction_apply(work, terms, SG_POW, (sg_fraction[]){base, exponent}, 2);
    if (exponent.top->op != SG_CONSTANT) { /* x**e == x**max(e, 0) / x**max(-e, 0) */
        const sg_term *up = binary(b, SG_MAX, exponent.top, number(b, 0));
        if (is_natural(scope, exponent.top, &(int){MOST_LOOKS}))
            return natural_power(b, base, up);
        const sg_term *down = binary(b, SG_MAX, unary(b, SG_NEG, exponent.top), number(b, 0));
        return divide(b, natural_power(b, base, up), natural_power(b, base, down));
    }
    const sg_term *size = sg_term_int(work, terms, sg_int_abs(work, exponent.top->integer));
    if (exponent.top->integer.small < 0)
        base = divide(b, sg_whole(number(b, 1)), base);
    return sg_int_is(size->integer, 1) ? base : natural_power(b, base, size);
}

const sg_term *sg_fraction_truth(sg_work *work, sg_terms *terms, sg_fraction a) {
    const builder *b = &(builder){work, terms};
    return a.bottom ? compare(b, SG_NE, a, sg_whole(number(b, 0))) : a.top;
}

const sg_term *sg_fraction_nearest(sg_work *work, sg_terms *terms, sg_fraction a) {
    return a.bottom ? sg_term_binary(work, terms, SG_TRUE_DIV, a.top, a.bottom) : a.top;
}

const sg_term *sg_fraction_if_whole(sg_work *work, sg_terms *terms, sg_fraction a) {
    const builder *b = &(builder){work, terms};
    if (!a.bottom)
        return a.top;
    const sg_term *is_whole = binary(b, SG_EQ, binary(b, SG_MOD, a.top, a.bottom), number(b, 0));
    return needing(b, floor_of(b, a), is_whole);
}
