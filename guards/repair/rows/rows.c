/* Writes the new count of rows into the operands that hold the old one. */
#include "guards/repair/rows/rows.h"

static sg_size inner_of(const sg_rows *self, const sg_tensor *tensor, sg_row_layout layout) {
    return sg_div(tensor->dims[layout.axis], sg_mul(layout.outer, self->old_count));
}

static sg_shape shape_with_rows(const sg_rows *self, const sg_tensor *tensor,
                                sg_row_layout layout) {
    sg_shape shape = sg_shape_of(tensor);
    shape.items[layout.axis] =
        sg_mul(sg_div(tensor->dims[layout.axis], self->old_count), self->count);
    return shape;
}

static sg_shape new_shape(const sg_rows *self, const sg_row_value *value) {
    return shape_with_rows(self, value->tensor, value->layouts.items[0]);
}

/* Sizes that differ from one round of a loop to the next have no one formula. */
static bool is_steady(const sg_rows *self, const sg_row_value *value) {
    const sg_sighting *known = sg_names_get(&self->survey->sightings, value->name);
    return !known->rank_varies && !known->varying_axes;
}

static void cannot_write(sg_rows *self, const sg_onnx_node *node) {
    sg_obstruct(self->job, sg_place_of(self->job, node), SG_NO_RULE,
                "needs sizes that cannot be computed from those of the inputs");
}

static sg_shape ones(const sg_tensor *tensor, size_t count) {
    sg_shape list = {SG_NEW(tensor->maker->work, sg_size, count + 1), count, count};
    for (size_t i = 0; i < count; i++)
        list.items[i] = sg_number(tensor->maker, 1);
    return list;
}

static const char *add_with_list(sg_rows *self, sg_draft_node *node, const char *op,
                                 const char *input, sg_shape list) {
    const char *operand = input ? sg_build_list(self->survey, list) : NULL;
    return operand
               ? sg_add_node(self->job->draft, &node->before, op, SG_NAMES(input, operand), NULL, 0)
               : NULL;
}

/* The part of the first row, once for each new row. NULL if it cannot be built. */
static const char *repeat_for_rows(sg_rows *self, const sg_row_link *link, sg_row_layout layout) {
    sg_draft_node *node = link->node;
    const sg_tensor *tensor = link->from->tensor;
    const char *name = link->from->name;
    sg_shape apart = sg_shape_of(tensor);
    sg_size inner = inner_of(self, tensor, layout);
    bool has_blocks = !sg_size_is(layout.outer, 1);
    size_t axis = layout.axis + has_blocks;
    int64_t length;
    if (has_blocks) {
        apart.items[layout.axis] = layout.outer;
        sg_shape_insert(self->work, &apart, axis, sg_mul(inner, self->old_count));
        name = add_with_list(self, node, "Reshape", name, apart);
    }
    if (self->old_count > 1)
        name = name && sg_size_constant(inner, &length)
                   ? sg_add_slice(self->job->draft, &node->before, name, axis, 0, length)
                   : NULL;
    if (!has_blocks && link->map.broadcasts && sg_size_is(inner, 1))
        return name;
    sg_shape repeats = ones(tensor, apart.count);
    repeats.items[axis] = self->count;
    name = add_with_list(self, node, "Tile", name, repeats);
    return has_blocks
               ? add_with_list(self, node, "Reshape", name, shape_with_rows(self, tensor, layout))
               : name;
}

/* An operand without rows that runs along the rows of the result must have one part for each. */
static void serve_rows(sg_rows *self, const sg_row_link *link) {
    const sg_tensor *tensor = link->from->tensor;
    const sg_onnx_node *node = &link->node->node;
    sg_row_layout result = link->to->layouts.items[0], layout = {0, result.outer};
    while (layout.axis < tensor->rank &&
           (link->map.to[layout.axis] != (int)result.axis || link->map.kind != SG_BY_AXES))
        layout.axis++;
    bool is_table = (int)layout.axis == link->map.picked && !sg_is_op(node, "ScatterND");
    if (layout.axis == tensor->rank || is_table ||
        (link->map.broadcasts && sg_size_is(tensor->dims[layout.axis], 1)))
        return;
    if (link->operand != SIZE_MAX &&
        strcmp(node->inputs.items[link->operand], link->from->name) != 0)
        return;
    const char *shape = sg_sizes_text(self->survey, sg_shape_of(tensor));
    if (link->operand == SIZE_MAX ||
        !sg_size_proved(sg_eq(tensor->dims[layout.axis], link->to->tensor->dims[result.axis])) ||
        !sg_is_same_in_each_row(self, link->from->name, layout)) {
        sg_obstruct(self->job, sg_place_of(self->job, node), SG_MADE_FOR_EXAMPLE,
                    "takes `%s`, of shape %s, which is not shown to be the same for each row",
                    link->from->name, shape);
        return;
    }
    const char *key =
        sg_format(self->work, "%p %zu %p %d %s", (void *)link->node->graph, layout.axis,
                  (const void *)layout.outer, link->map.broadcasts, link->from->name);
    const char *name = sg_names_get(&self->repeated, key);
    name = name ? name : is_steady(self, link->from) ? repeat_for_rows(self, link, layout) : NULL;
    if (!name) {
        cannot_write(self, node);
        return;
    }
    sg_names_set(self->work, &self->repeated, key, name);
    sg_set_operand(self->job->draft, link->node, link->operand, name);
    sg_note_change(self->job, SG_REPEATED, node,
                   sg_format(self->work, "%s %s", link->from->name, shape),
                   sg_sizes_text(self->survey, shape_with_rows(self, tensor, layout)));
}

/* 0, `step`, 2*`step`... for each row, along `axis` of a tensor of this rank. */
static const char *row_offsets(sg_rows *self, sg_draft_node *node, const sg_tensor *indices,
                               size_t axis, sg_size step) {
    sg_draft *draft = self->job->draft;
    const sg_tensor *scalar = sg_tensor_new(indices->maker, indices->type, SG_SCALAR);
    const char *zero =
        sg_build_tensor(self->survey, SG_SHAPE(sg_number(indices->maker, 0)), scalar);
    const char *end = sg_build_tensor(self->survey, SG_SHAPE(sg_mul(step, self->count)), scalar);
    const char *stride = sg_build_tensor(self->survey, SG_SHAPE(step), scalar);
    sg_shape shape = ones(indices, indices->rank);
    shape.items[axis] = sg_number(indices->maker, -1);
    return end && stride && draft->opset >= 11
               ? add_with_list(self, node, "Reshape",
                               sg_add_node(draft, &node->before, "Range",
                                           SG_NAMES(zero, end, stride), NULL, 0),
                               shape)
               : NULL;
}

static const char *add_pair(sg_rows *self, sg_draft_node *node, const char *op, const char *a,
                            const char *b) {
    return a && b ? sg_add_node(self->job->draft, &node->before, op, SG_NAMES(a, b), NULL, 0)
                  : NULL;
}

/* A list with `first`, and `rest` for each other part of a position. */
static const char *by_column(sg_rows *self, int64_t depth, int64_t first, int64_t rest) {
    sg_integers list = {0};
    while ((int64_t)list.count < depth)
        SG_PUSH(self->work, list, list.count ? rest : first);
    return sg_add_list(self->job->draft, list);
}

/* Each row's indices move on to that row's part of the data. One that counts from the back of the
 * old data is first made to count from the front. */
static void offset_indices(sg_rows *self, const sg_row_link *link) {
    sg_draft_node *node = link->node;
    const sg_row_value *value = sg_row_value_of(self, node->node.inputs.items[1]);
    if (!value)
        return;
    const sg_tensor *indices = value->tensor;
    bool is_flat = sg_is_op(&node->node, "Gather");
    size_t axis = is_flat ? link->to->layouts.items[0].axis - (size_t)link->map.picked : 0;
    sg_size step = is_flat ? inner_of(self, link->from->tensor, link->from->layouts.items[0])
                           : sg_number(indices->maker, 1);
    int64_t depth = 1;
    if (!is_flat)
        sg_size_constant(indices->dims[indices->rank - 1], &depth);
    const char *name = value->name;
    if (self->old_count > 1 &&
        (sg_has_rows(value) || !sg_indices_follow_rows(self, indices, axis, step, depth))) {
        sg_obstruct(self->job, sg_place_of(self->job, &node->node), SG_MIXES_ROWS,
                    "has indices that are not shown to stay within each row");
        return;
    }
    if (self->old_count > 1)
        name = sg_add_slice(self->job->draft, &node->before, name, axis, 0, 1);
    const char *offsets = row_offsets(self, node, indices, axis, step);
    if (is_flat) {
        name = add_pair(self, node, "Mod", name,
                        sg_build_tensor(self->survey, SG_SHAPE(step),
                                        sg_tensor_new(indices->maker, indices->type, SG_SCALAR)));
    } else {
        name = add_pair(self, node, "Mul", name, by_column(self, depth, 0, 1));
        offsets = add_pair(self, node, "Mul", offsets, by_column(self, depth, 1, 0));
    }
    if (!(name = add_pair(self, node, "Add", name, offsets)) || !is_steady(self, link->from)) {
        cannot_write(self, &node->node);
        return;
    }
    sg_set_operand(self->job->draft, node, 1, name);
    sg_note_change(self->job, SG_NEW_OPERAND, &node->node,
                   sg_format(self->work, "the indices %s", value->name),
                   "the same within each row");
}

/* The operands keep their old values, which may be right still. */
static bool target_stays(sg_rows *self, const sg_row_link *link, sg_shape from, sg_shape to) {
    const sg_onnx_node *node = &link->node->node;
    sg_row_layout natural, chosen = link->to->layouts.items[0];
    sg_shape target;
    if (!sg_is_op(node, "Reshape"))
        return sg_natural_layout(self, link, link->from->layouts.items[0], &natural) &&
               natural.axis == chosen.axis;
    if (!sg_known_items(sg_seen(self->survey, node->inputs.items[1]), &target))
        return false;
    for (size_t i = 0; i < target.count; i++) {
        bool copies = sg_size_is(target.items[i], 0) && !sg_integer_of(node, "allowzero", 0) &&
                      i < from.count;
        if (!sg_size_is(target.items[i], -1) &&
            (copies ? from.items[i] : target.items[i]) != to.items[i])
            return false;
    }
    return true;
}

static void reshape_rows(sg_rows *self, const sg_row_link *link) {
    sg_shape from = new_shape(self, link->from), to = new_shape(self, link->to);
    if (target_stays(self, link, from, to))
        sg_amend_change(self->job, &link->node->node, sg_sizes_text(self->survey, to));
    else if (!is_steady(self, link->to) || !sg_reshape_instead(self->survey, link->node, from, to))
        cannot_write(self, &link->node->node);
}

/* The lists of sizes that Expand, Resize and AffineGrid take end with the result's last axis. */
static void resize_rows(sg_rows *self, const sg_row_link *link) {
    const sg_onnx_node *node = &link->node->node;
    bool expands = sg_is_op(node, "Expand");
    size_t operand = sg_is_op(node, "Resize") ? 3 : 1,
           back = link->to->tensor->rank - link->to->layouts.items[0].axis;
    const char *old_name = sg_operand_name(node, operand);
    sg_shape old, list = {0};
    if (!*old_name || sg_find_attribute(&node->attributes, "axes"))
        return;
    bool is_known = sg_known_items(sg_seen(self->survey, old_name), &old);
    if (is_known && (old.count < back || (expands && sg_size_is(old.items[old.count - back], 1))))
        return;
    const char *name = NULL;
    if (is_known &&
        !((const sg_sighting *)sg_names_get(&self->survey->sightings, old_name))->value_varies) {
        sg_shape_append(self->work, &list, old);
        list.items[old.count - back] =
            expands ? sg_number(link->to->tensor->maker, 1)
                    : new_shape(self, link->to).items[link->to->layouts.items[0].axis];
        name = sg_build_list(self->survey, list);
    }
    if (!name) {
        cannot_write(self, node);
        return;
    }
    sg_set_operand(self->job->draft, link->node, operand, name);
    sg_note_change(self->job, SG_NEW_OPERAND, node, sg_sizes_text(self->survey, old),
                   sg_sizes_text(self->survey, list));
}

/* A Slice that keeps all the old rows is to keep all the new ones. */
static void slice_rows(sg_rows *self, const sg_row_link *link) {
    const sg_onnx_node *node = &link->node->node;
    sg_slicing by_axis[SG_MAX_RANK];
    const sg_slicing *slice = &by_axis[link->from->layouts.items[0].axis];
    sg_shape old, ends = {0};
    if (!sg_read_slice(self->survey, node, link->from->tensor->rank, by_axis) || !slice->start ||
        sg_reaches_end(slice->end))
        return;
    sg_listed_sizes(self->survey, node, 2, "ends", &old);
    sg_shape_append(self->work, &ends, old);
    ends.items[slice->place] = sg_number(link->to->tensor->maker, INT32_MAX);
    const sg_sighting *known = sg_names_get(&self->survey->sightings, sg_operand_name(node, 2));
    const char *name =
        known && !known->value_varies ? sg_build_tensor(self->survey, ends, known->tensor) : NULL;
    if (name)
        sg_set_operand(self->job->draft, link->node, 2, name);
    else if (known)
        cannot_write(self, node);
    else
        sg_set_listed(self->job->draft, link->node, "ends", slice->place, INT32_MAX);
    sg_note_change(self->job, SG_NEW_OPERAND, node, sg_sizes_text(self->survey, old),
                   "the same, to the last row");
}

/* What is computed from the shape of a value with rows must stay what it was. */
static void keep_old_shape(sg_rows *self, sg_draft_node *node) {
    const sg_row_value *result = sg_row_value_of(self, node->node.outputs.items[0]);
    const sg_row_value *input = sg_row_value_of(self, node->node.inputs.items[0]);
    sg_shape items;
    if (!result || !sg_has_rows(input) || !result->counts_rows)
        return;
    const char *name = is_steady(self, input) && sg_known_items(result->tensor, &items)
                           ? sg_build_tensor(self->survey, items, result->tensor)
                           : NULL;
    if (name)
        sg_replace_operator(self->job->draft, node, "Identity", SG_NAMES(name));
    else
        cannot_write(self, &node->node);
}

static void write_rows(sg_rows *self) {
    for (size_t i = 0; i < self->links.count; i++) {
        sg_row_link *link = self->links.items[i];
        bool scatters = link->map.picked == 0 && sg_is_op(&link->node->node, "ScatterND") &&
                        sg_has_rows(link->to) && link->to->layouts.items[0].axis == 0;
        if (!link->is_broken && (scatters || sg_picks_rows(link)))
            offset_indices(self, link);
    }
    for (size_t i = 0; i < self->links.count; i++) {
        sg_row_link *link = self->links.items[i];
        if (link->is_broken || !sg_has_rows(link->to))
            continue;
        if (!sg_has_rows(link->from))
            serve_rows(self, link);
        else if (link->map.kind == SG_BY_ORDER)
            reshape_rows(self, link);
        else if (sg_is_among(&link->node->node, " Expand Resize AffineGrid "))
            resize_rows(self, link);
        else if (sg_is_op(&link->node->node, "Slice"))
            slice_rows(self, link);
    }
    for (size_t i = 0; i < self->nodes.count; i++)
        if (sg_is_among(&self->nodes.items[i]->node, " Shape Size "))
            keep_old_shape(self, self->nodes.items[i]);
}

/* A branch that is not taken at the old batch goes, unless the batch itself decides it. */
static void free_rows(sg_survey *survey) {
    sg_job *job = survey->job;
    sg_rows self = {job,
                    job->work,
                    survey,
                    job->example[job->batch].small,
                    survey->symbols.items[job->batch],
                    .nodes = sg_all_nodes(job->draft)};
    size_t before = job->result.obstacles.count;
    sg_lay_out_rows(&self);
    sg_follow_row_count(&self);
    if (job->result.obstacles.count > before)
        return;
    write_rows(&self);
    sg_take_settled_branches(survey);
}

/* After an obstacle the other sizes are not free, and the rows are followed at the example's. */
void sg_free_batch(sg_job *job) {
    bool is_unfinished = job->result.obstacles.count;
    sg_survey *survey = sg_survey_new(job);
    for (size_t i = 0; i < job->wanted.scope->symbols.count; i++)
        if (sg_is_batch(job, i) || (is_unfinished && job->is_baked[i]))
            sg_survey_at_example(survey, i);
    survey->finish = free_rows;
    survey->wants_one_path = true;
    sg_run_survey(survey);
    if (!is_unfinished)
        sg_require_proof(job, survey, &survey->contract);
}
