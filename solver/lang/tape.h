/* Terms laid out so that a loop can walk them: each distinct subterm once, arguments first. */
#ifndef SG_TAPE_H
#define SG_TAPE_H

#include "solver/lang/term.h"

typedef struct sg_step {
    const sg_term *term;
    const uint32_t *args; /* the steps of its arguments */
} sg_step;

typedef struct sg_tape {
    sg_step *steps;
    size_t count;
    uint32_t *roots; /* the step of each root */
    size_t root_count;
    size_t size; /* steps and arguments together: a measure of the work that a walk takes */
} sg_tape;

/* The roots belong to one scope. The steps that the first k roots need come first. */
sg_tape sg_tape_of(sg_work *work, const sg_term *const *roots, size_t count);

#endif
