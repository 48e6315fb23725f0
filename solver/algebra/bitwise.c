/* `&`, `|` and `^` of several operands. These act on each bit alike, so an expression of them is a
 * truth table, and equals one sum of multiples of conjunctions of its operands. */
#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"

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

static void record(sg_algebra *algebra, const sg_bit_function *f) {
    SG_PUSH(algebra->work, algebra->bit_functions,
            sg_copy_in(algebra->work, &algebra->work->arena, f, sizeof *f));
}

sg_poly sg_bitwise(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b) {
    sg_bit_function left = function_of(algebra, a), right = function_of(algebra, b), both = {0};
    if (!add_operands(&both, &left) || !add_operands(&both, &right) || !is_worth_merging(&both)) {
        bool left_has_b = place_of(&left, b) < left.count;
        bool right_has_a = !left_has_b && place_of(&right, a) < right.count;
        if (!left_has_b)
            left = (sg_bit_function){.operands = {a}, .count = 1, .table = {false, true}};
        if (!right_has_a)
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
    record(algebra, &both);

    /* Smearing a number, as `a | a >> 1` does, keeps its length. */
    if (op == SG_BIT_OR && b.count && sg_at_least(algebra, b, 0) &&
        sg_at_least(algebra, sg_poly_sub(algebra, a, b), 0) &&
        !sg_bound_by_powers(algebra, a, b, both.value))
        sg_bit_length(algebra, a);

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

/* For any signs, a == b exactly when a ^ b == 0. That may be `x ^ y` for two of the operands. */
void sg_cancel_bits(sg_algebra *algebra, sg_poly *a, sg_poly *b) {
    if (!algebra->bit_functions.count)
        return;
    sg_bit_function left = function_of(algebra, *a), right = function_of(algebra, *b), both = {0};
    if (left.count + right.count == 2 || !add_operands(&both, &left) ||
        !add_operands(&both, &right))
        return;
    size_t rows = (size_t)1 << both.count, zeros = 0, kept = 0, count = 0;
    sg_poly sides[MOST_OPERANDS] = {sg_poly_small(0), sg_poly_small(0)};
    for (size_t row = 0; row < rows; row++)
        both.table[row] = bit_at(&left, &both, row) != bit_at(&right, &both, row);
    for (size_t i = 0; i < both.count; i++) {
        if (sg_poly_is(both.operands[i], 0)) {
            zeros |= (size_t)1 << i;
        } else if (both.table[(size_t)1 << i]) {
            kept |= (size_t)1 << i;
            sides[count++] = both.operands[i];
        }
    }
    for (size_t row = 0; row < rows; row++)
        if (count > 2 || (!(row & zeros) && both.table[row] != __builtin_parityl(row & kept)))
            return;
    *a = sides[0];
    *b = sides[1];
}

static bool is_multiple(sg_algebra *algebra, sg_poly p, sg_int unit) {
    return sg_int_divides(algebra->work, unit,
                          sg_int_gcd(algebra->work, sg_poly_content(algebra, p), p.constant));
}

/* A function of two symbolic operands that differs from `a` by a multiple of `unit`, which is a
 * power of two; or NULL. What is derived from it is kept for good, so no case may be open. */
static const sg_bit_function *function_within(sg_algebra *algebra, sg_poly a, sg_int unit) {
    sg_work *work = algebra->work;
    size_t count = algebra->bit_functions.count;
    if (!count || !a.count || algebra->open_cases || !sg_int_less(sg_int_of(1), unit) ||
        sg_int_bitwise(work, '&', unit, sg_int_plus(work, unit, -1)).small)
        return NULL;
    for (size_t i = count; i-- && i + FUNCTIONS_SEARCHED >= count;) {
        const sg_bit_function *f = algebra->bit_functions.items[i];
        if (f->count == 2 && f->operands[0].count && f->operands[1].count && f->value.count &&
            sg_poly_top(f->value)->kind == SG_BITS &&
            is_multiple(algebra, sg_poly_sub(algebra, a, f->value), unit))
            return f;
    }
    return NULL;
}

/* A shift moves every bit alike, so it commutes with the function. That is simpler if one operand
 * has all of its bits on one side of the cut. */
bool sg_shift_bits(sg_algebra *algebra, sg_poly a, sg_int unit, sg_poly *shifted) {
    const sg_bit_function *f = algebra->shifting_bits ? NULL : function_within(algebra, a, unit);
    if (!f)
        return false;
    sg_bit_function high = *f;
    bool simpler = false;
    algebra->shifting_bits = true;
    for (size_t i = 0; i < high.count; i++) {
        high.operands[i] = sg_quotient(algebra, f->operands[i], sg_poly_int(unit));
        simpler |= !high.operands[i].count || is_multiple(algebra, f->operands[i], unit);
    }
    if (simpler) {
        high.value = sum_of_conjunctions(algebra, &high);
        record(algebra, &high);
        *shifted = sg_poly_add(algebra, high.value,
                               sg_poly_shrink(algebra, sg_poly_sub(algebra, a, f->value), unit));
    }
    algebra->shifting_bits = false;
    return simpler;
}

/* A function that is 0 where its operands are gives its low bits from theirs, for any signs. */
void sg_note_low_bits(sg_algebra *algebra, sg_poly a, sg_int unit, sg_poly rest) {
    const sg_bit_function *f = function_within(algebra, a, unit);
    if (!f || f->table[0])
        return;
    sg_bit_function low = *f;
    for (size_t i = 0; i < low.count; i++)
        low.operands[i] = sg_remainder(algebra, f->operands[i], sg_poly_int(unit));
    low.value = rest;
    record(algebra, &low);
}
