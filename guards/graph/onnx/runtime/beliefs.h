/* What ONNX Runtime takes each tensor's shape to be when it loads a model: what is declared, and
 * what its inference derives from that. A false declaration so spreads to later tensors.
 *
 * Where it is not certain what the inference derives, a belief is taken to be there. That can
 * refuse a size that runs, and cannot pass one that fails. */
#ifndef SG_ONNX_BELIEFS_H
#define SG_ONNX_BELIEFS_H

#include "guards/graph/onnx/runtime/runtime.h"

/* Of one axis. It has a name, or a basis, or neither; or both, if the runtime may have either. */
typedef struct sg_belief {
    const char *name;
    /* It is a number, which is right if `basis` is `number`. The basis is the axis' own size, or
     * else one from which the inference computes it. */
    sg_size basis;
    int64_t number;
    bool is_certain; /* that the runtime has this number */
} sg_belief;

/* A size with a belief about it. */
typedef struct sg_believed {
    sg_size size;
    sg_belief belief;
} sg_believed;

typedef SG_VECTOR(sg_believed) sg_believed_sizes;

typedef struct sg_beliefs {
    sg_names sizes;         /* the first that each name stood for */
    bool has_false_claims;  /* or claims that are not plainly true */
    size_t formed;          /* how many of the run's bindings have theirs */
    sg_believed_sizes read; /* by Shape, and so passed on to operands */
} sg_beliefs;

/* Gives each binding so far its `beliefs`: one for each axis, or NULL if it has no shape. */
void sg_form_beliefs(sg_run *run);

static inline sg_size sg_belief_holds(const sg_belief *belief) {
    return sg_eq(belief->basis, belief->number);
}

/* Whether the runtime may take the two for one size. */
bool sg_same_belief(const sg_belief *a, const sg_belief *b);

/* Whether every axis is declared as a number, or is believed to be one. */
bool sg_is_declared_fixed(const sg_binding *binding);
bool sg_is_believed_fixed(const sg_binding *binding);

/* What the optimiser and the planner need of the beliefs that they act on. */
void sg_require_of_folding(const sg_run *run, const sg_graph_run *graph);
void sg_require_of_buffers(const sg_graph_run *graph);

/* Requires that the number which is believed of this axis, if any, is right. `use` says what is
 * done with it, as in "is folded from". */
void sg_require_belief(const sg_node *node, sg_source source, const sg_binding *binding,
                       size_t axis, const char *use);

#endif
