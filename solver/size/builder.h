/* What the files behind solver/size.h share. */
#ifndef SG_BUILDER_H
#define SG_BUILDER_H

#include "solver/algebra/formula.h"
#include "solver/algebra/knowledge.h"
#include "solver/algebra/readback.h"
#include "solver/size.h"

typedef struct sg_real sg_real;

/* Exactly one of `truth` and `real` is set, or neither for an integer. */
typedef struct sg_size_value {
    sg_sizes *sizes;
    sg_poly poly;
    sg_formula *truth;
    const sg_real *real;
    /* These are filled in as they are needed. */
    const sg_term *term;
    sg_stamp known_in; /* where the truth is assumed or proved; serial 0 if nowhere */
    uint32_t tried_at; /* the version at which a proof last failed */
} sg_size_value;

typedef struct sg_open_size_case {
    sg_case algebra;
    size_t facts;
    uint32_t serial;
} sg_open_size_case;

enum {
    SG_FEW_CONSTANTS = 130
};

struct sg_sizes {
    sg_work *work;
    sg_scope *scope;
    sg_algebra *algebra;
    sg_readback readback;
    size_t atoms_read; /* those before it have been spelt */
    sg_table values, results, opaque;
    sg_size constants[SG_FEW_CONSTANTS]; /* from -1 on */
    sg_size truths[2];
    SG_VECTOR(sg_size) facts;
    SG_VECTOR(sg_open_size_case) cases; /* the first is never closed */
    uint32_t last_serial;
    uint32_t version; /* changes with what is assumed */
    sg_small_watcher *watcher;
    void *watched_by;
};

sg_size sg_size_of_poly(sg_sizes *sizes, sg_poly p);
sg_size sg_size_of_formula(sg_sizes *sizes, sg_formula *formula);
sg_poly sg_size_poly(sg_size size);
sg_formula *sg_size_formula(sg_size size);

/* An integer or a truth that the algebra cannot look into. It lies in `range` at every point. */
sg_size sg_size_opaque(sg_sizes *sizes, const sg_term *term, sg_range range);

#endif
