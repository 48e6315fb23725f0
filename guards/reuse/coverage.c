/* Two sweeps over the regions of a demand. The first only looks for a gap. The second, with the
 * time that is left, maps all gaps and finds the variants that are never chosen. */
#include "guards/reuse/coverage.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/reuse/regions.h"

enum {
    FEW_VARIANTS = 4, /* to search at once rather than cut further */
    MAX_BOXES = 1000,
    MAX_REGIONS_MAPPED = 100000,
    SHARES = 4
};

typedef struct sweep {
    const sg_variants *variants;
    const sg_demand *demand;
    bool trusting;
    sg_finding gap;
    sg_coverage result;
    bool *chosen;   /* for each variant: it is shown to be the first that accepts somewhere */
    bool *doubtful; /* or else it may be */
} sweep;

/* A region as a scope, and for each of its variants a term that is true where that refuses. */
typedef struct refusals {
    sg_scope *scope;
    sg_term_list terms;
} refusals;

static refusals refusals_in(sg_work *work, const sg_cutter *cutter, const sg_region *region) {
    refusals all = {sg_region_scope(work, cutter, region), {0}};
    for (size_t i = 0; i < region->variants.count; i++) {
        const sg_acceptor *acceptor = cutter->variants->items[region->variants.items[i]].acceptor;
        sg_term_list goals = sg_objections(work, acceptor, all.scope, &cutter->demand->layout.dims);
        SG_PUSH(work, all.terms, sg_term_join(work, &all.scope->terms, SG_OR, &goals));
    }
    return all;
}

static const sg_term *all_refuse(sg_work *work, refusals *r, size_t count) {
    return sg_term_apply(work, &r->scope->terms, SG_AND, r->terms.items, count);
}

static void find_gap(sg_work *work, void *data) {
    sweep *s = data;
    sg_cutter cutter = sg_cutter_new(work, s->variants, s->demand, s->trusting);
    sg_finding overall = {.outcome = SG_NONE};
    while (cutter.stack.count) {
        sg_region region;
        if (sg_pop_region(work, &cutter, &region) ||
            (region.variants.count > FEW_VARIANTS && sg_cut_at_edge(work, &cutter, &region)))
            continue;
        refusals r = refusals_in(work, &cutter, &region);
        const sg_term *goal = all_refuse(work, &r, r.terms.count);
        sg_finding finding =
            sg_search_on(work, sg_share(work, cutter.stack.count ? 2 : 1), r.scope, goal);
        if (finding.outcome == SG_FOUND) {
            s->gap = finding;
            sg_shrink(work, r.scope, goal, &s->gap.point);
            return;
        }
        overall = finding.outcome == SG_UNSETTLED ? finding : overall;
    }
    s->gap = overall;
}

static void find_chosen(sg_work *work, sweep *s, const sg_region *region, refusals *r) {
    sg_terms *terms = &r->scope->terms;
    for (size_t i = 0; i < region->variants.count; i++) {
        size_t position = region->variants.items[i];
        if (s->chosen[position])
            continue;
        const sg_term *accepts = sg_term_negate(work, terms, r->terms.items[i]);
        const sg_term *goal = sg_term_binary(work, terms, SG_AND, accepts, all_refuse(work, r, i));
        sg_outcome outcome = sg_search_on(work, sg_share(work, SHARES), r->scope, goal).outcome;
        s->chosen[position] = outcome == SG_FOUND;
        s->doubtful[position] |= outcome == SG_UNSETTLED;
    }
}

/* Cuts away a side of the region that the gap does not reach, if there is one. */
static bool cut_to_gap(sg_work *work, sg_cutter *cutter, const sg_region *region, const refusals *r,
                       const sg_term *gap, const sg_int *point) {
    for (size_t i = 0; i < r->scope->symbols.count; i++) {
        sg_extent extent = region->box[i];
        if (!sg_int_finite(extent.min) || !sg_int_finite(extent.max))
            continue;
        sg_range reach = sg_tight_range(work, r->scope, gap, i, point);
        bool below = sg_int_less(extent.min, reach.min);
        if (below || sg_int_less(reach.max, extent.max)) {
            sg_cut_region(work, cutter, region, i,
                          below ? reach.min : sg_int_plus(work, reach.max, 1));
            return true;
        }
    }
    return false;
}

/* Returns whether the gaps in the region are accounted for. */
static bool map_gaps(sg_work *work, sweep *s, sg_cutter *cutter, const sg_region *region,
                     refusals *r) {
    const sg_term *gap = all_refuse(work, r, r->terms.count);
    sg_finding finding = sg_search_on(work, sg_share(work, SHARES), r->scope, gap);
    if (finding.outcome != SG_FOUND || s->result.uncovered.count >= MAX_BOXES)
        return finding.outcome == SG_NONE;
    const sg_term *served = sg_term_negate(work, &r->scope->terms, gap);
    if (sg_search_on(work, sg_share(work, SHARES), r->scope, served).outcome != SG_NONE)
        return cut_to_gap(work, cutter, region, r, gap, finding.point);
    SG_PUSH(work, s->result.uncovered, region->box);
    return true;
}

static bool all_chosen(const sweep *s, const sg_region *region) {
    for (size_t i = 0; i < region->variants.count; i++)
        if (!s->chosen[region->variants.items[i]])
            return false;
    return true;
}

static void map_regions(sg_work *work, void *data) {
    sweep *s = data;
    sg_cutter cutter = sg_cutter_new(work, s->variants, s->demand, true);
    bool gaps_mapped = true, has_gap = s->gap.outcome == SG_FOUND;
    for (size_t visited = 0; cutter.stack.count; visited++) {
        if (visited == MAX_REGIONS_MAPPED)
            return;
        sg_region region;
        bool gapless = sg_pop_region(work, &cutter, &region) || !has_gap;
        if ((gapless && all_chosen(s, &region)) || sg_cut_at_edge(work, &cutter, &region))
            continue;
        refusals r = refusals_in(work, &cutter, &region);
        find_chosen(work, s, &region, &r);
        gaps_mapped &= gapless || map_gaps(work, s, &cutter, &region, &r);
    }
    s->result.boxes_complete = gaps_mapped;
    s->result.unused_complete = true;
    for (size_t i = 0; i < s->variants->count; i++) {
        if (!s->chosen[i] && !s->doubtful[i])
            SG_PUSH(work, s->result.unused, i);
        s->result.unused_complete &= s->chosen[i] || !s->doubtful[i];
    }
}

static sg_finding look_for_gap(sg_work *work, sweep *s, bool trusting) {
    s->trusting = trusting;
    s->gap = (sg_finding){.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME};
    sg_run_on(work, (sg_budget){work->deadline, s->demand->concrete}, find_gap, s);
    return s->gap;
}

sg_coverage sg_find_coverage(sg_work *work, const sg_variants *variants, const sg_demand *demand,
                             bool brief) {
    sweep s = {.variants = variants,
               .demand = demand,
               .chosen = SG_NEW_ZEROED(work, bool, variants->count),
               .doubtful = SG_NEW_ZEROED(work, bool, variants->count)};
    bool unread = false;
    for (size_t i = 0; i < variants->count; i++)
        unread |= variants->items[i].acceptor->unread > 0;

    /* A variant with unread guards can show that there is a gap, but not that there is none. */
    sg_finding gap = look_for_gap(work, &s, true);
    bool hidden =
        unread && gap.outcome == SG_NONE && look_for_gap(work, &s, false).outcome != SG_NONE;
    s.result.gap = hidden ? SG_UNSETTLED : gap.outcome;
    s.result.point = gap.point;
    s.result.reason = hidden ? "unread" : sg_reason_name(gap.reason);
    if (!brief && !unread && gap.outcome != SG_UNSETTLED)
        sg_run_on(work, (sg_budget){work->deadline, demand->concrete}, map_regions, &s);
    sg_allow_reporting(work);
    sg_merge_boxes(work, &s.result.uncovered, demand->scope->symbols.count);
    return s.result;
}
