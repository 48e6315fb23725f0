#include "clients/cli/input/draft.h"

#include "clients/cli/input/bytes.h"

#include <stdio.h>
#include <string.h>

static bool blames_input(sg_status status) {
    return status == SG_INVALID || status == SG_SYNTAX || status == SG_UNKNOWN_SYMBOL ||
           status == SG_CONTRADICTION || status == SG_LIMIT;
}

bool sg_attempt(sg_work *work, void (*body)(sg_work *, void *), void *data) {
    sg_status status = sg_try(work, body, data);
    if (status != SG_OK && !blames_input(status))
        sg_fail_again(work);
    return status == SG_OK;
}

void sg_in_file(sg_work *work, const char *name, void (*body)(sg_work *, void *), void *data) {
    if (sg_attempt(work, body, data))
        return;
    sg_error *error = &work->error;
    const char *message = sg_format(work, "%s: %s", name, error->message);
    snprintf(error->message, sizeof error->message, "%s", message);
    if (error->status != SG_LIMIT)
        error->status = SG_INVALID;
    sg_fail_again(work);
}

sg_draft sg_draft_new(sg_work *work) {
    sg_draft draft = {.contract = sg_json_object(work)};
    sg_json_put(draft.contract, "version", sg_json_size(work, 1));
    sg_json_put(draft.contract, "symbols", sg_json_object(work));
    return draft;
}

sg_loaded sg_draft_finish(sg_work *work, const sg_draft *draft, bool is_archive) {
    sg_text contract = {0};
    sg_json_write(work, &contract, draft->contract);
    return (sg_loaded){contract.data, draft->notes, draft->unread, is_archive};
}

void sg_draft_add(sg_work *work, sg_draft *draft, const char *list, const char *expression) {
    cJSON *items = sg_json_member(draft->contract, list);
    if (!cJSON_IsArray(items)) {
        cJSON *single = sg_json_remove(draft->contract, list);
        items = sg_json_put(draft->contract, list, sg_json_array(work));
        if (single && !cJSON_IsNull(single))
            sg_json_append(items, sg_json_copy(work, single));
    }
    sg_json_append(items, sg_json_string(work, expression));
}

void sg_set_bound(sg_work *work, cJSON *symbol, const char *member, sg_int value) {
    sg_json_remove(symbol, member);
    if (sg_int_finite(value))
        sg_json_put(symbol, member, sg_json_int(work, value));
}

const char *sg_fresh_name(sg_work *work, const sg_scope *scope, const char *wanted) {
    bool needs_prefix = !*wanted || sg_is_digit(*wanted);
    const char *text = sg_format(work, "%s%s", needs_prefix ? "_" : "", wanted);
    char *stem = sg_copy_string(work, &work->arena, text, strlen(text));
    for (char *c = stem; *c; c++)
        if (!sg_is_word(*c))
            *c = '_';
    const char *name = stem;
    for (size_t copy = 2; sg_scope_find_symbol(scope, name, strlen(name)) >= 0 ||
                          sg_scope_find_input(scope, name, strlen(name)) >= 0;
         copy++) {
        sg_tick(work, 1);
        name = sg_format(work, "%s_%zu", stem, copy);
    }
    return name;
}

const char *sg_range_condition(sg_work *work, const char *name, sg_int min, sg_int max) {
    const char *low = sg_int_string(work, min);
    const char *high = sg_int_string(work, max);
    if (sg_int_equal(min, max))
        return sg_format(work, "%s == %s", name, low);
    if (!sg_int_finite(max))
        return sg_format(work, "%s >= %s", name, low);
    if (!sg_int_finite(min))
        return sg_format(work, "%s <= %s", name, high);
    return sg_format(work, "%s <= %s <= %s", low, name, high);
}

bool sg_match_increasing(sg_work *work, sg_scope *scope, const sg_term *term, sg_affine *affine) {
    return sg_match_affine(work, &scope->terms, term, affine) && sg_int_sign(affine->factor) > 0;
}

void sg_affine_invert(sg_work *work, const sg_affine *affine, sg_int *min, sg_int *max) {
    *min = sg_int_ceil_div(work, sg_int_sub(work, *min, affine->offset), affine->factor);
    *max = sg_int_floor_div(work, sg_int_sub(work, *max, affine->offset), affine->factor);
}
