/* What the stages of a repair share. In order, they find the sizes that the model was made for,
 * free the sizes other than the batch, free the batch, fold what the ranges settle, and write. */
#ifndef SG_REPAIR_JOB_H
#define SG_REPAIR_JOB_H

#include "guards/repair/draft.h"
#include "guards/repair/repair.h"

typedef struct sg_job {
    sg_work *work;
    const sg_repair_options *options;
    sg_draft *draft;
    sg_contract wanted; /* the sizes that are asked for, and no guards */
    sg_onnx_start start;
    /* By symbol of `wanted`. */
    sg_int *example;        /* a point at which the old model runs */
    bool *is_baked;         /* the old model was made for the example's value alone */
    bool *is_only_declared; /* though only its stale declarations show that */
    ptrdiff_t batch;        /* the baked symbol that counts rows, or -1 */
    bool *counts_rows;      /* that symbol, and those that are pinned to the same value */
    bool has_failing_guards, lets_rows_mix;
    sg_names obstructed, new_operands;
    sg_repair result;
} sg_job;

static inline bool sg_is_batch(const sg_job *job, size_t symbol) {
    return job->counts_rows[symbol];
}

bool sg_is_from_pytorch(const sg_job *job);

/* The text as one word for a shell. */
const char *sg_shell_word(sg_work *work, const char *text);

/* The place of a node for a report. */
sg_origin sg_place_of(const sg_job *job, const sg_onnx_node *node);

/* Reports an obstacle, unless the node has one already. The result is NULL then, and else takes
 * remedies until the next call. */
sg_obstacle *sg_obstruct(sg_job *job, sg_origin origin, sg_obstacle_kind kind, const char *format,
                         ...) __attribute__((format(printf, 4, 5)));
void sg_suggest(sg_job *job, sg_obstacle *obstacle, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void sg_note_change(sg_job *job, sg_change_kind kind, const sg_onnx_node *node, const char *before,
                    const char *after);

/* An operand that changes twice is listed once. Returns false if this one is not listed yet. */
bool sg_amend_change(sg_job *job, const sg_onnx_node *node, const char *after);

/* An obstacle in the words of `check`. `origin` may be NULL. */
void sg_add_finding(sg_job *job, const sg_origin *origin, sg_obstacle_kind kind,
                    const char *message);

bool sg_name_matches(const char *pattern, const char *name);

/* Whether the user says that the constants of the node, or of the input, are no sizes. */
bool sg_is_kept(const sg_job *job, const char *name);

/* The formulas of a `--set`, or NULL if it is not for this node. It may name an operand too. */
const char *sg_setting_for(const char *flag, const char *name, size_t *operand);

/* The stages. Each adds obstacles, or leaves the draft settled. */
void sg_find_example(sg_job *job);
void sg_free_sizes(sg_job *job);
void sg_free_batch(sg_job *job);

/* Returns the `sg_declared_dims` of each value whose shape is known. */
sg_names sg_fold_sizes(sg_job *job);

void sg_deliver(sg_job *job, const sg_names *shapes);

/* A dimension is a number, a name, or neither. */
typedef SG_VECTOR(sg_onnx_dim) sg_declared_dims;

#endif
