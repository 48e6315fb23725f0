/* A scope as Python that declares it to torch.export. */
#ifndef SG_DIM_LINES_H
#define SG_DIM_LINES_H

#include "guards/contract/contract.h"

/* A line for each symbol, a comment for each assumption that `Dim` cannot express, and then
 * `dynamic_shapes` if there are inputs. `example` is a point of the scope. */
sg_strings sg_dim_lines(sg_work *work, const sg_scope *scope, const sg_int *example);

#endif
