/* Names for the parts that long formulas repeat. */
#ifndef SG_NAMING_H
#define SG_NAMING_H

#include "solver/lang/scope.h"

typedef struct sg_naming {
    const char *name, *meaning; /* which may use the names before it */
} sg_naming;

typedef SG_VECTOR(sg_naming) sg_namings;

/* Replaces each term with one that has a new symbol of `scope` for each numeric part that is used
 * twice, and is at least `shortest` characters long. */
sg_namings sg_name_repeated_parts(sg_work *work, sg_scope *scope, sg_term_list *terms,
                                  size_t shortest);

#endif
