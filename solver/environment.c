#include "solver/environment.h"

#include "solver/base/limits.h"
#include "solver/lang/parse.h"
#include "solver/lang/print.h"
#include "solver/lang/rewrite.h"
#include "solver/search.h"

#include <stdlib.h>
#include <string.h>

typedef struct checkpoint {
    sg_scope scope;
    sg_arena_mark mark;
    const struct checkpoint *outer;
} checkpoint;

typedef struct {
    char *text;
    size_t symbols; /* how many of the scope's it needs */
} guard;

struct sg_environment {
    sg_arena arena;
    sg_scope scope;
    const checkpoint *pushed;
    size_t depth;

    sg_arena guard_arena; /* apart, because guards outlast a pop */
    SG_VECTOR(guard) guards;
    sg_table guard_texts;
};

sg_environment *sg_environment_new(void) {
    sg_environment *environment = calloc(1, sizeof *environment);
    if (environment) {
        environment->arena.limit = environment->guard_arena.limit = SG_MAX_ENVIRONMENT_BYTES;
        environment->scope.terms.arena = &environment->arena;
        environment->scope.mentions.extensible = true;
    }
    return environment;
}

void sg_environment_free(sg_environment *environment) {
    if (!environment)
        return;
    sg_arena_free(&environment->arena);
    sg_arena_free(&environment->guard_arena);
    free(environment);
}

const sg_scope *sg_environment_scope(const sg_environment *environment) {
    return &environment->scope;
}

static checkpoint checkpoint_of(const sg_environment *environment) {
    return (checkpoint){environment->scope, sg_arena_here(&environment->arena),
                        environment->pushed};
}

static void restore(sg_environment *environment, checkpoint earlier) {
    sg_scope_roll_back(&environment->scope, &earlier.scope);
    sg_arena_release(&environment->arena, earlier.mark);
    environment->pushed = earlier.outer;
}

typedef struct {
    sg_scope *scope;
    const sg_scope_spec *spec;
} extension;

static void extend(sg_work *work, void *data) {
    const extension *e = data;
    sg_scope before = *e->scope;
    sg_scope_apply(work, e->scope, e->spec);
    sg_settle_additions(work, e->scope, &before);
}

void sg_environment_extend(sg_work *work, sg_environment *environment, const sg_scope_spec *spec) {
    checkpoint before = checkpoint_of(environment);
    if (sg_try(work, extend, &(extension){&environment->scope, spec}) == SG_OK)
        return;
    restore(environment, before);
    sg_fail_again(work);
}

void sg_environment_push(sg_work *work, sg_environment *environment) {
    if (environment->depth >= SG_MAX_PUSHES)
        sg_fail(work, SG_LIMIT, "an environment may have at most %d open pushes", SG_MAX_PUSHES);
    checkpoint now = checkpoint_of(environment);
    environment->pushed = sg_copy_in(work, &environment->arena, &now, sizeof now);
    environment->scope.protected_values = environment->scope.point.count;
    environment->depth++;
}

static uint64_t hash_of(const char *text) {
    return sg_hash_bytes(text, strlen(text));
}

static void drop_orphaned_guards(sg_environment *environment) {
    size_t kept = 0;
    for (size_t i = 0; i < environment->guards.count; i++) {
        guard next = environment->guards.items[i];
        if (next.symbols <= environment->scope.symbols.count)
            environment->guards.items[kept++] = next;
        else /* its entry among the texts must not match again */
            next.text[0] = '\0';
    }
    environment->guards.count = kept;
}

void sg_environment_pop(sg_work *work, sg_environment *environment) {
    if (!environment->pushed)
        sg_fail(work, SG_INVALID, "there is nothing to pop: every push has been popped");
    size_t symbols = environment->scope.symbols.count;
    restore(environment, *environment->pushed);
    environment->depth--;
    if (environment->scope.symbols.count < symbols)
        drop_orphaned_guards(environment);
}

size_t sg_environment_depth(const sg_environment *environment) {
    return environment->depth;
}

void sg_environment_add_guard(sg_work *work, sg_environment *environment, const sg_scope *fork,
                              const sg_term *term) {
    const sg_scope *scope = &environment->scope;
    sg_index_list symbols = sg_symbols_of(work, term);
    size_t needed = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        size_t index = symbols.items[i];
        if (index >= scope->symbols.count)
            sg_fail(work, SG_INVALID,
                    "the answer rests on the hint of '%s', which the environment does not declare",
                    fork->symbols.items[index].name);
        needed = index < needed ? needed : index + 1;
    }
    const char *text = sg_print(work, fork, term);
    sg_probe probe = sg_table_probe(&environment->guard_texts, hash_of(text));
    for (const char *known; (known = sg_probe_next(&probe));)
        if (strcmp(known, text) == 0)
            return;
    sg_arena *arena = &environment->guard_arena;
    char *kept = sg_copy_string(work, arena, text, strlen(text));
    SG_PUSH_IN(work, arena, environment->guards, (guard){kept, needed});
    environment->guards.count--; /* it counts once nothing more can fail */
    sg_table_add(work, arena, &environment->guard_texts, hash_of(text), kept);
    environment->guards.count++;
}

size_t sg_environment_guard_count(const sg_environment *environment) {
    return environment->guards.count;
}

const char *sg_environment_guard(const sg_environment *environment, size_t index) {
    return environment->guards.items[index].text;
}

size_t sg_environment_bytes(const sg_environment *environment) {
    return sizeof *environment + environment->arena.bytes + environment->guard_arena.bytes;
}
