/* A box grows from the anchor like rising water: all of its sides move out at one pace until the
 * guards would fail, those that cannot take another step stop, and the others go on. A larger box
 * fails wherever a smaller one does, so a side that has stopped could never move later. */
#include "guards/check/fix.h"

#include "guards/base/budget.h"
#include "guards/base/parts.h"
#include "guards/base/terms.h"
#include "solver/base/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    PROBE_SHARES = 4,
    MAX_RADIUS_BITS = 128 /* an open side that passes this far but not for ever is given up on */
};

typedef struct side {
    size_t symbol;
    sg_int stride; /* negative for a lower bound */
    sg_int steps;  /* taken from the anchor */
    sg_int limit;  /* the steps that the declared bound allows */
    bool moving;
} side;

typedef struct growth {
    sg_work *work;
    const sg_scope *declared;
    const sg_term_list *guards;
    sg_term_list failures; /* true where a guard fails */
    const sg_int *anchor;
    sg_rules rules;
    sg_scope *scope;       /* with the rules, and the bounds of the last probe */
    SG_VECTOR(side) sides; /* the lower and the upper one of each symbol that may be narrowed */
    bool widest;
    const sg_fix **progress; /* receives each box that is proved; or NULL */
    sg_finding probe;
} growth;

static sg_int bound_at(const growth *g, const side *s, sg_int steps) {
    const sg_symbol *symbol = &g->declared->symbols.items[s->symbol];
    if (!sg_int_less(steps, s->limit))
        return sg_int_sign(s->stride) < 0 ? symbol->min : symbol->max;
    return sg_int_add(g->work, g->anchor[s->symbol], sg_int_mul(g->work, s->stride, steps));
}

static double merit_of(const growth *g) {
    const double pinning = 1e6; /* outweighs the logarithm of any number of points */
    double merit = 0;
    for (size_t i = 0; i < g->sides.count; i += 2) {
        const side *low = &g->sides.items[i];
        sg_int steps = sg_int_add(g->work, low->steps, low[1].steps);
        merit += log1p((double)sg_int_min(steps, sg_int_of(INT64_MAX)).small);
        for (size_t j = 0; sg_int_is(steps, 0) && j < g->rules.count; j++)
            merit -= pinning *
                     (sg_rule_ties(&g->rules.items[j]) && g->rules.items[j].root == low->symbol);
        merit -= pinning * sg_int_is(steps, 0);
    }
    return merit;
}

static sg_fix *fix_of(const growth *g, bool widest) {
    sg_fix *fix = SG_NEW_ZEROED(g->work, sg_fix, 1);
    for (size_t i = 0; i < g->sides.count; i += 2) {
        const side *low = &g->sides.items[i], *high = low + 1;
        if (sg_int_less(low->steps, low->limit) || sg_int_less(high->steps, high->limit))
            SG_PUSH(g->work, fix->bounds,
                    (sg_new_bounds){low->symbol, bound_at(g, low, low->steps),
                                    bound_at(g, high, high->steps)});
    }
    for (size_t i = 0; i < g->rules.count; i++)
        SG_PUSH(g->work, fix->rules, g->rules.items[i]);
    fix->widest = widest;
    fix->anchor = g->anchor;
    fix->merit = merit_of(g);
    return fix;
}

static void set_rules(growth *g, const sg_rule *but) {
    g->scope = sg_scope_fork(g->work, g->declared);
    for (size_t i = 0; i < g->rules.count; i++)
        if (&g->rules.items[i] != but)
            sg_scope_assume(g->work, g->scope,
                            sg_rule_term(g->work, &g->scope->terms, &g->rules.items[i]));
}

static void run_probe(sg_work *work, void *data) {
    growth *g = data;
    g->probe = sg_search_any(work, g->scope, &g->failures);
}

static sg_int steps_after(const growth *g, const side *s, const side *only, sg_int radius) {
    bool moves = only ? s == only : s->moving;
    return moves ? sg_int_min(s->limit, sg_int_add(g->work, s->steps, radius)) : s->steps;
}

/* Looks for a failure once the moving sides, or `only` that one, have gone `radius` steps further.
 * If there is none, they stay there. */
static sg_outcome advance(growth *g, const side *only, sg_int radius) {
    sg_check_room(g->work);
    for (size_t i = 0; i < g->sides.count; i += 2) {
        const side *low = &g->sides.items[i], *high = low + 1;
        sg_scope_set_bounds(g->work, g->scope, low->symbol,
                            bound_at(g, low, steps_after(g, low, only, radius)),
                            bound_at(g, high, steps_after(g, high, only, radius)));
    }
    g->probe = (sg_finding){.outcome = SG_UNSETTLED};
    sg_run_on(g->work, sg_share(g->work, PROBE_SHARES), run_probe, g);
    for (size_t i = 0; g->probe.outcome == SG_NONE && i < g->sides.count; i++) {
        side *s = &g->sides.items[i];
        s->steps = steps_after(g, s, only, radius);
        s->moving &= sg_int_less(s->steps, s->limit);
    }
    return g->probe.outcome;
}

/* A radius that is known to fail, after a probe at `radius` did. */
static sg_int failing_radius(const growth *g, sg_int radius) {
    sg_work *work = g->work;
    sg_int needed = sg_int_of(1);
    for (size_t i = 0; i < g->sides.count; i++) {
        const side *s = &g->sides.items[i];
        if (!s->moving)
            continue;
        sg_int steps = s->limit;
        if (g->probe.outcome == SG_FOUND) {
            sg_int distance = sg_int_sub(work, g->probe.point[s->symbol], g->anchor[s->symbol]);
            steps = sg_int_floor_div(work, distance, s->stride);
        }
        needed = sg_int_max(needed, sg_int_sub(work, steps, s->steps));
    }
    return sg_int_min(needed, radius);
}

/* Moves the sides as far as they can go together. Returns false if that seems to have no end. */
static bool advance_together(growth *g) {
    sg_work *work = g->work;
    if (advance(g, NULL, SG_INFINITY) == SG_NONE)
        return true;
    sg_int failing = failing_radius(g, SG_INFINITY), reach = sg_int_of(4);
    while (sg_int_less(sg_int_of(1), failing)) {
        sg_int radius = sg_int_min(reach, sg_int_floor_div(work, failing, sg_int_of(2)));
        if (sg_int_bits(radius) > MAX_RADIUS_BITS && !sg_int_finite(failing))
            return false;
        if (advance(g, NULL, radius) == SG_NONE) {
            failing = sg_int_sub(work, failing, radius);
            reach = sg_int_mul(work, radius, sg_int_of(16));
        } else {
            failing = failing_radius(g, radius);
        }
    }
    return true;
}

static void grow(growth *g) {
    for (bool moving = true; moving;) {
        bool bounded = advance_together(g);
        g->widest &= bounded;
        if (g->progress)
            *g->progress = fix_of(g, false);
        moving = false;
        for (size_t i = 0; bounded && i < g->sides.count; i++) {
            side *s = &g->sides.items[i];
            if (s->moving && advance(g, s, sg_int_of(1)) != SG_NONE) {
                s->moving = false;
                g->widest &= g->probe.outcome == SG_FOUND;
            }
            moving |= s->moving;
        }
    }
}

/* Gives a side a new stride, which divides the old one, and leaves its bound where it is. */
static void set_stride(growth *g, side *s, sg_int stride) {
    sg_work *work = g->work;
    const sg_symbol *symbol = &g->declared->symbols.items[s->symbol];
    sg_int end = sg_int_sign(stride) < 0 ? sg_symbol_low(symbol) : sg_symbol_high(symbol);
    bool at_limit = !sg_int_less(s->steps, s->limit);
    s->steps = sg_int_mul(work, s->steps, sg_int_floor_div(work, s->stride, stride));
    s->stride = stride;
    s->limit = sg_int_floor_div(work, sg_int_sub(work, end, g->anchor[s->symbol]), stride);
    if (at_limit)
        s->steps = s->limit;
    s->moving = sg_int_less(s->steps, s->limit);
}

/* Returns whether a rule turned out to be needless. Its symbol may then have room to grow. */
static bool drop_a_rule(growth *g) {
    for (size_t i = 0; i < g->rules.count; i++) {
        set_rules(g, &g->rules.items[i]);
        if (advance(g, NULL, sg_int_of(0)) != SG_NONE) {
            g->widest &= g->probe.outcome == SG_FOUND;
            continue;
        }
        size_t symbol = g->rules.items[i].symbol;
        g->rules.count--;
        for (size_t j = i; j < g->rules.count; j++)
            g->rules.items[j] = g->rules.items[j + 1];
        for (size_t j = 0; j < g->sides.count; j++) {
            side *s = &g->sides.items[j];
            if (s->symbol == symbol)
                set_stride(g, s, sg_int_of(sg_int_sign(s->stride)));
        }
        return true;
    }
    return false;
}

static void mark_symbols(sg_work *work, const sg_term *term, bool *marks) {
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++)
        marks[symbols.items[i]] = true;
}

/* A symbol that is tied, or that nothing mentions, keeps its declared bounds. */
static void make_sides(growth *g) {
    sg_work *work = g->work;
    const sg_scope *scope = g->declared;
    bool *matters = SG_NEW_ZEROED(work, bool, scope->symbols.count);
    sg_int *moduli = SG_NEW_ZEROED(work, sg_int, scope->symbols.count);
    for (size_t i = 0; i < g->guards->count; i++)
        mark_symbols(work, g->guards->items[i], matters);
    for (size_t i = 0; i < scope->facts.count; i++)
        mark_symbols(work, scope->facts.items[i].term, matters);
    for (size_t i = 0; i < g->rules.count; i++) {
        const sg_rule *rule = &g->rules.items[i];
        matters[rule->symbol] = !sg_rule_ties(rule);
        moduli[rule->symbol] = rule->factor;
    }
    for (size_t i = 0; i < scope->symbols.count; i++) {
        if (!matters[i] || !sg_symbol_narrowable(&scope->symbols.items[i]))
            continue;
        for (int64_t sign = -1; sign <= 1; sign += 2) {
            sg_int stride = sg_int_mul(work, sg_int_max(moduli[i], sg_int_of(1)), sg_int_of(sign));
            side s = {.symbol = i, .stride = stride, .limit = SG_INFINITY};
            set_stride(g, &s, stride);
            SG_PUSH(work, g->sides, s);
        }
    }
}

/* Returns whether the guards are proved at the anchor, whatever the data are. */
static bool grow_under(growth *g, const sg_rules *banned) {
    g->rules = sg_propose_rules(g->work, g->declared, g->guards, g->anchor, banned);
    g->widest = true;
    make_sides(g);
    set_rules(g, NULL);
    if (advance(g, NULL, sg_int_of(0)) != SG_NONE)
        return false;
    do
        grow(g);
    while (drop_a_rule(g));
    return true;
}

typedef struct repair {
    const sg_part *part;
    const sg_int *anchor;
    const sg_fix *fix; /* the best so far, in the part's symbols */
    bool done;
} repair;

static void repair_part(sg_work *work, void *data) {
    repair *r = data;
    const sg_term_list *guards = &r->part->guards;
    const sg_fix **fix = &r->fix;
    sg_scope *declared = sg_scope_fork(work, r->part->scope);
    growth start = {.work = work, .declared = declared, .guards = guards, .anchor = r->anchor};
    for (size_t i = 0; i < guards->count; i++)
        SG_PUSH(work, start.failures, sg_fails(work, &declared->terms, guards->items[i]));

    sg_rules banned = {0};
    growth best = start;
    best.progress = fix;
    if (!grow_under(&best, &banned))
        return;
    *fix = fix_of(&best, best.widest);

    /* A rule that this box needs may still cost more than the bounds that would replace it. */
    sg_rules suspects = best.rules;
    for (size_t i = 0; i < suspects.count; i++) {
        growth other = start;
        SG_PUSH(work, banned, suspects.items[i]);
        if (grow_under(&other, &banned) && other.widest && merit_of(&other) >= merit_of(&best)) {
            best = other;
            *fix = fix_of(&best, true);
        } else {
            banned.count--;
        }
    }
}

static int compare_bounds(const void *a, const void *b) {
    return ((const sg_new_bounds *)a)->symbol < ((const sg_new_bounds *)b)->symbol ? -1 : 1;
}

static int compare_rules(const void *a, const void *b) {
    return ((const sg_rule *)a)->symbol < ((const sg_rule *)b)->symbol ? -1 : 1;
}

/* NULL unless every part has a fix. It does not look at the clock. */
static const sg_fix *joint_fix(sg_work *work, const repair *repairs, size_t count,
                               const sg_int *anchor) {
    sg_fix *joint = SG_NEW(work, sg_fix, 1);
    *joint = (sg_fix){.anchor = anchor, .widest = true};
    for (size_t i = 0; i < count; i++) {
        const sg_fix *fix = repairs[i].fix;
        const size_t *symbols = repairs[i].part->symbols.items;
        if (!fix)
            return NULL;
        for (size_t k = 0; k < fix->bounds.count; k++) {
            sg_new_bounds bounds = fix->bounds.items[k];
            SG_PUSH(work, joint->bounds,
                    (sg_new_bounds){symbols[bounds.symbol], bounds.min, bounds.max});
        }
        for (size_t k = 0; k < fix->rules.count; k++) {
            sg_rule rule = fix->rules.items[k];
            SG_PUSH(work, joint->rules,
                    (sg_rule){symbols[rule.symbol], symbols[rule.root], rule.factor, rule.offset});
        }
        joint->merit += fix->merit;
        joint->widest &= fix->widest;
    }
    if (joint->bounds.count)
        qsort(joint->bounds.items, joint->bounds.count, sizeof(sg_new_bounds), compare_bounds);
    if (joint->rules.count)
        qsort(joint->rules.items, joint->rules.count, sizeof(sg_rule), compare_rules);
    return joint;
}

/* A box fails exactly if one of its parts does, so the widest is made of the widest of each. The
 * parts get equal shares of the time, and those that need more then share what is left. */
void sg_find_fix(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                 const sg_int *anchor, const sg_fix **fix) {
    sg_parts parts = sg_split_scope(work, scope, guards);
    repair *repairs = SG_NEW(work, repair, parts.count);
    for (size_t i = 0; i < parts.count; i++)
        repairs[i] = (repair){.part = &parts.items[i],
                              .anchor = sg_point_in_part(work, &parts.items[i], anchor)};
    size_t open = parts.count;
    for (int pass = 0; pass < (parts.count > 1 ? 2 : 1); pass++) {
        for (size_t i = 0, left = open; i < parts.count; i++) {
            repair again = repairs[i];
            if (again.done)
                continue;
            again.done = sg_run_on(work, sg_share(work, left--), repair_part, &again) &&
                         again.fix && again.fix->widest;
            if (again.done || !repairs[i].fix ||
                (again.fix && again.fix->merit > repairs[i].fix->merit))
                repairs[i] = again;
            open -= again.done;
        }
    }
    const sg_fix *joint = joint_fix(work, repairs, parts.count, anchor);
    *fix = joint ? joint : *fix;
}
