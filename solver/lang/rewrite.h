/* Terms made from other terms. */
#ifndef SG_REWRITE_H
#define SG_REWRITE_H

#include "solver/lang/tape.h"

/* Copies `term`, from any scope, into `terms`, with `replacements[i]` for its symbol i. */
const sg_term *sg_substitute(sg_work *work, sg_terms *terms, const sg_term *term,
                             const sg_term *const *replacements);

/* Copies one step of a tape that is no symbol, given the `copies` of the steps before it. */
const sg_term *sg_copy_step(sg_work *work, sg_terms *terms, const sg_step *step,
                            const sg_term *const *copies);

/* A truth that never raises, and is true exactly where `term` has a value. */
const sg_term *sg_defined(sg_work *work, sg_terms *terms, const sg_term *term);

/* A term that never raises, and is true exactly where `term` has a value that is true. */
const sg_term *sg_holds(sg_work *work, sg_terms *terms, const sg_term *term);

/* The same as `sg_defined`, but it takes no integer to be too large for a float, and no float to be
 * infinite. So it fails where a divisor is 0 or an argument is outside a function's domain. */
const sg_term *sg_in_domain(sg_work *work, sg_terms *terms, const sg_term *term);

/* C's `a / b` for SG_FLOOR_DIV, and its `a % b` for SG_MOD, on integers: they round towards 0. */
const sg_term *sg_truncated(sg_work *work, sg_terms *terms, sg_op op, const sg_term *a,
                            const sg_term *b);

typedef SG_VECTOR(size_t) sg_index_list;

/* The symbols that `term` mentions, each once, in the order in which it does. */
sg_index_list sg_symbols_of(sg_work *work, const sg_term *term);

/* Whether `term` has no symbols and an integer value. */
bool sg_constant_value(sg_work *work, const sg_term *term, sg_int *value);

#endif
