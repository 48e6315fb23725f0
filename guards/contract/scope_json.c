#include "guards/contract/scope_json.h"

#include "solver/lang/print.h"

#include <string.h>

const char *const sg_dialect_names[] = {"python", "sympy", "jax", "c", "mlir", NULL};
static const char *const mode_names[] = {"strict", "relaxed", "static", NULL};

/* Messages are put together only for a value that is wrong. */
static const char *label(sg_work *work, const sg_symbol *symbol, const cJSON *member) {
    return sg_format(work, "`%s` of symbol `%s`", member->string, symbol->name);
}

static sg_int read_bound(sg_work *work, const sg_symbol *symbol, const cJSON *json, sg_int open) {
    sg_int bound;
    if (json->valuestring && sg_parse_bound(work, json->valuestring, open, &bound))
        return bound;
    return sg_read_integer(work, json, label(work, symbol, json));
}

static void read_symbol_member(sg_work *work, sg_symbol *symbol, const cJSON *json) {
    static const char *const names[] = {"min", "max", "hint", "mode", "data_dependent", NULL};
    size_t which = 0;
    while (names[which] && strcmp(names[which], json->string) != 0)
        which++;
    if (!names[which])
        sg_refuse_name(work, sg_format(work, "the symbol `%s` has no member", symbol->name),
                       json->string, names);
    if (json->type == cJSON_NULL)
        return;
    if (which == 0) {
        symbol->min = read_bound(work, symbol, json, SG_MINUS_INFINITY);
    } else if (which == 1) {
        symbol->max = read_bound(work, symbol, json, SG_INFINITY);
    } else if (which == 2) {
        symbol->has_hint = true;
        if (!json->valuestring || !sg_parse_integer(work, json->valuestring, &symbol->hint))
            sg_read_integer(work, json, label(work, symbol, json));
    } else if (which == 3) {
        symbol->mode = (sg_mode)sg_read_choice(work, json, label(work, symbol, json), mode_names);
    } else {
        symbol->data_dependent = sg_read_flag(work, json, label(work, symbol, json));
    }
}

static sg_symbol read_symbol(sg_work *work, const cJSON *json) {
    sg_symbol symbol = {.name = json->string, .min = SG_MINUS_INFINITY, .max = SG_INFINITY};
    sg_tick(work, 4);
    if (json->type == cJSON_String)
        sg_read_range(work, json->valuestring, &symbol.min, &symbol.max);
    else if (json->type != cJSON_Object)
        sg_read_object(work, json, sg_format(work, "the symbol `%s`", symbol.name));
    for (const cJSON *member = json->child; member; member = member->next)
        read_symbol_member(work, &symbol, member);
    return symbol;
}

static sg_input_spec read_input(sg_work *work, const cJSON *json) {
    const char *what = sg_format(work, "a dimension of the input `%s`", json->string);
    sg_strings dims = {0};
    SG_EACH (dim, json) {
        const char *text = dim->valuestring ? dim->valuestring : sg_read_string(work, dim, what);
        sg_int size;
        if (strpbrk(text, ".eE") && sg_parse_integer(work, text, &size))
            text = sg_int_string(work, size);
        SG_PUSH(work, dims, text);
        sg_tick(work, 1);
    }
    return (sg_input_spec){json->string, dims.items, dims.count};
}

static const cJSON *first_member(sg_work *work, const cJSON *json, const char *what) {
    return json ? sg_read_object(work, json, what)->child : NULL;
}

sg_scope_spec sg_read_scope(sg_work *work, const cJSON *json) {
    sg_scope_spec spec = {0};
    const cJSON *symbol = first_member(work, sg_json_member(json, "symbols"), "`symbols`");
    for (; symbol; symbol = symbol->next)
        SG_PUSH(work, spec.symbols, read_symbol(work, symbol));
    const cJSON *input = first_member(work, sg_json_member(json, "inputs"), "`inputs`");
    for (; input; input = input->next)
        SG_PUSH(work, spec.inputs, read_input(work, input));
    const cJSON *named = first_member(work, sg_json_member(json, "let"), "`let`");
    for (; named; named = named->next)
        SG_PUSH(work, spec.let,
                (sg_definition){.name = named->string,
                                .text = sg_read_expression(work, named, "an expression in `let`")});
    const cJSON *assume = sg_json_member(json, "assume");
    SG_EACH (fact, assume) {
        SG_PUSH(work, spec.assume, sg_read_expression(work, fact, "an assumption"));
    }
    const cJSON *dialect = sg_json_member(json, "dialect");
    if (dialect)
        spec.dialect = (sg_dialect)sg_read_choice(work, dialect, "`dialect`", sg_dialect_names);
    return spec;
}

static cJSON *symbol_json(sg_work *work, const sg_symbol *symbol) {
    cJSON *json = sg_json_object(work);
    if (sg_int_finite(symbol->min))
        sg_json_put(json, "min", sg_json_int(work, symbol->min));
    if (sg_int_finite(symbol->max))
        sg_json_put(json, "max", sg_json_int(work, symbol->max));
    if (symbol->has_hint)
        sg_json_put(json, "hint", sg_json_int(work, symbol->hint));
    if (symbol->mode != SG_STRICT)
        sg_json_put(json, "mode", sg_json_string(work, mode_names[symbol->mode]));
    if (symbol->data_dependent)
        sg_json_put(json, "data_dependent", sg_json_bool(work, true));
    return json;
}

/* A nameless symbol is named after the one dimension at which it stands as "_". */
static bool is_nameless_here(sg_work *work, const sg_scope *scope, const sg_input *input,
                             size_t index) {
    const sg_term *dim = input->dims[index];
    return dim->op == SG_SYMBOL && scope->symbols.items[dim->index].origin == SG_ANY_SIZE &&
           strcmp(scope->symbols.items[dim->index].name,
                  sg_input_expression(work, input->name, sg_format(work, ".shape[%zu]", index))) ==
               0;
}

cJSON *sg_size_json(sg_work *work, const sg_scope *scope, const sg_term *size) {
    return size->op == SG_CONSTANT ? sg_json_int(work, size->integer)
                                   : sg_json_string(work, sg_print(work, scope, size));
}

static cJSON *input_json(sg_work *work, const sg_scope *scope, const sg_input *input) {
    cJSON *dims = sg_json_array(work);
    for (size_t i = 0; i < input->rank; i++) {
        const sg_term *dim = input->dims[i];
        sg_json_append(dims, is_nameless_here(work, scope, input, i)
                                 ? sg_json_string(work, "_")
                                 : sg_size_json(work, scope, dim));
    }
    return dims;
}

cJSON *sg_scope_json(sg_work *work, const sg_scope *scope, const sg_strings *texts) {
    cJSON *json = sg_json_object(work);
    cJSON *symbols = sg_json_put(json, "symbols", sg_json_object(work));
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (symbol->origin == SG_DECLARED)
            sg_json_put(symbols, symbol->name, symbol_json(work, symbol));
    }
    cJSON *inputs = sg_json_object(work), *assume = sg_json_array(work);
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        sg_json_put(inputs, input->name, input_json(work, scope, input));
    }
    for (size_t i = 0; i < scope->facts.count; i++) {
        const sg_fact *fact = &scope->facts.items[i];
        if (fact->assumption == SG_IMPLICIT)
            continue;
        const char *text = texts ? texts->items[fact->assumption] : NULL;
        sg_json_append(assume,
                       sg_json_string(work, text ? text : sg_print(work, scope, fact->term)));
    }
    if (inputs->child)
        sg_json_put(json, "inputs", inputs);
    sg_strings defined = sg_print_definitions(work, scope);
    cJSON *let = defined.count ? sg_json_put(json, "let", sg_json_object(work)) : NULL;
    for (size_t i = 0; i < defined.count; i++)
        sg_json_put(let, scope->definitions.items[i].name, sg_json_string(work, defined.items[i]));
    if (assume->child)
        sg_json_put(json, "assume", assume);
    return json;
}

cJSON *sg_point_json(sg_work *work, const sg_scope *scope, const sg_int *point) {
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < scope->symbols.count; i++)
        sg_json_put(json, scope->symbols.items[i].name, sg_json_int(work, point[i]));
    return json;
}
