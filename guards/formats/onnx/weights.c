/* Whether each weight has the data that its shape calls for. */
#include "guards/formats/onnx/onnx.h"

#include "guards/formats/onnx/schema.h"
#include "guards/graph/onnx/load/load.h"

#include <sys/stat.h>

enum {
    STRING_TYPE = 8
};

/* What was found of one file of external data. */
typedef struct store {
    bool escapes;
    int64_t length; /* -1 if it is missing */
} store;

typedef struct scales {
    sg_work *work;
    sg_contract *contract;
    sg_names stores;
} scales;

static const store *store_of(scales *self, const sg_onnx_tensor *tensor) {
    sg_work *work = self->work;
    const char *location = sg_entry_value(&tensor->external, "location");
    location = location ? location : "";
    store *found = sg_names_get(&self->stores, location);
    if (found)
        return found;
    found = SG_NEW(work, store, 1);
    const char *path = sg_external_path(work, tensor, &found->escapes);
    struct stat status;
    found->length =
        path && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
    sg_names_set(work, &self->stores, location, found);
    if (found->length < 0 && !found->escapes)
        SG_PUSH(work, self->contract->notes,
                sg_format(work, "the weights in `%s` are not here; they are taken to be whole",
                          location));
    return found;
}

static const char *external_problem(scales *self, const sg_onnx_tensor *tensor, int64_t bytes) {
    const store *file = store_of(self, tensor);
    int64_t offset = sg_external_number(self->work, tensor, "offset", 0);
    int64_t length = sg_external_number(self->work, tensor, "length", bytes);
    if (file->escapes)
        return "has its data outside of the model's folder";
    if (offset < 0 || (length && length != bytes))
        return "has an offset or a length that does not suit its shape";
    return file->length >= 0 && file->length - offset < bytes ? "ends after its file does" : NULL;
}

/* A varint holds one element, or one byte of narrower ones. */
static bool has_its_data(const sg_onnx_tensor *tensor, int64_t count, int64_t bytes) {
    if (tensor->type == STRING_TYPE)
        return tensor->string_count == (uint64_t)count;
    if (tensor->raw.wire || !tensor->varint_bytes)
        return (tensor->raw.wire ? tensor->raw.length : tensor->float_bytes) == (uint64_t)bytes;
    const sg_onnx_contents *contents = sg_decode(tensor->whole, &sg_contents_schema);
    return contents->integers.count == (uint64_t)(count < bytes ? count : bytes);
}

static void weigh(scales *self, const char *op, const char *name, const sg_onnx_tensor *tensor) {
    int64_t count = 1, bits;
    bool is_sound = tensor->type > 0 && tensor->type <= SG_NEWEST_ELEMENT_TYPE;
    for (size_t axis = 0; axis < tensor->dims.count; axis++)
        is_sound &= tensor->dims.items[axis] >= 0 &&
                    !__builtin_mul_overflow(count, tensor->dims.items[axis], &count);
    is_sound &= !__builtin_mul_overflow(count, sg_onnx_element_type(tensor->type).bits, &bits);
    int64_t bytes = bits / 8 + (bits % 8 != 0);
    const char *problem =
        !is_sound             ? "has no valid type or shape"
        : tensor->is_external ? external_problem(self, tensor, bytes)
        : has_its_data(tensor, count, bytes)
            ? NULL
            : sg_format(self->work, "does not hold the %lld elements of its shape",
                        (long long)count);
    if (problem)
        sg_refuse_loading(self->work, self->contract, SG_SPECIFICATION, op, name, problem);
}

static void weigh_graph(scales *self, const sg_onnx_graph *graph);

static void weigh_nodes(scales *self, const sg_onnx_nodes *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        const sg_onnx_node *node = nodes->items[i];
        for (size_t j = 0; j < node->attributes.count; j++) {
            const sg_onnx_attribute *attribute = node->attributes.items[j];
            if (attribute->tensor)
                weigh(self, node->op, node->name, attribute->tensor);
            if (attribute->graph)
                weigh_graph(self, attribute->graph);
        }
    }
}

static void weigh_graph(scales *self, const sg_onnx_graph *graph) {
    for (size_t i = 0; i < graph->initializers.count; i++)
        weigh(self, "Initializer", graph->initializers.items[i]->name,
              graph->initializers.items[i]);
    weigh_nodes(self, &graph->nodes);
}

void sg_require_whole_weights(sg_work *work, sg_contract *contract, const sg_onnx_model *model) {
    scales self = {work, .contract = contract};
    weigh_graph(&self, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        if (model->functions.items[i]->is_called)
            weigh_nodes(&self, &model->functions.items[i]->nodes);
}
