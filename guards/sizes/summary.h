/* Which sizes some code accepts, in a sentence or two. */
#ifndef SG_SUMMARY_H
#define SG_SUMMARY_H

#include "guards/reuse/acceptor.h"

/* A dimension that has a name, or more than one size, and is tied to no earlier one. */
typedef struct sg_free_size {
    size_t dim;
    const char *name;
    sg_range range;  /* holds every accepted size */
    int64_t period;  /* after which the accepted sizes repeat, as far as is known */
    bool is_limited; /* the guards take some of its declared sizes away */
    bool is_linked;  /* to others, by a condition */
    const char *words;
} sg_free_size;

typedef struct sg_summary {
    sg_outcome any;    /* whether some shapes are accepted */
    const sg_int *row; /* SG_FOUND: small ones, with a size for each `same_as` */
    SG_VECTOR(sg_free_size) sizes;
    sg_strings conditions; /* what the sizes need together, beyond their words */
    sg_strings sentences;  /* both of these, for people */
} sg_summary;

sg_summary sg_summarise(sg_work *work, const sg_acceptor *acceptor);

#endif
