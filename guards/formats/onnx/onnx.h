/* Reading ONNX models. docs/onnx.md says what their contracts mean. */
#ifndef SG_READ_ONNX_H
#define SG_READ_ONNX_H

#include "guards/formats/model.h"
#include "guards/graph/onnx/model.h"

sg_model sg_read_onnx(sg_work *work, const sg_file *file, const sg_read_options *options);

/* Puts the nodes of every graph in an order in which they can run, and finds the functions that
 * they call. Fails with SG_INVALID on a cycle, or on a name that is made twice or never. */
void sg_link_onnx(sg_work *work, sg_onnx_model *model);

/* Declares the model's inputs in the contract, with their intended ranges. */
sg_onnx_start sg_declare_onnx_inputs(sg_work *work, sg_contract *contract,
                                     const sg_onnx_model *model, const sg_intents *intents);

/* External numbers are read only from a regular file inside the model's folder. */
sg_number_loader sg_load_onnx_numbers;

#endif
