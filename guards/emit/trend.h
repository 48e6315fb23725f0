/* Whether a test only gets truer, or only falser, as one symbol grows. */
#ifndef SG_TREND_H
#define SG_TREND_H

#include "guards/base/budget.h"

/* The bits say which changes may happen. */
typedef enum sg_trend {
    SG_FLAT,
    SG_RISING,
    SG_FALLING,
    SG_WAVERING
} sg_trend;

/* The trend of "the test holds" over all of `box`, a scope with finite bounds and no facts. It is
 * SG_WAVERING unless another is proved. Only its searches are held to the deadline `searching`. */
sg_trend sg_trend_of(sg_work *work, int64_t searching, const sg_scope *box, const sg_term *test,
                     size_t symbol);

#endif
