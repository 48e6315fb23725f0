#include "guards/base/points.h"

#include "guards/base/budget.h"
#include "guards/base/parts.h"
#include "guards/base/terms.h"
#include "solver/lang/eval.h"

#include <string.h>

enum {
    SHARES = 4, /* a search may take this part of the time that is left */
    GALLOP = 16,
    FEW_SYMBOLS = 16
};

/* The walk of one symbol towards one end. */
typedef struct descent {
    sg_scope *scope; /* a fork, whose bounds the walk changes */
    const sg_term *goal;
    size_t symbol;
    const sg_int **point; /* the best so far */
    sg_int end;           /* no point lies beyond, as far as is known */
    sg_int proved_end;    /* no point lies beyond, for certain */
} descent;

sg_int *sg_copy_point(sg_work *work, const sg_scope *scope, const sg_int *point) {
    sg_tick(work, scope->symbols.count / 8);
    return sg_copy_in(work, &work->arena, point, scope->symbols.count * sizeof *point);
}

static sg_outcome look_between(sg_work *work, descent *walk, sg_int a, sg_int b) {
    sg_scope_set_bounds(work, walk->scope, walk->symbol, sg_int_min(a, b), sg_int_max(a, b));
    sg_finding finding = sg_search_on(work, sg_share(work, SHARES), walk->scope, walk->goal);
    if (finding.outcome == SG_FOUND)
        *walk->point = finding.point;
    return finding.outcome;
}

static bool take_if_valid(sg_work *work, descent *walk, const sg_int *point) {
    bool valid = sg_value_true(sg_eval(work, walk->goal, point)) &&
                 sg_scope_has_point(work, walk->scope, point);
    if (valid)
        *walk->point = point;
    return valid;
}

static bool jump_to_end(sg_work *work, descent *walk) {
    sg_check_room(work);
    sg_int *point = sg_copy_point(work, walk->scope, *walk->point);
    point[walk->symbol] = walk->end;
    return take_if_valid(work, walk, point);
}

/* Most symbols do not matter to the goal, and one evaluation shows that for all of them. */
static void lower_bystanders(sg_work *work, descent *walk) {
    const sg_scope *scope = walk->scope;
    sg_int *point = SG_NEW(work, sg_int, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        point[i] =
            sg_int_min(sg_int_max(sg_symbol_low(symbol), sg_int_of(0)), sg_symbol_high(symbol));
    }
    sg_index_list mentioned = sg_symbols_of(work, walk->goal);
    for (size_t i = 0; i < mentioned.count; i++)
        point[mentioned.items[i]] = (*walk->point)[mentioned.items[i]];
    take_if_valid(work, walk, point);
}

/* Looks near the end first, where the answer usually is, but never beyond the middle. */
static void descend(sg_work *work, descent *walk, sg_int end) {
    walk->end = walk->proved_end = end;
    sg_int value = (*walk->point)[walk->symbol], reach = sg_int_of(GALLOP);
    if (sg_int_equal(value, end) || jump_to_end(work, walk))
        return;
    sg_int inwards = sg_int_of(sg_int_compare(value, end));
    for (bool proved = true, first = true; !sg_int_equal(value, walk->end); first = false) {
        sg_check_room(work);
        sg_int gap = sg_int_plus(work, sg_int_abs(work, sg_int_sub(work, value, walk->end)), -1);
        sg_int width = first ? gap : sg_int_min(reach, sg_int_floor_div(work, gap, sg_int_of(2)));
        sg_int far = sg_int_add(work, walk->end, sg_int_mul(work, inwards, width));
        sg_outcome outcome = look_between(work, walk, walk->end, far);
        if (outcome != SG_FOUND) {
            walk->end = sg_int_add(work, far, inwards);
            reach = sg_int_min(gap, sg_int_mul(work, reach, sg_int_of(GALLOP)));
            proved &= outcome == SG_NONE;
            walk->proved_end = proved ? walk->end : walk->proved_end;
        }
        value = (*walk->point)[walk->symbol];
    }
}

void sg_shrink_in_order(sg_work *work, const sg_scope *scope, const sg_term *goal,
                        const sg_int **point, bool last_first) {
    sg_int *least = SG_NEW(work, sg_int, scope->symbols.count);
    sg_arena_mark mark = sg_arena_here(&work->arena);
    descent walk = {.scope = sg_scope_fork(work, scope), .goal = goal, .point = point};
    lower_bystanders(work, &walk);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        walk.symbol = last_first ? scope->symbols.count - 1 - i : i;
        const sg_symbol *symbol = &scope->symbols.items[walk.symbol];
        sg_int low = sg_symbol_low(symbol), high = sg_symbol_high(symbol), zero = sg_int_of(0);
        if (sg_int_sign((*point)[walk.symbol]) < 0 && sg_int_sign(high) >= 0)
            look_between(work, &walk, zero, high);
        sg_scope_set_bounds(work, walk.scope, walk.symbol, low, high);
        bool negative = sg_int_sign((*point)[walk.symbol]) < 0;
        descend(work, &walk, negative ? sg_int_min(high, sg_int_of(-1)) : sg_int_max(low, zero));
        sg_int value = (*point)[walk.symbol];
        sg_scope_set_bounds(work, walk.scope, walk.symbol, value, value);
    }
    if (scope->symbols.count && sg_ints_stand_alone(*point, scope->symbols.count)) {
        *point = memcpy(least, *point, scope->symbols.count * sizeof *least);
        sg_arena_release(&work->arena, mark);
    }
}

/* Towards 0, without changing the symbol's sign. Returns whether the end that it reached is proved.
 */
static bool descend_on_own_side(sg_work *work, descent *walk, sg_int low, sg_int high) {
    sg_scope_set_bounds(work, walk->scope, walk->symbol, low, high);
    bool negative = sg_int_sign((*walk->point)[walk->symbol]) < 0;
    descend(work, walk, negative ? sg_int_min(high, sg_int_of(-1)) : sg_int_max(low, sg_int_of(0)));
    return sg_int_equal(walk->proved_end, (*walk->point)[walk->symbol]);
}

bool sg_shrink_to_zero(sg_work *work, const sg_scope *scope, const sg_term *goal,
                       const sg_int **point) {
    descent walk = {.scope = sg_scope_fork(work, scope), .goal = goal, .point = point};
    bool proved = true;
    lower_bystanders(work, &walk);
    for (; walk.symbol < scope->symbols.count; walk.symbol++) {
        const sg_symbol *symbol = &scope->symbols.items[walk.symbol];
        sg_int low = sg_symbol_low(symbol), high = sg_symbol_high(symbol);
        proved &= descend_on_own_side(work, &walk, low, high);
        sg_int mirror = sg_int_neg(work, (*point)[walk.symbol]);
        bool is_negative = sg_int_sign(mirror) > 0;
        sg_int from = is_negative ? sg_int_of(0) : sg_int_max(low, sg_int_plus(work, mirror, 1));
        sg_int to = is_negative ? sg_int_min(high, mirror) : sg_int_of(-1);
        sg_outcome across = sg_int_less(to, from) ? SG_NONE : look_between(work, &walk, from, to);
        proved &=
            across == SG_FOUND ? descend_on_own_side(work, &walk, low, high) : across == SG_NONE;
        sg_scope_set_bounds(work, walk.scope, walk.symbol, (*point)[walk.symbol],
                            (*point)[walk.symbol]);
    }
    return proved;
}

/* Each value off the lattice so far at least halves the modulus, so few searches are needed. */
static sg_int largest_modulus(sg_work *work, const sg_scope *scope, const sg_term *goal,
                              size_t symbol, sg_int value, sg_int modulus) {
    sg_scope *fork = sg_scope_fork(work, scope);
    sg_terms *terms = &fork->terms;
    while (sg_int_less(sg_int_of(1), modulus)) {
        const sg_term *remainder =
            sg_term_with(work, terms, SG_MOD, sg_term_symbol(work, terms, symbol), modulus);
        const sg_term *off =
            sg_term_with(work, terms, SG_NE, remainder, sg_int_mod(work, value, modulus));
        sg_finding finding = sg_search_on(work, sg_share(work, SHARES), fork,
                                          sg_term_binary(work, terms, SG_AND, off, goal));
        if (finding.outcome == SG_NONE)
            return modulus;
        if (finding.outcome == SG_UNSETTLED)
            break;
        modulus = sg_int_gcd(work, modulus, sg_int_sub(work, finding.point[symbol], value));
    }
    return sg_int_of(1);
}

/* In a large scope, goes over to the part that has the symbol. The others are at a point already.
 */
static void keep_own_part(sg_work *work, const sg_scope **scope, const sg_term **goal,
                          size_t *symbol, const sg_int **point) {
    if ((*scope)->symbols.count <= FEW_SYMBOLS)
        return;
    const sg_term *both[] = {sg_term_symbol(work, &sg_scope_fork(work, *scope)->terms, *symbol),
                             *goal};
    const sg_part *part = sg_split_scope(work, *scope, &(sg_term_list){both, 2, 0}).items;
    *goal = part->guards.count == 2 ? part->guards.items[1]
                                    : sg_term_truth(work, &part->scope->terms, true);
    *symbol = part->guards.items[0]->index;
    *point = sg_point_in_part(work, part, *point);
    *scope = part->scope;
}

static sg_range tight_range(sg_work *work, const sg_scope *scope, const sg_term *goal,
                            size_t symbol, const sg_int *point) {
    const sg_symbol *declared = &scope->symbols.items[symbol];
    const sg_int *least = point, *most = point;
    descent down = {sg_scope_fork(work, scope), goal, symbol, &least, {0}, {0}};
    descend(work, &down, sg_symbol_low(declared));
    descent up = {sg_scope_fork(work, scope), goal, symbol, &most, {0}, {0}};
    descend(work, &up, sg_symbol_high(declared));
    sg_range range = sg_range_between(down.proved_end, up.proved_end);
    if (sg_range_single(&range))
        return range;

    sg_int value = least[symbol];
    sg_int spacing = sg_int_gcd(work, sg_int_sub(work, most[symbol], value),
                                sg_int_sub(work, point[symbol], value));
    /* The next value up usually gives the modulus at once. */
    if (sg_int_less(sg_int_of(1), spacing)) {
        sg_int next = sg_int_plus(work, value, 1);
        sg_scope_set_bounds(work, up.scope, symbol, next, sg_symbol_high(declared));
        descend(work, &up, next);
        spacing = sg_int_gcd(work, spacing, sg_int_sub(work, most[symbol], value));
    }
    sg_range lattice = sg_range_all();
    lattice.modulus = largest_modulus(work, scope, goal, symbol, value, spacing);
    lattice.remainder = sg_int_mod(work, value, lattice.modulus);
    return sg_range_meet(work, &range, &lattice);
}

sg_range sg_tight_range(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t symbol,
                        const sg_int *point) {
    sg_arena_mark mark = sg_arena_here(&work->arena);
    keep_own_part(work, &scope, &goal, &symbol, &point);
    sg_range range = tight_range(work, scope, goal, symbol, point);
    sg_release_all_but(work, mark, &range);
    return range;
}

sg_int sg_push_symbol(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t symbol,
                      bool upwards, const sg_int **point) {
    const sg_symbol *declared = &scope->symbols.items[symbol];
    descent walk = {sg_scope_fork(work, scope), goal, symbol, point, {0}, {0}};
    descend(work, &walk, upwards ? sg_symbol_high(declared) : sg_symbol_low(declared));
    return walk.proved_end;
}

sg_int sg_tight_min(sg_work *work, const sg_scope *scope, const sg_term *goal, size_t symbol,
                    const sg_int *point) {
    keep_own_part(work, &scope, &goal, &symbol, &point);
    return sg_push_symbol(work, scope, goal, symbol, false, &point);
}

sg_finding sg_search_other_value(sg_work *work, const sg_scope *scope, size_t symbol,
                                 sg_int value) {
    sg_scope *fork = sg_scope_fork(work, scope);
    const sg_term *goal =
        sg_term_with(work, &fork->terms, SG_NE, sg_term_symbol(work, &fork->terms, symbol), value);
    return sg_search_on(work, sg_share(work, SHARES), fork, goal);
}
