#include "guards/check/rules.h"

#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "guards/check/period.h"
#include "solver/base/text.h"

#include <stdlib.h>

enum {
    MAX_TIED_SYMBOLS = 12, /* in one condition, beyond which its pairs are not tried */
    SMALL_FACTORS = 16,
    TIE_STEPS = 3,
    LINE_STEPS = 4096,
    PARALLEL_LINES = 4
};

/* One operand of a guard's `and`, ready to be evaluated many times. */
typedef struct condition {
    const sg_term *term;
    sg_tape tape;
    sg_value *values;
    sg_index_list symbols;
    size_t order;
} condition;

typedef struct guesser {
    sg_work *work;
    const sg_scope *scope;
    const sg_int *anchor;
    const sg_rules *banned;
    /* For each symbol: it lies `factors` times as far from the anchor as its root does. */
    size_t *roots;
    sg_int *factors;
    int64_t *strides; /* of a root: its modulus, or 1 */
    int64_t *moves;   /* of a root: its distance from the anchor in the next evaluation */
    sg_int *point;
    bool *flags;
} guesser;

bool sg_symbol_narrowable(const sg_symbol *symbol) {
    return symbol->origin == SG_DECLARED && !symbol->data_dependent && !sg_symbol_fixed(symbol);
}

static bool is_banned(const guesser *g, size_t a, size_t b) {
    for (size_t i = 0; i < g->banned->count; i++) {
        const sg_rule *rule = &g->banned->items[i];
        if ((rule->symbol == a && rule->root == b) || (rule->symbol == b && rule->root == a))
            return true;
    }
    return false;
}

static bool holds(guesser *g, condition *c) {
    for (size_t i = 0; i < c->symbols.count; i++) {
        size_t symbol = c->symbols.items[i];
        sg_int move = sg_int_of(g->moves[g->roots[symbol]]);
        g->point[symbol] =
            sg_int_add(g->work, g->anchor[symbol], sg_int_mul(g->work, g->factors[symbol], move));
    }
    sg_eval_steps(g->work, &c->tape, 0, c->tape.count, g->point, c->values);
    return sg_value_true(c->values[c->tape.roots[0]]);
}

static bool holds_moved(guesser *g, condition *c, size_t a, int64_t by_a, size_t b, int64_t by_b) {
    g->moves[a] += by_a;
    g->moves[b] += by_b;
    bool result = holds(g, c);
    g->moves[a] -= by_a;
    g->moves[b] -= by_b;
    return result;
}

static bool holds_along(guesser *g, condition *c, size_t root, int64_t distance) {
    return holds_moved(g, c, root, distance, root, 0);
}

static sg_index_list roots_of(const guesser *g, const condition *c) {
    sg_index_list roots = {0};
    for (size_t i = 0; i < c->symbols.count; i++) {
        size_t root = g->roots[c->symbols.items[i]];
        sg_tick(g->work, 1 + roots.count / 16);
        if (sg_symbol_narrowable(&g->scope->symbols.items[root]) && !sg_list_has(&roots, root))
            SG_PUSH(g->work, roots, root);
    }
    return roots;
}

static int64_t period_in(guesser *g, condition *c, size_t root) {
    holds(g, c);
    for (size_t i = 0; i < c->symbols.count; i++)
        g->flags[c->symbols.items[i]] = g->roots[c->symbols.items[i]] == root;
    return sg_period(g->work, &c->tape, c->values, g->flags);
}

/* Whether the two can move together at this ratio, while neither can move so alone. */
static bool moves_together(guesser *g, condition *c, size_t symbol, int64_t factor, size_t root) {
    for (int64_t sign = 1; sign >= -1; sign -= 2) {
        bool together = true, symbol_alone = true, root_alone = true;
        for (int64_t step = sign; together && llabs(step) <= TIE_STEPS; step += sign) {
            together = holds_moved(g, c, symbol, factor * step, root, step);
            symbol_alone &= holds_along(g, c, symbol, factor * step);
            root_alone &= holds_along(g, c, root, step);
        }
        if (together && !symbol_alone && !root_alone)
            return true;
    }
    return false;
}

/* How far the sides of an equation part when the root moves by 1; 0 if that is unknown. */
static sg_int slope(guesser *g, condition *c, size_t root) {
    if (c->term->op != SG_EQ)
        return sg_int_of(0);
    holds_along(g, c, root, 1);
    const uint32_t *sides = c->tape.steps[c->tape.roots[0]].args;
    sg_value left = c->values[sides[0]], right = c->values[sides[1]];
    if (left.kind != SG_VALUE_INTEGER || right.kind != SG_VALUE_INTEGER)
        return sg_int_of(0);
    return sg_int_sub(g->work, left.integer, right.integer);
}

static int64_t small_ratio(sg_work *work, sg_int a, sg_int b) {
    sg_int ratio = sg_int_is(b, 0) ? b : sg_int_floor_div(work, a, b);
    return sg_int_bits(ratio) <= 30 ? ratio.small : 0;
}

/* The k of a tie `symbol == k*root + c` that the condition calls for, or 0. */
static int64_t tie_factor(guesser *g, condition *c, size_t symbol, size_t root) {
    const int64_t guesses[] = {-small_ratio(g->work, slope(g, c, root), slope(g, c, symbol)),
                               small_ratio(g->work, g->anchor[symbol], g->anchor[root]),
                               period_in(g, c, symbol)};
    for (size_t i = 0; i < SG_COUNT_OF(guesses) + SMALL_FACTORS; i++) {
        int64_t factor =
            i < SG_COUNT_OF(guesses) ? guesses[i] : (int64_t)(i - SG_COUNT_OF(guesses)) + 1;
        if (factor > 0 && moves_together(g, c, symbol, factor, root))
            return factor;
    }
    return 0;
}

static bool is_stuck(guesser *g, condition *c, size_t root) {
    return !holds_along(g, c, root, 1) && !holds_along(g, c, root, -1);
}

static void try_tie(guesser *g, condition *c, size_t symbol, size_t root) {
    if (g->roots[symbol] != symbol || g->roots[root] != root || is_banned(g, symbol, root) ||
        (!is_stuck(g, c, symbol) && !is_stuck(g, c, root)))
        return;
    int64_t factor = tie_factor(g, c, symbol, root);
    sg_tick(g->work, g->scope->symbols.count / 8);
    for (size_t i = 0; factor && i < g->scope->symbols.count; i++) {
        if (g->roots[i] == symbol) {
            g->roots[i] = root;
            g->factors[i] = sg_int_mul(g->work, g->factors[i], sg_int_of(factor));
        }
    }
}

static void find_ties(guesser *g, condition *c) {
    sg_index_list roots = roots_of(g, c);
    for (size_t i = 0; roots.count <= MAX_TIED_SYMBOLS && i < roots.count; i++) {
        for (size_t j = 0; j < i; j++) {
            size_t a = roots.items[i], b = roots.items[j];
            size_t earlier = a < b ? a : b, later = a < b ? b : a;
            try_tie(g, c, later, earlier);
            try_tie(g, c, earlier, later);
        }
    }
}

/* Whether the condition holds for two periods at this stride, upwards or downwards. */
static bool holds_on_line(guesser *g, condition *c, size_t root, int64_t stride, int64_t period) {
    int64_t steps = 2 * period / stride;
    steps = steps < 2 ? 2 : steps > LINE_STEPS ? LINE_STEPS : steps;
    bool room_below = !sg_int_less(g->anchor[root], sg_int_of(steps * stride));
    for (int64_t sign = 1; sign >= (room_below ? -1 : 1); sign -= 2) {
        int64_t step = 1;
        while (step <= steps && holds_along(g, c, root, sign * step * stride))
            step++;
        if (step > steps)
            return true;
    }
    return false;
}

/* Takes the smallest divisor of the period that keeps the condition true, if there is one. */
static void find_modulus(guesser *g, condition *c, size_t root) {
    int64_t period = period_in(g, c, root);
    SG_VECTOR(int64_t) divisors = {0};
    for (int64_t divisor = 1; divisor * divisor <= period; divisor++)
        if (period % divisor == 0)
            SG_PUSH(g->work, divisors, divisor);
    for (size_t i = divisors.count; i--;)
        SG_PUSH(g->work, divisors, period / divisors.items[i]);
    for (size_t i = 0; period > 1 && i < divisors.count; i++) {
        int64_t stride = sg_common_period(g->work, g->strides[root], divisors.items[i]);
        if (holds_on_line(g, c, root, stride, period)) {
            g->strides[root] = stride;
            return;
        }
    }
}

/* A symbol's modulus must also do once those before it have moved, as in `h*w % 4 == 0`. */
static void find_moduli(guesser *g, condition *c) {
    sg_index_list roots = roots_of(g, c);
    for (size_t i = 0; i < roots.count; i++) {
        if (is_banned(g, roots.items[i], roots.items[i]))
            continue;
        for (int64_t line = i ? PARALLEL_LINES - 1 : 0; line >= 0; line--) {
            for (size_t j = 0; j < i; j++)
                g->moves[roots.items[j]] = line * g->strides[roots.items[j]];
            if (holds(g, c))
                find_modulus(g, c, roots.items[i]);
        }
    }
}

/* Conditions on few symbols say most plainly what they need, so they go first. */
static int compare_conditions(const void *left, const void *right) {
    const condition *a = left, *b = right;
    if (a->symbols.count != b->symbols.count)
        return a->symbols.count < b->symbols.count ? -1 : 1;
    if ((a->term->op == SG_EQ) != (b->term->op == SG_EQ))
        return a->term->op == SG_EQ ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static condition *conditions_of(sg_work *work, const sg_term_list *guards, size_t *count) {
    sg_term_list terms = {0};
    for (size_t i = 0; i < guards->count; i++)
        sg_add_conjuncts(work, guards->items[i], &terms);
    condition *conditions = SG_NEW(work, condition, terms.count);
    for (size_t i = 0; i < terms.count; i++) {
        sg_tape tape = sg_tape_of(work, &terms.items[i], 1);
        conditions[i] = (condition){terms.items[i], tape, SG_NEW(work, sg_value, tape.count),
                                    sg_symbols_of(work, terms.items[i]), i};
    }
    qsort(conditions, terms.count, sizeof *conditions, compare_conditions);
    *count = terms.count;
    return conditions;
}

static sg_rules rules_of(const guesser *g) {
    sg_work *work = g->work;
    sg_rules rules = {0};
    for (size_t i = 0; i < g->scope->symbols.count; i++) {
        size_t root = g->roots[i];
        sg_int stride = sg_int_of(g->strides[i]);
        sg_int scaled = sg_int_mul(work, g->factors[i], g->anchor[root]);
        if (root != i)
            SG_PUSH(work, rules,
                    (sg_rule){i, root, g->factors[i], sg_int_sub(work, g->anchor[i], scaled)});
        else if (g->strides[i] > 1)
            SG_PUSH(work, rules, (sg_rule){i, i, stride, sg_int_mod(work, g->anchor[i], stride)});
    }
    return rules;
}

sg_rules sg_propose_rules(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                          const sg_int *anchor, const sg_rules *banned) {
    size_t symbols = scope->symbols.count, count;
    guesser g = {.work = work,
                 .scope = scope,
                 .anchor = anchor,
                 .banned = banned,
                 .roots = SG_NEW(work, size_t, symbols),
                 .factors = SG_NEW(work, sg_int, symbols),
                 .strides = SG_NEW(work, int64_t, symbols),
                 .moves = SG_NEW_ZEROED(work, int64_t, symbols),
                 .point = sg_copy_point(work, scope, anchor),
                 .flags = SG_NEW_ZEROED(work, bool, symbols)};
    for (size_t i = 0; i < symbols; i++) {
        g.roots[i] = i;
        g.factors[i] = sg_int_of(1);
        g.strides[i] = 1;
    }
    condition *conditions = conditions_of(work, guards, &count);
    for (size_t i = 0; i < count; i++)
        find_ties(&g, &conditions[i]);
    for (size_t i = 0; i < count; i++)
        find_moduli(&g, &conditions[i]);
    return rules_of(&g);
}

const sg_term *sg_rule_term(sg_work *work, sg_terms *terms, const sg_rule *rule) {
    const sg_term *symbol = sg_term_symbol(work, terms, rule->symbol);
    if (!sg_rule_ties(rule))
        return sg_term_with(work, terms, SG_EQ,
                            sg_term_with(work, terms, SG_MOD, symbol, rule->factor), rule->offset);
    const sg_term *root = sg_term_symbol(work, terms, rule->root);
    return sg_term_binary(work, terms, SG_EQ, symbol,
                          sg_term_linear(work, terms, rule->factor, root, rule->offset));
}

const char *sg_linear_text(sg_work *work, sg_int factor, const char *name, sg_int offset) {
    if (!sg_int_is(factor, 1))
        name = sg_format(work, "%s*%s", sg_int_string(work, factor), name);
    if (sg_int_is(offset, 0))
        return name;
    return sg_format(work, "%s %c %s", name, sg_int_sign(offset) < 0 ? '-' : '+',
                     sg_int_string(work, sg_int_abs(work, offset)));
}

const char *sg_rule_text(sg_work *work, const sg_scope *scope, const sg_rule *rule) {
    const char *name = scope->symbols.items[rule->symbol].name;
    if (!sg_rule_ties(rule))
        return sg_format(work, "%s %% %s == %s", name, sg_int_string(work, rule->factor),
                         sg_int_string(work, rule->offset));
    const char *root = scope->symbols.items[rule->root].name;
    return sg_format(work, "%s == %s", name,
                     sg_linear_text(work, rule->factor, root, rule->offset));
}
