#include "guards/emit/routine.h"

#include "guards/base/budget.h"
#include "guards/base/terms.h"
#include "guards/emit/corners.h"
#include "solver/base/text.h"
#include "solver/lang/tape.h"

#include <string.h>

typedef struct builder {
    sg_work *work;
    sg_routine routine;
    sg_routine_options options;
    size_t dims;
    sg_scope *scope; /* of the variables, with what has been tested so far */
    sg_term_list tests;
    sg_table tested;
} builder;

static bool is_whole(sg_work *work, const sg_range *range) {
    return sg_int_is(range->min, 0) && !sg_range_has_gaps(range) &&
           sg_range_open_above(work, range);
}

/* A size needs no test of its own if all that is asked of it is to equal one that has a test. Any
 * other has one, since callers pass -1 for a size that they do not know. */
static void choose_checked(builder *b) {
    const sg_plan *plan = b->routine.plan;
    bool *checked = b->routine.checked, *relied_on = SG_NEW_ZEROED(b->work, bool, b->dims);
    size_t *uses = SG_NEW_ZEROED(b->work, size_t, b->dims);
    for (size_t i = 0; i < plan->tests.count; i++) {
        sg_index_list dims = sg_symbols_of(b->work, plan->tests.items[i]);
        for (size_t j = 0; j < dims.count; j++)
            uses[dims.items[j]]++;
    }
    for (size_t dim = 0; dim < b->dims; dim++)
        checked[dim] = true;
    for (size_t i = 0; i < plan->tests.count; i++) {
        const sg_term *test = plan->tests.items[i];
        if (test->op != SG_EQ || test->args[0]->op != SG_SYMBOL || test->args[1]->op != SG_SYMBOL)
            continue;
        for (size_t side = 0; side < 2; side++) {
            size_t dim = test->args[side]->index, other = test->args[1 - side]->index;
            if (dim != other && uses[dim] == 1 && checked[other] && !relied_on[dim] &&
                is_whole(b->work, &plan->ranges[dim])) {
                checked[dim] = false;
                relied_on[other] = true;
            }
        }
    }
}

static void add_check(builder *b, const sg_term *term) {
    SG_PUSH(b->work, b->routine.statements, (sg_statement){term, false});
}

/* `4 <= n <= 64`, or for a box `4 <= n_min <= n_max <= 64`. */
static void check_bounds(builder *b, size_t dim) {
    sg_work *work = b->work;
    sg_terms *terms = &b->scope->terms;
    const sg_range *range = &b->routine.plan->ranges[dim];
    const sg_term *least = sg_term_symbol(work, terms, dim);
    const sg_term *greatest = sg_term_symbol(work, terms, (b->routine.ends - 1) * b->dims + dim);
    bool open = sg_range_open_above(work, range), spans = least != greatest;
    if (sg_range_single(range)) {
        add_check(b, sg_term_with(work, terms, SG_EQ, least, range->min));
        if (spans)
            add_check(b, sg_term_with(work, terms, SG_EQ, greatest, range->min));
        return;
    }
    if (spans && sg_range_has_gaps(range)) {
        add_check(b, sg_term_binary(work, terms, SG_EQ, least, greatest));
        spans = false;
        greatest = least;
    }
    if (open && !spans) {
        add_check(b, sg_term_with(work, terms, SG_GE, least, range->min));
        return;
    }
    sg_term_list links = {0};
    SG_PUSH(work, links,
            sg_term_binary(work, terms, SG_LE, sg_term_int(work, terms, range->min), least));
    if (spans)
        SG_PUSH(work, links, sg_term_binary(work, terms, SG_LE, least, greatest));
    if (!open)
        SG_PUSH(work, links, sg_term_with(work, terms, SG_LE, greatest, range->max));
    add_check(b, sg_term_join(work, terms, SG_AND, &links));
}

static void check_modulus(builder *b, size_t dim) {
    const sg_range *range = &b->routine.plan->ranges[dim];
    sg_terms *terms = &b->scope->terms;
    if (!sg_range_has_gaps(range))
        return;
    const sg_term *size = sg_term_symbol(b->work, terms, dim);
    const sg_term *remainder = sg_term_with(b->work, terms, SG_MOD, size, range->modulus);
    add_check(b, sg_term_with(b->work, terms, SG_EQ, remainder, range->remainder));
}

static void for_each_checked(builder *b, void (*check)(builder *, size_t)) {
    for (size_t place = 0; place < b->routine.plan->scope->inputs.count; place++) {
        const sg_input *input = sg_routine_input(&b->routine, place);
        for (size_t axis = 0; axis < input->rank; axis++)
            if (b->routine.checked[input->dims[axis]->index])
                check(b, input->dims[axis]->index);
    }
}

static void add_test(builder *b, const sg_term *test) {
    uint64_t hash = sg_hash_step(0, test->id);
    sg_probe probe = sg_table_probe(&b->tested, hash);
    for (const sg_term *earlier; (earlier = sg_probe_next(&probe));)
        if (earlier == test)
            return;
    sg_table_add(b->work, &b->work->arena, &b->tested, hash, test);
    SG_PUSH(b->work, b->tests, test);
    sg_scope_assume(b->work, b->scope, test);
}

static bool asks_about_floats(sg_work *work, const sg_term *condition) {
    sg_tape tape = sg_tape_of(work, &condition, 1);
    for (size_t i = 0; i < tape.count; i++)
        if (tape.steps[i].term->op == SG_HAS_VALUE)
            return true;
    return false;
}

/* Puts before the test what keeps it from raising, as far as the earlier tests do not. */
static void add_safely(builder *b, const sg_term *test) {
    sg_work *work = b->work;
    sg_term_list conditions = {0};
    if (test->may_raise)
        sg_add_conjuncts(work, sg_defined(work, &b->scope->terms, test), &conditions);
    for (size_t i = 0; i < conditions.count; i++) {
        const sg_term *failure = sg_fails(work, &b->scope->terms, conditions.items[i]);
        sg_budget budget = {b->options.searching, true};
        if (sg_search_on(work, budget, b->scope, failure).outcome == SG_NONE)
            continue;
        if (b->options.for_python && asks_about_floats(work, conditions.items[i]))
            b->routine.may_raise = true;
        else
            add_test(b, conditions.items[i]);
    }
    add_test(b, test);
}

static const char *take_name_of_end(builder *b, const char *wish, size_t end) {
    if (b->options.box)
        wish = sg_format(b->work, "%.30s_%s", wish, end ? "max" : "min");
    return sg_take_name(b->work, &b->routine.namer, wish);
}

static bool *used_sizes(const builder *b) {
    sg_term_list terms = {0};
    for (size_t i = 0; i < b->routine.statements.count; i++)
        SG_PUSH(b->work, terms, b->routine.statements.items[i].term);
    for (size_t i = 0; i < b->tests.count; i++)
        SG_PUSH(b->work, terms, b->tests.items[i]);
    sg_tape tape = sg_tape_of(b->work, terms.items, terms.count);
    bool *used = SG_NEW_ZEROED(b->work, bool, b->routine.ends * b->dims);
    for (size_t i = 0; i < tape.count; i++)
        if (tape.steps[i].term->op == SG_SYMBOL)
            used[tape.steps[i].term->index] = true;
    return used;
}

/* The names of the symbols, but for those like `x_0`, which say no more than `x[0]` does. */
static const char **telling_names(const builder *b) {
    const sg_acceptor *acceptor = b->routine.plan->acceptor;
    const char **names = SG_NEW(b->work, const char *, b->dims);
    for (size_t i = 0; i < acceptor->scope->inputs.count; i++) {
        const sg_input *input = &acceptor->scope->inputs.items[i];
        for (size_t axis = 0; axis < input->rank; axis++) {
            size_t dim = input->dims[axis]->index;
            const char *name = acceptor->dims[dim].name;
            bool plain = name && strcmp(name, sg_format(b->work, "%s_%zu", input->name, axis)) == 0;
            names[dim] = plain ? NULL : name;
        }
    }
    return names;
}

static void name_sizes(builder *b) {
    sg_routine *routine = &b->routine;
    const sg_acceptor *acceptor = routine->plan->acceptor;
    const bool *used = used_sizes(b);
    const char **wishes = telling_names(b);
    for (size_t i = 0; i < routine->ends * b->dims; i++) {
        const char *wish = used[i] ? wishes[i % b->dims] : NULL;
        SG_PUSH(b->work, routine->names, wish ? take_name_of_end(b, wish, i / b->dims) : NULL);
    }
    for (size_t i = 0; i < acceptor->scope->inputs.count * routine->ends; i++) {
        const sg_input *input = sg_routine_input(routine, i / routine->ends);
        size_t end = i % routine->ends;
        for (size_t axis = 0; axis < input->rank; axis++) {
            size_t size = end * b->dims + input->dims[axis]->index;
            if (!used[size])
                continue;
            if (!routine->arrays[i])
                routine->arrays[i] = take_name_of_end(b, input->name, end);
            routine->elements[size] = sg_format(b->work, "%s[%zu]", routine->arrays[i], axis);
            if (!routine->names.items[size])
                routine->names.items[size] = routine->elements[size];
        }
    }
}

static bool is_false(const sg_term *term) {
    return term->op == SG_CONSTANT && sg_int_is(term->integer, 0);
}

sg_routine sg_make_routine(sg_work *work, const sg_plan *plan, sg_routine_options options) {
    const sg_acceptor *acceptor = plan->acceptor;
    size_t dims = acceptor->dim_count, ends = options.box ? 2 : 1;
    builder b = {.work = work, .options = options, .dims = dims};
    b.routine = (sg_routine){
        .plan = plan,
        .ends = ends,
        .arrays = SG_NEW_ZEROED(work, const char *, ends * acceptor->scope->inputs.count),
        .elements = SG_NEW_ZEROED(work, const char *, ends *dims),
        .checked = SG_NEW_ZEROED(work, bool, dims)};
    sg_box_tests source = {sg_scope_fork(work, plan->scope), plan->tests};
    if (options.box)
        source = sg_test_corners(work, options.searching, plan);
    b.scope = source.scope;
    if (!plan->tests.count || !is_false(plan->tests.items[0]))
        choose_checked(&b);
    for_each_checked(&b, check_bounds);
    for_each_checked(&b, check_modulus);
    for (size_t i = 0; i < source.tests.count; i++)
        add_safely(&b, source.tests.items[i]);
    name_sizes(&b);
    sg_add_statements(work, &b.routine, &b.scope->terms, &b.tests, acceptor->readings.items,
                      options.box ? 0 : acceptor->readings.count);
    return b.routine;
}
