/* What the shapes that a model declares say to its users. */
#include "guards/graph/onnx/runtime/beliefs.h"

#include "guards/base/terms.h"

enum {
    MOST_NOTES = 3,
    MOST_SEARCHES = 24
};

typedef struct audit {
    sg_walk *walk;
    sg_names inputs;   /* for each name, the sizes of the inputs' axes that have it */
    sg_shape examined; /* the claims that took a search */
    size_t notes;
} audit;

static void gather_names(audit *self, const sg_binding *input) {
    sg_work *work = sg_walk_work(self->walk);
    for (size_t axis = 0; sg_is_tensor(input) && input->declared && axis < input->tensor->rank;
         axis++) {
        const char *name = sg_name_of_dim(input->declared->dims.items[axis]);
        sg_shape *sizes = name ? sg_names_get(&self->inputs, name) : NULL;
        if (name && !sizes) {
            sizes = SG_NEW_ZEROED(work, sg_shape, 1);
            sg_names_set(work, &self->inputs, name, sizes);
        }
        if (name && (!sizes->count || sizes->items[sizes->count - 1] != input->tensor->dims[axis]))
            SG_PUSH(work, *sizes, input->tensor->dims[axis]);
    }
}

/* NULL if the axis is declared as neither a number nor a name of an input's. */
static sg_size claim_on(const audit *self, const sg_binding *binding, size_t axis,
                        sg_size *claimed) {
    const sg_onnx_dim *dim = binding->declared->dims.items[axis];
    const sg_shape *sizes = sg_name_of_dim(dim) ? sg_names_get(&self->inputs, dim->name) : NULL;
    sg_size size = binding->tensor->dims[axis];
    *claimed = sizes                               ? sizes->items[0]
               : dim->has_value && dim->value >= 0 ? sg_number(binding->tensor->maker, dim->value)
                                                   : NULL;
    sg_size holds = sg_eq(size, *claimed);
    for (size_t i = 1; sizes && i < sizes->count; i++)
        holds = sg_or(holds, sg_eq(size, sizes->items[i]));
    return holds;
}

static bool has_declared_rank(const sg_binding *binding) {
    return sg_is_tensor(binding) && binding->declared &&
           binding->declared->dims.count == binding->tensor->rank;
}

/* An exporter may give the batch's name to another axis too, which follows other sizes. Where the
 * two happen to be equal, the name is no less wrong. */
static bool is_misnamed(const sg_binding *output, size_t axis, sg_size claimed) {
    const sg_tensor *tensor = output->tensor;
    sg_index_list own = sg_size_symbols(tensor->dims[axis]), named = sg_size_symbols(claimed);
    bool is_taken = false;
    for (size_t other = 0; other < tensor->rank; other++) {
        const char *name = sg_name_of_dim(output->declared->dims.items[other]);
        is_taken |= name && tensor->dims[other] == claimed &&
                    strcmp(name, output->declared->dims.items[axis]->name) == 0;
    }
    for (size_t i = 0; i < own.count; i++)
        is_taken &= !sg_list_has(&named, own.items[i]);
    return is_taken && own.count;
}

static void require_named_sizes(const audit *self, const sg_binding *output) {
    sg_work *work = sg_walk_work(self->walk);
    sg_node *node = SG_NEW(work, sg_node, 1);
    *node = (sg_node){self->walk, work, output->name, .op = "Output"};
    for (size_t axis = 0; has_declared_rank(output) && axis < output->tensor->rank; axis++) {
        const char *name = sg_name_of_dim(output->declared->dims.items[axis]);
        sg_size claimed, holds = name ? claim_on(self, output, axis, &claimed) : NULL;
        if (holds && is_misnamed(output, axis, claimed) && !sg_size_proved(holds))
            sg_require_by(node, SG_TOLERATED, sg_size_truth(sg_walk_sizes(self->walk), false),
                          "gives its axis %S the name of another axis, which follows other sizes,",
                          sg_number(node, (int64_t)axis));
        else if (holds)
            sg_require_by(node, SG_TOLERATED, holds,
                          "is %T, though its axis %S has the name of an input's size, which is %S,",
                          output->tensor, sg_number(node, (int64_t)axis), claimed);
    }
}

static void note(audit *self, const char *sentence) {
    self->notes++;
    sg_remark_on(self->walk, NULL, SG_NOTE, sentence);
}

static bool can_be_false(audit *self, sg_size claim) {
    if (sg_size_holds(claim) || self->examined.count == MOST_SEARCHES)
        return false;
    for (size_t i = 0; i < self->examined.count; i++)
        if (self->examined.items[i] == claim)
            return false;
    SG_PUSH(sg_walk_work(self->walk), self->examined, claim);
    return sg_size_search(sg_not(claim)).outcome == SG_FOUND;
}

static void note_if_false(audit *self, const sg_binding *binding) {
    sg_work *work = sg_walk_work(self->walk);
    const sg_tensor *tensor = binding->tensor;
    if (self->notes == MOST_NOTES || !sg_is_tensor(binding) || !binding->declared ||
        !binding->maker)
        return;
    if (!has_declared_rank(binding)) {
        note(self, sg_format(work, "`%s` is declared with %zu dimensions, but has %zu",
                             binding->name, binding->declared->dims.count, tensor->rank));
        return;
    }
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        sg_size size = tensor->dims[axis], claimed, holds = claim_on(self, binding, axis, &claimed);
        if (!holds || sg_freedoms_of(self->walk, size) & ~(1U << SG_INPUT_SIZE | 1U << SG_FREE) ||
            !can_be_false(self, holds))
            continue;
        note(self,
             sg_format(work, "axis %zu of `%s` is declared as %s, but is %s", axis, binding->name,
                       sg_size_text(self->walk, claimed), sg_size_text(self->walk, size)));
        return;
    }
}

void sg_check_claims(sg_run *run, const sg_graph_run *graph) {
    audit self = {.walk = run->walk};
    if (!run->beliefs || !run->beliefs->has_false_claims)
        return;
    for (size_t i = 0; i < graph->inputs.count; i++)
        gather_names(&self, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->results.count; i++)
        require_named_sizes(&self, graph->results.items[i]);
    for (size_t i = 0; i < graph->results.count; i++)
        note_if_false(&self, graph->results.items[i]);
    for (size_t i = 0; i < run->bindings.count; i++)
        if (run->bindings.items[i]->graph == graph && !run->bindings.items[i]->is_result)
            note_if_false(&self, run->bindings.items[i]);
}
