#include "server/methods/question.h"

#include "guards/questions/witness.h"
#include "solver/z3/threads.h"

enum {
    PRINTING_MS = 50
};

sg_question sg_call_question(sg_call *call, sg_use use) {
    const char *text = sg_read_expression(call->work, sg_call_param(call, "expr"), "`expr`");
    sg_dialect dialect;
    sg_scope *scope = sg_call_scope(call, &dialect);
    return (sg_question){scope, sg_parse(call->work, scope, text, dialect, use), text, dialect};
}

void sg_put_raising(sg_work *work, cJSON *result, sg_question question) {
    sg_finding raising = sg_search_raising(work, question.scope, question.term);
    if (raising.outcome != SG_NONE)
        sg_json_put(result, "may_raise", sg_json_bool(work, true));
    if (raising.outcome == SG_FOUND)
        sg_json_put(result, "raises_at", sg_point_json(work, question.scope, raising.point));
}

void sg_allow_time_to_print(sg_work *work) {
    int64_t enough = sg_clock(work) + (int64_t)PRINTING_MS * SG_NANOSECONDS_PER_MS;
    if (work->deadline < enough)
        work->deadline = enough;
}
