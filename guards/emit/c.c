#include "guards/emit/emit.h"

#include "guards/emit/c_value.h"
#include "guards/emit/routine.h"

#include <string.h>

enum {
    LINE_WIDTH = 96
};

#define SIZES_PARAMETERS "const int64_t *const shapes[], const size_t ranks[]"
#define BOX_PARAMETERS                                                                             \
    "const int64_t *const mins[], const int64_t *const maxs[], const size_t ranks[]"

typedef struct writer {
    sg_work *work;
    const sg_emission *emission;
    sg_scope *all; /* has the inputs of all plans, in the order in which they are first seen */
    sg_text text;
    sg_needs needs;
} writer;

static void write_joined(sg_work *work, sg_text *text, const char *open, const sg_strings *parts,
                         const char *joint, const char *close) {
    size_t width = 4 + strlen(open) + strlen(close);
    for (size_t i = 0; i < parts->count; i++)
        width += strlen(parts->items[i]) + (i ? strlen(joint) + 2 : 0);
    sg_text_printf(work, text, "    %s", open);
    for (size_t i = 0; i < parts->count; i++) {
        if (i && width <= LINE_WIDTH)
            sg_text_printf(work, text, " %s ", joint);
        else if (i)
            sg_text_printf(work, text, " %s\n    %*s", joint, (int)strlen(open), "");
        sg_text_add(work, text, parts->items[i]);
    }
    sg_text_printf(work, text, "%s\n", close);
}

static void write_rank_test(writer *w, const sg_routine *routine) {
    const sg_scope *scope = routine->plan->acceptor->scope;
    sg_strings parts = {0};
    for (size_t slot = 0; slot < w->all->inputs.count; slot++) {
        const char *name = w->all->inputs.items[slot].name;
        ptrdiff_t input = sg_scope_find_input(scope, name, strlen(name));
        SG_PUSH(w->work, parts,
                input < 0 ? sg_format(w->work, "ranks[%zu] != SIZE_MAX", slot)
                          : sg_format(w->work, "ranks[%zu] != %zu", slot,
                                      scope->inputs.items[input].rank));
    }
    if (parts.count)
        write_joined(w->work, &w->text, "if (", &parts, "||", ")\n        return false;");
    else
        sg_text_add(w->work, &w->text, "    (void)ranks;\n");
}

static void write_sizes(writer *w, const sg_routine *routine, size_t end) {
    const char *argument = routine->ends == 1 ? "shapes" : end ? "maxs" : "mins";
    bool used = false;
    for (size_t place = 0; place < routine->plan->scope->inputs.count; place++) {
        const sg_input *input = sg_routine_input(routine, place);
        const char *array = routine->arrays[place * routine->ends + end];
        if (array)
            sg_text_printf(w->work, &w->text, "    const int64_t *const %s = %s[%zu];\n", array,
                           argument,
                           (size_t)sg_scope_find_input(w->all, input->name, strlen(input->name)));
        used |= array != NULL;
        for (size_t axis = 0; axis < input->rank; axis++) {
            size_t size = end * routine->plan->acceptor->dim_count + input->dims[axis]->index;
            if (routine->names.items[size] != routine->elements[size])
                sg_text_printf(w->work, &w->text, "    const int64_t %s = %s;\n",
                               routine->names.items[size], routine->elements[size]);
        }
    }
    if (!used)
        sg_text_printf(w->work, &w->text, "    (void)%s;\n", argument);
}

static void write_statements(writer *w, const sg_routine *routine) {
    static const char *const types[] = {"bool", "int64_t", "wide", "double"};
    sg_work *work = w->work;
    size_t dims = routine->plan->acceptor->dim_count;
    /* The tests of the ranges come first, and can do no harm to a size that is outside its own. */
    SG_VECTOR(sg_c_value) variables = {.capacity = routine->ends * dims};
    variables.items = SG_NEW(work, sg_c_value, variables.capacity);
    for (size_t i = 0; i < routine->ends * dims; i++) {
        const sg_range *range = &routine->plan->ranges[i % dims];
        SG_PUSH(work, variables,
                sg_c_integer(work, sg_code_atom(routine->names.items[i]), false, range->min,
                             range->max));
    }
    sg_strings tests = {0};
    for (size_t i = 0; i < routine->statements.count; i++) {
        const sg_statement *statement = &routine->statements.items[i];
        if (!statement->defines) {
            sg_code test = sg_c_condition(work, statement->term, variables.items);
            w->needs = sg_both_needs(w->needs, test.needs);
            if (strcmp(test.text, "true") != 0)
                SG_PUSH(work, tests, sg_code_text(work, test, SG_C_AND));
            continue;
        }
        if (tests.count)
            write_joined(work, &w->text, "if (!(", &tests, "&&", "))\n        return false;");
        tests.count = 0;
        sg_c_value value = sg_c_expression(work, statement->term, variables.items);
        const char *name = routine->names.items[variables.count];
        sg_text_printf(work, &w->text, "    const %s %s = %s;\n", types[value.type], name,
                       value.code.text);
        w->needs = sg_both_needs(w->needs, value.code.needs);
        value.code = sg_code_atom(name);
        value.capped.text = value.plain.text = NULL;
        value.literal = false;
        SG_PUSH(work, variables, value);
    }
    if (!tests.count)
        SG_PUSH(work, tests, "true");
    write_joined(work, &w->text, "return ", &tests, "&&", ";");
}

static void write_function(writer *w, size_t index, const char *head, bool box) {
    sg_routine routine = sg_make_routine(w->work, &w->emission->plans[index],
                                         (sg_routine_options){box, false, w->emission->searching});
    sg_text_printf(w->work, &w->text, "\n%s {\n", head);
    write_rank_test(w, &routine);
    for (size_t end = 0; end < routine.ends; end++)
        write_sizes(w, &routine, end);
    write_statements(w, &routine);
    sg_text_add(w->work, &w->text, "}\n");
}

static const char *write_guards(writer *w) {
    const char *accepts = sg_format(w->work, "bool %s(" SIZES_PARAMETERS ")", w->emission->accepts);
    const char *contains = sg_format(w->work, "bool %s(" BOX_PARAMETERS ")", w->emission->contains);
    write_function(w, 0, accepts, false);
    write_function(w, 0, contains, true);
    return sg_format(w->work,
                     "/* Whether the compiled code accepts these input shapes. */\n%s;\n"
                     "/* True only if it accepts every shape from mins to maxs. */\n%s;\n",
                     accepts, contains);
}

static const char *write_dispatcher(writer *w) {
    const sg_emission *emission = w->emission;
    sg_text calls = {0};
    for (size_t i = 0; i < emission->count; i++) {
        size_t entry = emission->entries[i];
        const char *name = sg_format(w->work, "%s_%zu", emission->dispatch, entry);
        write_function(w, i, sg_format(w->work, "static bool %s(" SIZES_PARAMETERS ")", name),
                       false);
        sg_text_printf(w->work, &calls, "    if (%s(shapes, ranks))\n        return %zu;\n", name,
                       entry);
    }
    const char *head = sg_format(w->work, "int %s(" SIZES_PARAMETERS ")", emission->dispatch);
    sg_text_printf(w->work, &w->text, "\n%s {\n%s    return -1;\n}\n", head,
                   calls.length ? calls.data : "    (void)shapes;\n    (void)ranks;\n");
    return sg_format(
        w->work,
        "/* The first variant that accepts these input shapes, or -1. An input that is "
        "not given has\n * the rank SIZE_MAX. */\n%s;\n",
        head);
}

static void collect_inputs(writer *w) {
    w->all = sg_scope_new(w->work, &w->work->arena);
    for (size_t i = 0; i < w->emission->count; i++) {
        const sg_acceptor *acceptor = w->emission->plans[i].acceptor;
        for (size_t place = 0; place < acceptor->scope->inputs.count; place++) {
            const char *name = acceptor->scope->inputs.items[acceptor->input_order[place]].name;
            if (sg_scope_find_input(w->all, name, strlen(name)) < 0)
                sg_scope_add_input(w->work, w->all, name, NULL, 0);
        }
    }
}

const char *sg_emit_c(sg_work *work, const sg_emission *emission) {
    writer w = {.work = work, .emission = emission};
    collect_inputs(&w);
    const char *prototypes = emission->entries ? write_dispatcher(&w) : write_guards(&w);
    sg_text text = {0};
    sg_namer namer = {0};
    sg_text_add(work, &text, "/* Shape guards, generated by shapeguard. The inputs, in order:");
    for (size_t i = 0; i < w.all->inputs.count; i++)
        sg_text_printf(work, &text, "%s %s", i ? "," : "",
                       sg_take_name(work, &namer, w.all->inputs.items[i].name));
    sg_text_add(work, &text, w.all->inputs.count ? ". */\n" : " none. */\n");
    sg_write_c_prelude(work, &text, w.needs);
    sg_text_printf(
        work, &text,
        "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n%s#ifdef __cplusplus\n}\n#endif\n%s",
        prototypes, w.text.data);
    return text.data;
}
