/* Numbers in arithmetic on the data that may have been computed from a size: a mean's divisor, an
 * image's width, the square root of a length. */
#include "guards/repair/sizes/sizes.h"

#include "guards/formats/onnx/schema.h"
#include "guards/graph/onnx/rules.h"

enum {
    FEW_NUMBERS = 8,
    MOST_COMPARED = 1 << 16,
    FLOAT16_CODE = 10,
    BFLOAT16_CODE = 16
};

static const double FLOAT_ERROR = 1e-6;

/* The walk does not follow floats of 16 bits. A subnormal one has fewer digits than its type. */
static sg_doubles short_floats(sg_freeing *self, const sg_onnx_tensor *stored, size_t count,
                               double *error) {
    int digits = stored->type == FLOAT16_CODE ? 10 : 7,
        bias = stored->type == FLOAT16_CODE ? 15 : 127;
    *error = ldexp(1, -digits);
    const sg_onnx_contents *contents = sg_decode(stored->whole, &sg_contents_schema);
    const unsigned char *raw = contents->raw.length == 2 * count
                                   ? (const unsigned char *)sg_span_bytes(contents->raw)
                                   : NULL;
    sg_doubles numbers = {0};
    for (size_t i = 0; i < count && (raw || contents->integers.count == count); i++) {
        unsigned bits = raw ? raw[2 * i] | (unsigned)raw[2 * i + 1] << 8
                            : (unsigned)contents->integers.items[i];
        int exponent = (int)((bits & 0x7FFF) >> digits);
        double steps = bits & ((1U << digits) - 1);
        if (!exponent && steps > 0 && count == 1)
            *error = 1 / (2 * steps);
        SG_PUSH(self->work, numbers,
                exponent > 2 * bias ? INFINITY
                : exponent          ? ldexp(1 + ldexp(steps, -digits), exponent - bias)
                                    : ldexp(steps, 1 - bias - digits));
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
    if (count > 0 && stored && (stored->type == FLOAT16_CODE || stored->type == BFLOAT16_CODE))
        return short_floats(self, stored, (size_t)count, error);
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

/* The formula that the number may stand for, "?" if it is none that `--set` takes, or NULL. */
static const char *form_of(sg_freeing *self, sg_moving_size size, double number, double error,
                           bool scales) {
    double example = (double)size.example, plain = scales && number < 1 ? 1 / number : number;
    const char *lead = plain == number ? "" : "1/";
    if (size.example < 2 || plain <= 1)
        return NULL;
    for (int64_t less = 0; less <= (size.example > 3); less++)
        if (sg_is_close(plain, example - (double)less, error))
            return sg_format(self->work, *lead ? "%s(%s)" : "%s%s", lead,
                             sg_formula_text(self->survey, sg_sub(size.size, less)));
    return scales && (sg_is_close(plain, sqrt(example), error) ||
                      (size.example > 4 && sg_is_close(plain, example * example, error)))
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

static void question_sum_of_constants(sg_freeing *self, const sg_node *node, uint64_t axes) {
    const sg_tensor *x = node->inputs[0];
    for (size_t axis = 0; axis < x->rank; axis++) {
        int64_t length = 0;
        sg_size like = axes >> axis & 1 && sg_size_constant(x->dims[axis], &length)
                           ? sg_size_with_example(self, length)
                           : NULL;
        if (like)
            sg_may_follow(self, node,
                          sg_format(self->work, "adds up %lld constants", (long long)length), like,
                          NULL);
    }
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
    if (!x->from_data && sg_is_op(source, "ReduceSum"))
        question_sum_of_constants(self, node, axes);
    sg_moving_size count = moving_count(self, x, axes);
    sg_traits *traits = sg_traits_of(self, source->outputs.items[0]);
    traits->summed = count.example;
    traits->is_averaged = sg_is_op(source, "ReduceMean");
    if (count.example > 1 && !sg_size_with_example(self, count.example))
        SG_PUSH(self->work, self->seen, count);
}

/* A number that the node applies to its operand `data`. */
typedef struct applied {
    const sg_node *node;
    size_t data;
    double error;
    bool scales;
    bool is_settable;    /* it is an operand's only element */
    bool is_unexplained; /* by its digits */
} applied;

static void question_number(sg_freeing *self, const applied *how, double number) {
    const sg_onnx_node *source = how->node->source;
    const sg_tensor *tensor = how->node->inputs[how->data];
    const sg_traits *traits = sg_traits_of(self, source->inputs.items[how->data]);
    int64_t summed = traits->summed;
    double plain = number < 1 ? 1 / number : number, error = how->error;
    bool scales = how->scales;
    sg_moving_size like = moving_count(self, tensor, UINT64_MAX);
    const char *formula = NULL;
    for (size_t i = 0; !formula && i < self->seen.count; i++)
        if ((formula = form_of(self, self->seen.items[i], number, error, scales)))
            like = self->seen.items[i];
    formula = formula ? formula : form_of(self, like, number, error, scales);
    double times = plain / (double)(summed > 1 ? summed : like.example);
    bool is_multiple = scales && (summed > 1 || like.example > 16) && sg_is_whole(times, error);
    bool scales_sum = scales && summed > 1 && !traits->is_averaged && number != 1;
    bool is_mean = is_multiple && scales_sum, is_count = is_multiple || scales_sum;
    if (number == 0 || !isfinite(number) || (!formula && !is_count && !how->is_unexplained) ||
        (!is_mean && sg_has_other_reason(self, how->node, tensor, number, error)) ||
        (sg_is_op(source, "Pow") && plain <= 3))
        return;
    sg_doubtful(self, source, SG_MAYBE_A_SIZE,
                sg_format(self->work, "has the number %.7g, which may be fixed or may come from %s",
                          number,
                          formula    ? sg_formula_text(self->survey, like.size)
                          : is_count ? "a count of elements"
                                     : "a size of the example"),
                how->is_settable ? formula : NULL);
}

/* A list with a number of many digits is taken for weights. A scalar is not: exporters write a
 * program's own arithmetic that way. */
static void question_list(sg_freeing *self, applied how, sg_doubles numbers, bool is_list) {
    sg_number_kind kinds[FEW_NUMBERS];
    bool are_weights = false;
    for (size_t i = 0; i < numbers.count; i++) {
        kinds[i] = sg_kind_of_number(self, how.node->inputs[how.data], numbers.items[i], how.error);
        are_weights |= is_list && kinds[i] == SG_COMPUTED_NUMBER;
    }
    for (size_t i = 0; i < numbers.count; i++) {
        how.is_unexplained = !are_weights && kinds[i] != SG_ORDINARY_NUMBER;
        question_number(self, &how, numbers.items[i]);
    }
}

static void question_operand(sg_freeing *self, const sg_node *node, size_t data, size_t operand) {
    const sg_onnx_node *source = node->source;
    if (operand >= node->input_count || !node->inputs[operand])
        return;
    applied how = {node, data, FLOAT_ERROR, .scales = sg_is_among(source, " Mul Div Pow ")};
    const char *name = source->inputs.items[operand];
    sg_doubles numbers = numbers_of(self, name, &how.error);
    how.is_settable = numbers.count == 1;
    question_list(self, how, numbers,
                  node->inputs[operand]->rank && sg_stored(self->job->draft, name));
}

/* Exporters and optimisers move a factor into a product's attribute. */
static void question_factor(sg_freeing *self, const sg_node *node) {
    const sg_onnx_attribute *alpha = sg_attribute(node, "alpha");
    double number = alpha ? fabs(alpha->real) : 1;
    question_list(self, (applied){node, 0, FLOAT_ERROR, .scales = true},
                  (sg_doubles){&number, 1, 1}, false);
}

/* Arithmetic on sizes alone is the author's own, and is followed as it stands. */
void sg_question_numbers(sg_freeing *self, const sg_node *node) {
    const sg_onnx_node *source = node->source;
    if (sg_is_among(
            source,
            " ReduceSum ReduceSumSquare ReduceL1 ReduceL2 ReduceMean CumSum MatMul Gemm Einsum "))
        note_sum(self, node);
    size_t data = 0;
    while (data < node->input_count && (!sg_has_shape(node->inputs[data]) ||
                                        (!node->inputs[data]->from_data &&
                                         !sg_moves(self, sg_element_count(node->inputs[data])))))
        data++;
    if (data == node->input_count || !self->seen.count ||
        (sg_is_op(source, "Concat") && !node->inputs[data]->from_data))
        return;
    if (sg_is_among(source, " Gemm FusedGemm FusedMatMul "))
        question_factor(self, node);
    else if (sg_is_op(source, "Pad"))
        question_operand(self, node, data, 2);
    else if (sg_is_among(source, " Add Sub Mul Div Pow Concat Mod Min Max Clip Less LessOrEqual "
                                 "Greater GreaterOrEqual Equal Where RoiAlign "))
        for (size_t i = 0; i < node->input_count; i++)
            question_operand(self, node, data, i);
}
