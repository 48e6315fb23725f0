/* Terms to text, in Python's syntax, with only the brackets that are needed. */
#ifndef SG_PRINT_H
#define SG_PRINT_H

#include "solver/lang/scope.h"

/* The text parses back to a term with the same value everywhere. It fails with SG_LIMIT where there
 * is no such text: the term is nested or repeats itself too much, or holds SG_HAS_VALUE. A long one
 * uses the names that the scope defines. */
const char *sg_print(sg_work *work, const sg_scope *scope, const sg_term *term);

/* The expression of each of the scope's definitions, in terms of the earlier ones. */
sg_strings sg_print_definitions(sg_work *work, const sg_scope *scope);

/* As `sg_print`, with `names[i]` for symbol i. Each name must bind as tightly as an identifier. */
const char *sg_print_with_names(sg_work *work, const char *const *names, const sg_term *term);

#endif
