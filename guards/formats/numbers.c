#include "guards/formats/numbers.h"

#include <endian.h>
#include <string.h>

sg_numbers sg_numbers_if_signed(sg_element_type type, const int64_t *integers, size_t count) {
    for (size_t i = 0; type.kind == SG_UNSIGNED && i < count; i++)
        if (integers[i] < 0)
            return (sg_numbers){0};
    return (sg_numbers){.integers = integers};
}

sg_numbers sg_numbers_of_bytes(sg_work *work, sg_element_type type, const char *bytes,
                               size_t count) {
    size_t width = (size_t)type.bits / 8;
    int64_t *integers = SG_NEW(work, int64_t, type.kind == SG_FLOATS ? 0 : count);
    double *reals = SG_NEW(work, double, type.kind == SG_FLOATS ? count : 0);
    uint64_t sign = type.kind == SG_SIGNED ? (uint64_t)1 << (type.bits - 1) : 0;
    for (size_t i = 0; i < count; i++) {
        union {
            uint64_t bits;
            double real;
        } wide = {0};
        memcpy(&wide.bits, bytes + i * width, width);
        wide.bits = le64toh(wide.bits);
        union {
            uint32_t bits;
            float real;
        } narrow = {(uint32_t)wide.bits};
        if (type.kind == SG_FLOATS)
            reals[i] = width == sizeof(float) ? narrow.real : wide.real;
        else
            integers[i] = (int64_t)((wide.bits ^ sign) - sign);
    }
    return type.kind == SG_FLOATS ? (sg_numbers){.reals = reals}
                                  : sg_numbers_if_signed(type, integers, count);
}
