/* What a Reshape needs beyond a count of elements: how its axes were meant to line up. */
#ifndef SG_ONNX_REGROUPING_H
#define SG_ONNX_REGROUPING_H

#include "guards/graph/onnx/rules.h"

/* The condition that the code was written for, where the counts of `x` and `target` may also agree
 * by accident; or NULL. `wild` is the place of a -1, which the target has as 1, or SIZE_MAX. */
sg_size sg_meant_regrouping(const sg_node *node, const sg_tensor *x, sg_shape target, size_t wild);

/* That the two have as many elements, said of single factors; or NULL if that would say more. */
sg_size sg_equal_by_factors(const sg_node *node, const sg_tensor *x, sg_shape target);

#endif
