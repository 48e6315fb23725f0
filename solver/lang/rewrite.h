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

typedef SG_VECTOR(size_t) sg_index_list;

/* The symbols that `term` mentions, each once, in the order in which it does. */
sg_index_list sg_symbols_of(sg_work *work, const sg_term *term);

/* Whether `term` has no symbols and an integer value. */
bool sg_constant_value(sg_work *work, const sg_term *term, sg_int *value);

#endif
