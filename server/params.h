/* Strict reading of what users send. All fail with SG_INVALID, and `what` names the value in the
 * message, as in "`format`" or "a guard". A NULL `json` is reported as missing. */
#ifndef SG_PARAMS_H
#define SG_PARAMS_H

#include "server/json.h"
#include "solver/lang/scope.h"

/* `json` must be an object with no members but `names`, which ends with NULL. The error suggests
 * the nearest name. */
void sg_check_members(sg_work *work, const cJSON *json, const char *what, const char *const *names);

/* Fails with `problem`, then `name`, then the nearest of `names` or else all of them. */
_Noreturn void sg_refuse_name(sg_work *work, const char *problem, const char *name,
                              const char *const *names);

const cJSON *sg_read_object(sg_work *work, const cJSON *json, const char *what);
const char *sg_read_string(sg_work *work, const cJSON *json, const char *what);

/* False if `json` is NULL. */
bool sg_read_flag(sg_work *work, const cJSON *json, const char *what);

/* A number or a decimal string. `64.0` and `1e3` count, up to 2^53: a larger float was rounded. */
sg_int sg_read_integer(sg_work *work, const cJSON *json, const char *what);
size_t sg_read_size(sg_work *work, const cJSON *json, const char *what, size_t max);

/* The same from text, returning false for anything else. A bound may also spell the infinity
 * `open`, as PyTorch, SymPy or Python do. */
bool sg_parse_integer(sg_work *work, const char *text, sg_int *value);
bool sg_parse_bound(sg_work *work, const char *text, sg_int open, sg_int *bound);

/* The index of a string among `choices`, which ends with NULL. */
size_t sg_read_choice(sg_work *work, const cJSON *json, const char *what,
                      const char *const *choices);

/* A string, or the Python spelling of a number or a boolean. */
const char *sg_read_expression(sg_work *work, const cJSON *json, const char *what);

/* Reads "4..64", "4..", "..64", "8" or "VR[2, int_oo]". Open ends are infinite. */
void sg_read_range(sg_work *work, const char *text, sg_int *min, sg_int *max);

/* Visits the items of a list. One value may stand for a list, and NULL for an empty one. */
#define SG_EACH(item, list)                                                                        \
    for (const cJSON *item = cJSON_IsArray(list) ? (list)->child : (list); item;                   \
         item = item == (list) ? NULL : item->next)

#define SG_SCOPE_MEMBERS "symbols", "inputs", "assume", "dialect"

extern const char *const sg_dialect_names[]; /* by sg_dialect, and then NULL */

/* Reads SG_SCOPE_MEMBERS from an object, and ignores its other members. */
sg_scope_spec sg_read_scope(sg_work *work, const cJSON *json);

/* The other way: an object with `symbols`, and with `inputs` and `assume` if there are any. */
cJSON *sg_scope_json(sg_work *work, const sg_scope *scope);

/* An object with the value of each symbol. */
cJSON *sg_point_json(sg_work *work, const sg_scope *scope, const sg_int *point);

#endif
