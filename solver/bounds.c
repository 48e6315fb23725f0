#include "solver/bounds.h"

#include "solver/algebra/estimate.h"
#include "solver/decide.h"
#include "solver/lang/eval.h"
#include "solver/lang/fraction.h"
#include "solver/prove/hypotheses.h"
#include "solver/prove/saturate.h"

enum {
    ESTIMATE_STEPS = 200000,
    STEPS_PER_TERM = 1000,
    ESTIMATE_EFFORT = 200,
    FARTHEST_BITS = 300,
    PERCENT_FOR_A_STEP = 35
};

typedef struct {
    const sg_scope *scope;
    const sg_term *term;
    sg_range range;
} estimation;

static void narrow_to(sg_algebra *algebra, sg_range *range, sg_poly p) {
    sg_range found = sg_poly_tight_range(algebra, p);
    *range = sg_range_meet(algebra->work, range, &found);
}

static void estimate(sg_work *work, void *data) {
    estimation *e = data;
    const sg_int *start = sg_starting_point(work, e->scope);
    if (start) {
        sg_problem problem = sg_problem_of(work, e->scope, e->term, start);
        sg_translation *translation = sg_assume_facts(work, &problem);
        sg_algebra *algebra = translation->algebra;
        const sg_meaning *meaning = sg_step_meaning(translation, sg_goal_step(translation));
        algebra->effort = ESTIMATE_EFFORT;
        if (meaning->has_poly)
            narrow_to(algebra, &e->range, meaning->poly);
        if (meaning->has_poly && problem.facts.count && !sg_range_empty(&e->range)) {
            sg_saturate(algebra);
            narrow_to(algebra, &e->range, sg_refresh(algebra, meaning->poly));
        }
        if (!algebra->contradiction)
            return;
    }
    e->range = sg_range_between(sg_int_of(1), sg_int_of(0));
}

sg_range sg_estimate(sg_work *work, const sg_scope *scope, const sg_term *term) {
    estimation e = {scope, term, sg_range_all()};
    sg_arena_mark mark = sg_arena_here(&work->arena);
    sg_try_within(work, ESTIMATE_STEPS + (uint64_t)STEPS_PER_TERM * scope->terms.next_id, estimate,
                  &e);
    sg_release_all_but(work, mark, &e.range);
    return e.range;
}

/* The search for the greatest value of a term. */
typedef struct {
    sg_scope *scope;
    const sg_term *term;
    sg_range range; /* holds every value; its max comes down */
    sg_int best;    /* the greatest value seen, at `at` */
    const sg_int *at;
    bool exact;
} climb;

static sg_outcome reach(sg_work *work, climb *c, sg_int target) {
    sg_terms *terms = &c->scope->terms;
    const sg_term *goal =
        sg_term_binary(work, terms, SG_GE, c->term, sg_term_int(work, terms, target));
    sg_finding finding = sg_search_within(work, c->scope, goal, PERCENT_FOR_A_STEP);
    if (finding.outcome == SG_FOUND) {
        c->best = sg_eval(work, c->term, finding.point).integer;
        c->at = finding.point;
    } else if (finding.outcome == SG_NONE) {
        sg_range below = sg_range_between(SG_MINUS_INFINITY, sg_int_plus(work, target, -1));
        c->range = sg_range_meet(work, &c->range, &below);
    }
    return finding.outcome;
}

static bool never(sg_work *work, const sg_scope *scope, const sg_term *goal) {
    return sg_search_within(work, scope, goal, PERCENT_FOR_A_STEP).outcome == SG_NONE;
}

/* Whether the line from `from` through `to` stays in the scope for ever, with the term growing by
 * at least 1 at each step along it. */
static bool grows_for_ever(sg_work *work, const climb *c, const sg_int *from, const sg_int *to) {
    const sg_scope *scope = c->scope;
    sg_scope *ray = sg_scope_new(work, &work->arena);
    sg_terms *terms = &ray->terms;
    const sg_term *steps = sg_term_symbol(
        work, terms, sg_scope_declare(work, ray, &(sg_symbol){.name = "k", .max = SG_INFINITY}));
    const sg_term **values = SG_NEW(work, const sg_term *, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        sg_int stride = sg_int_sub(work, to[i], from[i]);
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (stride.small &&
            sg_int_finite(stride.small > 0 ? sg_symbol_high(symbol) : sg_symbol_low(symbol)))
            stride = sg_int_of(0);
        values[i] = sg_term_binary(
            work, terms, SG_ADD, sg_term_int(work, terms, to[i]),
            sg_term_binary(work, terms, SG_MUL, sg_term_int(work, terms, stride), steps));
        sg_tick(work, 8);
    }
    sg_term_list needs = {0};
    for (size_t i = 0; i < scope->facts.count; i++)
        SG_PUSH(work, needs, sg_substitute(work, terms, scope->facts.items[i].term, values));
    SG_PUSH(work, needs,
            sg_term_binary(
                work, terms, SG_GE, sg_substitute(work, terms, c->term, values),
                sg_term_binary(work, terms, SG_ADD, sg_term_int(work, terms, c->best), steps)));
    const sg_term *all =
        sg_holds(work, terms, sg_term_apply(work, terms, SG_AND, needs.items, needs.count));
    const sg_term *leaves = sg_term_negate(work, terms, all);
    sg_oracle *oracle = work->oracle; /* only `exact` is at stake, which is not worth Z3's time */
    work->oracle = NULL;
    bool grows = never(work, ray, leaves);
    work->oracle = oracle;
    return grows;
}

/* Doubles the width of its steps until one cannot be made, or the term is shown to have no bound.
 */
static void find_ceiling(sg_work *work, climb *c) {
    for (uint64_t bits = 0; !sg_int_finite(c->range.max) && bits < FARTHEST_BITS;
         bits = bits ? 4 * bits : 4) {
        const sg_int *from = c->at;
        sg_int step = sg_int_pow(work, sg_int_of(2), bits);
        sg_outcome outcome = reach(work, c, sg_int_add(work, c->best, step));
        c->exact = outcome == SG_FOUND && bits && grows_for_ever(work, c, from, c->at);
        if (outcome == SG_UNSETTLED || c->exact)
            return;
    }
}

/* The estimate is often reached, and the best value seen is often the greatest; then it bisects. */
static void find_greatest(sg_work *work, void *data) {
    climb *c = data;
    find_ceiling(work, c);
    if (!sg_int_finite(c->range.max))
        return;
    sg_int floor = c->best; /* no target up to this is worth trying */
    for (unsigned round = 0, misses = 0; sg_int_less(floor, c->range.max) && misses < 4; round++) {
        sg_int target =
            round == 0 ? c->range.max
            : round % 4 == 1 && !misses
                ? sg_int_plus(work, floor, 1)
                : sg_int_ceil_div(work, sg_int_add(work, floor, c->range.max), sg_int_of(2));
        if (reach(work, c, target) == SG_UNSETTLED) {
            misses++;
            floor = round ? target : floor;
        }
        floor = sg_int_max(floor, c->best);
    }
    c->exact = sg_int_equal(c->best, c->range.max);
}

static climb climb_from(sg_work *work, sg_scope *scope, const sg_term *term, const sg_int *point,
                        sg_range range, int64_t deadline) {
    climb c = {scope, term, range, sg_int_of(0), point, false};
    sg_value value = point ? sg_eval(work, term, point) : (sg_value){.kind = SG_VALUE_UNKNOWN};
    if (value.kind != SG_VALUE_INTEGER)
        return c;
    c.best = value.integer;
    int64_t outer = work->deadline;
    work->deadline = deadline;
    sg_status status = sg_try(work, find_greatest, &c);
    work->deadline = outer;
    if (status == SG_TIMEOUT)
        sg_note_ran_out(work);
    if (status != SG_OK && status != SG_TIMEOUT && status != SG_LIMIT)
        sg_fail_again(work);
    return c;
}

const sg_int *sg_point_with_value(sg_work *work, sg_scope *scope, const sg_term *term) {
    if (sg_settle(work, scope) && sg_value_exists(sg_eval(work, term, scope->point.items)))
        return scope->point.items;
    sg_finding finding = sg_search_within(work, scope, sg_defined(work, &scope->terms, term), 50);
    if (finding.outcome == SG_NONE)
        sg_fail_always_raises(work);
    return finding.point;
}

/* An integer term for the floor or the ceiling of a number. */
static const sg_term *rounded(sg_work *work, sg_terms *terms, sg_op op, const sg_term *term) {
    if (!sg_term_is_fraction(term))
        return sg_term_unary(work, terms, op, term);
    return sg_fraction_apply(work, terms, op, &(sg_fraction){term->args[0], term->args[1]}, 1).top;
}

const sg_term *sg_as_integer(sg_work *work, sg_scope *scope, const sg_term *term) {
    if (term->type != SG_NUMBER)
        return term;
    sg_terms *terms = &scope->terms;
    const sg_term *floor = rounded(work, terms, SG_FLOOR, term);
    return never(work, scope,
                 sg_term_binary(work, terms, SG_NE, floor, rounded(work, terms, SG_CEIL, term)))
               ? floor
               : NULL;
}

sg_bounds sg_find_bounds(sg_work *work, sg_scope *scope, const sg_term *term) {
    sg_terms *terms = &scope->terms;
    const sg_term *high = term->type == SG_NUMBER ? rounded(work, terms, SG_CEIL, term) : term;
    const sg_int *point = sg_point_with_value(work, scope, sg_term_is_fraction(term) ? high : term);
    /* An infinite float has no ceiling, so bounds on the ceiling would say nothing of it. */
    if (high != term && !sg_term_is_fraction(term) &&
        !never(work, scope,
               sg_term_binary(work, terms, SG_AND, sg_defined(work, terms, term),
                              sg_term_negate(work, terms, sg_defined(work, terms, high)))))
        return (sg_bounds){.range = sg_range_all()};
    const sg_term *whole = sg_as_integer(work, scope, term);
    high = whole ? whole : high;
    const sg_term *low =
        sg_term_unary(work, terms, SG_NEG, whole ? whole : rounded(work, terms, SG_FLOOR, term));
    sg_range above = sg_estimate(work, scope, high);
    if (sg_range_empty(&above))
        sg_fail_always_raises(work);
    sg_range below =
        whole ? sg_range_scale(work, &above, sg_int_of(-1)) : sg_estimate(work, scope, low);
    int64_t now = sg_clock(work);
    climb down = climb_from(work, scope, low, point, below, now + (work->deadline - now) / 2);
    climb up = climb_from(work, scope, high, point, above, work->deadline);

    sg_bounds bounds = {.range = sg_range_between(sg_int_neg(work, down.range.max), up.range.max)};
    if (whole)
        bounds.range = sg_range_meet(work, &bounds.range, &above);
    bounds.exact = (down.exact && up.exact && whole) || sg_range_single(&bounds.range);
    bounds.min_at = whole && down.exact && sg_int_finite(bounds.range.min) ? down.at : NULL;
    bounds.max_at = whole && up.exact && sg_int_finite(bounds.range.max) ? up.at : NULL;
    return bounds;
}
