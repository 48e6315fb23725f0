/* Frees the sizes other than the batch. No theorem says what the model would be at other sizes, so
 * the graph is walked with symbols, and each constant that meets one must have a single reading. */
#ifndef SG_REPAIR_SIZES_H
#define SG_REPAIR_SIZES_H

#include "guards/repair/axes.h"

#include <math.h>

/* A constant that may be a size stands in the walk as a symbol of its own, until a later node
 * leaves it one meaning. */
typedef struct sg_doubt {
    sg_draft_node *node;
    size_t symbol;
    sg_size size, meaning; /* the second is NULL while it is open */
    int64_t example;
    sg_size guess;   /* for a report; or NULL */
    bool hides_size; /* it takes the place of a size that moves */
} sg_doubt;

/* An operand that is to get new elements, or to be cut to 1 along `axis`. */
typedef struct sg_size_edit {
    sg_draft_node *node;
    size_t operand, axis;
    const sg_tensor *old;
    sg_shape sizes, from; /* the second is set for a Reshape */
    bool is_cut, is_inverted;
} sg_size_edit;

/* A size that follows the freed ones, and its value in the example. */
typedef struct sg_moving_size {
    sg_size size;
    int64_t example;
} sg_moving_size;

typedef struct sg_product {
    sg_size size;
    sg_shape factors; /* none if it has been made in two ways */
} sg_product;

/* What is known of a value beyond its shape. */
typedef struct sg_traits {
    sg_shape *factors;  /* for each axis, the axes that were merged into it, in order; or NULL */
    uint64_t even_axes; /* along which it is the same, however long they are */
    int64_t summed;     /* how many elements were added up for it in the example, if that moves */
    bool is_averaged;   /* and divided by their count */
} sg_traits;

typedef struct sg_freeing {
    sg_job *job;
    sg_work *work;
    sg_survey *survey;
    SG_VECTOR(sg_int) example; /* by symbol of the walk; infinite where it is not known */
    SG_VECTOR(bool) moves;
    SG_VECTOR(sg_moving_size) seen;
    SG_VECTOR(sg_product) products;
    SG_VECTOR(sg_doubt) doubts;
    SG_VECTOR(sg_size_edit) edits;
    sg_names traits, readers;
    bool has_begun;
} sg_freeing;

static inline sg_draft_node *sg_source_of(const sg_node *node) {
    return (sg_draft_node *)node->source;
}

/* Whether the size follows one that is being freed. */
bool sg_moves(const sg_freeing *self, sg_size size);

/* Leaves `*value` alone if it is not known. */
bool sg_example_of(const sg_freeing *self, sg_size size, int64_t *value);

/* The symbol moves from now on. */
void sg_give_example(sg_freeing *self, size_t symbol, int64_t value);

/* A moving size that has been seen with this value in the example, or NULL. */
sg_size sg_size_with_example(const sg_freeing *self, int64_t value);

/* The same, or one that the value is one more or less than, or half or twice. Small numbers are too
 * common for that. */
sg_size sg_size_like(const sg_freeing *self, int64_t value);

sg_traits *sg_traits_of(sg_freeing *self, const char *name);

/* The size with each settled doubt replaced by its meaning. */
sg_size sg_as_settled(const sg_freeing *self, sg_size size);

/* The node runs with these elements in the operand, and the draft is to get them. */
sg_size_edit *sg_edit_operand(sg_freeing *self, sg_node *node, size_t operand, sg_shape sizes);

/* An obstacle that `--keep` settles, and `--set` too if `formulas` is not NULL. */
void sg_doubtful(sg_freeing *self, const sg_onnx_node *node, sg_obstacle_kind kind,
                 const char *message, const char *formulas);

/* Returns whether the user has given the node a formula. */
bool sg_apply_settings(sg_freeing *self, sg_node *node);

/* Takes note of the moving sizes, and writes the meanings of doubts into the shape. */
void sg_look_at(sg_freeing *self, const sg_tensor *tensor);

/* Before a node runs, after it has, and at the end of the walk. */
void sg_meet_operands(sg_freeing *self, sg_node *node);
void sg_settle_doubts(sg_freeing *self, const sg_node *node);
void sg_report_doubts(sg_freeing *self);

void sg_apply_edits(sg_freeing *self);

/* Gives a Reshape the one target that its old one can mean. */
void sg_read_reshape(sg_freeing *freeing, sg_node *node);

/* After any node has run: passes on the factors of merged axes. */
void sg_inherit_factors(sg_freeing *self, const sg_node *node);

const sg_onnx_nodes *sg_readers_of(sg_freeing *self, const char *name);

/* Whether all the elements of a value that owes nothing to the data are equal, or may be, since the
 * walk does not follow their type. */
bool sg_is_uniform(sg_freeing *self, const char *name);

/* `error` is how closely a number's type holds it, as a share. Signs play no part below. */
static inline bool sg_is_close(double a, double b, double error) {
    return fabs(a - b) <= error * b;
}

/* From 1 up to where the error would make every number so. */
static inline bool sg_is_whole(double number, double error) {
    return number < 1 / (16 * error) && number > 0.5 && sg_is_close(number, round(number), error);
}

/* Whether the nodes around show the number to belong to GELU, the hard sigmoid, attention's scale
 * or quantisation. `data` is the operand that it meets. */
bool sg_has_other_reason(sg_freeing *self, const sg_node *node, const sg_tensor *data,
                         double number, double error);

typedef enum sg_number_kind {
    SG_ORDINARY_NUMBER, /* a usual one, or a short fraction as people type them */
    SG_LIKE_A_COUNT,    /* 14, 1/14, or a ratio of a size and a round number */
    SG_COMPUTED_NUMBER, /* any other: a weight, or any function of a size */
} sg_number_kind;

sg_number_kind sg_kind_of_number(const sg_freeing *self, const sg_tensor *data, double number,
                                 double error);

/* Look at the node's other constants before it runs. */
void sg_question_constants(sg_freeing *self, sg_node *node);
void sg_question_numbers(sg_freeing *self, const sg_node *node);
void sg_question_pad(sg_freeing *self, sg_node *node);
void sg_question_joined(sg_freeing *self, sg_node *node);
void sg_question_window(sg_freeing *self, sg_node *node);

/* An obstacle for the part of the node that `what` describes, which may follow `extent`. */
void sg_may_follow(sg_freeing *self, const sg_node *node, const char *what, sg_size extent,
                   const char *formulas);

/* Stands in for a constant, from 1 up to `most`, for the axis that had the size `axis`. Either may
 * be NULL. */
sg_size sg_doubt_about(sg_freeing *self, sg_node *node, int64_t example, sg_size most,
                       sg_size axis);

#endif
