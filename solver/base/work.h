/* One request's memory, budget and way out.
 *
 * Every function that takes an `sg_work` may fail: `sg_fail` records the cause and jumps to the
 * innermost `sg_try`. Nothing leaks, because all memory comes from arenas. Code that holds a lock,
 * a descriptor or heap memory across such a call must wrap the call in `sg_try`. */
#ifndef SG_WORK_H
#define SG_WORK_H

#include "solver/base/arena.h"

#include <assert.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum sg_status {
    SG_OK,
    SG_INVALID, /* the request is malformed */
    SG_SYNTAX,
    SG_UNKNOWN_SYMBOL,
    SG_CONTRADICTION,
    SG_LIMIT,
    SG_NOT_FOUND,
    SG_BUSY,
    SG_NO_MEMORY,
    SG_TIMEOUT,
    SG_CANCELLED,
    SG_DEFERRED, /* too slow for a caller that cannot wait: run it again where it may */
    SG_DISPUTED, /* under `verify`, Z3 found a point that a cheap stage ruled out */
    SG_GAVE_UP,  /* a stage used up its steps; never leaves the solver */
} sg_status;

typedef struct sg_error {
    sg_status status;
    char message[512];      /* valid UTF-8 if the request was */
    const char *expression; /* the text that `column` is in, or NULL */
    size_t column;          /* in characters, from 1 */
    const char *suggestion; /* the known name nearest to an unknown one, or NULL */
    const char *unknown; /* what is not known: a "symbol", an "input" or some "guards"; or NULL */
    const char *dialect; /* the name of the dialect that a text seems to be in, or NULL */
} sg_error;

/* What a budget of work takes a step to cost. It is about what one costs on an idle machine. */
enum {
    SG_NANOSECONDS_PER_STEP = 25
};

typedef struct sg_oracle sg_oracle;
typedef struct sg_visit sg_visit;

/* Reusable from one request to the next, by one thread at a time. */
typedef struct sg_work {
    sg_arena arena;
    sg_error error;

    /* Set these after `sg_work_begin`. */
    int64_t deadline;             /* on `sg_clock`; the other times are on `sg_now` */
    int64_t defer_at;             /* unless 0, fail with SG_DEFERRED then, or before asking Z3 */
    const atomic_bool *cancelled; /* or NULL */
    sg_oracle *oracle;            /* the way to Z3, or NULL to do without */
    bool verify;                  /* have Z3 recheck what the cheap stages prove */

    /* Set by `sg_count_work`. */
    bool counts_work;
    int64_t origin;     /* what `sg_clock` gave at step 0 */
    int64_t budget_end; /* on `sg_clock`; `deadline` moves, for shares of the budget */
    int64_t backstop;   /* when to fail with SG_TIMEOUT, whatever work is left */
    bool met_backstop;

    int64_t report_by; /* 0 until time beyond the deadline has been allowed for a report */

    bool cut_short;      /* some search timed out or lost its worker: do not cache the result */
    bool ran_out;        /* it timed out */
    unsigned verified;   /* proofs that Z3 confirmed under `verify` */
    uint64_t steps;      /* done so far */
    uint64_t step_limit; /* SG_GAVE_UP beyond this */
    uint64_t next_look;  /* the step at which to look at the clock again */
    jmp_buf *handler;

    /* Marks by term id, for tape.c. They stay on the heap so that no walk has to clear them. */
    sg_visit *visits;
    size_t visit_capacity;
    uint32_t visit_epoch;
} sg_work;

/* Nanoseconds on a monotonic clock. */
int64_t sg_now(void);

/* The clock of the request's budget: `sg_now`, or one that only the request's own steps advance. */
static inline int64_t sg_clock(const sg_work *work) {
    return work->counts_work ? work->origin + (int64_t)work->steps * SG_NANOSECONDS_PER_STEP
                             : sg_now();
}

/* Gives the request a budget of so many nanoseconds' worth of work. What it then finds does not
 * depend on the load of the machine, unless `sg_now` reaches `backstop` first. */
void sg_count_work(sg_work *work, int64_t nanoseconds, int64_t backstop);

/* Takes back the work done since `steps`, for what another request would find done already. */
static inline void sg_refund(sg_work *work, uint64_t steps) {
    work->steps = work->next_look = steps;
}

/* When, on `sg_now`, anything that blocks has to end. */
static inline int64_t sg_latest(const sg_work *work) {
    return work->counts_work ? work->backstop : work->deadline;
}

/* For whoever catches SG_TIMEOUT and goes on. */
static inline void sg_note_ran_out(sg_work *work) {
    work->cut_short = work->ran_out = true;
}

/* Which limit that was, as the protocol spells it. */
static inline const char *sg_limit_met(const sg_work *work) {
    return work->counts_work && !work->met_backstop ? "effort" : "clock";
}

/* Starts a request on a zeroed or used `work`, and releases the memory of the one before. */
void sg_work_begin(sg_work *work, int64_t deadline);
void sg_work_free(sg_work *work);

/* Runs `body`, and returns SG_OK or the status that it failed with. Calls may nest. */
sg_status sg_try(sg_work *work, void (*body)(sg_work *, void *), void *data);

/* Runs `body` for at most about `steps` steps. It is no failure if they run out, or if `body`
 * meets a limit: it just stops there. */
void sg_try_within(sg_work *work, uint64_t steps, void (*body)(sg_work *, void *), void *data);

_Noreturn void sg_fail(sg_work *work, sg_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Ends a switch whose other cases have returned. Without assertions the daemon keeps serving. */
#define SG_UNREACHABLE(work)                                                                       \
    (assert(false), sg_fail(work, SG_LIMIT, "internal error in %s", __func__))

/* Sets `work->error` as `sg_fail` does, but returns, so that the caller can add to it. */
void sg_describe_failure(sg_work *work, sg_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails with `work->error`, such as the one that `sg_try` just returned. */
_Noreturn void sg_fail_again(sg_work *work);

/* Fails if the request is cancelled, late, due to be deferred or out of steps. */
void sg_check_budget(sg_work *work);

/* Counts steps of some tens of nanoseconds each. Every loop that input can make long calls it. */
static inline void sg_tick(sg_work *work, size_t steps) {
    work->steps += steps;
    if (work->steps >= work->next_look)
        sg_check_budget(work);
}

_Noreturn void sg_fail_to_allocate(sg_work *work, const sg_arena *arena, size_t size);

static inline void *sg_alloc_in(sg_work *work, sg_arena *arena, size_t size) {
    void *memory = sg_arena_alloc(arena, size);
    if (!memory)
        sg_fail_to_allocate(work, arena, size);
    return memory;
}

/* Uninitialised memory that lasts as long as the request. */
static inline void *sg_alloc(sg_work *work, size_t size) {
    return sg_alloc_in(work, &work->arena, size);
}

void *sg_alloc_zeroed(sg_work *work, size_t size);
void *sg_copy_in(sg_work *work, sg_arena *arena, const void *data, size_t size);
char *sg_copy_string(sg_work *work, sg_arena *arena, const char *text, size_t length);

/* An array of `count` items that lasts as long as the request. */
#define SG_NEW(work, type, count) ((type *)sg_alloc(work, sizeof(type) * (count)))
#define SG_NEW_ZEROED(work, type, count) ((type *)sg_alloc_zeroed(work, sizeof(type) * (count)))

#define SG_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array in an arena; all zeros is empty. One with `capacity` 0 borrows its items, and
 * copies them on the first push. The macros evaluate `vector` more than once. */
#define SG_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *sg_grow(sg_work *work, sg_arena *arena, const void *items, size_t count, size_t item_size,
              size_t *capacity);

#define SG_PUSH_IN(work, arena, vector, ...)                                                       \
    do {                                                                                           \
        if ((vector).count >= (vector).capacity)                                                   \
            (vector).items = sg_grow(work, arena, (vector).items, (vector).count,                  \
                                     sizeof *(vector).items, &(vector).capacity);                  \
        (vector).items[(vector).count] = __VA_ARGS__;                                              \
        (vector).count++;                                                                          \
    } while (0)

#define SG_PUSH(work, vector, ...) SG_PUSH_IN(work, &(work)->arena, vector, __VA_ARGS__)

#endif
