/* Which axes of an operator's operands stay apart: those along which each slice of the result
 * depends only on the same slice of the operand. */
#ifndef SG_REPAIR_AXES_H
#define SG_REPAIR_AXES_H

#include "guards/repair/survey.h"

enum {
    SG_MIXED = -1
};

typedef enum sg_map_kind {
    SG_BY_AXES,
    SG_BY_ORDER,  /* the elements keep their order, in another shape */
    SG_NOT_READ,  /* the result does not depend on the operand's elements */
    SG_NOT_KNOWN, /* there is no rule */
} sg_map_kind;

typedef struct sg_axis_map {
    sg_map_kind kind;
    int16_t to[SG_MAX_RANK]; /* the result's axis for each of the operand's, or SG_MIXED */
    bool broadcasts;         /* a size of 1 serves every slice */
    int picked; /* the axis along which indices pick from the rows, or SG_MIXED; see `to` for it */
} sg_axis_map;

/* `rows` is the batch that the survey has. The operand and the output have been seen. */
sg_axis_map sg_map_axes(const sg_survey *survey, const sg_onnx_node *node, size_t operand,
                        size_t output, int64_t rows);

/* Whether all the operands broadcast, and each element of the result comes from one of each. */
bool sg_is_elementwise(const sg_onnx_node *node);

/* One bit for each axis that is listed in an operand, or in old opsets an attribute. Returns false
 * if the list is not constant; no list gives no bits. */
bool sg_listed_axes(const sg_survey *survey, const sg_onnx_node *node, size_t operand,
                    const char *attribute, size_t rank, uint64_t *axes);

/* Such a list. */
bool sg_listed_sizes(const sg_survey *survey, const sg_onnx_node *node, size_t operand,
                     const char *attribute, sg_shape *sizes);

/* The operand of a Slice, by the axis that it is for: NULL where that is not sliced. */
typedef struct sg_slicing {
    sg_size start, end, step;
    size_t place; /* in the lists */
} sg_slicing;
bool sg_read_slice(const sg_survey *survey, const sg_onnx_node *node, size_t rank,
                   sg_slicing *by_axis);

/* What is added before and after each axis. */
bool sg_read_pads(const sg_survey *survey, const sg_onnx_node *node, size_t rank,
                  sg_size (*pads)[2]);

static inline size_t sg_axis_from(int64_t axis, size_t rank) {
    return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

static inline bool sg_reaches_end(sg_size bound) {
    int64_t number;
    return sg_size_constant(bound, &number) && number >= INT32_MAX;
}

#endif
