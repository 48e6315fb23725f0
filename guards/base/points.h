/* The smallest and largest points at which a goal is true, by bisection over searches. */
#ifndef SG_POINTS_H
#define SG_POINTS_H

#include "solver/base/range.h"
#include "solver/search.h"

sg_int *sg_copy_point(sg_work *work, const sg_scope *scope, const sg_int *point);

/* Replaces `*point`, at which `goal` is true, with ever smaller such points: each symbol in turn
 * comes as near to 0 as it can, and is negative only if it must be. Safe inside `sg_run_on`. */
void sg_shrink_in_order(sg_work *work, const sg_scope *scope, const sg_term *goal,
                        const sg_int **point, bool last_first);

static inline void sg_shrink(sg_work *work, const sg_scope *scope, const sg_term *goal,
                             const sg_int **point) {
    sg_shrink_in_order(work, scope, goal, point, false);
}

/* The same, where a negative value that is nearer to 0 goes before a positive one. Returns whether
 * it is proved that no point comes earlier. */
bool sg_shrink_to_zero(sg_work *work, const sg_scope *scope, const sg_term *goal,
                       const sg_int **point);

/* A range that holds every value of a bounded symbol at which `goal` is true, as `point` is. If
 * every search ends, the bounds are reached and the modulus is the largest. */
sg_range sg_tight_range(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t symbol,
                        const sg_int *point);

/* Replaces `*point` with one at which a bounded symbol is as small, or as large, as was found.
 * Returns a value that it is proved not to pass. */
sg_int sg_push_symbol(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t symbol,
                      bool upwards, const sg_int **point);

/* Only the lower bound of that range. */
sg_int sg_tight_min(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t symbol,
                    const sg_int *point);

/* Looks for a point at which the symbol does not have this value. */
sg_finding sg_search_other_value(sg_work *work, const sg_scope *scope, size_t symbol, sg_int value);

static inline bool sg_symbol_fixed(const sg_symbol *symbol) {
    return sg_int_equal(sg_symbol_low(symbol), sg_symbol_high(symbol));
}

#endif
