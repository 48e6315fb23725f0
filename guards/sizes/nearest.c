#include "guards/sizes/nearest.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "solver/lang/eval.h"

enum {
    SHARES = 4
};

typedef struct {
    const sg_acceptor *acceptor;
    const sg_int *given;
    bool above;
    sg_scope *scope;         /* of the accepted rows on that side */
    const sg_term *anywhere; /* True */
    const sg_term *elements; /* of the given inputs */
    sg_index_list moving;    /* the dimensions in it that may have several sizes */
    const sg_int *best;
    bool exact;
} hunt;

static void confine_to_side(sg_work *work, hunt *h) {
    for (size_t dim = 0; dim < h->acceptor->dim_count; dim++) {
        size_t own = h->acceptor->dims[dim].same_as;
        sg_symbol symbol = h->scope->symbols.items[own];
        if (sg_int_sign(h->given[dim]) >= 0)
            sg_scope_set_bounds(work, h->scope, own,
                                h->above ? sg_int_max(symbol.min, h->given[dim]) : symbol.min,
                                h->above ? symbol.max : sg_int_min(symbol.max, h->given[dim]));
    }
}

static void count_elements(sg_work *work, hunt *h) {
    sg_terms *terms = &h->scope->terms;
    sg_term_list products = {0};
    for (size_t i = 0; i < h->scope->inputs.count; i++) {
        const sg_input *input = &h->scope->inputs.items[i];
        sg_term_list factors = {0};
        for (size_t axis = 0;
             axis < input->rank && sg_int_sign(h->given[input->dims[axis]->index]) >= 0; axis++) {
            size_t own = h->acceptor->dims[input->dims[axis]->index].same_as;
            SG_PUSH(work, factors, sg_term_symbol(work, terms, own));
            if (!sg_symbol_fixed(&h->scope->symbols.items[own]) && !sg_list_has(&h->moving, own))
                SG_PUSH(work, h->moving, own);
        }
        SG_PUSH(work, products, sg_term_join(work, terms, SG_MUL, &factors));
    }
    h->elements = sg_term_join(work, terms, SG_ADD, &products);
}

static sg_int elements_at(sg_work *work, const hunt *h, const sg_int *row) {
    sg_value count = sg_eval(work, h->elements, row);
    if (count.kind != SG_VALUE_INTEGER)
        sg_fail(work, SG_LIMIT, "these shapes have too many elements to count");
    return count.integer;
}

/* The end of one dimension's range that is nearest to the given size. */
static sg_int near_end(const hunt *h, const sg_scope *scope, size_t dim) {
    const sg_symbol *symbol = &scope->symbols.items[dim];
    return h->above ? sg_symbol_low(symbol) : sg_symbol_high(symbol);
}

/* Moves each dimension in turn as near as it can come while the earlier ones stay. */
static void come_near(sg_work *work, hunt *h, const sg_int *row) {
    sg_scope *box = sg_scope_fork(work, h->scope);
    for (size_t i = 0; i < h->moving.count; i++) {
        size_t dim = h->moving.items[i];
        sg_int end = near_end(h, box, dim);
        sg_scope_set_bounds(work, box, dim, sg_int_min(end, row[dim]), sg_int_max(end, row[dim]));
    }
    h->best = row;
    for (size_t i = 0; i < h->moving.count; i++) {
        size_t dim = h->moving.items[i];
        sg_push_symbol(work, box, h->anywhere, dim, !h->above, &h->best);
        sg_scope_set_bounds(work, box, dim, h->best[dim], h->best[dim]);
    }
}

/* No row has a size nearer than that dimension can come alone, so these bound the elements. */
static sg_int bound_elements(sg_work *work, hunt *h) {
    sg_int *corner = sg_copy_point(work, h->scope, h->best);
    for (size_t i = 0; i < h->moving.count; i++) {
        size_t dim = h->moving.items[i];
        const sg_int *row = h->best;
        sg_symbol symbol = h->scope->symbols.items[dim];
        corner[dim] = sg_push_symbol(work, h->scope, h->anywhere, dim, !h->above, &row);
        sg_scope_set_bounds(work, h->scope, dim, h->above ? corner[dim] : symbol.min,
                            h->above ? symbol.max : corner[dim]);
    }
    return elements_at(work, h, corner);
}

/* Where dimensions are linked, it asks in turn for any better row and for one halfway to the bound.
 */
static void improve(sg_work *work, void *data) {
    hunt *h = data;
    come_near(work, h, h->best);
    sg_int bound = bound_elements(work, h);
    int64_t better = h->above ? -1 : 1;
    bool proved = true;
    for (unsigned round = 0; !sg_int_equal(bound, elements_at(work, h, h->best)); round++) {
        sg_check_room(work);
        sg_int target = sg_int_plus(work, elements_at(work, h, h->best), better);
        if (round % 2)
            target = sg_int_floor_div(work, sg_int_add(work, target, bound), sg_int_of(2));
        const sg_term *goal =
            sg_term_with(work, &h->scope->terms, h->above ? SG_LE : SG_GE, h->elements, target);
        sg_finding found = sg_search_on(work, sg_share(work, SHARES), h->scope, goal);
        if (found.outcome == SG_FOUND)
            come_near(work, h, found.point);
        else
            bound = sg_int_plus(work, target, -better);
        proved &= found.outcome != SG_UNSETTLED;
    }
    h->exact = proved;
}

static void shrink_the_rest(sg_work *work, void *data) {
    hunt *h = data;
    for (size_t i = 0; i < h->moving.count; i++)
        sg_scope_set_bounds(work, h->scope, h->moving.items[i], h->best[h->moving.items[i]],
                            h->best[h->moving.items[i]]);
    sg_shrink(work, h->scope, h->anywhere, &h->best);
}

sg_nearest_sizes sg_find_nearest(sg_work *work, const sg_acceptor *acceptor, const sg_int *given,
                                 bool above) {
    hunt h = {acceptor, given, above, .scope = sg_accepted_scope(work, acceptor)};
    h.anywhere = sg_term_truth(work, &h.scope->terms, true);
    confine_to_side(work, &h);
    count_elements(work, &h);
    sg_finding some = sg_search_on(work, sg_share(work, 2), h.scope, h.anywhere);
    if (some.outcome != SG_FOUND)
        return (sg_nearest_sizes){some, some.outcome == SG_NONE};
    h.best = some.point;
    sg_run_on(work, sg_share(work, 2), improve, &h);
    sg_run_on(work, sg_share(work, 2), shrink_the_rest, &h);
    sg_int *row = SG_NEW(work, sg_int, acceptor->dim_count);
    for (size_t dim = 0; dim < acceptor->dim_count; dim++)
        row[dim] = h.best[acceptor->dims[dim].same_as];
    some.point = row;
    return (sg_nearest_sizes){some, h.exact};
}
