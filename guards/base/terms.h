/* Small ways to build terms and take them apart. */
#ifndef SG_GUARDS_TERMS_H
#define SG_GUARDS_TERMS_H

#include "solver/base/range.h"
#include "solver/lang/rewrite.h"

/* True exactly where `guard` is false or raises. */
const sg_term *sg_fails(sg_work *work, sg_terms *terms, const sg_term *guard);

/* `term op value`. */
const sg_term *sg_term_with(sg_work *work, sg_terms *terms, sg_op op, const sg_term *term,
                            sg_int value);

/* `factor*term + offset`, without a factor of 1 or an offset of 0. */
const sg_term *sg_term_linear(sg_work *work, sg_terms *terms, sg_int factor, const sg_term *term,
                              sg_int offset);

static inline const sg_term *sg_term_join(sg_work *work, sg_terms *terms, sg_op op,
                                          const sg_term_list *list) {
    return sg_term_apply(work, terms, op, list->items, list->count);
}

/* Adds `term >= min` and `term <= max`, each unless that bound is open. */
void sg_add_bound_tests(sg_work *work, sg_terms *terms, const sg_term *term, sg_int min, sg_int max,
                        sg_term_list *tests);

/* Adds conditions that together put the size `term` in `range`, beyond its being a size. */
void sg_add_range_tests(sg_work *work, sg_terms *terms, const sg_term *term, const sg_range *range,
                        sg_term_list *tests);

/* Adds the operands of a tree of `and`, from left to right. The tree holds where they all do. */
void sg_add_conjuncts(sg_work *work, const sg_term *term, sg_term_list *conjuncts);

/* factor*symbol + rest */
typedef struct sg_linear_form {
    sg_int factor;       /* 0 if the term is not of this form */
    const sg_term *rest; /* does not mention the symbol; NULL for 0 */
} sg_linear_form;

sg_linear_form sg_linear_in(sg_work *work, sg_terms *terms, const sg_term *term, size_t symbol);

/* factor*symbol + offset */
typedef struct sg_affine {
    size_t symbol;
    sg_int factor, offset;
} sg_affine;

bool sg_match_affine(sg_work *work, sg_terms *terms, const sg_term *term, sg_affine *affine);

/* The same, with a positive factor. */
bool sg_match_increasing(sg_work *work, sg_terms *terms, const sg_term *term, sg_affine *affine);

/* Turns bounds on such an expression into bounds on its symbol. */
void sg_affine_invert(sg_work *work, const sg_affine *affine, sg_int *min, sg_int *max);

/* Adds the term to a set of terms of one scope, and returns whether it was new. */
bool sg_term_set_add(sg_work *work, sg_table *set, const sg_term *term);

bool sg_list_has(const sg_index_list *list, size_t index);

/* Every size: 0 to 2^63-1. */
static inline sg_range sg_all_sizes(void) {
    return sg_range_between(sg_int_of(0), sg_int_of(INT64_MAX));
}

static inline bool sg_range_has_gaps(const sg_range *range) {
    return sg_int_less(sg_int_of(1), range->modulus);
}

/* Whether no size above the range would fit its congruence. */
static inline bool sg_range_open_above(sg_work *work, const sg_range *range) {
    sg_int step = sg_int_max(range->modulus, sg_int_of(1));
    return sg_int_less(sg_int_of(INT64_MAX), sg_int_add(work, range->max, step));
}

#endif
