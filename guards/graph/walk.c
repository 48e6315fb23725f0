/* Running nodes, and running the graph once for each path through its splits. */
#include "guards/graph/state.h"

enum {
    MOST_PATHS = 64
};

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
        sg_export_guards(walk, &seen);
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
    sg_export_remarks(walk);
}
