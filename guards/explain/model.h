/* An error beside the model that it came from. */
#ifndef SG_EXPLAIN_MODEL_H
#define SG_EXPLAIN_MODEL_H

#include "guards/explain/message.h"

/* The check of the model, led by why the node that the error names fails. What the error itself
 * shows is kept as a violation without guards. */
sg_explained sg_explain_in_model(sg_work *work, const sg_explained *error,
                                 const sg_contract *model);

#endif
