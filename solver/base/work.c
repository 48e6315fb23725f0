#include "solver/base/work.h"

#include "solver/base/limits.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    STEPS_BETWEEN_LOOKS = 1024,
    BYTES_KEPT_BETWEEN_REQUESTS = 1 << 20,
    VISITS_KEPT = 1 << 16
};

int64_t sg_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void free_visits(sg_work *work) {
    free(work->visits);
    work->visits = NULL;
    work->visit_capacity = 0;
}

void sg_work_begin(sg_work *work, int64_t deadline) {
    sg_arena_reset(&work->arena, BYTES_KEPT_BETWEEN_REQUESTS);
    if (work->visit_capacity > VISITS_KEPT)
        free_visits(work);
    work->arena.limit = SG_MAX_REQUEST_BYTES;
    work->error.status = SG_OK;
    work->deadline = deadline;
    work->defer_at = work->report_by = 0;
    work->cancelled = NULL;
    work->oracle = NULL;
    work->verify = work->cut_short = work->ran_out = work->counts_work = work->met_backstop = false;
    work->verified = 0;
    work->steps = 0;
    work->step_limit = UINT64_MAX;
    work->next_look = STEPS_BETWEEN_LOOKS;
    work->handler = NULL;
}

void sg_count_work(sg_work *work, int64_t nanoseconds, int64_t backstop) {
    work->counts_work = true;
    work->origin = sg_now();
    work->deadline = work->budget_end = sg_clock(work) + nanoseconds;
    work->backstop = backstop;
}

void sg_work_free(sg_work *work) {
    sg_arena_free(&work->arena);
    free_visits(work);
}

sg_status sg_try(sg_work *work, void (*body)(sg_work *, void *), void *data) {
    jmp_buf handler;
    jmp_buf *outer = work->handler;
    if (setjmp(handler)) {
        work->handler = outer;
        return work->error.status;
    }
    work->handler = &handler;
    body(work, data);
    work->handler = outer;
    return SG_OK;
}

void sg_try_within(sg_work *work, uint64_t steps, void (*body)(sg_work *, void *), void *data) {
    uint64_t outer_limit = work->step_limit;
    work->step_limit = work->steps + steps;
    sg_status status = sg_try(work, body, data);
    work->step_limit = outer_limit;
    if (status != SG_OK && status != SG_GAVE_UP && status != SG_LIMIT)
        sg_fail_again(work);
}

/* Drops the last character if truncation may have split it. */
static void cut_at_character(char *text) {
    size_t end = strlen(text);
    while (end && ((unsigned char)text[end - 1] & 0xC0) == 0x80)
        end--;
    if (end && (unsigned char)text[end - 1] >= 0xC0)
        end--;
    text[end] = '\0';
}

static void describe(sg_work *work, sg_status status, const char *format, va_list arguments) {
    /* Formatted apart, because an argument may be the message that this one replaces. */
    sg_error error = {.status = status};
    if (vsnprintf(error.message, sizeof error.message, format, arguments) >=
        (int)sizeof error.message)
        cut_at_character(error.message);
    work->error = error;
}

void sg_describe_failure(sg_work *work, sg_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(work, status, format, arguments);
    va_end(arguments);
}

void sg_fail(sg_work *work, sg_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(work, status, format, arguments);
    va_end(arguments);
    sg_fail_again(work);
}

void sg_fail_again(sg_work *work) {
    if (!work->handler)
        abort(); /* a bug of ours: every request runs under sg_try */
    longjmp(*work->handler, 1);
}

/* From the backstop on, the count stands past the whole budget and follows the clock. So every
 * share of it has ended, and time for a report is allowed as after any other deadline. */
static void stop_counting(sg_work *work, int64_t now) {
    int64_t late = work->budget_end + (now - work->backstop);
    if (sg_clock(work) < late)
        work->origin += late - sg_clock(work);
    work->met_backstop = true;
}

void sg_check_budget(sg_work *work) {
    work->next_look = work->steps + STEPS_BETWEEN_LOOKS;
    if (work->cancelled && atomic_load_explicit(work->cancelled, memory_order_relaxed))
        sg_fail(work, SG_CANCELLED, "the request was cancelled");
    int64_t now = sg_now();
    if (work->counts_work && now >= work->backstop)
        stop_counting(work, now);
    if ((work->counts_work ? sg_clock(work) : now) >= work->deadline)
        sg_fail(work, SG_TIMEOUT, "the request ran out of time");
    if (work->defer_at && now >= work->defer_at)
        sg_fail(work, SG_DEFERRED, "the request needs more time");
    if (work->steps > work->step_limit)
        sg_fail(work, SG_GAVE_UP, "the stage ran out of steps");
}

void sg_fail_to_allocate(sg_work *work, const sg_arena *arena, size_t size) {
    size_t slack = (size_t)1 << 20; /* the block that was refused may be this much larger */
    if (arena->limit && (size > arena->limit || arena->bytes + size + slack > arena->limit))
        sg_fail(work, SG_LIMIT, "this needs more than the limit of %zu MiB of memory",
                arena->limit >> 20);
    sg_fail(work, SG_NO_MEMORY, "out of memory");
}

void *sg_alloc_zeroed(sg_work *work, size_t size) {
    return memset(sg_alloc(work, size), 0, size);
}

void *sg_copy_in(sg_work *work, sg_arena *arena, const void *data, size_t size) {
    void *copy = sg_alloc_in(work, arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *sg_copy_string(sg_work *work, sg_arena *arena, const char *text, size_t length) {
    char *copy = sg_alloc_in(work, arena, length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void *sg_grow(sg_work *work, sg_arena *arena, const void *items, size_t count, size_t item_size,
              size_t *capacity) {
    size_t room = count < 4 ? 8 : 2 * count;
    void *grown = sg_alloc_in(work, arena, room * item_size);
    if (count)
        memcpy(grown, items, count * item_size);
    *capacity = room;
    return grown;
}
