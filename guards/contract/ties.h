/* Sizes that are declared to be formulas of others: `total=past+seq`, `height=32*h`, `x.0=n`. */
#ifndef SG_TIES_H
#define SG_TIES_H

#include "guards/contract/targets.h"

typedef struct sg_ties {
    sg_work *work;
    sg_contract *contract;
    sg_names *names;       /* gains the formula of each tied symbol */
    size_t first_new;      /* the symbols from here on were made for intents */
    sg_term_list images;   /* for each symbol its formula, or the symbol itself */
    sg_intents given;      /* the user's formulas so far */
    sg_term_list formulas; /* and their terms */
} sg_ties;

sg_ties sg_ties_new(sg_work *work, sg_contract *contract, sg_names *names);

/* Puts formulas in the inputs' dimensions, and leaves in the list those that name nothing. */
void sg_tie(sg_ties *self, sg_intents *formulas);

/* Writes the place's term without tied symbols. A dimension that the user has given a formula loses
 * its input, so that no range sets it apart again. */
void sg_resolve_target(sg_ties *self, sg_target *place);

void sg_assume_intent(sg_ties *self, const sg_intent *fact);

/* Whether a key or a text has this name, other than as the input of a dimension. */
bool sg_intents_mention(const sg_intents *intents, const char *name);

/* Declares each name in the text that stands for nothing yet, from 1 up. Returns their count. */
size_t sg_declare_new_names(sg_work *work, sg_scope *scope, const sg_names *names,
                            const char *text);

/* Gives the contract a scope without the symbols that no input has and that are assumed to equal a
 * formula. Returns the new term for each old symbol, or NULL if the scope stays. */
const sg_term *const *sg_drop_tied_symbols(sg_work *work, sg_contract *contract);

/* `sg_substitute` for each of a list. */
const sg_term **sg_substitute_each(sg_work *work, sg_terms *terms, const sg_term *const *list,
                                   size_t count, const sg_term *const *images);

#endif
