#include "guards/formats/pt2/program.h"

#include "guards/base/blame.h"
#include "guards/base/terms.h"
#include "solver/lang/parse.h"

#include "guards/graph/aten/aten.h"
#include <string.h>

enum {
    SCHEMA_MAJOR = 8,
    /* PyTorch assumes sizes of at least 2 while it traces, and checks only higher minimums. */
    LARGEST_UNCHECKED_MINIMUM = 2
};

const char *sg_saved_expression(const cJSON *value) {
    return sg_json_member_text(sg_json_member(value, "as_expr"), "expr_str");
}

/* Gives `program->symbols` an item for each symbol of the scope. */
static void track_symbols(sg_work *work, sg_program *program) {
    while (program->symbols.count < program->scope->symbols.count) {
        const sg_symbol *symbol = &program->scope->symbols.items[program->symbols.count];
        sg_program_symbol known = {.min = SG_MINUS_INFINITY, .max = SG_INFINITY};
        known.in_inputs = symbol->origin == SG_LAYOUT;
        SG_PUSH(work, program->symbols, known);
        SG_PUSH(work, program->shown, NULL);
    }
}

static size_t declare(sg_work *work, sg_program *program, const char *name, size_t length) {
    ptrdiff_t found = sg_scope_find_symbol(program->scope, name, length);
    if (found >= 0)
        return (size_t)found;
    sg_symbol symbol = {.min = SG_MINUS_INFINITY, .max = SG_INFINITY};
    symbol.name = sg_copy_string(work, &work->arena, name, length);
    size_t index = sg_scope_declare(work, program->scope, &symbol);
    track_symbols(work, program);
    return index;
}

static const char symbol_opening[] = "Symbol('";

const sg_term *sg_program_parse(sg_work *work, sg_program *program, const char *text,
                                sg_dialect dialect) {
    for (const char *at = strstr(text, symbol_opening); at; at = strstr(at, symbol_opening)) {
        at += strlen(symbol_opening);
        declare(work, program, at, sg_word_length(at));
    }
    const sg_term *term = sg_parse(work, program->scope, text, dialect, SG_AS_VALUE);
    track_symbols(work, program);
    return term;
}

/* The contract's symbol, with what is known of PyTorch's by now. */
static sg_symbol declaration_of(const sg_program_symbol *known, const char *name) {
    if (known->in_inputs)
        return (sg_symbol){name, known->min, known->max, known->hint, .has_hint = known->has_hint};
    /* The rest of its range is a promise, or a guard. */
    return (sg_symbol){name, sg_int_sign(known->min) >= 0 ? sg_int_of(0) : SG_MINUS_INFINITY,
                       SG_INFINITY, .data_dependent = true};
}

static void show_symbol(sg_work *work, sg_program *program, size_t index) {
    sg_scope *scope = program->contract.scope;
    const sg_program_symbol *known = &program->symbols.items[index];
    sg_symbol symbol = program->scope->symbols.items[index];
    if (program->shown.items[index])
        return;
    if (symbol.origin != SG_LAYOUT) {
        const char *name = sg_fresh_name(work, scope, known->name ? known->name : symbol.name);
        while (sg_scope_find_input(program->scope, name, strlen(name)) >= 0)
            name = sg_fresh_name(work, scope, sg_format(work, "%s_2", name));
        symbol = declaration_of(known, name);
    }
    program->shown.items[index] =
        sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &symbol));
}

const sg_term *sg_program_show(sg_work *work, sg_program *program, const sg_term *term) {
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++)
        show_symbol(work, program, symbols.items[i]);
    return sg_substitute(work, &program->contract.scope->terms, term, program->shown.items);
}

static void add_inner_graphs(sg_work *work, sg_program *program, const cJSON *node,
                             const char *choice) {
    const cJSON *inputs = sg_read_array(
        work, sg_json_member(sg_read_object(work, node, "a node"), "inputs"), "a node's `inputs`");
    size_t before = program->graphs.count;
    for (const cJSON *input = inputs->child; input; input = input->next) {
        const cJSON *argument =
            sg_read_object(work, sg_json_member(input, "arg"), "a node's `arg`");
        if (!argument->child || strcmp(argument->child->string, "as_graph") != 0)
            continue;
        const char *name = sg_json_member_text(argument->child, "name");
        sg_subgraph inner = {sg_json_member(argument->child, "graph"), choice};
        const char *target = sg_json_member_text(node, "target");
        if (!target || !sg_always_runs_its_graph(sg_aten_operator(work, target)))
            inner.choice = sg_format(work, "%s_runs", name ? name : "region");
        SG_PUSH(work, program->graphs, inner);
    }
    if (program->graphs.count == before)
        sg_read_string(work, sg_json_member(node, "target"), "a node's `target`");
}

static void find_graphs(sg_work *work, sg_program *program, const cJSON *top) {
    static const char *const tables[] = {"tensor_values", "sym_int_values", "sym_bool_values"};
    SG_PUSH(work, program->graphs, (sg_subgraph){top, NULL});
    for (size_t i = 0; i < program->graphs.count; i++) {
        sg_subgraph graph = program->graphs.items[i];
        sg_read_object(work, graph.json, "the program's `graph`");
        for (size_t k = 0; k < SG_COUNT_OF(tables); k++)
            sg_read_object(work, sg_json_member(graph.json, tables[k]),
                           sg_format(work, "a graph's `%s`", tables[k]));
        const cJSON *nodes =
            sg_read_array(work, sg_json_member(graph.json, "nodes"), "a graph's `nodes`");
        for (const cJSON *node = nodes->child; node; node = node->next)
            add_inner_graphs(work, program, node, graph.choice);
    }
}

/* A leaf's saved sizes as a list, or NULL if it has none. A symbolic integer is its one size. */
static const cJSON *sizes_of(sg_work *work, sg_program *program, const sg_leaf *leaf) {
    const cJSON *graph = program->graphs.items[0].json;
    const char *tensor = sg_json_member_text(sg_json_member(leaf->argument, "as_tensor"), "name");
    const char *number =
        sg_json_member_text(sg_json_member(leaf->argument, "as_sym_int"), "as_name");
    if (!tensor && !number)
        return NULL;
    const cJSON *values = sg_json_member(graph, tensor ? "tensor_values" : "sym_int_values");
    const cJSON *value = sg_json_member(values, tensor ? tensor : number);
    const cJSON *sizes = tensor ? sg_json_member(value, "sizes") : value;
    if (!sizes || (tensor && !cJSON_IsArray(sizes)))
        sg_fail(work, SG_INVALID, "the program does not give the shape of input `%s`", leaf->name);
    if (number)
        SG_PUSH(work, program->contract.notes,
                sg_format(work,
                          "%s is an integer, shown as an input of one dimension; PyTorch takes its "
                          "range only as Dim.DYNAMIC(min=, max=)",
                          leaf->name));
    return sizes;
}

static const sg_term *read_size(sg_work *work, sg_program *program, const cJSON *size) {
    const char *text = sg_saved_expression(size);
    if (!text)
        return sg_term_int(
            work, &program->scope->terms,
            sg_read_integer(work, sg_json_member(size, "as_int"), "an input's size"));
    const sg_term *term = sg_program_parse(work, program, text, SG_SYMPY);
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++)
        program->symbols.items[symbols.items[i]].in_inputs = true;
    const cJSON *hint =
        sg_json_member(sg_json_member(sg_json_member(size, "as_expr"), "hint"), "as_int");
    sg_affine affine;
    if (hint && sg_match_increasing(work, &program->scope->terms, term, &affine)) {
        sg_program_symbol *symbol = &program->symbols.items[affine.symbol];
        sg_int same = symbol->hint = sg_read_integer(work, hint, "a size's hint");
        sg_affine_invert(work, &affine, &symbol->hint, &same);
        symbol->has_hint = true;
    }
    return term;
}

static void read_inputs(sg_work *work, sg_program *program) {
    for (size_t i = 0; i < program->signature.leaves.count; i++) {
        const sg_leaf *leaf = &program->signature.leaves.items[i];
        const cJSON *sizes = sizes_of(work, program, leaf);
        if (!sizes)
            continue;
        sg_term_list dims = {0};
        SG_EACH (size, sizes) {
            const sg_term *dim = read_size(work, program, size);
            SG_PUSH(work, dims, dim);
        }
        sg_scope_add_input(work, program->scope, leaf->name, dims.items, dims.count);
    }
}

/* A symbol is named after the first dimension that it is: `x_0`. One that is no whole dimension,
 * like the h of `8*h`, is named after the first that it is part of: `x_0_base`. */
static void name_input_symbols(sg_work *work, sg_program *program, bool whole) {
    for (size_t i = 0; i < program->scope->inputs.count; i++) {
        const sg_input *input = &program->scope->inputs.items[i];
        for (size_t d = 0; d < input->rank; d++) {
            if (whole && input->dims[d]->op != SG_SYMBOL)
                continue;
            sg_index_list symbols = sg_symbols_of(work, input->dims[d]);
            for (size_t s = 0; s < symbols.count; s++) {
                sg_program_symbol *symbol = &program->symbols.items[symbols.items[s]];
                if (symbol->name)
                    continue;
                symbol->is_base = !whole;
                symbol->name = sg_format(work, "%s_%zu%s", input->name, d, whole ? "" : "_base");
            }
        }
    }
}

/* If the saved value is just a symbol that has no name yet, names it. */
static void name_after(sg_work *work, sg_program *program, const cJSON *value, const char *node,
                       ptrdiff_t dim) {
    const char *text = sg_saved_expression(value);
    const char *name = text ? sg_after(text, symbol_opening) : NULL;
    if (!name || !node)
        return;
    size_t index = declare(work, program, name, sg_word_length(name));
    sg_program_symbol *symbol = &program->symbols.items[index];
    if (symbol->name)
        return;
    symbol->origin = dim < 0 ? sg_format(work, "the value of `%s`", node)
                             : sg_format(work, "dimension %td of `%s`", dim, node);
    symbol->name =
        dim < 0 ? sg_format(work, "%s_value", node) : sg_format(work, "%s_%td", node, dim);
}

/* A data-dependent symbol is named after the node that gives it: `nonzero_0` or `item_value`. */
static void name_counts(sg_work *work, sg_program *program, const cJSON *graph) {
    const cJSON *numbers = sg_json_member(graph, "sym_int_values");
    const cJSON *tensors = sg_json_member(graph, "tensor_values");
    const cJSON *value = NULL;
    cJSON_ArrayForEach (value, numbers)
        if (value->string && !sg_after(value->string, "sym_size"))
            name_after(work, program, value, value->string, -1);
    cJSON_ArrayForEach (value, tensors) {
        ptrdiff_t dim = 0;
        const cJSON *sizes = sg_json_member(value, "sizes");
        SG_EACH (size, sizes)
            name_after(work, program, size, value->string, dim++);
    }
}

static sg_int read_bound(sg_work *work, const cJSON *range, const char *member, sg_int open) {
    const cJSON *bound = sg_json_member(range, member);
    if (!cJSON_GetObjectItemCaseSensitive(range, member))
        sg_fail(work, SG_INVALID, "the range of %s has no `%s`", range->string, member);
    return bound ? sg_read_integer(work, bound, sg_format(work, "a bound of %s", range->string))
                 : open;
}

static bool is_name(const char *key) {
    return !key[sg_word_length(key)] && !sg_is_digit(*key);
}

typedef struct range_reading {
    sg_program *program;
    const char *key; /* a symbol or an input's derived dimension, such as `2*s0 + 1` */
    sg_int min, max;
    const sg_term *term;
    bool is_guard; /* `min` and `max` are still to be required of `term` */
} range_reading;

typedef SG_VECTOR(range_reading) range_list;

/* PyTorch narrows the base of a dimension such as `8*h` without a word, and goes on advertising the
 * dimension's whole range. So that is what is declared, and the base's range is a guard. A minimum
 * of 2 is only what every trace assumes. */
static void limit_base(range_reading *range, const sg_program_symbol *base) {
    if (!sg_int_less(sg_int_max(base->min, sg_int_of(LARGEST_UNCHECKED_MINIMUM)), range->min))
        range->min = SG_MINUS_INFINITY;
    if (!sg_int_less(range->max, base->max))
        range->max = SG_INFINITY;
    range->is_guard = true;
}

static void read_range(sg_work *work, void *data) {
    range_reading *range = data;
    sg_program *program = range->program;
    if (is_name(range->key))
        declare(work, program, range->key, strlen(range->key));
    range->term = sg_program_parse(work, program, range->key, SG_SYMPY);
    sg_index_list symbols = sg_symbols_of(work, range->term);
    for (size_t i = 0; i < symbols.count; i++)
        program->symbols.items[symbols.items[i]].has_range = true;
    sg_affine affine;
    if (!sg_match_increasing(work, &program->scope->terms, range->term, &affine)) {
        range->is_guard = symbols.count;
        return;
    }
    sg_program_symbol *symbol = &program->symbols.items[affine.symbol];
    if (is_name(range->key) && symbol->is_base && sg_int_finite(symbol->min)) {
        limit_base(range, symbol);
        return;
    }
    symbol->minimum_checked |= sg_int_less(sg_int_of(LARGEST_UNCHECKED_MINIMUM), range->min);
    sg_affine_invert(work, &affine, &range->min, &range->max);
    symbol->min = sg_int_max(symbol->min, range->min);
    symbol->max = sg_int_min(symbol->max, range->max);
}

/* Those of the symbols themselves, or else those of derived dimensions. */
static void read_ranges(sg_work *work, sg_program *program, bool of_symbols, range_list *guards) {
    const cJSON *ranges = sg_read_object(work, sg_json_member(program->model, "range_constraints"),
                                         "`range_constraints`");
    for (const cJSON *json = ranges->child; json; json = json->next) {
        const char *key = json->string;
        if (is_name(key) != of_symbols || sg_after(key, "zf") || sg_after(key, "zuf"))
            continue;
        sg_read_object(work, json, sg_format(work, "the range of %s", key));
        range_reading range = {program, key, read_bound(work, json, "min_val", SG_MINUS_INFINITY),
                               .max = read_bound(work, json, "max_val", SG_INFINITY)};
        if (sg_int_less(range.max, range.min))
            sg_fail(work, SG_INVALID, "the range of %s is empty", key);
        if (!sg_attempt(work, read_range, &range))
            SG_PUSH(work, program->contract.unread,
                    sg_format(work, "the range of %s: %s", key, work->error.message));
        else if (range.is_guard && (sg_int_finite(range.min) || sg_int_finite(range.max)))
            SG_PUSH(work, *guards, range);
    }
}

static void show_inputs(sg_work *work, sg_program *program) {
    sg_scope *scope = program->contract.scope;
    for (size_t i = 0; i < program->symbols.count; i++) {
        const sg_program_symbol *symbol = &program->symbols.items[i];
        if (!symbol->in_inputs)
            continue;
        if (!symbol->has_range && !program->contract.unread.count)
            sg_fail(work, SG_INVALID, "`range_constraints` has no range for %s",
                    program->scope->symbols.items[i].name);
        show_symbol(work, program, i);
        if (!symbol->minimum_checked)
            sg_names_set(work, &program->facts.soft_minimums,
                         scope->symbols.items[program->shown.items[i]->index].name, symbol);
    }
    for (size_t i = 0; i < program->scope->inputs.count; i++) {
        const sg_input *input = &program->scope->inputs.items[i];
        const sg_term **dims = SG_NEW(work, const sg_term *, input->rank);
        for (size_t axis = 0; axis < input->rank; axis++)
            dims[axis] = sg_program_show(work, program, input->dims[axis]);
        sg_scope_add_input(work, scope, input->name, dims, input->rank);
    }
}

static void read_declarations(sg_work *work, sg_program *program) {
    read_inputs(work, program);
    name_input_symbols(work, program, true);
    name_input_symbols(work, program, false);
    for (size_t i = 0; i < program->graphs.count; i++)
        name_counts(work, program, program->graphs.items[i].json);
    range_list guards = {0};
    read_ranges(work, program, false, &guards);
    read_ranges(work, program, true, &guards);
    show_inputs(work, program);
    for (size_t i = 0; i < guards.count; i++) {
        const range_reading *range = &guards.items[i];
        sg_contract_require(work, &program->contract,
                            sg_range_condition(work, program->contract.scope,
                                               sg_program_show(work, program, range->term),
                                               range->min, range->max));
    }
}

/* Sizes that the trace took no account of. */
static void note_small_sizes(sg_work *work, sg_program *program) {
    for (size_t i = 0; i < program->symbols.count; i++) {
        const sg_program_symbol *known = &program->symbols.items[i];
        if (!known->in_inputs || known->minimum_checked || !known->has_range)
            continue;
        const sg_symbol *symbol =
            &program->contract.scope->symbols.items[program->shown.items[i]->index];
        sg_int traced = sg_int_max(known->min, sg_int_of(LARGEST_UNCHECKED_MINIMUM));
        if (!sg_int_less(symbol->min, traced) || sg_int_equal(known->min, known->max))
            continue;
        const char *sentence =
            sg_format(work,
                      "PyTorch traced with %s >= %s. It lets smaller sizes run, but any "
                      "branch on them left no guard. Declare that minimum, export with "
                      "shapeguard.torch.export, or test them and pass --allow small_sizes",
                      symbol->name, sg_int_string(work, traced));
        const sg_term *is_traced = sg_term_with(work, &program->contract.scope->terms, SG_GE,
                                                program->shown.items[i], traced);
        SG_PUSH(work, program->contract.unexamined,
                (sg_unchecked){SG_SMALL_SIZES, sentence, is_traced});
    }
}

static void check_schema(sg_work *work, const cJSON *model) {
    const cJSON *major = sg_json_member(sg_json_member(model, "schema_version"), "major");
    sg_int version = sg_read_integer(work, major, "the program's `schema_version.major`");
    if (!sg_int_is(version, SCHEMA_MAJOR))
        sg_fail(work, SG_INVALID,
                "the program has schema version %s, and only %d (PyTorch 2.10 to 2.14) can be read",
                sg_int_string(work, version), SCHEMA_MAJOR);
}

sg_model sg_read_program(sg_work *work, const cJSON *json, const sg_archive *archive,
                         const sg_read_options *options) {
    sg_model model = sg_model_new(work, options);
    check_schema(work, json);
    const cJSON *module = sg_json_member(json, "graph_module");
    sg_program program = {.model = json,
                          .scope = sg_scope_new(work, &work->arena),
                          .symbols = {SG_NEW(work, sg_program_symbol, 1), 0, 1},
                          .contract = model.contract};
    find_graphs(work, &program, sg_json_member(module, "graph"));
    program.signature = sg_read_signature(work, module);
    read_declarations(work, &program);
    sg_read_conditions(work, &program);
    sg_apply_intents(work, &program.contract, &options->intents, &program.facts);
    if (!options->knows_small_sizes)
        note_small_sizes(work, &program);
    sg_read_graph(work, &program, archive, model.summary);
    model.contract = program.contract;
    return model;
}
