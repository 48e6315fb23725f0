/* Loop and Scan.
 *
 * A few rounds are run one by one. Otherwise two trial rounds suggest how what is carried changes:
 * each size, and each element of a small integer tensor, by a fixed step; a sequence by one more
 * tensor. The body then runs once for any round, and that guess is proved by induction. */
#include "guards/graph/onnx/rules.h"

enum {
    MOST_UNROLLED = 16,
    TRIALS = 2,
    DEEP_NESTING = 2
};

/* One value that is carried, from the round at which the induction starts. */
typedef struct carried {
    const sg_tensor *first;
    sg_size *growth;       /* of each dimension */
    sg_shape start, steps; /* of its elements; empty if they are not followed */
    const sg_tensor *appended;
    bool from_data;
} carried;

typedef struct loop {
    sg_node *node;
    bool is_scan;
    sg_tensor_list state;
    sg_tensor_list scanned; /* Scan's inputs, with their axes and directions */
    const size_t *axes;
    sg_integers backwards;
    size_t collected;       /* how many outputs are stacked */
    int64_t done;           /* rounds that were run one by one */
    sg_size limit, rounds;  /* those that are left: at most, and in fact */
    sg_tensor_list *stacks; /* what each of the rounds that are done gave */
    carried *guesses;
    sg_size gaps[TRIALS]; /* how far the condition is from failing after each trial */
    bool ends_by_data, has_guess, holds, knows_rounds;
    size_t symbols_before;
    sg_tensor_list last; /* the outputs of any round */
} loop;

typedef struct round {
    const sg_tensor *goes_on; /* NULL in a Scan */
    sg_tensor_list state, collected;
} round;

sg_tensor_list sg_run_body(const sg_node *node, sg_tensor_list inputs, size_t count) {
    sg_tensor_list outputs = sg_run_subgraph(node, "body", inputs);
    if (outputs.count != count)
        sg_malformed(node, "its body has another number of outputs");
    for (size_t i = 0; i < count; i++)
        if (outputs.items[i] == &sg_lost)
            sg_give_up(node, "its body could not be followed");
    return outputs;
}

/* ONNX Runtime passes the counter and the condition as vectors unless the body declares scalars. */
static const sg_tensor *passed_number(const sg_node *node, size_t index, sg_element_type type,
                                      sg_size value) {
    const sg_onnx_values *inputs = &sg_subgraph(node, "body")->inputs;
    const sg_onnx_shape *declared =
        index < inputs->count ? sg_declared_shape(inputs->items[index]) : NULL;
    sg_tensor *tensor = sg_tensor_new(
        node, type, declared && declared->dims.count ? SG_SHAPE(sg_number(node, 1)) : SG_SCALAR);
    sg_follow_fill(tensor, value);
    return tensor;
}

static round run_round(const loop *self, sg_size number, sg_tensor_list state) {
    const sg_node *node = self->node;
    sg_tensor_list inputs = {0};
    if (!self->is_scan) {
        SG_PUSH(node->work, inputs, passed_number(node, 0, SG_INT64, number));
        SG_PUSH(node->work, inputs, passed_number(node, 1, SG_BOOL, sg_number(node, 1)));
    }
    for (size_t i = 0; i < state.count; i++)
        SG_PUSH(node->work, inputs, state.items[i]);
    for (size_t i = 0; i < self->scanned.count; i++) {
        const sg_tensor *x = self->scanned.items[i];
        size_t axis = self->axes[i];
        bool is_backwards = i < self->backwards.count && self->backwards.items[i];
        sg_size place = is_backwards ? sg_sub(sg_sub(x->dims[axis], 1), number) : number;
        SG_PUSH(node->work, inputs, sg_piece(node, x, axis, place, NULL));
    }
    size_t first = !self->is_scan;
    const sg_tensor **outputs =
        sg_run_body(node, inputs, first + state.count + self->collected).items;
    return (round){first ? outputs[0] : NULL,
                   {outputs + first, state.count, 0},
                   {outputs + first + state.count, self->collected, 0}};
}

static sg_size truth_of(const loop *self, const sg_tensor *tensor) {
    return sg_ne(!self->is_scan ? sg_single(self->node, tensor) : sg_number(self->node, 1), 0);
}

/* Runs the next round, which is certain to happen. Returns whether the loop then goes on. */
static sg_size run_next(loop *self) {
    round next = run_round(self, sg_number(self->node, self->done++), self->state);
    self->state = next.state;
    self->limit = sg_sub(self->limit, 1);
    for (size_t i = 0; i < self->collected; i++)
        SG_PUSH(self->node->work, self->stacks[i], next.collected.items[i]);
    return truth_of(self, next.goes_on);
}

/* For `a < b`, how much less. The guess needs no more than to be right for ordinary loops. */
static sg_size gap_of(const sg_tensor *condition) {
    const sg_node *maker = condition->maker;
    while (strcmp(maker->op, "Cast") == 0)
        maker = maker->inputs[0]->maker;
    bool is_less = sg_after(maker->op, "Less");
    if (!is_less && !sg_after(maker->op, "Greater"))
        return NULL;
    sg_size zero = sg_number(maker, 0);
    sg_size gap = sg_sub(sg_known_element(maker->inputs[is_less], zero),
                         sg_known_element(maker->inputs[!is_less], zero));
    return sg_add(gap, strstr(maker->op, "OrEqual") != NULL);
}

static bool guess_elements(carried *guess, const sg_tensor *second, const sg_tensor *third) {
    const sg_node *node = guess->first->maker;
    ptrdiff_t count = sg_static_count(guess->first, SG_FEW_ELEMENTS);
    if (!sg_is_integral(second->type) || count != sg_static_count(third, SG_FEW_ELEMENTS))
        return false;
    for (ptrdiff_t i = 0; i < count; i++) {
        sg_size start = sg_known_element(guess->first, sg_number(node, i));
        sg_size next = sg_known_element(second, sg_number(node, i)), step = sg_sub(next, start);
        if (!step || step != sg_sub(sg_known_element(third, sg_number(node, i)), next))
            return false;
        SG_PUSH(node->work, guess->start, start);
        SG_PUSH(node->work, guess->steps, step);
    }
    return true;
}

static bool guess_from(const sg_node *node, carried *guess, const sg_tensor *second,
                       const sg_tensor *third) {
    const sg_tensor *first = guess->first;
    guess->from_data = first->from_data || second->from_data || third->from_data;
    if (first == second)
        return true;
    if (first->sequence || second->sequence) {
        const sg_sequence *before = first->sequence, *after = second->sequence;
        if (!before || !after || !sg_size_is(before->count, 0) || !sg_size_is(after->count, 0) ||
            after->items.count != before->items.count + 1)
            return false;
        const sg_tensor *item = after->items.items[before->items.count];
        sg_tensor *like = sg_tensor_new(node, item->type, sg_shape_of(item));
        like->from_data = item->from_data;
        guess->appended = like;
        return true;
    }
    if (first->rank != second->rank || first->rank != third->rank)
        return false;
    guess->growth = SG_NEW(node->work, sg_size, first->rank + 1);
    for (size_t axis = 0; axis < first->rank; axis++)
        guess->growth[axis] = sg_sub(second->dims[axis], first->dims[axis]);
    if (!guess_elements(guess, second, third))
        guess->start.count = guess->steps.count = 0;
    return true;
}

/* Nothing that the trials require is kept. If the second cannot run, the first stands in for it. */
typedef struct trial {
    loop *self;
    round rounds[TRIALS];
    size_t count;
} trial;

static void run_trials(sg_walk *walk, void *data) {
    trial *job = data;
    loop *self = job->self;
    (void)walk;
    for (sg_tensor_list state = self->state; job->count < TRIALS; job->count++) {
        round *next = &job->rounds[job->count];
        *next = run_round(self, sg_number(self->node, self->done + (int64_t)job->count), state);
        state = next->state;
        self->gaps[job->count] = !self->is_scan ? gap_of(next->goes_on) : NULL;
        self->ends_by_data |= !self->is_scan && next->goes_on->from_data;
    }
}

static void make_guess(loop *self) {
    trial job = {.self = self};
    sg_dry_run(self->node->walk, sg_gt(self->limit, 0), run_trials, &job);
    self->has_guess = true;
    for (size_t i = 0; i < self->state.count; i++) {
        self->guesses[i] = (carried){.first = self->state.items[i]};
        if (job.count)
            self->has_guess &=
                guess_from(self->node, &self->guesses[i], job.rounds[0].state.items[i],
                           job.rounds[job.count - 1].state.items[i]);
    }
}

/* The value after so many rounds. */
static const sg_tensor *predicted(const sg_node *node, const carried *guess, sg_size rounds) {
    const sg_tensor *first = guess->first;
    if (guess->appended)
        return sg_sequence_value(
            node, (sg_sequence){first->sequence->items, rounds, .repeated = guess->appended});
    if (!guess->growth)
        return first;
    sg_shape shape = sg_shape_of(first), elements = {0};
    for (size_t axis = 0; axis < first->rank; axis++)
        shape.items[axis] = sg_add(first->dims[axis], sg_mul(guess->growth[axis], rounds));
    sg_tensor *tensor = sg_tensor_new(node, first->type, shape);
    for (size_t i = 0; i < guess->steps.count; i++)
        SG_PUSH(node->work, elements,
                sg_calculate(tensor, SG_CONVERTED,
                             sg_add(guess->start.items[i], sg_mul(guess->steps.items[i], rounds)),
                             NULL));
    if (elements.count)
        sg_follow_list(tensor, elements);
    tensor->from_data = guess->from_data;
    return tensor;
}

static bool is_as_predicted(const carried *guess, const sg_tensor *wanted, const sg_tensor *found) {
    if (guess->appended)
        return found->sequence && found->sequence->repeated == guess->appended &&
               found->sequence->items.items == wanted->sequence->items.items &&
               sg_size_proved(sg_eq(found->sequence->count, wanted->sequence->count));
    if (!guess->growth)
        return found == wanted;
    bool is_same = !found->sequence && found->rank == wanted->rank;
    for (size_t axis = 0; is_same && axis < found->rank; axis++)
        is_same = sg_size_proved(sg_eq(found->dims[axis], wanted->dims[axis]));
    for (size_t i = 0; is_same && i < guess->steps.count; i++)
        is_same = sg_size_proved(
            sg_eq(sg_known_element(found, sg_number(found->maker, (int64_t)i)), wanted->items[i]));
    return is_same;
}

/* A guess that comes from the data's own sizes would be false in another round. */
static void run_any_round(sg_walk *walk, void *data) {
    loop *self = data;
    const sg_node *node = self->node;
    sg_size number = sg_any_position(walk, self->rounds), next = sg_add(number, 1);
    sg_tensor_list state = {0};
    for (size_t i = 0; i < self->state.count; i++)
        SG_PUSH(node->work, state, predicted(node, &self->guesses[i], number));
    round any = run_round(self, sg_add(number, self->done), state);
    self->last = any.collected;
    for (size_t i = 0; i < state.count; i++)
        self->holds &= is_as_predicted(&self->guesses[i], predicted(node, &self->guesses[i], next),
                                       any.state.items[i]);
    if (self->knows_rounds) {
        sg_size goes_on = sg_and(truth_of(self, any.goes_on), sg_lt(next, self->limit));
        sg_size more = sg_lt(next, self->rounds);
        self->holds &= sg_size_proved(sg_if(more, goes_on, sg_not(goes_on)));
    }
    for (size_t i = 0; i < any.collected.count; i++) {
        const sg_tensor *item = any.collected.items[i];
        for (size_t axis = 0; axis < item->rank; axis++)
            self->holds &= !sg_differs_by_round(walk, item->dims[axis], self->symbols_before);
    }
}

static void run_all_rounds(sg_walk *walk, void *data) {
    sg_for_all(walk, run_any_round, data);
}

static void prove_guess(sg_walk *walk, void *data) {
    loop *self = data;
    self->holds = true;
    self->last = (sg_tensor_list){0};
    self->symbols_before = sg_symbol_count(walk);
    sg_under(walk, sg_gt(self->rounds, 0), run_all_rounds, self);
}

static bool try_rounds(loop *self, sg_size goes_on, sg_size rounds, bool is_exact) {
    self->rounds = sg_if(goes_on, sg_max(rounds, 0), 0);
    self->knows_rounds = is_exact;
    return self->rounds && sg_tentatively(self->node->walk, prove_guess, self, &self->holds);
}

/* The loop reaches its limit; or a counter reaches a bound; or we do not know when it ends. */
static bool run_by_induction(loop *self, sg_size goes_on) {
    const sg_node *node = self->node;
    make_guess(self);
    if (!self->has_guess)
        return false;
    int64_t pace;
    if (sg_size_constant(sg_sub(self->gaps[0], self->gaps[1]), &pace) && pace > 0) {
        sg_size further = sg_max(sg_ceil_div(self->gaps[0], sg_number(node, pace)), 0);
        if (try_rounds(self, goes_on, sg_min(sg_add(further, 1), self->limit), true))
            return true;
    }
    if (!self->ends_by_data)
        return try_rounds(self, goes_on, self->limit, true);
    sg_size some = sg_unknown(node, SG_COMPUTED, sg_int_of(1), self->limit);
    return try_rounds(self, goes_on, sg_min(some, self->limit), false);
}

/* With no round at all, ONNX Runtime takes the sizes that the body declares, and 0 for names. */
static sg_shape shape_without_rounds(const loop *self, size_t index, const sg_tensor *any) {
    const sg_node *node = self->node;
    const sg_onnx_graph *body = sg_subgraph(node, "body");
    const sg_onnx_shape *declared =
        sg_declared_shape(body->outputs.items[body->outputs.count - self->collected + index]);
    if (!declared || (any && declared->dims.count != any->rank))
        sg_give_up(node, "the rank of its result is not declared, and it may run no round");
    sg_shape shape = {0};
    for (size_t axis = 0; axis < declared->dims.count; axis++) {
        const sg_onnx_dim *dim = declared->dims.items[axis];
        SG_PUSH(node->work, shape,
                dim->has_value && dim->value >= 0
                    ? sg_number(node, dim->value)
                    : sg_unknown(node, SG_VAGUE, sg_int_of(0), sg_number(node, INT32_MAX)));
    }
    return shape;
}

static void give_stack(const loop *self, size_t index) {
    sg_node *node = self->node;
    const sg_tensor_list *done = &self->stacks[index];
    const sg_tensor *any = self->last.count ? self->last.items[index] : NULL;
    const sg_tensor *like = done->count ? done->items[0] : any;
    if (like && like->sequence)
        sg_malformed(node, "it stacks what is no tensor");
    sg_shape shape = like ? sg_shape_of(like) : shape_without_rounds(self, index, NULL);
    sg_size has_more = sg_gt(self->rounds, 0);
    for (size_t i = 1; i < done->count; i++)
        sg_require_shape(node, done->items[i], shape, "result of a round");
    for (size_t axis = 0; done->count && any && axis < shape.count; axis++)
        sg_require(node,
                   sg_or(sg_not(has_more), any->rank == shape.count
                                               ? sg_eq(any->dims[axis], shape.items[axis])
                                               : sg_not(has_more)),
                   "stacks %T and %T", like, any);
    if (!done->count && any && !sg_size_proved(has_more)) {
        sg_shape empty = shape_without_rounds(self, index, any);
        for (size_t axis = 0; axis < shape.count && axis < empty.count; axis++)
            shape.items[axis] = sg_if(has_more, shape.items[axis], empty.items[axis]);
    }
    sg_integers axes = sg_integers_attribute(node, "scan_output_axes");
    sg_shape_insert(node->work, &shape,
                    index < axes.count ? sg_axis(node, axes.items[index], shape.count + 1) : 0,
                    sg_add(self->rounds, self->done));
    sg_give(node, self->state.count + index, like ? like->type : SG_FLOAT32, shape)->from_data |=
        like && like->from_data;
}

static unsigned loop_depth(const sg_onnx_graph *graph) {
    unsigned deepest = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const sg_onnx_attributes *attributes = &graph->nodes.items[i]->attributes;
        for (size_t j = 0; j < attributes->count; j++) {
            const sg_onnx_attribute *own = attributes->items[j];
            unsigned depth =
                own->graph ? loop_depth(own->graph) + (strcmp(own->name, "body") == 0) : 0;
            deepest = depth > deepest ? depth : deepest;
        }
    }
    return deepest;
}

/* Trials multiply with each loop inside another. So an outer loop of many is first tried with the
 * guess that shapes stay as they are, which runs its body once. */
static bool keeps_its_shapes(loop *self, sg_size goes_on) {
    const sg_node *node = self->node;
    for (size_t i = 0; i < self->state.count; i++) {
        const sg_tensor *first = self->state.items[i];
        self->guesses[i] =
            (carried){first, first->sequence ? NULL : SG_NEW(node->work, sg_size, first->rank + 1),
                      .from_data = true};
        for (size_t axis = 0; axis < first->rank; axis++)
            self->guesses[i].growth[axis] = sg_number(node, 0);
    }
    return try_rounds(self, goes_on, self->limit, true);
}

/* A first round may change a rank or a size for good, so the induction may start after it. */
static void run_loop(loop *self, sg_size goes_on) {
    sg_node *node = self->node;
    if (node->output_count < self->state.count)
        sg_malformed(node, "it has too few outputs");
    self->collected = node->output_count - self->state.count;
    self->stacks = SG_NEW_ZEROED(node->work, sg_tensor_list, self->collected);
    self->guesses = SG_NEW(node->work, carried, self->state.count);
    int64_t few;
    bool is_short = sg_size_constant(self->limit, &few) && few <= MOST_UNROLLED;
    bool is_outer = loop_depth(sg_subgraph(node, "body")) >= DEEP_NESTING;
    for (;; goes_on = run_next(self)) {
        sg_size runs = sg_and(goes_on, sg_gt(self->limit, 0));
        bool is_certain = sg_size_proved(runs);
        bool tries = !(is_short && is_certain) && self->done < TRIALS && !sg_size_is(runs, 0);
        if ((is_outer && !self->done && keeps_its_shapes(self, goes_on)) ||
            (tries && run_by_induction(self, goes_on))) {
            for (size_t i = 0; i < self->state.count; i++)
                self->state.items[i] = predicted(node, &self->guesses[i], self->rounds);
            break;
        }
        if (self->done == 2 * MOST_UNROLLED)
            sg_give_up(node, "what it carries changes from round to round in no simple way");
        if (!sg_split_on(node, runs)) {
            self->rounds = sg_number(node, 0);
            self->last.count = 0;
            break;
        }
    }
    for (size_t i = 0; i < self->state.count; i++)
        sg_adopt(node, i, (sg_tensor *)self->state.items[i]);
    for (size_t i = 0; i < self->collected; i++)
        give_stack(self, i);
}

static sg_tensor_list inputs_between(const sg_node *node, size_t first, size_t end) {
    sg_tensor_list list = {0};
    for (size_t i = first; i < end; i++)
        SG_PUSH(node->work, list, node->inputs[i] ? node->inputs[i] : sg_in(node, i));
    return list;
}

/* ONNX Runtime heeds the body's condition even if the node has none. */
void sg_onnx_loop(sg_node *node) {
    loop self = {node, .state = inputs_between(node, 2, node->input_count)};
    self.limit = sg_maybe(node, 0) ? sg_single(node, sg_in(node, 0)) : sg_number(node, INT64_MAX);
    if (!self.limit || sg_size_is_real(self.limit))
        sg_malformed(node, "its limit is no integer");
    const sg_onnx_values *taken = &sg_subgraph(node, "body")->inputs;
    const sg_onnx_shape *declared = taken->count > 1 ? sg_declared_shape(taken->items[1]) : NULL;
    if (declared && sg_maybe(node, 1))
        sg_in_of_rank(node, 1, declared->dims.count);
    run_loop(&self,
             sg_ne(sg_maybe(node, 1) ? sg_single(node, sg_in(node, 1)) : sg_number(node, 1), 0));
}

void sg_onnx_scan(sg_node *node) {
    size_t count = (size_t)sg_positive_attribute(node, "num_scan_inputs");
    if (sg_version(node) < 9)
        sg_give_up(node, "the batched Scan of opset 8 is not followed");
    if (count > node->input_count)
        sg_malformed(node, "it has too few inputs");
    size_t first = node->input_count - count;
    loop self = {node, true, inputs_between(node, 0, first), sg_ins(node, first, 1),
                 .backwards = sg_integers_attribute(node, "scan_input_directions")};
    sg_integers axes = sg_integers_attribute(node, "scan_input_axes");
    size_t *own_axes = SG_NEW(node->work, size_t, count);
    self.axes = own_axes;
    for (size_t i = 0; i < count; i++) {
        const sg_tensor *x = self.scanned.items[i];
        size_t axis = sg_axis(node, i < axes.count ? axes.items[i] : 0, x->rank);
        own_axes[i] = axis;
        self.limit = i ? self.limit : x->dims[axis];
        sg_require(node, sg_eq(x->dims[axis], self.limit), "scans %T beside %T", x,
                   self.scanned.items[0]);
    }
    sg_require_by(node, SG_KERNEL, sg_gt(self.limit, 0), "scans the empty %T",
                  self.scanned.items[0]);
    sg_tensor_list first_state = inputs_between(node, 0, first);
    run_loop(&self, sg_gt(self.limit, 0));
    for (size_t i = 0; i < first; i++)
        if (!first_state.items[i]->sequence)
            sg_require_shape(node, self.state.items[i], sg_shape_of(first_state.items[i]), "state");
}
