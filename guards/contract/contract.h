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

/* Who needs a condition of an ONNX model. */
typedef enum sg_source {
    SG_NO_SOURCE,
    SG_SPECIFICATION,
    SG_TOLERATED, /* the specification, though ONNX Runtime may run it */
    SG_KERNEL,
    SG_UNRELIABLE, /* a kernel that crashes, fails or runs from one such shape to the next */
    SG_OPTIMISER,
    SG_PLANNER
} sg_source;

/* Where a guard comes from. What is not known is NULL or 0. */
typedef struct sg_origin {
    const char *node, *op, *file;
    size_t line;
    const char *action; /* what the node does, with {} for each operand: "joins {} and {}" */
    SG_VECTOR(sg_operand) operands;
    const char *advice;
    /* A stronger condition that the code was written for, if the guard also holds by accident. */
    const sg_term *meant;
    sg_source source;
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

/* What an ONNX model's contract is true of. */
typedef enum sg_runtime {
    SG_ONNX_RUNTIME,
    SG_SPECIFICATION_ALONE
} sg_runtime;

typedef enum sg_unchecked_kind {
    SG_SMALL_SIZES,    /* 0 and 1, in a program that was traced for 2 and more */
    SG_LARGE_SIZES,    /* beyond the model's floats or 32-bit integers, for want of a maximum */
    SG_DATA_DECIDE,    /* an index or a divisor that is computed from the data */
    SG_NOT_MODELLED,   /* an operator or a value that the walk could not follow */
    SG_NO_TIME_LEFT,   /* the budget ended first */
    SG_NEWER_RUNTIME,  /* it loads on the newer of the tested ONNX Runtimes alone */
    SG_OTHER_UNCHECKED /* what a contract file gives no kind for */
} sg_unchecked_kind;

/* As files and the protocol spell them. Each list ends with NULL. */
extern const char *const sg_runtime_names[], *const sg_unchecked_names[];

/* Something that depends on sizes and was not examined. */
typedef struct sg_unchecked {
    sg_unchecked_kind kind;
    const char *message;
    const sg_term *unless; /* where this holds there is nothing to examine; or NULL */
} sg_unchecked;

/* Lives as long as the request. */
typedef struct sg_contract {
    sg_scope *scope;
    sg_strings assumptions; /* how each of the scope's was written, or NULL */
    sg_dialect dialect;     /* of the texts */
    SG_VECTOR(sg_guard) guards;
    sg_strings notes;
    sg_strings unread; /* a sentence for each guard that a reader had to leave out */
    SG_VECTOR(sg_unchecked) unexamined;
    sg_strings aliases;     /* another name for each input, or none at all */
    sg_strings declared_by; /* the arguments that gave a model its sizes, which a fix adds to */
    sg_framework framework;
    sg_runtime runtime;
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
