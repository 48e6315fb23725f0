/* Failures as JSON-RPC errors, and back. */
#ifndef SG_ERRORS_H
#define SG_ERRORS_H

#include "guards/bytes/json/json.h"

enum {
    SG_PARSE_ERROR = -32700,
    SG_INVALID_REQUEST = -32600,
    SG_METHOD_NOT_FOUND = -32601,
    SG_INVALID_PARAMS = -32602,
    SG_INTERNAL_ERROR = -32603,
};

typedef struct sg_error_kind {
    sg_status status;
    int code;
    const char *name;
    const char *meaning;
} sg_error_kind;

/* The errors that the specification has no code for. Ends with a NULL name. */
extern const sg_error_kind sg_error_kinds[];

/* `code` is one of the specification's, or 0 to take it and the kind from the error's status. */
cJSON *sg_error_json(sg_work *work, const sg_error *error, int code);

/* Fails as the server did that sent this error. */
_Noreturn void sg_fail_with_json(sg_work *work, const cJSON *error);

#endif
