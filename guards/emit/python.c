#include "guards/emit/emit.h"

#include "guards/base/words.h"
#include "guards/emit/routine.h"
#include "solver/lang/print.h"
#include "solver/lang/tape.h"

#include <string.h>

enum {
    LINE_WIDTH = 88,
    DEEPEST = 64, /* Python's own parser gives up not far beyond this */
    LONGEST_CHAIN = 256
};

typedef struct writer {
    sg_work *work;
    sg_text text;
    const char *indent;
    bool needs_math;
} writer;

static const char *expression(writer *w, const sg_routine *routine, const sg_term *term) {
    sg_tape tape = sg_tape_of(w->work, &term, 1);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *step = tape.steps[i].term;
        w->needs_math |= strncmp(sg_operators[step->op].spelling, "math.", 5) == 0;
        if (step->depth > DEEPEST || step->count > LONGEST_CHAIN)
            sg_fail(w->work, SG_LIMIT, "a guard is too large for Python, and cannot be split");
    }
    return sg_print_with_names(w->work, routine->names.items, term);
}

/* A test as an operand of `and`. Any of them may be the result, and so must be a bool. */
static const char *operand(writer *w, const sg_routine *routine, const sg_term *term) {
    const char *text = expression(w, routine, term);
    if (term->type != SG_TRUTH)
        return sg_format(w->work, "bool(%s)", text);
    return term->op == SG_OR || term->op == SG_IF ? sg_format(w->work, "(%s)", text) : text;
}

/* Writes `open`, the parts joined by `joint`, and `close`: on one line if they fit. */
static void write_joined(writer *w, const char *open, const sg_strings *parts, const char *joint,
                         const char *close, bool brackets) {
    size_t width = strlen(w->indent) + strlen(open) + strlen(close) + 2;
    for (size_t i = 0; i < parts->count; i++)
        width += strlen(parts->items[i]) + (i ? strlen(joint) + 2 : 0);
    bool fits = width <= LINE_WIDTH;
    brackets |= !fits;
    sg_text_printf(w->work, &w->text, "%s%s%s", w->indent, open, brackets ? "(" : "");
    for (size_t i = 0; i < parts->count; i++) {
        if (!fits)
            sg_text_printf(w->work, &w->text, "\n%s    ", w->indent);
        if (i)
            sg_text_printf(w->work, &w->text, "%s%s ", fits ? " " : "", joint);
        sg_text_add(w->work, &w->text, parts->items[i]);
    }
    if (!fits)
        sg_text_printf(w->work, &w->text, "\n%s", w->indent);
    sg_text_printf(w->work, &w->text, "%s%s\n", brackets ? ")" : "", close);
}

static void write_refusal(writer *w) {
    sg_text_printf(w->work, &w->text, "%s    return False\n", w->indent);
}

static const char *lookup(sg_work *work, const char *argument, const sg_input *input) {
    sg_text text = {0};
    sg_text_printf(work, &text, "%s[", argument);
    sg_text_add_python_string(work, &text, input->name);
    sg_text_add(work, &text, "]");
    return text.data;
}

static void write_aliases(writer *w, const sg_routine *routine, const char *argument) {
    const sg_acceptor *twin = routine->plan->acceptor->twin;
    sg_text keys = {0}, renamed = {0};
    for (size_t place = 0; twin && place < twin->scope->inputs.count; place++) {
        const sg_input *alias = &twin->scope->inputs.items[twin->input_order[place]];
        sg_text_add(w->work, &keys, place ? ", " : "");
        sg_text_add_python_string(w->work, &keys, alias->name);
        sg_text_add(w->work, &renamed, place ? ", " : "");
        sg_text_add_python_string(w->work, &renamed, sg_routine_input(routine, place)->name);
        sg_text_printf(w->work, &renamed, ": %s", lookup(w->work, argument, alias));
    }
    if (keys.data && strcmp(twin->layout, routine->plan->acceptor->layout) != 0)
        sg_text_printf(w->work, &w->text, "    if %s.keys() == {%s}:\n        %s = {%s}\n",
                       argument, keys.data, argument, renamed.data);
}

static void write_layout_test(writer *w, const sg_routine *routine, const char *argument) {
    sg_work *work = w->work;
    size_t inputs = routine->plan->scope->inputs.count;
    sg_text keys = {0};
    sg_strings parts = {0};
    sg_text_printf(work, &keys, inputs ? "%s.keys() != {" : "%s", argument);
    for (size_t place = 0; place < inputs; place++) {
        sg_text_add_python_string(work, &keys, sg_routine_input(routine, place)->name);
        sg_text_add(work, &keys, place + 1 < inputs ? ", " : "}");
    }
    SG_PUSH(work, parts, keys.data);
    if (inputs && routine->ends == 1) {
        write_joined(w, "if ", &parts, "or", ":", false);
        write_refusal(w);
        parts.count = 0;
    }
    for (size_t place = 0; place < inputs; place++) {
        const sg_input *input = sg_routine_input(routine, place);
        const char *sizes = lookup(work, argument, input);
        if (routine->ends == 1 && routine->arrays[place]) {
            sg_text_printf(work, &w->text, "    %s = %s\n", routine->arrays[place], sizes);
            sizes = routine->arrays[place];
        }
        SG_PUSH(work, parts, sg_format(work, "len(%s) != %zu", sizes, input->rank));
    }
    write_joined(w, "if ", &parts, "or", ":", false);
    write_refusal(w);
}

static void write_sizes(writer *w, const sg_routine *routine, const char *argument) {
    size_t dims = routine->plan->acceptor->dim_count;
    for (size_t place = 0; place < routine->plan->scope->inputs.count; place++) {
        const sg_input *input = sg_routine_input(routine, place);
        const char *const *arrays = routine->arrays + place * routine->ends;
        if (routine->ends == 2 && (arrays[0] || arrays[1]))
            sg_text_printf(w->work, &w->text, "    %s, %s = zip(*%s)\n",
                           arrays[0] ? arrays[0] : "_", arrays[1] ? arrays[1] : "_",
                           lookup(w->work, argument, input));
        for (size_t axis = 0; axis < input->rank; axis++) {
            const char *const *names = routine->names.items + input->dims[axis]->index;
            const char *const *elements = routine->elements + input->dims[axis]->index;
            bool least = names[0] != elements[0];
            bool greatest = routine->ends == 2 && names[dims] != elements[dims];
            if (least && greatest)
                sg_text_printf(w->work, &w->text, "    %s, %s = %s, %s\n", names[0], names[dims],
                               elements[0], elements[dims]);
            else if (least || greatest)
                sg_text_printf(w->work, &w->text, "    %s = %s\n", names[least ? 0 : dims],
                               elements[least ? 0 : dims]);
        }
    }
}

static void write_statements(writer *w, const sg_routine *routine) {
    size_t variable = routine->ends * routine->plan->acceptor->dim_count;
    sg_strings tests = {0};
    for (size_t i = 0; i < routine->statements.count; i++) {
        const sg_statement *statement = &routine->statements.items[i];
        if (!statement->defines) {
            SG_PUSH(w->work, tests, operand(w, routine, statement->term));
            continue;
        }
        if (tests.count) {
            write_joined(w, "if not ", &tests, "and", ":", true);
            write_refusal(w);
            tests.count = 0;
        }
        sg_text_printf(w->work, &w->text, "%s%s = %s\n", w->indent,
                       routine->names.items[variable++], expression(w, routine, statement->term));
    }
    if (!tests.count)
        SG_PUSH(w->work, tests, "True");
    write_joined(w, "return ", &tests, "and", "", false);
}

static void write_function(writer *w, const sg_emission *emission, size_t index, const char *name,
                           bool box) {
    sg_routine routine = sg_make_routine(w->work, &emission->plans[index],
                                         (sg_routine_options){box, true, emission->searching});
    const char *argument = box ? "ranges" : "shapes";
    sg_text_printf(w->work, &w->text, "\n\ndef %s(%s):\n", name, argument);
    if (!emission->entries)
        sg_text_printf(w->work, &w->text, "    \"\"\"%s\"\"\"\n",
                       box ? "True only if it accepts every shape in these (min, max) ranges."
                           : "Whether the compiled code accepts these input shapes.");
    w->indent = "    ";
    write_aliases(w, &routine, argument);
    write_layout_test(w, &routine, argument);
    write_sizes(w, &routine, argument);
    if (routine.may_raise) {
        sg_text_add(w->work, &w->text, "    try:\n");
        w->indent = "        ";
    }
    write_statements(w, &routine);
    if (routine.may_raise)
        sg_text_add(w->work, &w->text,
                    "    except (ArithmeticError, TypeError, ValueError):\n        return False\n");
}

static void write_dispatcher(writer *w, const sg_emission *emission) {
    sg_text body = {0};
    for (size_t i = 0; i < emission->count; i++) {
        size_t entry = emission->entries[i];
        const char *name = sg_format(w->work, "_%s_%zu", emission->dispatch, entry);
        write_function(w, emission, i, name, false);
        sg_text_printf(w->work, &body, "    if %s(shapes):\n        return %zu\n", name, entry);
    }
    sg_text_printf(w->work, &w->text,
                   "\n\ndef %s(shapes):\n"
                   "    \"\"\"The first variant that accepts these input shapes, or -1.\"\"\"\n"
                   "%s    return -1\n",
                   emission->dispatch, sg_text_string(&body));
}

const char *sg_emit_python(sg_work *work, const sg_emission *emission) {
    writer w = {.work = work};
    if (emission->entries) {
        write_dispatcher(&w, emission);
    } else {
        write_function(&w, emission, 0, emission->accepts, false);
        write_function(&w, emission, 0, emission->contains, true);
    }
    return sg_format(work, "\"\"\"Shape guards, generated by shapeguard.\"\"\"\n%s%s",
                     w.needs_math ? "\nimport math\n" : "", sg_text_string(&w.text));
}
