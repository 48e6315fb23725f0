/* What the values without rows hold: whether they are the same for each row, and whether they come
 * from the count of rows. */
#include "guards/repair/rows/rows.h"

#include "guards/formats/onnx/wire.h"

enum {
    MOST_COMPUTED_ELEMENTS = 1 << 14,
    DEEPEST_SOURCE = 32
};

/* The elements of one row that lie together, or 0 if that count is not a number. */
static size_t run_length(const sg_rows *self, const sg_tensor *tensor, sg_row_layout layout) {
    int64_t count, outer;
    return sg_size_constant(sg_extent_between(tensor, layout.axis, tensor->rank), &count) &&
                   sg_size_constant(layout.outer, &outer) && outer
               ? (size_t)(count / outer / self->old_count)
               : 0;
}

static bool stored_rows_are_same(sg_rows *self, const sg_onnx_tensor *stored,
                                 const sg_tensor *tensor, sg_row_layout layout) {
    ptrdiff_t count = sg_static_count(tensor, SG_MOST_NUMBERS);
    size_t run = run_length(self, tensor, layout), width = sizeof(int64_t);
    const char *bytes = NULL;
    if (count <= 0 || !run)
        return count == 0;
    if (tensor->type.kind != SG_OTHER_ELEMENTS) {
        sg_numbers numbers = self->job->draft->model.load(self->work, stored, (size_t)count);
        bytes = numbers.integers ? (const char *)numbers.integers : (const char *)numbers.reals;
    } else if (stored->raw.wire && !stored->is_external &&
               stored->raw.length % (size_t)count == 0) {
        bytes = sg_span_bytes(stored->raw);
        width = stored->raw.length / (size_t)count;
    }
    for (size_t i = 0; bytes && i < (size_t)count / run; i++)
        if (i % (size_t)self->old_count &&
            memcmp(bytes + i * run * width, bytes + (i - 1) * run * width, run * width) != 0)
            return false;
    return bytes;
}

/* A mask may be picked from a table at other places in each row, and still be the same. */
static bool computed_rows_are_same(const sg_rows *self, const sg_tensor *tensor,
                                   sg_row_layout layout) {
    ptrdiff_t count = sg_static_count(tensor, MOST_COMPUTED_ELEMENTS);
    int64_t run = (int64_t)run_length(self, tensor, layout), number;
    bool is_same = count > 0 && run && !tensor->from_data && sg_is_integral(tensor->type);
    for (int64_t i = run; is_same && i < count; i++) {
        sg_size own = sg_known_element(tensor, sg_number(tensor->maker, i));
        is_same = i / run % self->old_count == 0 ||
                  (sg_size_constant(own, &number) &&
                   own == sg_known_element(tensor, sg_number(tensor->maker, i - run)));
    }
    return is_same;
}

bool sg_indices_follow_rows(sg_rows *self, const sg_tensor *indices, size_t axis, sg_size step,
                            int64_t period) {
    ptrdiff_t count = sg_static_count(indices, MOST_COMPUTED_ELEMENTS);
    int64_t run =
        (int64_t)run_length(self, indices, (sg_row_layout){axis, sg_number(indices->maker, 1)});
    for (int64_t i = 0; run && i < count; i++) {
        if (i / run % self->old_count == 0)
            continue;
        sg_size own = sg_known_element(indices, sg_number(indices->maker, i));
        sg_size last = sg_known_element(indices, sg_number(indices->maker, i - run));
        sg_size growth = sg_sub(own, last);
        if (!growth || (i % period ? !sg_size_is(growth, 0) : growth != step))
            return false;
        if (i % period == 0 && i / run % self->old_count == 1 &&
            !sg_size_proved(sg_and(sg_ge(last, 0), sg_lt(last, step))))
            return false;
    }
    return count >= 0 && run;
}

/* The operator keeps the slices apart, so equal ones in each operand give equal results. */
static bool is_same(sg_rows *self, const char *name, sg_row_layout layout, unsigned depth) {
    sg_row_value *value = sg_row_value_of(self, name);
    const sg_onnx_tensor *stored = sg_stored(self->job->draft, name);
    const sg_onnx_node *maker = sg_names_get(&self->job->draft->makers, name);
    sg_tick(self->work, 8);
    if (stored)
        return stored_rows_are_same(self, stored, value->tensor, layout);
    if (!maker || !depth ||
        sg_is_among(maker, " If Loop Scan Bernoulli RandomNormalLike RandomUniformLike "))
        return false;
    if (sg_is_op(maker, "ConstantOfShape") || (sg_is_among(maker, " Gather GatherND ") &&
                                               computed_rows_are_same(self, value->tensor, layout)))
        return true;
    bool has_source = false;
    for (size_t i = 0; i < value->links.count; i++) {
        const sg_row_link *link = value->links.items[i];
        const sg_tensor *from = link->from->tensor;
        for (size_t axis = 0; link->to == value && axis < from->rank; axis++) {
            sg_row_layout own = {axis, layout.outer};
            if (link->map.kind == SG_BY_ORDER) {
                sg_size blocks =
                    sg_mul(sg_extent_between(value->tensor, 0, layout.axis), layout.outer);
                sg_size before = sg_extent_between(from, 0, axis);
                own.outer = sg_div(blocks, before);
                if (sg_mul(own.outer, before) != blocks ||
                    !sg_size_is(sg_mod(from->dims[axis], sg_mul(own.outer, self->old_count)), 0))
                    continue;
            } else if (link->map.to[axis] != (int)layout.axis || link->map.picked == (int)axis) {
                continue;
            }
            has_source = true;
            sg_size part =
                sg_div(value->tensor->dims[layout.axis], sg_mul(layout.outer, self->old_count));
            if (sg_size_is(from->dims[axis], 1) ||
                (sg_is_op(maker, "Tile") && sg_size_is(sg_mod(part, from->dims[axis]), 0)))
                continue;
            if ((link->map.kind != SG_BY_ORDER &&
                 from->dims[axis] != value->tensor->dims[layout.axis]) ||
                !is_same(self, link->from->name, own, depth - 1))
                return false;
        }
    }
    return has_source || sg_is_op(maker, "Expand");
}

bool sg_is_same_in_each_row(sg_rows *self, const char *name, sg_row_layout layout) {
    return self->old_count == 1 || is_same(self, name, layout, DEEPEST_SOURCE);
}

/* An operand that only gives the result its shape, which is written anew where there are rows. */
static bool is_shape_operand(const sg_onnx_node *node, size_t index) {
    return index == 1   ? sg_is_among(node, " Reshape Expand Tile AffineGrid CastLike ")
           : index == 3 ? sg_is_op(node, "Resize")
                        : index == 0 && sg_is_among(node, " ConstantOfShape Shape Size ");
}

static uint64_t counting_elements(sg_rows *self, const char *name) {
    const sg_row_value *value = sg_row_value_of(self, name);
    return value ? value->counts_rows : 0;
}

/* Lists of sizes are taken apart and joined, and only one element has the batch. */
static bool follow_elements(sg_rows *self, const sg_onnx_node *node, uint64_t *bits) {
    const sg_tensor *list = sg_seen(self->survey, sg_operand_name(node, 0));
    ptrdiff_t count = list && list->rank <= 1 ? sg_static_count(list, SG_MAX_RANK - 1) : -1;
    uint64_t own = counting_elements(self, sg_operand_name(node, 0));
    sg_integers indices;
    sg_slicing slice;
    int64_t start;
    *bits = own;
    if (count < 0)
        return false;
    if (sg_is_op(node, "Gather") && !counting_elements(self, node->inputs.items[1]) &&
        sg_constant_items(sg_seen(self->survey, node->inputs.items[1]), &indices)) {
        *bits = 0;
        for (size_t i = 0; i < indices.count; i++)
            *bits |= (own >> sg_axis_from(indices.items[i], (size_t)count) % SG_MAX_RANK & 1) << i;
        return true;
    }
    if (sg_is_op(node, "Slice") && list->rank && sg_read_slice(self->survey, node, 1, &slice) &&
        sg_size_is(slice.step, 1) && sg_size_constant(slice.start, &start) && -count <= start &&
        start <= count) {
        ptrdiff_t length =
            sg_static_count(sg_seen(self->survey, node->outputs.items[0]), SG_MAX_RANK - 1);
        *bits = own >> sg_axis_from(start, (size_t)count) &
                ((UINT64_C(1) << (length < 0 ? 0 : length)) - 1);
        return length >= 0 && !counting_elements(self, sg_operand_name(node, 1)) &&
               !counting_elements(self, sg_operand_name(node, 2));
    }
    return sg_is_among(node, " Identity Cast ");
}

static bool picks_with(const sg_row_value *result, const sg_onnx_node *node) {
    for (size_t i = 0; i < result->links.count; i++)
        if (&result->links.items[i]->node->node == node && sg_picks_rows(result->links.items[i]))
            return true;
    return false;
}

static uint64_t counted_by(sg_rows *self, const sg_onnx_node *node, const sg_row_value *result) {
    const sg_row_value *first = sg_row_value_of(self, sg_operand_name(node, 0));
    uint64_t bits = 0;
    if (sg_is_among(node, " Shape Size ") && sg_has_rows(first)) {
        size_t start = sg_axis_from(sg_integer_of(node, "start", 0), first->tensor->rank),
               axis = first->layouts.items[0].axis;
        ptrdiff_t count = sg_static_count(result->tensor, SG_MAX_RANK);
        return sg_is_op(node, "Size") || start > first->tensor->rank ? UINT64_MAX
               : axis >= start && (ptrdiff_t)(axis - start) < count  ? UINT64_C(1) << (axis - start)
                                                                     : 0;
    }
    sg_slicing by_axis[SG_MAX_RANK];
    bool slices_rows = sg_is_op(node, "Slice") && sg_has_rows(first) &&
                       sg_read_slice(self->survey, node, first->tensor->rank, by_axis) &&
                       by_axis[first->layouts.items[0].axis].start;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (!is_shape_operand(node, i) && !(i == 2 && slices_rows) &&
            !(i == 1 && counting_elements(self, node->inputs.items[i]) && picks_with(result, node)))
            bits |= counting_elements(self, node->inputs.items[i]);
    for (size_t i = 0; i < node->attributes.count; i++)
        for (size_t j = 0; node->attributes.items[i]->graph &&
                           j < node->attributes.items[i]->graph->outputs.count;
             j++)
            bits |=
                counting_elements(self, node->attributes.items[i]->graph->outputs.items[j]->name);
    return !bits || follow_elements(self, node, &bits) ? bits : UINT64_MAX;
}

static void depends_on_count(sg_rows *self, const sg_onnx_node *node) {
    sg_suggest(self->job,
               sg_obstruct(self->job, sg_place_of(self->job, node), SG_MIXES_ROWS,
                           "computes with the number of rows, so a row's result depends on how "
                           "many others there are"),
               "--batch none");
}

/* Integers may carry the count as far as the indices that pick within each row. */
void sg_follow_row_count(sg_rows *self) {
    for (size_t i = 0; i < self->nodes.count; i++) {
        const sg_onnx_node *node = &self->nodes.items[i]->node;
        for (size_t j = 0; j < node->outputs.count; j++) {
            sg_row_value *result = sg_row_value_of(self, node->outputs.items[j]);
            for (size_t k = 0; result && !sg_has_rows(result) &&
                               !sg_is_among(node, " Shape Size ") && k < node->inputs.count;
                 k++) {
                const sg_row_value *operand = sg_row_value_of(self, node->inputs.items[k]);
                result->is_shaped_by_rows |=
                    operand && (operand->is_shaped_by_rows ||
                                (operand->counts_rows && is_shape_operand(node, k)));
            }
            if (!result || !(result->counts_rows = counted_by(self, node, result)))
                continue;
            if (sg_is_among(node, " If Loop Scan ") ||
                (sg_has_rows(result) && !sg_is_integral(result->tensor->type))) {
                depends_on_count(self, node);
                result->counts_rows = 0;
            }
        }
    }
    const sg_onnx_values *outputs = &self->job->draft->model.graph->outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        const sg_row_value *output = sg_row_value_of(self, outputs->items[i]->name);
        if (output && (output->counts_rows || output->is_shaped_by_rows))
            depends_on_count(self, sg_names_get(&self->job->draft->makers, output->name));
    }
}
