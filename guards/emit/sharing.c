/* Gives names to subterms. A named one is computed before the test that first needs it, so it must
 * either be unable to raise, or be computed by that test whatever the sizes are. */
#include "guards/emit/routine.h"

#include "solver/base/text.h"
#include "solver/lang/tape.h"

enum {
    WORTH_SHARING = 5, /* operators and operands */
    DEEPEST = 12,
    LONGEST_CHAIN = 32
};

typedef struct subterm {
    const sg_term *written; /* with variables for the named subterms inside it */
    size_t size;            /* of `written` */
    size_t uses;
    bool certain; /* the test that first needs it computes it */
    bool asks;    /* it holds SG_HAS_VALUE, whose operands may not be safe to compute yet */
    const char *reading;
} subterm;

typedef struct sharer {
    sg_work *work;
    sg_routine *routine;
    sg_terms *terms;
    sg_tape tape;
    subterm *subterms;
    size_t named;
} sharer;

static const sg_term *define(sharer *s, const sg_term *term, const char *wish) {
    sg_routine *routine = s->routine;
    wish = wish ? wish : sg_format(s->work, "t%zu", ++s->named);
    SG_PUSH(s->work, routine->statements, (sg_statement){term, true});
    SG_PUSH(s->work, routine->names, sg_take_name(s->work, &routine->namer, wish));
    return sg_term_symbol(s->work, s->terms, routine->names.count - 1);
}

/* `first` to `end` are the steps that one test adds to those before. */
static void mark_certain(sharer *s, size_t first, size_t end, size_t root) {
    s->subterms[root].certain = true;
    for (size_t i = end; i-- > first;) {
        const sg_step *step = &s->tape.steps[i];
        sg_op op = step->term->op;
        size_t computed = op == SG_HAS_VALUE                           ? 0
                          : op == SG_AND || op == SG_OR || op == SG_IF ? 1
                                                                       : step->term->count;
        for (size_t arg = 0; s->subterms[i].certain && arg < computed; arg++)
            s->subterms[step->args[arg]].certain = true;
    }
}

/* Chains fold from the left, so a long one can be computed a stretch at a time. */
static const sg_term *rebuild(sharer *s, const sg_term *term, const sg_term **args, bool nameable) {
    size_t count = term->count;
    for (; nameable && count > LONGEST_CHAIN; count -= LONGEST_CHAIN - 1) {
        const sg_term *stretch = sg_term_apply(s->work, s->terms, term->op, args, LONGEST_CHAIN);
        args += LONGEST_CHAIN - 1;
        args[0] = define(s, stretch, NULL);
    }
    return count == term->count ? sg_term_rebuild(s->work, s->terms, term, args)
                                : sg_term_apply(s->work, s->terms, term->op, args, count);
}

static void write_step(sharer *s, size_t index) {
    const sg_step *step = &s->tape.steps[index];
    subterm *own = &s->subterms[index];
    own->written = step->term;
    own->size = 1;
    if (!step->term->count)
        return;
    const sg_term **args = SG_NEW(s->work, const sg_term *, step->term->count);
    for (size_t i = 0; i < step->term->count; i++) {
        args[i] = s->subterms[step->args[i]].written;
        own->size += s->subterms[step->args[i]].size;
        own->asks |= step->term->op == SG_HAS_VALUE || s->subterms[step->args[i]].asks;
    }
    own->size = own->size < WORTH_SHARING ? own->size : WORTH_SHARING;
    sg_tick(s->work, step->term->count);
    bool nameable = own->certain || (!step->term->may_raise && !own->asks);
    own->written = rebuild(s, step->term, args, nameable);
    bool shared = own->uses > 1 && own->size >= WORTH_SHARING && step->term->op != SG_NEG;
    if (nameable && (shared || own->reading || own->written->depth >= DEEPEST)) {
        own->written = define(s, own->written, own->reading);
        own->size = 1;
    }
}

static void count_uses(sharer *s, const sg_reading *readings, size_t reading_count) {
    for (size_t i = 0; i < s->tape.count; i++) {
        const sg_step *step = &s->tape.steps[i];
        for (size_t arg = 0; arg < step->term->count; arg++)
            s->subterms[step->args[arg]].uses++;
        for (size_t j = 0; j < reading_count; j++)
            if (readings[j].term == step->term)
                s->subterms[i].reading = readings[j].name;
        sg_tick(s->work, 1 + reading_count / 16);
    }
}

void sg_add_statements(sg_work *work, sg_routine *routine, sg_terms *terms,
                       const sg_term_list *tests, const sg_reading *readings,
                       size_t reading_count) {
    sharer s = {work, routine, terms, sg_tape_of(work, tests->items, tests->count), NULL, 0};
    s.subterms = SG_NEW_ZEROED(work, subterm, s.tape.count);
    count_uses(&s, readings, reading_count);
    for (size_t i = 0, done = 0; i < tests->count; i++) {
        size_t root = s.tape.roots[i], end = root < done ? done : root + 1;
        mark_certain(&s, done, end, root);
        for (; done < end; done++)
            write_step(&s, done);
        SG_PUSH(work, routine->statements, (sg_statement){s.subterms[root].written, false});
    }
}
