/* The arguments of an exported program's `forward`, under the names that its author gave them. */
#ifndef SG_SIGNATURE_H
#define SG_SIGNATURE_H

#include "guards/bytes/json/values.h"

/* A tensor, a number or any other value that is no container. */
typedef struct sg_leaf {
    const char *name;      /* its path with dots, such as `batch.ids.0`; no two have the same */
    const cJSON *argument; /* as the graph has it, such as {"as_tensor": {"name": "x"}}, or NULL */
} sg_leaf;

typedef struct sg_branch sg_branch;

typedef struct sg_signature {
    SG_VECTOR(sg_leaf) leaves;
    const sg_branch *arguments; /* NULL if the archive does not say how the leaves are nested */
} sg_signature;

sg_signature sg_read_signature(sg_work *work, const cJSON *graph_module);

/* The leaf that the source at `*text` names, such as `L['batch']['ids'][0]`, or NULL. On success,
 * moves `*text` past the source. */
const sg_leaf *sg_resolve_source(sg_work *work, const sg_signature *signature, const char **text);

#endif
