/* What a walk knows of a tensor: its type, its shape, and how to find the value of an element. */
#ifndef SG_TENSOR_H
#define SG_TENSOR_H

#include "guards/graph/walk.h"

typedef enum sg_element_kind {
    SG_OTHER_ELEMENTS, /* whose values are not followed: strings, and floats below 32 bits */
    SG_FLOATS,
    SG_SIGNED,
    SG_UNSIGNED,
    SG_BOOLEANS
} sg_element_kind;

typedef struct sg_element_type {
    sg_element_kind kind;
    int bits;
} sg_element_type;

#define SG_FLOAT32 ((sg_element_type){SG_FLOATS, 32})
#define SG_INT64 ((sg_element_type){SG_SIGNED, 64})
#define SG_INT32 ((sg_element_type){SG_SIGNED, 32})
#define SG_UINT8 ((sg_element_type){SG_UNSIGNED, 8})
#define SG_BOOL ((sg_element_type){SG_BOOLEANS, 8})

static inline bool sg_is_integral(sg_element_type type) {
    return type.kind == SG_SIGNED || type.kind == SG_UNSIGNED || type.kind == SG_BOOLEANS;
}

typedef SG_VECTOR(sg_size) sg_shape;

/* A shape of these sizes, which lasts until the end of the enclosing block. */
#define SG_SHAPE(...)                                                                              \
    ((sg_shape){(sg_size[]){__VA_ARGS__}, SG_COUNT_OF(((sg_size[]){__VA_ARGS__})), 0})
#define SG_SCALAR ((sg_shape){0})

enum {
    SG_MAX_RANK = 64,
    SG_FEW_ELEMENTS = 64 /* an integer tensor this small has its elements worked out at once */
};

/* The element at a position, or NULL if it is not known. */
typedef sg_size sg_element_rule(const sg_tensor *tensor, const sg_size *at);

struct sg_tensor {
    const sg_node *maker;
    sg_element_type type;
    size_t rank;
    const sg_size *dims;
    const sg_size *inferred_dims; /* what the format's own inference says, if that is wrong */
    bool from_data;               /* its values depend on those of the model's inputs */

    struct sg_callers_data *callers; /* if its elements are those of an input, only moved or cast */
    sg_element_rule *rule;           /* or NULL */
    const void *recipe;              /* for the rule */
    sg_size *items; /* of a small tensor, row by row, NULL where unknown; or NULL */

    size_t item_count; /* which is the count only in the case that the tensor was made in */
    bool has_bounds;   /* for elements that have no rule, or that it does not know */
    double low, high;
    /* Its nonzero elements are so many copies of those of `first`, in any order. */
    struct {
        sg_tensor *first;
        sg_size copies; /* NULL for 1 */
    } rearranged;
    SG_VECTOR(sg_tensor *) tests; /* the truths that have been computed from it */
    sg_size nonzeros;             /* their count, once it is needed */
    sg_stamp nonzeros_known;
    /* Set if this is a sequence or an optional, and no tensor. The format gives it a meaning. */
    const struct sg_sequence *sequence;

    /* For the costs. Steps count the nodes that have run. */
    const sg_tensor *viewed; /* the tensor whose memory it shares, or NULL */
    bool is_weight;
    size_t first_step, last_step;
};

/* Stands for a tensor whose shape is not known. The cause has been reported. */
extern sg_tensor sg_lost;

/* Its values come from the data if those of any input of the node do. */
sg_tensor *sg_tensor_new(const sg_node *node, sg_element_type type, sg_shape shape);

/* A new tensor, which is also the node's output if it has one with this index. */
sg_tensor *sg_give(sg_node *node, size_t index, sg_element_type type, sg_shape shape);

/* Makes a tensor the node's output, if it has one with this index. */
void sg_adopt(sg_node *node, size_t index, sg_tensor *tensor);

/* A copy that may be changed. */
sg_shape sg_shape_of(const sg_tensor *tensor);

/* The dimensions from `first` up to `end`, and their product. */
sg_shape sg_dims_between(const sg_tensor *tensor, size_t first, size_t end);
sg_size sg_extent_between(const sg_tensor *tensor, size_t first, size_t end);
sg_size sg_element_count(const sg_tensor *tensor);
sg_size sg_is_empty(const sg_tensor *tensor);

/* The number of elements if every dimension is constant and there are at most `most`; or -1. */
ptrdiff_t sg_static_count(const sg_tensor *tensor, size_t most);

void sg_shape_append(sg_work *work, sg_shape *shape, sg_shape more);
void sg_shape_insert(sg_work *work, sg_shape *shape, size_t axis, sg_size size);
void sg_shape_remove(sg_shape *shape, size_t axis);

/* `a*b`, whose factors `sg_add_factors` can then find again. A size that is no such product is its
 * own one factor. */
sg_size sg_kept_product(const sg_node *node, sg_size a, sg_size b);
void sg_add_factors(const sg_node *node, sg_size size, sg_shape *factors);

/* `yes if condition else no`, or just one of them if it is right in both cases. */
sg_size sg_choice_of_sizes(sg_size condition, sg_size yes, sg_size no);

/* NumPy's rule: two sizes are equal, or either is 1. A failure shows the tensors `a` and `b`. */
sg_shape sg_broadcast(const sg_node *node, sg_shape left, sg_shape right, const sg_tensor *a,
                      const sg_tensor *b);

/* Each size of `tensor` is 1, or that of `shape`. */
sg_size sg_broadcasts_to(const sg_tensor *tensor, sg_shape shape);
void sg_require_broadcasts_to(const sg_node *node, const sg_tensor *tensor, sg_shape shape);

/* The tensor has exactly this shape; a NULL size is any. */
sg_size sg_has_sizes(const sg_tensor *tensor, sg_shape shape);

/* Requires exactly this shape; a NULL size is any. Does nothing for an input that is left out. */
void sg_require_shape_by(const sg_node *node, sg_source source, const sg_tensor *tensor,
                         sg_shape shape, const char *role);

static inline void sg_require_shape(const sg_node *node, const sg_tensor *tensor, sg_shape shape,
                                    const char *role) {
    sg_require_shape_by(node, SG_SPECIFICATION, tensor, shape, role);
}

/* The tensor shares the memory of `source`. */
void sg_mark_view(sg_tensor *tensor, const sg_tensor *source);
void sg_note_use(const sg_tensor *tensor, size_t step);
void sg_note_use_now(const sg_tensor *tensor);

/* An integer or a truth is never NULL outside of an element rule: an unknown stands in for it. */
sg_size sg_element(const sg_tensor *tensor, const sg_size *at);

/* The element with this index, row by row. */
sg_size sg_flat_element(const sg_tensor *tensor, sg_size index);

/* The same, but NULL where an unknown would stand in. */
sg_size sg_known_element(const sg_tensor *tensor, sg_size index);
/* Works out the `items` of a small tensor. */
void sg_settle_elements(sg_tensor *tensor);

#endif
