/* One node against its signature: its operands, its attributes, their types, and a kernel. */
#include "guards/graph/onnx/load/loader.h"

enum {
    MOST_VARIABLES = 26
};

typedef struct match {
    sg_loaded_node *node;
    const sg_onnx_signature *signature;
    sg_value_type bound[MOST_VARIABLES];
} match;

typedef struct known_operator {
    const sg_onnx_signature *signature;
    const sg_demands *demands;
} known_operator;

const char *sg_type_name(char letter) {
    static const char letters[] = SG_TYPE_LETTERS "qpm";
    static const char *const names[] = {
        "an unknown type", "float",    "uint8",        "int8",           "uint16",
        "int16",           "int32",    "int64",        "string",         "bool",
        "float16",         "double",   "uint32",       "uint64",         "complex64",
        "complex128",      "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
        "float8e5m2fnuz",  "uint4",    "int4",         "float4e2m1",     "float8e8m0",
        "uint2",           "int2",     "a sequence",   "an optional",    "a map"};
    return names[strchr(letters, letter) - letters];
}

static void leave_unchecked(const sg_loaded_node *node, sg_unchecked_kind kind, const char *words) {
    sg_work *work = node->loader->work;
    sg_contract *contract = node->loader->contract;
    if (contract->runtime != SG_ONNX_RUNTIME)
        return;
    const char *message = sg_format(work, "%s %s", node->source->op, words);
    for (size_t i = 0; i < contract->unexamined.count; i++)
        if (strcmp(contract->unexamined.items[i].message, message) == 0)
            return;
    SG_PUSH(work, contract->unexamined, (sg_unchecked){kind, message, NULL});
}

static void need_newer_runtime(const sg_loaded_node *node, const char *what) {
    leave_unchecked(
        node, SG_NEWER_RUNTIME,
        sg_format(node->loader->work, "%s loads on ONNX Runtime 1.26, but not on 1.24", what));
}

static const sg_onnx_attribute *attribute_named(const sg_loaded_node *node, const char *name,
                                                size_t length) {
    for (size_t i = 0; i < node->attributes.count; i++) {
        const char *own = node->attributes.items[i]->name;
        if (strncmp(own, name, length) == 0 && !own[length])
            return node->attributes.items[i];
    }
    return NULL;
}

static const sg_onnx_attribute *attribute_of(const sg_loaded_node *node, const char *name) {
    return attribute_named(node, name, strlen(name));
}

static void match_attribute(const match *self, const sg_demands *demands,
                            const sg_onnx_attribute *attribute) {
    const sg_loaded_node *node = self->node;
    const char *name = attribute->name, *type = NULL;
    for (size_t i = 0; i < self->signature->attributes.count && !type; i++) {
        const char *item = self->signature->attributes.items[i];
        const char *rest = sg_after(item + (*item == '+'), name);
        type = rest && *rest == ':' ? rest + 1 : NULL;
        if (type && *item == '+')
            need_newer_runtime(node, sg_format(node->loader->work, "with `%s`", name));
    }
    const char *problem =
        attribute_of(node, name) != attribute ? "is given twice"
        : !type ? sg_after(name, "__") ? NULL : "is not one of this operator at its opset"
        : *type != sg_attribute_letter(attribute) ? "has the wrong type"
        : demands ? sg_unmet_demand(node->loader->work, demands, name, attribute)
                  : NULL;
    if (problem)
        sg_refuse_node(node, SG_SPECIFICATION, "has the attribute `%s`, which %s,", name, problem);
}

static void match_attributes(const match *self, const sg_demands *demands) {
    const sg_loaded_node *node = self->node;
    for (size_t i = 0; i < node->attributes.count; i++)
        match_attribute(self, demands, node->attributes.items[i]);
    for (size_t i = 0; i < self->signature->attributes.count; i++) {
        const char *item = self->signature->attributes.items[i];
        item += *item == '+';
        size_t length = strcspn(item, ":");
        if (item[length + 2] == '!' && !attribute_named(node, item, length))
            sg_refuse_node(node, SG_SPECIFICATION, "lacks the attribute `%.*s`", (int)length, item);
    }
}

/* The item that stands for operand `index`, without its `+`; or NULL. */
static const char *parameter_at(const sg_strings *parameters, size_t index) {
    if (!parameters->count)
        return NULL;
    const char *item = parameters->items[index < parameters->count ? index : parameters->count - 1];
    item += *item == '+';
    return index < parameters->count || item[1] == '*' || item[1] == '&' ? item : NULL;
}

static void match_count(const sg_loaded_node *node, const sg_strings *parameters,
                        const sg_strings *names, const char *side) {
    if (names->count && !parameter_at(parameters, names->count - 1))
        sg_refuse_node(node, SG_SPECIFICATION, "has %zu %ss, and may have %zu,", names->count, side,
                       parameters->count);
    for (size_t i = 0; i < parameters->count; i++) {
        bool is_given = i < names->count && *names->items[i];
        char form = parameter_at(parameters, i)[1];
        if (!is_given && (!form || (form == '*' && i >= names->count)))
            sg_refuse_node(node, SG_SPECIFICATION, "lacks its %s %zu", side, i);
        if (i < names->count && *parameters->items[i] == '+')
            need_newer_runtime(node, sg_format(node->loader->work, "with %zu %ss", i + 1, side));
    }
}

static void bind_variable(match *self, const char *parameter, sg_value_type type, const char *side,
                          size_t index) {
    if (!parameter || type.letter == '?')
        return;
    sg_value_type *bound = &self->bound[*parameter - 'A'];
    if (!strchr(self->signature->types.items[*parameter - 'A'], type.letter))
        sg_refuse_node(self->node, SG_SPECIFICATION, "cannot have %s as its %s %zu",
                       sg_type_name(type.letter), side, index);
    else if (bound->letter != '?' && bound->letter != type.letter)
        sg_refuse_node(self->node, SG_SPECIFICATION, "mixes %s and %s", sg_type_name(bound->letter),
                       sg_type_name(type.letter));
    else if (parameter[1] != '&')
        *bound = type;
}

/* The type that an attribute names, or that a constant or a list of labels has. */
static sg_value_type stated_type(const sg_loaded_node *node) {
    static const char *const numbered[] = {"to", "dtype", "output_dtype", "output_datatype"};
    static const char *const typed[] = {"value",
                                        "values_tensor",
                                        "sparse_value",
                                        "value_float",
                                        "value_floats",
                                        "value_int",
                                        "value_ints",
                                        "value_string",
                                        "value_strings",
                                        "values_floats",
                                        "values_int64s",
                                        "values_strings",
                                        "classlabels_ints",
                                        "classlabels_int64s",
                                        "classlabels_strings"};
    for (size_t i = 0; i < SG_COUNT_OF(numbered); i++) {
        const sg_onnx_attribute *found = attribute_of(node, numbered[i]);
        if (found && sg_tensor_of(found->integer).letter == '?' && (found->integer || i < 2))
            sg_refuse_node(node, SG_SPECIFICATION, "names no type in `%s`", found->name);
        if (found && found->integer)
            return sg_tensor_of(found->integer);
    }
    for (size_t i = 0; i < SG_COUNT_OF(typed); i++) {
        const sg_onnx_attribute *found = attribute_of(node, typed[i]);
        const sg_onnx_tensor *tensor = !found          ? NULL
                                       : found->sparse ? found->sparse->values
                                                       : found->tensor;
        if (!found)
            continue;
        char letter = (char)(sg_attribute_letter(found) | ' ');
        return sg_tensor_of(tensor          ? tensor->type
                            : letter == 'f' ? 1
                            : letter == 'i' ? 7
                            : letter == 's' ? 8
                                            : 0);
    }
    return SG_ANY_TYPE;
}

/* Of an output whose variable no input has: what is stated, or else the operator's default. */
static sg_value_type free_type(const match *self, const char *types) {
    static const struct {
        const char *op;
        char letter;
    } defaults[] = {{"ConstantOfShape", 'f'},    {"RandomNormal", 'f'},   {"RandomUniform", 'f'},
                    {"Multinomial", 'i'},        {"QuantizeLinear", 'B'}, {"HannWindow", 'f'},
                    {"HammingWindow", 'f'},      {"BlackmanWindow", 'f'}, {"MelWeightMatrix", 'f'},
                    {"LayerNormalization", 'f'}, {"SequenceEmpty", 'f'},  {"QGemm", 'f'}};
    const sg_loaded_node *node = self->node;
    const char *op = node->source->op;
    if (!types[1] && *types != 'q' && *types != 'p')
        return (sg_value_type){*types, *types};
    sg_value_type type = stated_type(node);
    size_t count = node->source->inputs.count;
    for (size_t i = 0; type.letter == '?' && i < SG_COUNT_OF(defaults); i++)
        if (strcmp(op, defaults[i].op) == 0)
            type = (sg_value_type){defaults[i].letter, defaults[i].letter};
    if (type.letter == '?' && count > 1 && strcmp(op, "DequantizeLinear") == 0)
        type = node->inputs[1];
    if (count > 8 && *node->source->inputs.items[8] && strcmp(op, "QGemm") == 0)
        type = node->inputs[8];
    bool follows_input =
        strstr(op, "Sequence") || strstr(op, "Like") || strcmp(op, "Bernoulli") == 0;
    if (type.letter == '?' && count && follows_input)
        type = (sg_value_type){node->inputs[0].element, node->inputs[0].element};
    return types[1] ? type : (sg_value_type){*types, type.element};
}

/* The runtime computes float16 as float where it has no kernel for it. */
static bool kernel_takes(const match *self, const char *kernel, bool widens) {
    for (size_t i = 0; i < self->signature->types.count; i++) {
        char letter = self->bound[i].letter;
        size_t length = strcspn(kernel, ",");
        if (letter != '?' && !memchr(kernel, widens && letter == 'h' ? 'f' : letter, length))
            return false;
        kernel += length + (kernel[length] != '\0');
    }
    return true;
}

static void match_kernel(const match *self) {
    const sg_onnx_signature *signature = self->signature;
    const char *found = NULL;
    for (size_t i = 0; i < signature->kernels.count && !found; i++) {
        const char *kernel = signature->kernels.items[i], *types = kernel + (*kernel == '+');
        found = kernel_takes(self, types, false) || kernel_takes(self, types, true) ? kernel : NULL;
    }
    if (found && *found != '+')
        return;
    sg_work *work = self->node->loader->work;
    sg_text types = {0};
    /* An operator with kernels of its own is not always replaced by its function for integers. */
    bool is_common = !signature->kernels.count || strchr("?f", self->bound[0].letter);
    for (size_t i = 0; i < signature->types.count; i++) {
        if (self->bound[i].letter != '?')
            sg_text_printf(work, &types, "%s%s", types.length ? " and " : "on ",
                           sg_type_name(self->bound[i].letter));
        is_common &= strchr("?filo", self->bound[i].letter) != NULL;
    }
    bool has_function = strchr(signature->row->flags, 'f');
    if (has_function && is_common)
        return;
    if (found)
        need_newer_runtime(self->node, sg_text_string(&types));
    else if (has_function)
        leave_unchecked(self->node, SG_NOT_MODELLED,
                        sg_format(work, "%s has no kernel, and its function was not followed",
                                  sg_text_string(&types)));
    else
        sg_refuse_node(self->node, SG_KERNEL, "has no kernel %s", sg_text_string(&types));
}

static const known_operator *look_up(const sg_loaded_node *node) {
    sg_loader *loader = node->loader;
    const sg_onnx_node *source = node->source;
    sg_names *cache = &loader->signatures[sg_domain_of(source->domain)];
    const known_operator *known = sg_names_get(cache, source->op);
    if (known && known->signature->version == node->version)
        return known;
    int64_t first;
    known_operator found = {
        sg_find_signature(loader->work, source->domain, source->op, node->version, &first),
        sg_find_demands(source->domain, source->op)};
    if (!found.signature && first)
        sg_refuse_node(node, SG_SPECIFICATION, "needs opset %lld, and the model has %lld,",
                       (long long)first, (long long)node->version);
    if (!found.signature)
        return NULL;
    if (strchr(found.signature->row->flags, 'x'))
        sg_refuse_node(node, SG_SPECIFICATION, "was withdrawn in opset %lld",
                       (long long)found.signature->row->since);
    known = sg_copy_in(loader->work, &loader->work->arena, &found, sizeof found);
    sg_names_set(loader->work, cache, source->op, known);
    return known;
}

static bool is_passed_in(const match *self, char variable) {
    const sg_strings *names = &self->node->source->inputs;
    for (size_t i = 0; i < names->count; i++) {
        const char *parameter = parameter_at(&self->signature->inputs, i);
        if (parameter && *parameter == variable && *names->items[i])
            return true;
    }
    return false;
}

void sg_match_signature(sg_loaded_node *node) {
    const sg_onnx_node *source = node->source;
    const known_operator *known =
        sg_domain_of(source->domain) < SG_DOMAIN_COUNT ? look_up(node) : NULL;
    if (!known)
        return;
    const sg_onnx_signature *signature = known->signature;
    match self = {node, signature, {{0}}};
    for (size_t i = 0; i < signature->types.count; i++)
        self.bound[i] = SG_ANY_TYPE;
    match_count(node, &signature->inputs, &source->inputs, "input");
    match_count(node, &signature->outputs, &source->outputs, "output");
    match_attributes(&self, known->demands);
    for (size_t i = 0; i < source->inputs.count; i++)
        bind_variable(&self, parameter_at(&signature->inputs, i), node->inputs[i], "input", i);
    for (size_t i = 0; i < source->outputs.count; i++) {
        const char *parameter = parameter_at(&signature->outputs, i);
        if (!parameter || parameter[1] == '&' || node->outputs[i].letter != '?') {
            bind_variable(&self, parameter && parameter[1] == '&' ? parameter : NULL,
                          node->outputs[i], "output", i);
            continue;
        }
        size_t variable = (size_t)(*parameter - 'A');
        node->outputs[i] = self.bound[variable];
        if (node->outputs[i].letter == '?' && !is_passed_in(&self, *parameter))
            node->outputs[i] = free_type(&self, signature->types.items[variable]);
        bind_variable(&self, parameter, node->outputs[i], "output", i);
    }
    match_kernel(&self);
    sg_match_combinations(node);
}
