#include "solver/explain.h"

#include "solver/prove/smtlib.h"

/* Each try gets little of the time, as a fact that stays needlessly does no harm. */
enum {
    PERCENT_FOR_A_TRY = 10,
    MOST_TRIES = 400
};

static const sg_scope *with_only(sg_work *work, const sg_scope *scope, const size_t *facts,
                                 size_t count, size_t skip_from, size_t skip_to) {
    sg_scope *fork = sg_scope_fork(work, scope);
    sg_scope_forget_assumptions(work, fork);
    for (size_t i = 0; i < count; i++)
        if (i < skip_from || i >= skip_to)
            sg_scope_assume(work, fork, scope->facts.items[facts[i]].term);
    return fork;
}

/* Drops runs of facts, halving their length, for as long as the goal stays impossible. */
static void minimise(sg_work *work, const sg_scope *scope, const sg_term *goal,
                     sg_index_list *facts) {
    size_t tries = 0;
    for (size_t run = facts->count; run; run /= 2) {
        for (size_t first = 0;
             first < facts->count && tries++ < MOST_TRIES && sg_clock(work) < work->deadline;) {
            size_t end = first + run < facts->count ? first + run : facts->count;
            sg_arena_mark mark = sg_arena_here(&work->arena);
            const sg_scope *fewer = with_only(work, scope, facts->items, facts->count, first, end);
            bool needed = sg_search_within(work, fewer, goal, PERCENT_FOR_A_TRY).outcome != SG_NONE;
            sg_arena_release(&work->arena, mark);
            if (needed) {
                first = end;
                continue;
            }
            for (size_t i = end; i < facts->count; i++)
                facts->items[first + i - end] = facts->items[i];
            facts->count -= end - first;
        }
    }
}

static sg_index_list assumptions_of(sg_work *work, const sg_problem *problem) {
    sg_index_list facts = {0};
    for (size_t i = 0; i < problem->facts.count; i++)
        if (problem->scope->facts.items[problem->facts.items[i]].assumption != SG_IMPLICIT)
            SG_PUSH(work, facts, problem->facts.items[i]);
    return facts;
}

sg_explanation sg_explain(sg_work *work, sg_scope *scope, const sg_term *question,
                          sg_verdict verdict) {
    const sg_term *goal =
        verdict == SG_FALSE ? question : sg_term_negate(work, &scope->terms, question);
    sg_settle(work, scope);
    /* A search may have used up the time. What follows is linear, or looks at the clock itself. */
    int64_t deadline = work->deadline;
    work->deadline = INT64_MAX;
    sg_problem problem = sg_problem_of(work, scope, goal, sg_starting_point(work, scope));
    sg_explanation explanation = {.facts = assumptions_of(work, &problem)};
    if (verdict != SG_UNDECIDABLE) {
        work->deadline = deadline;
        minimise(work, scope, goal, &explanation.facts);
        work->deadline = INT64_MAX;
        const sg_scope *used =
            with_only(work, scope, explanation.facts.items, explanation.facts.count, 0, 0);
        problem = sg_problem_of(work, used, goal, sg_starting_point(work, used));
    }
    sg_text script = {0};
    sg_smtlib_from_terms(work, &problem, &script);
    sg_text_add(work, &script, "(check-sat)\n");
    explanation.smtlib = script.data;
    work->deadline = deadline;
    return explanation;
}
