#include "solver/lang/term.h"

#include <math.h>
#include <string.h>

const sg_math_function sg_math_functions[] = {
    {"sqrt", sqrt}, {"exp", exp},   {"log", log},   {"log2", log2},   {"sin", sin},
    {"cos", cos},   {"tan", tan},   {"sinh", sinh}, {"cosh", cosh},   {"tanh", tanh},
    {"asin", asin}, {"acos", acos}, {"atan", atan}, {"asinh", asinh}, {NULL, NULL},
};

static sg_type widest_type(const sg_term *const *args, size_t count) {
    sg_type type = SG_TRUTH;
    for (size_t i = 0; i < count; i++)
        if (args[i]->type > type)
            type = args[i]->type;
    return type;
}

static bool is_natural_constant(const sg_term *term) {
    return term->op == SG_CONSTANT && term->integer.small >= 0;
}

/* Plain from the term alone: a natural constant, or a maximum with one. */
static bool is_natural(const sg_term *term) {
    return is_natural_constant(term) ||
           (term->op == SG_MAX && is_natural_constant(term->args[term->count - 1]));
}

static sg_type type_of(const sg_term *term) {
    sg_type widest = widest_type(term->args, term->count);
    sg_type arithmetic = widest == SG_NUMBER ? SG_NUMBER : SG_INTEGER;
    switch (sg_operators[term->op].result) {
    case SG_GIVES_WIDEST:
        return widest;
    case SG_GIVES_BRANCH:
        return widest_type(term->args + 1, 2);
    case SG_GIVES_BITS:
        return widest == SG_TRUTH ? SG_TRUTH : SG_INTEGER;
    case SG_GIVES_INTEGER:
        return SG_INTEGER;
    case SG_GIVES_FLOAT:
        return SG_NUMBER;
    case SG_GIVES_POWER:
        return is_natural(term->args[1]) ? arithmetic : SG_NUMBER;
    case SG_GIVES_TRUTH:
        return SG_TRUTH;
    case SG_GIVES_ARITHMETIC:
        return arithmetic;
    case SG_GIVES_OWN:
        break;
    }
    return term->type;
}

bool sg_operator_may_raise(const sg_term *term) {
    if (!sg_op_has(term->op, SG_CONVERTS))
        return false;
    if (term->type == SG_NUMBER || widest_type(term->args, term->count) == SG_NUMBER)
        return true;
    if (sg_op_has(term->op, SG_DIVIDES))
        return term->args[1]->op != SG_CONSTANT || sg_int_is(term->args[1]->integer, 0);
    return sg_op_has(term->op, SG_NATURAL) && !is_natural_constant(term->args[term->count - 1]);
}

static void derive_properties(sg_term *term) {
    term->type = type_of(term);
    term->may_raise = sg_operator_may_raise(term);
    for (size_t i = 0; i < term->count; i++) {
        term->may_raise |= term->args[i]->may_raise && term->op != SG_HAS_VALUE;
        term->may_skip_raising |= term->args[i]->may_skip_raising ||
                                  (term->args[i]->may_raise && i && sg_op_branches(term->op));
        if (term->args[i]->depth >= term->depth)
            term->depth = term->args[i]->depth + 1;
    }
}

/* What tells terms apart. `payload` is the index, or the bits of the float, or a constant. */
typedef struct {
    sg_op op;
    sg_type leaf_type;
    sg_int payload;
    const sg_term *const *args;
    size_t count;
} key;

static inline bool matches(const sg_term *term, const key *wanted) {
    if (term->op != wanted->op || term->count != wanted->count ||
        !sg_int_equal(term->integer, wanted->payload))
        return false;
    for (size_t i = 0; i < wanted->count; i++)
        if (term->args[i] != wanted->args[i])
            return false;
    return wanted->count || term->type == wanted->leaf_type;
}

static const sg_term *create(sg_work *work, sg_terms *terms, const key *wanted, uint64_t hash) {
    sg_term *term =
        sg_alloc_in(work, terms->arena, sizeof *term + wanted->count * sizeof(const sg_term *));
    *term = (sg_term){.op = wanted->op,
                      .type = wanted->leaf_type,
                      .id = terms->next_id,
                      .count = (uint32_t)wanted->count,
                      .integer = sg_int_copy(work, terms->arena, wanted->payload)};
    for (size_t i = 0; i < wanted->count; i++) {
        assert(wanted->args[i]->id < term->id); /* or it is of another scope */
        term->args[i] = wanted->args[i];
    }
    if (term->count)
        derive_properties(term);
    sg_table_add(work, terms->arena, &terms->table, hash, term);
    terms->next_id++;
    return term;
}

static inline const sg_term *intern(sg_work *work, sg_terms *terms, const key *wanted) {
    sg_int payload = wanted->payload;
    uint64_t hash = sg_hash_step((uint64_t)wanted->op << 56,
                                 payload.big ? sg_int_hash(payload) : (uint64_t)payload.small);
    for (size_t i = 0; i < wanted->count; i++)
        hash = sg_hash_step(hash, wanted->args[i]->id);
    const sg_terms *layer = terms;
    do {
        sg_probe probe = sg_table_probe(&layer->table, hash);
        for (const sg_term *term; (term = sg_probe_next(&probe));)
            if (matches(term, wanted))
                return term;
    } while ((layer = layer->parent));
    return create(work, terms, wanted, hash);
}

const sg_term *sg_term_int(sg_work *work, sg_terms *terms, sg_int value) {
    return intern(work, terms, &(key){SG_CONSTANT, SG_INTEGER, value, NULL, 0});
}

const sg_term *sg_term_small(sg_work *work, sg_terms *terms, int64_t value) {
    return sg_term_int(work, terms, sg_int_of(value));
}

const sg_term *sg_term_truth(sg_work *work, sg_terms *terms, bool value) {
    return intern(work, terms, &(key){SG_CONSTANT, SG_TRUTH, sg_int_of(value), NULL, 0});
}

const sg_term *sg_term_real(sg_work *work, sg_terms *terms, double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return intern(work, terms, &(key){SG_REAL, SG_NUMBER, sg_int_of(bits), NULL, 0});
}

const sg_term *sg_term_symbol(sg_work *work, sg_terms *terms, size_t index) {
    return intern(work, terms, &(key){SG_SYMBOL, SG_INTEGER, sg_int_of((int64_t)index), NULL, 0});
}

const sg_term *sg_term_math(sg_work *work, sg_terms *terms, size_t function, const sg_term *arg) {
    return intern(work, terms, &(key){SG_MATH, SG_NUMBER, sg_int_of((int64_t)function), &arg, 1});
}

const sg_term *sg_term_fraction(sg_work *work, sg_terms *terms, const sg_term *top,
                                const sg_term *bottom) {
    return intern(
        work, terms,
        &(key){SG_TRUE_DIV, SG_NUMBER, sg_int_of(1), (const sg_term *[]){top, bottom}, 2});
}

const sg_term *sg_term_apply(sg_work *work, sg_terms *terms, sg_op op, const sg_term *const *args,
                             size_t count) {
    if (count == 0)
        return op == SG_AND || op == SG_OR ? sg_term_truth(work, terms, op == SG_AND)
                                           : sg_term_small(work, terms, op == SG_MUL);
    if (count == 1 && sg_op_has(op, SG_FOLDS))
        return args[0];
    if (op == SG_NEG && args[0]->op == SG_CONSTANT)
        return sg_term_int(work, terms, sg_int_neg(work, args[0]->integer));
    return intern(work, terms, &(key){.op = op, .args = args, .count = count});
}

const sg_term *sg_term_unary(sg_work *work, sg_terms *terms, sg_op op, const sg_term *a) {
    return sg_term_apply(work, terms, op, &a, 1);
}

const sg_term *sg_term_binary(sg_work *work, sg_terms *terms, sg_op op, const sg_term *a,
                              const sg_term *b) {
    return sg_term_apply(work, terms, op, (const sg_term *[]){a, b}, 2);
}

const sg_term *sg_term_sub(sg_work *work, sg_terms *terms, const sg_term *a, const sg_term *b) {
    return sg_term_binary(work, terms, SG_ADD, a, sg_term_unary(work, terms, SG_NEG, b));
}

const sg_term *sg_term_if(sg_work *work, sg_terms *terms, const sg_term *condition,
                          const sg_term *if_true, const sg_term *if_false) {
    return sg_term_apply(work, terms, SG_IF, (const sg_term *[]){condition, if_true, if_false}, 3);
}

const sg_term *sg_term_rebuild(sg_work *work, sg_terms *terms, const sg_term *term,
                               const sg_term *const *args) {
    if (term->op == SG_MATH)
        return sg_term_math(work, terms, term->index, args[0]);
    return sg_term_apply(work, terms, term->op, args, term->count);
}

const sg_term *sg_term_negate(sg_work *work, sg_terms *terms, const sg_term *term) {
    if (term->op == SG_CONSTANT)
        return sg_term_truth(work, terms, sg_int_is(term->integer, 0));
    if (term->op == SG_NOT && term->args[0]->type == SG_TRUTH)
        return term->args[0];
    /* With a NaN, neither `a < b` nor `a >= b` holds. */
    if (sg_op_compares(term->op) && widest_type(term->args, 2) != SG_NUMBER)
        return sg_term_apply(work, terms, sg_op_opposite(term->op), term->args, 2);
    return sg_term_unary(work, terms, SG_NOT, term);
}
