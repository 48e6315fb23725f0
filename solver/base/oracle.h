/* The solver's way to Z3. It is handed in, so that the solver itself does no I/O. */
#ifndef SG_ORACLE_H
#define SG_ORACLE_H

#include "solver/base/integer.h"

/* Z3 settings that succeed on different questions. */
typedef enum sg_smt_strategy {
    SG_SMT_SIMPLE,         /* Z3_mk_simple_solver */
    SG_SMT_PIPELINE,       /* the tactics simplify (som=true), solve-eqs and smt */
    SG_SMT_OLD_ARITHMETIC, /* the simple solver with arith.solver=2 */
    SG_SMT_BIT_VECTORS,    /* the tactic qfbv, for a script whose constants are bit-vectors */
} sg_smt_strategy;

/* Of the constants v0, v1... under SG_SMT_BIT_VECTORS. A model gives them without a sign. */
enum {
    SG_SMT_VECTOR_BITS = 160
};

typedef struct sg_smt_query {
    const char *script; /* SMT-LIB declarations and assertions, without `check-sat` */
    size_t length;
    size_t variable_count; /* the Int constants v0, v1... whose values a model gives */
    sg_smt_strategy strategy;
    /* What Z3 may take once a worker is ready, in nanoseconds of `sg_clock`. Where that counts
     * work, this becomes Z3's resource limit, and what Z3 uses of it is added to the steps. */
    int64_t slice;
} sg_smt_query;

typedef enum sg_smt_answer {
    SG_SMT_SAT,
    SG_SMT_UNSAT,
    SG_SMT_UNKNOWN, /* Z3 gave up with time to spare */
    SG_SMT_TIMEOUT, /* the slice or the deadline passed */
    SG_SMT_FAILED,  /* the worker died, could not start or reported an error */
} sg_smt_answer;

struct sg_oracle {
    /* Blocks, no longer than until `sg_latest`. On SG_SMT_SAT it fills `model`, which the solver
     * confirms before it believes it. It may fail with SG_CANCELLED or for lack of memory. */
    sg_smt_answer (*check)(sg_oracle *oracle, sg_work *work, const sg_smt_query *query,
                           sg_int *model);
};

#endif
