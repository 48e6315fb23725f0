/* Do the guards hold over all that a contract declares? docs/contracts.md describes the result. */
#ifndef SG_CHECK_H
#define SG_CHECK_H

#include "guards/check/fix.h"
#include "guards/contract/contract.h"
#include "solver/lang/rewrite.h"
#include "solver/search.h"

typedef enum sg_violation_kind {
    SG_BAD_EXAMPLE,
    SG_DATA_DEPENDENT,
    SG_SPECIALIZED,
    SG_OUT_OF_RANGE
} sg_violation_kind;

enum {
    SG_RELATED_IN_WORDS = 4
};

/* The guards that fail for one cause. One without guards has only a kind and its words. */
typedef struct sg_violation {
    sg_violation_kind kind;
    const sg_scope *scope; /* in which they fail */
    sg_index_list guards;  /* the first fails at `at` */
    sg_index_list symbols;
    const sg_int *at;
    const sg_int
        *pinned;         /* a point with the one value that is left to each of `symbols`; or NULL */
    const sg_fix *holds; /* or NULL */
    const char *message, *advice;
    sg_strings related;      /* the next few guards, for people */
    const sg_origin *origin; /* or NULL */
} sg_violation;

typedef SG_VECTOR(sg_violation) sg_violations;

#define SG_SMALL_EXAMPLE_ADVICE                                                                    \
    "PyTorch fixes any size that is 0 or 1 in the example, whatever the code does. Give an "       \
    "example of 2 or more there; the range may still start at 1."
#define SG_SPECIALIZED_ADVICE                                                                      \
    "A size became a plain number while tracing. The usual causes are len(x), int(size), a size "  \
    "used in range(), as a key or in a set, and a reshape or a weight that has the example's "     \
    "size written into it. Use x.shape[0] and -1 instead, or declare the dimension static."

typedef struct sg_open_question {
    ptrdiff_t guard;    /* or -1 */
    const char *reason; /* as the protocol spells it */
    const char *message;
} sg_open_question;

typedef struct sg_check {
    size_t proved;         /* guards */
    const bool *is_proved; /* of each */
    sg_violations violations;
    size_t omitted; /* violations beyond the limits on listing them */
    SG_VECTOR(sg_open_question) unproved;
    const sg_fix *fix;    /* or NULL */
    sg_strings dim_lines; /* the fixed contract, for torch.export */
    sg_strings flags;     /* with which `check` passes, in place of those that were given */
    sg_strings notes;
    unsigned allowed; /* one bit for each kind of what is unchecked */
} sg_check;

typedef struct sg_check_options {
    bool brief;       /* only judge the guards, and group those that fail */
    unsigned allowed; /* as in `sg_check` */
} sg_check_options;

/* For callers that ask about the guards alone, and not about what is unchecked. */
#define SG_ALL_ALLOWED (~0U)

/* Fails with SG_CONTRADICTION if the contract declares nothing. Running out of time is a result,
 * and the deadline is then moved on to leave time for reporting it. */
sg_check sg_check_contract(sg_work *work, const sg_contract *contract, sg_check_options options);

const char *sg_check_status(const sg_check *check);
const char *sg_violation_kind_name(sg_violation_kind kind);

#endif
