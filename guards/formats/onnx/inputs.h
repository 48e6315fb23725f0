/* More of how an ONNX model's inputs are declared than its reader needs. */
#ifndef SG_ONNX_INPUTS_H
#define SG_ONNX_INPUTS_H

#include "guards/formats/onnx/onnx.h"

/* The entry of a model's metadata that records its sizes. docs/exports.md has the format. */
#define SG_SIZES_KEY "shapeguard.sizes"

enum {
    SG_SIZES_VERSION = 1
};

/* As `sg_declare_onnx_inputs`, but a size that the file declares as a number may become another. */
sg_onnx_start sg_declare_freed_inputs(sg_work *work, sg_contract *contract,
                                      const sg_onnx_model *model, const sg_intents *intents);

/* The symbols that only count the entries of caches. `scope` has the model's inputs. */
sg_index_list sg_cache_lengths(sg_work *work, const sg_onnx_model *model, const sg_scope *scope);

#endif
