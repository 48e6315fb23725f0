/* Attention, and the embeddings of positions that go with it. */
#include "guards/graph/onnx/rules.h"

/* The sizes of a query, a key or a value. */
typedef struct heads {
    sg_size batch, count, length, width;
} heads;

static sg_size count_attribute(const sg_node *node, const char *name) {
    return sg_number(node, sg_positive_attribute(node, name));
}

static sg_size share_of(const sg_node *node, const sg_tensor *x, sg_size hidden, sg_size count) {
    sg_require(node, sg_eq(sg_mod(hidden, count), 0), "cuts %T into %S heads", x, count);
    return sg_div(hidden, count);
}

/* (batch, heads, length, width), or (batch, length, heads*width) with the heads as an attribute. */
static heads heads_of(const sg_node *node, size_t index, const char *attribute) {
    const sg_tensor *x = sg_in(node, index);
    if (x->rank == 4 && sg_integer_attribute(node, attribute, 0) &&
        strcmp(attribute, "num_heads") != 0)
        sg_require(node, sg_eq(x->dims[1], count_attribute(node, attribute)),
                   "gets %T, and has %S heads,", x, count_attribute(node, attribute));
    if (x->rank == 4)
        return (heads){x->dims[0], x->dims[1], x->dims[2], x->dims[3]};
    sg_in_of_rank(node, index, 3);
    sg_size count = count_attribute(node, attribute);
    return (heads){x->dims[0], count, x->dims[1], share_of(node, x, x->dims[2], count)};
}

static void require_matching(const sg_node *node, heads q, heads k, heads v) {
    const sg_tensor *query = sg_in(node, 0), *key = sg_in(node, 1), *value = sg_in(node, 2);
    sg_size groups = sg_and(sg_gt(k.count, 0), sg_eq(sg_mod(q.count, k.count), 0));
    sg_require(node, sg_and(sg_and(sg_eq(q.batch, k.batch), sg_eq(q.width, k.width)), groups),
               "attends from %T to %T", query, key);
    sg_require_by(
        node, SG_TOLERATED,
        sg_and(sg_and(sg_eq(k.batch, v.batch), sg_eq(k.count, v.count)), sg_eq(k.length, v.length)),
        "has the keys %T and the values %T", key, value);
}

/* Returns the length of the past keys and values at `index` and after it, or 0. */
static sg_size past_of(const sg_node *node, size_t index, heads k, heads v) {
    if (!sg_maybe(node, index) && !sg_maybe(node, index + 1))
        return sg_number(node, 0);
    sg_size length = sg_in_of_rank(node, index, 4)->dims[2];
    sg_require_shape(node, sg_in(node, index), SG_SHAPE(k.batch, k.count, length, k.width),
                     "past keys");
    sg_require_shape(node, sg_in(node, index + 1), SG_SHAPE(v.batch, v.count, length, v.width),
                     "past values");
    return length;
}

static void give_present(sg_node *node, heads q, heads k, heads v, sg_size length) {
    sg_element_type type = sg_in(node, 0)->type;
    sg_give(node, 1, type, SG_SHAPE(k.batch, k.count, length, k.width));
    sg_give(node, 2, type, SG_SHAPE(v.batch, v.count, length, v.width));
    sg_give(node, 3, type, SG_SHAPE(q.batch, q.count, q.length, length));
}

static void require_some(const sg_node *node, sg_size total) {
    sg_require_by(node, SG_UNRELIABLE, sg_and(sg_not(sg_is_empty(sg_in(node, 0))), sg_gt(total, 0)),
                  "attends from %T to %S keys", sg_in(node, 0), total);
}

/* Only the batch and the heads of a bias broadcast. */
static void require_bias(const sg_node *node, const sg_tensor *bias, heads q, sg_size total) {
    sg_require_shape(node, bias, SG_SHAPE(NULL, NULL, q.length, total), "bias");
    sg_require_broadcasts_to(node, bias, SG_SHAPE(q.batch, q.count, q.length, total));
}

static bool has_output(const sg_node *node, size_t index) {
    const sg_strings *names = &((const sg_onnx_node *)node->source)->outputs;
    return index < names->count && *names->items[index];
}

void sg_onnx_attention(sg_node *node) {
    const sg_tensor *query = sg_in(node, 0), *mask = sg_maybe(node, 3);
    sg_in_of_rank(node, 1, query->rank);
    sg_in_of_rank(node, 2, query->rank);
    heads q = heads_of(node, 0, "q_num_heads"), k = heads_of(node, 1, "kv_num_heads");
    heads v = heads_of(node, 2, "kv_num_heads");
    require_matching(node, q, k, v);
    sg_size total = sg_add(past_of(node, 4, k, v), k.length);
    require_some(node, k.length);
    if (mask) {
        sg_in_of_least_rank(node, 3, 2);
        sg_size keys = sg_version(node) >= 24 ? sg_min(mask->dims[mask->rank - 1], total) : total;
        sg_require_broadcasts_to(node, mask, SG_SHAPE(q.batch, q.count, q.length, keys));
        sg_shape shape = sg_shape_of(mask);
        shape.items[mask->rank - 2] = q.length;
        shape.items[mask->rank - 1] = total;
        sg_require_shape_by(node, SG_KERNEL, mask, shape, "mask");
    }
    sg_require_shape(node, sg_maybe(node, 6), SG_SHAPE(q.batch), "lengths");
    if (sg_maybe(node, 6))
        sg_require_indices_by(node, SG_TOLERATED, sg_in(node, 6), sg_add(total, 1), false);
    if (sg_maybe(node, 4) && !(has_output(node, 1) && has_output(node, 2)))
        sg_refuse(node, "has a past and no present");
    sg_give(node, 0, query->type,
            query->rank == 4 ? SG_SHAPE(q.batch, q.count, q.length, v.width)
                             : SG_SHAPE(q.batch, q.length, sg_mul(q.count, v.width)));
    give_present(node, q, k, v, total);
}

/* A mask lists lengths, or has an element for each key, or one for each query and key. */
static void require_key_mask(const sg_node *node, const sg_tensor *mask, heads q, sg_size total,
                             bool may_be_single) {
    if (!mask)
        return;
    sg_size fits = sg_size_truth(sg_walk_sizes(node->walk), false);
    sg_size rows = mask->rank ? mask->dims[0] : NULL, is_batch = sg_eq(rows, q.batch);
    if (mask->rank == 1)
        fits = sg_or(sg_or(is_batch, sg_and(sg_eq(rows, sg_mul(q.batch, 2)), may_be_single)),
                     sg_eq(rows, sg_add(sg_mul(q.batch, 3), 2)));
    if (mask->rank == 2)
        fits = sg_or(sg_and(is_batch, sg_eq(mask->dims[1], total)),
                     sg_and(sg_and(sg_or(is_batch, sg_eq(rows, 1)), sg_eq(mask->dims[1], 1)),
                            may_be_single));
    if (mask->rank == 3)
        fits =
            sg_and(is_batch, sg_and(sg_eq(mask->dims[1], q.length), sg_eq(mask->dims[2], total)));
    sg_require(node, fits, "masks %S keys of %T with %T", total, sg_in(node, 0), mask);
}

/* A past that shares its buffer with the present is as long as any can be, and the input `index`
 * says how much of it is used. Returns that, and the present's length. */
static sg_size used_part(const sg_node *node, size_t index, sg_size buffer, sg_size added,
                         sg_size *present) {
    sg_size used = sg_single(node, sg_in(node, index));
    sg_require_by(node, SG_TOLERATED, sg_and(sg_ge(used, 0), sg_le(sg_add(used, added), buffer)),
                  "adds %S keys to %S in a buffer for %S", added, used, buffer);
    *present = buffer;
    return used;
}

/* One product gives the queries, the keys and the values. */
void sg_onnx_packed_attention(sg_node *node) {
    bool is_quantized = node->variant == SG_QUANTIZED_FORM;
    const sg_tensor *x = sg_in_of_rank(node, 0, 3), *weights = sg_in_of_rank(node, 1, 2);
    const sg_tensor *past = sg_maybe(node, is_quantized ? 8 : 4);
    bool shares = past && sg_integer_attribute(node, "past_present_share_buffer", 0);
    sg_require_by(node, SG_KERNEL,
                  sg_size_truth(sg_walk_sizes(node->walk),
                                !shares && !sg_integer_attribute(node, "do_rotary", 0)),
                  "rotates its heads or shares a buffer, which is for GPUs,");
    sg_matrix_product(node, x, weights);
    sg_require_shape(node, sg_maybe(node, 2), SG_SHAPE(weights->dims[1]), "bias");
    sg_shape parts = sg_list_operand(node, SIZE_MAX, "qkv_hidden_sizes");
    sg_size third = sg_div(weights->dims[1], 3), count = count_attribute(node, "num_heads");
    if (parts.count != 3)
        parts = sg_shape_of(sg_shown(node, SG_SHAPE(third, third, third)));
    sg_require_parts(node, weights, 1, parts, parts.items[0] == parts.items[1]);
    heads q = {x->dims[0], count, x->dims[1], share_of(node, weights, parts.items[0], count)};
    sg_size two = sg_number(node, 2), total = q.length;
    sg_require_shape(node, past, SG_SHAPE(two, q.batch, count, NULL, q.width), "past");
    sg_size present = past ? sg_add(total, past->dims[3]) : total;
    total = shares ? sg_add(total, used_part(node, 6, past->dims[3], total, &present)) : present;
    require_some(node, total);
    require_key_mask(node, sg_maybe(node, is_quantized ? 5 : 3), q, total, true);
    require_bias(node, is_quantized ? NULL : sg_maybe(node, 5), q, total);
    sg_element_type type = is_quantized ? SG_FLOAT32 : x->type;
    sg_give(node, 0, type, SG_SHAPE(q.batch, q.length, parts.items[2]));
    sg_give(node, 1, type, SG_SHAPE(two, q.batch, count, present, q.width));
}

/* A query may hold the keys and the values too, and a key the values, along one more axis. */
static heads unpacked(const sg_node *node, size_t index, int64_t parts) {
    const sg_tensor *x = sg_in(node, index);
    sg_size count = count_attribute(node, "num_heads");
    sg_require_shape(node, x, SG_SHAPE(NULL, NULL, count, sg_number(node, parts), NULL),
                     "packed input");
    sg_require_by(node, SG_KERNEL, sg_size_truth(sg_walk_sizes(node->walk), false),
                  "gets the packed %T, which is for GPUs,", x);
    return (heads){x->dims[0], count, x->dims[1], x->dims[4]};
}

void sg_onnx_multi_head_attention(sg_node *node) {
    const sg_tensor *query = sg_in(node, 0), *key = sg_maybe(node, 1);
    heads q = key ? heads_of(node, 0, "num_heads") : unpacked(node, 0, 3), k = q, v = q;
    if (key && sg_maybe(node, 2)) {
        sg_in_of_rank(node, 2, key->rank);
        k = heads_of(node, 1, "num_heads");
        v = heads_of(node, 2, "num_heads");
        require_matching(node, q, k, v);
    } else if (key) {
        k = v = unpacked(node, 1, 2);
    }
    if (key)
        sg_require(node,
                   sg_and(sg_and(sg_eq(k.count, q.count), sg_eq(k.batch, q.batch)),
                          sg_eq(k.width, q.width)),
                   "attends from %T to %T", sg_in_of_rank(node, 0, 3), key);
    sg_size past = past_of(node, 6, k, v), present = sg_add(past, k.length),
            hidden = sg_mul(v.count, v.width);
    if (sg_maybe(node, 6))
        sg_require_by(node, SG_KERNEL, sg_eq(v.width, k.width),
                      "has a past, and keys %T unlike its values %T,", sg_in(node, 6),
                      sg_in(node, 7));
    if (sg_maybe(node, 6) && sg_maybe(node, 8))
        past = used_part(node, 8, past, k.length, &present);
    sg_size total = sg_add(past, k.length);
    require_some(node, total);
    sg_require_shape(node, sg_maybe(node, 3),
                     SG_SHAPE(sg_add(sg_mul(sg_mul(q.count, q.width), 2), hidden)), "bias");
    sg_require_shape(node, sg_maybe(node, 9), SG_SHAPE(NULL, NULL, present), "beams");
    require_key_mask(node, sg_maybe(node, 4), q, total, false);
    require_bias(node, sg_maybe(node, 5), q, total);
    sg_give(node, 0, query->type, SG_SHAPE(q.batch, q.length, hidden));
    give_present(node, q, k, v, present);
    sg_give(node, 3, query->type, SG_SHAPE(q.batch, q.count, q.length, total));
}

static void require_group_tables(const sg_node *node, heads q, sg_size total) {
    const sg_tensor *positions = sg_maybe(node, 9);
    if (!sg_maybe(node, 7) && !sg_maybe(node, 8) && !sg_integer_attribute(node, "do_rotary", 0))
        return;
    if (!sg_maybe(node, 7) || !sg_maybe(node, 8))
        sg_refuse(node, "needs tables of both cosines and sines");
    const sg_tensor *table = sg_in_of_rank(node, 7, 2);
    sg_size half = table->dims[1],
            rows = sg_min(table->dims[0], sg_in_of_rank(node, 8, 2)->dims[0]);
    sg_require_shape(node, sg_in(node, 8), SG_SHAPE(NULL, half), "sines");
    sg_require_by(node, SG_KERNEL,
                  sg_and(sg_and(sg_eq(sg_mod(q.width, 16), 0), sg_eq(sg_mod(half, 8), 0)),
                         sg_le(sg_mul(half, 2), q.width)),
                  "rotates heads of %S by the table %T", q.width, table);
    sg_require(node, sg_le(total, rows), "rotates %S positions by the table %T", total, table);
    if (!positions) {
        sg_require_indices_by(node, SG_TOLERATED, sg_in(node, 5), rows, false);
        return;
    }
    sg_require_shape(node, positions, SG_SHAPE(q.batch, NULL), "positions");
    sg_require(node, sg_ge(positions->dims[1], q.length), "has the positions %T for %T", positions,
               sg_in(node, 0));
    sg_require_indices(node, positions, rows, false);
}

/* The total length is an input. The past may be a buffer that is longer, and is then kept. */
void sg_onnx_group_query_attention(sg_node *node) {
    const sg_tensor *query = sg_in_of_rank(node, 0, 3);
    sg_size count = count_attribute(node, "num_heads"),
            shared = count_attribute(node, "kv_num_heads");
    sg_size packed = sg_maybe(node, 1) ? count : sg_add(count, sg_mul(shared, 2));
    heads q = {query->dims[0], count, query->dims[1],
               share_of(node, query, query->dims[2], packed)};
    heads k = {q.batch, shared, q.length, q.width};
    sg_require(node,
               sg_and(sg_eq(sg_mod(count, shared), 0), !sg_maybe(node, 1) == !sg_maybe(node, 2)),
               "shares %S heads among %S", shared, count);
    sg_require_by(node, SG_KERNEL,
                  sg_and(sg_eq(sg_mod(q.width, 8), 0), has_output(node, 1) && has_output(node, 2)),
                  "needs a present, and heads whose size is a multiple of 8, and has %S,", q.width);
    for (size_t i = 1; i < 3 && sg_maybe(node, 1); i++)
        sg_require_shape(node, sg_in(node, i), SG_SHAPE(q.batch, q.length, sg_mul(shared, q.width)),
                         i == 1 ? "keys" : "values");
    sg_size past = past_of(node, 3, k, k), total = sg_single(node, sg_in(node, 6));
    sg_require(node, sg_eq(sg_element_count(sg_in(node, 5)), q.batch), "has the lengths %T for %T",
               sg_in(node, 5), query);
    require_some(node, total);
    sg_size is_prompt = sg_eq(q.length, total);
    sg_require_by(node, SG_KERNEL, sg_or(sg_or(is_prompt, sg_eq(q.length, 1)), sg_eq(q.batch, 1)),
                  "continues %S keys with a batch of several tokens, %T,", total, query);
    sg_require_by(node, SG_TOLERATED,
                  sg_and(sg_ge(total, q.length), sg_le(sg_sub(total, q.length), past)),
                  "has %S keys in all, from %T and a past of %S", total, query, past);
    sg_require_indices_by(node, SG_TOLERATED, sg_in(node, 5),
                          sg_min(sg_max(total, past), sg_add(past, q.length)), false);
    if (sg_in(node, 5)->from_data && !sg_size_proved(sg_or(is_prompt, sg_eq(q.length, 1))))
        sg_remark_on(
            node->walk, node, SG_NOTE,
            "after a first prompt, the caller's lengths or mask must count each new token");
    require_group_tables(node, q, total);
    sg_require_shape(node, sg_maybe(node, 11), SG_SHAPE(count), "sinks");
    require_bias(node, sg_maybe(node, 10), q, total);
    sg_give(node, 0, query->type, SG_SHAPE(q.batch, q.length, sg_mul(count, q.width)));
    give_present(node, q, k, k, sg_max(total, past));
    sg_give(node, 3, query->type, SG_SHAPE(q.batch, count, q.length, total));
}

static sg_size rotated_half(const sg_node *node, heads x) {
    int64_t width = sg_integer_attribute(node, "rotary_embedding_dim", 0);
    sg_require(node, sg_le(width, x.width), "rotates %S of the %S numbers of a head",
               sg_number(node, width), x.width);
    return sg_div(width ? sg_number(node, width) : x.width, 2);
}

static void require_tables(const sg_node *node, size_t index, sg_shape shape) {
    sg_require_shape(node, sg_in(node, index), shape, "cosines");
    sg_require_shape(node, sg_in(node, index + 1), sg_shape_of(sg_in(node, index)), "sines");
}

void sg_onnx_rotary(sg_node *node) {
    const sg_tensor *positions = sg_maybe(node, 3);
    heads x = heads_of(node, 0, "num_heads");
    sg_size half = rotated_half(node, x);
    require_tables(node, 1, positions ? SG_SHAPE(NULL, half) : SG_SHAPE(x.batch, x.length, half));
    sg_require_shape(node, positions, SG_SHAPE(x.batch, x.length), "positions");
    if (positions) {
        const sg_tensor *table = sg_in(node, 1);
        sg_require(node, sg_le(x.length, table->dims[0]), "rotates %S positions by the table %T",
                   x.length, table);
        sg_require_indices(node, positions, table->dims[0], false);
    }
    sg_give_like(node, 0, sg_in(node, 0));
}

/* One position stands for a run that starts there. */
void sg_onnx_runtime_rotary(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 3), *positions = sg_in(node, 1);
    const sg_tensor *table = sg_in_of_rank(node, 2, 2);
    sg_size length = x->dims[x->rank - 2], rows = table->dims[0], width = sg_mul(table->dims[1], 2);
    if (x->rank == 4 || sg_integer_attribute(node, "num_heads", 0) ||
        sg_integer_attribute(node, "rotary_embedding_dim", 0)) {
        heads own = heads_of(node, 0, "num_heads");
        sg_require_by(
            node, SG_TOLERATED,
            sg_or(sg_eq(rotated_half(node, own), table->dims[1]), sg_eq(own.width, width)),
            "rotates %T by the table %T", x, table);
    } else
        share_of(node, x, sg_in_of_rank(node, 0, 3)->dims[2], sg_max(width, 1));
    require_tables(node, 2, sg_shape_of(table));
    if (!sg_integer_attribute(node, "is_packed_batching", 0))
        sg_require(node, sg_le(length, rows), "rotates %S positions by the table %T", length,
                   table);
    if (positions->rank < 2) {
        sg_size first = sg_single(node, positions);
        sg_require_by(node, SG_TOLERATED,
                      sg_and(sg_ge(first, 0), sg_le(sg_add(first, length), rows)),
                      "rotates %S positions from %S by the table %T", length, first, table);
    } else {
        sg_require_shape(node, positions, SG_SHAPE(x->dims[0], length), "positions");
        sg_require_indices(node, positions, rows, false);
    }
    sg_give_like(node, 0, x);
}

void sg_onnx_embed_layer_norm(sg_node *node) {
    const sg_tensor *ids = sg_in_of_rank(node, 0, 2), *words = sg_in_of_rank(node, 2, 2);
    const sg_tensor *positions = node->variant == SG_PLAIN_FORM ? sg_maybe(node, 8) : NULL;
    sg_size hidden = words->dims[1];
    sg_require_shape(node, sg_maybe(node, 1), sg_shape_of(ids), "segments");
    sg_require_shape(node, sg_maybe(node, 7), sg_shape_of(ids), "mask");
    sg_require_shape(node, sg_in(node, 3), SG_SHAPE(NULL, hidden), "table of positions");
    sg_require_shape(node, sg_maybe(node, 4), SG_SHAPE(NULL, hidden), "table of segments");
    sg_require_shape(node, sg_in(node, 5), SG_SHAPE(hidden), "weights");
    sg_require_shape(node, sg_in(node, 6), SG_SHAPE(hidden), "weights");
    sg_require_indices(node, ids, words->dims[0], false);
    if (sg_maybe(node, 1))
        sg_require_indices(node, sg_in(node, 1), sg_in(node, 4)->dims[0], false);
    sg_require_shape(node, positions, SG_SHAPE(NULL, ids->dims[1]), "positions");
    sg_require_broadcasts_to(node, positions, sg_shape_of(ids));
    if (positions)
        sg_require_indices(node, positions, sg_in(node, 3)->dims[0], false);
    else
        sg_require(node, sg_or(sg_le(ids->dims[1], sg_in(node, 3)->dims[0]), sg_is_empty(ids)),
                   "looks up the positions of %T in the table %T", ids, sg_in(node, 3));
    sg_element_type type = node->variant == SG_PLAIN_FORM ? words->type : SG_FLOAT32;
    sg_give(node, 0, type, SG_SHAPE(ids->dims[0], ids->dims[1], hidden));
    sg_give(node, 1, SG_INT32, SG_SHAPE(ids->dims[0]));
    sg_give(node, 2, type, SG_SHAPE(ids->dims[0], ids->dims[1], hidden));
}

void sg_onnx_linear_attention(sg_node *node) {
    for (size_t i = 0; i < 3; i++)
        sg_in_of_rank(node, i, 3);
    heads q = heads_of(node, 0, "q_num_heads"), k = heads_of(node, 1, "kv_num_heads");
    heads v = heads_of(node, 2, "kv_num_heads");
    require_matching(node, q, k, v);
    sg_require(node, sg_eq(q.length, k.length), "attends from %T to %T", sg_in(node, 0),
               sg_in(node, 1));
    sg_shape state = SG_SHAPE(k.batch, k.count, k.width, v.width);
    sg_require_shape(node, sg_maybe(node, 3), state, "past");
    bool is_linear = sg_attribute_is(node, "update_rule", "linear");
    for (size_t i = 4; i < 6; i++) {
        if (is_linear || sg_attribute_is(node, "update_rule", i == 4 ? "delta" : "gated"))
            continue;
        const sg_tensor *gate = sg_in_of_rank(node, i, 3);
        sg_size other = i == 4 ? sg_mul(k.count, k.width) : sg_number(node, 1);
        sg_require_shape(node, gate, SG_SHAPE(k.batch, k.length, NULL), "gate");
        sg_require(node, sg_or(sg_eq(gate->dims[2], k.count), sg_eq(gate->dims[2], other)),
                   "gates %T by %T", sg_in(node, 1), gate);
    }
    sg_give(node, 0, sg_in(node, 0)->type, SG_SHAPE(q.batch, q.length, sg_mul(q.count, v.width)));
    sg_give(node, 1, sg_in(node, sg_maybe(node, 3) ? 3 : 0)->type, state);
}
