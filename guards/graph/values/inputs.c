/* What is assumed of the values that the caller passes in. It never goes by an input's name. */
#include "guards/graph/values.h"

#include "guards/bytes/json/values.h"

#include <string.h>

typedef struct sg_callers_data {
    const sg_tensor *input;
    const char *name;
    bool is_settled;
    bool is_mask;    /* by its use or by the user's word */
    bool is_guessed; /* so the report says it */
    sg_int least, most;
} sg_callers_data;

static sg_size input_element(const sg_tensor *tensor, const sg_size *at) {
    const sg_node *node = tensor->maker;
    const sg_callers_data *self = tensor->callers;
    (void)at;
    if (!sg_int_finite(self->least) || !sg_int_finite(self->most))
        return sg_unknown(node, SG_CALLERS, self->least, NULL);
    sg_size value =
        sg_unknown(node, SG_FREE, self->least, sg_size_int(sg_walk_sizes(node->walk), self->most));
    if (value && self->is_guessed)
        sg_remark_on(node->walk, NULL, SG_NOTE,
                     sg_format(node->work,
                               "the graph uses `%s` as a mask, so it is taken to hold 0 and 1, "
                               "with a 1 in each row; "
                               "--values %s=LO..HI or =full says otherwise",
                               self->name, self->name));
    return tensor->type.kind == SG_BOOLEANS ? sg_ne(value, 0) : value;
}

void sg_follow_input(sg_tensor *tensor, const char *name) {
    bool is_truth = tensor->type.kind == SG_BOOLEANS;
    sg_follow(tensor, true, input_element, "", 1);
    if (!sg_is_integral(tensor->type))
        return;
    tensor->callers = SG_NEW(tensor->maker->work, sg_callers_data, 1);
    *tensor->callers = (sg_callers_data){tensor, name, .is_settled = is_truth,
                                         .least = tensor->type.kind == SG_SIGNED ? SG_MINUS_INFINITY
                                                                                 : sg_int_of(0),
                                         .most = is_truth ? sg_int_of(1) : SG_INFINITY};
}

void sg_state_values(sg_tensor *input, const char *values) {
    sg_work *work = input->maker->work;
    sg_callers_data *self = input->callers;
    if (!self)
        sg_fail(work, SG_INVALID,
                "values are given for `%s`, which holds no integers of the caller's",
                input->maker->name);
    self->is_settled = true;
    self->is_mask = strcmp(values, "mask") == 0;
    self->least = sg_int_of(!self->is_mask);
    self->most = sg_int_of(1);
    if (!self->is_mask && strcmp(values, "full") != 0)
        sg_read_range(work, values, &self->least, &self->most);
    if (!sg_int_finite(self->least) || !sg_int_finite(self->most) ||
        sg_int_less(self->most, self->least))
        sg_fail(work, SG_INVALID, "the values of `%s` must be LO..HI with both ends, mask or full",
                self->name);
}

void sg_use_callers_data(const sg_tensor *tensor, sg_data_use use) {
    sg_callers_data *self = tensor->callers;
    if (!self || self->is_settled || (use == SG_AS_MASK && sg_static_count(self->input, 1) == 1))
        return;
    self->is_settled = true;
    self->is_mask = self->is_guessed = use == SG_AS_MASK;
    if (self->is_mask) {
        self->least = sg_int_of(0);
        self->most = sg_int_of(1);
    }
}

bool sg_is_callers_mask(const sg_tensor *tensor) {
    return tensor->callers && tensor->callers->is_mask;
}
