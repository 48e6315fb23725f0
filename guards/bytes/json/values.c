#include "guards/bytes/json/values.h"

#include "solver/lang/parse.h"

#include <stdlib.h>
#include <string.h>

_Noreturn static void refuse(sg_work *work, const cJSON *json, const char *what,
                             const char *wanted) {
    if (!json)
        sg_fail(work, SG_INVALID, "%s is missing", what);
    if (json->valuestring)
        sg_fail(work, SG_INVALID, "%s must be %s, not %s`%s`", what, wanted,
                cJSON_IsString(json) ? "the string " : "", json->valuestring);
    sg_fail(work, SG_INVALID, "%s must be %s, not %s", what, wanted,
            cJSON_IsObject(json)  ? "an object"
            : cJSON_IsArray(json) ? "a list"
            : cJSON_IsNull(json)  ? "null"
                                  : "a boolean");
}

static size_t position_among(const char *name, const char *const *names) {
    size_t i = 0;
    while (names[i] && strcmp(names[i], name) != 0)
        i++;
    return i;
}

static const char *listed(sg_work *work, const char *const *names) {
    sg_text text = {0};
    for (size_t i = 0; names[i]; i++)
        sg_text_printf(work, &text, "%s`%s`", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
    return sg_text_string(&text);
}

void sg_refuse_name(sg_work *work, const char *problem, const char *name,
                    const char *const *names) {
    sg_nearest nearest = {.misspelt = name};
    for (size_t i = 0; names[i]; i++)
        sg_nearest_consider(&nearest, names[i]);
    if (nearest.best)
        sg_fail(work, SG_INVALID, "%s `%s`; did you mean `%s`?", problem, name, nearest.best);
    sg_fail(work, SG_INVALID, "%s `%s`%s%s", problem, name, names[0] ? "; expected " : "",
            listed(work, names));
}

void sg_check_members(sg_work *work, const cJSON *json, const char *what,
                      const char *const *names) {
    for (const cJSON *member = sg_read_object(work, json, what)->child; member;
         member = member->next)
        if (!names[position_among(member->string, names)])
            sg_refuse_name(work, sg_format(work, "%s has no member", what), member->string, names);
}

const cJSON *sg_read_object(sg_work *work, const cJSON *json, const char *what) {
    if (!json || json->type != cJSON_Object)
        refuse(work, json, what, "an object");
    return json;
}

const cJSON *sg_read_array(sg_work *work, const cJSON *json, const char *what) {
    if (!json || json->type != cJSON_Array)
        refuse(work, json, what, "a list");
    return json;
}

sg_strings sg_read_strings(sg_work *work, const cJSON *list, const char *what,
                           const char *(*read)(sg_work *, const cJSON *, const char *)) {
    sg_strings items = {0};
    SG_EACH (item, list)
        SG_PUSH(work, items, read(work, item, what));
    return items;
}

const char *sg_read_string(sg_work *work, const cJSON *json, const char *what) {
    if (!json || json->type != cJSON_String)
        refuse(work, json, what, "a string");
    return json->valuestring;
}

bool sg_read_flag(sg_work *work, const cJSON *json, const char *what) {
    if (json && !cJSON_IsBool(json))
        refuse(work, json, what, "true or false");
    return json && json->type == cJSON_True;
}

/* Reads digits with a fraction or an exponent, if that is exactly an integer of at most 2^53. */
static bool parse_whole_float(sg_work *work, const char *text, sg_int *value) {
    enum {
        LONGEST = 64
    };
    size_t whole = strcspn(text, ".eE"), end = strcspn(text, "eE");
    size_t fraction = end > whole ? end - whole - 1 : 0;
    sg_int exponent = sg_int_of(0);
    if (text[end]) {
        const char *digits = text + end + 1 + (text[end + 1] == '+');
        if (!sg_int_parse(work, digits, strlen(digits), 10, &exponent))
            return false;
    }
    if (end > LONGEST || exponent.big || exponent.small < -LONGEST || exponent.small > LONGEST)
        return false;
    char digits[LONGEST];
    memcpy(digits, text, whole);
    memcpy(digits + whole, text + end - fraction, fraction);
    if (!sg_int_parse(work, digits, whole + fraction, 10, value))
        return false;
    int64_t shift = exponent.small - (int64_t)fraction;
    sg_int scale = sg_int_pow(work, sg_int_of(10), (uint64_t)llabs(shift));
    if (shift < 0 && !sg_int_divides(work, scale, *value))
        return false;
    *value = shift < 0 ? sg_int_floor_div(work, *value, scale) : sg_int_mul(work, *value, scale);
    return !sg_int_less(sg_int_of((int64_t)1 << 53), sg_int_abs(work, *value));
}

bool sg_parse_integer(sg_work *work, const char *text, sg_int *value) {
    return sg_int_parse(work, text, strlen(text), 10, value) ||
           parse_whole_float(work, text, value);
}

sg_int sg_read_integer(sg_work *work, const cJSON *json, const char *what) {
    sg_int value;
    if (!json || !json->valuestring || !sg_parse_integer(work, json->valuestring, &value))
        refuse(work, json, what, "an exact integer");
    return value;
}

size_t sg_read_size(sg_work *work, const cJSON *json, const char *what, size_t max) {
    sg_int value = sg_read_integer(work, json, what);
    if (value.big || value.small < 0 || (uint64_t)value.small > max)
        refuse(work, json, what, sg_format(work, "from 0 to %zu", max));
    return (size_t)value.small;
}

size_t sg_read_choice(sg_work *work, const cJSON *json, const char *what,
                      const char *const *choices) {
    size_t position = position_among(sg_read_string(work, json, what), choices);
    if (!choices[position])
        sg_fail(work, SG_INVALID, "%s must be %s, not `%s`", what, listed(work, choices),
                json->valuestring);
    return position;
}

const char *sg_read_expression(sg_work *work, const cJSON *json, const char *what) {
    if (json && json->valuestring)
        return json->valuestring;
    if (!cJSON_IsBool(json))
        refuse(work, json, what, "an expression in a string");
    return cJSON_IsTrue(json) ? "True" : "False";
}

bool sg_parse_bound(sg_work *work, const char *text, sg_int open, sg_int *bound) {
    static const char *const infinities[] = {"int_oo", "oo", "inf", "Infinity", NULL};
    if (sg_parse_integer(work, text, bound))
        return true;
    *bound = open;
    bool negative = text[0] == '-';
    return negative == (sg_int_sign(open) < 0) &&
           infinities[position_among(text + negative, infinities)];
}

static bool parse_range_end(sg_work *work, const char *start, const char *end, sg_int open,
                            sg_int *bound) {
    start += strspn(start, " ");
    while (end > start && end[-1] == ' ')
        end--;
    *bound = open;
    return start >= end ||
           sg_parse_bound(work, sg_copy_string(work, &work->arena, start, (size_t)(end - start)),
                          open, bound);
}

static bool parse_range(sg_work *work, const char *text, sg_int *min, sg_int *max) {
    const char *dots = strstr(text, "..");
    if (dots)
        return dots[2] != '.' && parse_range_end(work, text, dots, SG_MINUS_INFINITY, min) &&
               parse_range_end(work, dots + 2, dots + strlen(dots), SG_INFINITY, max);
    if (!sg_parse_integer(work, text, min))
        return sg_parse_range(work, text, min, max);
    *max = *min;
    return true;
}

void sg_read_range(sg_work *work, const char *text, sg_int *min, sg_int *max) {
    if (!parse_range(work, text, min, max))
        sg_fail(work, SG_INVALID, "a range looks like 4..64, 4.., 8 or VR[2, int_oo], not `%s`",
                text);
}
