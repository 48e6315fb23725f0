/* A scope as Python that declares it to torch.export. */
#ifndef SG_DIM_LINES_H
#define SG_DIM_LINES_H

#include "guards/check/fix.h"
#include "guards/contract/contract.h"

/* A line for each symbol, a comment for each assumption that `Dim` cannot express, and then
 * `dynamic_shapes` if there are inputs. `example` is a point of the scope. */
sg_strings sg_dim_lines(sg_work *work, const sg_scope *scope, const sg_int *example);

/* The arguments of `check` that narrow a model's sizes to the fix. */
sg_strings sg_fix_flags(sg_work *work, const sg_scope *fixed, const sg_fix *fix);

/* Those as a line for the shell, and the fix's corners as trtexec's flags if it has any. */
sg_strings sg_flag_lines(sg_work *work, const sg_scope *fixed, const sg_fix *fix);

#endif
