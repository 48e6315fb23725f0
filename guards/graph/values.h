/* Following the values of tensors: shape arithmetic, and the positions that index a table.
 *
 * `sg_follow_...` says how each element of a tensor comes from others. Nothing is computed until an
 * element is asked for, at a position that may be a variable. Floats from the data are not
 * followed.
 */
#ifndef SG_GRAPH_VALUES_H
#define SG_GRAPH_VALUES_H

#include "guards/graph/tensor.h"

typedef SG_VECTOR(const sg_tensor *) sg_tensor_list;

/* Sets the rule, with a copy of its recipe. */
void sg_follow(sg_tensor *tensor, bool from_data, sg_element_rule *rule, const void *recipe,
               size_t recipe_size);

typedef struct sg_place {
    const sg_tensor *tensor;
    const sg_size *at;
} sg_place;

/* One of two elements. Each is worked out under the condition on which it is chosen. */
sg_size sg_element_where(sg_size condition, sg_place yes, sg_place no);

/* The position in `source` that broadcasts to `at` in `result`. */
const sg_size *sg_broadcast_position(const sg_tensor *source, const sg_tensor *result,
                                     const sg_size *at);

/* Where values start. */

/* One of the two is set. Both are NULL if the numbers cannot be had. */
typedef struct sg_numbers {
    const int64_t *integers;
    const double *reals;
} sg_numbers;

enum {
    SG_MOST_NUMBERS = 1 << 22 /* in a constant that is ever read */
};

typedef sg_numbers sg_number_loader(sg_work *work, const void *source, size_t count);

/* `load` is called when an element is first needed. */
void sg_follow_constant(sg_tensor *tensor, sg_number_loader *load, const void *source);

/* An input of the model. `name` is for the notes that say what is assumed of it. */
void sg_follow_input(sg_tensor *tensor, const char *name);

/* What the user says of an input's integers: `LO..HI`, `mask` or `full`. Fails with SG_INVALID on
 * any other text. */
void sg_state_values(sg_tensor *input, const char *values);

/* Without that, the first of these uses that the graph makes of an input decides. */
typedef enum sg_data_use {
    SG_AS_INDICES, /* which are the caller's to keep in range */
    SG_AS_MASK /* it is summed, or multiplies positions: it holds 0 and 1, with a 1 in each row */
} sg_data_use;

/* Does nothing unless the tensor holds an input's own elements. */
void sg_use_callers_data(const sg_tensor *tensor, sg_data_use use);
bool sg_is_callers_mask(const sg_tensor *tensor);

/* Row by row. */
void sg_follow_list(sg_tensor *tensor, sg_shape elements);
void sg_follow_range(sg_tensor *tensor, sg_size start, sg_size step);

/* Every element is `value`, as the tensor's type has it. */
void sg_follow_fill(sg_tensor *tensor, sg_size value);

/* Places along an axis of this extent, which the values of `source` choose. */
void sg_follow_choice_of_place(sg_tensor *tensor, const sg_tensor *source, sg_size extent);

/* Moving elements. */

/* A position along an axis of the source is start + step*at[axis], or `start` if `axis` is -1. */
typedef struct sg_stride {
    ptrdiff_t axis;
    sg_size start, step;
} sg_stride;

/* The strides of a copy of `source`. */
sg_stride *sg_plain_strides(const sg_tensor *source);
void sg_follow_strides(sg_tensor *tensor, const sg_tensor *source, const sg_stride *strides);
void sg_follow_broadcast(sg_tensor *tensor, const sg_tensor *source);
void sg_follow_reshape(sg_tensor *tensor, const sg_tensor *source);
void sg_follow_tile(sg_tensor *tensor, const sg_tensor *source);
void sg_follow_concat(sg_tensor *tensor, sg_tensor_list parts, size_t axis);

/* `before` has a size for each axis. `fill` is a scalar, or NULL if the edges are repeated. */
void sg_follow_pad(sg_tensor *tensor, const sg_tensor *source, const sg_size *before,
                   const sg_tensor *fill);

/* NumPy's `take`, and with `along` its `take_along_axis`. Negative indices count from the end. */
void sg_follow_take(sg_tensor *tensor, const sg_tensor *source, const sg_tensor *indices,
                    size_t axis, bool along);

/* NumPy's indexing by several tensors, for the axes after `batch` that they share with `source`. */
void sg_follow_positions(sg_tensor *tensor, const sg_tensor *source, sg_tensor_list columns,
                         size_t batch);
/* The elements on one side of a diagonal, and else 0. */
void sg_follow_triangle(sg_tensor *tensor, const sg_tensor *source, sg_size offset, bool upper);
/* `values` has the element for "off" and that for "on". */
void sg_follow_one_hot(sg_tensor *tensor, const sg_tensor *indices, const sg_tensor *values,
                       size_t axis);
/* The part of `source` from `start` along `axis`, which is dropped if `length` is NULL. */
sg_tensor *sg_piece(const sg_node *node, const sg_tensor *source, size_t axis, sg_size start,
                    sg_size length);
/* All of `yes` where the condition holds, and else all of `no`. */
void sg_follow_choice(sg_tensor *tensor, sg_size condition, const sg_tensor *yes,
                      const sg_tensor *no);
/* Each element is some element of `a` or of `b`, which may be NULL. */
void sg_follow_mixture(sg_tensor *tensor, const sg_tensor *a, const sg_tensor *b);

/* Arithmetic. */

typedef enum sg_arithmetic {
    SG_NOT_FOLLOWED,
    SG_PLUS,
    SG_MINUS,
    SG_TIMES,
    SG_OVER, /* on integers it rounds toward 0 */
    SG_FLOOR_OVER,
    SG_MODULO,    /* with the sign of the divisor */
    SG_REMAINDER, /* with the sign of the dividend */
    SG_POWER_OF,
    SG_LEAST,
    SG_MOST,
    SG_EQUAL,
    SG_UNEQUAL,
    SG_LESS,
    SG_AT_MOST,
    SG_GREATER,
    SG_AT_LEAST,
    SG_BOTH,
    SG_EITHER,
    SG_ONE_OF,
    SG_CONVERTED, /* this and the rest take one operand */
    SG_NEGATED,
    SG_INVERTED,
    SG_MAGNITUDE_OF,
    SG_SIGN_OF,
    SG_RECTIFIED,
    SG_ROUNDED_DOWN,
    SG_ROUNDED_UP,
    SG_ROUNDED,
    SG_RECIPROCAL,
    SG_ROOT_OF,
    SG_LOGARITHM,
    SG_EXPONENTIAL,
    SG_ARITHMETIC_COUNT
} sg_arithmetic;

/* The operands broadcast, and are converted to the tensor's type unless they are compared. */
void sg_follow_arithmetic(sg_tensor *tensor, sg_arithmetic op, const sg_tensor *a,
                          const sg_tensor *b);
void sg_follow_where(sg_tensor *tensor, const sg_tensor *condition, const sg_tensor *yes,
                     const sg_tensor *no);

/* One result, of the type of `tensor`. */
sg_size sg_calculate(const sg_tensor *tensor, sg_arithmetic op, sg_size a, sg_size b);

/* An integer as it is, a float that is always whole as an integer, and else NULL. */
sg_size sg_whole_number(sg_size value);

/* A scalar with this value. */
sg_tensor *sg_scalar(const sg_node *node, sg_element_type type, sg_size value);

/* Bounds on floats from the data, for the sizes that are computed from them. */

void sg_bound_floats(sg_tensor *tensor, double low, double high);
void sg_bound_arithmetic(sg_tensor *tensor, sg_arithmetic op, const sg_tensor *a,
                         const sg_tensor *b);

/* Reductions. */

/* `op` is SG_PLUS, SG_TIMES, SG_LEAST or SG_MOST. Bit i of `axes` is set if axis i is reduced. */
void sg_follow_reduction(sg_tensor *tensor, sg_arithmetic op, const sg_tensor *source,
                         uint64_t axes);
void sg_follow_running_sum(sg_tensor *tensor, const sg_tensor *source, size_t axis, bool exclusive);

/* How many elements are not 0. */
sg_size sg_count_nonzero(const sg_node *node, const sg_tensor *tensor);

/* How many of its `count` elements can differ. */
sg_size sg_most_distinct(const sg_tensor *tensor, sg_size count);
/* The positions of those `count` elements, along the axis `rows` of a matrix. */
void sg_follow_nonzero(sg_tensor *tensor, const sg_tensor *source, size_t rows);

/* Conditions on every element. */

/* Each index is below `extent`, and at least 0, or with `from_end` at least -`extent`. */
void sg_require_indices_by(const sg_node *node, sg_source source, const sg_tensor *indices,
                           sg_size extent, bool from_end);

static inline void sg_require_indices(const sg_node *node, const sg_tensor *indices, sg_size extent,
                                      bool from_end) {
    sg_require_indices_by(node, SG_SPECIFICATION, indices, extent, from_end);
}

/* `result` is the shape of the quotient: where that is empty, nothing is divided. */
void sg_require_divisors(const sg_node *node, const sg_tensor *divisors, sg_shape result);
void sg_require_true(const sg_node *node, const sg_tensor *truths);

#endif
