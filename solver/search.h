/* The one question that all others reduce to: is there a point at which this term is true? */
#ifndef SG_SEARCH_H
#define SG_SEARCH_H

#include "solver/lang/scope.h"
#include "solver/prove/finding.h"

/* Looks for a point of `scope` at which `goal` has a true value; where it raises, it is not true.
 * The scope need not be settled, but then the search has to satisfy all of its facts itself.
 *
 * Running out of time is an outcome, not a failure. To share a budget among several searches,
 * bring `work->deadline` forward for each and restore it afterwards. Scratch memory is released
 * on return, so a loop of searches does not grow. */
sg_finding sg_search(sg_work *work, const sg_scope *scope, const sg_term *goal);

/* The same, in at most this share of the time that is left. */
sg_finding sg_search_within(sg_work *work, const sg_scope *scope, const sg_term *goal, int percent);

/* Searches the scope for a point, once, and remembers it; the hints are tried first. Fails with
 * SG_CONTRADICTION if it is proved that there is none. Returns whether it has one. */
bool sg_settle(sg_work *work, sg_scope *scope);

/* The same for a scope that has gained symbols, inputs and facts since it was `before`. It costs as
 * much as was added and what is linked to that, unless it ends in a contradiction. */
void sg_settle_additions(sg_work *work, sg_scope *scope, const sg_scope *before);

/* Looks for a point at which every symbol that has a hint takes it. */
sg_finding sg_search_example(sg_work *work, const sg_scope *scope);

#endif
