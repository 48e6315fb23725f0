/* Named objects that outlive requests, each with a lock for many readers or one writer. */
#ifndef SG_REGISTRY_H
#define SG_REGISTRY_H

#include "solver/base/text.h"

typedef enum sg_shelf {
    SG_ENVIRONMENTS,
    SG_CACHES,
    SG_SHELF_COUNT
} sg_shelf;

typedef struct sg_kind {
    sg_shelf shelf;
    const char *noun;      /* for messages: "cache" */
    size_t limit;          /* on how many there are */
    void *(*create)(void); /* NULL if there is no memory */
    void (*destroy)(void *object);
    size_t (*bytes)(const void *object); /* the memory that it holds; must be quick */
} sg_kind;

typedef enum sg_access {
    SG_READ, /* shared with other threads, so counters in the object must be atomic */
    SG_WRITE,
    SG_CREATE /* as SG_WRITE, and the object is made if there is none */
} sg_access;

typedef struct sg_registry sg_registry;

/* All zeros holds nothing. */
typedef struct sg_hold {
    struct sg_entry *entry;
    void *object;
    bool writes, created, removes;
} sg_hold;

/* NULL if there is no memory. */
sg_registry *sg_registry_new(void);
void sg_registry_free(sg_registry *registry);

/* Fails with SG_NOT_FOUND, or with SG_LIMIT if there is no room for another object. If the object
 * is in use it waits within the budget of `work`, or fails with SG_DEFERRED if that may not wait.
 */
void *sg_registry_hold(sg_work *work, sg_registry *registry, const sg_kind *kind, const char *name,
                       sg_access access, sg_hold *hold);
void sg_registry_release(sg_registry *registry, sg_hold *hold, bool succeeded);

sg_strings sg_registry_names(sg_work *work, sg_registry *registry, sg_shelf shelf);

/* Removes the objects that nobody has held since `time`. */
void sg_registry_expire(sg_registry *registry, sg_shelf shelf, int64_t time);

typedef struct sg_shelf_usage {
    size_t count, bytes;
} sg_shelf_usage;

sg_shelf_usage sg_registry_usage(sg_registry *registry, sg_shelf shelf);

/* Fails with SG_LIMIT if the objects of this kind may grow no further. SG_CREATE checks this. */
void sg_registry_check_room(sg_work *work, sg_registry *registry, const sg_kind *kind);

#endif
