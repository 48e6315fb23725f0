/* One piece of compiled code: what its author declares, and what it needs. */
#ifndef SG_CONTRACT_H
#define SG_CONTRACT_H

#include "solver/lang/scope.h"

enum {
    SG_CONTRACT_VERSION = 1
};

/* A shape, or one number, that a message shows at the failing size. */
typedef struct sg_operand {
    const sg_term *const *dims;
    size_t rank; /* 1 for a number */
    bool is_number;
} sg_operand;

/* Where a guard comes from. What is not known is NULL or 0. */
typedef struct sg_origin {
    const char *node, *op, *file;
    size_t line;
    const char *action; /* what the node does, with {} for each operand: "joins {} and {}" */
    SG_VECTOR(sg_operand) operands;
    const char *advice;
    /* A stronger condition that the code was written for, if the guard also holds by accident. */
    const sg_term *meant;
} sg_origin;

typedef struct sg_guard {
    const sg_term *term;
    const char *text;        /* as it was written, or NULL */
    const sg_origin *origin; /* or NULL */
} sg_guard;

/* What the contract was read from. It decides how a fix is spelt. */
typedef enum sg_framework {
    SG_PYTORCH,
    SG_ONNX
} sg_framework;

/* Lives as long as the request. */
typedef struct sg_contract {
    sg_scope *scope;
    sg_strings assumptions; /* how each of the scope's was written, or NULL */
    sg_dialect dialect;     /* of the texts */
    SG_VECTOR(sg_guard) guards;
    sg_strings notes;
    sg_strings unread;    /* a sentence for each guard that a reader had to leave out */
    sg_strings unchecked; /* one for each thing that depends on sizes and was not examined */
    sg_strings aliases;   /* another name for each input, or none at all */
    sg_framework framework;
    const char *name; /* or NULL */
    /* If the code is a choice among programs: what each serves, in the order that they are tried.
     */
    SG_VECTOR(struct sg_contract *) variants;
} sg_contract;

sg_contract sg_contract_new(sg_work *work);

void sg_contract_require(sg_work *work, sg_contract *contract, sg_guard guard);
void sg_contract_assume(sg_work *work, sg_contract *contract, sg_guard fact);

/* As it was written, or else printed. One that is too large to print is described. */
const char *sg_guard_text(sg_work *work, const sg_contract *contract, size_t index);

/* A node runs only if all before it have, so its guard counts only where the earlier ones hold. */
static inline bool sg_guard_waits(const sg_guard *guard) {
    return guard->origin && guard->origin->node && guard->origin->action;
}

/* `4 <= n <= 64`, `n >= 4`, `n <= 64` or `n == 4`. At least one bound is finite. */
sg_guard sg_range_condition(sg_work *work, sg_scope *scope, const sg_term *term, sg_int min,
                            sg_int max);

/* `wanted` as an identifier, lengthened until no symbol or input of `scope` has that name. */
const char *sg_fresh_name(sg_work *work, const sg_scope *scope, const char *wanted);

/* Leaves each symbol of this mode only its hint, or no value if the hint is out of its range, in
 * which case it returns false. Fails with SG_INVALID if one has several values and no hint. */
bool sg_fix_at_hints(sg_work *work, sg_scope *scope, sg_mode mode);

bool sg_mentions_data_dependent(sg_work *work, const sg_scope *scope, const sg_term *term);

/* Whether any symbol has a hint. */
bool sg_has_example(const sg_scope *scope);

#endif
