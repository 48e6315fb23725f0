/* What is assumed of sizes, and questions under it. */
#include "solver/size/builder.h"

#include "solver/algebra/assume.h"

enum {
    PERCENT_OF_TIME = 10 /* of what is left, for one search */
};

sg_stamp sg_sizes_stamp(const sg_sizes *sizes) {
    size_t depth = sizes->cases.count - 1;
    return (sg_stamp){(uint32_t)depth, sizes->cases.items[depth].serial};
}

bool sg_sizes_current(const sg_sizes *sizes, sg_stamp stamp) {
    return stamp.depth < sizes->cases.count &&
           sizes->cases.items[stamp.depth].serial == stamp.serial;
}

void sg_sizes_open(sg_sizes *sizes) {
    bool is_impossible = sizes->algebra->contradiction;
    sizes->algebra->contradiction = false; /* which only forgets something */
    sg_open_size_case opened = {sg_open_case(sizes->algebra), sizes->facts.count,
                                ++sizes->last_serial};
    sizes->algebra->contradiction = is_impossible;
    SG_PUSH(sizes->work, sizes->cases, opened);
}

void sg_sizes_return(sg_sizes *sizes, sg_stamp stamp) {
    assert(sg_sizes_current(sizes, stamp));
    if (stamp.depth + 1 == sizes->cases.count)
        return;
    const sg_open_size_case *first = &sizes->cases.items[stamp.depth + 1];
    sg_close_case(sizes->algebra, &first->algebra);
    sizes->facts.count = first->facts;
    sizes->cases.count = stamp.depth + 1;
    sizes->version++;
}

bool sg_size_holds(sg_size truth) {
    return truth &&
           (truth == truth->sizes->truths[1] || sg_sizes_current(truth->sizes, truth->known_in));
}

bool sg_size_assume(sg_size truth) {
    sg_sizes *sizes = truth->sizes;
    if (!sg_size_holds(truth)) {
        SG_PUSH(sizes->work, sizes->facts, truth);
        sg_assume(sizes->algebra, sg_size_formula(truth), SG_FROM_FACT);
        ((sg_size_value *)truth)->known_in = sg_sizes_stamp(sizes);
        sizes->version++;
    }
    return !sizes->algebra->contradiction;
}

static sg_finding search(sg_size goal, sg_oracle *oracle, bool keeps_point) {
    sg_sizes *sizes = goal->sizes;
    sg_work *work = sizes->work;
    /* The scope must have all its terms before it is forked. */
    const sg_term *term = sg_size_term(goal);
    for (size_t i = 0; i < sizes->facts.count; i++)
        sg_size_term(sizes->facts.items[i]);
    sg_arena_mark mark = sg_arena_here(&work->arena);
    sg_scope *fork = sg_scope_fork(work, sizes->scope);
    for (size_t i = 0; i < sizes->facts.count; i++)
        sg_scope_assume(work, fork, sizes->facts.items[i]->term);
    sg_oracle *own = work->oracle;
    work->oracle = oracle;
    sg_finding finding = sg_search_within(work, fork, term, PERCENT_OF_TIME);
    work->oracle = own;
    if (finding.outcome != SG_FOUND || !keeps_point)
        sg_arena_release(&work->arena, mark);
    return finding;
}

bool sg_size_proved(sg_size truth) {
    if (!truth || sg_size_holds(truth) || sg_size_is(truth, 0))
        return sg_size_holds(truth);
    sg_size_value *value = (sg_size_value *)truth;
    if (value->tried_at == truth->sizes->version)
        return false;
    value->tried_at = truth->sizes->version;
    if (search(sg_not(truth), NULL, false).outcome == SG_NONE)
        value->known_in = sg_sizes_stamp(truth->sizes);
    return sg_size_holds(truth);
}

sg_finding sg_size_search(sg_size goal) {
    if (sg_size_is(goal, 0))
        return (sg_finding){.outcome = SG_NONE};
    return search(goal, goal->sizes->work->oracle, true);
}
