/* The shapes that code is wanted for. */
#ifndef SG_DEMAND_H
#define SG_DEMAND_H

#include "guards/reuse/acceptor.h"
#include "solver/lang/rewrite.h"

/* A static or relaxed symbol, as the dimensions whose one size it decides. */
typedef struct sg_mark {
    sg_mode mode;
    sg_index_list dims;
    bool unsettled; /* it may decide others as well */
} sg_mark;

typedef struct sg_demand {
    const sg_scope *scope; /* with marked symbols at their hints */
    sg_layout layout;
    const sg_int *point; /* the example, or another point; NULL if none was found */
    const sg_int *sizes; /* at `point` */
    bool concrete;       /* it has no other point */
    SG_VECTOR(sg_mark) marks;
    bool empty;            /* it is proved that the marked symbols' hints leave no point */
    const char *rejection; /* why no point has the hinted values; or NULL */
} sg_demand;

/* Fails with SG_CONTRADICTION if the scope has no point. A scope without a choice of sizes never
 * reaches Z3. */
sg_demand sg_demand_of(sg_work *work, const sg_scope *scope);

/* All that the acceptor accepts. It may be nothing. */
sg_demand sg_demand_all_of(sg_work *work, const sg_acceptor *acceptor);

/* Looks for a point of the demand whose shapes are not accepted. It ignores marks. */
sg_finding sg_search_unserved(sg_work *work, const sg_demand *demand, const sg_acceptor *acceptor);

/* Makes such a point smaller, without Z3. */
void sg_shrink_unserved(sg_work *work, const sg_demand *demand, const sg_acceptor *acceptor,
                        const sg_int **point);

/* Why the shapes at such a point are not accepted. */
const char *sg_describe_unserved(sg_work *work, const sg_demand *demand,
                                 const sg_acceptor *acceptor, const sg_int *point);

bool sg_same_layout(const sg_demand *demand, const sg_acceptor *acceptor);

#endif
