/* Violations in words that a model's author understands. */
#include "guards/check/causes.h"

#include "guards/base/words.h"
#include "guards/check/nodes.h"
#include "solver/lang/eval.h"

#include <string.h>

enum {
    MAX_SHAPES_SHOWN = 4
};

static const char *const kind_names[] = {"example", "data_dependent", "specialized", "range"};

static const char *const source_words[] = {
    [SG_NO_SOURCE] = "",
    [SG_SPECIFICATION] = "",
    [SG_TOLERATED] = " (the specification forbids this, even where ONNX Runtime tolerates it)",
    [SG_KERNEL] = " (ONNX Runtime's kernel refuses this)",
    [SG_UNRELIABLE] = " (ONNX Runtime's kernel is not reliable on this)",
    [SG_OPTIMISER] = " (in ONNX Runtime's optimiser)",
    [SG_PLANNER] = " (in ONNX Runtime's memory planner)"};

const char *sg_violation_kind_name(sg_violation_kind kind) {
    return kind_names[kind];
}

static bool mentions_any(sg_work *work, const sg_input *input, const sg_index_list *symbols) {
    for (size_t axis = 0; axis < input->rank; axis++) {
        sg_index_list mentioned = sg_symbols_of(work, input->dims[axis]);
        for (size_t i = 0; i < mentioned.count; i++)
            if (sg_list_has(symbols, mentioned.items[i]))
                return true;
    }
    return false;
}

/* ", where x has shape (4, 3) and y has shape (4,)", for the inputs that have these symbols. */
static const char *shapes_clause(sg_work *work, const sg_scope *scope, const sg_index_list *symbols,
                                 const sg_int *point) {
    sg_text text = {0};
    for (size_t i = 0, shown = 0; i < scope->inputs.count && shown < MAX_SHAPES_SHOWN; i++) {
        const sg_input *input = &scope->inputs.items[i];
        if (!mentions_any(work, input, symbols))
            continue;
        sg_text_printf(work, &text, "%s %s has shape (", shown++ ? " and" : ", where", input->name);
        for (size_t axis = 0; axis < input->rank; axis++) {
            sg_text_add(work, &text, axis ? ", " : "");
            sg_text_add_int(work, &text, sg_eval(work, input->dims[axis], point).integer);
        }
        sg_text_add(work, &text, input->rank == 1 ? ",)" : ")");
    }
    return sg_text_string(&text);
}

static const char *failure_clause(sg_work *work, const sg_contract *contract,
                                  const sg_violation *violation) {
    const sg_scope *scope = violation->scope;
    size_t index = violation->guards.items[0];
    const sg_term *guard = contract->guards.items[index].term;
    const char *text = sg_readable_guard(work, contract, scope, index);
    assert(!sg_value_true(sg_eval(work, guard, violation->at)));
    const char *verb = sg_value_exists(sg_eval(work, guard, violation->at)) ? "fails" : "raises";
    sg_index_list symbols = sg_symbols_of(work, guard);
    if (!symbols.count)
        return sg_format(work, "%s always %s", text, verb);
    return sg_format(work, "%s %s at %s%s", text, verb,
                     sg_describe_values(work, scope, &symbols, violation->at),
                     shapes_clause(work, scope, &symbols, violation->at));
}

static const char *names_of(sg_work *work, const sg_violation *violation) {
    sg_text text = {0};
    for (size_t i = 0, count = violation->symbols.count; i < count; i++) {
        sg_text_add(work, &text, !i ? "" : i + 1 < count ? ", " : " and ");
        sg_text_add(work, &text, violation->scope->symbols.items[violation->symbols.items[i]].name);
    }
    return sg_abridged(work, sg_text_string(&text));
}

static bool pinned_by_the_example(const sg_violation *violation) {
    for (size_t i = 0; i < violation->symbols.count; i++) {
        size_t index = violation->symbols.items[i];
        const sg_symbol *symbol = &violation->scope->symbols.items[index];
        if (!symbol->has_hint || !sg_int_equal(symbol->hint, violation->pinned[index]) ||
            !(sg_int_is(symbol->hint, 0) || sg_int_is(symbol->hint, 1)))
            return false;
    }
    return true;
}

static const char *advice_on(const sg_violation *violation) {
    switch (violation->kind) {
    case SG_BAD_EXAMPLE:
        return "Export with an example that the declared ranges allow, or widen them.";
    case SG_SPECIALIZED:
        return pinned_by_the_example(violation) ? SG_SMALL_EXAMPLE_ADVICE : SG_SPECIALIZED_ADVICE;
    case SG_DATA_DEPENDENT:
        return violation->pinned
                   ? "The example's count was baked in. The usual causes are a literal size in "
                     "reshape() or view() after nonzero(), unique() or a boolean mask, and len() "
                     "or int() of such a result. Use result.shape[0] or -1 instead."
                   : "The data decide whether this holds. If they always keep it, promise so "
                     "with torch._check(), or under `assume`. Otherwise pad the result, or branch "
                     "with torch.cond().";
    case SG_OUT_OF_RANGE:
        break;
    }
    return NULL;
}

static const char *node_advice(const sg_violation *violation) {
    if (violation->origin->advice)
        return violation->origin->advice;
    if (violation->origin->source == SG_PLANNER ||
        (violation->origin->source == SG_OPTIMISER && violation->pinned))
        return "The model declares shapes that are false at this size. `shapeguard repair` "
               "corrects them.";
    if (violation->pinned)
        return "The exporter wrote the example's size into the graph. The usual causes are len(x), "
               "int(size), and a table, mask or grid that was made for the example. `shapeguard "
               "repair` frees it, or says what stands in the way.";
    if (violation->origin->op && strcmp(violation->origin->op, "Output") == 0)
        return "If only the name is wrong, `shapeguard repair` corrects it.";
    return violation->kind == SG_DATA_DEPENDENT ? "The data decide this, so some inputs fail. If a "
                                                  "scalar input does, --dim can give its value."
                                                : NULL;
}

void sg_word_violation(sg_work *work, const sg_contract *contract, sg_violation *violation) {
    violation->advice = advice_on(violation);
    if (violation->kind == SG_BAD_EXAMPLE) {
        violation->message = sg_describe_bad_example(work, violation->scope);
        return;
    }
    for (size_t i = 1; i < violation->guards.count && i <= SG_RELATED_IN_WORDS; i++)
        SG_PUSH(work, violation->related,
                sg_readable_guard(work, contract, violation->scope, violation->guards.items[i]));
    violation->origin = contract->guards.items[violation->guards.items[0]].origin;
    const char *by_node = sg_node_failure(work, contract, violation);
    const char *failure = by_node ? by_node : failure_clause(work, contract, violation);
    const char *names = names_of(work, violation);
    bool one = violation->symbols.count == 1;
    const char *values =
        violation->pinned
            ? sg_describe_values(work, violation->scope, &violation->symbols, violation->pinned)
            : NULL;
    if (by_node) {
        by_node = sg_format(work, "%s%s", by_node, source_words[violation->origin->source]);
        violation->message =
            values ? sg_format(work, "%s; %s is baked in", by_node, values) : by_node;
        violation->advice = node_advice(violation);
        return;
    }
    if (violation->origin && violation->origin->advice)
        violation->advice = violation->origin->advice;
    if (violation->kind == SG_SPECIALIZED)
        violation->message =
            sg_format(work, "%s %s declared dynamic, but the code is specialized to %s: %s", names,
                      one ? "is" : "are", values, failure);
    else if (violation->kind == SG_OUT_OF_RANGE)
        violation->message = failure;
    else if (values)
        violation->message = sg_format(work, "%s %s on the data, but %s is baked into the code: %s",
                                       names, one ? "depends" : "depend", values, failure);
    else
        violation->message =
            sg_format(work, "%s %s on the data: %s", names, one ? "depends" : "depend", failure);
}
