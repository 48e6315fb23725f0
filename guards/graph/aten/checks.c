/* What operators need of their sizes and numbers, and PyTorch does not guard while it traces. */
#include "guards/graph/aten/rules.h"

#include "guards/bytes/json/values.h"

#include <string.h>

static sg_size known(const sg_node *node, sg_size number) {
    if (!number)
        sg_give_up(node, "one of its numbers could not be followed");
    return number;
}

static const sg_tensor *operand(const sg_node *node, const char *name) {
    const sg_tensor *tensor = sg_operand_named(node, name);
    if (!tensor)
        sg_give_up(node, "one of its inputs could not be followed");
    return tensor;
}

/* For a condition that is enough, but that the node can also run without. */
static void prove_or_remark(const sg_node *node, sg_size condition, sg_remark kind,
                            const char *sentence) {
    if (!sg_size_proved(condition))
        sg_remark_on(node->walk, node, kind, sentence);
}

static void require_source(const sg_node *node, const char *name, sg_shape shape) {
    if (sg_argument(node, name))
        sg_require_shape(node, operand(node, name), shape, "source");
}

static void selection(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    if (!x->rank)
        return;
    size_t axis = sg_dim_named(node, "dim", 0, x->rank);
    sg_size index = known(node, sg_number_named(node, "index", 0)), extent = x->dims[axis];
    sg_require(node, sg_and(sg_lt(index, extent), sg_ge(index, sg_sub(0, extent))),
               "uses the index %S on an axis of size %S", index, extent);
    sg_shape rest = sg_shape_of(x);
    sg_shape_remove(&rest, axis);
    require_source(node, "src", rest);
}

static sg_size clamped(sg_size index, sg_size extent) {
    return sg_if(sg_lt(index, 0), sg_max(sg_add(index, extent), 0), sg_min(index, extent));
}

static void slice_scatter(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    size_t axis = sg_dim_named(node, "dim", 0, x->rank);
    if (!x->rank)
        return;
    sg_size extent = x->dims[axis], step = known(node, sg_number_named(node, "step", 1));
    sg_size start = clamped(known(node, sg_number_named(node, "start", 0)), extent);
    sg_size end = sg_argument(node, "end") ? known(node, sg_number_named(node, "end", 0)) : extent;
    sg_shape shape = sg_shape_of(x);
    sg_size span = sg_max(sg_sub(clamped(end, extent), start), 0);
    shape.items[axis] = sg_div(sg_add(span, sg_sub(step, 1)), step);
    require_source(node, "src", shape);
}

/* `index_add` and its relatives take one slice of the source for each index. */
static void slices_for_indices(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    if (!x->rank || !operand(node, "source")->rank)
        return;
    sg_shape shape = sg_shape_of(x);
    shape.items[sg_dim_named(node, "dim", 0, x->rank)] = sg_element_count(operand(node, "index"));
    require_source(node, "source", shape);
}

/* Along every other axis, the indices of `gather` and `scatter` lie within the tensor. Along all,
 * they lie within the source. */
static void places_of_indices(sg_node *node) {
    const sg_tensor *x = sg_self(node), *index = operand(node, "index");
    const sg_tensor *source = sg_operand_named(node, "src");
    size_t dim = sg_dim_named(node, "dim", 0, x->rank);
    for (size_t axis = 0; axis < index->rank && index->rank == x->rank; axis++) {
        sg_size fits =
            axis == dim ? sg_ge(x->dims[axis], 0) : sg_le(index->dims[axis], x->dims[axis]);
        if (source && source->rank == x->rank)
            fits = sg_and(fits, sg_le(index->dims[axis], source->dims[axis]));
        sg_require(node, sg_or(sg_is_empty(index), fits), "has %T indices for %T", index, x);
    }
}

static void elements_for_indices(sg_node *node) {
    const sg_tensor *index = operand(node, "index"), *source = operand(node, "source");
    sg_require(node, sg_eq(sg_element_count(index), sg_element_count(source)),
               "has %T indices for a source of %T", index, source);
}

static void diagonal_scatter(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    size_t a = sg_dim_named(node, "dim1", 0, x->rank), b = sg_dim_named(node, "dim2", 1, x->rank);
    sg_size offset = known(node, sg_number_named(node, "offset", 0));
    sg_shape shape = {0};
    for (size_t axis = 0; axis < x->rank; axis++)
        if (axis != a && axis != b)
            SG_PUSH(node->work, shape, x->dims[axis]);
    if (shape.count + 2 != x->rank)
        sg_give_up(node, "its axes could not be followed");
    sg_size rows = sg_add(x->dims[a], sg_min(offset, 0)),
            columns = sg_sub(x->dims[b], sg_max(offset, 0));
    SG_PUSH(node->work, shape, sg_max(sg_min(rows, columns), 0));
    require_source(node, "src", shape);
}

static void masked_select(sg_node *node) {
    const sg_tensor *x = sg_self(node), *mask = operand(node, "mask");
    sg_broadcast(node, sg_shape_of(x), sg_shape_of(mask), x, mask);
}

/* A mask has the sizes of the axes that it stands for. */
static void masks(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_tensor_list indices = sg_tensors_named(node, "indices");
    for (size_t i = 0, axis = 0; i < indices.count; i++) {
        const sg_tensor *mask =
            indices.items[i] && sg_is_mask(indices.items[i]) ? indices.items[i] : NULL;
        if (mask && axis + mask->rank <= x->rank)
            sg_require_shape(node, mask, sg_dims_between(x, axis, axis + mask->rank), "mask");
        axis += mask ? mask->rank : 1;
    }
}

/* The values broadcast to what the indices select, after any leading axes of size 1. */
static void values_for_indices(sg_node *node) {
    const sg_tensor *x = sg_self(node), *values = operand(node, "values");
    sg_tensor_list indices = sg_tensors_named(node, "indices");
    masks(node);
    if (sg_size_is(sg_element_count(values), 1))
        return;
    sg_shape chosen = {0}, before = {0}, after = {0};
    const sg_tensor *last = NULL;
    bool are_apart = false;
    for (size_t axis = 0; axis < x->rank; axis++) {
        const sg_tensor *next = axis < indices.count ? indices.items[axis] : NULL;
        if (next && sg_is_mask(next)) {
            sg_remark_on(node->walk, node, next->from_data ? SG_NOTE : SG_UNFOLLOWED,
                         "its values must be as many as its mask selects");
            return;
        }
        if (next) {
            chosen = last ? sg_broadcast(node, chosen, sg_shape_of(next), last, next)
                          : sg_shape_of(next);
            are_apart |= after.count > 0;
            last = next;
        } else {
            sg_shape_append(node->work, last ? &after : &before, SG_SHAPE(x->dims[axis]));
        }
    }
    sg_shape shape = {0};
    sg_shape_append(node->work, &shape, are_apart ? chosen : before);
    sg_shape_append(node->work, &shape, are_apart ? before : chosen);
    sg_shape_append(node->work, &shape, after);
    while (shape.count < values->rank)
        sg_shape_insert(node->work, &shape, 0, sg_number(node, 1));
    sg_require_broadcasts_to(node, values, shape);
}

static void masked_scatter(sg_node *node) {
    const sg_tensor *mask = operand(node, "mask");
    sg_size given = sg_element_count(operand(node, "source"));
    sg_shape shape =
        sg_broadcast(node, sg_shape_of(sg_self(node)), sg_shape_of(mask), sg_self(node), mask);
    sg_tensor *spread = sg_tensor_new(node, mask->type, shape);
    sg_follow_broadcast(spread, mask);
    if (mask->from_data) {
        prove_or_remark(node, sg_le(sg_element_count(spread), given), SG_UNCHECKED,
                        "its source must have as many elements as its mask selects");
        return;
    }
    sg_size taken = sg_count_nonzero(node, spread);
    sg_require(node, sg_le(taken, given), "takes %S elements from a source of %S", taken, given);
}

/* The last place in memory that these sizes and strides reach, if no size is 0. */
static sg_size last_place(const sg_node *node, sg_shape sizes, sg_shape strides, sg_size offset) {
    if (sizes.count != strides.count)
        sg_give_up(node, "its strides are not described");
    for (size_t axis = 0; axis < sizes.count; axis++)
        offset = sg_add(known(node, offset), sg_mul(sg_sub(known(node, sizes.items[axis]), 1),
                                                    known(node, strides.items[axis])));
    return known(node, offset);
}

/* A view may lie in more memory than it shows, and how much more is not saved. */
static void strided(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    const sg_named_value *value = sg_value_named(node, "self");
    const cJSON *saved = value->description;
    sg_size own = sg_saved_number(node->frame, sg_json_member(saved, "storage_offset"));
    sg_shape own_strides = {0}, sizes = sg_numbers_named(node, "size");
    SG_EACH (stride, sg_json_member(saved, "strides"))
        SG_PUSH(node->work, own_strides, sg_saved_number(node->frame, stride));
    sg_size offset =
        sg_argument(node, "storage_offset") ? sg_number_named(node, "storage_offset", 0) : own;
    sg_shape strides = sg_numbers_named(node, "stride");
    sg_size last = last_place(node, sizes, strides, offset);
    sg_size room =
        sg_if(sg_is_empty(x), 0, sg_add(last_place(node, sg_shape_of(x), own_strides, own), 1));
    sg_size is_forward = sg_ge(offset, 0);
    for (size_t axis = 0; axis < strides.count; axis++)
        is_forward = sg_and(is_forward, sg_ge(strides.items[axis], 0));
    sg_require(node, is_forward, "has a negative stride or offset");
    sg_size fits = sg_or(sg_is_empty(sg_tensor_new(node, x->type, sizes)), sg_lt(last, room));
    if (value->may_be_view)
        prove_or_remark(node, fits, SG_UNFOLLOWED, "it may reach past the memory of its input");
    else
        sg_require(node, fits, "reaches the element %S of a storage of %S", last, room);
    require_source(node, "src", sizes);
}

static void repeats(sg_node *node) {
    const cJSON *argument = sg_argument(node, "repeats");
    const sg_tensor *counts = operand(node, "repeats");
    if (!sg_json_member(argument, "as_tensor")) {
        sg_size count = known(node, sg_number_of(node, argument));
        sg_require(node, sg_ge(count, 0), "repeats %S times", count);
    } else {
        sg_require_indices(node, counts, sg_number(node, INT64_MAX), false);
    }
    const sg_tensor *x = sg_operand_named(node, "self");
    sg_size extent = !x ? sg_element_count(counts)
                     : sg_argument(node, "dim") && x->rank
                         ? x->dims[sg_dim_named(node, "dim", 0, x->rank)]
                         : sg_element_count(x);
    sg_size given = sg_element_count(counts);
    sg_require(node, sg_or(sg_eq(given, 1), sg_eq(given, extent)), "has %S counts for %S elements",
               given, extent);
    if (!sg_argument(node, "output_size"))
        return;
    sg_tensor *total = sg_tensor_new(node, SG_INT64, SG_SCALAR);
    sg_follow_reduction(total, SG_PLUS, counts, counts->rank ? 1 : 0);
    sg_size made = sg_mul(sg_element(total, NULL), sg_if(sg_eq(given, 1), extent, 1));
    sg_size promised = known(node, sg_number_named(node, "output_size", 0));
    sg_require(node, sg_eq(made, promised), "gives %S elements, and promises %S", made, promised);
}

static void samples(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_size count = known(node, sg_number_named(node, "num_samples", 1));
    sg_size classes = x->rank ? x->dims[x->rank - 1] : sg_number(node, 1);
    bool replaces = sg_size_is(sg_ne(sg_number_named(node, "replacement", 0), 0), 1);
    sg_require(node, sg_and(sg_gt(count, 0), sg_ge(classes, replaces ? sg_number(node, 1) : count)),
               "draws %S samples from %S classes", count, classes);
}

/* `topk` may take none. */
static void ranks(sg_node *node) {
    const sg_tensor *x = sg_self(node);
    sg_size k = known(node, sg_number_named(node, "k", 1));
    sg_size extent = x->rank ? x->dims[sg_dim_named(node, "dim", -1, x->rank)] : sg_number(node, 1);
    sg_require(node, sg_and(sg_ge(k, strcmp(node->op, "topk") != 0), sg_le(k, extent)),
               "takes %S of %S elements", k, extent);
}

static void random_integers(sg_node *node) {
    sg_size low = known(node, sg_number_named(node, "low", 0));
    sg_size high = known(node, sg_number_named(node, "high", 0));
    sg_require(node, sg_lt(low, high), "draws integers from %S to below %S", low, high);
}

/* A target is a class, or else the one that is ignored. Floats are probabilities. */
static void classes(sg_node *node) {
    const sg_tensor *x = sg_self(node), *target = operand(node, "target");
    if (!sg_is_integral(target->type) || !x->rank)
        return;
    const sg_tensor *ignored =
        sg_scalar(node, SG_INT64, known(node, sg_number_named(node, "ignore_index", -100)));
    sg_tensor *counts = sg_tensor_new(node, SG_BOOL, sg_shape_of(target));
    sg_tensor *used = sg_tensor_new(node, target->type, sg_shape_of(target));
    sg_follow_arithmetic(counts, SG_UNEQUAL, target, ignored);
    sg_follow_where(used, counts, target, sg_scalar(node, target->type, sg_number(node, 0)));
    sg_require_indices(node, used, x->dims[x->rank > 1], false);
}

static void unpooling(sg_node *node) {
    sg_shape sizes = sg_numbers_named(node, "output_size");
    sg_size places = sg_number(node, 1);
    for (size_t i = 0; i < sizes.count; i++)
        places = sg_mul(places, known(node, sizes.items[i]));
    sg_require_shape(node, operand(node, "indices"), sg_shape_of(sg_self(node)), "indices");
    sg_require_indices(node, operand(node, "indices"), places, false);
}

static void bags(sg_node *node) {
    sg_size count = sg_element_count(operand(node, "indices"));
    sg_require_indices(node, operand(node, "offsets"), sg_add(count, 1), false);
}

static void counting(sg_node *node) {
    sg_require_indices(node, sg_self(node), sg_number(node, INT64_MAX), false);
}

static void power(sg_node *node) {
    sg_size exponent = sg_number_of(node, sg_argument(node, "exponent"));
    if (exponent && node->output_count && sg_is_integral(node->outputs[0]->type))
        sg_require(node, sg_ge(exponent, 0), "raises integers to the power %S", exponent);
}

static void division(sg_node *node) {
    const cJSON *divisor = sg_argument(node, "b");
    sg_size whole = sg_json_member(divisor, "as_float") ? NULL : sg_number_of(node, divisor);
    sg_size divides = whole ? sg_ne(whole, 0) : sg_float_against_zero(node, divisor, "Unequality");
    if (divides)
        sg_require(node, divides, "divides by zero");
}

static void shift(sg_node *node) {
    sg_size count = sg_number_of(node, sg_argument(node, "b"));
    if (count)
        sg_require(node, sg_ge(count, 0), "shifts by %S", count);
}

static void root(sg_node *node) {
    sg_size has_root = sg_float_against_zero(node, sg_argument(node, "a"), "GreaterThan");
    if (has_root)
        sg_require(node, has_root, "takes the root of a negative number");
}

/* A size that becomes an element must fit the result's type. Unsigned types wrap a negative one
 * round. Where a float16 is made as a scalar, it becomes infinite instead. */
static void stored_sizes(sg_node *node) {
    static const char *const names[] = {"fill_value", "value", "min", "max", "s", "self", "other"};
    if (!node->output_count)
        return;
    const sg_tensor *result = node->outputs[0];
    sg_element_type type = result->type;
    bool is_half = sg_gives_float16(node) && result->rank && strcmp(node->op, "where") != 0;
    if (!is_half && (type.bits > 32 || (type.kind != SG_SIGNED && type.kind != SG_UNSIGNED)))
        return;
    int64_t most = is_half ? 65504 : (INT64_C(1) << (type.bits - (type.kind == SG_SIGNED))) - 1;
    for (size_t i = 0; i < SG_COUNT_OF(names); i++) {
        const cJSON *argument = sg_argument(node, names[i]);
        if (!sg_json_member(argument, "as_sym_int"))
            continue;
        sg_size size = known(node, sg_number_of(node, argument));
        sg_require(node, sg_and(sg_le(size, most), sg_ge(size, -most - (type.kind == SG_SIGNED))),
                   "has no room for %S in its type", size);
    }
}

const sg_aten_row sg_aten_check_rows[] = {
    {"select select_copy select_scatter", selection, 0, SG_CHECKS},
    {"slice_scatter", slice_scatter, 0, SG_CHECKS},
    {"index_add index_copy index_reduce", slices_for_indices, 0, SG_CHECKS},
    {"index_put _index_put_impl _unsafe_index_put", values_for_indices, 0, SG_CHECKS},
    {"index _unsafe_index", masks, 0, SG_CHECKS},
    {"gather scatter scatter_add scatter_reduce", places_of_indices, 0, SG_CHECKS},
    {"put", elements_for_indices, 0, SG_CHECKS},
    {"diagonal_scatter", diagonal_scatter, 0, SG_CHECKS},
    {"masked_select", masked_select, 0, SG_CHECKS},
    {"pow", power, 0, SG_CHECKS},
    {"masked_scatter", masked_scatter, 0, SG_CHECKS},
    {"as_strided as_strided_copy as_strided_scatter", strided, 0, SG_CHECKS},
    {"repeat_interleave", repeats, 0, SG_CHECKS},
    {"multinomial", samples, 0, SG_CHECKS},
    {"topk kthvalue", ranks, 0, SG_CHECKS},
    {"randint randint_like", random_integers, 0, SG_CHECKS},
    {"cross_entropy_loss nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward",
     classes, 0, SG_CHECKS},
    {"max_unpool2d max_unpool3d", unpooling, 0, SG_CHECKS},
    {"embedding_bag _embedding_bag _embedding_bag_forward_only", bags, 0, SG_CHECKS},
    {"bincount", counting, 0, SG_CHECKS},
    {"full new_full full_like scalar_tensor fill masked_fill index_fill where clamp clip clamp_min "
     "clamp_max",
     stored_sizes, 0, SG_CHECKS},
    {"_operator.lshift _operator.rshift", shift, 0, SG_CHECKS},
    {"torch._sym_sqrt", root, 0, SG_CHECKS},
    {"_operator.floordiv _operator.mod _operator.truediv", division, 0, SG_CHECKS},
    {0}};
