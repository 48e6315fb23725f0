/* Compiled variants that outlast requests. Each keeps the number that it was added under.
 *
 * The caller keeps changes apart from each other and from `sg_cache_view_open`. A view needs no
 * lock: it stays valid and unchanged whatever happens to the cache, even if that is freed. */
#ifndef SG_CACHE_H
#define SG_CACHE_H

#include "guards/base/limits.h"
#include "guards/reuse/index.h"

typedef struct sg_cache sg_cache;
typedef struct sg_cache_entry sg_cache_entry;
typedef struct sg_cache_view sg_cache_view;

/* NULL if there is no memory. */
sg_cache *sg_cache_new(void);
void sg_cache_free(sg_cache *cache);
size_t sg_cache_bytes(const sg_cache *cache);

/* `text` is the contract as it is to be dumped. Fails as `sg_acceptor_new` does. */
sg_cache_entry *sg_cache_entry_new(sg_work *work, const sg_contract *contract, const char *text);
void sg_cache_entry_release(sg_cache_entry *entry);

/* Adds all of the entries or, failing with SG_LIMIT, none. A NULL one only uses up a number.
 * Returns the first number. The caller still has to release them. */
size_t sg_cache_add(sg_work *work, sg_cache *cache, sg_cache_entry *const *entries, size_t count);

/* Fails with SG_NOT_FOUND if there is no such entry. */
void sg_cache_remove(sg_work *work, sg_cache *cache, size_t number);

/* Removes all entries, and returns how many. Their numbers are not used again. */
size_t sg_cache_clear(sg_work *work, sg_cache *cache);

sg_cache_view *sg_cache_view_open(const sg_cache *cache);
void sg_cache_view_close(sg_cache_view *view);

sg_variants sg_cache_variants(const sg_cache_view *view);

/* The same with an index, which is made the first time that it is needed. */
sg_variants sg_cache_indexed_variants(sg_work *work, sg_cache_view *view);

const char *sg_cache_text(const sg_cache_view *view, size_t position);
size_t sg_cache_next_number(const sg_cache_view *view);

typedef struct sg_cache_counts {
    uint64_t hits, misses;
} sg_cache_counts;

void sg_cache_count_hit(sg_cache_view *view, size_t position);
void sg_cache_count_miss(sg_cache_view *view);
sg_cache_counts sg_cache_counts_of(const sg_cache_view *view);
uint64_t sg_cache_hits_at(const sg_cache_view *view, size_t position);

#endif
