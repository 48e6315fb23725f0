/* A walk over a draft that keeps what it learns of each value, and turns sizes into nodes. */
#ifndef SG_SURVEY_H
#define SG_SURVEY_H

#include "guards/repair/job.h"

typedef struct sg_survey sg_survey;

/* What is known of a value. The nodes of a loop, and those after a split, run several times. */
typedef struct sg_sighting {
    const sg_tensor *tensor; /* the latest */
    uint64_t varying_axes;
    bool rank_varies, value_varies;
} sg_sighting;

struct sg_survey {
    sg_job *job;
    sg_contract contract; /* the wanted symbols come first in its scope */
    sg_onnx_start start;
    /* Either may be NULL. `visit` must run the node. `finish` follows each path through the graph.
     */
    void (*visit)(sg_survey *survey, sg_node *node, sg_rule_body *rule);
    void (*finish)(sg_survey *survey);
    void *data;
    bool wants_one_path; /* a graph whose ranks vary with the sizes is then an obstacle */

    sg_walk *walk;
    size_t paths; /* that have reached the end */
    sg_names sightings;
    sg_names visited;         /* the nodes that ran, by the name of their first output */
    sg_names branches;        /* the one that each If takes, or "" */
    sg_names built;           /* the value that holds each formula */
    const sg_onnx_node *lost; /* the first node that was not followed */
    sg_shape symbols;         /* the wanted ones, in the walk */
};

/* Over the wanted sizes. The caller may change the scope before it runs the survey. */
sg_survey *sg_survey_new(sg_job *job);

/* Gives the inputs the example's value for one symbol, which keeps its own range. */
void sg_survey_at_example(sg_survey *self, size_t symbol);

/* Drops the assumptions that the example does not meet. */
void sg_keep_facts_of_example(sg_survey *survey);

void sg_run_survey(sg_survey *self);

/* Makes an obstacle of each guard that fails or is not proved, and of what was not examined.
 * `survey` may be NULL. */
void sg_require_proof(sg_job *job, const sg_survey *survey, const sg_contract *contract);

/* Only of the guards on the wanted sizes that fail in the wanted ranges. */
void sg_report_failures(sg_job *job, sg_survey *survey);

static inline bool sg_has_shape(const sg_tensor *tensor) {
    return tensor && tensor != &sg_lost && !tensor->sequence;
}

/* NULL unless the value is a tensor whose shape is known. */
const sg_tensor *sg_seen(const sg_survey *self, const char *name);

static inline bool sg_has_run(const sg_survey *survey, const sg_onnx_node *node) {
    return node->outputs.count && sg_names_get(&survey->visited, node->outputs.items[0]);
}

/* The branch of an If that alone has ever run, or NULL. */
sg_draft_graph *sg_only_branch(const sg_survey *self, const sg_onnx_node *node);

/* Replaces each If that has one by its nodes, and settles the draft. */
void sg_take_settled_branches(sg_survey *survey);

/* The elements of a small tensor, if each is a known integer. */
bool sg_known_items(const sg_tensor *tensor, sg_shape *items);
bool sg_constant_items(const sg_tensor *tensor, sg_integers *values);

/* Whether the size is a formula of the wanted symbols alone. */
bool sg_follows_inputs(const sg_survey *self, sg_size size);

/* Such a size in the scope of the survey's contract. */
const sg_term *sg_formula_term(const sg_survey *self, sg_size size);

/* "?" for any other size. */
const char *sg_formula_text(const sg_survey *self, sg_size size);

/* "[batch, 4, height//2]". */
const char *sg_sizes_text(const sg_survey *self, sg_shape sizes);

/* A list of int64 with these elements, computed from the shapes of the model's inputs. NULL if one
 * cannot be. */
const char *sg_build_list(sg_survey *self, sg_shape sizes);

/* The same with these dimensions. */
const char *sg_build_tensor(sg_survey *self, sg_shape sizes, const sg_tensor *like);

/* The plainest target of a Reshape from `from` to `to`, which counts on 0 to copy a size. */
sg_shape sg_plain_target(const sg_survey *self, sg_shape from, sg_shape to);

/* Makes the node a Reshape of its first operand, and reports it. Returns false if it cannot. */
bool sg_reshape_instead(sg_survey *self, sg_draft_node *node, sg_shape from, sg_shape to);

#endif
