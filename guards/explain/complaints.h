/* Splits a pasted error into the things that PyTorch complains of. */
#ifndef SG_COMPLAINTS_H
#define SG_COMPLAINTS_H

#include "guards/check/check.h"

/* All are texts as in the message, and may mention sources such as `L['x'].size()[0]`. */
typedef struct sg_alias {
    const char *name, *source; /* a Dim, or an expression of one, and the size that it is */
} sg_alias;

typedef struct sg_stated_range {
    const char *name;
    sg_int min, max;
    bool omits_minimum; /* PyTorch prints none that is 2 or less */
} sg_stated_range;

/* What PyTorch needs of an expression. */
typedef enum sg_need {
    SG_NEEDS_TRUE,
    SG_NEEDS_ONE_BRANCH, /* always true, or always false */
    SG_CONCLUDES, /* `n == 37`, which PyTorch's solver drew from the guards, not always rightly */
} sg_need;

typedef struct sg_stated_guard {
    sg_need need;
    const char *text;
    const char *wrapped;    /* with the lines that follow, in case the terminal broke it, or NULL */
    const sg_origin *place; /* or NULL */
} sg_stated_guard;

typedef struct sg_complaints {
    SG_VECTOR(sg_alias) aliases;
    SG_VECTOR(sg_stated_range) ranges;
    SG_VECTOR(sg_stated_guard) guards;
    sg_violations findings;
    sg_strings unread;
} sg_complaints;

/* Changes `text`, and keeps pointers into it. */
sg_complaints sg_find_complaints(sg_work *work, char *text);

#endif
