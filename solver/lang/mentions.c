#include "solver/lang/mentions.h"

#include "solver/lang/scope.h"
#include "solver/lang/tape.h"

#include <stdlib.h>

enum {
    FEW_FACTS = 32,
    MOST_SYMBOLS_LISTED = 16,
    STEPS_PER_TERM = 16
};

/* All that can fail comes before the first change that a reader would see. */
static void cover_next_fact(sg_work *work, sg_scope *scope) {
    sg_mentions *mentions = &scope->mentions;
    sg_arena *arena = scope->terms.arena;
    sg_index_list symbols = sg_symbols_of(work, scope->facts.items[mentions->facts].term);
    if (!symbols.count || symbols.count > MOST_SYMBOLS_LISTED) {
        SG_PUSH_IN(work, arena, mentions->sprawling, mentions->facts);
        symbols.count = 0;
    }
    while (mentions->all.capacity < mentions->all.count + symbols.count) {
        size_t capacity = 2 * mentions->all.capacity + MOST_SYMBOLS_LISTED;
        sg_mention *all = sg_alloc_in(work, arena, capacity * sizeof *all);
        for (size_t i = 0; i < mentions->all.count; i++)
            all[i] = mentions->all.items[i];
        mentions->all.items = all;
        mentions->all.capacity = capacity;
    }
    for (size_t i = 0; i < symbols.count; i++) {
        uint32_t *latest = &mentions->latest.items[symbols.items[i]];
        mentions->all.items[mentions->all.count++] =
            (sg_mention){(uint32_t)mentions->facts, (uint32_t)symbols.items[i], *latest};
        *latest = (uint32_t)mentions->all.count;
    }
    mentions->facts++;
}

static void cover_facts(sg_work *work, void *data) {
    sg_scope *scope = data;
    while (scope->mentions.latest.count < scope->symbols.count)
        SG_PUSH_IN(work, scope->terms.arena, scope->mentions.latest, 0);
    while (scope->mentions.facts < scope->facts.count)
        cover_next_fact(work, scope);
}

/* The quota stops it where many facts share one large term. */
void sg_update_mentions(sg_work *work, sg_scope *scope) {
    sg_mentions *mentions = &scope->mentions;
    if (scope->facts.count < FEW_FACTS + (mentions->extensible ? 0 : mentions->facts))
        return;
    if (!mentions->extensible)
        *mentions = (sg_mentions){0};
    sg_try_within(work, STEPS_PER_TERM * (scope->terms.next_id + scope->facts.count), cover_facts,
                  scope);
}

void sg_mentions_roll_back(const sg_mentions *mentions, const sg_mentions *earlier) {
    for (size_t i = mentions->all.count; earlier->extensible && i-- > earlier->all.count;)
        if (mentions->all.items[i].symbol < earlier->latest.count)
            earlier->latest.items[mentions->all.items[i].symbol] = mentions->all.items[i].earlier;
}

/* Breadth first, from symbols to their facts and on to the symbols of those. */
typedef struct {
    sg_work *work;
    const sg_scope *scope;
    sg_index_list symbols, facts;
    sg_table seen; /* the addresses of symbols and facts */
    size_t most;
} walk;

static bool is_new(walk *w, const void *address) {
    uint64_t hash = sg_hash_step(0, (uintptr_t)address);
    sg_probe probe = sg_table_probe(&w->seen, hash);
    for (const void *seen; (seen = sg_probe_next(&probe));)
        if (seen == address)
            return false;
    sg_table_add(w->work, &w->work->arena, &w->seen, hash, address);
    return true;
}

static void meet_symbol(walk *w, size_t symbol) {
    if (symbol < w->scope->mentions.latest.count && is_new(w, &w->scope->symbols.items[symbol]))
        SG_PUSH(w->work, w->symbols, symbol);
}

static bool meet_fact(walk *w, size_t fact) {
    sg_tick(w->work, 1);
    if (fact >= w->scope->facts.count || w->facts.count == w->most ||
        !is_new(w, &w->scope->facts.items[fact]))
        return false;
    SG_PUSH(w->work, w->facts, fact);
    return true;
}

static void follow_symbol(walk *w, size_t symbol) {
    const sg_mentions *mentions = &w->scope->mentions;
    const sg_mention *all = mentions->all.items;
    for (size_t link = mentions->latest.items[symbol]; link && w->facts.count < w->most;
         link = all[link - 1].earlier) {
        size_t first = link - 1, fact = all[first].fact;
        if (!meet_fact(w, fact))
            continue;
        while (first && all[first - 1].fact == fact)
            first--;
        for (; first < mentions->all.count && all[first].fact == fact; first++)
            meet_symbol(w, all[first].symbol);
    }
}

static int compare_indices(const void *left, const void *right) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

/* Starts from `symbols`, and from those of the facts that have been met. */
static sg_index_list spread(walk *w, sg_index_list symbols) {
    const sg_term **met = SG_NEW(w->work, const sg_term *, w->facts.count);
    for (size_t i = 0; i < w->facts.count; i++)
        met[i] = w->scope->facts.items[w->facts.items[i]].term;
    sg_tape tape = sg_tape_of(w->work, met, w->facts.count);
    for (size_t i = 0; i < symbols.count; i++)
        meet_symbol(w, symbols.items[i]);
    for (size_t i = 0; i < tape.count; i++)
        if (tape.steps[i].term->op == SG_SYMBOL)
            meet_symbol(w, tape.steps[i].term->index);
    for (size_t i = 0; i < w->symbols.count; i++)
        follow_symbol(w, w->symbols.items[i]);
    if (w->facts.count)
        qsort(w->facts.items, w->facts.count, sizeof(size_t), compare_indices);
    return w->facts;
}

sg_index_list sg_linked_facts(sg_work *work, const sg_scope *scope, sg_index_list symbols,
                              size_t first_loose) {
    const sg_mentions *mentions = &scope->mentions;
    walk w = {.work = work, .scope = scope, .most = SIZE_MAX};
    size_t first = first_loose < mentions->facts ? first_loose : mentions->facts;
    for (size_t i = first; i < scope->facts.count; i++) {
        if (first)
            meet_fact(&w, i);
        else
            SG_PUSH(work, w.facts, i);
    }
    for (size_t i = 0; first && i < mentions->sprawling.count; i++)
        meet_fact(&w, mentions->sprawling.items[i]);
    return first ? spread(&w, symbols) : w.facts;
}

sg_index_list sg_nearest_facts(sg_work *work, const sg_scope *scope, sg_index_list symbols,
                               size_t most) {
    walk w = {.work = work, .scope = scope, .most = most};
    for (size_t i = scope->facts.count; i-- > scope->mentions.facts && w.facts.count < most / 2;)
        meet_fact(&w, i);
    return spread(&w, symbols);
}
