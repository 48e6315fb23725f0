/* The errors of ONNX Runtime and TensorRT. They give the sizes at one node, and only the model
 * tells why. */
#ifndef SG_RUNTIMES_H
#define SG_RUNTIMES_H

#include "guards/check/check.h"

/* Each violation has a kind, a message and advice, and an origin if the text names the node. */
sg_violations sg_read_onnx_runtime(sg_work *work, const char *text);
sg_violations sg_read_tensorrt(sg_work *work, const char *text);

#endif
