/* Symbols, inputs and assumptions: what a question is asked about. */
#ifndef SG_SCOPE_H
#define SG_SCOPE_H

#include "solver/base/text.h"
#include "solver/lang/mentions.h"

typedef enum sg_dialect {
    SG_PYTHON,
    SG_SYMPY,
    SG_JAX,
    SG_C,
    SG_MLIR
} sg_dialect;

/* Only contracts and requests for code give the modes a meaning. */
typedef enum sg_mode {
    SG_STRICT,
    SG_RELAXED,
    SG_STATIC
} sg_mode;

typedef enum sg_symbol_origin {
    SG_DECLARED,
    SG_ANY_SIZE, /* a "_" dimension, named like `x.shape[1]` */
    SG_LAYOUT,   /* a stride or storage offset that an expression mentions, like `x.stride(0)` */
} sg_symbol_origin;

typedef struct sg_symbol {
    const char *name;
    sg_int min, max; /* as declared; infinite where open */
    sg_int hint;
    bool has_hint, data_dependent;
    sg_mode mode;
    sg_symbol_origin origin;
    bool is_size; /* it is a whole dimension of an input, so lies in [0, 2^63-1] as well */
} sg_symbol;

typedef struct sg_input {
    const char *name;
    const sg_term *const *dims;
    size_t rank;
} sg_input;

/* A name for an expression: `top`, or the exact fraction `top/bottom`. */
typedef struct sg_definition {
    const char *name, *text;
    sg_dialect dialect; /* of the text */
    const sg_term *top, *bottom;
} sg_definition;

enum {
    SG_IMPLICIT = -1
};

/* Has a true value at every point. */
typedef struct sg_fact {
    const sg_term *term;
    /* Its place among the scope's assumptions, or SG_IMPLICIT for a derived dimension's range. */
    ptrdiff_t assumption;
} sg_fact;

typedef struct sg_value_of {
    size_t symbol;
    sg_int value;
} sg_value_of;

/* Only the functions below change a scope, and all take it without `const`. One that is no longer
 * changed can be read and forked by many threads at once. */
struct sg_scope {
    sg_terms terms; /* its arena holds everything in the scope */
    SG_VECTOR(sg_symbol) symbols;
    SG_VECTOR(sg_input) inputs;
    SG_VECTOR(sg_definition) definitions;
    SG_VECTOR(sg_fact) facts;
    size_t assumption_count;
    size_t sizes_marked; /* how often an input has set `is_size` */
    const struct sg_scope *parent;
    sg_table symbol_names, input_names, definition_names; /* without the parent's */
    sg_mentions mentions;

    /* What `sg_settle` found: values of the first `count` symbols, at which the first
     * `facts_at_point` facts hold. */
    SG_VECTOR(sg_int) point;
    size_t facts_at_point;
    bool settled;   /* the search for a point has been made, and nothing has changed since */
    bool has_point; /* if `settled`: the search found one */

    /* For `sg_scope_roll_back`: what the first `protected_values` of the point were before. */
    SG_VECTOR(sg_value_of) old_values;
    size_t protected_values;
};

/* A scope as a user writes it. A dimension is an expression or "_". */
typedef struct sg_input_spec {
    const char *name;
    const char *const *dims;
    size_t rank;
} sg_input_spec;

typedef struct sg_scope_spec {
    SG_VECTOR(sg_symbol) symbols;
    SG_VECTOR(sg_input_spec) inputs;
    SG_VECTOR(sg_definition) let; /* only their names and texts */
    sg_strings assume;
    sg_dialect dialect;
} sg_scope_spec;

/* An empty scope that lives in `arena`: the request's, or one that outlasts it. */
sg_scope *sg_scope_new(sg_work *work, sg_arena *arena);

/* A scope in the request's arena that starts as `parent`, in constant time. The parent's terms
 * are valid in it. The parent must gain no terms while the fork is in use. */
sg_scope *sg_scope_fork(sg_work *work, const sg_scope *parent);

/* The same in `arena`, which the parent must outlast. */
sg_scope *sg_scope_fork_in(sg_work *work, sg_arena *arena, const sg_scope *parent);

/* Returns the symbol's index. Fails with SG_INVALID if the name is taken or, for a declared
 * symbol, no identifier, and with SG_CONTRADICTION if min > max. Copies what it keeps. */
size_t sg_scope_declare(sg_work *work, sg_scope *scope, const sg_symbol *symbol);

/* Fails with SG_INVALID if the name is taken or no identifier. Copies the name and the text. */
void sg_scope_define(sg_work *work, sg_scope *scope, const sg_definition *definition);

/* Gives a symbol another name, range or mode. It keeps its index, so terms stay valid. */
void sg_scope_redeclare(sg_work *work, sg_scope *scope, size_t index, const sg_symbol *symbol);

/* Gives the inputs other dimensions. Their names and ranks stay. */
void sg_scope_reshape(sg_work *work, sg_scope *scope, const sg_input *inputs);

/* A NULL dimension is "_". Fails with SG_INVALID if the name is taken. */
void sg_scope_add_input(sg_work *work, sg_scope *scope, const char *name,
                        const sg_term *const *dims, size_t rank);

void sg_scope_assume(sg_work *work, sg_scope *scope, const sg_term *fact);

/* Replaces a symbol's declared bounds. If min > max, the scope has no point. */
void sg_scope_set_bounds(sg_work *work, sg_scope *scope, size_t symbol, sg_int min, sg_int max);

/* Leaves a symbol only its hint, if it has one; and nothing, if that is out of its bounds. */
void sg_scope_fix_at_hint(sg_work *work, sg_scope *scope, size_t symbol);

/* Drops every assumption. The ranges of symbols and dimensions stay. */
void sg_scope_forget_assumptions(sg_work *work, sg_scope *scope);

/* Returns to an earlier copy of the scope's struct. Bounds must not have been set since, and
 * `protected_values` must have covered its point. It costs as much as was added. */
void sg_scope_roll_back(sg_scope *scope, const sg_scope *earlier);

/* The index of the symbol, input or definition with this name, or -1. */
ptrdiff_t sg_scope_find_symbol(const sg_scope *scope, const char *name, size_t length);
ptrdiff_t sg_scope_find_input(const sg_scope *scope, const char *name, size_t length);
ptrdiff_t sg_scope_find_definition(const sg_scope *scope, const char *name, size_t length);

/* An expression for something of an input: `x.shape[1]` for "x" and ".shape[1]". */
const char *sg_input_expression(sg_work *work, const char *input, const char *attribute);

/* A symbol's bounds with `is_size` taken into account. */
static inline sg_int sg_symbol_low(const sg_symbol *symbol) {
    return symbol->is_size ? sg_int_max(symbol->min, sg_int_of(0)) : symbol->min;
}
static inline sg_int sg_symbol_high(const sg_symbol *symbol) {
    return symbol->is_size ? sg_int_min(symbol->max, sg_int_of(INT64_MAX)) : symbol->max;
}

static inline bool sg_symbol_allows(const sg_symbol *symbol, sg_int value) {
    return !sg_int_less(value, sg_symbol_low(symbol)) &&
           !sg_int_less(sg_symbol_high(symbol), value);
}

/* Whether the facts from `first` on hold at these values. */
bool sg_scope_facts_hold(sg_work *work, const sg_scope *scope, size_t first, const sg_int *point);

/* Whether every bound and fact holds at these values. */
bool sg_scope_has_point(sg_work *work, const sg_scope *scope, const sg_int *point);

#endif
