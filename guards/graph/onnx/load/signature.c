#include "guards/graph/onnx/load/signature.h"

#include <stdlib.h>

/* Sorted by domain, operator and version. */
static const sg_signature_row rows[] = {
#include "guards/graph/onnx/load/signatures.inc"
};

#define WINDOW                                                                                     \
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER| dilations>0 strides>0 kernel_shape>0 pads>-1 "
#define CONV WINDOW "group>0 "
#define CELLS                                                                                      \
    "direction=forward|reverse|bidirectional hidden_size>0 layout=0|1 clip>0 activations="         \
    "Relu|Tanh|Sigmoid|Affine|LeakyRelu|ThresholdedRelu|ScaledTanh|HardSigmoid|Elu|Softsign|"      \
    "Softplus"
#define SCATTER "reduction=none|add|mul|max|min"
#define LOSS "reduction=none|sum|mean"
#define SAMPLING "mode=linear|bilinear|nearest|cubic|bicubic padding_mode=zeros|border|reflection"
#define SCORES "post_transform=NONE|SOFTMAX|LOGISTIC|SOFTMAX_ZERO|PROBIT "
#define BRANCHES "nodes_modes=BRANCH_LEQ|BRANCH_LT|BRANCH_GTE|BRANCH_GT|BRANCH_EQ|BRANCH_NEQ|LEAF"

/* Sorted by operator. Those of com.microsoft have `ms.` in front. */
// clang-format off
static const sg_demands demands[] = {
    {"AffineGrid", "31", ""},
    {"Attention", "", "q_num_heads>0 kv_num_heads>0 scale>0 qk_matmul_output_mode=0|1|2|3"},
    {"AveragePool", "", WINDOW "ceil_mode=0|1"},
    {"BitShift", "", "direction=LEFT|RIGHT"},
    {"BlackmanWindow", "0", ""},
    {"CenterCropPad", ".1", ""},
    {"Clip", ".ss", ""},
    {"Col2Im", ".11", "dilations>0 strides>0 pads>-1"},
    {"Compress", ".1", ""},
    {"ConcatFromSequence", "", "new_axis=0|1"},
    {"ConstantOfShape", "1", ""},
    {"Conv", "", CONV},
    {"ConvInteger", "..sv", CONV},
    {"ConvTranspose", "", CONV "output_padding>-1"},
    {"CumProd", ".s", "exclusive=0|1 reverse=0|1"},
    {"CumSum", ".s", "exclusive=0|1 reverse=0|1"},
    {"DFT", ".00", ""},
    {"DeformConv", "", CONV "offset_group>0"},
    {"DepthToSpace", "", "mode=DCR|CRD blocksize>0"},
    {"DequantizeLinear", "", "block_size>-1"},
    {"Dropout", ".00", ""},
    {"Expand", ".1", ""},
    {"GRU", "", CELLS},
    {"Gelu", "", "approximate=none|tanh"},
    {"GridSample", "", SAMPLING},
    {"GroupNormalization", "", "stash_type=1|10|11|16"},
    {"HammingWindow", "0", ""},
    {"HannWindow", "0", ""},
    {"IsInf", "", "detect_negative=0|1 detect_positive=0|1"},
    {"LRN", "", "size>0 alpha>0 beta>0"},
    {"LSTM", "", CELLS},
    {"LayerNormalization", "", "stash_type=1|16"},
    {"LinearClassifier", "", SCORES},
    {"LinearRegressor", "", SCORES "targets>0"},
    {"Loop", "ss", ""},
    {"LpNormalization", "", "p=1|2"},
    {"LpPool", "", WINDOW "ceil_mode=0|1"},
    {"MatMulInteger", "..s", ""},
    {"MaxPool", "", WINDOW "ceil_mode=0|1 storage_order=0|1"},
    {"MaxRoiPool", "", "pooled_shape>0 spatial_scale>0"},
    {"MaxUnpool", "..1", WINDOW},
    {"MelWeightMatrix", "00000", ""},
    {"Mod", "", "fmod=0|1"},
    {"Multinomial", "", "sample_size>0"},
    {"NegativeLogLikelihoodLoss", "", LOSS},
    {"NonMaxSuppression", "..sss", "center_point_box=0|1"},
    {"Normalizer", "", "norm=MAX|L1|L2"},
    {"OneHot", ".s1", ""},
    {"Pad", ".1.1", "mode=constant|reflect|edge|wrap"},
    {"QLinearConv", ".ss.vvss", CONV},
    {"QLinearMatMul", ".ss.vvss", ""},
    {"QuantizeLinear", "", "block_size>-1"},
    {"RMSNormalization", "", "stash_type=1|10|11|16"},
    {"RNN", "", CELLS},
    {"Range", "sss", ""},
    {"ReduceL1", ".1", ""},
    {"ReduceL2", ".1", ""},
    {"ReduceLogSum", ".1", ""},
    {"ReduceLogSumExp", ".1", ""},
    {"ReduceMax", ".1", ""},
    {"ReduceMean", ".1", ""},
    {"ReduceMin", ".1", ""},
    {"ReduceProd", ".1", ""},
    {"ReduceSum", ".1", ""},
    {"ReduceSumSquare", ".1", ""},
    {"Reshape", "", "allowzero=0|1"},
    {"Resize", ".v11", "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
        "keep_aspect_ratio_policy=stretch|not_larger|not_smaller coordinate_transformation_mode=half_pixel|"
        "half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize"},
    {"ReverseSequence", "", "batch_axis=0|1 time_axis=0|1"},
    {"RoiAlign", "", "mode=avg|max coordinate_transformation_mode=half_pixel|output_half_pixel "
        "output_height>0 output_width>0 sampling_ratio>-1"},
    {"RotaryEmbedding", "", "num_heads>-1 rotary_embedding_dim>-1"},
    {"STFT", ".s1s", ""},
    {"SVMClassifier", "", SCORES "kernel_type=LINEAR|POLY|RBF|SIGMOID"},
    {"SVMRegressor", "", SCORES "kernel_type=LINEAR|POLY|RBF|SIGMOID"},
    {"Scan", "", "scan_input_directions=0|1 scan_output_directions=0|1"},
    {"ScatterElements", "", SCATTER},
    {"ScatterND", "", SCATTER},
    {"SequenceAt", ".s", ""},
    {"Slice", ".1111", ""},
    {"SoftmaxCrossEntropyLoss", "", LOSS},
    {"Split", ".1", "num_outputs>0"},
    {"SplitToSequence", ".v", ""},
    {"Squeeze", ".1", ""},
    {"StringNormalizer", "", "case_change_action=LOWER|UPPER|NONE"},
    {"TensorScatter", "", "mode=linear|circular"},
    {"TfIdfVectorizer", "", "mode=TF|IDF|TFIDF min_gram_length>0 max_gram_length>0 max_skip_count>-1"},
    {"Transpose", "", "perm>-1"},
    {"TreeEnsembleClassifier", "", SCORES "class_ids>-1 nodes_featureids>-1 " BRANCHES},
    {"TreeEnsembleRegressor", "", SCORES "target_ids>-1 nodes_featureids>-1 " "aggregate_function=AVERAGE|SUM|MIN|MAX n_targets>0 " BRANCHES},
    {"Trilu", ".s", ""},
    {"Unsqueeze", ".v", ""},
    {"Upsample", ".1", "mode=nearest|linear|bilinear"},
    {"ms.Attention", "", "num_heads>0 qkv_hidden_sizes>0"},
    {"ms.DynamicQuantizeLSTM", "", CELLS},
    {"ms.DynamicQuantizeMatMul", "..vv", ""},
    {"ms.EmbedLayerNormalization", "", "epsilon>-1"},
    {"ms.FusedConv", "", CONV "activation=Relu|Tanh|Sigmoid|LeakyRelu|Clip|HardSigmoid"},
    {"ms.FusedGemm", "", "activation=Relu|Tanh|Sigmoid|LeakyRelu|HardSigmoid|Elu|Selu|Softplus|Softsign|"
        "ThresholdedRelu|ScaledTanh|ParametricSoftplus|Celu"},
    {"ms.GatherBlockQuantized", "", "bits=2|4|8 block_size>15"},
    {"ms.GridSample", "", SAMPLING},
    {"ms.GroupQueryAttention", "", "num_heads>0 kv_num_heads>0 qk_output=0|1|2"},
    {"ms.MatMulIntegerToFloat", "...v.v", ""},
    {"ms.MatMulNBits", "", "bits=2|4|8 block_size=16|32|64|128|256 accuracy_level=0|1|2|3|4"},
    {"ms.MoE", "..3.3", "k>0 activation_type=relu|gelu|silu|swiglu|identity"},
    {"ms.QAttention", "...sv.sv", "num_heads>0"},
    {"ms.QGemm", ".ss.vv.ss", ""},
    {"ms.QLinearAdd", ".00.0000", ""},
    {"ms.QLinearAveragePool", ".0000", WINDOW},
    {"ms.QLinearConcat", "ss.ss.ss.ss.ss", ""},
    {"ms.QLinearConv", ".ss.vvss", CONV},
    {"ms.QLinearGlobalAveragePool", ".ssss", ""},
    {"ms.QLinearLeakyRelu", ".ssss", ""},
    {"ms.QLinearMul", ".00.0000", ""},
    {"ms.QLinearSigmoid", ".ssss", ""},
    {"ms.QLinearSoftmax", ".ssss", ""},
    {"ms.QLinearWhere", "..ss.ssss", ""},
    {"ms.RotaryEmbedding", "", "num_heads>-1 rotary_embedding_dim>-1"},
    {"ms.Trilu", ".s", ""},
};
// clang-format on

static sg_strings items_of(sg_work *work, const char *list, const char *separator) {
    sg_strings items = {0};
    for (char *rest = *list ? sg_duplicate(work, list) : NULL; rest;) {
        const char *item = sg_cut(&rest, separator);
        SG_PUSH(work, items, item);
    }
    return items;
}

static int compare_rows(const void *left, const void *right) {
    const sg_signature_row *a = left, *b = right;
    int order = strcmp(a->domain, b->domain);
    return order ? order : strcmp(a->op, b->op);
}

const sg_onnx_signature *sg_find_signature(sg_work *work, const char *domain, const char *op,
                                           int64_t version, int64_t *first) {
    const sg_signature_row key = {sg_is_default_domain(domain) ? "" : domain, .op = op};
    const sg_signature_row *row = bsearch(&key, rows, SG_COUNT_OF(rows), sizeof key, compare_rows);
    while (row && row > rows && compare_rows(row - 1, &key) == 0)
        row--;
    *first = row ? row->since : 0;
    if (!row || row->since > version)
        return NULL;
    while (row + 1 < rows + SG_COUNT_OF(rows) && compare_rows(row + 1, &key) == 0 &&
           row[1].since <= version)
        row++;
    sg_onnx_signature *signature = SG_NEW(work, sg_onnx_signature, 1);
    *signature = (sg_onnx_signature){row,
                                     version,
                                     items_of(work, row->inputs, " "),
                                     items_of(work, row->outputs, " "),
                                     items_of(work, row->attributes, " "),
                                     items_of(work, row->types, ","),
                                     items_of(work, row->kernels, " ")};
    return signature;
}

const sg_demands *sg_find_demands(const char *domain, const char *op) {
    bool is_runtimes = sg_domain_of(domain) == SG_RUNTIME_DOMAIN;
    for (size_t i = 0; i < SG_COUNT_OF(demands); i++) {
        const char *name = is_runtimes ? sg_after(demands[i].op, "ms.") : demands[i].op;
        if (name && strcmp(name, op) == 0)
            return &demands[i];
    }
    return NULL;
}

bool sg_is_read_by_inference(const sg_onnx_node *node, size_t input) {
    static const struct {
        const char *op, *inputs;
    } readers[] = {
        {"AffineGrid", "1"}, {"CenterCropPad", "1"}, {"Col2Im", "12"}, {"ConstantOfShape", "0"},
        {"Expand", "1"},     {"OneHot", "1"},        {"Pad", "13"},    {"Range", "012"},
        {"Reduce", "1"},     {"Reshape", "1"},       {"Resize", "23"}, {"Slice", "1234"},
        {"Split", "1"},      {"Squeeze", "1"},       {"Tile", "1"},    {"TopK", "1"},
        {"Unsqueeze", "1"},  {"Upsample", "1"}};
    for (size_t i = 0; i < SG_COUNT_OF(readers) && input < 10; i++)
        if (sg_after(node->op, readers[i].op) && sg_is_default_domain(node->domain))
            return strchr(readers[i].inputs, (int)('0' + input));
    return false;
}

/* The runtime reads the names of activations in any case. */
static bool is_listed(const char *choices, const char *value, bool any_case) {
    size_t length = strlen(value);
    for (const char *at = choices;; at++) {
        size_t own = strcspn(at, "| ");
        if (own == length && (any_case ? strncasecmp : strncmp)(at, value, length) == 0)
            return true;
        at += own;
        if (*at != '|')
            return false;
    }
}

static const char *unlisted(sg_work *work, const char *choices,
                            const sg_onnx_attribute *attribute) {
    sg_strings values = {attribute->texts.items, attribute->texts.count, 0};
    char type = sg_attribute_letter(attribute);
    if (type == 's')
        SG_PUSH(work, values, attribute->text ? attribute->text : "");
    for (size_t i = 0; i < (type == 'i' ? 1 : attribute->integers.count); i++)
        SG_PUSH(work, values,
                sg_format(
                    work, "%lld",
                    (long long)(type == 'i' ? attribute->integer : attribute->integers.items[i])));
    for (size_t i = 0; i < values.count; i++)
        if (!is_listed(choices, values.items[i], type == 'S'))
            return sg_format(work, "is `%s`, and must be one of %.*s", values.items[i],
                             (int)strcspn(choices, " "), choices);
    return NULL;
}

static bool is_above(long least, const sg_onnx_attribute *attribute) {
    char type = sg_attribute_letter(attribute);
    bool holds =
        type == 'i' ? attribute->integer > least : type != 'f' || attribute->real > (double)least;
    for (size_t i = 0; i < attribute->integers.count; i++)
        holds &= attribute->integers.items[i] > least;
    return holds;
}

const char *sg_unmet_demand(sg_work *work, const sg_demands *own, const char *name,
                            const sg_onnx_attribute *attribute) {
    for (const char *at = own->values; *at; at += strspn(at, " ")) {
        const char *rest = sg_after(at, name);
        if (rest && *rest == '=')
            return unlisted(work, rest + 1, attribute);
        long least = rest && *rest == '>' ? strtol(rest + 1, NULL, 10) : 0;
        if (rest && *rest == '>' && !is_above(least, attribute))
            return sg_format(work, "must be above %ld", least);
        at += strcspn(at, " ");
    }
    return NULL;
}
