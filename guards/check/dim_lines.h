/* A scope as Python that declares it to torch.export. */
#ifndef SG_DIM_LINES_H
#define SG_DIM_LINES_H

#include "guards/check/fix.h"
#include "guards/contract/contract.h"

/* A line for each symbol, a comment for each assumption that `Dim` cannot express, and then
 * `dynamic_shapes` if there are inputs. `example` is a point of the scope. */
sg_strings sg_dim_lines(sg_work *work, const sg_scope *scope, const sg_int *example);

/* The same for an ONNX model: the narrowed ranges as `--dim`, and all shapes as trtexec's flags.
 * Neither can state the fix's rules. */
sg_strings sg_range_flags(sg_work *work, const sg_scope *fixed, const sg_fix *fix);

#endif
