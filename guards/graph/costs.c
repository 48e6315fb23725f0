/* What one path through a graph costs: its largest tensor, and its peak of live activations. */
#include "guards/graph/state.h"

enum {
    MOST_PROVED_PAIRS = 12 /* of costs; beyond them only ranges are compared */
};

/* Sizes of which none is known to be at most another. */
typedef struct frontier {
    sg_candidates kept;
    sg_table seen;
} frontier;

static bool is_at_most(sg_size a, sg_size b) {
    return sg_int_sign(sg_size_range(sg_sub(b, a)).min) >= 0;
}

static void consider(sg_work *work, frontier *front, sg_candidate next) {
    uint64_t hash = sg_hash_step(1, (uintptr_t)next.size);
    sg_probe probe = sg_table_probe(&front->seen, hash);
    for (sg_size known; (known = sg_probe_next(&probe));)
        if (known == next.size)
            return;
    sg_table_add(work, &work->arena, &front->seen, hash, next.size);
    size_t count = 0;
    for (size_t i = 0; i < front->kept.count; i++)
        if (is_at_most(next.size, front->kept.items[i].size))
            return;
    for (size_t i = 0; i < front->kept.count; i++)
        if (!is_at_most(front->kept.items[i].size, next.size))
            front->kept.items[count++] = front->kept.items[i];
    front->kept.count = count;
    SG_PUSH(work, front->kept, next);
}

static bool is_outdone(const frontier *front, size_t index) {
    const sg_candidate *items = front->kept.items;
    for (size_t i = 0; front->kept.count <= MOST_PROVED_PAIRS && i < front->kept.count; i++)
        if (i != index && items[i].node && sg_size_proved(sg_le(items[index].size, items[i].size)))
            return true;
    return false;
}

static sg_candidates pruned(frontier *front) {
    size_t count = 0;
    for (size_t i = 0; i < front->kept.count; i++)
        if (is_outdone(front, i))
            front->kept.items[i].node = NULL;
    for (size_t i = 0; i < front->kept.count; i++)
        if (front->kept.items[i].node)
            front->kept.items[count++] = front->kept.items[i];
    front->kept.count = count;
    return front->kept;
}

static sg_size bytes_of(const sg_made *made) {
    sg_size bits = sg_mul(sg_element_count(made->tensor), made->tensor->type.bits);
    return sg_if(made->when, sg_div(sg_add(bits, 7), 8), 0);
}

/* A node's inputs and outputs are alive together. Memory peaks just before something is freed. */
sg_path_costs sg_costs_of_path(sg_walk *walk) {
    sg_work *work = walk->work;
    frontier elements = {0}, bytes = {0};
    sg_size zero = sg_size_small(walk->sizes, 0), alive = zero;
    sg_size *freed = SG_NEW_ZEROED(work, sg_size, walk->step + 2);
    size_t step = 0;
    bool is_whole = true;
    const sg_node *latest = NULL;
    for (size_t i = 0; i < walk->made.count; i++) {
        const sg_made *made = &walk->made.items[i];
        const sg_tensor *tensor = made->tensor;
        if (!made->when || tensor->is_weight) {
            is_whole &= made->when != NULL;
            continue;
        }
        consider(work, &elements,
                 (sg_candidate){sg_if(made->when, sg_element_count(tensor), 0), tensor->maker});
        if (tensor->viewed)
            continue;
        for (; step < tensor->first_step; step++) {
            if (freed[step] && latest)
                consider(work, &bytes, (sg_candidate){alive, latest});
            latest = freed[step] ? NULL : latest;
            alive = freed[step] ? sg_sub(alive, freed[step]) : alive;
        }
        size_t last = tensor->last_step > walk->step ? walk->step + 1 : tensor->last_step;
        last = last < step ? step : last;
        alive = sg_add(alive, bytes_of(made));
        freed[last] = sg_add(freed[last] ? freed[last] : zero, bytes_of(made));
        latest = tensor->maker;
    }
    if (latest)
        consider(work, &bytes, (sg_candidate){alive, latest});
    return (sg_path_costs){pruned(&elements), pruned(&bytes), is_whole};
}
