/* A node's arguments, as the archive spells them. */
#include "guards/graph/aten/rules.h"

#include "guards/base/blame.h"
#include "guards/bytes/json/values.h"

#include <stdlib.h>
#include <string.h>

static const sg_element_type double_type = {SG_FLOATS, 64};

sg_element_type sg_aten_element_type(const cJSON *description) {
    /* As the archive's ScalarType numbers them. The others have 8 bits. */
    static const sg_element_type types[] = {
        [1] = {SG_UNSIGNED, 8},          [2] = {SG_SIGNED, 8},
        [3] = {SG_SIGNED, 16},           [4] = {SG_SIGNED, 32},
        [5] = {SG_SIGNED, 64},           [6] = {SG_OTHER_ELEMENTS, 16},
        [7] = {SG_FLOATS, 32},           [8] = {SG_FLOATS, 64},
        [9] = {SG_OTHER_ELEMENTS, 32},   [10] = {SG_OTHER_ELEMENTS, 64},
        [11] = {SG_OTHER_ELEMENTS, 128}, [12] = {SG_BOOLEANS, 8},
        [13] = {SG_OTHER_ELEMENTS, 16},  [28] = {SG_UNSIGNED, 16},
        [34] = {SG_UNSIGNED, 32},        [35] = {SG_UNSIGNED, 64}};
    const char *text = sg_json_member_text(description, "dtype");
    size_t code = text ? strtoul(text, NULL, 10) : 0;
    return code < SG_COUNT_OF(types) && types[code].bits ? types[code]
                                                         : (sg_element_type){SG_OTHER_ELEMENTS, 8};
}

const char *sg_aten_operator(sg_work *work, const char *target) {
    const char *name = sg_after(target, "torch.ops.");
    if (!name)
        return target;
    const char *own = sg_after(name, "aten."), *dot = strchr(name, '.');
    const char *end = dot ? strchr(dot + 1, '.') : NULL;
    name = own ? own : name;
    return end ? sg_copy_string(work, &work->arena, name, (size_t)(end - name)) : name;
}

typedef struct parsing {
    const sg_aten_start *start;
    const char *text;
    const sg_term *term;
} parsing;

static void parse(sg_work *work, void *data) {
    parsing *job = data;
    job->term = job->start->term_of(work, job->start->reader, job->text);
}

static const char *saved_text(const cJSON *json) {
    return sg_json_member_text(sg_json_member(json, "as_expr"), "expr_str");
}

static sg_size size_of_text(const sg_aten_frame *frame, const char *text) {
    sg_work *work = sg_walk_work(frame->walk);
    parsing job = {frame->start, text, NULL};
    if (!job.text || strstr(job.text, "Symbol('zuf"))
        return NULL;
    const sg_term *term = sg_names_get(frame->sizes, job.text);
    if (!term && sg_attempt(work, parse, &job))
        sg_names_set(work, frame->sizes, job.text, term = job.term);
    return term && term->type != SG_NUMBER ? sg_walk_import(frame->walk, term) : NULL;
}

sg_size sg_float_against_zero(const sg_node *node, const cJSON *argument, const char *relation) {
    const sg_aten_frame *frame = node->frame;
    const char *name = sg_json_member_text(sg_json_member(argument, "as_sym_float"), "as_name");
    const char *text = name ? saved_text(sg_names_get(&frame->numbers, name)) : NULL;
    return text ? size_of_text(frame, sg_format(node->work, "%s(%s, Integer(0))", relation, text))
                : NULL;
}

sg_size sg_saved_number(const sg_aten_frame *frame, const cJSON *json) {
    sg_work *work = sg_walk_work(frame->walk);
    sg_sizes *sizes = sg_walk_sizes(frame->walk);
    const char *name = sg_json_member_text(json, "as_name");
    json = name ? sg_names_get(&frame->numbers, name) : json;
    const cJSON *integer = sg_json_member(json, "as_int"), *truth = sg_json_member(json, "as_bool");
    if (integer || truth)
        return truth ? sg_size_truth(sizes, cJSON_IsTrue(truth))
                     : sg_size_int(sizes, sg_read_integer(work, integer, "a size"));
    return size_of_text(frame, saved_text(json));
}

sg_shape sg_described_shape(const sg_aten_frame *frame, const cJSON *description) {
    sg_work *work = sg_walk_work(frame->walk);
    sg_shape shape = {0};
    const cJSON *sizes =
        sg_read_array(work, sg_json_member(description, "sizes"), "a tensor's `sizes`");
    for (const cJSON *size = sizes->child; size; size = size->next)
        SG_PUSH(work, shape, sg_saved_number(frame, size));
    return shape;
}

const cJSON *sg_argument(const sg_node *node, const char *name) {
    for (const cJSON *input = sg_json_member(node->source, "inputs")->child; input;
         input = input->next) {
        const char *own = sg_json_member_text(input, "name");
        const cJSON *argument = sg_json_member(input, "arg");
        if (own && strcmp(own, name) == 0)
            return sg_json_member(argument, "as_none") ? NULL : argument;
    }
    return NULL;
}

sg_size sg_number_of(const sg_node *node, const cJSON *argument) {
    const char *real = sg_json_member_text(argument, "as_float");
    const cJSON *integer = sg_json_member(argument, "as_sym_int");
    const cJSON *truth = sg_json_member(argument, "as_sym_bool");
    double value;
    if (real)
        return sg_double_parse(node->work, real, &value) && value == value
                   ? sg_size_real(sg_walk_sizes(node->walk), value)
                   : NULL;
    return sg_saved_number(node->frame, integer ? integer : truth ? truth : argument);
}

sg_size sg_number_named(const sg_node *node, const char *name, int64_t otherwise) {
    const cJSON *argument = sg_argument(node, name);
    return argument ? sg_number_of(node, argument) : sg_number(node, otherwise);
}

sg_shape sg_numbers_named(const sg_node *node, const char *name) {
    const cJSON *argument = sg_argument(node, name), *plain = sg_json_member(argument, "as_ints");
    const cJSON *list = plain ? plain : sg_json_member(argument, "as_sym_ints");
    sg_shape numbers = {0};
    if (argument && !list)
        SG_PUSH(node->work, numbers, sg_number_of(node, argument));
    SG_EACH (item, list)
        SG_PUSH(node->work, numbers,
                plain ? sg_size_int(sg_walk_sizes(node->walk),
                                    sg_read_integer(node->work, item, "a size"))
                      : sg_saved_number(node->frame, item));
    return numbers;
}

size_t sg_axis_of(const sg_node *node, sg_size axis, size_t rank) {
    int64_t number, count = rank ? (int64_t)rank : 1;
    if (!sg_size_constant(axis, &number) || number < -count || number >= count)
        sg_give_up(node, "its axis could not be followed");
    return (size_t)(number < 0 ? number + count : number);
}

size_t sg_dim_named(const sg_node *node, const char *name, int64_t otherwise, size_t rank) {
    return sg_axis_of(node, sg_number_named(node, name, otherwise), rank);
}

/* A write to its memory since it was made leaves only its shape. */
const sg_tensor *sg_built(const sg_aten_frame *frame, sg_named_value *value) {
    bool is_stale = value->writes_seen != value->storage->writes;
    if (value->tensor && !is_stale)
        return value->tensor;
    sg_tensor *tensor = sg_tensor_new(value->maker, sg_aten_element_type(value->description),
                                      sg_described_shape(frame, value->description));
    value->from_data |= is_stale && value->storage->from_data;
    tensor->from_data = value->from_data;
    if (value->tensor && value->tensor != &sg_lost)
        sg_mark_view(tensor, value->tensor);
    value->writes_seen = value->storage->writes;
    return value->tensor = tensor;
}

static sg_named_value *value_of(const sg_node *node, const cJSON *reference) {
    const sg_aten_frame *frame = node->frame;
    const char *name = sg_json_member_text(reference, "name");
    sg_named_value *value = name ? sg_names_get(&frame->values, name) : NULL;
    if (!value)
        sg_give_up(node, "one of its inputs is not described");
    return value;
}

sg_named_value *sg_value_named(const sg_node *node, const char *name) {
    return value_of(node, sg_json_member(sg_argument(node, name), "as_tensor"));
}

static const sg_tensor *tensor_named(const sg_node *node, const cJSON *reference) {
    return sg_built(node->frame, value_of(node, reference));
}

const sg_tensor *sg_tensor_of(const sg_node *node, const cJSON *argument) {
    if (sg_json_member(argument, "as_tensor"))
        return tensor_named(node, sg_json_member(argument, "as_tensor"));
    bool is_real = sg_json_member(argument, "as_float") || sg_json_member(argument, "as_sym_float");
    sg_size number = sg_number_of(node, argument);
    return number || is_real ? sg_scalar(node, is_real ? double_type : SG_INT64, number) : NULL;
}

const sg_tensor *sg_operand_named(const sg_node *node, const char *name) {
    return sg_tensor_of(node, sg_argument(node, name));
}

const sg_tensor *sg_self(const sg_node *node) {
    const cJSON *first = sg_json_member(node->source, "inputs")->child;
    const sg_tensor *tensor = sg_tensor_of(node, sg_json_member(first, "arg"));
    if (!tensor)
        sg_give_up(node, "its first input could not be followed");
    return tensor;
}

sg_tensor_list sg_tensors_named(const sg_node *node, const char *name) {
    const cJSON *argument = sg_argument(node, name),
                *plain = sg_json_member(argument, "as_tensors");
    const cJSON *list = plain ? plain : sg_json_member(argument, "as_optional_tensors");
    sg_tensor_list tensors = {0};
    SG_EACH (item, list) {
        const cJSON *reference = plain ? item : sg_json_member(item, "as_tensor");
        SG_PUSH(node->work, tensors, reference ? tensor_named(node, reference) : NULL);
    }
    return tensors;
}

void sg_add_tensor_names(sg_work *work, const cJSON *argument, sg_strings *names) {
    const char *name = sg_json_member_text(argument, "name");
    if (argument && argument->string && strcmp(argument->string, "as_graph") == 0)
        return;
    if (name && !sg_json_member(argument, "arg"))
        SG_PUSH(work, *names, name);
    for (const cJSON *part = argument ? argument->child : NULL; part; part = part->next)
        sg_add_tensor_names(work, part, names);
}
