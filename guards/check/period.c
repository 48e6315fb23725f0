#include "guards/check/period.h"

#include <math.h>

enum {
    MAX_DENOMINATOR = 1024
};

int64_t sg_common_period(sg_work *work, int64_t a, int64_t b) {
    int64_t multiple = a / sg_int_gcd(work, sg_int_of(a), sg_int_of(b)).small * b;
    return multiple <= SG_MAX_PERIOD ? multiple : a;
}

/* The smallest count of `number` that is whole, or 1 if there is no small one. */
static int64_t denominator(double number) {
    for (int64_t count = 1; count <= MAX_DENOMINATOR; count++) {
        double multiple = number * (double)count;
        if (fabs(multiple - nearbyint(multiple)) < 1e-9)
            return count;
    }
    return 1;
}

/* By how much an operand that stands still lengthens the period of the one that moves. */
static int64_t stretch(sg_op op, size_t place, sg_value operand) {
    bool divides = place == 1 && (op == SG_FLOOR_DIV || op == SG_MOD || op == SG_TRUE_DIV);
    if (operand.kind == SG_VALUE_REAL)
        return op == SG_MUL                   ? denominator(operand.real)
               : divides && operand.real != 0 ? denominator(1 / operand.real)
                                              : 1;
    if (operand.kind != SG_VALUE_INTEGER || sg_int_bits(operand.integer) > 30)
        return 1;
    int64_t value = operand.integer.small;
    if ((divides || op == SG_GCD || op == SG_LCM) && value)
        return value < 0 ? -value : value;
    if (op == SG_SHIFT_RIGHT && place == 1 && value >= 0 && value < 30)
        return (int64_t)1 << value;
    if (op == SG_BIT_AND || op == SG_BIT_OR || op == SG_BIT_XOR)
        return (int64_t)1 << sg_int_bits(operand.integer);
    return 1;
}

int64_t sg_period(sg_work *work, const sg_tape *tape, const sg_value *values, const bool *moves) {
    int64_t *periods = SG_NEW(work, int64_t, tape->count); /* 0 for a step that stands still */
    for (size_t i = 0; i < tape->count; i++) {
        const sg_term *term = tape->steps[i].term;
        const uint32_t *args = tape->steps[i].args;
        int64_t period = term->op == SG_SYMBOL && moves[term->index];
        for (size_t arg = 0; arg < term->count; arg++)
            if (periods[args[arg]])
                period = sg_common_period(work, periods[args[arg]], period ? period : 1);
        for (size_t arg = 0; period && arg < term->count; arg++) {
            int64_t factor = periods[args[arg]] ? 1 : stretch(term->op, arg, values[args[arg]]);
            if (period * factor <= SG_MAX_PERIOD)
                period *= factor;
        }
        periods[i] = period;
        sg_tick(work, 1 + term->count);
    }
    return periods[tape->roots[0]] ? periods[tape->roots[0]] : 1;
}
