/* Frees the batch. The old graph is walked at its own batch, and each value that depends on the
 * rows gets a layout. If every operator keeps the rows apart, the new graph is the old one with
 * more rows in those layouts, while every other value stays what it was. So each row gets what the
 * old model gave for it. */
#ifndef SG_REPAIR_ROWS_H
#define SG_REPAIR_ROWS_H

#include "guards/repair/axes.h"

/* The axis is `outer` blocks, each of which has one equal part for each row. */
typedef struct sg_row_layout {
    size_t axis;
    sg_size outer;
} sg_row_layout;

typedef SG_VECTOR(sg_row_layout) sg_row_layouts;
typedef struct sg_row_link sg_row_link;

typedef struct sg_row_value {
    const char *name;
    const sg_tensor *tensor;
    sg_row_layouts layouts; /* none if it has no rows; in the end, one */
    SG_VECTOR(sg_row_link *) links;
    uint64_t counts_rows;   /* the elements that are computed from the batch's size; all, if many */
    bool is_shaped_by_rows; /* it has none, but its shape was computed from their count */
    bool is_queued;
} sg_row_value;

/* How one value's rows reach another. */
struct sg_row_link {
    sg_draft_node *node;
    size_t operand; /* of the node, or SIZE_MAX if `from` is made inside its subgraph */
    sg_row_value *from, *to;
    sg_axis_map map;
    bool is_broken;
    sg_row_layout asked; /* with the next, a cache of what a layout leads to */
    sg_row_layouts answer;
};

typedef struct sg_rows {
    sg_job *job;
    sg_work *work;
    sg_survey *survey;
    int64_t old_count;
    sg_size count; /* the new one */
    sg_draft_nodes nodes;
    sg_names values;
    SG_VECTOR(sg_row_link *) links; /* in the graph's order */
    SG_VECTOR(sg_row_value *) queue;
    sg_names repeated; /* the values that have been made to serve each row */
} sg_rows;

/* NULL if its shape is not known. */
sg_row_value *sg_row_value_of(sg_rows *self, const char *name);

static inline bool sg_has_rows(const sg_row_value *value) {
    return value && value->layouts.count;
}

/* The layout in which a Flatten, Squeeze or Unsqueeze leaves the rows as it stands. */
bool sg_natural_layout(const sg_rows *self, const sg_row_link *link, sg_row_layout layout,
                       sg_row_layout *result);

/* Whether the link takes this layout to the rows that indices pick from. */
static inline bool sg_picks_rows(const sg_row_link *link) {
    return sg_has_rows(link->from) && link->map.picked == (int)link->from->layouts.items[0].axis;
}

/* Gives each value with rows its one layout, or adds obstacles. */
void sg_lay_out_rows(sg_rows *self);

/* Adds an obstacle where the batch's size itself goes into the result. */
void sg_follow_row_count(sg_rows *self);

/* Whether a value without rows is the same for each of the old ones, were it laid out so. */
bool sg_is_same_in_each_row(sg_rows *self, const char *name, sg_row_layout layout);

/* The same for indices, which grow by `step` from row to row at every `period`-th element. */
bool sg_indices_follow_rows(sg_rows *self, const sg_tensor *indices, size_t axis, sg_size step,
                            int64_t period);

#endif
