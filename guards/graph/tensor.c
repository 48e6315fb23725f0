/* Tensors and shapes. */
#include "guards/graph/state.h"

#include <string.h>

enum {
    MOST_CHOICES = 5 /* among the sizes that a broadcast may give, since each multiplies the work */
};

sg_tensor sg_lost;

sg_tensor *sg_tensor_new(const sg_node *node, sg_element_type type, sg_shape shape) {
    sg_work *work = node->work;
    sg_walk *walk = node->walk;
    if (shape.count > SG_MAX_RANK)
        sg_give_up(node, "it has more than 64 dimensions");
    sg_size *dims = SG_NEW(work, sg_size, shape.count);
    for (size_t axis = 0; axis < shape.count; axis++) {
        dims[axis] = shape.items[axis];
        if (!dims[axis] || sg_size_is_real(dims[axis]))
            sg_give_up(node, "a size of its result could not be followed");
    }
    sg_tensor *tensor = SG_NEW(work, sg_tensor, 1);
    *tensor = (sg_tensor){
        node, type, shape.count, dims, .first_step = walk->step, .last_step = walk->step};
    tensor->rearranged.first = tensor;
    for (size_t i = 0; i < node->input_count; i++)
        tensor->from_data |= node->inputs[i] && node->inputs[i]->from_data;
    return tensor;
}

void sg_adopt(sg_node *node, size_t index, sg_tensor *tensor) {
    sg_walk *walk = node->walk;
    if (index >= node->output_count)
        return;
    node->outputs[index] = tensor;
    if (walk->summary && tensor->maker == node) {
        bool varies = sg_varies_in_loop(walk, sg_element_count(tensor));
        SG_PUSH(node->work, walk->made,
                (sg_made){tensor, varies ? NULL : sg_size_truth(walk->sizes, true)});
    }
}

sg_tensor *sg_give(sg_node *node, size_t index, sg_element_type type, sg_shape shape) {
    sg_tensor *tensor = sg_tensor_new(node, type, shape);
    sg_adopt(node, index, tensor);
    return tensor;
}

typedef struct known_product {
    sg_size whole, factors[2];
} known_product;

static const known_product *find_product(const sg_walk *walk, sg_size whole) {
    sg_probe probe = sg_table_probe(&walk->products, sg_hash_step(1, (uintptr_t)whole));
    for (const known_product *known; (known = sg_probe_next(&probe));)
        if (known->whole == whole)
            return known;
    return NULL;
}

sg_size sg_kept_product(const sg_node *node, sg_size a, sg_size b) {
    sg_work *work = node->work;
    known_product made = {sg_mul(a, b), {a, b}};
    if (made.whole && made.whole != a && made.whole != b && sg_size_symbols(made.whole).count > 1 &&
        !find_product(node->walk, made.whole))
        sg_table_add(work, &work->arena, &node->walk->products,
                     sg_hash_step(1, (uintptr_t)made.whole),
                     sg_copy_in(work, &work->arena, &made, sizeof made));
    return made.whole;
}

void sg_add_factors(const sg_node *node, sg_size size, sg_shape *factors) {
    size_t next = factors->count;
    SG_PUSH(node->work, *factors, size);
    while (next < factors->count && factors->count < SG_MAX_RANK) {
        const known_product *known = find_product(node->walk, factors->items[next]);
        if (known) {
            factors->items[next] = known->factors[0];
            SG_PUSH(node->work, *factors, known->factors[1]);
        }
        next += !known;
    }
}

sg_size sg_choice_of_sizes(sg_size condition, sg_size yes, sg_size no) {
    sg_size same = sg_eq(yes, no);
    if (sg_size_proved(sg_or(sg_not(condition), same)))
        return no;
    return sg_size_proved(sg_or(condition, same)) ? yes : sg_if(condition, yes, no);
}

sg_shape sg_dims_between(const sg_tensor *tensor, size_t first, size_t end) {
    assert(first <= end && end <= tensor->rank);
    sg_shape shape = {SG_NEW(tensor->maker->work, sg_size, end - first + 1), 0, end - first + 1};
    while (first < end)
        shape.items[shape.count++] = tensor->dims[first++];
    return shape;
}

sg_shape sg_shape_of(const sg_tensor *tensor) {
    return sg_dims_between(tensor, 0, tensor->rank);
}

sg_size sg_extent_between(const sg_tensor *tensor, size_t first, size_t end) {
    assert(first <= end && end <= tensor->rank);
    sg_size product = sg_number(tensor->maker, 1);
    while (first < end)
        product = sg_mul(product, tensor->dims[first++]);
    return product;
}

sg_size sg_element_count(const sg_tensor *tensor) {
    return sg_extent_between(tensor, 0, tensor->rank);
}

sg_size sg_is_empty(const sg_tensor *tensor) {
    sg_size empty = sg_size_truth(tensor->maker->walk->sizes, false);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        empty = sg_or(empty, sg_le(tensor->dims[axis], 0));
    return empty;
}

ptrdiff_t sg_static_count(const sg_tensor *tensor, size_t most) {
    int64_t count = 1, size;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        if (!sg_size_constant(tensor->dims[axis], &size) || size < 0 ||
            __builtin_mul_overflow(count, size, &count))
            return -1;
    return (uint64_t)count <= most ? count : -1;
}

void sg_shape_append(sg_work *work, sg_shape *shape, sg_shape more) {
    for (size_t axis = 0; axis < more.count; axis++)
        SG_PUSH(work, *shape, more.items[axis]);
}

void sg_shape_insert(sg_work *work, sg_shape *shape, size_t axis, sg_size size) {
    SG_PUSH(work, *shape, size);
    memmove(shape->items + axis + 1, shape->items + axis, (shape->count - 1 - axis) * sizeof size);
    shape->items[axis] = size;
}

void sg_shape_remove(sg_shape *shape, size_t axis) {
    shape->count--;
    memmove(shape->items + axis, shape->items + axis + 1, (shape->count - axis) * sizeof(sg_size));
}

/* Whether an input has these as its first size and another. Those are equal only by accident, so
 * the code was written for a batch of 1. Any other two sizes were meant to be equal. */
static bool is_batch_beside(const sg_node *node, sg_size batch, sg_size other) {
    const sg_scope *scope = node->walk->contract->scope;
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        for (size_t axis = 1; axis < input->rank && input->dims[0]->op != SG_CONSTANT; axis++)
            if (input->dims[axis]->op != SG_CONSTANT &&
                sg_walk_import(node->walk, input->dims[0]) == batch &&
                sg_walk_import(node->walk, input->dims[axis]) == other)
                return true;
    }
    return false;
}

/* The result is the other size where one is 1. It is plainly `x` if `x` is 1 only with `y`. */
static sg_size broadcast_sizes(const sg_node *node, sg_size x, sg_size y, const sg_tensor *a,
                               const sg_tensor *b) {
    if (x == y || sg_size_is(y, 1))
        return x;
    if (sg_size_is(x, 1))
        return y;
    sg_size same = sg_eq(x, y), x_is_one = sg_eq(x, 1), y_is_one = sg_eq(y, 1);
    if (sg_size_proved(same))
        return sg_size_plainer(x, y);
    sg_size fits = sg_or(same, sg_or(x_is_one, y_is_one));
    if (!sg_size_holds(fits))
        sg_require_meant(node, fits,
                         is_batch_beside(node, x, y)   ? x_is_one
                         : is_batch_beside(node, y, x) ? y_is_one
                                                       : same,
                         "cannot broadcast %T with %T", a, b);
    if (!node->walk->depth && sg_size_symbols(x).count >= MOST_CHOICES &&
        sg_size_term(x)->op == SG_IF && !sg_size_proved(sg_not(x_is_one))) {
        sg_follow_only_where(
            node, sg_not(x_is_one),
            "many different sizes broadcast, and the case that the first are all 1 is left out");
        return x;
    }
    bool is_x = sg_size_proved(sg_or(sg_not(x_is_one), y_is_one));
    bool is_y = sg_size_proved(sg_or(sg_not(y_is_one), x_is_one));
    return is_x && is_y ? sg_size_plainer(x, y) : is_x ? x : is_y ? y : sg_if(x_is_one, y, x);
}

sg_shape sg_broadcast(const sg_node *node, sg_shape left, sg_shape right, const sg_tensor *a,
                      const sg_tensor *b) {
    size_t rank = left.count > right.count ? left.count : right.count;
    sg_shape shape = {SG_NEW(node->work, sg_size, rank), rank, rank};
    sg_size one = sg_number(node, 1);
    for (size_t axis = 0, back = rank; axis < rank; axis++, back--)
        shape.items[axis] =
            broadcast_sizes(node, back <= left.count ? left.items[left.count - back] : one,
                            back <= right.count ? right.items[right.count - back] : one, a, b);
    return shape;
}

sg_size sg_broadcasts_to(const sg_tensor *tensor, sg_shape shape) {
    sg_size fits = sg_size_truth(tensor->maker->walk->sizes, tensor->rank <= shape.count);
    for (size_t back = 1; back <= tensor->rank && back <= shape.count; back++) {
        sg_size size = tensor->dims[tensor->rank - back];
        fits = sg_and(fits, sg_or(sg_eq(size, shape.items[shape.count - back]), sg_eq(size, 1)));
    }
    return fits;
}

void sg_require_broadcasts_to(const sg_node *node, const sg_tensor *tensor, sg_shape shape) {
    sg_size fits = tensor ? sg_broadcasts_to(tensor, shape) : NULL;
    if (fits && !sg_size_holds(fits))
        sg_require(node, fits, "cannot broadcast %T to %T", tensor,
                   sg_tensor_new(node, tensor->type, shape));
}

sg_size sg_has_sizes(const sg_tensor *tensor, sg_shape shape) {
    sg_size has = sg_size_truth(tensor->maker->walk->sizes, tensor->rank == shape.count);
    for (size_t axis = 0; tensor->rank == shape.count && axis < shape.count; axis++)
        if (shape.items[axis])
            has = sg_and(has, sg_eq(tensor->dims[axis], shape.items[axis]));
    return has;
}

void sg_require_shape_by(const sg_node *node, sg_source source, const sg_tensor *tensor,
                         sg_shape shape, const char *role) {
    if (!tensor || (source > SG_TOLERATED && !sg_follows_runtime(node)))
        return;
    if (tensor->rank != shape.count)
        sg_refuse(node, "gets %T as its %s, which must have %S dimensions", tensor, role,
                  sg_number(node, (int64_t)shape.count));
    sg_size fits = sg_has_sizes(tensor, shape);
    if (sg_size_holds(fits))
        return;
    sg_shape wanted = sg_shape_of(tensor);
    for (size_t axis = 0; axis < shape.count; axis++)
        wanted.items[axis] = shape.items[axis] ? shape.items[axis] : wanted.items[axis];
    sg_require_by(node, source, fits, "gets %T as its %s, and needs %T", tensor, role,
                  sg_tensor_new(node, tensor->type, wanted));
}

void sg_mark_view(sg_tensor *tensor, const sg_tensor *source) {
    tensor->viewed = source->viewed ? source->viewed : source;
}

void sg_note_use(const sg_tensor *tensor, size_t step) {
    sg_tensor *owner = (sg_tensor *)(tensor->viewed ? tensor->viewed : tensor);
    if (owner != &sg_lost && owner->last_step < step)
        owner->last_step = step;
}

void sg_note_use_now(const sg_tensor *tensor) {
    sg_note_use(tensor, tensor->maker->walk->step);
}

void sg_keep_alive(const sg_tensor *tensor) {
    sg_note_use(tensor, SIZE_MAX);
}

void sg_name_tensor(sg_walk *walk, const char *name, const sg_tensor *tensor) {
    if (walk->summary)
        SG_PUSH(walk->work, walk->named, (sg_named_tensor){name, tensor});
}
