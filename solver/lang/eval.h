/* The meaning of a term at a point, exactly as Python computes it. Every other stage is tested
 * against this one. A point is an array with one integer for each symbol of the scope. */
#ifndef SG_EVAL_H
#define SG_EVAL_H

#include "solver/lang/tape.h"

typedef enum sg_value_kind {
    SG_VALUE_INTEGER, /* truths included */
    SG_VALUE_REAL,
    SG_VALUE_RAISES,
    SG_VALUE_UNKNOWN, /* wider than the limit, or complex: nothing may be concluded */
} sg_value_kind;

typedef struct sg_value {
    sg_value_kind kind;
    union {
        sg_int integer;
        double real;
    };
} sg_value;

static inline bool sg_value_exists(sg_value value) {
    return value.kind <= SG_VALUE_REAL;
}

static inline bool sg_value_true(sg_value value) {
    return value.kind == SG_VALUE_INTEGER ? value.integer.small != 0
                                          : value.kind == SG_VALUE_REAL && value.real != 0;
}

static inline bool sg_value_false(sg_value value) {
    return sg_value_exists(value) && !sg_value_true(value);
}

sg_value sg_eval(sg_work *work, const sg_term *term, const sg_int *point);

/* Evaluates the steps from `first` up to `end` into `values`, which has one item for each step of
 * the tape and already holds the earlier ones. Use it to evaluate one term at many points. */
void sg_eval_steps(sg_work *work, const sg_tape *tape, size_t first, size_t end,
                   const sg_int *point, sg_value *values);

/* The operator of `term`, which is not a symbol, on `values[args[0]]`, `values[args[1]]`... */
sg_value sg_eval_operator(sg_work *work, const sg_term *term, const sg_value *values,
                          const uint32_t *args);

/* A finite double as an exact fraction in lowest terms; `bottom` is a power of two. */
void sg_real_as_ratio(sg_work *work, double value, sg_int *top, sg_int *bottom);

#endif
