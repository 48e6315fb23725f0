/* An exported program while it is being read: program.c reads its inputs and symbols, and
 * conditions.c what it requires of them. */
#ifndef SG_PROGRAM_H
#define SG_PROGRAM_H

#include "guards/contract/retarget.h"
#include "guards/formats/pt2/pt2.h"
#include "guards/formats/pt2/signature.h"

/* The program's graph, or that of a branch, a loop, or a `no_grad` or `autocast` block. */
typedef struct sg_subgraph {
    const cJSON *json;
    const char *choice; /* a name for whether it runs, unless it always does */
} sg_subgraph;

/* What is known of one of PyTorch's symbols beyond its name. */
typedef struct sg_program_symbol {
    const char *name;   /* that it is to have in the contract, or NULL */
    const char *origin; /* for a data-dependent one, what it is the size of, or NULL */
    sg_int min, max;
    sg_int hint;
    bool has_hint, has_range;
    bool in_inputs;
    bool is_base;         /* of derived dimensions, and no dimension itself */
    bool minimum_checked; /* at run time */
} sg_program_symbol;

typedef struct sg_program {
    const cJSON *model;
    SG_VECTOR(sg_subgraph) graphs; /* the top one first */
    sg_signature signature;
    sg_scope *scope; /* PyTorch's symbols with open bounds, and the inputs under their own names */
    SG_VECTOR(sg_program_symbol) symbols; /* as in `scope` */
    sg_term_list shown;                   /* the contract's symbol for each, or NULL */
    sg_contract contract;
    sg_symbol_facts facts;
} sg_program;

/* Reads SymPy's `srepr` or Python, and declares the symbols that are new. */
const sg_term *sg_program_parse(sg_work *work, sg_program *program, const char *text,
                                sg_dialect dialect);

/* The term in the contract's scope, which gains the symbols that it lacks. */
const sg_term *sg_program_show(sg_work *work, sg_program *program, const sg_term *term);

/* The `expr_str` of a saved size or truth, or NULL if it is a constant. */
const char *sg_saved_expression(const cJSON *value);

/* Adds guards, assumptions and notes from `guards_code`, run-time asserts and the ranges of
 * data-dependent symbols. */
void sg_read_conditions(sg_work *work, sg_program *program);

/* torchvision's `nms` tells the tracer that it keeps two boxes or more, but it may keep just one.
 * If the symbol, which is shown, is its count, makes that bound a guard and returns true. */
bool sg_require_nms_count(sg_work *work, sg_program *program, size_t symbol);

/* Adds the guards of the graph's own nodes, and fills in the summary unless that is NULL. */
void sg_read_graph(sg_work *work, sg_program *program, const sg_archive *archive,
                   sg_summary *summary);

sg_origin sg_origin_of_saved_node(sg_work *work, const cJSON *node);

#endif
