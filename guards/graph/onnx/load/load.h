/* Whether a model loads: what holds of its nodes, taken or not, before any size is known. */
#ifndef SG_ONNX_LOAD_H
#define SG_ONNX_LOAD_H

#include "guards/graph/onnx/model.h"

/* Adds a guard that never holds if the model does not load, and says what needs a newer runtime. */
void sg_require_loading(sg_work *work, sg_contract *contract, const sg_onnx_model *model);

/* Adds such a guard, unless there is one. `action` follows the node's name, as an origin's does. */
void sg_refuse_loading(sg_work *work, sg_contract *contract, sg_source source, const char *op,
                       const char *node, const char *action);

#endif
