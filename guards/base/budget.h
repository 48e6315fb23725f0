/* Sharing one request's time among many searches, so that a hard one starves no other. */
#ifndef SG_BUDGET_H
#define SG_BUDGET_H

#include "solver/search.h"

typedef struct sg_budget {
    int64_t deadline;
    bool cheap; /* without Z3 */
} sg_budget;

/* One of `parts` equal shares of the time that is left. */
sg_budget sg_share(const sg_work *work, size_t parts);
sg_budget sg_cheap_share(const sg_work *work, size_t parts);

/* Fails with SG_TIMEOUT if the time is up, or half of the request's memory is used. Searches stop
 * there, so that what they found can still be reported. */
void sg_check_room(sg_work *work);

/* Runs `body` within the budget, and returns false if that ran out. Every other failure is passed
 * on. `body` may stop at any tick, so it must keep what it leaves in `data` valid throughout. */
bool sg_run_on(sg_work *work, sg_budget budget, void (*body)(sg_work *, void *), void *data);

sg_finding sg_search_on(sg_work *work, sg_budget budget, const sg_scope *scope,
                        const sg_term *goal);

/* `sg_settle`, where running out of time is no failure. Later searches find facts by symbol. */
void sg_settle_on(sg_work *work, sg_budget budget, sg_scope *scope);

/* Looks for any point of the scope. */
sg_finding sg_search_point(sg_work *work, sg_budget budget, const sg_scope *scope);

/* Searches for each goal: first all of them cheaply, then the rest with equal shares of Z3. */
void sg_search_each(sg_work *work, const sg_scope *scope, const sg_term_list *goals,
                    sg_finding *findings);

/* Searches in the same way for a point at which any goal is true. The goal that has one is moved
 * to the front, since a similar search is likely to end there again. */
sg_finding sg_search_any(sg_work *work, const sg_scope *scope, sg_term_list *goals);

/* Brings the deadline for searching forward, by the time that a report of so many dimensions,
 * guards or symbols takes. */
void sg_leave_time_to_report(sg_work *work, size_t items);

/* Moves the deadline a little further on, to put what was found into words. Do not search
 * afterwards. The first call of either function in a request fixes how far, so make that one under
 * the request's own deadline. */
void sg_allow_reporting(sg_work *work);

#endif
