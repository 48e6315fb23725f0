/* Conditions on every element of a tensor. */
#include "guards/graph/state.h"
#include "guards/graph/values.h"

enum {
    MOST_LISTED = 1 << 16
};

typedef struct test {
    const sg_node *node;
    const sg_tensor *tensor;
    sg_size extent; /* for indices; otherwise the elements must not be 0 */
    bool from_end;
    const char *action;
    sg_source source;
    bool is_vague;
} test;

static sg_size condition_on(const test *self, sg_size value) {
    if (!self->extent)
        return sg_ne(value, 0);
    sg_size least = self->from_end ? sg_sub(0, self->extent) : sg_number(self->node, 0);
    return sg_and(sg_lt(value, self->extent), sg_ge(value, least));
}

/* `value` with 0 for each symbol of these kinds, or else its least value. */
static sg_size with_zeros(const test *self, sg_size value, unsigned freedoms) {
    sg_walk *walk = self->node->walk;
    sg_index_list symbols = sg_size_symbols(value);
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_variable *variable = &walk->variables.items[symbols.items[i]];
        sg_int least = sg_int_max(walk->scope->symbols.items[symbols.items[i]].min, sg_int_of(0));
        if (freedoms >> variable->freedom & 1)
            value = sg_size_substitute(value, symbols.items[i], sg_size_int(walk->sizes, least));
    }
    return value;
}

static void note_callers_part(const test *self, sg_size value, const char *words) {
    sg_walk *walk = self->node->walk;
    sg_index_list symbols = sg_size_symbols(value);
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_variable *variable = &walk->variables.items[symbols.items[i]];
        if (variable->freedom == SG_CALLERS)
            sg_remark_on(walk, self->node, SG_NOTE,
                         sg_format(walk->work, "the caller's data in `%s` %s",
                                   variable->maker->name, words));
    }
}

/* A value that is the caller's alone is the caller's to keep right. If sizes are added to it, as
 * positions are to an offset, then they must suit an offset of 0. */
static void require_element(const test *self, sg_size value) {
    sg_walk *walk = self->node->walk;
    unsigned freedoms = value ? sg_freedoms_of(walk, value) : 0, callers = 1U << SG_CALLERS;
    sg_size plain = freedoms & callers ? with_zeros(self, value, callers) : value;
    bool is_alone = !(freedoms & ~(callers | 1U << SG_FREE)) &&
                    (plain == value || !sg_size_symbols(plain).count);
    if (freedoms & callers && is_alone) {
        note_callers_part(self, value,
                          self->extent ? "are indices, and must be in range" : "must suit it");
        return;
    }
    if (freedoms & callers && self->extent &&
        !sg_size_is(condition_on(self, with_zeros(self, plain, ~0U)), 0)) {
        note_callers_part(self, value,
                          "move its indices, which are proved for 0 there; --values gives a range");
        value = plain;
    }
    sg_require_by(self->node, self->source, condition_on(self, value), self->action, value,
                  self->extent);
}

static void require_any_element(sg_walk *walk, void *data) {
    test *self = data;
    const sg_tensor *tensor = self->tensor;
    sg_size *at = SG_NEW(walk->work, sg_size, tensor->rank);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        at[axis] = sg_any_position(walk, tensor->dims[axis]);
    walk->mode = SG_AS_VARIABLE;
    sg_size value = sg_element(tensor, at);
    size_t said = walk->said.count;
    require_element(self, value);
    if (said < walk->said.count && walk->said.items[said].kind == SG_UNFOLLOWED &&
        sg_static_count(tensor, MOST_LISTED) >= 0) {
        walk->said.count = said;
        self->is_vague = true;
    }
}

/* Of constants, only the extremes matter. Returns false if an element is not known. */
static bool require_listed(const test *self, ptrdiff_t count) {
    const sg_node *node = self->node;
    sg_shape values = {0};
    int64_t least = INT64_MAX, most = INT64_MIN, number;
    bool is_known = true;
    for (ptrdiff_t i = 0; i < count && is_known; i++) {
        sg_size value = sg_known_element(self->tensor, sg_number(node, i));
        is_known = value;
        if (self->extent && sg_size_constant(value, &number)) {
            least = number < least ? number : least;
            most = number > most ? number : most;
        } else {
            SG_PUSH(node->work, values, value);
        }
    }
    if (is_known && least <= most)
        sg_shape_append(node->work, &values,
                        SG_SHAPE(sg_number(node, most), sg_number(node, least)));
    for (size_t i = 0; is_known && i < values.count; i++)
        require_element(self, values.items[i]);
    return is_known;
}

static void require_each(test self) {
    ptrdiff_t count = sg_static_count(self.tensor, MOST_LISTED);
    if (count >= 0 && count <= SG_FEW_ELEMENTS && require_listed(&self, count))
        return;
    sg_for_all(self.node->walk, require_any_element, &self);
    if (self.is_vague && !require_listed(&self, count))
        sg_remark_on(self.node->walk, self.node, SG_UNFOLLOWED,
                     "it depends on a value that could not be followed");
}

void sg_require_indices_by(const sg_node *node, sg_source source, const sg_tensor *indices,
                           sg_size extent, bool from_end) {
    if (!sg_is_integral(indices->type))
        sg_give_up(node, "its indices are not integers");
    sg_use_callers_data(indices, SG_AS_INDICES);
    require_each((test){node, indices, extent, from_end,
                        .action = "uses the index %S on an axis of size %S", source});
    if (indices->from_data)
        sg_require_by(node, SG_TOLERATED, sg_or(sg_gt(extent, 0), sg_is_empty(indices)),
                      "uses %T indices on an empty axis", indices);
}

static void require_divisors(sg_walk *walk, void *data) {
    (void)walk;
    require_each(*(const test *)data);
}

void sg_require_divisors(const sg_node *node, const sg_tensor *divisors, sg_shape result) {
    test self = {node, divisors, .action = "divides by zero", SG_SPECIFICATION};
    sg_size divides = sg_not(sg_is_empty(sg_tensor_new(node, divisors->type, result)));
    if (sg_size_holds(divides))
        require_each(self);
    else
        sg_under(node->walk, divides, require_divisors, &self);
}

void sg_require_true(const sg_node *node, const sg_tensor *truths) {
    require_each(
        (test){node, truths, .action = "asserts something that is false", SG_SPECIFICATION});
}
