/* What a contract accepts, said of the input dimensions alone: each symbol has been read off them.
 * It accepts a row of sizes exactly if each lies in its range and every clause is true. */
#ifndef SG_ACCEPTOR_H
#define SG_ACCEPTOR_H

#include "guards/contract/contract.h"
#include "guards/reuse/layout.h"
#include "solver/base/range.h"
#include "solver/search.h"

#include <string.h>

typedef struct sg_dimension {
    sg_range range;   /* as the declarations give it */
    sg_range hull;    /* holds every accepted size, and may take the clauses into account */
    const char *name; /* of the symbol that is read off it unchanged, or NULL */
    size_t same_as;   /* the dimension that it is declared to equal, or itself */
} sg_dimension;

typedef struct sg_clause {
    const sg_term *term;
    ptrdiff_t guard; /* its index in the contract, or -1 if it comes from the declarations */
    bool ties;       /* a dimension to its `same_as`. No other clause mentions that dimension. */
} sg_clause;

/* A symbol that is computed from the dimensions. */
typedef struct sg_reading {
    const char *name;
    const sg_term *term;
} sg_reading;

/* Immutable, and independent of the contract that it was made from. */
typedef struct sg_acceptor {
    const sg_scope *scope; /* symbol i is dimension i of the layout, and takes any size */
    const char *layout;    /* its key */
    sg_dimension *dims;
    size_t dim_count;
    SG_VECTOR(sg_clause) clauses;
    SG_VECTOR(sg_reading) readings;
    size_t *input_order; /* the contract's inputs, as indices into the scope's */
    sg_strings guards;   /* their texts; one without a clause is about data-dependent sizes */
    size_t unread;       /* guards that are missing, so that it may accept too much */
    const char *doubt;   /* why the first of those is missing, or NULL */
    const char *name;    /* or NULL */
    const struct sg_acceptor *twin; /* the same under the inputs' aliases, or NULL */
} sg_acceptor;

/* Asks Z3 only about a model's guards on the data. Fails with SG_INVALID if a symbol cannot be read
 * off the inputs, and with SG_CONTRADICTION if the contract is found to declare nothing. */
const sg_acceptor *sg_acceptor_new(sg_work *work, sg_arena *arena, const sg_contract *contract);

/* Fails with SG_LIMIT, and "guards" as what is unknown, if it may accept too much. `wanted` is what
 * therefore cannot be given. */
void sg_require_whole(sg_work *work, const sg_acceptor *acceptor, const char *wanted);

/* Its twin, if only that has this layout; or else itself. */
static inline const sg_acceptor *sg_acceptor_for(const sg_acceptor *acceptor, const char *layout) {
    const sg_acceptor *twin = acceptor->twin;
    return twin && strcmp(acceptor->layout, layout) != 0 && strcmp(twin->layout, layout) == 0
               ? twin
               : acceptor;
}

/* A fork of its scope whose points are the accepted sizes. Equal dimensions are there once: the
 * size of each is the value of its `same_as`. */
sg_scope *sg_accepted_scope(sg_work *work, const sg_acceptor *acceptor);

/* Narrows a symbol of the scope to `range`, congruence included. */
void sg_confine(sg_work *work, sg_scope *scope, size_t symbol, const sg_range *range);

/* The first reason not to accept a row of sizes. */
typedef struct sg_objection {
    sg_outcome outcome;      /* SG_UNSETTLED if a clause cannot be evaluated */
    const sg_clause *clause; /* NULL if a size is out of range */
    size_t dim;              /* that size */
} sg_objection;

sg_objection sg_object_to(sg_work *work, const sg_acceptor *acceptor, const sg_int *sizes);

/* Goals in `scope`, of which one is true exactly where the row `dims` is not accepted. */
sg_term_list sg_objections(sg_work *work, const sg_acceptor *acceptor, sg_scope *scope,
                           const sg_term_list *dims);

/* Why the sizes are not accepted. `verb` is "is" or "may be". */
const char *sg_describe_objection(sg_work *work, const sg_acceptor *acceptor, const sg_int *sizes,
                                  const char *verb);

#endif
