/* Guards that come from the nodes of a graph. A node runs only if all before it have, so its guard
 * is to blame only at a point where the earlier ones hold. */
#ifndef SG_NODES_H
#define SG_NODES_H

#include "guards/check/check.h"

/* Takes a finding for each of `judged`, and searches again for those of nodes under the guards
 * before them. One that fails only after others counts as proved. Safe inside `sg_run_on`. */
void sg_judge_in_order(sg_work *work, const sg_contract *contract, const sg_scope *scope,
                       const sg_index_list *judged, sg_finding *findings);

/* The contract with each guard strengthened to what it was meant for, where that can hold. */
const sg_contract *sg_as_meant(sg_work *work, const sg_contract *contract, const sg_scope *scope);

/* Whether two guards are one operator's same complaint. */
bool sg_same_complaint(const sg_guard *a, const sg_guard *b);

/* A size without a range starts at 1, but that a model needs more is seldom the news. */
void sg_put_small_sizes_last(sg_work *work, const sg_contract *contract, sg_violations *violations);

/* The smallest point says little of a size without a range, so its violation moves to a point just
 * outside the fix, where a node sets the limit. Those that fail at such an edge go first. */
void sg_move_to_edges(sg_work *work, const sg_contract *contract, sg_check *check);

/* Makes `at` the smallest point at which one of the violation's nodes is the first to fail, and
 * puts that one first. Safe inside `sg_run_on`. */
void sg_shrink_to_first_node(sg_work *work, const sg_contract *contract, const bool *is_proved,
                             sg_violation *violation);

/* "Concat /up/Concat joins (4, 33) and (4, 32) at height = 33"; NULL if the origin has no action.
 */
const char *sg_node_failure(sg_work *work, const sg_contract *contract,
                            const sg_violation *violation);

#endif
