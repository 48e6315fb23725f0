/* What the fuzz targets share. */
#ifndef SG_FUZZ_H
#define SG_FUZZ_H

#include "solver/lang/eval.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition);          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

typedef struct {
    const char *bytes;
    size_t size;
} fuzz_input;

/* Zeros once the input has run out. */
static inline unsigned take_byte(fuzz_input *input) {
    if (!input->size)
        return 0;
    input->size--;
    return (unsigned char)*input->bytes++;
}

/* Runs `body` on a `fuzz_input`. It may fail, but only with a message, and as a user can cause. */
static inline int fuzz(void (*body)(sg_work *, void *), const uint8_t *data, size_t size) {
    const int64_t budget = 200000000;
    sg_work work = {0};
    sg_work_begin(&work, sg_now() + budget);
    sg_status status = sg_try(&work, body, &(fuzz_input){(const char *)data, size});
    REQUIRE(status <= SG_LIMIT || status == SG_TIMEOUT);
    REQUIRE(status == SG_OK || work.error.message[0]);
    sg_work_free(&work);
    return 0;
}

/* Python's `==` on two values that exist, but a NaN equals a NaN. */
static inline bool same_value(sg_work *work, sg_value a, sg_value b) {
    if (a.kind == b.kind)
        return a.kind == SG_VALUE_INTEGER ? sg_int_equal(a.integer, b.integer)
                                          : a.real == b.real || (isnan(a.real) && isnan(b.real));
    double real = a.kind == SG_VALUE_REAL ? a.real : b.real;
    return isfinite(real) && real == floor(real) &&
           sg_int_equal(sg_int_from_double(work, real),
                        a.kind == SG_VALUE_REAL ? b.integer : a.integer);
}

#endif
