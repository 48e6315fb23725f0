/* Explains an error of PyTorch, ONNX Runtime, TensorRT or JAX, as pasted from a terminal or a log.
 */
#ifndef SG_READ_MESSAGE_H
#define SG_READ_MESSAGE_H

#include "guards/check/check.h"

/* What the message does not say, each item like `n=4..64` or `n=13`. */
typedef struct sg_message_facts {
    sg_strings ranges, examples;
} sg_message_facts;

typedef struct sg_explained {
    sg_contract contract; /* without inputs; its symbols are named as the message names them */
    sg_check check;       /* with the violations that the message states outright, too */
    const char *source;   /* "pytorch", "onnxruntime", "tensorrt" or "jax" */
} sg_explained;

/* Fails with SG_INVALID, and a list of what can be read, if the text has none of that. */
sg_explained sg_explain_message(sg_work *work, const char *text, const sg_message_facts *facts);

#endif
