/* Frees, mends and pins the sizes of an ONNX model. docs/repair.md says what is promised. */
#ifndef SG_REPAIR_H
#define SG_REPAIR_H

#include "guards/formats/model.h"

typedef struct sg_repair_options {
    sg_read_options sizes; /* that the new model is to take */
    const char *output;    /* NULL for a dry run */
    const char *batch;     /* the size that counts rows, "none", or NULL to find it */
    sg_strings keep;       /* patterns for the nodes whose constants are no sizes */
    sg_strings set;        /* `NODE=FORMULA,...` or `NODE:OPERAND=FORMULA,...` */
    unsigned allowed;      /* one bit for each kind of what may stay unchecked */
} sg_repair_options;

typedef enum sg_change_kind {
    SG_NEW_OPERAND,  /* a constant became a formula */
    SG_NEW_OPERATOR, /* an equal one took the node's place, or stands before it */
    SG_REPEATED,     /* a constant serves each row or position */
    SG_FOLDED,       /* the ranges settle a value or a branch */
    SG_REDECLARED
} sg_change_kind;

typedef struct sg_change {
    sg_change_kind kind;
    sg_origin origin;
    const char *before, *after;
} sg_change;

typedef enum sg_obstacle_kind {
    SG_MAYBE_A_SIZE, /* a constant that may or may not follow the sizes */
    SG_MADE_FOR_EXAMPLE,
    SG_SEVERAL_READINGS,
    SG_MIXES_ROWS,
    SG_NO_RULE,
    SG_STILL_FAILS,
    SG_NOT_PROVED
} sg_obstacle_kind;

typedef struct sg_obstacle {
    sg_obstacle_kind kind;
    sg_origin origin;
    const char *message;
    sg_strings remedies; /* each is one flag that would settle it, in its own way */
} sg_obstacle;

typedef struct sg_repair {
    SG_VECTOR(sg_change) changes;
    SG_VECTOR(sg_obstacle) obstacles; /* if there are any, nothing was written */
    sg_strings sizes;                 /* as they are recorded in the new model */
    sg_strings notes;
    size_t old_nodes, new_nodes;
} sg_repair;

/* As the protocol spells them. */
extern const char *const sg_change_names[], *const sg_obstacle_names[];

/* Fails with SG_INVALID on a bad model or option, or if the output cannot be written. */
sg_repair sg_repair_onnx(sg_work *work, const sg_file *file, const sg_repair_options *options);

#endif
