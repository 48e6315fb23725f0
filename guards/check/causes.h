/* What kind of violation each failing guard is, and which of them have one cause. */
#ifndef SG_CAUSES_H
#define SG_CAUSES_H

#include "guards/check/check.h"

/* The violation of one guard, as far as it can be told without searching. */
sg_violation sg_lone_violation(sg_work *work, const sg_contract *contract, const sg_scope *scope,
                               size_t guard, const sg_int *at);

/* Takes lone violations in one scope, and returns them joined by cause and with their kinds. */
sg_violations sg_group_by_cause(sg_work *work, const sg_contract *contract,
                                const sg_violations *lone);

sg_term_list sg_guards_at(sg_work *work, const sg_contract *contract, const sg_index_list *indices);

/* A fork of the scope in which the guards hold. */
sg_scope *sg_scope_where(sg_work *work, const sg_scope *scope, const sg_term_list *guards);

/* Some point of the scope, or NULL. It has the hinted values if one that has them is found. */
const sg_int *sg_find_anchor(sg_work *work, const sg_scope *scope);

/* Makes `at` as small as it can, and puts the shortest guard that fails there first. Guards on
 * more symbols than the first only follow from it, and play no part. Safe inside
 * `sg_run_on`. */
void sg_shrink_violation(sg_work *work, const sg_contract *contract, sg_violation *violation);

/* A guard for a sentence. A long one is simplified, and its repeated parts get names. */
const char *sg_readable_guard(sg_work *work, const sg_contract *contract, const sg_scope *scope,
                              size_t index);

/* Sets `message` and `advice`. */
void sg_word_violation(sg_work *work, const sg_contract *contract, sg_violation *violation);

#endif
