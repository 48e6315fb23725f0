/* Bracketed texts that were parsed before. A compiler prints a shared subterm in full each time, so
 * most of a real scope is the same few groups again and again. */
#ifndef SG_GROUPS_H
#define SG_GROUPS_H

#include "solver/lang/fraction.h"

typedef struct sg_group {
    const char *text; /* from its opening bracket to its closing one */
    size_t length;
    sg_fraction value;
    const struct sg_group *next;
} sg_group;

enum {
    SG_GROUP_BUCKETS = 64
};

/* All zeros is empty. It serves one scope and one dialect, for as long as the texts last. */
typedef struct sg_groups {
    const sg_group *buckets[SG_GROUP_BUCKETS];
} sg_groups;

/* A known group that the text, of `length` bytes, starts with; or NULL. */
const sg_group *sg_find_group(const sg_groups *groups, const char *text, size_t length);

void sg_add_group(sg_work *work, sg_groups *groups, const char *text, size_t length,
                  sg_fraction value);

#endif
