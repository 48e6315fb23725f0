#include "server/state/registry.h"

#include "server/base/limits.h"
#include "server/state/index.h"
#include "solver/base/table.h"
#include "solver/z3/threads.h"

#include <stdlib.h>
#include <string.h>

typedef struct sg_entry {
    sg_indexed indexed;
    const sg_kind *kind;
    void *object;
    size_t readers, bytes;
    bool has_writer;
    int64_t last_used;
    char name[];
} sg_entry;

/* The mutex guards the bookkeeping alone. It is never held while an object is in use. */
struct sg_registry {
    pthread_mutex_t mutex;
    pthread_cond_t released;
    sg_index shelves[SG_SHELF_COUNT];
    size_t bytes[SG_SHELF_COUNT];
};

sg_registry *sg_registry_new(void) {
    sg_registry *registry = calloc(1, sizeof *registry);
    if (registry) {
        pthread_mutex_init(&registry->mutex, NULL);
        sg_condition_init(&registry->released);
    }
    return registry;
}

static void take_out(sg_registry *registry, sg_entry *entry) {
    sg_index_remove(&registry->shelves[entry->kind->shelf], &entry->indexed);
    registry->bytes[entry->kind->shelf] -= entry->bytes;
}

static void destroy(sg_entry *entry) {
    if (entry && entry->object)
        entry->kind->destroy(entry->object);
    free(entry);
}

void sg_registry_free(sg_registry *registry) {
    if (!registry)
        return;
    for (int shelf = 0; shelf < SG_SHELF_COUNT; shelf++) {
        sg_registry_expire(registry, (sg_shelf)shelf, INT64_MAX);
        sg_index_free(&registry->shelves[shelf]);
    }
    pthread_cond_destroy(&registry->released);
    pthread_mutex_destroy(&registry->mutex);
    free(registry);
}

static sg_entry *find(const sg_index *shelf, const char *name, uint64_t hash) {
    sg_indexed *item = sg_index_next(shelf, hash, NULL);
    while (item && strcmp(((sg_entry *)item)->name, name) != 0)
        item = sg_index_next(shelf, hash, item);
    return (sg_entry *)item;
}

static sg_entry *create(sg_index *shelf, const sg_kind *kind, const char *name, uint64_t hash) {
    size_t size = strlen(name) + 1;
    sg_entry *entry = malloc(sizeof *entry + size);
    if (!entry)
        return NULL;
    *entry = (sg_entry){.indexed.hash = hash, .kind = kind, .object = kind->create()};
    memcpy(entry->name, name, size);
    if (entry->object && sg_index_add(shelf, &entry->indexed))
        return entry;
    destroy(entry);
    return NULL;
}

/* The registry is locked. SG_BUSY means that the object is in use. */
static sg_status try_hold(sg_index *shelf, const sg_kind *kind, const char *name, sg_access access,
                          sg_hold *hold) {
    uint64_t hash = sg_hash_bytes(name, strlen(name));
    sg_entry *entry = find(shelf, name, hash);
    bool is_new = !entry, writes = access != SG_READ;
    if (is_new && access != SG_CREATE)
        return SG_NOT_FOUND;
    if (is_new && shelf->count >= kind->limit)
        return SG_LIMIT;
    if (is_new)
        entry = create(shelf, kind, name, hash);
    if (!entry)
        return SG_NO_MEMORY;
    if (entry->has_writer || (writes && entry->readers))
        return SG_BUSY;
    entry->has_writer = writes;
    entry->readers += !writes;
    *hold = (sg_hold){entry, entry->object, .writes = writes, .created = is_new};
    return SG_OK;
}

void *sg_registry_hold(sg_work *work, sg_registry *registry, const sg_kind *kind, const char *name,
                       sg_access access, sg_hold *hold) {
    if (strlen(name) > SG_MAX_NAME_BYTES)
        sg_fail(work, SG_LIMIT, "the name of the %s is longer than the limit of %d bytes",
                kind->noun, SG_MAX_NAME_BYTES);
    if (access == SG_CREATE)
        sg_registry_check_room(work, registry, kind);
    for (;;) {
        pthread_mutex_lock(&registry->mutex);
        sg_status status = try_hold(&registry->shelves[kind->shelf], kind, name, access, hold);
        if (status == SG_BUSY && !work->defer_at)
            sg_wait_until(&registry->released, &registry->mutex, sg_now() + SG_WAIT_STEP);
        pthread_mutex_unlock(&registry->mutex);
        if (status == SG_OK)
            return hold->object;
        if (status == SG_NOT_FOUND)
            sg_fail(work, status, "there is no %s `%s`", kind->noun, name);
        if (status == SG_LIMIT)
            sg_fail(work, status, "the limit of %zu %ss has been reached", kind->limit, kind->noun);
        if (status == SG_NO_MEMORY)
            sg_fail(work, status, "out of memory");
        if (work->defer_at)
            sg_fail(work, SG_DEFERRED, "the %s is in use", kind->noun);
        sg_check_budget(work);
    }
}

void sg_registry_release(sg_registry *registry, sg_hold *hold, bool succeeded) {
    sg_entry *entry = hold->entry;
    if (!entry)
        return;
    bool removes = succeeded ? hold->removes : hold->created;
    size_t bytes = hold->writes ? entry->kind->bytes(entry->object) : 0;
    pthread_mutex_lock(&registry->mutex);
    if (hold->writes) {
        registry->bytes[entry->kind->shelf] += bytes - entry->bytes;
        entry->bytes = bytes;
        entry->has_writer = false;
    } else {
        entry->readers--;
    }
    entry->last_used = sg_now();
    sg_index_touch(&registry->shelves[entry->kind->shelf], &entry->indexed);
    if (removes)
        take_out(registry, entry);
    pthread_cond_broadcast(&registry->released);
    pthread_mutex_unlock(&registry->mutex);
    if (removes)
        destroy(entry);
    *hold = (sg_hold){0};
}

typedef struct {
    const sg_index *shelf;
    sg_strings names;
} listing;

static void copy_names(sg_work *work, void *data) {
    listing *list = data;
    for (const sg_indexed *item = list->shelf->oldest; item; item = item->newer) {
        const char *name = ((const sg_entry *)item)->name;
        SG_PUSH(work, list->names, sg_copy_string(work, &work->arena, name, strlen(name)));
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

sg_strings sg_registry_names(sg_work *work, sg_registry *registry, sg_shelf shelf) {
    listing list = {.shelf = &registry->shelves[shelf]};
    pthread_mutex_lock(&registry->mutex);
    sg_status status = sg_try(work, copy_names, &list);
    pthread_mutex_unlock(&registry->mutex);
    if (status != SG_OK)
        sg_fail_again(work);
    if (list.names.count)
        qsort(list.names.items, list.names.count, sizeof *list.names.items, compare_names);
    return list.names;
}

static sg_entry *take_expired(sg_registry *registry, sg_shelf shelf, int64_t time) {
    pthread_mutex_lock(&registry->mutex);
    sg_entry *entry = (sg_entry *)registry->shelves[shelf].oldest;
    while (entry && (entry->readers || entry->has_writer))
        entry = (sg_entry *)entry->indexed.newer;
    if (entry && entry->last_used < time)
        take_out(registry, entry);
    else
        entry = NULL;
    pthread_mutex_unlock(&registry->mutex);
    return entry;
}

void sg_registry_expire(sg_registry *registry, sg_shelf shelf, int64_t time) {
    for (sg_entry *entry; (entry = take_expired(registry, shelf, time));)
        destroy(entry);
}

sg_shelf_usage sg_registry_usage(sg_registry *registry, sg_shelf shelf) {
    pthread_mutex_lock(&registry->mutex);
    sg_shelf_usage usage = {registry->shelves[shelf].count, registry->bytes[shelf]};
    pthread_mutex_unlock(&registry->mutex);
    return usage;
}

void sg_registry_check_room(sg_work *work, sg_registry *registry, const sg_kind *kind) {
    if (sg_registry_usage(registry, kind->shelf).bytes >> 20 >= SG_MAX_SHELF_MIB)
        sg_fail(work, SG_LIMIT, "all %ss together have reached the limit of %d MiB", kind->noun,
                SG_MAX_SHELF_MIB);
}
