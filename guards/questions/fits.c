#include "guards/questions/fits.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "solver/lang/eval.h"
#include "solver/prove/intervals.h"

enum {
    SHARES_OF_A_TRY = 8,
    GROWTH = 256
};

typedef struct {
    sg_scope *scope;
    sg_int limit;       /* the least value that is too large */
    sg_term_list goals; /* each is true where some part is too large, or too small */
    const sg_term *any;
    const sg_int *point;
    sg_scope *widest;
} question;

static question question_of(sg_work *work, sg_scope *scope, const sg_subexpressions *parts,
                            size_t bits) {
    question q = {.scope = scope, .limit = sg_int_pow(work, sg_int_of(2), bits - 1)};
    sg_table seen = {0};
    for (size_t i = 0; i < parts->count; i++) {
        const sg_term *term = parts->items[i].term;
        if (term->type == SG_TRUTH || !sg_term_set_add(work, &seen, term))
            continue;
        SG_PUSH(work, q.goals, sg_term_with(work, &scope->terms, SG_GE, term, q.limit));
        SG_PUSH(work, q.goals,
                sg_term_with(work, &scope->terms, SG_LT, term, sg_int_neg(work, q.limit)));
    }
    return q;
}

/* A search costs as much as its goal is large, so one pass of intervals first clears most parts. */
static void drop_plain_goals(sg_work *work, question *q) {
    sg_tape tape = sg_tape_of(work, q->goals.items, q->goals.count);
    const bool *refuted = sg_intervals_refute_each(work, q->scope, &tape);
    size_t kept = 0;
    for (size_t i = 0; i < q->goals.count; i++)
        if (!refuted[i])
            q->goals.items[kept++] = q->goals.items[i];
    q->goals.count = kept;
}

/* The ends of some symbols that move together. */
typedef struct {
    sg_index_list symbols;
    bool lower, upper;
} ends;

/* `from`, with those ends no farther from 0 than `reach`, or than the declaration forces them. */
static sg_scope *within(sg_work *work, const question *q, const sg_scope *from, const ends *moved,
                        sg_int reach) {
    sg_scope *box = sg_scope_fork(work, from);
    for (size_t i = 0; i < moved->symbols.count; i++) {
        size_t index = moved->symbols.items[i];
        const sg_symbol *declared = &q->scope->symbols.items[index],
                        *now = &from->symbols.items[index];
        sg_int low = sg_symbol_low(declared), high = sg_symbol_high(declared);
        sg_scope_set_bounds(
            work, box, index,
            moved->lower ? sg_int_max(low, sg_int_min(high, sg_int_neg(work, reach))) : now->min,
            moved->upper ? sg_int_min(high, sg_int_max(low, reach)) : now->max);
    }
    return box;
}

/* The part that was found need not be the one that overflows soonest, so ever wider boxes are
 * searched first. */
static void shrink(sg_work *work, void *data) {
    question *q = data;
    ends all = {.lower = true, .upper = true};
    for (size_t i = 0; i < q->scope->symbols.count; i++)
        SG_PUSH(work, all.symbols, i);
    sg_scope *scope = q->scope;
    for (sg_int reach = sg_int_of(GROWTH); scope == q->scope && sg_int_less(reach, q->limit);
         reach = sg_int_mul(work, reach, sg_int_of(GROWTH))) {
        sg_scope *box = within(work, q, q->scope, &all, reach);
        sg_finding found = sg_search_on(work, sg_cheap_share(work, SHARES_OF_A_TRY), box, q->any);
        if (found.outcome == SG_FOUND) {
            q->point = found.point;
            scope = box;
        }
    }
    sg_shrink(work, scope, q->any, &q->point);
}

static const sg_subexpression *first_to_overflow(sg_work *work, const question *q,
                                                 const sg_subexpressions *parts) {
    sg_term_list tests = {0};
    for (size_t i = 0; i < parts->count; i++) {
        const sg_term *term = parts->items[i].term;
        SG_PUSH(work, tests, sg_term_with(work, &q->scope->terms, SG_GE, term, q->limit));
        SG_PUSH(work, tests,
                sg_term_with(work, &q->scope->terms, SG_LT, term, sg_int_neg(work, q->limit)));
    }
    sg_tape tape = sg_tape_of(work, tests.items, tests.count);
    sg_value *values = SG_NEW(work, sg_value, tape.count);
    sg_eval_steps(work, &tape, 0, tape.count, q->point, values);
    for (size_t i = 0; i < tests.count; i++)
        if (sg_value_true(values[tape.roots[i]]))
            return &parts->items[i / 2];
    SG_UNREACHABLE(work);
}

sg_fit sg_find_overflow(sg_work *work, sg_scope *scope, const sg_subexpressions *parts,
                        size_t bits) {
    sg_settle(work, scope);
    question q = question_of(work, scope, parts, bits);
    drop_plain_goals(work, &q);
    q.any = sg_term_join(work, &scope->terms, SG_OR, &q.goals);
    sg_fit fit = {sg_search_any(work, scope, &q.goals), NULL};
    if (fit.overflow.outcome != SG_FOUND)
        return fit;
    q.point = fit.overflow.point;
    sg_run_on(work, sg_cheap_share(work, 4), shrink, &q);
    int64_t deadline = work->deadline;
    work->deadline = INT64_MAX; /* what is left is linear */
    fit.overflow.point = q.point;
    fit.part = first_to_overflow(work, &q, parts);
    work->deadline = deadline;
    return fit;
}

typedef struct {
    question *q;
    const sg_scope *box;
    bool fits;
} attempt;

static void try_box(sg_work *work, void *data) {
    attempt *a = data;
    a->fits = sg_search_any(work, a->box, &a->q->goals).outcome == SG_NONE;
}

/* Bisects for the farthest reach that is proved to fit, given that none up to `fits` is wanted. */
static void widen(sg_work *work, question *q, const ends *moved, sg_int fits) {
    const sg_scope *from = q->widest ? q->widest : q->scope;
    sg_int fails = sg_int_plus(work, q->limit, 1);
    for (sg_int reach = q->limit; sg_int_less(fits, reach);
         reach = sg_int_floor_div(work, sg_int_add(work, fits, fails), sg_int_of(2))) {
        sg_check_room(work);
        sg_scope *box = within(work, q, from, moved, reach);
        attempt a = {q, box, false};
        sg_run_on(work, sg_share(work, SHARES_OF_A_TRY), try_box, &a);
        *(a.fits ? &fits : &fails) = reach;
        if (a.fits &&
            sg_search_point(work, sg_share(work, SHARES_OF_A_TRY), box).outcome == SG_FOUND)
            q->widest = box;
    }
}

static void find_widest(sg_work *work, void *data) {
    question *q = data;
    sg_index_list symbols =
        sg_symbols_of(work, sg_term_join(work, &q->scope->terms, SG_OR, &q->goals));
    widen(work, q, &(ends){symbols, true, true}, sg_int_of(-1));
    for (size_t i = 0; q->widest && i < symbols.count; i++) {
        const sg_symbol *declared = &q->scope->symbols.items[symbols.items[i]];
        sg_symbol now = q->widest->symbols.items[symbols.items[i]];
        sg_index_list one = {&symbols.items[i], 1, 0};
        if (sg_int_less(now.max, sg_symbol_high(declared)))
            widen(work, q, &(ends){one, false, true}, sg_int_max(now.max, sg_int_of(-1)));
        if (sg_int_less(sg_symbol_low(declared), now.min))
            widen(work, q, &(ends){one, true, false},
                  sg_int_max(sg_int_neg(work, now.min), sg_int_of(-1)));
    }
}

const sg_scope *sg_widest_fit(sg_work *work, sg_scope *scope, const sg_subexpressions *parts,
                              size_t bits) {
    question q = question_of(work, scope, parts, bits);
    drop_plain_goals(work, &q);
    sg_run_on(work, sg_share(work, 1), find_widest, &q);
    return q.widest;
}
