/* The ties and moduli that guards call for. They are guessed by evaluating the guards around one
 * point; a fix relies on none of them without a proof. */
#ifndef SG_RULES_H
#define SG_RULES_H

#include "solver/lang/scope.h"

/* `symbol == factor*root + offset`, or with `root == symbol`, `symbol % factor == offset`. */
typedef struct sg_rule {
    size_t symbol, root;
    sg_int factor, offset;
} sg_rule;

typedef SG_VECTOR(sg_rule) sg_rules;

static inline bool sg_rule_ties(const sg_rule *rule) {
    return rule->symbol != rule->root;
}

/* Whether a fix may narrow the symbol. */
bool sg_symbol_narrowable(const sg_symbol *symbol);

/* At most one rule for each symbol, all true at `anchor`, where the guards hold. No root is tied in
 * its turn. A rule on the same symbols as one in `banned` is not proposed. */
sg_rules sg_propose_rules(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                          const sg_int *anchor, const sg_rules *banned);

const sg_term *sg_rule_term(sg_work *work, sg_terms *terms, const sg_rule *rule);
const char *sg_rule_text(sg_work *work, const sg_scope *scope, const sg_rule *rule);

/* "8*n + 1", "n - 2" or "n". */
const char *sg_linear_text(sg_work *work, sg_int factor, const char *name, sg_int offset);

#endif
