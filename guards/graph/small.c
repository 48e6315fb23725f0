/* Sizes without a maximum that a model computes with in floats or in 32 bits. They are followed as
 * if they fitted, and the contract says up to where that is true. */
#include "guards/graph/state.h"

#include "guards/base/terms.h"
#include "guards/base/words.h"

/* The newest symbol goes first, since its bound may mention older ones. */
static sg_size at_its_most(sg_walk *walk, sg_size size) {
    for (;;) {
        sg_index_list symbols = sg_size_symbols(size);
        ptrdiff_t newest = -1;
        for (size_t i = 0; i < symbols.count; i++)
            if (walk->variables.items[symbols.items[i]].most &&
                (ptrdiff_t)symbols.items[i] > newest)
                newest = (ptrdiff_t)symbols.items[i];
        if (newest < 0)
            return size;
        sg_size least = sg_size_int(walk->sizes, walk->scope->symbols.items[newest].min);
        size = sg_size_substitute(size, (size_t)newest,
                                  sg_max(walk->variables.items[newest].most, least));
    }
}

static sg_size is_small(sg_size size, int bits) {
    int64_t bound = (int64_t)1 << bits;
    return sg_and(sg_lt(size, bound), sg_gt(size, -bound));
}

void sg_take_to_be_small(void *data, sg_size size, int bits) {
    sg_walk *walk = data;
    if (sg_size_proved(is_small(size, bits)))
        return;
    sg_size most = at_its_most(walk, size);
    for (size_t i = 0; i < walk->taken_small.count; i++)
        if (walk->taken_small.items[i].size == most && walk->taken_small.items[i].bits <= bits)
            return;
    SG_PUSH(walk->work, walk->taken_small, (sg_small_size){most, bits});
}

static const char *with_commas(sg_work *work, int64_t number) {
    return number < 1000
               ? sg_format(work, "%d", (int)number)
               : sg_format(work, "%s,%03d", with_commas(work, number / 1000), (int)(number % 1000));
}

static const char *unbounded_names(sg_walk *walk, const sg_term *term) {
    const sg_scope *scope = walk->contract->scope;
    sg_index_list symbols = sg_symbols_of(walk->work, term);
    sg_text names = {0};
    for (size_t i = 0; i < symbols.count; i++)
        if (!sg_int_finite(scope->symbols.items[symbols.items[i]].max))
            sg_text_printf(walk->work, &names, "%s`%s`", names.length ? ", " : "",
                           scope->symbols.items[symbols.items[i]].name);
    return names.length ? names.data : "every size";
}

void sg_export_small_sizes(sg_walk *walk) {
    sg_work *work = walk->work;
    const sg_small_size *tightest = NULL;
    sg_size all = sg_size_truth(walk->sizes, true);
    for (size_t i = 0; i < walk->taken_small.count; i++) {
        const sg_small_size *next = &walk->taken_small.items[i];
        bool is_plain = sg_freedoms_of(walk, next->size) == 1U << SG_INPUT_SIZE;
        all = sg_and(all, is_plain ? is_small(next->size, next->bits) : NULL);
        tightest = is_plain && (!tightest || next->bits < tightest->bits) ? next : tightest;
    }
    if (!walk->taken_small.count)
        return;
    const sg_term *unless = all ? sg_walk_export(walk, all) : NULL;
    const char *message = "a value without a bound is computed in floats or in 32 bits, which "
                          "round or wrap it if it is large; give each size a maximum, and each "
                          "integer input its --values";
    if (unless && tightest)
        message = sg_format(
            work, "proved while %s is below %s, beyond which the model's %s; give %s a maximum",
            sg_size_text(walk, tightest->size), with_commas(work, (int64_t)1 << tightest->bits),
            tightest->bits == 31 ? "32-bit integers wrap" : "floats round",
            unbounded_names(walk, unless));
    SG_PUSH(work, walk->contract->unexamined, (sg_unchecked){SG_LARGE_SIZES, message, unless});
}
