#include "clients/cli/input/program.h"

#include "clients/cli/input/bytes.h"
#include "solver/lang/parse.h"
#include "solver/lang/print.h"
#include "solver/lang/rewrite.h"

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
        if (symbol->origin == SG_LAYOUT) {
            known.shown = symbol->name;
            known.in_inputs = true;
        }
        SG_PUSH(work, program->symbols, known);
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

static void show_as(sg_work *work, sg_program *program, size_t index, const char *wanted) {
    if (program->symbols.items[index].shown)
        return;
    sg_symbol symbol = {.min = SG_MINUS_INFINITY, .max = SG_INFINITY};
    symbol.name = sg_fresh_name(work, program->shown, wanted);
    sg_scope_declare(work, program->shown, &symbol);
    program->symbols.items[index].shown = symbol.name;
}

const char *sg_program_print(sg_work *work, sg_program *program, const sg_term *term) {
    const char **names = SG_NEW(work, const char *, program->symbols.count);
    sg_index_list symbols = sg_symbols_of(work, term);
    for (size_t i = 0; i < symbols.count; i++) {
        size_t index = symbols.items[i];
        show_as(work, program, index, program->scope->symbols.items[index].name);
        names[index] = program->symbols.items[index].shown;
    }
    return sg_print_with_names(work, names, term);
}

/* The graph, and those of its branches, loops and `no_grad` or `autocast` regions. */
static sg_graph_list all_graphs(sg_work *work, const cJSON *top) {
    sg_graph_list graphs = {0};
    SG_PUSH(work, graphs, top);
    for (size_t i = 0; i < graphs.count; i++) {
        const cJSON *nodes = sg_json_member(graphs.items[i], "nodes");
        SG_EACH (node, nodes) {
            const cJSON *inputs = sg_json_member(node, "inputs");
            SG_EACH (input, inputs) {
                const cJSON *inner = sg_json_member(sg_json_member(input, "arg"), "as_graph");
                if (sg_json_member(inner, "graph"))
                    SG_PUSH(work, graphs, sg_json_member(inner, "graph"));
            }
        }
    }
    return graphs;
}

/* A leaf's saved sizes as a list, or NULL if it has none. A symbolic integer is its one size. */
static const cJSON *sizes_of(sg_work *work, sg_program *program, const sg_leaf *leaf) {
    const cJSON *graph = program->graphs.items[0];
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
        SG_PUSH(work, program->draft.notes,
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
    if (hint && sg_match_increasing(work, program->scope, term, &affine)) {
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
        sg_scope_add_input(work, program->shown, leaf->name, NULL, 0);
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
                symbol->is_base |= !whole && !symbol->shown;
                show_as(work, program, symbols.items[s],
                        sg_format(work, "%s_%zu%s", input->name, d, whole ? "" : "_base"));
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
    if (symbol->shown)
        return;
    symbol->origin = dim < 0 ? sg_format(work, "the value of `%s`", node)
                             : sg_format(work, "dimension %td of `%s`", dim, node);
    show_as(work, program, index,
            dim < 0 ? sg_format(work, "%s_value", node) : sg_format(work, "%s_%td", node, dim));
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
    return bound ? sg_read_integer(work, bound, sg_format(work, "a bound of %s", range->string))
                 : open;
}

static bool is_name(const char *key) {
    return !key[sg_word_length(key)] && !sg_is_digit(*key);
}

typedef struct range_reading {
    sg_program *program;
    const cJSON *range;
} range_reading;

/* PyTorch narrows the base of a dimension such as `8*h` without a word, and goes on advertising the
 * dimension's whole range. So that is what is declared, and the base's range is a guard. */
static void limit_base(sg_work *work, sg_program *program, const sg_program_symbol *base,
                       sg_int min, sg_int max) {
    min = sg_int_less(base->min, min) ? min : SG_MINUS_INFINITY;
    max = sg_int_less(max, base->max) ? max : SG_INFINITY;
    if (sg_int_finite(min) || sg_int_finite(max))
        sg_draft_add(work, &program->draft, "guards",
                     sg_range_condition(work, base->shown, min, max));
}

/* The key is a symbol or an input's derived dimension, such as `2*s0 + 1`. */
static void read_range(sg_work *work, void *data) {
    const range_reading *self = data;
    sg_program *program = self->program;
    const char *key = self->range->string;
    sg_int min = read_bound(work, self->range, "min_val", SG_MINUS_INFINITY);
    sg_int max = read_bound(work, self->range, "max_val", SG_INFINITY);
    if (is_name(key))
        declare(work, program, key, strlen(key));
    const sg_term *term = sg_program_parse(work, program, key, SG_SYMPY);
    sg_affine affine;
    if (sg_match_increasing(work, program->scope, term, &affine)) {
        sg_program_symbol *symbol = &program->symbols.items[affine.symbol];
        if (is_name(key) && symbol->is_base && sg_int_finite(symbol->min)) {
            limit_base(work, program, symbol, min, max);
            return;
        }
        symbol->minimum_checked |= sg_int_less(sg_int_of(LARGEST_UNCHECKED_MINIMUM), min);
        sg_affine_invert(work, &affine, &min, &max);
        symbol->min = sg_int_max(symbol->min, min);
        symbol->max = sg_int_min(symbol->max, max);
    } else if (sg_symbols_of(work, term).count && (sg_int_finite(min) || sg_int_finite(max))) {
        const char *size = sg_format(work, "(%s)", sg_program_print(work, program, term));
        sg_draft_add(work, &program->draft, "guards", sg_range_condition(work, size, min, max));
    }
}

/* Those of the symbols themselves, or else those of derived dimensions. */
static void read_ranges(sg_work *work, sg_program *program, bool of_symbols) {
    const cJSON *ranges = sg_read_object(work, sg_json_member(program->model, "range_constraints"),
                                         "`range_constraints`");
    range_reading reading = {program, NULL};
    cJSON_ArrayForEach (reading.range, ranges) {
        const char *key = reading.range->string;
        bool is_float = sg_after(key, "zf") || sg_after(key, "zuf");
        if (is_name(key) == of_symbols && !is_float && !sg_attempt(work, read_range, &reading))
            SG_PUSH(work, program->draft.unread,
                    sg_format(work, "the range of %s: %s", key, work->error.message));
    }
}

static void write_inputs(sg_work *work, sg_program *program) {
    cJSON *inputs = sg_json_put(program->draft.contract, "inputs", sg_json_object(work));
    for (size_t i = 0; i < program->scope->inputs.count; i++) {
        const sg_input *input = &program->scope->inputs.items[i];
        cJSON *dims = sg_json_put(inputs, input->name, sg_json_array(work));
        for (size_t d = 0; d < input->rank; d++) {
            const sg_term *dim = input->dims[d];
            sg_json_append(dims, dim->op == SG_CONSTANT
                                     ? sg_json_int(work, dim->integer)
                                     : sg_json_string(work, sg_program_print(work, program, dim)));
        }
    }
}

static void write_symbols(sg_work *work, sg_program *program) {
    cJSON *symbols = sg_json_member(program->draft.contract, "symbols");
    for (size_t i = 0; i < program->symbols.count; i++) {
        const sg_program_symbol *symbol = &program->symbols.items[i];
        if (!symbol->shown || program->scope->symbols.items[i].origin == SG_LAYOUT)
            continue;
        cJSON *json = sg_json_put(symbols, symbol->shown, sg_json_object(work));
        if (!symbol->in_inputs) { /* its range is a promise, or a guard */
            if (sg_int_sign(symbol->min) >= 0)
                sg_set_bound(work, json, "min", sg_int_of(0));
            sg_json_put(json, "data_dependent", sg_json_bool(work, true));
            continue;
        }
        sg_set_bound(work, json, "min", symbol->min);
        sg_set_bound(work, json, "max", symbol->max);
        sg_set_bound(work, json, "hint", symbol->has_hint ? symbol->hint : SG_INFINITY);
        if (!symbol->minimum_checked)
            SG_PUSH(work, program->draft.unchecked_minimums, symbol->shown);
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

sg_draft sg_read_program(sg_work *work, const cJSON *model) {
    check_schema(work, model);
    const cJSON *module = sg_json_member(model, "graph_module");
    const cJSON *graph =
        sg_read_object(work, sg_json_member(module, "graph"), "the program's `graph`");
    sg_program program = {
        .model = model,
        .graphs = all_graphs(work, graph),
        .signature = sg_read_signature(work, module),
        .scope = sg_scope_new(work, &work->arena),
        .shown = sg_scope_new(work, &work->arena),
        .symbols = {SG_NEW(work, sg_program_symbol, 1), 0, 1},
        .draft = sg_draft_new(work),
    };
    read_inputs(work, &program);
    name_input_symbols(work, &program, true);
    name_input_symbols(work, &program, false);
    for (size_t i = 0; i < program.graphs.count; i++)
        name_counts(work, &program, program.graphs.items[i]);
    write_inputs(work, &program);
    read_ranges(work, &program, false);
    read_ranges(work, &program, true);
    sg_read_conditions(work, &program);
    write_symbols(work, &program);
    return program.draft;
}
