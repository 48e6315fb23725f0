/* A Reshape keeps the order of the elements. So the factors of its input, in order, are dealt out
 * among the sizes that its result had in the example. */
#include "guards/repair/sizes/sizes.h"

#include "guards/base/terms.h"

typedef struct factor {
    sg_size size;
    int64_t example;
    size_t axis; /* of the input */
    bool is_fixed;
} factor;

/* A part of one factor that goes to one axis of the result. */
typedef struct share {
    size_t factor, axis;
    int64_t example;
    sg_size size;
} share;

typedef struct reading {
    sg_freeing *freeing;
    sg_node *node;
    sg_shape target;
    int64_t examples[SG_MAX_RANK]; /* of the result */
    SG_VECTOR(factor) factors;
    SG_VECTOR(share) shares;
    const char *problem;
} reading;

static bool is_fixed(sg_size size) {
    int64_t number;
    return sg_size_constant(size, &number);
}

static sg_shape factors_of(const reading *self, size_t axis) {
    const sg_onnx_node *source = self->node->source;
    const sg_shape *known = sg_traits_of(self->freeing, source->inputs.items[0])->factors;
    return known && known[axis].count
               ? known[axis]
               : (sg_shape){(sg_size *)&self->node->inputs[0]->dims[axis], 1, 0};
}

/* Numbers that stand side by side are one factor, but for 1s, which hold places. */
static void list_factors(reading *self) {
    for (size_t axis = 0; axis < self->node->inputs[0]->rank; axis++) {
        sg_shape sizes = factors_of(self, axis);
        for (size_t i = 0; i < sizes.count; i++) {
            factor next = {sg_as_settled(self->freeing, sizes.items[i]), -1, axis, false};
            factor *last =
                self->factors.count ? &self->factors.items[self->factors.count - 1] : NULL;
            next.is_fixed = is_fixed(next.size);
            sg_example_of(self->freeing, next.size, &next.example);
            if (last && last->is_fixed && next.is_fixed && last->example > 1 && next.example > 1 &&
                last->example < INT32_MAX && next.example < INT32_MAX)
                *last = (factor){sg_mul(last->size, next.size), last->example * next.example, axis,
                                 true};
            else
                SG_PUSH(self->node->work, self->factors, next);
        }
    }
}

static bool multiply(int64_t *product, int64_t by) {
    return by > 0 && !__builtin_mul_overflow(*product, by, product);
}

/* A count that the data decide had the value at which a target of numbers fits. */
static bool find_examples(reading *self) {
    const sg_tensor *x = self->node->inputs[0];
    int64_t have = 1, want = 1, *wild = NULL;
    factor *count = NULL;
    for (size_t i = 0; i < self->factors.count; i++) {
        factor *next = &self->factors.items[i];
        if (next->example < 0 && !count && sg_size_term(next->size)->op == SG_SYMBOL)
            count = next;
        else if (!multiply(&have, next->example))
            return false;
    }
    for (size_t axis = 0; axis < self->target.count; axis++) {
        sg_size size = self->target.items[axis];
        if (sg_size_is(size, 0) && axis < x->rank &&
            !sg_integer_of(self->node->source, "allowzero", 0))
            size = self->target.items[axis] = x->dims[axis];
        if (sg_size_is(size, -1) && !wild)
            wild = &self->examples[axis];
        else if (!sg_example_of(self->freeing, size, &self->examples[axis]) ||
                 !multiply(&want, self->examples[axis]))
            return false;
    }
    if (count && !wild && want % have == 0) {
        sg_give_example(self->freeing, sg_size_term(count->size)->index,
                        count->example = want / have);
        SG_PUSH(self->node->work, self->freeing->seen,
                (sg_moving_size){count->size, count->example});
        return true;
    }
    if (wild)
        *wild = have / want;
    return !count && (wild ? have % want == 0 : have == want);
}

static void give(reading *self, size_t index, size_t axis, int64_t example) {
    SG_PUSH(self->node->work, self->shares,
            (share){index, axis, example, sg_number(self->node, example)});
}

/* Factors of 1 leave no trace in the numbers. Those from `first` up to `end` lie where the result
 * has `ones` axes of 1 from `axis` on, or else inside of that axis. A fixed 1, such as the batch,
 * may be what such an axis stands for. */
static void place_ones(reading *self, size_t first, size_t end, size_t axis, size_t ones,
                       bool is_inside) {
    size_t moving = 0, rank = self->target.count;
    bool is_one_axis = true;
    for (size_t i = first, last = SIZE_MAX; i < end; i++) {
        if (self->factors.items[i].is_fixed)
            continue;
        moving++;
        is_one_axis &= last == SIZE_MAX || last == self->factors.items[i].axis;
        last = self->factors.items[i].axis;
    }
    bool is_paired = ones == end - first && (moving == 1 || is_one_axis);
    bool is_meant =
        ones == 1 && (moving == end - first || sg_size_is(self->target.items[axis], -1));
    bool has_one_place = is_inside || is_meant || (!ones && rank && (!axis || axis == rank));
    if (moving && !is_paired && !has_one_place)
        self->problem = "a size that was 1 in the example could lie on several of its axes";
    for (size_t i = first; !self->problem && i < end; i++)
        if (!self->factors.items[i].is_fixed)
            give(self, i, has_one_place ? axis - (axis == rank) : axis + i - first, 1);
}

static void deal_out(reading *self) {
    size_t axis = 0, rank = self->target.count;
    int64_t need = 1; /* of the axis that is being filled */
    for (size_t i = 0; !self->problem;) {
        size_t first = i, ones = 0;
        while (i < self->factors.count && self->factors.items[i].example == 1)
            i++;
        while (need == 1 && axis + ones < rank && self->examples[axis + ones] == 1)
            ones++;
        place_ones(self, first, i, axis, ones, need > 1);
        if (i == self->factors.count)
            return;
        for (int64_t left = self->factors.items[i++].example; left > 1 && !self->problem;) {
            while (need == 1 && self->examples[axis] == 1)
                axis++;
            need = need == 1 ? self->examples[axis] : need;
            int64_t part = left < need ? left : need;
            if (left % part || need % part)
                self->problem = "its axes do not line up with those of its input";
            give(self, i - 1, axis, part);
            left /= part;
            axis += (need /= part) == 1;
        }
    }
}

/* With this share moving and the factor's other shares fixed; NULL unless that always divides. */
static sg_size carried_by(const reading *self, const share *carrier) {
    const factor *whole = &self->factors.items[carrier->factor];
    int64_t rest = whole->example / carrier->example;
    return sg_size_proved(sg_eq(sg_mod(whole->size, rest), 0)) ? sg_div(whole->size, rest) : NULL;
}

/* One bit for each of the factor's shares, which start at `first`, that could be the moving one. */
static unsigned carriers_of(const reading *self, size_t first, size_t *count) {
    const share *shares = &self->shares.items[first];
    unsigned carriers = 0, computed = 0;
    for (*count = 0;
         first + *count < self->shares.count && shares[*count].factor == shares[0].factor;
         ++*count) {
        if (*count < 8 && carried_by(self, &shares[*count]))
            carriers |= 1U << *count;
        if (*count < 8 &&
            carried_by(self, &shares[*count]) == self->target.items[shares[*count].axis])
            computed |= 1U << *count;
    }
    bool is_product =
        *count > 1 && sg_size_symbols(self->factors.items[shares[0].factor].size).count > 1;
    return computed ? computed : is_product ? 0 : carriers;
}

/* Height and width are cut alike, so a size with one reading settles another that has the same
 * numbers in the same places. */
static unsigned carrier_like_sibling(const reading *self, size_t first, size_t count,
                                     unsigned carriers) {
    for (size_t other = 0, length; other < self->shares.count; other += length) {
        unsigned sole = carriers_of(self, other, &length);
        bool agrees = other != first && length == count && __builtin_popcount(sole) == 1 &&
                      sole & carriers &&
                      !self->factors.items[self->shares.items[other].factor].is_fixed;
        for (size_t i = 0; agrees && i < count; i++)
            agrees = sole >> i & 1 ||
                     self->shares.items[first + i].example == self->shares.items[other + i].example;
        if (agrees)
            return sole;
    }
    return carriers;
}

/* A size that is always a multiple of its example may have been one window, with a 1 beside it. */
static bool may_be_one_window(const reading *self, const share *own) {
    const factor *whole = &self->factors.items[own->factor];
    if (own->example < 2 || !is_fixed(self->target.items[own->axis]))
        return false;
    for (int side = -1; side <= 1; side += 2) {
        size_t ones = 0, had = 0;
        bool is_wild = false;
        for (size_t axis = own->axis + (size_t)side;
             axis < self->target.count && self->examples[axis] == 1; axis += (size_t)side, ones++)
            is_wild |= sg_size_is(self->target.items[axis], -1);
        for (size_t i = own->factor + (size_t)side;
             i < self->factors.count && self->factors.items[i].example == 1; i += (size_t)side)
            had++;
        if (ones > had || is_wild)
            return sg_size_proved(sg_eq(sg_mod(whole->size, own->example), 0));
    }
    return false;
}

static void choose_carriers(reading *self) {
    for (size_t first = 0, count; first < self->shares.count && !self->problem; first += count) {
        share *shares = &self->shares.items[first];
        unsigned carriers = carriers_of(self, first, &count);
        const factor *whole = &self->factors.items[shares->factor];
        if (whole->is_fixed)
            continue;
        if (__builtin_popcount(carriers) > 1)
            carriers = carrier_like_sibling(self, first, count, carriers);
        const char *size = sg_formula_text(self->freeing->survey, whole->size);
        if (!carriers)
            self->problem = sg_format(self->node->work,
                                      "it cuts %s into parts, and no fixed part divides it at "
                                      "every size; declare it as a multiple",
                                      size);
        else if (__builtin_popcount(carriers) > 1 ||
                 (count == 1 && may_be_one_window(self, shares)))
            self->problem = sg_format(
                self->node->work,
                "it cuts %s into parts, and either their number or their length may be fixed",
                size);
        if (carriers)
            shares[__builtin_ctz(carriers)].size =
                carried_by(self, &shares[__builtin_ctz(carriers)]);
    }
}

static bool same_factors(sg_shape a, sg_shape b) {
    for (size_t i = 0; a.items && b.items && i < a.count && i < b.count; i++)
        if (a.items[i] != b.items[i])
            return false;
    return a.count == b.count;
}

static void note_product(sg_freeing *self, sg_size size, sg_shape factors) {
    for (size_t i = 0; i < self->products.count; i++) {
        sg_product *known = &self->products.items[i];
        if (known->size != size)
            continue;
        if (!same_factors(known->factors, factors))
            known->factors.count = 0;
        return;
    }
    SG_PUSH(self->work, self->products, (sg_product){size, factors});
}

static sg_shape shape_read(const reading *self, sg_shape *factors) {
    size_t rank = self->target.count;
    sg_shape shape = {SG_NEW(self->node->work, sg_size, rank + 1), rank, rank};
    for (size_t axis = 0; axis < rank; axis++)
        shape.items[axis] = sg_number(self->node, 1);
    for (size_t i = 0; i < self->shares.count; i++) {
        const share *next = &self->shares.items[i];
        shape.items[next->axis] = sg_mul(shape.items[next->axis], next->size);
        SG_PUSH(self->node->work, factors[next->axis], next->size);
    }
    return shape;
}

/* A target that is computed from the sizes is the author's word, if no number in it can hide one.
 */
static bool is_computed(const reading *self) {
    bool has_wild = false, follows_all = true, follows_any = false;
    sg_size product = sg_number(self->node, 1);
    for (size_t axis = 0; axis < self->target.count; axis++) {
        has_wild |= sg_size_is(self->target.items[axis], -1);
        follows_any |= sg_moves(self->freeing, self->target.items[axis]);
        product = sg_mul(product, self->target.items[axis]);
    }
    sg_index_list named = sg_size_symbols(product),
                  needed = sg_size_symbols(sg_element_count(self->node->inputs[0]));
    for (size_t i = 0; i < needed.count; i++)
        follows_all &= sg_list_has(&named, needed.items[i]) ||
                       !sg_moves(self->freeing,
                                 sg_size_symbol(sg_walk_sizes(self->node->walk), needed.items[i]));
    return follows_any && (!has_wild || follows_all);
}

/* The walk goes on with the example's shape, so that later obstacles are found. */
static void refuse(reading *self, sg_shape old) {
    sg_freeing *freeing = self->freeing;
    sg_node *node = self->node;
    sg_doubtful(freeing, node->source, SG_SEVERAL_READINGS,
                sg_format(node->work, "reshapes %s to %s, and %s",
                          sg_sizes_text(freeing->survey, sg_shape_of(node->inputs[0])),
                          sg_sizes_text(freeing->survey, old), self->problem),
                "FORMULA,...");
    sg_shape shape = {0};
    for (size_t axis = 0; axis < self->target.count; axis++)
        SG_PUSH(node->work, shape, sg_number(node, self->examples[axis]));
    bool from_data = node->inputs[0]->from_data;
    node->inputs[0] = sg_tensor_new(node, node->inputs[0]->type, shape);
    ((sg_tensor *)node->inputs[0])->from_data = from_data;
    sg_edit_operand(freeing, node, 1, shape);
}

void sg_read_reshape(sg_freeing *freeing, sg_node *node) {
    const sg_tensor *x = node->inputs[0];
    const sg_onnx_node *source = node->source;
    reading self = {freeing, .node = node};
    sg_shape old;
    if (node->input_count < 2 || is_fixed(sg_element_count(x)) ||
        !sg_known_items(node->inputs[1], &old))
        return;
    self.target = (sg_shape){
        sg_copy_in(node->work, &node->work->arena, old.items, old.count * sizeof(sg_size)),
        old.count, old.count};
    list_factors(&self);
    bool has_examples = find_examples(&self);
    if (!has_examples && sg_moves(freeing, sg_element_count(x)) && !is_computed(&self))
        sg_doubtful(freeing, source, SG_SEVERAL_READINGS,
                    "has a target whose meaning in the example is not known", NULL);
    if (!has_examples)
        return;
    deal_out(&self);
    choose_carriers(&self);
    sg_shape *factors = SG_NEW_ZEROED(node->work, sg_shape, old.count + 1),
             shape = shape_read(&self, factors);
    bool stays = true;
    for (size_t axis = 0; axis < self.target.count && !self.problem; axis++) {
        sg_size given = self.target.items[axis];
        if (sg_size_is(given, -1) || given == shape.items[axis] ||
            (!is_fixed(given) && sg_size_proved(sg_eq(given, shape.items[axis]))))
            continue;
        stays = false;
        if (!is_fixed(given))
            self.problem = "its computed sizes are not those of its input";
    }
    if (!sg_moves(freeing, sg_element_count(x)) && (self.problem || !stays))
        return;
    if (self.problem) {
        if (!is_computed(&self))
            refuse(&self, old);
        return;
    }
    sg_traits_of(freeing, source->outputs.items[0])->factors = factors;
    for (size_t axis = 0; axis < shape.count; axis++)
        if (factors[axis].count > 1 && !is_fixed(shape.items[axis]))
            note_product(freeing, shape.items[axis], factors[axis]);
    if (!stays)
        sg_edit_operand(freeing, node, 1, shape)->from = sg_shape_of(x);
}

/* An axis has the factors of the operands' axes of its size, if those agree; and else those of the
 * one way in which that size was ever made, as when a class token is cut off again. */
static sg_shape inherited(sg_freeing *self, const sg_node *node, sg_size size) {
    const sg_onnx_node *source = node->source;
    sg_shape found = {0};
    bool is_found = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const sg_shape *factors =
            node->inputs[i] ? sg_traits_of(self, source->inputs.items[i])->factors : NULL;
        for (size_t axis = 0; node->inputs[i] && axis < node->inputs[i]->rank; axis++) {
            if (node->inputs[i]->dims[axis] != size)
                continue;
            sg_shape own = factors ? factors[axis] : (sg_shape){0};
            if (is_found && !same_factors(found, own))
                return (sg_shape){0};
            found = own;
            is_found = true;
        }
    }
    for (size_t i = 0; !is_found && i < self->products.count; i++)
        if (self->products.items[i].size == size)
            return self->products.items[i].factors;
    return found;
}

void sg_inherit_factors(sg_freeing *self, const sg_node *node) {
    const sg_onnx_node *source = node->source;
    if (sg_is_op(source, "Flatten")) {
        reading flat = {self, .node = (sg_node *)node};
        size_t cut = sg_axis_from(sg_integer_of(source, "axis", 1), node->inputs[0]->rank);
        sg_shape *factors = SG_NEW_ZEROED(self->work, sg_shape, 2);
        for (size_t axis = 0; axis < node->inputs[0]->rank; axis++)
            sg_shape_append(self->work, &factors[axis >= cut], factors_of(&flat, axis));
        sg_traits_of(self, source->outputs.items[0])->factors = factors;
    }
    for (size_t i = 0; i < node->output_count && !sg_is_among(source, " Reshape Flatten "); i++) {
        const sg_tensor *result = node->outputs[i];
        if (result == &sg_lost || result->sequence)
            continue;
        sg_shape *factors = SG_NEW_ZEROED(self->work, sg_shape, result->rank + 1);
        for (size_t axis = 0; axis < result->rank; axis++)
            if (!is_fixed(result->dims[axis]))
                factors[axis] = inherited(self, node, result->dims[axis]);
        sg_traits_of(self, source->outputs.items[i])->factors = factors;
    }
}
