/* What the solver's tests share. Each test gets an `sg_work` without Z3 and without a deadline. */
#ifndef SG_TEST_SUPPORT_H
#define SG_TEST_SUPPORT_H

#include "solver/base/text.h"
#include "solver/lang/eval.h"
#include "solver/lang/parse.h"
#include "solver/lang/print.h"

#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef void solver_test(sg_work *work);

/* Fails the test if the solver fails. */
void run_solver_test(void **state);

typedef struct {
    solver_test *body;
} solver_test_state;

#define SOLVER_TEST(function)                                                                      \
    {                                                                                              \
#function, run_solver_test, NULL, NULL, &(solver_test_state) {                             \
            function                                                                               \
        }                                                                                          \
    }

/* A scope written as "a=0.. b=..9~4 c; a <= b; b != c": symbols, with ranges and `~hint`, and then
 * assumptions. */
sg_scope_spec spec_of(sg_work *work, const char *text);
sg_scope *scope_of(sg_work *work, const char *text);

const sg_term *term_of(sg_work *work, sg_scope *scope, const char *text);
sg_int int_of(sg_work *work, const char *digits);

/* How many random cases to run where `usual` is the default, and the seed: SHAPEGUARD_TEST_SCALE
 * multiplies the one, and SHAPEGUARD_TEST_SEED replaces the other. */
unsigned test_rounds(unsigned usual);
uint64_t test_seed(void);

#endif
