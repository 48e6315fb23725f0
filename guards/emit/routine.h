/* `accepts` or `contains` as straight-line code, ready to be written in either language. */
#ifndef SG_ROUTINE_H
#define SG_ROUTINE_H

#include "guards/emit/names.h"
#include "guards/emit/plan.h"

/* Gives the next variable the value of `term`, or returns false unless `term` is true. */
typedef struct sg_statement {
    const sg_term *term; /* its symbols are variables, which may hold truths or floats */
    bool defines;
} sg_statement;

/* The first variables are the sizes: each dimension's, or for a box its least and then, after all
 * of those, its greatest. Those that the statements define follow. */
typedef struct sg_routine {
    const sg_plan *plan;
    size_t ends; /* 1 for sizes, 2 for a box */
    sg_namer namer;
    const char **arrays;   /* the sizes of input i are in `arrays[i*ends + end]`; NULL if unused */
    const char **elements; /* "x[0]" for each size that is used, and else NULL */
    bool *checked;         /* for each dimension: a statement keeps its sizes in range */
    sg_strings names;      /* of each variable; a size without one of its own has its element */
    SG_VECTOR(sg_statement) statements;
    /* Whether a float operation raises cannot be said in Python, so for it those tests are left out
     * and this says that a statement may raise. For C none does, and they hold SG_HAS_VALUE. */
    bool may_raise;
} sg_routine;

typedef struct sg_routine_options {
    bool box, for_python;
    int64_t searching; /* the deadline for searches, which only make the code better */
} sg_routine_options;

sg_routine sg_make_routine(sg_work *work, const sg_plan *plan, sg_routine_options options);

/* Adds the tests as statements, and before them a variable for each subterm that is worth a name:
 * one that is shared, too large for a line, or among `readings`. */
void sg_add_statements(sg_work *work, sg_routine *routine, sg_terms *terms,
                       const sg_term_list *tests, const sg_reading *readings, size_t reading_count);

/* The input of the acceptor's scope that comes at this place in the contract. */
static inline const sg_input *sg_routine_input(const sg_routine *routine, size_t place) {
    const sg_acceptor *acceptor = routine->plan->acceptor;
    return &acceptor->scope->inputs.items[acceptor->input_order[place]];
}

#endif
