/* What a number may be other than a size: by the nodes around it, or by its digits. */
#include "guards/repair/sizes/sizes.h"

#include <float.h>

enum {
    FEW_NEIGHBOURS = 8,
    NEAR_STEPS = 4
};

const sg_onnx_nodes *sg_readers_of(sg_freeing *self, const char *name) {
    static const sg_onnx_nodes none = {0};
    sg_draft_nodes all =
        self->readers.table.count ? (sg_draft_nodes){0} : sg_all_nodes(self->job->draft);
    for (size_t i = 0; i < all.count; i++) {
        sg_onnx_node *node = &all.items[i]->node;
        for (size_t j = 0; j < node->inputs.count; j++) {
            sg_onnx_nodes *list = sg_names_get(&self->readers, node->inputs.items[j]);
            if (!list)
                sg_names_set(self->work, &self->readers, node->inputs.items[j],
                             list = SG_NEW_ZEROED(self->work, sg_onnx_nodes, 1));
            SG_PUSH(self->work, *list, node);
        }
    }
    const sg_onnx_nodes *found = sg_names_get(&self->readers, name);
    return found ? found : &none;
}

/* The nearest node among `ops`, through operators on single elements, before or after this one. */
static const sg_onnx_node *near(sg_freeing *self, const sg_onnx_node *node, const char *ops,
                                int steps, bool forward) {
    const sg_onnx_nodes *readers = forward ? sg_readers_of(self, node->outputs.items[0]) : NULL;
    for (size_t i = 0;
         steps && i < (forward ? readers->count : node->inputs.count) && i < FEW_NEIGHBOURS; i++) {
        const sg_onnx_node *next =
            forward ? readers->items[i]
                    : sg_names_get(&self->job->draft->makers, node->inputs.items[i]);
        if (next && sg_is_among(next, ops))
            return next;
        if (!next || !(sg_is_elementwise(next) || sg_is_among(next, " Transpose Reshape ")))
            continue;
        const sg_onnx_node *found = near(self, next, ops, steps - 1, forward);
        if (found)
            return found;
    }
    return NULL;
}

static bool adds_to_curve(sg_freeing *self, const sg_onnx_node *node) {
    bool has_constant = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const sg_onnx_node *maker = sg_names_get(&self->job->draft->makers, node->inputs.items[i]);
        has_constant |= sg_stored(self->job->draft, node->inputs.items[i]) ||
                        (maker && sg_is_among(maker, " Cast CastLike "));
    }
    return sg_is_op(node, "Add") && has_constant && near(self, node, " Erf Tanh ", 1, false);
}

/* 1 + erf(...), 1 + tanh(...) or a Clip, which GELU and the hard swish multiply by. */
static bool takes_gate(sg_freeing *self, const sg_onnx_node *node, bool is_smooth) {
    for (size_t i = 0; node && sg_is_among(node, " Mul Div ") && i < node->inputs.count; i++) {
        const sg_onnx_node *maker = sg_names_get(&self->job->draft->makers, node->inputs.items[i]);
        if (maker && (is_smooth ? adds_to_curve(self, maker) : sg_is_op(maker, "Clip")))
            return true;
    }
    return false;
}

static bool scales_gate(sg_freeing *self, const sg_onnx_node *node, bool is_smooth) {
    return sg_is_among(node, " Mul Div ") &&
           (takes_gate(self, node, is_smooth) ||
            takes_gate(self, near(self, node, " Mul ", 1, false), is_smooth) ||
            takes_gate(self, near(self, node, " Mul ", 1, true), is_smooth));
}

static bool is_root_of_axis(const sg_tensor *tensor, size_t back, double number, double error) {
    int64_t size;
    if (!tensor || tensor->rank < back ||
        !sg_size_constant(tensor->dims[tensor->rank - back], &size))
        return false;
    double plain = number < 1 ? 1 / number : number;
    return sg_is_close(plain, sqrt((double)size), error) ||
           sg_is_close(plain, sqrt(sqrt((double)size)), error);
}

bool sg_has_other_reason(sg_freeing *self, const sg_node *node, const sg_tensor *data,
                         double number, double error) {
    const sg_onnx_node *source = node->source;
    double plain = number < 1 ? 1 / number : number;
    bool divides = sg_is_op(source, "Div") == (number > 1);
    if (sg_is_close(plain, M_SQRT2, error) && divides && near(self, source, " Erf ", 1, true))
        return true;
    if (divides && (sg_is_close(plain, 2, error) || sg_is_close(plain, 6, error)) &&
        scales_gate(self, source, plain < 3))
        return true;
    if (sg_is_op(source, "Clip")
            ? number == 6
            : number == 3 && sg_is_op(source, "Add") && near(self, source, " Clip ", 1, true))
        return true;
    if (sg_is_op(source, "Mul") && near(self, source, " DynamicQuantizeLinear ", 1, false))
        return true;
    if (!sg_is_among(source, " Mul Div ") ||
        !near(self, source, " Softmax MatMul ", NEAR_STEPS, true))
        return false;
    const sg_onnx_node *product = near(self, source, " MatMul ", 1, false);
    if (product && near(self, source, " Softmax ", NEAR_STEPS, true))
        return is_root_of_axis(sg_seen(self->survey, product->inputs.items[0]), 1, number, error);
    product = near(self, source, " MatMul ", NEAR_STEPS, true);
    return product && near(self, product, " Softmax ", NEAR_STEPS, true) &&
           (is_root_of_axis(data, 1, number, error) || is_root_of_axis(data, 2, number, error));
}

static bool is_power_of(double base, double number, double error) {
    return sg_is_close(number, pow(base, round(log(number) / log(base))), error);
}

/* Those above 1 count as their inverses too. */
static const double usual_numbers[] = {
    /* Of mathematics. */
    2, M_SQRT2, M_PI, 2 * M_PI, M_LN10, M_LOG2E,
    /* A residual branch's share, and GELU's approximations. */
    0.2, 1.702, 0.044715, (M_2_SQRTPI * M_SQRT1_2),
    /* The ranges of pixels, samples and floats. */
    127.5, 255, INT16_MAX, INT16_MAX + 1, 65504, 1 / FLT_EPSILON};

static bool is_usual(double number, double error) {
    double plain = fmax(number, 1 / number);
    bool is_listed = plain > INT32_MAX - 1 || is_power_of(10, number, error);
    for (size_t i = 0; i < SG_COUNT_OF(usual_numbers); i++)
        is_listed |= sg_is_close(usual_numbers[i] > 1 ? plain : number, usual_numbers[i], error);
    return is_listed;
}

/* A scale by the width of an embedding, or of one of its heads. */
static bool is_root_of_width(const sg_tensor *data, double number, double error) {
    double square = pow(fmax(number, 1 / number), 2);
    int64_t width;
    return data->rank && sg_size_constant(data->dims[data->rank - 1], &width) &&
           sg_is_whole(square, 2 * error) && width % llround(square) == 0;
}

/* What a size is usually divided by, or divided into. */
static bool is_round(const sg_freeing *self, double number, double error) {
    return sg_is_whole(number, error) &&
           (number < 5 || is_power_of(2, number, error) || is_power_of(10, number, error) ||
            sg_size_with_example(self, llround(number)));
}

static bool is_ratio_of_size(const sg_freeing *self, double number, double error) {
    for (size_t i = 0; i < self->seen.count; i++)
        for (int64_t more = -1; more <= 1; more++) {
            double size = (double)self->seen.items[i].example + (double)more;
            if (size > 4 &&
                (is_round(self, number * size, error) || is_round(self, size / number, error)))
                return true;
        }
    return false;
}

/* Three digits, or one where the type holds little more than that. */
static bool is_short(double number, double error) {
    return sg_is_whole(number / pow(10, floor(log10(number)) - (error < 1e-5 ? 2 : 0)), error);
}

sg_number_kind sg_kind_of_number(const sg_freeing *self, const sg_tensor *data, double number,
                                 double error) {
    if (number == 0 || !isfinite(number) || is_usual(number, error) ||
        is_root_of_width(data, number, error))
        return SG_ORDINARY_NUMBER;
    if (is_ratio_of_size(self, number, error))
        return SG_LIKE_A_COUNT;
    if (is_short(number, error))
        return number <= 4 ? SG_ORDINARY_NUMBER : SG_LIKE_A_COUNT;
    double plain = fmax(number, 1 / number);
    return sg_is_whole(2 * plain, error) || number == round(number) ? SG_LIKE_A_COUNT
                                                                    : SG_COMPUTED_NUMBER;
}
