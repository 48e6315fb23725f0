/* What the algebra knows of a float: the ratio of polynomials that it is, or is near. */
#ifndef SG_RATIO_H
#define SG_RATIO_H

#include "solver/algebra/meaning.h"
#include "solver/algebra/span.h"

enum {
    SG_WIDEST_BOTTOM = 900, /* which keeps a nonzero ratio far from underflow */
    SG_WIDEST_LOGARITHM = 36,
    SG_MOST_ROUNDINGS = 8
};

typedef enum sg_float_model {
    SG_UNMODELLED,
    SG_EXACT,     /* top/bottom, with |top| <= 2^53 and a power of two as the bottom */
    SG_WHOLE,     /* top, an integer that may be too wide to convert exactly */
    SG_NEAREST,   /* the double nearest to top/bottom */
    SG_CLOSE,     /* top/bottom times a factor within roundings/2^52 of 1; or infinite */
    SG_ROOT,      /* the square root of top, which is in [0, 2^52) */
    SG_NEAR_ROOT, /* the square root of top >= 0, to within twice the library's error */
    SG_LOGARITHM, /* math.log2(top), for top below 2^SG_WIDEST_LOGARITHM */
} sg_float_model;

struct sg_float {
    sg_float_model model;
    sg_poly top, bottom; /* a constant bottom is positive */
    int roundings;
    sg_span span;
};

static inline bool sg_is_ratio(const sg_float *a) {
    return a->model != SG_UNMODELLED && a->model != SG_ROOT && a->model != SG_NEAR_ROOT &&
           a->model != SG_LOGARITHM;
}

/* Whether |p| < 2^bits. */
bool sg_narrower_than(sg_algebra *algebra, sg_poly p, size_t bits);

/* Whether it is a short ratio with a positive bottom, and so far from overflow and underflow that
 * an operation on two such floats meets neither. */
bool sg_is_tame(sg_algebra *algebra, const sg_float *a);

/* Whether the float is on the same side as its ratio of every multiple of 1/unit. */
bool sg_keeps_its_side(sg_algebra *algebra, const sg_float *a, sg_int unit);

/* The meaning of `term`, which is SG_FLOOR, SG_CEIL, SG_TRUNC or SG_ROUND of `a`. */
sg_meaning sg_round_float(sg_algebra *algebra, const sg_term *term, const sg_float *a);

#endif
