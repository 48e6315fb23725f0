/* A walk over an exported program's graph. The archive has every shape, and PyTorch has guarded
 * what those need. What is left are the values of integer tensors, and the indices among them. */
#ifndef SG_ATEN_H
#define SG_ATEN_H

#include "guards/bytes/json/json.h"
#include "guards/graph/values.h"

typedef struct sg_aten_start {
    const cJSON *module; /* the program's `graph_module` */
    void *reader;
    /* A saved expression as a term of the contract's scope. */
    const sg_term *(*term_of)(sg_work *work, void *reader, const char *text);
    /* What `load` takes for the buffer or constant of this name. */
    const void *(*stored)(sg_work *work, void *reader, const char *name);
    sg_number_loader *load;
    sg_locator *locate;
    bool wants_every_tensor;
    bool has_symbols; /* without any, nothing depends on sizes */
} sg_aten_start;

/* Takes an `sg_aten_start`. */
sg_walk_body sg_walk_aten;

sg_element_type sg_aten_element_type(const cJSON *description);

/* "add" for `torch.ops.aten.add.Tensor`, and "torchvision.nms" outside of ATen. */
const char *sg_aten_operator(sg_work *work, const char *target);

/* Whether the operator is a block, such as `no_grad`, and no branch or loop. */
bool sg_always_runs_its_graph(const char *op);

#endif
