/* A scope that lasts across requests, and grows and shrinks. For one thread at a time. */
#ifndef SG_ENVIRONMENT_H
#define SG_ENVIRONMENT_H

#include "solver/lang/scope.h"

typedef struct sg_environment sg_environment;

/* NULL if there is no memory. */
sg_environment *sg_environment_new(void);
void sg_environment_free(sg_environment *environment);

/* Fork it to ask a question. */
const sg_scope *sg_environment_scope(const sg_environment *environment);

/* Adds symbols, inputs and assumptions. A failure of any kind, SG_CONTRADICTION and SG_DEFERRED
 * included, changes nothing. */
void sg_environment_extend(sg_work *work, sg_environment *environment, const sg_scope_spec *spec);

/* A pop undoes all since the matching push but for guards on symbols that remain: code that was
 * compiled on a guard still needs it. Without a push it fails with SG_INVALID. */
void sg_environment_push(sg_work *work, sg_environment *environment);
void sg_environment_pop(sg_work *work, sg_environment *environment);
size_t sg_environment_depth(const sg_environment *environment);

/* Records, once, a guard that an answer rested on. `fork` is the fork that `term` belongs to. */
void sg_environment_add_guard(sg_work *work, sg_environment *environment, const sg_scope *fork,
                              const sg_term *term);

/* The guards in Python's syntax, oldest first. */
size_t sg_environment_guard_count(const sg_environment *environment);
const char *sg_environment_guard(const sg_environment *environment, size_t index);

size_t sg_environment_bytes(const sg_environment *environment);

#endif
