/* What the readers in this folder share. Their messages leave out the file's name, which
 * `sg_in_file` adds. */
#ifndef SG_DRAFT_H
#define SG_DRAFT_H

#include "clients/cli/input/input.h"
#include "guards/base/terms.h"
#include "server/params.h"

/* A contract that is being read. */
typedef struct sg_draft {
    cJSON *contract;
    sg_strings notes, unread;
    /* Symbols whose minimum was assumed while tracing, and is not checked at run time. */
    sg_strings unchecked_minimums;
} sg_draft;

/* Runs `body`, and puts `name` in front of the message of any failure. */
void sg_in_file(sg_work *work, const char *name, void (*body)(sg_work *, void *), void *data);

/* Whether `body` succeeded. Failures that the input is not to blame for are passed on. */
bool sg_attempt(sg_work *work, void (*body)(sg_work *, void *), void *data);

/* A version 1 contract with no symbols, inputs or guards. */
sg_draft sg_draft_new(sg_work *work);

sg_loaded sg_draft_finish(sg_work *work, const sg_draft *draft, bool is_archive);

/* Appends an expression to `assume` or `guards`. */
void sg_draft_add(sg_work *work, sg_draft *draft, const char *list, const char *expression);

/* Sets a member of a symbol's object, or removes it if `value` is infinite. */
void sg_set_bound(sg_work *work, cJSON *symbol, const char *member, sg_int value);

/* `wanted` as an identifier, lengthened until no symbol or input of `scope` has that name. */
const char *sg_fresh_name(sg_work *work, const sg_scope *scope, const char *wanted);

/* "4 <= n <= 64", "n >= 4", "n <= 64" or "n == 4". At least one bound is finite. */
const char *sg_range_condition(sg_work *work, const char *name, sg_int min, sg_int max);

/* Whether `term` is factor*symbol + offset, with a positive factor. */
bool sg_match_increasing(sg_work *work, sg_scope *scope, const sg_term *term, sg_affine *affine);

/* Turns bounds on such an expression into bounds on its symbol. */
void sg_affine_invert(sg_work *work, const sg_affine *affine, sg_int *min, sg_int *max);

/* Reads the `models/NAME.json` of an archive. */
sg_draft sg_read_program(sg_work *work, const cJSON *model);

/* Makes the contract declare the intended ranges. What it accepts does not grow. */
void sg_apply_intents(sg_work *work, sg_draft *draft, const sg_intents *intents);

#endif
