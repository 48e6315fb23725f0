/* What the reader of each format takes, and what it gives. */
#ifndef SG_MODEL_H
#define SG_MODEL_H

#include "guards/bytes/file.h"
#include "guards/contract/contract.h"
#include "guards/contract/intents.h"
#include "guards/graph/summary.h"

typedef struct sg_read_options {
    sg_intents intents;
    sg_cost_limits limits;
    sg_runtime runtime;
    sg_strings values; /* what the caller's data are, each as `INPUT=SPEC` */
    bool wants_shapes;
    bool knows_small_sizes; /* the caller knows where a program's trace holds at 0 and 1 */
} sg_read_options;

typedef struct sg_model {
    sg_contract contract;
    sg_summary *summary; /* NULL unless the options need one and the file has a graph */
} sg_model;

/* What the reader of a graph starts from. */
sg_model sg_model_new(sg_work *work, const sg_read_options *options);

#endif
