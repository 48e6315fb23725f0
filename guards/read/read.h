/* Reads a model or a contract file as a contract, with the intended ranges applied.
 *
 * Everything lives in the arena of `work`. Bad input fails with a message that gives the place and
 * the cause, but not the file's name. Messages and notes may quote the file, so print them as
 * untrusted text. */
#ifndef SG_READ_H
#define SG_READ_H

#include "guards/contract/contract.h"
#include "guards/contract/intents.h"
#include "guards/graph/summary.h"
#include "guards/read/file.h"

typedef struct sg_read_options {
    sg_intents intents;
    sg_cost_limits limits;
    bool wants_shapes;
    bool knows_small_sizes; /* the caller knows where a program's trace holds at 0 and 1 */
} sg_read_options;

typedef struct sg_model {
    sg_contract contract;
    sg_summary *summary; /* NULL unless the options need one and the file has a graph */
} sg_model;

/* What the reader of a graph starts from. */
sg_model sg_model_new(sg_work *work, const sg_read_options *options);

/* The format is told from the contents. */
sg_model sg_read_model(sg_work *work, const sg_file *file, const sg_read_options *options);

#endif
