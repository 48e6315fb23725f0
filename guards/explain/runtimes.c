#include "guards/explain/runtimes.h"

#include "guards/base/strings.h"
#include "guards/base/words.h"
#include "guards/explain/wording.h"

#include <string.h>

enum {
    MOST_FINDINGS = 8
};

static const char uneven[] =
    "Two paths through the model disagree on a size. Where one has been halved and doubled again, "
    "the input must be a multiple of the whole stride.";
static const char baked[] = "The shape was probably written into the model at export, from the "
                            "example's sizes, or it needs "
                            "an input that divides evenly.";
static const char too_small[] = "The input is too small for this layer.";
static const char beyond[] =
    "Either the data hold a wrong index, or a sequence is longer than a table that it looks up.";
static const char stale[] =
    "A shape that the file declares is wrong at these sizes: it is left from the export's example, "
    "or one name stands for two sizes.";
static const char profile[] =
    "Build the engine again with --minShapes and --maxShapes that hold this shape. `shapeguard "
    "check "
    "MODEL` takes the same flags, and proves that the model runs over them.";

/* What a node did. Each message follows its name. */
static const sg_wording at_nodes[] = {
    {"by a dimension other than 1. {} by {}", NULL, SG_OUT_OF_RANGE,
     "got the sizes {1} and {2} on one axis, which do not broadcast", uneven},
    {"cannot broadcast on dim {} LeftShape: {}, RightShape: {}", NULL, SG_OUT_OF_RANGE,
     "got the shapes {2} and {3}, which differ on axis {1}", uneven},
    {"cannot broadcast on dim {}", NULL, SG_OUT_OF_RANGE,
     "got operands that do not broadcast: they differ on axis {1}", uneven},
    {"Axis {} has mismatched dimensions of {} and {}", NULL, SG_OUT_OF_RANGE,
     "joins tensors that differ on axis {1}: {2} and {3}", uneven},
    {"Input shape:{}, requested shape:{}", NULL, SG_OUT_OF_RANGE,
     "cannot view the shape {1} as {2}", baked},
    {"re-use buffer. {} != {}. ", NULL, SG_OUT_OF_RANGE,
     "was given a buffer of the shape {1} for a result of the shape {2}", stale},
    {"MatMul dimension mismatch", NULL, SG_OUT_OF_RANGE,
     "multiplies matrices whose inner sizes differ", baked},
    {"Dimension mismatch, W: {} K: {} N:", NULL, SG_OUT_OF_RANGE,
     "got {2} features for a weight of the shape {1}",
     "A fully connected layer after a flatten takes only one number of elements."},
    {"idx={} must be within the inclusive range {}", NULL, SG_OUT_OF_RANGE,
     "looks up the index {1}, which is outside {2}", beyond},
    {"Invalid input shape: {}", NULL, SG_OUT_OF_RANGE, "got {1}, which is smaller than its window",
     too_small},
    {"Pad reflect requires axis length >= 2 after slicing. Input shape:{}", NULL, SG_OUT_OF_RANGE,
     "reflects {1}, which has an axis of 1", too_small},
    {"kernel channels * group. C: {} kernel channels: {} group: {}", NULL, SG_OUT_OF_RANGE,
     "got {1} channels, and takes {2} in each of {3} groups",
     "The channels may be on another axis than the model expects."},
    {"invalid expand shape", NULL, SG_OUT_OF_RANGE,
     "cannot expand its input to the shape that it is given", baked},
    {"Axis={} Input shape={} NumOutputs{}selected axis) was {}", NULL, SG_OUT_OF_RANGE,
     "splits axis {1} of {2} into parts that add up to {4}", baked},
    {"Dimension of input {} must be 1 instead of {}. ", NULL, SG_OUT_OF_RANGE,
     "drops axis {1}, whose size is {2} and not 1", baked},
    {"k argument [{}] should not be greater than specified axis dim value [{}]", NULL,
     SG_OUT_OF_RANGE, "takes the top {1} of only {2}", too_small},
    {"reshape would change volume {} to {}", NULL, SG_OUT_OF_RANGE,
     "would view {1} elements as {2}", baked},
    {"reshaping failed for tensor: {}", NULL, SG_OUT_OF_RANGE,
     "cannot view {1} in the shape that it is given", baked},
    {"broadcast dimensions must be conformable", NULL, SG_OUT_OF_RANGE,
     "got shapes that do not broadcast", uneven},
    {"dimensions not compatible for {}", NULL, SG_OUT_OF_RANGE,
     "got shapes that do not fit together for {1}", uneven},
    {"must have the same dimensions except on the concatenation axis", NULL, SG_OUT_OF_RANGE,
     "joins tensors that differ on another axis", uneven},
    {"out of bounds access on axis {} ", NULL, SG_OUT_OF_RANGE, "slices beyond the end of axis {1}",
     beyond},
};

static const sg_wording at_inputs[] = {
    {"Invalid rank for input: {} Got: {} Expected: {}", NULL, SG_SPECIALIZED,
     "{1} has {2} dimensions, but the model takes {3}",
     "A rank cannot vary. Add or drop the batch axis before the call."},
    {"Expected shape from model of {} does not match actual shape of {} for output {}", NULL,
     SG_OUT_OF_RANGE, "the output {3} is declared as {1}, but came out as {2}", stale},
};

static const sg_wording at_profiles[] = {
    {"Supplied binding dimension {} for{}at index {}, maximum dimension in profile is {}, minimum "
     "dimension in profile is {},",
     NULL, SG_OUT_OF_RANGE,
     "the input is {1}, but the engine's profile takes {5} to {4} in dimension {3}", profile},
    {"Set dimension {} for tensor {} does not satisfy any optimization profiles. Valid range for "
     "profile {}: {}",
     NULL, SG_OUT_OF_RANGE, "{2} is {1}, but the engine's profile takes {4}", profile},
    {"does not satisfy any optimization profile", NULL, SG_OUT_OF_RANGE,
     "an input's shape is outside the engine's profiles", profile},
    {"Set dimensions are {}. Expected dimensions are {}", NULL, SG_SPECIALIZED,
     "the input is {1}, but the engine takes {2}",
     "A size that is a number in the ONNX file is fixed in the engine. `shapeguard repair MODEL "
     "--dim NAME.AXIS=MIN..MAX` can free it."},
    {"Static dimension mismatch", NULL, SG_SPECIALIZED,
     "an input differs in a dimension that is fixed in the engine",
     "A size that is a number in the ONNX file is fixed in the engine. `shapeguard repair MODEL "
     "--dim NAME.AXIS=MIN..MAX` can free it."},
    {"Dimensions with name {} must be equal. Condition '==' violated: {} != {}", NULL,
     SG_OUT_OF_RANGE, "the dimensions named {1} have the sizes {2} and {3}",
     "TensorRT takes one name to be one size. Give them the same sizes in each profile, or export "
     "with two names."},
};

/* A traceback repeats its error, and a log its lines. */
static void add(sg_work *work, sg_violations *found, sg_violation finding) {
    for (size_t i = 0; i < found->count; i++)
        if (strcmp(found->items[i].message, finding.message) == 0)
            return;
    if (found->count < MOST_FINDINGS)
        SG_PUSH(work, *found, finding);
}

static bool read_any(sg_work *work, const sg_wording *wordings, size_t count, const char *text,
                     sg_violation *finding) {
    for (size_t i = 0; i < count; i++)
        if (sg_read_wording(work, &wordings[i], text, finding))
            return true;
    return false;
}

/* What is not known is repeated, without the place in the runtime's source that comes before it. */
static sg_violation at_node(sg_work *work, const char *op, const char *node, const char *detail) {
    sg_violation finding = {.kind = SG_OUT_OF_RANGE};
    const char *failed = strstr(detail, " was false. ");
    if (!read_any(work, at_nodes, SG_COUNT_OF(at_nodes), detail, &finding))
        finding.message =
            sg_format(work, "failed: %s",
                      sg_abridged(work, sg_last_part(work, failed && failed[strlen(" was false. ")]
                                                               ? failed + strlen(" was false. ")
                                                               : detail)));
    finding.message = sg_format(work, "%s%s%s %s", op ? op : "the layer", *node ? " " : "", node,
                                finding.message);
    sg_origin *origin = SG_NEW_ZEROED(work, sg_origin, 1);
    *origin = (sg_origin){.node = *node ? node : NULL, .op = op};
    finding.origin = origin;
    return finding;
}

/* "for input: x for the following indices", and then "index: 0 Got: 32 Expected: 1" for each. */
static void read_fixed_sizes(sg_work *work, const char *text, sg_violations *found) {
    static const char opening[] = "Got invalid dimensions for input: {} for the following indices";
    const char *name[SG_MOST_PARTS], *parts[SG_MOST_PARTS];
    if (!sg_match_pattern(work, opening, text, name))
        return;
    const char *at = strstr(text, " for the following indices");
    for (size_t i = 0; i < MOST_FINDINGS && (at = strstr(at + 1, "index: ")) &&
                       sg_match_pattern(work, "index: {} Got: {} Expected: {}", at, parts);
         i++) {
        const char *expected =
            sg_copy_string(work, &work->arena, parts[2], strspn(parts[2], "0123456789"));
        bool is_less = strverscmp(parts[1], expected) < 0;
        add(work, found,
            (sg_violation){
                .kind = SG_SPECIALIZED,
                .message =
                    sg_format(work, "%s has %s in dimension %s, but the file fixes that at %s",
                              name[0], parts[1], parts[0], expected),
                .advice = sg_format(work,
                                    "If the axes are in the right order and that size should vary, "
                                    "`shapeguard repair MODEL --dim %s.%s=%s..%s "
                                    "--output OUT` writes a model that is proved to take it, or "
                                    "says what stands in the way.",
                                    name[0], parts[0], is_less ? parts[1] : expected,
                                    is_less ? expected : parts[1])});
    }
}

/* A node inside an If or a Loop is named after the one that holds it. */
static const char *last_of(const char *text, const char *wanted) {
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, wanted)); at++)
        last = at;
    return last;
}

sg_violations sg_read_onnx_runtime(sg_work *work, const char *text) {
    sg_violations found = {0};
    for (char *rest = sg_duplicate(work, text); rest && found.count < MOST_FINDINGS;) {
        const char *line = sg_cut(&rest, "\n"), *running = last_of(line, "while running "),
                   *parts[SG_MOST_PARTS];
        sg_violation finding;
        sg_tick(work, 16 + strlen(line) / 4);
        if (running && sg_match_pattern(work, "while running {} node. Name:'{}' Status Message:",
                                        running, parts))
            add(work, &found,
                at_node(work, parts[0], parts[1],
                        strstr(running, "Status Message:") + strlen("Status Message:")));
        else if (sg_match_pattern(work, "Node ({}) Op ({}) [ShapeInferenceError] {}", line, parts))
            add(work, &found,
                at_node(work, parts[1], parts[0],
                        sg_format(work, "%s, so the model does not load", parts[2])));
        else if (read_any(work, at_inputs, SG_COUNT_OF(at_inputs), line, &finding))
            add(work, &found, finding);
    }
    read_fixed_sizes(work, text, &found);
    return found;
}

/* "IShuffleLayer /Reshape: ...", or "Concat_351: ..." as older releases put it. A name has no
 * space. */
static bool read_layer(sg_work *work, const char *line, sg_violation *finding) {
    const char *broken = strstr(line, "violate shape constraints: "),
               *layer = strstr(line, "Layer ");
    bool is_tensorrts = broken || strstr(line, "Error Code ") || strstr(line, "[TRT]") ||
                        strstr(line, "[TensorRT]") || strstr(line, "Error[");
    sg_violation known;
    if (!is_tensorrts ||
        (!broken && !read_any(work, at_nodes, SG_COUNT_OF(at_nodes), line, &known)))
        return false;
    const char *from = broken ? broken + strlen("violate shape constraints: ") : line, *end = NULL,
               *start = NULL;
    if (layer && layer > from &&
        layer[strlen("Layer ") + strcspn(layer + strlen("Layer "), " ") - 1] == ':')
        end = strstr(start = layer + strlen("Layer "), ": ");
    static const char *const sequels[] = {": reshap", ": dimensions not", ": broadcast", ": I",
                                          ": all concat"};
    for (size_t i = 0; !end && i < SG_COUNT_OF(sequels); i++) {
        start = end = strstr(from, sequels[i]);
        while (end && start > from && !strchr(" (", start[-1]))
            start--;
    }
    *finding = at_node(work, NULL,
                       end ? sg_copy_string(work, &work->arena, start, (size_t)(end - start)) : "",
                       end ? end + 2 : from);
    const char *values = broken ? strstr(line, " values for profile") : NULL;
    if (values && values - line >= 4 && values[-4] == 'k')
        finding->message =
            sg_format(work, "%s, at the profile's %.4s shapes", finding->message, values - 4);
    return true;
}

sg_violations sg_read_tensorrt(sg_work *work, const char *text) {
    sg_violations found = {0};
    for (char *rest = sg_duplicate(work, text); rest && found.count < MOST_FINDINGS;) {
        const char *line = sg_cut(&rest, "\n");
        sg_violation finding;
        sg_tick(work, 16 + strlen(line) / 4);
        if (read_any(work, at_profiles, SG_COUNT_OF(at_profiles), line, &finding) ||
            read_layer(work, line, &finding))
            add(work, &found, finding);
    }
    return found;
}
