/* Cuts a demand into boxes along the edges of the variants, so that each box meets few of them. */
#ifndef SG_REGIONS_H
#define SG_REGIONS_H

#include "guards/base/terms.h"
#include "guards/reuse/coverage.h"

typedef struct sg_region {
    sg_extent *box;
    sg_index_list variants; /* the positions of those that may accept some of it, in order */
} sg_region;

typedef struct sg_cutter {
    const sg_variants *variants;
    const sg_demand *demand;
    sg_affine *forms;           /* of each dimension; the factor is 0 if it has no such form */
    sg_range *spans;            /* of each dimension without one, over the whole demand */
    SG_VECTOR(sg_region) stack; /* regions still to be visited, the lowest on top */
} sg_cutter;

/* Starts with the whole demand. Variants with unread guards take part only if `trusting`. */
sg_cutter sg_cutter_new(sg_work *work, const sg_variants *variants, const sg_demand *demand,
                        bool trusting);

/* Takes the next region off the stack, and drops the variants that miss it or that come after one
 * that plainly serves all of it. Returns whether there is such a one. */
bool sg_pop_region(sg_work *work, sg_cutter *cutter, sg_region *region);

/* Pushes the region's parts below `value` and from it on. */
void sg_cut_region(sg_work *work, sg_cutter *cutter, const sg_region *region, size_t symbol,
                   sg_int value);

/* Cuts at the median edge of its variants. Returns false if none runs through it. */
bool sg_cut_at_edge(sg_work *work, sg_cutter *cutter, const sg_region *region);

/* A fork of the demand's scope with the region's bounds. */
sg_scope *sg_region_scope(sg_work *work, const sg_cutter *cutter, const sg_region *region);

/* Joins boxes that differ in one symbol only, and touch there. */
void sg_merge_boxes(sg_work *work, sg_boxes *boxes, size_t symbols);

#endif
