/* The fewest and cheapest tests that accept exactly what a contract does. */
#ifndef SG_PLAN_H
#define SG_PLAN_H

#include "guards/reuse/acceptor.h"

/* What became of a guard. Of a guard with several parts, the last of these that any part had. */
typedef enum sg_fate {
    SG_ABOUT_DATA,
    SG_IMPLIED_BY_RANGES,
    SG_IMPLIED_BY_GUARDS,
    SG_MADE_INTO_RANGE,
    SG_KEPT
} sg_fate;

typedef struct sg_plan {
    const sg_acceptor *acceptor;
    sg_range *ranges;   /* of each dimension; they are tested first */
    sg_scope *scope;    /* a fork of the acceptor's, confined to them */
    sg_term_list tests; /* cheapest first; one that raises is false */
    sg_fate *fates;     /* of each guard */
    bool minimal;       /* every search ended, so no test follows from the others */
} sg_plan;

/* Running out of time only costs minimality. Fails with SG_LIMIT if there are unread guards. */
sg_plan sg_make_plan(sg_work *work, const sg_acceptor *acceptor);

/* As the protocol spells it. */
const char *sg_fate_name(sg_fate fate);

#endif
