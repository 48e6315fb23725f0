/* Matrix products. */
#include "guards/graph/onnx/rules.h"

enum {
    LABELS = 128,
    TURNED = -1 /* of a product whose batch cannot be folded into its rows */
};

/* ONNX Runtime folds the batch of `a` into its rows if `b` has one matrix, or an inner size of 0.
 * Otherwise it takes the larger of two sizes, so 1 does not broadcast to 0. */
static void require_batches(const sg_node *node, const sg_tensor *a, const sg_tensor *b,
                            sg_shape batch) {
    sg_size folds = sg_size_truth(sg_walk_sizes(node->walk), false), one = sg_number(node, 1);
    if (b->rank >= 2 && a->rank >= b->rank && node->variant != TURNED)
        folds =
            sg_or(sg_eq(sg_extent_between(b, 0, b->rank - 2), 1), sg_eq(b->dims[b->rank - 2], 0));
    for (size_t back = 3; back < batch.count + 3 && !sg_size_holds(folds); back++) {
        sg_size left = back <= a->rank ? a->dims[a->rank - back] : one;
        sg_size right = back <= b->rank ? b->dims[b->rank - back] : one;
        sg_size fits = sg_or(sg_eq(left, right), sg_gt(batch.items[batch.count + 2 - back], 0));
        sg_require_by(node, SG_KERNEL, sg_or(folds, fits), "multiplies the empty batch of %T by %T",
                      a, b);
    }
    if (b->rank == 1 && a->rank > 1)
        sg_require_by(node, SG_KERNEL, sg_gt(a->dims[a->rank - 2], 0),
                      "multiplies the empty %T by %T", a, b);
}

/* A sum of no terms is 0, but most kernels return without writing it. */
static void require_product_set(const sg_node *node, const sg_tensor *a, const sg_tensor *b,
                                sg_size inner, sg_shape shape) {
    if (!sg_size_holds(sg_gt(inner, 0)))
        sg_require_by(node, SG_UNRELIABLE,
                      sg_or(sg_gt(inner, 0), sg_is_empty(sg_shown(node, shape))),
                      "leaves the product of the empty %T and %T unset", a, b);
}

sg_shape sg_matrix_product(const sg_node *node, const sg_tensor *a, const sg_tensor *b) {
    if (!a->rank || !b->rank)
        sg_refuse(node, "multiplies %T by %T", a, b);
    size_t a_batch = a->rank - 1 - (a->rank > 1), b_batch = b->rank - 1 - (b->rank > 1);
    sg_require(node, sg_eq(a->dims[a->rank - 1], b->dims[b_batch]), "multiplies %T by %T", a, b);
    bool folds = false;
    if (b->rank > 2 && a->rank >= b->rank && node->variant != TURNED && sg_follows_runtime(node)) {
        const sg_tensor *own = sg_shown(node, sg_dims_between(b, 0, b_batch));
        folds =
            sg_split_on(node, sg_not(sg_or(sg_gt(b->dims[b_batch], 0),
                                           sg_broadcasts_to(own, sg_dims_between(a, 0, a_batch)))));
    }
    sg_shape shape = sg_dims_between(a, 0, a_batch);
    if (!folds && (b->rank != 2 || node->variant == TURNED)) {
        shape = sg_broadcast(node, shape, sg_dims_between(b, 0, b_batch), a, b);
        require_batches(node, a, b, shape);
    }
    if (a->rank > 1)
        SG_PUSH(node->work, shape, a->dims[a_batch]);
    if (b->rank > 1)
        SG_PUSH(node->work, shape, b->dims[b_batch + 1]);
    bool clears = a->rank >= b->rank && b->rank > 1 && node->variant == SG_PLAIN_FORM;
    if (!clears)
        require_product_set(node, a, b, b->dims[b_batch], shape);
    return shape;
}

void sg_onnx_matmul(sg_node *node) {
    int form = node->variant;
    const sg_tensor *a = sg_in(node, 0), *b = sg_in(node, form == SG_QUANTIZED_FORM ? 3 : 1);
    sg_element_type type = form == SG_INTEGER_FORM     ? SG_INT32
                           : form == SG_QUANTIZED_FORM ? sg_in(node, 7)->type
                           : form == SG_FUSED_FORM     ? sg_in(node, 2)->type
                                                       : a->type;
    sg_shape shape = sg_matrix_product(node, a, b);
    if (form == SG_FUSED_FORM || form == SG_DYNAMIC_FORM)
        sg_require_shape(node, sg_maybe(node, form == SG_FUSED_FORM ? 6 : 4),
                         SG_SHAPE(b->dims[b->rank - 1]), "bias");
    sg_give(node, 0, type, shape);
}

/* `transBatch` moves the first axis behind the batch, and `trans` then swaps the last two. */
static const sg_tensor *turned(const sg_node *node, size_t index, const char *batch,
                               const char *matrix) {
    bool moves = sg_integer_attribute(node, batch, 0);
    const sg_tensor *x = sg_in_of_least_rank(node, index, moves ? 3 : 1);
    sg_shape shape = sg_shape_of(x);
    if (moves) {
        sg_shape_remove(&shape, 0);
        sg_shape_insert(node->work, &shape, x->rank - 2, x->dims[0]);
    }
    if (x->rank > 1 && sg_integer_attribute(node, matrix, 0)) {
        sg_size rows = shape.items[x->rank - 2];
        shape.items[x->rank - 2] = shape.items[x->rank - 1];
        shape.items[x->rank - 1] = rows;
    }
    return sg_shown(node, shape);
}

/* The kernel works out its batch from the operands as they are stored, which goes wrong for empty
 * ones: it divides by their sizes, folds a batch that it may not, or clears one matrix alone. */
void sg_require_of_turned_product(const sg_node *node, sg_source source, const sg_tensor *a,
                                  unsigned turns_a, const sg_tensor *b, unsigned turns_b) {
    if (!(turns_a | turns_b) || a->rank < 2 || b->rank < 2)
        return;
    sg_size works = sg_not(sg_or(sg_is_empty(a), sg_is_empty(b)));
    if (!sg_size_holds(works) && !((turns_a | turns_b) & SG_MOVES_BATCH)) {
        sg_size count = sg_extent_between(a, 0, a->rank - 2);
        sg_size has_one = sg_eq(sg_extent_between(b, 0, b->rank - 2), 1);
        sg_size is_paired = sg_has_sizes(sg_shown(node, sg_dims_between(a, 0, a->rank - 2)),
                                         sg_dims_between(b, 0, b->rank - 2));
        sg_size is_set = sg_or(sg_or(sg_gt(a->dims[a->rank - 1], 0), sg_le(count, 1)),
                               sg_eq(sg_mul(a->dims[a->rank - 2], b->dims[b->rank - 1]), 0));
        works = sg_or(works, sg_and(sg_or(is_paired, sg_and(has_one, sg_gt(count, 0))), is_set));
        works = turns_a ? works : sg_or(works, has_one);
    }
    sg_require_by(node, source, works, "multiplies the empty %T by %T while it transposes them", a,
                  b);
}

static unsigned turns_of(const sg_node *node, const char *batch, const char *matrix) {
    return (sg_integer_attribute(node, batch, 0) ? SG_MOVES_BATCH : 0U) |
           (sg_integer_attribute(node, matrix, 0) ? SG_SWAPS_MATRIX : 0U);
}

void sg_onnx_fused_matmul(sg_node *node) {
    const sg_tensor *a = turned(node, 0, "transBatchA", "transA");
    const sg_tensor *b = turned(node, 1, "transBatchB", "transB");
    unsigned turns_a = turns_of(node, "transBatchA", "transA"),
             turns_b = turns_of(node, "transBatchB", "transB");
    if (turns_a || turns_b & SG_MOVES_BATCH)
        node->variant = TURNED;
    if (a->rank != b->rank && (turns_a | turns_b) & SG_MOVES_BATCH)
        sg_refuse(node, "turns the batches of %T and %T", a, b);
    if (node->variant == TURNED)
        sg_require_elements(node, a);
    sg_give(node, 0, sg_in(node, 0)->type, sg_matrix_product(node, a, b));
    sg_require_of_turned_product(node, SG_UNRELIABLE, a, turns_a, b, turns_b);
}

/* Each column's weights are packed in blocks, each with a scale and perhaps a zero point. */
static void require_blocks(const sg_node *node, sg_size rows, sg_size columns) {
    int64_t block = sg_positive_attribute(node, "block_size"),
            bits = sg_integer_attribute(node, "bits", 4);
    sg_size blocks = sg_ceil_div(rows, sg_number(node, block));
    sg_require_shape(node, sg_in(node, 1),
                     SG_SHAPE(columns, blocks, sg_div(sg_mul(sg_number(node, block), bits), 8)),
                     "weights");
    for (size_t i = 2; i < 4; i++) {
        const sg_tensor *own = sg_maybe(node, i);
        sg_size each = own && own->type.kind == SG_UNSIGNED
                           ? sg_div(sg_add(sg_mul(blocks, bits), 7), 8)
                           : blocks;
        sg_require_shape(node, own,
                         own && own->rank == 1 ? SG_SHAPE(sg_mul(columns, each))
                                               : SG_SHAPE(columns, each),
                         i == 2 ? "scales" : "zero points");
    }
}

void sg_onnx_matmul_few_bits(sg_node *node) {
    const sg_tensor *a = sg_in(node, 0);
    sg_shape weights = SG_SHAPE(sg_number(node, sg_positive_attribute(node, "K")),
                                sg_number(node, sg_positive_attribute(node, "N")));
    if (!sg_integer_attribute(node, "transB", 1))
        sg_give_up(node, "its weights are not transposed");
    sg_require_shape(node, sg_maybe(node, 5), SG_SHAPE(weights.items[1]), "bias");
    if (strcmp(node->op, "MatMulNBits") == 0)
        require_blocks(node, weights.items[0], weights.items[1]);
    sg_give(node, 0, a->type, sg_matrix_product(node, a, sg_shown(node, weights)));
}

void sg_onnx_gemm(sg_node *node) {
    bool is_quantized = node->variant == SG_QUANTIZED_FORM;
    const sg_tensor *a = sg_in(node, 0), *b = sg_in_of_rank(node, is_quantized ? 3 : 1, 2);
    size_t turn_a = sg_integer_attribute(node, "transA", 0) != 0;
    size_t turn_b = sg_integer_attribute(node, "transB", 0) != 0;
    if (a->rank == 1) {
        sg_size inner = turn_a ? sg_number(node, 1) : a->dims[0];
        sg_require(node, sg_eq(inner, b->dims[turn_b]), "multiplies %T by %T", a, b);
        sg_require_by(node, SG_TOLERATED, sg_size_truth(sg_walk_sizes(node->walk), false),
                      "multiplies the vector %T by %T", a, b);
    }
    sg_in_of_rank(node, 0, 2);
    if (is_quantized) {
        sg_require_parameter(node, 4, b->dims[!turn_b]);
        sg_require_shape(node, sg_in(node, 5), sg_shape_of(sg_in(node, 4)), "zero point");
    }
    sg_require(node, sg_eq(a->dims[!turn_a], b->dims[turn_b]), "multiplies %T by %T", a, b);
    sg_shape shape = SG_SHAPE(a->dims[turn_a], b->dims[!turn_b]);
    if (is_quantized)
        require_product_set(node, a, b, b->dims[turn_b], shape);
    sg_require_broadcasts_to(node, sg_maybe(node, is_quantized ? 6 : 2), shape);
    sg_give(node, 0,
            !is_quantized       ? a->type
            : sg_maybe(node, 8) ? sg_in(node, 8)->type
                                : SG_FLOAT32,
            shape);
}

static const sg_tensor *square_input(const sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2);
    sg_require_by(node, SG_TOLERATED, sg_eq(x->dims[x->rank - 1], x->dims[x->rank - 2]),
                  "gets %T, and needs square matrices", x);
    return x;
}

void sg_onnx_determinant(sg_node *node) {
    const sg_tensor *x = square_input(node);
    sg_give(node, 0, x->type, sg_dims_between(x, 0, x->rank - 2));
}

void sg_onnx_inverse(sg_node *node) {
    sg_give_like(node, 0, square_input(node));
}

typedef struct einsum {
    const sg_node *node;
    sg_size sizes[LABELS];
    const sg_tensor *owners[LABELS];
    unsigned uses[LABELS];
    const sg_tensor *ellipsis; /* or NULL */
} einsum;

static void read_label(einsum *self, char label, const sg_tensor *x, size_t axis) {
    const sg_node *node = self->node;
    size_t index = (size_t)label % LABELS;
    sg_size size = x->dims[axis], known = self->sizes[index];
    if (self->uses[index]++) {
        const sg_tensor *owner = self->owners[index];
        sg_size same = sg_eq(size, known), spreads = sg_or(sg_eq(size, 1), sg_eq(known, 1));
        sg_require(node, owner == x ? same : sg_or(same, spreads), "contracts %T with %T", owner,
                   x);
        sg_require_by(node, SG_TOLERATED, same, "contracts %T with %T", owner, x);
    }
    self->sizes[index] = known ? sg_size_plainer(known, size) : size;
    self->owners[index] = x;
}

static void read_term(einsum *self, char *head, const sg_tensor *x) {
    const sg_node *node = self->node;
    char *tail = head;
    sg_cut(&tail, "...");
    size_t before = strlen(head), after = tail ? strlen(tail) : 0;
    if (tail ? before + after > x->rank : before != x->rank)
        sg_refuse(node, "gets %T, which does not suit its equation", x);
    for (size_t i = 0; i < before; i++)
        read_label(self, head[i], x, i);
    for (size_t i = 0; i < after; i++)
        read_label(self, tail[i], x, x->rank - after + i);
    if (!tail)
        return;
    sg_shape middle = sg_dims_between(x, before, x->rank - after);
    if (self->ellipsis && middle.count && self->ellipsis->rank &&
        middle.count != self->ellipsis->rank)
        sg_refuse(node, "gets %T, whose ellipsis has another length", x);
    if (self->ellipsis)
        middle = sg_broadcast(node, sg_shape_of(self->ellipsis), middle, self->ellipsis, x);
    self->ellipsis = sg_shown(node, middle);
}

/* Without an arrow, the result has the ellipsis and then the labels that are used once. */
static const char *implicit_result(const einsum *self) {
    sg_text text = {0};
    sg_text_add(self->node->work, &text, "...");
    for (int label = 1; label < LABELS; label++)
        if (self->uses[label] == 1)
            sg_text_printf(self->node->work, &text, "%c", label);
    return text.data;
}

void sg_onnx_einsum(sg_node *node) {
    const sg_onnx_attribute *equation = sg_attribute(node, "equation");
    char *terms = sg_duplicate(node->work, equation && equation->text ? equation->text : "");
    char *end = terms, *result = terms;
    for (const char *at = terms; *at; at++)
        if (*at != ' ')
            *end++ = *at;
    *end = '\0';
    sg_cut(&result, "->");
    einsum self = {.node = node};
    size_t count = 0;
    while (terms)
        read_term(&self, sg_cut(&terms, ","), sg_in(node, count++));
    if (count != node->input_count)
        sg_malformed(node, "its equation has too few terms");
    for (size_t i = 0; count > 1 && i < count; i++)
        sg_require_elements(node, sg_in(node, i));
    sg_shape shape = {0};
    for (const char *at = result ? result : implicit_result(&self); *at; at++) {
        if (sg_after(at, "...")) {
            sg_shape_append(node->work, &shape,
                            self.ellipsis ? sg_shape_of(self.ellipsis) : SG_SCALAR);
            at += 2;
        } else if (self.sizes[(size_t)*at % LABELS]) {
            SG_PUSH(node->work, shape, self.sizes[(size_t)*at % LABELS]);
        } else {
            sg_malformed(node, "its result has a label that no input has");
        }
    }
    sg_give(node, 0, sg_in(node, 0)->type, shape);
}

void sg_onnx_experts(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 2), *first = sg_in_of_rank(node, 2, 3);
    if (x->rank > 3 || node->variant == SG_PLAIN_FORM) {
        sg_in_of_rank(node, 0, x->rank == 2 ? 2 : 3);
        sg_size hidden = x->dims[x->rank - 1];
        sg_require(node, sg_or(sg_eq(first->dims[1], hidden), sg_eq(first->dims[2], hidden)),
                   "multiplies %T by %T", x, first);
    } else {
        const sg_tensor *scales = sg_in_of_least_rank(node, 6, 2);
        sg_require(node, sg_eq(scales->dims[1], x->dims[x->rank - 1]), "scales %T by %T", x,
                   scales);
    }
    sg_require_shape(node, sg_in(node, 1),
                     SG_SHAPE(sg_extent_between(x, 0, x->rank - 1), first->dims[0]), "routing");
    sg_size picked = sg_number(node, sg_integer_attribute(node, "k", 1));
    sg_require(node, sg_le(picked, first->dims[0]), "picks %S of %S experts", picked,
               first->dims[0]);
    sg_give_like(node, 0, x);
}
