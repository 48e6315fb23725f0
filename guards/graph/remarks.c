/* What a walk says of nodes, beside its guards. Every other part of a walk builds on this one. */
#include "guards/graph/state.h"

enum {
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

sg_origin sg_origin_of_node(const sg_node *node) {
    sg_source_line place = node->locate ? node->locate(node) : (sg_source_line){0};
    return (sg_origin){node->name, node->op, place.file, .line = place.line};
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

void sg_export_remarks(sg_walk *walk) {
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
