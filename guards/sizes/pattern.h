/* The values of one size at which a test holds, in words. */
#ifndef SG_PATTERN_H
#define SG_PATTERN_H

#include "solver/base/range.h"
#include "solver/lang/scope.h"

/* "multiples of 32, from 32 up", "1 to 8", "only 3". */
const char *sg_range_in_words(sg_work *work, const sg_range *range);

/* The test mentions only this symbol, which the scope confines to `range`. The words are proved to
 * name just the values at which it holds. NULL if there are no short ones. Sets `period` to that
 * of the values, if they have one. */
const char *sg_pattern_in_words(sg_work *work, const sg_scope *scope, size_t symbol,
                                const sg_range *range, const sg_term *test, int64_t *period);

/* "a", "a and b", "a, b and c". */
const char *sg_listed(sg_work *work, const sg_strings *items, const char *last_joint);

#endif
