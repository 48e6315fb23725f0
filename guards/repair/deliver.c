/* The last stage: records the sizes, writes the file, and has it proved before it gets its name. */
#include "guards/base/points.h"
#include "guards/check/check.h"
#include "guards/formats/onnx/inputs.h"
#include "guards/repair/survey.h"
#include "guards/repair/write.h"
#include "solver/lang/print.h"

enum {
    MOST_DETOURS = 8 /* rounds of stepping round the optimiser */
};

/* A size that is pinned is a number in the new file, and needs no record. */
static const char *record_sizes(sg_job *job) {
    sg_work *work = job->work;
    const sg_scope *scope = job->wanted.scope;
    const char **names = SG_NEW(work, const char *, scope->symbols.count + 1);
    sg_strings dims = {0}, ranges = {0}, facts = {0};
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        names[i] = sg_symbol_fixed(symbol) ? sg_int_string(work, symbol->min) : symbol->name;
        if (!sg_symbol_fixed(symbol))
            SG_PUSH(work, ranges,
                    sg_format(work, "%s=%s", symbol->name,
                              sg_range_flag_text(work, symbol->min, symbol->max)));
    }
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        const sg_term *value = sg_names_get(&job->start.values, input->name);
        for (size_t axis = 0; axis < input->rank; axis++) {
            sg_index_list symbols = sg_symbols_of(work, input->dims[axis]);
            bool varies = false;
            for (size_t j = 0; j < symbols.count; j++)
                varies |= !sg_symbol_fixed(&scope->symbols.items[symbols.items[j]]);
            if (varies && input->dims[axis]->op != SG_SYMBOL)
                SG_PUSH(work, dims,
                        sg_format(work, "%s.%zu=%s", input->name, axis,
                                  sg_print_with_names(work, names, input->dims[axis])));
        }
        if (value)
            SG_PUSH(work, dims,
                    sg_format(work, "%s=%s", input->name, sg_print_with_names(work, names, value)));
    }
    for (size_t i = 0; i < ranges.count; i++)
        SG_PUSH(work, dims, ranges.items[i]);
    job->result.sizes = (sg_strings){dims.items, dims.count, 0};
    for (size_t i = 0; i < scope->facts.count; i++) {
        if (scope->facts.items[i].assumption == SG_IMPLICIT)
            continue;
        SG_PUSH(work, facts, sg_print_with_names(work, names, scope->facts.items[i].term));
        SG_PUSH(work, job->result.sizes, facts.items[facts.count - 1]);
    }
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "version", sg_json_size(work, SG_SIZES_VERSION));
    sg_json_put(json, "dims", sg_json_strings(work, &dims));
    sg_json_put(json, "assume", sg_json_strings(work, &facts));
    sg_text text = {0};
    sg_json_write(work, &text, json);
    return text.data;
}

static const char *dims_text(sg_work *work, const sg_declared_dims *dims) {
    sg_text text = {0};
    for (size_t axis = 0; axis < dims->count; axis++) {
        const sg_onnx_dim *dim = &dims->items[axis];
        sg_text_add(work, &text, axis ? ", " : "");
        if (dim->has_value)
            sg_text_printf(work, &text, "%lld", (long long)dim->value);
        else
            sg_text_add(work, &text, dim->name ? dim->name : "?");
    }
    return sg_format(work, "[%s]", sg_text_string(&text));
}

/* Returns how many change. Those with an `op` are listed. */
static size_t note_declarations(sg_job *job, const sg_onnx_values *values, const sg_names *shapes,
                                const char *op) {
    size_t count = 0;
    for (size_t i = 0; i < values->count; i++) {
        const sg_onnx_shape *old = sg_declared_shape(values->items[i]);
        const sg_declared_dims *now = sg_names_get(shapes, values->items[i]->name);
        sg_declared_dims dims = {0};
        for (size_t axis = 0; old && axis < old->dims.count; axis++)
            SG_PUSH(job->work, dims, *old->dims.items[axis]);
        const char *before = old ? dims_text(job->work, &dims) : "no shape";
        const char *after = now ? dims_text(job->work, now) : before;
        count += strcmp(before, after) != 0;
        if (op && strcmp(before, after) != 0)
            SG_PUSH(job->work, job->result.changes,
                    (sg_change){SG_REDECLARED, {values->items[i]->name, .op = op}, before, after});
    }
    return count;
}

/* A tensor as it is, by way of an axis more. The optimiser moves no Transpose through that. */
static const char *stacked_and_picked(sg_draft *draft, sg_onnx_nodes *nodes, const char *name,
                                      size_t rank) {
    sg_integers sizes = {0};
    while (sizes.count <= rank)
        SG_PUSH(draft->work, sizes, 1);
    const char *ones = sg_add_list(draft, sizes);
    const char *first = sg_add_constant(draft, SG_INT64_CODE, (sg_integers){0}, SG_NUMBERS(0));
    const char *stack = sg_add_node(draft, nodes, "Expand", SG_NAMES(name, ones), NULL, 0);
    return sg_add_node(draft, nodes, "Gather", SG_NAMES(stack, first), NULL, 0);
}

static void copy_operand(sg_draft *draft, sg_draft_node *reader, size_t operand,
                         const sg_origin *origin) {
    const char *name = reader->node.inputs.items[operand];
    sg_onnx_nodes *before = &reader->before;
    if (sg_is_among(&reader->node, " Resize MatMul ") && operand < origin->operands.count)
        name = stacked_and_picked(draft, before, name, origin->operands.items[operand].rank);
    else if (sg_is_among(&reader->node, " Gather Reshape "))
        name = sg_add_node(draft, before, "Reshape",
                           SG_NAMES(name, sg_add_list(draft, SG_NUMBERS(-1))), NULL, 0);
    else
        name = sg_add_node(draft, before, "Concat", SG_NAMES(name), "axis", 0);
    sg_set_operand(draft, reader, operand, name);
}

/* Puts a copy that the optimiser keeps between two nodes that it would fuse. */
static bool step_round(sg_job *job, const sg_origin *origin) {
    sg_draft_nodes nodes = sg_all_nodes(job->draft);
    for (size_t i = 0; origin && origin->source == SG_OPTIMISER && i < nodes.count; i++) {
        sg_onnx_node *node = &nodes.items[i]->node;
        if (strcmp(node->name, origin->node) != 0 || !node->inputs.count ||
            nodes.items[i]->has_detour)
            continue;
        copy_operand(job->draft, nodes.items[i], sg_is_among(node, " Gather Reshape "), origin);
        if (sg_is_op(node, "MatMul"))
            copy_operand(job->draft, nodes.items[i], 1, origin);
        sg_note_change(job, SG_NEW_OPERATOR, node,
                       "an operand that ONNX Runtime's optimiser would fuse wrongly",
                       "a copy of it");
        return nodes.items[i]->has_detour = true;
    }
    return false;
}

typedef struct verdict {
    sg_job *job;
    bool is_good, is_changed, may_change;
} verdict;

/* As `check` would, with no sizes but those that the file records. */
static void judge(sg_work *work, const sg_file *file, void *data) {
    verdict *self = data;
    sg_job *job = self->job;
    sg_read_options options = job->options->sizes;
    options.intents = (sg_intents){0};
    options.wants_shapes = false;
    sg_model model = sg_read_onnx(work, file, &options);
    sg_limit_costs(work, &model.contract, model.summary, &options.limits);
    sg_check check =
        sg_check_contract(work, &model.contract, (sg_check_options){true, job->options->allowed});
    for (size_t i = 0; self->may_change && i < model.contract.guards.count; i++)
        if (!check.is_proved[i])
            self->is_changed |= step_round(job, model.contract.guards.items[i].origin);
    self->is_good = !check.violations.count && !check.omitted && !check.unproved.count;
    if (!self->is_good && !self->is_changed)
        sg_require_proof(job, NULL, &model.contract);
    if (!self->is_good && !self->is_changed && !job->result.obstacles.count)
        sg_add_finding(job, NULL, SG_NOT_PROVED, "the new model was not proved");
}

void sg_deliver(sg_job *job, const sg_names *shapes) {
    const char *record = record_sizes(job);
    const sg_draft_graph *main = job->draft->main;
    note_declarations(job, &main->old->inputs, shapes, "Input");
    note_declarations(job, &main->old->outputs, shapes, "Output");
    size_t others = note_declarations(job, &main->claims, shapes, NULL);
    if (others)
        SG_PUSH(job->work, job->result.notes,
                sg_format(job->work, "%zu other declared shape%s corrected", others,
                          others == 1 ? " is" : "s are"));
    if (job->draft->has_inlined)
        SG_PUSH(job->work, job->result.notes,
                "calls of local functions are replaced by their nodes");
    verdict last = {job, .is_changed = true};
    for (int round = 0; last.is_changed; round++) {
        sg_settle_draft(job->draft);
        sg_rope rope = sg_encode_draft(job->draft, shapes, record);
        last = (verdict){job, .may_change = round < MOST_DETOURS};
        sg_write_if_good(job->draft, &rope, job->options->output, judge, &last, &last.is_good);
    }
    job->result.new_nodes = sg_all_nodes(job->draft).count;
}
