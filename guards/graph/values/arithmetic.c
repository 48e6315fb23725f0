/* Operators that work on each element by itself. */
#include "guards/graph/state.h"
#include "guards/graph/values.h"
#include <math.h>

enum {
    LARGEST_EXPONENT = 8,
    MOST_TESTS = 256 /* of one tensor that are compared with a new one */
};

static int significand_bits(sg_element_type type) {
    return type.bits == 64 ? 53 : 24;
}

/* Integers wrap around. A size with no maximum is taken to fit 32 bits, and that is reported. */
static sg_size wrapped(const sg_tensor *tensor, sg_size value) {
    const sg_node *node = tensor->maker;
    sg_work *work = node->work;
    sg_element_type type = tensor->type;
    if (!value)
        return NULL;
    value = sg_add(value, 0);
    int64_t word;
    if (type.kind == SG_SIGNED && type.bits == 64 && sg_size_constant(value, &word))
        return value;
    sg_int span = sg_int_pow(work, sg_int_of(2), (uint64_t)type.bits);
    sg_int low =
        type.kind == SG_SIGNED ? sg_int_floor_div(work, span, sg_int_of(-2)) : sg_int_of(0);
    sg_range range = sg_size_range(value);
    if (!sg_int_less(range.min, low) && sg_int_less(range.max, sg_int_add(work, low, span)))
        return value;
    bool is_open = !sg_range_single(&range) && sg_range_is_open(&range) &&
                   (type.kind == SG_SIGNED || sg_int_sign(range.min) >= 0);
    bool is_size =
        is_open && !(sg_freedoms_of(node->walk, value) & ~(1U << SG_INPUT_SIZE | 1U << SG_FREE));
    /* INT64_MAX as the end of a slice is no size, and adding to it does overflow. */
    bool is_extreme = sg_int_bits(range.min) > 62 && sg_int_bits(range.max) > 62 &&
                      sg_int_finite(range.min) && sg_int_sign(range.min) == sg_int_sign(range.max);
    if (is_size && type.bits == 32)
        sg_take_to_be_small(node->walk, value, 31);
    if (is_open && !is_extreme && type.bits >= 32)
        return value;
    sg_size least = sg_size_int(node->walk->sizes, low);
    return sg_add(sg_mod(sg_sub(value, least), sg_size_int(node->walk->sizes, span)), least);
}

static sg_size truncated(const sg_tensor *tensor, sg_size value) {
    sg_size whole = sg_real_to_integer(SG_TRUNC, value);
    sg_range range = sg_real_range(SG_TRUNC, value);
    if (whole || !sg_int_finite(range.min))
        return whole;
    sg_sizes *sizes = tensor->maker->walk->sizes;
    return sg_unknown(tensor->maker, SG_VAGUE, range.min,
                      sg_int_finite(range.max) ? sg_size_int(sizes, range.max) : NULL);
}

static sg_size converted(const sg_tensor *tensor, sg_size value) {
    bool is_real = sg_size_is_real(value);
    switch (tensor->type.kind) {
    case SG_FLOATS:
        return sg_real_of(value, significand_bits(tensor->type));
    case SG_BOOLEANS:
        return is_real ? sg_real_apply(SG_NE, value, sg_size_real(tensor->maker->walk->sizes, 0), 0)
                       : sg_ne(value, 0);
    case SG_SIGNED:
    case SG_UNSIGNED:
        return wrapped(tensor, is_real ? truncated(tensor, value) : value);
    case SG_OTHER_ELEMENTS:
        break;
    }
    return NULL;
}

static sg_size integer_power(sg_size base, sg_size exponent) {
    int64_t count;
    if (!sg_size_constant(exponent, &count) || count < 0 ||
        count > (sg_size_is(base, 2) ? 62 : LARGEST_EXPONENT))
        return NULL;
    sg_size power = sg_add(sg_mul(base, 0), 1);
    while (count--)
        power = sg_mul(power, base);
    return power;
}

/* The language's operator for each of ours that has one. */
static const sg_op same_operators[] = {
    [SG_PLUS] = SG_ADD,       [SG_TIMES] = SG_MUL,
    [SG_LEAST] = SG_MIN,      [SG_MOST] = SG_MAX,
    [SG_EQUAL] = SG_EQ,       [SG_UNEQUAL] = SG_NE,
    [SG_LESS] = SG_LT,        [SG_AT_MOST] = SG_LE,
    [SG_GREATER] = SG_GT,     [SG_AT_LEAST] = SG_GE,
    [SG_BOTH] = SG_BIT_AND,   [SG_EITHER] = SG_BIT_OR,
    [SG_ONE_OF] = SG_BIT_XOR, [SG_FLOOR_OVER] = SG_FLOOR_DIV,
    [SG_MODULO] = SG_MOD,     [SG_ARITHMETIC_COUNT] = SG_CONSTANT};

static sg_size on_integers(sg_arithmetic op, sg_size a, sg_size b) {
    switch (op) {
    case SG_MINUS:
        return sg_sub(a, b);
    case SG_OVER:
        return sg_trunc_div(a, b);
    case SG_REMAINDER:
        return sg_sub(a, sg_mul(b, sg_trunc_div(a, b)));
    case SG_NEGATED:
        return sg_sub(0, a);
    case SG_INVERTED:
        return sg_sub(-1, a);
    case SG_MAGNITUDE_OF:
        return sg_max(a, sg_sub(0, a));
    case SG_SIGN_OF:
        return sg_max(sg_min(a, 1), -1);
    case SG_RECTIFIED:
        return sg_max(a, 0);
    case SG_ROUNDED_DOWN:
    case SG_ROUNDED_UP:
    case SG_ROUNDED:
        return a;
    default:
        return same_operators[op] == SG_CONSTANT ? NULL : SG_APPLY(same_operators[op], a, b);
    }
}

static sg_size on_truths(sg_arithmetic op, sg_size a, sg_size b) {
    if (op == SG_INVERTED)
        return sg_not(a);
    if (op == SG_BOTH || op == SG_TIMES || op == SG_LEAST)
        return sg_size_is(a, 0) || sg_size_is(b, 0) ? sg_size_is(a, 0) ? a : b : sg_and(a, b);
    if (op == SG_EITHER || op == SG_PLUS || op == SG_MOST)
        return sg_or(a, b);
    return op == SG_ONE_OF ? sg_if(a, sg_not(b), b) : NULL;
}

static sg_size on_floats(sg_sizes *sizes, sg_arithmetic op, sg_size a, sg_size b, int bits) {
    sg_size minus_one = sg_size_real(sizes, -1);
    switch (op) {
    case SG_PLUS:
    case SG_TIMES:
    case SG_LEAST:
    case SG_MOST:
        return sg_real_apply(same_operators[op], a, b, bits);
    case SG_MINUS:
        return sg_real_apply(SG_ADD, a, sg_real_apply(SG_MUL, b, minus_one, bits), bits);
    case SG_OVER:
        return sg_real_apply(SG_TRUE_DIV, a, b, bits);
    case SG_POWER_OF:
        return sg_real_apply(SG_POW, a, b, bits);
    case SG_NEGATED:
        return sg_real_apply(SG_MUL, a, minus_one, bits);
    case SG_MAGNITUDE_OF:
        return sg_real_apply(SG_MAX, a, sg_real_apply(SG_MUL, a, minus_one, bits), bits);
    case SG_RECTIFIED:
        return sg_real_apply(SG_MAX, a, sg_size_real(sizes, 0), bits);
    case SG_ROUNDED_DOWN:
        return sg_real_rounded(SG_FLOOR, a, bits);
    case SG_ROUNDED_UP:
        return sg_real_rounded(SG_CEIL, a, bits);
    case SG_ROUNDED:
        return sg_real_rounded(SG_ROUND, a, bits);
    case SG_RECIPROCAL:
        return sg_real_apply(SG_TRUE_DIV, sg_size_real(sizes, 1), a, bits);
    case SG_ROOT_OF:
        return sg_real_math(SG_MATH_SQRT, a, bits);
    case SG_LOGARITHM:
        return sg_real_math(SG_MATH_LOG, a, bits);
    case SG_EXPONENTIAL:
        return sg_real_math(SG_MATH_EXP, a, bits);
    case SG_MODULO:
    case SG_REMAINDER:
    case SG_FLOOR_OVER: /* exact on whole numbers */
        return sg_real_of(on_integers(op, sg_whole_number(a), sg_whole_number(b)), bits);
    default:
        return NULL;
    }
}

/* Comparing a token with the padding token can come out either way. */
static sg_size compared(const sg_tensor *tensor, sg_op op, sg_size a, sg_size b, int bits) {
    if (sg_size_is_real(a) || sg_size_is_real(b))
        return sg_real_apply(op, sg_real_of(a, bits), sg_real_of(b, bits), bits);
    sg_walk *walk = tensor->maker->walk;
    sg_size truth = SG_APPLY(op, a, b);
    bool is_data =
        truth && walk->mode == SG_AS_VARIABLE && sg_freedoms_of(walk, truth) == 1U << SG_CALLERS;
    return is_data ? NULL : truth;
}

sg_size sg_calculate(const sg_tensor *tensor, sg_arithmetic op, sg_size a, sg_size b) {
    a = converted(tensor, a);
    if (op == SG_CONVERTED)
        return a;
    if (op == SG_POWER_OF && sg_is_integral(tensor->type) && sg_size_is_real(b) &&
        !sg_whole_number(b))
        return converted(tensor, sg_real_apply(SG_POW, sg_real_of(a, 53), b, 53));
    if (op == SG_POWER_OF && sg_is_integral(tensor->type))
        return wrapped(tensor, integer_power(a, sg_whole_number(b)));
    b = converted(tensor, b);
    if (tensor->type.kind == SG_FLOATS)
        return on_floats(tensor->maker->walk->sizes, op, a, b, significand_bits(tensor->type));
    if (tensor->type.kind == SG_BOOLEANS)
        return on_truths(op, a, b);
    return wrapped(tensor,
                   op == SG_TIMES ? sg_kept_product(tensor->maker, a, b) : on_integers(op, a, b));
}

typedef struct operation {
    sg_arithmetic op;
    const sg_tensor *a, *b, *condition;
} operation;

static sg_size operand(const sg_tensor *source, const sg_tensor *tensor, const sg_size *at) {
    return source ? sg_element(source, sg_broadcast_position(source, tensor, at)) : NULL;
}

static sg_size calculated_element(const sg_tensor *tensor, const sg_size *at) {
    const operation *self = tensor->recipe;
    sg_size a = operand(self->a, tensor, at), b = operand(self->b, tensor, at);
    if (!sg_op_compares(same_operators[self->op]))
        return sg_calculate(tensor, self->op, a, b);
    const sg_tensor *widest = self->a->type.kind == SG_FLOATS ? self->a : self->b;
    return compared(tensor, same_operators[self->op], a, b, significand_bits(widest->type));
}

static bool are_one_operand(const sg_tensor *a, const sg_tensor *b) {
    if (a == b || !a || !b || a->from_data || b->from_data || a->rank || b->rank)
        return a == b;
    double ends[2][2] = {{-INFINITY, INFINITY}, {-INFINITY, INFINITY}};
    for (size_t i = 0; i < 2; i++)
        sg_real_bounds(sg_real_of(sg_known_element(i ? b : a, sg_number(a->maker, 0)), 53),
                       &ends[i][0], &ends[i][1]);
    return ends[0][0] == ends[1][1] && ends[0][1] == ends[1][0] && fabs(ends[0][0]) < 1 << 30;
}

/* `y[x > 0] = z[x > 0]` computes its mask twice, and both have one count. */
static void recognise_test(sg_tensor *tensor, const operation *self) {
    sg_tensor *source = (sg_tensor *)self->a;
    for (size_t i = 0; i < source->tests.count && i < MOST_TESTS; i++) {
        const operation *other = source->tests.items[i]->recipe;
        if (other->op == self->op && are_one_operand(other->b, self->b)) {
            tensor->rearranged = source->tests.items[i]->rearranged;
            return;
        }
    }
    SG_PUSH(tensor->maker->work, source->tests, tensor);
}

void sg_follow_arithmetic(sg_tensor *tensor, sg_arithmetic op, const sg_tensor *a,
                          const sg_tensor *b) {
    bool is_cast = op == SG_CONVERTED && tensor->type.kind == SG_SIGNED && tensor->type.bits >= 32;
    if (tensor->from_data &&
        (tensor->type.kind == SG_FLOATS || (is_cast && a->type.kind == SG_FLOATS)))
        sg_bound_arithmetic(tensor, op, a, b);
    if (op == SG_CONVERTED && sg_is_integral(tensor->type))
        tensor->callers = a->callers;
    if (op == SG_TIMES && b && !a->from_data != !b->from_data &&
        sg_static_count(a->from_data ? b : a, SIZE_MAX) < 0)
        sg_use_callers_data(a->from_data ? a : b, SG_AS_MASK);
    if (op == SG_CONVERTED && (a->type.kind == SG_BOOLEANS || tensor->type.kind == SG_BOOLEANS))
        tensor->rearranged = a->rearranged;
    if (op != SG_NOT_FOLLOWED && (b || !sg_op_compares(same_operators[op])))
        sg_follow(tensor, a->from_data || (b && b->from_data), calculated_element,
                  &(operation){op, a, b, NULL}, sizeof(operation));
    if (tensor->rule == calculated_element && tensor->type.kind == SG_BOOLEANS &&
        tensor->from_data && tensor->rearranged.first == tensor)
        recognise_test(tensor, tensor->recipe);
}

static sg_size chosen_element(const sg_tensor *tensor, const sg_size *at) {
    const operation *self = tensor->recipe;
    sg_place yes = {self->a, sg_broadcast_position(self->a, tensor, at)};
    sg_place no = {self->b, sg_broadcast_position(self->b, tensor, at)};
    return converted(tensor,
                     sg_element_where(sg_ne(operand(self->condition, tensor, at), 0), yes, no));
}

void sg_follow_where(sg_tensor *tensor, const sg_tensor *condition, const sg_tensor *yes,
                     const sg_tensor *no) {
    sg_follow(tensor, condition->from_data || yes->from_data || no->from_data, chosen_element,
              &(operation){.a = yes, .b = no, .condition = condition}, sizeof(operation));
}
