/* The functions that emitted C may need. Only those that it calls are written out. */
#ifndef SG_C_HELPERS_H
#define SG_C_HELPERS_H

#include "solver/base/text.h"

/* Each may call only those before it. */
typedef enum sg_helper {
    SG_MATH_H,
    SG_AS_INT,
    SG_SMALLER,
    SG_LARGER,
    SG_MAGNITUDE,
    SG_FLOOR_DIV_64,
    SG_FLOOR_MOD_64,
    SG_POWER_64,
    SG_GCD_64,
    SG_ISQRT_64,
    SG_BIT_LENGTH_64,
    SG_CAPPED_ADD,
    SG_CAPPED_MUL,
    SG_ROUNDED,
    SG_TRUE_DIVIDE,
    SG_COMPARE_REAL,
    SG_WIDE_OF,
    SG_WIDE_NARROW,
    SG_WIDE_ADD,
    SG_WIDE_NEG,
    SG_WIDE_MUL,
    SG_WIDE_COMPARE,
    SG_WIDE_MIN,
    SG_WIDE_MAX,
    SG_WIDE_ABS,
    SG_WIDE_AND,
    SG_WIDE_OR,
    SG_WIDE_XOR,
    SG_WIDE_DIVIDE,
    SG_WIDE_DIV,
    SG_WIDE_MOD,
    SG_WIDE_SHIFT,
    SG_WIDE_GCD,
    SG_WIDE_BIT_LENGTH,
    SG_WIDE_ISQRT,
    SG_WIDE_OF_REAL,
    SG_HELPER_COUNT
} sg_helper;

typedef struct sg_needs {
    uint64_t helpers; /* a bit for each */
    size_t bits;      /* in the widest magnitude that a `wide` has to hold */
} sg_needs;

static inline sg_needs sg_both_needs(sg_needs a, sg_needs b) {
    return (sg_needs){a.helpers | b.helpers, a.bits > b.bits ? a.bits : b.bits};
}

const char *sg_helper_name(sg_helper helper);

/* The includes, and the helpers with all that they call. */
void sg_write_c_prelude(sg_work *work, sg_text *text, sg_needs needs);

#endif
