/* Scopes from JSON, and back. */
#ifndef SG_SCOPE_JSON_H
#define SG_SCOPE_JSON_H

#include "guards/bytes/json/values.h"
#include "solver/lang/scope.h"

#define SG_SCOPE_MEMBERS "symbols", "inputs", "let", "assume", "dialect"
extern const char *const sg_dialect_names[]; /* by sg_dialect, and then NULL */

/* Reads SG_SCOPE_MEMBERS from an object, and ignores its other members. */
sg_scope_spec sg_read_scope(sg_work *work, const cJSON *json);

/* The other way: an object with `symbols`, and with `inputs`, `let` and `assume` if there are any.
 * `texts` may be NULL, or spell each assumption; one that is NULL there is printed. */
cJSON *sg_scope_json(sg_work *work, const sg_scope *scope, const sg_strings *texts);

/* An integer, or an expression in a string. */
cJSON *sg_size_json(sg_work *work, const sg_scope *scope, const sg_term *size);

/* An object with the value of each symbol. */
cJSON *sg_point_json(sg_work *work, const sg_scope *scope, const sg_int *point);

#endif
