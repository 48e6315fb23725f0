/* A change makes a new view, which shares its entries and counters with the old one. */
#include "guards/reuse/cache.h"

#include <stdlib.h>
#include <string.h>

struct sg_cache_entry {
    atomic_size_t references;
    atomic_uint_least64_t hits;
    sg_arena arena;
    const sg_acceptor *acceptor;
    const char *text;
};

typedef struct counters {
    atomic_size_t references;
    atomic_uint_least64_t hits, misses;
} counters;

typedef struct built_index {
    sg_arena arena;
    const sg_index *index;
} built_index;

struct sg_cache_view {
    atomic_size_t references;
    counters *counters;
    _Atomic(built_index *) index;
    size_t count, next_number, bytes;
    bool has_twins;
    sg_cache_entry **entries; /* follows `variants` in the same allocation */
    sg_variant variants[];
};

struct sg_cache {
    sg_cache_view *view;
};

static void retain(atomic_size_t *references) {
    atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

static bool was_last(atomic_size_t *references) {
    return atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

typedef struct entry_job {
    sg_cache_entry *entry;
    const sg_contract *contract;
    const char *text;
} entry_job;

static void fill_entry(sg_work *work, void *data) {
    const entry_job *job = data;
    sg_cache_entry *entry = job->entry;
    entry->acceptor = sg_acceptor_new(work, &entry->arena, job->contract);
    entry->text = sg_copy_string(work, &entry->arena, job->text, strlen(job->text));
}

sg_cache_entry *sg_cache_entry_new(sg_work *work, const sg_contract *contract, const char *text) {
    sg_cache_entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    atomic_init(&entry->references, 1);
    entry->arena.limit = SG_MAX_CACHE_BYTES;
    if (sg_try(work, fill_entry, &(entry_job){entry, contract, text}) != SG_OK) {
        sg_cache_entry_release(entry);
        sg_fail_again(work);
    }
    return entry;
}

void sg_cache_entry_release(sg_cache_entry *entry) {
    if (entry && was_last(&entry->references)) {
        sg_arena_free(&entry->arena);
        free(entry);
    }
}

static sg_cache_view *new_view(counters *shared, size_t capacity) {
    sg_cache_view *view =
        calloc(1, sizeof *view + capacity * (sizeof(sg_variant) + sizeof(sg_cache_entry *)));
    if (!view)
        return NULL;
    atomic_init(&view->references, 1);
    view->entries = (sg_cache_entry **)(view->variants + capacity);
    view->counters = shared;
    retain(&shared->references);
    return view;
}

static void append(sg_cache_view *view, sg_cache_entry *entry, size_t number) {
    retain(&entry->references);
    view->has_twins |= entry->acceptor->twin != NULL;
    view->variants[view->count] = (sg_variant){entry->acceptor, number};
    view->entries[view->count++] = entry;
    view->bytes += entry->arena.bytes;
}

static void free_index(built_index *built) {
    if (built)
        sg_arena_free(&built->arena);
    free(built);
}

sg_cache_view *sg_cache_view_open(const sg_cache *cache) {
    retain(&cache->view->references);
    return cache->view;
}

void sg_cache_view_close(sg_cache_view *view) {
    if (!view || !was_last(&view->references))
        return;
    for (size_t i = 0; i < view->count; i++)
        sg_cache_entry_release(view->entries[i]);
    if (was_last(&view->counters->references))
        free(view->counters);
    free_index(atomic_load(&view->index));
    free(view);
}

sg_cache *sg_cache_new(void) {
    sg_cache *cache = malloc(sizeof *cache);
    counters *shared = calloc(1, sizeof *shared);
    sg_cache_view *view = cache && shared ? new_view(shared, 0) : NULL;
    if (!view) {
        free(cache);
        free(shared);
        return NULL;
    }
    cache->view = view;
    return cache;
}

void sg_cache_free(sg_cache *cache) {
    if (cache)
        sg_cache_view_close(cache->view);
    free(cache);
}

size_t sg_cache_bytes(const sg_cache *cache) {
    return cache->view->bytes;
}

/* Replaces the view by one without the positions from `first` up to `end`, and room for `more`. */
static sg_cache_view *revise(sg_work *work, sg_cache *cache, size_t first, size_t end,
                             size_t more) {
    sg_cache_view *old = cache->view;
    sg_cache_view *view = new_view(old->counters, old->count - (end - first) + more);
    if (!view)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    view->next_number = old->next_number;
    for (size_t i = 0; i < old->count; i++)
        if (i < first || i >= end)
            append(view, old->entries[i], old->variants[i].entry);
    cache->view = view;
    sg_cache_view_close(old);
    return view;
}

size_t sg_cache_add(sg_work *work, sg_cache *cache, sg_cache_entry *const *entries, size_t count) {
    size_t added = 0, bytes = cache->view->bytes;
    for (size_t i = 0; i < count; i++) {
        added += entries[i] != NULL;
        bytes += entries[i] ? entries[i]->arena.bytes : 0;
    }
    if (cache->view->count + added > SG_CACHE_CAPACITY || bytes > SG_MAX_CACHE_BYTES)
        sg_fail(work, SG_LIMIT, "a cache holds at most %d contracts and %d MiB: remove some first",
                SG_CACHE_CAPACITY, SG_MAX_CACHE_BYTES >> 20);
    sg_cache_view *view = revise(work, cache, 0, 0, added);
    size_t first = view->next_number;
    for (size_t i = 0; i < count; i++)
        if (entries[i])
            append(view, entries[i], first + i);
    view->next_number += count;
    return first;
}

void sg_cache_remove(sg_work *work, sg_cache *cache, size_t number) {
    size_t position = 0;
    while (position < cache->view->count && cache->view->variants[position].entry != number)
        position++;
    if (position == cache->view->count)
        sg_fail(work, SG_NOT_FOUND, "the cache has no entry %zu", number);
    revise(work, cache, position, position + 1, 0);
}

size_t sg_cache_clear(sg_work *work, sg_cache *cache) {
    size_t count = cache->view->count;
    revise(work, cache, 0, count, 0);
    return count;
}

sg_variants sg_cache_variants(const sg_cache_view *view) {
    return (sg_variants){view->variants, view->count, NULL, view->has_twins};
}

typedef struct index_job {
    built_index *built;
    sg_variants variants;
} index_job;

static void fill_index(sg_work *work, void *data) {
    const index_job *job = data;
    job->built->index = sg_index_new(work, &job->built->arena, &job->variants);
}

/* Threads that find no index each build one, and the first to finish publishes its own. */
sg_variants sg_cache_indexed_variants(sg_work *work, sg_cache_view *view) {
    built_index *built = atomic_load(&view->index);
    if (!built) {
        index_job job = {calloc(1, sizeof *built), sg_cache_variants(view)};
        if (!job.built)
            sg_fail(work, SG_NO_MEMORY, "out of memory");
        if (sg_try(work, fill_index, &job) != SG_OK) {
            free_index(job.built);
            sg_fail_again(work);
        }
        if (atomic_compare_exchange_strong(&view->index, &built, job.built))
            built = job.built;
        else
            free_index(job.built);
    }
    return (sg_variants){view->variants, view->count, built->index, view->has_twins};
}

const char *sg_cache_text(const sg_cache_view *view, size_t position) {
    return view->entries[position]->text;
}

size_t sg_cache_next_number(const sg_cache_view *view) {
    return view->next_number;
}

void sg_cache_count_hit(sg_cache_view *view, size_t position) {
    atomic_fetch_add_explicit(&view->entries[position]->hits, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&view->counters->hits, 1, memory_order_relaxed);
}

void sg_cache_count_miss(sg_cache_view *view) {
    atomic_fetch_add_explicit(&view->counters->misses, 1, memory_order_relaxed);
}

sg_cache_counts sg_cache_counts_of(const sg_cache_view *view) {
    return (sg_cache_counts){atomic_load(&view->counters->hits),
                             atomic_load(&view->counters->misses)};
}

uint64_t sg_cache_hits_at(const sg_cache_view *view, size_t position) {
    return atomic_load(&view->entries[position]->hits);
}
