#include "solver/lang/tape.h"

#include <stdlib.h>

enum {
    STEPS_PER_LEVEL = 6
};

/* Counts as a visit only while `epoch` is the work's. */
struct sg_visit {
    uint32_t epoch, step;
};

typedef struct {
    const sg_term *term;
    uint32_t next_arg;
} frame;

static void begin_visits(sg_work *work, size_t ids) {
    if (ids > work->visit_capacity || work->visit_epoch == UINT32_MAX) {
        size_t capacity = ids < 512 ? 1024 : 2 * ids;
        sg_visit *visits = calloc(capacity, sizeof *visits);
        if (!visits)
            sg_fail(work, SG_NO_MEMORY, "out of memory");
        free(work->visits);
        work->visits = visits;
        work->visit_capacity = capacity;
        work->visit_epoch = 0;
    }
    work->visit_epoch++;
}

static bool visited(const sg_work *work, const sg_term *term) {
    return work->visits[term->id].epoch == work->visit_epoch;
}

sg_tape sg_tape_of(sg_work *work, const sg_term *const *roots, size_t count) {
    size_t ids = 0, depth = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        ids = roots[i]->id < ids ? ids : roots[i]->id + 1;
        depth = roots[i]->depth < depth ? depth : roots[i]->depth + 1;
    }
    begin_visits(work, ids);
    size_t likely = count + STEPS_PER_LEVEL * depth;
    SG_VECTOR(sg_step) steps = {.capacity = ids < likely ? ids : likely};
    steps.items = SG_NEW(work, sg_step, steps.capacity);
    uint32_t *root_steps = SG_NEW(work, uint32_t, count);
    frame *stack = SG_NEW(work, frame, depth);

    for (size_t i = 0; i < count; i++) {
        size_t height = 0;
        if (!visited(work, roots[i]))
            stack[height++] = (frame){roots[i], 0};
        while (height) {
            frame *top = &stack[height - 1];
            const sg_term *term = top->term;
            if (top->next_arg < term->count) {
                const sg_term *arg = term->args[top->next_arg++];
                if (!visited(work, arg))
                    stack[height++] = (frame){arg, 0};
                continue;
            }
            uint32_t *args = SG_NEW(work, uint32_t, term->count);
            for (size_t k = 0; k < term->count; k++)
                args[k] = work->visits[term->args[k]->id].step;
            work->visits[term->id] = (sg_visit){work->visit_epoch, (uint32_t)steps.count};
            SG_PUSH(work, steps, (sg_step){term, args});
            size += 1 + term->count;
            sg_tick(work, 1 + term->count / 8);
            height--;
        }
        root_steps[i] = work->visits[roots[i]->id].step;
    }
    return (sg_tape){steps.items, steps.count, root_steps, count, size};
}
