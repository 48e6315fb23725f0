/* Canonical sizes over one long-lived algebra: sizes with one normal form are one pointer.
 *
 * A size is an integer, a truth (which counts as 0 or 1) or a float. NULL is a size that is not
 * known, and whatever is computed from NULL is NULL. A result is right wherever all that is assumed
 * holds, so what is computed inside a case means nothing outside of it. An operation that is too
 * large for the algebra fails with SG_GAVE_UP. */
#ifndef SG_SIZE_H
#define SG_SIZE_H

#include "solver/base/range.h"
#include "solver/lang/rewrite.h"
#include "solver/search.h"

typedef struct sg_sizes sg_sizes;
typedef const struct sg_size_value *sg_size;

/* The scope gains terms, and may gain symbols at any time. Its facts are not looked at. */
sg_sizes *sg_sizes_new(sg_work *work, sg_scope *scope);

sg_size sg_size_int(sg_sizes *sizes, sg_int value);
sg_size sg_size_small(sg_sizes *sizes, int64_t value);
sg_size sg_size_truth(sg_sizes *sizes, bool value);
sg_size sg_size_symbol(sg_sizes *sizes, size_t index);

/* `term` is an integer or a truth of the builder's scope. */
sg_size sg_size_of_term(sg_sizes *sizes, const sg_term *term);

/* A short term with the same value. It is no float. */
const sg_term *sg_size_term(sg_size size);

/* The indices of the symbols that it mentions. */
sg_index_list sg_size_symbols(sg_size size);

/* `size` with `value` in place of a symbol. `value` must lie within the symbol's bounds. */
sg_size sg_size_substitute(sg_size size, size_t symbol, sg_size value);

/* The same value, built again under what is assumed now. */
sg_size sg_size_refreshed(sg_size size);

/* Whether it is one integer that fits a word, as far as its range shows. */
bool sg_size_constant(sg_size size, int64_t *value);
bool sg_size_is(sg_size size, int64_t value);
sg_range sg_size_range(sg_size size);

/* Whichever has the plainer form; `a` in a tie. */
sg_size sg_size_plainer(sg_size a, sg_size b);

/* An operand is a size or a C integer. At least one of the two is a size. */
typedef struct sg_size_operand {
    sg_size size;
    int64_t number;
    bool is_number;
} sg_size_operand;

static inline sg_size_operand sg_operand_of_size(sg_size size) {
    return (sg_size_operand){.size = size};
}

static inline sg_size_operand sg_operand_of_number(int64_t number) {
    return (sg_size_operand){.number = number, .is_number = true};
}

#define SG_OPERAND(a) _Generic((a), sg_size : sg_operand_of_size, default : sg_operand_of_number)(a)

/* On integers and truths, with Python's meaning. A division by 0 has some value, and never raises.
 * Takes sums, products, `//`, `%`, minima, maxima, bit operations, comparisons, `and` and `or`. */
sg_size sg_size_apply(sg_op op, sg_size_operand left, sg_size_operand right);
sg_size sg_size_difference(sg_size_operand a, sg_size_operand b);
sg_size sg_size_choice(sg_size condition, sg_size_operand if_true, sg_size_operand if_false);
sg_size sg_not(sg_size truth);

#define SG_APPLY(op, a, b) sg_size_apply(op, SG_OPERAND(a), SG_OPERAND(b))
#define sg_add(a, b) SG_APPLY(SG_ADD, a, b)
#define sg_sub(a, b) sg_size_difference(SG_OPERAND(a), SG_OPERAND(b))
#define sg_mul(a, b) SG_APPLY(SG_MUL, a, b)
#define sg_div(a, b) SG_APPLY(SG_FLOOR_DIV, a, b)
#define sg_mod(a, b) SG_APPLY(SG_MOD, a, b)
#define sg_min(a, b) SG_APPLY(SG_MIN, a, b)
#define sg_max(a, b) SG_APPLY(SG_MAX, a, b)
#define sg_eq(a, b) SG_APPLY(SG_EQ, a, b)
#define sg_ne(a, b) SG_APPLY(SG_NE, a, b)
#define sg_lt(a, b) SG_APPLY(SG_LT, a, b)
#define sg_le(a, b) SG_APPLY(SG_LE, a, b)
#define sg_gt(a, b) SG_APPLY(SG_GT, a, b)
#define sg_ge(a, b) SG_APPLY(SG_GE, a, b)
#define sg_and(a, b) SG_APPLY(SG_AND, a, b)
#define sg_or(a, b) SG_APPLY(SG_OR, a, b)
#define sg_if(condition, yes, no) sg_size_choice(condition, SG_OPERAND(yes), SG_OPERAND(no))

/* a/b rounded up, and rounded toward 0. */
sg_size sg_ceil_div(sg_size a, sg_size b);
sg_size sg_trunc_div(sg_size a, sg_size b);

/* Takes a truth to hold until the open case is closed. Returns false if the algebra then sees that
 * no point is left; nothing may be built or assumed after that until the case is closed. */
bool sg_size_assume(sg_size truth);

/* A stamp tells whether the case that was open when it was made is open still. */
typedef struct sg_stamp {
    uint32_t depth, serial;
} sg_stamp;

sg_stamp sg_sizes_stamp(const sg_sizes *sizes);
bool sg_sizes_current(const sg_sizes *sizes, sg_stamp stamp);
void sg_sizes_open(sg_sizes *sizes);

/* Closes the cases that were opened after the stamp was made. */
void sg_sizes_return(sg_sizes *sizes, sg_stamp stamp);

/* Whether the truth is plainly true, or was assumed. It costs nothing. */
bool sg_size_holds(sg_size truth);

/* Whether the cheap stages of the solver prove it from what is assumed. */
bool sg_size_proved(sg_size truth);

/* Looks for a point where the goal and all that is assumed hold, with Z3 if need be. */
sg_finding sg_size_search(sg_size goal);

/* Floats of 24 or 53 `bits`, rounded as IEEE 754 says. Some are known only by their bounds. */
bool sg_size_is_real(sg_size size);
sg_size sg_size_real(sg_sizes *sizes, double value);
sg_size sg_real_of(sg_size size, int bits);

/* Takes SG_ADD, SG_MUL, SG_TRUE_DIV, SG_POW, SG_MIN, SG_MAX and comparisons. */
sg_size sg_real_apply(sg_op op, sg_size left, sg_size right, int bits);

/* Takes the index of SG_MATH_SQRT, SG_MATH_EXP, SG_MATH_LOG or SG_MATH_LOG2. */
sg_size sg_real_math(size_t function, sg_size size, int bits);
sg_size sg_real_choice(sg_size condition, sg_size yes, sg_size no);

/* SG_FLOOR, SG_CEIL, SG_TRUNC or SG_ROUND. The first gives an integer, or NULL if only bounds are
 * known; the second gives a float; the third bounds the integer. */
sg_size sg_real_to_integer(sg_op op, sg_size size);
sg_size sg_real_rounded(sg_op op, sg_size a, int bits);
sg_range sg_real_range(sg_op op, sg_size a);

/* Leaves both alone if the size is NULL. */
void sg_real_bounds(sg_size a, double *low, double *high);

/* Is told of each size without an upper bound that is taken to be below 2^bits, and so exact as a
 * float. */
typedef void sg_small_watcher(void *data, sg_size size, int bits);
void sg_sizes_watch_small(sg_sizes *sizes, sg_small_watcher *watcher, void *data);

/* Whether the range reaches as far as a size that was given no bound. */
static inline bool sg_range_is_open(const sg_range *range) {
    return sg_int_bits(range->min) > 56 || sg_int_bits(range->max) > 56;
}

#endif
