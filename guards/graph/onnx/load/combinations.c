/* Attributes, operands and types that are each allowed, but not together. */
#include "guards/graph/onnx/load/loader.h"

static const sg_onnx_attribute *given(const sg_loaded_node *node, const char *name) {
    return sg_find_attribute(&node->attributes, name);
}

static int64_t integer(const sg_loaded_node *node, const char *name, int64_t otherwise) {
    return given(node, name) ? given(node, name)->integer : otherwise;
}

static bool has_text(const sg_loaded_node *node, const char *name, const char *text) {
    return given(node, name) && given(node, name)->text &&
           strcmp(given(node, name)->text, text) == 0;
}

static size_t length(const sg_loaded_node *node, const char *name) {
    const sg_onnx_attribute *list = given(node, name);
    return list ? list->integers.count + list->reals.count + list->texts.count : 0;
}

static bool floats_without_fmod(const sg_loaded_node *node) {
    return strchr("fhdg", node->inputs[0].letter) && !integer(node, "fmod", 0);
}

static bool saturates_in_vain(const sg_loaded_node *node) {
    return integer(node, "saturate", 1) != 1 && !strchr("?123478", node->outputs[0].letter);
}

static bool filters_nearest(const sg_loaded_node *node) {
    bool smooths = integer(node, "antialias", 0), is_cubic = has_text(node, "mode", "cubic");
    return !is_cubic &&
           (smooths ? !has_text(node, "mode", "linear") : integer(node, "exclude_outside", 0));
}

static bool pads_twice(const sg_loaded_node *node) {
    return given(node, "pads") && given(node, "auto_pad") && !has_text(node, "auto_pad", "NOTSET");
}

static bool miscounts_statistics(const sg_loaded_node *node) {
    return node->version >= 14 &&
           node->source->outputs.count != (integer(node, "training_mode", 0) ? 3 : 1);
}

static bool has_batch_first(const sg_loaded_node *node) {
    return integer(node, "layout", 0);
}

static bool miscounts_activations(const sg_loaded_node *node) {
    size_t each = *node->source->op == 'R'   ? 1
                  : *node->source->op == 'G' ? 2
                                             : 3,
           count = length(node, "activations");
    return !given(node, "hidden_size") ||
           (count && count != each * (has_text(node, "direction", "bidirectional") ? 2 : 1) &&
            (each > 1 || count != 2));
}

static bool carries_nothing(const sg_loaded_node *node) {
    return node->version < 11 && node->source->inputs.count < 3;
}

static bool inserts_another_type(const sg_loaded_node *node) {
    char own = node->inputs[0].element,
         added = node->source->inputs.count > 1 ? node->inputs[1].letter : '?';
    return own != '?' && added != '?' && own != added;
}

static bool mismatches_keys(const sg_loaded_node *node) {
    const char *names = node->inputs[0].letter == 't'   ? "keys_strings"
                        : node->inputs[0].letter == 'l' ? "keys_int64s"
                                                        : "keys_floats";
    size_t values = length(node, "values_floats") + length(node, "values_int64s") +
                    length(node, "values_strings");
    return node->version > 1 && node->inputs[0].letter != '?' && !given(node, "keys_tensor") &&
           !given(node, "values_tensor") && (!values || length(node, names) != values);
}

static bool mismatches_categories(const sg_loaded_node *node) {
    return length(node, "cats_int64s") != length(node, "cats_strings");
}

static bool has_two_categories(const sg_loaded_node *node) {
    return length(node, "cats_int64s") && length(node, "cats_strings");
}

static bool is_unlike_first(const sg_loaded_node *node, size_t operand) {
    return node->source->inputs.count > operand && *node->source->inputs.items[operand] &&
           node->inputs[0].letter != node->inputs[operand].letter &&
           node->inputs[0].letter != '?' && node->inputs[operand].letter != '?' &&
           sg_is_default_domain(node->source->domain);
}

static bool mixes_values(const sg_loaded_node *node) {
    return is_unlike_first(node, 2);
}

static bool mixes_mask(const sg_loaded_node *node) {
    return is_unlike_first(node, 3) && node->inputs[3].letter != 'o';
}

/* Before opset 19, a scale is a float whatever the input is. */
static bool mixes_scale(const sg_loaded_node *node) {
    return node->version >= 19 && is_unlike_first(node, 1) && strchr("fh", node->inputs[0].letter);
}

static bool contradicts_zero_point(const sg_loaded_node *node) {
    char stated = sg_tensor_of(integer(node, "output_dtype", 0)).letter;
    return stated != '?' && node->outputs[0].letter != '?' && node->outputs[0].letter != stated;
}

static bool has_not_one_list(const sg_loaded_node *node) {
    return !length(node, "imputed_value_floats") == !length(node, "imputed_value_int64s");
}

static bool lacks_activation(const sg_loaded_node *node) {
    return !given(node, "activation");
}

static bool rotates_without_heads(const sg_loaded_node *node) {
    return !sg_is_default_domain(node->source->domain) &&
           integer(node, "rotary_embedding_dim", 0) && !integer(node, "num_heads", 0);
}

static bool has_one_axis_twice(const sg_loaded_node *node) {
    return integer(node, "batch_axis", 1) == integer(node, "time_axis", 0);
}

/* The runtime tests the pads even where `auto_pad` takes their place. */
static bool has_idle_wide_pads(const sg_loaded_node *node) {
    if (!length(node, "kernel_shape") || !pads_twice(node))
        return false;
    sg_integers pads = given(node, "pads")->integers,
                window = given(node, "kernel_shape")->integers;
    bool is_wide = false;
    for (size_t i = 0; window.count && i < pads.count; i++)
        is_wide |= pads.items[i] >= window.items[i % window.count];
    return is_wide;
}

static bool is_from_opset_22(const sg_loaded_node *node) {
    return node->version >= 22;
}

static bool is_cubic_on_integers(const sg_loaded_node *node) {
    return has_text(node, "mode", "cubic") && !integer(node, "antialias", 0) &&
           strchr("Bbi", node->inputs[0].letter);
}

static bool miscounts_scanned(const sg_loaded_node *node) {
    static const char *const lists[] = {"scan_input_axes", "scan_input_directions",
                                        "scan_output_axes", "scan_output_directions"};
    int64_t inputs = integer(node, "num_scan_inputs", 0);
    int64_t outputs =
        (int64_t)node->source->outputs.count - (int64_t)node->source->inputs.count + inputs;
    bool miscounts = false;
    for (size_t i = 0; i < SG_COUNT_OF(lists); i++)
        miscounts |=
            length(node, lists[i]) && (int64_t)length(node, lists[i]) != (i < 2 ? inputs : outputs);
    return miscounts;
}

/* After the result's scale and zero point, each part comes with its own two. */
static bool joins_other_types(const sg_loaded_node *node) {
    bool mixes = false;
    for (size_t i = 2; i < node->source->inputs.count; i++) {
        char wanted = (char)(i % 3 ? node->inputs[1].letter : 'f'), own = node->inputs[i].letter;
        mixes |= own != wanted && own != '?' && wanted != '?';
    }
    return mixes;
}

static bool lacks_coefficients(const sg_loaded_node *node) {
    size_t parameters = length(node, "kernel_params");
    return !length(node, "rho") || !length(node, "coefficients") || !given(node, "kernel_params") ||
           (parameters && parameters != 3);
}

static const char *key_of(const sg_loaded_node *node, const char *trees, const char *nodes,
                          size_t index) {
    return sg_format(node->loader->work, "%lld %lld",
                     (long long)given(node, trees)->integers.items[index],
                     (long long)given(node, nodes)->integers.items[index]);
}

static bool are_as_long(const sg_loaded_node *node, const char *const *names) {
    bool are_alike = true;
    for (const char *const *name = names; *name; name++)
        are_alike &=
            given(node, *name) && given(node, *name)->integers.count == length(node, names[0]);
    return are_alike;
}

/* Each branch and each weight must name a node of its tree. */
static bool has_broken_trees(const sg_loaded_node *node) {
    static const char *const lists[] = {"nodes_treeids",     "nodes_nodeids",
                                        "nodes_truenodeids", "nodes_falsenodeids",
                                        "nodes_featureids",  NULL};
    static const char *const weights[][4] = {{"class_treeids", "class_nodeids", "class_ids"},
                                             {"target_treeids", "target_nodeids", "target_ids"}};
    const char *const *leaves = weights[!given(node, "class_ids")];
    const sg_onnx_attribute *modes = given(node, "nodes_modes");
    size_t count = length(node, lists[0]);
    if (!are_as_long(node, lists) || !are_as_long(node, leaves) || !modes ||
        modes->texts.count != count ||
        (!given(node, "nodes_values_as_tensor") && length(node, "nodes_values") != count))
        return true;
    sg_names known = {0};
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        const char *key = key_of(node, lists[0], lists[1], i);
        is_whole &= !sg_names_get(&known, key);
        sg_names_set(node->loader->work, &known, key, key);
        sg_tick(node->loader->work, 4);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t side = 2; side < 4 && strcmp(modes->texts.items[i], "LEAF") != 0; side++)
            is_whole &= sg_names_get(&known, key_of(node, lists[0], lists[side], i)) &&
                        given(node, lists[side])->integers.items[i] !=
                            given(node, lists[1])->integers.items[i];
    int64_t results = integer(
        node, "n_targets",
        (int64_t)(length(node, "classlabels_int64s") + length(node, "classlabels_strings")));
    for (size_t i = 0; i < length(node, leaves[0]); i++)
        is_whole &= sg_names_get(&known, key_of(node, leaves[0], leaves[1], i)) &&
                    given(node, leaves[2])->integers.items[i] < results;
    return !is_whole;
}

void sg_match_combinations(const sg_loaded_node *node) {
    static const struct {
        const char *op;
        bool (*applies)(const sg_loaded_node *node);
        sg_source source;
        const char *action;
    } refusals[] = {
        {"Attention", mixes_values, SG_KERNEL, "has values of another type than its queries"},
        {"Attention", mixes_mask, SG_KERNEL, "has a mask of another type than its queries"},
        {"AveragePool", has_idle_wide_pads, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"BatchNormalization", miscounts_statistics, SG_SPECIFICATION,
         "needs 3 outputs in training, and else 1,"},
        {"Bernoulli", is_from_opset_22, SG_KERNEL, "has no kernel from opset 22 on"},
        {"Cast", saturates_in_vain, SG_KERNEL, "has `saturate` for a type that is no float8"},
        {"CastLike", saturates_in_vain, SG_KERNEL, "has `saturate` for a type that is no float8"},
        {"CategoryMapper", mismatches_categories, SG_SPECIFICATION,
         "has another number of strings than of integers"},
        {"Conv", pads_twice, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"ConvInteger", pads_twice, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"ConvTranspose", pads_twice, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"FusedGemm", lacks_activation, SG_KERNEL, "lacks `activation`"},
        {"GRU", has_batch_first, SG_KERNEL, "has its batch first"},
        {"GRU", miscounts_activations, SG_KERNEL, "lacks `hidden_size`, or an activation,"},
        {"Imputer", has_not_one_list, SG_SPECIFICATION, "needs one list of values to impute"},
        {"LSTM", has_batch_first, SG_KERNEL, "has its batch first"},
        {"LSTM", miscounts_activations, SG_KERNEL, "lacks `hidden_size`, or an activation,"},
        {"LabelEncoder", mismatches_keys, SG_SPECIFICATION,
         "has keys that do not suit its input or its values"},
        {"Loop", carries_nothing, SG_SPECIFICATION, "must carry a value before opset 11"},
        {"LpPool", has_idle_wide_pads, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"MaxPool", has_idle_wide_pads, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"Mod", floats_without_fmod, SG_SPECIFICATION, "takes floats without `fmod`"},
        {"OneHotEncoder", has_two_categories, SG_SPECIFICATION, "has two lists of categories"},
        {"QLinearConcat", joins_other_types, SG_KERNEL,
         "joins parts of other types than its result"},
        {"QLinearConv", pads_twice, SG_SPECIFICATION, "has both `pads` and `auto_pad`"},
        {"QuantizeLinear", contradicts_zero_point, SG_SPECIFICATION,
         "has a zero point of another type than `output_dtype`"},
        {"QuantizeLinear", mixes_scale, SG_KERNEL, "has a scale of another type than its input"},
        {"RMSNormalization", mixes_scale, SG_KERNEL, "has a scale of another type than its input"},
        {"RNN", has_batch_first, SG_KERNEL, "has its batch first"},
        {"RNN", miscounts_activations, SG_KERNEL, "lacks `hidden_size`, or an activation,"},
        {"Resize", filters_nearest, SG_KERNEL,
         "has `antialias` or `exclude_outside` in a mode without them"},
        {"Resize", is_cubic_on_integers, SG_KERNEL, "is cubic on integers"},
        {"ReverseSequence", has_one_axis_twice, SG_SPECIFICATION,
         "has one axis for batch and time"},
        {"RotaryEmbedding", rotates_without_heads, SG_KERNEL,
         "has `rotary_embedding_dim` without `num_heads`"},
        {"SVMClassifier", lacks_coefficients, SG_KERNEL,
         "lacks `rho`, `coefficients` or `kernel_params`"},
        {"SVMRegressor", lacks_coefficients, SG_KERNEL,
         "lacks `rho`, `coefficients` or `kernel_params`"},
        {"Scan", miscounts_scanned, SG_SPECIFICATION,
         "lists another number of axes or directions than it scans"},
        {"SequenceInsert", inserts_another_type, SG_SPECIFICATION, "mixes types in a sequence"},
        {"TreeEnsembleClassifier", has_broken_trees, SG_SPECIFICATION,
         "has lists that make no trees"},
        {"TreeEnsembleRegressor", has_broken_trees, SG_SPECIFICATION,
         "has lists that make no trees"}};
    const sg_onnx_node *source = node->source;
    for (size_t i = 0; i < SG_COUNT_OF(refusals) && source->inputs.count && source->outputs.count;
         i++)
        if (*source->op == *refusals[i].op && strcmp(source->op, refusals[i].op) == 0 &&
            refusals[i].applies(node))
            sg_refuse_node(node, refusals[i].source, "%s", refusals[i].action);
}
