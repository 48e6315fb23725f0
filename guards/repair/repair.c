#include "guards/repair/repair.h"

#include "guards/base/points.h"
#include "guards/base/words.h"
#include "guards/check/check.h"
#include "guards/formats/onnx/fields.h"
#include "guards/formats/onnx/inputs.h"
#include "guards/graph/onnx/load/load.h"
#include "guards/repair/survey.h"
#include "guards/repair/write.h"
#include "solver/lang/print.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LONGEST_MESSAGE = 1024,
    MOST_DETOURS = 8 /* rounds of stepping round the optimiser */
};

const char *const sg_change_names[] = {"operand", "operator", "repeated",
                                       "folded",  "declared", NULL};
const char *const sg_obstacle_names[] = {"maybe_a_size",     "made_for_example",
                                         "several_readings", "mixes_rows",
                                         "no_rule",          "fails",
                                         "unproved",         NULL};

const char *sg_shell_word(sg_work *work, const char *text) {
    if (*text &&
        !text[strspn(text,
                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:")])
        return text;
    sg_text word = {0};
    for (const char *at = text; *at; at++)
        sg_text_add_bytes(work, &word, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    return sg_format(work, "'%s'", sg_text_string(&word));
}

sg_origin sg_place_of(const sg_job *job, const sg_onnx_node *node) {
    sg_source_line line =
        node->whole.wire ? job->draft->old->locate(&(sg_node){.work = job->work, .source = node})
                         : (sg_source_line){0};
    return (sg_origin){node->name, node->op, line.file, .line = line.line};
}

static const char *formatted(sg_work *work, const char *format, va_list arguments) {
    char text[LONGEST_MESSAGE];
    (void)vsnprintf(text, sizeof text, format, arguments);
    return sg_duplicate(work, text);
}

sg_obstacle *sg_obstruct(sg_job *job, sg_origin origin, sg_obstacle_kind kind, const char *format,
                         ...) {
    const char *key = sg_format(job->work, "%s %s", origin.op, origin.node);
    if (sg_names_get(&job->obstructed, key))
        return NULL;
    sg_names_set(job->work, &job->obstructed, key, key);
    va_list arguments;
    va_start(arguments, format);
    const char *message = formatted(job->work, format, arguments);
    va_end(arguments);
    SG_PUSH(job->work, job->result.obstacles,
            (sg_obstacle){kind, origin, .message = sg_format(job->work, "%s %s", key, message)});
    return &job->result.obstacles.items[job->result.obstacles.count - 1];
}

void sg_suggest(sg_job *job, sg_obstacle *obstacle, const char *format, ...) {
    if (!obstacle)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *remedy = formatted(job->work, format, arguments);
    va_end(arguments);
    SG_PUSH(job->work, obstacle->remedies, remedy);
}

bool sg_amend_change(sg_job *job, const sg_onnx_node *node, const char *after) {
    const size_t *index = sg_names_get(&job->new_operands, node->outputs.items[0]);
    if (index)
        job->result.changes.items[*index].after = after;
    return index;
}

void sg_note_change(sg_job *job, sg_change_kind kind, const sg_onnx_node *node, const char *before,
                    const char *after) {
    if (kind == SG_NEW_OPERAND && sg_is_among(node, " Reshape Expand Resize ")) {
        if (sg_amend_change(job, node, after))
            return;
        sg_names_set(
            job->work, &job->new_operands, node->outputs.items[0],
            sg_copy_in(job->work, &job->work->arena, &job->result.changes.count, sizeof(size_t)));
    }
    SG_PUSH(job->work, job->result.changes,
            (sg_change){kind, {node->name, .op = node->op}, before, after});
}

static bool matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}

bool sg_is_kept(const sg_job *job, const char *name) {
    for (size_t i = 0; i < job->options->keep.count; i++)
        if (matches(job->options->keep.items[i], name))
            return true;
    return false;
}

const char *sg_setting_for(const char *flag, const char *name, size_t *operand) {
    const char *rest = sg_after(flag, name);
    if (rest && rest[0] == ':' && sg_is_digit(rest[1]) && rest[2] == '=') {
        *operand = (size_t)(rest[1] - '0');
        rest += 2;
    }
    return rest && *rest == '=' ? rest + 1 : NULL;
}

bool sg_is_from_pytorch(const sg_job *job) {
    sg_byte_span rest = job->draft->old->whole;
    for (sg_raw_field field; sg_next_field(&rest, &field);)
        if (field.number == 2 && field.has_length) /* producer_name */
            return strcmp(sg_span_bytes(field.value), "pytorch") == 0;
    return false;
}

static void add_finding(sg_job *job, const sg_origin *origin, sg_obstacle_kind kind,
                        const char *message) {
    sg_origin place = origin && origin->node ? *origin : (sg_origin){"as a whole", .op = "Model"};
    if (origin && origin->node &&
        sg_names_get(&job->obstructed, sg_format(job->work, "%s %s", place.op, place.node)))
        return;
    SG_PUSH(job->work, job->result.obstacles, (sg_obstacle){kind, place, .message = message});
}

/* Only a check that fails is worth the search for the smallest sizes and for a fix. */
static void add_violations(sg_job *job, const sg_contract *contract) {
    sg_check check = sg_check_contract(job->work, contract, false);
    size_t before = job->result.obstacles.count;
    for (size_t i = 0; i < check.violations.count; i++)
        add_finding(job, check.violations.items[i].origin, SG_STILL_FAILS,
                    check.violations.items[i].message);
    if (check.fix && job->result.obstacles.count > before)
        SG_PUSH(job->work, job->result.notes,
                sg_format(job->work, "the nodes that fail would run where %s",
                          sg_fix_summary(job->work, contract->scope, check.fix)));
}

void sg_require_proof(sg_job *job, const sg_survey *survey, const sg_contract *contract) {
    sg_check check = sg_check_contract(job->work, contract, true);
    size_t before = job->result.obstacles.count;
    if (check.violations.count)
        add_violations(job, contract);
    if (check.violations.count && job->result.obstacles.count == before && !before)
        add_finding(job, check.violations.items[0].origin, SG_STILL_FAILS,
                    "the model fails at some of these sizes");
    sg_origin lost = survey && survey->lost ? sg_place_of(job, survey->lost) : (sg_origin){0};
    if (!survey)
        sg_count_unchecked(job->work, contract, job->options->allowed, &check);
    for (size_t i = 0; i < check.unproved.count; i++) {
        const sg_open_question *question = &check.unproved.items[i];
        add_finding(job,
                    question->guard < 0 ? &lost : contract->guards.items[question->guard].origin,
                    SG_NOT_PROVED, question->message);
    }
    if (survey && !survey->paths && !job->result.obstacles.count)
        add_finding(job, &lost, SG_NOT_PROVED, "the graph was not followed to its end");
}

void sg_report_failures(sg_job *job, sg_survey *survey) {
    const sg_scope *wanted = job->wanted.scope;
    sg_contract *contract = &survey->contract;
    size_t kept = 0;
    for (size_t i = 0; i < wanted->symbols.count; i++)
        sg_scope_set_bounds(job->work, contract->scope, i, wanted->symbols.items[i].min,
                            wanted->symbols.items[i].max);
    for (size_t i = 0; i < contract->guards.count; i++)
        if (!sg_mentions_data_dependent(job->work, contract->scope, contract->guards.items[i].term))
            contract->guards.items[kept++] = contract->guards.items[i];
    contract->guards.count = kept;
    contract->unread.count = contract->unexamined.count = 0;
    if (kept)
        add_violations(job, contract);
    if (!job->result.obstacles.count)
        add_finding(job, NULL, SG_NOT_PROVED, "the graph was not followed to its end");
}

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

static const char *dims_text(sg_work *work, const sg_onnx_dim *const *old, const sg_onnx_dim *now,
                             size_t rank) {
    sg_text text = {0};
    for (size_t axis = 0; axis < rank; axis++) {
        const sg_onnx_dim *dim = old ? old[axis] : &now[axis];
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
        const char *before =
            old ? dims_text(job->work, old->dims.items, NULL, old->dims.count) : "no shape";
        const char *after = now ? dims_text(job->work, NULL, now->items, now->count) : before;
        count += strcmp(before, after) != 0;
        if (op && strcmp(before, after) != 0)
            SG_PUSH(job->work, job->result.changes,
                    (sg_change){SG_REDECLARED, {values->items[i]->name, .op = op}, before, after});
    }
    return count;
}

/* An image as it is, by way of an axis more. The optimiser moves no Transpose through that. */
static const char *stacked_and_picked(sg_draft *draft, sg_onnx_nodes *nodes, const char *image) {
    const char *ones = sg_add_list(draft, SG_NUMBERS(1, 1, 1, 1, 1));
    const char *first = sg_add_constant(draft, SG_INT64_CODE, (sg_integers){0}, SG_NUMBERS(0));
    const char *stack = sg_add_node(draft, nodes, "Expand", SG_NAMES(image, ones), NULL, 0);
    return sg_add_node(draft, nodes, "Gather", SG_NAMES(stack, first), NULL, 0);
}

/* Puts a copy that the optimiser keeps between two nodes that it would fuse. */
static bool step_round(sg_job *job, const sg_origin *origin) {
    sg_draft_nodes nodes = sg_all_nodes(job->draft);
    for (size_t i = 0; origin && origin->source == SG_OPTIMISER && i < nodes.count; i++) {
        sg_onnx_node *node = &nodes.items[i]->node;
        if (strcmp(node->name, origin->node) != 0 || !node->inputs.count ||
            nodes.items[i]->has_detour)
            continue;
        size_t operand = sg_is_among(node, " Gather Reshape ");
        sg_onnx_nodes *before = &nodes.items[i]->before;
        const char *name = node->inputs.items[operand];
        if (sg_is_op(node, "Resize"))
            name = stacked_and_picked(job->draft, before, name);
        else if (operand)
            name = sg_add_node(job->draft, before, "Reshape",
                               SG_NAMES(name, sg_add_list(job->draft, SG_NUMBERS(-1))), NULL, 0);
        else
            name = sg_add_node(job->draft, before, "Concat", SG_NAMES(name), "axis", 0);
        sg_set_operand(job->draft, nodes.items[i], operand, name);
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
    sg_check check = sg_check_contract(work, &model.contract, true);
    for (size_t i = 0; self->may_change && i < model.contract.guards.count; i++)
        if (!check.is_proved[i])
            self->is_changed |= step_round(job, model.contract.guards.items[i].origin);
    sg_count_unchecked(work, &model.contract, job->options->allowed, &check);
    self->is_good = !check.violations.count && !check.omitted && !check.unproved.count;
    if (!self->is_good && !self->is_changed)
        sg_require_proof(job, NULL, &model.contract);
    if (!self->is_good && !self->is_changed && !job->result.obstacles.count)
        add_finding(job, NULL, SG_NOT_PROVED, "the new model was not proved");
}

static void write_model(sg_job *job, const sg_names *shapes) {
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

static void refuse_unknown_nodes(sg_job *job) {
    const sg_strings *keep = &job->options->keep, *set = &job->options->set;
    sg_draft_nodes nodes =
        keep->count || set->count ? sg_all_nodes(job->draft) : (sg_draft_nodes){0};
    for (size_t i = 0; i < keep->count + set->count; i++) {
        const char *flag = i < keep->count ? keep->items[i] : set->items[i - keep->count];
        bool is_known = i < keep->count && sg_names_get(&job->draft->taken, flag);
        for (size_t j = 0; !is_known && j < nodes.count; j++) {
            const char *name = nodes.items[j]->node.name;
            is_known = i < keep->count ? matches(flag, name)
                                       : sg_setting_for(flag, name, &(size_t){0}) != NULL;
        }
        if (!is_known)
            sg_fail(job->work, SG_INVALID, "--%s %s names no node",
                    i < keep->count ? "keep" : "set", flag);
    }
}

static void free_all(sg_job *job, const sg_onnx_model *model) {
    job->draft = sg_open_draft(job->work, model);
    job->result.old_nodes = sg_all_nodes(job->draft).count;
    if (job->options->output)
        sg_refuse_own_files(job->draft, job->options->output);
    refuse_unknown_nodes(job);
    sg_find_example(job);
    bool has_sizes = job->has_failing_guards || job->options->set.count;
    for (size_t i = 0; i < job->wanted.scope->symbols.count; i++)
        has_sizes |= job->is_baked[i] && !sg_is_batch(job, i);
    if (has_sizes)
        sg_free_sizes(job);
    if (job->batch >= 0)
        sg_free_batch(job);
}

/* A model that takes any batch already, and has only stale declarations, may well mix its rows. */
static bool mixes_by_design(const sg_job *job) {
    bool mixes = false;
    for (size_t i = 0; i < job->result.obstacles.count; i++)
        mixes |= job->result.obstacles.items[i].kind == SG_MIXES_ROWS;
    return mixes && job->batch >= 0 && job->is_only_declared[job->batch] && !job->options->batch;
}

sg_repair sg_repair_onnx(sg_work *work, const sg_file *file, const sg_repair_options *options) {
    if (!sg_has_onnx_fields(work, file))
        sg_fail(work, SG_INVALID, "is no whole ONNX model, and only those can be repaired");
    const sg_onnx_model *model = sg_open_onnx(work, file);
    sg_contract loaded = sg_contract_new(work);
    sg_job start = {work, options, .wanted = sg_contract_new(work),
                    .lets_rows_mix = options->batch && strcmp(options->batch, "none") == 0};
    start.start = sg_declare_freed_inputs(work, &start.wanted, model, &options->sizes.intents);
    start.start.stated = options->sizes.values;
    loaded.framework = SG_ONNX;
    loaded.runtime = options->sizes.runtime;
    sg_require_whole_weights(work, &loaded, model);
    sg_require_loading(work, &loaded, model);
    sg_job job = start;
    if (loaded.guards.count) {
        sg_require_proof(&job, NULL, &loaded);
        return job.result;
    }
    free_all(&job, model);
    if (mixes_by_design(&job)) {
        job = start;
        job.lets_rows_mix = true;
        free_all(&job, model);
    }
    sg_names shapes = job.result.obstacles.count ? (sg_names){0} : sg_fold_sizes(&job);
    if (!job.result.obstacles.count)
        write_model(&job, &shapes);
    if (job.result.obstacles.count)
        job.result.changes.count = 0;
    bool fails = false, has_names = false;
    for (size_t i = 0; i < job.result.obstacles.count; i++)
        fails |= job.result.obstacles.items[i].kind == SG_STILL_FAILS;
    for (size_t i = 0; i < job.wanted.scope->symbols.count; i++)
        has_names |= !job.is_baked[i] && !job.wanted.scope->symbols.items[i].has_hint;
    if (fails && has_names && job.has_failing_guards)
        SG_PUSH(work, job.result.notes,
                "if the model was made for one size, --optShapes can say which");
    return job.result;
}
