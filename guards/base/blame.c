#include "guards/base/blame.h"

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

void sg_in_place(sg_work *work, const char *place, void (*body)(sg_work *, void *), void *data) {
    if (sg_attempt(work, body, data))
        return;
    sg_error cause = work->error;
    sg_describe_failure(work, cause.status, "%s: %s", place, cause.message);
    memcpy(cause.message, work->error.message, sizeof cause.message);
    work->error = cause;
    sg_fail_again(work);
}
