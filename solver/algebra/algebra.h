/* The state of one proof: atoms, what is known of polynomials in them, and how to take it back.
 *
 * Everything here has a value at every point: a quotient by zero is 0. The polynomial of a term
 * equals the term wherever Python evaluates that term without raising. */
#ifndef SG_ALGEBRA_H
#define SG_ALGEBRA_H

#include "solver/base/range.h"
#include "solver/lang/scope.h"

typedef struct sg_atom sg_atom;
typedef struct sg_bit_function sg_bit_function;
typedef struct sg_form sg_form;
typedef struct sg_formula sg_formula;

/* A product of atoms, newest first, with repeats. Hash-consed; NULL is the empty product. */
typedef struct sg_monomial {
    uint32_t id, degree;
    sg_form *form;        /* of this monomial alone, once there is one */
    uint32_t mark, index; /* scratch for one pass at a time */
    sg_atom *atoms[];
} sg_monomial;

typedef struct sg_summand {
    sg_int coefficient; /* not 0 */
    sg_monomial *monomial;
} sg_summand;

/* Immutable. The summands descend in lexicographic order, so the first holds the newest atom. */
typedef struct sg_poly {
    const sg_summand *summands;
    size_t count;
    sg_int constant;
} sg_poly;

/* Where a piece of knowledge came from. A search looks at the goal's atoms first. */
typedef enum sg_source {
    SG_DERIVED, /* follows from what the atoms mean */
    SG_FROM_FACT,
    SG_FROM_GOAL,
} sg_source;

typedef struct sg_hole {
    sg_int value;
    const struct sg_hole *next;
} sg_hole;

typedef struct sg_knowledge {
    sg_range range;       /* never empty */
    const sg_hole *holes; /* values that are ruled out as well */
    sg_source source;
    uint32_t passed_on;         /* how often the bounds of another form have narrowed this one */
    const sg_poly *replacement; /* of a variable that an equation was solved for */
} sg_knowledge;

/* A polynomial without a constant or a common factor, whose first coefficient is positive. Every
 * comparison is one of a form with a number, so facts are stored here. Hash-consed. */
struct sg_form {
    sg_poly poly;
    sg_knowledge known;
    sg_form *next_of_atom;
    bool listed;
};

/* The atoms that stand for an operator on one argument, which is not negative there. A row has the
 * kind, the operator, and the function that gives its polynomial for any argument. */
#define SG_FUNCTION_ATOMS(X)                                                                       \
    X(SG_SQUARE_ROOT, SG_ISQRT, sg_square_root)                                                    \
    X(SG_LENGTH, SG_BIT_LENGTH, sg_bit_length)

typedef enum sg_atom_kind {
    SG_VARIABLE,                     /* a symbol, or a value that the algebra cannot express */
    SG_QUOTIENT,                     /* args[0] // args[1] */
    SG_MAXIMUM,                      /* of all args */
    SG_CHOICE,                       /* args[0] if condition else args[1] */
    SG_POWER,                        /* args[0] ** max(args[1], 0) */
    SG_BITS,                         /* args[0] & args[1] */
    SG_COMMON_DIVISOR,               /* math.gcd(args[0], args[1]) */
    SG_FUNCTION_ATOMS(SG_ENUMERATOR) /* of max(args[0], 0) */
} sg_atom_kind;

/* Hash-consed, except for variables. The arguments are in older atoms. */
struct sg_atom {
    sg_atom_kind kind;
    uint32_t id, depth;
    const sg_poly *args;
    size_t count;
    sg_formula *condition;
    const sg_term *term;  /* that a variable stands for, or NULL */
    const sg_atom *alias; /* the atom that a variable stands for, or NULL */
    sg_atom *name;        /* the variable that `sg_name_of` gave this atom, or NULL */
    uint32_t aliases;     /* how many such variables lie behind this one */

    sg_monomial *monomial;
    sg_form form;
    sg_form *forms; /* the others that something is known of, and whose newest atom this is */
    uint32_t described_at; /* the epoch in which its meaning was last turned into knowledge */

    uint32_t mark; /* these three are scratch for one pass at a time */
    sg_source relevance;
    sg_poly image;
};

typedef struct sg_change {
    sg_form *form;
    sg_knowledge before;
} sg_change;

/* A disjunction that is assumed, and not yet settled. */
typedef struct sg_clause {
    sg_formula *formula;
    sg_source source;
} sg_clause;

typedef SG_VECTOR(sg_clause) sg_clause_list;

/* number == bit*(2*above + 1), where `bit` is a power of two. */
typedef struct sg_lowest_bit {
    sg_poly number, bit;
    const sg_atom *above;
} sg_lowest_bit;

typedef struct sg_algebra {
    sg_work *work;
    const sg_scope *scope;
    sg_table atom_table, monomial_table, form_table, symbol_table;
    SG_VECTOR(sg_atom *) atoms;
    SG_VECTOR(sg_form *) forms;           /* those that something is or was known of */
    SG_VECTOR(sg_poly) factors;           /* sums that were multiplied out, and may cancel later */
    SG_VECTOR(const sg_form *) equations; /* products that are or were known to have one value */
    SG_VECTOR(const sg_bit_function *) bit_functions; /* results of &, | and ^, by their operands */
    SG_VECTOR(sg_lowest_bit) lowest_bits;
    sg_clause_list clauses;
    SG_VECTOR(sg_change) trail;
    unsigned open_cases; /* the trail is kept only inside a case */
    uint32_t monomial_count, last_mark;
    uint32_t epoch;     /* advances whenever an assumption adds knowledge, or one is taken back */
    int effort;         /* how many eliminations one estimate may try */
    bool contradiction; /* what is assumed holds at no point */
    bool shifting_bits; /* keeps `sg_shift_bits` from coming back to itself */
    bool used_ranges;   /* some comparison was settled by more than cancelling */
} sg_algebra;

/* Atoms and formulas nest no deeper than this, so that passes over them may recurse. */
enum {
    SG_MAX_ALGEBRA_DEPTH = 1500
};

sg_algebra *sg_algebra_new(sg_work *work, const sg_scope *scope);

/* A value for `mark` fields that none has yet. */
static inline uint32_t sg_new_mark(sg_algebra *algebra) {
    return ++algebra->last_mark;
}

/* The variable of a symbol of the scope. */
sg_atom *sg_symbol_atom(sg_algebra *algebra, const sg_term *symbol);

/* The same, or NULL if the algebra has not met the symbol. */
const sg_atom *sg_find_symbol_atom(const sg_algebra *algebra, size_t index);

/* A new variable; `term` may be NULL. */
sg_atom *sg_new_variable(sg_algebra *algebra, const sg_term *term, const sg_range *range);

/* A variable that equals the atom, and of which nothing is known yet. Unlike the atom it does not
 * depend on the atom's arguments, so an equation can be solved for those. */
sg_atom *sg_name_of(sg_algebra *algebra, sg_atom *atom);

/* Finds or makes an atom as it stands. The constructors in atoms.h simplify first. */
sg_atom *sg_intern_atom(sg_algebra *algebra, sg_atom_kind kind, const sg_poly *args, size_t count,
                        sg_formula *condition);

#endif
