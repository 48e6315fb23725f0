/* What the solver refuses with SG_LIMIT. docs/operation.md lists these for users. */
#ifndef SG_LIMITS_H
#define SG_LIMITS_H

enum {
    SG_MAX_NESTING = 2000, /* brackets, calls and prefix operators in one expression */
    SG_MAX_INTEGER_BITS = 65536,
    SG_MAX_SYMBOLS = 250000,      /* in one scope */
    SG_MAX_FACTS = 250000,        /* assumptions and derived dimensions in one scope */
    SG_MAX_PUSHES = 10000,        /* open at once in one environment */
    SG_MAX_TEXT_BYTES = 64 << 20, /* of one printed expression or other text */
    SG_MAX_REQUEST_BYTES = 1 << 30,
    SG_MAX_ENVIRONMENT_BYTES = 256 << 20,
};

/* A product that would pass either of these is not multiplied out. That loses proofs, and is no
 * error. Multiplying by a single monomial is exempt from the first. */
enum {
    SG_MAX_PRODUCT_MONOMIALS = 4096,
    SG_MAX_DEGREE = 64
};

#endif
