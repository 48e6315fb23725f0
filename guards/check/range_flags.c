/* A fix as our own flags, and as trtexec's. */
#include "guards/check/dim_lines.h"

#include "guards/base/points.h"
#include "guards/base/strings.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"
#include "solver/lang/print.h"

#include <string.h>

static const char *quoted_for_shell(sg_work *work, const char *word) {
    sg_text text = {0};
    bool is_plain = true;
    for (const char *at = word; *at; at++) {
        is_plain &= sg_is_word(*at) || strchr("-=:,./+", *at);
        sg_text_add_bytes(work, &text, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    }
    return is_plain ? word : sg_format(work, "'%s'", text.data);
}

static const char *shapes_flag(sg_work *work, const sg_scope *scope, const char *flag,
                               const sg_int *point) {
    sg_text text = {0};
    for (size_t i = 0; i < scope->inputs.count; i++) {
        const sg_input *input = &scope->inputs.items[i];
        const char *quote = strchr(input->name, ':') ? "'" : "";
        for (size_t axis = 0; axis < input->rank; axis++) {
            if (!axis)
                sg_text_printf(work, &text, "%s%s%s%s:", text.length ? "," : "", quote, input->name,
                               quote);
            sg_text_printf(work, &text, "%s%s", axis ? "x" : "",
                           sg_int_string(work, sg_eval(work, input->dims[axis], point).integer));
        }
    }
    return quoted_for_shell(work, sg_format(work, "--%s=%s", flag, sg_text_string(&text)));
}

/* The value nearest to one end of the symbol's range that its rule allows. */
static sg_int corner_of(sg_work *work, const sg_symbol *symbol, const sg_rule *rule, bool is_high) {
    sg_int end = is_high ? symbol->max : sg_symbol_low(symbol);
    if (!rule || sg_rule_ties(rule) || !sg_int_finite(end))
        return end;
    sg_int past = sg_int_sub(work, end, rule->offset);
    sg_int steps = (is_high ? sg_int_floor_div : sg_int_ceil_div)(work, past, rule->factor);
    return sg_int_add(work, sg_int_mul(work, steps, rule->factor), rule->offset);
}

static const sg_int *corner(sg_work *work, const sg_scope *fixed, const sg_fix *fix, bool is_high) {
    sg_int *point = sg_copy_point(work, fixed, fix->anchor);
    const sg_rule **rules = SG_NEW_ZEROED(work, const sg_rule *, fixed->symbols.count);
    for (size_t i = 0; i < fix->rules.count; i++)
        rules[fix->rules.items[i].symbol] = &fix->rules.items[i];
    for (size_t i = 0; i < fixed->symbols.count; i++) {
        const sg_symbol *symbol = &fixed->symbols.items[i];
        point[i] = corner_of(work, symbol, rules[i], is_high && !symbol->data_dependent);
    }
    for (size_t i = 0; i < fixed->symbols.count; i++) {
        const sg_rule *rule = rules[i];
        if (rule && sg_rule_ties(rule) && sg_int_finite(point[rule->root]))
            point[i] =
                sg_int_add(work, sg_int_mul(work, rule->factor, point[rule->root]), rule->offset);
        if (!sg_int_finite(point[i]))
            return NULL;
    }
    for (size_t i = 0; i < fix->ties.count; i++)
        point[fix->ties.items[i].symbol] = sg_eval(work, fix->ties.items[i].value, point).integer;
    return sg_scope_has_point(work, fixed, point) ? point : NULL;
}

static void add_flag(sg_work *work, sg_strings *flags, const char *flag, const char *value) {
    SG_PUSH(work, *flags, flag);
    SG_PUSH(work, *flags, value);
}

sg_strings sg_fix_flags(sg_work *work, const sg_scope *fixed, const sg_fix *fix) {
    sg_strings flags = {0}, assumptions = sg_fix_assumptions(work, fixed, fix);
    for (size_t i = 0; i < fix->bounds.count; i++) {
        const sg_new_bounds *bounds = &fix->bounds.items[i];
        const char *min = sg_int_finite(bounds->min) ? sg_int_string(work, bounds->min) : "";
        const char *name = fixed->symbols.items[bounds->symbol].name;
        add_flag(
            work, &flags, "--dim",
            sg_int_equal(bounds->min, bounds->max)
                ? sg_format(work, "%s=%s", name, min)
                : sg_format(work, "%s=%s..%s", name, min,
                            sg_int_finite(bounds->max) ? sg_int_string(work, bounds->max) : ""));
    }
    for (size_t i = 0; i < assumptions.count; i++) {
        /* A symbol that `--dim` ties loses the minimum that it has by default. */
        const sg_tie *tie = i < fix->ties.count ? &fix->ties.items[i] : NULL;
        const sg_symbol *symbol = tie ? &fixed->symbols.items[tie->symbol] : NULL;
        sg_scope *bare = tie ? sg_scope_fork(work, fixed) : NULL;
        if (bare)
            sg_scope_forget_assumptions(work, bare);
        if (!tie || sg_int_less(sg_estimate(work, bare, sg_own_term(work, bare, tie->value)).min,
                                symbol->min)) {
            add_flag(work, &flags, "--assume", assumptions.items[i]);
            continue;
        }
        sg_text text = {0};
        for (const char *at = sg_print(work, fixed, tie->value); *at; at++)
            sg_text_add_bytes(work, &text, at, *at != ' ');
        add_flag(work, &flags, "--dim", sg_format(work, "%s=%s", symbol->name, text.data));
    }
    return flags;
}

sg_strings sg_flag_lines(sg_work *work, const sg_scope *fixed, const sg_fix *fix) {
    sg_strings lines = {0}, flags = sg_fix_flags(work, fixed, fix);
    sg_text line = {0};
    for (size_t i = 0; i < flags.count; i++)
        sg_text_printf(work, &line, "%s%s", i ? " " : "", quoted_for_shell(work, flags.items[i]));
    if (line.length)
        SG_PUSH(work, lines, line.data);
    const sg_int *low = corner(work, fixed, fix, false), *high = corner(work, fixed, fix, true);
    if (low && high)
        SG_PUSH(work, lines,
                sg_format(work, "trtexec %s %s %s", shapes_flag(work, fixed, "minShapes", low),
                          shapes_flag(work, fixed, "optShapes", fix->anchor),
                          shapes_flag(work, fixed, "maxShapes", high)));
    return lines;
}
