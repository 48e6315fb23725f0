#include "guards/graph/onnx/model.h"

sg_element_type sg_onnx_element_type(int64_t code) {
    /* As TensorProto.DataType numbers them. A string counts as its pointer. */
    static const sg_element_type types[] = {
        {SG_OTHER_ELEMENTS, 8},   {SG_FLOATS, 32},         {SG_UNSIGNED, 8},
        {SG_SIGNED, 8},           {SG_UNSIGNED, 16},       {SG_SIGNED, 16},
        {SG_SIGNED, 32},          {SG_SIGNED, 64},         {SG_OTHER_ELEMENTS, 64},
        {SG_BOOLEANS, 8},         {SG_OTHER_ELEMENTS, 16}, {SG_FLOATS, 64},
        {SG_UNSIGNED, 32},        {SG_UNSIGNED, 64},       {SG_OTHER_ELEMENTS, 64},
        {SG_OTHER_ELEMENTS, 128}, {SG_OTHER_ELEMENTS, 16}, {SG_OTHER_ELEMENTS, 8},
        {SG_OTHER_ELEMENTS, 8},   {SG_OTHER_ELEMENTS, 8},  {SG_OTHER_ELEMENTS, 8},
        {SG_OTHER_ELEMENTS, 4},   {SG_OTHER_ELEMENTS, 4},  {SG_OTHER_ELEMENTS, 4},
        {SG_OTHER_ELEMENTS, 8},   {SG_OTHER_ELEMENTS, 2},  {SG_OTHER_ELEMENTS, 2}};
    return types[(uint64_t)code < SG_COUNT_OF(types) ? code : 0];
}

sg_domain sg_domain_of(const char *domain) {
    return sg_is_default_domain(domain)           ? SG_DEFAULT_DOMAIN
           : strcmp(domain, "com.microsoft") == 0 ? SG_RUNTIME_DOMAIN
           : strcmp(domain, "ai.onnx.ml") == 0    ? SG_LEARNING_DOMAIN
                                                  : SG_DOMAIN_COUNT;
}

int64_t sg_opset_of(const sg_onnx_opsets *opsets, const char *domain) {
    static const int64_t newest[] = {25, 1, 5, 1};
    sg_domain wanted = sg_domain_of(domain);
    for (size_t i = 0; i < opsets->count && wanted < SG_DOMAIN_COUNT; i++)
        if (sg_domain_of(opsets->items[i]->domain) == wanted)
            return opsets->items[i]->version;
    return newest[wanted];
}

const sg_onnx_attribute *sg_find_attribute(const sg_onnx_attributes *attributes, const char *name) {
    for (size_t i = 0; i < attributes->count; i++)
        if (strcmp(attributes->items[i]->name, name) == 0)
            return attributes->items[i];
    return NULL;
}

const char *sg_name_of_dim(const sg_onnx_dim *dim) {
    const char *name = dim->has_value && dim->value >= 0 ? NULL : dim->name;
    bool is_blank = !name || !*name || strcmp(name, "?") == 0 || strcmp(name, "None") == 0 ||
                    strcmp(name, "-1") == 0;
    return is_blank ? NULL : name;
}
