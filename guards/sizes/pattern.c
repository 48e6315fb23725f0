#include "guards/sizes/pattern.h"

#include "guards/base/budget.h"
#include "guards/base/terms.h"
#include "guards/check/period.h"

#include <inttypes.h>

enum {
    LONGEST_PERIOD = 4096,
    PERIODS_SEEN = 4,
    FEWEST_SEEN = 1024,
    MOST_RUNS = 4,
    SHARES = 4
};

const char *sg_listed(sg_work *work, const sg_strings *items, const char *last_joint) {
    sg_text text = {0};
    for (size_t i = 0; i < items->count; i++)
        sg_text_printf(work, &text, "%s%s",
                       !i                     ? ""
                       : i + 1 < items->count ? ", "
                                              : last_joint,
                       items->items[i]);
    return sg_text_string(&text);
}

/* "from 32 up", or "from 32 to 512". */
static const char *span_in_words(sg_work *work, sg_int first, const sg_range *range) {
    const char *from = sg_int_string(work, first);
    return sg_range_open_above(work, range)
               ? sg_format(work, "from %s up", from)
               : sg_format(work, "from %s to %s", from, sg_int_string(work, range->max));
}

const char *sg_range_in_words(sg_work *work, const sg_range *range) {
    if (sg_range_single(range))
        return sg_format(work, "only %s", sg_int_string(work, range->min));
    const char *span = span_in_words(work, range->min, range),
               *step = sg_int_string(work, range->modulus);
    if (!sg_range_has_gaps(range))
        return sg_format(work, "any size %s", span);
    if (sg_int_equal(sg_int_add(work, range->min, range->modulus), range->max))
        return sg_format(work, "%s or %s", sg_int_string(work, range->min),
                         sg_int_string(work, range->max));
    if (sg_int_is(range->remainder, 0))
        return sg_format(work, "multiples of %s, %s", step, span);
    if (sg_int_is(range->modulus, 2))
        return sg_format(work, "odd sizes, %s", span);
    return sg_format(work, "%s more than a multiple of %s, %s",
                     sg_int_string(work, range->remainder), step, span);
}

typedef struct {
    int64_t first, last;
} run;

typedef SG_VECTOR(run) runs;

/* Whether the test holds, at each of the first values of the range. */
typedef struct {
    int64_t first, count;
    bool *holds;
} sample;

static bool holds_at(const sample *s, int64_t value) {
    return s->holds[value - s->first];
}

static runs runs_between(sg_work *work, const sample *s, int64_t from, int64_t end) {
    runs found = {0};
    for (int64_t value = from; value < end; value++) {
        if (holds_at(s, value) && found.count && found.items[found.count - 1].last == value - 1)
            found.items[found.count - 1].last = value;
        else if (holds_at(s, value))
            SG_PUSH(work, found, (run){value, value});
    }
    return found;
}

static void add_runs(sg_work *work, sg_strings *words, const runs *each, int64_t shift) {
    for (size_t i = 0; i < each->count; i++) {
        int64_t first = each->items[i].first + shift, last = each->items[i].last + shift;
        SG_PUSH(work, *words,
                first == last ? sg_format(work, "%" PRId64, first)
                              : sg_format(work, "%" PRId64 " to %" PRId64, first, last));
    }
}

/* The first value from which the sample repeats with this period. */
static int64_t repeats_from(const sample *s, int64_t period) {
    int64_t from = s->first + s->count - period;
    while (from > s->first && holds_at(s, from - 1) == holds_at(s, from - 1 + period))
        from--;
    return from;
}

/* Whether from `from` on the test holds in just these runs, and their repeats. */
static bool is_proved(sg_work *work, const sg_scope *scope, size_t symbol, const sg_term *test,
                      const runs *each, int64_t from, int64_t period) {
    sg_scope *later = sg_scope_fork(work, scope);
    sg_terms *terms = &later->terms;
    sg_scope_set_bounds(work, later, symbol, sg_int_of(from), scope->symbols.items[symbol].max);
    const sg_term *size = sg_term_symbol(work, terms, symbol);
    sg_term_list inside = {0};
    for (size_t i = 0; i < each->count; i++) {
        const sg_term *place =
            sg_term_with(work, terms, SG_MOD,
                         sg_term_with(work, terms, SG_ADD, size, sg_int_of(-each->items[i].first)),
                         sg_int_of(period));
        SG_PUSH(work, inside,
                sg_term_with(work, terms, SG_LE, place,
                             sg_int_of(each->items[i].last - each->items[i].first)));
    }
    const sg_term *differs = sg_term_binary(work, terms, SG_EQ, sg_fails(work, terms, test),
                                            sg_term_join(work, terms, SG_OR, &inside));
    return sg_search_on(work, sg_share(work, SHARES), later, differs).outcome == SG_NONE;
}

static const char *repeating_words(sg_work *work, const runs *each, int64_t period,
                                   const sg_range *range) {
    run one = each->items[0];
    int64_t more = one.last - one.first;
    sg_range ends = sg_range_between(sg_int_of(one.first), range->max);
    if (period == 1)
        return sg_range_in_words(work, &ends);
    ends.modulus = sg_int_of(period);
    ends.remainder = sg_int_of(one.first % period);
    if (each->count == 1 && !more)
        return sg_range_in_words(work, &ends);
    int64_t above = one.last % period, below = more - above;
    if (each->count == 1 && below >= 0) {
        sg_strings sides = {0};
        if (below)
            SG_PUSH(work, sides, sg_format(work, "%" PRId64 " below", below));
        if (above)
            SG_PUSH(work, sides, sg_format(work, "%" PRId64 " above", above));
        return sg_format(work, "multiples of %" PRId64 " and up to %s each, %s", period,
                         sg_listed(work, &sides, " or "), span_in_words(work, ends.min, &ends));
    }
    sg_strings words = {0};
    add_runs(work, &words, each, 0);
    add_runs(work, &words, each, period);
    return sg_format(work, "%s, and so on every %" PRId64 "%s", sg_listed(work, &words, ", "),
                     period,
                     sg_range_open_above(work, &ends)
                         ? ""
                         : sg_format(work, " up to %s", sg_int_string(work, range->max)));
}

static sample take_sample(sg_work *work, const sg_scope *scope, size_t symbol,
                          const sg_range *range, const sg_term *test, int64_t *period) {
    sg_tape tape = sg_tape_of(work, &test, 1);
    sg_value *values = SG_NEW(work, sg_value, tape.count);
    sg_int *point = SG_NEW(work, sg_int, scope->symbols.count);
    bool *moves = SG_NEW_ZEROED(work, bool, scope->symbols.count);
    moves[symbol] = true;
    point[symbol] = range->min;
    sg_eval_steps(work, &tape, 0, tape.count, point, values);
    *period = sg_common_period(work, sg_period(work, &tape, values, moves), range->modulus.small);
    *period = *period < LONGEST_PERIOD ? *period : LONGEST_PERIOD;
    sample s = {range->min.small, PERIODS_SEEN * *period + FEWEST_SEEN, NULL};
    if (range->max.small - s.first < s.count)
        s.count = range->max.small - s.first + 1;
    s.holds = SG_NEW(work, bool, (size_t)s.count);
    for (int64_t i = 0; i < s.count; i++) {
        point[symbol] = sg_int_of(s.first + i);
        sg_eval_steps(work, &tape, 0, tape.count, point, values);
        s.holds[i] =
            sg_range_contains(work, range, point[symbol]) && sg_value_true(values[tape.roots[0]]);
    }
    return s;
}

const char *sg_pattern_in_words(sg_work *work, const sg_scope *scope, size_t symbol,
                                const sg_range *range, const sg_term *test, int64_t *period) {
    int64_t longest = 1;
    if (sg_range_single(range) || sg_int_bits(range->min) > 32 || sg_int_bits(range->modulus) > 12)
        return NULL;
    sample s = take_sample(work, scope, symbol, range, test, &longest);
    int64_t end = s.first + s.count;
    sg_strings words = {0};
    runs all = runs_between(work, &s, s.first, end);
    if (end > range->max.small && all.count <= MOST_RUNS) {
        add_runs(work, &words, &all, 0);
        return words.count ? sg_listed(work, &words, " or ") : NULL;
    }
    for (int64_t step = 1; step <= longest && 2 * step <= s.count; step++) {
        int64_t from = longest % step ? end : repeats_from(&s, step);
        if (end - from < s.count / 2 || end - from < 2 * step)
            continue;
        /* The pattern starts with a whole run. */
        while (step > 1 && from + step < end &&
               (!holds_at(&s, from) || holds_at(&s, from + step - 1)))
            from++;
        runs early = runs_between(work, &s, s.first, from),
             each = runs_between(work, &s, from, from + step);
        *period = step;
        if (early.count > MOST_RUNS || each.count > MOST_RUNS ||
            !is_proved(work, scope, symbol, test, &each, from, step))
            return NULL;
        add_runs(work, &words, &early, 0);
        if (!each.count)
            return words.count ? sg_listed(work, &words, " or ") : NULL;
        const char *usual = repeating_words(work, &each, step, range);
        return early.count ? sg_format(work, "%s; also %s", usual, sg_listed(work, &words, " and "))
                           : usual;
    }
    return NULL;
}
