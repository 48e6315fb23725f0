#include "guards/emit/c_value.h"

#include <string.h>

const char *sg_code_text(sg_work *work, sg_code code, sg_binding loosest) {
    sg_tick(work, 1 + strlen(code.text) / 64);
    return code.binding < loosest ? sg_format(work, "(%s)", code.text) : code.text;
}

/* Compilers warn of `&&` inside `||` and of a comparison inside another, so those get brackets. */
sg_code sg_code_infix(sg_work *work, sg_code a, const char *symbol, sg_code b, sg_binding binding) {
    sg_binding left = binding, right = binding + 1;
    if (binding == SG_C_LOOSE) {
        left = right = SG_C_PREFIX;
    } else if (binding == SG_C_COMPARISON) {
        left = right;
    } else if (binding == SG_C_AND) {
        right = left;
    } else if (binding == SG_C_OR) {
        right = SG_C_COMPARISON;
        left = a.binding == SG_C_OR ? SG_C_OR : right;
    }
    const char *text = sg_format(work, "%s %s %s", sg_code_text(work, a, left), symbol,
                                 sg_code_text(work, b, right));
    return (sg_code){text, binding, sg_both_needs(a.needs, b.needs)};
}

sg_code sg_code_prefix(sg_work *work, const char *symbol, sg_code a) {
    return (sg_code){sg_format(work, "%s%s", symbol, sg_code_text(work, a, SG_C_ATOM)), SG_C_PREFIX,
                     a.needs};
}

sg_code sg_code_call(sg_work *work, sg_helper helper, sg_code a, const sg_code *b) {
    sg_needs needs = b ? sg_both_needs(a.needs, b->needs) : a.needs;
    needs.helpers |= (uint64_t)1 << helper;
    const char *text =
        sg_format(work, "%s(%s%s%s)", sg_helper_name(helper), sg_code_text(work, a, SG_C_LOOSE),
                  b ? ", " : "", b ? b->text : "");
    return (sg_code){text, SG_C_ATOM, needs};
}

sg_code sg_code_choice(sg_work *work, sg_code condition, sg_code yes, sg_code no) {
    const char *text = sg_format(work, "%s ? %s : %s", sg_code_text(work, condition, SG_C_OR),
                                 sg_code_text(work, yes, SG_C_OR), sg_code_text(work, no, SG_C_OR));
    return (sg_code){text, SG_C_LOOSE,
                     sg_both_needs(condition.needs, sg_both_needs(yes.needs, no.needs))};
}

void sg_fail_in_c(sg_work *work, const char *what) {
    sg_fail(work, SG_LIMIT, "a guard has %s, which C cannot compute exactly", what);
}
