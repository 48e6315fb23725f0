/* Running the nodes of a program and of its regions. */
#include "guards/graph/aten/rules.h"

#include "guards/base/limits.h"
#include "guards/bytes/json/values.h"

#include <string.h>

typedef SG_VECTOR(sg_named_value *) value_list;

/* One node that is being run. */
typedef struct step {
    sg_node node;
    const sg_aten_row *row;   /* that has a rule, or NULL */
    const sg_aten_row *check; /* or NULL */
    value_list read, made;
    bool writes;
} step;

static void run_nodes(sg_aten_frame *frame);

static void index_members(sg_work *work, sg_names *names, const cJSON *table) {
    for (const cJSON *item = table ? table->child : NULL; item; item = item->next)
        sg_names_set(work, names, item->string, item);
}

static sg_aten_frame *frame_for(const sg_aten_frame *outer, const cJSON *graph) {
    sg_work *work = sg_walk_work(outer->walk);
    sg_aten_frame *frame = SG_NEW(work, sg_aten_frame, 1);
    *frame = (sg_aten_frame){outer->walk,
                             outer->start,
                             outer->sizes,
                             outer->rows,
                             outer->checks,
                             graph,
                             .depth = outer->graph ? outer->depth + 1 : 0};
    if (frame->depth > SG_MAX_GRAPH_DEPTH)
        sg_fail(work, SG_LIMIT, "is nested too deeply: the limit is %d graphs", SG_MAX_GRAPH_DEPTH);
    index_members(work, &frame->described, sg_json_member(graph, "tensor_values"));
    index_members(work, &frame->numbers, sg_json_member(graph, "sym_int_values"));
    index_members(work, &frame->numbers, sg_json_member(graph, "sym_bool_values"));
    index_members(work, &frame->numbers, sg_json_member(graph, "sym_float_values"));
    return frame;
}

/* The tensors that the arguments name, if they are known. */
static value_list values_in(const sg_aten_frame *frame, const cJSON *arguments) {
    sg_work *work = sg_walk_work(frame->walk);
    sg_strings names = {0};
    value_list values = {0};
    sg_add_tensor_names(work, arguments, &names);
    for (size_t i = 0; i < names.count; i++)
        if (sg_names_get(&frame->values, names.items[i]))
            SG_PUSH(work, values, sg_names_get(&frame->values, names.items[i]));
    return values;
}

static value_list declare(sg_aten_frame *frame, const cJSON *arguments, sg_node *maker,
                          bool from_data) {
    sg_work *work = maker->work;
    sg_strings names = {0};
    value_list values = {0};
    sg_add_tensor_names(work, arguments, &names);
    for (size_t i = 0; i < names.count; i++) {
        sg_named_value *value = SG_NEW(work, sg_named_value, 1);
        *value =
            (sg_named_value){names.items[i], sg_names_get(&frame->described, names.items[i]), maker,
                             .from_data = from_data, .storage = SG_NEW_ZEROED(work, sg_storage, 1)};
        if (!value->description)
            continue;
        sg_names_set(work, &frame->values, value->name, value);
        SG_PUSH(work, values, value);
    }
    return values;
}

static void share(sg_named_value *value, const sg_named_value *source) {
    value->storage = source->storage;
    value->may_be_view = true;
    value->writes_seen = source->storage->writes;
}

typedef struct region {
    step *call;
    const cJSON *graph;
    size_t passed; /* how many of the node's last inputs are the graph's last */
    value_list results;
    const sg_aten_frame *frame;
} region;

static void run_region(sg_walk *walk, void *data) {
    region *job = data;
    sg_node *node = &job->call->node;
    const value_list *read = &job->call->read;
    (void)walk;
    sg_aten_frame *frame = frame_for(node->frame, job->graph);
    value_list inputs = declare(frame, sg_json_member(job->graph, "inputs"), node, false);
    for (size_t back = 1; back <= inputs.count; back++) {
        sg_named_value *input = inputs.items[inputs.count - back];
        for (size_t i = 0; i < read->count; i++)
            input->from_data |= read->items[i]->from_data;
        if (back > job->passed || back > read->count)
            continue;
        sg_named_value *outer = read->items[read->count - back];
        input->tensor = sg_built(node->frame, outer);
        input->from_data = outer->from_data;
        share(input, outer);
    }
    run_nodes(frame);
    job->results = values_in(frame, sg_json_member(job->graph, "outputs"));
    for (size_t i = 0; i < job->results.count; i++)
        sg_built(frame, job->results.items[i]);
}

static void pass_results(step *self, sg_size condition, const region *yes, const region *no) {
    sg_node *node = &self->node;
    if (yes->results.count != node->output_count || no->results.count != node->output_count)
        return;
    for (size_t i = 0; i < node->output_count; i++) {
        const sg_tensor *a = yes->results.items[i]->tensor, *b = no->results.items[i]->tensor;
        if (a == b) {
            node->outputs[i] = (sg_tensor *)a;
            share(self->made.items[i], yes->results.items[i]);
        } else {
            sg_follow_choice(node->outputs[i], condition, a, b);
        }
    }
}

/* A block and a branch take the node's tensors. A loop's body takes only its last list as it is. */
static void run_regions(sg_node *node) {
    step *self = (step *)node;
    const cJSON *inputs = sg_json_member(node->source, "inputs"), *last = NULL;
    region regions[2] = {{self, .passed = SIZE_MAX}, {self, .passed = SIZE_MAX}};
    size_t count = 0;
    for (const cJSON *input = inputs->child; input; input = input->next) {
        last = sg_json_member(input, "arg");
        const cJSON *graph = sg_json_member(sg_json_member(last, "as_graph"), "graph");
        if (graph && count == SG_COUNT_OF(regions))
            sg_give_up(node, "it has more than two graphs");
        if (graph)
            regions[count++].graph = graph;
    }
    if (count == 2 && strcmp(node->op, "higher_order.cond") == 0) {
        sg_size condition = sg_ne(sg_flat_element(sg_self(node), sg_number(node, 0)), 0);
        if (!condition)
            condition = sg_ne(sg_unknown(node, SG_FREE, sg_int_of(0), sg_number(node, 1)), 0);
        bool yes_ends = sg_under(node->walk, condition, run_region, &regions[0]);
        bool no_ends = sg_under(node->walk, sg_not(condition), run_region, &regions[1]);
        pass_results(self, condition, &regions[!yes_ends], &regions[no_ends]);
    } else if (count == 1 && sg_always_runs_its_graph(node->op)) {
        run_region(node->walk, &regions[0]);
        pass_results(self, NULL, &regions[0], &regions[0]);
    } else {
        bool is_loop = strstr(node->op, "while_loop") || strstr(node->op, "map_impl") ||
                       strcmp(node->op, "higher_order.scan") == 0;
        for (size_t i = 0; i < count; i++) {
            regions[i].passed = is_loop ? values_in(node->frame, last).count : 0;
            run_region(node->walk, &regions[i]);
        }
    }
}

bool sg_always_runs_its_graph(const char *op) {
    static const char *const blocks[] = {"wrap_with_set_grad_enabled", "wrap_with_autocast",
                                         "invoke_subgraph", "hints_wrapper", "wrap"};
    const char *name = sg_after(op, "higher_order.");
    for (size_t i = 0; name && i < SG_COUNT_OF(blocks); i++)
        if (strcmp(name, blocks[i]) == 0)
            return true;
    return false;
}

static bool has_graph(const cJSON *source) {
    for (const cJSON *input = sg_json_member(source, "inputs")->child; input; input = input->next)
        if (sg_json_member(sg_json_member(input, "arg"), "as_graph"))
            return true;
    return false;
}

/* Floats from the data are never followed. */
static bool is_worth_following(const step *self) {
    for (size_t i = 0; self->row && i < self->made.count; i++)
        if (!self->made.items[i]->from_data ||
            sg_is_integral(sg_aten_element_type(self->made.items[i]->description)) ||
            self->row->trait == SG_IGNORES)
            return true;
    return self->row && self->row->trait == SG_CHECKS;
}

static bool shares_memory(const step *self, const sg_named_value *made) {
    if (!self->read.count || !(self->writes || (self->row && self->row->trait == SG_VIEWS)))
        return false;
    sg_element_type own = sg_aten_element_type(made->description);
    sg_element_type other = sg_aten_element_type(self->read.items[0]->description);
    return own.kind == other.kind && own.bits == other.bits;
}

bool sg_gives_float16(const sg_node *node) {
    const step *self = (const step *)node;
    const char *code = sg_json_member_text(self->made.items[0]->description, "dtype");
    return code && strcmp(code, "6") == 0;
}

static void run_step(sg_node *node) {
    step *self = (step *)node;
    const sg_aten_frame *frame = node->frame;
    for (size_t i = 0; frame->start->wants_every_tensor && i < self->read.count; i++)
        sg_note_use_now(sg_built(frame, self->read.items[i]));
    for (size_t i = 0; i < self->made.count; i++) {
        const sg_named_value *made = self->made.items[i];
        sg_tensor *tensor = sg_tensor_new(node, sg_aten_element_type(made->description),
                                          sg_described_shape(frame, made->description));
        tensor->from_data = made->from_data;
        if (shares_memory(self, made))
            sg_mark_view(tensor, sg_built(frame, self->read.items[0]));
        node->outputs[i] = tensor;
    }
    if (self->check)
        self->check->rule(node);
    if (self->row && is_worth_following(self))
        self->row->rule(node);
    for (size_t i = 0; i < self->made.count; i++)
        sg_adopt(node, i, node->outputs[i]);
}

/* An operator without a row may give a view, so a later write makes its input unknown too. */
static void record_results(step *self, bool has_run) {
    sg_named_value *first = self->read.count ? self->read.items[0] : NULL;
    for (size_t i = 0; self->writes && i < self->read.count; i++) {
        sg_storage *storage = self->read.items[i]->storage;
        if (i && self->row && !sg_argument(&self->node, "out"))
            break;
        storage->writes++;
        for (size_t j = 0; j < self->read.count; j++)
            storage->from_data |= self->read.items[j]->from_data;
    }
    for (size_t i = 0; i < self->made.count; i++) {
        sg_named_value *made = self->made.items[i];
        const sg_tensor *tensor = has_run ? self->node.outputs[i] : NULL;
        made->tensor = tensor == &sg_lost ? NULL : tensor;
        made->from_data = made->tensor ? made->tensor->from_data : made->from_data;
        if (first && (!self->row || self->row->trait == SG_MAY_VIEW || shares_memory(self, made)))
            share(made, first);
        if (has_run && !((const sg_aten_frame *)self->node.frame)->depth)
            sg_name_tensor(self->node.walk, made->name, tensor);
    }
}

static bool has_member(const cJSON *json, const char *prefix) {
    for (const cJSON *part = json ? json->child : NULL; part; part = part->next)
        if ((part->string && sg_after(part->string, prefix)) || has_member(part, prefix))
            return true;
    return false;
}

/* Whether the node takes integers that may not suit its sizes: a size itself, a tensor of integers
 * or truths, or constants beside a tensor whose shape varies. */
static bool takes_integers(const sg_aten_frame *frame, const step *self) {
    const cJSON *inputs = sg_json_member(self->node.source, "inputs");
    bool varies = false;
    if (!frame->start->has_symbols || (!self->read.count && !self->made.count))
        return false;
    for (size_t i = 0; i < self->read.count; i++) {
        const cJSON *description = self->read.items[i]->description;
        if (sg_is_integral(sg_aten_element_type(description)))
            return true;
        varies |= has_member(sg_json_member(description, "sizes"), "as_expr");
    }
    return has_member(inputs, "as_sym_int") || (varies && has_member(inputs, "as_int"));
}

/* Finds the node's rule and checks, and returns its row even if that has no rule. */
static const sg_aten_row *look_up(const sg_aten_frame *frame, step *self) {
    static const sg_aten_row with_graphs = {"", run_regions, 0, SG_CHECKS};
    char *name = sg_duplicate(self->node.work, self->node.op);
    size_t length = strlen(name);
    bool is_dunder = sg_after(name, "__");
    self->writes = is_dunder ? name[2] == 'i' && strcmp(name, "__invert__") != 0
                             : length && name[length - 1] == '_' && strcmp(name, "detach_") != 0;
    self->writes |= sg_argument(&self->node, "out") || strstr(name, "auto_functionalized");
    if (!is_dunder && length && name[length - 1] == '_')
        name[length - 1] = '\0';
    const sg_aten_row *row =
        has_graph(self->node.source) ? &with_graphs : sg_names_get(frame->rows, name);
    self->row = row && row->rule ? row : NULL;
    self->check = sg_names_get(frame->checks, name);
    return row;
}

static void run_nodes(sg_aten_frame *frame) {
    sg_work *work = sg_walk_work(frame->walk);
    for (const cJSON *source = sg_json_member(frame->graph, "nodes")->child; source;
         source = source->next) {
        const char *target = sg_json_member_text(source, "target");
        const char *name = sg_json_member_text(source, "name");
        step *self = SG_NEW(work, step, 1);
        *self = (step){{frame->walk, work, name, sg_aten_operator(work, target ? target : "region"),
                        frame->start->locate, .source = source, .frame = frame},
                       .read = values_in(frame, sg_json_member(source, "inputs"))};
        sg_node *node = &self->node;
        const sg_aten_row *row = look_up(frame, self);
        bool from_data = row && row->trait == SG_DRAWS;
        for (size_t i = 0; i < self->read.count; i++)
            from_data |= self->read.items[i]->from_data || self->read.items[i]->storage->from_data;
        self->made = declare(frame, sg_json_member(source, "outputs"), node, from_data);
        node->name = name ? name : self->made.count ? self->made.items[0]->name : node->op;
        node->output_count = self->made.count;
        node->outputs = SG_NEW_ZEROED(work, sg_tensor *, node->output_count);
        node->variant = self->row ? self->row->variant : 0;
        if (!row && !self->check && takes_integers(frame, self))
            sg_remark_on(frame->walk, node, SG_UNFOLLOWED,
                         "there is no rule for the indices, counts or strides that it takes");
        bool runs = frame->start->wants_every_tensor || self->check || is_worth_following(self);
        sg_tick(work, 8);
        if (runs)
            sg_run_node(node, run_step);
        record_results(self, runs);
    }
}

/* A buffer that the program changes holds its saved numbers only in the first call. */
static sg_names changed_buffers(sg_work *work, const cJSON *module) {
    sg_names changed = {0};
    const cJSON *outputs = sg_json_member(sg_json_member(module, "signature"), "output_specs");
    const cJSON *nodes = sg_json_member(sg_json_member(module, "graph"), "nodes");
    SG_EACH (spec, outputs) {
        const char *name =
            sg_json_member_text(sg_json_member(spec, "buffer_mutation"), "buffer_name");
        if (name)
            sg_names_set(work, &changed, name, spec);
    }
    SG_EACH (node, nodes) {
        const char *target = sg_json_member_text(node, "target");
        sg_strings names = {0};
        if (target && strstr(target, "_.") && !strstr(target, "__.") && !strstr(target, "detach_."))
            sg_add_tensor_names(work, sg_json_member(node, "inputs")->child, &names);
        if (names.count)
            sg_names_set(work, &changed, names.items[0], node);
    }
    return changed;
}

typedef struct program_input {
    sg_node node;
    sg_named_value *value;
    const char *stored_name; /* NULL for the caller's */
    bool is_changed;
} program_input;

static void build_input(sg_node *node) {
    program_input *self = (program_input *)node;
    const sg_aten_frame *frame = node->frame;
    sg_tensor *tensor = (sg_tensor *)sg_built(frame, self->value);
    tensor->is_weight = self->stored_name;
    sg_adopt(node, 0, tensor);
    sg_keep_alive(tensor);
    if (!self->stored_name || self->is_changed)
        sg_follow_input(tensor, self->value->name);
    else if (!self->value->from_data)
        sg_follow_constant(
            tensor, frame->start->load,
            frame->start->stored(node->work, frame->start->reader, self->stored_name));
}

/* Parameters count as data, since training changes them. */
static void declare_inputs(sg_aten_frame *frame) {
    sg_work *work = sg_walk_work(frame->walk);
    const cJSON *module = frame->start->module;
    const cJSON *specs = sg_json_member(sg_json_member(module, "signature"), "input_specs");
    sg_names changed = changed_buffers(work, module);
    SG_EACH (item, specs) {
        const cJSON *spec = item->child;
        if (!spec || !spec->string)
            continue;
        program_input *self = SG_NEW(work, program_input, 1);
        *self = (program_input){
            {frame->walk, work, .op = "input", .frame = frame, .output_count = 1,
             .outputs = SG_NEW_ZEROED(work, sg_tensor *, 1)},
            .stored_name = sg_json_member_text(spec, sg_format(work, "%s_name", spec->string))};
        value_list values = declare(frame, sg_json_member(spec, "arg"), &self->node, true);
        if (values.count != 1)
            continue;
        self->value = values.items[0];
        self->node.name = self->value->name;
        self->is_changed = sg_names_get(&changed, self->value->name) ||
                           (self->stored_name && sg_names_get(&changed, self->stored_name));
        self->value->from_data =
            !self->stored_name || self->is_changed || strcmp(spec->string, "parameter") == 0;
        if (self->value->from_data && !frame->start->wants_every_tensor &&
            !sg_is_integral(sg_aten_element_type(self->value->description)))
            continue;
        sg_run_node(&self->node, build_input);
        if (!self->stored_name)
            sg_name_tensor(frame->walk, self->value->name, self->node.outputs[0]);
    }
}

static void add_rows(sg_work *work, sg_names *rows, const sg_aten_row *row) {
    for (; row->names; row++)
        for (char *rest = sg_duplicate(work, row->names); rest;)
            sg_names_set(work, rows, sg_cut(&rest, " "), row);
}

void sg_walk_aten(sg_walk *walk, void *data) {
    const sg_aten_start *start = data;
    sg_work *work = sg_walk_work(walk);
    sg_aten_frame outside = {walk, start, SG_NEW_ZEROED(work, sg_names, 1),
                             .rows = SG_NEW_ZEROED(work, sg_names, 1),
                             .checks = SG_NEW_ZEROED(work, sg_names, 1)};
    add_rows(work, outside.checks, sg_aten_check_rows);
    add_rows(work, outside.rows, sg_aten_safe_rows);
    add_rows(work, outside.rows, sg_aten_value_rows);
    add_rows(work, outside.rows, sg_aten_move_rows);
    add_rows(work, outside.rows, sg_aten_index_rows);
    sg_aten_frame *frame = frame_for(&outside, sg_json_member(start->module, "graph"));
    sg_strings outputs = {0};
    sg_add_tensor_names(work, sg_json_member(frame->graph, "outputs"), &outputs);
    for (size_t i = 0; i < outputs.count; i++)
        sg_name_output(walk, outputs.items[i]);
    declare_inputs(frame);
    run_nodes(frame);
    value_list results = values_in(frame, sg_json_member(frame->graph, "outputs"));
    for (size_t i = 0; i < results.count; i++)
        if (results.items[i]->tensor)
            sg_keep_alive(results.items[i]->tensor);
}
