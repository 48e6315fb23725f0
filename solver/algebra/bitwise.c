/* `&`, `|` and `^` of several operands. These act on each bit alike, so an expression of them is a
 * truth table, and equals one sum of multiples of conjunctions of its operands. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/poly.h"

enum {
    MOST_OPERANDS = 4,
    ROWS = 1 << MOST_OPERANDS,
    FUNCTIONS_SEARCHED = 64
};

struct sg_bit_function {
    sg_poly value;
    sg_poly operands[MOST_OPERANDS];
    size_t count;
    bool table[ROWS]; /* bit i of a row's number is the bit of operand i */
};

static sg_poly inverted(sg_algebra *algebra, sg_poly p) {
    return sg_poly_sub(algebra, sg_poly_small(-1), p);
}

static sg_bit_function function_of(sg_algebra *algebra, sg_poly p) {
    size_t count = algebra->bit_functions.count;
    sg_poly opposite = inverted(algebra, p);
    for (size_t i = count > FUNCTIONS_SEARCHED ? count - FUNCTIONS_SEARCHED : 0;
         p.count && i < count; i++) {
        sg_bit_function known = *algebra->bit_functions.items[i];
        bool inverts = sg_poly_equal(known.value, opposite);
        for (size_t row = 0; inverts && row < ROWS; row++)
            known.table[row] = !known.table[row];
        if (inverts || sg_poly_equal(known.value, p))
            return known;
    }
    bool inverts = p.count && sg_reads_as_inverted(algebra, p);
    return (sg_bit_function){
        .operands = {inverts ? opposite : p}, .count = 1, .table = {inverts, !inverts}};
}

static size_t place_of(const sg_bit_function *f, sg_poly operand) {
    size_t place = 0;
    while (place < f->count && !sg_poly_equal(f->operands[place], operand))
        place++;
    return place;
}

/* Keeps the operands in one order, so that equal conjunctions get one atom. */
static bool add_operands(sg_bit_function *to, const sg_bit_function *from) {
    for (size_t i = 0; i < from->count; i++) {
        if (place_of(to, from->operands[i]) < to->count)
            continue;
        if (to->count == MOST_OPERANDS)
            return false;
        size_t place = to->count++;
        for (; place && sg_poly_precedes(from->operands[i], to->operands[place - 1]); place--)
            to->operands[place] = to->operands[place - 1];
        to->operands[place] = from->operands[i];
    }
    return true;
}

/* With a constant mask and several others, the arithmetic of each side says more. */
static bool is_worth_merging(const sg_bit_function *f) {
    size_t constants = 0;
    for (size_t i = 0; i < f->count; i++)
        constants += !f->operands[i].count;
    return !constants || f->count - constants <= 1;
}

static bool bit_at(const sg_bit_function *part, const sg_bit_function *whole, size_t row) {
    size_t own = 0;
    for (size_t i = 0; i < part->count; i++)
        own |= (row >> place_of(whole, part->operands[i]) & 1) << i;
    return part->table[own];
}

/* The empty conjunction has every bit, so it is -1. */
static sg_poly conjunction(sg_algebra *algebra, const sg_bit_function *f, size_t subset) {
    sg_poly all = sg_poly_small(-1);
    for (int constants = 1; constants >= 0; constants--)
        for (size_t i = 0; i < f->count; i++)
            if (subset >> i & 1 && (f->operands[i].count == 0) == constants)
                all =
                    sg_poly_is(all, -1) ? f->operands[i] : sg_bit_and(algebra, all, f->operands[i]);
    return all;
}

/* Inclusion and exclusion turn the table into coefficients. The sum has the table's bit in every
 * place, and is linear in the bits, so it equals the function. */
static sg_poly sum_of_conjunctions(sg_algebra *algebra, const sg_bit_function *f) {
    size_t rows = (size_t)1 << f->count;
    int64_t coefficients[ROWS] = {0};
    for (size_t row = 0; row < rows; row++)
        coefficients[row] = f->table[row];
    for (size_t bit = 1; bit < rows; bit *= 2)
        for (size_t row = 0; row < rows; row++)
            coefficients[row] -= row & bit ? coefficients[row ^ bit] : 0;
    sg_poly sum = sg_poly_small(0);
    for (size_t row = 0; row < rows; row++)
        if (coefficients[row])
            sum = sg_poly_combine(algebra, sg_int_of(1), sum, sg_int_of(coefficients[row]),
                                  conjunction(algebra, f, row));
    return sum;
}

sg_poly sg_bitwise(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b) {
    sg_bit_function left = function_of(algebra, a), right = function_of(algebra, b), both = {0};
    if (!add_operands(&both, &left) || !add_operands(&both, &right) || !is_worth_merging(&both)) {
        left = (sg_bit_function){.operands = {a}, .count = 1, .table = {false, true}};
        right = (sg_bit_function){.operands = {b}, .count = 1, .table = {false, true}};
        both.count = 0;
        add_operands(&both, &left);
        add_operands(&both, &right);
    }
    for (size_t row = 0; row < (size_t)1 << both.count; row++) {
        bool x = bit_at(&left, &both, row), y = bit_at(&right, &both, row);
        both.table[row] = op == SG_BIT_AND ? x && y : op == SG_BIT_OR ? x || y : x != y;
    }
    both.value = sum_of_conjunctions(algebra, &both);
    SG_PUSH(algebra->work, algebra->bit_functions,
            sg_copy_in(algebra->work, &algebra->work->arena, &both, sizeof both));

    /* a | b == a + b - (a & b), and a ^ b == a + b - 2*(a & b). */
    sg_poly common = op == SG_BIT_AND
                         ? both.value
                         : sg_poly_sub(algebra, sg_poly_add(algebra, a, b), both.value);
    if (op != SG_BIT_XOR ||
        (sg_int_divides(algebra->work, sg_int_of(2), sg_poly_content(algebra, common)) &&
         sg_int_divides(algebra->work, sg_int_of(2), common.constant)))
        sg_describe_bit_and(algebra, a, b,
                            sg_poly_shrink(algebra, common, sg_int_of(op == SG_BIT_XOR ? 2 : 1)));
    return both.value;
}
