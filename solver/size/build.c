/* Interning sizes, and arithmetic on them. */
#include "solver/size/builder.h"

#include "solver/algebra/atoms.h"
#include "solver/algebra/estimate.h"
#include "solver/prove/saturate.h"

sg_sizes *sg_sizes_new(sg_work *work, sg_scope *scope) {
    sg_sizes *sizes = SG_NEW(work, sg_sizes, 1);
    sg_algebra *algebra = sg_algebra_new(work, scope);
    *sizes = (sg_sizes){.work = work,
                        .scope = scope,
                        .algebra = algebra,
                        .readback = {.algebra = algebra, .scope = scope},
                        .version = 1};
    sg_sizes_open(sizes);
    for (int truth = 0; truth < 2; truth++) {
        sg_size_value value = {sizes, sg_poly_small(truth),
                               .truth = sg_formula_constant(algebra, truth)};
        sizes->truths[truth] = sg_copy_in(work, &work->arena, &value, sizeof value);
    }
    return sizes;
}

static sg_size intern(sg_sizes *sizes, uint64_t hash, sg_size_value wanted) {
    sg_probe probe = sg_table_probe(&sizes->values, hash);
    for (sg_size known; (known = sg_probe_next(&probe));)
        if (wanted.truth ? known->truth && sg_formula_equal(known->truth, wanted.truth)
                         : !known->truth && sg_poly_equal(known->poly, wanted.poly))
            return known;
    sg_work *work = sizes->work;
    sg_size value = sg_copy_in(work, &work->arena, &wanted, sizeof wanted);
    sg_table_add(work, &work->arena, &sizes->values, hash, value);
    return value;
}

sg_size sg_size_of_poly(sg_sizes *sizes, sg_poly p) {
    return intern(sizes, sg_hash_step(sg_poly_hash(p), sg_int_hash(p.constant)),
                  (sg_size_value){sizes, .poly = p});
}

sg_size sg_size_of_formula(sg_sizes *sizes, sg_formula *formula) {
    if (formula->kind == SG_F_TRUE || formula->kind == SG_F_FALSE)
        return sizes->truths[formula->kind == SG_F_TRUE];
    return intern(sizes, formula->hash, (sg_size_value){sizes, .truth = formula});
}

static bool is_number(sg_size size) {
    return size->truth ? !size->truth->form && !size->truth->count : !size->poly.count;
}

sg_poly sg_size_poly(sg_size size) {
    assert(!size->real);
    if (!size->truth || is_number(size))
        return size->poly;
    return sg_choice(size->sizes->algebra, size->truth, sg_poly_small(1), sg_poly_small(0));
}

sg_formula *sg_size_formula(sg_size size) {
    assert(!size->real);
    return size->truth ? size->truth : sg_formula_compare(size->sizes->algebra, size->poly, SG_NE);
}

sg_size sg_size_small(sg_sizes *sizes, int64_t value) {
    if (value < -1 || value >= SG_FEW_CONSTANTS - 1)
        return sg_size_of_poly(sizes, sg_poly_small(value));
    if (!sizes->constants[value + 1])
        sizes->constants[value + 1] = sg_size_of_poly(sizes, sg_poly_small(value));
    return sizes->constants[value + 1];
}

sg_size sg_size_int(sg_sizes *sizes, sg_int value) {
    return value.big ? sg_size_of_poly(sizes, sg_poly_int(value))
                     : sg_size_small(sizes, value.small);
}

sg_size sg_size_truth(sg_sizes *sizes, bool value) {
    return sizes->truths[value];
}

sg_size sg_size_symbol(sg_sizes *sizes, size_t index) {
    const sg_symbol *symbol = &sizes->scope->symbols.items[index];
    if (sg_int_equal(sg_symbol_low(symbol), sg_symbol_high(symbol)))
        return sg_size_int(sizes, sg_symbol_low(symbol));
    const sg_term *term = sg_term_symbol(sizes->work, &sizes->scope->terms, index);
    return sg_size_of_poly(sizes, sg_poly_atom(sg_symbol_atom(sizes->algebra, term)));
}

sg_range sg_size_range(sg_size size) {
    return sg_poly_tight_range(size->sizes->algebra, sg_size_poly(size));
}

bool sg_size_constant(sg_size size, int64_t *value) {
    if (!size || size->real || (size->truth && !is_number(size)))
        return false;
    sg_range range = size->poly.count ? sg_poly_range(size->sizes->algebra, size->poly)
                                      : sg_range_of(size->poly.constant);
    *value = range.min.small;
    return sg_range_single(&range) && !range.min.big;
}

bool sg_size_is(sg_size size, int64_t value) {
    return size && !size->real && is_number(size) && sg_int_is(size->poly.constant, value);
}

static size_t intricacy(sg_size size) {
    sg_poly p = sg_size_poly(size);
    return 4 * (size_t)sg_poly_depth(p) + 2 * p.count + (p.count && p.constant.small);
}

sg_size sg_size_plainer(sg_size a, sg_size b) {
    return a != b && intricacy(b) < intricacy(a) ? b : a;
}

sg_size sg_size_refreshed(sg_size size) {
    if (!size || size->real || size->truth || !size->poly.count)
        return size;
    return sg_size_of_poly(size->sizes, sg_refresh(size->sizes->algebra, size->poly));
}

/* A divisor that is never 0, and equals `b` wherever that is not. */
static sg_poly safe_divisor(sg_algebra *algebra, sg_poly b) {
    if (sg_nonzero(algebra, b))
        return b;
    if (sg_at_least(algebra, b, 0))
        return sg_maximum(algebra, (sg_poly[]){b, sg_poly_small(1)}, 2);
    return sg_choice(algebra, sg_formula_compare(algebra, b, SG_EQ), sg_poly_small(1), b);
}

static sg_poly quotient(sg_algebra *algebra, sg_poly a, sg_poly b) {
    sg_poly exact;
    if (b.count && sg_poly_divide_exactly(algebra, a, b, &exact))
        return exact;
    return sg_quotient_if_defined(algebra, a, safe_divisor(algebra, b));
}

static sg_poly product(sg_algebra *algebra, sg_poly a, sg_poly b) {
    if (a.count && b.count) {
        sg_remember_factor(algebra, a);
        sg_remember_factor(algebra, b);
    }
    return sg_poly_mul(algebra, a, b);
}

/* SG_NEG stands for a difference here. */
static sg_poly arithmetic(sg_algebra *algebra, sg_op op, sg_poly a, sg_poly b) {
    if (op == SG_ADD || op == SG_NEG)
        return (op == SG_ADD ? sg_poly_add : sg_poly_sub)(algebra, a, b);
    if (op == SG_MUL)
        return product(algebra, a, b);
    if (op == SG_MIN || op == SG_MAX)
        return (op == SG_MAX ? sg_maximum : sg_minimum)(algebra, (sg_poly[]){a, b}, 2);
    if (op == SG_FLOOR_DIV)
        return quotient(algebra, a, b);
    if (op == SG_MOD)
        return sg_poly_sub(algebra, a, sg_poly_mul(algebra, b, quotient(algebra, a, b)));
    assert(sg_operators[op].result == SG_GIVES_BITS);
    return sg_bitwise(algebra, op, a, b);
}

static sg_size compute(sg_sizes *sizes, sg_op op, sg_size a, sg_size b) {
    sg_algebra *algebra = sizes->algebra;
    if (op == SG_AND || op == SG_OR)
        return sg_size_of_formula(sizes, (op == SG_AND ? sg_formula_and : sg_formula_or)(
                                             algebra, sg_size_formula(a), sg_size_formula(b)));
    if (a->truth && is_number(b) && (op == SG_EQ || op == SG_NE) && sg_size_is(b, 0))
        return op == SG_NE ? a : sg_not(a);
    if (sg_op_compares(op))
        return sg_size_of_formula(
            sizes, sg_formula_compare(algebra,
                                      sg_poly_sub(algebra, sg_size_poly(a), sg_size_poly(b)), op));
    return sg_size_of_poly(sizes, arithmetic(algebra, op, sg_size_poly(a), sg_size_poly(b)));
}

typedef struct result {
    sg_op op;
    sg_size a, b, value;
    sg_stamp stamp;
    uint32_t version;
} result;

/* A new assumption may settle a truth, but sizes keep their form so that they stay one pointer. */
static sg_size remembered(sg_sizes *sizes, sg_op op, sg_size a, sg_size b) {
    sg_work *work = sizes->work;
    uint64_t hash = sg_hash_step(sg_hash_step(op, (uintptr_t)a), (uintptr_t)b);
    sg_probe probe = sg_table_probe(&sizes->results, hash);
    result *known;
    while ((known = (result *)sg_probe_next(&probe)) &&
           (known->op != op || known->a != a || known->b != b))
        continue;
    if (known && sg_sizes_current(sizes, known->stamp) &&
        (known->version == sizes->version || !known->value->truth || is_number(known->value)))
        return known->value;
    result fresh = {op, a, b, compute(sizes, op, a, b), sg_sizes_stamp(sizes), sizes->version};
    if (known)
        *known = fresh;
    else
        sg_table_add(work, &work->arena, &sizes->results, hash,
                     sg_copy_in(work, &work->arena, &fresh, sizeof fresh));
    return fresh.value;
}

static sg_size resolved(sg_size_operand operand, sg_size other) {
    return operand.is_number && other ? sg_size_small(other->sizes, operand.number) : operand.size;
}

sg_size sg_size_apply(sg_op op, sg_size_operand left, sg_size_operand right) {
    sg_size a = resolved(left, right.size), b = resolved(right, left.size);
    if (!a || !b || a->real || b->real)
        return NULL;
    sg_sizes *sizes = a->sizes;
    sg_tick(sizes->work, 1);
    if (sg_op_compares(op) && (a == b || (is_number(a) && is_number(b))))
        return sizes->truths[sg_op_holds(op, sg_int_compare(a->poly.constant, b->poly.constant))];
    if (op == SG_AND && (a == sizes->truths[1] || b == sizes->truths[1]) && a->truth && b->truth)
        return a == sizes->truths[1] ? b : a;
    return remembered(sizes, op, a, b);
}

sg_size sg_size_difference(sg_size_operand a, sg_size_operand b) {
    return sg_size_apply(SG_NEG, a, b);
}

sg_size sg_not(sg_size truth) {
    if (!truth || truth->real)
        return NULL;
    return sg_size_of_formula(truth->sizes,
                              sg_formula_not(truth->sizes->algebra, sg_size_formula(truth)));
}

sg_size sg_size_choice(sg_size condition, sg_size_operand if_true, sg_size_operand if_false) {
    sg_size yes = resolved(if_true, condition), no = resolved(if_false, condition);
    if (yes == no || !condition)
        return yes == no ? yes : NULL;
    if (sg_size_holds(condition) || is_number(condition))
        return sg_size_is(condition, 0) ? no : yes;
    if (!yes || !no)
        return NULL;
    if (yes->real || no->real)
        return sg_real_choice(condition, yes, no);
    sg_sizes *sizes = condition->sizes;
    sg_formula *test = sg_size_formula(condition);
    if (yes->truth && no->truth)
        return sg_size_of_formula(sizes,
                                  sg_formula_if(sizes->algebra, test, yes->truth, no->truth));
    return sg_size_of_poly(sizes,
                           sg_choice(sizes->algebra, test, sg_size_poly(yes), sg_size_poly(no)));
}

/* ceil(x) == -floor(-x), for any signs. */
sg_size sg_ceil_div(sg_size a, sg_size b) {
    return sg_sub(0, sg_div(sg_sub(0, a), b));
}

/* A quotient that is not negative is rounded down, and any other up. */
sg_size sg_trunc_div(sg_size a, sg_size b) {
    sg_size rounds_down = sg_if(sg_gt(b, 0), sg_ge(a, 0), sg_le(a, 0));
    if (sg_size_proved(rounds_down))
        return sg_div(a, b);
    return sg_if(rounds_down, sg_div(a, b), sg_ceil_div(a, b));
}
