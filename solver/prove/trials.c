#include "solver/prove/trials.h"

#include "solver/prove/line.h"

enum {
    MOST_PASSES = 5,
    SYMBOLS_TRIED = 3
};

sg_trials *sg_trials_new(sg_work *work, const sg_problem *problem) {
    const sg_scope *scope = problem->scope;
    sg_trials *trials = SG_NEW(work, sg_trials, 1);
    *trials = (sg_trials){.work = work,
                          .problem = problem,
                          .point = sg_copy_in(work, &work->arena, problem->start,
                                              scope->symbols.count * sizeof(sg_int)),
                          .ranges = SG_NEW(work, sg_range, problem->symbols.count),
                          .slots = SG_NEW(work, uint32_t, scope->symbols.count),
                          .values = SG_NEW(work, sg_value, problem->tape.count),
                          .root_tapes = SG_NEW_ZEROED(work, sg_tape, problem->tape.root_count)};
    for (size_t i = 0; i < problem->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[problem->symbols.items[i]];
        trials->ranges[i] = sg_range_between(sg_symbol_low(symbol), sg_symbol_high(symbol));
        trials->slots[problem->symbols.items[i]] = (uint32_t)i;
    }
    return trials;
}

static uint64_t pick(sg_trials *trials, uint64_t bound) {
    return sg_random_below(&trials->random, bound);
}

/* The member of the range that is nearest below `wanted`, or else its least. */
static sg_int within(sg_work *work, const sg_range *range, sg_int wanted) {
    wanted = sg_int_max(range->min, sg_int_min(range->max, wanted));
    if (!sg_int_less(sg_int_of(1), range->modulus))
        return wanted;
    return sg_int_sub(work, wanted,
                      sg_int_mod(work, sg_int_sub(work, wanted, range->remainder), range->modulus));
}

/* Near zero, a bound, the start or a constant of the problem: where answers tend to change. */
static sg_int random_value(sg_trials *trials, size_t slot) {
    static const int64_t spreads[] = {0, 1, 2, 4, 9, 9, 40, 300, 70000, (int64_t)1 << 40};
    const sg_range *range = &trials->ranges[slot];
    const sg_term *some =
        trials->problem->tape.steps[pick(trials, trials->problem->tape.count)].term;
    sg_int zero = sg_int_of(0);
    sg_int centres[] = {zero,
                        zero,
                        zero,
                        range->min,
                        range->max,
                        trials->problem->start[trials->problem->symbols.items[slot]],
                        some->op == SG_CONSTANT ? some->integer : zero};
    sg_int centre = centres[pick(trials, SG_COUNT_OF(centres))];
    if (!sg_int_finite(centre))
        centre = pick(trials, 4)
                     ? zero
                     : sg_int_mul(trials->work, sg_int_of(centre.small),
                                  sg_int_pow(trials->work, sg_int_of(2), 50 + pick(trials, 16)));
    centre = within(trials->work, range, centre);
    int64_t spread = spreads[pick(trials, SG_COUNT_OF(spreads))];
    sg_int offset = sg_int_mul(trials->work, range->modulus,
                               sg_int_of((int64_t)pick(trials, 2 * (uint64_t)spread + 1) - spread));
    sg_int value = sg_int_add(trials->work, centre, offset);
    if (!sg_range_contains(trials->work, range, value))
        value = sg_int_sub(trials->work, centre, offset);
    return within(trials->work, range, value);
}

/* Descends from a step whose truth is not as wanted to a comparison, or other value, to change. */
static size_t find_culprit(sg_trials *trials, const sg_tape *tape, const sg_value *values,
                           size_t index, bool *wanted) {
    for (;;) {
        const sg_step *step = &tape->steps[index];
        sg_op op = step->term->op;
        bool joins = op == SG_AND || op == SG_OR ||
                     ((op == SG_BIT_AND || op == SG_BIT_OR) && step->term->type == SG_TRUTH);
        size_t count = step->term->count, first = count ? pick(trials, count) : 0;
        if (op == SG_NOT) {
            *wanted = !*wanted;
            index = step->args[0];
        } else if (op == SG_IF && sg_value_exists(values[step->args[0]])) {
            bool taken = sg_value_true(values[step->args[0]]);
            *wanted = first ? *wanted : !taken;
            index = step->args[!first ? 0 : taken ? 1 : 2];
        } else if (joins) {
            size_t k = 0;
            while (k + 1 < count && (*wanted ? sg_value_true : sg_value_false)(
                                        values[step->args[(first + k) % count]]))
                k++;
            index = step->args[(first + k) % count];
        } else {
            return index;
        }
    }
}

/* How well a symbol suits for mending a root: best if it can move the way that it is pulled and,
 * for a fact, leaves the goal alone. */
static int suitability(const sg_trials *trials, size_t symbol, int pull, size_t root) {
    const sg_range *range = &trials->ranges[trials->slots[symbol]];
    if (pull == SG_NO_PULL || sg_range_single(range))
        return 0;
    if (pull && sg_int_equal(trials->point[symbol], pull > 0 ? range->max : range->min))
        return 1;
    return root && trials->slots[symbol] < trials->problem->goal_symbols ? 2 : 3;
}

/* The step of a random one among the symbols that suit best, counting `enough` as best; or -1. */
static ptrdiff_t some_symbol(sg_trials *trials, size_t root, const int *pulls, size_t culprit,
                             int enough) {
    ptrdiff_t chosen = -1;
    int best = 1;
    uint64_t equals = 0;
    for (size_t i = 0; i <= culprit; i++) {
        const sg_term *term = trials->root_tapes[root].steps[i].term;
        int suits = term->op == SG_SYMBOL ? suitability(trials, term->index, pulls[i], root) : 0;
        suits = suits < enough ? suits : enough;
        equals = suits > best ? 1 : equals + (suits == best);
        if (suits >= best && (equals == 1 || !pick(trials, equals)))
            chosen = (ptrdiff_t)i;
        best = suits > best ? suits : best;
    }
    sg_tick(trials->work, culprit / 2);
    return chosen;
}

/* Tries to make one root true. `values` is overwritten. */
static bool mend_root(sg_trials *trials, size_t root) {
    sg_work *work = trials->work;
    sg_tape *tape = &trials->root_tapes[root];
    if (!tape->steps) {
        const sg_term *term = sg_problem_root(trials->problem, root);
        *tape = sg_tape_of(work, &term, 1);
    }
    sg_eval_steps(work, tape, 0, tape->count, trials->point, trials->values);
    if (sg_value_true(trials->values[tape->count - 1]))
        return true;
    bool wanted = true;
    size_t culprit = find_culprit(trials, tape, trials->values, tape->count - 1, &wanted);
    bool has_value = sg_value_exists(trials->values[culprit]);
    sg_tape part =
        culprit + 1 == tape->count ? *tape : sg_tape_of(work, &tape->steps[culprit].term, 1);
    const int *pulls = sg_pulls(work, tape, trials->values, culprit, wanted);
    ptrdiff_t last = -1;
    for (int attempt = 0; attempt < SYMBOLS_TRIED; attempt++) {
        /* Now and then the goal's symbols have to give way. */
        int enough = SYMBOLS_TRIED - attempt - (trials->done % 4 == 3 && !attempt);
        ptrdiff_t step = some_symbol(trials, root, pulls, culprit, enough);
        if (step < 0 || step == last)
            continue;
        last = step;
        size_t symbol = tape->steps[step].term->index;
        size_t slot = trials->slots[symbol];
        if (!has_value) {
            trials->point[symbol] = random_value(trials, slot);
            return true;
        }
        sg_line line = {work,  &part, trials->values, trials->point, symbol, &trials->ranges[slot],
                        wanted};
        if (sg_search_line(&line, pulls[step] ? pulls[step] : pick(trials, 2) ? 1 : -1))
            return true;
    }
    return false;
}

bool sg_mend_point(sg_trials *trials) {
    const sg_tape *tape = &trials->problem->tape;
    size_t goal_end = tape->roots[0] + 1;
    sg_index_list failing = {0};
    for (int pass = 0;; pass++) {
        failing.count = 0;
        sg_eval_steps(trials->work, tape, 0, goal_end, trials->point, trials->values);
        size_t roots = sg_value_true(trials->values[tape->roots[0]]) ? tape->root_count : 1;
        if (roots > 1)
            sg_eval_steps(trials->work, tape, goal_end, tape->count, trials->point, trials->values);
        for (size_t i = 0; i < roots; i++)
            if (!sg_value_true(trials->values[tape->roots[i]]))
                SG_PUSH(trials->work, failing, i);
        if (!failing.count || pass == MOST_PASSES)
            return !failing.count;
        for (size_t i = 0; i < failing.count; i++)
            if (!mend_root(trials, failing.items[i]))
                return false;
    }
}

/* Trial 0 is the start, and trial 1 the values nearest to 0. Later ones are random: in every
 * symbol, in those of the goal, or the same in all. */
static void choose_point(sg_trials *trials, unsigned trial) {
    const sg_problem *problem = trials->problem;
    sg_int shared =
        trial % 8 == 7 && problem->symbols.count ? random_value(trials, 0) : sg_int_of(0);
    for (size_t i = 0; i < problem->symbols.count; i++) {
        size_t index = problem->symbols.items[i];
        if (trial == 0 || (trial % 3 == 2 && i >= problem->goal_symbols))
            trials->point[index] = within(trials->work, &trials->ranges[i], problem->start[index]);
        else if (trial == 1 || trial % 8 == 7)
            trials->point[index] = within(trials->work, &trials->ranges[i], shared);
        else
            trials->point[index] = random_value(trials, i);
    }
    sg_tick(trials->work, 4 * problem->symbols.count + 4);
}

bool sg_try_points(sg_trials *trials, unsigned count) {
    while (count--) {
        choose_point(trials, trials->done++);
        if (sg_mend_point(trials))
            return true;
    }
    return false;
}
