#include "solver/simplify.h"

#include "solver/algebra/poly.h"
#include "solver/algebra/readback.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/print.h"
#include "solver/prove/hypotheses.h"
#include "solver/prove/saturate.h"
#include "solver/search.h"

#include <string.h>

enum {
    STEPS = 400000,
    STEPS_PER_TERM = 2000,
    LARGEST_READ = 64
};

typedef struct {
    sg_scope *scope;
    const sg_term *term;
    const sg_term *shortest;
} simplification;

/* The shortest spelling that a polynomial has had so far. */
typedef struct {
    sg_poly poly;
    sg_spelling spelling;
} synonym;

static sg_spelling shortest_synonym(sg_work *work, sg_table *synonyms, sg_poly p,
                                    sg_spelling spelling) {
    uint64_t hash = sg_hash_step(sg_poly_hash(p), sg_int_hash(p.constant));
    sg_probe probe = sg_table_probe(synonyms, hash);
    for (synonym *known; (known = (synonym *)sg_probe_next(&probe));)
        if (sg_poly_equal(known->poly, p))
            return known->spelling = sg_shorter(spelling, known->spelling);
    sg_table_add(work, &work->arena, synonyms, hash,
                 sg_copy_in(work, &work->arena, &(synonym){p, spelling}, sizeof(synonym)));
    return spelling;
}

static sg_spelling respell(sg_readback *readback, sg_table *synonyms, sg_spelling best,
                           const sg_meaning *meaning, bool refresh) {
    const sg_term *term = best.term;
    if (term && term->type == SG_TRUTH && meaning->truth)
        return sg_shorter(best, sg_read_formula(readback, meaning->truth));
    if (!term || term->type != SG_INTEGER || !meaning->has_poly ||
        (meaning->poly.count > LARGEST_READ && term->op != SG_ADD))
        return best;
    sg_poly p = refresh ? sg_refresh(readback->algebra, meaning->poly) : meaning->poly;
    best = sg_shorter(best, sg_read_poly(readback, meaning->poly));
    if (refresh)
        best = sg_shorter(best, sg_read_poly(readback, p));
    return shortest_synonym(readback->algebra->work, synonyms, p, best);
}

static bool *steps_under(sg_work *work, const sg_tape *tape, size_t root) {
    bool *under = SG_NEW_ZEROED(work, bool, tape->count);
    under[root] = true;
    for (size_t i = root + 1; i--;)
        for (size_t k = 0; under[i] && k < tape->steps[i].term->count; k++)
            under[tape->steps[i].args[k]] = true;
    return under;
}

/* From the leaves up, each subterm takes the shortest of its own operator on the shortest
 * arguments, its normal form read back, and any earlier subterm with that normal form. */
static void shorten(sg_work *work, void *data) {
    simplification *s = data;
    sg_problem problem = sg_problem_of(work, s->scope, s->term, sg_starting_point(work, s->scope));
    sg_translation *translation = sg_assume_facts(work, &problem);
    const sg_tape *tape = translation->tape;
    size_t root = sg_goal_step(translation);
    sg_step_meaning(translation, root);
    if (problem.facts.count)
        sg_saturate(translation->algebra);
    if (translation->algebra->contradiction)
        return;
    /* The tape holds terms of a fork that is no longer used, but none of them lies under the root.
     */
    sg_readback readback = {.algebra = translation->algebra, .scope = s->scope};
    sg_table synonyms = {0};
    const bool *under = steps_under(work, tape, root);
    sg_spelling *spellings = SG_NEW_ZEROED(work, sg_spelling, tape->count);
    for (size_t i = 0; i <= root; i++) {
        const sg_step *step = &tape->steps[i];
        if (!under[i])
            continue;
        sg_spelling *args = SG_NEW(work, sg_spelling, step->term->count);
        for (size_t k = 0; k < step->term->count; k++)
            args[k] = spellings[step->args[k]];
        sg_spelling best = step->term->count ? sg_spell(&readback, step->term, args)
                                             : sg_spell_leaf(&readback, step->term);
        spellings[i] =
            respell(&readback, &synonyms, best, &translation->meanings[i], problem.facts.count);
    }
    s->shortest = spellings[root].term;
}

/* Reading back may move a division out of the branch that guarded it. */
static bool keeps_every_value(sg_work *work, const simplification *s) {
    sg_terms *terms = &s->scope->terms;
    if (!s->shortest->may_raise)
        return true;
    const sg_term *lost =
        sg_term_binary(work, terms, SG_AND, sg_defined(work, terms, s->term),
                       sg_term_negate(work, terms, sg_defined(work, terms, s->shortest)));
    return sg_search_within(work, s->scope, lost, 50).outcome == SG_NONE;
}

static void find_shorter(sg_work *work, void *data) {
    simplification *result = data, s = {result->scope, result->term, NULL};
    sg_try_within(work, STEPS + (uint64_t)STEPS_PER_TERM * s.scope->terms.next_id, shorten, &s);
    if (!s.shortest || s.shortest == s.term || !keeps_every_value(work, &s))
        return;
    if (s.shortest->op == SG_CONSTANT ||
        strlen(sg_print(work, s.scope, s.shortest)) < strlen(sg_print(work, s.scope, s.term)))
        result->shortest = s.shortest;
}

/* Only a search shows that some terms never differ from the value that they have at one point. */
static void find_constant(sg_work *work, simplification *s, const sg_int *point) {
    sg_terms *terms = &s->scope->terms;
    sg_value value = sg_eval(work, s->term, point);
    if (value.kind != SG_VALUE_INTEGER)
        return;
    const sg_term *constant = s->term->type == SG_TRUTH
                                  ? sg_term_truth(work, terms, value.integer.small)
                                  : sg_term_int(work, terms, value.integer);
    const sg_term *differs = s->term->type != SG_TRUTH
                                 ? sg_term_binary(work, terms, SG_NE, s->term, constant)
                             : value.integer.small ? sg_term_negate(work, terms, s->term)
                                                   : s->term;
    if (sg_search_within(work, s->scope, differs, 60).outcome == SG_NONE)
        s->shortest = constant;
}

const sg_term *sg_simplify(sg_work *work, sg_scope *scope, const sg_term *term) {
    const sg_term *whole = sg_term_is_fraction(term) ? sg_as_integer(work, scope, term) : NULL;
    term = whole ? whole : term;
    simplification s = {scope, term, term};
    const sg_int *point = sg_point_with_value(work, scope, term);
    if (point)
        find_constant(work, &s, point);
    if (s.shortest->op == SG_CONSTANT)
        return s.shortest;
    sg_status status = sg_try(work, find_shorter, &s);
    if (status == SG_TIMEOUT)
        sg_note_ran_out(work);
    if (status != SG_OK && status != SG_TIMEOUT && status != SG_LIMIT)
        sg_fail_again(work);
    return s.shortest;
}
