#include "solver/lang/groups.h"

#include <string.h>

/* Groups are filed under their first bytes, so a shorter one is simply parsed again. */
enum {
    KEY_BYTES = 16,
    MOST_COMPARED = 12
};

static size_t bucket_of(const char *text) {
    uint64_t words[KEY_BYTES / sizeof(uint64_t)];
    memcpy(words, text, sizeof words);
    return sg_hash_step(sg_hash_step(1, words[0]), words[1]) % SG_GROUP_BUCKETS;
}

const sg_group *sg_find_group(const sg_groups *groups, const char *text, size_t length) {
    const sg_group *group = length < KEY_BYTES ? NULL : groups->buckets[bucket_of(text)];
    for (int compared = 0; group && compared < MOST_COMPARED; group = group->next, compared++)
        if (group->length <= length && text[group->length - 1] == ')' &&
            memcmp(group->text, text, group->length) == 0)
            return group;
    return NULL;
}

void sg_add_group(sg_work *work, sg_groups *groups, const char *text, size_t length,
                  sg_fraction value) {
    if (length < KEY_BYTES)
        return;
    const sg_group **bucket = &groups->buckets[bucket_of(text)];
    sg_group *group = SG_NEW(work, sg_group, 1);
    *group = (sg_group){text, length, value, *bucket};
    *bucket = group;
}
