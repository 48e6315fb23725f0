/* The lists of axes and sizes that operators take, as operands or in old opsets as attributes. */
#include "guards/repair/axes.h"

bool sg_listed_sizes(const sg_survey *survey, const sg_onnx_node *node, size_t operand,
                     const char *attribute, sg_shape *sizes) {
    const sg_onnx_attribute *old = sg_find_attribute(&node->attributes, attribute);
    *sizes = (sg_shape){0};
    if (*sg_operand_name(node, operand))
        return sg_known_items(sg_seen(survey, sg_operand_name(node, operand)), sizes);
    for (size_t i = 0; old && i < old->integers.count; i++)
        SG_PUSH(survey->job->work, *sizes,
                sg_size_small(sg_walk_sizes(survey->walk), old->integers.items[i]));
    return true;
}

static bool axis_of(sg_size listed, size_t rank, size_t *axis) {
    int64_t number;
    return sg_size_constant(listed, &number) && (*axis = sg_axis_from(number, rank)) < rank;
}

bool sg_listed_axes(const sg_survey *survey, const sg_onnx_node *node, size_t operand,
                    const char *attribute, size_t rank, uint64_t *axes) {
    sg_shape listed;
    *axes = 0;
    if (!sg_listed_sizes(survey, node, operand, attribute, &listed))
        return false;
    for (size_t i = 0, axis; i < listed.count; i++) {
        if (!axis_of(listed.items[i], rank, &axis))
            return false;
        *axes |= UINT64_C(1) << axis;
    }
    return true;
}

bool sg_read_slice(const sg_survey *survey, const sg_onnx_node *node, size_t rank,
                   sg_slicing *by_axis) {
    sg_shape starts, ends, axes, steps;
    memset(by_axis, 0, rank * sizeof *by_axis);
    if (!sg_listed_sizes(survey, node, 1, "starts", &starts) ||
        !sg_listed_sizes(survey, node, 2, "ends", &ends) ||
        !sg_listed_sizes(survey, node, 3, "axes", &axes) ||
        !sg_listed_sizes(survey, node, 4, "steps", &steps) || ends.count != starts.count)
        return false;
    for (size_t i = 0; i < starts.count; i++) {
        size_t axis = i;
        if (i < axes.count ? !axis_of(axes.items[i], rank, &axis) : axis >= rank)
            return false;
        by_axis[axis] = (sg_slicing){
            starts.items[i], ends.items[i],
            i < steps.count ? steps.items[i] : sg_size_small(sg_walk_sizes(survey->walk), 1), i};
    }
    return true;
}

bool sg_read_pads(const sg_survey *survey, const sg_onnx_node *node, size_t rank,
                  sg_size (*pads)[2]) {
    sg_shape listed, axes;
    if (!sg_listed_sizes(survey, node, 1, "pads", &listed) ||
        !sg_listed_sizes(survey, node, 3, "axes", &axes))
        return false;
    size_t count = axes.count ? axes.count : rank;
    for (size_t axis = 0; axis < rank; axis++)
        pads[axis][0] = pads[axis][1] = sg_size_small(sg_walk_sizes(survey->walk), 0);
    for (size_t i = 0; i < listed.count / 2 && listed.count == 2 * count; i++) {
        size_t axis = i;
        if (axes.count && !axis_of(axes.items[i], rank, &axis))
            return false;
        pads[axis][0] = listed.items[i];
        pads[axis][1] = listed.items[count + i];
    }
    return listed.count == 2 * count;
}
