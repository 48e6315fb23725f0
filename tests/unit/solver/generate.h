/* Seeded random scopes, expressions and points, in the symbols a, b and c. */
#ifndef SG_TEST_GENERATE_H
#define SG_TEST_GENERATE_H

#include "solver/base/random.h"
#include "tests/unit/solver/support.h"

typedef struct generator {
    sg_work *work;
    sg_random random;
} generator;

/* Fills a pattern. A to D are integer expressions, J and K constants that are not 0, M a mask,
 * S a small natural number, F a float expression, R a comparison, and P and Q truths. A letter
 * stands for the same text throughout the pattern. */
const char *fill(generator *g, const char *pattern);

/* Text for `scope_of`, with ranges of every sign and width, and up to `most_facts` assumptions. */
const char *random_scope(generator *g, unsigned most_facts);

/* Values within the bounds; the assumptions may not hold there. */
void random_values(generator *g, const sg_scope *scope, sg_int *point);

const char *point_text(sg_work *work, const sg_int *point);

#endif
