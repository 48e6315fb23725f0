/* What the files behind walk.h share. Each calls only those before it: remarks, symbols, small,
 * require, for_all, tensor, costs, summary, export, walk. */
#ifndef SG_GRAPH_STATE_H
#define SG_GRAPH_STATE_H

#include "guards/base/strings.h"
#include "guards/graph/tensor.h"

/* What is known of a symbol of the walk's scope. */
typedef struct sg_variable {
    sg_freedom freedom;
    bool is_bound, in_use;    /* by `sg_for_all`, which uses such symbols again */
    sg_size most;             /* or NULL */
    const sg_node *maker;     /* or NULL */
    const sg_term *in_report; /* the contract's symbol, once it has one */
} sg_variable;

typedef struct sg_shown_operand {
    const sg_size *dims;
    size_t rank;
    bool is_number;
} sg_shown_operand;

/* A guard while the walk is on. */
typedef struct sg_requirement {
    sg_size truth; /* with the conditions of the branches that have ended since it was made */
    sg_size core;  /* without them */
    sg_size meant, path, followed;
    const sg_node *node;
    const char *action;
    sg_source source;
    SG_VECTOR(sg_shown_operand) operands;
} sg_requirement;

typedef SG_VECTOR(sg_requirement) sg_requirements;

typedef struct sg_choice_made {
    bool holds;
    const void *source; /* of the node that split */
} sg_choice_made;

typedef struct sg_import {
    sg_size size;
    sg_stamp stamp;
} sg_import;

typedef struct sg_said {
    sg_remark kind;
    const sg_node *node;
    const char *sentence;
} sg_said;

/* A size without a maximum that is taken to be below 2^bits. */
typedef struct sg_small_size {
    sg_size size;
    int bits;
} sg_small_size;

typedef struct sg_named_tensor {
    const char *name;
    const sg_tensor *tensor;
} sg_named_tensor;

typedef SG_VECTOR(sg_named_tensor) sg_named_tensors;

/* A tensor that takes memory where `when` holds, which is NULL if its size changes in a loop. */
typedef struct sg_made {
    const sg_tensor *tensor;
    sg_size when;
} sg_made;

/* A size that may be the largest, and the node at which it arises. */
typedef struct sg_candidate {
    sg_size size;
    const sg_node *node;
} sg_candidate;

typedef SG_VECTOR(sg_candidate) sg_candidates;

typedef struct sg_path_costs {
    sg_candidates elements, bytes;
    bool is_whole;
} sg_path_costs;

/* How an element that is not known is stood in for. */
typedef enum sg_pull_mode {
    SG_AS_SYMBOL,
    SG_AS_VARIABLE,
    SG_AS_NOTHING
} sg_pull_mode;

struct sg_walk {
    sg_work *work;
    sg_contract *contract;
    sg_scope *scope;
    sg_sizes *sizes;
    bool lenient;
    SG_VECTOR(sg_variable) variables; /* as the scope's symbols */
    sg_term_list imported;            /* the walk's symbol for each of the contract's */
    SG_VECTOR(sg_import) imports;     /* by the id of the contract's term */
    sg_index_list pool;               /* the variables that `sg_for_all` has ever used */
    sg_index_list bound;              /* and those that it uses now, oldest first */
    sg_size premise;                  /* the ranges of the innermost one's positions */
    sg_requirements requirements;
    SG_VECTOR(sg_said) said;
    SG_VECTOR(sg_small_size) taken_small;
    unsigned depth; /* of open branches */

    /* One path through the splits. */
    SG_VECTOR(sg_choice_made) choices;
    size_t choices_made, choices_replayed;
    sg_size path;
    sg_size followed; /* the part of it that is not left unchecked */
    bool wants_split;

    sg_table products; /* the two factors of each that `sg_kept_product` made */

    /* For values/element.c. */
    sg_pull_mode mode;
    unsigned pull_depth;
    sg_table elements;

    /* For summary.c. */
    sg_summary *summary;
    SG_VECTOR(const struct sg_path_record *) records;
    sg_named_tensors named;
    SG_VECTOR(sg_made) made;
    bool has_lost_tensors;
    size_t step;
};

/* Records and assumes it, unless it holds or is not ours to require. */
void sg_add_requirement(sg_walk *walk, sg_requirement requirement);

/* Removes and returns the requirements from `first` on. */
sg_requirements sg_take_requirements(sg_walk *walk, size_t first);

/* Runs `body` in a case of its own, and returns false on SG_CONTRADICTION. */
bool sg_in_case(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data);

/* A variable of the innermost `sg_for_all`. */
sg_size sg_bind_variable(sg_walk *walk, sg_variable variable, sg_int min, sg_int max);

/* The size where each symbol that the data are free to choose is at its most, or at its least. */
sg_size sg_with_extreme_data(sg_walk *walk, sg_size size, bool most);

/* Takes the walk. What lies beyond the bound is left unchecked. */
sg_small_watcher sg_take_to_be_small;
void sg_export_small_sizes(sg_walk *walk);

/* Add to the contract. `seen` has the guards of earlier paths. */
void sg_export_guards(sg_walk *walk, sg_table *seen);
void sg_export_remarks(sg_walk *walk);

/* The size as a term of the contract's scope, which gains the symbols that it lacks. */
const sg_term *sg_walk_export(sg_walk *walk, sg_size size);

/* The node's name, operator and line. */
sg_origin sg_origin_of_node(const sg_node *node);

sg_path_costs sg_costs_of_path(sg_walk *walk);

/* Adds the path that has just been walked to the summary, and in the end fills that in. */
void sg_tally_path(sg_walk *walk);
void sg_finish_summary(sg_walk *walk);

#endif
