/* Values remembered by the text that they came from, within a limit on memory. What was used
 * longest ago is forgotten first. Any thread may use it, and it is never locked for long. */
#ifndef SG_MEMO_H
#define SG_MEMO_H

#include "guards/bytes/json/scan.h"
#include "server/state/index.h"

enum {
    SG_KEY_PARTS = 5
};

/* Keys are equal if all their parts are, byte for byte. */
typedef struct sg_key {
    sg_span parts[SG_KEY_PARTS];
    uint64_t hash;
} sg_key;

/* Does not change once it is kept, and lasts until all who hold it have released it. */
typedef struct sg_memory {
    sg_indexed indexed;
    atomic_size_t holders;
    size_t bytes, part_lengths[SG_KEY_PARTS];
    sg_arena arena; /* for a value that needs one */
    void *value;
    struct sg_memory
        *base; /* held for as long as this is, since the value borrows from it; or NULL */
    size_t value_bytes;
    char key[];
} sg_memory;

typedef struct sg_memo sg_memo;

/* NULL if there is no memory. */
sg_memo *sg_memo_new(size_t limit_bytes);
void sg_memo_free(sg_memo *memo);

/* Sets the key's hash. Returns the memory with this key, held, or NULL. */
sg_memory *sg_memo_find(sg_memo *memo, sg_key *key);

/* Among the few that were used last, one without a base whose key is this one but for the end of
 * a part: the key's list there has more items. Returns it, held, or NULL. */
sg_memory *sg_memo_find_beginning(sg_memo *memo, const sg_key *key, size_t part);

/* A memory that is held and not yet kept, whose `value` points to `value_bytes` of room. NULL if
 * it would be too large to keep, or if there is no memory. */
sg_memory *sg_memo_draft(sg_memo *memo, const sg_key *key, size_t value_bytes);

/* Lets others find a draft, if it fits. The caller still holds it. */
void sg_memo_keep(sg_memo *memo, sg_memory *memory);

/* Takes NULL too. */
void sg_memory_release(sg_memory *memory);

typedef struct sg_memo_usage {
    size_t count, bytes;
} sg_memo_usage;

sg_memo_usage sg_memo_used(sg_memo *memo);

#endif
