/* Models as params: a path, or an object with `path` or `bytes`, and with intended ranges. */
#ifndef SG_METHODS_MODEL_H
#define SG_METHODS_MODEL_H

#include "guards/read/read.h"
#include "server/rpc/method.h"

bool sg_is_model(const cJSON *json);

/* What messages call it. */
const char *sg_model_label(const cJSON *json);

/* Messages leave out the label. A path is opened only for a peer of this user, and never on the
 * event loop; and the call's result is then not remembered. */
sg_model sg_call_model(sg_call *call, const cJSON *json, bool wants_shapes);

/* Opens the model's `path` or `bytes` on the same terms, for as long as `use` runs. */
void sg_with_model_file(sg_call *call, const cJSON *json, sg_file_user *use, void *data);

/* Where this process finds a path of the caller's, on the same terms. */
const char *sg_callers_path(sg_call *call, const char *path);

/* Of the methods whose params are one model. */
// clang-format off
#define SG_MODEL_PARAMS \
    {"path", "{'type':'string'}", "A model or a contract file.", false}, \
    {"bytes", "{'type':'string'}", "Or its contents in base64. It needs no weights.", false}, \
    {"dims", "@dims", "The ranges that it is meant for.", false}, \
    {"assume", "@expressions", "Other facts about its sizes.", false}, \
    {"values", "{'type':'object'}", "What an integer input holds: LO..HI, mask or full.", false}, \
    {"runtime", "{'enum':['onnxruntime','spec']}", "What an ONNX model must run on.", false}, \
    {"max_elements", "@integer", "Adds the guards that no tensor has more elements.", false}, \
    {"max_bytes", "@integer", "Adds the guards that the live activations take no more.", false}, \
    {"name", "{'type':'string'}", "What errors call it.", false}
// clang-format on
extern const sg_param sg_model_param_list[];

#endif
