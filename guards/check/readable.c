/* Long guards for people: simplified under the declared ranges, with names for repeated parts. */
#include "guards/check/causes.h"

#include "guards/base/blame.h"
#include "guards/base/budget.h"
#include "guards/base/words.h"
#include "solver/lang/tape.h"
#include "solver/simplify.h"

#include <string.h>

enum {
    READABLE = 80,     /* characters that need no help */
    WORTH_A_NAME = 14, /* characters */
    MOST_NAMES = 26,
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
    sg_run_on(work, (sg_budget){sg_now() + SIMPLIFYING_NANOSECONDS, true}, simplify, data);
}

static const sg_term *with_names(sg_work *work, sg_scope *scope, const sg_term *term,
                                 sg_text *meanings) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    size_t *uses = SG_NEW_ZEROED(work, size_t, tape.count), names = 0;
    const sg_term **short_forms = SG_NEW(work, const sg_term *, tape.count);
    for (size_t i = 0; i < tape.count; i++)
        for (size_t j = 0; j < tape.steps[i].term->count; j++)
            uses[tape.steps[i].args[j]]++;
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *part = tape.steps[i].term,
                      **args = SG_NEW(work, const sg_term *, part->count);
        for (size_t j = 0; j < part->count; j++)
            args[j] = short_forms[tape.steps[i].args[j]];
        short_forms[i] = part->count ? sg_term_rebuild(work, &scope->terms, part, args) : part;
        if (uses[i] < 2 || part->type != SG_INTEGER || names == MOST_NAMES)
            continue;
        const char *text = sg_print_or(work, scope, short_forms[i], "");
        if (strlen(text) < WORTH_A_NAME)
            continue;
        sg_symbol symbol = {sg_fresh_name(work, scope, (char[]){(char)('a' + names++), '\0'}),
                            SG_MINUS_INFINITY, .max = SG_INFINITY};
        sg_text_printf(work, meanings, "%s%s = %s", meanings->length ? ", " : "", symbol.name,
                       text);
        short_forms[i] =
            sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &symbol));
    }
    return short_forms[tape.roots[0]];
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
    text = sg_print_or(work, job.scope, with_names(work, job.scope, job.term, &meanings), NULL);
    text = text ? text : sg_guard_text(work, contract, index);
    if (!meanings.length)
        return sg_abridged(work, text);
    return sg_format(work, "%s (with %s)", sg_abridged(work, text),
                     sg_abridged(work, meanings.data));
}
