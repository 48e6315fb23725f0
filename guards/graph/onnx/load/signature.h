/* What each version of an operator takes, whatever the sizes are. */
#ifndef SG_ONNX_SIGNATURE_H
#define SG_ONNX_SIGNATURE_H

#include "guards/graph/onnx/model.h"

/* A type is one letter: that of TensorProto.DataType's number here, or q, p or m for a sequence, an
 * optional or a map. */
#define SG_TYPE_LETTERS "?fBbSsiltohdILcCg1234567890"
/* The same for AttributeProto.AttributeType. */
#define SG_ATTRIBUTE_LETTERS "?fistgFISTGxXyY"

static inline char sg_attribute_letter(const sg_onnx_attribute *attribute) {
    return SG_ATTRIBUTE_LETTERS[(uint64_t)attribute->type < sizeof SG_ATTRIBUTE_LETTERS - 1
                                    ? attribute->type
                                    : 0];
}

/* One row of signatures.inc. A `+` before an item means that only the newer runtime has it. */
typedef struct sg_signature_row {
    const char *domain, *op;
    int64_t since;
    /* Type variables from A on. One with `?` may be left out; one with `*` repeats, and with `&`
     * each time with a type of its own. */
    const char *inputs, *outputs;
    const char *attributes; /* each as `name:type`, and with `!` it is required */
    const char *types;      /* that each variable may have */
    const char *kernels;    /* each as `types` is */
    const char *flags;      /* x: it is withdrawn; f: a function stands in for a missing kernel */
} sg_signature_row;

/* A row with its lists taken apart. */
typedef struct sg_onnx_signature {
    const sg_signature_row *row;
    int64_t version; /* that it was looked up for */
    sg_strings inputs, outputs, attributes, types, kernels;
} sg_onnx_signature;

/* NULL if the operator is unknown, or newer than this version; `*first` is then the version that
 * brings it, or 0. */
const sg_onnx_signature *sg_find_signature(sg_work *work, const char *domain, const char *op,
                                           int64_t version, int64_t *first);

/* What no schema states in a form that can be read. */
typedef struct sg_demands {
    const char *op;
    /* For each input: its rank, `v` for a scalar or a vector, `s` for one number in either, or `.`
     * for any. */
    const char *ranks;
    /* Of attributes: `name=a|b` lists the texts or integers, and `name>0` and `name>-1` bound each
     * number from below. */
    const char *values;
} sg_demands;

/* Whether ONNX's inference reads the numbers of this input, if it is a weight. */
bool sg_is_read_by_inference(const sg_onnx_node *node, size_t input);

/* NULL if it has none. */
const sg_demands *sg_find_demands(const char *domain, const char *op);

/* What is wrong with the attribute's value, as words that follow its name; or NULL. */
const char *sg_unmet_demand(sg_work *work, const sg_demands *own, const char *name,
                            const sg_onnx_attribute *attribute);

#endif
