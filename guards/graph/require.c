/* The conditions that nodes require, and the branches that they are required in. */
#include "guards/graph/state.h"

#include <stdarg.h>

/* The symbols of one kind that stand for a size, and not for each element of a tensor. */
static size_t sizes_of_kind(sg_walk *walk, sg_size size, sg_freedom freedom) {
    sg_index_list symbols = sg_size_symbols(size);
    size_t count = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_variable *variable = &walk->variables.items[symbols.items[i]];
        count += variable->freedom == freedom && !variable->is_bound;
    }
    return count;
}

/* A condition on a value that we do not know is no guard, since its failing would prove nothing.
 * Neither is one on two counts, which the same data may tie together in a way that we do not see.
 */
static bool is_ours(sg_walk *walk, const sg_requirement *requirement) {
    unsigned freedoms = sg_freedoms_of(walk, requirement->core) |
                        (sg_freedoms_of(walk, requirement->truth) & 1U << SG_VAGUE);
    bool has_two_counts =
        freedoms & 1U << SG_FREE && sizes_of_kind(walk, requirement->core, SG_FREE) > 1;
    if (!has_two_counts && !(freedoms & (1U << SG_CALLERS | 1U << SG_COMPUTED | 1U << SG_VAGUE)))
        return true;
    if (sg_size_search(sg_not(requirement->truth)).outcome == SG_NONE)
        return false;
    const sg_node *node = requirement->node;
    if (freedoms & 1U << SG_VAGUE)
        sg_remark_on(walk, node, SG_UNFOLLOWED, "it depends on a value that could not be followed");
    else if (freedoms == 1U << SG_CALLERS)
        sg_remark_on(walk, node, SG_NOTE, "the caller's data must suit it");
    else if (has_two_counts || sizes_of_kind(walk, requirement->core, SG_COMPUTED))
        sg_remark_on(walk, node, SG_UNFOLLOWED,
                     "it needs something of sizes that are computed from the data");
    else
        sg_remark_on(walk, node, SG_UNCHECKED, "whether it runs depends on the data");
    return false;
}

void sg_add_requirement(sg_walk *walk, sg_requirement requirement) {
    if (sg_size_holds(requirement.truth) || !is_ours(walk, &requirement))
        return;
    requirement.path = walk->path;
    requirement.followed = walk->followed;
    SG_PUSH(walk->work, walk->requirements, requirement);
    if (!sg_size_assume(requirement.truth))
        sg_fail(walk->work, SG_CONTRADICTION, "what follows is never reached");
}

static void require(const sg_node *node, sg_source source, sg_size condition, sg_size meant,
                    const char *action, va_list arguments) {
    sg_work *work = node->work;
    if (!condition)
        sg_give_up(node, "a value that it depends on could not be followed");
    sg_requirement requirement = {condition, condition, meant, .node = node, .source = source};
    sg_text text = {0};
    for (const char *at = action; *at; at++) {
        if (*at != '%') {
            sg_text_add_bytes(work, &text, at, 1);
        } else if (*++at == 's') {
            sg_text_add(work, &text, va_arg(arguments, const char *));
        } else if (*at == 'T') {
            const sg_tensor *tensor = va_arg(arguments, const sg_tensor *);
            SG_PUSH(work, requirement.operands, (sg_shown_operand){tensor->dims, tensor->rank, 0});
            sg_text_add(work, &text, "{}");
        } else {
            sg_size *number = SG_NEW(work, sg_size, 1);
            *number = va_arg(arguments, sg_size);
            SG_PUSH(work, requirement.operands, (sg_shown_operand){number, 1, true});
            sg_text_add(work, &text, "{}");
        }
    }
    requirement.action = text.data;
    sg_add_requirement(node->walk, requirement);
}

void sg_require(const sg_node *node, sg_size condition, const char *action, ...) {
    if (sg_size_holds(condition))
        return;
    va_list arguments;
    va_start(arguments, action);
    require(node, SG_SPECIFICATION, condition, NULL, action, arguments);
    va_end(arguments);
}

bool sg_follows_runtime(const sg_node *node) {
    return node->walk->contract->runtime == SG_ONNX_RUNTIME;
}

void sg_require_by(const sg_node *node, sg_source source, sg_size condition, const char *action,
                   ...) {
    if (sg_size_holds(condition) || (source > SG_TOLERATED && !sg_follows_runtime(node)))
        return;
    va_list arguments;
    va_start(arguments, action);
    require(node, source, condition, NULL, action, arguments);
    va_end(arguments);
}

void sg_require_meant(const sg_node *node, sg_size condition, sg_size meant, const char *action,
                      ...) {
    va_list arguments;
    va_start(arguments, action);
    require(node, SG_SPECIFICATION, condition, meant, action, arguments);
    va_end(arguments);
}

void sg_refuse(const sg_node *node, const char *action, ...) {
    va_list arguments;
    va_start(arguments, action);
    require(node, SG_SPECIFICATION, sg_size_truth(node->walk->sizes, false), NULL, action,
            arguments);
    va_end(arguments);
    SG_UNREACHABLE(node->work);
}

sg_requirements sg_take_requirements(sg_walk *walk, size_t first) {
    sg_requirements taken = {0};
    for (size_t i = first; i < walk->requirements.count; i++)
        SG_PUSH(walk->work, taken, walk->requirements.items[i]);
    walk->requirements.count = first;
    return taken;
}

typedef struct branch {
    sg_walk *walk;
    sg_size condition;
    sg_walk_body *body;
    void *data;
} branch;

static void run_branch(sg_work *work, void *data) {
    const branch *job = data;
    if (!sg_size_assume(job->condition))
        sg_fail(work, SG_CONTRADICTION, "this branch is never taken");
    job->body(job->walk, job->data);
}

bool sg_in_case(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data) {
    sg_stamp outside = sg_sizes_stamp(walk->sizes);
    unsigned depth = walk->depth++, pull_depth = walk->pull_depth;
    sg_pull_mode mode = walk->mode;
    size_t first = walk->requirements.count;
    sg_sizes_open(walk->sizes);
    sg_status status = sg_try(walk->work, run_branch, &(branch){walk, condition, body, data});
    sg_sizes_return(walk->sizes, outside);
    walk->depth = depth;
    walk->pull_depth = pull_depth;
    walk->mode = mode;
    if (status != SG_OK && status != SG_CONTRADICTION) {
        walk->requirements.count = first;
        sg_fail_again(walk->work);
    }
    return status == SG_OK;
}

bool sg_under(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data) {
    size_t first = walk->requirements.count, made = walk->made.count;
    bool ends = sg_in_case(walk, condition, body, data);
    for (; made < walk->made.count; made++)
        walk->made.items[made].when = sg_and(condition, walk->made.items[made].when);
    sg_requirements inner = sg_take_requirements(walk, first);
    for (size_t i = 0; i < inner.count; i++) {
        sg_requirement next = inner.items[i];
        next.truth = sg_or(sg_not(condition), next.truth);
        next.meant = sg_or(sg_not(condition), next.meant);
        sg_add_requirement(walk, next);
    }
    return ends;
}

static bool attempt(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data,
                    const bool *stands) {
    size_t first = walk->requirements.count, said = walk->said.count, made = walk->made.count;
    bool wanted_split = walk->wants_split, had_lost = walk->has_lost_tensors;
    walk->wants_split = false;
    bool ends = sg_in_case(walk, condition, body, data);
    bool is_kept = *stands && !walk->wants_split;
    walk->wants_split = wanted_split;
    sg_requirements inner = sg_take_requirements(walk, first);
    if (!is_kept) {
        walk->has_lost_tensors = had_lost;
        walk->said.count = said;
        walk->made.count = made;
        return false;
    }
    for (size_t i = 0; i < inner.count; i++)
        sg_add_requirement(walk, inner.items[i]);
    if (!ends)
        sg_fail(walk->work, SG_CONTRADICTION, "what follows is never reached");
    return true;
}

bool sg_tentatively(sg_walk *walk, sg_walk_body *body, void *data, const bool *stands) {
    return attempt(walk, sg_size_truth(walk->sizes, true), body, data, stands);
}

void sg_dry_run(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data) {
    attempt(walk, condition, body, data, &(bool){false});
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
