/* Floats as integer arithmetic where that is exact, and as bounds where it is not. */
#ifndef SG_FLOATS_H
#define SG_FLOATS_H

#include "solver/algebra/meaning.h"

sg_meaning sg_float_constant(sg_algebra *algebra, double value);

/* An operator that takes or may give a float. If it is `always_reached`, it is assumed not to
 * raise. */
sg_meaning sg_float_operation(sg_algebra *algebra, const sg_term *term,
                              const sg_meaning *const *args, bool always_reached);

sg_meaning sg_float_choice(sg_algebra *algebra, sg_formula *condition, const sg_meaning *yes,
                           const sg_meaning *no);
sg_formula *sg_float_truth(sg_algebra *algebra, const sg_meaning *number);

#endif
