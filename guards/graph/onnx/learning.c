/* The domain ai.onnx.ml: classical models, on rows of features. A vector is one row. The variant
 * says whether the operator classifies. */
#include "guards/graph/onnx/rules.h"

enum {
    STRING_TYPE = 8
};

typedef struct features {
    const sg_tensor *x;
    sg_size rows, columns;
} features;

static features features_of(const sg_node *node, size_t index) {
    const sg_tensor *x = sg_in_of_least_rank(node, index, 1);
    if (x->rank > 1)
        sg_in_of_rank(node, index, 2);
    return (features){x, x->rank > 1 ? x->dims[0] : sg_number(node, 1), x->dims[x->rank - 1]};
}

/* Of a list, or of a tensor in its place. */
static int64_t length_of(const sg_node *node, const char *name) {
    const sg_onnx_attribute *list = sg_attribute(node, name);
    if (list && list->tensor)
        return sg_static_count(sg_constant(node, list->tensor), PTRDIFF_MAX);
    return list ? (int64_t)(list->integers.count + list->reals.count + list->texts.count) : 0;
}

static int64_t label_count(const sg_node *node) {
    return length_of(node, "classlabels_ints") + length_of(node, "classlabels_int64s") +
           length_of(node, "classlabels_strings");
}

static void give_classes(sg_node *node, sg_size rows, sg_size scores) {
    if (!label_count(node))
        sg_refuse(node, "has no labels");
    sg_give(node, 0,
            length_of(node, "classlabels_strings") ? sg_onnx_element_type(STRING_TYPE) : SG_INT64,
            SG_SHAPE(rows));
    sg_give(node, 1, SG_FLOAT32, SG_SHAPE(rows, scores));
}

static void require_columns(const sg_node *node, features in, sg_size fits, int64_t wanted) {
    sg_require_by(node, SG_TOLERATED, fits, "gets %T, and has %S features,", in.x,
                  sg_number(node, wanted));
}

void sg_onnx_linear_model(sg_node *node) {
    features in = features_of(node, 0);
    int64_t weights = length_of(node, "coefficients");
    int64_t results =
        node->variant ? length_of(node, "intercepts") : sg_integer_attribute(node, "targets", 1);
    if (results < 1)
        sg_refuse(node, "has no intercepts");
    sg_require_by(node, SG_TOLERATED, sg_eq(sg_mul(in.columns, results), weights),
                  "gets %T, and has %S weights for %S results,", in.x, sg_number(node, weights),
                  sg_number(node, results));
    if (node->variant)
        give_classes(node, in.rows,
                     sg_number(node, results == 1 && label_count(node) == 2 ? 2 : results));
    else
        sg_give(node, 0, SG_FLOAT32, SG_SHAPE(in.rows, sg_number(node, results)));
}

void sg_onnx_trees(sg_node *node) {
    sg_in_of_rank(node, 0, 2);
    features in = features_of(node, 0);
    sg_integers used = sg_integers_attribute(node, "nodes_featureids");
    int64_t last = -1;
    for (size_t i = 0; i < used.count; i++)
        last = used.items[i] > last ? used.items[i] : last;
    sg_require(node, sg_gt(in.columns, last), "reads the feature %S of %T", sg_number(node, last),
               in.x);
    sg_require_elements(node, in.x);
    if (node->variant)
        give_classes(node, in.rows, sg_number(node, label_count(node)));
    else
        sg_give(node, 0, strcmp(node->op, "TreeEnsemble") == 0 ? in.x->type : SG_FLOAT32,
                SG_SHAPE(in.rows, sg_number(node, sg_positive_attribute(node, "n_targets"))));
}

/* Without probabilities, support vectors give a score for each pair of classes. */
void sg_onnx_support_vectors(sg_node *node) {
    features in = features_of(node, 0);
    sg_integers counts = sg_integers_attribute(node, "vectors_per_class");
    int64_t classes = node->variant ? label_count(node) : 1,
            vectors = sg_integer_attribute(node, "n_supports", 0);
    for (size_t i = 0; i < counts.count; i++)
        vectors += counts.items[i] & INT32_MAX;
    if (counts.count && (int64_t)counts.count != classes)
        sg_refuse(node, "has another number of labels than of classes");
    int64_t width = vectors > 0 ? length_of(node, "support_vectors") / vectors
                                : length_of(node, "coefficients") / (classes ? classes : 1);
    require_columns(node, in, sg_eq(in.columns, width), width);
    sg_require_elements(node, in.x);
    int64_t scores = vectors > 0 && !length_of(node, "prob_a") && classes > 2
                         ? classes * (classes - 1) / 2
                         : classes;
    if (node->variant)
        give_classes(node, in.rows, sg_number(node, scores));
    else
        sg_give(node, 0, SG_FLOAT32, SG_SHAPE(in.rows, sg_number(node, 1)));
}

/* A list has one number for all features, or one for each. */
static void require_per_feature(const sg_node *node, int64_t count) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    features in = {x, NULL, x->dims[x->rank > 1]};
    require_columns(node, in, sg_or(sg_eq(in.columns, count), count == 1), count);
}

void sg_onnx_scaler(sg_node *node) {
    if (length_of(node, "scale") != length_of(node, "offset"))
        sg_refuse(node, "has another number of scales than of offsets");
    require_per_feature(node, length_of(node, "scale"));
    sg_give(node, 0, SG_FLOAT32, sg_shape_of(sg_in(node, 0)));
}

void sg_onnx_imputer(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1);
    int64_t count = length_of(node, x->type.kind == SG_FLOATS ? "imputed_value_floats"
                                                              : "imputed_value_int64s");
    require_per_feature(node, count);
    sg_give_like(node, 0, x);
}

void sg_onnx_normalizer(sg_node *node) {
    sg_give(node, 0, SG_FLOAT32, sg_shape_of(features_of(node, 0).x));
}

void sg_onnx_recode(sg_node *node) {
    const sg_tensor *x = sg_in(node, 0);
    const sg_onnx_attribute *values = sg_attribute(node, "values_tensor");
    bool gives_integers =
        sg_attribute(node, "values_int64s") ||
        (!sg_attribute(node, "values_strings") && x->type.kind == SG_OTHER_ELEMENTS);
    sg_element_type type = values && values->tensor ? sg_onnx_element_type(values->tensor->type)
                           : sg_attribute(node, "values_floats") ? SG_FLOAT32
                           : gives_integers                      ? SG_INT64
                                            : sg_onnx_element_type(STRING_TYPE);
    sg_give(node, 0, type, sg_shape_of(x));
}

void sg_onnx_one_hot_encoder(sg_node *node) {
    sg_shape shape = sg_shape_of(sg_in(node, 0));
    int64_t count = length_of(node, "cats_int64s") + length_of(node, "cats_strings");
    if (!count)
        sg_refuse(node, "has no categories");
    if (!sg_integer_attribute(node, "zeros", 1))
        sg_remark_on(node->walk, node, SG_NOTE, "the caller's data must be among its categories");
    SG_PUSH(node->work, shape, sg_number(node, count));
    sg_give(node, 0, SG_FLOAT32, shape);
}

void sg_onnx_feature_extractor(sg_node *node) {
    const sg_tensor *x = sg_in_of_least_rank(node, 0, 1), *indices = sg_in(node, 1);
    sg_shape shape = x->rank > 1 ? sg_shape_of(x) : SG_SHAPE(sg_number(node, 1), NULL);
    shape.items[shape.count - 1] = sg_element_count(indices);
    sg_require_elements(node, indices);
    sg_require_indices(node, indices, x->dims[x->rank - 1], false);
    sg_follow_mixture(sg_give(node, 0, x->type, shape), x, NULL);
}

/* Each input is cut or padded to its stated width. */
void sg_onnx_feature_vectorizer(sg_node *node) {
    sg_shape widths = sg_list_operand(node, SIZE_MAX, "inputdimensions");
    sg_size rows = features_of(node, 0).rows, total = sg_number(node, 0);
    if (widths.count != node->input_count)
        sg_refuse(node, "has another number of inputs than of widths");
    sg_require_sizes(node, widths);
    for (size_t i = 0; i < widths.count; i++) {
        sg_require_by(node, SG_TOLERATED, sg_eq(features_of(node, i).rows, rows), "joins %T and %T",
                      sg_in(node, 0), sg_in(node, i));
        sg_require_elements(node, sg_in(node, i));
        total = sg_add(total, widths.items[i]);
    }
    sg_give(node, 0, SG_FLOAT32, SG_SHAPE(rows, total));
}

/* Its maps are results for the caller, so they stand as a sequence of scalars. */
void sg_onnx_zip_map(sg_node *node) {
    features in = features_of(node, 0);
    require_columns(node, in, sg_eq(in.columns, label_count(node)), label_count(node));
    sg_tensor *maps = sg_sequence_value(
        node, (sg_sequence){.count = in.rows, .repeated = sg_shown(node, SG_SCALAR)});
    if (node->output_count)
        node->outputs[0] = maps;
}
