/* The widest bounds, ties and moduli around one point under which guards are proved. */
#ifndef SG_FIX_H
#define SG_FIX_H

#include "guards/check/rules.h"

typedef struct sg_new_bounds {
    size_t symbol;
    sg_int min, max; /* a side that needed no change is as declared */
} sg_new_bounds;

/* `symbol == value`, where the value mentions no symbol that is tied. */
typedef struct sg_tie {
    size_t symbol;
    const sg_term *value;
} sg_tie;

typedef struct sg_fix {
    SG_VECTOR(sg_new_bounds) bounds; /* of the symbols that are narrowed */
    sg_rules rules;
    SG_VECTOR(sg_tie) ties; /* these two only for ONNX models, whose flags can state them */
    sg_term_list facts;
    const sg_int *anchor;
    double merit; /* greater for a fix that pins fewer symbols, and then keeps more points */
    bool widest;  /* it is proved that no bound can be widened and no rule dropped */
} sg_fix;

/* Sets `*fix` to the best fix that it finds in time. That keeps `anchor`, a point at which the
 * guards hold. It is left alone if none is proved. Safe inside `sg_run_on`. */
void sg_find_fix(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                 const sg_int *anchor, const sg_fix **fix);

/* The same without an example: it is the best of those around a small, a middling and a large
 * point.
 */
void sg_find_fix_anywhere(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                          const sg_fix **fix);

/* The same for an ONNX model. Sizes that must agree are tied, and a linear condition on several is
 * kept as it is, before ranges and moduli are found for the rest. It keeps the example, if any. */
void sg_find_model_fix(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                       const sg_fix **fix);

/* A copy for `scope` of a tie's value or a fact, which belong to the fork that they were found in.
 */
const sg_term *sg_own_term(sg_work *work, sg_scope *scope, const sg_term *term);

/* Each rule, tie and fact as a condition. */
sg_strings sg_fix_assumptions(sg_work *work, const sg_scope *scope, const sg_fix *fix);

/* A fork of the scope with the fix applied. */
sg_scope *sg_fixed_scope(sg_work *work, const sg_scope *scope, const sg_fix *fix);

/* What the fix adds to the scope, as one condition: "n >= 16 and n % 8 == 0". */
const char *sg_fix_summary(sg_work *work, const sg_scope *scope, const sg_fix *fix);

#endif
