/* An axis is mixed unless a rule here says otherwise, so a missing rule only refuses a repair. */
#include "guards/repair/axes.h"

#define UNARY                                                                                      \
    " Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli Binarizer BitwiseNot Cast CastLike "          \
    "CategoryMapper Ceil Celu Cos Cosh Dropout Elu Erf Exp Floor Gelu HardSigmoid HardSwish "      \
    "Identity IsInf IsNaN LabelEncoder LeakyRelu Log Mish Neg Not QLinearLeakyRelu "               \
    "QLinearSigmoid "                                                                              \
    "QuickGelu RandomNormalLike RandomUniformLike Reciprocal RegexFullMatch Relu Round Selu "      \
    "Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu "
#define BROADCASTING                                                                               \
    " Add And BiasGelu BitShift BitwiseAnd BitwiseOr BitwiseXor Clip Div Equal FastGelu Greater "  \
    "GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or PRelu Pow QLinearAdd QLinearMul "     \
    "QLinearWhere StringConcat Sub Sum Where Xor "

bool sg_is_elementwise(const sg_onnx_node *node) {
    return sg_is_among(node, BROADCASTING) ||
           (sg_is_among(node, UNARY) && !sg_is_op(node, "CastLike"));
}

typedef struct mapping {
    const sg_survey *survey;
    const sg_onnx_node *node;
    size_t operand, output;
    const sg_tensor *in, *out;
    int64_t rows;
    sg_axis_map map;
} mapping;

static const sg_tensor *operand_of(const mapping *self, size_t index) {
    return sg_seen(self->survey, sg_operand_name(self->node, index));
}

static void shift(mapping *self, size_t first, size_t end, ptrdiff_t by) {
    for (size_t axis = first; axis < end && axis < self->in->rank; axis++)
        if ((size_t)((ptrdiff_t)axis + by) < self->out->rank)
            self->map.to[axis] = (int16_t)((ptrdiff_t)axis + by);
}

static void keep_all_but(mapping *self, uint64_t mixed) {
    for (size_t axis = 0; axis < self->in->rank; axis++)
        if (!(mixed >> axis & 1))
            shift(self, axis, axis + 1, 0);
}

static uint64_t named_axis(const mapping *self, int64_t otherwise) {
    size_t axis = sg_axis_from(sg_integer_of(self->node, "axis", otherwise), self->in->rank);
    return axis < self->in->rank ? UINT64_C(1) << axis : UINT64_MAX;
}

static uint64_t from_axis_on(uint64_t bit) {
    return bit == UINT64_MAX ? bit : ~(bit - 1);
}

/* Aligned at the back, but for the last `mixed` axes. */
static void broadcast_but(mapping *self, size_t mixed) {
    self->map.broadcasts = true;
    if (self->in->rank >= mixed)
        shift(self, 0, self->in->rank - mixed,
              (ptrdiff_t)self->out->rank - (ptrdiff_t)self->in->rank);
}

static void elementwise(mapping *self) {
    broadcast_but(self, 0);
}

static void unary(mapping *self) {
    if (!self->operand)
        elementwise(self);
    else if (sg_is_op(self->node, "CastLike"))
        self->map.kind = SG_NOT_READ;
}

static void unread(mapping *self) {
    self->map.kind = SG_NOT_READ;
}

static void reshaped(mapping *self) {
    self->map.kind = self->operand ? SG_BY_AXES : SG_BY_ORDER;
}

static void quantized(mapping *self) {
    const sg_tensor *scale = operand_of(self, 1);
    if (!self->operand && scale && scale->rank <= 1)
        keep_all_but(self, sg_static_count(scale, 1) == 1 ? 0 : named_axis(self, 1));
}

static void transposed(mapping *self) {
    const sg_onnx_attribute *order = sg_find_attribute(&self->node->attributes, "perm");
    size_t rank = self->in->rank;
    for (size_t axis = 0; axis < rank; axis++)
        self->map
            .to[order && order->integers.count ? sg_axis_from(order->integers.items[axis], rank)
                                               : rank - 1 - axis] = (int16_t)axis;
}

/* Before opset 13 the axes from `axis` on count as one. */
static void softmax(mapping *self) {
    bool is_old = sg_is_op(self->node, "QLinearSoftmax")
                      ? sg_integer_of(self->node, "opset", 0) < 13
                      : self->survey->job->draft->opset < 13;
    if (!self->operand)
        keep_all_but(self, is_old ? from_axis_on(named_axis(self, 1)) : named_axis(self, -1));
}

static void along_last(mapping *self) {
    if (!self->operand)
        keep_all_but(self, named_axis(self, -1));
}

static void layer_norm(mapping *self) {
    const sg_tensor *x = operand_of(self, 0);
    size_t axis = sg_axis_from(sg_integer_of(self->node, "axis", -1), x->rank);
    if (axis <= x->rank && (!self->output || !self->operand))
        broadcast_but(self, x->rank - axis);
}

static void skip_layer_norm(mapping *self) {
    if (self->operand <= 1)
        broadcast_but(self, 1);
}

static void last_is_mixed(mapping *self) {
    if (!self->operand)
        broadcast_but(self, 1);
}

static void matrices(mapping *self) {
    if (!self->operand && self->in->rank >= 2)
        shift(self, 0, self->in->rank - 2, 0);
}

static void drop_axes(mapping *self, uint64_t axes) {
    bool keeps = self->out->rank == self->in->rank;
    for (size_t axis = 0, own = 0; axis < self->in->rank; axis++) {
        if (!(axes >> axis & 1))
            self->map.to[axis] = (int16_t)own;
        own += keeps || !(axes >> axis & 1);
    }
}

static void reduced(mapping *self) {
    uint64_t axes;
    if (!self->operand &&
        sg_listed_axes(self->survey, self->node, 1, "axes", self->in->rank, &axes) &&
        (axes || sg_integer_of(self->node, "noop_with_empty_axes", 0)))
        drop_axes(self, axes);
}

static void arg_extreme(mapping *self) {
    drop_axes(self, named_axis(self, 0));
}

static void cumulated(mapping *self) {
    uint64_t axes;
    if (!self->operand && sg_listed_axes(self->survey, self->node, 1, "", self->in->rank, &axes))
        keep_all_but(self, axes);
}

static void joined(mapping *self) {
    if (sg_is_op(self->node, "Concat") || (self->operand >= 2 && self->operand % 3 == 2))
        keep_all_but(self, named_axis(self, 0));
}

static void split(mapping *self) {
    if (!self->operand)
        keep_all_but(self, named_axis(self, 0));
}

/* Some converters list every axis, with the size as the end of those that stay whole. An axis that
 * is listed alone is meant to be cut, though the example was too short for that. */
static void sliced(mapping *self) {
    sg_slicing by_axis[SG_MAX_RANK];
    uint64_t axes;
    if (self->operand)
        return;
    if (!sg_read_slice(self->survey, self->node, self->in->rank, by_axis)) {
        if (sg_listed_axes(self->survey, self->node, 3, "axes", self->in->rank, &axes) && axes)
            keep_all_but(self, axes);
        return;
    }
    size_t listed = 0;
    for (size_t axis = 0; axis < self->in->rank; axis++)
        listed += by_axis[axis].start != NULL;
    for (size_t axis = 0; axis < self->in->rank; axis++) {
        const sg_slicing *slice = &by_axis[axis];
        if (!slice->start ||
            (sg_size_is(slice->start, 0) && sg_size_is(slice->step, 1) &&
             (sg_reaches_end(slice->end) ||
              (listed > 1 && sg_size_proved(sg_ge(slice->end, self->in->dims[axis]))))))
            shift(self, axis, axis + 1, 0);
    }
}

static void padded(mapping *self) {
    sg_size pads[SG_MAX_RANK][2];
    if (self->operand || !sg_read_pads(self->survey, self->node, self->in->rank, pads))
        return;
    for (size_t axis = 0; axis < self->in->rank; axis++)
        if (sg_size_is(pads[axis][0], 0) && sg_size_is(pads[axis][1], 0))
            shift(self, axis, axis + 1, 0);
}

/* Rows pass only along an axis that keeps its size, and such an axis is not repeated. */
static void first_only(mapping *self) {
    if (!self->operand)
        elementwise(self);
}

/* An axis of one size is still sampled anew if its scale is near 1, or in some modes. */
static void resized(mapping *self) {
    const sg_onnx_attribute *mode =
        sg_find_attribute(&self->node->attributes, "coordinate_transformation_mode");
    const sg_onnx_attribute *policy =
        sg_find_attribute(&self->node->attributes, "keep_aspect_ratio_policy");
    const sg_onnx_attribute *old = sg_find_attribute(&self->node->attributes, "scales");
    const sg_tensor *scales = operand_of(self, self->survey->job->draft->opset < 11 ? 1 : 2);
    uint64_t listed;
    if (self->operand || (mode && mode->text && sg_after(mode->text, "tf_crop")) ||
        !sg_listed_axes(self->survey, self->node, SIZE_MAX, "axes", self->in->rank, &listed))
        return;
    bool has_scales = scales && sg_static_count(scales, SG_MAX_RANK) != 0;
    for (size_t axis = 0; axis < self->in->rank; axis++) {
        double low = 0, high = 2;
        if (old && axis < old->reals.count)
            low = high = old->reals.items[axis];
        else if (has_scales && !listed)
            sg_real_bounds(sg_known_element(scales, sg_number(scales->maker, (int64_t)axis)), &low,
                           &high);
        bool is_stretched = !policy || !policy->text || strcmp(policy->text, "stretch") == 0;
        if (listed              ? !(listed >> axis & 1)
            : old || has_scales ? low == 1 && high == 1
                                : is_stretched)
            shift(self, axis, axis + 1, 0);
    }
}

static void gathered(mapping *self) {
    const sg_tensor *data = operand_of(self, 0), *indices = operand_of(self, 1);
    size_t axis = sg_axis_from(
        sg_integer_of(self->node, "axis", sg_integer_of(self->node, "gather_axis", 0)), data->rank);
    if (self->operand == 1)
        shift(self, 0, indices->rank, (ptrdiff_t)axis);
    if (self->operand)
        return;
    shift(self, 0, axis, 0);
    shift(self, axis + 1, data->rank, (ptrdiff_t)indices->rank - 1);
    for (size_t own = indices->rank; own-- && sg_is_op(self->node, "Gather");) {
        if (sg_size_is(indices->dims[own], self->rows)) {
            self->map.picked = (int)axis;
            self->map.to[axis] = (int16_t)(axis + own);
        }
    }
}

/* Indices may be shorter than the data along any axis. Such an axis is cut, and so is mixed. */
static void by_elements(mapping *self) {
    const sg_tensor *data = operand_of(self, 0);
    bool picks = sg_is_op(self->node, "GatherElements") && self->operand == 1;
    keep_all_but(self, picks ? 0 : named_axis(self, 0));
    for (size_t axis = 0; picks && axis < data->rank; axis++)
        if (!(named_axis(self, 0) >> axis & 1) && data->dims[axis] != self->in->dims[axis])
            self->map.to[axis] = SG_MIXED;
}

static void by_positions(mapping *self) {
    const sg_tensor *data = operand_of(self, 0), *indices = operand_of(self, 1);
    size_t shared = (size_t)sg_integer_of(self->node, "batch_dims", 0), leading = indices->rank - 1;
    int64_t depth;
    if (!indices->rank || !sg_size_constant(indices->dims[leading], &depth))
        return;
    size_t rest = shared + (size_t)depth;
    bool picks = !shared && depth >= 2 && leading && sg_size_is(indices->dims[0], self->rows) &&
                 sg_size_is(data->dims[0], self->rows);
    if (sg_is_op(self->node, "GatherND")) {
        shift(self, 0, self->operand ? leading : shared + picks, 0);
        if (!self->operand)
            shift(self, rest, data->rank, (ptrdiff_t)leading - (ptrdiff_t)rest);
    } else {
        shift(self, 0, picks, 0);
        if (self->operand != 1)
            shift(self, self->operand ? leading : rest, self->in->rank,
                  self->operand ? (ptrdiff_t)rest - (ptrdiff_t)leading : 0);
    }
    if (picks && !self->operand)
        self->map.picked = 0;
}

static void one_hot(mapping *self) {
    size_t axis = sg_axis_from(sg_integer_of(self->node, "axis", -1), self->out->rank);
    if (self->operand)
        return;
    shift(self, 0, axis, 0);
    shift(self, axis, self->in->rank, 1);
}

/* A vector loses its place in the result. With `transBatch`, the first axis goes behind the stack.
 */
static void product(mapping *self) {
    size_t second = sg_is_op(self->node, "QLinearMatMul") ? 3 : 1, rank = self->in->rank;
    const sg_tensor *other = operand_of(self, self->operand ? 0 : second);
    if ((self->operand && self->operand != second) || rank < 2 || !other)
        return;
    size_t stacked = self->out->rank - (other->rank < 2 ? 1 : 2);
    bool is_turned = sg_integer_of(self->node, self->operand ? "transB" : "transA", 0);
    self->map.broadcasts = true;
    shift(self, 0, rank - 2, (ptrdiff_t)stacked - (ptrdiff_t)(rank - 2));
    self->map.to[rank - 2 + ((self->operand != 0) != is_turned)] =
        (int16_t)(self->operand ? self->out->rank - 1 : stacked);
    if (sg_integer_of(self->node, self->operand ? "transBatchB" : "transBatchA", 0)) {
        int16_t first = self->map.to[rank - 2];
        memmove(self->map.to + 1, self->map.to, (rank - 2) * sizeof first);
        self->map.to[0] = first;
    }
}

static void gemm(mapping *self) {
    bool is_quantized = sg_is_op(self->node, "QGemm");
    if (self->operand == (is_quantized ? 6 : 2))
        elementwise(self);
    else if (!self->operand)
        self->map.to[sg_integer_of(self->node, "transA", 0) != 0] = 0;
    else if (self->operand == 1 && !is_quantized)
        self->map.to[sg_integer_of(self->node, "transB", 0) == 0] = 1;
}

/* A letter that the result has, and the operand has once. `...` broadcasts. */
static void einsum(mapping *self) {
    const sg_onnx_attribute *equation = sg_find_attribute(&self->node->attributes, "equation");
    sg_text text = {0};
    for (const char *at = equation && equation->text ? equation->text : ""; *at; at++)
        sg_text_add_bytes(self->survey->job->work, &text, at, *at != ' ');
    char *result = text.data, *terms = result ? sg_cut(&result, "->") : NULL, *own = NULL;
    for (size_t i = 0; terms && i <= self->operand; i++)
        own = sg_cut(&terms, ",");
    if (!result || !own)
        return;
    const char *dots = strstr(own, "..."), *out_dots = strstr(result, "...");
    ptrdiff_t extra = (ptrdiff_t)self->in->rank - (ptrdiff_t)strlen(own),
              out_extra = (ptrdiff_t)self->out->rank - (ptrdiff_t)strlen(result);
    self->map.broadcasts = dots == own;
    for (const char *at = own; *at; at++) {
        const char *found = strchr(result, *at);
        if (*at != '.' && found && strchr(own, *at) == strrchr(own, *at))
            self->map.to[at - own + (dots && at > dots ? extra : 0)] =
                (int16_t)(found - result + (out_dots && found > out_dots ? out_extra : 0));
    }
    if (dots && out_dots)
        shift(self, (size_t)(dots - own), (size_t)(dots - own + 3 + extra),
              out_dots - result + out_extra - (dots - own + extra));
}

/* X, the lengths and the start states have the batch; the weights do not. */
static void recurrent(mapping *self) {
    bool is_first = sg_integer_of(self->node, "layout", 0);
    if (self->operand == 0 || (self->operand >= 4 && self->operand <= 6))
        self->map.to[is_first || self->operand == 4 ? 0 : 1] = (int16_t)(is_first       ? 0
                                                                         : self->output ? 1
                                                                                        : 2);
}

/* Operators that take the batch on axis 0. A digit is an operand that has it, and a letter one that
 * may have 1 there instead (a is operand 0). Only the first `outputs` keep the rows apart. */
static const struct batched {
    const char *ops, *operands;
    size_t outputs;
} batched[] = {
    {" Conv ConvInteger ConvTranspose QLinearConv AveragePool LpPool MaxPool GlobalAveragePool "
     "GlobalLpPool GlobalMaxPool QLinearAveragePool QLinearGlobalAveragePool InstanceNormalization "
     "GroupNormalization BatchNormalization LRN DepthToSpace SpaceToDepth Col2Im STFT AffineGrid "
     "Multinomial ",
     "0", 1},
    {" FusedConv ", "03", 1},
    {" GridSample ", "01", 1},
    {" DeformConv ", "024", 1},
    {" MultiHeadAttention ", "0124f67", 3},
    {" GroupQueryAttention ", "0123459", 3},
    {" EmbedLayerNormalization ", "017i", 3},
    {" Imputer LinearClassifier LinearRegressor Normalizer OneHotEncoder SVMClassifier "
     "SVMRegressor "
     "Scaler TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor ",
     "0", 2},
};

static bool map_batched(mapping *self) {
    for (size_t i = 0; i < SG_COUNT_OF(batched); i++) {
        if (!sg_is_among(self->node, batched[i].ops))
            continue;
        const char *operands = batched[i].operands;
        bool is_training =
            sg_is_op(self->node, "BatchNormalization") &&
            (sg_integer_of(self->node, "training_mode", 0) || self->node->outputs.count > 1);
        self->map.broadcasts = self->operand < 10 && strchr(operands, 'a' + (int)self->operand);
        bool is_listed = self->map.broadcasts ||
                         (self->operand < 10 && strchr(operands, '0' + (int)self->operand));
        if (is_listed && self->output < batched[i].outputs &&
            (self->operand || self->in->rank >= 2) && !is_training)
            shift(self, 0, 1, 0);
        return true;
    }
    return false;
}

static void attention(mapping *self) {
    bool is_packed = !sg_is_default_domain(self->node->domain);
    bool is_bias = self->operand == (is_packed ? 5 : 3);
    self->map.broadcasts = is_bias;
    if (is_bias ? self->in->rank == 4
                : !is_packed || !self->operand || (self->operand == 3 && self->in->rank >= 2))
        self->map.to[0] = is_packed && self->output;
    if (is_packed && self->operand == 4)
        self->map.to[1] = self->output != 0;
}

static void rotary(mapping *self) {
    size_t positions = sg_is_default_domain(self->node->domain) ? 3 : 1;
    if (!self->operand || self->in->rank == (self->operand == positions ? 2 : 3))
        shift(self, 0, 1, 0);
}

static void transformed(mapping *self) {
    uint64_t axes;
    if (!self->operand && sg_listed_axes(self->survey, self->node, 2, "", self->in->rank, &axes))
        keep_all_but(
            self, (axes ? axes : named_axis(self, self->survey->job->draft->opset < 20 ? 1 : -2)) |
                      UINT64_C(1) << (self->in->rank - 1));
}

static void mixes_all(mapping *self) {
    (void)self;
}

static const struct {
    const char *ops;
    void (*map)(mapping *);
} rules[] = {
    {BROADCASTING, elementwise},
    {UNARY, unary},
    {" Reshape Flatten Squeeze Unsqueeze ", reshaped},
    {" Shape Size ", unread},
    {" Transpose ", transposed},
    {" MatMul MatMulInteger QLinearMatMul FusedMatMul ", product},
    {" Gemm FusedGemm QGemm ", gemm},
    {" Concat QLinearConcat ", joined},
    {" Split ", split},
    {" Slice ", sliced},
    {" Pad ", padded},
    {" Expand Tile ", first_only},
    {" Resize Upsample ", resized},
    {" Gather GatherBlockQuantized ", gathered},
    {" GatherElements ScatterElements Scatter ", by_elements},
    {" GatherND ScatterND ", by_positions},
    {" Softmax LogSoftmax Hardmax QLinearSoftmax ", softmax},
    {" LpNormalization TopK ", along_last},
    {" LayerNormalization RMSNormalization SimplifiedLayerNormalization ", layer_norm},
    {" SkipLayerNormalization SkipSimplifiedLayerNormalization ", skip_layer_norm},
    {" MatMulNBits MatMulBnb4 ", last_is_mixed},
    {" Trilu Det Inverse ", matrices},
    {" ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare ",
     reduced},
    {" ArgMax ArgMin ", arg_extreme},
    {" CumSum CumProd ", cumulated},
    {" QuantizeLinear DequantizeLinear ", quantized},
    {" OneHot ", one_hot},
    {" Einsum ", einsum},
    {" LSTM GRU RNN ", recurrent},
    {" Attention ", attention},
    {" RotaryEmbedding ", rotary},
    {" DFT ", transformed},
    {" NonZero Unique Compress NonMaxSuppression DynamicQuantizeLinear DynamicQuantizeMatMul "
     "DynamicQuantizeLSTM Range ConstantOfShape MeanVarianceNormalization ",
     mixes_all},
};

sg_axis_map sg_map_axes(const sg_survey *survey, const sg_onnx_node *node, size_t operand,
                        size_t output, int64_t rows) {
    mapping self = {survey,
                    node,
                    operand,
                    output,
                    sg_seen(survey, node->inputs.items[operand]),
                    sg_seen(survey, node->outputs.items[output]),
                    rows,
                    {.picked = SG_MIXED}};
    for (size_t axis = 0; axis < SG_MAX_RANK; axis++)
        self.map.to[axis] = SG_MIXED;
    for (size_t i = 0; i < SG_COUNT_OF(rules); i++) {
        if (sg_is_among(node, rules[i].ops)) {
            rules[i].map(&self);
            return self.map;
        }
    }
    self.map.kind = map_batched(&self) ? SG_BY_AXES : SG_NOT_KNOWN;
    return self.map;
}
