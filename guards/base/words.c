#include "guards/base/words.h"

#include "solver/lang/eval.h"
#include "solver/lang/print.h"

#include <string.h>

enum {
    ABRIDGED_HALF = 100
};

typedef struct printing {
    const sg_scope *scope;
    const sg_term *term;
    const char *text;
} printing;

static void print(sg_work *work, void *data) {
    printing *job = data;
    job->text = sg_print(work, job->scope, job->term);
}

const char *sg_print_or(sg_work *work, const sg_scope *scope, const sg_term *term,
                        const char *otherwise) {
    printing job = {scope, term, otherwise};
    sg_status status = sg_try(work, print, &job);
    if (status != SG_OK && status != SG_LIMIT)
        sg_fail_again(work);
    return job.text;
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

const char *sg_abridged(sg_work *work, const char *text) {
    size_t length = strlen(text);
    if (length <= (size_t)ABRIDGED_HALF * 5 / 2)
        return text;
    int head = ABRIDGED_HALF;
    while (head && continues_character(text[head]))
        head--;
    const char *tail = text + length - ABRIDGED_HALF;
    while (continues_character(*tail))
        tail++;
    return sg_format(work, "%.*s ... %s", head, text, tail);
}

const char *sg_describe_term(sg_work *work, const sg_scope *scope, const sg_term *term) {
    return sg_abridged(work, sg_print_or(work, scope, term, "a condition too long to show"));
}

const char *sg_describe_range(sg_work *work, const sg_range *range) {
    const char *min = sg_int_string(work, range->min), *max = sg_int_string(work, range->max);
    if (sg_range_single(range))
        return sg_format(work, "only %s", min);
    bool open = sg_range_open_above(work, range);
    if (!sg_range_has_gaps(range)) {
        if (!sg_int_finite(range->min))
            return open ? "any value" : sg_format(work, "at most %s", max);
        return open ? sg_format(work, "%s or more", min) : sg_format(work, "%s to %s", min, max);
    }
    const char *step = sg_int_string(work, range->modulus);
    const char *span = open ? min : sg_format(work, "%s to %s", min, max);
    if (sg_int_is(range->remainder, 0))
        return sg_format(work, "multiples of %s from %s", step, span);
    return sg_format(work, "sizes from %s in steps of %s", span, step);
}

const char *sg_describe_values(sg_work *work, const sg_scope *scope, const sg_index_list *symbols,
                               const sg_int *point) {
    sg_text text = {0};
    for (size_t i = 0; i < symbols->count; i++) {
        size_t symbol = symbols->items[i];
        sg_text_printf(work, &text, "%s%s = ", i ? ", " : "", scope->symbols.items[symbol].name);
        sg_text_add_int(work, &text, point[symbol]);
    }
    return sg_abridged(work, sg_text_string(&text));
}

static bool all_hinted(const sg_scope *scope, const sg_index_list *symbols) {
    for (size_t i = 0; i < symbols->count; i++)
        if (!scope->symbols.items[symbols->items[i]].has_hint)
            return false;
    return true;
}

const char *sg_describe_bad_example(sg_work *work, const sg_scope *scope) {
    sg_int *hints = SG_NEW_ZEROED(work, sg_int, scope->symbols.count);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (!symbol->has_hint)
            continue;
        hints[i] = symbol->hint;
        sg_range range = sg_range_between(sg_symbol_low(symbol), sg_symbol_high(symbol));
        if (!sg_range_contains(work, &range, symbol->hint))
            return sg_format(work, "the example has %s = %s, but %s is declared to be %s",
                             symbol->name, sg_int_string(work, symbol->hint), symbol->name,
                             sg_describe_range(work, &range));
    }
    for (size_t i = 0; i < scope->facts.count; i++) {
        const sg_term *fact = scope->facts.items[i].term;
        sg_index_list symbols = sg_symbols_of(work, fact);
        if (all_hinted(scope, &symbols) && !sg_value_true(sg_eval(work, fact, hints)))
            return sg_format(work, "the example has %s, where %s does not hold",
                             sg_describe_values(work, scope, &symbols, hints),
                             sg_describe_term(work, scope, fact));
    }
    return "the assumptions rule out the example's sizes";
}

const char *sg_describe_reason(sg_reason reason) {
    if (reason == SG_OUT_OF_TIME)
        return "the time ran out";
    return reason == SG_WORKER_FAILED ? "the Z3 worker failed" : "it is beyond the solver";
}

void sg_text_add_python_string(sg_work *work, sg_text *text, const char *string) {
    sg_text_add(work, text, "\"");
    while (*string) {
        unsigned code = (unsigned char)*string++;
        if (code >= 0xC0) {
            code &= code >= 0xF0 ? 0x07U : code >= 0xE0 ? 0x0FU : 0x1FU;
            while (continues_character(*string))
                code = code << 6 | ((unsigned char)*string++ & 0x3FU);
        }
        if (code == '"' || code == '\\')
            sg_text_printf(work, text, "\\%c", (int)code);
        else if (code >= ' ' && code <= '~')
            sg_text_printf(work, text, "%c", (int)code);
        else
            sg_text_printf(work, text, code > 0xFFFF ? "\\U%08x" : "\\u%04x", code);
    }
    sg_text_add(work, text, "\"");
}
