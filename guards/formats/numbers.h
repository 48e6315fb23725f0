/* The elements of a stored tensor. */
#ifndef SG_READ_NUMBERS_H
#define SG_READ_NUMBERS_H

#include "guards/graph/values.h"

/* `count` little-endian elements of a type whose values are followed. */
sg_numbers sg_numbers_of_bytes(sg_work *work, sg_element_type type, const char *bytes,
                               size_t count);

/* The integers, unless one is unsigned and too large for its `int64_t`. */
sg_numbers sg_numbers_if_signed(sg_element_type type, const int64_t *integers, size_t count);

#endif
