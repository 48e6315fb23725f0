/* ONNX's operators. A row gives the name, the rule `sg_onnx_RULE`, and the node's `variant`.
 * docs/onnx.md lists the names. */
#ifndef SG_ONNX_OPERATORS_H
#define SG_ONNX_OPERATORS_H

#include "guards/graph/values.h"

/* The variants of rules that serve an operator and its relatives. */
enum {
    SG_PLAIN_FORM,
    SG_INTEGER_FORM,   /* integers in, and their zero points last */
    SG_QUANTIZED_FORM, /* each operand is followed by its scale and its zero point */
    SG_FUSED_FORM,     /* ONNX Runtime's own, with more inputs or attributes */
    SG_DYNAMIC_FORM    /* floats in and out, with quantised weights */
};

// clang-format off
#define SG_ONNX_OPERATORS(OP) \
    OP(Abs, unary, SG_MAGNITUDE_OF) \
    OP(Acos, unary, 0) \
    OP(Acosh, unary, 0) \
    OP(Add, combine, SG_PLUS) \
    OP(AffineGrid, affine_grid, 0) \
    OP(And, combine, SG_BOTH) \
    OP(ArgMax, arg_extreme, 0) \
    OP(ArgMin, arg_extreme, 0) \
    OP(Asin, unary, 0) \
    OP(Asinh, unary, 0) \
    OP(Atan, unary, 0) \
    OP(Atanh, unary, 0) \
    OP(Attention, attention, 0) \
    OP(AveragePool, pool, 0) \
    OP(BatchNormalization, batch_norm, 0) \
    OP(Bernoulli, random_like, 0) \
    OP(BitCast, cast, SG_NOT_FOLLOWED) \
    OP(BitShift, combine, 0) \
    OP(BitwiseAnd, combine, SG_BOTH) \
    OP(BitwiseNot, unary, SG_INVERTED) \
    OP(BitwiseOr, combine, SG_EITHER) \
    OP(BitwiseXor, combine, SG_ONE_OF) \
    OP(BlackmanWindow, window_function, 0) \
    OP(Cast, cast, SG_CONVERTED) \
    OP(CastLike, cast, SG_CONVERTED) \
    OP(CausalConvWithState, causal_conv, 0) \
    OP(Ceil, unary, SG_ROUNDED_UP) \
    OP(Celu, unary, 0) \
    OP(CenterCropPad, center_crop_pad, 0) \
    OP(Clip, clip, 0) \
    OP(Col2Im, col2im, 0) \
    OP(Compress, compress, 0) \
    OP(Concat, concat, 0) \
    OP(ConcatFromSequence, concat_from_sequence, 0) \
    OP(Constant, constant, 0) \
    OP(ConstantOfShape, constant_of_shape, 0) \
    OP(Conv, conv, 0) \
    OP(ConvInteger, conv, SG_INTEGER_FORM) \
    OP(ConvTranspose, conv_transpose, 0) \
    OP(Cos, unary, 0) \
    OP(Cosh, unary, 0) \
    OP(CumProd, cumulate, SG_TIMES) \
    OP(CumSum, cumulate, SG_PLUS) \
    OP(DFT, dft, 0) \
    OP(DeformConv, deform_conv, 0) \
    OP(DepthToSpace, depth_to_space, 0) \
    OP(DequantizeLinear, dequantize, 0) \
    OP(Det, determinant, 0) \
    OP(Div, combine, SG_OVER) \
    OP(Dropout, dropout, 0) \
    OP(DynamicQuantizeLinear, dynamic_quantize, 0) \
    OP(Einsum, einsum, 0) \
    OP(Elu, unary, 0) \
    OP(Equal, compare, SG_EQUAL) \
    OP(Erf, unary, 0) \
    OP(Exp, unary, SG_EXPONENTIAL) \
    OP(Expand, expand, 0) \
    OP(EyeLike, eye_like, 0) \
    OP(Flatten, flatten, 0) \
    OP(Floor, unary, SG_ROUNDED_DOWN) \
    OP(GRU, recurrent, 3) \
    OP(Gather, gather, 0) \
    OP(GatherElements, gather_elements, 0) \
    OP(GatherND, gather_nd, 0) \
    OP(Gelu, unary, 0) \
    OP(Gemm, gemm, 0) \
    OP(GlobalAveragePool, global_pool, 0) \
    OP(GlobalLpPool, global_pool, 0) \
    OP(GlobalMaxPool, global_pool, 0) \
    OP(Greater, compare, SG_GREATER) \
    OP(GreaterOrEqual, compare, SG_AT_LEAST) \
    OP(GridSample, grid_sample, 0) \
    OP(GroupNormalization, group_norm, 0) \
    OP(HammingWindow, window_function, 0) \
    OP(HannWindow, window_function, 0) \
    OP(HardSigmoid, fraction, 0) \
    OP(HardSwish, unary, 0) \
    OP(Hardmax, softmax, 0) \
    OP(Identity, identity, 0) \
    OP(If, branch, 0) \
    OP(ImageDecoder, image_decoder, 0) \
    OP(InstanceNormalization, instance_norm, 0) \
    OP(IsInf, predicate, 0) \
    OP(IsNaN, predicate, 0) \
    OP(LRN, local_response_norm, 0) \
    OP(LSTM, recurrent, 4) \
    OP(LayerNormalization, layer_norm, 0) \
    OP(LeakyRelu, unary, 0) \
    OP(Less, compare, SG_LESS) \
    OP(LessOrEqual, compare, SG_AT_MOST) \
    OP(LinearAttention, linear_attention, 0) \
    OP(Log, unary, SG_LOGARITHM) \
    OP(LogSoftmax, softmax, 0) \
    OP(Loop, loop, 0) \
    OP(LpNormalization, softmax, 0) \
    OP(LpPool, pool, 0) \
    OP(MatMul, matmul, 0) \
    OP(MatMulInteger, matmul, SG_INTEGER_FORM) \
    OP(Max, combine, SG_MOST) \
    OP(MaxPool, pool, 0) \
    OP(MaxRoiPool, roi_pool, 0) \
    OP(MaxUnpool, max_unpool, 0) \
    OP(Mean, combine, 0) \
    OP(MeanVarianceNormalization, mean_variance_norm, 0) \
    OP(MelWeightMatrix, mel_weights, 0) \
    OP(Min, combine, SG_LEAST) \
    OP(Mish, unary, 0) \
    OP(Mod, combine, SG_MODULO) \
    OP(Mul, combine, SG_TIMES) \
    OP(Multinomial, multinomial, 0) \
    OP(Neg, unary, SG_NEGATED) \
    OP(NegativeLogLikelihoodLoss, loss, 0) \
    OP(NonMaxSuppression, non_max_suppression, 0) \
    OP(NonZero, non_zero, 0) \
    OP(Not, unary, SG_INVERTED) \
    OP(OneHot, one_hot, 0) \
    OP(Optional, sequence_construct, 0) \
    OP(OptionalGetElement, optional_element, 0) \
    OP(OptionalHasElement, optional_has_element, 0) \
    OP(Or, combine, SG_EITHER) \
    OP(PRelu, prelu, 0) \
    OP(Pad, pad, 0) \
    OP(Pow, combine, SG_POWER_OF) \
    OP(QLinearConv, conv, SG_QUANTIZED_FORM) \
    OP(QLinearMatMul, matmul, SG_QUANTIZED_FORM) \
    OP(QuantizeLinear, quantize, 0) \
    OP(RMSNormalization, layer_norm, 0) \
    OP(RNN, recurrent, 1) \
    OP(RandomNormal, random, 0) \
    OP(RandomNormalLike, random_like, 0) \
    OP(RandomUniform, random, 0) \
    OP(RandomUniformLike, random_like, 0) \
    OP(Range, range, 0) \
    OP(Reciprocal, unary, SG_RECIPROCAL) \
    OP(ReduceL1, reduce, 0) \
    OP(ReduceL2, reduce, 0) \
    OP(ReduceLogSum, reduce, 0) \
    OP(ReduceLogSumExp, reduce, 0) \
    OP(ReduceMax, reduce, SG_MOST) \
    OP(ReduceMean, reduce, 0) \
    OP(ReduceMin, reduce, SG_LEAST) \
    OP(ReduceProd, reduce, SG_TIMES) \
    OP(ReduceSum, reduce, SG_PLUS) \
    OP(ReduceSumSquare, reduce, 0) \
    OP(RegexFullMatch, predicate, 0) \
    OP(Relu, unary, SG_RECTIFIED) \
    OP(Reshape, reshape, 0) \
    OP(Resize, resize, 0) \
    OP(ReverseSequence, reverse_sequence, 0) \
    OP(RoiAlign, roi_align, 0) \
    OP(RotaryEmbedding, rotary, 0) \
    OP(Round, unary, SG_ROUNDED) \
    OP(STFT, stft, 0) \
    OP(Scan, scan, 0) \
    OP(Scatter, scatter_elements, 0) \
    OP(ScatterElements, scatter_elements, 0) \
    OP(ScatterND, scatter_nd, 0) \
    OP(Selu, unary, 0) \
    OP(SequenceAt, sequence_at, 0) \
    OP(SequenceConstruct, sequence_construct, 0) \
    OP(SequenceEmpty, sequence_construct, 0) \
    OP(SequenceErase, sequence_erase, 0) \
    OP(SequenceInsert, sequence_insert, 0) \
    OP(SequenceLength, sequence_length, 0) \
    OP(SequenceMap, sequence_map, 0) \
    OP(Shape, shape_of, 0) \
    OP(Shrink, unary, 0) \
    OP(Sigmoid, fraction, 0) \
    OP(Sign, unary, SG_SIGN_OF) \
    OP(SimplifiedLayerNormalization, layer_norm, 0) \
    OP(Sin, unary, 0) \
    OP(Sinh, unary, 0) \
    OP(Size, size, 0) \
    OP(Slice, slice, 0) \
    OP(Softmax, softmax, 0) \
    OP(SoftmaxCrossEntropyLoss, loss, 0) \
    OP(Softplus, unary, 0) \
    OP(Softsign, unary, 0) \
    OP(SpaceToDepth, space_to_depth, 0) \
    OP(Split, split, 0) \
    OP(SplitToSequence, split_to_sequence, 0) \
    OP(Sqrt, unary, SG_ROOT_OF) \
    OP(Squeeze, squeeze, 0) \
    OP(StringConcat, combine, 0) \
    OP(StringNormalizer, string_normalizer, 0) \
    OP(StringSplit, string_split, 0) \
    OP(Sub, combine, SG_MINUS) \
    OP(Sum, combine, SG_PLUS) \
    OP(Swish, unary, 0) \
    OP(Tan, unary, 0) \
    OP(Tanh, unary, 0) \
    OP(TensorScatter, tensor_scatter, 0) \
    OP(TfIdfVectorizer, tf_idf, 0) \
    OP(ThresholdedRelu, unary, 0) \
    OP(Tile, tile, 0) \
    OP(TopK, top_k, 0) \
    OP(Transpose, transpose, 0) \
    OP(Trilu, trilu, 0) \
    OP(Unique, unique, 0) \
    OP(Unsqueeze, unsqueeze, 0) \
    OP(Upsample, resize, 0) \
    OP(Where, where, 0) \
    OP(Xor, combine, SG_ONE_OF)

/* Those of the domain com.microsoft. */
#define SG_RUNTIME_OPERATORS(OP) \
    OP(Attention, packed_attention, 0) \
    OP(BiasGelu, biased, 0) \
    OP(DequantizeLinear, dequantize, 0) \
    OP(DynamicQuantizeLSTM, quantized_lstm, 4) \
    OP(DynamicQuantizeMatMul, matmul, SG_DYNAMIC_FORM) \
    OP(EmbedLayerNormalization, embed_layer_norm, 0) \
    OP(FastGelu, biased, 0) \
    OP(FusedConv, conv, SG_FUSED_FORM) \
    OP(FusedGemm, gemm, 0) \
    OP(FusedMatMul, fused_matmul, 0) \
    OP(GatherBlockQuantized, gather_quantized, 0) \
    OP(Gelu, unary, 0) \
    OP(GridSample, grid_sample, 0) \
    OP(GroupQueryAttention, group_query_attention, 0) \
    OP(Inverse, inverse, 0) \
    OP(MatMulBnb4, matmul_few_bits, 0) \
    OP(MatMulIntegerToFloat, matmul, SG_FUSED_FORM) \
    OP(MatMulNBits, matmul_few_bits, 0) \
    OP(MoE, experts, 0) \
    OP(MultiHeadAttention, multi_head_attention, 0) \
    OP(QAttention, packed_attention, SG_QUANTIZED_FORM) \
    OP(QEmbedLayerNormalization, embed_layer_norm, SG_QUANTIZED_FORM) \
    OP(QGemm, gemm, SG_QUANTIZED_FORM) \
    OP(QLinearAdd, quantized_pair, 0) \
    OP(QLinearAveragePool, pool, SG_QUANTIZED_FORM) \
    OP(QLinearConcat, concat, SG_QUANTIZED_FORM) \
    OP(QLinearConv, conv, SG_QUANTIZED_FORM) \
    OP(QLinearGlobalAveragePool, global_pool, SG_QUANTIZED_FORM) \
    OP(QLinearLeakyRelu, unary, 0) \
    OP(QLinearMul, quantized_pair, 0) \
    OP(QLinearSigmoid, unary, 0) \
    OP(QLinearSoftmax, softmax, SG_QUANTIZED_FORM) \
    OP(QLinearWhere, where, SG_QUANTIZED_FORM) \
    OP(QMoE, experts, SG_QUANTIZED_FORM) \
    OP(QuantizeLinear, quantize, 0) \
    OP(QuickGelu, unary, 0) \
    OP(RotaryEmbedding, runtime_rotary, 0) \
    OP(SkipLayerNormalization, skip_layer_norm, 0) \
    OP(SkipSimplifiedLayerNormalization, skip_layer_norm, 0) \
    OP(TransposeMatMul, fused_matmul, 0) \
    OP(Trilu, trilu, 0)

/* Those of the domain ai.onnx.ml. */
#define SG_LEARNING_OPERATORS(OP) \
    OP(ArrayFeatureExtractor, feature_extractor, 0) \
    OP(Binarizer, unary, 0) \
    OP(CategoryMapper, recode, 0) \
    OP(FeatureVectorizer, feature_vectorizer, 0) \
    OP(Imputer, imputer, 0) \
    OP(LabelEncoder, recode, 0) \
    OP(LinearClassifier, linear_model, true) \
    OP(LinearRegressor, linear_model, false) \
    OP(Normalizer, normalizer, 0) \
    OP(OneHotEncoder, one_hot_encoder, 0) \
    OP(SVMClassifier, support_vectors, true) \
    OP(SVMRegressor, support_vectors, false) \
    OP(Scaler, scaler, 0) \
    OP(TreeEnsemble, trees, false) \
    OP(TreeEnsembleClassifier, trees, true) \
    OP(TreeEnsembleRegressor, trees, false) \
    OP(ZipMap, zip_map, 0)
// clang-format on

#define SG_DECLARE_RULE(name, rule, variant) sg_rule_body sg_onnx_##rule;
SG_ONNX_OPERATORS(SG_DECLARE_RULE)
SG_RUNTIME_OPERATORS(SG_DECLARE_RULE)
SG_LEARNING_OPERATORS(SG_DECLARE_RULE)

#endif
