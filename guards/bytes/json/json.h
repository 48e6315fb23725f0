/* JSON as cJSON trees in the request's arena, with exact numbers.
 *
 * A number is a `cJSON_Raw` node whose `valuestring` is its text, so none passes through a double.
 * Read trees with `sg_json_member`, `cJSON_Is...`, `cJSON_ArrayForEach` and values.h. Make and
 * change them only with the functions here, never with cJSON's own, and never delete them. */
#ifndef SG_JSON_H
#define SG_JSON_H

#include "solver/base/text.h"

#include <cjson/cJSON.h>

/* Fails with SG_SYNTAX, and a message that gives the line and column, unless `text` is one JSON
 * value in UTF-8 without NULs. Fails with SG_INVALID if an object has a member twice. */
cJSON *sg_json_parse(sg_work *work, const char *text, size_t length);

/* NULL if `object` is no object, or if the member is missing or null. */
cJSON *sg_json_member(const cJSON *object, const char *name);

/* The text of a member that is a string or a number, or NULL. */
const char *sg_json_member_text(const cJSON *object, const char *name);

/* The items of an array or the members of an object; 0 for anything else, NULL included. */
size_t sg_json_count(const cJSON *json);

/* Strings and names are borrowed, not copied. Making a tree can fail only for lack of memory. */
cJSON *sg_json_object(sg_work *work);
cJSON *sg_json_array(sg_work *work);
cJSON *sg_json_null(sg_work *work);
cJSON *sg_json_bool(sg_work *work, bool value);
cJSON *sg_json_string(sg_work *work, const char *text); /* null for NULL */
cJSON *sg_json_int(sg_work *work, sg_int value);        /* null for an infinity */
cJSON *sg_json_size(sg_work *work, uint64_t value);
cJSON *sg_json_raw(sg_work *work, const char *json); /* text that is JSON already */
cJSON *sg_json_strings(sg_work *work, const sg_strings *strings);
cJSON *sg_json_copy(sg_work *work, const cJSON *json); /* deep, strings included */

/* These return `value`, which must not be in a tree already. `sg_json_put` does not look for an
 * earlier member with the name; `sg_json_remove` takes one out, and returns it or NULL. */
cJSON *sg_json_append(cJSON *array, cJSON *value);
cJSON *sg_json_put(cJSON *object, const char *name, cJSON *value);
cJSON *sg_json_remove(cJSON *object, const char *name);

/* Both write U+FFFD for bytes that are not UTF-8, and escape control characters. The first writes
 * one line; the second indents what does not fit on one. Neither ends with a newline. */
void sg_json_write(sg_work *work, sg_text *text, const cJSON *json);
const char *sg_json_pretty(sg_work *work, const cJSON *json);

#endif
