/* An exported program while it is being read: program.c reads its inputs and symbols, and
 * conditions.c what it requires of them. */
#ifndef SG_PROGRAM_H
#define SG_PROGRAM_H

#include "clients/cli/input/draft.h"
#include "clients/cli/input/signature.h"

typedef SG_VECTOR(const cJSON *) sg_graph_list;

/* What is known of one of PyTorch's symbols beyond its name. */
typedef struct sg_program_symbol {
    const char *shown;  /* its name in the contract; NULL while nothing uses it */
    const char *origin; /* for a data-dependent one, what it is the size of, or NULL */
    sg_int min, max;
    sg_int hint;
    bool has_hint;
    bool in_inputs;
    bool is_base;         /* of derived dimensions, and no dimension itself */
    bool minimum_checked; /* at run time */
} sg_program_symbol;

typedef struct sg_program {
    const cJSON *model;
    sg_graph_list graphs; /* the top one first */
    sg_signature signature;
    sg_scope *scope; /* PyTorch's symbols with open bounds, and the inputs under their own names */
    sg_scope *shown; /* the names that are taken in the contract */
    SG_VECTOR(sg_program_symbol) symbols; /* as in `scope` */
    sg_draft draft;
} sg_program;

/* Reads SymPy's `srepr` or Python, and declares the symbols that are new. */
const sg_term *sg_program_parse(sg_work *work, sg_program *program, const char *text,
                                sg_dialect dialect);

/* The term under the contract's names. Symbols that had none get one. */
const char *sg_program_print(sg_work *work, sg_program *program, const sg_term *term);

/* The `expr_str` of a saved size or truth, or NULL if it is a constant. */
const char *sg_saved_expression(const cJSON *value);

/* Adds guards, assumptions and notes from `guards_code`, run-time asserts and the ranges of
 * data-dependent symbols. */
void sg_read_conditions(sg_work *work, sg_program *program);

#endif
