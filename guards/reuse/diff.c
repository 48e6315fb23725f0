#include "guards/reuse/diff.h"

#include "guards/base/budget.h"
#include "guards/base/words.h"
#include "guards/reuse/demand.h"

typedef struct comparison {
    const sg_acceptor *wider, *narrower;
    sg_demand demand;
    sg_finding finding;
} comparison;

static void compare(sg_work *work, void *data) {
    comparison *c = data;
    c->demand = sg_demand_all_of(work, c->wider);
    c->finding = sg_search_unserved(work, &c->demand, c->narrower);
    if (c->finding.outcome == SG_FOUND)
        sg_shrink_unserved(work, &c->demand, c->narrower, &c->finding.point);
}

/* An acceptor with unread guards takes at most what it seems to. */
static sg_excess excess_of(sg_work *work, const comparison *c) {
    sg_outcome outcome = c->finding.outcome;
    if (outcome == SG_UNSETTLED)
        return (sg_excess){outcome, NULL, sg_describe_reason(c->finding.reason)};
    if (outcome == SG_FOUND ? c->wider->unread : c->narrower->unread)
        return (sg_excess){SG_UNSETTLED, NULL, "some guards could not be read"};
    if (outcome == SG_NONE)
        return (sg_excess){outcome, NULL, NULL};
    const sg_int *point = c->finding.point;
    return (sg_excess){outcome, sg_sizes_at(work, &c->demand.layout.dims, point),
                       sg_describe_unserved(work, &c->demand, c->narrower, point)};
}

sg_diff sg_diff_acceptors(sg_work *work, const sg_acceptor *old, const sg_acceptor *new) {
    const sg_finding unsettled = {.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME};
    comparison lost = {.wider = old, .narrower = new, .finding = unsettled};
    comparison gained = {.wider = new, .narrower = old, .finding = unsettled};
    sg_run_on(work, sg_share(work, 1), compare, &lost);
    sg_run_on(work, sg_share(work, 4), compare, &gained);
    sg_allow_reporting(work);
    return (sg_diff){excess_of(work, &lost), excess_of(work, &gained)};
}
