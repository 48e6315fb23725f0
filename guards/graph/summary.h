/* The shapes of a model's tensors and what they cost, in the symbols of its contract. */
#ifndef SG_SUMMARY_H
#define SG_SUMMARY_H

#include "solver/lang/term.h"

#include "guards/contract/contract.h"
#include "solver/base/text.h"

typedef struct sg_named_shape {
    const char *name;
    const sg_term **dims; /* NULL if it is unknown, or has no one rank */
    size_t rank;
} sg_named_shape;

/* One of several sizes whose maximum is a cost, and the node at which it arises. */
typedef struct sg_cost {
    const sg_term *term;
    sg_origin origin;
} sg_cost;

typedef SG_VECTOR(sg_cost) sg_costs;

typedef struct sg_summary {
    bool wants_shapes;
    sg_strings outputs;
    SG_VECTOR(sg_named_shape) tensors;
    sg_costs elements; /* of the largest tensor */
    sg_costs bytes;    /* of the activations that are alive at once */
    bool is_whole;     /* no tensor is missing from the costs */
} sg_summary;

/* What a model may cost. 0 is no limit. */
typedef struct sg_cost_limits {
    sg_int elements, bytes;
} sg_cost_limits;

/* Adds the guards that keep the costs within the limits. */
void sg_limit_costs(sg_work *work, sg_contract *contract, const sg_summary *summary,
                    const sg_cost_limits *limits);

/* The greatest of several costs over the sizes that the contract accepts. */
typedef struct sg_peak {
    const sg_term *formula;
    sg_int bound;        /* infinite if none is known */
    const sg_int *at;    /* a point that reaches the bound, or NULL */
    const sg_cost *cost; /* the one that does so there, or NULL */
} sg_peak;

/* `costs` is not empty. */
sg_peak sg_find_peak(sg_work *work, const sg_contract *contract, const sg_costs *costs);

#endif
