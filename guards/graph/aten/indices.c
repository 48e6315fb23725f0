/* Operators that PyTorch leaves unchecked while it traces. */
#include "guards/graph/aten/rules.h"

static const sg_tensor *indices_named(const sg_node *node, const char *name) {
    const sg_tensor *indices = sg_operand_named(node, name);
    if (!indices)
        sg_give_up(node, "its indices could not be followed");
    return indices;
}

static sg_size extent_of(const sg_node *node, const sg_tensor *x, size_t axis) {
    return x->rank ? x->dims[axis] : sg_number(node, 1);
}

static void embedding(sg_node *node) {
    const sg_tensor *table = sg_self(node), *indices = indices_named(node, "indices");
    sg_require_indices(node, indices, extent_of(node, table, 0), false);
    if (node->variant && node->output_count)
        sg_follow_take(node->outputs[0], table, indices, 0, false);
}

typedef enum along_use {
    SELECTS,
    GATHERS,
    WRITES,
    FILLS, /* and takes negative indices */
    COMBINES
} along_use;

static void along(sg_node *node) {
    const sg_tensor *x = sg_self(node), *indices = indices_named(node, "index");
    const sg_tensor *source = sg_operand_named(node, sg_argument(node, "src")      ? "src"
                                                     : sg_argument(node, "source") ? "source"
                                                                                   : "value");
    size_t axis = sg_dim_named(node, "dim", 0, x->rank);
    sg_require_indices(node, indices, extent_of(node, x, axis), node->variant == FILLS);
    if (node->variant == COMBINES || sg_argument(node, "reduce") || !node->output_count)
        return;
    if (node->variant == SELECTS || node->variant == GATHERS)
        sg_follow_take(node->outputs[0], x, indices, axis, node->variant == GATHERS);
    else if (source)
        sg_follow_mixture(node->outputs[0], x, source);
}

/* The input is taken as flat. Along an axis, `take_along_dim` wraps its indices around. */
static void take(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    const sg_tensor *indices =
        indices_named(node, sg_argument(node, "index") ? "index" : "indices");
    if (!sg_argument(node, "dim"))
        sg_require_indices(node, indices, sg_element_count(x), node->variant);
    if (node->output_count && !sg_argument(node, "source"))
        sg_follow_mixture(node->outputs[0], x, NULL);
}

/* A mask takes as many axes as it has, and is checked by its shape. */
static void subscript(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_tensor_list indices = sg_tensors_named(node, "indices"), columns = {0};
    size_t axis = 0, first = 0;
    bool has_mask = false;
    for (size_t i = 0; i < indices.count && axis < x->rank; i++) {
        const sg_tensor *next = indices.items[i];
        bool is_mask = next && sg_is_mask(next);
        if (next && !is_mask) {
            sg_require_indices(node, next, x->dims[axis], true);
            first = columns.count ? first : axis;
            SG_PUSH(node->work, columns, next);
        }
        has_mask |= is_mask;
        axis += is_mask ? next->rank : 1;
    }
    sg_tensor *result = node->output_count ? node->outputs[0] : NULL;
    if (!result || sg_size_is(sg_ne(sg_number_named(node, "accumulate", 0), 0), 1))
        return;
    if (has_mask || sg_argument(node, "values") || !columns.count ||
        (columns.count > 1 && (first || columns.count != indices.count))) {
        sg_follow_mixture(result, x, sg_operand_named(node, "values"));
    } else if (columns.count == 1) {
        sg_follow_take(result, x, columns.items[0], first, false);
    } else if (result->rank + columns.count >= x->rank) {
        sg_shape shape = sg_dims_between(result, 0, result->rank + columns.count - x->rank);
        for (size_t i = 0; i < columns.count; i++) {
            sg_tensor *spread = sg_tensor_new(node, columns.items[i]->type, shape);
            sg_follow_broadcast(spread, columns.items[i]);
            columns.items[i] = spread;
        }
        sg_follow_positions(result, x, columns, 0);
    }
}

static void one_hot(sg_node *node) {
    sg_size classes = sg_number_named(node, "num_classes", -1);
    if (!sg_size_is(classes, -1))
        sg_require_indices(node, sg_self(node), classes, false);
}

static void assertion(sg_node *node) {
    const sg_tensor *truth = sg_self(node);
    if (truth->from_data)
        sg_remark_on(node->walk, node, SG_NOTE, "it asserts something of the data");
    else
        sg_require_true(node, truth);
}

const sg_aten_row sg_aten_index_rows[] = {
    {"embedding", embedding, true, SG_CHECKS},
    {"embedding_bag _embedding_bag _embedding_bag_forward_only", embedding, false, SG_CHECKS},
    {"index _unsafe_index index_put _index_put_impl _unsafe_index_put", subscript, 0, SG_CHECKS},
    {"index_select", along, SELECTS, SG_CHECKS},
    {"gather", along, GATHERS, SG_CHECKS},
    {"scatter index_copy", along, WRITES, SG_CHECKS},
    {"index_fill", along, FILLS, SG_CHECKS},
    {"scatter_add scatter_reduce index_add index_reduce", along, COMBINES, SG_CHECKS},
    {"take put", take, true, SG_CHECKS},
    {"take_along_dim", take, false, SG_CHECKS},
    {"one_hot", one_hot, 0, SG_CHECKS},
    {"_assert_async _functional_assert_async", assertion, 0, SG_CHECKS},
    {0}};
