/* Terms to text, in Python's syntax, with only the brackets that are needed. */
#ifndef SG_PRINT_H
#define SG_PRINT_H

#include "solver/lang/scope.h"

/* The text parses back to a term with the same value everywhere. It fails with SG_LIMIT where there
 * is no such text: the term is nested or repeats itself too much, or holds SG_HAS_VALUE. */
const char *sg_print(sg_work *work, const sg_scope *scope, const sg_term *term);

/* The same, with `names[i]` for symbol i. Each name must bind as tightly as an identifier. */
const char *sg_print_with_names(sg_work *work, const char *const *names, const sg_term *term);

#endif
