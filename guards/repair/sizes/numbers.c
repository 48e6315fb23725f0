/* Numbers in arithmetic on the data that may have been computed from a size: a mean's divisor, an
 * image's width, the square root of a length. */
#include "guards/repair/sizes/sizes.h"

#include "guards/formats/onnx/schema.h"

#include <math.h>

enum {
    FEW_NUMBERS = 8,
    MOST_COMPARED = 1 << 16,
    NEAR_STEPS = 4,
    FLOAT16_CODE = 10,
    BFLOAT16_CODE = 16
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

/* The walk does not follow floats of 16 bits. */
static sg_doubles short_floats(sg_freeing *self, const sg_onnx_tensor *stored, size_t count) {
    const sg_onnx_contents *contents = sg_decode(stored->whole, &sg_contents_schema);
    const unsigned char *raw = contents->raw.length == 2 * count
                                   ? (const unsigned char *)sg_span_bytes(contents->raw)
                                   : NULL;
    sg_doubles numbers = {0};
    for (size_t i = 0; i < count && (raw || contents->integers.count == count); i++) {
        unsigned bits = raw ? raw[2 * i] | (unsigned)raw[2 * i + 1] << 8
                            : (unsigned)contents->integers.items[i];
        int digits = stored->type == FLOAT16_CODE ? 10 : 7,
            bias = stored->type == FLOAT16_CODE ? 15 : 127;
        double fraction = 1 + ldexp(bits & ((1U << digits) - 1), -digits);
        SG_PUSH(self->work, numbers, ldexp(fraction, (int)((bits & 0x7FFF) >> digits) - bias));
    }
    return numbers;
}

static bool stores_one_number(sg_freeing *self, const char *name) {
    const sg_tensor *tensor = sg_seen(self->survey, name);
    const sg_onnx_tensor *stored = sg_stored(self->job->draft, name);
    ptrdiff_t count = stored && tensor ? sg_static_count(tensor, MOST_COMPARED) : -1;
    if (count < 1 || tensor->type.kind == SG_OTHER_ELEMENTS)
        return false;
    sg_numbers all = self->job->draft->model.load(self->work, stored, (size_t)count);
    const char *bytes = all.integers ? (const char *)all.integers : (const char *)all.reals;
    return bytes &&
           memcmp(bytes, bytes + sizeof(int64_t), (size_t)(count - 1) * sizeof(int64_t)) == 0;
}

bool sg_is_uniform(sg_freeing *self, const char *name) {
    const sg_tensor *tensor = sg_seen(self->survey, name);
    uint64_t axes =
        tensor && tensor->rank < SG_MAX_RANK ? (UINT64_C(1) << tensor->rank) - 1 : UINT64_MAX;
    return tensor && ((sg_traits_of(self, name)->even_axes & axes) == axes ||
                      tensor->type.kind == SG_OTHER_ELEMENTS || stores_one_number(self, name));
}

/* The elements that are plain numbers, and how closely their type holds one. */
static sg_doubles numbers_of(sg_freeing *self, const char *name, double *error) {
    const sg_tensor *tensor = sg_seen(self->survey, name);
    const sg_onnx_node *maker = sg_names_get(&self->job->draft->makers, name);
    const sg_onnx_tensor *stored = sg_stored(self->job->draft, name);
    ptrdiff_t count = tensor && !tensor->from_data ? sg_static_count(tensor, FEW_NUMBERS) : -1;
    sg_doubles numbers = {0};
    if (count > 0 && stored && (stored->type == FLOAT16_CODE || stored->type == BFLOAT16_CODE)) {
        *error = stored->type == FLOAT16_CODE ? 1e-3 : 8e-3;
        return short_floats(self, stored, (size_t)count);
    }
    if (count > 0 && tensor->type.kind == SG_OTHER_ELEMENTS && maker &&
        sg_is_among(maker, " Cast CastLike "))
        return numbers_of(self, maker->inputs.items[0], error);
    if (count < 0 && tensor && !tensor->from_data && sg_is_uniform(self, name))
        count = 1;
    for (ptrdiff_t i = 0; i < count; i++) {
        sg_size element = sg_known_element(tensor, sg_number(tensor->maker, i));
        double low = 0, high = 1;
        int64_t whole;
        if (sg_size_is_real(element))
            sg_real_bounds(element, &low, &high);
        else if (sg_size_constant(element, &whole))
            low = high = (double)whole;
        if (low == high)
            SG_PUSH(self->work, numbers, fabs(low));
    }
    return numbers;
}

static bool is_close(double a, double b, double error) {
    return fabs(a - b) <= error * b;
}

/* The nearest node among `ops`, through operators on single elements, before or after this one. */
static const sg_onnx_node *near(sg_freeing *self, const sg_onnx_node *node, const char *ops,
                                int steps, bool forward) {
    const sg_onnx_nodes *readers = forward ? sg_readers_of(self, node->outputs.items[0]) : NULL;
    for (size_t i = 0;
         steps && i < (forward ? readers->count : node->inputs.count) && i < FEW_NUMBERS; i++) {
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
    return is_close(plain, sqrt((double)size), error) ||
           is_close(plain, sqrt(sqrt((double)size)), error);
}

/* The numbers of GELU, of the hard sigmoid and of attention's scale have their own reasons. */
static bool has_other_reason(sg_freeing *self, const sg_node *node, const sg_tensor *data,
                             double number, double error) {
    const sg_onnx_node *source = node->source;
    double plain = number < 1 ? 1 / number : number;
    bool divides = sg_is_op(source, "Div") == (number > 1);
    if (is_close(plain, M_SQRT2, error) && divides && near(self, source, " Erf ", 1, true))
        return true;
    if (divides && (is_close(plain, 2, error) || is_close(plain, 6, error)) &&
        scales_gate(self, source, plain < 3))
        return true;
    if (sg_is_op(source, "Clip")
            ? number == 6
            : number == 3 && sg_is_op(source, "Add") && near(self, source, " Clip ", 1, true))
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

/* The formula that the number may stand for, "?" if it is none that `--set` takes, or NULL. */
static const char *form_of(sg_freeing *self, sg_moving_size size, double number, double error,
                           bool scales) {
    double example = (double)size.example, plain = scales && number < 1 ? 1 / number : number;
    const char *lead = plain == number ? "" : "1/";
    if (size.example < 2 || plain <= 1)
        return NULL;
    for (int64_t less = 0; less <= (size.example > 3); less++)
        if (is_close(plain, example - (double)less, error))
            return sg_format(self->work, *lead ? "%s(%s)" : "%s%s", lead,
                             sg_formula_text(self->survey, sg_sub(size.size, less)));
    if (size.example > 16 &&
        (is_close(2 * plain, example, error) || is_close(2 * plain, example - 1, error)))
        return "?";
    if (is_close(plain, log(example), error))
        return "?";
    return scales && (is_close(plain, sqrt(example), error) ||
                      (size.example > 3 && is_close(plain, example / (example - 1), error)) ||
                      (size.example > 4 && is_close(plain, example * example, error)))
               ? "?"
               : NULL;
}

static sg_moving_size moving_count(sg_freeing *self, const sg_tensor *tensor, uint64_t axes) {
    sg_moving_size count = {sg_number(tensor->maker, 1), 1};
    for (size_t axis = 0; axis < tensor->rank; axis++)
        if (axes >> axis & 1 && sg_moves(self, tensor->dims[axis]))
            count.size = sg_mul(count.size, tensor->dims[axis]);
    sg_example_of(self, count.size, &count.example);
    return count;
}

static void note_sum(sg_freeing *self, const sg_node *node) {
    const sg_onnx_node *source = node->source;
    const sg_tensor *x = node->inputs[0];
    uint64_t axes = 0;
    if (sg_is_among(source, " MatMul Gemm ") && x->rank)
        axes = UINT64_C(1) << (sg_integer_of(source, "transA", 0) ? 0 : x->rank - 1);
    else if (!sg_listed_axes(self->survey, source, 1, "axes", x->rank, &axes) || !axes ||
             sg_is_op(source, "Einsum"))
        axes = UINT64_MAX;
    for (size_t axis = 0; !x->from_data && sg_is_op(source, "ReduceSum") && axis < x->rank;
         axis++) {
        int64_t length;
        if (axes >> axis & 1 && sg_size_constant(x->dims[axis], &length) &&
            sg_size_with_example(self, length))
            sg_may_follow(self, node,
                          sg_format(self->work, "adds up %lld constants", (long long)length),
                          sg_size_with_example(self, length), NULL);
    }
    sg_moving_size count = moving_count(self, x, axes);
    sg_traits *traits = sg_traits_of(self, source->outputs.items[0]);
    traits->summed = count.example;
    traits->is_averaged = sg_is_op(source, "ReduceMean");
    if (count.example > 1 && !sg_size_with_example(self, count.example))
        SG_PUSH(self->work, self->seen, count);
}

static void question_number(sg_freeing *self, const sg_node *node, size_t data, double number,
                            double error, bool is_alone) {
    const sg_onnx_node *source = node->source;
    const sg_tensor *tensor = node->inputs[data];
    bool scales = sg_is_among(source, " Mul Div Pow ");
    const sg_traits *traits = sg_traits_of(self, source->inputs.items[data]);
    int64_t summed = traits->summed;
    double plain = number < 1 ? 1 / number : number;
    sg_moving_size like = moving_count(self, tensor, UINT64_MAX);
    const char *formula = NULL;
    for (size_t i = 0; !formula && i < self->seen.count; i++)
        if ((formula = form_of(self, self->seen.items[i], number, error, scales)))
            like = self->seen.items[i];
    formula = formula ? formula : form_of(self, like, number, error, scales);
    double times = plain / (double)(summed > 1 ? summed : like.example);
    bool is_multiple = scales && (summed > 1 || like.example > 16) && times < 1 / (16 * error) &&
                       round(times) >= 1 && is_close(times, round(times), error);
    bool scales_sum = scales && summed > 1 && !traits->is_averaged && number != 1;
    bool is_mean = is_multiple && scales_sum;
    if (number == 0 || !isfinite(number) || (!formula && !is_multiple && !scales_sum) ||
        (!is_mean && has_other_reason(self, node, tensor, number, error)) ||
        (sg_is_op(source, "Pow") && plain <= 3))
        return;
    sg_doubtful(
        self, source, SG_MAYBE_A_SIZE,
        sg_format(self->work, "has the number %.7g, which may be fixed or may come from %s", number,
                  formula ? sg_formula_text(self->survey, like.size) : "a count of elements"),
        is_alone ? formula : NULL);
}

/* Arithmetic on sizes alone is the author's own, and is followed as it stands. */
void sg_question_numbers(sg_freeing *self, const sg_node *node) {
    const sg_onnx_node *source = node->source;
    if (sg_is_among(
            source,
            " ReduceSum ReduceSumSquare ReduceL1 ReduceL2 ReduceMean CumSum MatMul Gemm Einsum "))
        note_sum(self, node);
    if (!sg_is_among(source,
                     " Add Sub Mul Div Pow Concat Mod Min Max Clip Less LessOrEqual Greater "
                     "GreaterOrEqual Equal Where "))
        return;
    size_t data = 0;
    while (data < node->input_count &&
           (!node->inputs[data] || (!node->inputs[data]->from_data &&
                                    !sg_moves(self, sg_element_count(node->inputs[data])))))
        data++;
    if (data < node->input_count && sg_is_op(source, "Concat") && !node->inputs[data]->from_data)
        return;
    for (size_t i = 0; data < node->input_count && self->seen.count && i < node->input_count; i++) {
        double error = 1e-6;
        sg_doubles numbers =
            node->inputs[i] ? numbers_of(self, source->inputs.items[i], &error) : (sg_doubles){0};
        for (size_t j = 0; j < numbers.count; j++)
            question_number(self, node, data, numbers.items[j], error, numbers.count == 1);
    }
}
