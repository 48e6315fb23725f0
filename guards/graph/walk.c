/* Running nodes, and running the graph once for each path through its splits. */
#include "guards/graph/state.h"

#include "guards/base/terms.h"

#include <string.h>

enum {
    MOST_PATHS = 64,
    MOST_CHOICES = 4,
    NODES_NAMED = 3 /* for one sentence */
};

sg_work *sg_walk_work(const sg_walk *walk) {
    return walk->work;
}

sg_sizes *sg_walk_sizes(const sg_walk *walk) {
    return walk->sizes;
}

void sg_remark_on(sg_walk *walk, const sg_node *node, sg_remark kind, const char *sentence) {
    SG_PUSH(walk->work, walk->said, (sg_said){kind, node, sentence});
}

void sg_give_up(const sg_node *node, const char *reason) {
    sg_fail(node->work, SG_GAVE_UP, "%s", reason);
}

void sg_lose_track(const sg_node *node, const char *reason) {
    node->walk->has_lost_tensors = true;
    sg_remark_on(node->walk, node, SG_UNFOLLOWED, reason);
}

typedef struct running {
    sg_node *node;
    sg_rule_body *rule;
} running;

static void run_rule(sg_work *work, void *data) {
    const running *job = data;
    sg_node *node = job->node;
    sg_tick(work, 8);
    job->rule(node);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->maker == node)
            sg_settle_elements(node->outputs[i]);
}

void sg_run_node(sg_node *node, sg_rule_body *rule) {
    sg_walk *walk = node->walk;
    sg_work *work = node->work;
    bool runs = true;
    walk->step++;
    for (size_t i = 0; i < node->input_count; i++)
        runs &= node->inputs[i] != &sg_lost;
    sg_pull_mode mode = walk->mode;
    sg_status status = runs ? sg_try(work, run_rule, &(running){node, rule}) : SG_OK;
    walk->mode = mode;
    walk->pull_depth = 0;
    if (status == SG_GAVE_UP)
        sg_lose_track(node, sg_duplicate(work, work->error.message));
    else if (status != SG_OK)
        sg_fail_again(work);
    for (size_t i = 0; i < node->output_count; i++)
        if (!node->outputs[i] || status != SG_OK)
            node->outputs[i] = &sg_lost;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            sg_note_use(node->inputs[i], walk->step);
}

/* The paths share all before their last common split, and the first of them has reported that. */
bool sg_split_on(const sg_node *node, sg_size condition) {
    sg_walk *walk = node->walk;
    if (!condition)
        sg_give_up(node, "its rank depends on something that could not be followed");
    if (sg_size_proved(condition) || sg_size_proved(sg_not(condition)))
        return sg_size_holds(condition);
    if (walk->depth) {
        walk->wants_split = true;
        sg_give_up(node, "its rank changes from one round of a loop to the next");
    }
    if (walk->choices_made == walk->choices.count)
        SG_PUSH(walk->work, walk->choices, (sg_choice_made){true, node->source});
    if (walk->choices.items[walk->choices_made].source != node->source)
        sg_give_up(node, "its cases could not be told apart");
    bool choice = walk->choices.items[walk->choices_made++].holds;
    if (walk->choices_made == walk->choices_replayed)
        walk->requirements.count = 0;
    condition = choice ? condition : sg_not(condition);
    walk->path = sg_and(walk->path, condition);
    if (!sg_size_assume(condition))
        sg_fail(walk->work, SG_CONTRADICTION, "this path is never taken");
    return choice;
}

void sg_follow_only_where(const sg_node *node, sg_size condition, const char *sentence) {
    sg_walk *walk = node->walk;
    const char *message = sg_format(walk->work, "%s %s: %s", node->op, node->name, sentence);
    SG_PUSH(walk->work, walk->contract->unexamined,
            (sg_unchecked){SG_NOT_MODELLED, message,
                           sg_walk_export(walk, sg_or(sg_not(walk->path), condition))});
    walk->followed = sg_and(walk->followed, condition);
    if (!sg_size_assume(condition))
        sg_fail(walk->work, SG_CONTRADICTION, "this path is never taken");
}

sg_origin sg_origin_of_node(const sg_node *node) {
    sg_source_line place = node->locate ? node->locate(node) : (sg_source_line){0};
    return (sg_origin){node->name, node->op, place.file, .line = place.line};
}

static const sg_origin *origin_of(sg_walk *walk, const sg_requirement *requirement) {
    sg_work *work = walk->work;
    sg_origin origin = sg_origin_of_node(requirement->node);
    origin.action = requirement->action;
    origin.source = walk->contract->framework == SG_ONNX ? requirement->source : SG_NO_SOURCE;
    for (size_t i = 0; i < requirement->operands.count; i++) {
        const sg_shown_operand *operand = &requirement->operands.items[i];
        const sg_term **dims = SG_NEW(work, const sg_term *, operand->rank);
        for (size_t axis = 0; axis < operand->rank; axis++)
            dims[axis] = sg_walk_export(walk, operand->dims[axis]);
        SG_PUSH(work, origin.operands, (sg_operand){dims, operand->rank, operand->is_number});
    }
    if (requirement->meant)
        origin.meant = sg_walk_export(walk, sg_or(sg_not(requirement->path), requirement->meant));
    return sg_copy_in(work, &work->arena, &origin, sizeof origin);
}

static void export_guard(sg_walk *walk, sg_table *seen, const sg_requirement *source,
                         sg_size truth) {
    if (sg_size_holds(truth))
        return;
    const sg_term *term = sg_walk_export(walk, truth);
    if (sg_term_set_add(walk->work, seen, term))
        sg_contract_require(walk->work, walk->contract,
                            (sg_guard){term, .origin = origin_of(walk, source)});
}

/* Where a value without bounds picks the branch, the instances are those at which it can fail. */
static void export_for_each_choice(sg_walk *walk, sg_table *seen, const sg_requirement *source,
                                   sg_size truth) {
    sg_index_list symbols = sg_size_symbols(truth);
    sg_size fails =
        sg_freedoms_of(walk, truth) & ~(1U << SG_INPUT_SIZE | 1U << SG_FREE) ? sg_not(truth) : NULL;
    for (size_t round = 0; fails && round < MOST_CHOICES; round++) {
        sg_finding failure = sg_size_search(fails);
        if (failure.outcome != SG_FOUND)
            return;
        sg_size instance = truth;
        for (size_t i = 0; i < symbols.count; i++)
            if (walk->variables.items[symbols.items[i]].freedom > SG_FREE)
                instance =
                    sg_size_substitute(instance, symbols.items[i],
                                       sg_size_int(walk->sizes, failure.point[symbols.items[i]]));
        export_guard(walk, seen, source, instance);
        fails = sg_and(fails, instance);
    }
}

/* A graph must run for all data, but a guard on data plays no part in accepting shapes. So its
 * instances at the extremes are guards too. They go first if the data only choose the branch. */
static void export_guards(sg_walk *walk, sg_table *seen) {
    for (size_t i = 0; i < walk->requirements.count; i++) {
        const sg_requirement *next = &walk->requirements.items[i];
        sg_size truth = sg_or(sg_not(sg_and(next->path, next->followed)), next->truth);
        bool is_about_data = sg_freedoms_of(walk, next->core) & ~(1U << SG_INPUT_SIZE);
        if (is_about_data)
            export_guard(walk, seen, next, truth);
        export_guard(walk, seen, next, sg_with_extreme_data(walk, truth, true));
        export_guard(walk, seen, next, sg_with_extreme_data(walk, truth, false));
        if (!is_about_data) {
            export_for_each_choice(walk, seen, next, truth);
            export_guard(walk, seen, next, truth);
        }
    }
}

/* The nodes that one sentence is said of. */
typedef struct remark_group {
    sg_said first;
    sg_strings names;
    sg_names seen;
} remark_group;

static const char *group_text(sg_work *work, const remark_group *group) {
    sg_text text = {0};
    for (size_t i = 0; i < group->names.count && i < NODES_NAMED; i++)
        sg_text_printf(work, &text, "%s%s", i ? ", " : "", group->names.items[i]);
    if (group->names.count > NODES_NAMED)
        sg_text_printf(work, &text, " and %zu more", group->names.count - NODES_NAMED);
    sg_text_printf(work, &text, "%s%s", text.length ? ": " : "", group->first.sentence);
    return text.data;
}

static void export_remarks(sg_walk *walk) {
    sg_work *work = walk->work;
    sg_names by_sentence = {0};
    SG_VECTOR(remark_group *) groups = {0};
    for (size_t i = 0; i < walk->said.count; i++) {
        const sg_said *said = &walk->said.items[i];
        remark_group *group = sg_names_get(&by_sentence, said->sentence);
        if (!group) {
            group = SG_NEW_ZEROED(work, remark_group, 1);
            group->first = *said;
            sg_names_set(work, &by_sentence, said->sentence, group);
            SG_PUSH(work, groups, group);
        }
        if (said->node && !sg_names_get(&group->seen, said->node->name)) {
            sg_names_set(work, &group->seen, said->node->name, group);
            SG_PUSH(work, group->names, sg_format(work, "%s %s", said->node->op, said->node->name));
        }
    }
    sg_contract *contract = walk->contract;
    for (size_t i = 0; i < groups.count; i++) {
        const char *text = group_text(work, groups.items[i]);
        sg_remark kind = groups.items[i]->first.kind;
        if (kind == SG_NOTE)
            SG_PUSH(work, contract->notes, text);
        else if (kind == SG_UNFOLLOWED && !walk->lenient)
            SG_PUSH(work, contract->unread, text);
        else
            SG_PUSH(work, contract->unexamined,
                    (sg_unchecked){kind == SG_UNCHECKED ? SG_DATA_DECIDE : SG_NOT_MODELLED, text,
                                   NULL});
    }
}

typedef struct walking {
    sg_walk *walk;
    sg_walk_body *body;
    void *data;
} walking;

static void walk_path(sg_walk *walk, void *data) {
    const walking *job = data;
    walk->depth = 0;
    job->body(walk, job->data);
    sg_tally_path(walk);
}

/* Turns the last choice that has another side. Returns false if there is none. */
static bool next_path(sg_walk *walk) {
    walk->choices.count = walk->choices_made;
    while (walk->choices.count && !walk->choices.items[walk->choices.count - 1].holds)
        walk->choices.count--;
    if (walk->choices.count)
        walk->choices.items[walk->choices.count - 1].holds = false;
    walk->choices_replayed = walk->choices.count;
    return walk->choices.count;
}

static void walk_paths(sg_work *work, void *data) {
    walking *job = data;
    sg_walk *walk = job->walk;
    sg_table seen = {0};
    for (size_t i = 0; i < walk->contract->scope->facts.count; i++)
        if (walk->contract->scope->facts.items[i].term->type != SG_NUMBER)
            sg_size_assume(
                sg_ne(sg_walk_import(walk, walk->contract->scope->facts.items[i].term), 0));
    size_t paths = 0;
    do {
        if (paths++ == MOST_PATHS)
            sg_fail(work, SG_GAVE_UP, "the ranks of its tensors vary in more than %d ways",
                    MOST_PATHS);
        walk->path = walk->followed = sg_size_truth(walk->sizes, true);
        walk->choices_made = walk->requirements.count = walk->named.count = walk->made.count = 0;
        walk->step = 0;
        sg_in_case(walk, walk->path, walk_path, job);
        export_guards(walk, &seen);
    } while (next_path(walk));
    sg_finish_summary(walk);
}

void sg_walk_graph(sg_work *work, sg_contract *contract, sg_summary *summary, bool lenient,
                   sg_walk_body *body, void *data) {
    sg_walk *walk = SG_NEW(work, sg_walk, 1);
    *walk = (sg_walk){work, contract, sg_scope_new(work, &work->arena), .lenient = lenient,
                      .summary = summary};
    walk->sizes = sg_sizes_new(work, walk->scope);
    sg_sizes_watch_small(walk->sizes, sg_take_to_be_small, walk);
    sg_status status = sg_try(work, walk_paths, &(walking){walk, body, data});
    if (status == SG_GAVE_UP)
        sg_remark_on(
            walk, NULL, SG_UNFOLLOWED,
            sg_format(work, "the graph was not followed to its end: %s", work->error.message));
    else if (status != SG_OK)
        sg_fail_again(work);
    sg_export_small_sizes(walk);
    export_remarks(walk);
}
