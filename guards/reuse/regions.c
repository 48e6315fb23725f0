#include "guards/reuse/regions.h"

#include "guards/base/budget.h"
#include "solver/bounds.h"

#include <stdlib.h>

typedef SG_VECTOR(sg_int) edges;

sg_cutter sg_cutter_new(sg_work *work, const sg_variants *variants, const sg_demand *demand,
                        bool trusting) {
    size_t dims = demand->layout.dims.count;
    sg_cutter cutter = {.variants = variants,
                        .demand = demand,
                        .forms = SG_NEW(work, sg_affine, dims),
                        .spans = SG_NEW(work, sg_range, dims)};
    sg_scope *fork = sg_scope_fork(work, demand->scope);
    for (size_t dim = 0; dim < dims; dim++) {
        const sg_term *term = demand->layout.dims.items[dim];
        if (sg_match_affine(work, &fork->terms, term, &cutter.forms[dim]))
            continue;
        cutter.forms[dim].factor = sg_int_of(0);
        cutter.spans[dim] = sg_estimate(work, fork, term);
    }
    sg_region whole = {.box = SG_NEW(work, sg_extent, fork->symbols.count)};
    for (size_t i = 0; i < fork->symbols.count; i++)
        whole.box[i] = (sg_extent){sg_symbol_low(&fork->symbols.items[i]),
                                   sg_symbol_high(&fork->symbols.items[i])};
    for (size_t i = 0; i < variants->count; i++) {
        const sg_acceptor *acceptor = variants->items[i].acceptor;
        if (sg_same_layout(demand, acceptor) && (trusting || !acceptor->unread))
            SG_PUSH(work, whole.variants, i);
    }
    SG_PUSH(work, cutter.stack, whole);
    return cutter;
}

/* Holds every size that the dimension has in the box. */
static sg_extent span_in(sg_work *work, const sg_cutter *cutter, const sg_extent *box, size_t dim) {
    const sg_affine *form = &cutter->forms[dim];
    sg_int a, b;
    if (sg_int_is(form->factor, 0)) {
        a = cutter->spans[dim].min;
        b = cutter->spans[dim].max;
    } else {
        a = sg_int_add(work, sg_int_mul(work, box[form->symbol].min, form->factor), form->offset);
        b = sg_int_add(work, sg_int_mul(work, box[form->symbol].max, form->factor), form->offset);
    }
    return (sg_extent){sg_int_max(sg_int_min(a, b), sg_int_of(0)),
                       sg_int_min(sg_int_max(a, b), sg_int_of(INT64_MAX))};
}

static bool meets(const sg_acceptor *acceptor, const sg_extent *spans) {
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        if (sg_int_less(spans[dim].max, acceptor->dims[dim].hull.min) ||
            sg_int_less(acceptor->dims[dim].hull.max, spans[dim].min))
            return false;
    return true;
}

static bool plainly_serves(const sg_acceptor *acceptor, const sg_extent *spans) {
    for (size_t dim = 0; dim < acceptor->dim_count; dim++) {
        const sg_range *range = &acceptor->dims[dim].range;
        if (sg_range_has_gaps(range) || sg_int_less(spans[dim].min, range->min) ||
            sg_int_less(range->max, spans[dim].max))
            return false;
    }
    return !acceptor->clauses.count;
}

bool sg_pop_region(sg_work *work, sg_cutter *cutter, sg_region *region) {
    sg_check_room(work);
    sg_region top = cutter->stack.items[--cutter->stack.count];
    size_t dims = cutter->demand->layout.dims.count;
    sg_extent *spans = SG_NEW(work, sg_extent, dims);
    for (size_t dim = 0; dim < dims; dim++)
        spans[dim] = span_in(work, cutter, top.box, dim);
    *region = (sg_region){.box = top.box};
    for (size_t i = 0; i < top.variants.count; i++) {
        const sg_acceptor *acceptor = cutter->variants->items[top.variants.items[i]].acceptor;
        sg_tick(work, 1 + dims / 4);
        if (!meets(acceptor, spans))
            continue;
        SG_PUSH(work, region->variants, top.variants.items[i]);
        if (plainly_serves(acceptor, spans))
            return true;
    }
    return false;
}

void sg_cut_region(sg_work *work, sg_cutter *cutter, const sg_region *region, size_t symbol,
                   sg_int value) {
    size_t bytes = cutter->demand->scope->symbols.count * sizeof(sg_extent);
    sg_region low = {sg_copy_in(work, &work->arena, region->box, bytes), region->variants};
    sg_region high = {sg_copy_in(work, &work->arena, region->box, bytes), region->variants};
    low.box[symbol].max = sg_int_plus(work, value, -1);
    high.box[symbol].min = value;
    SG_PUSH(work, cutter->stack, high);
    SG_PUSH(work, cutter->stack, low);
}

/* Adds the value of the symbol at which the dimension has crossed between `size - 1` and `size`, if
 * that divides the extent. */
static void add_edge(sg_work *work, const sg_affine *form, sg_extent extent, sg_int size,
                     edges *found) {
    sg_int distance = sg_int_sub(work, size, form->offset);
    sg_int edge = sg_int_sign(form->factor) > 0
                      ? sg_int_ceil_div(work, distance, form->factor)
                      : sg_int_plus(work, sg_int_floor_div(work, distance, form->factor), 1);
    if (sg_int_less(extent.min, edge) && !sg_int_less(extent.max, edge))
        SG_PUSH(work, *found, edge);
}

static void find_edges(sg_work *work, const sg_cutter *cutter, const sg_region *region, size_t dim,
                       edges *found) {
    const sg_affine *form = &cutter->forms[dim];
    for (size_t i = 0; !sg_int_is(form->factor, 0) && i < region->variants.count; i++) {
        const sg_acceptor *acceptor = cutter->variants->items[region->variants.items[i]].acceptor;
        const sg_range *hull = &acceptor->dims[dim].hull;
        sg_extent extent = region->box[form->symbol];
        if (sg_int_sign(hull->min) > 0)
            add_edge(work, form, extent, hull->min, found);
        if (!sg_range_open_above(work, hull))
            add_edge(work, form, extent, sg_int_plus(work, hull->max, 1), found);
        sg_tick(work, 4);
    }
}

static int compare_ints(const void *a, const void *b) {
    return sg_int_compare(*(const sg_int *)a, *(const sg_int *)b);
}

bool sg_cut_at_edge(sg_work *work, sg_cutter *cutter, const sg_region *region) {
    edges found = {0};
    size_t most = 0, symbol = 0;
    sg_int median = {0};
    for (size_t dim = 0; dim < cutter->demand->layout.dims.count; dim++) {
        found.count = 0;
        find_edges(work, cutter, region, dim, &found);
        if (found.count > most) {
            qsort(found.items, found.count, sizeof(sg_int), compare_ints);
            most = found.count;
            symbol = cutter->forms[dim].symbol;
            median = found.items[found.count / 2];
        }
    }
    if (most)
        sg_cut_region(work, cutter, region, symbol, median);
    return most > 0;
}

sg_scope *sg_region_scope(sg_work *work, const sg_cutter *cutter, const sg_region *region) {
    sg_scope *scope = sg_scope_fork(work, cutter->demand->scope);
    for (size_t i = 0; i < scope->symbols.count; i++)
        sg_scope_set_bounds(work, scope, i, region->box[i].min, region->box[i].max);
    return scope;
}

/* Extends `a` by `b` if their union is a box. */
static bool absorb(sg_work *work, sg_extent *a, const sg_extent *b, size_t symbols) {
    size_t differing = symbols;
    for (size_t i = 0; i < symbols; i++) {
        if (sg_int_equal(a[i].min, b[i].min) && sg_int_equal(a[i].max, b[i].max))
            continue;
        if (differing < symbols)
            return false;
        differing = i;
    }
    if (differing == symbols)
        return true;
    sg_extent *mine = &a[differing], theirs = b[differing];
    if (!sg_int_equal(sg_int_plus(work, mine->max, 1), theirs.min) &&
        !sg_int_equal(sg_int_plus(work, theirs.max, 1), mine->min))
        return false;
    *mine = (sg_extent){sg_int_min(mine->min, theirs.min), sg_int_max(mine->max, theirs.max)};
    return true;
}

void sg_merge_boxes(sg_work *work, sg_boxes *boxes, size_t symbols) {
    for (size_t before = 0; before != boxes->count;) {
        before = boxes->count;
        size_t kept = 0;
        for (size_t i = 0; i < before; i++) {
            size_t into = 0;
            while (into < kept && !absorb(work, boxes->items[into], boxes->items[i], symbols))
                into++;
            if (into == kept)
                boxes->items[kept++] = boxes->items[i];
        }
        boxes->count = kept;
    }
}
