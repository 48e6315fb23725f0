/* Long guards for people: simplified under the declared ranges, with names for repeated parts. */
#include "guards/check/causes.h"

#include "guards/base/blame.h"
#include "guards/base/budget.h"
#include "guards/base/words.h"
#include "guards/check/naming.h"
#include "solver/simplify.h"

#include <string.h>

enum {
    READABLE = 80,     /* characters that need no help */
    WORTH_A_NAME = 14, /* characters */
    SIMPLIFYING_NANOSECONDS = 30000000
};

typedef struct simplifying {
    sg_scope *scope;
    const sg_term *term;
} simplifying;

static void simplify(sg_work *work, void *data) {
    simplifying *job = data;
    const sg_term *shorter = sg_simplify(work, job->scope, job->term);
    job->term = shorter->op == SG_CONSTANT ? job->term : shorter;
}

static void simplify_briefly(sg_work *work, void *data) {
    sg_run_on(work, (sg_budget){sg_clock(work) + SIMPLIFYING_NANOSECONDS, true}, simplify, data);
}

const char *sg_readable_guard(sg_work *work, const sg_contract *contract, const sg_scope *scope,
                              size_t index) {
    simplifying job = {sg_scope_fork(work, scope), contract->guards.items[index].term};
    const char *text = sg_print_or(work, scope, job.term, NULL);
    if (text && strlen(text) <= READABLE)
        return text;
    sg_attempt(work, simplify_briefly, &job);
    text = sg_print_or(work, job.scope, job.term, NULL);
    if (text && strlen(text) <= READABLE)
        return text;
    sg_text meanings = {0};
    sg_namings names =
        sg_name_repeated_parts(work, job.scope, &(sg_term_list){&job.term, 1, 0}, WORTH_A_NAME);
    for (size_t i = 0; i < names.count; i++)
        sg_text_printf(work, &meanings, "%s%s = %s", i ? ", " : "", names.items[i].name,
                       names.items[i].meaning);
    text = sg_print_or(work, job.scope, job.term, NULL);
    text = text ? text : sg_guard_text(work, contract, index);
    if (!meanings.length)
        return sg_abridged(work, text);
    return sg_format(work, "%s (with %s)", sg_abridged(work, text),
                     sg_abridged(work, meanings.data));
}
