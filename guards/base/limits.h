/* What guards, caches and readers refuse with SG_LIMIT. docs/operation.md lists these for users. */
#ifndef SG_GUARDS_LIMITS_H
#define SG_GUARDS_LIMITS_H

enum {
    SG_MAX_VIOLATIONS = 100,             /* that `check` lists; it counts the others */
    SG_MAX_VALUES_IN_VIOLATIONS = 20000, /* of symbols, beyond the first violation */
    SG_MAX_JSON_DEPTH = 1000,
    SG_MAX_JSON_VALUES = 4000000, /* in a message; a file may have more */
    SG_MAX_MESSAGE_DEPTH = 200,   /* of an ONNX file's messages inside one another */
    SG_MAX_GRAPH_DEPTH = 64,      /* of subgraphs and function calls inside one another */
    SG_MAX_CACHES = 10000,
    SG_CACHE_CAPACITY = 4096, /* contracts in one cache at once */
    SG_MAX_CACHE_BYTES = 256 << 20,
};

#endif
