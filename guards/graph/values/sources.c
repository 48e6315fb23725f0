/* Where values start: constants, inputs, ranges and fills. */
#include "guards/graph/values.h"

typedef struct constant {
    sg_number_loader *load;
    const void *source;
    bool is_loaded;
    sg_numbers numbers;
    size_t count;
    int64_t least, most;
    int64_t *steps; /* along each axis, if the numbers are the first plus multiples of those */
} constant;

static int64_t extent_of(const sg_tensor *tensor, size_t axis) {
    int64_t extent = 0;
    sg_size_constant(tensor->dims[axis], &extent);
    return extent;
}

/* An exporter stores `arange(n)` as a table of numbers, and slices that by a size. */
static int64_t *find_steps(const sg_tensor *tensor, const constant *self) {
    int64_t *steps = SG_NEW_ZEROED(tensor->maker->work, int64_t, tensor->rank);
    const int64_t *numbers = self->numbers.integers;
    size_t stride = 1;
    if (self->least < INT32_MIN || self->most > INT32_MAX)
        return NULL;
    for (size_t axis = tensor->rank; axis--;) {
        size_t extent = (size_t)extent_of(tensor, axis);
        steps[axis] = extent > 1 ? numbers[stride] - numbers[0] : 0;
        for (size_t i = 0; i < self->count; i++)
            if (i / stride % extent && numbers[i] - numbers[i - stride] != steps[axis])
                return NULL;
        stride *= extent;
    }
    return steps;
}

static void load(const sg_tensor *tensor, constant *self) {
    ptrdiff_t count = sg_static_count(tensor, SG_MOST_NUMBERS);
    self->is_loaded = true;
    if (count < 1)
        return;
    self->count = (size_t)count;
    self->numbers = self->load(tensor->maker->work, self->source, self->count);
    if (!self->numbers.integers)
        return;
    self->least = self->most = self->numbers.integers[0];
    for (size_t i = 0; i < self->count; i++) {
        int64_t number = self->numbers.integers[i];
        self->least = number < self->least ? number : self->least;
        self->most = number > self->most ? number : self->most;
    }
    self->steps = count > 1 ? find_steps(tensor, self) : NULL;
}

static sg_size typed(const sg_tensor *tensor, sg_size value) {
    return tensor->type.kind == SG_BOOLEANS ? sg_ne(value, 0) : value;
}

typedef struct extremes {
    int64_t least, most;
} extremes;

/* Widens `found` by the numbers that agree with `at` wherever that is a number. `index` is their
 * place along the axes before `axis`. */
static void widen_by_part(const sg_tensor *tensor, const sg_size *at, size_t axis, int64_t index,
                          extremes *found) {
    if (axis == tensor->rank) {
        int64_t number = ((const constant *)tensor->recipe)->numbers.integers[index];
        found->least = number < found->least ? number : found->least;
        found->most = number > found->most ? number : found->most;
        return;
    }
    int64_t extent = extent_of(tensor, axis), place;
    bool is_known = sg_size_constant(at[axis], &place) && place >= 0 && place < extent;
    sg_tick(tensor->maker->work, is_known ? 1 : (size_t)extent / 8 + 1);
    for (int64_t i = is_known ? place : 0; i < (is_known ? place + 1 : extent); i++)
        widen_by_part(tensor, at, axis + 1, index * extent + i, found);
}

/* A table of positions is read a column at a time, and each column has bounds of its own. */
static sg_size some_number(const sg_tensor *tensor, const sg_size *at) {
    const constant *self = tensor->recipe;
    extremes found = {self->least, self->most};
    int64_t place;
    size_t last = tensor->rank - 1;
    if (last && extent_of(tensor, last) > 1 && sg_size_constant(at[last], &place)) {
        found = (extremes){INT64_MAX, INT64_MIN};
        widen_by_part(tensor, at, 0, 0, &found);
    }
    sg_size most = sg_number(tensor->maker, found.most);
    return found.least == found.most
               ? most
               : sg_unknown(tensor->maker, SG_VAGUE, sg_int_of(found.least), most);
}

static sg_size constant_element(const sg_tensor *tensor, const sg_size *at) {
    const sg_node *node = tensor->maker;
    constant *self = (constant *)tensor->recipe;
    if (!self->is_loaded)
        load(tensor, self);
    bool is_known = true;
    int64_t index = 0, place;
    for (size_t axis = 0; axis < tensor->rank && is_known; axis++) {
        is_known =
            sg_size_constant(at[axis], &place) && place >= 0 && place < extent_of(tensor, axis);
        index = is_known ? index * extent_of(tensor, axis) + place : 0;
    }
    if (self->numbers.reals)
        return is_known ? sg_size_real(sg_walk_sizes(node->walk), self->numbers.reals[index])
                        : NULL;
    if (!self->numbers.integers)
        return NULL;
    if (!is_known && !self->steps)
        return typed(tensor, some_number(tensor, at));
    sg_size value = sg_number(node, self->numbers.integers[index]);
    for (size_t axis = 0; !is_known && axis < tensor->rank; axis++)
        value = sg_add(value, sg_mul(at[axis], self->steps[axis]));
    return typed(tensor, value);
}

void sg_follow_constant(sg_tensor *tensor, sg_number_loader *loader, const void *source) {
    tensor->is_weight = true;
    sg_follow(tensor, false, constant_element, &(constant){loader, .source = source},
              sizeof(constant));
}

static sg_size no_element(const sg_tensor *tensor, const sg_size *at) {
    (void)tensor, (void)at;
    return NULL;
}

void sg_follow_list(sg_tensor *tensor, sg_shape elements) {
    sg_work *work = tensor->maker->work;
    if (sg_static_count(tensor, SG_FEW_ELEMENTS) != (ptrdiff_t)elements.count)
        return;
    sg_follow(tensor, false, no_element, "", 1);
    tensor->item_count = elements.count;
    tensor->items = SG_NEW(work, sg_size, elements.count);
    for (size_t i = 0; i < elements.count; i++)
        tensor->items[i] = elements.items[i];
}

typedef struct progression {
    sg_size start, step;
} progression;

/* Runtimes add up a range of floats in different ways, which agree only on whole numbers. */
static sg_size range_element(const sg_tensor *tensor, const sg_size *at) {
    const progression *self = tensor->recipe;
    return sg_calculate(tensor, SG_CONVERTED, sg_add(self->start, sg_mul(self->step, at[0])), NULL);
}

sg_size sg_whole_number(sg_size value) {
    if (!sg_size_is_real(value))
        return value;
    sg_size down = sg_real_to_integer(SG_FLOOR, value);
    return down == sg_real_to_integer(SG_CEIL, value) ? down : NULL;
}

void sg_follow_range(sg_tensor *tensor, sg_size start, sg_size step) {
    progression self = {sg_whole_number(start), sg_whole_number(step)};
    if (self.start && self.step && tensor->rank == 1)
        sg_follow(tensor, false, range_element, &self, sizeof self);
}

static sg_size fill_element(const sg_tensor *tensor, const sg_size *at) {
    (void)at;
    return sg_calculate(tensor, SG_CONVERTED, *(const sg_size *)tensor->recipe, NULL);
}

void sg_follow_fill(sg_tensor *tensor, sg_size value) {
    sg_follow(tensor, false, fill_element, &value, sizeof(sg_size));
}

sg_tensor *sg_scalar(const sg_node *node, sg_element_type type, sg_size value) {
    sg_tensor *scalar = sg_tensor_new(node, type, SG_SCALAR);
    sg_follow_fill(scalar, value);
    return scalar;
}

static sg_size chosen_place(const sg_tensor *tensor, const sg_size *at) {
    (void)at;
    return sg_unknown(tensor->maker, tensor->from_data ? SG_FREE : SG_VAGUE, sg_int_of(0),
                      sg_sub(*(const sg_size *)tensor->recipe, 1));
}

void sg_follow_choice_of_place(sg_tensor *tensor, const sg_tensor *source, sg_size extent) {
    sg_follow(tensor, source->from_data, chosen_place, &extent, sizeof(sg_size));
}
