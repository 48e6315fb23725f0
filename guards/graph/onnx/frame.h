/* The names of a graph while it is walked, and who makes and reads each. */
#ifndef SG_ONNX_FRAME_H
#define SG_ONNX_FRAME_H

#include "guards/graph/onnx/model.h"

typedef struct sg_binding sg_binding;

/* A node that has run. A call of a function is none: the nodes of its body stand in its place. */
typedef struct sg_onnx_step {
    const sg_node *node;
    sg_rule_body *rule;
    sg_binding **inputs, **outputs; /* NULL where one is left out */
    size_t index;                   /* among those of its graph */
} sg_onnx_step;

typedef SG_VECTOR(const sg_onnx_step *) sg_onnx_steps;

struct sg_binding {
    const char *name;
    const sg_tensor *tensor;
    const sg_onnx_step *maker;     /* NULL for an input or a weight */
    const sg_onnx_shape *declared; /* or NULL */
    const struct sg_graph_run *graph;
    sg_onnx_steps readers;           /* a node stands for the readers in its subgraphs */
    bool is_result;                  /* of its graph */
    bool is_constant;                /* the optimiser can fold it */
    const struct sg_belief *beliefs; /* see runtime/beliefs.h */
};

typedef SG_VECTOR(sg_binding *) sg_bindings;

/* One run of the main graph or of a subgraph. */
typedef struct sg_graph_run {
    const struct sg_graph_run *outer; /* or NULL */
    const sg_node *owner;             /* of a subgraph */
    sg_onnx_steps steps;
    const sg_onnx_step *current;
    sg_bindings inputs, results;
} sg_graph_run;

typedef struct sg_run {
    sg_walk *walk;
    const sg_onnx_model *model;
    const sg_onnx_start *start;
    sg_names operators[SG_DOMAIN_COUNT];
    size_t nested_steps;  /* that subgraphs have run */
    sg_bindings bindings; /* all, in the order of their making */
    struct sg_beliefs *beliefs;
} sg_run;

/* The names that one graph or one call of a function has made. */
typedef struct sg_frame {
    sg_run *run;
    sg_graph_run *graph;
    const struct sg_frame *outer; /* whose names it may use; or NULL */
    sg_names values;              /* a binding for each */
    sg_names declared;            /* a shape for some */
    int64_t version;              /* of the default domain */
    const sg_node *call;          /* of the enclosing function, or NULL */
    const sg_onnx_function *function;
    unsigned depth;
} sg_frame;

static inline const sg_frame *sg_frame_of(const sg_node *node) {
    return node->frame;
}

static inline bool sg_is_tensor(const sg_binding *binding) {
    return binding && binding->tensor != &sg_lost && !binding->tensor->sequence;
}

#endif
