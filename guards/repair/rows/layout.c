/* Finds the layouts. A Reshape leaves a choice: where the batch was 1, the rows may lie on any axis
 * of 1 at their place, or join the axis before or after it. So each value gets all that can reach
 * it, those that some node cannot take are struck, and the likeliest that is left is chosen. */
#include "guards/repair/rows/rows.h"

#include "guards/base/terms.h"

sg_row_value *sg_row_value_of(sg_rows *self, const char *name) {
    sg_row_value *value = sg_names_get(&self->values, name);
    const sg_tensor *tensor = value ? NULL : sg_seen(self->survey, name);
    if (tensor) {
        value = SG_NEW(self->work, sg_row_value, 1);
        *value = (sg_row_value){name, .tensor = tensor};
        sg_names_set(self->work, &self->values, name, value);
    }
    return value;
}

static bool same_size(sg_size a, sg_size b) {
    int64_t number;
    return a == b || (!(sg_size_constant(a, &number) && sg_size_constant(b, &number)) &&
                      sg_size_proved(sg_eq(a, b)));
}

/* NULL unless `part` divides `whole` at every size. */
static sg_size quotient_of(sg_size whole, sg_size part) {
    if (sg_size_is(part, 1) || whole == part)
        return whole == part ? sg_add(sg_mul(whole, 0), 1) : whole;
    sg_size quotient = sg_size_proved(sg_gt(part, 0)) ? sg_div(whole, part) : NULL;
    return quotient && sg_mul(quotient, part) == whole ? quotient : NULL;
}

static bool has_layout(const sg_row_layouts *layouts, sg_row_layout layout) {
    for (size_t i = 0; i < layouts->count; i++)
        if (layouts->items[i].axis == layout.axis &&
            same_size(layouts->items[i].outer, layout.outer))
            return true;
    return false;
}

bool sg_natural_layout(const sg_rows *self, const sg_row_link *link, sg_row_layout layout,
                       sg_row_layout *result) {
    const sg_onnx_node *node = &link->node->node;
    const sg_tensor *from = link->from->tensor, *to = link->to->tensor;
    bool adds = sg_is_op(node, "Unsqueeze");
    uint64_t axes;
    if (sg_is_op(node, "Flatten")) {
        size_t cut = sg_axis_from(sg_integer_of(node, "axis", 1), from->rank);
        *result = (sg_row_layout){
            layout.axis >= cut,
            sg_mul(sg_extent_between(from, layout.axis >= cut ? cut : 0, layout.axis),
                   layout.outer)};
        return true;
    }
    if (sg_is_op(node, "Reshape") ||
        !sg_listed_axes(self->survey, node, 1, "axes", (adds ? to : from)->rank, &axes) || !axes)
        return false;
    *result = layout;
    for (size_t axis = 0; axis < SG_MAX_RANK; axis++) {
        if (axes >> axis & 1 && adds && axis <= result->axis)
            result->axis++;
        else if (axes >> axis & 1 && !adds && axis < layout.axis)
            result->axis--;
    }
    return adds || !(axes >> layout.axis & 1);
}

/* An axis of the rows' own is the likeliest, and the last axis, which mostly holds channels, the
 * least likely. */
static int rank_of(const sg_rows *self, const sg_tensor *tensor, sg_row_layout layout) {
    if (sg_size_is(tensor->dims[layout.axis], self->old_count))
        return 0;
    return layout.axis + 1 == tensor->rank ? 3 : sg_size_is(layout.outer, 1) ? 1 : 2;
}

/* The order of the elements stays, so the rows must come after as many blocks as before. */
static sg_row_layouts layouts_by_order(const sg_rows *self, const sg_row_link *link,
                                       sg_row_layout layout) {
    const sg_tensor *from = link->from->tensor, *to = link->to->tensor;
    sg_row_layouts all = {0}, sorted = {0};
    sg_row_layout natural;
    bool is_natural = sg_natural_layout(self, link, layout, &natural);
    if (is_natural)
        SG_PUSH(self->work, sorted, natural);
    /* Rows whose axis is dropped may move to another axis of 1, but not join a longer one. */
    bool is_dropped = !is_natural && sg_is_op(&link->node->node, "Squeeze") &&
                      sg_size_is(from->dims[layout.axis], 1);
    sg_size blocks = sg_mul(sg_extent_between(from, 0, layout.axis), layout.outer),
            before = sg_number(to->maker, 1);
    for (size_t axis = 0; axis < to->rank; before = sg_mul(before, to->dims[axis++])) {
        sg_size outer = quotient_of(blocks, before);
        if (outer && quotient_of(to->dims[axis], sg_mul(outer, self->old_count)))
            SG_PUSH(self->work, all, (sg_row_layout){axis, outer});
    }
    for (int rank = 0; rank <= (is_dropped ? 0 : 3); rank++)
        for (size_t i = 0; i < all.count; i++)
            if (rank_of(self, to, all.items[i]) == rank && !has_layout(&sorted, all.items[i]))
                SG_PUSH(self->work, sorted, all.items[i]);
    return sorted;
}

/* The layouts that the link's result may have, the likeliest first, until the next call for it.
 * Indices pick within a row only if it has several entries to pick from. Picking whole rows is
 * mixing them. */
static sg_row_layouts layouts_after(const sg_rows *self, sg_row_link *link, sg_row_layout layout) {
    sg_row_layouts layouts = {0};
    if (link->map.kind == SG_BY_ORDER) {
        if (link->asked.outer != layout.outer || link->asked.axis != layout.axis)
            link->answer = layouts_by_order(self, link, layout);
        link->asked = layout;
        return link->answer;
    }
    int axis = link->map.to[layout.axis];
    if (axis == SG_MIXED)
        return layouts;
    sg_size own = link->from->tensor->dims[layout.axis];
    bool passes = link->map.picked == (int)layout.axis && sg_is_op(&link->node->node, "Gather")
                      ? sg_size_is(layout.outer, 1) && !sg_size_is(own, self->old_count)
                      : same_size(own, link->to->tensor->dims[axis]);
    link->asked = (sg_row_layout){(size_t)axis, layout.outer};
    return passes ? (sg_row_layouts){&link->asked, 1, 0} : layouts;
}

static void add_link(sg_rows *self, sg_draft_node *node, size_t operand, sg_row_value *from,
                     sg_row_value *to, sg_axis_map map) {
    if (!from || !to || map.kind == SG_NOT_READ)
        return;
    sg_row_link *link = SG_NEW(self->work, sg_row_link, 1);
    *link = (sg_row_link){node, operand, from, to, .map = map};
    SG_PUSH(self->work, self->links, link);
    SG_PUSH(self->work, from->links, link);
    if (to != from)
        SG_PUSH(self->work, to->links, link);
}

/* The axes stay, but that `gap` is added (`by` is 1) or taken out (-1). */
static void pass(sg_rows *self, sg_draft_node *node, size_t operand, const char *from,
                 const char *to, size_t gap, int by) {
    sg_axis_map map = {.picked = SG_MIXED};
    for (size_t axis = 0; axis < SG_MAX_RANK; axis++)
        map.to[axis] = (int16_t)(axis < gap              ? (int)axis
                                 : by < 0 && axis == gap ? SG_MIXED
                                                         : (int)axis + by);
    add_link(self, node, operand, sg_row_value_of(self, from), sg_row_value_of(self, to), map);
}

static size_t scanned_axis(sg_rows *self, const sg_onnx_node *node, const char *attribute,
                           size_t index, const char *name) {
    const sg_onnx_attribute *axes = sg_find_attribute(&node->attributes, attribute);
    const sg_row_value *value = sg_row_value_of(self, name);
    return axes && value && index < axes->integers.count
               ? sg_axis_from(axes->integers.items[index], value->tensor->rank)
               : 0;
}

static void link_loop(sg_rows *self, sg_draft_node *loop) {
    const sg_onnx_node *node = &loop->node;
    const sg_onnx_graph *body = &sg_branch_of(node, "body")->graph;
    bool is_scan = sg_is_op(node, "Scan");
    size_t first = is_scan ? 0 : 2,
           carried = node->inputs.count - first - (size_t)sg_integer_of(node, "num_scan_inputs", 0);
    for (size_t i = first; i < node->inputs.count; i++) {
        const char *name = node->inputs.items[i];
        bool is_carried = i - first < carried;
        pass(self, loop, i, name, body->inputs.items[i]->name,
             is_carried ? 0 : scanned_axis(self, node, "scan_input_axes", i - carried, name),
             is_carried ? 0 : -1);
    }
    for (size_t i = 0; i < node->outputs.count && i + !is_scan < body->outputs.count; i++) {
        const char *inner = body->outputs.items[i + !is_scan]->name,
                   *outer = node->outputs.items[i];
        pass(self, loop, SIZE_MAX, inner, outer,
             i < carried ? 0 : scanned_axis(self, node, "scan_output_axes", i - carried, outer),
             i >= carried);
        if (i >= carried)
            continue;
        pass(self, loop, SIZE_MAX, inner, body->inputs.items[first + i]->name, 0, 0);
        pass(self, loop, first + i, node->inputs.items[first + i], outer, 0, 0);
    }
}

static bool has_rule_for_subgraphs(const sg_rows *self, const sg_onnx_node *node) {
    return sg_is_among(node, " If Loop ") ||
           (sg_is_op(node, "Scan") && self->job->draft->opset >= 9);
}

static void link_node(sg_rows *self, sg_draft_node *draft_node) {
    const sg_onnx_node *node = &draft_node->node;
    if (!sg_has_run(self->survey, node))
        return;
    if (sg_is_op(node, "If")) {
        for (size_t i = 0; i < node->attributes.count; i++)
            for (size_t j = 0; node->attributes.items[i]->graph && j < node->outputs.count; j++)
                pass(self, draft_node, SIZE_MAX,
                     node->attributes.items[i]->graph->outputs.items[j]->name,
                     node->outputs.items[j], 0, 0);
    } else if (has_rule_for_subgraphs(self, node)) {
        link_loop(self, draft_node);
    } else {
        for (size_t j = 0; j < node->outputs.count; j++) {
            sg_row_value *to = sg_row_value_of(self, node->outputs.items[j]);
            for (size_t i = 0; to && i < node->inputs.count; i++) {
                sg_row_value *from = sg_row_value_of(self, node->inputs.items[i]);
                if (from)
                    add_link(self, draft_node, i, from, to,
                             sg_map_axes(self->survey, node, i, j, self->old_count));
            }
        }
    }
}

static void enqueue(sg_rows *self, sg_row_value *value) {
    if (!value->is_queued)
        SG_PUSH(self->work, self->queue, value);
    value->is_queued = true;
}

/* Visits each link of each queued value, until none changes. */
static void drain(sg_rows *self, void (*visit)(sg_rows *, sg_row_link *, const sg_row_value *)) {
    for (size_t i = 0; i < self->queue.count; i++) {
        sg_row_value *value = self->queue.items[i];
        value->is_queued = false;
        for (size_t j = 0; j < value->links.count; j++) {
            sg_tick(self->work, 4);
            if (!value->links.items[j]->is_broken)
                visit(self, value->links.items[j], value);
        }
    }
    self->queue.count = 0;
}

static void add_layout(sg_rows *self, sg_row_value *value, sg_row_layout layout) {
    if (has_layout(&value->layouts, layout) || value->layouts.count >= SG_MAX_RANK)
        return;
    SG_PUSH(self->work, value->layouts, layout);
    enqueue(self, value);
}

static void spread(sg_rows *self, sg_row_link *link, const sg_row_value *changed) {
    for (size_t i = 0; link->from == changed && i < changed->layouts.count; i++) {
        sg_row_layouts after = layouts_after(self, link, changed->layouts.items[i]);
        for (size_t j = 0; j < after.count; j++)
            add_layout(self, link->to, after.items[j]);
    }
}

static void mixes(sg_rows *self, const sg_onnx_node *node, const char *how) {
    sg_obstacle *obstacle =
        sg_obstruct(self->job, sg_place_of(self->job, node), SG_MIXES_ROWS, "%s", how);
    sg_suggest(self->job, obstacle, "--batch none");
}

/* The rows go on past an obstacle where they can, so that the next is found too. */
static void break_link(sg_rows *self, sg_row_link *link) {
    const sg_tensor *from = link->from->tensor, *to = link->to->tensor;
    sg_row_layout layout = link->from->layouts.items[0];
    link->is_broken = true;
    if (link->map.kind == SG_NOT_KNOWN)
        sg_obstruct(self->job, sg_place_of(self->job, &link->node->node), SG_NO_RULE,
                    "has no rule that shows whether it keeps the rows apart");
    else
        mixes(self, &link->node->node,
              sg_format(self->work, "mixes the rows, which lie along axis %zu of %s", layout.axis,
                        sg_sizes_text(self->survey, sg_shape_of(from))));
    if (!sg_has_rows(link->to) && from->rank == to->rank &&
        from->dims[layout.axis] == to->dims[layout.axis])
        add_layout(self, link->to, layout);
}

static void keep_only(sg_rows *self, sg_row_value *value, const sg_row_layouts *kept) {
    size_t count = 0;
    for (size_t i = 0; i < value->layouts.count; i++)
        if (has_layout(kept, value->layouts.items[i]))
            value->layouts.items[count++] = value->layouts.items[i];
    if (count < value->layouts.count)
        enqueue(self, value);
    value->layouts.count = count;
}

static void narrow(sg_rows *self, sg_row_link *link, const sg_row_value *changed) {
    (void)changed;
    if (link->from->layouts.count == 1 && link->to->layouts.count == 1) {
        sg_row_layouts after = layouts_after(self, link, link->from->layouts.items[0]);
        if (has_layout(&after, link->to->layouts.items[0]))
            return;
    }
    sg_row_layouts from = {0}, to = {0};
    for (size_t i = 0; i < link->from->layouts.count; i++) {
        sg_row_layouts after = layouts_after(self, link, link->from->layouts.items[i]);
        size_t before = to.count;
        for (size_t j = 0; j < after.count; j++)
            if (has_layout(&link->to->layouts, after.items[j]))
                SG_PUSH(self->work, to, after.items[j]);
        if (to.count > before)
            SG_PUSH(self->work, from, link->from->layouts.items[i]);
    }
    if (from.count) {
        keep_only(self, link->from, &from);
        keep_only(self, link->to, &to);
    } else if (sg_has_rows(link->from)) {
        break_link(self, link);
    }
}

static void start_at_inputs(sg_rows *self) {
    const sg_scope *scope = self->job->wanted.scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        sg_row_value *value = sg_row_value_of(self, scope->inputs.items[i].name);
        for (size_t axis = 0; value && axis < value->tensor->rank; axis++) {
            const sg_term *dim = scope->inputs.items[i].dims[axis];
            if (dim->op == SG_SYMBOL && sg_is_batch(self->job, dim->index))
                add_layout(self, value, (sg_row_layout){axis, sg_number(value->tensor->maker, 1)});
        }
    }
}

/* An output that names the batch on an axis means to have it there. */
static void heed_outputs(sg_rows *self) {
    const sg_onnx_values *outputs = &self->job->draft->old->graph->outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const sg_onnx_shape *shape = sg_declared_shape(outputs->items[i]);
        sg_row_value *value = sg_row_value_of(self, outputs->items[i]->name);
        sg_row_layouts named = {0};
        for (size_t j = 0;
             shape && value && j < value->layouts.count && shape->dims.count == value->tensor->rank;
             j++) {
            const char *name = shape->dims.items[value->layouts.items[j].axis]->name;
            const sg_term *size = name ? sg_names_get(&self->job->start.sizes, name) : NULL;
            if (size && size->op == SG_SYMBOL && sg_is_batch(self->job, size->index))
                SG_PUSH(self->work, named, value->layouts.items[j]);
        }
        if (named.count)
            keep_only(self, value, &named);
    }
    drain(self, narrow);
}

static bool is_output(const sg_rows *self, const sg_row_value *value) {
    const sg_onnx_values *outputs = &self->job->draft->model.graph->outputs;
    for (size_t i = 0; i < outputs->count; i++)
        if (strcmp(outputs->items[i]->name, value->name) == 0)
            return true;
    return false;
}

/* Any choice gives each row the right elements, but an output's shape is seen by the caller. */
static void choose(sg_rows *self, sg_row_link *link) {
    if (link->is_broken || !sg_has_rows(link->from) || link->to->layouts.count < 2)
        return;
    sg_row_layouts after = layouts_after(self, link, link->from->layouts.items[0]), left = {0};
    for (size_t i = 0; i < after.count; i++)
        if (has_layout(&link->to->layouts, after.items[i]))
            SG_PUSH(self->work, left, after.items[i]);
    if (!left.count)
        return;
    const sg_tensor *to = link->to->tensor;
    if (left.count > 1 && sg_is_op(&link->node->node, "Reshape") &&
        rank_of(self, to, left.items[0]) && rank_of(self, to, left.items[1]) < 3 &&
        is_output(self, link->to))
        sg_obstruct(self->job, sg_place_of(self->job, &link->node->node), SG_SEVERAL_READINGS,
                    "gives the output %s, in which the rows may join axis %zu or axis %zu",
                    sg_sizes_text(self->survey, sg_shape_of(to)), left.items[0].axis,
                    left.items[1].axis);
    left.count = 1;
    keep_only(self, link->to, &left);
    drain(self, narrow);
}

/* The caller looks for the rows on an axis that had their number, and would find them dealt out. */
static void refuse_interleaving(sg_rows *self, const char *output) {
    const sg_row_value *value = sg_row_value_of(self, output);
    const sg_onnx_node *maker = sg_names_get(&self->job->draft->makers, output);
    if (!maker || !sg_has_rows(value) || sg_size_is(value->layouts.items[0].outer, 1))
        return;
    for (size_t axis = 0; axis < value->layouts.items[0].axis; axis++)
        if (sg_size_is(value->tensor->dims[axis], self->old_count))
            mixes(self, maker,
                  sg_format(
                      self->work,
                      "gives the output %s, in which the rows would be interleaved along axis %zu",
                      sg_sizes_text(self->survey, sg_shape_of(value->tensor)),
                      value->layouts.items[0].axis));
}

static bool reads_rows(sg_rows *self, const sg_onnx_node *node) {
    for (size_t i = 0; i < node->inputs.count; i++)
        if (sg_has_rows(sg_row_value_of(self, node->inputs.items[i])))
            return true;
    for (size_t i = 0; i < node->attributes.count; i++) {
        const sg_onnx_graph *graph = node->attributes.items[i]->graph;
        for (size_t j = 0; graph && j < graph->nodes.count; j++)
            if (reads_rows(self, graph->nodes.items[j]))
                return true;
    }
    return false;
}

/* A sequence, a condition and a count of rounds have no layout that could hold rows. */
static void refuse_other_uses(sg_rows *self, const sg_onnx_node *node) {
    const sg_draft_graph *body = sg_is_op(node, "Loop") ? sg_branch_of(node, "body") : NULL;
    size_t deciding = sg_is_op(node, "If") ? 1 : body ? 2 : 0;
    bool has_rows = reads_rows(self, node);
    bool decides = body && sg_has_rows(sg_row_value_of(self, body->graph.outputs.items[0]->name));
    for (size_t i = 0; i < deciding; i++)
        decides |= sg_has_rows(sg_row_value_of(self, sg_operand_name(node, i)));
    if (sg_is_among(node,
                    " RandomNormal RandomUniform RandomNormalLike RandomUniformLike Bernoulli ") &&
        !has_rows && sg_has_run(self->survey, node) && !sg_is_kept(self->job, node->name))
        sg_suggest(self->job,
                   sg_obstruct(self->job, sg_place_of(self->job, node), SG_MADE_FOR_EXAMPLE,
                               "would draw the same numbers for every row"),
                   "--keep %s", sg_shell_word(self->work, node->name));
    if (decides)
        mixes(self, node, "lets the data of one row decide what runs for all");
    for (size_t i = 0; has_rows && sg_has_run(self->survey, node) && i < node->outputs.count; i++)
        if (*node->outputs.items[i] && !sg_seen(self->survey, node->outputs.items[i]))
            sg_obstruct(self->job, sg_place_of(self->job, node), SG_NO_RULE,
                        "gives a result in which the rows cannot be followed");
    if (has_rows && sg_is_among(node, " Scan SequenceMap ") && !has_rule_for_subgraphs(self, node))
        sg_obstruct(self->job, sg_place_of(self->job, node), SG_NO_RULE,
                    "has no rule that shows whether it keeps the rows apart");
}

void sg_lay_out_rows(sg_rows *self) {
    for (size_t i = 0; i < self->nodes.count; i++)
        link_node(self, self->nodes.items[i]);
    start_at_inputs(self);
    drain(self, spread);
    for (size_t i = 0; i < self->links.count; i++) {
        sg_row_link *link = self->links.items[i];
        if (sg_has_rows(link->from) && !sg_has_rows(link->to)) {
            break_link(self, link);
            drain(self, spread);
        }
    }
    for (size_t i = 0; i < self->links.count; i++)
        if (sg_has_rows(self->links.items[i]->from))
            enqueue(self, self->links.items[i]->from);
    drain(self, narrow);
    heed_outputs(self);
    for (size_t i = 0; i < self->links.count; i++)
        choose(self, self->links.items[i]);
    for (size_t i = 0; i < self->nodes.count; i++)
        refuse_other_uses(self, &self->nodes.items[i]->node);
    const sg_onnx_values *outputs = &self->job->draft->model.graph->outputs;
    for (size_t i = 0; i < outputs->count; i++)
        refuse_interleaving(self, outputs->items[i]->name);
}
