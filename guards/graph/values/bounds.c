/* Bounds on floats from the data. NaN is not valid data. */
#include "guards/graph/values.h"

#include <math.h>

typedef struct interval {
    double low, high;
} interval;

void sg_bound_floats(sg_tensor *tensor, double low, double high) {
    tensor->has_bounds = !isnan(low) && !isnan(high);
    tensor->low = low;
    tensor->high = high;
}

static interval bounds_of(const sg_tensor *tensor) {
    if (tensor->has_bounds || tensor->type.kind == SG_BOOLEANS)
        return tensor->has_bounds ? (interval){tensor->low, tensor->high} : (interval){0, 1};
    interval found = {-INFINITY, INFINITY};
    if (!tensor->from_data && sg_static_count(tensor, 1) == 1)
        sg_real_bounds(sg_real_of(sg_known_element(tensor, sg_number(tensor->maker, 0)), 53),
                       &found.low, &found.high);
    return found;
}

/* Only results that rounding cannot move past are given: signs, and the operands' own bounds. */
static interval result_of(sg_arithmetic op, interval a, interval b) {
    bool is_positive = a.low >= 0 && b.low >= 0;
    switch (op) {
    case SG_PLUS:
        return (interval){is_positive ? fmax(a.low, b.low) : -INFINITY, INFINITY};
    case SG_TIMES:
    case SG_OVER:
        return (interval){is_positive ? 0 : -INFINITY, INFINITY};
    case SG_LEAST:
        return (interval){fmin(a.low, b.low), fmin(a.high, b.high)};
    case SG_MOST:
        return (interval){fmax(a.low, b.low), fmax(a.high, b.high)};
    case SG_RECTIFIED:
        return (interval){fmax(a.low, 0), fmax(a.high, 0)};
    case SG_CONVERTED:
    case SG_ROUNDED_DOWN:
    case SG_ROUNDED_UP:
    case SG_ROUNDED:
        return (interval){floor(a.low), ceil(a.high)};
    case SG_MAGNITUDE_OF:
    case SG_EXPONENTIAL:
    case SG_ROOT_OF:
        return (interval){0, INFINITY};
    default:
        return (interval){-INFINITY, INFINITY};
    }
}

/* Most floats have no bounds, and their constant operands then stay unread. */
void sg_bound_arithmetic(sg_tensor *tensor, sg_arithmetic op, const sg_tensor *a,
                         const sg_tensor *b) {
    bool selects = op == SG_LEAST || op == SG_MOST;
    if (b && !selects && !a->has_bounds && !b->has_bounds)
        return;
    interval result = result_of(op, bounds_of(a), bounds_of(b ? b : a));
    if (fabs(result.low) < 1 << 24 || fabs(result.high) < 1 << 24)
        sg_bound_floats(tensor, fabs(result.low) < 1 << 24 ? result.low : -INFINITY,
                        fabs(result.high) < 1 << 24 ? result.high : INFINITY);
}
