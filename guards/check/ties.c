/* The part of a model's fix that is read off its guards: the sizes that must agree, and linear
 * conditions on several. A box around one point could only cut such a set to a sliver. */
#include "guards/check/fix.h"

#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "guards/check/causes.h"
#include "solver/lang/eval.h"
#include "solver/simplify.h"

enum {
    SHARES = 16,
    LONGEST_FACT = 40 /* operators and operands */
};

typedef struct tier {
    sg_work *work;
    sg_scope
        *scope; /* with the facts so far, and the ranges of tied symbols as facts on the others */
    const sg_term **images; /* of each symbol: itself, or what it is tied to */
    sg_fix found;
} tier;

static const sg_term *untied(const tier *self, const sg_term *term) {
    return sg_substitute(self->work, &self->scope->terms, term, self->images);
}

static bool is_linear(sg_work *work, const sg_term *term) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *part = tape.steps[i].term;
        size_t varying = 0;
        for (size_t j = 0; part->op == SG_MUL && j < part->count; j++)
            varying += part->args[j]->op != SG_CONSTANT;
        bool is_plain = !part->count || sg_op_compares(part->op) || part->op == SG_ADD ||
                        part->op == SG_NEG || part->op == SG_AND || part->op == SG_OR ||
                        part->op == SG_NOT || part->op == SG_MIN || part->op == SG_MAX;
        if (part->op == SG_MUL ? varying > 1 : !is_plain)
            return false;
    }
    return tape.count <= LONGEST_FACT;
}

static bool relates_sizes(const tier *self, const sg_term *term) {
    sg_index_list symbols = sg_symbols_of(self->work, term);
    size_t free = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_symbol *symbol = &self->scope->symbols.items[symbols.items[i]];
        if (symbol->data_dependent)
            return false;
        free += sg_symbol_narrowable(symbol);
    }
    return free > 1 && is_linear(self->work, term);
}

static bool is_proved(const tier *self, const sg_term *term) {
    const sg_term *fails = sg_fails(self->work, &self->scope->terms, term);
    return sg_search_on(self->work, sg_cheap_share(self->work, SHARES), self->scope, fails)
               .outcome == SG_NONE;
}

/* The side that is one symbol; of two, the one that was declared later. */
static const sg_term *tied_side(const tier *self, const sg_term *equation, const sg_term **value) {
    const sg_term *best = NULL;
    for (size_t side = 0; equation->op == SG_EQ && side < 2; side++) {
        const sg_term *own = equation->args[side], *other = equation->args[!side];
        sg_index_list symbols = sg_symbols_of(self->work, other);
        if (own->op == SG_SYMBOL && sg_symbol_narrowable(&self->scope->symbols.items[own->index]) &&
            !sg_list_has(&symbols, own->index) && (!best || own->index > best->index)) {
            best = own;
            *value = other;
        }
    }
    return best;
}

static void tie(tier *self, size_t index, const sg_term *value) {
    sg_work *work = self->work;
    const sg_symbol *symbol = &self->scope->symbols.items[index];
    sg_term_list tests = {0};
    self->images[index] = value;
    for (size_t i = 0; i < self->found.ties.count; i++) {
        sg_tie *older = &self->found.ties.items[i];
        self->images[older->symbol] = older->value = untied(self, older->value);
    }
    SG_PUSH(work, self->found.ties, (sg_tie){index, value});
    sg_add_bound_tests(work, &self->scope->terms, value, symbol->min, symbol->max, &tests);
    for (size_t i = 0; i < self->scope->facts.count; i++)
        SG_PUSH(work, tests, untied(self, self->scope->facts.items[i].term));
    sg_scope_forget_assumptions(work, self->scope);
    for (size_t i = 0; i < tests.count; i++)
        if (!is_proved(self, tests.items[i]))
            sg_scope_assume(work, self->scope, tests.items[i]);
}

/* A broadcast chooses between sizes, and once those are tied there is nothing to choose. */
static const sg_term *without_idle_choices(sg_work *work, sg_terms *terms, const sg_term *term) {
    sg_tape tape = sg_tape_of(work, &term, 1);
    const sg_term **copies = SG_NEW(work, const sg_term *, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *part = tape.steps[i].term;
        copies[i] = part->count ? sg_copy_step(work, terms, &tape.steps[i], copies) : part;
        if (copies[i]->op == SG_IF && copies[i]->args[1] == copies[i]->args[2])
            copies[i] = copies[i]->args[1];
    }
    return copies[tape.roots[0]];
}

/* A slice of a table needs `max(end - 27, 0) == max(start - 27, 0)`, which is just `end <= 27`. */
static const sg_term *without_clamps(const tier *self, const sg_term *term) {
    sg_work *work = self->work;
    sg_terms *terms = &self->scope->terms;
    sg_tape tape = sg_tape_of(work, &term, 1);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *part = tape.steps[i].term;
        bool clamps = (part->op == SG_MIN || part->op == SG_MAX) && part->count == 2;
        for (size_t side = 0; clamps && side < 2; side++) {
            const sg_term *plain =
                sg_term_binary(work, terms, SG_LE, part->args[side], part->args[!side]);
            if (is_proved(self,
                          sg_term_binary(work, terms, SG_OR, sg_fails(work, terms, plain), term)) &&
                is_proved(self,
                          sg_term_binary(work, terms, SG_OR, sg_fails(work, terms, term), plain)))
                return plain;
        }
    }
    return term;
}

/* Returns the conditions that are left. */
static sg_term_list take_relations(tier *self, const sg_term_list *conditions, bool only_ties) {
    sg_work *work = self->work;
    sg_term_list left = {0};
    for (size_t i = 0; i < conditions->count; i++) {
        sg_check_room(work);
        const sg_term *term = untied(self, conditions->items[i]), *value = NULL;
        if (term != conditions->items[i])
            term = without_idle_choices(work, &self->scope->terms, term);
        bool relates = relates_sizes(self, term);
        const sg_term *symbol = relates ? tied_side(self, term, &value) : NULL;
        if (relates && is_proved(self, term))
            continue;
        if (symbol) {
            tie(self, symbol->index, value);
        } else if (relates && !only_ties) {
            SG_PUSH(
                work, self->found.facts,
                sg_simplify(work, sg_scope_fork(work, self->scope), without_clamps(self, term)));
            sg_scope_assume(work, self->scope, term);
        } else {
            SG_PUSH(work, left, term);
        }
    }
    return left;
}

static void add_box(tier *self, const sg_scope *declared, const sg_fix *box, const sg_fix **fix) {
    sg_work *work = self->work;
    sg_fix *whole = sg_copy_in(work, &work->arena, box, sizeof *box);
    sg_int *anchor = sg_copy_point(work, declared, box->anchor);
    for (size_t i = 0; i < self->found.ties.count; i++)
        anchor[self->found.ties.items[i].symbol] =
            sg_eval(work, self->found.ties.items[i].value, box->anchor).integer;
    whole->anchor = anchor;
    whole->ties = self->found.ties;
    self->scope = sg_fixed_scope(work, declared, whole);
    for (size_t i = 0; i < self->found.facts.count; i++)
        if (!is_proved(self, sg_own_term(work, self->scope, self->found.facts.items[i])))
            SG_PUSH(work, whole->facts, self->found.facts.items[i]);
    if (sg_scope_has_point(work, sg_fixed_scope(work, declared, whole), anchor))
        *fix = whole;
}

typedef struct boxing {
    const sg_scope *scope;
    const sg_term_list *guards;
    const sg_fix *box;
} boxing;

static void find_box(sg_work *work, void *data) {
    boxing *job = data;
    if (!sg_has_example(job->scope)) {
        sg_find_fix_anywhere(work, job->scope, job->guards, &job->box);
        return;
    }
    sg_finding example = sg_search_example(work, sg_scope_where(work, job->scope, job->guards));
    if (example.outcome == SG_FOUND)
        sg_find_fix(work, job->scope, job->guards, example.point, &job->box);
}

void sg_find_model_fix(sg_work *work, const sg_scope *scope, const sg_term_list *guards,
                       const sg_fix **fix) {
    sg_scope *passing = sg_scope_where(work, scope, guards);
    if (sg_has_example(scope) && sg_search_example(work, passing).outcome != SG_FOUND)
        return;
    tier self = {work,
                 sg_scope_fork(work, scope),
                 SG_NEW(work, const sg_term *, scope->symbols.count + 1),
                 {.widest = true}};
    sg_term_list left = {0};
    for (size_t i = 0; i < scope->symbols.count; i++)
        self.images[i] = sg_term_symbol(work, &self.scope->terms, i);
    for (size_t i = 0; i < guards->count; i++)
        sg_add_conjuncts(work, guards->items[i], &left);
    for (size_t ties = SIZE_MAX; ties != self.found.ties.count;) {
        ties = self.found.ties.count;
        left = take_relations(&self, &left, true);
    }
    left = take_relations(&self, &left, false);
    if (sg_search_point(work, sg_share(work, SHARES), self.scope).outcome != SG_FOUND)
        return;
    boxing job = {self.scope, &left, NULL};
    sg_run_on(work, (sg_budget){work->deadline - (work->deadline - sg_clock(work)) / 8, false},
              find_box, &job);
    if (job.box)
        add_box(&self, scope, job.box, fix);
}
