/* One piece of compiled code: what its author declares, and what it needs. */
#ifndef SG_CONTRACT_H
#define SG_CONTRACT_H

#include "solver/lang/scope.h"

enum {
    SG_CONTRACT_VERSION = 1
};

typedef SG_VECTOR(const char *) sg_sentences;

/* A contract as a user writes it. */
typedef struct sg_contract_spec {
    sg_scope_spec scope;
    sg_sentences guards;
    sg_sentences notes;
    sg_sentences unread; /* one for each guard that a converter had to leave out */
    const char *name;    /* or NULL */
} sg_contract_spec;

/* Lives as long as the request, and borrows the spec's strings. */
typedef struct sg_contract {
    sg_contract_spec spec;
    sg_scope *scope;
    sg_term_list guards;
} sg_contract;

sg_contract sg_parse_contract(sg_work *work, const sg_contract_spec *spec);

/* Leaves each symbol of this mode only its hint, or no value if the hint is out of its range, in
 * which case it returns false. Fails with SG_INVALID if one has several values and no hint. */
bool sg_fix_at_hints(sg_work *work, sg_scope *scope, sg_mode mode);

bool sg_mentions_data_dependent(sg_work *work, const sg_scope *scope, const sg_term *term);

/* Whether any symbol has a hint. */
bool sg_has_example(const sg_scope *scope);

#endif
