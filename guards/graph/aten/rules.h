/* What the rules of ATen's operators work with. A rule finds its outputs made, with their shapes.
 */
#ifndef SG_ATEN_RULES_H
#define SG_ATEN_RULES_H

#include "guards/base/strings.h"
#include "guards/graph/aten/aten.h"

/* Memory that several tensors may share. */
typedef struct sg_storage {
    unsigned writes;
    bool from_data;
} sg_storage;

/* A named tensor. It is built only when a rule needs it. */
typedef struct sg_named_value {
    const char *name;
    const cJSON *description;
    sg_node *maker;
    const sg_tensor *tensor;
    bool from_data;
    bool may_be_view; /* of more memory than it shows */
    sg_storage *storage;
    unsigned writes_seen; /* what is known of its values dates from then */
} sg_named_value;

typedef struct sg_aten_frame {
    sg_walk *walk;
    const sg_aten_start *start;
    sg_names *sizes; /* by their saved text */
    sg_names *rows, *checks;
    const cJSON *graph;
    sg_names described, numbers, values;
    unsigned depth;
} sg_aten_frame;

typedef enum sg_aten_trait {
    SG_MAKES,    /* new memory; its rule runs only if the values may matter */
    SG_VIEWS,    /* the same, but it shares the memory of its first input */
    SG_MAY_VIEW, /* the same, but it may share the memory of its first input, or copy it */
    SG_IGNORES,  /* the same, but its values do not come from its first input */
    SG_DRAWS,    /* new memory, whose values may be any, as the data's may */
    SG_CHECKS,   /* its rule always runs */
} sg_aten_trait;

typedef struct sg_aten_row {
    const char *names;  /* with spaces between them */
    sg_rule_body *rule; /* or NULL */
    int variant;
    sg_aten_trait trait;
} sg_aten_row;

/* Each ends with a NULL name. An operator may have a row of checks beside one of the others. */
extern const sg_aten_row sg_aten_value_rows[], sg_aten_move_rows[], sg_aten_index_rows[],
    sg_aten_safe_rows[], sg_aten_check_rows[];

/* As an index, it selects by its truths. */
static inline bool sg_is_mask(const sg_tensor *tensor) {
    return tensor->type.bits == 8 && tensor->type.kind != SG_SIGNED;
}

/* Of its first result. The type of a tensor does not tell that from bfloat16. */
bool sg_gives_float16(const sg_node *node);

/* The `arg` of the input with this name, or NULL if it is left out or None. */
const cJSON *sg_argument(const sg_node *node, const char *name);
/* A tensor, or a number as a scalar; NULL for anything else. */
const sg_tensor *sg_tensor_of(const sg_node *node, const cJSON *argument);
const sg_tensor *sg_operand_named(const sg_node *node, const char *name);
/* Gives up unless the input with this name is a described tensor. */
sg_named_value *sg_value_named(const sg_node *node, const char *name);
/* The first input. Gives up if that is no tensor or number. */
const sg_tensor *sg_self(const sg_node *node);
/* NULL stands for None. */
sg_tensor_list sg_tensors_named(const sg_node *node, const char *name);

/* A saved integer or truth: a constant, an expression, or the name of one. NULL if not known. */
sg_size sg_saved_number(const sg_aten_frame *frame, const cJSON *json);
/* An integer, a truth or a float; NULL if it is anything else, or not known. */
sg_size sg_number_of(const sg_node *node, const cJSON *argument);
/* The truth of a SymPy relation, such as "Unequality", between 0 and a float that follows from the
 * sizes; or NULL. */
sg_size sg_float_against_zero(const sg_node *node, const cJSON *argument, const char *relation);
sg_size sg_number_named(const sg_node *node, const char *name, int64_t otherwise);
sg_shape sg_numbers_named(const sg_node *node, const char *name);
/* Gives up unless it is a constant axis. A scalar has the axis 0. */
size_t sg_axis_of(const sg_node *node, sg_size axis, size_t rank);
size_t sg_dim_named(const sg_node *node, const char *name, int64_t otherwise, size_t rank);

/* The named tensors of an argument or a list of them, in order. */
void sg_add_tensor_names(sg_work *work, const cJSON *argument, sg_strings *names);

const sg_tensor *sg_built(const sg_aten_frame *frame, sg_named_value *value);
/* The shape that the archive gives a tensor. */
sg_shape sg_described_shape(const sg_aten_frame *frame, const cJSON *description);

#endif
