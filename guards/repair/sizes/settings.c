/* The formulas that the user gives constants. */
#include "guards/repair/sizes/sizes.h"

#include "guards/base/blame.h"
#include "solver/lang/parse.h"

#include <math.h>

typedef struct setting {
    sg_freeing *freeing;
    sg_node *node;
    size_t operand;
    const char *formulas;
} setting;

/* The next formula ends at a comma outside of brackets. */
static char *next_formula(char **rest) {
    char *formula = *rest, *at = formula;
    for (int depth = 0; *at && (depth || *at != ','); at++)
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return sg_trim(formula);
}

/* Each formula must give the old number in the example, so that the results there stay. */
static void apply_setting(sg_work *work, void *data) {
    const setting *job = data;
    sg_freeing *self = job->freeing;
    const sg_tensor *old =
        job->operand < job->node->input_count ? job->node->inputs[job->operand] : NULL;
    ptrdiff_t count =
        sg_has_shape(old) && !old->from_data ? sg_static_count(old, SG_FEW_ELEMENTS) : -1;
    if (count < 0 || old->type.kind == SG_OTHER_ELEMENTS)
        sg_fail(work, SG_INVALID, "operand %zu is no short list of constants", job->operand);
    bool is_inverted = old->type.kind == SG_FLOATS && count == 1 && sg_after(job->formulas, "1/") &&
                       job->formulas[2] != '/';
    sg_shape sizes = {0};
    for (char *rest = sg_duplicate(work, job->formulas + (is_inverted ? 2 : 0)); rest;)
        SG_PUSH(
            work, sizes,
            sg_walk_import(job->node->walk, sg_parse(work, self->survey->contract.scope,
                                                     next_formula(&rest), SG_PYTHON, SG_AS_SIZE)));
    if ((ptrdiff_t)sizes.count != count)
        sg_fail(work, SG_INVALID, "operand %zu has %td elements", job->operand, count);
    for (size_t i = 0; i < sizes.count; i++) {
        sg_size element = sg_known_element(old, sg_number(job->node, (int64_t)i));
        int64_t before = 0, after = 0;
        double low = NAN, high = NAN;
        if (sg_size_is_real(element))
            sg_real_bounds(element, &low, &high);
        else if (sg_example_of(self, element, &before))
            low = (double)before;
        if (!sg_example_of(self, sizes.items[i], &after) ||
            (is_inverted ? (float)low != 1 / (float)after : low != (double)after))
            sg_fail(work, SG_INVALID,
                    "formula %zu gives %lld at the model's own sizes, where the model has %g",
                    i + 1, (long long)after, low);
    }
    sg_edit_operand(self, job->node, job->operand, sizes)->is_inverted = is_inverted;
}

static size_t usual_operand(const sg_node *node) {
    const sg_onnx_node *source = node->source;
    size_t last = node->input_count - 1;
    if (sg_is_among(source, " Resize Slice Range Pad "))
        return sg_is_op(source, "Resize") ? 3 : sg_is_op(source, "Slice") ? 2 : 1;
    while (last && (!node->inputs[last] || node->inputs[last]->from_data))
        last--;
    return last;
}

bool sg_apply_settings(sg_freeing *self, sg_node *node) {
    const sg_strings *flags = &self->job->options->set;
    bool is_set = false;
    for (size_t i = 0; i < flags->count && node->input_count; i++) {
        setting job = {self, node, usual_operand(node), NULL};
        job.formulas = sg_setting_for(flags->items[i], sg_source_of(node)->node.name, &job.operand);
        if (!job.formulas)
            continue;
        sg_in_place(self->work, sg_format(self->work, "--set %s", flags->items[i]), apply_setting,
                    &job);
        is_set = true;
    }
    return is_set;
}
