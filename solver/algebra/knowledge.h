/* What is known of forms. It only grows, until a case is closed. */
#ifndef SG_KNOWLEDGE_H
#define SG_KNOWLEDGE_H

#include "solver/algebra/poly.h"

/* A polynomial that is not constant equals scale*form + its constant. */
typedef struct sg_scaled_form {
    sg_form *form;
    sg_int scale;
} sg_scaled_form;

sg_scaled_form sg_form_of(sg_algebra *algebra, sg_poly p);

/* The same, but the form is NULL if it was never made. */
sg_scaled_form sg_find_form(sg_algebra *algebra, sg_poly p);

/* The integers x for which scale*x + offset may lie in `range`. */
sg_range sg_range_solve(sg_work *work, const sg_range *range, sg_int scale, sg_int offset);

/* These record that a form lies in a range, or differs from a value. They return whether its range
 * shrank, and set `algebra->contradiction` if no value is left. */
bool sg_narrow(sg_algebra *algebra, sg_form *form, const sg_range *range, sg_source source);
bool sg_exclude(sg_algebra *algebra, sg_form *form, sg_int value, sg_source source);

bool sg_is_hole(const sg_form *form, sg_int value);

/* Records what holds at every point of the case, whether or not any term raises there. */
void sg_learn(sg_algebra *algebra, sg_poly p, const sg_range *range, sg_source source);
void sg_learn_at_least(sg_algebra *algebra, sg_poly p, int64_t least, sg_source source);

/* The knowledge of a form, for a change that closing the case will take back. */
sg_knowledge *sg_revise(sg_algebra *algebra, sg_form *form);

typedef struct sg_case {
    size_t trail_count;
    sg_clause_list clauses;
    unsigned outer_cases;
} sg_case;

/* What is learnt between these two is forgotten. There must be no contradiction at the start.
 * Closing a case closes those inside it. */
sg_case sg_open_case(sg_algebra *algebra);
void sg_close_case(sg_algebra *algebra, const sg_case *opened);

#endif
