#include "solver/prove/reduce.h"

#include "solver/prove/intervals.h"

/* What the facts say of a term. Each end is open until one says otherwise. */
typedef struct {
    sg_interval bounds;
    uint8_t holes;        /* a bit for each value from 0 to 7 that it does not take */
    const sg_term *equal; /* of a symbol: a small term in other symbols that it equals, or NULL */
} statement;

struct sg_reduction {
    sg_work *work;
    const sg_scope *whole;
    sg_scope *scope;
    uint32_t *places; /* by the id of a term of the whole: 1 + the place of its statement, or 0 */
    statement *statements;
    bool *is_stated; /* for each fact: a statement has all that it says */
    sg_table kept;   /* the reduced facts */
};

enum {
    HOLE_VALUES = 8,
    SMALL = 4
};

static statement *statement_of(sg_reduction *r, const sg_term *term, uint32_t *count) {
    if (!r->places[term->id]) {
        r->statements[*count] = (statement){{-SG_OPEN_END, SG_OPEN_END}, 0, NULL};
        r->places[term->id] = ++*count;
    }
    return &r->statements[r->places[term->id] - 1];
}

/* Recursion is safe, as the term is shallow. */
static bool is_polynomial_without(const sg_term *term, const sg_term *symbol) {
    bool is = term->count ? term->count <= SMALL &&
                                (term->op == SG_ADD || term->op == SG_MUL || term->op == SG_NEG)
                          : term != symbol && term->type == SG_INTEGER;
    for (size_t i = 0; is && i < term->count; i++)
        is = is_polynomial_without(term->args[i], symbol);
    return is;
}

/* `h == 4*k` lets every division of h see its factor. */
static void add_equation(sg_reduction *r, const sg_term *fact, uint32_t *count) {
    for (size_t side = 0; side < 2; side++) {
        const sg_term *symbol = fact->args[side], *other = fact->args[!side];
        if (symbol->op == SG_SYMBOL && other->depth < SMALL &&
            is_polynomial_without(other, symbol)) {
            statement *own = statement_of(r, symbol, count);
            own->equal = own->equal ? own->equal : other;
            return;
        }
    }
}

/* A fact is true at every point, so both sides of a comparison have a value there. */
static bool add_statement(sg_reduction *r, const sg_term *fact, uint32_t *count) {
    if (!sg_op_compares(fact->op))
        return false;
    bool mirrored = fact->args[0]->op == SG_CONSTANT;
    const sg_term *term = fact->args[mirrored], *constant = fact->args[!mirrored];
    if (fact->op == SG_EQ && constant->op != SG_CONSTANT)
        add_equation(r, fact, count);
    sg_op op = mirrored ? sg_op_mirrored(fact->op) : fact->op;
    if (constant->op != SG_CONSTANT || sg_int_bits(constant->integer) > 60 ||
        term->type != SG_INTEGER)
        return false;
    int64_t value = constant->integer.small;
    if (op == SG_NE && (value < 0 || value >= HOLE_VALUES))
        return false;
    statement *own = statement_of(r, term, count);
    int64_t low = value + (op == SG_GT), high = value - (op == SG_LT);
    if (op == SG_NE)
        own->holes |= (uint8_t)(1 << value);
    if (!sg_op_holds(op, -1) && low > own->bounds.low)
        own->bounds.low = low;
    if (!sg_op_holds(op, 1) && high < own->bounds.high)
        own->bounds.high = high;
    return op != SG_NE;
}

sg_reduction *sg_reduction_of(sg_work *work, const sg_scope *scope) {
    size_t facts = scope->facts.count;
    sg_reduction *r = SG_NEW(work, sg_reduction, 1);
    *r = (sg_reduction){work,
                        scope,
                        sg_scope_fork(work, scope),
                        SG_NEW_ZEROED(work, uint32_t, scope->terms.next_id),
                        SG_NEW(work, statement, facts),
                        SG_NEW(work, bool, facts),
                        {0}};
    r->scope->facts.count = r->scope->facts_at_point = 0;
    r->scope->mentions = (sg_mentions){0};
    uint32_t count = 0;
    for (size_t i = 0; i < facts; i++)
        r->is_stated[i] = add_statement(r, scope->facts.items[i].term, &count);
    sg_tick(work, facts / 4);
    return r;
}

sg_scope *sg_reduced_scope(const sg_reduction *reduction) {
    return reduction->scope;
}

/* One walk over a tape. */
typedef struct {
    sg_reduction *reduction;
    bool keeps_statements; /* as facts, since the terms that they are about may be gone */
    const sg_term **images;
    sg_interval *intervals;
    bool *is_opaque; /* it holds a float, or asks whether something raises, and stays as it is */
} pass;

static void keep_fact(sg_reduction *r, const sg_term *fact) {
    uint64_t hash = sg_hash_step(0, fact->id);
    sg_probe probe = sg_table_probe(&r->kept, hash);
    for (const sg_term *known; (known = sg_probe_next(&probe));)
        if (known == fact)
            return;
    sg_table_add(r->work, &r->work->arena, &r->kept, hash, fact);
    sg_scope_assume(r->work, r->scope, fact);
}

static void keep_bound(const pass *p, const sg_term *term, sg_op op, int64_t value) {
    sg_work *work = p->reduction->work;
    sg_terms *terms = &p->reduction->scope->terms;
    if (p->keeps_statements)
        keep_fact(p->reduction,
                  sg_term_binary(work, terms, op, term, sg_term_small(work, terms, value)));
}

/* Narrows the interval of a step whose image is `image`. An empty result is left for the algebra.
 */
static sg_interval narrowed(const pass *p, const statement *stated, const sg_term *image,
                            sg_interval before) {
    sg_interval after = {before.low > stated->bounds.low ? before.low : stated->bounds.low,
                         before.high < stated->bounds.high ? before.high : stated->bounds.high};
    while (after.low >= 0 && after.low < HOLE_VALUES && stated->holes >> after.low & 1)
        after.low++;
    if (after.low == after.high && before.low != before.high) {
        keep_bound(p, image, SG_EQ, after.low);
        return after;
    }
    if (after.low > before.low)
        keep_bound(p, image, SG_GE, after.low);
    if (after.high < before.high)
        keep_bound(p, image, SG_LE, after.high);
    return after.low <= after.high ? after : before;
}

/* The argument that a maximum, a minimum or a conditional always gives, or NULL. */
static const sg_term *sure_argument(const pass *p, const sg_step *step) {
    sg_op op = step->term->op;
    if (op == SG_IF) {
        sg_interval test = p->intervals[step->args[0]];
        return test.low > 0              ? p->images[step->args[1]]
               : !test.low && !test.high ? p->images[step->args[2]]
                                         : NULL;
    }
    if ((op != SG_MAX && op != SG_MIN) || step->term->count != 2)
        return NULL;
    for (size_t i = 0; i < 2; i++)
        if (p->intervals[step->args[i]].high <= p->intervals[step->args[!i]].low)
            return p->images[step->args[op == SG_MAX ? !i : i]];
    return NULL;
}

static const sg_term *rebuilt(const pass *p, const sg_step *step) {
    const sg_term *sure = sure_argument(p, step);
    if (sure)
        return sure;
    for (size_t k = 0; k < step->term->count; k++)
        if (p->images[step->args[k]] != step->term->args[k])
            return sg_copy_step(p->reduction->work, &p->reduction->scope->terms, step, p->images);
    return step->term;
}

/* The symbol's own bounds now have to be said of what stands for it. */
static const sg_term *replaced(const pass *p, const sg_term *equal, sg_interval bounds) {
    if (bounds.low > -SG_OPEN_END)
        keep_bound(p, equal, SG_GE, bounds.low);
    if (bounds.high < SG_OPEN_END)
        keep_bound(p, equal, SG_LE, bounds.high);
    return equal;
}

static void reduce_step(const pass *p, const sg_step *step, size_t index) {
    const sg_reduction *r = p->reduction;
    const sg_term *term = step->term;
    bool is_opaque = term->type == SG_NUMBER || term->op == SG_HAS_VALUE;
    for (size_t k = 0; k < term->count; k++)
        is_opaque |= p->is_opaque[step->args[k]];
    p->is_opaque[index] = is_opaque;
    sg_interval own = is_opaque ? (sg_interval){-SG_OPEN_END, SG_OPEN_END}
                                : sg_interval_of(r->whole, step, p->intervals);
    if (!is_opaque && sg_op_compares(term->op) &&
        p->images[step->args[0]] == p->images[step->args[1]])
        own.low = own.high = sg_op_holds(term->op, 0);
    const sg_term *image = is_opaque ? term : own.low == own.high ? NULL : rebuilt(p, step);
    if (image && term->id < r->whole->terms.next_id && r->places[term->id]) {
        const statement *stated = &r->statements[r->places[term->id] - 1];
        image = stated->equal ? replaced(p, stated->equal, own) : image;
        own = narrowed(p, stated, image, own);
    }
    if (own.low == own.high && !is_opaque)
        image = term->op == SG_CONSTANT  ? term
                : term->type == SG_TRUTH ? sg_term_truth(r->work, &r->scope->terms, own.low)
                                         : sg_term_small(r->work, &r->scope->terms, own.low);
    p->images[index] = image;
    p->intervals[index] = own;
}

static const sg_term *const *reduce_tape(sg_reduction *r, const sg_tape *tape,
                                         bool keeps_statements) {
    pass p = {r, keeps_statements, SG_NEW(r->work, const sg_term *, tape->count),
              SG_NEW(r->work, sg_interval, tape->count), SG_NEW(r->work, bool, tape->count)};
    for (size_t i = 0; i < tape->count; i++) {
        reduce_step(&p, &tape->steps[i], i);
        sg_tick(r->work, 1);
    }
    return p.images;
}

const sg_term *sg_reduce(sg_reduction *reduction, const sg_tape *tape) {
    return reduce_tape(reduction, tape, false)[tape->roots[0]];
}

void sg_reduce_facts(sg_reduction *r) {
    size_t count = r->whole->facts.count;
    const sg_term **facts = SG_NEW(r->work, const sg_term *, count);
    for (size_t i = 0; i < count; i++)
        facts[i] = r->whole->facts.items[i].term;
    sg_tape tape = sg_tape_of(r->work, facts, count);
    const sg_term *const *images = reduce_tape(r, &tape, true);
    for (size_t i = 0; i < count; i++)
        if (!r->is_stated[i] && images[tape.roots[i]]->op != SG_CONSTANT)
            keep_fact(r, images[tape.roots[i]]);
}
