#include "guards/graph/onnx/runtime/beliefs.h"

#include "guards/base/terms.h"
#include "solver/lang/eval.h"

enum {
    MOST_STEP = 16,
    MOST_READ = 256 /* distinct sizes that are remembered from Shape */
};

static sg_belief declared_belief(const sg_onnx_dim *dim, sg_size size) {
    if (dim->has_value && dim->value >= 0)
        return (sg_belief){NULL, size, dim->value, true};
    return (sg_belief){.name = dim->name && *dim->name ? dim->name : NULL};
}

static sg_beliefs *beliefs_of(sg_run *run) {
    if (!run->beliefs)
        run->beliefs = SG_NEW_ZEROED(sg_walk_work(run->walk), sg_beliefs, 1);
    return run->beliefs;
}

void sg_hear_claim(sg_run *run, const sg_binding *binding) {
    sg_beliefs *all = beliefs_of(run);
    const sg_tensor *tensor = binding->tensor;
    const sg_onnx_shape *declared = binding->declared;
    all->has_false_claims |= tensor->inferred_dims != NULL;
    if (all->has_false_claims || !declared || !sg_is_tensor(binding))
        return;
    all->has_false_claims = declared->dims.count != tensor->rank;
    for (size_t axis = 0; !all->has_false_claims && axis < tensor->rank; axis++) {
        sg_size size = tensor->dims[axis];
        sg_belief claim = declared_belief(declared->dims.items[axis], size);
        sg_size first = claim.name ? sg_names_get(&all->sizes, claim.name) : NULL;
        if (claim.name && !first)
            sg_names_set(sg_walk_work(run->walk), &all->sizes, claim.name, size);
        all->has_false_claims =
            claim.basis ? !sg_size_is(size, claim.number) : first && first != size;
    }
}

bool sg_same_belief(const sg_belief *a, const sg_belief *b) {
    return (a->name && b->name && strcmp(a->name, b->name) == 0) ||
           (a->basis && b->basis && a->number == b->number);
}

static bool is_doubtful(const sg_belief *belief) {
    return belief->basis && !sg_size_is(belief->basis, belief->number);
}

bool sg_is_believed_fixed(const sg_binding *binding) {
    bool is_fixed = binding && binding->beliefs;
    for (size_t axis = 0; is_fixed && axis < binding->tensor->rank; axis++)
        is_fixed = binding->beliefs[axis].basis;
    return is_fixed;
}

bool sg_is_declared_fixed(const sg_binding *binding) {
    bool is_fixed = binding->declared;
    for (size_t axis = 0; is_fixed && axis < binding->declared->dims.count; axis++) {
        const sg_onnx_dim *dim = binding->declared->dims.items[axis];
        is_fixed = dim->has_value && dim->value >= 0;
    }
    return is_fixed;
}

/* What the inference has to go by at one node. */
typedef struct evidence {
    const sg_onnx_step *step;
    sg_believed_sizes sizes;
    bool knows_rank;  /* every input has a shape, and no operand is computed */
    bool knows_sizes; /* and each of their axes is a number */
} evidence;

/* Whether the input is a list of axes or sizes, whose own shape says nothing of the result's. */
static bool is_operand(const sg_onnx_step *step, size_t index) {
    sg_rule_body *rule = step->rule;
    const sg_tensor *tensor = step->inputs[index]->tensor;
    bool has_peers = rule == sg_onnx_combine || rule == sg_onnx_compare || rule == sg_onnx_where ||
                     rule == sg_onnx_concat || rule == sg_onnx_gather;
    return !has_peers && (sg_is_integral(tensor->type) || rule == sg_onnx_resize) &&
           tensor->rank < 2 &&
           (index || rule == sg_onnx_constant_of_shape || rule == sg_onnx_range);
}

static evidence evidence_at(const sg_beliefs *all, const sg_onnx_step *step) {
    const sg_node *node = step->node;
    bool has_graph =
        step->rule == sg_onnx_branch || step->rule == sg_onnx_loop || step->rule == sg_onnx_scan;
    bool is_default = sg_is_default_domain(((const sg_onnx_node *)node->source)->domain);
    evidence found = {step, .knows_rank = is_default && !has_graph, .knows_sizes = true};
    bool has_operand = false;
    for (size_t i = 0; i < node->input_count; i++) {
        const sg_binding *input = step->inputs[i];
        if (!input)
            continue;
        found.knows_rank &= input->beliefs != NULL;
        has_operand |=
            is_operand(step, i) && input->maker && input->maker->rule != sg_onnx_constant;
        for (size_t axis = 0; input->beliefs && !is_operand(step, i) && axis < input->tensor->rank;
             axis++) {
            found.knows_sizes &= input->beliefs[axis].is_certain;
            SG_PUSH(node->work, found.sizes,
                    (sg_believed){input->tensor->dims[axis], input->beliefs[axis]});
        }
    }
    for (size_t i = 0; has_operand && i < all->read.count; i++)
        SG_PUSH(node->work, found.sizes, all->read.items[i]);
    found.knows_rank &= !has_operand;
    found.knows_sizes &= found.knows_rank;
    return found;
}

/* Of two numbers, the one that can do harm is kept. */
static sg_belief either(sg_belief a, sg_belief b) {
    sg_belief both = !a.basis || (is_doubtful(&b) && !is_doubtful(&a)) ? b : a;
    both.name = a.name ? a.name : b.name;
    both.is_certain &= !both.name && (!a.basis || !b.basis || a.number == b.number);
    return both;
}

/* A number other than 1 decides a broadcast, whatever the other operands are. */
static sg_belief broadcast_belief(const sg_onnx_step *step, const sg_tensor *result, size_t axis) {
    sg_belief any = {0}, widest = {0};
    bool may_be_one = true, is_one = true;
    for (size_t i = 0; i < step->node->input_count; i++) {
        const sg_binding *input = step->inputs[i];
        size_t own = input ? input->tensor->rank - (result->rank - axis) : 0;
        if (!input || own >= input->tensor->rank)
            continue;
        sg_belief next = input->beliefs ? input->beliefs[own] : (sg_belief){0};
        bool is_exact = next.basis == input->tensor->dims[own],
             is_unit = next.basis && is_exact && next.number == 1;
        next.basis = next.basis && is_exact ? result->dims[axis] : next.basis;
        widest = next.basis && !is_unit ? either(widest, next) : widest;
        any.name = any.name ? any.name : next.name;
        may_be_one &= is_unit;
        is_one &= is_unit && next.is_certain;
    }
    if (may_be_one)
        widest = (sg_belief){NULL, result->dims[axis], 1, is_one};
    return widest.is_certain ? widest : either(widest, any);
}

/* An axis of an input that has the same size and the same place, counted from either end. */
static bool copy_aligned(const sg_onnx_step *step, const sg_tensor *result, size_t axis,
                         sg_belief *belief) {
    bool is_found = false;
    for (size_t from_end = 2; from_end-- && !is_found;) {
        for (size_t i = 0; i < step->node->input_count; i++) {
            const sg_binding *input = step->inputs[i];
            size_t own = from_end && input ? input->tensor->rank - (result->rank - axis) : axis;
            if (!input || !input->beliefs || is_operand(step, i) || own >= input->tensor->rank ||
                input->tensor->dims[own] != result->dims[axis])
                continue;
            *belief = either(*belief, input->beliefs[own]);
            is_found = true;
        }
    }
    return is_found;
}

/* Whether the size is step*symbol + offset, with small numbers. */
static bool is_line(const sg_node *node, sg_size size, size_t symbol, int64_t *step,
                    int64_t *offset) {
    sg_size plain = sg_size_symbol(sg_walk_sizes(node->walk), symbol);
    for (*step = 1; *step <= MOST_STEP; ++*step)
        if (!sg_size_symbols(sg_sub(size, sg_mul(plain, *step))).count)
            return sg_size_constant(sg_sub(size, sg_mul(plain, *step)), offset) &&
                   *offset > INT32_MIN && *offset < INT32_MAX;
    return false;
}

/* A size is computed only from numbers. If those stand for symbols, it is known which number. */
static sg_belief computed_belief(const evidence *known, sg_size size) {
    const sg_node *node = known->step->node;
    sg_index_list symbols = sg_size_symbols(size);
    sg_int *point = SG_NEW_ZEROED(node->work, sg_int, sg_symbol_count(node->walk));
    sg_belief belief = {0};
    bool is_exact = true;
    for (size_t i = 0; i < symbols.count; i++) {
        const sg_believed *source = NULL;
        for (size_t j = 0; j < known->sizes.count && !source; j++) {
            sg_index_list own = sg_size_symbols(known->sizes.items[j].size);
            if (known->sizes.items[j].belief.basis && sg_list_has(&own, symbols.items[i]))
                source = &known->sizes.items[j];
        }
        if (!source)
            return (sg_belief){0};
        belief = source->belief;
        int64_t step, offset;
        is_exact &= belief.basis == source->size &&
                    is_line(node, source->size, symbols.items[i], &step, &offset);
        point[symbols.items[i]] = sg_int_of(is_exact ? (belief.number - offset) / step : 0);
    }
    belief.name = NULL;
    belief.is_certain = false;
    sg_value value = is_exact ? sg_eval(node->work, sg_size_term(size), point)
                              : (sg_value){.kind = SG_VALUE_UNKNOWN};
    return value.kind == SG_VALUE_INTEGER && !value.integer.big
               ? (sg_belief){NULL, size, value.integer.small, false}
               : belief;
}

static sg_belief inferred_belief(const evidence *known, const sg_tensor *result, size_t axis) {
    sg_size size = result->dims[axis];
    sg_belief belief = {0};
    int64_t number;
    if (result->inferred_dims && sg_size_constant(result->inferred_dims[axis], &number) &&
        !sg_size_is(size, number)) {
        /* A size that is pinned by a flag is still a name to the runtime. */
        const sg_belief *own = known->step->inputs[0]->beliefs;
        return own && own[axis].basis
                   ? (sg_belief){NULL, size, number, known->knows_rank && own[axis].is_certain}
                   : belief;
    }
    sg_rule_body *rule = known->step->rule;
    if (rule == sg_onnx_combine || rule == sg_onnx_compare || rule == sg_onnx_where) {
        belief = broadcast_belief(known->step, result, axis);
        belief.is_certain &= known->knows_rank;
        return belief;
    }
    bool is_constant = sg_size_constant(size, &number) && sg_size_is(size, number);
    bool moves = known->step->rule == sg_onnx_transpose || known->step->rule == sg_onnx_unsqueeze ||
                 known->step->rule == sg_onnx_squeeze;
    bool is_found = !moves && copy_aligned(known->step, result, axis, &belief),
         is_certain = known->knows_sizes;
    for (size_t i = 0; !is_found && i < known->sizes.count; i++) {
        const sg_believed *other = &known->sizes.items[i];
        if (other->size == size && (moves || !is_constant))
            belief = either(belief, other->belief);
        is_certain |=
            other->size == size && other->belief.is_certain && known->step->rule != sg_onnx_slice;
    }
    if (!belief.basis && is_constant)
        belief = (sg_belief){belief.name, size, number, is_certain && !is_found && !belief.name};
    else if (!belief.basis && !is_found)
        belief = either(belief, computed_belief(known, size));
    const sg_binding *first = known->step->node->input_count ? known->step->inputs[0] : NULL;
    if (is_constant && !is_found && !moves && first && first->beliefs &&
        first->tensor->rank == result->rank && is_doubtful(&first->beliefs[axis]) &&
        first->tensor->dims[axis] != size && known->step->rule != sg_onnx_reduce &&
        known->step->rule != sg_onnx_global_pool && known->step->rule != sg_onnx_reshape)
        belief.is_certain = false; /* what has been required may have made it a constant */
    belief.is_certain &= known->knows_rank;
    return belief;
}

/* A number goes before a name, and a declared name before an inferred one. If two numbers differ,
 * only what both sides say is kept. */
static void merge_declared(sg_belief *beliefs, const sg_binding *binding) {
    const sg_tensor *tensor = binding->tensor;
    bool conflicts = false;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        sg_belief claim = declared_belief(binding->declared->dims.items[axis], tensor->dims[axis]);
        conflicts |=
            claim.basis && beliefs[axis].is_certain && !sg_same_belief(&claim, &beliefs[axis]);
    }
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        sg_belief claim = declared_belief(binding->declared->dims.items[axis], tensor->dims[axis]);
        sg_belief *own = &beliefs[axis];
        if (conflicts)
            *own = sg_same_belief(&claim, own) ? *own : (sg_belief){0};
        else if (claim.basis)
            *own = claim;
        else if (claim.name && !own->is_certain)
            own->name = claim.name;
    }
}

static void remember_read(sg_beliefs *all, const sg_binding *input) {
    for (size_t axis = 0; input && input->beliefs && axis < input->tensor->rank; axis++) {
        sg_believed next = {input->tensor->dims[axis], input->beliefs[axis]};
        bool is_new =
            all->read.count < MOST_READ && (next.belief.name || is_doubtful(&next.belief));
        for (size_t i = 0; is_new && i < all->read.count; i++)
            is_new = all->read.items[i].size != next.size ||
                     !sg_same_belief(&all->read.items[i].belief, &next.belief);
        if (is_new)
            SG_PUSH(input->tensor->maker->work, all->read, next);
    }
}

static void form(sg_run *run, sg_binding *binding) {
    const sg_tensor *tensor = binding->tensor;
    const sg_onnx_step *step = binding->maker;
    sg_belief *beliefs = SG_NEW_ZEROED(sg_walk_work(run->walk), sg_belief, tensor->rank + 1);
    evidence known =
        step ? evidence_at(run->beliefs, step) : (evidence){.knows_rank = binding->is_constant};
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        int64_t number;
        if (step)
            beliefs[axis] = inferred_belief(&known, tensor, axis);
        else if (sg_size_constant(tensor->dims[axis], &number) &&
                 (binding->is_constant || !binding->declared))
            beliefs[axis] = (sg_belief){NULL, tensor->dims[axis], number, binding->is_constant};
    }
    if (step && step->rule == sg_onnx_shape_of)
        remember_read(run->beliefs, step->inputs[0]);
    bool has_its_rank = !binding->declared || binding->declared->dims.count == tensor->rank;
    if (binding->declared && has_its_rank)
        merge_declared(beliefs, binding);
    binding->beliefs = has_its_rank ? beliefs : NULL;
    if (!has_its_rank && !known.knows_rank && binding->readers.count)
        sg_remark_on(
            run->walk, binding->readers.items[0]->node, SG_UNFOLLOWED,
            "its input is declared with another rank than it has, and ONNX Runtime may go by that");
}

void sg_form_beliefs(sg_run *run) {
    for (sg_beliefs *all = run->beliefs; all->formed < run->bindings.count; all->formed++) {
        sg_tick(sg_walk_work(run->walk), 4);
        if (sg_is_tensor(run->bindings.items[all->formed]))
            form(run, run->bindings.items[all->formed]);
    }
}

void sg_require_belief(const sg_node *node, sg_source source, const sg_binding *binding,
                       size_t axis, const char *use) {
    const sg_belief *belief = binding && binding->beliefs ? &binding->beliefs[axis] : NULL;
    if (belief && is_doubtful(belief))
        sg_require_by(node, source, sg_belief_holds(belief),
                      "%s a stale declared shape: a size of %T is taken to be %S", use,
                      binding->tensor, sg_number(node, belief->number));
}

void sg_require_of_graph(sg_run *run, const sg_graph_run *graph) {
    if (!graph->steps.count || !sg_follows_runtime(graph->steps.items[0]->node))
        return;
    bool has_false_claims = beliefs_of(run)->has_false_claims;
    if (has_false_claims)
        sg_form_beliefs(run);
    sg_require_of_rewrites(graph);
    if (!has_false_claims)
        return;
    sg_require_of_folding(run, graph);
    sg_require_of_buffers(graph);
}
