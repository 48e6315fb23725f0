/* Reading ONNX models. docs/onnx.md says what their contracts mean. */
#ifndef SG_READ_ONNX_H
#define SG_READ_ONNX_H

#include "guards/formats/model.h"
#include "guards/graph/onnx/model.h"

enum {
    SG_MAX_CALLED_NODES = 250000 /* that all calls of local functions add to a model together */
};

/* Decodes and links it. The file must stay open while the model is in use. */
sg_onnx_model *sg_open_onnx(sg_work *work, const sg_file *file);

sg_model sg_read_onnx(sg_work *work, const sg_file *file, const sg_read_options *options);

/* Puts the nodes of every graph in an order in which they can run, and finds the functions that
 * they call. Fails with SG_INVALID on a cycle, or on a name that is made twice or never. */
void sg_link_onnx(sg_work *work, sg_onnx_model *model);

/* Declares the model's inputs in the contract, with their intended ranges. */
sg_onnx_start sg_declare_onnx_inputs(sg_work *work, sg_contract *contract,
                                     const sg_onnx_model *model, const sg_intents *intents);

/* Refuses a model in which a weight has more or fewer data than its shape. None is read for that.
 */
void sg_require_whole_weights(sg_work *work, sg_contract *contract, const sg_onnx_model *model);

/* The file that holds a tensor's external data, with every link followed. It is NULL if there is
 * none, and `*escapes` says whether that is because it lies outside of both the model's folder and
 * the folder of what the model links to. ONNX Runtime reads no such file, and neither do we. */
const char *sg_external_path(sg_work *work, const sg_onnx_tensor *tensor, bool *escapes);

/* The entry `offset` or `length` of such a tensor; `otherwise` if it has none, and -1 if it is bad.
 */
int64_t sg_external_number(sg_work *work, const sg_onnx_tensor *tensor, const char *key,
                           int64_t otherwise);

sg_number_loader sg_load_onnx_numbers;

#endif
