/* Writes the new operands into the draft. */
#include "guards/repair/sizes/sizes.h"

static bool is_idle(const sg_size_edit *edit) {
    for (size_t i = 0; i < edit->sizes.count; i++) {
        int64_t example;
        sg_size old = sg_known_element(edit->old, sg_number(edit->old->maker, (int64_t)i));
        if (edit->sizes.items[i] != old &&
            !(sg_size_is_real(old) && sg_size_constant(edit->sizes.items[i], &example)))
            return false;
    }
    return !edit->is_cut;
}

static bool apply_edit(sg_freeing *self, const sg_size_edit *edit) {
    sg_draft *draft = self->job->draft;
    sg_onnx_node *node = &edit->node->node;
    if (edit->from.items)
        return sg_reshape_instead(self->survey, edit->node, edit->from, edit->sizes);
    const char *old = node->inputs.items[edit->operand];
    const char *name = edit->is_cut
                           ? sg_add_slice(draft, &edit->node->before, old, edit->axis, 0, 1)
                           : sg_build_tensor(self->survey, edit->sizes, edit->old);
    if (!name)
        return false;
    if (edit->is_inverted)
        name = sg_add_node(draft, &edit->node->before, "Reciprocal", SG_NAMES(name), NULL, 0);
    sg_set_operand(draft, edit->node, edit->operand, name);
    sg_shape items;
    if (edit->is_cut)
        sg_note_change(self->job, SG_REPEATED, node,
                       sg_format(self->work, "%s %s", old,
                                 sg_sizes_text(self->survey, sg_shape_of(edit->old))),
                       sg_format(self->work, "the same along all of axis %zu", edit->axis));
    else
        sg_note_change(self->job, SG_NEW_OPERAND, node,
                       sg_known_items(edit->old, &items) ? sg_sizes_text(self->survey, items) : old,
                       sg_format(self->work, "%s%s", edit->is_inverted ? "1/" : "",
                                 sg_sizes_text(self->survey, edit->sizes)));
    return true;
}

/* A node in a loop runs several times, and each time must ask for the same. */
void sg_apply_edits(sg_freeing *self) {
    sg_names done = {0};
    for (size_t i = 0; i < self->edits.count; i++) {
        sg_size_edit *edit = &self->edits.items[i];
        for (size_t j = 0; j < edit->sizes.count; j++)
            edit->sizes.items[j] = sg_as_settled(self, edit->sizes.items[j]);
        for (size_t j = 0; j < edit->from.count; j++)
            edit->from.items[j] = sg_as_settled(self, edit->from.items[j]);
        const char *key =
            sg_format(self->work, "%p %zu %zu", (void *)edit->node, edit->operand, edit->axis);
        const char *text = sg_sizes_text(self->survey, edit->sizes),
                   *earlier = sg_names_get(&done, key);
        const sg_sighting *operand =
            sg_names_get(&self->survey->sightings, edit->node->node.inputs.items[edit->operand]);
        bool varies = !edit->is_cut && operand && operand->value_varies && operand->tensor->items;
        sg_names_set(self->work, &done, key, text);
        if (earlier ? strcmp(earlier, text) != 0
                    : !is_idle(edit) && (varies || !apply_edit(self, edit)))
            sg_obstruct(self->job, sg_place_of(self->job, &edit->node->node), SG_NO_RULE,
                        "needs sizes that cannot be computed from those of the inputs");
    }
}
