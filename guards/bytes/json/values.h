/* Strict reading of what users send. All fail with SG_INVALID, and `what` names the value in the
 * message, as in "`format`" or "a guard". A NULL `json` is reported as missing. */
#ifndef SG_VALUES_H
#define SG_VALUES_H

#include "guards/bytes/json/json.h"

/* `json` must be an object with no members but `names`, which ends with NULL. The error suggests
 * the nearest name. */
void sg_check_members(sg_work *work, const cJSON *json, const char *what, const char *const *names);

/* Fails with `problem`, then `name`, then the nearest of `names` or else all of them. */
_Noreturn void sg_refuse_name(sg_work *work, const char *problem, const char *name,
                              const char *const *names);

const cJSON *sg_read_object(sg_work *work, const cJSON *json, const char *what);
const cJSON *sg_read_array(sg_work *work, const cJSON *json, const char *what);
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

static inline const cJSON *sg_first_item(const cJSON *list) {
    return list && cJSON_IsArray(list) ? list->child : list;
}

/* Visits the items of a list. One value may stand for a list, and NULL for an empty one. */
#define SG_EACH(item, list)                                                                        \
    for (const cJSON *item = sg_first_item(list); item; item = item == (list) ? NULL : item->next)

/* Each item of a list, read by `sg_read_string` or `sg_read_expression`. */
sg_strings sg_read_strings(sg_work *work, const cJSON *list, const char *what,
                           const char *(*read)(sg_work *, const cJSON *, const char *));

#endif
