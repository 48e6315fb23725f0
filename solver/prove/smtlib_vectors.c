/* Every step is a signed bit-vector, truths included. An operation is done at a width that holds
 * its operands and its result, so nothing wraps where the step has a value. */
#include "solver/base/oracle.h"
#include "solver/prove/smtlib.h"

enum {
    WIDEST = SG_SMT_VECTOR_BITS,
    LARGEST_EXPONENT = 8
};

typedef struct {
    const char *text; /* NULL if there is no encoding */
    sg_range range;   /* wherever it has a value */
    size_t width;
} vector;

typedef struct {
    sg_work *work;
    const sg_tape *tape;
    sg_text *out;
    vector *steps;
    size_t defined;
} encoder;

static const vector NONE = {0};

static size_t width_of(const sg_range *range) {
    size_t low = sg_int_bits(range->min), high = sg_int_bits(range->max),
           most = low > high ? low : high;
    return most >= WIDEST ? SIZE_MAX : most + 1 + !most;
}

static size_t wider(size_t a, size_t b) {
    return a > b ? a : b;
}

static sg_int two_to_the(sg_work *work, size_t exponent) {
    return sg_int_pow(work, sg_int_of(2), exponent);
}

static const char *literal(sg_work *work, sg_int value, size_t width) {
    return sg_format(work, "(_ bv%s %zu)",
                     sg_int_string(work, sg_int_mod(work, value, two_to_the(work, width))), width);
}

static const char *at_width(sg_work *work, vector a, size_t width) {
    if (width == a.width)
        return a.text;
    return width > a.width ? sg_format(work, "((_ sign_extend %zu) %s)", width - a.width, a.text)
                           : sg_format(work, "((_ extract %zu 0) %s)", width - 1, a.text);
}

static vector constant(sg_work *work, sg_int value) {
    sg_range range = sg_range_of(value);
    size_t width = width_of(&range);
    return width > WIDEST ? NONE : (vector){literal(work, value, width), range, width};
}

/* Names `text`, which has `width` bits, at the width of its range. */
static vector define(encoder *e, const char *text, size_t width, sg_range range) {
    vector named = {sg_format(e->work, "t%zu", e->defined++), range, width_of(&range)};
    sg_text_printf(e->work, e->out, "(define-fun %s () (_ BitVec %zu) %s)\n", named.text,
                   named.width, at_width(e->work, (vector){text, range, width}, named.width));
    sg_tick(e->work, 32);
    return named;
}

static vector truth(encoder *e, const char *condition) {
    return define(e, sg_format(e->work, "(ite %s #b01 #b00)", condition), 2,
                  sg_range_between(sg_int_of(0), sg_int_of(1)));
}

static const char *is_true(sg_work *work, vector a) {
    return sg_format(work, "(distinct %s (_ bv0 %zu))", a.text, a.width);
}

static vector apply(encoder *e, const char *head, vector a, vector b, sg_range range) {
    size_t width = wider(wider(a.width, b.width), width_of(&range));
    if (!a.text || !b.text || width > WIDEST)
        return NONE;
    return define(e,
                  sg_format(e->work, "(%s %s %s)", head, at_width(e->work, a, width),
                            at_width(e->work, b, width)),
                  width, range);
}

static const char *compare(sg_work *work, sg_op op, vector a, vector b) {
    static const char *const heads[] = {[SG_EQ] = "=",     [SG_NE] = "distinct", [SG_LT] = "bvslt",
                                        [SG_LE] = "bvsle", [SG_GT] = "bvsgt",    [SG_GE] = "bvsge"};
    size_t width = wider(a.width, b.width);
    return sg_format(work, "(%s %s %s)", heads[op], at_width(work, a, width),
                     at_width(work, b, width));
}

static vector choose(encoder *e, const char *condition, vector yes, vector no) {
    return apply(e, sg_format(e->work, "ite %s", condition), yes, no,
                 sg_range_join(e->work, &yes.range, &no.range));
}

static vector negate(encoder *e, vector a) {
    return apply(e, "bvsub", constant(e->work, sg_int_of(0)), a,
                 sg_range_scale(e->work, &a.range, sg_int_of(-1)));
}

static vector magnitude(encoder *e, vector a) {
    if (a.range.min.small >= 0)
        return a;
    vector result =
        choose(e, compare(e->work, SG_LT, a, constant(e->work, sg_int_of(0))), negate(e, a), a);
    result.range = sg_range_between(sg_int_of(0), result.range.max);
    return result;
}

/* `bvsmod` has the sign of the divisor, as in Python. What it leaves divides exactly. */
static vector divide(encoder *e, sg_op op, vector a, vector b) {
    sg_work *work = e->work;
    bool natural = a.range.min.small >= 0 && b.range.min.small >= 0;
    sg_range rests = sg_range_between(sg_int_min(sg_int_plus(work, b.range.min, 1), sg_int_of(0)),
                                      sg_int_max(sg_int_plus(work, b.range.max, -1), sg_int_of(0)));
    sg_range quotients = sg_range_floor_div(work, &a.range, &b.range);
    if (natural && op == SG_FLOOR_DIV)
        return apply(e, "bvudiv", a, b, quotients);
    vector rest = apply(e, natural ? "bvurem" : "bvsmod", a, b, rests);
    if (op == SG_MOD || !rest.text)
        return rest;
    vector multiple =
        apply(e, "bvsub", a, rest, sg_range_add_multiple(work, &a.range, sg_int_of(-1), &rests));
    return apply(e, "bvsdiv", multiple, b, quotients);
}

/* A negative count raises. */
static vector shift(encoder *e, sg_op op, vector a, vector count) {
    sg_int zero = sg_int_of(0), most = sg_int_max(count.range.max, zero), cap = sg_int_of(WIDEST);
    if (op == SG_SHIFT_LEFT && sg_int_less(cap, most))
        return NONE;
    sg_range scales = sg_range_between(
        two_to_the(e->work, (size_t)sg_int_min(sg_int_max(count.range.min, zero), cap).small),
        two_to_the(e->work, (size_t)sg_int_min(most, cap).small));
    if (op == SG_SHIFT_LEFT)
        return apply(e, "bvshl", a, count, sg_range_mul(e->work, &a.range, &scales));
    return apply(e, "bvashr", a, count, sg_range_floor_div(e->work, &a.range, &scales));
}

static vector multiply(encoder *e, vector a, vector b) {
    return a.text ? apply(e, "bvmul", a, b, sg_range_mul(e->work, &a.range, &b.range)) : NONE;
}

static vector power(encoder *e, vector base, vector exponent) {
    vector result = constant(e->work, sg_int_of(1));
    if (exponent.range.min.small < 0)
        return NONE;
    if (sg_range_single(&base.range) && sg_int_is(base.range.min, 2))
        return shift(e, SG_SHIFT_LEFT, result, exponent);
    if (!sg_range_single(&exponent.range) ||
        sg_int_less(sg_int_of(LARGEST_EXPONENT), exponent.range.min))
        return NONE;
    for (int64_t i = 0; i < exponent.range.min.small; i++)
        result = multiply(e, result, base);
    return result;
}

/* The result has no bit above those of the wider operand but copies of the sign. */
static vector bitwise(encoder *e, sg_op op, vector a, vector b) {
    sg_work *work = e->work;
    sg_int top = two_to_the(work, wider(width_of(&a.range), width_of(&b.range)) - 1);
    bool natural_a = a.range.min.small >= 0, natural_b = b.range.min.small >= 0;
    sg_range range = sg_range_between(natural_a && natural_b ? sg_int_of(0) : sg_int_neg(work, top),
                                      sg_int_plus(work, top, -1));
    if (op == SG_BIT_AND && (natural_a || natural_b))
        range = sg_range_between(
            sg_int_of(0), sg_int_min(natural_a ? a.range.max : top, natural_b ? b.range.max : top));
    return apply(e, op == SG_BIT_AND ? "bvand" : op == SG_BIT_OR ? "bvor" : "bvxor", a, b, range);
}

static vector bit_length(encoder *e, vector a) {
    vector length = constant(e->work, sg_int_of(0));
    a = magnitude(e, a);
    for (size_t bits = 1; a.text && bits <= sg_int_bits(a.range.max); bits++)
        length =
            choose(e, compare(e->work, SG_GE, a, constant(e->work, two_to_the(e->work, bits - 1))),
                   constant(e->work, sg_int_of((int64_t)bits)), length);
    return a.text ? length : NONE;
}

static vector binary(encoder *e, sg_op op, vector a, vector b) {
    switch (op) {
    case SG_ADD:
        return apply(e, "bvadd", a, b, sg_range_add(e->work, &a.range, &b.range));
    case SG_MUL:
        return multiply(e, a, b);
    case SG_MIN:
    case SG_MAX:
        return choose(e, compare(e->work, op == SG_MIN ? SG_LE : SG_GE, a, b), a, b);
    case SG_AND:
        return choose(e, is_true(e->work, a), b, a);
    case SG_OR:
        return choose(e, is_true(e->work, a), a, b);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return divide(e, op, a, b);
    case SG_SHIFT_LEFT:
    case SG_SHIFT_RIGHT:
        return shift(e, op, a, b);
    case SG_POW:
        return power(e, a, b);
    case SG_BIT_AND:
    case SG_BIT_OR:
    case SG_BIT_XOR:
        return bitwise(e, op, a, b);
    default:
        return sg_op_compares(op) ? truth(e, compare(e->work, op, a, b)) : NONE;
    }
}

/* The step has been encoded, so it is on integers, whatever a power made it look like. */
static vector has_value(encoder *e, const sg_step *step) {
    sg_op op = step->term->op;
    if (!sg_op_has(op, SG_DIVIDES) && !sg_op_has(op, SG_NATURAL))
        return truth(e, "true");
    return binary(e, sg_op_has(op, SG_DIVIDES) ? SG_NE : SG_GE,
                  e->steps[step->args[step->term->count - 1]], constant(e->work, sg_int_of(0)));
}

static vector operation(encoder *e, const sg_step *step) {
    const sg_term *term = step->term;
    if (!term->count)
        return term->op == SG_CONSTANT ? constant(e->work, term->integer) : NONE;
    vector result = e->steps[step->args[0]];
    switch (term->op) {
    case SG_NEG:
        return negate(e, result);
    case SG_ABS:
        return magnitude(e, result);
    case SG_NOT:
        return binary(e, SG_EQ, result, constant(e->work, sg_int_of(0)));
    case SG_BIT_LENGTH:
        return bit_length(e, result);
    case SG_IF:
        return choose(e, is_true(e->work, result), e->steps[step->args[1]],
                      e->steps[step->args[2]]);
    case SG_HAS_VALUE:
        return has_value(e, &e->tape->steps[step->args[0]]);
    default:
        if (term->count == 1)
            return sg_op_has(term->op, SG_ROUNDS) ? result : NONE;
    }
    for (size_t i = 1; i < term->count && result.text; i++)
        result = binary(e, term->op, result, e->steps[step->args[i]]);
    return result;
}

static vector symbol(encoder *e, size_t place, const sg_range *range) {
    sg_work *work = e->work;
    vector own = {sg_format(work, "s%zu", place), sg_range_between(range->min, range->max),
                  width_of(range)};
    if (own.width > WIDEST)
        return NONE;
    sg_text_printf(work, e->out,
                   "(declare-const %s (_ BitVec %zu))\n(declare-const v%zu (_ BitVec %d))\n"
                   "(assert (and (= v%zu %s) %s %s))\n",
                   own.text, own.width, place, WIDEST, place, at_width(work, own, WIDEST),
                   compare(work, SG_GE, own, constant(work, range->min)),
                   compare(work, SG_LE, own, constant(work, range->max)));
    return own;
}

static bool works_on_bits(const sg_term *term) {
    bool by_symbol = term->count == 2 && term->args[1]->op != SG_CONSTANT;
    return (sg_operators[term->op].result == SG_GIVES_BITS && term->type != SG_TRUTH) ||
           term->op == SG_BIT_LENGTH ||
           (by_symbol && (term->op == SG_POW || sg_op_has(term->op, SG_NATURAL)));
}

bool sg_smtlib_as_bit_vectors(sg_work *work, const sg_problem *problem, const sg_range *ranges,
                              sg_text *script) {
    bool has_bits = false;
    for (size_t i = 0; i < problem->tape.count; i++)
        has_bits |= works_on_bits(problem->tape.steps[i].term);
    if (!has_bits)
        return false;
    sg_tape tape = sg_smtlib_tape(work, problem);
    encoder e = {work, &tape, script, SG_NEW(work, vector, tape.count), 0};
    for (size_t i = 0, symbols = 0; i < tape.count; i++) {
        bool is_symbol = tape.steps[i].term->op == SG_SYMBOL;
        e.steps[i] =
            is_symbol ? symbol(&e, symbols, &ranges[symbols]) : operation(&e, &tape.steps[i]);
        symbols += is_symbol;
        if (!e.steps[i].text)
            return false;
    }
    for (size_t i = 0; i < tape.root_count; i++)
        sg_text_printf(work, script, "(assert %s)\n", is_true(work, e.steps[tape.roots[i]]));
    return true;
}
