#include "guards/reuse/reuse.h"

#include "guards/base/budget.h"
#include "guards/base/words.h"

enum {
    MISSES_SHRUNK = 64 /* later ones show the first shapes that were found */
};

/* What one variant makes of the demand. */
typedef struct trial {
    const sg_demand *demand;
    const sg_acceptor *acceptor;
    size_t position;
    sg_finding objection; /* SG_NONE if there is none */
    const sg_mark *mark;  /* that the objection is about; or NULL if it is about shapes */
} trial;

typedef SG_VECTOR(trial) trials;

const char *sg_action_name(sg_action action) {
    return action == SG_REUSE ? "reuse" : action == SG_RECOMPILE ? "recompile" : "reject";
}

/* Looks for accepted shapes that differ from the demand's: in any of a static mark's dimensions, or
 * in all of a relaxed one's. */
static sg_finding search_other_size(sg_work *work, const trial *t, const sg_mark *mark) {
    sg_scope *accepted = sg_accepted_scope(work, t->acceptor);
    sg_terms *terms = &accepted->terms;
    sg_term_list others = {0};
    sg_table seen = {0};
    for (size_t i = 0; i < mark->dims.count; i++) {
        size_t dim = mark->dims.items[i];
        const sg_term *size = sg_term_symbol(work, terms, t->acceptor->dims[dim].same_as);
        const sg_term *other = sg_term_with(work, terms, SG_NE, size, t->demand->sizes[dim]);
        if (sg_term_set_add(work, &seen, other))
            SG_PUSH(work, others, other);
    }
    sg_op joint = mark->mode == SG_STATIC ? SG_OR : SG_AND;
    return sg_search(work, accepted, sg_term_join(work, terms, joint, &others));
}

static void judge(sg_work *work, void *data) {
    trial *t = data;
    const sg_demand *demand = t->demand;
    sg_finding objection = sg_search_unserved(work, demand, t->acceptor);
    for (size_t i = 0; objection.outcome == SG_NONE && i < demand->marks.count; i++) {
        const sg_mark *mark = &demand->marks.items[i];
        if (mark->unsettled) {
            t->objection.reason = SG_UNSUPPORTED;
            return;
        }
        if (!mark->dims.count)
            continue;
        if (!demand->sizes)
            return;
        objection = search_other_size(work, t, mark);
        if (mark->mode == SG_RELAXED && objection.outcome != SG_UNSETTLED)
            objection.outcome = objection.outcome == SG_FOUND ? SG_NONE : SG_FOUND;
        t->mark = mark;
    }
    t->objection = objection;
}

/* A variant may take half of the time that is left, unless it is the last. */
static trial try_variant(sg_work *work, const sg_variants *variants, size_t position,
                         const sg_demand *demand) {
    trial t = {.demand = demand,
               .acceptor = variants->items[position].acceptor,
               .position = position,
               .objection = {.outcome = SG_UNSETTLED, .reason = SG_OUT_OF_TIME}};
    sg_budget budget = {work->deadline, demand->concrete};
    if (!demand->concrete && position + 1 < variants->count)
        budget = sg_share(work, 2);
    sg_run_on(work, budget, judge, &t);
    return t;
}

/* The code may take other sizes in some of the dimensions, so one is blamed only if it has none. */
static const char *describe_relaxed(sg_work *work, const trial *t) {
    const sg_index_list *dims = &t->mark->dims;
    sg_text names = {0};
    for (size_t i = 0; i < dims->count; i++) {
        const char *name = t->acceptor->scope->symbols.items[dims->items[i]].name;
        if (dims->count == 1 || sg_range_single(&t->acceptor->dims[dims->items[i]].hull))
            return sg_format(work, "%s is marked relaxed, and this code takes no other size for it",
                             name);
        sg_text_printf(work, &names, "%s%s", !i ? "" : i + 1 < dims->count ? ", " : " and ", name);
    }
    return sg_format(work,
                     "%s are marked relaxed, and this code takes no shapes that differ in each",
                     sg_abridged(work, sg_text_string(&names)));
}

static const char *describe_mark(sg_work *work, const trial *t) {
    size_t dim = t->mark->dims.items[0];
    const sg_int *sizes = t->demand->sizes, *other = t->objection.point;
    if (t->mark->mode == SG_RELAXED)
        return describe_relaxed(work, t);
    for (size_t i = 1; sg_int_equal(other[t->acceptor->dims[dim].same_as], sizes[dim]); i++)
        dim = t->mark->dims.items[i];
    return sg_format(work, "%s is marked static at %s, and this code also takes %s",
                     t->acceptor->scope->symbols.items[dim].name, sg_int_string(work, sizes[dim]),
                     sg_int_string(work, other[t->acceptor->dims[dim].same_as]));
}

static sg_miss miss_of(sg_work *work, const trial *t) {
    if (t->objection.outcome == SG_NONE)
        return (sg_miss){"this code has guards that could not be read", NULL};
    if (t->objection.outcome == SG_UNSETTLED)
        return (sg_miss){sg_format(work, "could not prove that this code fits: %s",
                                   sg_describe_reason(t->objection.reason)),
                         NULL};
    if (t->mark)
        return (sg_miss){describe_mark(work, t), NULL};
    const sg_int *point = t->objection.point;
    return (sg_miss){sg_describe_unserved(work, t->demand, t->acceptor, point), point};
}

/* The variants that the index passed over fail at the demand's point. */
static const sg_miss *explain_misses(sg_work *work, const sg_variants *variants,
                                     const sg_demand *demand, const trials *tried) {
    trial *all = SG_NEW(work, trial, variants->count);
    const sg_finding passed_over = {.outcome = SG_FOUND, .point = demand->point};
    for (size_t i = 0, next = 0; i < variants->count; i++) {
        trial *t = &all[i];
        if (next < tried->count && tried->items[next].position == i)
            *t = tried->items[next++];
        else
            *t = (trial){demand, variants->items[i].acceptor, i, passed_over, NULL};
        if (i < MISSES_SHRUNK && t->objection.outcome == SG_FOUND && !t->mark)
            sg_shrink_unserved(work, demand, t->acceptor, &t->objection.point);
    }
    sg_allow_reporting(work);
    sg_miss *misses = SG_NEW(work, sg_miss, variants->count);
    for (size_t i = 0; i < variants->count; i++)
        misses[i] = miss_of(work, &all[i]);
    return misses;
}

sg_reuse sg_decide_reuse(sg_work *work, const sg_variants *variants, const sg_demand *demand,
                         bool brief) {
    if (demand->rejection)
        return (sg_reuse){.action = SG_REJECT};
    trials tried = {0};
    for (size_t position = 0;; position++) {
        position = sg_next_candidate(variants, demand->layout.key, demand->sizes, position);
        if (position >= variants->count)
            break;
        trial t = try_variant(work, variants, position, demand);
        if (t.objection.outcome == SG_NONE && !t.acceptor->unread)
            return (sg_reuse){.action = SG_REUSE, .position = position};
        if (!brief)
            SG_PUSH(work, tried, t);
    }
    return (sg_reuse){.action = SG_RECOMPILE,
                      .misses = brief ? NULL : explain_misses(work, variants, demand, &tried)};
}
