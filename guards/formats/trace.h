/* The line of a model's own source in a Python stack trace. */
#ifndef SG_TRACE_H
#define SG_TRACE_H

#include "guards/graph/walk.h"

/* The innermost frame outside of PyTorch itself, or else the innermost one. `trace` may be NULL. */
sg_source_line sg_line_in_trace(sg_work *work, const char *trace);

#endif
